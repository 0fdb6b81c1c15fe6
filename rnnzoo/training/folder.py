"""A run's folder, which is resumed if it holds the same run and is never overwritten unasked."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from rnnzoo import atomic
from rnnzoo.errors import UserError

MODEL, CONFIG, METRICS, LOGS = "model.keras", "config.yaml", "metrics.json", "logs"
CHECKPOINT, IDENTITY, SEARCH, TRIALS = "checkpoint.npz", ".run.json", "search", "trials.json"
_OURS = (METRICS, CHECKPOINT, MODEL, CONFIG, LOGS, SEARCH, TRIALS)
_MEND = "Choose another folder, or replace it with --overwrite (overwrite=True)."


@contextmanager
def claimed(folder: Path, identity: Mapping[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold `folder` for the run that `identity` describes: its settings and its data's hashes."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder as `out`.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"{folder} is in use by a run that is still going.") from None
    try:
        identity = json.loads(json.dumps(identity))
        if overwrite or not _resumable(folder, identity):
            _remove([folder / name for name in _OURS])
        _remove(list(folder.glob(f"{atomic.PARTIAL_PREFIX}*")))
        write_json(folder / IDENTITY, identity)
        yield
    finally:
        lock.release()


def _resumable(folder: Path, identity: Mapping[str, Any]) -> bool:
    """Whether there is work to go on with. Work that would be lost raises an error."""
    present = [name for name in _OURS if (folder / name).exists()]
    if not present:
        return False
    try:
        before = dict(json.loads((folder / IDENTITY).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        raise UserError(
            f"{folder} already holds {present[0]}, from something else. {_MEND}"
        ) from None
    if METRICS in present:
        raise UserError(f"{folder} holds a finished run. {_MEND}")
    if not {CHECKPOINT, MODEL, SEARCH} & set(present):
        return False
    changed = [key for key in {**before, **identity} if before.get(key) != identity.get(key)]
    if changed:
        raise UserError(f"{folder} holds a run with other {', '.join(changed)}. {_MEND}")
    return True


def _remove(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    atomic.write_text(path, json.dumps(value, indent=2) + "\n")
