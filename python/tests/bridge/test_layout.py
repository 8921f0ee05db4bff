"""The bridge's two rules of layout, checked from its source."""

import ast
import graphlib
from pathlib import Path

import psyforge

BRIDGE = Path(psyforge.__file__).parent / "bridge"
PACKAGE = ["psyforge", "bridge"]
SOURCES = {
    path.relative_to(BRIDGE): ast.parse(path.read_text(encoding="utf-8")) for path in BRIDGE.rglob("*.py")
}


def imported_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_no_circle_of_imports_runs_between_its_parts():
    needs = {}
    for path, tree in SOURCES.items():
        part = Path(path.parts[0]).stem
        others = {names[2] for names in imported_names(tree) if names[:2] == PACKAGE} - {part}
        needs.setdefault(part, set()).update(others)
    assert needs["convert"] >= {"state", "translate"}
    assert "convert" in needs["accelerate"]
    graphlib.TopologicalSorter(needs).prepare()


def is_private(name):
    return name.isidentifier() and name.startswith("_") and not name.startswith("__") and name != "_"


def private_names(tree):
    """Those reached as an attribute of anything but `self`, spelt as text for `getattr`, or imported."""
    # The pieces of an f-string, such as `_condition` in f"{phase}_condition", are not names.
    pieces = {
        id(piece) for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for piece in node.values
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            yield from filter(is_private, [node.attr])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in pieces:
            yield from filter(is_private, [node.value])
    for names in imported_names(tree):
        yield from filter(is_private, names if names[0] != "psyforge" else [])


def test_one_module_holds_every_private_name_of_psyneulink():
    found = {str(path): names for path, tree in SOURCES.items() if (names := set(private_names(tree)))}
    assert {"_analyze_graph", "_evaluate"} <= found.pop("private.py")
    assert found == {}
