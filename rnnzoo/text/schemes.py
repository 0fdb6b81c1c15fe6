"""Tag schemes (IOB1, IOB2, BIOES, BILOU, BMES): how a sequence of tags marks entities.

A tag has a role and a type. The roles are named as in BIOES, whatever the scheme spells them:
Begin, Inside, End, Single and Outside. One rule reads all five schemes, malformed tags too, as
conlleval does: a tag continues an entity when it is I or E, after a B or I of the same type.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Literal, NamedTuple, get_args

import numpy as np

from rnnzoo.errors import UserError, shown, suggest

Scheme = Literal["IOB1", "IOB2", "BIOES", "BILOU", "BMES", "plain"]

ANY_TAG = "?"
"""The partial label that stands for any tag."""

UNTYPED = "_"
"""The label of entities whose tags have no type, such as a bare `B`. seqeval uses the same."""

_TAG = re.compile(r"([BIESMLU])(?:[-_](.+))?", re.IGNORECASE)
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_PREFIXES = {"BILOU": {"E": "L", "S": "U"}, "BMES": {"I": "M"}}


class Span(NamedTuple):
    """An entity over the tokens `start` to `end`, with `end` exclusive."""

    start: int
    end: int
    label: str


class LegalMoves(NamedTuple):
    """A CRF's constraints: masks of legal first tags, transitions from i to j, and last tags."""

    start: np.ndarray
    transitions: np.ndarray
    end: np.ndarray


class _Parts(NamedTuple):
    role: str
    type: str


_OUTSIDE = _Parts("O", "")


def is_partial(tag: str) -> bool:
    """Tell whether a tag has the form of a partial label: `?`, or tags joined by `|`."""
    return tag == ANY_TAG or ("|" in tag and all(tag.split("|")))


def alternatives(tag: str) -> tuple[str, ...] | None:
    """List the tags that a partial label allows, or None when it allows all.

    >>> alternatives("B-PER|B-LOC"), alternatives("O"), alternatives("?")
    (('B-PER', 'B-LOC'), ('O',), None)
    """
    if tag == ANY_TAG:
        return None
    return tuple(tag.split("|")) if is_partial(tag) else (tag,)


def standard_spelling(tag: str, scheme: Scheme = "BIOES") -> str | None:
    """Rewrite an entity tag or `O` with a scheme's prefixes. Any other tag gives None.

    >>> standard_spelling("b_PER"), standard_spelling("S-LOC", "BILOU"), standard_spelling("NOUN")
    ('B-PER', 'U-LOC', None)
    """
    if tag in ("O", "o"):
        return "O"
    parts = _parts(tag)
    return None if parts is _OUTSIDE else _spell(parts.role, parts.type, scheme)


def detect_scheme(sequences: Iterable[Sequence[str]]) -> Scheme:
    """Name the scheme that most entities follow, or "plain" when the tags mark no entities.

    >>> detect_scheme([["B-PER", "I-PER", "O"]]), detect_scheme([["DET", "NOUN"]])
    ('IOB2', 'plain')
    """
    pairs: Counter[tuple[str, str]] = Counter()
    for sequence in sequences:
        pairs.update(pairwise(("", *sequence, "")))  # The empty tags at the edges read as outside.
    tags = {tag for _, label in pairs if label for tag in alternatives(label) or ()}
    if not _are_entity_tags(tags):
        return "plain"

    opens: Counter[str] = Counter()
    closes: Counter[bool] = Counter()
    for (left, right), count in pairs.items():
        before, after = _parts(left), _parts(right)
        if before.type != after.type and not is_partial(left):
            opens[after.role] += count
        if before.role in "ES":
            closes[True] += count
        elif before.role != "O" and not _continues(before, after) and not is_partial(right):
            closes[False] += count

    if closes[True] <= closes[False]:
        return "IOB1" if opens["I"] > opens["B"] else "IOB2"
    prefixes = {tag[0].upper() for tag in tags}
    if prefixes & {"L", "U"} and not prefixes & {"E", "S"}:
        return "BILOU"
    # Word segmentation into words of one or two characters has no M, and no O either.
    return "BMES" if "M" in prefixes or tags <= set("BES") else "BIOES"


