"""Works out what projections and interfaces carried, from what their receivers saw."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert.interfaces import across, comparison, is_interface, socket_width
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.state.parameters import current_matrix
from psyforge.bridge.values import Floats, flat, own_type, spell


class Records(Protocol):
    """Some occasions on which a mechanism ran."""

    def of(self, probe: int) -> Floats:
        """What a probe recorded, with a row for each occasion."""

    def inputs(self, node: str) -> Floats | None:
        """A node's row of the inputs on each occasion, if it was given any."""


# A row of numbers for each occasion.
Signal = Callable[[Records], Floats]


class Signals:
    """The signals on their way to one receiver. `observe` adds a probe of a mechanism's output port."""

    def __init__(self, scene: Scene, observe: Callable[[Any], int]) -> None:
        self._scene, self._observe = scene, observe

    def afferents(self, port: Any) -> list[Any]:
        interfaces = self._scene.conversion.interfaces
        return [each for each in port.all_afferents if interfaces is not None and interfaces.carries(each)]

    def sent(self, port: Any) -> Signal:
        """The value of an output port, which may be an interface's."""
        if not is_interface(port):
            probe = self._observe(port)
            return lambda records: records.of(probe)
        entrance = across(port)
        if entrance.owner is self._scene.top.input_CIM:
            return self._given(entrance)
        parts = [self.carried(projection) for projection in self.afferents(entrance)]
        idle = flat(entrance.defaults.value)[None]
        return lambda records: sum(
            (part(records) for part in parts[1:]), parts[0](records) if parts else idle
        )

    def carried(self, projection: Any) -> Signal:
        """The value of a projection."""
        reader, sent = self._scene.reader, self.sent(projection.sender)
        is_product = own_type(projection) == "MappingProjection" and not comparison(reader, projection)

        def value(records: Records) -> Floats:
            rows = sent(records)
            if own_type(projection) == "AutoAssociativeProjection" and not projection.has_learning_projection:
                return rows @ current_matrix(reader, projection)
            if is_product:
                return rows @ np.reshape(reader.peek(projection, "matrix"), (rows.shape[1], -1))
            return np.array(
                [flat(private.apply_function(projection.function, row, reader.context)) for row in rows]
            )

        return value

    def _given(self, entrance: Any) -> Signal:
        """What the run gives to a port of the outermost input interface."""
        scene = self._scene
        position = next(at for at, port in enumerate(scene.top.input_CIM.input_ports) if port is entrance)
        default, fed = flat(entrance.defaults.value)[None], scene.conversion.fed[position]
        if fed is None:
            return lambda _: default
        ports = [port for port in fed.owner.input_ports if any(port is own for own in scene.conversion.fed)]
        start = sum(map(socket_width, ports[: ports.index(fed)]))
        node, columns = spell(scene.path(fed.owner)), slice(start, start + socket_width(fed))
        return lambda records: default if (rows := records.inputs(node)) is None else rows[:, columns]


def is_followed(projection: Any) -> bool:
    """Whether a projection's value follows from its sender's alone, so that it can be worked out later."""
    is_stateless = not isinstance(projection.function, (pnl.StatefulFunction, pnl.DistributionFunction))
    return is_stateless and not isinstance(projection, pnl.LearningProjection)
