"""Converts the seed and the generator of a component that draws random numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from psyforge.bridge.reader import Reader
from psyforge.bridge.state import streams
from psyforge.bridge.values import Path, Table, flat, own_type, spell

_TWISTER_WORDS = 624
# Building a model draws a few numbers. A stream that has gone further than this is copied whole, as state.
_MOST_TWISTS = 4
# These read the base value of their seed, so no signal has an effect on it.
_UNMODULATED = ("EMStorage", "MatrixMemory", "UniformToNormalDist")


def generator(reader: Reader, component: Any, path: Path) -> Table:
    """The fields `seed` and `random_state` of a random component. Also ties its stream."""
    seed = int(flat(reader.value(component, "seed"))[0])
    if (first := reader.paths.get((id(component), "random_state"))) not in (None, path):
        # The same object is in the model already, and both places draw from its one stream.
        reader.order_dependent.append(path)
        streams.bind_unused_stream(reader, path)
        return {"seed": float(seed), "random_state": {"stream_of": spell(first or ())}}
    reader.locate(component, path, "random_state")
    reader.locate(component, None if own_type(component) in _UNMODULATED else (*path, "seed"), "seed")
    stream = streams.live_stream(reader, component, seed)
    is_twister = isinstance(stream, np.random.RandomState)
    start: Table = {"algorithm": "MT19937" if is_twister else "PHILOX"}
    if streams.is_psyneulinks(stream):
        streams.bind_stream(reader, component, path, stream, seed)
        start |= _twister_position(stream, seed) if is_twister and reader.states_positions else {}
    else:
        reader.refuse(path, f"the generator {type(stream).__name__}")
    return {"seed": float(seed), "random_state": start}


def _twister_position(stream: Any, seed: int) -> Table:
    """How many numbers a stream has drawn, if they are few.

    That reads better in a file than its 624 words.
    """
    _, words, position, has_normal, normal = stream.get_state()
    fresh = np.random.RandomState([seed])
    for twists in range(_MOST_TWISTS):
        if np.array_equal(fresh.get_state()[1], words):  # type: ignore[index]
            drawn = (twists - 1) * _TWISTER_WORDS + position
            return {"position": drawn} | ({"kept_normal": normal} if has_normal else {})
        fresh.bytes(4 * _TWISTER_WORDS)
    return {}
