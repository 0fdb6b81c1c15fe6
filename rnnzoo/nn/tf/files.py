"""TensorFlow's failures to write, as ordinary errors."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

from rnnzoo import atomic

_CAUSES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """`rnnzoo.atomic.naming`, also for TensorFlow's errors, which give the cause only in words."""
    with atomic.naming(path):
        try:
            yield
        except tf.errors.OpError as error:
            cause = next((code for code in _CAUSES if os.strerror(code) in error.message), None)
            if cause is None:
                raise
            raise OSError(cause, os.strerror(cause)) from None
