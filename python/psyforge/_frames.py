"""Reads pandas objects as pandas means them: columns by their types, and a Series by its labels.

Importing pandas is slow, so only the functions that are given a table of trials do so.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from psyforge.errors import InputError

if TYPE_CHECKING:
    import pandas

    from psyforge._native import _Column

# Whole numbers from here on have more digits than a float is sure to keep.
_EXACT_WHOLE_NUMBERS = 10**15


def is_series(value: object) -> bool:
    """Whether a value is a Series. It cannot be unless pandas has been imported."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series)


def labelled(value: Any) -> Any:
    """A Series or a DataFrame as a mapping from its labels or its columns. Anything else stays as it is."""
    is_frame = "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)
    if not is_series(value) and not is_frame:
        return value
    labels = value.columns if is_frame else value.index
    if labels.has_duplicates:
        raise InputError(f"the label {labels[labels.duplicated()][0]!r} is given twice")
    return dict(value.items())


def named(value: Any) -> Any:
    """Like `labelled`, but labels that are the positions 0, 1 and so on give a sequence."""
    mapping = labelled(value)
    if mapping is value or set(mapping) != set(range(len(mapping))):
        return mapping
    return np.transpose([mapping[position] for position in range(len(mapping))])


def aligned(what: str, series: Any, index: Any) -> Any:
    """A Series in the order of an index, all of whose labels it must have."""
    if series.index.equals(index):
        return series
    if series.index.has_duplicates or not index.isin(series.index).all():
        advice = "to go by position, pass its `.to_numpy()`"
        raise InputError(f"{what} is a Series whose labels are not those of the other rows; {advice}")
    return series.reindex(index)


def aligned_inputs(given: Mapping[Any, Any]) -> dict[Any, Any]:
    """Inputs in which every Series or DataFrame of several rows has its rows in the order of the first."""
    several = {node: rows for node, rows in given.items() if hasattr(rows, "iloc") and len(rows) > 1}
    if not several:
        return dict(given)
    first = next(iter(several.values()))
    # Inputs of unequal lengths are refused later, with both counts.
    as_long = {node: rows for node, rows in several.items() if len(rows) == len(first)}
    return {
        **given,
        **{node: aligned(f"the input to `{node}`", rows, first.index) for node, rows in as_long.items()},
    }


def truths(name: str, given: object, frame: pandas.DataFrame) -> NDArray[np.float64]:
    """1 or 0 for each row of a table of trials. A missing value is 0, as when pandas picks rows."""
    if is_series(given):
        series = aligned(f"`{name}`", given, frame.index)
        given = series.fillna(False).astype(bool) if series.dtype.kind == "b" else series
    array = np.asarray(given)
    if array.dtype != bool or array.shape != (len(frame),):
        raise InputError(f"`{name}` must be a condition, or True or False for each of {len(frame)} rows")
    return array.astype(np.float64)


def column(series: pandas.Series[Any]) -> _Column:
    """An array of numbers, or else the distinct labels and each row's index among them, or -1 if missing."""
    import pandas

    if isinstance(series.dtype, pandas.CategoricalDtype) and series.dtype.categories.dtype.kind == "f":
        series = series.astype(series.dtype.categories.dtype)
    series = series.infer_objects()
    kind, size = series.dtype.kind, getattr(series.dtype, "itemsize", 8)
    if kind == "f" and size < 4:
        # The digits that were meant, since the engine has no such precision to compare in.
        return np.asarray(series.to_numpy(na_value=np.nan).astype(str), np.float64)
    if kind == "f":
        return series.to_numpy(np.float32 if size == 4 else np.float64, na_value=np.nan)
    if (
        kind in "iu"
        and not (
            np.abs(numbers := series.to_numpy(np.float64, na_value=np.nan)) >= _EXACT_WHOLE_NUMBERS
        ).any()
    ):
        return numbers
    try:
        codes, labels = series.factorize()
    except TypeError:
        # Cells such as lists have no hash.
        codes, labels = series.map(str).factorize()
    return [str(label) for label in labels], np.asarray(codes, np.int64)
