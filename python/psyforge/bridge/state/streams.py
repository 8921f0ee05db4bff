"""Ties a component's generator to its exact stream, in both directions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from psyneulink.core.globals.utilities import SeededRandomState

from psyforge.bridge import private
from psyforge.bridge.reader import Binding, LiveState, Reader, State, holders
from psyforge.bridge.values import Path, Table, spell
from psyforge.errors import Unsupported

_TWISTER_FIELDS = ("words", "position", "has_normal", "normal")


def bind_stream(reader: Reader, component: Any, path: Path, stream: Any, seed: int) -> None:
    """Ties the generator that a component draws from, which must be one of PsyNeuLink's own."""
    is_twister = isinstance(stream, np.random.RandomState)
    export, restore = (_twister_fields, _set_twister) if is_twister else (_philox_fields, _set_philox)
    fields = {name: (*path, "random_state", name) for name in export(stream)}
    last_seed = (*path, "modulated_seed")

    def read() -> LiveState:
        now = live_stream(reader, component, seed)
        if type(now) is not type(stream):
            raise Unsupported([(spell(path), "a change of the kind of generator")])
        return {fields[name]: value for name, value in export(now).items()} | {last_seed: now.used_seed}

    def write(state: State) -> None:
        used = (
            [int(state[last_seed][0])]
            if last_seed in state
            else live_stream(reader, component, seed).used_seed
        )
        copy = type(stream)(used)
        restore(copy, {name: state[field] for name, field in fields.items()})
        reader.write(component, "random_state", copy)
        # A reset draws before the seed's port is next updated. An old seed there would restart the stream.
        if last_seed in state and (port := _seed_port(component)) is not None:
            reader.write(port, "value", state[last_seed].astype(float))

    # A stream without a context is drawn from in all contexts, so the order of their writes matters.
    port, is_shared = _seed_port(component), reader.context.execution_id is None
    kept_in = holders(component, "random_state") + ([] if port is None else holders(port, "value"))
    reader.bindings.append(Binding([*fields.values(), last_seed], read, write, () if is_shared else kept_in))


def bind_unused_stream(reader: Reader, path: Path) -> None:
    """Accounts for the generator of a component that draws from another's, and so never moves its own."""
    fields = [(*path, "random_state", name) for name in _TWISTER_FIELDS]
    reader.bindings.append(Binding.write_only(lambda _: None, fields))


def is_psyneulinks(stream: Any) -> bool:
    """Whether a generator is of one of PsyNeuLink's two kinds, and not the modeller's own."""
    return type(stream).__name__ in ("SeededRandomState", private.PHILOX_CLASS)


def _seed_port(component: Any) -> Any:
    return getattr(component.parameters.seed, "port", None)


def live_stream(reader: Reader, component: Any, seed: int) -> Any:
    """The generator that a component would next draw from."""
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


def _twister_fields(stream: Any) -> Table:
    _, words, position, has_normal, normal = stream.get_state()
    return dict(zip(_TWISTER_FIELDS, (words, [position], [has_normal], [normal]), strict=True))


def _set_twister(stream: Any, fields: Mapping[str, Any]) -> None:
    position, has_normal = int(fields["position"][0]), int(fields["has_normal"][0])
    stream.set_state(("MT19937", fields["words"], position, has_normal, fields["normal"][0]))


def _halves(words: Any) -> Any:
    return np.array(words, dtype="<u8").view("<u4")


def _wholes(halves: Any) -> Any:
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


def _set_philox(stream: Any, fields: Mapping[str, Any]) -> None:
    counter = np.pad(_wholes(fields["counter"]), (0, 3))
    stream.bit_generator.state = {
        "bit_generator": "Philox",
        "state": {"key": _wholes(fields["key"]), "counter": counter},
        "buffer": _wholes(fields["block"]),
        "buffer_pos": int(fields["position"][0]),
        "uinteger": int(fields["half"][0]),
        "has_uint32": int(fields["has_half"][0]),
    }
