"""Helpers for paths, arrays and the names of PsyNeuLink's types."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import psyneulink as pnl
from numpy.typing import NDArray

from psyforge._native import join_path

Floats = NDArray[np.float64]
# One component of a model's document: its fields by name.
Table = dict[str, Any]
# The names that lead from the outermost composition to a component or a field.
Path = tuple[str, ...]


@functools.lru_cache(maxsize=4096)
def spell(path: Path) -> str:
    """A path as psyforge writes it."""
    return join_path(list(path))


def time_scale_name(scale: Any) -> str:
    """PsyNeuLink's name for a time scale. The `name` of the enum's member is that of graph-scheduler."""
    return next(
        name
        for name in ("TIME_STEP", "PASS", "TRIAL", "RUN", "LIFE")
        if getattr(pnl.TimeScale, name) is scale
    )


def flat(value: Any) -> Floats:
    """Any nest of arrays and lists, as one vector."""
    if isinstance(value, (list, tuple)) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim
    ):
        return np.concatenate([flat(item) for item in value] or [np.empty(0)])
    return np.array(value, dtype=float).ravel()


def shaped_like(template: Any, numbers: Floats) -> Any:
    """A vector in the shape of `template`, which undoes `flat`."""
    if not isinstance(template, np.ndarray) or template.dtype == object:
        template = pnl.convert_all_elements_to_np_array(template)
    if template.dtype != object:
        return numbers.reshape(template.shape).copy()
    result, start = np.empty(template.shape, dtype=object), 0
    for index, item in np.ndenumerate(template):
        size = flat(item).size
        result[index] = shaped_like(item, numbers[start : start + size])
        start += size
    return result


def wrapped_like(template: Any, numbers: Floats) -> Floats:
    """Numbers whose last axis is a port's units, with the leading dimensions of 1 that its `template` has."""
    return numbers.reshape(*numbers.shape[:-1], *(1,) * (np.ndim(template) - 1), numbers.shape[-1])


def brief(value: Any) -> str:
    """A value for a message: on one line, and short enough not to bury the findings around it."""
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else f"{text[:76]} ..."


def own_type(component: Any) -> str | None:
    """The name of a component's class, unless that is the modeller's own and might do anything."""
    kind = type(component)
    return kind.__name__ if kind.__module__.startswith(("psyneulink.", "graph_scheduler.")) else None
