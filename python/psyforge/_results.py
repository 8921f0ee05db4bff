"""What runs and searches give."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import overload

import numpy as np

from psyforge import _native
from psyforge._arguments import Floats, Named, path_of
from psyforge._options import at_home
from psyforge._traces import Traces
from psyforge.errors import InputError, SimulationWarning


@dataclass(frozen=True, eq=False)
class ControllerRecord:
    """The last search of a controller in each trial.

    Attributes:
        name: The controller's path.
        signals: The names of its signals.
        allocations: The chosen allocation, by trial and signal.
        grid_values: With `save_values`, the net outcome by trial and point. A flagged one reads NaN.
    """

    name: str
    signals: list[str]
    allocations: Floats
    grid_values: Floats | None


class RunResults:
    """What a run gave. `results["node.port"]` is one port's values, by trial and unit.

    Attributes:
        values: A row for each trial, holding the units of each output in turn.
        controllers: What each controller found, those of nested compositions first.
        traces: The course of each quantity that the run was asked to `trace`.
    """

    def __init__(
        self,
        model: _native.Model,
        answer: _native.RunAnswer,
        settings: _native._Record,
        traced: Iterable[str] = (),
    ) -> None:
        self.values = answer["values"]
        self.controllers = [ControllerRecord(**record) for record in answer["controllers"]]
        self.traces = Traces(answer["traces"], list(traced), partial(_origin, model, settings))
        self._model = model
        self._settings = settings
        self._columns = {port: slice(*bounds) for port, bounds in answer["columns"].items()}

    @property
    def outputs(self) -> list[str]:
        """The paths of the recorded ports, in order."""
        return list(self._columns)

    @property
    def results(self) -> Sequence[list[Floats]]:
        """Each port's units, by trial and port, like PsyNeuLink's `Composition.results`."""
        return _Trials(self.values, list(self._columns.values()))

    def __getitem__(self, port: str | Named) -> Floats:
        path = path_of(port)
        if path not in self._columns:
            path = self._model.find_port(path)
        if path not in self._columns:
            raise InputError(f"`{path}` was not recorded; the outputs are {', '.join(self._columns)}")
        return self.values[:, self._columns[path]]

    def _origin(self) -> _native._Record:
        return _origin(self._model, self._settings)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __repr__(self) -> str:
        return f"<psyforge.RunResults: {len(self.values)} trials of {', '.join(self._columns)}>"


def _origin(model: _native.Model, settings: _native._Record) -> _native._Record:
    return _native.origin(model, at_home(settings, "host"))


class _Trials(Sequence[list[Floats]]):
    """Splits a trial's row into ports when it is asked for."""

    def __init__(self, values: Floats, columns: list[slice]) -> None:
        self._values = values
        self._columns = columns

    def __len__(self) -> int:
        return len(self._values)

    @overload
    def __getitem__(self, trial: int) -> list[Floats]: ...
    @overload
    def __getitem__(self, trial: slice) -> _Trials: ...
    def __getitem__(self, trial: int | slice) -> list[Floats] | _Trials:
        if isinstance(trial, slice):
            return _Trials(self._values[trial], self._columns)
        row = self._values[trial]
        return [row[columns] for columns in self._columns]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(
            len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))
            for ours, theirs in zip(self, other, strict=True)
        )

    def __repr__(self) -> str:
        if len(self) <= 6:
            return repr(list(self))
        return f"[{self[0]}, {self[1]}, ..., {self[-1]}] ({len(self)} trials)"


@dataclass(frozen=True)
class SearchResult:
    """The first best point of a search, among those with no flagged estimate unless `skip_flagged` is set.

    Attributes:
        point: Each swept parameter, as the grid named it, and its value there.
        index: The point's number, with the last axis fastest.
        output: The output that was scored, as `node.port[i]`.
        score: Its mean there, over estimates and trials.
        seed: The seed that repeats the search.
        flagged: How many simulations were flagged.
        flags: The first flag at each of the first few points that have one.
    """

    point: dict[str, float]
    index: int
    output: str
    score: float
    seed: int
    flagged: int
    flags: list[str]


def warn_of_report(report: _native.Report, effect: str = "") -> None:
    """Warns of all that a sweep or a search met. `effect` ends the warning of flags."""
    warn(report["warnings"])
    if report["flagged"]:
        summary = f"{report['flagged']} of {report['simulations']} simulations were flagged"
        warn([": ".join([summary, *report["flags"][:1]]) + effect])


def warn(messages: Iterable[str]) -> None:
    """Warns at the line that called into psyforge."""
    for message in messages:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("psyforge."):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, SimulationWarning, stacklevel=level)
