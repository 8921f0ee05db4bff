"""The stand-in for PsyNeuLink's compiled execution of one mechanism."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.convert.model import convert_mechanism
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.transfer import ADDED_NODE_PREFIX, write_back
from psyforge.bridge.values import flat, shaped_like, spell
from psyforge.errors import Unsupported

_PROBE = f"{ADDED_NODE_PREFIX}probe"


class MechanismExecution:
    """Takes the arguments of `MechExecution`, and has its methods."""

    def __init__(
        self, session: Session, component: Any, execution_id: Any = None, *, tags: Any = frozenset()
    ) -> None:
        self._session, self._component, self._execution_id = session, component, execution_id
        if len(tags) > 1 or not set(tags) <= {"reset", "is_finished"}:
            raise Unsupported([(component.name, f"compiling with the tags {sorted(tags)}")])
        self._tag: Any = next(iter(tags), "")

    def execute(self, variable: Any) -> Any:
        reader = Reader(self._execution_id)
        conversion = convert_mechanism(self._component, reader, pnl.Never())
        node = conversion.document["nodes"][0]
        if isinstance(self._component, pnl.RecurrentTransferMechanism):
            # Outside a composition, the input that is given is all the input there is.
            for name in node.keys() & {"auto", "hetero", "self_excitation", "competition", "matrix"}:
                node[name] = node[name] * 0.0
        self._adapt(conversion.document)
        simulator = self._session.simulator(self._component, self._tag, conversion)
        run = simulator.run({spell((self._component.name,)): [flat(variable)]})
        if self._tag == "is_finished":
            return np.bool_(run.values[0, 0])
        write_back(simulator, conversion.reader)
        ports = zip(self._component.output_ports, run.results[0], strict=True)
        return [shaped_like(port.defaults.value, value) for port, value in ports]

    cuda_execute = execute

    def _adapt(self, document: dict[str, Any]) -> None:
        """Makes a trial do what the tag says, in place of running the node."""
        node = document["nodes"][0]
        if self._tag == "reset":
            node["reset_stateful_function_when"] = "Always"
            document["termination"] = "Always"
        elif self._tag == "is_finished":
            node["condition"] = "Never"
            probe = {
                "type": "IntegratorMechanism",
                "name": _PROBE,
                "function": {"type": "SimpleIntegrator", "offset": 1.0},
                "reset_stateful_function_when": "Always",
                "condition": {"type": "WhenFinished", "node": spell((node["name"],))},
            }
            document |= {"nodes": [node, probe], "inputs": [spell((node["name"],))], "outputs": [_PROBE]}
            document["termination"] = {"type": "AfterNPasses", "n": 1}
