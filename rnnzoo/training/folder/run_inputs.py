"""The files that a run reads, none of which it may remove or replace."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rnnzoo.config.settings import Settings
from rnnzoo.config.yaml_files import PATH_SETTINGS, anchored
from rnnzoo.data.files import expanded
from rnnzoo.data.sources import is_on_disk, is_path, matching_files
from rnnzoo.errors import UserError
from rnnzoo.loading import model_file

_INPUT_SETTINGS = [key for key in (*PATH_SETTINGS, "tag_names", "label_names") if key != "out"]


@dataclass(frozen=True)
class RunInputs:
    """Files are compared by identity, so no link or other spelling of a path hides one.

    Attributes:
        files: Each file, after the words for what it is to the run.
        repeated_config: The config, if the run takes all its settings from there.
    """

    files: Sequence[tuple[str, Path]] = ()
    repeated_config: Path | None = None

    @classmethod
    def of(
        cls, settings: Settings, config: Any, given: Mapping[str, Any], start: Path | None = None
    ) -> "RunInputs":
        """`given` are the settings beside any `config`, and `start` is a model to fine-tune."""
        config = config and Path(expanded(config))
        files = [(what, p) for what, p in (("config", config), ("starting model", start)) if p]
        for key in _INPUT_SETTINGS:
            for path in _files_of(settings.flat[key]):
                files.append((f"`{key}`", model_file(path) if key == "teacher" else path))
        return cls(files, config if given.keys() <= {"out", "overwrite"} else None)

    def repeats(self, config: Path) -> bool:
        """Whether this file says all about the run, and so can stay as its record."""
        wanted = self.repeated_config and _identity(self.repeated_config)
        return bool(wanted) and wanted == _identity(config)

    def refuse_among(self, replaced: Iterable[Path]) -> None:
        """Stop if any of the files that the run may remove or replace is one that it reads."""
        by_identity = {_identity(path): path for path in replaced}
        for what, path in self.files:
            if (identity := _identity(path)) and identity in by_identity:
                raise UserError(
                    f"{by_identity[identity]} is this run's {what}, and the run would remove or "
                    "replace it. Choose another folder as `out`, or read a copy of the file."
                )


def _files_of(source: Any) -> Iterator[Path]:
    """Those that a setting names: one, a pair, or the matches of a pattern."""
    if is_on_disk(source):
        with contextlib.suppress(UserError, OSError):  # It may be a list of names or texts.
            source = anchored(source, Path())
            for part in [source] if is_path(source) else source:
                yield from (Path(expanded(path)) for path in matching_files(part))


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
