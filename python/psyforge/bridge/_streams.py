"""Ties a component's generator to its exact stream, in both directions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from psyneulink.core.globals.utilities import SeededRandomState

from psyforge.bridge._reader import Binding, Floats, Path, Reader, Table, flat, own_type, spell

_TWISTER_WORDS = 624
# Building a model draws a few numbers; a stream that has gone further than this is copied whole.
_MOST_TWISTS = 4
# These read the base value of their seed, so no signal has an effect on it.
_UNMODULATED = ("EMStorage", "MatrixMemory", "UniformToNormalDist")


def generator(reader: Reader, component: Any, path: Path, *, with_position: bool) -> Table:
    """The fields `seed` and `random_state` of a random component. Also ties its stream."""
    seed = int(flat(reader.value(component, "seed"))[0])
    if (first := reader.paths.get((id(component), "random_state"))) not in (None, path):
        reader.order_dependent.append(path)
        return {"seed": float(seed), "random_state": {"stream_of": spell(first or ())}}
    reader.locate(component, path, "random_state")
    stream = _live_stream(reader, component, seed)
    reader.locate(component, None if own_type(component) in _UNMODULATED else (*path, "seed"), "seed")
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
            # A reset draws before the port is next updated, and another seed there would restart the stream.
            if last_seed in state and (port := _seed_port(component)) is not None:
                reader.write(port, "value", state[last_seed].astype(float))

        reader.bindings.append(Binding(read, write))
    else:
        reader.refuse(path, f"the generator {type(stream).__name__}")
    start: Table = {"algorithm": "MT19937" if is_twister else "PHILOX"}
    if own_stream and is_twister and with_position:
        start |= _twister_position(stream, seed)
    return {"seed": float(seed), "random_state": start}


def _seed_port(component: Any) -> Any:
    return getattr(component.parameters.seed, "port", None)


def _live_stream(reader: Reader, component: Any, seed: int) -> Any:
    # The parameter's getter would restart a stream whose seed is modulated.
    streams = component.parameters.random_state.values
    stream = streams.get(reader.context.execution_id, streams.get(None))
    if stream is None:
        return SeededRandomState([seed])
    port = _seed_port(component)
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
