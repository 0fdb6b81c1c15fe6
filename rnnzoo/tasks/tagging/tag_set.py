"""A tagger's tags, and the tables that follow from them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from rnnzoo.data.examples import Corpus
from rnnzoo.data.limits import MAX_TAGS
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.text import schemes
from rnnzoo.text.schemes import Scheme, Span


class TagSet:
    def __init__(self, tags: Sequence[str], scheme: Scheme) -> None:
        self.tags, self.scheme = tags, scheme
        self.ids = {tag: number for number, tag in enumerate(tags)}
        self.types = [schemes.entity_type(tag, scheme) for tag in tags]
        self.in_entity = np.array([kind is not None for kind in self.types])

    @cached_property
    def continues(self) -> np.ndarray:
        """`(tags, tags)`, true where tag j after tag i is in the same entity."""
        return schemes.continuations(self.tags, self.scheme)

    @cached_property
    def same_type(self) -> np.ndarray:
        """`(tags, tags)`, true for two tags of one entity type."""
        types = np.array(self.types, object)
        return types[:, None] == types

    @cached_property
    def legal_moves(self) -> schemes.LegalMoves:
        return schemes.legal_moves(self.tags, self.scheme)

    def names(self, ids: Sequence[int]) -> list[str]:
        return list(map(self.tags.__getitem__, ids))

    def may_cut(self, cut: int, forced: Mapping[int, np.ndarray]) -> bool:
        """Whether these forced tags let one sequence end before a position, and another begin."""
        edges = (cut - 1, self.legal_moves.end), (cut, self.legal_moves.start)
        return all((forced[at] & legal).any() for at, legal in edges if at in forced)

    def mask(self, names: Collection[str] | None) -> np.ndarray:
        """`(tags,)`, true for these tags, or for all."""
        mask = np.full(len(self.tags), names is None)
        for name in names or ():
            if name not in self.ids:
                raise UserError(f"Unknown tag {shown(name)}. {suggest(name, self.tags)}")
            mask[self.ids[name]] = True
        return mask

    def weights(self, given: Mapping[str, float]) -> list[float]:
        """Each tag's weight, from those of some tags and entity types."""
        types = [kind or tag for kind, tag in zip(self.types, self.tags, strict=True)]
        for name in given:
            if name not in (*self.tags, *types):
                hint = suggest(name, dict.fromkeys([*types, *self.tags]))
                raise UserError(f"tag_weights: the training data has no tag {shown(name)}. {hint}")
        return [
            given.get(t, given.get(kind, 1.0)) for t, kind in zip(self.tags, types, strict=True)
        ]

    def spans(self, ids: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The entities in `(batch, time)` ids, as `(entities, 3)`: row, start and end."""
        inside = self.in_entity[ids] & (np.arange(ids.shape[1]) < lengths[:, None])
        linked = self.continues[ids[:, :-1], ids[:, 1:]] & inside[:, 1:]
        begins, ends = inside.copy(), inside
        begins[:, 1:] &= ~linked
        ends[:, :-1] &= ~linked
        return np.column_stack([*np.nonzero(begins), np.nonzero(ends)[1] + 1])


def tags_of(corpus: Corpus) -> list[str]:
    """The training data's tags, such that a text of any length has a legal sequence."""
    assert corpus.scheme is not None
    seen: set[str] = set()
    for example in corpus.examples:
        for tag in set(example.answer) - seen:
            seen.update((schemes.alternatives(tag) or ()) if corpus.partial else [tag])
        if len(seen) > MAX_TAGS:
            raise UserError(
                f"{example.place}: more than {MAX_TAGS:,} different tags. Check tag_column."
            )
    if corpus.scheme != "plain" and corpus.partial:  # An unknown tag may be any part of an entity.
        for kind in filter(None, {schemes.entity_type(tag, corpus.scheme) for tag in seen}):
            seen.update(schemes.encode([Span(0, 1, kind), Span(1, 4, kind)], 5, corpus.scheme))
    elif corpus.scheme != "plain":
        start, moves, end = schemes.legal_moves(sorted(seen), corpus.scheme)
        if not (start & end & moves.diagonal()).any():
            seen.add("O")
    if len(seen) < 2:
        raise UserError(
            f"{corpus.examples[0].place}: the training data has fewer than two different tags, so "
            "there is nothing to learn. Check tag_column."
        )
    return sorted(seen, key=lambda tag: (tag != "O", tag))
