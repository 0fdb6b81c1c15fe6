"""Write the docs' tables of hyperparameters and settings from their declarations: `make docs`."""

import re
from collections import defaultdict
from pathlib import Path

from rnnzoo import list_models
from rnnzoo.cli.catalogue import HEADER, declaration_rows
from rnnzoo.config.settings import SETTINGS
from rnnzoo.data.options import ReadOptions
from rnnzoo.registry import entry_of
from rnnzoo.tuning.settings import SearchSettings

FAMILIES = {
    "mlp": "`slp` and `mlp`",
    "rnn": "the recurrent names",
    "bilstm_crf": "the CRF names",
    "language_model": "`language_model`",
    "seq2seq": "`seq2seq`",
    "attention_seq2seq": "`attention_seq2seq`",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *([f"`{row[0]}`", *row[1:]] for row in rows)]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def names():
    def listed(values):
        return ", ".join(f"`{key}={value}`" for key, value in values.items())

    entries = map(entry_of, list_models())
    rows = [(entry.name, listed(entry.fixed), listed(entry.overrides)) for entry in entries]
    return table(("name", "fixes", "own defaults"), rows)


def hyperparameters():
    """Each declaration stands once, under the families that share it."""
    owners, groups = defaultdict(list), defaultdict(list)
    for name, family in FAMILIES.items():
        for row in declaration_rows(entry_of(name).declared.model_fields, {}):
            owners[tuple(row)].append(family)
    for row, families in owners.items():
        groups["all names" if len(families) == len(FAMILIES) else ", ".join(families)].append(row)
    ordered = sorted(groups, key=lambda title: title != "all names")
    return "\n\n".join(f"### For {title}\n\n{table(HEADER, groups[title])}" for title in ordered)


def settings(fields, but=()):
    own = {key: field for key, field in fields.items() if key not in but}
    rows = [[*row[:3], row[4]] for row in declaration_rows(own, {})]
    return table([*HEADER[:3], HEADER[4]], rows)


TABLES = {
    "names": names,
    "hyperparameters": hyperparameters,
    "read settings": lambda: settings(ReadOptions.model_fields),
    "run settings": lambda: settings(SETTINGS, but=ReadOptions.model_fields),
    "search settings": lambda: settings(SearchSettings.model_fields),
}


def updated(page):
    return re.sub(
        r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}{TABLES[found[2]]()}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
