"""The course of ports, state and parameters within a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psyforge import _native
from psyforge._arguments import Floats, path_of
from psyforge.errors import InputError


@dataclass(frozen=True, eq=False)
class Trace:
    """The course of one quantity.

    Attributes:
        path: The quantity's full path.
        trials: The trial of each row, from 0.
        steps: The step or the pass of each row within its trial, from 0.
        values: The quantity, by row and unit.
    """

    path: str
    trials: NDArray[np.int64]
    steps: NDArray[np.int64]
    values: Floats


class Traces(Mapping[str, Trace]):
    """A run's traces, each under the path that asked for it. `plot` draws them, and `save` writes them."""

    def __init__(
        self, recorded: _native.Traces | None, asked: list[str], origin: Callable[[], _native._Record]
    ) -> None:
        self._recorded, self._origin = recorded, origin
        self._traces = {
            name: Trace(path, trials.astype(np.int64), steps.astype(np.int64), values)
            for name, (path, trials, steps, values) in zip(
                asked, recorded.arrays() if recorded else (), strict=False
            )
        }

    def __getitem__(self, quantity: Any) -> Trace:
        path = path_of(quantity)
        found = self._traces.get(path) or next(
            (own for own in self._traces.values() if own.path == path), None
        )
        if found is None:
            raise KeyError(f"`{path}` was not traced; the traces are {', '.join(self._traces) or 'none'}")
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._traces)

    def __len__(self) -> int:
        return len(self._traces)

    def __repr__(self) -> str:
        return f"<psyforge.Traces of {', '.join(self._traces) or 'nothing'}>"


def recorded(traces: Traces) -> tuple[_native.Traces, _native._Record]:
    """The engine's own copy of some traces, and what a file says of their run."""
    if traces._recorded is None:
        raise InputError("the run has no traces; give it `trace`")
    return traces._recorded, traces._origin()
