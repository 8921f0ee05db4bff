"""Fills PsyNeuLink's logs from a journal, with the entries and the times that Python mode would have made."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.globals.context import time as Time
from psyneulink.core.globals.log import LogEntry
from psyneulink.core.globals.parameters import copy_parameter_value

from psyforge.bridge import private
from psyforge.bridge.convert.interfaces import is_interface
from psyforge.bridge.mirror.journal import RUN_ENDS, History, Positions, Writer
from psyforge.bridge.mirror.leftovers import has_plain_inputs, input_columns, is_updated, shows_function
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.mirror.signals import Records, Signal, Signals, is_followed
from psyforge.bridge.state.parameters import current_matrix, value_shape
from psyforge.bridge.values import Floats, Path, flat, own_type, shaped_like, wrapped_like

_FLAGS = pnl.ContextFlags
# The mechanisms of which it is known what they set as they run, and how often.
_KNOWN = """
    ComparatorMechanism ControlMechanism DDM GatingMechanism IntegratorMechanism LCAMechanism
    LCControlMechanism ObjectiveMechanism ProcessingMechanism RecurrentTransferMechanism TransferMechanism
""".split()  # noqa: SIM905


@dataclass
class _Series:
    """The entries of one log.

    Attributes:
        event: What each group of entries follows.
        values: For some occasions of that event, the values that each one logs.
    """

    event: int
    values: Callable[[Records, int], Iterator[list[Any]]]


class _Unknown(Exception):
    """Python mode would log something that the journal cannot give."""


@dataclass
class _Occasions:
    history: History
    # The row of the inputs for each occasion, counted over all the launches.
    trials: Positions

    def of(self, probe: int) -> Floats:
        return self.history.records(probe)

    def inputs(self, node: str) -> Floats | None:
        launches = self.history.launches
        given = next((each.rows[node] for each in launches if node in each.rows), None)
        if given is None:
            return None
        rows = [each.rows.get(node, given[:1] * 0) for each in launches]
        spread = [own[np.arange(each.trials) % len(own)] for each, own in zip(launches, rows, strict=True)]
        return np.concatenate(spread)[self.trials]


class Log(Writer):
    """Writes one parameter's log. It keeps its own time, since the scheduler's clock may be behind.

    Each of its `series` comes with the flags of the context in which Python mode would make those entries.
    """

    def __init__(
        self, scene: Scene, composition: Any, parameter: Any, series: list[tuple[_Series, Any]]
    ) -> None:
        super().__init__([parameter], self._write)
        self._scene, self._composition, self.parameter = scene, composition, parameter
        self._series = {own.event: (own, private.context_text(flags)) for own, flags in series}
        self._marks = scene.marks(composition)
        self._now = [0, 0, 0, 0]

    def set_time(self, context: Any, *, is_new: bool) -> None:
        """Reads the clock. That of a context which `is_new` has not started."""
        time = None if is_new else self._composition.scheduler.get_clock(context).time
        self._now = [0, 0, 0, 0] if time is None else [time.run, time.trial, time.pass_, time.time_step]

    def _write(self, history: History) -> None:
        if entries := [entry for _, entry in self.entries(history)]:
            self.parameter.log.setdefault(history.context, deque()).extend(entries)

    def entries(self, history: History) -> Iterator[tuple[int, Any]]:
        """Moves the time past a history, and gives each entry after the position of its event."""
        events, ends = history.events, history.positions(self._scene.marks(self._scene.top)[2])
        groups = {}
        for event, (series, text) in self._series.items():
            if len(own := history.positions(event)):
                groups[event] = series.values(_Occasions(history, np.searchsorted(ends, own)), len(own)), text
        positions = np.flatnonzero(np.isin(events, list(groups)))
        times = map(Time, *self._advance(events, positions))
        for position, event, time in zip(positions.tolist(), events[positions].tolist(), times, strict=True):
            values, text = groups[event]
            for value in next(values):
                yield position, LogEntry(time, text, value)

    def _advance(self, events: Any, positions: Positions) -> list[list[int]]:
        """Moves the time past some events. Gives the run, trial, pass and time step before each position."""
        never = np.zeros(len(events), bool)
        ticks = [events == RUN_ENDS if self._composition is self._scene.top else never]
        ticks += [
            never if self._scene.is_driven(self._composition) else events == mark
            for mark in self._marks[::-1]
        ]
        clears, columns = never, []
        for unit, tick in enumerate(ticks):
            total = np.cumsum(tick)
            since = np.append(
                self._now[unit], total - np.maximum.accumulate(np.where(clears, total, -self._now[unit]))
            )
            columns.append(since[positions].tolist())
            self._now[unit], clears = int(since[-1]), clears | tick
        return columns


def logs(
    scene: Scene, components: dict[Any, list[Any]], *, clocks_are_plain: bool, asked_by: str = "log_condition"
) -> list[Log]:
    """A writer for each log that a run adds to.

    `components` gives each component's parameters, and `asked_by` the attribute that says when one is logged.
    """
    found = []
    for component, own in components.items():
        # A projection's `matrix` stands for another parameter, but has a log of its own.
        is_mapping = isinstance(component, pnl.MappingProjection)
        parameters = [*own, component.parameters.matrix] if is_mapping else own
        for parameter in (
            each
            for each in parameters
            if getattr(each, asked_by) & pnl.LogCondition.EXECUTION and each.loggable
        ):
            try:
                if (log := _log(scene, component, parameter, getattr(parameter, asked_by))) is None:
                    continue
                if not clocks_are_plain:
                    raise _Unknown
                found.append(log)
            except _Unknown:
                name = getattr(component, "full_name", None) or component.name
                scene.reader.refuse((name,), f"logging of `{parameter.name}`")
    return found


def _log(scene: Scene, component: Any, parameter: Any, when: Any) -> Log | None:
    """None if running the model logs nothing."""
    owner = component
    while not isinstance(owner, (pnl.Mechanism, pnl.Projection, pnl.Composition, type(None))):
        owner = getattr(owner, "owner", None)
    is_read_only = parameter.read_only or parameter.getter is not None
    if not (is_read_only or isinstance(owner, pnl.Projection) or parameter.name in _SET_IN_A_RUN):
        return None
    if isinstance(owner, pnl.Projection):
        runner = owner.receiver.owner
        runner = runner.receiver.owner if isinstance(runner, pnl.Projection) else runner
    elif isinstance(owner, pnl.Mechanism):
        runner = owner
    else:
        raise _Unknown
    if is_interface(runner.input_ports[0]) if runner.input_ports else False:
        composition = runner.composition
        if runner is not composition.output_CIM or owner is runner or scene.is_driven(composition):
            raise _Unknown
    else:
        composition = next((each for each in scene.compositions if runner in scene.mechanisms(each)), None)
        if composition is None:
            return None
        _check_timing(scene, composition, runner)
    if isinstance(owner, pnl.Projection):
        series = _of_projection(scene, composition, owner, runner, component, parameter.name)
    elif isinstance(owner, pnl.LearningMechanism):
        series = _of_learning_mechanism(scene, owner, component, parameter.name)
    else:
        series = _of_mechanism(scene, composition, owner, component, parameter.name)
    flags = _FLAGS.COMPOSITION | (_FLAGS.LEARNING if _learns_online(scene, runner) else _FLAGS.PROCESSING)
    found = [(series, flags)]
    if isinstance(component, pnl.ParameterPort) and parameter.name == "value" and _learns_after(scene, owner):
        ending = _weights(scene, owner, "trial", scene.path(composition))
        found.append((ending, _FLAGS.COMPOSITION | _FLAGS.LEARNING))
    logged = [(series, flags) for series, flags in found if series is not None and when & flags]
    return Log(scene, composition, parameter, logged) if logged else None


# Parameters that a script may set, and that a run sets too.
_SET_IN_A_RUN = frozenset(
    """
    auto current_activity current_termination_condition current_termination_threshold finished hetero matrix
    memory minus_phase_activity phase_execution_count phase_terminated plus_phase_activity
    previous_long_term_avg previous_short_term_avg previous_time previous_v previous_value previous_w value
    variable
    """.split()  # noqa: SIM905
)


def _check_timing(scene: Scene, composition: Any, mechanism: Any) -> None:
    """Refuses a mechanism that also logs outside its own steps, or at a time that the journal lacks."""
    is_reset = own_type(getattr(mechanism, "reset_stateful_function_when", pnl.Never())) != "Never"
    within_trials = composition.controller_time_scale is not pnl.TimeScale.TRIAL
    resets_itself = hasattr(mechanism.parameters, "reset") and (
        np.any(scene.reader.peek(mechanism, "reset")) or mechanism.parameter_ports["reset"].mod_afferents
    )
    if (
        (is_reset and (composition is not scene.top or scene.is_single_trial))
        or (mechanism is composition.controller and within_trials)
        or (not has_plain_inputs(mechanism) and own_type(mechanism) != "LearningMechanism")
        or resets_itself
    ):
        raise _Unknown


def _learns_online(scene: Scene, mechanism: Any) -> bool:
    """Whether Python mode runs a mechanism in its learning phase."""
    if not scene.learns or isinstance(
        mechanism, (pnl.RecurrentTransferMechanism, pnl.CompositionInterfaceMechanism)
    ):
        return False
    teachers = (
        each for own in mechanism.path_afferents for each in own.parameter_ports["matrix"].mod_afferents
    )
    return any(getattr(each, "learning_enabled", None) in (True, pnl.ONLINE) for each in teachers)


def _learns_after(scene: Scene, projection: Any) -> bool:
    """Whether Python mode updates the port of a projection's weights once more, at the end of each trial."""
    is_learnt = scene.learns and getattr(projection, "has_learning_projection", False)
    lessons = projection.parameter_ports["matrix"].mod_afferents if is_learnt else ()
    return any(each.learning_enabled == pnl.AFTER for each in lessons)