def scheme_of_names(tag_names: Sequence[str], scheme: Scheme | None = None) -> Scheme:
    """The given scheme, or else the one that the tag names imply. Names cannot imply IOB1."""
    if scheme is None:
        found = detect_scheme([[name] for name in tag_names])
        return "IOB2" if found == "IOB1" and any(n[0] in "Bb" for n in tag_names) else found
    if scheme not in get_args(Scheme):
        raise UserError(f"Unknown scheme {shown(scheme)}. {suggest(scheme, get_args(Scheme))}")
    return scheme


def spans(tags: Sequence[str], scheme: Scheme) -> list[Span]:
    """Find the entities as conlleval does. Partial labels count as outside.

    >>> spans(["I-PER", "I-PER", "O", "B-LOC"], "IOB2")
    [Span(start=0, end=2, label='PER'), Span(start=3, end=4, label='LOC')]
    """
    if scheme == "plain":
        return []
    found = []
    start, before = 0, _OUTSIDE
    for index, after in enumerate((*map(_parts, tags), _OUTSIDE)):
        if before is _OUTSIDE:
            start = index
        elif not _continues(before, after):
            found.append(Span(start, index, before.type))
            start = index
        before = after
    return found


def encode(spans: Iterable[Span], length: int, scheme: Scheme) -> list[str]:
    """Write entities that do not overlap as `length` tags.

    >>> encode([Span(0, 2, "PER")], 3, "BILOU")
    ['B-PER', 'L-PER', 'O']
    """
    tags = ["O"] * length
    previous = None
    for start, end, label in sorted(spans):
        touches = previous == (start, label)
        for index in range(start, end):
            role = _role(scheme, index == start, index == end - 1, touches)
            tags[index] = _spell(role, label, scheme)
        previous = (end, label)
    return tags


def repair(tags: Sequence[str], scheme: Scheme) -> tuple[list[str], int]:
    """Rewrite malformed tags so that they legally mark the entities that `spans` reads.

    Partial labels stay, and so does any tag that a partial neighbour could make legal.

    Returns:
        The tags, and how many of them changed.

    >>> repair(["O", "I-PER", "?", "I-LOC"], "IOB2")
    (['O', 'B-PER', '?', 'I-LOC'], 1)
    """
    if scheme == "plain":
        return list(tags), 0
    padded = ("O", *tags, "O")
    repaired = [
        tag if tag == "O" else _repaired(before, tag, after, scheme)
        for before, tag, after in zip(padded, tags, padded[2:], strict=False)
    ]
    return repaired, sum(old != new for old, new in zip(tags, repaired, strict=True))


def entity_type(tag: str, scheme: Scheme) -> str | None:
    """Give the type of entity that a tag marks, or None for `O` and plain tags."""
    return None if scheme == "plain" else _parts(tag).type or None


def continuations(tags: Sequence[str], scheme: Scheme) -> np.ndarray:
    """Give a `(tags, tags)` mask, true where tag j after tag i continues the same entity."""
    parts = [_OUTSIDE if scheme == "plain" else _parts(tag) for tag in tags]
    roles, types = np.array(parts, str).reshape(-1, 2).T
    return np.isin(roles, [*"BI"])[:, None] & np.isin(roles, [*"IE"]) & (types[:, None] == types)


def legal_moves(tags: Sequence[str], scheme: Scheme) -> LegalMoves:
    """The transitions that occur in well-formed sequences, which `repair` leaves unchanged."""
    edged = [*tags, "O"]  # The edges of a sentence behave as O.
    if scheme == "plain":
        legal = np.ones((len(edged), len(edged)), dtype=bool)
    else:
        legal = np.array([[may_follow(left, right, scheme) for right in edged] for left in edged])
    return LegalMoves(legal[-1, :-1], legal[:-1, :-1], legal[:-1, -1])


