"""Ties a scheduler's counters to a simulator's, in both directions."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.reader import Binding, LiveState, Reader, State
from psyforge.bridge.values import Path


def bind_scheduler(reader: Reader, composition: Any, scheduler: Any, path: Path, endings: Any = None) -> None:
    """Ties the counters that outlast a trial. `endings` are a call's own termination conditions, if any."""
    _bind_counts(reader, composition, scheduler, path)
    _bind_latest_step(reader, composition, scheduler, path)
    _bind_absolute_time(reader, scheduler, path, endings)


def _bind_counts(reader: Reader, composition: Any, scheduler: Any, path: Path) -> None:
    scales = {
        name: getattr(pnl.TimeScale, name.upper()) for name in ("time_step", "pass", "trial", "run", "life")
    }
    spans = ("trial", "run", "life")

    def field(name: str, span: str) -> Path:
        return (*path, f"{name} in {span}")

    calls = {
        field(f"calls of {node.name}", span): (scales[span], node)
        for span in spans
        for node in composition.nodes
    }
    clocks = {
        field(unit, span): (scales[unit], scales[span]) for span in spans[1:] for unit in list(scales)[:3]
    }

    def read() -> LiveState:
        if (execution_id := reader.context.execution_id) not in scheduler.counts_total:
            return {}
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        state = {name: [totals[span][node]] for name, (span, node) in calls.items()}
        state |= {
            field("nodes called", span): [np.count_nonzero([*totals[scales[span]].values()])]
            for span in spans
        }
        state[field("run", "life")] = [clock.time.run]
        return state | {name: [clock.get_total_times_relative(*pair)] for name, pair in clocks.items()}

    def write(state: State) -> None:
        execution_id = reader.context.execution_id
        private.start_counts(scheduler, execution_id)
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        # A controller without `search_statefulness` simulates on the live state, and each simulation counts
        # as a run. The outermost clock has also counted the run that has just ended.
        for runs in state.get(field("run", "life"), ()):
            for _ in range(int(runs) + (not path) - clock.time.run):
                private.advance_clock(clock, scales["run"])
        for name in calls.keys() & state.keys():
            span, node = calls[name]
            totals[span][node] = int(state[name][0])
        for name, (unit, span) in clocks.items():
            if name in state and path:
                for _ in range(int(state[name][0]) - clock.get_total_times_relative(unit, span)):
                    private.advance_clock(clock, unit)
            elif name in state and span is scales["life"]:
                # The outermost clock is already in the next run.
                # Advancing it would count these in that run too.
                clock.history.total_times[unit] = int(state[name][0])

    others = [field("run", "life"), *(field("nodes called", span) for span in spans)]
    reader.bindings.append(Binding([*calls, *clocks, *others], read, write, [scheduler], is_count=True))


def _bind_latest_step(reader: Reader, composition: Any, scheduler: Any, path: Path) -> None:
    nodes = {(*path, f"{node.name} just ran"): node for node in composition.nodes}

    def read() -> LiveState:
        steps = scheduler.execution_list.get(reader.context.execution_id) or [()]
        return {name: [node in steps[-1]] for name, node in nodes.items()}

    # A run's journal gives the list of time steps.
    reader.bindings.append(Binding(nodes, read, lambda _: None, [scheduler]))


def _bind_absolute_time(reader: Reader, scheduler: Any, path: Path, endings: Any) -> None:
    if not scheduler.get_absolute_conditions(endings):
        reader.stopped_clocks[path] = scheduler
        return
    field, step = (*path, "steps of absolute time"), private.absolute_time_step(scheduler, endings)
    origin = time_origin(scheduler, endings)

    def steps() -> float:
        now = scheduler.get_clock(reader.context).time.absolute
        return float((max(now, origin) - origin) / step) if step.magnitude else 0.0

    if not np.isclose(steps(), round(steps()), rtol=1e-12, atol=1e-6):
        reader.refuse(
            path, "a change of the conditions on absolute time that leaves the clock between two steps"
        )

    def write(state: State) -> None:
        scheduler.get_clock(reader.context).time.absolute = int(state[field][0]) * step + origin

    reader.bindings.append(
        Binding([field], lambda: {field: [round(steps())]}, write, [scheduler], is_count=True)
    )


def time_origin(scheduler: Any, endings: Any) -> Any:
    """The absolute time at which a scheduler with conditions on absolute time starts."""
    conditions, step = (
        scheduler.get_absolute_conditions(endings),
        private.absolute_time_step(scheduler, endings),
    )
    return min(min(condition.absolute_fixed_points, default=0 * step) for condition in conditions.values())


def bind_calls_since(reader: Reader, node: Any, owner: Any, path: Path) -> None:
    """Ties the count of an `EveryNCalls`. It outlasts a trial if a reset condition reads it in the next."""
    field = (*path, f"calls of {node.name} since {owner.name}")
    scheduler = next(each.scheduler for each in owner.compositions if reader.path_of(each) == path)

    def counts() -> Any:
        return scheduler.counts_useable.get(reader.context.execution_id, {}).get(node, {})

    def write(state: State) -> None:
        if field in state:
            counts()[owner] = int(state[field][0])

    reader.bindings.append(Binding([field], lambda: {field: [counts().get(owner, 0)]}, write, [scheduler]))


def bind_satisfactions(reader: Reader, condition: Any, path: Path) -> None:
    """Ties the count of an `NWhen`."""
    field = (*path, "satisfactions")
    reader.locate(condition, path)

    def write(state: State) -> None:
        if field in state:
            condition.satisfactions[reader.context.execution_id] = int(state[field][0])

    reader.bindings.append(
        Binding(
            [field], lambda: {field: [condition.satisfactions.get(reader.context.execution_id, 0)]}, write
        )
    )
