"""What the readers have to tell the user."""

from collections import Counter


class Report:
    """Collects notes while a source is read.

    Attributes:
        tag_places: Where each tag first stands, for readers that know better than the sentence.
    """

    def __init__(self) -> None:
        self.tag_places: dict[str, str] = {}
        self._notes: list[str] = []
        self._skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, str] = {}

    def note(self, sentence: str) -> None:
        """Add a note."""
        self._notes.append(sentence)

    def skip(self, what: str, place: str) -> None:
        """Count something that was left out. `what` is plural, such as "comment lines"."""
        self._skipped[what] += 1
        self._first_skipped.setdefault(what, place)

    def notes(self) -> list[str]:
        """Give the notes, and one more for each kind of thing skipped."""
        return self._notes + [
            f"Skipped {what}: {count:,}, the first at {self._first_skipped[what]}."
            for what, count in self._skipped.items()
        ]
