"""Converts functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import _state, _streams
from psyforge.bridge._reader import Path, Reader, Table, flat, own_type
from psyforge.bridge._user_defined import user_defined

_INTEGRATOR = "rate noise offset initializer"

# The fields of each function, which have the same names on both sides.
_FIELDS = {
    "Identity": "",
    "Linear": "slope intercept scale offset",
    "Exponential": "rate bias scale offset",
    "Logistic": "gain bias x_0 scale offset",
    "Tanh": "gain bias x_0 scale offset",
    "ReLU": "gain bias leak scale offset",
    "SoftMax": "gain",
    "GaussianDistort": "variance bias scale offset seed",
    "NormalDist": "mean standard_deviation seed",
    "UniformDist": "low high seed",
    "DriftDiffusionAnalytical": "drift_rate starting_value threshold noise non_decision_time",
    "SimpleIntegrator": _INTEGRATOR,
    "AdaptiveIntegrator": _INTEGRATOR,
    "LeakyCompetingIntegrator": f"{_INTEGRATOR} time_step_size",
    "DriftDiffusionIntegrator": f"{_INTEGRATOR} time_step_size threshold non_decision_time seed",
    "LinearCombination": "operation weights exponents scale offset",
    "Distance": "metric normalize",
    "Stability": "metric normalize matrix",
}
_OPTIONS = {"operation": ("SUM", "PRODUCT"), "metric": ()}
_METRICS = {"entropy": "CROSS_ENTROPY", "cross-entropy": "CROSS_ENTROPY", "cosine_similarity": "COSINE"}
# State, and helpers that follow from the fields.
_DERIVED = ("previous_value", "previous_time", "random_state", "metric_fct", "one_hot_function")


def function(reader: Reader, live: Any, path: Path, variable: Any, source: str = "variable") -> Table:
    """A function's table. `variable` is shaped like its input, which the expression `source` gives."""
    kind = own_type(live)
    kind = "Stability" if kind in ("Energy", "Entropy") else kind
    if kind == "UserDefinedFunction":
        return user_defined(reader, live, path, variable, source)
    if kind not in _FIELDS:
        reader.refuse(path, f"the function {type(live).__name__}")
        return {"type": "Identity"}

    names = _FIELDS[kind].split()
    table: Table = {"type": kind}
    table |= reader.numbers(
        live, [n for n in names if n not in (*_OPTIONS, "normalize", "noise", "seed")], path
    )
    for name in _OPTIONS.keys() & names:
        keyword = str(reader.value(live, name))
        table[name] = _METRICS.get(keyword, keyword.upper())
        if _OPTIONS[name] and table[name] not in _OPTIONS[name]:
            reader.refuse(path, f"`{name}` = {keyword!r}")
    if "normalize" in names:
        table["normalize"] = bool(reader.value(live, "normalize"))
    if "noise" in names:
        table |= noise(reader, live, path)
    if "seed" in names:
        table |= _streams.generator(reader, live, path, with_position=reader.states_positions)
    if "initializer" in names:
        _state.bind_use(reader, live)
        _state.bind_parameter(reader, live, "previous_value", (*path, "previous_value"), flat(variable).size)
    if kind == "DriftDiffusionIntegrator":
        _state.bind_time(reader, live, path)
    if getattr(live, "shenhav_et_al_compat_mode", False):
        reader.refuse(path, "`shenhav_et_al_compat_mode`")
    reader.audit(live, path, (*names, *_DERIVED))
    return table


def noise(reader: Reader, owner: Any, path: Path) -> Table:
    """The field `noise`: numbers, or one distribution for all units."""
    value = reader.value(owner, "noise")
    items = list(np.ravel(value)) if isinstance(value, (np.ndarray, list)) else [value]
    if not any(callable(item) for item in items):
        return reader.numbers(owner, ["noise"], path)
    distribution = getattr(items[0], "__self__", items[0])
    if len(items) > 1 or not isinstance(distribution, pnl.DistributionFunction):
        reader.refuse(path, "noise that is not numbers or one distribution")
        return {}
    return {"noise": function(reader, distribution, (*path, "noise"), np.zeros(1))}


def is_identity(reader: Reader, live: Any) -> bool:
    """Whether a function of a port or a projection leaves its input alone."""
    neutral = {"slope": 1, "scale": 1, "intercept": 0, "offset": 0}
    if own_type(live) == "Linear":
        return all(np.all(reader.value(live, name) == value) for name, value in neutral.items())
    return own_type(live) == "Identity"


def has_state(live: Any) -> bool:
    return "initializer" in _FIELDS.get(own_type(live) or "", "")
