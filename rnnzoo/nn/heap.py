"""Letting each training step reuse the memory of the last, where the C library is glibc.

glibc takes a large block from the kernel and gives it back at once, so that every page of it faults
again. It raises its idea of large to the biggest block that was freed, unless that has been fixed.
TensorFlow fixes it at 128 KB when it first reads a Python generator, which slows a step by a fifth.
"""

import ctypes
import os
import platform
import threading
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # From malloc.h.
_FIXED, _LARGEST = 128 << 10, 31 << 20
_USERS_OWN = {"MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "GLIBC_TUNABLES"}

_raised = threading.Event()


@cache
def _glibc() -> ctypes.CDLL | None:
    if platform.libc_ver()[0] != "glibc" or _USERS_OWN & os.environ.keys():
        return None
    library = ctypes.CDLL(None)
    library.malloc.restype = ctypes.c_void_p
    return library


def _comes_from_the_kernel(library: ctypes.CDLL) -> bool:
    """Take and free a large block, untouched. One from the kernel is rounded up to whole pages."""
    block = ctypes.c_void_p(library.malloc(_LARGEST))
    size = library.malloc_usable_size(block)
    library.free(block)
    return bool(size > _LARGEST + 1024)


def keep_freed_blocks() -> None:
    """Raise the limit. One that was fixed stays raised only until `restore`."""
    library = _glibc()
    # Freeing the first block raises a limit that is free to move.
    if library and _comes_from_the_kernel(library) and _comes_from_the_kernel(library):
        library.mallopt(_MMAP_THRESHOLD, _LARGEST + (1 << 20))
        library.mallopt(_TRIM_THRESHOLD, 2 * _LARGEST)
        _raised.set()


def restore() -> None:
    """Put back the limit that TensorFlow had fixed, and give back what was kept."""
    if _raised.is_set() and (library := _glibc()):
        _raised.clear()
        library.mallopt(_MMAP_THRESHOLD, _FIXED)
        library.mallopt(_TRIM_THRESHOLD, _FIXED)
        library.malloc_trim(0)
