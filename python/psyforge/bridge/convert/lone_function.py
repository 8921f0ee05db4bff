"""A model of one function."""

from __future__ import annotations

from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.convert.functions import function
from psyforge.bridge.reader import Reader
from psyforge.bridge.translate.term import VARIABLE
from psyforge.bridge.values import Table, flat


def function_document(live: Any, reader: Reader, given: Any = None) -> Table:
    """A model of one node, which has the function's name and applies it.

    Its input is shaped like the function's default, unless an input is `given` that has another size.
    """
    variable = pnl.convert_all_elements_to_np_array(live.defaults.variable)
    if given is not None and flat(given).size != flat(variable).size:
        variable = pnl.convert_all_elements_to_np_array(given)
    rank = 2 if variable.dtype == object else variable.ndim
    if rank > 2 and isinstance(live, pnl.UserDefinedFunction):
        reader.refuse((live.name,), "an input of more than two dimensions")
    rows = [flat(row) for row in variable] if rank >= 2 else [flat(variable)]
    rows = [np.nan_to_num(row, posinf=0, neginf=0) for row in rows]
    source = (VARIABLE.at(0).at(0), VARIABLE.at(0), VARIABLE)[min(rank, 2)]
    table = {
        "type": "ProcessingMechanism",
        "name": live.name,
        "default_variable": [tuple(row.tolist()) for row in rows],
        "function": function(reader, live, (live.name, "function"), variable, source),
    }
    return {"name": live.name, "nodes": [table]}
