"""The stand-in for PsyNeuLink's compiled execution of one function."""

from __future__ import annotations

from typing import Any

from psyforge.bridge._convert import Conversion
from psyforge.bridge._lone_function import function_document
from psyforge.bridge._reader import Reader, flat, shaped_like, spell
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
        if self._tag.startswith("derivative"):
            values = simulator.apply(spell((self._component.name, "function")), [flat(variable)], self._tag)
        else:
            values = simulator.run({spell((self._component.name,)): [flat(variable)]}).values
            write_back(conversion, simulator)
        template = self._component.defaults.value
        return shaped_like(template, values[0]) if flat(template).size == values.size else values[0]

    cuda_execute = execute
