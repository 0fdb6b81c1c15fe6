import pytest

from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.sources import open_tables
from rnnzoo.data.tables.choosing import choose_columns
from rnnzoo.data.tables.headers import columns_of
from rnnzoo.data.tables.roles import ColumnRules, Role
from rnnzoo.errors import UserError


class LabelAndTags(ColumnRules):
    input = Role("text_column", ("text",))
    answer = Role("label_column", ("intent",))
    roles = (input, answer, Role("tag_column", ("slots",)))


def chosen(source, **settings):
    rules, options = LabelAndTags(), ReadOptions(**settings)
    table = next(open_tables(source, [], options, Report()))
    return choose_columns(columns_of(table, rules, options, None), rules, options, None).indices


def test_a_task_may_have_three_roles(tmp_path):
    (path := tmp_path / "a.csv").write_text("slots,note,text,intent\nO B-city,x,to Oslo,fly\n")
    assert chosen(path) == {"text_column": [2], "label_column": [3], "tag_column": [0]}
    in_order = {"text_column": [0], "label_column": [1], "tag_column": [2]}
    assert chosen([("to Oslo", "fly", "O B-city")]) == in_order
    with pytest.raises(UserError, match="`label_column` and `tag_column` are both column 4"):
        chosen(path, label_column="intent", tag_column=4)
