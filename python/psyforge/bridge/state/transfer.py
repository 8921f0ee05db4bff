"""Copies state in either direction, through the bindings that a conversion has made.

A simulator keeps only the fields that its model needs, so a binding may offer a field that is not there. The
reverse is an error: a field that nothing ties would silently restart with every call.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psyforge._native import Snapshot
from psyforge._simulator import Simulator, engine_of
from psyforge.bridge.reader import Binding, Reader, State
from psyforge.bridge.values import Floats, Path, flat, spell
from psyforge.errors import Error, Unsupported

# The names of the nodes that the bridge itself adds to a model start with this.
# No live object has their state.
ADDED_NODE_PREFIX = "psyforge "

# The names of the fields that need no binding, although many have one so that PsyNeuLink shows their values.
_NEEDLESS = frozenset(
    [
        # A mechanism works these out again each time it runs. Other nodes read its ports, which are tied.
        *("value", "variable", "input_port_variables", "net_input"),
        # A minibatch never spans two calls of `learn`.
        *("gradient", "trials_in_minibatch", "trials_in_epoch"),
        # Only the fast generator reads this, and the bridge uses PsyNeuLink's own streams.
        "trials_done",
    ]
)


def _is_needless(field: Path) -> bool:
    # A modulated parameter is worked out again from its signals whenever its owner is updated.
    return (
        field[-1] in _NEEDLESS or field[-1].startswith("modulated_") or field[0].startswith(ADDED_NODE_PREFIX)
    )


class StoredState(Mapping[Path, NDArray[Any]]):
    """A simulator's state at one moment. Each field is fetched from the device when it is first read."""

    def __init__(self, positions: Mapping[Path, int], snapshot: Snapshot) -> None:
        self.positions, self.snapshot = positions, snapshot
        self._fetched: dict[Path, NDArray[Any]] = {}

    def __getitem__(self, field: Path) -> NDArray[Any]:
        if field not in self._fetched:
            self._fetched[field] = self.snapshot.field(self.positions[field])
        return self._fetched[field]

    def __contains__(self, field: object) -> bool:
        return field in self.positions

    def __iter__(self) -> Iterator[Path]:
        return iter(self.positions)

    def __len__(self) -> int:
        return len(self.positions)


def stored_state(simulator: Simulator) -> StoredState:
    """A simulator's state, by the names in each field's path, with whole numbers as `uint32`."""
    engine = engine_of(simulator)
    return StoredState({tuple(names): at for at, names in enumerate(engine.state_names())}, engine.snapshot())


def state_of(simulator: Simulator, reader: Reader) -> StoredState:
    """A simulator's state. It is an error if the bridge does not know one of its fields."""
    state = stored_state(simulator)
    tied = {field for binding in reader.bindings for field in binding.fields}
    names = {name for binding in reader.bindings for name in binding.names}
    for field in state:
        if not (field in tied or field[-1] in names or _is_needless(field)):
            raise Error(f"the bridge does not know the state `{spell(field)}`; this is a bug in psyforge")
    return state


def live_state(bindings: Iterable[Binding], state: State) -> dict[Path, Floats]:
    """What the live objects hold for the fields of a simulator's `state`. One number fills a whole field."""
    offered = {field: value for binding in bindings for field, value in binding.read().items()}
    live = {}
    for field in (field for field in offered if field in state):
        numbers, size = flat(offered[field]), state[field].size
        if numbers.size in (1, size):
            live[field] = np.resize(numbers, size)
        elif not _is_needless(field):
            feature = f"state of {numbers.size} numbers, where the model has {size},"
            raise Unsupported([(spell(field), feature)])
    return live


def load(simulator: Simulator, reader: Reader) -> None:
    """Gives a simulator the state of the live objects."""
    load_fields(simulator, reader.bindings, state_of(simulator, reader))


def load_fields(simulator: Simulator, bindings: Iterable[Binding], state: State) -> None:
    """Gives a simulator what the live objects hold for some bindings. `state` is any that it has had."""
    needed = (each for each in bindings if each.names or any(field in state for field in each.fields))
    if live := live_state(needed, state):
        engine_of(simulator).set_state({spell(field): numbers for field, numbers in live.items()})


def write_back(simulator: Simulator, reader: Reader) -> None:
    """Gives the live objects the state of a simulator."""
    state = state_of(simulator, reader)
    for binding in reader.bindings:
        binding.write(state)
