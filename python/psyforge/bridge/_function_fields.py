"""The fields of functions that are not simply a live parameter's value."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import _streams
from psyforge.bridge._reader import Path, Reader, Table, brief, flat, own_type

# Parameters that a class has but never reads, or that only follow from its others.
_UNREAD = {
    "Dropout": "seed",
    "DualAdaptiveIntegrator": "initializer noise rate",
    "Energy": "metric metric_fct",
    "Entropy": "metric metric_fct",
    "FitzHughNagumoIntegrator": "initializer noise rate",
    "SoftMax": "one_hot_function",
    "Stability": "metric_fct",
}
# These work along an axis that flattening the input's items would lose.
_TWO_DIMENSIONAL = ("Concatenate", "HypersphericalToCartesian", "MatrixTransform", "Rearrange", "Reduce")


@dataclass
class Particular:
    """What sets one function apart: fields that are settled already, and parameters that have no effect."""

    fields: Table = field(default_factory=dict)
    idle: list[str] = field(default_factory=list)


def particular(reader: Reader, live: Any, path: Path, kind: str, variable: Any) -> Particular:
    shape = _input_shape(live, variable)
    if kind in _TWO_DIMENSIONAL and len(shape) > 2:
        reader.refuse(path, "an input of more than two dimensions")
    found = _RULES[kind](reader, live, path, shape) if kind in _RULES else Particular()
    found.idle += _UNREAD.get(kind, "").split()
    return found


def input_of(live: Any, part: str, variable: Any) -> Any:
    """An array shaped like the input of the function that is the field `part`."""
    return flat(variable)


def numbers(reader: Reader, live: Any, path: Path, name: str, variable: Any) -> Table:
    """A numeric field. NumPy broadcasts in more ways than a model does, so the others are written out."""
    value, shape = reader.value(live, name), _input_shape(live, variable)
    if not isinstance(value, np.ndarray) or value.dtype == object or value.size == 1:
        return reader.numbers(live, [name], path)
    try:
        spread = _spread(own_type(live), name, value.astype(float), shape)
    except ValueError:
        reader.refuse(path, f"the value {brief(value)} for `{name}`")
        return {}
    if spread is None:
        return reader.numbers(live, [name], path)
    reader.locate(live, (*path, name), name)
    return {name: spread}


def _spread(kind: str | None, name: str, value: Any, shape: tuple[int, ...]) -> Any:
    """The value in a shape that a model takes, or None if it has one."""
    if name == "matrix":
        return value[:, np.newaxis] if value.ndim == 1 else None
    if len(shape) < 2 or -1 in shape or kind in ("Reduce", "CombineMeans"):
        return None
    is_column = value.shape == (shape[0], 1) and len(shape) == 2
    if kind == "LinearCombination" and name in ("scale", "offset"):
        return np.broadcast_to(value, (1, *shape[1:])).flatten()
    fits = is_column if kind == "LinearCombination" else len(shape) == 2 and not is_column
    return None if fits else np.broadcast_to(value, shape).reshape(shape[0], -1).copy()


def _input_shape(live: Any, variable: Any) -> tuple[int, ...]:
    """The shape that the function sees, with -1 for the size of items that differ."""
    own, given = (pnl.convert_all_elements_to_np_array(each) for each in (live.defaults.variable, variable))
    if given.dtype == object:
        return (len(given), -1)
    return tuple(own.shape if own.ndim > 2 and own.size == given.size else given.shape)


def without_context(reader: Reader) -> Reader:
    """A reader for an object that PsyNeuLink calls without a context. It shares what `reader` collects."""
    plain = copy.copy(reader)
    plain.context = pnl.Context(execution_id=None)
    return plain


def _binomial_distort(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    if len(shape) > 2 or (len(shape) == 2 and shape[0] > 1 and shape[1] not in (shape[0], -1)):
        reader.refuse(path, f"draws for an input of shape {shape}")
    return Particular({"per_unit": len(shape) < 2})


def _softmax(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    found = Particular()
    if isinstance(reader.value(live, "gain"), str):
        found.fields |= {"gain": "ADAPTIVE", "adapt_length": shape[0]}
    else:
        found.idle += ["adapt_scale", "adapt_base", "adapt_entropy_weighting"]
    if reader.value(live, "output") in (pnl.PROB, pnl.PROB_INDICATOR):
        chooser, placed = live.one_hot_function, reader.states_positions
        found.fields |= _streams.generator(without_context(reader), chooser, path, with_position=placed)
    return found


def _one_hot(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    mode, tie = reader.value(live, "mode"), reader.value(live, "tie")
    idle = [] if mode == pnl.DETERMINISTIC else ["direction", "abs_val", "indicator", "tie"]
    draws = mode in (pnl.PROB, pnl.PROB_INDICATOR) or (mode, tie) == (pnl.DETERMINISTIC, pnl.RANDOM)
    return Particular(idle=idle if draws else [*idle, "seed"])


def _linear_combination(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    # One vector is only scaled and offset.
    return Particular(idle=["operation", "weights", "exponents"] if len(shape) < 2 else [])


def _rearrange(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    if (arrangement := reader.value(live, "arrangement")) is None:
        return Particular()
    ports = range(shape[0] if len(shape) > 1 else 1)
    return Particular({"arrangement": [[ports[int(port)] for port in flat(item)] for item in arrangement]})


def _closed_form(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    return Particular({"shenhav_et_al_compat_mode": True} if live.shenhav_et_al_compat_mode else {})


_RULES: dict[str, Callable[[Reader, Any, Path, tuple[int, ...]], Particular]] = {
    "BinomialDistort": _binomial_distort,
    "DriftDiffusionAnalytical": _closed_form,
    "LinearCombination": _linear_combination,
    "OneHot": _one_hot,
    "Rearrange": _rearrange,
    "SoftMax": _softmax,
}
