"""Settling a corpus's tags: its scheme, its partial labels, and repairs."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from sys import intern

from rnnzoo.data.examples import Tagged
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.errors import UserError, shown
from rnnzoo.text import schemes
from rnnzoo.text.schemes import Scheme, alternatives, is_partial, standard_spelling

_PREFIX_LAST = re.compile(r"([^|]+)[-_]([BIESMLU])")


def settle_tags(
    examples: list[Tagged], options: ReadOptions, scheme: Scheme | None, name: str, report: Report
) -> tuple[list[Tagged], Scheme, bool]:
    """Give legal examples, their scheme, and whether they hold partial labels.

    Args:
        examples: The examples as they were read.
        options: What the user said about the scheme and partial labels.
        scheme: The training data's scheme, when these examples must follow it.
        name: What notes call the source.
        report: Receives the notes.
    """
    wanted = scheme or (None if options.scheme == "auto" else options.scheme)
    if wanted != "plain":
        examples = _with_prefixes_first(examples, name, report)
    counts = Counter(chain.from_iterable(example.tags for example in examples))
    if wanted != "plain" and (wanted or _mostly_entity_tags(counts)):
        _refuse_other_tags(examples, counts, options, report)
    own = "plain" if wanted == "plain" else schemes.detect_scheme(e.tags for e in examples)
    scheme = wanted or own

    partial = sum(count for tag, count in counts.items() if is_partial(tag))
    if not (scheme != "plain" if options.partial_labels is None else options.partial_labels):
        partial = 0
    if partial:
        report.note(f"{name}: read ? and A|B as partial labels, on {partial:,} tokens.")
    if scheme == "plain":
        report.note(f"{name}: the tags mark no entities, so they are scored by accuracy.")
        return examples, scheme, bool(partial)

    own = scheme if own == "plain" else own  # Tags that are all O suit any scheme.
    examples = _made_legal(examples, own, scheme, name, report)
    if partial:
        _refuse_dead_ends(examples, scheme)
    return examples, scheme, bool(partial)


def _made_legal(
    examples: list[Tagged], own: Scheme, scheme: Scheme, name: str, report: Report
) -> list[Tagged]:
    """Repair the tags in their own scheme, and then write them in the wanted one."""
    examples, count, place = _repaired(examples, own)
    if own == scheme:
        report.note(f"{name}: the tags are {scheme}.")
    else:
        examples, _, _ = _repaired(examples, scheme)
        report.note(f"{name}: converted the tags from {own} to {scheme}.")
    if count:
        report.note(
            f"{name}: repaired {count:,} tag{'s' * (count != 1)} as conlleval reads them, the "
            f"first in the sentence at {place}."
        )
    return _renamed(
        examples, {tag: _respelled(tag, scheme) for tag in _tags(examples)}, name, report
    )


def _tags(examples: list[Tagged]) -> set[str]:
    return set(chain.from_iterable(example.tags for example in examples))


def _renamed(
    examples: list[Tagged], names: dict[str, str], name: str, report: Report
) -> list[Tagged]:
    first = min((tag for tag in names if names[tag] != tag), default=None)
    if first is None:
        return examples
    report.note(f"{name}: tags such as {shown(first)} become {shown(names[first])}.")
    return [replace(e, tags=tuple(names.get(tag, tag) for tag in e.tags)) for e in examples]


def _with_prefixes_first(examples: list[Tagged], name: str, report: Report) -> list[Tagged]:
    """Turn `PER-B` into `B-PER`, when all the tags are written so."""
    tags = _tags(examples) - {"O", schemes.UNKNOWN}
    matches = {tag: match for tag in tags if (match := _PREFIX_LAST.fullmatch(tag))}
    if len(matches) < len(tags) or all(map(standard_spelling, tags)):
        return examples
    names = {tag: f"{match[2]}-{match[1]}" for tag, match in matches.items()}
    return _renamed(examples, names, name, report)


def _fits(tag: str) -> bool:
    return all(map(standard_spelling, alternatives(tag) or ()))


def _mostly_entity_tags(counts: Counter[str]) -> bool:
    fitting = [tag for tag in counts if _fits(tag)]
    typed = any(len(tag) > 1 for tag in fitting)
    return typed and sum(counts[tag] for tag in fitting) >= counts.total() / 2


def _refuse_other_tags(
    examples: list[Tagged], counts: Counter[str], options: ReadOptions, report: Report
) -> None:
    for tag in counts:
        if is_partial(tag) and options.partial_labels is False:
            problem = (
                "is a partial label, but `partial_labels` is false. Give one tag, or unset it."
            )
        elif not _fits(tag):
            problem = (
                "is neither O nor an entity tag such as B-PER. Mend it, set `header` to true if it "
                "names a column, or set `scheme` to plain."
            )
        else:
            continue
        place = report.tag_places.get(tag) or next(e.place for e in examples if tag in e.tags)
        raise UserError(f"{place}: the tag {shown(tag)} {problem}")


def _respelled(label: str, scheme: Scheme) -> str:
    choices = [standard_spelling(tag, scheme) or tag for tag in alternatives(label) or (label,)]
    if len(choices) > 1 and scheme in ("IOB1", "IOB2"):  # `repair` converts the other tags.
        choices = [{"E": "I", "S": "B"}.get(tag[0], tag[0]) + tag[1:] for tag in choices]
    return intern("|".join(dict.fromkeys(choices)))


def _repaired(examples: list[Tagged], scheme: Scheme) -> tuple[list[Tagged], int, str]:
    """Give the repaired examples, the number of changed tags and the first change's place."""
    repaired, total, place = [], 0, ""
    for example in examples:
        tags, count = schemes.repair(example.tags, scheme)
        if count:
            example = replace(example, tags=tuple(map(intern, tags)))
            total, place = total + count, place or example.place
        repaired.append(example)
    return repaired, total, place


def _refuse_dead_ends(examples: list[Tagged], scheme: Scheme) -> None:
    for example in examples:
        if not any(map(is_partial, example.tags)):
            continue
        index = schemes.first_dead_end(example.tags, scheme)
        if index is not None:
            raise UserError(
                f"{example.place}: no legal {scheme} sequence fits this sentence's partial labels "
                f"at token {index + 1}, {shown(example.tokens[index])}, tagged "
                f"{shown(example.tags[index])}. Mend that tag or the one before it."
            )