def _of_learning_mechanism(scene: Scene, mechanism: Any, part: Any, name: str) -> _Series:
    if name != "value" or not (part is mechanism or isinstance(part, pnl.OutputPort)):
        raise _Unknown
    probe = scene.probes.add("call", scene.path(mechanism), "state", (*scene.path(part), "value"))
    return _numbers(probe, lambda records: records.of(probe), part.defaults.value)


def _of_mechanism(scene: Scene, composition: Any, mechanism: Any, part: Any, name: str) -> _Series | None:
    path, step = scene.path(mechanism), scene.probes.add("step", scene.path(mechanism))

    def probed(kind: str, field: Any, template: Any, repeats: int = 1) -> _Series:
        probe = scene.probes.add("step", path, kind, field)
        return _numbers(step, lambda records: records.of(probe), template, repeats)

    def arrived(columns: slice, template: Any, repeats: int = 1) -> _Series:
        probe = scene.probes.add("arrival", path, "input")
        return _numbers(step, lambda records: records.of(probe)[:, columns], template, repeats)

    # A nested composition updates the input ports of its input nodes once more.
    is_fed = composition is not scene.top and mechanism in composition.get_nodes_by_role(pnl.NodeRole.INPUT)
    columns = dict(input_columns(mechanism) or []) if has_plain_inputs(mechanism) else {}
    shape = value_shape(mechanism)
    value = mechanism.defaults.value if shape is None else np.empty(shape)
    if name == "value" and part is mechanism:
        return probed("state", (*path, "value"), value)
    if name == "value" and isinstance(part, pnl.OutputPort):
        return probed("port", scene.path(part), part.defaults.value)
    if name == "value" and part in columns and not is_fed:
        return arrived(columns[part], part.defaults.value)
    if name == "value" and isinstance(part, pnl.ParameterPort):
        if not is_updated(part):
            return None
        source, parameter = private.modulated_parameter(part)
        if not part.mod_afferents:
            return _constant(step, lambda: np.atleast_1d(scene.reader.peek(source, parameter)))
        if (field := scene.reader.paths.get((id(source), parameter))) is not None:
            return probed("parameter", field, part.defaults.value)
    if own_type(mechanism) not in _KNOWN:
        raise _Unknown
    if part is mechanism.function and name == "value" and shows_function(scene, mechanism):
        return probed("state", (*path, "value"), part.defaults.value, 2)
    role = next(
        (role for role in ("function", "integrator_function") if getattr(mechanism, role, None) is part), None
    )
    if role is not None and (*path, role, name) in scene.state and name.startswith("previous_"):
        return probed("state", (*path, role, name), _stepped_shape(scene, mechanism, part, name))
    if part is not mechanism:
        raise _Unknown
    if name == "variable" and columns:
        # Python mode sets it to the default, and then twice to the input.
        default, twice = mechanism.defaults.variable, arrived(slice(None), mechanism.defaults.variable, 2)
        return _Series(
            step, lambda *occasions: ([default.copy(), *each] for each in twice.values(*occasions))
        )
    if name == "num_executions_before_finished":
        return _steps_so_far(scene, mechanism, step)
    if name == "integrator_function_value":
        field = (*path, "integrator_function", "previous_value")
        return probed("state", field, mechanism.defaults.variable) if field in scene.state else None
    if name in ("auto", "hetero", "matrix") and not mechanism.recurrent_projection.has_learning_projection:
        return _constant(step, lambda: scene.reader.peek(mechanism, name), 3 if name == "matrix" else 2)
    has_test = (
        isinstance(mechanism, pnl.TransferMechanism)
        and (*path, "num_executions_before_finished") in scene.state
    )
    if name in _SET_IN_A_RUN or (name == "termination_measure_value" and has_test):
        raise _Unknown
    return None


