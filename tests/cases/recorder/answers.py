"""Runs a case in Python mode, and reads off what a test compares."""

from typing import Any

import numpy as np
import psyneulink as pnl

from . import compositions, inputs
from .names import Names, output_port
from .tables import Table

# Well within any tolerance, and short enough that another machine's maths library seldom shows.
SIGNIFICANT_DIGITS = 12


def record(model: Table) -> Table:
    """The content of a case's JSON file."""
    composition, names = compositions.load(model)
    nodes = input_mechanisms(composition)
    widths = {node.name: sum(port_widths(node)) for node in nodes}
    # A model that can learn does so in every other run.
    learns = "optimizer" in model or any(node["type"] == "LearningMechanism" for node in model["nodes"])
    runs = [
        run(composition, given, names, learn=learns and number % 2 == 0)
        for number, given in enumerate(inputs.runs(model["name"], widths))
    ]

    ports = result_ports(composition)
    chosen = (
        [port for path in model["outputs"] for port in ports_of(path, names)] if "outputs" in model else ports
    )
    for entry in runs:
        entry["results"] = [[trial[ports.index(port)] for port in chosen] for trial in entry["results"]]
    return {
        "outputs": [{"node": port.owner.name, "port": label(port)} for port in chosen],
        "schedule": schedule(composition),
        "runs": runs,
    }


def run(composition: Any, given: dict[str, inputs.Rows], names: Names, *, learn: bool) -> Table:
    entry: Table = {"inputs": given} | ({"learn": True} if learn else {})

    def note_search() -> None:
        if isinstance(controller := composition.controller, pnl.OptimizationControlMechanism):
            values = controller.function.parameters.saved_values.get(composition)
            entry.setdefault("grid_values", []).append(numbers(values))
            entry.setdefault("chosen_allocation", []).append(
                numbers(controller.parameters.value.get(composition))
            )

    def by_port(node: str, row: list[float]) -> list[Any]:
        return np.split(np.array(row, dtype=float), np.cumsum(port_widths(names.nodes[node]))[:-1])

    earlier = len(composition.results)
    rows = {names.nodes[node]: [by_port(node, row) for row in given[node]] for node in given}
    (composition.learn if learn else composition.run)(inputs=rows, call_after_trial=note_search)
    entry["results"] = [[numbers(port) for port in trial] for trial in composition.results[earlier:]]
    return entry


def numbers(value: Any) -> list[float]:
    return [float(f"{number:.{SIGNIFICANT_DIGITS}g}") for number in np.array(value, dtype=float).flat]


def port_widths(mechanism: Any) -> list[int]:
    return [np.shape(port.defaults.variable)[-1] for port in mechanism.input_ports if not port.internal_only]


def input_mechanisms(composition: Any) -> list[Any]:
    """Those that inputs reach, at any depth."""
    return list(dict.fromkeys(port.owner for port in composition._get_input_receivers(type=pnl.PORT)))


def result_ports(composition: Any) -> list[Any]:
    """The mechanisms' ports behind each entry of `results`, through any nested compositions."""

    def origin(interface_port: Any) -> Any:
        sender = interface_port.path_afferents[0].sender
        if not isinstance(sender.owner, pnl.CompositionInterfaceMechanism):
            return sender
        return origin(sender.owner.input_ports[sender.owner.output_ports.index(sender)])

    return [origin(port) for port in composition.output_CIM.input_ports]


def label(port: Any) -> str:
    is_standard = port.name in getattr(port.owner, "standard_output_port_names", ())
    return str(port.name.upper() if is_standard and port.name.islower() else port.name)


def ports_of(path: str, names: Names) -> list[Any]:
    node, rest = names.split(path)
    return [output_port(node, rest[0])] if rest else list(node.output_ports)


def schedule(composition: Any) -> Table:
    sets = [sorted(node.name for node in members) for members in composition.scheduler.consideration_queue]
    nested = [schedule(node) for node in composition.nodes if isinstance(node, pnl.Composition)]
    return {composition.name: sets} | {name: inner for table in nested for name, inner in table.items()}
