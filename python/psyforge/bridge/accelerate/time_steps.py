"""A trial with Python code in it: PsyNeuLink's scheduler chooses each time step, and psyforge runs it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.accelerate.calls import Call
from psyforge.bridge.convert.compositions import CHOOSER
from psyforge.bridge.mirror.journal import Entry
from psyforge.bridge.mirror.mirror import Mirror
from psyforge.bridge.reader import holders
from psyforge.bridge.values import Floats, flat
from psyforge.errors import Unsupported

if TYPE_CHECKING:
    from psyforge._native import RunAnswer
    from psyforge.bridge.accelerate.runs import Run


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


def trial(run: Run, rows: dict[str, Floats]) -> RunAnswer:
    """Runs a trial as `Composition.execute` does. The answer is that of its last time step."""
    call = run.call
    scheduler, context, nodes = call.scheduler, call.context, list(call.composition.nodes)

    def holds(condition: Any) -> bool:
        return bool(condition.is_satisfied(scheduler=scheduler, context=context))

    def time_step(chosen: set[Any]) -> RunAnswer:
        changed = [each[1:3] for each in runtime_params if each[0] in chosen and holds(each[3])]
        mirror = run.current()
        for path, (value, _) in changed:
            mirror.set(path, value)
        try:
            gates = np.array([[node in chosen for node in nodes]], float)
            answer, launch = mirror.launch(rows | {CHOOSER: gates}, 1, starts_run=False)
            mirror.note(Entry(context.execution_id, launch=launch))
        finally:
            for path, (_, parameter) in changed:
                mirror.set(path, private.get_value(parameter, context))
        return answer

    runtime_params, answer = _runtime_params(call, run.mirror), None
    for node in nodes:
        private.restart_executions(node, context, pnl.TimeScale.TRIAL)
        condition = call.reset_condition(node)
        if (
            condition is not None
            and private.get_value(node.parameters.has_initializers, context)
            and holds(condition)
        ):
            reset(call, node)
    phase, context.execution_phase = context.execution_phase, pnl.ContextFlags.PROCESSING
    run.call_back("call_before_pass")
    passes = 0
    for chosen in scheduler.run(
        call.get("termination_processing"), context=context, skip_trial_time_increment=True
    ):
        if scheduler.get_clock(context).time.pass_ > passes:
            passes += 1
            for node in nodes:
                private.restart_executions(node, context, pnl.TimeScale.PASS)
            run.call_back("call_after_pass")
            run.call_back("call_before_pass")
        run.call_back("call_before_time_step")
        # The scheduler holds its clock, so only a use of its own tells the mirror that time has moved.
        vars(scheduler)
        answer = time_step(chosen)
        run.call_back("call_after_time_step")
    run.call_back("call_after_pass")
    # A callback may have changed the outputs since the last step.
    if answer is None or call.get("call_after_pass") or call.get("call_after_time_step"):
        answer = time_step(set())
    context.execution_phase = phase
    private.advance_clock(scheduler.get_clock(context), pnl.TimeScale.TRIAL)
    return answer
