"""Detecting an unfinished annotation job.

Doccano writes an empty list both for a text that has no labels and for one that nobody has seen.
"""

from collections.abc import Sequence
from itertools import groupby

from rnnzoo.data.examples import Example
from rnnzoo.errors import UserError

_MIN_TAIL = 10


def refuse_unlabelled_tail(
    examples: Sequence[Example], are_empty: Sequence[bool], what: str
) -> None:
    """Refuse a file that ends in a far longer run of empty answers than it has anywhere else.

    Args:
        examples: The file's examples.
        are_empty: For each, whether its answer is empty.
        what: "span" or "label".
    """
    *earlier, last = [len(list(run)) for is_empty, run in groupby(are_empty) if is_empty] or [0]
    if max(_MIN_TAIL, 4 * max(earlier, default=0)) <= last < len(examples) and are_empty[-1]:
        raise UserError(
            f"{examples[-last].place}: none of the last {last:,} texts has a {what}, as if "
            f"labelling stopped here. Remove them, or set `empty_{what}s` to keep if they have "
            f"none, or to skip to leave out every text without {what}s."
        )