def _stepped_shape(scene: Scene, mechanism: Any, function: Any, name: str) -> Any:
    """Something shaped like an integrator's state once it has run."""
    is_like_input = name == "previous_value" and not isinstance(function, pnl.DriftDiffusionIntegrator)
    if is_like_input and not isinstance(function, pnl.DriftOnASphereIntegrator):
        return mechanism.defaults.variable
    return flat(scene.reader.peek(function, name))


def _steps_so_far(scene: Scene, mechanism: Any, step: int) -> _Series:
    """Python mode logs a 0 before the first step, and then the count after each."""
    field = (*scene.path(mechanism), "num_executions_before_finished")
    probe = scene.probes.add("step", field[:-1], "state", field) if field in scene.state else None

    def values(records: Records, occasions: int) -> Iterator[list[Any]]:
        counts = [1] * occasions if probe is None else records.of(probe)[:, 0].astype(int).tolist()
        return ([np.array(0), np.array(1)] if count == 1 else [np.array(count)] for count in counts)

    return _Series(step, values)


def _of_projection(
    scene: Scene, composition: Any, projection: Any, receiver: Any, part: Any, name: str
) -> _Series | None:
    is_weights = (part is projection and name == "matrix") or (
        isinstance(part, pnl.ParameterPort) and name == "value"
    )
    is_signal = part is projection and name in ("value", "variable")
    if not (is_weights or is_signal or name in _SET_IN_A_RUN):
        return None
    is_exit = receiver is composition.output_CIM
    moment, path = ("trial", scene.path(composition)) if is_exit else ("arrival", scene.path(receiver))
    is_fed = composition is not scene.top and is_interface(projection.sender) and not is_exit
    is_learnt = scene.learns and getattr(projection, "has_learning_projection", False)
    is_gate = isinstance(projection.receiver, pnl.OutputPort)
    if (
        is_fed
        or (is_learnt and own_type(projection) != "MappingProjection")
        or isinstance(receiver, pnl.LearningMechanism)
        or is_gate
        or not is_followed(projection)
        or own_type(projection) == "MaskedMappingProjection"
    ):
        raise _Unknown
    event, is_recurrent = scene.probes.add(moment, path), own_type(projection) == "AutoAssociativeProjection"
    if is_signal:
        signals = Signals(scene, lambda port: scene.probes.add(moment, path, "port", scene.path(port)))
        signal = signals.carried(projection) if name == "value" else signals.sent(projection.sender)
        if is_learnt and name == "value":
            signal = _product(
                signals.sent(projection.sender), _weights_probe(scene, projection, "step", path)
            )
        return _numbers(event, signal, wrapped_like(own := getattr(projection.defaults, name), flat(own)))
    if name == "value" and part.name != "matrix":
        raise _Unknown
    # The parameter `matrix` stands for that of the projection's function.
    if is_weights or (part is projection.function and name == "matrix" and not is_recurrent):
        if is_learnt:
            return _weights(scene, projection, "step", path)
        repeats = (3 if name == "matrix" else 2) if is_recurrent else 1
        return _constant(event, lambda: current_matrix(scene.reader, projection), repeats)
    raise _Unknown


