"""Converts a composition's controller."""

from __future__ import annotations

from typing import Any

import psyneulink as pnl

from psyforge.bridge.convert import features, generators, samples, scoring, seeds
from psyforge.bridge.convert.conditions import condition
from psyforge.bridge.convert.interfaces import Interfaces
from psyforge.bridge.convert.mechanisms import mechanism, signals
from psyforge.bridge.convert.ports import bare_signal
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import bind_parameter
from psyforge.bridge.values import Path, Table, flat, own_type, time_scale_name

_COVERED = """
    agent_rep comp_execution_mode initial_seed modulation objective_mechanism outcome_input_ports_option
    random_variables same_seed_for_all_allocations saved_samples saved_values simulation_ids num_estimates
    num_trials_per_estimate state_feature_function combine_costs compute_net_outcome search_statefulness
""".split()  # noqa: SIM905


def controller(
    reader: Reader, interfaces: Interfaces, composition: Any, scope: Path, *, whole: bool
) -> Table:
    """The composition's field `controller`, and those that say when that runs.

    If `whole` is false, PsyNeuLink still decides when it runs, what it is fed and which point wins.
    """
    live = composition.controller
    if not isinstance(live, pnl.OptimizationControlMechanism):
        table = _plain(reader, interfaces, live, scope)
    elif own_type(live) == "OptimizationControlMechanism" and own_type(live.function) == "GridSearch":
        table = _searching(reader, interfaces, composition, scope, whole=whole)
    else:
        reader.refuse(
            (*scope, live.name),
            f"a controller that is a {type(live).__name__} with {type(live.function).__name__}",
        )
        table = {}
    if not whole:
        return {"controller": table, "controller_mode": "BEFORE"}
    fields = {"controller": table, "controller_mode": str(composition.controller_mode).upper()}
    if composition.controller_time_scale is not pnl.TimeScale.TRIAL:
        fields["controller_time_scale"] = time_scale_name(composition.controller_time_scale)
    when = composition.controller_condition if composition.enable_controller else pnl.Never()
    if own_type(when) != "Always":
        fields["controller_condition"] = condition(
            reader, when, list(composition.nodes), scope, "controller_condition"
        )
    return fields


def live_controller(reader: Reader, live: Any) -> Table:
    """The same fields for an outermost controller that PsyNeuLink runs. The model has only its signals."""
    reader.locate(live, (live.name,))
    ports = list(live.output_ports)
    table = {
        "type": "ControlMechanism",
        "name": live.name,
        "input_shapes": [flat(port.defaults.value).size for port in ports],
        "function": "Identity",
        "control_signals": [bare_signal(reader, port, (live.name, port.name)) for port in ports],
    }
    return {"controller": table, "controller_condition": {"type": "Never"}}


def _plain(reader: Reader, interfaces: Interfaces, live: Any, scope: Path) -> Table:
    table = mechanism(reader, live, (*scope, live.name))
    if any(interfaces.afferents(port) for port in live.input_ports):
        senders = [interfaces.plain_sender(port) for port in live.input_ports]
        if any(sender is None or reader.path_of(sender) is None for sender in senders):
            reader.refuse(
                (*scope, live.name), "a controller's input port that does not simply read one output port"
            )
        field = "monitor_for_gating" if isinstance(live, pnl.GatingMechanism) else "monitor_for_control"
        table[field] = [reader.within(sender, scope) for sender in senders]
    return table


def _searching(
    reader: Reader, interfaces: Interfaces, composition: Any, scope: Path, *, whole: bool
) -> Table:
    live = composition.controller
    path = (*scope, live.name)
    reader.locate(live, path)
    reader.audit(live, path, _COVERED)
    if reader.value(live.function, "max_iterations") is not None:
        reader.refuse(path, "`max_iterations`")
    table: Table = {"name": live.name} | scoring.outcome(reader, interfaces, live, scope)
    if live.agent_rep is not composition:
        reader.refuse(path, "an `agent_rep` other than its own composition")
    reader.refuse_within(scope, reader.drawing_signals, "drawing samples in another controller's simulations")
    if (trials := reader.value(live, "num_trials_per_estimate")) is not None:
        table["num_trials_per_estimate"] = int(trials)

    tables, space = (
        signals(reader, live, path, len(live.output_ports)),
        reader.value(live.function, "search_space"),
    )
    if seeds.has_seed_signal(live):
        tables.pop()
    for own, port, iterator in zip(tables, live.output_ports, space, strict=False):
        own |= samples.axis(reader, iterator, (*path, port.name))
        own |= scoring.signal_costs(reader, port, (*path, port.name))
    if seeds.has_seed_signal(live):
        table |= seeds.estimates(reader, live, scope)
    table |= scoring.total_cost(reader, live, len(tables), path)
    if not live.defaults.search_statefulness:
        table["search_statefulness"] = False
    if not whole:
        refuse_dependent_simulations(reader, live, scope)
    if (
        whole
        and not reader.has_refused(path)
        and (stated := features.state_features(reader, interfaces, live, scope))
    ):
        table["state_features"] = stated
    bind_parameter(reader, live, "value", (*path, "value"))
    search = _search(reader, live.function, (*path, "function")) if whole else {"save_values": True}
    return table | {"function": search, "control_signals": tables}


def refuse_dependent_simulations(reader: Reader, live: Any, scope: Path) -> None:
    """Refuses state that passes from one simulation to the next, where psyforge only scores the grid."""
    where = "unless the whole composition runs compiled,"
    reader.refuse_within(scope, reader.shared_streams, f"a `SoftMax` that draws in simulations, {where}")
    reader.refuse_within(scope, reader.drawing_signals, f"drawing samples, {where}")
    if not live.defaults.search_statefulness:
        reader.refuse((*scope, live.name), f"`search_statefulness` = False, {where}")


def _search(reader: Reader, live: Any, path: Path) -> Table:
    table: Table = {"direction": str(reader.value(live, "direction")).upper()}
    table |= {
        name: bool(reader.value(live, name))
        for name in ("save_values", "select_randomly_from_optimal_values")
    }
    if table["select_randomly_from_optimal_values"]:
        table |= generators.generator(reader, live, path)
    return table
