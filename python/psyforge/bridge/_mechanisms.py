"""Converts mechanisms."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import _ports, _state, _streams
from psyforge.bridge._conditions import time_scale_name
from psyforge.bridge._functions import function, has_state, noise
from psyforge.bridge._reader import Path, Reader, Table, flat, own_type, spell
from psyforge.errors import SimulationWarning

_TRANSFER = """
    clip integrator_function integrator_mode on_resume_integrator_mode termination_comparison_op
    termination_measure termination_threshold
"""
_RECURRENT = f"{_TRANSFER} auto combination_function hetero matrix recurrent_projection smoothing_factor"
# Nothing is searched in these, so what would score an allocation has no effect.
_CONTROL = """
    combine_costs compute_net_outcome compute_reconfiguration_cost modulation objective_mechanism
    outcome_input_ports_option simulation_ids
"""
# The parameters of each mechanism that its conversion takes into account.
_COVERED = {
    "ProcessingMechanism": "",
    "ObjectiveMechanism": "",
    "IntegratorMechanism": "reset",
    "DDM": "random_state seed",
    "TransferMechanism": _TRANSFER,
    "RecurrentTransferMechanism": _RECURRENT,
    "LCAMechanism": f"{_RECURRENT} competition",
    "ControlMechanism": _CONTROL,
    "GatingMechanism": f"{_CONTROL} gating_allocation",
}
_MOST_EXECUTIONS = 2**31 - 1


def mechanism(reader: Reader, live: Any, path: Path) -> Table:
    """A mechanism's table, but for what its composition decides: conditions, inputs and targets."""
    kind = own_type(live)
    reader.locate(live, path)
    if kind not in _COVERED:
        reader.refuse(path, f"the mechanism {type(live).__name__}")
        return {"type": "ProcessingMechanism", "name": live.name}

    rows = [flat(port.defaults.value) for port in live.input_ports]
    variable = pnl.convert_all_elements_to_np_array(rows)
    table: Table = {"type": kind, "name": live.name}
    if any(row.any() for row in rows):
        table["default_variable"] = [tuple(row.tolist()) for row in rows]
    else:
        table["input_shapes"] = [row.size for row in rows]
    table["input_ports"] = [_ports.input_port(reader, port, (*path, port.name)) for port in live.input_ports]
    table["function"] = function(reader, live.function, (*path, "function"), variable)

    if isinstance(live, pnl.TransferMechanism):
        table |= _transfer(reader, live, path, variable)
    if isinstance(live, pnl.RecurrentTransferMechanism):
        table |= _recurrence(reader, live, path)
    if kind == "IntegratorMechanism" and has_state(live.function):
        table |= reader.numbers(live, ["reset"], path)
    elif kind == "IntegratorMechanism":
        table["type"] = "ProcessingMechanism"
        if np.any(reader.value(live, "reset")) and not reader.has_refused(path):
            reader.refuse(path, "`reset` with a function that does not integrate")
    if kind == "DDM" and has_state(live.function):
        table |= _stepping(reader, live)
        reader.locate(live, None, "seed")
    elif kind == "DDM":
        table |= _streams.generator(reader, live, path, with_position=reader.states_positions)

    measure = getattr(live, "termination_measure", None)
    _state.bind_mechanism(reader, live, path, measure if isinstance(measure, pnl.TimeScale) else None)
    if isinstance(live, pnl.ControlMechanism):
        field = "gating_signals" if kind == "GatingMechanism" else "control_signals"
        table[field] = signals(reader, live, path, len(live.defaults.value))
    else:
        table["output_ports"] = [
            _ports.output_port(reader, port, (*path, port.name)) for port in live.output_ports
        ]
    reader.audit(live, path, _COVERED[kind].split())
    return table


