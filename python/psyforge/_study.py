"""A fit's model, data and problem, in the form that the native module reads."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from psyforge import _native
from psyforge.errors import InputError

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = "pandas.DataFrame | Mapping[str, Any] | str | os.PathLike[str]"

# The column that a mask given as an array becomes.
MASK = "(mask)"


@dataclasses.dataclass(frozen=True)
class Study:
    """All that it takes to open the likelihoods, in any process. It can be pickled."""

    model: _native.Model
    settings: _native.Settings
    table: _native.Table
    problem: dict[str, Any]
    # The index of the DataFrame that the table came from.
    index: Any = None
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
