"""The options of a tagger's `predict`."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field

from rnnzoo.errors import UserError, shown
from rnnzoo.tasks.base import PredictOptions
from rnnzoo.tasks.tagging.tag_set import TagSet

MAX_PATHS = 1000

_ALLOWED = "allowed needs one entry for each text: None, or {position: tags}"


class TaggingOptions(PredictOptions):
    threshold: float = Field(0.0, ge=0, le=1, description="Leave out less probable entities.")
    nbest: int = Field(0, ge=0, le=MAX_PATHS, description="Add this many best `paths`.")
    allowed: Any = Field(
        None, description="For each text, null or {token position: tag or tags} to force tags."
    )

    def for_texts(self, begin: int, end: int) -> Self:
        if self.allowed is None:
            return self
        if not isinstance(self.allowed, list | tuple) or len(self.allowed) < end:
            self.check_count(end)
        return self.model_copy(update={"allowed": self.allowed[begin:end]})

    def check_count(self, count: int) -> None:
        is_list = isinstance(self.allowed, list | tuple)
        if self.allowed is not None and (not is_list or len(self.allowed) != count):
            raise UserError(f"{_ALLOWED}, got {shown(self.allowed)}.")

    def forced_tags(self, row: int, length: int, tags: TagSet) -> dict[int, np.ndarray]:
        """For the positions of a text that `allowed` names, `(tags,)`: true for those allowed."""
        entry = None if self.allowed is None else self.allowed[row]
        if not isinstance(entry, Mapping | None):
            raise UserError(f"{_ALLOWED}, got {shown(entry)}.")
        masks = {}
        for key, names in (entry or {}).items():
            is_numeral = isinstance(key, str) and len(key) < 10 and key.isdecimal()
            position = int(key) if is_numeral else key
            if not isinstance(position, int | np.integer) or position not in range(length):
                raise UserError(f"allowed names position {shown(key)} of {length} tokens.")
            names = [names] if isinstance(names, str) else names
            if not isinstance(names, Collection) or not all(isinstance(n, str) for n in names):
                raise UserError(f"allowed takes a tag or a list of tags, got {shown(names)}.")
            masks[int(position)] = tags.mask(names)
        return masks
