"""Converts user-defined functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from psyforge._native import Expr, Stmt
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import bind_parameter
from psyforge.bridge.translate.functions import Argument, Translation, Untranslatable, translate
from psyforge.bridge.values import Path, Table


def user_defined(reader: Reader, live: Any, path: Path, variable: Any, source: Argument) -> Table:
    declared = [name for name in live.cust_fct_params if hasattr(live.parameters, name)]
    values = {name: reader.value(live, name) for name in declared}

    def translation(changes: Table) -> Translation:
        return translate(live.custom_function, variable, source, values | changes)

    kept = live.stateful_parameter
    reader.translated.append(live.custom_function)
    try:
        translated = translation({})
        table: Table = {"expression": translated.text()}
        used = list(translated.parameters)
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
        # The stateful parameter is state in the model.
        # Without a path, any signal that would modulate it is refused.
        del reader.paths[id(live), kept]
        bind_parameter(reader, live, kept, (*path, kept), np.size(live.defaults.value))
    return {"type": "UserDefinedFunction"} | table | {"parameters": parameters}


def _with_state(live: Any, name: str, value: Any, translation: Callable[[Table], Translation]) -> Table:
    """The fields of a function whose result replaces its `stateful_parameter`, shape and all.

    `translation` translates the function with some of its parameters' values replaced.
    """
    result = np.asarray(live.defaults.value)
    if result.dtype == object or result.ndim > 2 or np.size(value) not in (1, result.size):
        raise Untranslatable([f"a `stateful_parameter` `{name}` whose size is not that of the result"])
    start = np.resize(np.array(value, dtype=float), result.shape)
    later = translation({name: start})
    # In the first call the parameter still has its own shape.
    # One kernel serves all calls, so that must not matter.
    counts_units = np.size(value) != result.size and {"sum", "prod", "dot"} & later.functions()
    if counts_units or later != translation({}):
        raise Untranslatable(
            [f"a `stateful_parameter` `{name}` whose shape matters, and changes at the first call,"]
        )
    update = Translation([*later.body, Stmt.store(Expr.name(name), later.result)], Expr.name(name))
    return {"expression": update.result_text(), "state": {name: start}, "update": update.body_text()}
