"""Converts ports."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert.functions import function, is_identity
from psyforge.bridge.convert.interfaces import is_interface
from psyforge.bridge.convert.readings import readings
from psyforge.bridge.reader import Reader
from psyforge.bridge.releases import release
from psyforge.bridge.state.parameters import bind_parameter
from psyforge.bridge.translate.term import VARIABLE
from psyforge.bridge.values import Floats, Path, Table, flat, own_type
from psyforge.errors import SimulationWarning

# The standard ports that psyforge has under the same names.
_STANDARD = frozenset(
    """
    MEAN variance standard_deviation MAX_VAL MAX_ABS_VAL max_vs_next max_vs_avg DECISION_INDEX
    DECISION_STEPS DECISION_TIME DECISION_OUTCOME MEDIAN SUM SSE MSE DECISION_VARIABLE_ARRAY
    SELECTED_INPUT_ARRAY ACTIVITY_DIFFERENCE
    """.split()  # noqa: SIM905
)
_ELEMENTWISE_NODES = ("ProcessingMechanism", "TransferMechanism", "RecurrentTransferMechanism")
_ELEMENTWISE = (
    "Identity",
    "Linear",
    "Exponential",
    "Logistic",
    "Tanh",
    "ReLU",
    "AdaptiveIntegrator",
    "SimpleIntegrator",
)
_MODULATIONS = {
    pnl.MULTIPLICATIVE: "MULTIPLICATIVE",
    pnl.ADDITIVE: "ADDITIVE",
    pnl.OVERRIDE: "OVERRIDE",
    pnl.DISABLE: "DISABLE",
}


def input_port(reader: Reader, live: Any, path: Path) -> Table:
    reader.locate(live, path)
    table: Table = {"name": live.name} | _arrivals(reader, live, path)
    if live.default_input is not None and any(not is_interface(p.sender) for p in live.path_afferents):
        reader.refuse(path, "`default_input` on a port that has projections")
    if np.ndim(np.squeeze(live.defaults.value)) > 1 and "function" not in table:
        reader.refuse(path, "a port of more than one dimension")
    # An objective mechanism copies the weights and exponents of its ports into its function.
    weighted = ["weight", "exponent"] if isinstance(live.owner, pnl.ObjectiveMechanism) else []
    reader.audit(live, path, ["combine", "internal_only", *weighted])
    return table


def keeps_dimensions(composition: Any) -> bool:
    """Whether Python mode leaves each port of several dimensions in its shape, with all units in one row.

    A compiled mode drops the dimensions of length 1. Python mode keeps them, and some functions act on them.
    """

    def is_one_row(port: Any) -> bool:
        return all(length == 1 for length in np.shape(port.defaults.value)[:-1])

    def is_plain(node: Any) -> bool:
        return (
            own_type(node) in _ELEMENTWISE_NODES
            and own_type(node.function) in _ELEMENTWISE
            and len(node.input_ports) == 1 + bool(getattr(node, "has_recurrent_input_port", False))
        )

    nodes = [node for node in composition.nodes if isinstance(node, pnl.Mechanism)]
    inputs = [port for node in nodes for port in node.input_ports if np.ndim(port.defaults.value) > 1]
    exits = list(composition.output_CIM.input_ports)
    wrapped = [port for port in exits if np.ndim(port.defaults.value) > 1]
    # Earlier releases drop some of these dimensions as they run.
    if release(pnl) < (0, 21):
        return not (inputs or wrapped)
    # A nested composition is checked by itself.
    senders = [
        each.sender.owner for port in wrapped for each in port.path_afferents if not is_interface(each.sender)
    ]
    return (
        all(map(is_one_row, [*inputs, *wrapped]))
        and all(map(is_plain, [*(port.owner for port in inputs), *senders]))
        and (not wrapped or len({np.shape(port.defaults.value) for port in exits}) == 1)
    )


def default_input(live: Any) -> Floats:
    """An input port's value if nothing arrives.

    An EMComposition keeps its field weights in such a port's variable.
    """
    is_constant = (
        live.default_input is not None and flat(live.defaults.variable).size == flat(live.defaults.value).size
    )
    return flat(live.defaults.variable if is_constant else live.defaults.value)


def _arrivals(reader: Reader, live: Any, path: Path) -> Table:
    """How an input port makes its value of what its projections bring."""
    own, projections = live.function, len(live.path_afferents)
    rows = np.atleast_2d(np.array(live.defaults.variable, dtype=float))
    if own_type(own) == "LinearCombination":
        operation = str(reader.value(own, "operation")).upper()
        if operation in ("SUM", "PRODUCT") and all(
            reader.value(own, name) is None for name in ("weights", "exponents")
        ):
            table: Table = {"combine": operation} if operation != "SUM" else {}
            if np.all(reader.value(own, "scale") == 1) and np.all(reader.value(own, "offset") == 0):
                return table
            return table | {"function": function(reader, own, (*path, "function"), rows[:1])}
    if not isinstance(own, pnl.TransformFunction):
        if projections > 1:
            reader.refuse(path, f"{type(own).__name__}, which ignores all but one of the port's projections,")
        if is_identity(reader, own):
            return {}
        converted = function(reader, own, (*path, "function"), rows[0], VARIABLE.at(0))
        return {"variable": tuple(rows[0].tolist()), "function": converted}
    rows = np.resize(rows, (max(projections, 1), rows.shape[1]))
    return {
        "variable": [tuple(row) for row in rows.tolist()],
        "function": function(reader, own, (*path, "function"), rows),
    }


def value_item(live: Any) -> int | None:
    """The item of its owner's value that an output port reads, if that is what it reads."""
    spec, items = private.variable_spec(live), len(live.owner.defaults.value)
    if isinstance(spec, list) and len(spec) == 1:
        spec = spec[0]
    if isinstance(spec, tuple) and len(spec) == 2 and spec[0] == pnl.OWNER_VALUE and isinstance(spec[1], int):
        return spec[1] % items
    return 0 if items == 1 and isinstance(spec, str) and spec == pnl.OWNER_VALUE else None


