"""Converts how a controller scores a simulation: its outcome and its costs."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.convert.functions import part
from psyforge.bridge.convert.interfaces import Interfaces, is_plain
from psyforge.bridge.reader import Reader
from psyforge.bridge.translate.functions import Untranslatable, translate_call
from psyforge.bridge.translate.term import VARIABLE, Term, infix, items, listed, literal
from psyforge.bridge.values import Path, Table, flat, own_type

_COSTS = {
    "intensity": pnl.CostFunctions.INTENSITY,
    "adjustment": pnl.CostFunctions.ADJUSTMENT,
    "duration": pnl.CostFunctions.DURATION,
}
_OPERATIONS = {pnl.SUM: "+", pnl.PRODUCT: "*"}


def outcome(reader: Reader, interfaces: Interfaces, live: Any, scope: Path) -> Table:
    """The controller's fields that give a simulation's net outcome."""
    ports, path = live.outcome_input_ports, (*scope, live.name)
    projections = [projection for port in ports for projection in port.path_afferents]
    if not projections and len(ports) == 1 and _is_default(reader, live, "compute_net_outcome"):
        return _constant_outcome(reader, live, scope)
    if not projections or not all(is_plain(reader, each) for each in projections):
        reader.refuse(path, "an outcome that does not simply read output ports")
        return {}
    first, *others = (reader.within(interfaces.source(each.sender), scope) for each in projections)
    table: Table = {"objective_mechanism": first} | ({"objective_plus": others} if others else {})

    rows = {
        each: Term(VARIABLE.at(row), np.ones_like(flat(each.sender.defaults.value)))
        for row, each in enumerate(projections)
    }
    values = [_port_value(reader, port, [rows[each] for each in port.path_afferents], path) for port in ports]
    value = values[0] if len(values) == 1 else listed(values)
    if _is_default(reader, live, "compute_net_outcome"):
        if value.size > 1:
            reader.refuse(path, "an outcome of several numbers, which PsyNeuLink cannot rank either,")
        if not others or _operation(reader, ports[0]) == pnl.SUM:
            return table
    cost = Term(VARIABLE.at(len(rows)).at(0), 1.0)
    return table | _translated(reader, live, "compute_net_outcome", [value, cost], path)


def _constant_outcome(reader: Reader, live: Any, scope: Path) -> Table:
    """PsyNeuLink scores every allocation 0 if nothing is monitored. A model must name a port all the same."""
    nodes = (
        node for each in (live.composition, *live.composition.nodes) for node in getattr(each, "nodes", ())
    )
    first = next((node for node in nodes if isinstance(node, pnl.Mechanism)), None)
    if first is None:
        reader.refuse((*scope, live.name), "a controller without an outcome")
        return {}
    net = {"type": "UserDefinedFunction", "expression": "0"}
    return {"objective_mechanism": reader.within(first.output_ports[0], scope), "compute_net_outcome": net}


def _port_value(reader: Reader, port: Any, arrivals: list[Term], owner: Path) -> Term:
    own, path = port.function, (*owner, port.name)
    if own_type(own) not in ("Concatenate", "LinearCombination"):
        reader.refuse(path, f"the function {type(own).__name__} on an outcome")
        return arrivals[0]
    reader.audit(own, path, ["operation"])
    if (operation := _operation(reader, port)) is None:
        return listed([unit for row in arrivals for unit in items(row)], is_list=False)
    return functools.reduce(lambda left, right: infix(left, _OPERATIONS[operation], right), arrivals)


def _operation(reader: Reader, port: Any) -> str | None:
    combines = own_type(port.function) == "LinearCombination"
    return str(reader.value(port.function, "operation")) if combines else None


def total_cost(reader: Reader, live: Any, searched: int, path: Path) -> Table:
    """The field `combine_costs`. Any signal after the `searched` ones sets seeds, and is free."""
    if _is_default(reader, live, "combine_costs"):
        return {}
    costs = items(Term(VARIABLE.at(0), np.ones(searched)))
    free = [literal(0.0)] * (len(live.output_ports) - searched)
    return _translated(reader, live, "combine_costs", [listed(costs + free, is_list=False)], path)


def signal_costs(reader: Reader, signal: Any, path: Path) -> Table:
    enabled, table = reader.value(signal, "cost_options"), {}
    for kind in (kind for kind, option in _COSTS.items() if enabled & option):
        name = f"{kind}_cost_function"
        table[name] = part(reader, reader.value(signal, name), (*path, name), np.zeros(1))
    combination = reader.value(signal, "combine_costs_function")
    if table and own_type(combination) != "Reduce":
        reader.refuse(path, "a `combine_costs_function` other than Reduce")
    elif table:
        reader.audit(combination, (*path, "combine_costs_function"))
    return table


def _is_default(reader: Reader, live: Any, name: str) -> bool:
    return reader.value(live, name) is getattr(type(live).parameters, name).default_value


def _translated(reader: Reader, live: Any, name: str, arguments: list[Term], path: Path) -> Table:
    try:
        expression = translate_call(reader.value(live, name), arguments, {}).text()
    except Untranslatable as error:
        for feature in error.features:
            reader.refuse((*path, name), feature)
        return {}
    return {name: {"type": "UserDefinedFunction", "expression": expression}}
