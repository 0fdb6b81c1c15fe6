"""The modules of `rnnzoo.data` import each other in one direction only."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from tests.support import ROOT

PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "rnnzoo" / "data").rglob("*.py")
}
FOLDERS = ["tables", "answers", "formats", "schemas"]  # Each imports only those before it.


def imported_by(module):
    """Imports inside functions and under `TYPE_CHECKING` count too."""
    package = ".".join(PATHS[module].parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(PATHS[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{parent}.{alias.name}" for alias in node.names)
            yield from (name if name in PATHS else parent for name in names)


GRAPH = {module: set(imported_by(module)) & PATHS.keys() for module in PATHS}


def test_there_is_no_cycle():
    assert "rnnzoo.data.tables.choosing" in GRAPH["rnnzoo.data.reading"]
    TopologicalSorter(GRAPH).prepare()  # Raises a CycleError that lists the modules.


def test_folders_import_only_those_below_them():
    level = {m: at for m in PATHS for at, name in enumerate(FOLDERS) if name in m.split(".")}
    assert [(a, b) for a in level for b in GRAPH[a] if level.get(b, 0) > level[a]] == []
