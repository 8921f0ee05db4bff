"""A grid search over an objective function, outside any controller."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.reader import Reader
from psyforge.bridge.values import Floats, flat
from psyforge.errors import Unsupported


def objective(search: Any) -> Any:
    """The function that scores each point."""
    function = getattr(search.objective_function, "__self__", search.objective_function)
    if isinstance(function, pnl.Function):
        return function
    if isinstance(function, pnl.Component):
        raise Unsupported([(search.name, f"a search for {function.name} outside its composition")])
    return pnl.UserDefinedFunction(function, default_variable=np.zeros(len(search.search_space)))


def grid_search(search: Any, reader: Reader, evaluate: Callable[[Floats], Floats]) -> tuple[Floats, float]:
    """The best point and its value. `evaluate` gives a row of results for each row of points."""
    search.reset_grid(reader.context)
    points = np.array([flat(point) for point in itertools.product(*search.search_space)])
    results = evaluate(points)
    if results.shape[1] != 1:
        raise Unsupported([(search.name, "an objective of several numbers")])
    values = results[:, 0]
    best = _best(search, reader, values)
    for name, kept in (("samples", points.T), ("values", results.T)):
        if reader.value(search, f"save_{name}"):
            reader.write(search, f"saved_{name}", kept)
    return points[best], float(values[best])


def _best(search: Any, reader: Reader, values: Floats) -> int:
    """The first best point, unless ties are drawn: then the k-th of them wins with a chance of 1 / k."""
    scores = values if reader.value(search, "direction") == pnl.MAXIMIZE else -values
    stream = reader.value(search, "random_state")
    draws = reader.value(search, "select_randomly_from_optimal_values")
    best, ties = 0, 1
    for index in range(1, len(scores)):
        if draws and np.isclose(scores[index], scores[best]):
            ties += 1
            best = index if stream.random() < 1 / ties else best
        elif scores[index] > scores[best]:
            best, ties = index, 1
    return best
