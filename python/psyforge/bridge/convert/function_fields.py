"""The fields of functions that are not simply a live parameter's value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.convert import generators
from psyforge.bridge.reader import Reader
from psyforge.bridge.state import memories
from psyforge.bridge.values import Path, Table, brief, flat, own_type

# Parameters that a class has but never reads, or that only follow from its others.
_UNREAD = {
    "BayesGLM": "Lambda_prior gamma_shape_n gamma_shape_prior gamma_size_n gamma_size_prior mu_prior",
    "ContentAddressableMemory": "rate",
    "DictionaryMemory": "key_size val_size",
    "DriftOnASphereIntegrator": "offset",
    "DualAdaptiveIntegrator": "initializer noise rate",
    "Energy": "metric metric_fct",
    "Entropy": "metric metric_fct",
    "FitzHughNagumoIntegrator": "initializer noise rate",
    "SoftMax": "one_hot_function",
    "Stability": "metric_fct",
}
_COSTS = ("INTENSITY", "ADJUSTMENT", "DURATION")
_WEIGHTS = "distance_field_weights"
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


def input_of(reader: Reader, live: Any, part: str, variable: Any) -> Any:
    """An array shaped like the input of the function that is the field `part`."""
    if part == "distance_function":
        compared = variable[0] if isinstance(live, pnl.DictionaryMemory) else variable
        return np.zeros((2, flat(compared).size))
    if part == "combine_costs_fct":
        return np.zeros((len(_enabled_costs(reader, live)), flat(variable).size))
    return variable if isinstance(live, pnl.TransferWithCosts) else flat(variable)


def numbers(reader: Reader, live: Any, path: Path, name: str, variable: Any) -> Table:
    """A numeric field. NumPy broadcasts in more ways than a model does, so the others are written out."""
    value, shape = reader.peek(live, name), _input_shape(live, variable)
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
    """The value broadcast to a shape that a model accepts, or None if its own shape is accepted."""
    if name == "matrix":
        return value[:, np.newaxis] if value.ndim == 1 else None
    if len(shape) < 2 or -1 in shape or kind in ("Reduce", "CombineMeans") or name == "learning_rate":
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


def _stream_of(reader: Reader, helper: Any, path: Path) -> Table:
    """The generator of a helper that draws for a function, which calls it without a context."""
    return generators.generator(reader.without_context(), helper, path)


def _binomial_distort(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    if len(shape) == 2 and shape[0] > 1 and shape[1] == 1:
        return Particular({"widen": True})
    if len(shape) > 2 or (len(shape) == 2 and shape[0] > 1 and shape[1] not in (shape[0], -1)):
        reader.refuse(path, f"draws for an input of shape {shape}")
    return Particular({"per_unit": len(shape) < 2})


def _dropout(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    fields = {"per_unit": len(shape) < 2} | _stream_of(reader, live.binomial_distort, path)
    return Particular(fields, ["seed"])


def _softmax(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    found = Particular()
    if isinstance(reader.value(live, "gain"), str):
        found.fields |= {"gain": "ADAPTIVE", "adapt_length": shape[0]}
    else:
        found.idle += ["adapt_scale", "adapt_base", "adapt_entropy_weighting"]
    if reader.value(live, "output") in (pnl.PROB, pnl.PROB_INDICATOR):
        found.fields |= _stream_of(reader, live.one_hot_function, path) | {"shared_stream": True}
        reader.shared_streams.append(path)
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
    compatible = {"shenhav_et_al_compat_mode": True} if live.shenhav_et_al_compat_mode else {}
    return Particular({"convention": "PSYNEULINK", **compatible})


def _enabled_costs(reader: Reader, live: Any) -> list[str]:
    enabled = reader.value(live, "enabled_cost_functions")
    return [cost for cost in _COSTS if enabled & pnl.CostFunctions[cost]]


def _costs(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    enabled = _enabled_costs(reader, live)
    idle = [f"{cost.lower()}_cost_fct" for cost in _COSTS if cost not in enabled]
    return Particular({"enabled_cost_functions": enabled}, idle if enabled else [*idle, "combine_costs_fct"])


def _sphere(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    # The live heading is state, which its binding carries.
    return Particular(idle=["drift_dir"])


def _memory(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    entries = reader.value(live, "initializer")
    found = Particular(idle=["initializer"])
    if entries is not None and len(entries):
        found.fields["initializer"] = [flat(entry) for entry in entries]
    if isinstance(live, pnl.Buffer) and reader.value(live, "history") is None:
        found.fields["capacity"] = memories.capacity(reader, live)
    if isinstance(live, pnl.ContentAddressableMemory):
        weights = [flat(0 if weight is None else weight).sum() for weight in reader.value(live, _WEIGHTS)]
        found.fields |= {_WEIGHTS: np.array(weights), "selection_type": live.selection_type.upper()}
        reader.locate(live, (*path, _WEIGHTS), _WEIGHTS)
    return found


def _matrix_memory(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    if own_type(live.owner) != "ExternalMemoryMechanism":
        reader.refuse(path, "a MatrixMemory outside an ExternalMemoryMechanism")
    # Its entries are state, which their binding carries.
    return Particular(idle=["memory", "scores_function"])


def _kohonen(reader: Reader, live: Any, path: Path, shape: tuple[int, ...]) -> Particular:
    return Particular({"distance_function": live.measure.upper().removesuffix(" FUNCTION")})


_RULES: dict[str, Callable[[Reader, Any, Path, tuple[int, ...]], Particular]] = {
    "BinomialDistort": _binomial_distort,
    "Buffer": _memory,
    "ContentAddressableMemory": _memory,
    "DictionaryMemory": _memory,
    "DriftDiffusionAnalytical": _closed_form,
    "DriftOnASphereIntegrator": _sphere,
    "Dropout": _dropout,
    "Kohonen": _kohonen,
    "LinearCombination": _linear_combination,
    "MatrixMemory": _matrix_memory,
    "OneHot": _one_hot,
    "Rearrange": _rearrange,
    "SoftMax": _softmax,
    "TransferWithCosts": _costs,
}
