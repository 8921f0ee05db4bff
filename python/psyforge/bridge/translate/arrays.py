"""NumPy calls that build or rearrange arrays.

NumPy itself does them, on arrays that hold the tree of each number.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from psyforge._native import Expr
from psyforge.bridge.translate.term import NoTranslation, Term, items, listed, literal


def _units(term: Term) -> Any:
    if term.rank == 0:
        return np.array(term.tree)
    parts = [_units(part) for part in items(term)]
    return np.stack(parts) if len({part.shape for part in parts}) == 1 else parts


def _term(units: Any) -> Term:
    units = np.asarray(units)
    if units.ndim:
        return listed([_term(part) for part in units], is_list=False)
    unit = units.item()
    return Term(unit, 1.0) if isinstance(unit, Expr) else literal(unit)


def through(function: Callable[..., Any]) -> Callable[..., Term]:
    """The translation of a function that only moves, adds, subtracts or multiplies numbers."""

    def call(*arguments: Any, **options: Any) -> Term:
        terms = [argument for argument in arguments if isinstance(argument, Term)]
        if any(term.is_truth for term in terms):
            raise NoTranslation
        try:
            result = function(*(_units(a) if isinstance(a, Term) else a for a in arguments), **options)
        except (TypeError, ValueError, IndexError):
            raise NoTranslation from None
        return replace(_term(result), is_whole=all(term.is_whole for term in terms))

    return call


def _made(function: Callable[..., Any]) -> Callable[..., Term]:
    return lambda *arguments, **options: literal(function(*arguments, **options))


def _full(shape: Any, value: Term) -> Term:
    return through(lambda units: np.full(shape, units))(value)


_OF_ONE = """
    concatenate stack hstack vstack column_stack transpose reshape atleast_1d atleast_2d expand_dims flip roll
    tile repeat diag cumsum cumprod diff trace
""".split()  # noqa: SIM905

METHODS: dict[str, Callable[..., Term]] = {
    name: through(getattr(np.ndarray, name)) for name in ("reshape", "transpose", "cumsum", "cumprod")
}
FUNCTIONS: dict[Any, Callable[..., Term]] = {
    **{getattr(np, name): through(getattr(np, name)) for name in (*_OF_ONE, "append", "outer")},
    **{function: _made(function) for function in (np.arange, np.linspace, np.eye, np.identity)},
    np.full: _full,
}

# The positions of the arguments that are values. The others have to be known in advance.
VALUES: dict[Callable[..., Term], tuple[int, ...]] = {
    **dict.fromkeys(FUNCTIONS.values(), ()),
    **dict.fromkeys((*METHODS.values(), *(FUNCTIONS[getattr(np, name)] for name in _OF_ONE)), (0,)),
    **dict.fromkeys((FUNCTIONS[np.append], FUNCTIONS[np.outer]), (0, 1)),
    _full: (1,),
}
