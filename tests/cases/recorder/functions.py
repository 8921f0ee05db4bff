"""Functions, and where their generators start."""

import functools
import operator
from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.components.functions.stateful import integratorfunctions
from psyneulink.core.globals import keywords
from psyneulink.core.globals.utilities import SeededRandomState, _SeededPhilox

from . import expressions
from .tables import Table, typed

KEYWORDS = vars(keywords) | vars(integratorfunctions)
# These check their arguments against their input, or cannot adapt to another.
SIZED = ("Reduce", "CombineMeans", "Rearrange", "MatrixTransform", "OneHot", "LinearCombination", "Buffer")
# No constructor takes these.
SET_LATER = {"SoftMax": "seed", "AcceleratingTimer": "rate"}


def build(setting: Table | str, node: str, variable: Any = (0.0,)) -> Any:
    """The function that a setting describes, for an input like `variable` in the given node."""
    fields = typed(setting)
    kind = fields.pop("type")
    fields.pop("random_state", None)
    if kind == "UserDefinedFunction":
        twin = getattr(expressions, node)
        return pnl.UserDefinedFunction(twin, default_variable=variable, **fields.get("parameters", {}))
    fields = {name: argument(name, value, node) for name, value in fields.items()}
    width = np.shape(variable)[-1]
    if kind in ("Stability", "Energy", "Entropy") or (kind.endswith("Integrator") and width > 1):
        fields["default_variable"] = np.zeros(width)
    elif kind.endswith("Memory") or (kind in SIZED and fields and width):
        fields["default_variable"] = variable
    value = fields.pop(SET_LATER.get(kind, ""), None)
    function = getattr(pnl, kind)(**fields)
    if value is not None:
        getattr(drawer(function).parameters, SET_LATER[kind]).set(value)
    return function


def argument(name: str, value: Any, node: str) -> Any:
    """A field's value as PsyNeuLink takes it."""
    if name == "noise":
        return noise(value, node)
    if name.endswith(("_fct", "_function")):
        return build(value, node, variable=())
    if name in ("matrix", "drift_dir"):
        return np.array(value, dtype=float)
    if name == "arrangement":
        return [tuple(np.ravel(ports).tolist()) for ports in value]
    if name == "enabled_cost_functions":
        return functools.reduce(operator.or_, (pnl.CostFunctions[cost] for cost in value))
    if name == "direction" and value in ("MAXIMIZE", "MINIMIZE"):
        return value.lower()
    if name == "loss":
        return pnl.Loss[value]
    return KEYWORDS.get(value, value) if isinstance(value, str) else value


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
    # Construction also moves a point on a sphere, and can leave an entry of zeros in a dictionary.
    if fields.get("type") in ("DriftOnASphereIntegrator", "DictionaryMemory"):
        component.reset()
    if "drift_dir" in fields:
        component.parameters.drift_dir.set(np.array(fields["drift_dir"], dtype=float))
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
