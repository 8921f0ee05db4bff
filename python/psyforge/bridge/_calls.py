"""The NumPy, `math` and built-in functions that a user-defined function may call."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


class NoTranslation(Exception):
    """A construct that the expression language cannot express."""


@dataclass(frozen=True)
class Term:
    """Text in the expression language, with an example of its value that gives its shape."""

    text: str
    example: Any
    # Python's own lists join and repeat where arrays add and multiply.
    is_list: bool = False
    # NumPy gives `&`, `|`, `~` and even `+` other meanings on truth values.
    is_truth: bool = False
    # An array of integers truncates what is stored in it.
    is_whole: bool = False
    # The items of a list whose ranks may differ. Its text is empty if the language has no such value.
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
    return replace(_spelled(array, value), is_whole=np.asarray(value).dtype.kind in "iub")


def is_numeric(value: Any) -> bool:
    try:
        literal(value)
    except NoTranslation:
        return False
    return True


def _spelled(array: Any, value: Any) -> Term:
    if array.ndim:
        items = ", ".join(literal(item).text for item in array)
        return Term(f"[{items}]", np.ones(array.shape), is_list=not isinstance(value, np.ndarray))
    number = float(array)
    if not math.isfinite(number):
        return Term(f"({0 if math.isnan(number) else int(math.copysign(1, number))} / 0)", 1.0)
    text = repr(number).removesuffix(".0")
    return Term(f"({text})" if text.startswith("-") else text, 1.0)


def each(template: str, *operands: Term) -> Term:
    """An operation on each number of its operands, which broadcast."""
    try:
        example = sum((operand.example for operand in operands[1:]), operands[0].example)
    except ValueError:
        raise NoTranslation from None
    return Term(template.format(*(operand.text for operand in operands)), example)


def test(template: str, *operands: Term) -> Term:
    """An operation that gives truth values."""
    return replace(each(template, *operands), is_truth=True)


def item(whole: Term, index: str, position: int = 0) -> Term:
    if whole.rank == 0:
        raise NoTranslation
    return Term(
        f"{whole.text}[{index}]", whole.example[position], is_truth=whole.is_truth, is_whole=whole.is_whole
    )


def items(whole: Term) -> list[Term]:
    if whole.rank == 0:
        raise NoTranslation
    return [item(whole, str(position), position) for position in range(len(whole.example))]


def listed(terms: list[Term], *, is_list: bool = True) -> Term:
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
    return Term(f"[{', '.join(term.text for term in terms)}]", example, is_list, is_truth, is_whole)


def bundle(parts: list[Term]) -> Term:
    """A list of things of any ranks, which may only be of use item by item."""
    is_regular = all(part.rank < 2 for part in parts)
    return replace(listed(parts) if is_regular else Term("", 1.0), parts=tuple(parts))


def whole(term: Term) -> Term:
    """A term that is used as one value."""
    if not term.text:
        raise NoTranslation
    return replace(term, parts=())


def dot(left: Term, right: Term) -> Term:
    if 0 in (left.rank, right.rank):
        return each("({} * {})", left, right)
    if left.rank == right.rank == 2:
        return listed([dot(row, right) for row in items(left)], is_list=False)
    try:
        return Term(f"dot({left.text}, {right.text})", np.dot(left.example, right.example))
    except ValueError:
        raise NoTranslation from None


_TESTS = [[symbol] for symbol in ("==", "!=", "<", "<=", ">", ">=", "and", "or")]


def _elementwise(template: str) -> Callable[..., Term]:
    arity = len({name for name in ("{0}", "{1}", "{2}") if name in template})

    def call(*operands: Term) -> Term:
        if len(operands) != arity:
            raise NoTranslation
        is_test = template.startswith("is_close") or template.split(" ")[1:2] in _TESTS
        return (test if is_test else each)(template, *operands)

    return call


def _reduction(template: str) -> Callable[..., Term]:
    def call(whole: Term, axis: int | None = None) -> Term:
        if axis is None or whole.rank < 2:
            return Term(template.format(whole.text), 1.0)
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
            return Term("{0}(where({1} == {1}, {1}, {1}[0]))".format(name, operands[0].text), 1.0)
        choices = items(operands[0]) if len(operands) == 1 else list(operands)
        if len(choices) > 1 and any(choice.size > 1 for choice in choices):
            raise NoTranslation
        if len(choices) == 1:
            return choices[0]
        extreme = call(listed([_number("{}")(choice) for choice in choices]))
        for _ in range(max(choice.rank for choice in choices)):
            extreme = listed([extreme], is_list=False)
        return extreme

    return call


def _number(template: str) -> Callable[..., Term]:
    def call(value: Term) -> Term:
        if value.size != 1:
            raise NoTranslation
        return Term(template.format(value.text if value.rank == 0 else f"sum({value.text})"), 1.0)

    return call


_TRUNCATED = "where({0} >= 0, floor({0}), -floor(-{0}))"


def _array(value: Term, dtype: type | None = None) -> Term:
    if dtype is None:
        return replace(value, is_list=False)
    if dtype is int:
        return Term(_TRUNCATED.format(value.text), value.example, is_whole=True)
    if dtype is bool:
        return test("({} != 0)", value)
    if dtype is not float:
        raise NoTranslation
    return Term(value.text, value.example)


def _norm(whole: Term, ord: int | None = None, axis: int | None = None) -> Term:
    # On a matrix, an order means another kind of norm.
    if ord not in (None, 1, 2) or (ord is not None and whole.rank == 2 and axis is None):
        raise NoTranslation
    return _reduction("sum(abs({0}))" if ord == 1 else "sqrt(sum({0} ** 2))")(whole, axis)


def _flattened(value: Term) -> Term:
    if value.rank < 2:
        return _array(value) if value.rank else listed([value], is_list=False)
    rows = items(value)
    return rows[0] if len(rows) == 1 else listed([unit for row in rows for unit in items(row)], is_list=False)


def _squeezed(value: Term) -> Term:
    if value.size == 1:
        return _number("{}")(value)
    return _flattened(value) if value.rank == 2 and 1 in np.shape(value.example) else _array(value)


def _filled(number: int) -> Callable[..., Term]:
    return lambda shape: Term(literal(np.full(shape, number)).text, np.ones(shape))


def _filled_like(number: int) -> Callable[..., Term]:
    def call(other: Term) -> Term:
        if np.asarray(other.example).dtype.hasobject:
            raise NoTranslation
        filled = _filled(number)(np.shape(other.example))
        return replace(filled, is_truth=other.is_truth, is_whole=other.is_whole)

    return call


_SPREAD = "mean(({0} - mean({0})) ** 2)"
_ELEMENTWISE = {
    **{name: name + "({0})" for name in ("exp", "log", "sqrt", "sin", "cos", "sinh", "tanh", "floor")},
    **{prefix + name: "arc" + name + "({0})" for prefix in ("a", "arc") for name in ("sin", "cos", "tan")},
    **dict.fromkeys(("abs", "fabs"), "abs({0})"),
    **dict.fromkeys(("power", "pow"), "pow({0}, {1})"),
    "ceil": "(-floor(-{0}))",
    "tan": "(sin({0}) / cos({0}))",
    "cosh": "((exp({0}) + exp(-{0})) / 2)",
    "log2": "(log({0}) / log(2))",
    "log10": "(log({0}) / log(10))",
    "square": "({0} * {0})",
    "exp2": "pow(2, {0})",
    "heaviside": "where({0} == 0, {1}, {0} > 0)",
    "negative": "(-{0})",
    "sign": "(({0} > 0) - ({0} < 0))",
    "isnan": "({0} != {0})",
    "hypot": "sqrt({0} * {0} + {1} * {1})",
    "maximum": "max({0}, {1})",
    "minimum": "min({0}, {1})",
    "clip": "clip({0}, {1}, {2})",
    "where": "where({0}, {1}, {2})",
    "logical_not": "(not {0})",
    **{
        name: "({0} " + symbol + " {1})"
        for name, symbol in (
            pair.split(":")
            for pair in """
                add:+ subtract:- multiply:* divide:/ mod:% equal:== not_equal:!= less:< less_equal:<=
                greater:> greater_equal:>= logical_and:and logical_or:or
            """.split()  # noqa: SIM905
        )
    },
}
_REDUCTIONS = {
    **{name: name + "({0})" for name in ("sum", "prod", "mean", "max", "min")},
    # NumPy gives the position of the first NaN, where the language gives NaN.
    **{
        name: "(argmax({0} != {0}) if max({0} != {0}) else " + name + "({0}))"
        for name in ("argmax", "argmin")
    },
    "var": _SPREAD,
    "std": f"sqrt({_SPREAD})",
    "any": "max({0} != 0)",
    "all": "min({0} != 0)",
}

METHODS: dict[str, Callable[..., Term]] = {
    **{name: _reduction(template) for name, template in _REDUCTIONS.items()},
    "dot": dot,
    "copy": lambda value: value,
    "tolist": lambda value: replace(value, is_list=value.rank > 0),
    "clip": _elementwise(_ELEMENTWISE["clip"]),
    "astype": _array,
    "flatten": _flattened,
    "ravel": _flattened,
    "squeeze": _squeezed,
    "item": _number("{}"),
}

FUNCTIONS: dict[Any, Callable[..., Term]] = {
    **{
        getattr(module, name): _elementwise(template)
        for module in (np, math)
        for name, template in _ELEMENTWISE.items()
        if hasattr(module, name)
    },
    **{getattr(np, name): method for name, method in METHODS.items() if hasattr(np, name)},
    np.amax: METHODS["max"],
    np.amin: METHODS["min"],
    np.isclose: _elementwise("is_close({0}, {1})"),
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
    abs: _elementwise("abs({0})"),
    pow: _elementwise("pow({0}, {1})"),
    sum: lambda whole: METHODS["sum"](whole, axis=0),
    max: _extreme("max"),
    min: _extreme("min"),
    float: _number("{}"),
    bool: _number("({} != 0)"),
    int: _number(_TRUNCATED),
    len: lambda whole: literal(len(items(whole))),
}

# The positions of the arguments that are values, where the others have to be known in advance.
VALUES: dict[Callable[..., Term], tuple[int, ...]] = {
    **dict.fromkeys((FUNCTIONS[np.zeros], FUNCTIONS[np.ones]), ()),
    **dict.fromkeys((_array, _norm, *(METHODS[name] for name in _REDUCTIONS)), (0,)),
}
