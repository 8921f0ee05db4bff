"""Mechanisms, with their ports and signals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import psyneulink as pnl

from . import functions
from .names import Names, keyword
from .tables import Table, named, typed

MONITOR_FIELDS = ("monitor", "monitor_for_control", "monitor_for_gating")
COSTS = ("intensity", "adjustment", "duration")
LCA_CRITERIA = {"MAX_VS_NEXT": pnl.MAX_VS_NEXT, "MAX_VS_AVG": pnl.MAX_VS_AVG, "MAX_ABS_DIFF": pnl.CONVERGENCE}

# These refer to other nodes or are no argument of a constructor, so they are applied afterwards.
LATER = ("condition", "reset_stateful_function_when", "max_executions_before_finished", "random_state")


def build(table: Table, names: Names, **extra: Any) -> Any:
    """The mechanism that a table describes. What it monitors or modulates must be built already."""
    fields = {key: value for key, value in table.items() if key not in LATER}
    kind, name = fields.pop("type"), fields["name"]
    widths = np.ravel(fields.get("input_shapes", 1))
    width = int(widths[0])
    variable = np.zeros((len(widths), width))
    if "monitor" in fields and typed(fields.get("function", "")).get("type") == "LinearCombination":
        variable = np.zeros_like([names.monitored(path).value for path in fields["monitor"]])
    convert: dict[str, Callable[[Any], Any]] = {
        "function": lambda setting: functions.build(setting, name, variable),
        "integrator_function": lambda setting: functions.build(setting, name, variable),
        "noise": lambda setting: functions.noise(setting, name),
        "matrix": lambda rows: np.array(rows, dtype=float),
        "clip": tuple,
        "modulation": lambda mode: getattr(pnl, mode),
        "input_ports": lambda ports: [input_port(named(port), width) for port in ports],
        "output_ports": lambda ports: [output_port(named(port), name, width) for port in ports],
        "control_signals": lambda signals: [signal(pnl.ControlSignal, s, names.parameter) for s in signals],
        "gating_signals": lambda signals: [signal(pnl.GatingSignal, s, names.gated) for s in signals],
        **dict.fromkeys(MONITOR_FIELDS, lambda paths: [names.monitored(path) for path in paths]),
    }
    fields = {key: convert[key](value) if key in convert else value for key, value in fields.items()}
    if "termination_measure" in fields:
        fields.update(termination(kind, fields.pop("termination_measure")))
    mechanism = getattr(pnl, kind)(**fields, **extra)
    if "max_executions_before_finished" in table:
        mechanism.max_executions_before_finished = table["max_executions_before_finished"]
    return mechanism


def place_state(mechanism: Any, table: Table) -> None:
    """Gives generators and ports the start that the file states."""
    functions.place_streams(mechanism, table)
    # Without this PsyNeuLink refuses to run a port that nothing reaches.
    for port in mechanism.input_ports:
        if not port.path_afferents:
            port.parameters.default_input.set(pnl.DEFAULT_VARIABLE, override=True)
    # Construction also charges each signal, which a duration cost would remember.
    for index, stated in enumerate(table.get("control_signals", [])):
        if "duration_cost_function" in stated:
            integrator = mechanism.control_signals[index].function.duration_cost_fct
            integrator.parameters.previous_value.set(np.zeros(1))
    for stated in map(named, table.get("output_ports", [])):
        if "initial_value" in stated:
            value = np.atleast_1d(np.array(stated["initial_value"], dtype=float))
            mechanism.output_ports[stated["name"]].parameters.value.set(value, override=True)


def termination(kind: str, measure: str) -> Table:
    if hasattr(pnl.TimeScale, measure):
        return {"termination_measure": getattr(pnl.TimeScale, measure)}
    if kind == "LCAMechanism":
        return {"threshold_criterion": LCA_CRITERIA[measure]}
    return {"termination_measure": {"MAX": max}[measure]}


def input_port(port: Table, width: int) -> Any:
    if "combine" in port:
        return {
            pnl.NAME: port["name"],
            pnl.VARIABLE: np.zeros(width),
            pnl.COMBINE: getattr(pnl, port["combine"]),
        }
    return port["name"]


def output_port(port: Table, node: str, width: int) -> Any:
    if not port.keys() & {"item", "function"}:
        return keyword(port["name"])
    specification = {pnl.NAME: port["name"], pnl.VARIABLE: (pnl.OWNER_VALUE, port.get("item", 0))}
    if "function" in port:
        specification[pnl.FUNCTION] = functions.build(port["function"], node, np.zeros(width))
    return specification


def signal(kind: Any, table: Table, find_target: Any) -> Any:
    fields: Table = dict(table, modulates=[find_target(path) for path in table["modulates"]])
    for key in fields:
        if key.endswith("function"):
            fields[key] = functions.build(fields[key], table["name"])
    if "function" in fields:
        fields["transfer_function"] = fields.pop("function")
    if "modulation" in fields:
        fields["modulation"] = getattr(pnl, fields["modulation"])
    if costs := [pnl.CostFunctions[cost.upper()] for cost in COSTS if f"{cost}_cost_function" in fields]:
        fields["cost_options"] = costs
    if len(costs) > 1:
        # The default is meant to add the costs up, but fails when there are several.
        fields["combine_costs_function"] = lambda variable: np.sum(variable).reshape(1)
    return kind(**fields)
