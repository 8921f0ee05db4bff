"""Writes operators in the expression language, without the brackets that precedence makes needless.

Brackets around every operation would make `a + b + c` nest as deep as it is long, and nesting is limited.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from psyforge.bridge import _calls as calls
from psyforge.bridge._calls import Term

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# From the loosest to the tightest.
_LEVELS = [
    ["if"],
    ["or"],
    ["and"],
    ["not"],
    _COMPARISONS,
    ["+", "-"],
    ["*", "/", "//", "%"],
    ["sign"],
    ["**"],
]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}


class _Operation(str):
    """The text of an operation, in brackets so that it is safe within any other text."""

    precedence: int


def infix(left: Term, symbol: str, right: Term) -> Term:
    level = _PRECEDENCE[symbol]
    groups_leftwards = symbol not in (*_COMPARISONS, "**")
    text = f"{_operand(left, level if groups_leftwards else level + 1)} {symbol} {_operand(right, level + 1)}"
    return _operation(text, level, left, right)


def prefix(symbol: str, operand: Term) -> Term:
    """`-` or `not`."""
    level = _PRECEDENCE["sign" if symbol == "-" else symbol]
    return _operation(("-" if symbol == "-" else "not ") + _operand(operand, level + 1), level, operand)


def cases(pairs: Sequence[tuple[Term, Term]], otherwise: Term) -> Term:
    """The value of the first pair whose condition holds, or else `otherwise`."""
    level = _PRECEDENCE["if"]
    arms = (f"{_operand(value, level + 1)} if {_operand(test, level + 1)} else " for test, value in pairs)
    operands = [term for pair in pairs for term in pair]
    return _operation("".join(arms) + _operand(otherwise, level), level, *operands, otherwise)


def _operand(term: Term, least: int) -> str:
    """A term's text, without its brackets if its operator has at least this precedence."""
    text = term.text
    return text[1:-1] if isinstance(text, _Operation) and text.precedence >= least else text


def _operation(text: str, level: int, *operands: Term) -> Term:
    bracketed = _Operation(f"({text})")
    bracketed.precedence = level
    return replace(calls.each("", *operands), text=bracketed)