def signals(reader: Reader, live: Any, path: Path, items: int) -> list[Table]:
    ports = list(live.output_ports)
    for position, port in enumerate(ports):
        if _ports.value_item(port) != (position if items == len(ports) else 0):
            reader.refuse((*path, port.name), f"a signal that reads {port._variable_spec!r}")
    return [_ports.signal(reader, port, (*path, port.name)) for port in ports]


def can_reset(table: Table) -> bool:
    return "integrator_function" in table or "initializer" in table.get("function", ())


def _stepping(reader: Reader, live: Any) -> Table:
    table: Table = {"execute_until_finished": bool(reader.value(live, "execute_until_finished"))}
    most = int(min(reader.value(live, "max_executions_before_finished"), _MOST_EXECUTIONS))
    unlimited = most == _MOST_EXECUTIONS and isinstance(live, (pnl.DDM, pnl.LCAMechanism))
    return table if unlimited else table | {"max_executions_before_finished": most}


def _transfer(reader: Reader, live: Any, path: Path, variable: Any) -> Table:
    integrator = live.integrator_function
    table: Table = {"integrator_mode": bool(reader.value(live, "integrator_mode"))}
    table |= reader.numbers(live, ["clip"], path)
    if not table["integrator_mode"]:
        table |= noise(reader, integrator, path)
        reader.mark_inert(integrator)
        reader.locate(live, None, "termination_threshold")
        return table

    table["integrator_function"] = function(reader, integrator, (*path, "integrator_function"), variable)
    _state.bind_integrated(reader, live, path)
    if threshold := reader.numbers(live, ["termination_threshold"], path):
        comparison = reader.value(live, "termination_comparison_op")
        names = {operator: name for name, operator in pnl.comparison_operators.items()}
        table |= threshold | _stepping(reader, live)
        table["termination_measure"] = _measure(reader, live.termination_measure, path)
        table["termination_comparison_op"] = names.get(comparison, comparison)
    return table


def _measure(reader: Reader, measure: Any, path: Path) -> str:
    measure = getattr(measure, "custom_function", measure)
    if isinstance(measure, pnl.TimeScale):
        return time_scale_name(measure)
    if own_type(measure) == "Distance" and measure.metric == pnl.MAX_ABS_DIFF:
        return "MAX_ABS_DIFF"
    known = [(max, "MAX"), (np.max, "MAX"), (pnl.max_vs_next, "MAX_VS_NEXT"), (pnl.max_vs_avg, "MAX_VS_AVG")]
    name = next((name for function, name in known if measure is function), None)
    if name is None:
        reader.refuse(path, f"the termination measure {getattr(measure, '__name__', measure)}")
    return name or "MAX"


def _recurrence(reader: Reader, live: Any, path: Path) -> Table:
    """The recurrent weights: as two numbers if they are that regular, so that each can be swept."""
    projection = live.recurrent_projection
    # Python mode goes by the port's own copy, which later changes to the mechanism do not reach.
    kept = reader.value(projection.parameter_ports["matrix"].function, "previous_value")
    matrix = np.array(kept, dtype=float, ndmin=2)
    if not np.array_equal(flat(reader.value(projection, "matrix")), matrix.ravel(), equal_nan=True):
        message = (
            f"the new recurrent weights of `{spell(path)}` are not used: PsyNeuLink keeps the first ones"
        )
        warnings.warn(message, SimulationWarning, stacklevel=2)
    if any(port.mod_afferents for port in projection.parameter_ports):
        reader.refuse(path, "learning or modulation of the recurrent matrix")
    diagonal, others = np.diag(matrix), matrix[~np.eye(len(matrix), dtype=bool)]
    if np.any(others != others[:1]):
        return {"matrix": matrix}
    auto = float(diagonal[0]) if np.all(diagonal == diagonal[0]) else diagonal.copy()
    hetero = float(others[0]) if others.size else 0.0
    if isinstance(live, pnl.LCAMechanism):
        return {"self_excitation": auto, "competition": -hetero}
    return {"auto": auto, "hetero": hetero}
