"""The stand-in for PsyNeuLink's compiled execution of one function."""

from __future__ import annotations

from typing import Any

import numpy as np

from psyforge.bridge._convert import Conversion
from psyforge.bridge._lone_function import function_document
from psyforge.bridge._reader import Floats, Reader, flat, shaped_like, spell
from psyforge.bridge._session import Session, write_back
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
        reader = Reader(self._execution_id)
        conversion = Conversion(function_document(self._component, reader), reader)
        if self._tag == "reset":
            conversion.document["nodes"][0]["reset_stateful_function_when"] = "Always"
            conversion.document["termination"] = "Always"
        simulator = self._session.simulator(self._component, self._tag, conversion)
        name, row = self._component.name, flat(variable)
        if self._tag.startswith("derivative"):
            return self._as_derivative(simulator.apply(spell((name, "function")), [row], self._tag)[0])
        if self._tag or reader.bindings:
            simulator.run({spell((name,)): [row]})
            write_back(conversion, simulator)
            values = simulator.state[spell((name, "value"))]
        else:
            # Unlike a run, this lets NaN and infinities in and out.
            values = simulator.apply(spell((name, "function")), [row])[0]
        template = self._component.defaults.value
        return shaped_like(template, values) if flat(template).size == values.size else values

    def _as_derivative(self, values: Floats) -> Any:
        """An array like the input, or a Jacobian, or one of those for each item."""
        template = self._component.defaults.variable
        if flat(template).size == values.size:
            return shaped_like(template, values)
        width = np.shape(template)[-1]
        return values.reshape(-1, width, width) if values.size > width**2 else values.reshape(width, width)

    cuda_execute = execute
