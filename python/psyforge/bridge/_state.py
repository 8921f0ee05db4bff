"""Ties PsyNeuLink's state to the fields of a simulator's, in both directions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from psyforge.bridge._reader import (
    Binding,
    Floats,
    Path,
    Reader,
    Table,
    flat,
    shaped_like,
    spell,
    time_scale_name,
)


def bind_parameter(reader: Reader, component: Any, name: str, path: Path, size: int | None = None) -> None:
    """Ties an array to the field at `path`. One number stands for `size` of them."""
    field = spell(path)

    def read() -> Table:
        value = reader.value(component, name)
        if value is None:
            return {}
        return {field: np.resize(flat(value), size) if size else flat(value)}

    def write(state: Mapping[str, Floats]) -> None:
        if field in state:
            templates = (reader.value(component, name), component.defaults.value, component.defaults.variable)
            fitting = (t for t in templates if t is not None and flat(t).size == state[field].size)
            reader.write(component, name, shaped_like(next(fitting, state[field]), state[field]))

    reader.bindings.append(Binding(read, write))


def bind_use(reader: Reader, integrator: Any) -> None:
    """Marks an integrator as used. Only then does a return to integrator mode restart it."""

    def write(_: Mapping[str, Floats]) -> None:
        if not integrator.execution_count:
            integrator._increment_execution_count()

    reader.bindings.append(Binding(dict, write))


def bind_integrated(reader: Reader, mechanism: Any, path: Path) -> None:
    """Keeps a transfer mechanism's own copy of its integrator's value up to date."""
    field = spell((*path, "integrator_function", "previous_value"))

    def write(state: Mapping[str, Floats]) -> None:
        if field in state and state[field].size == flat(mechanism.defaults.variable).size:
            value = shaped_like(mechanism.defaults.variable, state[field])
            reader.write(mechanism, "integrator_function_value", value)

    reader.bindings.append(Binding(dict, write))


def bind_count(reader: Reader, component: Any, name: str, path: Path, kind: type = int) -> None:
    """Ties a whole number or a truth value to the field of that name at `path`."""
    field = spell((*path, name))

    def write(state: Mapping[str, Floats]) -> None:
        if field in state:
            reader.write(component, name, kind(state[field][0]))

    reader.bindings.append(Binding(lambda: {field: [int(reader.value(component, name) or 0)]}, write))


def bind_executions(reader: Reader, mechanism: Any, path: Path, name: str, scale: Any) -> None:
    """Ties `execution_count`, or `num_executions` in a time scale, where an output port reads it."""
    field = spell((*path, f"num_executions_in_{time_scale_name(scale).lower()}"))

    def read() -> Table:
        counts = reader.value(mechanism, name)
        return {field: flat(counts if name == "execution_count" else counts._get_by_time_scale(scale))}

    def write(state: Mapping[str, Floats]) -> None:
        if name == "execution_count":
            reader.write(mechanism, name, np.array(int(state[field][0])))
        else:
            reader.value(mechanism, name)._set_by_time_scale(scale, int(state[field][0]))

    reader.bindings.append(Binding(read, write))


def bind_matrix(reader: Reader, projection: Any, path: Path) -> None:
    """Ties the weights of a projection, where they change as the model runs."""
    field = spell((*path, "learnt_matrix"))

    def write(state: Mapping[str, Floats]) -> None:
        if field in state:
            matrix = state[field].reshape(current_matrix(reader, projection).shape)
            write_matrix(reader, projection, matrix, shown=matrix)

    reader.bindings.append(Binding(lambda: {field: current_matrix(reader, projection)}, write))


def write_matrix(reader: Reader, projection: Any, matrix: Floats, *, shown: Floats) -> None:
    """Sets the weights that a projection will use, and those that its `matrix` shows until then."""
    port = projection.parameter_ports["matrix"]
    reader.write(projection, "matrix", shown.copy())
    reader.write(port, "value", shown.copy())
    reader.write(port.function, "previous_value", matrix.copy())


def current_matrix(reader: Reader, projection: Any) -> Floats:
    """Python mode goes by the copy that the matrix's port keeps, which is where learning accumulates."""
    kept = reader.value(projection.parameter_ports["matrix"].function, "previous_value")
    return np.array(kept, dtype=float, ndmin=2)


def bind_mechanism(reader: Reader, mechanism: Any, path: Path, counted_in: Any) -> None:
    """Ties a mechanism's value and counts. `counted_in` is the time scale that its test counts in, if any."""
    names = ("value_history_1", "num_executions_before_finished", "is_finished_flag", "num_executions")
    previous, iterations, finished, executions = (spell((*path, name)) for name in names)

    def read() -> Table:
        state = {
            iterations: flat(reader.value(mechanism, names[1])),
            finished: flat(reader.value(mechanism, names[2])),
        }
        if history := mechanism.parameters.value.history.get(reader.context.execution_id):
            state[previous] = flat(history[-1])
        if counted_in is not None:
            state[executions] = flat(reader.value(mechanism, names[3])._get_by_time_scale(counted_in))
        return state

    def write(state: Mapping[str, Floats]) -> None:
        if previous in state and np.isfinite(state[previous]).all():
            # Setting the value next pushes this one into the history.
            reader.write(mechanism, "value", shaped_like(mechanism.defaults.value, state[previous]))
        if iterations in state:
            reader.write(mechanism, names[1], np.array(int(state[iterations][0])))
        if finished in state:
            reader.write(mechanism, names[2], bool(state[finished][0]))
        if executions in state:
            reader.value(mechanism, names[3])._set_by_time_scale(counted_in, int(state[executions][0]))

    reader.bindings.append(Binding(read, write))
    bind_parameter(reader, mechanism, "value", (*path, "value"))
