"""Converts what a transfer mechanism has around its function."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert.functions import function, noise, part
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import (
    audit_accumulator,
    bind_count,
    bind_integrated,
    bind_matrix,
    bind_parameter,
    current_matrix,
)
from psyforge.bridge.values import Path, Table, flat, own_type, spell, time_scale_name
from psyforge.errors import SimulationWarning

_MOST_EXECUTIONS = 2**31 - 1


def layer(reader: Reader, live: Any, path: Path, variable: Any) -> Table:
    """The fields of a transfer mechanism, whose units are shaped like `variable`."""
    table = reader.numbers(live, ["clip"], path)
    if _shares_recurrent_port(live):
        table["has_recurrent_input_port"] = True
        variable = variable[:1]
    table |= (
        _winners(reader, live, path)
        if isinstance(live, pnl.KWTAMechanism)
        else _transfer(reader, live, path, variable)
    )
    if isinstance(live, pnl.RecurrentTransferMechanism):
        table |= _recurrence(reader, live, path)
        if not live.has_recurrent_input_port:
            reader.mark_inert(live.combination_function)
    if isinstance(live, pnl.ContrastiveHebbianMechanism):
        table |= _phases(reader, live, path)
    elif getattr(live, "has_recurrent_input_port", False):
        both = np.zeros((2, live.recurrent_size))
        table["combination_function"] = part(
            reader, live.combination_function, (*path, "combination_function"), both
        )
    return table


def _shares_recurrent_port(live: Any) -> bool:
    """Whether more than its own weights reach a layer's recurrent input port."""
    has_port = getattr(live, "has_recurrent_input_port", False)
    return has_port and len(live.recurrent_projection.receiver.all_afferents) > 1


def stepping(reader: Reader, live: Any) -> Table:
    table: Table = {"execute_until_finished": bool(reader.value(live, "execute_until_finished"))}
    most = int(min(reader.value(live, "max_executions_before_finished"), _MOST_EXECUTIONS))
    unlimited = most == _MOST_EXECUTIONS and isinstance(live, (pnl.DDM, pnl.LCAMechanism))
    return table if unlimited else table | {"max_executions_before_finished": most}


def _transfer(reader: Reader, live: Any, path: Path, variable: Any) -> Table:
    integrator = live.integrator_function
    table: Table = {"integrator_mode": bool(reader.value(live, "integrator_mode"))}
    if not table["integrator_mode"]:
        table |= noise(reader, integrator, path, variable)
        reader.mark_inert(integrator)
        reader.locate(live, None, "termination_threshold")
        return table

    table["integrator_function"] = function(reader, integrator, (*path, "integrator_function"), variable)
    bind_integrated(reader, live, path)
    return table | _termination(reader, live, path)


def _termination(reader: Reader, live: Any, path: Path) -> Table:
    if table := reader.numbers(live, ["termination_threshold"], path):
        comparison = reader.value(live, "termination_comparison_op")
        names = {operator: name for name, operator in pnl.comparison_operators.items()}
        table |= stepping(reader, live) | _measure(reader, live, path)
        table["termination_comparison_op"] = names.get(comparison, comparison)
    return table


def _measure(reader: Reader, live: Any, path: Path) -> Table:
    measure = getattr(live.termination_measure, "custom_function", live.termination_measure)
    if isinstance(measure, pnl.TimeScale):
        return {"termination_measure": time_scale_name(measure)}
    if own_type(measure) == "Distance" and measure.metric == pnl.MAX_ABS_DIFF:
        return {"termination_measure": "MAX_ABS_DIFF"}
    known = [(max, "MAX"), (np.max, "MAX"), (pnl.max_vs_next, "MAX_VS_NEXT"), (pnl.max_vs_avg, "MAX_VS_AVG")]
    if name := next((name for function, name in known if measure is function), None):
        return {"termination_measure": name}
    value, both = flat(live.defaults.value), private.measure_takes_previous_value(live)
    converted = part(
        reader,
        live.termination_measure,
        (*path, "termination_function"),
        np.array([value] * 2) if both else value,
    )
    return {"termination_function": converted, "termination_uses_previous": both}


