"""Converts mechanisms."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert import episodic, generators, layers
from psyforge.bridge.convert.functions import function, has_state
from psyforge.bridge.convert.ports import default_input, input_port, output_port, signal, value_item
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import bind_count, bind_mechanism
from psyforge.bridge.values import Path, Table, flat, own_type

_TRANSFER = """
    clip integrator_function integrator_mode on_resume_integrator_mode termination_comparison_op
    termination_measure termination_threshold
"""
_RECURRENT = f"""
    {_TRANSFER} auto combination_function enable_learning has_recurrent_input_port hetero learning_condition
    learning_mechanism matrix recurrent_projection smoothing_factor
"""
_CONTRASTIVE = f"""
    {_RECURRENT} clamp continuous current_activity current_termination_condition current_termination_threshold
    hidden_size input_size max_passes minus_phase_activity minus_phase_termination_condition
    minus_phase_termination_threshold mode phase_convergence_function phase_convergence_threshold
    phase_execution_count phase_terminated plus_phase_activity plus_phase_termination_condition
    plus_phase_termination_threshold separated target_size
"""
# A plain control mechanism does not search, so the parameters that score an allocation have no effect.
_CONTROL = """
    combine_costs compute_net_outcome compute_reconfiguration_cost modulation objective_mechanism
    outcome_input_ports_option simulation_ids
"""
# The parameters of each mechanism that its conversion takes into account.
_COVERED = {
    "ProcessingMechanism": "",
    "EpisodicMemoryMechanism": "",
    "ExternalMemoryMechanism": "access_condition",
    "ObjectiveMechanism": "",
    "ComparatorMechanism": "sample target",
    "LossMechanism": "loss sample target",
    "PredictionErrorMechanism": "learning_rate sample target",
    "IntegratorMechanism": "reset",
    "TimerMechanism": "finished reset trajectory",
    "DDM": "input_format random_state seed",
    "TransferMechanism": _TRANSFER,
    "RecurrentTransferMechanism": _RECURRENT,
    "LCAMechanism": f"{_RECURRENT} competition",
    "KWTAMechanism": f"{_RECURRENT} average_based inhibition_only k_value ratio threshold",
    "ContrastiveHebbianMechanism": _CONTRASTIVE,
    "ControlMechanism": _CONTROL,
    "GatingMechanism": f"{_CONTROL} gating_allocation",
    "LCControlMechanism": f"{_CONTROL} base_level_gain modulated_mechanisms scaling_factor_gain",
}
# An AGTControlMechanism differs only in its objective mechanism, which is converted as a node of its own.
_RENAMED = {"AGTControlMechanism": "ControlMechanism"}


def mechanism(reader: Reader, live: Any, path: Path) -> Table:
    """A mechanism's table, but for what its composition decides: conditions, inputs and targets."""
    kind = _RENAMED.get(own_type(live) or "", own_type(live) or "")
    reader.locate(live, path)
    if kind not in _COVERED:
        reader.refuse(path, f"the mechanism {type(live).__name__}")
        return {"type": "ProcessingMechanism", "name": live.name}

    ports = input_ports(live)
    rows = [default_input(port) for port in ports]
    table: Table = {"type": kind, "name": live.name}
    if kind == "ContrastiveHebbianMechanism":
        rows = [np.zeros(live.recurrent_size)]
    elif any(row.any() for row in rows):
        table["default_variable"] = [tuple(row.tolist()) for row in rows]
    else:
        table["input_shapes"] = [row.size for row in rows]
    table["input_ports"] = [input_port(reader, port, (*path, port.name)) for port in ports]
    variable = net_input = pnl.convert_all_elements_to_np_array(rows)
    if isinstance(live, pnl.TransferMechanism):
        table |= layers.layer(reader, live, path, variable)
    if (
        isinstance(live, pnl.RecurrentTransferMechanism)
        and flat(live.defaults.value).size != flat(variable).size
    ):
        net_input = live.defaults.value
    table["function"] = function(reader, live.function, (*path, "function"), net_input)
    table |= _particular(reader, live, path, kind)

    measure = getattr(live, "termination_measure", None)
    bind_mechanism(reader, live, path, measure if isinstance(measure, pnl.TimeScale) else None)
    if isinstance(live, pnl.ControlMechanism):
        field = "gating_signals" if kind == "GatingMechanism" else "control_signals"
        table[field] = signals(
            reader, live, path, 1 if kind == "LCControlMechanism" else len(live.defaults.value)
        )
    else:
        table["output_ports"] = [output_port(reader, port, (*path, port.name)) for port in live.output_ports]
    reader.audit(live, path, _COVERED[kind].split())
    return table


def selector(reader: Reader, live: Any, path: Path) -> Table:
    """The table of an EMComposition's selecting node, whose value here is just its input."""
    reader.locate(live, path)
    ports = zip(live.output_ports, episodic.selector_ports(reader, live, path), strict=True)
    return {
        "type": "ProcessingMechanism",
        "name": live.name,
        "input_shapes": [flat(port.defaults.value).size for port in live.input_ports],
        "input_ports": [input_port(reader, port, (*path, port.name)) for port in live.input_ports],
        "function": "Identity",
        "output_ports": [output_port(reader, port, (*path, port.name)) | own for port, own in ports],
    }


def input_ports(live: Any) -> list[Any]:
    """A mechanism's input ports, leaving out any port that only its own recurrent projection reaches."""
    own = (
        [getattr(live, "recurrent_projection", None)]
        if getattr(live, "has_recurrent_input_port", False)
        else None
    )
    return [port for port in live.input_ports if list(port.all_afferents) != own]


def _particular(reader: Reader, live: Any, path: Path, kind: str) -> Table:
    """The fields that only this kind of mechanism has."""
    if kind == "IntegratorMechanism" and not has_state(live.function):
        if np.any(reader.value(live, "reset")) and not reader.has_refused(path):
            reader.refuse(path, "`reset` with a function that does not integrate")
        return {"type": "ProcessingMechanism"}
    if kind == "IntegratorMechanism":
        return reader.numbers(live, ["reset"], path)
    if kind == "TimerMechanism":
        bind_count(reader, live, "finished", path, bool)
        trajectory = function(reader, live.trajectory, (*path, "trajectory"), live.defaults.variable)
        return {"trajectory": trajectory} | reader.numbers(live, ["reset"], path)
    if kind == "DDM" and has_state(live.function):
        reader.locate(live, None, "seed")
        return layers.stepping(reader, live)
    if kind == "DDM":
        return generators.generator(reader, live, path)
    if kind == "LCControlMechanism":
        gains = reader.numbers(live, ["base_level_gain", "scaling_factor_gain"], path)
        # Python mode reads their base values.
        for name in gains:
            reader.locate(live, None, name)
        return gains
    return {}


def signals(reader: Reader, live: Any, path: Path, items: int) -> list[Table]:
    ports = list(live.output_ports)
    for position, port in enumerate(ports):
        if value_item(port) != (position if items == len(ports) else 0):
            reader.refuse((*path, port.name), f"a signal that reads {private.variable_spec(port)!r}")
    return [signal(reader, port, (*path, port.name)) for port in ports]


def can_reset(live: Any, table: Table) -> bool:
    return (
        "integrator_function" in table
        or "initial_value" in table
        or ("function" in table and has_state(live.function))
    )
