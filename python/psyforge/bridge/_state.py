"""Ties PsyNeuLink's state to the fields of a simulator's, in both directions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.globals.utilities import SeededRandomState

from psyforge.bridge._reader import Binding, Floats, Path, Reader, Table, flat, shaped_like, spell

_TWISTER_WORDS = 624
# Building a model draws a few numbers; a stream that has gone further than this is copied whole.
_MOST_TWISTS = 4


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


def bind_time(reader: Reader, function: Any, path: Path) -> None:
    """Ties a diffusion's time, part of which `f32` keeps as a count of steps."""
    time, steps = spell((*path, "previous_time")), spell((*path, "steps"))

    def write(state: Mapping[str, Floats]) -> None:
        elapsed = state.get(steps, 0.0) * flat(reader.value(function, "time_step_size"))
        reader.write(function, "previous_time", state[time] + elapsed)

    reader.bindings.append(
        Binding(lambda: {time: flat(reader.value(function, "previous_time"))[:1], steps: [0]}, write)
    )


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


def bind_scheduler(reader: Reader, composition: Any, scheduler: Any, path: Path) -> None:
    """Ties the counters that outlast a trial."""
    execution_id = reader.context.execution_id
    scales = {
        name: getattr(pnl.TimeScale, name.upper()) for name in ("time_step", "pass", "trial", "run", "life")
    }
    spans = ("trial", "run", "life")

    def field(name: str, span: str) -> str:
        return spell((*path, f"{name} in {span}"))

    calls = {
        field(f"calls of {node.name}", span): (scales[span], node)
        for span in spans
        for node in composition.nodes
    }
    clocks = {
        field(unit, span): (scales[unit], scales[span]) for span in spans[1:] for unit in list(scales)[:3]
    }

    def read() -> Table:
        if execution_id not in scheduler.counts_total:
            return {}
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        state = {name: [totals[span][node]] for name, (span, node) in calls.items()}
        state |= {
            field("nodes called", span): [np.count_nonzero([*totals[scales[span]].values()])]
            for span in spans
        }
        return state | {name: [clock.get_total_times_relative(*pair)] for name, pair in clocks.items()}

    def write(state: Mapping[str, Floats]) -> None:
        scheduler._init_counts(execution_id)
        clock, totals = scheduler.get_clock(execution_id), scheduler.counts_total[execution_id]
        for name in calls.keys() & state.keys():
            span, node = calls[name]
            totals[span][node] = int(state[name][0])
        # The outermost run has ended, so its own clock starts again at the next.
        for name, (unit, span) in clocks.items():
            if name in state and (path or span is not scales["run"]):
                for _ in range(int(state[name][0]) - clock.get_total_times_relative(unit, span)):
                    clock._increment_time(unit)

    reader.bindings.append(Binding(read, write))


def generator(reader: Reader, component: Any, path: Path, *, with_position: bool) -> Table:
    """The fields `seed` and `random_state` of a random component. Also ties its stream."""
    seed = int(flat(reader.value(component, "seed"))[0])
    stream = _live_stream(reader, component, seed)
    reader.locate(component, (*path, "seed"), "seed")
    prefix, last_seed = spell((*path, "random_state")) + ".", spell((*path, "modulated_seed"))
    is_twister = isinstance(stream, np.random.RandomState)
    if own_stream := type(stream).__name__ in ("SeededRandomState", "_SeededPhilox"):
        export, restore = (_twister_fields, _set_twister) if is_twister else (_philox_fields, _set_philox)

        def read() -> Table:
            return {prefix + name: value for name, value in export(stream).items()} | {
                last_seed: stream.used_seed
            }

        def write(state: Mapping[str, Floats]) -> None:
            copy = type(stream)([int(state[last_seed][0])] if last_seed in state else stream.used_seed)
            restore(copy, {name: state[prefix + name] for name in export(stream)})
            reader.write(component, "random_state", copy)

        reader.bindings.append(Binding(read, write))
    else:
        reader.refuse(path, f"the generator {type(stream).__name__}")
    start: Table = {"algorithm": "MT19937" if is_twister else "PHILOX"}
    if own_stream and is_twister and with_position:
        start |= _twister_position(stream, seed)
    return {"seed": float(seed), "random_state": start}


def _live_stream(reader: Reader, component: Any, seed: int) -> Any:
    # The parameter's getter would restart a stream whose seed is modulated.
    streams = component.parameters.random_state.values
    stream = streams.get(reader.context.execution_id, streams.get(None))
    if stream is None:
        return SeededRandomState([seed])
    port = getattr(component.parameters.seed, "port", None)
    restarts = getattr(stream, "used_seed", [seed]) != [seed] and not (
        port is not None and port.mod_afferents
    )
    return type(stream)([seed]) if restarts else stream


def _twister_position(stream: Any, seed: int) -> Table:
    """Where the stream stands from its seed, if that is near; a file reads better so than with 624 words."""
    _, words, position, has_normal, normal = stream.get_state()
    fresh = np.random.RandomState([seed])
    for twists in range(_MOST_TWISTS):
        if np.array_equal(fresh.get_state()[1], words):  # type: ignore[index]
            drawn = (twists - 1) * _TWISTER_WORDS + position
            return {"position": drawn} | ({"kept_normal": normal} if has_normal else {})
        fresh.bytes(4 * _TWISTER_WORDS)
    return {}


def _twister_fields(stream: Any) -> Table:
    _, words, position, has_normal, normal = stream.get_state()
    return {"words": words, "position": [position], "has_normal": [has_normal], "normal": [normal]}


def _set_twister(stream: Any, fields: Mapping[str, Floats]) -> None:
    position, has_normal = int(fields["position"][0]), int(fields["has_normal"][0])
    stream.set_state(
        ("MT19937", fields["words"].astype(np.uint32), position, has_normal, fields["normal"][0])
    )


def _halves(words: Any) -> Any:
    return np.array(words, dtype="<u8").view("<u4")


def _wholes(halves: Floats) -> Any:
    return halves.astype("<u4").view("<u8")


def _philox_fields(stream: Any) -> Table:
    state = stream.bit_generator.state
    return {
        "key": _halves(state["state"]["key"]),
        "counter": _halves(state["state"]["counter"][:1]),
        "block": _halves(state["buffer"]),
        "position": [state["buffer_pos"]],
        "half": [state["uinteger"]],
        "has_half": [state["has_uint32"]],
    }


def _set_philox(stream: Any, fields: Mapping[str, Floats]) -> None:
    counter = np.pad(_wholes(fields["counter"]), (0, 3))
    stream.bit_generator.state = {
        "bit_generator": "Philox",
        "state": {"key": _wholes(fields["key"]), "counter": counter},
        "buffer": _wholes(fields["block"]),
        "buffer_pos": int(fields["position"][0]),
        "uinteger": int(fields["half"][0]),
        "has_uint32": int(fields["has_half"][0]),
    }
