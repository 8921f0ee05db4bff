"""Converts ports, and finds what lies behind the interfaces of nested compositions."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import _state
from psyforge.bridge._functions import function, is_identity
from psyforge.bridge._reader import Path, Reader, Table, brief, flat, own_type

# The standard ports that psyforge has under the same names.
_STANDARD = frozenset(
    """
    MEAN variance standard_deviation MAX_VAL MAX_ABS_VAL max_vs_next max_vs_avg DECISION_INDEX
    DECISION_STEPS DECISION_TIME DECISION_OUTCOME
    """.split()  # noqa: SIM905
)
_MODULATIONS = {
    pnl.MULTIPLICATIVE: "MULTIPLICATIVE",
    pnl.ADDITIVE: "ADDITIVE",
    pnl.OVERRIDE: "OVERRIDE",
    pnl.DISABLE: "DISABLE",
}


def is_interface(port: Any) -> bool:
    return isinstance(port.owner, pnl.CompositionInterfaceMechanism)


def across(port: Any) -> Any:
    """The port on the other side of an interface."""
    return next(
        pair[pair[0] is port] for pair in port.owner.port_map.values() if any(p is port for p in pair)
    )


def input_port(reader: Reader, live: Any, path: Path) -> Table:
    reader.locate(live, path)
    table: Table = {"name": live.name}
    combination = live.function
    if own_type(combination) == "LinearCombination":
        operation = str(reader.value(combination, "operation")).upper()
        table |= {"combine": operation} if operation != "SUM" else {}
        reader.audit(combination, path, ["operation"])
    elif not is_identity(reader, combination) or len(live.path_afferents) > 1:
        reader.refuse(path, f"the input port function {type(combination).__name__}")
    if live.default_input is not None and any(not is_interface(p.sender) for p in live.path_afferents):
        reader.refuse(path, "`default_input` on a port that has projections")
    if np.ndim(live.defaults.value) > 1:
        reader.refuse(path, "a port of more than one dimension")
    # An objective mechanism copies the weights and exponents of its ports into its function.
    weighted = ["weight", "exponent"] if isinstance(live.owner, pnl.ObjectiveMechanism) else []
    reader.audit(live, path, ["combine", "internal_only", *weighted])
    return table


def value_item(live: Any) -> int | None:
    """The item of its owner's value that an output port reads, if that is what it reads."""
    spec, items = live._variable_spec, len(live.owner.defaults.value)
    if isinstance(spec, list) and len(spec) == 1:
        spec = spec[0]
    if isinstance(spec, tuple) and len(spec) == 2 and spec[0] == pnl.OWNER_VALUE and isinstance(spec[1], int):
        return spec[1] % items
    return 0 if items == 1 and isinstance(spec, str) and spec == pnl.OWNER_VALUE else None


def output_port(reader: Reader, live: Any, path: Path) -> Table:
    reader.locate(live, path)
    _state.bind_parameter(reader, live, "value", (*path, "value"))
    reader.audit(live, path)
    if _is_standard(live):
        return {"name": live.name}
    item = value_item(live)
    if item is None:
        reader.refuse(path, f"an output port that reads {brief(live._variable_spec)}")
        return {"name": live.name, "item": 0}
    table: Table = {"name": live.name, "item": item}
    if not is_identity(reader, live.function):
        variable = flat(live.owner.defaults.value[item])
        whole = isinstance(live._variable_spec, str)
        shaped, source = (variable[None], "[variable]") if whole else (variable, "variable")
        table["function"] = function(reader, live.function, (*path, "function"), shaped, source)
    return table


def _is_standard(live: Any) -> bool:
    if live.name not in _STANDARD or live.name not in [
        *live.owner.standard_output_port_names,
        "DECISION_OUTCOME",
    ]:
        return False
    if not live.name.startswith("DECISION_") and value_item(live) != 0:
        return False
    custom = getattr(live.function, "custom_function", None)
    return live.name == "DECISION_STEPS" or getattr(custom, "__module__", "").startswith("psyneulink.")


def signal(reader: Reader, live: Any, path: Path) -> Table:
    """A control or gating signal, whose `modulates` is filled in once all its targets are converted."""
    reader.locate(live, path)
    _state.bind_parameter(reader, live, "value", (*path, "value"))
    modulation = _MODULATIONS.get(reader.value(live, "modulation"))
    if modulation is None:
        reader.refuse(path, f"the modulation {live.modulation!r}")
    table: Table = {"name": live.name, "modulates": [], "modulation": modulation}
    transfer = live.function
    if own_type(transfer) == "TransferWithCosts":
        transfer = reader.value(transfer, "transfer_fct")
    if not is_identity(reader, transfer):
        table["function"] = function(reader, transfer, (*path, "function"), flat(live.defaults.variable))
    return table


def is_plain(reader: Reader, projection: Any) -> bool:
    """Whether a projection passes its sender's value on unchanged."""
    if not isinstance(projection, pnl.MappingProjection):
        return is_identity(reader, projection.function)
    matrix = np.asarray(reader.value(projection, "matrix"))
    return matrix.ndim == 2 and np.array_equal(matrix, np.eye(len(matrix)))


class Interfaces:
    """Follows the projections of a model through the interfaces of its nested compositions."""

    def __init__(self, reader: Reader, compositions: list[Any]) -> None:
        self._reader = reader
        self._active = {id(projection) for each in compositions for projection in each.projections}
        self._controllers = [each.controller for each in compositions if each.controller is not None]

    def efferents(self, port: Any) -> list[Any]:
        return [projection for projection in port.efferents if id(projection) in self._active]

    def source(self, port: Any) -> Any:
        """The mechanism's port behind an output of a nested composition."""
        while is_interface(port):
            projection = next(p for p in across(port).path_afferents if id(p) in self._active)
            port = self._checked(projection).sender
        return port

    def sinks(self, port: Any) -> list[Any]:
        """The ports that an input of a nested composition leads to. A controller's own are left out."""
        if not is_interface(port):
            return [] if any(port.owner is controller for controller in self._controllers) else [port]
        return [sink for p in self.efferents(across(port)) for sink in self.sinks(self._checked(p).receiver)]

    def _checked(self, projection: Any) -> Any:
        if not is_plain(self._reader, projection):
            self._reader.refuse(
                (projection.name,), "a matrix or a function at the interface of a composition"
            )
        return projection
