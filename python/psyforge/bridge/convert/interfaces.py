"""Finds what lies behind the interfaces of nested compositions."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.convert.functions import is_identity
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import Table


def is_interface(port: Any) -> bool:
    return isinstance(port.owner, pnl.CompositionInterfaceMechanism)


def across(port: Any) -> Any:
    """The port on the other side of an interface."""
    sides = (list(port.owner.input_ports), list(port.owner.output_ports))
    # The map keeps one pair for each target, though several signals can each have their own.
    pairs = (*port.owner.port_map.values(), *zip(*sides, strict=False))
    return next(pair[pair[0] is port] for pair in pairs if any(each is port for each in pair))


def comparison(reader: Reader, projection: Any) -> Table:
    """The fields of a mapping projection that does something else than multiply by its matrix."""
    own = projection.function
    if not isinstance(own, pnl.MatrixTransform):
        return {}
    fields: Table = {"operation": "L0"} if reader.value(own, "operation") == pnl.L0 else {}
    return fields | ({"normalize": True} if reader.value(own, "normalize") else {})


def is_plain(reader: Reader, projection: Any) -> bool:
    """Whether a projection passes its sender's value on unchanged."""
    if not isinstance(projection, pnl.MappingProjection):
        return is_identity(reader, projection.function)
    matrix = np.asarray(reader.value(projection, "matrix"))
    return (
        matrix.ndim == 2
        and np.array_equal(matrix, np.eye(len(matrix)))
        and not comparison(reader, projection)
    )


def is_loose(projection: Any) -> bool:
    """Whether a projection's receiver does not read it. PsyNeuLink leaves a gate on a nested input so."""
    return projection not in projection.receiver.all_afferents


class Interfaces:
    """Follows the projections of a model through the interfaces of its nested compositions."""

    def __init__(self, reader: Reader, compositions: list[Any]) -> None:
        self._reader = reader
        self._active = {id(projection) for each in compositions for projection in each.projections}
        self._controllers = [each.controller for each in compositions if each.controller is not None]

    def carries(self, projection: Any) -> bool:
        return id(projection) in self._active and not is_loose(projection)

    def efferents(self, port: Any) -> list[Any]:
        return [projection for projection in port.efferents if self.carries(projection)]

    def afferents(self, port: Any) -> list[Any]:
        return [projection for projection in port.path_afferents if id(projection) in self._active]

    def plain_sender(self, port: Any) -> Any:
        """The output port that an input port reads, if it does no more than that."""
        projections = self.afferents(port)
        if len(projections) == 1 and is_plain(self._reader, projections[0]):
            return self.source(projections[0].sender)
        return None

    def source(self, port: Any) -> Any:
        """The mechanism's port behind an output of a nested composition."""
        while is_interface(port) and (projections := self.afferents(across(port))):
            port = self._checked(projections[0]).sender
        return port

    def sinks(self, port: Any) -> list[Any]:
        """The ports that an input of a nested composition leads to. A controller's own are left out."""
        if not is_interface(port):
            return [] if any(port.owner is controller for controller in self._controllers) else [port]
        return [sink for p in self.efferents(across(port)) for sink in self.sinks(self._checked(p).receiver)]

    def modulated(self, projection: Any) -> list[Any]:
        """The ports that a signal's projection modulates. Mapping projections alone only carry its value."""
        if not isinstance(projection, pnl.MappingProjection):
            return self.sinks(projection.receiver)
        onward = self.efferents(across(projection.receiver)) if is_interface(projection.receiver) else []
        return [port for each in onward for port in self.modulated(self._checked(each))]

    def _checked(self, projection: Any) -> Any:
        if not is_plain(self._reader, projection):
            self._reader.refuse(
                (projection.name,), "a matrix or a function at the interface of a composition"
            )
        return projection


def socket_width(port: Any) -> int:
    """How many numbers a projection brings to an input port."""
    return int(np.atleast_1d(port.defaults.variable).shape[-1])
