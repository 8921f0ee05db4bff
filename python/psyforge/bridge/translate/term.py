"""A translated value: its syntax tree, and what Python would know of its shape and type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psyforge._native import Expr

# A function's input.
VARIABLE = Expr.name("variable")
# The tree of a list that the expression language has no value for, since it would nest three deep.
_NO_VALUE = Expr.list_of([])


class NoTranslation(Exception):
    """A construct that the expression language cannot express."""


@dataclass(frozen=True)
class Term:
    """A tree in the expression language, with an example of its value that gives its shape."""

    tree: Expr
    example: Any
    # Python's own lists join and repeat where arrays add and multiply.
    is_list: bool = False
    # NumPy gives `&`, `|`, `~` and even `+` other meanings on truth values.
    is_truth: bool = False
    # An array of integers truncates what is stored in it.
    is_whole: bool = False
    # The items of a list whose ranks may differ.
    parts: tuple[Term, ...] = ()

    @property
    def rank(self) -> int:
        return 2 if np.asarray(self.example).dtype.hasobject else int(np.ndim(self.example))

    @property
    def size(self) -> int:
        return sum(np.size(row) for row in self.example) if self.rank == 2 else int(np.size(self.example))


def literal(value: Any) -> Term:
    """A number, a list of numbers or a list of those."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim > 2 or array.size == 0 or isinstance(value, str) or value is None:
        raise NoTranslation
    return Term(
        _numbers(array),
        np.ones(array.shape) if array.ndim else 1.0,
        is_list=bool(array.ndim) and not isinstance(value, np.ndarray),
        is_whole=np.asarray(value).dtype.kind in "iub",
    )


def _numbers(array: Any) -> Expr:
    return Expr.list_of([_numbers(item) for item in array]) if array.ndim else Expr.number(float(array))


def is_numeric(value: Any) -> bool:
    try:
        literal(value)
    except NoTranslation:
        return False
    return True


def _broadcast(operands: Sequence[Term]) -> Any:
    """An example of the shape that operands broadcast to."""
    try:
        return sum((operand.example for operand in operands[1:]), operands[0].example)
    except ValueError:
        raise NoTranslation from None


def each(build: Callable[..., Expr], *operands: Term) -> Term:
    """An operation on each number of its operands. `build` makes its tree from theirs."""
    return Term(build(*(operand.tree for operand in operands)), _broadcast(operands))


def infix(left: Term, symbol: str, right: Term) -> Term:
    return Term(left.tree.infix(symbol, right.tree), _broadcast([left, right]))


def cases(pairs: Sequence[tuple[Term, Term]], otherwise: Term) -> Term:
    """The value of the first pair whose condition holds, or else `otherwise`."""
    tree = Expr.cases([(condition.tree, value.tree) for condition, value in pairs], otherwise.tree)
    return Term(tree, _broadcast([*(term for pair in pairs for term in pair), otherwise]))


def item(whole: Term, index: Expr | int) -> Term:
    """An item of a list, at an index that is known now or that is computed as the model runs."""
    if whole.rank == 0:
        raise NoTranslation
    example = whole.example[index if isinstance(index, int) else 0]
    return Term(whole.tree.at(index), example, is_truth=whole.is_truth, is_whole=whole.is_whole)


def items(whole: Term) -> list[Term]:
    if whole.rank == 0:
        raise NoTranslation
    return [item(whole, position) for position in range(len(whole.example))]


def listed(terms: list[Term], *, is_list: bool = True) -> Term:
    """A list of numbers or of rows: one of Python's own, or else an array."""
    if not terms or any(term.rank > 1 for term in terms):
        raise NoTranslation
    examples = [term.example for term in terms]
    if len({np.shape(example) for example in examples}) > 1:
        example = np.empty(len(terms), dtype=object)
        for position, row in enumerate(examples):
            example[position] = np.atleast_1d(row)
    else:
        example = np.array(examples)
    is_truth, is_whole = all(term.is_truth for term in terms), all(term.is_whole for term in terms)
    return Term(Expr.list_of([term.tree for term in terms]), example, is_list, is_truth, is_whole)


def bundle(parts: list[Term]) -> Term:
    """A list of things of any ranks. If one is a matrix, the list can be used only item by item."""
    is_regular = all(part.rank < 2 for part in parts)
    return replace(listed(parts) if is_regular else Term(_NO_VALUE, 1.0), parts=tuple(parts))


def as_one_value(term: Term) -> Term:
    """A term that is used whole, which some bundles cannot be."""
    if term.tree == _NO_VALUE:
        raise NoTranslation
    return replace(term, parts=())
