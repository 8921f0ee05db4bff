"""Turns the inputs of a PsyNeuLink run into rows for psyforge, and its rows of results back."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from psyneulink.core.components.component import ComponentError

from psyforge.bridge import private
from psyforge.bridge.convert.interfaces import socket_width
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.values import Floats, flat, spell
from psyforge.errors import InputError


class InputMismatch(InputError, ComponentError):  # type: ignore[misc]
    """A wrong input. It is also PsyNeuLink's error for that, so that scripts which catch it still work."""


def rows(composition: Any, conversion: Conversion, inputs: Any) -> dict[str, Floats]:
    """Each input node's rows, from any form that `Composition.run` takes but a function or a generator."""
    conversion.require_support()
    direct = _direct(conversion, inputs) if isinstance(inputs, dict) else None
    if direct is not None:
        return direct
    if not conversion.fed and not inputs:
        return {}
    try:
        parsed, count = private.parse_run_inputs(composition, inputs, conversion.reader.context)
    except ComponentError as error:
        raise InputMismatch(_misfit(conversion, inputs) + str(error)) from None
    direct = _by_port(composition, conversion, parsed)
    if direct is not None:
        return direct
    per_trial = [{node: values[trial] for node, values in parsed.items()} for trial in range(count)]
    variables = [private.interface_inputs(composition, trial) for trial in per_trial]
    return _by_node(
        conversion,
        [np.array([flat(variable[port]) for variable in variables]) for port in range(len(conversion.fed))],
    )


def _ports_of(conversion: Conversion, node: Any) -> list[Any]:
    return [port for port in conversion.fed if port is not None and port.owner is node]


def _misfit(conversion: Conversion, inputs: Any) -> str:
    """Names the first trial whose input is not the size of its node, which PsyNeuLink's message does not."""
    for node, trials in inputs.items() if isinstance(inputs, dict) else ():
        width = sum(socket_width(port) for port in _ports_of(conversion, node))
        if not width or not np.iterable(trials):
            continue
        is_one_trial = width > 1 and all(map(np.isscalar, trials))
        for trial, value in enumerate([trials] if is_one_trial else trials):
            with contextlib.suppress(TypeError, ValueError):
                if np.iterable(value) and (size := flat(value).size) != width:
                    return f"`{node.name}` takes {width} numbers, but has {size} in trial {trial}. "
    return ""


def _direct(conversion: Conversion, inputs: dict[Any, Any]) -> dict[str, Floats] | None:
    """The usual case, arrays for mechanisms of one port, without PsyNeuLink's work on each trial."""
    result = {}
    for node, values in inputs.items():
        path, width = conversion.single_inputs.get(id(node), ((), 0))
        try:
            array = np.array(values)
        except (TypeError, ValueError):
            return None
        # A label is no number, even if it reads as one.
        if not path or array.dtype.kind not in "fiub":
            return None
        # For a nested node, PsyNeuLink takes the rows of a table to be its ports.
        if len(path) > 1 and array.ndim == 2:
            return None
        fits = array.shape[1:] in ((width,), (1, width), (1, 1, width)) or (
            array.ndim < 2 and width in (1, array.size)
        )
        if array.size and not fits:
            return None
        result[spell(path)] = np.ascontiguousarray(array, float).reshape(-1, width)
    return result


def _by_port(composition: Any, conversion: Conversion, parsed: dict[Any, Any]) -> dict[str, Floats] | None:
    """Parsed inputs hold, for each node and trial, a value for each of the node's external ports."""
    columns = {}
    for receiver, (entrance, _) in composition.input_CIM.port_map.items():
        node = receiver.owner
        ports = [port for port in node.input_ports if not port.internal_only]
        values = parsed.get(getattr(node, "composition", node) if node not in parsed else node)
        if values is None or any(len(trial) != len(ports) for trial in values):
            return None
        position = next(position for position, port in enumerate(ports) if port is receiver)
        columns[id(entrance)] = np.array([trial[position] for trial in values], dtype=float).reshape(
            len(values), -1
        )
    return _by_node(conversion, [columns[id(port)] for port in composition.input_CIM.input_ports])


def _by_node(conversion: Conversion, columns: list[Floats]) -> dict[str, Floats]:
    """Joins the columns of the composition's inputs into the rows of the mechanisms that they feed."""
    by_port = {id(port): column for port, column in zip(conversion.fed, columns, strict=True)}
    nodes = {id(port.owner): port.owner for port in conversion.fed if port is not None}
    return {
        spell(conversion.reader.path_of(node) or ()): np.hstack(
            [by_port[id(p)] for p in node.input_ports if id(p) in by_port]
        )
        for node in nodes.values()
    }


def by_trial_and_port(values: Floats, widths: list[int]) -> NDArray[Any]:
    """Rows of results as PsyNeuLink keeps them: one array if all ports are alike, else an array of arrays."""
    if not widths:
        return values[:, :0]
    if len(set(widths)) == 1:
        return values.reshape(len(values), len(widths), widths[0])
    ragged = np.empty((len(values), len(widths)), dtype=object)
    for port, column in enumerate(np.split(values, np.cumsum(widths)[:-1], axis=1)):
        ragged[:, port] = np.fromiter(column, dtype=object, count=len(values))
    return ragged
