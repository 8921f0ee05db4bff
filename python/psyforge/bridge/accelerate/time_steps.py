"""A trial with Python code in it: PsyNeuLink's scheduler chooses each time step, and psyforge runs it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.globals.parameters import copy_parameter_value

from psyforge.bridge import private
from psyforge.bridge.accelerate import feeds, live_controllers
from psyforge.bridge.accelerate.calls import Call
from psyforge.bridge.convert.compositions import CHOOSER
from psyforge.bridge.mirror.journal import Entry
from psyforge.bridge.mirror.mirror import Mirror, close_mirrors
from psyforge.bridge.reader import holders
from psyforge.bridge.values import flat, time_scale_name
from psyforge.errors import Error, Unsupported

if TYPE_CHECKING:
    from psyforge._native import RunAnswer
    from psyforge.bridge.accelerate.runs import Run

_STEP, _PASS, _TRIAL = pnl.TimeScale.TIME_STEP, pnl.TimeScale.PASS, pnl.TimeScale.TRIAL


def reset(call: Call, node: Any) -> None:
    """Resets a node, to the values that the call has for it."""
    values = (call.get("reset_stateful_functions_to") or {}).get(node, [None])
    if isinstance(values, dict):
        node.reset(**values, context=call.context)
    else:
        node.reset(*(values if np.iterable(values) else [values]), context=call.context)


def check(call: Call, mirror: Mirror) -> None:
    """Refuses `runtime_params` other than numbers for plain parameters, before the first trial."""
    _runtime_params(call, mirror)


def _runtime_params(call: Call, mirror: Mirror) -> list[tuple[Any, str, Any, Any]]:
    """Each runtime parameter's node, path, value and condition."""
    found, reader = [], mirror.scene.reader
    for node, own in private.parse_runtime_params(call.composition, call.get("runtime_params")).items():
        for name, (value, condition) in own.items():
            owners = [
                each
                for each in (node, getattr(node, "function", None))
                if isinstance(name, str) and hasattr(getattr(each, "parameters", None), name)
            ]
            path = (
                mirror.path_of(holders(owners[0], name)[0])
                if owners and node in call.composition.nodes
                else None
            )
            fits = path is not None and isinstance(value, np.ndarray) and value.dtype.kind in "fiu"
            if (
                path is None
                or not fits
                or value.size != flat(reader.peek(owners[0], name)).size
                or mirror.has_logs
            ):
                raise Unsupported([(node.name, f"`{name}` in `runtime_params`")])
            found.append((node, path, (value, holders(owners[0], name)[0]), condition))
    return found


def trial(run: Run, feed: feeds.Feed) -> Any:
    """Runs a trial as `Composition.execute` does, and gives its results as a table of one row."""
    call = run.call
    scheduler, context, nodes = call.scheduler, call.context, list(call.composition.nodes)
    steps, call.has_begun = _Steps(run, feed), True

    def boundary(scale: Any, side: str) -> None:
        if scale is _STEP and side == pnl.AFTER:
            live_controllers.give_turn(run, scale, side)
        run.call_back(f"call_{side}_{time_scale_name(scale).lower()}")
        if scale is not _STEP or side == pnl.BEFORE:
            live_controllers.give_turn(run, scale, side)

    for node in nodes:
        private.restart_executions(node, context, _TRIAL)
        condition = call.reset_condition(node)
        if (
            condition is not None
            and private.get_value(node.parameters.has_initializers, context)
            and _holds(call, condition)
        ):
            reset(call, node)
    phase, context.execution_phase = context.execution_phase, pnl.ContextFlags.PROCESSING
    if call.controller_refusal is not None and not call.is_simulation:
        # A controller's features read the trial's inputs.
        private.take_inputs(call.composition, feed.for_psyneulink(), context)
        if scheduler.get_clock(context).time.trial == 0:
            live_controllers.give_turn(run, pnl.TimeScale.RUN, pnl.BEFORE)
        live_controllers.give_turn(run, _TRIAL, pnl.BEFORE)
    boundary(_PASS, pnl.BEFORE)
    passes = 0
    chosen_sets = scheduler.run(
        call.get("termination_processing"), context=context, skip_trial_time_increment=True
    )
    # A simulation that begins within a pass leaves out the time steps that are over.
    for _ in range(scheduler.get_clock(context).time.time_step if call.is_simulation else 0):
        next(chosen_sets)
    for chosen in chosen_sets:
        if scheduler.get_clock(context).get_total_times_relative(_PASS, _TRIAL) == passes + 1:
            passes += 1
            for node in nodes:
                private.restart_executions(node, context, _PASS)
            boundary(_PASS, pnl.AFTER)
            boundary(_PASS, pnl.BEFORE)
        boundary(_STEP, pnl.BEFORE)
        # The scheduler holds its clock, so only a use of its own tells the mirror that time has moved.
        vars(scheduler)
        steps.take(chosen)
        boundary(_STEP, pnl.AFTER)
    boundary(_PASS, pnl.AFTER)
    results = steps.results()
    live_controllers.give_turn(run, _TRIAL, pnl.AFTER)
    context.execution_phase = phase
    private.advance_clock(scheduler.get_clock(context), _TRIAL)
    live_controllers.forget_simulations(run)
    return results


def _holds(call: Call, condition: Any) -> bool:
    return bool(condition.is_satisfied(scheduler=call.scheduler, context=call.context))


class _Steps:
    """The time steps of one trial. PsyNeuLink takes over from one that psyforge cannot run."""

    def __init__(self, run: Run, feed: feeds.Feed) -> None:
        self._run, self._feed, self._call = run, feed, run.call
        self._rows = feed.rows(run.mirror.conversion)
        self._runtime_params = _runtime_params(run.call, run.mirror)
        self._answer: RunAnswer | None = None
        self._has_given_inputs = False

    def take(self, chosen: set[Any]) -> None:
        call = self._call
        if call.interruption is None:
            try:
                self._answer = self._launch(chosen)
                return
            except Error as error:
                if not call.may_fall_back:
                    raise
                call.interruption = error
        if not self._has_given_inputs:
            close_mirrors(call.composition)
            private.take_inputs(call.composition, self._feed.for_psyneulink(), call.context)
            self._has_given_inputs = True
        private.execute_time_step(
            call.composition, chosen, call.get("runtime_params"), call.scheduler, call.context
        )

    def results(self) -> Any:
        call = self._call
        # A callback may have changed the outputs since the last step.
        if self._answer is None or call.get("call_after_pass") or call.get("call_after_time_step"):
            self.take(set())
        if call.interruption is not None or self._answer is None:
            call.composition.output_CIM.execute(context=call.context)
            return pnl.convert_to_np_array(
                [copy_parameter_value(call.composition.get_output_values(call.context))]
            )
        self._run.publish(self._answer)
        return self._run.results(self._answer)

    def _launch(self, chosen: set[Any]) -> RunAnswer:
        call = self._call
        changed = [each[1:3] for each in self._runtime_params if each[0] in chosen and _holds(call, each[3])]
        mirror = self._run.current()
        for path, (value, _) in changed:
            mirror.set(path, value)
        try:
            gates = np.array([[node in chosen for node in call.composition.nodes]], float)
            answer, launch = mirror.launch(self._rows | {CHOOSER: gates}, 1, starts_run=False)
            mirror.note(Entry(call.context.execution_id, launch=launch))
        finally:
            for path, (_, parameter) in changed:
                mirror.set(path, private.get_value(parameter, call.context))
        return answer
