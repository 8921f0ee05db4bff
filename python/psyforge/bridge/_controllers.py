"""Converts a composition's grid-search controller."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import _state, _streams
from psyforge.bridge._functions import function
from psyforge.bridge._mechanisms import signals
from psyforge.bridge._ports import Interfaces, is_plain
from psyforge.bridge._reader import Path, Reader, Table, flat, own_type, spell

# With one estimate, none of what concerns seeds has an effect.
_COVERED = """
    agent_rep comp_execution_mode initial_seed modulation objective_mechanism outcome_input_ports_option
    random_variables same_seed_for_all_allocations saved_samples saved_values simulation_ids num_estimates
    num_trials_per_estimate state_feature_function
""".split()  # noqa: SIM905
_COSTS = {
    "intensity": pnl.CostFunctions.INTENSITY,
    "adjustment": pnl.CostFunctions.ADJUSTMENT,
    "duration": pnl.CostFunctions.DURATION,
}


def controller(
    reader: Reader, interfaces: Interfaces, composition: Any, scope: Path, *, whole: bool
) -> Table:
    """The controller's table.

    If `whole` is false, PsyNeuLink still decides when it runs, what it is fed and which point wins.
    """
    live = composition.controller
    path = (*scope, live.name)
    if own_type(live) != "OptimizationControlMechanism" or own_type(live.function) != "GridSearch":
        reader.refuse(
            path, f"a controller that is a {type(live).__name__} with {type(live.function).__name__}"
        )
        return {}
    reader.locate(live, path)
    reader.audit(live, path, _COVERED)
    limits = {
        "an `agent_rep` other than its own composition": live.agent_rep is not composition,
        "`num_estimates`": reader.value(live, "num_estimates") is not None,
        "`num_trials_per_estimate`": reader.value(live, "num_trials_per_estimate") not in (None, 1),
        "`max_iterations`": reader.value(live.function, "max_iterations") is not None,
    }
    if whole:
        limits |= _scheduling_limits(reader, composition)
    for feature in (feature for feature, found in limits.items() if found):
        reader.refuse(path, feature)

    tables = signals(reader, live, path, len(live.output_ports))
    for table, port, samples in zip(
        tables, live.output_ports, reader.value(live.function, "search_space"), strict=False
    ):
        table |= {"allocation_samples": flat(list(samples))} | _costs(reader, port, (*path, port.name))
        samples.reset()
    _state.bind_parameter(reader, live, "value", (*path, "value"))
    return {
        "name": live.name,
        "objective_mechanism": _objective(reader, interfaces, live, scope),
        "function": _search(reader, live.function, (*path, "function")) if whole else {"save_values": True},
        "control_signals": tables,
    }


def _scheduling_limits(reader: Reader, composition: Any) -> dict[str, bool]:
    live = composition.controller
    features = live.state_features
    shadowed = all(isinstance(source, str) and source == port for port, source in features.items())
    return {
        "a disabled controller": not composition.enable_controller,
        "`controller_time_scale`": composition.controller_time_scale is not pnl.TimeScale.TRIAL,
        "`controller_condition`": own_type(composition.controller_condition) != "Always",
        "`state_feature_function`": reader.value(live, "state_feature_function") is not None,
        "`state_features` other than the trial's own inputs": not shadowed,
    }


def _objective(reader: Reader, interfaces: Interfaces, live: Any, scope: Path) -> str:
    projections = [projection for port in live.outcome_input_ports for projection in port.path_afferents]
    if (
        len(projections) != 1
        or flat(projections[0].sender.defaults.value).size != 1
        or not is_plain(reader, projections[0])
    ):
        reader.refuse((*scope, live.name), "an outcome that is not one port's one number")
        return ""
    return spell((reader.path_of(interfaces.source(projections[0].sender)) or ())[len(scope) :])


def _search(reader: Reader, live: Any, path: Path) -> Table:
    table: Table = {"direction": str(reader.value(live, "direction")).upper()}
    table |= {
        name: bool(reader.value(live, name))
        for name in ("save_values", "select_randomly_from_optimal_values")
    }
    if table["select_randomly_from_optimal_values"]:
        table |= _streams.generator(reader, live, path, with_position=reader.states_positions)
    return table


def _costs(reader: Reader, signal: Any, path: Path) -> Table:
    enabled, table = reader.value(signal, "cost_options"), {}
    for kind in (kind for kind, flag in _COSTS.items() if enabled & flag):
        name = f"{kind}_cost_function"
        cost = reader.value(signal, name)
        table[name] = function(reader, getattr(cost, "__self__", cost), (*path, name), np.zeros(1))
    combination = reader.value(signal, "combine_costs_function")
    if table and own_type(combination) != "Reduce":
        reader.refuse(path, "`combine_costs_function`")
    elif table:
        reader.audit(combination, (*path, "combine_costs_function"))
    return table
