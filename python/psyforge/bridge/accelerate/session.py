"""Keeps a simulator for each live object, in step with the object's parameters and state."""

from __future__ import annotations

import warnings
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from psyforge._simulator import Simulator
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.state import transfer
from psyforge.bridge.values import Floats
from psyforge.errors import SimulationWarning


@dataclass
class _Compiled:
    structure: Any
    simulator: Simulator
    parameters: dict[str, Any]
    shadowed: dict[str, Floats]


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
        self._compiled: weakref.WeakKeyDictionary[Any, dict[Any, _Compiled]] = weakref.WeakKeyDictionary()

    @property
    def compilations(self) -> int:
        return sum(each.simulator.compilations for kept in self._compiled.values() for each in kept.values())

    def simulator(
        self, owner: Any, purpose: str, conversion: Conversion, *, for_sweeps: bool = False
    ) -> Simulator:
        """A simulator with the live objects' parameters and state.

        It is reused until their structure changes.

        A sweep starts from its model's state and not its simulator's, so `for_sweeps` counts state as
        structure.
        """
        model = conversion.model_with_state() if for_sweeps else conversion.model()
        structure = model if for_sweeps else _structure(conversion.document)
        kept = self._compiled.setdefault(owner, {})
        key = (purpose, conversion.reader.context.execution_id)
        last, parameters, shadowed = kept.get(key), model.parameters, conversion.reader.shadowed
        if last is not None and last.structure == structure:
            simulator = last.simulator
            for path, value in parameters.items():
                if not np.array_equal(value, last.parameters[path]):
                    simulator.set(path, value)
        else:
            simulator = model.compile(**self.options)
        if last is not None:
            _warn_of_unused(last, shadowed)
        kept[key] = _Compiled(structure, simulator, parameters, shadowed)
        if not for_sweeps:
            transfer.load(simulator, conversion.reader)
        return simulator


def _warn_of_unused(last: _Compiled, shadowed: dict[str, Floats]) -> None:
    for path, value in shadowed.items():
        before = last.shadowed.get(path, last.parameters.get(path, value))
        if not np.array_equal(np.ravel(before), value):
            advice = "it was set without a context, but the model has run in one; set `.base` instead"
            warnings.warn(f"the new value of `{path}` is not used: {advice}", SimulationWarning, stacklevel=5)
