"""Normalising a corpus's tags: detecting the scheme, repairing tags, checking partial labels."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from sys import intern

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.base import ReadContext
from rnnzoo.data.schemas.similar_labels import note_similar_labels
from rnnzoo.errors import UserError, shown
from rnnzoo.text import schemes
from rnnzoo.text.schemes import Scheme, alternatives, is_partial, standard_spelling

_SUFFIXED = re.compile(r"([^|]+)[-_]([BIESMLU])")


def normalise_tags(corpus: Corpus, reading: ReadContext) -> Corpus:
    """Make all tags legal in one scheme: that of the settings, or else the detected one."""
    examples, options = corpus.examples, reading.options
    wanted = None if options.scheme == "auto" else options.scheme
    if wanted != "plain":
        examples = _prefix_bare_types(_move_suffixes_to_front(examples, reading), wanted, reading)
    counts = _tag_counts(examples)
    if wanted != "plain" and (wanted or _mostly_entity_tags(counts)):
        _refuse_other_tags(examples, counts, reading)
    detected = "plain" if wanted == "plain" else schemes.detect_scheme(e.answer for e in examples)
    scheme = wanted or detected

    partial = sum(count for tag, count in counts.items() if is_partial(tag))
    if not (scheme != "plain" if options.partial_labels is None else options.partial_labels):
        partial = 0
    if partial:
        reading.note(f"read ? and A|B as partial labels, on {partial:,} tokens.")
    if scheme != "plain":
        # Tags that are all O are detected as plain, and suit any scheme.
        source = scheme if detected == "plain" else detected
        examples = _to_scheme(examples, source, scheme, reading)
        if partial:
            _refuse_impossible_partial_labels(examples, scheme)
    places = {tag: example.place for example in reversed(examples) for tag in example.answer}
    note_similar_labels(dict(reversed(places.items())), reading.report)
    settings = corpus.layout.settings | {"scheme": scheme}
    layout = corpus.layout.model_copy(update={"settings": settings})
    return replace(corpus, examples=examples, layout=layout, scheme=scheme, partial=bool(partial))


def _prefix_bare_types(
    examples: list[Example], wanted: Scheme | None, reading: ReadContext
) -> list[Example]:
    """Read tags without prefixes (IO tagging), so that `PER PER` among `O` is one entity.

    Some part-of-speech tag sets have a tag `O` too, but never as a quarter of all tags.
    """
    counts = _tag_counts(examples)
    types = [tag for tag in counts if tag not in ("O", schemes.ANY_TAG)]
    if not types or any(_is_entity_tag(tag) or is_partial(tag) or tag.isdecimal() for tag in types):
        return examples
    if not counts["O"] or not wanted and counts["O"] < counts.total() / 4:
        return examples
    reading.note(
        f"read each run of a tag such as {shown(types[0])} as one entity. If the tags mark "
        "none, set `scheme` to plain."
    )
    inside = {tag: intern(f"I-{tag}") for tag in types}
    examples = [replace(e, answer=tuple(inside.get(t, t) for t in e.answer)) for e in examples]
    return _repaired(examples, "IOB2")[0]


def _to_scheme(
    examples: list[Example], detected: Scheme, scheme: Scheme, reading: ReadContext
) -> list[Example]:
    """Repair the tags in their detected scheme, and then convert them to `scheme`."""
    examples, count, place = _repaired(examples, detected)
    if detected != scheme:
        examples, _, _ = _repaired(examples, scheme)
        reading.note(f"converted the tags from {detected} to {scheme}.")
    if count:
        reading.note(
            f"repaired {count:,} tag{'s' * (count != 1)} as conlleval reads them, the "
            f"first in the sentence at {place}."
        )
    return _renamed(
        examples, {tag: _respelled(tag, scheme) for tag in _tag_counts(examples)}, reading
    )


def _tag_counts(examples: list[Example]) -> Counter[str]:
    return Counter(chain.from_iterable(example.answer for example in examples))


def _renamed(examples: list[Example], names: dict[str, str], reading: ReadContext) -> list[Example]:
    first = min((tag for tag in names if names[tag] != tag), default=None)
    if first is None:
        return examples
    reading.note(f"tags such as {shown(first)} become {shown(names[first])}.")
    return [replace(e, answer=tuple(names.get(tag, tag) for tag in e.answer)) for e in examples]


def _move_suffixes_to_front(examples: list[Example], reading: ReadContext) -> list[Example]:
    """Turn `PER-B` into `B-PER`, when all the tags are written so."""
    tags = _tag_counts(examples).keys() - {"O", schemes.ANY_TAG}
    matches = {tag: match for tag in tags if (match := _SUFFIXED.fullmatch(tag))}
    if len(matches) < len(tags) or all(map(standard_spelling, tags)):
        return examples
    names = {tag: f"{match[2]}-{match[1]}" for tag, match in matches.items()}
    return _renamed(examples, names, reading)


def _is_entity_tag(tag: str) -> bool:
    return all(map(standard_spelling, alternatives(tag) or ()))


def _mostly_entity_tags(counts: Counter[str]) -> bool:
    fitting = [tag for tag in counts if _is_entity_tag(tag)]
    typed = any(len(tag) > 1 for tag in fitting)
    return typed and sum(counts[tag] for tag in fitting) >= counts.total() / 2


def _refuse_other_tags(examples: list[Example], counts: Counter[str], reading: ReadContext) -> None:
    for tag in counts:
        if is_partial(tag) and reading.options.partial_labels is False:
            problem = (
                "is a partial label, but `partial_labels` is false. Give one tag, or unset it."
            )
        elif not _is_entity_tag(tag):
            problem = (
                "is neither O nor an entity tag such as B-PER. Mend it, set `header` to true if it "
                "names a column, or set `scheme` to plain."
            )
        else:
            continue
        place = reading.tag_places.get(tag) or next(e.place for e in examples if tag in e.answer)
        raise UserError(f"{place}: the tag {shown(tag)} {problem}")


def _respelled(label: str, scheme: Scheme) -> str:
    choices = [standard_spelling(tag, scheme) or tag for tag in alternatives(label) or (label,)]
    if len(choices) > 1 and scheme in ("IOB1", "IOB2"):  # `repair` converts the other tags.
        choices = [{"E": "I", "S": "B"}.get(tag[0], tag[0]) + tag[1:] for tag in choices]
    return intern("|".join(dict.fromkeys(choices)))


def _repaired(examples: list[Example], scheme: Scheme) -> tuple[list[Example], int, str]:
    """Give the repaired examples, the number of changed tags and the first change's place."""
    repaired, total, place = [], 0, ""
    for example in examples:
        tags, count = schemes.repair(example.answer, scheme)
        if count:
            example = replace(example, answer=tuple(map(intern, tags)))
            total, place = total + count, place or example.place
        repaired.append(example)
    return repaired, total, place


def _refuse_impossible_partial_labels(examples: list[Example], scheme: Scheme) -> None:
    for example in examples:
        has_partial = any(map(is_partial, example.answer))
        if has_partial and (index := schemes.first_dead_end(example.answer, scheme)) is not None:
            raise UserError(
                f"{example.place}: no legal {scheme} sequence fits this sentence's partial labels "
                f"at token {index + 1}, {shown(example.text[index])}, tagged "
                f"{shown(example.answer[index])}. Mend that tag or the one before it."
            )
