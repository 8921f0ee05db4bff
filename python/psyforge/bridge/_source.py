"""Finds the syntax tree of a Python function."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import Any

Definition = ast.FunctionDef | ast.Lambda


@functools.lru_cache(maxsize=8)
def _definitions(text: str) -> list[Definition]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, (ast.FunctionDef, ast.Lambda))]


def definition(function: FunctionType) -> Definition | None:
    """None if the source is gone, as at an interactive prompt, or if the function cannot be told apart."""
    code = function.__code__
    try:
        lines, _ = inspect.findsource(code)
        candidates = [
            node for node in _definitions("".join(lines)) if _first_line(node) == code.co_firstlineno
        ]
    except (OSError, SyntaxError):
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
