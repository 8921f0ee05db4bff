"""Converts the state features of a controller."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert.functions import function, is_identity
from psyforge.bridge.convert.interfaces import Interfaces, is_plain, socket_width
from psyforge.bridge.reader import Reader
from psyforge.bridge.translate.term import VARIABLE
from psyforge.bridge.values import Path, Table, flat, own_type

INTEGRATING_CONSTANT = "integrating a constant feature, which PsyNeuLink does at every look,"


def integrates_constant(controller: Any) -> bool:
    given = controller.state_feature_specs
    specs = () if given is None else (spec for spec in given if spec is not None)
    pairs = zip(specs, controller.state_input_ports, strict=False)
    return any(
        pnl.is_numeric(spec) and isinstance(own.function, pnl.IntegratorFunction) for spec, own in pairs
    )


def state_features(reader: Reader, interfaces: Interfaces, live: Any, scope: Path) -> list[Table]:
    """What a controller's simulations give to each port, where that is not the trial's own input."""
    specs = zip(private.feature_targets(live), live.state_feature_specs, strict=False)
    stated = [(port, spec) for port, spec in specs if spec is not None]
    own_ports = {
        id(port): (spec, own) for (port, spec), own in zip(stated, live.state_input_ports, strict=False)
    }
    if integrates_constant(live):
        reader.refuse((*scope, live.name), INTEGRATING_CONSTANT)
    tables: list[Table] = []
    for port in live.agent_rep.external_input_ports_of_all_input_nodes:
        path = (*scope, live.name, f"state_feature_{len(tables)}")
        if id(port) in own_ports:
            table = _feature(reader, interfaces, port, *own_ports[id(port)], path)
        else:
            table = {"value": flat(np.atleast_2d(port.defaults.variable)[0])}
        if table:
            tables.append({"input": reader.within(port, scope)} | table)
    return tables


def _feature(reader: Reader, interfaces: Interfaces, port: Any, spec: Any, own: Any, path: Path) -> Table:
    """A feature for `port`, which the controller reads with its input port `own`."""
    scope = path[:-2]
    table: Table = {}
    if pnl.is_numeric(spec):
        table["value"] = flat(spec)
    elif own.shadow_inputs is not None:
        table |= _shadow(reader, interfaces, port, own, path)
    elif (sender := interfaces.plain_sender(own)) is not None and reader.path_of(sender) is not None:
        table["source"] = reader.within(sender, scope)
    else:
        reader.refuse(path[:-1], f"the state feature `{own.name}`")
    if own_type(own.function) == "LinearCombination":
        reader.audit(own.function, path)
    elif not is_identity(reader, own.function):
        table["function"] = function(
            reader, own.function, (*path, "function"), np.zeros(socket_width(own)), VARIABLE.at(0)
        )
    return table


def _shadow(reader: Reader, interfaces: Interfaces, port: Any, own: Any, path: Path) -> Table:
    """A feature that shadows an input port.

    It also reads the nodes that project there, ignoring their matrices.
    """
    scope, edge = path[:-2], own.owner.composition.input_CIM
    adds_up = own_type(own.function) == "LinearCombination"
    # Any other function takes only the first projection.
    read = interfaces.afferents(own)[: None if adds_up else 1]
    inner = [projection for projection in read if projection.sender.owner is not edge]
    for projection in inner:
        matrix = np.atleast_2d(reader.value(projection, "matrix"))
        if not (is_plain(reader, projection) if len(matrix) == len(matrix.T) else np.all(matrix == 1)):
            reader.refuse(path[:-1], f"a matrix on the way to the state feature `{own.name}`")
    senders = [reader.within(interfaces.source(projection.sender), scope) for projection in inner]
    # The input of a nested composition has the value of the ports that it leads to.
    shadowed = interfaces.sinks(own.shadow_inputs) or [own.shadow_inputs]
    table: Table = {} if port in shadowed else {"shadow": reader.within(shadowed[0], scope)}
    if senders and not adds_up:
        table = {"value": np.zeros(socket_width(own))}
    return table | ({"plus": senders} if senders else {})