def _weights_probe(scene: Scene, projection: Any, moment: str, path: Path) -> int:
    field = (*scene.path(projection), "learnt_matrix")
    if field not in scene.state:
        raise _Unknown
    return scene.probes.add(moment, path, "state", field)


def _weights(scene: Scene, projection: Any, moment: str, path: Path) -> _Series:
    """Weights that are being learnt, at a moment of the node at `path`."""
    probe = _weights_probe(scene, projection, moment, path)
    template = current_matrix(scene.reader, projection)
    return _numbers(scene.probes.add(moment, path), lambda records: records.of(probe), template)


def _product(sent: Signal, weights: int) -> Signal:
    """What a projection carries, where a probe records its weights on each occasion."""

    def value(records: Records) -> Floats:
        rows, matrices = sent(records), records.of(weights)
        product: Floats = rows[:, None] @ matrices.reshape(len(matrices), rows.shape[1], -1)
        return product[:, 0]

    return value


def _numbers(event: int, signal: Signal, template: Any, repeats: int = 1) -> _Series:
    template = pnl.convert_all_elements_to_np_array(template)

    def values(records: Records, occasions: int) -> Iterator[list[Any]]:
        rows = signal(records)
        rows = np.broadcast_to(rows, (occasions, rows.shape[1]))
        if template.dtype == object:
            return ([shaped_like(template, row) for _ in range(repeats)] for row in rows)
        shape = template.shape if template.size == rows.shape[1] else rows.shape[1:]
        return map(list, np.repeat(rows, repeats, axis=0).reshape(occasions, repeats, *shape))

    return _Series(event, values)


def _constant(event: int, read: Callable[[], Any], repeats: int = 1) -> _Series:
    """A value that no run changes. A script's change of it makes a new mirror."""
    value = copy_parameter_value(read())
    return _Series(event, lambda _, occasions: ([value] * repeats for _ in range(occasions)))
