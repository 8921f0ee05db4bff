"""Finds the syntax tree of a Python function, and the variables that its expressions refer to."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import Any

Definition = ast.FunctionDef | ast.Lambda

# NumPy may give a view of their argument, and no copy.
_VIEWS = ("T", "asarray", "atleast_1d", "atleast_2d", "expand_dims", "flip", "list", "ravel", "reshape",
          "squeeze", "transpose")  # fmt: skip


@functools.lru_cache(maxsize=8)
def _definitions(text: str) -> list[Definition]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, (ast.FunctionDef, ast.Lambda))]


def definition(function: FunctionType) -> Definition | None:
    """None if the source is gone, as at an interactive prompt, or if the function cannot be told apart."""
    code = function.__code__
    try:
        lines = linecache.getlines(code.co_filename, function.__globals__)
        candidates = [
            node for node in _definitions("".join(lines)) if _first_line(node) == code.co_firstlineno
        ]
    except SyntaxError:
        return None
    candidates = [node for node in candidates if getattr(node, "name", "<lambda>") == code.co_name]
    if len(candidates) > 1:
        candidates = [node for node in candidates if isinstance(node, ast.Lambda) and _holds(node.body, code)]
    return candidates[0] if len(candidates) == 1 else None


def _first_line(node: Definition) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _holds(body: ast.expr, code: CodeType) -> bool:
    """Whether compiled code comes from this stretch of its line. Python 3.10 does not say."""
    positions: Iterable[Any] = getattr(code, "co_positions", tuple)()
    starts = [(line, column) for line, _, column, end in positions if line and end]
    first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return any(first <= start < last for start in starts)


def root(node: ast.AST) -> str:
    """The variable that a name or an indexed name belongs to."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def aliases(node: ast.expr) -> set[str]:
    """The variables whose arrays an expression's value may share."""
    parts: list[ast.expr] = []
    match node:
        case ast.Name():
            return {node.id}
        case ast.Subscript() | ast.Starred():
            parts = [node.value]
        case ast.Attribute() if node.attr in _VIEWS:
            parts = [node.value]
        case ast.Call() if getattr(node.func, "attr", root(node.func)) in _VIEWS:
            parts = [node.func, *node.args[:1]]
        case ast.List() | ast.Tuple():
            parts = node.elts
        case ast.ListComp():
            parts = [node.elt, *(clause.iter for clause in node.generators)] if aliases(node.elt) else []
        case ast.IfExp():
            parts = [node.body, node.orelse]
    return {name for part in parts for name in aliases(part)}
