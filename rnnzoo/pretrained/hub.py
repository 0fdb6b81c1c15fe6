"""Finding a pretrained model's files: in a folder, or by `hf://OWNER/NAME[@REVISION]`."""

import json
import logging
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
        source: The setting that gives these very files again.
    """

    def __init__(self, source: str) -> None:
        self.source, self._repository, self._revision = source, "", None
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
        self._revision = config.parent.name
        self.source = f"{PREFIX}{self._repository}@{self._revision}"

    def find(self, name: str) -> Path | None:
        """A file's path, or None if the model has no such file."""
        if not self._repository:
            path = Path(expanded(self.source), name)
            return path if path.is_file() else None
        with needs_full_install("A pretrained model"):
            from huggingface_hub import errors, hf_hub_download

        logger = logging.getLogger("huggingface_hub")  # It warns at each retry, and about tokens.
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            return Path(hf_hub_download(self._repository, name, revision=self._revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # Its own errors, and those of whichever HTTP client it uses.
            # Without a network, the cache has all that an earlier run found of an opened model.
            if isinstance(error, errors.LocalEntryNotFoundError) and name != CONFIG:
                return None
            raise self._failure(error) from None
        finally:
            logger.setLevel(level)

    def _failure(self, error: BaseException) -> UserError:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if getattr(response, "status_code", None) in (401, 403, 404):
            return UserError(
                f"{self.source}: the hub has no such model or revision, or does not give it out. "
                "Check the name, or set HF_TOKEN if it is private."
            )
        return UserError(
            f"{self.source}: it is not in the cache, and downloading it failed "
            f"({type(error).__name__}). Check the network, or give a folder that holds the model."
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
