"""Keeps a simulator for each live object, in step with the object's parameters and state."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from psyforge._results import warn
from psyforge._simulator import Simulator
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.state import transfer
from psyforge.bridge.values import Floats

# How many structures of one object keep their simulators. A script may switch between a few.
_MOST_STRUCTURES = 8


@dataclass
class _Compiled:
    structure: Any
    simulator: Simulator
    context: Any
    parameters: dict[str, Any]
    shadowed: dict[str, Floats]
    # The parameters that have been set since the conversion.
    changed: dict[str, Floats]


def _structure(setting: Any) -> Any:
    """A document without its parameters' values, which are its floats and arrays."""
    if isinstance(setting, dict):
        return {key: _structure(value) for key, value in setting.items()}
    if isinstance(setting, list):
        return [_structure(item) for item in setting]
    return np.shape(setting) if isinstance(setting, (float, np.ndarray)) else setting


class Session:
    """The simulators of one `accelerate`. Each is dropped when its live object is."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self._compiled: weakref.WeakKeyDictionary[Any, dict[str, list[_Compiled]]] = (
            weakref.WeakKeyDictionary()
        )

    @property
    def compilations(self) -> int:
        kept = (each for purposes in self._compiled.values() for own in purposes.values() for each in own)
        return sum(each.simulator.compilations for each in kept)

    def simulator(
        self,
        owner: Any,
        purpose: str,
        conversion: Conversion,
        *,
        for_sweeps: bool = False,
        is_interpreted: bool = False,
    ) -> Simulator:
        """A simulator with the live objects' parameters and state.

        It is reused until their structure changes.

        A sweep starts from its model's state and not its simulator's, so `for_sweeps` counts state as
        structure. `is_interpreted` lets the interpreter stand in for `cpu`, where both give the same bits.
        """
        model = conversion.model_with_state() if for_sweeps else conversion.model()
        options = self.options
        if is_interpreted and (options["device"], options["math"]) == ("cpu", "portable"):
            options = options | {"device": "host", "threads": None}
        structure = options["device"], (model if for_sweeps else _structure(conversion.document))
        kept = self._compiled.setdefault(owner, {}).setdefault(purpose, [])
        parameters, reader = model.parameters, conversion.reader
        if kept and kept[-1].context == reader.context.execution_id:
            _warn_of_unused(kept[-1], reader.shadowed)
        found = next((at for at, each in enumerate(kept) if each.structure == structure), None)
        if found is None:
            simulator = model.compile(**options)
        else:
            last = kept.pop(found)
            simulator = last.simulator
            for path, value in parameters.items():
                if path in last.changed or not np.array_equal(value, last.parameters[path]):
                    simulator.set(path, value)
        context = reader.context.execution_id
        kept.append(_Compiled(structure, simulator, context, parameters, reader.shadowed, conversion.changed))
        del kept[: -1 if for_sweeps else -_MOST_STRUCTURES]
        if not for_sweeps:
            transfer.load(simulator, conversion.reader)
        return simulator


def _warn_of_unused(last: _Compiled, shadowed: dict[str, Floats]) -> None:
    for path, value in shadowed.items():
        before = last.shadowed.get(path, last.parameters.get(path, value))
        if not np.array_equal(np.ravel(before), value):
            advice = "it was set without a context, but the model has run in one; set `.base` instead"
            warn([f"the new value of `{path}` is not used: {advice}"])
