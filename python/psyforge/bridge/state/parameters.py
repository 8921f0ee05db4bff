"""Ties the values and counts of mechanisms, ports and projections to a simulator's state."""

from __future__ import annotations

from typing import Any

import numpy as np

from psyforge.bridge import private
from psyforge.bridge.reader import Binding, LiveState, Reader, State
from psyforge.bridge.values import Floats, Path, flat, shaped_like, time_scale_name


def bind_parameter(reader: Reader, component: Any, name: str, field: Path, size: int | None = None) -> None:
    """Ties a parameter that holds an array to a field.

    If `size` is given, one number is repeated to fill it.
    """

    def read() -> LiveState:
        value = reader.value(component, name)
        if value is None:
            return {}
        return {field: np.resize(flat(value), size) if size else flat(value)}

    def write(state: State) -> None:
        if field in state:
            numbers = flat(state[field])
            templates = (reader.value(component, name), component.defaults.value, component.defaults.variable)
            fitting = (t for t in templates if t is not None and flat(t).size == numbers.size)
            reader.write(component, name, shaped_like(next(fitting, numbers), numbers))

    reader.bindings.append(Binding([field], read, write))


def bind_use(reader: Reader, integrator: Any) -> None:
    """Marks an integrator as used after a run.

    PsyNeuLink restarts only a used one on a return to integrator mode.
    """

    def write(_: State) -> None:
        if not integrator.execution_count:
            private.count_execution(integrator)

    reader.bindings.append(Binding.write_only(write))


def bind_integrated(reader: Reader, mechanism: Any, path: Path) -> None:
    """Keeps a transfer mechanism's own copy of its integrator's value up to date."""
    field = (*path, "integrator_function", "previous_value")

    def write(state: State) -> None:
        if field in state and state[field].size == flat(mechanism.defaults.variable).size:
            value = shaped_like(mechanism.defaults.variable, state[field])
            reader.write(mechanism, "integrator_function_value", value)

    reader.bindings.append(Binding.write_only(write))


def bind_count(reader: Reader, component: Any, name: str, path: Path, kind: type = int) -> None:
    """Ties a whole number or a truth value to the field of that name at `path`."""
    field = (*path, name)

    def write(state: State) -> None:
        if field in state:
            reader.write(component, name, kind(state[field][0]))

    reader.bindings.append(
        Binding([field], lambda: {field: [int(reader.value(component, name) or 0)]}, write)
    )


def bind_executions(reader: Reader, mechanism: Any, path: Path, name: str, scale: Any) -> None:
    """Ties `execution_count`, or `num_executions` in a time scale, where a port or a condition reads it."""
    field = (*path, f"num_executions_in_{time_scale_name(scale).lower()}")

    def read() -> LiveState:
        counts = reader.value(mechanism, name)
        return {field: counts if name == "execution_count" else private.time_in(counts, scale)}

    def write(state: State) -> None:
        if name == "execution_count":
            reader.write(mechanism, name, np.array(int(state[field][0])))
        else:
            private.set_time_in(reader.value(mechanism, name), scale, int(state[field][0]))

    reader.bindings.append(Binding([field], read, write))


def bind_matrix(reader: Reader, projection: Any, path: Path) -> None:
    """Ties the weights of a projection, where they change as the model runs."""
    field = (*path, "learnt_matrix")

    def write(state: State) -> None:
        if field in state:
            matrix = state[field].reshape(current_matrix(reader, projection).shape)
            write_matrix(reader, projection, matrix, shown=matrix)

    reader.bindings.append(Binding([field], lambda: {field: current_matrix(reader, projection)}, write))


def write_matrix(reader: Reader, projection: Any, matrix: Floats, *, shown: Floats) -> None:
    """Sets the weights that a projection will next use. Until it does, its `matrix` reads as `shown`."""
    port = projection.parameter_ports["matrix"]
    reader.write(projection, "matrix", shown.copy())
    reader.write(port, "value", shown.copy())
    reader.write(port.function, "previous_value", matrix.copy())


def current_matrix(reader: Reader, projection: Any) -> Floats:
    """The weights that Python mode would use: the copy in the matrix's port, where learning accumulates."""
    kept = reader.value(projection.parameter_ports["matrix"].function, "previous_value")
    return np.array(kept, dtype=float, ndmin=2)


def bind_mechanism(reader: Reader, mechanism: Any, path: Path, counted_in: Any) -> None:
    """Ties a mechanism's value and counts. `counted_in` is the time scale that its test counts in, if any."""
    names = ("value_history_1", "num_executions_before_finished", "is_finished_flag", "num_executions")
    previous, iterations, finished, executions = fields = [(*path, name) for name in names]

    def read() -> LiveState:
        state = {field: reader.value(mechanism, field[-1]) for field in (iterations, finished)}
        if history := mechanism.parameters.value.history.get(reader.context.execution_id):
            state[previous] = history[-1]
        if counted_in is not None:
            state[executions] = private.time_in(reader.value(mechanism, "num_executions"), counted_in)
        return state

    def write(state: State) -> None:
        if previous in state and np.isfinite(state[previous]).all():
            # Setting the value next pushes this one into the history.
            reader.write(mechanism, "value", shaped_like(mechanism.defaults.value, state[previous]))
        if iterations in state:
            reader.write(mechanism, iterations[-1], np.array(int(state[iterations][0])))
        if finished in state:
            reader.write(mechanism, finished[-1], bool(state[finished][0]))
        if executions in state:
            private.set_time_in(
                reader.value(mechanism, "num_executions"), counted_in, int(state[executions][0])
            )

    reader.bindings.append(Binding(fields, read, write))
    bind_parameter(reader, mechanism, "value", (*path, "value"))
