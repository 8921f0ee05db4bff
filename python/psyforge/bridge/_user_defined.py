"""Converts user-defined functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from psyforge.bridge import _state
from psyforge.bridge._reader import Path, Reader, Table
from psyforge.bridge._translate import Untranslatable, translate

# The text and the parameters that a function comes to, given some parameters' values in place of its own.
_Translation = Callable[[Table], tuple[str, list[str]]]


def user_defined(reader: Reader, live: Any, path: Path, variable: Any, source: str | Sequence[str]) -> Table:
    declared = [name for name in live.cust_fct_params if hasattr(live.parameters, name)]
    values = {name: reader.value(live, name) for name in declared}

    def translation(changes: Table) -> tuple[str, list[str]]:
        return translate(live.custom_function, variable, source, values | changes)

    kept = live.stateful_parameter
    try:
        expression, used = translation({})
        table: Table = {"expression": expression}
        if kept in used:
            table = _with_state(live, kept, values[kept], translation)
            used.remove(kept)
    except Untranslatable as error:
        for feature in error.features:
            reader.refuse(path, feature)
        return {"type": "Identity"}

    parameters = reader.numbers(live, used, path)
    # A list of one is still indexed as a list.
    parameters |= {name: np.array(values[name], dtype=float) for name in parameters if np.ndim(values[name])}
    reader.mark_inert(live)
    if "state" in table:
        # It has no path as a parameter, so a signal that would modulate it is refused.
        del reader.paths[id(live), kept]
        _state.bind_parameter(reader, live, kept, (*path, kept), np.size(live.defaults.value))
    return {"type": "UserDefinedFunction"} | table | {"parameters": parameters}


def _with_state(live: Any, name: str, value: Any, translation: _Translation) -> Table:
    """The fields of a function whose result replaces its `stateful_parameter`, shape and all."""
    result = np.asarray(live.defaults.value)
    if result.dtype == object or result.ndim > 2 or np.size(value) not in (1, result.size):
        raise Untranslatable([f"a `stateful_parameter` `{name}` whose size is not that of the result"])
    start = np.resize(np.array(value, dtype=float), result.shape)
    text = translation({name: start})[0]
    # One kernel serves the first call too, so it must not matter there that the shape was another.
    counts_units = np.size(value) != result.size and re.search(r"\b(sum|prod|dot)\(", text)
    if counts_units or text != translation({})[0]:
        raise Untranslatable(
            [f"a `stateful_parameter` `{name}` whose shape matters, and changes at the first call,"]
        )
    *statements, last = text.split("\n")
    return {
        "expression": name,
        "state": {name: start},
        "update": "\n".join([*statements, f"{name} = {last}"]),
    }
