"""Ties the state of functions to the fields of a simulator's, in both directions."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.reader import Binding, LiveState, Reader, State, holders
from psyforge.bridge.state import memories
from psyforge.bridge.state.parameters import bind_parameter, bind_use
from psyforge.bridge.values import Path, flat

# The state of the integrators that keep more than, or something other than, `previous_value`.
_VARIABLES = {
    "DualAdaptiveIntegrator": ("previous_short_term_avg", "previous_long_term_avg"),
    "DriftOnASphereIntegrator": ("previous_value", "drift_dir"),
    "FitzHughNagumoIntegrator": ("previous_v", "previous_w"),
}
_COSTS = ("intensity", "intensity_cost", "adjustment_cost", "duration_cost", "combined_costs")
_POSTERIOR = ("mu_n", "Lambda_n")
# Parameters that are state, or that only record the last call.
FIELDS = (
    *(name for names in _VARIABLES.values() for name in names),
    *_COSTS,
    *_POSTERIOR,
    *("previous_value", "previous_time", "random_state", "short_term_logistic", "long_term_logistic"),
)


def bind(reader: Reader, live: Any, path: Path, kind: str, variable: Any) -> None:
    if isinstance(live, pnl.IntegratorFunction):
        bind_use(reader, live)
        size = None if kind == "DriftOnASphereIntegrator" else flat(variable).size
        for name in _VARIABLES.get(kind, ["previous_value"]):
            bind_parameter(reader, live, name, (*path, name), size)
        if hasattr(live.parameters, "previous_time"):
            _bind_time(reader, live, path)
    elif isinstance(live, pnl.MemoryFunction):
        memories.bind(reader, live, path, variable)
    elif kind == "MatrixMemory":
        memories.bind_matrix(reader, live, path)
    elif kind in ("TransferWithCosts", "BayesGLM"):
        for name in _COSTS if kind == "TransferWithCosts" else _POSTERIOR:
            bind_parameter(reader, live, name, (*path, name))


def _bind_time(reader: Reader, live: Any, path: Path) -> None:
    """Ties an integrator's time. In `f32`, a simulator keeps a start and a count of steps, to avoid drift."""
    time, steps = (*path, "previous_time"), (*path, "steps")

    def read() -> LiveState:
        now = flat(reader.value(live, "previous_time"))
        return {time: now[:1] if np.all(now == now[0]) else now, steps: [0]}

    def write(state: State) -> None:
        now = state[time] + state.get(steps, 0) * flat(reader.value(live, "time_step_size"))
        before = np.asarray(reader.value(live, "previous_time"))
        reader.write(live, "previous_time", np.resize(now, before.shape) if before.size >= now.size else now)

    reader.bindings.append(
        Binding([time, steps], read, write, holders(live, "previous_time", "time_step_size"))
    )
