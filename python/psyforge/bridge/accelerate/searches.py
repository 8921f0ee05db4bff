"""The compiled evaluations of a controller: a grid search's, and a parameter estimation's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge._results import ControllerRecord
from psyforge.bridge import private
from psyforge.bridge.accelerate import run_inputs
from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.convert import samples
from psyforge.bridge.convert.compositions import Converter, Overrides
from psyforge.bridge.convert.controllers import refuse_dependent_simulations
from psyforge.bridge.convert.functions import function, is_identity
from psyforge.bridge.convert.interfaces import across, is_interface
from psyforge.bridge.convert.model import Conversion, convert_composition
from psyforge.bridge.convert.seeds import has_seed_signal, write_seeds
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.transfer import ADDED_NODE_PREFIX, state_of
from psyforge.bridge.values import Floats, Table, spell

_SEEDER = f"{ADDED_NODE_PREFIX}seeds"
_READ_BY_RESET = (".non_decision_time", ".initializer")


def is_compiled(search: Any, context: Any) -> bool:
    owner = search.owner
    compiled = (
        owner is not None and private.get_value(owner.parameters.comp_execution_mode, context) != "Python"
    )
    return compiled and pnl.ContextFlags.PROCESSING in context.flags


def _rows(controller: Any, conversion: Conversion) -> dict[str, Floats]:
    features = private.get_value(controller.parameters.state_feature_values, conversion.reader.context)
    return run_inputs.rows(controller.agent_rep, conversion, features)


def grid_values(session: Session, search: Any, context: Any) -> tuple[Floats, Floats]:
    """Every allocation, by signal and point, and the net outcome at each."""
    controller = search.owner
    conversion = convert_composition(
        controller.composition, Reader(context.execution_id), Overrides(controller="grid")
    )
    simulator = session.simulator(controller, "grid", conversion)
    # The search comes first in this trial. What the trial then does is thrown away.
    record = simulator.run(_rows(controller, conversion), 1).controllers[-1]
    values = record.grid_values
    assert values is not None
    maximize = conversion.reader.value(search, "direction") == pnl.MAXIMIZE
    if "num_estimates" in conversion.document["controller"]:
        write_seeds(conversion.reader, controller, state_of(simulator, conversion.reader))
    ranked = np.where(np.isnan(values), -np.inf if maximize else np.inf, values)
    return _points(conversion.reader, controller, record), ranked


def _points(reader: Reader, controller: Any, record: ControllerRecord) -> Floats:
    """Every allocation of the last search, by signal and point.

    The seed signal has only the first estimate's seed.
    """
    axes = [samples.latest(reader, iterator) for iterator in controller.function.search_space]
    if has_seed_signal(controller):
        axes[-1] = record.allocations[-1, -1:]
    return np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])


def publish(reader: Reader, controller: Any, record: ControllerRecord) -> None:
    """Leaves what a run's last search found where Python mode would."""
    search = controller.function
    reader.write(controller, "control_allocation", record.allocations[-1][:, None])
    controller.optimal_control_allocation = record.allocations[-1]
    controller.optimal_net_outcome = None
    saved = (
        {"saved_samples": _points(reader, controller, record)} if reader.value(search, "save_samples") else {}
    )
    if record.grid_values is not None:
        best = np.nanmax if reader.value(search, "direction") == pnl.MAXIMIZE else np.nanmin
        saved["saved_values"] = record.grid_values[-1:]
        controller.optimal_net_outcome = best(record.grid_values[-1])
    for name, value in saved.items():
        reader.write(search, name, value)
        reader.write(controller, name, value)


def estimates(session: Session, search: Any, context: Any) -> tuple[Floats, Floats]:
    """Each estimate's seed, and the results by trial, output unit and estimate."""
    controller, reader = search.owner, Reader(context.execution_id)
    converter = Converter(reader, controller.agent_rep, Overrides(controller="none"))
    document = converter.document()
    refuse_dependent_simulations(reader, controller, ())
    seeder = _seeder(converter, controller)
    if seeder is not None and "consideration_queue" not in document:
        reader.refuse((controller.name,), "estimates of a composition that is scheduled in exact time")
    elif seeder is not None:
        document["nodes"].append(seeder)
        document["consideration_queue"].insert(0, [_SEEDER])
    conversion = Conversion(document, reader, converter.fed)

    # An estimator with one estimate has no signal for seeds, and so nothing to search.
    seeds = samples.samples(search.search_space[-1]) if search.search_space else np.zeros(1)
    rows = _rows(controller, conversion)
    grid = {} if seeder is None else {spell((_SEEDER, "function", "intercept")): seeds}
    results = session.simulator(controller, "estimates", conversion, for_sweeps=True).sweep(
        rows,
        grid={**dict(_first_starts(document, rows, ())), **grid},
        rng="own",
        trials=int(reader.value(controller, "num_trials_per_estimate")),
    )
    ports = [results[port].to_numpy() for port in results.data_vars if port != "flagged"]
    values = np.concatenate([port.reshape(-1, *port.shape[-2:]) for port in ports], axis=2)
    return seeds, np.broadcast_to(values, (len(seeds), *values.shape[1:])).transpose(1, 2, 0)


def _first_starts(
    table: Table, rows: dict[str, Floats], within: tuple[str, ...]
) -> Iterator[tuple[str, Floats]]:
    """Each parameter of a reset that a candidate overrides, with the candidate's value.

    A candidate arrives as the input of a control node. The first trial's reset comes before that node has
    run, so it would read the model's own value.
    """
    for node in table["nodes"]:
        path = (*within, node["name"])
        if "nodes" in node:
            yield from _first_starts(node, rows, path)
        elif spell(path) in rows and node.get("function") == {"type": "Identity"}:
            value = rows[spell(path)][0]
            signals = [each for each in node.get("control_signals", []) if each["modulation"] == "OVERRIDE"]
            for target in (
                target for each in signals if "function" not in each for target in each["modulates"]
            ):
                if target.endswith(_READ_BY_RESET) and value.size == 1:
                    yield ".".join(filter(None, [spell(within), target])), value


def _seeder(converter: Converter, controller: Any) -> Table | None:
    """A node that runs first and overrides every seed, as the controller's own signal would."""
    reader = converter.reader
    signals: list[Table] = []
    randomizers = [port for port in controller.output_ports if port.name == pnl.RANDOMIZATION_CONTROL_SIGNAL]
    for projection in (projection for port in randomizers for projection in port.efferents):
        for port, offsets in _reached(projection):
            name = f"seed {len(signals)}"
            if (target := converter.target(port)) is None:
                continue
            signal: Table = {"name": name, "modulates": [spell(target)], "modulation": "OVERRIDE"}
            for offset in (offset for offset in offsets if not is_identity(reader, offset)):
                if "function" in signal:
                    reader.refuse((controller.name,), "more than one function between a signal and a seed")
                signal["function"] = function(reader, offset, (_SEEDER, name, "function"), np.zeros(1))
            signals.append(signal)
    source = {"type": "Linear", "intercept": 0.0}
    table = {"type": "ControlMechanism", "name": _SEEDER, "function": source, "control_signals": signals}
    return table if signals else None


def _reached(projection: Any) -> list[tuple[Any, list[Any]]]:
    """The parameter ports that a projection leads to, each with the functions on the way."""
    own = [] if isinstance(projection, pnl.MappingProjection) else [projection.function]
    if not is_interface(projection.receiver):
        return [(projection.receiver, own)]
    onward = across(projection.receiver).efferents
    return [(port, own + functions) for inner in onward for port, functions in _reached(inner)]
