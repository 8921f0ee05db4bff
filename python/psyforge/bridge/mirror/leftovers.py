"""Fills in what Python mode leaves behind but no later trial reads, such as the values of input ports."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert import learning
from psyforge.bridge.convert.interfaces import across
from psyforge.bridge.convert.mechanisms import input_ports
from psyforge.bridge.mirror.journal import History, Launch, Writer, latest
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.mirror.signals import Signal, Signals, is_followed
from psyforge.bridge.reader import holders
from psyforge.bridge.state.parameters import current_matrix, matrix_holders, write_matrix
from psyforge.bridge.values import Floats, flat, own_type, shaped_like, wrapped_like


@dataclass
class _Latest:
    """The last occasion of a launch."""

    launch: Launch
    trial: int

    def of(self, probe: int) -> Floats:
        return latest(self.launch, probe)

    def inputs(self, node: str) -> Floats | None:
        rows = self.launch.rows.get(node)
        return None if rows is None else rows[None, self.trial % len(rows)]


def _last_call(scene: Scene, history: History, event: int) -> _Latest | None:
    if (launch := history.last_with(event)) is None:
        return None
    before = launch.events[: np.flatnonzero(launch.events == event)[-1]]
    return _Latest(launch, int(np.count_nonzero(before == scene.marks(scene.top)[2])))


def of_mechanism(scene: Scene, composition: Any, mechanism: Any) -> Iterator[Writer]:
    """The writers for a mechanism that can run."""
    yield from _parameter_ports(scene, mechanism)
    if has_plain_inputs(mechanism):
        yield _inputs(scene, composition, mechanism)
        yield from _previous_value(scene, mechanism)
    else:
        yield _derived_inputs(scene, mechanism)
    if shows_function(scene, mechanism):
        yield _function_value(scene, mechanism)


def has_plain_inputs(mechanism: Any) -> bool:
    """Whether a kernel has a mechanism's input ports. Other mechanisms read their senders directly."""
    return not isinstance(mechanism, (pnl.OptimizationControlMechanism, pnl.LearningMechanism))


def shows_function(scene: Scene, mechanism: Any) -> bool:
    """Whether a mechanism's value is that of its function."""
    if isinstance(mechanism, pnl.TransferMechanism):
        return (
            scene.reader.peek(mechanism, "clip") is None
            and own_type(mechanism) != "ContrastiveHebbianMechanism"
        )
    if isinstance(mechanism, pnl.DDM):
        return isinstance(mechanism.function, pnl.DriftDiffusionIntegrator)
    return own_type(mechanism) in (
        "ProcessingMechanism",
        "IntegratorMechanism",
        "ObjectiveMechanism",
        "ComparatorMechanism",
    )


def input_columns(mechanism: Any) -> list[tuple[Any, slice]] | None:
    """Where each input port lies in the input that a kernel records. None if it is not made of them."""
    if (
        getattr(mechanism, "has_recurrent_input_port", False)
        or own_type(mechanism) == "ContrastiveHebbianMechanism"
    ):
        return None
    ends = np.cumsum([0, *(flat(port.defaults.value).size for port in input_ports(mechanism))]).tolist()
    return [(port, slice(*ends[at : at + 2])) for at, port in enumerate(input_ports(mechanism))]


def _inputs(scene: Scene, composition: Any, mechanism: Any) -> Writer:
    """The mechanism's `variable`, its input ports, and the projections that reach its ports."""
    reader, path, call = scene.reader, scene.path(mechanism), scene.call(mechanism)
    signals = Signals(
        scene, lambda port: scene.probes.add("arrival", path, "port", scene.path(port), latest=True)
    )
    columns = input_columns(mechanism) or []
    probe = scene.probes.add("arrival", path, "input", latest=True) if columns else -1
    # A recurrent projection's sender is read before each step, so it is among these.
    ports = [*mechanism.input_ports, *mechanism.parameter_ports]
    projections = {port: [each for each in signals.afferents(port) if is_followed(each)] for port in ports}
    carriers = _Carriers(scene, signals, [each for own in projections.values() for each in own])
    # A kernel modulates only the parameters that it reads. A seed's port belongs with its stream.
    modulated = [
        port
        for port in mechanism.parameter_ports
        if projections[port] and is_updated(port) and private.modulated_parameter(port)[1] != "seed"
    ]

    def write(history: History) -> None:
        if (occasion := _last_call(scene, history, call)) is None:
            return
        carriers.write(occasion)
        for port in modulated:
            _modulate_again(scene, composition, port, projections[port])
        for port, own in columns:
            reader.write(port, "value", shaped_like(port.defaults.value, occasion.of(probe)[0, own]))
            if arrived := [
                reader.value(each, "value") for each in projections[port] if each in port.path_afferents
            ]:
                reader.write(port, "variable", pnl.convert_all_elements_to_np_array(arrived))
        if columns:
            values = [reader.value(port, "value") for port in mechanism.input_ports]
            reader.write(mechanism, "variable", pnl.convert_all_elements_to_np_array(values).copy())

    own = [each for port in (*dict(columns), *modulated) for each in holders(port, "value", "variable")]
    own += [each for port in modulated for each in holders(*private.modulated_parameter(port))]
    return Writer([*holders(mechanism, "variable"), *own, *carriers.holders], write)


