"""A run's folder, which is resumed if it holds the same run and is never overwritten unasked."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rnnzoo import atomic
from rnnzoo.errors import UserError
from rnnzoo.training.folder.ledger import Ledger
from rnnzoo.training.folder.run_inputs import RunInputs

MODEL, CONFIG, METRICS, LOGS = "model.keras", "config.yaml", "metrics.json", "logs"
CHECKPOINT, SEARCH, TRIALS = "checkpoint.npz", "search", "trials.json"
REFIT_CHECKPOINT, TEACHER = "checkpoint_refit.npz", "teacher"
ANSWERS, ANSWERS_SO_FAR = "answers.jsonl", "answers_so_far.jsonl"
TEACHER_CACHE = (ANSWERS, ANSWERS_SO_FAR)
PROJECTOR_FILES = ("words.tsv", "vectors.tsv", "projector_config.pbtxt")

_STATE, _LOCK = ".rnnzoo-run.json", ".rnnzoo-lock"
_RESULTS = (MODEL, CONFIG, METRICS)
_MEND = "Choose another folder, or replace that run with --overwrite (overwrite=True)."


class RunFolder:
    """Where a run writes. A search's trials, and a teacher, have theirs inside another's.

    Attributes:
        path: The folder.
        ledger: The record of all files, which the outermost folder keeps.
        is_replacing: Whether an earlier run's results are here. They stay until `finish`.
        is_claimed: Whether a run holds it now.
    """

    def __init__(
        self, path: Path, ledger: Ledger | None = None, inputs: RunInputs | None = None
    ) -> None:
        self.path, self.ledger = path, ledger or Ledger(path)
        self._inputs = inputs or RunInputs()
        self._keeps_config = self._inputs.repeats(path / CONFIG)
        self.is_replacing = self.is_claimed = False
        self._identity: Mapping[str, Any] = {}

    def inner(self, name: str) -> "RunFolder":
        return RunFolder(self.path / name, self.ledger)

    def file(self, name: str) -> Path:
        """The path of a file that is about to be written."""
        return self.ledger.claim(self.path / name)

    def has(self, name: str) -> bool:
        return (self.path / name).exists() and self.ledger.holds(self.path / name)

    def read(self, name: str) -> bytes:
        """Empty if the run has not written this file."""
        return (self.path / name).read_bytes() if self.has(name) else b""

    @contextmanager
    def claimed(
        self, identity: Mapping[str, Any], overwrite: bool, patterns: Iterable[str] = ()
    ) -> Iterator[None]:
        """Hold the folder for the run that `identity` describes: its settings and data's hashes.

        `patterns` match the files that the run will write, beside those that every run does.
        """
        import filelock

        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file. Give a folder as `out`.")
        self.path.mkdir(parents=True, exist_ok=True)
        is_outermost = self.ledger.root == self.path
        lock = filelock.FileLock(self.path / _LOCK if is_outermost else self.file(_LOCK))
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"{self.path} is in use by a run that is still going.") from None
        kept = [self.path / CONFIG] if self._keeps_config else []
        try:
            if is_outermost:
                self._inputs.refuse_among(path for path in self.ledger.paths() if path not in kept)
            for pattern in (*_RESULTS, CHECKPOINT, REFIT_CHECKPOINT, *patterns):
                for path in self.path.glob(pattern):
                    self.ledger.refuse_foreign(path)
            self._identity = json.loads(json.dumps(identity))
            if is_outermost and (overwrite or not self._is_resumable()):
                self.is_replacing = self.has(MODEL)
                kept += [self.path / name for name in _RESULTS if self.is_replacing]
                self.ledger.remove_all(but=kept)
            self._write_state()
            self.is_claimed = True
            yield
        finally:
            self.is_claimed = False
            lock.release()

    def _is_resumable(self) -> bool:
        """Whether there is work to go on with. Work that would be lost raises an error."""
        try:
            state = json.loads(self.read(_STATE))
            before, self.is_replacing = dict(state["identity"]), bool(state["is_replacing"])
        except (OSError, ValueError, TypeError, LookupError):
            before = {}
        of_teacher = (f"{TEACHER}/{name}" for name in (CONFIG, *TEACHER_CACHE))
        has_work = any(map(self.has, (CHECKPOINT, f"{SEARCH}/oracle.json", *of_teacher)))
        changed = [
            k for k in {**before, **self._identity} if before.get(k) != self._identity.get(k)
        ]
        if self.has(METRICS) and (changed and not has_work or not self.is_replacing):
            raise UserError(f"{self.path} holds a finished run. {_MEND}")
        if changed and (has_work or self.has(MODEL)):
            what = f"with other {', '.join(changed)}" if before else "that cannot be resumed"
            raise UserError(f"{self.path} holds a run {what}. {_MEND}")
        return not changed and (has_work or self.has(MODEL))

    def _write_state(self) -> None:
        state = {"identity": self._identity, "is_replacing": self.is_replacing}
        atomic.write_json(self.file(_STATE), state)

    def keep_interim(self, name: str, write: Callable[[Path], None]) -> None:
        """Write a result early, so that a stopped run has it, unless that would replace one."""
        if not (self.is_replacing or name == CONFIG and self._keeps_config):
            write(self.file(name))

    def finish(self, write_model: Callable[[Path], None], config: str, metrics: Any) -> None:
        """Write the results. `metrics.json` comes last, and marks the run as finished."""
        write_model(self.file(MODEL))
        if not self._keeps_config:
            atomic.write_text(self.file(CONFIG), config)
        atomic.write_json(self.file(METRICS), metrics)
        self.is_replacing = False
        self._write_state()
        self.discard(CHECKPOINT)
        self.discard(REFIT_CHECKPOINT)

    def discard(self, name: str) -> None:
        if self.has(name):
            (self.path / name).unlink()
