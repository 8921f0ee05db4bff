"""Converts functions, by the library's definitions: fields have the same names on both sides."""

from __future__ import annotations

import functools
import weakref
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge._native import describe_library
from psyforge._results import warn
from psyforge.bridge.convert import function_fields, generators
from psyforge.bridge.convert.user_defined import user_defined
from psyforge.bridge.reader import Reader
from psyforge.bridge.state import functions as function_state
from psyforge.bridge.translate.functions import Argument
from psyforge.bridge.translate.term import VARIABLE
from psyforge.bridge.values import Path, Table, own_type, spell

_RENAMED = {"Angle": "HypersphericalToCartesian"}
# Keywords whose values in PsyNeuLink are not their names.
_KEYWORDS = {
    "cosine_similarity": "COSINE",
    "cross-entropy": "CROSS_ENTROPY",
    "difference": "L0",
    "entropy": "CROSS_ENTROPY",
    "l-s": "L_MINUS_S",
    "s-l": "S_MINUS_L",
}
_WARNED: weakref.WeakSet[Any] = weakref.WeakSet()


@functools.cache
def _library() -> Table:
    return dict(describe_library())


def function(reader: Reader, live: Any, path: Path, variable: Any, source: Argument = VARIABLE) -> Table:
    """A function's table.

    `variable` is shaped like its input, and `source` is the expression for that input.
    """
    kind = _RENAMED.get(own_type(live) or "", own_type(live) or "")
    if kind == "UserDefinedFunction":
        return user_defined(reader, live, path, variable, source)
    if kind not in _library()["Function"]["members"] or kind == "GridSearch":
        reader.refuse(path, f"the function {type(live).__name__}")
        return {"type": "Identity"}

    holds = {field["name"]: field["holds"] for field in _library()[kind]["fields"]}
    particular = function_fields.particular(reader, live, path, kind, variable)
    table: Table = {"type": kind} | particular.fields
    for name in particular.idle:
        reader.locate(live, None, name)
    for name, held in holds.items():
        if name not in table and name not in particular.idle and hasattr(live.parameters, name):
            table |= _field(reader, live, path, name, held, variable)
    if kind == "DriftDiffusionIntegrator":
        _warn_of_whole_time(reader, live, path)
    function_state.bind(reader, live, path, kind, variable)
    reader.audit(live, path, (*holds, *particular.idle, *function_state.FIELDS))
    return table


def has_whole_time(reader: Reader, integrator: Any) -> bool:
    """Whether a diffusion's `non_decision_time` is an integer, which makes PsyNeuLink's time go wrong."""
    return bool(np.asarray(reader.peek(integrator, "non_decision_time")).dtype.kind in "iu")


def _warn_of_whole_time(reader: Reader, live: Any, path: Path) -> None:
    if has_whole_time(reader, live) and live not in _WARNED:
        _WARNED.add(live)
        cause = (
            f"`{spell(path)}.non_decision_time` is an integer, for which PsyNeuLink can report a wrong time"
        )
        warn([f"{cause}; psyforge gives the time that it would for a float, such as 0.0"])


def _field(reader: Reader, live: Any, path: Path, name: str, held: str, variable: Any) -> Table:
    """The field `name`, which holds the type `held`."""
    if name == "seed":
        return generators.generator(reader, live, path)
    if name == "random_state" or (value := reader.peek(live, name)) is None:
        return {}
    if held == "Noise":
        return noise(reader, live, path, variable)
    if held == "Function":
        return {
            name: part(reader, value, (*path, name), function_fields.input_of(reader, live, name, variable))
        }
    if held in ("bool", "Count"):
        return {name: bool(value) if held == "bool" else int(value)}
    if keywords := _library().get(held, {}).get("keywords"):
        text = str(getattr(value, "name", value))
        keyword = text.upper() if text.upper() in keywords else _KEYWORDS.get(text)
        if keyword not in keywords:
            reader.refuse(path, f"`{name}` = {text!r}")
        return {name: keyword}
    return function_fields.numbers(reader, live, path, name, variable)


def part(reader: Reader, live: Any, path: Path, variable: Any) -> Table:
    """The table of a function that is another's field.

    PsyNeuLink also allows a bound method or any callable.
    """
    live = getattr(live, "__self__", live)
    if not isinstance(live, pnl.Function):
        live = pnl.UserDefinedFunction(live, default_variable=variable)
    return function(reader, live, path, variable)


def noise(reader: Reader, owner: Any, path: Path, variable: Any = 0.0) -> Table:
    """The field `noise`: numbers, one distribution for all units, or a number or a distribution for each."""
    value = reader.peek(owner, "noise")
    items = list(np.ravel(value)) if isinstance(value, (np.ndarray, list)) else [value]
    if not any(callable(item) for item in items):
        return function_fields.numbers(reader, owner, path, "noise", variable)

    items = [getattr(item, "__self__", item) for item in items]
    sources = [item for item in items if callable(item)]
    if not all(isinstance(source, pnl.DistributionFunction) for source in sources):
        reader.refuse(path, "noise that is not numbers or distributions")
        return {}
    if all(item is items[0] for item in items):
        return {"noise": function(reader, items[0], (*path, "noise"), np.zeros(1))}
    return {
        "noise": [
            function(reader, item, (*path, "noise", str(unit)), np.zeros(1))
            if callable(item)
            else float(item)
            for unit, item in enumerate(items)
        ]
    }


def is_identity(reader: Reader, live: Any) -> bool:
    """Whether a function of a port or a projection leaves its input alone."""
    neutral = {"slope": 1, "scale": 1, "intercept": 0, "offset": 0}
    if own_type(live) == "Linear":
        return all(np.all(reader.value(live, name) == value) for name, value in neutral.items())
    return own_type(live) == "Identity"


def has_state(live: Any) -> bool:
    """Whether a function is an integrator or a memory, which a reset restores."""
    return isinstance(live, pnl.StatefulFunction) and own_type(live) in _library()