def _derived_inputs(scene: Scene, mechanism: Any) -> Writer:
    """The same for a mechanism that reads its senders directly. Its ports are worked out from those."""
    reader, path, call = scene.reader, scene.path(mechanism), scene.call(mechanism)
    signals = Signals(
        scene, lambda port: scene.probes.add("call", path, "port", scene.path(port), latest=True)
    )
    projections = {port: own for port in mechanism.input_ports if (own := signals.afferents(port))}
    carriers = _Carriers(scene, signals, [each for own in projections.values() for each in own])
    keeping = [port.function for port in projections if isinstance(port.function, pnl.StatefulFunction)]

    def write(history: History) -> None:
        if (occasion := _last_call(scene, history, call)) is None:
            return
        carriers.write(occasion)
        for port, own in projections.items():
            arrived = [reader.value(each, "value") for each in own]
            # Only a function that combines takes more than the first projection.
            combines = isinstance(port.function, pnl.TransformFunction)
            variable = pnl.convert_all_elements_to_np_array(arrived if combines else arrived[0])
            reader.write(port, "variable", variable)
            if port.function in keeping:
                value = np.array(reader.value(port.function, "previous_value"), float)
            else:
                value = private.apply_function(port.function, variable, reader.context)
            fits = flat(value).size == flat(port.defaults.value).size and not isinstance(
                port.function, pnl.Buffer
            )
            reader.write(port, "value", shaped_like(port.defaults.value, flat(value)) if fits else value)
        values = [reader.value(port, "value") for port in mechanism.input_ports]
        reader.write(mechanism, "variable", pnl.convert_all_elements_to_np_array(values).copy())

    own = [each for port in projections for each in holders(port, "value", "variable")]
    own += [each for function in keeping for each in holders(function, "previous_value")]
    return Writer([*holders(mechanism, "variable"), *own, *carriers.holders], write)


def _modulate_again(scene: Scene, composition: Any, port: Any, projections: list[Any]) -> None:
    """Updates a port from the signals that last reached it, which their senders may since have changed."""
    # A port reads only the projections of its context's composition.
    context = pnl.Context(execution_id=scene.reader.context.execution_id, composition=composition)
    with contextlib.ExitStack() as undo:
        for projection in projections:
            sent = projection.sender.parameters.value.values
            undo.callback(sent.__setitem__, context.execution_id, sent[context.execution_id])
            sent[context.execution_id] = scene.reader.peek(projection, "variable")
        private.update_port(port, context)


class _Carriers:
    """Writes the `variable` and the `value` of some projections."""

    def __init__(self, scene: Scene, signals: Signals, projections: list[Any]) -> None:
        self._reader = scene.reader
        self._signals = [(each, signals.sent(each.sender), signals.carried(each)) for each in projections]
        self.holders = [own for each in projections for own in holders(each, "value", "variable")]
        self.holders += [
            own
            for each in projections
            if "matrix" in each.parameter_ports.names
            for own in matrix_holders(each)
        ]

    def write(self, occasion: _Latest) -> None:
        for projection, sent, carried in self._signals:
            self._reader.write(
                projection,
                "variable",
                wrapped_like(projection.sender.defaults.value, sent(occasion)[0].copy()),
            )
            self._reader.write(
                projection, "value", wrapped_like(projection.defaults.value, carried(occasion)[0])
            )
            # Python mode ignores a script's change of recurrent weights, and then overwrites it.
            if own_type(projection) == "AutoAssociativeProjection" and not projection.has_learning_projection:
                used = current_matrix(self._reader, projection)
                if not np.array_equal(self._reader.peek(projection, "matrix"), used):
                    self._reader.write(projection, "matrix", used)


def _previous_value(scene: Scene, mechanism: Any) -> Iterator[Writer]:
    """What `get_previous` gives. Where a test for being finished reads that, it is state already."""
    path, call = scene.path(mechanism), scene.call(mechanism)
    if (*path, "value_history_1") in scene.state:
        return
    probe = scene.probes.add("arrival", path, "state", (*path, "value"), latest=True)

    def write(history: History) -> None:
        value, launch = mechanism.parameters.value, history.last_with(call)
        if (
            launch is not None
            and flat(now := value.values[history.context]).size == latest(launch, probe).size
        ):
            before = shaped_like(now, latest(launch, probe)[0])
            value.history[history.context] = deque([before], maxlen=value.history_max_length)

    yield Writer(holders(mechanism, "value"), write)


