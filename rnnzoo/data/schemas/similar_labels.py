"""Near-duplicate labels, which are probably one label spelled in two ways."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from unicodedata import normalize

from rnnzoo.data.report import Report
from rnnzoo.errors import shown


def similar_labels(labels: Iterable[str], loosely: bool = False) -> list[list[str]]:
    """Group the labels that differ only in case, width, a full stop, or what joins their words.

    With `loosely`, a plural s and one missing, added, changed or swapped letter count too.
    """
    groups = defaultdict(list)
    for label in labels:
        folded = re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", normalize("NFKC", label).casefold())
        folded = folded.removesuffix(".")
        groups[folded].append(label)
        # Tags such as B-PER and I-PER, and numbered labels, differ in one place by design.
        if loosely and 5 <= len(folded) <= 60 and folded.isalpha():
            for shorter in {folded[:at] + folded[at + 1 :] for at in range(1, len(folded))}:
                groups[shorter].append(label)
    return [list(group) for group in dict.fromkeys(map(tuple, groups.values())) if len(group) > 1]


def note_similar_labels(places: Mapping[str, str], report: Report) -> None:
    """Report the first pair of near-duplicate labels. `places` has each label's first place."""
    for first, second, *_ in similar_labels(places)[:1]:
        report.note(
            f"{places[second]}: {shown(second)} is nearly the same as {shown(first)}, but counts "
            "as another label. Spell them alike if they are the same."
        )
