"""A fit's model, data and problem, and the engine's likelihoods of them."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from psyforge import _arguments, _frames, _native
from psyforge._model import Model
from psyforge._options import PROBLEM, ROW_CONDITIONS, SETTINGS, checked
from psyforge._results import warn
from psyforge.errors import InputError

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = "pandas.DataFrame | Mapping[str, Any] | str | os.PathLike[str]"
# A model, or PsyNeuLink's ParameterEstimationComposition, which brings its own data and free parameters.
Fitted: TypeAlias = "Model | _arguments.Named"


@dataclasses.dataclass(frozen=True)
class Study:
    """All that it takes to open the likelihoods, in any process. It can be pickled."""

    model: _native.Model
    settings: _native._Record
    table: _native.Table
    problem: _native._Record
    # The DataFrame that the table came from.
    frame: pandas.DataFrame | None = None
    by: str | None = None

    @classmethod
    def checked(
        cls, model: Fitted, data: Data | None, given: Mapping[str, object], by: str | None = None
    ) -> Study:
        """Checks a caller's arguments, and reads the data."""
        if hasattr(model, "pec_control_mechs"):
            from psyforge.bridge.convert.estimation import fitting_problem

            model, data, given = fitting_problem(model, data, given)
        if not isinstance(model, Model):
            raise InputError(f"expected a psyforge Model, not {model!r}; `from_psyneulink` converts one")
        if data is None:
            raise InputError("a model needs `data` to be fitted to")
        arrays = {
            name: given[name]
            for name, option in PROBLEM.items()
            if option.kind == ROW_CONDITIONS and _arguments.is_array(given.get(name))
        }
        problem = checked(PROBLEM, {**given, **{name: _column_for(name) for name in arrays}})
        # The seed is the problem's, and not the simulator's.
        settings = checked(SETTINGS, {**given, "seed": None})
        table, frame = _read(data, problem, arrays)
        if frame is not None and problem["formulas"]:
            problem["levels"] += _categories(frame, problem)
        return cls(model._checked.copy(), settings, table, problem, frame, by)

    def open(self, settings: _native._Record) -> _native.Likelihoods:
        """Compiles the model for the trials, on the device that the settings name."""
        return _native.Likelihoods(self.model, settings, self.table, self.problem, self.by)

    def seeded(self, seed: int | None) -> Study:
        """A copy with this seed, unless the study has one."""
        own = self.problem["seed"]
        return dataclasses.replace(self, problem={**self.problem, "seed": seed if own is None else own})

    def for_workers(self) -> Study:
        """A copy without the DataFrame, which only this process needs."""
        return dataclasses.replace(self, frame=None)


class OpenStudy:
    """A study's likelihoods, one for each group of trials, open in this process.

    Attributes:
        study: The study, with its seed settled.
        groups: What the engine says of each likelihood.
    """

    def __init__(self, study: Study, settings: _native._Record) -> None:
        engine = study.open(settings)
        self.groups = engine.describe()
        self.study = study.seeded(self.groups[0]["origin"]["seed"])
        self._settings = settings
        self._engines = {os.getpid(): engine}
        warn(dict.fromkeys(warning for group in self.groups for warning in group["warnings"]))

    @property
    def engine(self) -> _native.Likelihoods:
        # A device's threads survive neither a fork nor pickling, so each process opens its own.
        if os.getpid() not in self._engines:
            self._engines[os.getpid()] = self.study.open(self._settings)
        return self._engines[os.getpid()]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_engines": {}}


def _column_for(option: str) -> str:
    """The column that an option becomes when it is given as True or False for each row."""
    return f"({option})"


def _categories(frame: pandas.DataFrame, problem: dict[str, Any]) -> list[tuple[str, list[str]]]:
    """The order of each categorical column that a formula names, unless the problem states one."""
    stated, formulas = dict(problem["levels"]), " ".join(problem["formulas"])
    return [
        (str(name), [str(level) for level in series.cat.remove_unused_categories().cat.categories])
        for name, series in frame.select_dtypes("category").items()
        if str(name) not in stated and re.search(rf"(?<![\w.]){re.escape(str(name))}(?![\w.])", formulas)
    ]


def _read(
    data: Data, problem: dict[str, Any], arrays: dict[str, object]
) -> tuple[_native.Table, pandas.DataFrame | None]:
    """The table of a file or a DataFrame, and a copy of the latter. Each of `arrays` becomes a column."""
    if isinstance(data, str | os.PathLike):
        for option in arrays:
            raise InputError(f"with a file of data, `{option}` must be a condition or the name of a column")
        return _native.Table.read(data, problem), None
    import pandas

    try:
        frame = data.copy() if isinstance(data, pandas.DataFrame) else pandas.DataFrame(dict(data))
    except (TypeError, ValueError) as error:
        raise InputError(f"`data` must be a DataFrame, columns of one length, or a file: {error}") from None
    columns = [(str(name), _frames.column(series)) for name, series in frame.items()]
    columns += [
        (_column_for(option), _frames.truths(option, given, frame)) for option, given in arrays.items()
    ]
    is_numbered = frame.index.dtype.kind in "iu" and bool((frame.index >= 0).all())
    return _native.Table.from_columns(columns, frame.index.tolist() if is_numbered else None), frame