def _recurrence(reader: Reader, live: Any, path: Path) -> Table:
    """The recurrent weights.

    If all those between units are equal, they become two parameters that can be swept.
    """
    projection = live.recurrent_projection
    matrix = current_matrix(reader, projection)
    audit_accumulator(reader, projection, path)
    modulators = [each for port in projection.parameter_ports for each in port.mod_afferents]
    if not all(isinstance(each, pnl.LearningProjection) for each in modulators):
        reader.refuse(path, "modulation of the recurrent matrix")
    if modulators:
        reader.locate(projection, path)
        bind_matrix(reader, projection, path)
        return {"matrix": matrix}
    if not np.array_equal(flat(reader.value(projection, "matrix")), matrix.ravel(), equal_nan=True):
        message = (
            f"the new recurrent weights of `{spell(path)}` are not used: PsyNeuLink keeps the first ones"
        )
        warnings.warn(message, SimulationWarning, stacklevel=2)
    diagonal, others = np.diag(matrix), matrix[~np.eye(len(matrix), dtype=bool)]
    if np.any(others != others[:1]):
        return {"matrix": matrix}
    auto = float(diagonal[0]) if np.all(diagonal == diagonal[0]) else diagonal.copy()
    hetero = float(others[0]) if others.size else 0.0
    if isinstance(live, pnl.LCAMechanism):
        return {"self_excitation": auto, "competition": -hetero}
    return {"auto": auto, "hetero": hetero}


def _winners(reader: Reader, live: Any, path: Path) -> Table:
    # Python mode passes its input straight to the function, without noise or an integrator.
    reader.mark_inert(live.integrator_function)
    table = reader.numbers(live, ["k_value", "threshold", "ratio"], path)
    table |= {name: bool(reader.value(live, name)) for name in ("average_based", "inhibition_only")}
    if not reader.value(live, "integrator_mode"):
        return table
    # In a KWTAMechanism, integrator mode only allows a reset and a test for being finished.
    start = flat(reader.value(live.integrator_function, "initializer"))
    return table | {"initial_value": start} | _termination(reader, live, path)


def _phases(reader: Reader, live: Any, path: Path) -> Table:
    table: Table = {
        name: int(getattr(live, name) or 0) for name in ("input_size", "hidden_size", "target_size")
    }
    table |= {"separated": private.has_separate_target(live), "continuous": bool(live.continuous)} | stepping(
        reader, live
    )
    table["clamp"] = "HARD_CLAMP" if live.clamp == pnl.HARD_CLAMP else "SOFT_CLAMP"
    table["mode"] = "SIMPLE_HEBBIAN" if live.mode == pnl.SIMPLE_HEBBIAN else "CONTRASTIVE"
    for phase in ("minus_phase_termination", "plus_phase_termination"):
        table |= reader.numbers(live, [f"{phase}_threshold"], path)
        table[f"{phase}_condition"] = str(reader.value(live, f"{phase}_condition")).upper()
        reader.locate(live, None, f"{phase}_threshold")
    if (
        table["minus_phase_termination_condition"] == "COUNT"
        and table["minus_phase_termination_threshold"] != 1
    ):
        message = f"the minus phase of `{spell(path)}` never ends: PsyNeuLink counts no further than 1 in it"
        warnings.warn(message, SimulationWarning, stacklevel=2)
        table["minus_phase_termination_threshold"] = 2.0 * _MOST_EXECUTIONS
    combination, convergence = live.combination_function, live.phase_convergence_function
    limits = {
        "`combination_function`": getattr(
            getattr(combination, "custom_function", combination), "__self__", None
        )
        is not live,
        "`phase_convergence_function`": getattr(convergence, "metric", None) != pnl.MAX_ABS_DIFF,
    }
    for feature in (feature for feature, found in limits.items() if found):
        reader.refuse(path, feature)
    for name in ("current_activity", "minus_phase_activity", "plus_phase_activity"):
        bind_parameter(reader, live, name, (*path, name))
    bind_count(reader, live, "execution_phase", path, bool)
    bind_count(reader, live, "phase_execution_count", path)
    return table
