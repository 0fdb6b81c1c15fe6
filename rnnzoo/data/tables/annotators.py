"""Choosing the label column of an annotation tool's export, among the annotator's own fields."""

from rnnzoo.data.layout import Layout
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.roles import ColumnRules
from rnnzoo.data.tables.table import Export
from rnnzoo.errors import UserError, shown

_NOTHING_MARKED = {"O", "_"}


def annotators_answer(
    columns: Columns, export: Export, rules: ColumnRules, previous: list[int], saved: Layout | None
) -> list[int]:
    """The one column that holds this task's kind of answer.

    Args:
        columns: The export's columns.
        export: Which of them are the annotator's.
        schema: The task's schema.
        previous: The column that has the name of the training data's answers, if any does.
        saved: The training data's layout.
    """
    name, names, setting = columns.table.name, columns.names or [], rules.answer.setting
    saved_names = set(saved.names or ()) if saved else set()
    was_chosen = saved is not None and setting in saved.settings and saved_names == set(names)
    if previous and (was_chosen or set(previous) <= set(export.answers)):
        return previous
    candidates = [index for index in export.answers if rules.holds_answers(columns, index)]
    if not candidates:
        raise UserError(
            f"{name}: the annotators of this {export.tool} export gave no answers for "
            f"{rules.task}. Choose another model or `task`, or name a column in `{setting}`."
        )
    used = [i for i in candidates if set(" ".join(columns.texts[i]).split()) - _NOTHING_MARKED]
    used = used or candidates[:1]
    if len(used) == 1 and names[used[0]] not in saved_names:  # Else training left it unused.
        return used
    raise UserError(
        f"{name}: cannot tell which of the annotators' answers is meant. Set `{setting}` to "
        f"{' or '.join(shown(names[index], 40) for index in used)}."
    )
