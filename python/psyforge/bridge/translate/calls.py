"""The NumPy, `math` and built-in functions that a user-defined function may call."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from psyforge._native import Expr
from psyforge.bridge.translate.term import NoTranslation, Term, each, infix, items, listed, literal

# Builds the tree of a call from the trees of its arguments.
_Formula = Callable[..., Expr]


def _function(name: str) -> _Formula:
    """The expression language's own function of this name."""
    return partial(Expr.call, name)


def _operator(symbol: str) -> _Formula:
    return lambda left, right: left.infix(symbol, right)


_exp, _floor, _log, _sqrt, _where = map(_function, ("exp", "floor", "log", "sqrt", "where"))
_max, _mean, _sum = map(_function, ("max", "mean", "sum"))


def dot(left: Term, right: Term) -> Term:
    if 0 in (left.rank, right.rank):
        return infix(left, "*", right)
    if left.rank == right.rank == 2:
        return listed([dot(row, right) for row in items(left)], is_list=False)
    try:
        return Term(Expr.call("dot", left.tree, right.tree), np.dot(left.example, right.example))
    except ValueError:
        raise NoTranslation from None


def _elementwise(arity: int, formula: _Formula, *, is_truth: bool = False) -> Callable[..., Term]:
    def call(*operands: Term) -> Term:
        if len(operands) != arity:
            raise NoTranslation
        return replace(each(formula, *operands), is_truth=is_truth)

    return call


def _reduction(formula: _Formula) -> Callable[..., Term]:
    def call(whole: Term, axis: int | None = None) -> Term:
        if axis is None or whole.rank < 2:
            return Term(formula(whole.tree), 1.0)
        rows = items(whole)
        groups = (
            rows if axis % 2 else [listed(list(column)) for column in zip(*map(items, rows), strict=True)]
        )
        return listed([call(group) for group in groups], is_list=False)

    return call


def _extreme(name: str) -> Callable[..., Term]:
    """Python's own `max` or `min`, which compares whole rows, and passes over a NaN unless that is first."""

    def call(*operands: Term) -> Term:
        if len(operands) == 1 and operands[0].rank == 1:
            x = operands[0].tree
            return Term(Expr.call(name, _where(x.infix("==", x), x, x.at(0))), 1.0)
        choices = items(operands[0]) if len(operands) == 1 else list(operands)
        if len(choices) > 1 and any(choice.size > 1 for choice in choices):
            raise NoTranslation
        if len(choices) == 1:
            return choices[0]
        extreme = call(listed([_one_number(choice) for choice in choices]))
        for _ in range(max(choice.rank for choice in choices)):
            extreme = listed([extreme], is_list=False)
        return extreme

    return call


def _one_number(value: Term) -> Term:
    """An array that holds one number, as that number."""
    if value.size != 1:
        raise NoTranslation
    return Term(value.tree if value.rank == 0 else _sum(value.tree), 1.0)


def _truncated(x: Expr) -> Expr:
    return _where(x.infix(">=", 0), _floor(x), -_floor(-x))


def _is_true(x: Expr) -> Expr:
    return x.infix("!=", 0)


def _is_nan(x: Expr) -> Expr:
    return x.infix("!=", x)


def _or_else(x: Expr, other: Expr) -> Expr:
    return _where(_is_nan(x), other, x)


def _variance(x: Expr) -> Expr:
    return _mean((x - _mean(x)).infix("**", 2))


def _position(extreme: str) -> _Formula:
    """NumPy's `argmax` or `argmin`.

    They give the position of the first NaN, where the language's give NaN.
    """
    return lambda x: Expr.cases([(_max(_is_nan(x)), Expr.call("argmax", _is_nan(x)))], Expr.call(extreme, x))


def _array(value: Term, dtype: type | None = None) -> Term:
    if dtype is None:
        return replace(value, is_list=False)
    if dtype is int:
        return Term(_truncated(value.tree), value.example, is_whole=True)
    if dtype is bool:
        return replace(each(_is_true, value), is_truth=True)
    if dtype is not float:
        raise NoTranslation
    return Term(value.tree, value.example)


def _norm(whole: Term, ord: int | None = None, axis: int | None = None) -> Term:
    # On a matrix, an order means another kind of norm.
    if ord not in (None, 1, 2) or (ord is not None and whole.rank == 2 and axis is None):
        raise NoTranslation
    if ord == 1:
        return _reduction(lambda x: _sum(Expr.call("abs", x)))(whole, axis)
    return _reduction(lambda x: _sqrt(_sum(x.infix("**", 2))))(whole, axis)


def _flattened(value: Term) -> Term:
    if value.rank < 2:
        return _array(value) if value.rank else listed([value], is_list=False)
    rows = items(value)
    return rows[0] if len(rows) == 1 else listed([unit for row in rows for unit in items(row)], is_list=False)


def _squeezed(value: Term) -> Term:
    if value.size == 1:
        return _one_number(value)
    return _flattened(value) if value.rank == 2 and 1 in np.shape(value.example) else _array(value)


def _filled(number: int) -> Callable[..., Term]:
    return lambda shape: Term(literal(np.full(shape, number)).tree, np.ones(shape))


def _filled_like(number: int) -> Callable[..., Term]:
    def call(other: Term) -> Term:
        if np.asarray(other.example).dtype.hasobject:
            raise NoTranslation
        filled = _filled(number)(np.shape(other.example))
        return replace(filled, is_truth=other.is_truth, is_whole=other.is_whole)

    return call


