"""Ties the values and counts of mechanisms, ports and projections to a simulator's state."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.reader import Binding, LiveState, Reader, State, holders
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
            fitting = (t for t in templates() if t is not None and flat(t).size == numbers.size)
            value = shaped_like(next(fitting, numbers), numbers)
            # Setting the value of a mechanism that has not run would push the one before out of its history.
            is_idle = isinstance(component, pnl.Mechanism) and _is_same(reader.peek(component, name), value)
            if not is_idle:
                reader.write(component, name, value)

    def templates() -> Iterator[Any]:
        if name == "value" and (shape := value_shape(component)) is not None:
            yield np.empty(shape)
        # A reset can leave a layer's integrator in another shape than its steps give it.
        if name == "previous_value" and isinstance(getattr(component, "owner", None), pnl.TransferMechanism):
            yield component.defaults.variable
        # A reset wraps an integrating mechanism's value in one more dimension, until its next step.
        owner = component.owner if isinstance(component, pnl.OutputPort) else component
        if name == "value" and isinstance(owner, pnl.IntegratorMechanism):
            yield component.defaults.value
        yield reader.value(component, name)
        yield component.defaults.value
        yield component.defaults.variable

    reader.bindings.append(Binding([field], read, write, holders(component, name)))


def _is_same(before: Any, now: Any) -> bool:
    return (
        isinstance(before, np.ndarray)
        and before.shape == now.shape
        and np.array_equal(flat(before), flat(now))
    )


def value_shape(component: Any) -> tuple[int, ...] | None:
    """The shape of a component's value once it has run, if that can differ from its shape before."""
    return (4, 1) if isinstance(component, pnl.LCControlMechanism) else None


def bind_use(reader: Reader, integrator: Any) -> None:
    """Marks an integrator as used after a run.

    PsyNeuLink restarts only a used one on a return to integrator mode.
    """

    def write(_: State) -> None:
        if not integrator.execution_count:
            private.count_execution(integrator)

    reader.bindings.append(Binding.write_only(write, holders=holders(integrator, "execution_count")))


def bind_integrated(reader: Reader, mechanism: Any, path: Path) -> None:
    """Keeps a transfer mechanism's own copy of its integrator's value up to date."""
    field = (*path, "integrator_function", "previous_value")

    def write(state: State) -> None:
        if field in state and state[field].size == flat(mechanism.defaults.variable).size:
            value = shaped_like(mechanism.defaults.variable, state[field])
            reader.write(mechanism, "integrator_function_value", value)

    reader.bindings.append(Binding.write_only(write, holders=holders(mechanism, "integrator_function_value")))


def bind_count(
    reader: Reader, component: Any, name: str, path: Path, kind: Callable[[Any], Any] = int
) -> None:
    """Ties a whole number or a truth value to the field of that name at `path`."""
    field = (*path, name)

    def write(state: State) -> None:
        if field in state:
            reader.write(component, name, kind(state[field][0]))

    reader.bindings.append(
        Binding(
            [field],
            lambda: {field: [int(reader.value(component, name) or 0)]},
            write,
            holders(component, name),
        )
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

    reader.bindings.append(Binding([field], read, write, holders(mechanism, name), is_count=True))


def bind_matrix(reader: Reader, projection: Any, path: Path) -> None:
    """Ties the weights of a projection, where they change as the model runs."""
    field = (*path, "learnt_matrix")

    def write(state: State) -> None:
        before = current_matrix(reader, projection)
        matrix = state[field].reshape(before.shape) if field in state else before
        # A masked projection that has never been used shows other weights than it will start from.
        if field in state and (projection.has_learning_projection or not np.array_equal(matrix, before)):
            write_matrix(reader, projection, matrix, shown=matrix)

    reader.bindings.append(
        Binding(
            [field], lambda: {field: current_matrix(reader, projection)}, write, matrix_holders(projection)
        )
    )


def matrix_holders(projection: Any) -> list[Any]:
    """The parameters that each keep a copy of a projection's weights."""
    port = projection.parameter_ports["matrix"]
    own = [name for name in ("matrix", "auto", "hetero") if hasattr(projection.parameters, name)]
    copies = holders(projection.function, "matrix") + holders(port, "value")
    return holders(projection, *own) + copies + holders(port.function, "previous_value")


def write_matrix(reader: Reader, projection: Any, matrix: Floats, *, shown: Floats) -> None:
    """Sets the weights that a projection will next use. Until it does, its `matrix` reads as `shown`."""
    port = projection.parameter_ports["matrix"]
    reader.write(projection, "matrix", shown.copy())
    reader.write(port, "value", matrix.copy())
    reader.write(port.function, "previous_value", matrix.copy())


def current_matrix(reader: Reader, projection: Any) -> Floats:
    """The weights that Python mode would use: the copy in the matrix's port, where learning accumulates."""
    kept = reader.value(projection.parameter_ports["matrix"].function, "previous_value")
    return np.array(kept, dtype=float, ndmin=2)


def audit_accumulator(reader: Reader, projection: Any, path: Path) -> None:
    """Refuses a matrix's port that changes the weights by itself, whenever the projection is used."""
    accumulator = projection.parameter_ports["matrix"].function
    for name, neutral in {"rate": 1, "increment": 0, "noise": 0}.items():
        # In a context, `increment` holds the last learning signal, which is not applied again.
        source = reader.without_context() if name == "increment" else reader
        value = source.value(accumulator, name) if hasattr(accumulator.parameters, name) else None
        if value is not None and not np.all(value == neutral):
            reader.refuse(path, f"a matrix whose port has its own `{name}`")


def bind_mechanism(reader: Reader, mechanism: Any, path: Path, counted_in: Any) -> None:
    """Ties a mechanism's value and counts. `counted_in` is the time scale that its test counts in, if any."""
    previous, executions = (*path, "value_history_1"), (*path, "num_executions")

    def read_history() -> LiveState:
        history = mechanism.parameters.value.history.get(reader.context.execution_id)
        return {previous: history[-1]} if history else {}

    def write_history(state: State) -> None:
        if previous in state and np.isfinite(state[previous]).all():
            # Setting the second pushes the first into the history.
            for field in (previous, (*path, "value")):
                reader.write(mechanism, "value", shaped_like(mechanism.defaults.value, state[field]))

    def read_executions() -> LiveState:
        return {executions: private.time_in(reader.value(mechanism, "num_executions"), counted_in)}

    def write_executions(state: State) -> None:
        if executions in state:
            private.set_time_in(
                reader.value(mechanism, "num_executions"), counted_in, int(state[executions][0])
            )

    reader.bindings.append(Binding([previous], read_history, write_history, holders(mechanism, "value")))
    bind_parameter(reader, mechanism, "value", (*path, "value"))
    bind_count(reader, mechanism, "num_executions_before_finished", path, lambda count: np.array(int(count)))
    bind_count(reader, mechanism, "is_finished_flag", path, bool)
    if counted_in is not None:
        counts = holders(mechanism, "num_executions")
        reader.bindings.append(
            Binding([executions], read_executions, write_executions, counts, is_count=True)
        )
