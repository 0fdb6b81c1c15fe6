"""Notes for the user about what the readers chose, repaired and skipped."""

from collections import Counter


class Report:
    """Collects notes while a source is read.

    Attributes:
        needs_answers: False for inference, which also reads the unlabelled tasks of an export.
    """

    def __init__(self, needs_answers: bool = True) -> None:
        self.needs_answers = needs_answers
        self._notes: list[str] = []
        self._said: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}

    def note(self, sentence: str) -> None:
        self._notes.append(sentence)

    def note_once(self, place: str, sentence: str) -> None:
        """Note something about a file, unless the same was said of an earlier one."""
        if sentence not in self._said:
            self._said.add(sentence)
            self.note(f"{place}: {sentence}")

    def count(self, what: str, place: str) -> None:
        """Count something that was done. `what` starts a sentence, as in "Joined cells"."""
        self._counts[what] += 1
        self._first_places.setdefault(what, place)

    def skip(self, what: str, place: str) -> None:
        """Count something that was left out. `what` is plural, such as "comment lines"."""
        self.count(f"Skipped {what}", place)

    def counted(self, what: str) -> tuple[int, str]:
        """How often something was done, and where first."""
        return self._counts[what], self._first_places.get(what, "")

    def tallies(self) -> list[str]:
        """A sentence for each kind of thing that was counted."""
        return [
            f"{what}: {count:,}, the first at {self._first_places[what]}."
            for what, count in self._counts.items()
        ]

    def notes(self) -> list[str]:
        return self._notes + self.tallies()
