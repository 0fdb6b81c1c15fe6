"""Finding a pretrained model's files: in a folder, or by `hf://OWNER/NAME[@REVISION]`."""

import json
import re
from pathlib import Path
from typing import Any

from rnnzoo.data.files import expanded
from rnnzoo.errors import UserError, needs_full_install, shown

PREFIX = "hf://"
CONFIG = "config.json"

_NAME = re.compile(rf"{PREFIX}((?:[\w.-]+/)?[\w.-]+)(?:@([\w./-]+))?", re.ASCII)


def is_hub_name(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith("hf:")


def is_transformer(source: str) -> bool:
    """Whether a setting names a hub model or a model's folder, and not some other file."""
    return is_hub_name(source) or Path(expanded(source), CONFIG).is_file()


class ModelFiles:
    """A model's files. Each is downloaded when it is first asked for, all at one revision.

    Attributes:
        source: The folder, or the Hub name pinned to a commit, which reopens the same files.
    """

    def __init__(self, source: str) -> None:
        self.source, self._repository, self._revision = source, "", None
        self._snapshot: Path | None = None  # The cache's folder for the revision's commit.
        if not is_hub_name(source):
            if not is_transformer(source):
                raise UserError(
                    f"{source}: this is no folder with a {CONFIG}. Give a model's folder, or its "
                    f"name on the hub, as in {PREFIX}OWNER/NAME."
                )
            return
        if not (match := _NAME.fullmatch(source)):
            raise UserError(f"{shown(source)} is no model's name. Write {PREFIX}OWNER/NAME.")
        self._repository, self._revision = match[1], match[2]
        if (config := self.find(CONFIG)) is None:
            raise UserError(
                f"{source}: it has no {CONFIG}, so it is no transformer that rnnzoo reads."
            )
        self._snapshot = config.parent
        self.source = f"{PREFIX}{self._repository}@{self._snapshot.name}"

    def find(self, name: str) -> Path | None:
        """A file's path, or None if the model is known to have no such file.

        Raises:
            UserError: The file could not be fetched, or there is no telling whether it exists.
        """
        if not self._repository:
            path = Path(expanded(self.source), name)
            return path if path.is_file() else None
        with needs_full_install("A pretrained model"):
            from rnnzoo.pretrained import hub_cache

        try:
            if self._snapshot is None:
                return hub_cache.first_file(self._repository, self._revision, name)
            return hub_cache.further_file(self._repository, self._snapshot, name)
        except Exception as error:  # Its own errors, and those of whichever HTTP client it uses.
            raise self._failure(name, error, hub_cache.http_status(error)) from None

    def _failure(self, name: str, error: Exception, status: int | None) -> UserError:
        if self._snapshot is None and status in (401, 403, 404):
            return UserError(
                f"{self.source}: the hub has no such model or revision, or does not give it out. "
                "Check the name, or set HF_TOKEN if it is private."
            )
        cause = f"HTTP {status}" if status else getattr(error, "strerror", None)
        check = "HF_TOKEN and the network" if status in (401, 403) else "the network"
        return UserError(
            f"{self.source}: {name} is not in the cache, and asking the hub for it failed "
            f"({cause or type(error.__cause__ or error).__name__}). Check {check}, or give a "
            "folder that holds the model."
        )

    def json(self, name: str) -> Any:
        """A JSON file's value, or None if there is no such file."""
        if (path := self.find(name)) is None:
            return None
        try:
            return json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            raise UserError(
                f"{self.source}: its {name} is not JSON. Get the model again."
            ) from None