def _function_value(scene: Scene, mechanism: Any) -> Writer:
    reader, call, function = scene.reader, scene.call(mechanism), mechanism.function
    field = (*scene.path(mechanism), "value")

    def write(history: History) -> None:
        if history.last_with(call) is None:
            return
        numbers = scene.states[history.context][field]
        if numbers.size == flat(function.defaults.value).size:
            reader.write(function, "value", shaped_like(function.defaults.value, numbers))

    return Writer(holders(function, "value"), write)


def is_updated(port: Any) -> bool:
    """False for the ports of a recurrent layer's weights, which its projection looks after."""
    return not (isinstance(port.owner, pnl.RecurrentTransferMechanism) and port.name in ("auto", "hetero"))


def _parameter_ports(scene: Scene, mechanism: Any) -> Iterator[Writer]:
    """A port that no signal reaches takes its parameter's base value whenever its mechanism runs."""
    call = scene.call(mechanism)
    for port in (port for port in mechanism.parameter_ports if not port.mod_afferents and is_updated(port)):

        def write(history: History, port: Any = port) -> None:
            if history.last_with(call) is not None:
                private.update_port(port, scene.reader.context)

        yield Writer(holders(port, "value", "variable") + holders(*private.modulated_parameter(port)), write)


def of_interfaces(scene: Scene, composition: Any) -> Iterator[Writer]:
    """The writers for what enters and leaves a composition in its last trial."""
    reader, path, trial = scene.reader, scene.path(composition), scene.marks(composition)[2]
    for interface in (composition.input_CIM, composition.output_CIM):
        # Only the outermost inputs stay as they were until the trial ends.
        is_entrance = interface is composition.input_CIM
        if is_entrance and composition is not scene.top:
            continue
        signals = Signals(
            scene, lambda port: scene.probes.add("trial", path, "port", scene.path(port), latest=True)
        )
        ports: list[tuple[Any, Signal]] = [(port, signals.sent(port)) for port in interface.output_ports]
        projections = (
            []
            if is_entrance
            else [each for port in interface.input_ports for each in signals.afferents(port)]
        )
        carriers = _Carriers(scene, signals, projections)

        def write(
            history: History, interface: Any = interface, ports: Any = ports, carriers: Any = carriers
        ) -> None:
            if (occasion := _last_call(scene, history, trial)) is None or not ports:
                return
            carriers.write(occasion)
            values = [wrapped_like(port.defaults.value, signal(occasion)[0]) for port, signal in ports]
            for (port, _), value in zip(ports, values, strict=True):
                reader.write(port, "value", value.copy())
                reader.write(across(port), "value", value.copy())
            for name in ("variable", "value"):
                reader.write(interface, name, pnl.convert_all_elements_to_np_array(values).copy())

        own = [
            each
            for port in (*interface.input_ports, *interface.output_ports)
            for each in holders(port, "value")
        ]
        yield Writer([*holders(interface, "variable", "value"), *own, *carriers.holders], write)


def of_results(scene: Scene) -> Writer:
    """Adds trials to the outermost composition's `results`."""
    reader, top = scene.reader, scene.top

    def write(history: History) -> None:
        parts = [
            entry.results for entry in history.entries if entry.results is not None and len(entry.results)
        ]
        if not parts:
            return
        results, earlier = np.concatenate(parts), reader.value(top, "results")
        if isinstance(earlier, np.ndarray) and earlier.shape[1:] == results.shape[1:]:
            results = np.concatenate([earlier, results])
        elif earlier is not None and len(earlier):
            results = pnl.convert_to_np_array([*earlier, *results])
        # Setting it would copy all earlier results into its history.
        top.parameters.results.values[history.context] = results

    return Writer(holders(top, "results"), write)


def of_learning(scene: Scene, composition: Any) -> Iterator[Writer]:
    """Python mode shows a change of weights that came after a trial only once the projection is next used."""
    reader = scene.reader
    for node in (each for each in composition.learning_components if isinstance(each, pnl.LearningMechanism)):
        if learning.time_of_change(reader, node, composition) != "AFTER":
            continue
        for projection in (each for each in node.learned_projections if each.learnable):

            def write(history: History, node: Any = node, projection: Any = projection) -> None:
                if not history.launches:
                    return
                current = current_matrix(reader, projection)
                signal = scene.states[history.context][(*scene.path(node.learning_signals[0]), "value")]
                change = signal.reshape(current.shape) if signal.size == current.size else np.diag(signal)
                write_matrix(reader, projection, current, shown=current - change)

            yield Writer(matrix_holders(projection), write)
