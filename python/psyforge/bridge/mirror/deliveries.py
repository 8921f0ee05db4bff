"""Puts values into a context's `rpc_pipeline` after each launch, in the order that Python mode would."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.rpc.graph_pb2 import Entry, ndArray

from psyforge.bridge import private
from psyforge.bridge.mirror.journal import History, Writer
from psyforge.bridge.mirror.logs import Log
from psyforge.bridge.mirror.scene import Scene


def writer(scene: Scene, logs: list[Log]) -> Writer:
    """`logs` are those of the parameters that are delivered. The writer does not wait for any use."""
    places, trials = _places(scene), [scene.marks(each)[2] for each in scene.compositions]
    # Weights that are learnt after a trial are delivered once more, before its outputs.
    learnt = [
        own
        for each in scene.compositions
        for own in each.projections
        if isinstance(own, pnl.MappingProjection)
    ]
    endings = {
        id(each.parameter_ports["matrix"].parameters.value): at - len(learnt)
        for at, each in enumerate(learnt)
    }
    for log in (log for log in logs if id(log.parameter) not in places):
        scene.reader.refuse(private.delivered_names(log.parameter)[:1], f"delivery of `{log.parameter.name}`")

    def write(history: History) -> None:
        found = []
        for log in logs:
            event, rank = places[id(log.parameter)]
            steps, names = history.positions(event), private.delivered_names(log.parameter)
            for position, (time, _, value) in log.entries(history):
                turn = position, endings.get(id(log.parameter), rank)
                if history.events[position] not in trials:
                    turn = steps[np.searchsorted(steps, position)], rank
                found.append((turn, names, time, value))
        for _, (component, parameter), time, value in sorted(found, key=lambda each: each[0]):
            scene.pipeline.put(
                Entry(
                    componentName=component,
                    parameterName=parameter,
                    time=":".join(map(str, time)),
                    context=history.context,
                    value=ndArray(shape=list(value.shape), data=list(value.ravel())),
                )
            )

    return Writer((), write)


def _places(scene: Scene) -> dict[int, tuple[int, int]]:
    """For the `value` of each part of a mechanism, the step that sets it, and its turn in that step."""
    places: dict[int, tuple[int, int]] = {}
    for composition in scene.compositions:
        for mechanism in [*scene.mechanisms(composition), composition.output_CIM]:
            parts = _in_order(mechanism)
            if not any(part.parameters.value.delivery_condition for part in parts):
                continue
            is_exit = mechanism is composition.output_CIM
            event = (
                scene.marks(composition)[2] if is_exit else scene.probes.add("step", scene.path(mechanism))
            )
            places |= {id(part.parameters.value): (event, rank) for rank, part in enumerate(parts)}
    return places


def _in_order(mechanism: Any) -> list[Any]:
    """A port comes after the projections that reach it, and a projection after its own ports."""

    def with_sources(port: Any) -> list[Any]:
        projections = (each for each in port.all_afferents if not isinstance(each, pnl.LearningProjection))
        return [*(part for each in projections for part in (*each.parameter_ports, each)), port]

    before, after = (
        [part for port in ports for part in with_sources(port)]
        for ports in ([*mechanism.input_ports, *mechanism.parameter_ports], mechanism.output_ports)
    )
    return [*before, mechanism, *after]
