"""Compositions, with their projections, schedulers and controllers."""

from typing import Any

import numpy as np
import psyneulink as pnl

from . import conditions, mechanisms, twins
from .names import Names
from .tables import Table


def load(table: Table) -> tuple[Any, Names]:
    """A case's composition, ready to run, and its nodes by name."""
    names = Names()
    if twin := twins.find(table["name"]):
        composition = twin()
        composition._analyze_graph()
        names.nodes = {
            node.name: node
            for node in (*composition.nodes, *(node for node, _ in composition._get_nested_nodes()))
        }
    else:
        composition = build(table, names)
    prepare(composition, table, names)
    return composition, names


def build(table: Table, names: Names) -> Any:
    """The composition that a table describes. Roles that it does not state are left to PsyNeuLink."""
    for node in table["nodes"]:
        is_nested = node["type"] == "Composition"
        names.nodes[node["name"]] = build(node, names) if is_nested else mechanisms.build(node, names)

    mode = getattr(pnl, table.get("controller_mode", "AFTER"))
    composition = pnl.Composition(name=table["name"], controller_mode=mode)
    objective = names.sender(table["controller"]["objective_mechanism"]) if "controller" in table else None
    scorer = objective if isinstance(objective, pnl.ObjectiveMechanism) else None
    # A controller brings its objective mechanism along.
    for node in table["nodes"]:
        if names.nodes[node["name"]] is not scorer:
            composition.add_node(names.nodes[node["name"]])
    for projection in table.get("projections", []):
        connect(composition, projection, names)
    for key, role in (("inputs", pnl.NodeRole.INPUT), ("outputs", pnl.NodeRole.OUTPUT)):
        for path in table.get(key, []):
            composition.require_node_roles(names.split(path)[0], role)
    if objective is not None:
        source = {"objective_mechanism": scorer} if scorer else {"monitor_for_control": [objective]}
        fields = {key: value for key, value in table["controller"].items() if key != "objective_mechanism"}
        fields["type"] = "OptimizationControlMechanism"
        composition.add_controller(mechanisms.build(fields, names, agent_rep=composition, **source))
    composition._analyze_graph()
    return composition


def connect(composition: Any, table: Table, names: Names) -> None:
    matrix = {"matrix": np.array(table["matrix"], dtype=float)} if "matrix" in table else {}
    composition.add_projection(
        pnl.MappingProjection(**matrix) if matrix else None,
        sender=names.sender(table["sender"]),
        receiver=names.receiver(table["receiver"]),
        feedback=table.get("feedback"),
    )


def prepare(composition: Any, table: Table, names: Names) -> None:
    """Sets conditions and starting state, once nothing more will change the graph or draw."""
    for node in table["nodes"]:
        built = names.nodes[node["name"]]
        if node["type"] == "Composition":
            prepare(built, node, names)
        else:
            mechanisms.place_state(built, node)
        if "condition" in node:
            composition.scheduler.add_condition(built, conditions.build(node["condition"], names))
        if "reset_stateful_function_when" in node:
            built.reset_stateful_function_when = conditions.build(node["reset_stateful_function_when"], names)
    conditions.set_endings(composition, table, names)
    if "controller" in table:
        mechanisms.place_state(composition.controller, table["controller"])
