"""The record of the files that rnnzoo wrote in a folder. It replaces or removes no others."""

import contextlib
from collections.abc import Container
from pathlib import Path

from rnnzoo import atomic
from rnnzoo.errors import UserError

LEDGER = ".rnnzoo-files"


class Ledger:
    """One relative path a line. A path is added before its file is written, by any process."""

    def __init__(self, root: Path) -> None:
        self.root, self._file = root, root / LEDGER
        self._known: set[str] = set()

    def _entries(self) -> set[str]:
        with contextlib.suppress(FileNotFoundError):
            self._known = set(self._file.read_text("utf-8", "replace").splitlines())
        return self._known

    def _entry(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def paths(self) -> list[Path]:
        return [self.root / entry for entry in self._entries() if entry]

    def holds(self, path: Path) -> bool:
        return self._entry(path) in self._known or self._entry(path) in self._entries()

    def refuse_foreign(self, path: Path) -> None:
        if (path.exists() or path.is_symlink()) and not self.holds(path):
            raise UserError(
                f"{path} is in the way, and no run of rnnzoo wrote it. Choose another folder as "
                "`out`, or move the file."
            )

    def claim(self, path: Path) -> Path:
        """Get ready to write `path`, unless something else has it."""
        self.refuse_foreign(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.record(path)
        return path

    def record(self, path: Path) -> None:
        """Note a file that a library writes for us."""
        if not self.holds(path):
            with atomic.naming(self._file), self._file.open("a", encoding="utf-8") as file:
                file.write(f"{self._entry(path)}\n")

    def remove_all(self, but: Container[Path] = ()) -> None:
        """Remove the recorded files, and the folders that this leaves empty."""
        kept, root = [], self.root.resolve()
        for entry in sorted(self._entries() - {""}):
            path = self.root / entry
            # A ledger may come from anywhere, so it is trusted only within its own folder.
            if path in but or not path.parent.resolve().is_relative_to(root) or path.is_dir():
                kept.append(entry)
                continue
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in path.parents[: entry.count("/")]:
                    folder.rmdir()
        atomic.write_text(self._file, "".join(f"{entry}\n" for entry in kept))
        self._known = set(kept)