def output_port(reader: Reader, live: Any, path: Path) -> Table:
    reader.locate(live, path)
    bind_parameter(reader, live, "value", (*path, "value"))
    reader.audit(live, path)
    if _is_standard(live):
        return {"name": live.name}
    fields, variable, source = readings(reader, live, path)
    table: Table = {"name": live.name} | fields
    if not is_identity(reader, live.function):
        table["function"] = function(reader, live.function, (*path, "function"), variable, source)
    return table


def _is_standard(live: Any) -> bool:
    if live.name not in _STANDARD or live.name not in live.owner.standard_output_ports.names:
        return False
    if not live.name.startswith(("DECISION_", "SELECTED_", "ACTIVITY_")) and value_item(live) != 0:
        return False
    custom = getattr(live.function, "custom_function", None)
    return live.name == "DECISION_STEPS" or getattr(custom, "__module__", "").startswith("psyneulink.")


def bare_signal(reader: Reader, live: Any, path: Path) -> Table:
    """A signal without its function. Its `modulates` is filled in once all its targets are converted."""
    reader.locate(live, path)
    bind_parameter(reader, live, "value", (*path, "value"))
    modulation = _MODULATIONS.get(reader.value(live, "modulation"))
    if modulation is None:
        reader.refuse(path, f"the modulation {live.modulation!r}")
    return {"name": live.name, "modulates": [], "modulation": modulation}


def signal(reader: Reader, live: Any, path: Path) -> Table:
    """A control or gating signal."""
    table, transfer = bare_signal(reader, live, path), live.function
    if own_type(transfer) == "TransferWithCosts":
        transfer = reader.value(transfer, "transfer_fct")
    if not is_identity(reader, transfer):
        table["function"] = function(reader, transfer, (*path, "function"), flat(live.defaults.variable))
    return table


def modulation_of(reader: Reader, signal: Any, ports: list[Any]) -> Table:
    """What a signal's table needs for the ports that it reaches."""
    for port in (port for port in ports if _is_narrowed(reader, port, signal)):
        if isinstance(port, pnl.InputPort):
            reader.refuse((port.owner.name,), "an override of several units by one number")
        else:
            message = f"one number overrides each unit of `{port.full_name}`; PsyNeuLink shrinks it to one"
            warnings.warn(message, SimulationWarning, stacklevel=2)
    multiplies = reader.value(signal, "modulation") == pnl.ADDITIVE and any(
        _has_several_addends(reader, port) for port in ports
    )
    return {"modulation": "ADDITIVE_PRODUCT"} if multiplies else {}


def _is_narrowed(reader: Reader, port: Any, signal: Any) -> bool:
    """Whether a signal overrides a port with fewer numbers than it has.

    PsyNeuLink then shrinks the port's value.
    """
    if isinstance(port, pnl.ParameterPort) or reader.value(signal, "modulation") != pnl.OVERRIDE:
        return False
    # A layer's integrator widens its input again, but draws one noise for all the units.
    is_widened = (
        isinstance(port, pnl.InputPort)
        and isinstance(port.owner, pnl.TransferMechanism)
        and reader.value(port.owner, "integrator_mode")
        and not any(map(callable, np.ravel(reader.value(port.owner, "noise"))))
    )
    return not is_widened and flat(signal.defaults.value).size < flat(port.defaults.value).size


def _has_several_addends(reader: Reader, port: Any) -> bool:
    """Whether a port has several additive signals, of which PsyNeuLink adds the product and not the sum."""
    signals = (each.sender for each in port.mod_afferents if isinstance(each.sender, pnl.ControlSignal))
    return [reader.value(each, "modulation") for each in signals].count(pnl.ADDITIVE) > 1