def may_follow(left: str, right: str, scheme: Scheme) -> bool:
    """Tell whether the tag `right` is legal after `left` in an entity scheme."""
    before, after = _parts(left), _parts(right)
    if scheme in ("IOB1", "IOB2"):
        needs_same_type = "B" if scheme == "IOB1" else "I"
        known = before.role in "BIO" and after.role in "BIO"
        return known and (after.role != needs_same_type or before.type == after.type)
    return _continues(before, after) or (before.role in "ESO" and after.role in "BSO")


def may_join(left: str, right: str) -> bool:
    """Tell whether two neighbours, one of them at most partial, could be in the same entity."""
    befores, afters = (_candidates(left, _parts(right).type), _candidates(right, _parts(left).type))
    return any(_continues(before, after) for before, after in product(befores, afters))


def first_dead_end(tags: Sequence[str], scheme: Scheme) -> int | None:
    """The first position at which no choice among the partial labels is legal, or None."""
    if scheme == "plain":
        return None
    types = {_parts(tag).type for label in tags for tag in alternatives(label) or ()} - {""}
    any_tag = ("O", *(f"{role}-{type_}" for role in "BIES" for type_ in types))
    reached = ["O"]
    for index, label in enumerate((*tags, "O")):
        choices = alternatives(label) or any_tag
        reached = [tag for tag in choices if any(may_follow(old, tag, scheme) for old in reached)]
        if not reached:
            return min(index, len(tags) - 1)
    return None


@lru_cache(maxsize=16_384)
def _parts(tag: str) -> _Parts:
    match = None if is_partial(tag) else _TAG.fullmatch(tag)
    return _Parts(_ROLES[match[1].upper()], match[2] or UNTYPED) if match else _OUTSIDE


def _continues(before: _Parts, after: _Parts) -> bool:
    return before.role in "BI" and after.role in "IE" and before.type == after.type


def _are_entity_tags(tags: set[str]) -> bool:
    """Tell entity tags from plain ones, which may be single letters too."""
    if not all(map(standard_spelling, tags)):
        return False
    if any(len(tag) > 1 for tag in tags):
        return True
    letters = "".join(sorted(tags - {"O", "o"}))
    upper_case = ("B", "I", "BI", "BE", "BEI", "BEM", "BES", "BIL", "BLU")
    return letters in upper_case or letters.upper() in ("BI", "BEIS", "BEMS", "BILU")


def _role(scheme: Scheme, first: bool, last: bool, touches: bool) -> str:
    """Give a token's role. `touches` says that an entity of the same type comes just before."""
    if scheme == "IOB1":
        return "B" if first and touches else "I"
    if scheme == "IOB2" or not last:
        return "B" if first else "I"
    return "S" if first else "E"


def _spell(role: str, label: str, scheme: Scheme) -> str:
    prefix = _PREFIXES.get(scheme, {}).get(role, role)
    return prefix if label == UNTYPED else f"{prefix}-{label}"


def _candidates(label: str, type_: str) -> list[_Parts]:
    """The tags that a partial label may stand for, as far as a neighbour of `type_` can tell."""
    choices = alternatives(label)
    if choices is None:
        return [_OUTSIDE, _Parts("I", type_), _Parts("S", type_)]
    return [_parts(tag) for tag in choices]


@lru_cache(maxsize=16_384)
def _repaired(left: str, tag: str, right: str, scheme: Scheme) -> str:
    own = _parts(tag)
    if own is _OUTSIDE:
        return tag
    roles = [
        _role(
            scheme,
            first=not _continues(before, own),
            last=not _continues(own, after),
            touches=before.type == own.type,
        )
        for before, after in product(_candidates(left, own.type), _candidates(right, own.type))
    ]
    return tag if own.role in roles else _spell(roles[0], own.type, scheme)
