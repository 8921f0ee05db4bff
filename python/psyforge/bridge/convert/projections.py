"""Converts mapping projections."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert import learning
from psyforge.bridge.convert.interfaces import Interfaces, comparison, is_interface, is_plain
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import audit_accumulator, bind_matrix, current_matrix
from psyforge.bridge.values import Path, Table, own_type, spell
from psyforge.errors import SimulationWarning

_MODULATORY = (pnl.ControlProjection, pnl.GatingProjection)


class Projections:
    """Converts one model's projections. `trainers` are the AutodiffCompositions that train some of them."""

    def __init__(self, reader: Reader, interfaces: Interfaces, trainers: list[Any]) -> None:
        self._reader, self._interfaces = reader, interfaces
        self._trainers = {
            projection: trainer
            for trainer in trainers
            for projection in learning.trained_projections(interfaces, trainer)
        }

    def within(self, composition: Any, scope: Path) -> list[Table]:
        """The mapping projections that have both their ends among a composition's nodes."""
        own = [projection for projection in composition.projections if _is_stated(projection, composition)]
        own = [projection for projection in own if self._interfaces.carries(projection)]
        # A port's function may tell its projections apart by their order.
        own.sort(key=lambda projection: list(projection.receiver.path_afferents).index(projection))
        tables = []
        for projection in own:
            source, sinks = (
                self._interfaces.source(projection.sender),
                self._interfaces.sinks(projection.receiver),
            )
            for sink in sinks:
                ends = {
                    "sender": self._reader.within(source, scope),
                    "receiver": self._reader.within(sink, scope),
                }
                tables.append(ends | self._weights(projection, scope, is_shared=len(sinks) > 1))
        return tables

    def _weights(self, live: Any, scope: Path, *, is_shared: bool) -> Table:
        reader, path = self._reader, (*scope, live.name)
        if own_type(live) not in ("MappingProjection", "MaskedMappingProjection", "ProxyProjection"):
            reader.refuse(path, f"the projection {type(live).__name__}")
            return {}
        reader.audit(live, path, ["learnable", "learning_rate", "mask", "mask_operation"])
        reader.audit(live.function, path, ["matrix", "operation", "normalize"])
        audit_accumulator(reader, live, path)
        modulators = [each for port in live.parameter_ports for each in port.mod_afferents]
        if not all(isinstance(each, pnl.LearningProjection) for each in modulators):
            if any(isinstance(each, pnl.LearningProjection) for each in modulators):
                reader.refuse(path, "a control signal on a matrix that is learnt")
            message = (
                f"the control signal on `{spell(path)}` has no effect: PsyNeuLink does not modulate a matrix"
            )
            warnings.warn(message, SimulationWarning, stacklevel=2)
            modulators = []
            for port in live.parameter_ports:
                component, parameter = private.modulated_parameter(port)
                reader.locate(component, None, parameter)
        trainer = self._trainers.get(id(live))
        table = (
            _mask(reader, live, path)
            | comparison(reader, live)
            | ({} if trainer is None else learning.training(reader, trainer, live))
        )
        if modulators or trainer is not None or "mask" in table:
            if is_shared:
                reader.refuse(path, "a changing matrix that leads to several ports of a nested composition")
            reader.locate(live, path)
            bind_matrix(reader, live, path)
            return table | {"name": live.name, "matrix": current_matrix(reader, live)}
        if not live.name.startswith("MappingProjection from") and not is_shared:
            table["name"] = live.name
        if table or not is_plain(reader, live):
            matrix = np.array(reader.value(live, "matrix"), dtype=float, ndmin=2)
            # A port whose value is one row gives the matrix an axis of length 1.
            table["matrix"] = matrix.reshape(-1, matrix.shape[-1])
        return table


def _is_stated(projection: Any, composition: Any) -> bool:
    """Whether a projection is one of the document's, and not part of an interface or of a mechanism."""
    if not isinstance(projection.receiver, pnl.InputPort) or isinstance(projection, _MODULATORY):
        return False
    sender, receiver = projection.sender, projection.receiver
    edges = (composition.input_CIM, composition.output_CIM, composition.parameter_CIM)
    return not (
        any(port.owner is edge for port in (sender, receiver) for edge in edges)
        or (is_interface(receiver) and receiver.owner is receiver.owner.composition.parameter_CIM)
        or projection is getattr(receiver.owner, "recurrent_projection", None)
        or isinstance(receiver.owner, pnl.LearningMechanism)
    )


def _mask(reader: Reader, live: Any, path: Path) -> Table:
    if own_type(live) != "MaskedMappingProjection" or not (mask := reader.numbers(live, ["mask"], path)):
        return {}
    return mask | {"mask_operation": str(reader.value(live, "mask_operation")).upper()}
