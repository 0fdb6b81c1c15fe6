"""One batch of a tagger's outputs, decoded to tags and entities."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial

import numpy as np

from rnnzoo.features.base import Arrays
from rnnzoo.tasks.network import DivergedError
from rnnzoo.tasks.tagging.chain import Chain
from rnnzoo.tasks.tagging.passages import Passage
from rnnzoo.tasks.tagging.tag_set import TagSet
from rnnzoo.text.schemes import Span

Forced = Mapping[int, Mapping[int, np.ndarray]]
"""For some inputs, and some of their positions, a mask of the tags that are allowed."""


class DecodedBatch:
    """Some passages' best tags: as `(batch, time)` `ids`, and as `tags` by passage number."""

    def __init__(
        self,
        passages: Mapping[int, Passage],
        outputs: Arrays,
        tag_set: TagSet,
        temperature: float,
        forced: Forced,
    ) -> None:
        self.passages, self._tag_set = list(passages.values()), tag_set
        self._lengths = np.array([len(passage.tokens) for passage in self.passages])
        self._temperature, allowed = temperature, self._allowed(forced)
        self.chain_at = partial(Chain, outputs, self._lengths, allowed)
        if allowed is not None:
            self.ids = self.chain.best_tags()
        elif not np.isfinite(outputs["logits" if "logits" in outputs else "emissions"].sum()):
            raise DivergedError
        else:  # An ONNX file has run Viterbi already.
            self.ids = outputs["tags"] if "tags" in outputs else self.chain_at(1.0).best_tags()
        rows = zip(passages, self.ids.tolist(), self._lengths.tolist(), strict=True)
        self.tags = {number: tag_set.names(ids[:length]) for number, ids, length in rows}

    def _allowed(self, forced: Forced) -> np.ndarray | None:
        """`(batch, time, tags)`, true for the tags that each position may take."""
        if not forced or not any(passage.row in forced for passage in self.passages):
            return None
        allowed = np.ones((len(self.passages), self._lengths.max(), len(self._tag_set.tags)), bool)
        for masks, passage in zip(allowed, self.passages, strict=True):
            given = forced.get(passage.row, {})
            for step, position in enumerate(passage.starts):
                masks[step] = given.get(position, True)
        return allowed

    @cached_property
    def chain(self) -> Chain:
        return self.chain_at(self._temperature)

    @cached_property
    def _spans(self) -> np.ndarray:
        return self._tag_set.spans(self.ids, self._lengths)

    def entities(self) -> Iterator[tuple[int, Span]]:
        """Each entity's input row, and its span among that input's tokens."""
        for at, start, end in self._spans.tolist():
            passage = self.passages[at]
            yield passage.row, passage.span(start, end, self._tag_set.types[self.ids[at, start]])

    def entity_probabilities(self, chain: Chain) -> list[float]:
        if not len(spans := self._spans):
            return []
        members = self._tag_set.same_type[self.ids[spans[:, 0], spans[:, 1]]]
        return chain.span_probabilities(spans, members, self._tag_set.continues).tolist()
