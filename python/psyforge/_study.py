"""A fit's model, data and problem, in the form that the native module reads."""

from __future__ import annotations

import dataclasses
import json
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from psyforge import _native
from psyforge._arguments import name_of, text
from psyforge.errors import InputError

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = "pandas.DataFrame | Mapping[str, Any] | str | os.PathLike[str]"

# The column that a mask given as an array becomes.
MASK = "(mask)"

_T = TypeVar("_T")


@dataclasses.dataclass(frozen=True)
class Study:
    """All that it takes to open the likelihoods, in any process. It can be pickled."""

    model: _native.Model
    settings: _native.Settings
    table: _native.Table
    problem: dict[str, Any]
    by: str | None = None

    def __call__(self, settings: _native.Settings) -> _native.Study:
        return _native.Study(self.model, settings, self.table, json.dumps(self.problem), self.by)

    def seeded(self, seed: int | None) -> Study:
        """With this seed, unless it has one."""
        own = self.problem["seed"]
        return dataclasses.replace(self, problem={**self.problem, "seed": seed if own is None else own})


def table(data: Data, problem: dict[str, Any], mask: object | None) -> _native.Table:
    """Reads a file, or takes each cell of a DataFrame as the text that reads back as it."""
    if isinstance(data, str | os.PathLike):
        if mask is not None:
            raise InputError("with a file of data, `mask` must be a condition or the name of a column")
        return _native.Table.read(data, json.dumps(problem))
    import pandas

    try:
        frame = data if isinstance(data, pandas.DataFrame) else pandas.DataFrame(dict(data))
    except (TypeError, ValueError) as error:
        raise InputError(f"`data` must be a DataFrame, columns of one length, or a file: {error}") from None
    columns = [(str(name), _cells(column)) for name, column in frame.items()]
    if mask is not None:
        truths = np.asarray(mask)
        if truths.dtype != bool or truths.shape != (len(frame),):
            raise InputError(f"`mask` must be a condition, or True or False for each of {len(frame)} rows")
        columns.append((MASK, [str(truth) for truth in truths]))
    is_numbered = frame.index.dtype.kind in "iu" and bool((frame.index >= 0).all())
    return _native.Table.from_columns(columns, frame.index.tolist() if is_numbered else None)


def _cells(column: pandas.Series[Any]) -> list[str]:
    return ["" if missing else str(cell) for cell, missing in zip(column, column.isna(), strict=True)]


def number(name: str, value: object) -> float:
    """A finite real number."""
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    raise InputError(f"`{name}` must be a finite number, not {value!r}")


def truth(name: str, value: object) -> bool:
    """True or False."""
    if value not in (True, False):
        raise InputError(f"`{name}` must be True or False, not {value!r}")
    return bool(value)


def texts(name: str, value: object) -> list[str]:
    """One text, or several."""
    several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [text(name, item) for item in several]


def bounds(name: str, value: object) -> list[float]:
    """A low and a high number."""
    return [number(name, end) for end in _two(name, value, "(low, high)")]


def response(name: str, value: object) -> list[str]:
    """An output and a column."""
    output, column = _two(name, value, "(output, column)")
    return [name_of(output), text(name, column)]


def choices(name: str, value: object) -> list[tuple[str, float]]:
    """Each label with its code, which for a list is its position."""
    if isinstance(value, Mapping):
        return [(str(label), number(name, code)) for label, code in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | set):
        return [(str(label), float(code)) for code, label in enumerate(value)]
    raise InputError(f"`{name}` must list the labels in order, or map each to its code, not {value!r}")


def pairs(name: str, given: object, check: Callable[[str, Any], _T]) -> list[tuple[str, _T]]:
    """The entries of a mapping from names, each value checked."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"`{name}` must be a mapping, not {given!r}")
    return [(name_of(key), check(f"{name}[{key!r}]", value)) for key, value in (given or {}).items()]


def optional(name: str, value: object, check: Callable[[str, Any], _T]) -> _T | None:
    """A checked value, or None."""
    return None if value is None else check(name, value)


def _two(name: str, value: object, form: str) -> list[Any]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping | set) else []
    if len(items) != 2:
        raise InputError(f"`{name}` must be {form}, not {value!r}")
    return items
