"""A fit's model, data and problem, in the form that the native module reads."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from psyforge import _frames, _native
from psyforge.errors import InputError

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = "pandas.DataFrame | Mapping[str, Any] | str | os.PathLike[str]"


@dataclasses.dataclass(frozen=True)
class Study:
    """All that it takes to open the likelihoods, in any process. It can be pickled."""

    model: _native.Model
    settings: _native.Settings
    table: _native.Table
    problem: dict[str, Any]
    # The DataFrame that the table came from.
    frame: pandas.DataFrame | None = None
    by: str | None = None

    def __call__(self, settings: _native.Settings) -> _native.Study:
        return _native.Study(self.model, settings, self.table, json.dumps(self.problem), self.by)

    def seeded(self, seed: int | None) -> Study:
        """With this seed, unless it has one."""
        own = self.problem["seed"]
        return dataclasses.replace(self, problem={**self.problem, "seed": seed if own is None else own})

    def for_workers(self) -> Study:
        """Without what only this process needs."""
        return dataclasses.replace(self, frame=None)


def column_for(option: str) -> str:
    """The column that an option becomes when it is given as True or False for each row."""
    return f"({option})"


def read(
    data: Data, problem: dict[str, Any], arrays: dict[str, object]
) -> tuple[_native.Table, pandas.DataFrame | None]:
    """The table of a file or a DataFrame, and a copy of the latter. Each of `arrays` becomes a column."""
    if isinstance(data, str | os.PathLike):
        for option in arrays:
            raise InputError(f"with a file of data, `{option}` must be a condition or the name of a column")
        return _native.Table.read(data, json.dumps(problem)), None
    import pandas

    try:
        frame = data.copy() if isinstance(data, pandas.DataFrame) else pandas.DataFrame(dict(data))
    except (TypeError, ValueError) as error:
        raise InputError(f"`data` must be a DataFrame, columns of one length, or a file: {error}") from None
    columns = [(str(name), _frames.column(series)) for name, series in frame.items()]
    columns += [
        (column_for(option), _frames.truths(option, given, frame)) for option, given in arrays.items()
    ]
    is_numbered = frame.index.dtype.kind in "iu" and bool((frame.index >= 0).all())
    return _native.Table.from_columns(columns, frame.index.tolist() if is_numbered else None), frame
