"""Ties a scheduler's counters to a simulator's, in both directions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge._reader import Binding, Floats, Path, Reader, Table, spell


def bind_scheduler(reader: Reader, composition: Any, scheduler: Any, path: Path) -> None:
    """Ties the counters that outlast a trial."""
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
        return state | {name: [clock.get_total_times_relative(*pair)] for name, pair in clocks.items()}

    def write(state: Mapping[str, Floats]) -> None:
        scheduler._init_counts(execution_id)
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        for name in calls.keys() & state.keys():
            span, node = calls[name]
            totals[span][node] = int(state[name][0])
        # The outermost run has ended, so its own clock starts again at the next.
        for name, (unit, span) in clocks.items():
            if name in state and (path or span is not scales["run"]):
                for _ in range(int(state[name][0]) - clock.get_total_times_relative(unit, span)):
                    clock._increment_time(unit)

    reader.bindings.append(Binding(read, write))
