"""Converts the allocations that a controller tries."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.convert.functions import function
from psyforge.bridge.reader import Binding, Reader, State
from psyforge.bridge.values import Floats, Path, Table, flat


def samples(iterator: Any) -> Floats:
    """One axis of a search's grid, if that is the same in every search."""
    iterator.reset()
    values = flat(list(iterator))
    iterator.reset()
    return values


def is_drawn(iterator: Any) -> bool:
    return callable(getattr(iterator, "generator", None))


def sampler(iterator: Any) -> Any:
    """The function that draws an axis."""
    return getattr(iterator.generator, "__self__", iterator.generator)


def axis(reader: Reader, iterator: Any, signal: Path) -> Table:
    """The fields of a signal that give its samples."""
    if not is_drawn(iterator):
        return {"allocation_samples": samples(iterator)}
    source = sampler(iterator)
    if not isinstance(source, pnl.DistributionFunction) or iterator.num is None or iterator.stop is not None:
        reader.refuse(signal, "a `SampleSpec` with a function that is not a distribution, or without `num`,")
        return {}
    field = (*signal[:-1], f"samples of {signal[-1]}")

    def write(state: State) -> None:
        reader.drawn_samples[id(iterator)] = state[field]

    reader.bindings.append(Binding.write_only(write, [field]))
    reader.drawing_signals.append(signal)
    drawer = function(reader.without_context(), source, (*signal, "sample_function"), np.zeros(1))
    return {"sample_function": drawer, "num_samples": int(iterator.num)}


def latest(reader: Reader, iterator: Any) -> Floats:
    """The samples that a signal took in the latest search."""
    return reader.drawn_samples[id(iterator)] if is_drawn(iterator) else samples(iterator)
