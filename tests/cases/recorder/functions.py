"""Functions, and where their generators start."""

from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.components.functions.stateful import integratorfunctions
from psyneulink.core.globals import keywords
from psyneulink.core.globals.utilities import SeededRandomState, _SeededPhilox

from . import expressions
from .tables import Table, typed

KEYWORD_FIELDS = ("operation", "metric", "direction", "mode", "tie", "output", "gain")
KEYWORDS = vars(keywords) | vars(integratorfunctions)
FUNCTION_FIELDS = ("transfer_fct",)
# These check their arguments against their input, or cannot adapt to another.
SIZED = ("Reduce", "CombineMeans", "Rearrange", "MatrixTransform", "OneHot", "LinearCombination")


def build(setting: Table | str, node: str, variable: Any = (0.0,)) -> Any:
    """The function that a setting describes, for an input like `variable` in the given node."""
    fields = typed(setting)
    kind = fields.pop("type")
    fields.pop("random_state", None)
    if kind == "UserDefinedFunction":
        twin = getattr(expressions, node)
        return pnl.UserDefinedFunction(twin, default_variable=variable, **fields.get("parameters", {}))
    width = np.shape(variable)[-1]
    if kind in ("Stability", "Energy", "Entropy") or (kind.endswith("Integrator") and width > 1):
        fields["default_variable"] = np.zeros(width)
    elif kind in SIZED and fields:
        fields["default_variable"] = variable
    if "noise" in fields:
        fields["noise"] = noise(fields["noise"], node)
    if "matrix" in fields:
        fields["matrix"] = np.array(fields["matrix"], dtype=float)
    for key in fields.keys() & KEYWORD_FIELDS:
        fields[key] = KEYWORDS[fields[key]] if isinstance(fields[key], str) else fields[key]
    for key in fields.keys() & FUNCTION_FIELDS:
        fields[key] = build(fields[key], node)
    if "loss" in fields:
        fields["loss"] = pnl.Loss[fields["loss"]]
    if "arrangement" in fields:
        fields["arrangement"] = [tuple(np.ravel(ports).tolist()) for ports in fields["arrangement"]]
    # No constructor takes these.
    later = {"SoftMax": "seed", "AcceleratingTimer": "rate"}.get(kind, "")
    value = fields.pop(later, None)
    function = getattr(pnl, kind)(**fields)
    if value is not None:
        getattr(drawer(function).parameters, later).set(value)
    return function


def drawer(component: Any) -> Any:
    """The object that draws for a component."""
    return getattr(component, "one_hot_function", None) or component


def noise(setting: Any, node: str) -> Any:
    """A constant, or a distribution."""
    if isinstance(setting, dict | str):
        return build(setting, node)
    return np.array(setting, dtype=float).tolist()


def place_streams(component: Any, fields: Table) -> None:
    """Puts every generator within a component where the file says, undoing construction's draws."""
    if "seed" in fields:
        drawer(component).parameters.random_state.set(stream(fields["seed"], fields.get("random_state", {})))
    for key in ("function", "integrator_function", "noise"):
        if isinstance(fields.get(key), dict):
            place_streams(getattr(component.parameters, key).get(), fields[key])


def stream(seed: int, state: Table) -> Any:
    """A generator that has drawn `position` raw words."""
    position = state.get("position", 0)
    if state.get("algorithm") == "PHILOX":
        philox = _SeededPhilox([seed])
        philox.bit_generator.random_raw(position)
        return philox
    twister = SeededRandomState([seed])
    twister.randint(2**32, size=position, dtype=np.uint32)
    if "kept_normal" in state:
        twister.set_state((*twister.get_state()[:3], 1, state["kept_normal"]))
    return twister
