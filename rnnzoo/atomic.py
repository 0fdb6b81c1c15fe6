"""Atomic file writes: readers, and a crash, see either the old file or the new one."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

PARTIAL_PREFIX = ".rnnzoo-partial-"

_SCRATCH_NAME = re.compile(rf"{re.escape(PARTIAL_PREFIX)}[0-9a-f]{{16}}")
_FILES = "files"  # A scratch folder's contents. It is made only once the lock is held.


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put `path` in any `OSError`, which would name a temporary file, or none on a full disk."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(error.errno, reason, str(path)) from None


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new hidden folder in `parent`, and remove it afterwards.

    Its lock marks it as in use. The system releases the lock if the process is killed, and the
    next write in `parent` then clears the folder. A process id would not do: containers that
    share a volume have the same ones.
    """
    clear_abandoned(parent)
    folder = parent / f"{PARTIAL_PREFIX}{os.urandom(8).hex()}"
    lock = _lock_of(folder)
    folder.mkdir()
    try:
        with suppress(OSError):  # Where there are no locks, no other command can clear it either.
            lock.acquire(blocking=False)
        (folder / _FILES).mkdir()
        yield folder / _FILES
    finally:
        _remove(folder, lock)


def clear_abandoned(parent: Path) -> None:
    """Remove the scratch folders that killed processes left in `parent`."""
    for folder in list(parent.glob(f"{PARTIAL_PREFIX}*")):
        with suppress(OSError):  # Its process is alive, or it belongs to another user.
            if is_scratch_folder(folder) and not _is_about_to_be_locked(folder):
                (lock := _lock_of(folder)).acquire(blocking=False)
                _remove(folder, lock)


def is_scratch_folder(path: Path) -> bool:
    return bool(_SCRATCH_NAME.fullmatch(path.name)) and path.is_dir() and not path.is_symlink()


def _is_about_to_be_locked(folder: Path) -> bool:
    return not (folder / _FILES).exists() and time.time() - folder.stat().st_mtime < 60


def _lock_of(folder: Path) -> Any:
    import filelock  # Commands that write no file start without it.

    return filelock.FileLock(folder / "lock", thread_local=False)


def _remove(folder: Path, lock: Any) -> None:
    shutil.rmtree(folder / _FILES, ignore_errors=True)
    lock.release()  # Windows and NFS keep a file while it is open.
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. When the block ends without an error, it becomes `path`."""
    with naming(path), scratch_folder(path.parent) as folder:
        partial = folder / f"partial{path.suffix}"
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")
