"""The stand-in for PsyNeuLink's compiled execution of one function."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.accelerate import lone_search
from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.convert.lone_function import function_document
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.transfer import write_back
from psyforge.bridge.values import Floats, flat, shaped_like, spell
from psyforge.errors import Unsupported


class FunctionExecution:
    """Takes the arguments of `FuncExecution`, and has its methods."""

    def __init__(
        self, session: Session, component: Any, execution_id: Any = None, *, tags: Any = frozenset()
    ) -> None:
        self._session, self._component, self._execution_id = session, component, execution_id
        if len(tags) > 1 or not set(tags) <= {"reset", "derivative", "derivative_out"}:
            raise Unsupported([(component.name, f"compiling with the tags {sorted(tags)}")])
        self._tag: Any = next(iter(tags), "")

    def execute(self, variable: Any) -> Any:
        live = self._component
        if isinstance(live, pnl.GridSearch):
            objective = lone_search.objective(live)
            return lone_search.grid_search(live, Reader(self._execution_id), partial(self._apply, objective))
        values = self._apply(live, [variable])[0]
        if self._tag.startswith("derivative"):
            return self._as_derivative(values)
        if isinstance(live, pnl.Buffer):
            return np.array(Reader(self._execution_id).value(live, "previous_value"))
        template = live.defaults.value
        return shaped_like(template, values) if flat(template).size == values.size else values

    def _apply(self, live: Any, inputs: Sequence[Any] | Floats) -> Floats:
        """What a function gives for each input in turn."""
        reader, rows = Reader(self._execution_id), np.array([flat(each) for each in inputs])
        conversion = Conversion(function_document(live, reader, inputs[0]), reader)
        if self._tag == "reset":
            conversion.document["nodes"][0]["reset_stateful_function_when"] = "Always"
            conversion.document["termination"] = "Always"
        simulator = self._session.simulator(live, self._tag, conversion)
        if self._tag.startswith("derivative") or not (self._tag or reader.bindings):
            # Unlike a run, this lets NaN and infinities in and out.
            return simulator.apply(spell((live.name, "function")), rows, self._tag or "value")
        values = []
        for row in rows:
            simulator.run({spell((live.name,)): [row]})
            values.append(simulator.state[spell((live.name, "value"))])
        write_back(simulator, conversion.reader)
        return np.array(values)

    def _as_derivative(self, values: Floats) -> Any:
        """An array like the input, or a Jacobian, or one of those for each item."""
        template = self._component.defaults.variable
        if flat(template).size == values.size:
            return shaped_like(template, values)
        width = np.shape(template)[-1]
        return values.reshape(-1, width, width) if values.size > width**2 else values.reshape(width, width)

    cuda_execute = execute
