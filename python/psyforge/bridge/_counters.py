"""Ties a scheduler's counters to a simulator's, in both directions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge._reader import Binding, Floats, Path, Reader, Table, spell


def bind_scheduler(reader: Reader, composition: Any, scheduler: Any, path: Path, endings: Any = None) -> None:
    """Ties the counters that outlast a trial.

    `endings` are the termination conditions of a call that is under way. A run of no trials has prepared
    that call, so the clock has counted its run already.
    """
    _bind_counts(reader, composition, scheduler, path, runs_ahead=int(endings is not None))
    _bind_latest_step(reader, composition, scheduler, path)
    _bind_absolute_time(reader, scheduler, path, endings)


def _bind_counts(reader: Reader, composition: Any, scheduler: Any, path: Path, runs_ahead: int) -> None:
    execution_id = reader.context.execution_id
    scales = {
        name: getattr(pnl.TimeScale, name.upper()) for name in ("time_step", "pass", "trial", "run", "life")
    }
    spans = ("trial", "run", "life")

    def field(name: str, span: str) -> str:
        return spell((*path, f"{name} in {span}"))

    calls = {
        field(f"calls of {node.name}", span): (scales[span], node)
        for span in spans
        for node in composition.nodes
    }
    clocks = {
        field(unit, span): (scales[unit], scales[span]) for span in spans[1:] for unit in list(scales)[:3]
    }

    def read() -> Table:
        if execution_id not in scheduler.counts_total:
            return {}
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        state = {name: [totals[span][node]] for name, (span, node) in calls.items()}
        state |= {
            field("nodes called", span): [np.count_nonzero([*totals[scales[span]].values()])]
            for span in spans
        }
        state[field("run", "life")] = [clock.time.run - runs_ahead]
        return state | {name: [clock.get_total_times_relative(*pair)] for name, pair in clocks.items()}

    def write(state: Mapping[str, Floats]) -> None:
        scheduler._init_counts(execution_id)
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        # Each simulation on the live state is a run of its own.
        for runs in state.get(field("run", "life"), ()):
            for _ in range(int(runs) + runs_ahead - clock.time.run):
                clock._increment_time(scales["run"])
        for name in calls.keys() & state.keys():
            span, node = calls[name]
            totals[span][node] = int(state[name][0])
        for name, (unit, span) in clocks.items():
            if name in state and path:
                for _ in range(int(state[name][0]) - clock.get_total_times_relative(unit, span)):
                    clock._increment_time(unit)
            elif name in state and span is scales["life"]:
                # The outermost clock stands at the start of the next run, which must stay empty.
                clock.history.total_times[unit] = int(state[name][0])

    reader.bindings.append(Binding(read, write))


def _bind_latest_step(reader: Reader, composition: Any, scheduler: Any, path: Path) -> None:
    execution_id = reader.context.execution_id
    nodes = {spell((*path, f"{node.name} just ran")): node for node in composition.nodes}

    def read() -> Table:
        steps = scheduler.execution_list.get(execution_id) or [()]
        return {name: [node in steps[-1]] for name, node in nodes.items()}

    def write(state: Mapping[str, Floats]) -> None:
        if watched := nodes.keys() & state.keys():
            scheduler.execution_list[execution_id].append({nodes[name] for name in watched if state[name][0]})

    reader.bindings.append(Binding(read, write))


def _bind_absolute_time(reader: Reader, scheduler: Any, path: Path, endings: Any) -> None:
    conditions = scheduler.get_absolute_conditions(endings).values()
    if not conditions:
        reader.stopped_clocks[path] = scheduler
        return
    field, time = spell((*path, "steps of absolute time")), scheduler.get_clock(reader.context).time
    step = scheduler._get_absolute_consideration_set_execution_unit(endings)
    origin = min(min(condition.absolute_fixed_points, default=0 * step) for condition in conditions)
    steps = float((max(time.absolute, origin) - origin) / step) if step.magnitude else 0.0
    if not np.isclose(steps, round(steps), rtol=1e-12, atol=1e-6):
        reader.refuse(
            path, "a change of the conditions on absolute time that leaves the clock between two steps"
        )

    def write(state: Mapping[str, Floats]) -> None:
        time.absolute = int(state[field][0]) * step + origin

    reader.bindings.append(Binding(lambda: {field: [round(steps)]}, write))


def bind_calls_since(reader: Reader, node: Any, owner: Any, path: Path) -> None:
    """Ties the count of an `EveryNCalls` in the composition at `path`, which a reset reads a trial later."""
    field = spell((*path, f"calls of {node.name} since {owner.name}"))
    scheduler = next(each.scheduler for each in owner.compositions if reader.path_of(each) == path)

    def counts() -> Any:
        return scheduler.counts_useable.get(reader.context.execution_id, {}).get(node, {})

    def write(state: Mapping[str, Floats]) -> None:
        if field in state:
            counts()[owner] = int(state[field][0])

    reader.bindings.append(Binding(lambda: {field: [counts().get(owner, 0)]}, write))


def bind_satisfactions(reader: Reader, condition: Any, path: Path) -> None:
    """Ties the count of an `NWhen`."""
    field, execution_id = spell((*path, "satisfactions")), reader.context.execution_id
    reader.locate(condition, path)

    def write(state: Mapping[str, Floats]) -> None:
        if field in state:
            condition.satisfactions[execution_id] = int(state[field][0])

    reader.bindings.append(Binding(lambda: {field: [condition.satisfactions.get(execution_id, 0)]}, write))
