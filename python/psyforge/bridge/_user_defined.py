"""Converts user-defined functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from psyforge.bridge._reader import Path, Reader, Table
from psyforge.bridge._translate import Untranslatable, translate


def user_defined(reader: Reader, live: Any, path: Path, variable: Any, source: str) -> Table:
    declared = [name for name in live.cust_fct_params if hasattr(live.parameters, name)]
    values = {name: reader.value(live, name) for name in declared}
    try:
        expression, used = translate(live.custom_function, variable, source, values)
    except Untranslatable as error:
        for feature in error.features:
            reader.refuse(path, feature)
        return {"type": "Identity"}
    if getattr(live, "stateful_parameter", None):
        reader.refuse(path, "`stateful_parameter`")
    parameters = reader.numbers(live, used, path)
    # A list of one is still indexed as a list.
    parameters |= {name: np.array(values[name], dtype=float) for name in parameters if np.ndim(values[name])}
    reader.mark_inert(live)
    return {"type": "UserDefinedFunction", "expression": expression, "parameters": parameters}
