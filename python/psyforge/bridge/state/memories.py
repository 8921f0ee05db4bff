"""Ties the entries of PsyNeuLink's memories to a simulator's, in both directions."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.reader import Binding, LiveState, Reader, State, holders
from psyforge.bridge.values import Floats, Path, flat, shaped_like

_BUFFER_CAPACITY = 1000


def stored(reader: Reader, live: Any) -> list[Floats]:
    """The entries, oldest first, each as one vector."""
    memory = reader.value(live, "previous_value")
    if memory is None:
        return []
    return [
        flat(entry)
        for entry in (zip(*memory, strict=True) if isinstance(live, pnl.DictionaryMemory) else memory)
    ]


def capacity(reader: Reader, live: Any) -> int:
    """How many entries a model of the memory has room for."""
    limit = reader.value(live, "history" if isinstance(live, pnl.Buffer) else "max_entries")
    if limit is not None:
        return int(limit)
    # A change of capacity needs a new kernel, so it grows in large steps.
    return _BUFFER_CAPACITY * (len(stored(reader, live)) // _BUFFER_CAPACITY + 2)


def bind(reader: Reader, live: Any, path: Path, variable: Any) -> None:
    entries, count = (*path, "entries"), (*path, "entry_count")
    width = flat(variable).size
    if any(entry.size != width for entry in stored(reader, live)):
        reader.refuse(path, "entries of another size than its input")
    if len(stored(reader, live)) > (room := capacity(reader, live)):
        reader.refuse(path, "more entries than it may keep")

    def read() -> LiveState:
        rows = stored(reader, live)
        return {entries: np.pad(flat(rows), (0, (room - len(rows)) * width)), count: [len(rows)]}

    def write(state: State) -> None:
        rows = state[entries].reshape(-1, width)[: int(state[count][0])]
        (_fill_buffer if isinstance(live, pnl.Buffer) else _fill_episodic)(reader, live, variable, rows)

    # Other memories also show their entries in a plain attribute, whose use nothing would notice.
    own = holders(live, "previous_value") if isinstance(live, pnl.Buffer) else ()
    reader.bindings.append(Binding([entries, count], read, write, own))


def bind_matrix(reader: Reader, live: Any, path: Path) -> None:
    """Ties a MatrixMemory, whose scoring function keeps a copy of its own."""
    field = (*path, "memory")

    def write(state: State) -> None:
        memory = shaped_like(reader.value(live, "memory"), state[field])
        reader.write(live, "memory", memory)
        reader.write(live.scores_function, "matrix", memory.T)

    reader.bindings.append(Binding([field], lambda: {field: reader.value(live, "memory")}, write))


def _fill_buffer(reader: Reader, live: Any, variable: Any, rows: Floats) -> None:
    before, history = reader.value(live, "previous_value"), reader.value(live, "history")
    entries = [shaped_like(before[0] if len(before) else variable, row) for row in rows]
    reader.write(live, "previous_value", deque(entries, None if history is None else int(history)))


def _fill_episodic(reader: Reader, live: Any, variable: Any, rows: Floats) -> None:
    sizes = [flat(port).size for port in variable] if np.ndim(variable[0]) else [len(variable)]
    if isinstance(live, pnl.DictionaryMemory):
        fields = [[list(row) for row in part] for part in np.split(rows, sizes[:1], axis=1)]
        memory = pnl.convert_all_elements_to_np_array(fields)
        reader.write(live, "key_size", np.array(sizes[0]))
        reader.write(live, "val_size", np.array(sum(sizes[1:])))
    else:
        entries = [np.split(row, np.cumsum(sizes)[:-1]) for row in rows]
        memory = pnl.convert_all_elements_to_np_array(entries) if entries else None
        reader.write(live, "memory_num_fields", len(sizes))
        reader.write(live, "memory_field_shapes", [(size,) for size in sizes])
    reader.write(live, "previous_value", memory)
    private.set_memory_copy(live, [] if memory is None else memory)