_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "mod": "%"}
_TESTS = {
    "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=",
    "logical_and": "and", "logical_or": "or",
}  # fmt: skip
_SAME_NAMES = (
    "exp",
    "log",
    "sqrt",
    "sin",
    "cos",
    "sinh",
    "tanh",
    "floor",
    "abs",
    "arcsin",
    "arccos",
    "arctan",
    "erf",
    "erfc",
)
# The functions of each number, by their names in NumPy or `math`.
_ELEMENTWISE = {
    **{name: _elementwise(1, _function(name)) for name in _SAME_NAMES},
    **{f"a{name}": _elementwise(1, _function(f"arc{name}")) for name in ("sin", "cos", "tan")},
    **{name: _elementwise(2, _operator(symbol)) for name, symbol in _ARITHMETIC.items()},
    **{name: _elementwise(2, _operator(symbol), is_truth=True) for name, symbol in _TESTS.items()},
    **dict.fromkeys(("power", "pow"), _elementwise(2, _function("pow"))),
    "fabs": _elementwise(1, _function("abs")),
    "ceil": _elementwise(1, lambda x: -_floor(-x)),
    "tan": _elementwise(1, lambda x: Expr.call("sin", x) / Expr.call("cos", x)),
    "cosh": _elementwise(1, lambda x: (_exp(x) + _exp(-x)) / 2),
    "log2": _elementwise(1, lambda x: _log(x) / _log(2)),
    "log10": _elementwise(1, lambda x: _log(x) / _log(10)),
    "square": _elementwise(1, lambda x: x * x),
    "exp2": _elementwise(1, lambda x: Expr.call("pow", 2, x)),
    "heaviside": _elementwise(2, lambda x, at_zero: _where(x.infix("==", 0), at_zero, x.infix(">", 0))),
    "negative": _elementwise(1, Expr.__neg__),
    "sign": _elementwise(1, lambda x: x.infix(">", 0) - x.infix("<", 0)),
    "isnan": _elementwise(1, _is_nan, is_truth=True),
    "hypot": _elementwise(2, lambda x, y: _sqrt(x * x + y * y)),
    "maximum": _elementwise(2, _max),
    "minimum": _elementwise(2, _function("min")),
    "fmax": _elementwise(2, lambda x, y: _max(_or_else(x, y), _or_else(y, x))),
    "fmin": _elementwise(2, lambda x, y: Expr.call("min", _or_else(x, y), _or_else(y, x))),
    **dict.fromkeys(("trunc", "fix"), _elementwise(1, _truncated)),
    "isfinite": _elementwise(1, lambda x: (x - x).infix("==", 0), is_truth=True),
    "logical_and": _elementwise(2, lambda x, y: _is_true(x) * _is_true(y), is_truth=True),
    "logical_or": _elementwise(2, lambda x, y: _max(_is_true(x), _is_true(y)), is_truth=True),
    "logical_xor": _elementwise(2, lambda x, y: _is_true(x).infix("!=", _is_true(y)), is_truth=True),
    "clip": _elementwise(3, _function("clip")),
    "where": _elementwise(3, _where),
    "logical_not": _elementwise(1, Expr.logical_not, is_truth=True),
}
_REDUCTIONS: dict[str, _Formula] = {
    **{name: _function(name) for name in ("sum", "prod", "mean", "max", "min")},
    **{name: _position(name) for name in ("argmax", "argmin")},
    "var": _variance,
    "std": lambda x: _sqrt(_variance(x)),
    "any": lambda x: _max(_is_true(x)),
    "all": lambda x: Expr.call("min", _is_true(x)),
}

METHODS: dict[str, Callable[..., Term]] = {
    **{name: _reduction(formula) for name, formula in _REDUCTIONS.items()},
    "dot": dot,
    "copy": lambda value: value,
    "tolist": lambda value: replace(value, is_list=value.rank > 0),
    "clip": _ELEMENTWISE["clip"],
    "astype": _array,
    "flatten": _flattened,
    "ravel": _flattened,
    "squeeze": _squeezed,
    "item": _one_number,
}

FUNCTIONS: dict[Any, Callable[..., Term]] = {
    **{
        getattr(module, name): translation
        for module in (np, math)
        for name, translation in _ELEMENTWISE.items()
        if hasattr(module, name)
    },
    **{getattr(np, name): method for name, method in METHODS.items() if hasattr(np, name)},
    np.amax: METHODS["max"],
    np.amin: METHODS["min"],
    np.isclose: _elementwise(2, _function("is_close"), is_truth=True),
    np.linalg.norm: _norm,
    np.copy: _array,
    np.matmul: dot,
    np.array: _array,
    np.asarray: _array,
    np.zeros: _filled(0),
    np.ones: _filled(1),
    np.zeros_like: _filled_like(0),
    np.ones_like: _filled_like(1),
    list: METHODS["tolist"],
    abs: _ELEMENTWISE["abs"],
    pow: _ELEMENTWISE["pow"],
    sum: lambda whole: METHODS["sum"](whole, axis=0),
    max: _extreme("max"),
    min: _extreme("min"),
    float: _one_number,
    bool: lambda value: each(_is_true, _one_number(value)),
    int: lambda value: each(_truncated, _one_number(value)),
    len: lambda whole: literal(len(items(whole))),
}

# For calls that also take constants, such as an axis or a shape: the positions of the arguments that are
# values.
VALUES: dict[Callable[..., Term], tuple[int, ...]] = {
    **dict.fromkeys((FUNCTIONS[np.zeros], FUNCTIONS[np.ones]), ()),
    **dict.fromkeys((_array, _norm, *(METHODS[name] for name in _REDUCTIONS)), (0,)),
}
