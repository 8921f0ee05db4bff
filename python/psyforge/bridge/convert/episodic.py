"""Converts the parts that only the two kinds of EMComposition have."""

from __future__ import annotations

import inspect
from typing import Any

import psyneulink as pnl

from psyforge._native import Expr
from psyforge.bridge.convert import generators
from psyforge.bridge.convert.functions import function
from psyforge.bridge.convert.interfaces import Interfaces
from psyforge.bridge.reader import Binding, Reader, State
from psyforge.bridge.translate.functions import Translation
from psyforge.bridge.translate.term import VARIABLE
from psyforge.bridge.values import Path, Table, flat, own_type


def is_selector(live: Any, composition: Any) -> bool:
    """Whether a node is an EMComposition's selector.

    That turns scores into weights and finds the weakest entry.
    """
    return own_type(composition) == "EMComposition" and live is composition.combined_scores_node


def selector_ports(reader: Reader, live: Any, path: Path) -> list[Table]:
    """The selector's output ports. They do the work of its function, which calls a SoftMax from Python."""
    ports = list(live.output_ports)
    softmax = inspect.getclosurevars(live.function.custom_function).nonlocals["softmax_function"]
    place, scores = (*path, ports[0].name, "function"), flat(live.defaults.variable[0])
    # PsyNeuLink calls the SoftMax without a context, and with the gain of the selector's own function.
    shares = function(reader.without_context(), softmax, place, scores)
    if not isinstance(shares["gain"], str):
        shares |= reader.numbers(live.function, ["gain"], place)
    weakest = {
        "type": "UserDefinedFunction",
        "expression": Translation([], Expr.call("argmin", VARIABLE)).text(),
    }

    def write(state: State) -> None:
        items = [state[(*path, port.name, "value")].copy() for port in ports]
        reader.write(live, "value", pnl.convert_all_elements_to_np_array(items))

    reader.bindings.append(Binding.write_only(write))
    return [{"item": 0, "function": shares}, {"item": 1, "function": weakest}]


def storage_mechanism(reader: Reader, live: Any, path: Path) -> Table:
    """A storage mechanism's table, but for what it reads and where it stores that."""
    reader.locate(live, path)
    table: Table = {"type": "EMStorageMechanism", "name": live.name}
    table |= reader.numbers(live, ["decay_rate", "storage_prob", "field_weights"], path)
    return table | generators.generator(reader, live.function, path)


def storage_connections(reader: Reader, interfaces: Interfaces, live: Any, scope: Path) -> Table:
    """The fields that say what a storage mechanism reads and where it stores that."""
    senders = [interfaces.plain_sender(port) for port in live.input_ports]
    if any(sender is None for sender in senders):
        reader.refuse((*scope, live.name), "an input port that does not simply read one output port")
        return {}
    stores = [reader.within(signal.efferents[0].receiver.owner, scope) for signal in live.learning_signals]
    return {
        "fields": [reader.within(sender, scope) for sender in senders],
        "match_projections": stores[: -len(senders)],
        "retrieval_projections": stores[-len(senders) :],
    }
