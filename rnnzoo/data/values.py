"""Making a checked example from two values, whichever format they came from."""

import re
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from sys import intern
from unicodedata import normalize

from rnnzoo.data.examples import Example, Labelled, Pair, Tagged, Task
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.data.report import Report
from rnnzoo.errors import UserError, shown

_SURROGATE = re.compile("[\ud800-\udfff]")


def examples_from(
    values: Iterable[tuple[object, object, str]], task: Task, report: Report
) -> list[Example]:
    """Make examples from each input, answer and place. Those with no text are skipped and noted."""
    make = {"tagging": _tagged, "classification": _labelled, "seq2seq": _pair}[task]
    examples = []
    for given, answer, place in values:
        if example := make(given, answer, place):
            examples.append(example)
        else:
            report.skip("examples with an empty text", place)
    return examples


def is_list(value: object) -> bool:
    """Tell whether a value holds items in order, as a list, a tuple or an array does."""
    unfit = isinstance(value, str | bytes | Mapping | Set) or getattr(value, "ndim", 1) == 0
    return not unfit and isinstance(value, Iterable)


def split_on_spaces(text: str) -> list[str]:
    """Split at spaces and tabs only: other white space may be a token, or part of one."""
    return [part for part in text.replace("\t", " ").split(" ") if part]


def too_many_tokens(place: str) -> UserError:
    """Word the refusal of a sentence past the limit."""
    return UserError(
        f"{place}: this sentence has more than the limit of {MAX_TOKENS:,} tokens. Split it; in "
        "a file with one token a line, an empty line ends a sentence."
    )


def _tagged(given: object, answer: object, place: str) -> Example | None:
    tokens, tags = _items(given, place), [tag.strip() for tag in _items(answer, place)]
    if len(tokens) != len(tags) and isinstance(given, str):
        tokens = given.split()
    if len(tokens) > MAX_TOKENS:
        raise too_many_tokens(place)
    if len(tokens) != len(tags):
        raise UserError(
            f"{place}: found {len(tokens):,} tokens but {len(tags):,} tags. Give one tag for each "
            "token."
        )
    if not all(tokens) or not all(tags):
        what, items = ("tag", tags) if all(tokens) else ("token", tokens)
        raise UserError(f"{place}: {what} {items.index('') + 1} is empty. Fill it in or remove it.")
    return Tagged(tuple(map(intern, tokens)), tuple(map(intern, tags)), place) if tokens else None


def _labelled(given: object, answer: object, place: str) -> Example | None:
    text, labels = _text(given, place), _items(answer if is_list(answer) else [answer], place)
    if not text:
        return None
    if len(labels) > 1:
        raise UserError(
            f"{place}: found several labels, {shown(labels)}, but a classifier learns one for "
            "each text. Keep one, or set `task` to tagging if they are the tokens' tags."
        )
    if not labels or not labels[0].strip():
        raise UserError(f"{place}: {shown(text)} has no label. Add one or remove the example.")
    return Labelled(text, intern(normalize("NFC", labels[0].strip())), place)


def _pair(given: object, answer: object, place: str) -> Example | None:
    source, target = _text(given, place), _text(answer, place)
    return Pair(source, target, place) if source and target else None


def _text(value: object, place: str) -> str:
    return (" ".join(_items(value, place)) if is_list(value) else _scalar(value, place)).strip()


def _items(value: object, place: str) -> list[str]:
    if isinstance(value, Iterable) and is_list(value):
        return [_scalar(item, place) for item in value]
    return split_on_spaces(_scalar(value, place))


def _scalar(value: object, place: str) -> str:
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise UserError(f"{place}: {shown(value)} holds half a character. Mend or remove it.")
        return str(value)
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        return _scalar(value.item(), place)
    if value is None or (isinstance(value, Real) and value != value):  # NaN marks a gap in pandas.
        return ""
    if isinstance(value, Integral | Real):
        return str(value)
    raise UserError(f"{place}: expected text, but found {shown(value)}. Give text or a number.")
