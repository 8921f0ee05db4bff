"""Ties a scheduler's counters to a simulator's, in both directions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge._reader import Binding, Floats, Path, Reader, Table, spell


def bind_scheduler(reader: Reader, composition: Any, scheduler: Any, path: Path, endings: Any = None) -> None:
    """Ties the counters that outlast a trial. `endings` are the termination conditions in force."""
    _bind_counts(reader, composition, scheduler, path)
    _bind_latest_step(reader, composition, scheduler, path)
    _bind_absolute_time(reader, scheduler, path, endings)


@contextmanager
def within_run(scheduler: Any) -> Iterator[None]:
    """Keeps a run of no trials, which only prepares the real one, from counting as a run."""

    def spare_clock(context: Any) -> Any:
        return type(real_clock(context))()

    real_clock, scheduler.get_clock = scheduler.get_clock, spare_clock
    try:
        yield
    finally:
        del scheduler.get_clock


def end_run(reader: Reader, scheduler: Any) -> None:
    scheduler.get_clock(reader.context)._increment_time(pnl.TimeScale.RUN)


def _bind_counts(reader: Reader, composition: Any, scheduler: Any, path: Path) -> None:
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
        state[field("run", "life")] = [clock.time.run]
        return state | {name: [clock.get_total_times_relative(*pair)] for name, pair in clocks.items()}

    def write(state: Mapping[str, Floats]) -> None:
        scheduler._init_counts(execution_id)
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        for name in calls.keys() & state.keys():
            span, node = calls[name]
            totals[span][node] = int(state[name][0])
        # The outermost run is ending, so its own clock starts again at the next.
        for name, (unit, span) in clocks.items():
            if name in state and (path or span is not scales["run"]):
                for _ in range(int(state[name][0]) - clock.get_total_times_relative(unit, span)):
                    clock._increment_time(unit)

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
        return
    field, time = spell((*path, "steps of absolute time")), scheduler.get_clock(reader.context).time
    step = scheduler._get_absolute_consideration_set_execution_unit(endings)
    origin = min(min(condition.absolute_fixed_points, default=0 * step) for condition in conditions)
    steps = float((max(time.absolute, origin) - origin) / step) if step.magnitude else 0.0
    if not np.isclose(steps, round(steps), rtol=1e-12, atol=1e-6):
        reader.refuse(path, "a change of the conditions on absolute time that leaves the clock between two steps")

    def write(state: Mapping[str, Floats]) -> None:
        time.absolute = int(state[field][0]) * step + origin

    reader.bindings.append(Binding(lambda: {field: [round(steps)]}, write))


def bind_satisfactions(reader: Reader, condition: Any, path: Path) -> None:
    """Ties the count of an `NWhen`."""
    field, execution_id = spell((*path, "satisfactions")), reader.context.execution_id
    if reader.path_of(condition) is not None:
        reader.refuse(path, "one NWhen object in two places, which would share its count,")
    reader.locate(condition, path)

    def write(state: Mapping[str, Floats]) -> None:
        if field in state:
            condition.satisfactions[execution_id] = int(state[field][0])

    reader.bindings.append(Binding(lambda: {field: [condition.satisfactions.get(execution_id, 0)]}, write))


def bind_executions(reader: Reader, node: Any, name: str, span: str) -> None:
    """Ties a mechanism's `execution_count`, or its `num_executions` within a time scale."""
    scale = getattr(pnl.TimeScale, span)

    def field() -> str:
        # The node may be converted after the condition that watches it.
        scope = (reader.path_of(node) or ())[:-1]
        return spell((*scope, f"executions of {node.name} in {span.lower()}"))

    def read() -> Table:
        count = reader.value(node, name)
        return {field(): [count if name == "execution_count" else count._get_by_time_scale(scale)]}

    def write(state: Mapping[str, Floats]) -> None:
        for count in map(int, state.get(field(), ())):
            if name == "execution_count":
                node._increment_execution_count(count - node.execution_count)
            else:
                reader.value(node, name)._set_by_time_scale(scale, count)

    reader.bindings.append(Binding(read, write))
