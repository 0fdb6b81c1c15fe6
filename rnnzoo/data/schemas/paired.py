"""The schema for sequence-to-sequence tasks: a source text and its target text."""

from collections.abc import Iterable, Iterator, Sequence

from rnnzoo.data.examples import Example
from rnnzoo.data.schemas.base import ReadContext, Schema
from rnnzoo.data.tables.choosing import Chosen
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.roles import Choice, Role, plain_name
from rnnzoo.data.tables.table import Row
from rnnzoo.data.tables.values import text_of

_LANGUAGES = (
    "en eng english de deu german fr fra french es spa spanish it ita italian pt por portuguese "
    "nl nld dutch ru rus russian zh zho cmn chinese ja jpn japanese ko kor korean ar ara arabic "
    "hi hin hindi tr tur turkish pl pol polish vi vie vietnamese"
)


class PairedSchema(Schema):
    task = "seq2seq"
    input = Role("source_column", ("source src source_text", "input question prompt"))
    answer = Role(
        "target_column", ("target tgt trg target_text", "output answer response translation")
    )
    answer_file = "seq.out"

    def count_known_names(self, cells: Sequence[str]) -> int:
        names = {plain_name(cell) for cell in cells if not cell.endswith((".", "!", "?"))}
        return 2 if len(names & set(_LANGUAGES.split())) > 1 else super().count_known_names(cells)

    def may_be_header(self, cells: list[str], below: list[list[str]]) -> bool | None:
        """Ask the user if the row has a known name, or single words above a column of sentences."""
        columns = zip(*(row for row in below if len(row) == len(cells)), strict=True)
        above_sentences = len(below) >= 4 and any(all(" " in v for v in c) for c in columns)
        stands_out = above_sentences and all(cell.isidentifier() for cell in cells)
        return None if stands_out or self.count_known_names(cells) else False

    def by_names(self, columns: Columns, choice: Choice, taken: set[int]) -> Choice:
        source, target = super().by_names(columns, choice, taken)
        names = columns.names or []
        if source is not None and target is None and {"text", "score", "truncated"} <= set(names):
            return source, names.index("text")  # As `predict` writes it.
        return source, target

    def examples(
        self, rows: Iterable[Row], chosen: Chosen, reading: ReadContext
    ) -> Iterator[Example]:
        for source, target, place in filter(None, chosen.cells(rows)):
            source, target = text_of(source, place), text_of(target, place)
            if source and target:
                yield Example(source, target, place)
            else:
                reading.report.skip("examples with an empty text", place)
