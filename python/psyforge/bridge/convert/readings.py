"""Converts what an output port reads of its mechanism."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge._native import Expr
from psyforge.bridge import private
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import bind_executions
from psyforge.bridge.translate.functions import Argument
from psyforge.bridge.translate.term import VARIABLE
from psyforge.bridge.values import Path, Table, brief, flat, time_scale_name


def readings(reader: Reader, port: Any, path: Path) -> tuple[Table, Any, Argument]:
    """The field `item` or `variable`, an example of the port's input, and the expression for that input."""
    specs = private.parsed_variable_spec(port) or [(None, [])]
    if not all(isinstance(name, str) and name != pnl.PARAMS_DICT for name, _ in specs):
        reader.refuse(path, f"an output port that reads {brief(private.variable_spec(port))}")
        return {"item": 0}, np.zeros(1), VARIABLE
    examples = [_example(reader, port.owner, name, indices) for name, indices in specs]
    (name, indices), *others = specs
    if name == "value" and len(indices) == 1 and not others:
        return {"item": indices[0] % len(port.owner.defaults.value)}, flat(examples[0]), VARIABLE

    fields = {"variable": [_reading(reader, port.owner, path[:-1], *spec) for spec in specs]}
    if not others:
        return fields, examples[0], VARIABLE if np.ndim(examples[0]) else VARIABLE.at(0)
    if all(np.ndim(example) == 1 and not np.asarray(example).dtype.hasobject for example in examples):
        return fields, pnl.convert_all_elements_to_np_array(examples), VARIABLE
    return fields, examples, [_unflattened(VARIABLE.at(row), each) for row, each in enumerate(examples)]


def _example(reader: Reader, owner: Any, name: str, indices: list[int]) -> Any:
    if name in ("num_executions", "execution_count"):
        return 0.0
    parts = (owner, owner.function, getattr(owner, "integrator_function", None))
    holder = next(part for part in parts if hasattr(getattr(part, "parameters", None), name))
    value = getattr(owner.defaults, name) if name in ("value", "variable") else reader.value(holder, name)
    for index in indices:
        value = value[index]
    return pnl.convert_all_elements_to_np_array(value) * 1.0


def _reading(reader: Reader, owner: Any, path: Path, name: str, indices: list[int]) -> str:
    if name in ("num_executions", "execution_count"):
        scale = pnl.TimeScale(indices[0]) if indices else pnl.TimeScale.LIFE
        bind_executions(reader, owner, path, name, scale)
        return f"num_executions.{time_scale_name(scale)}"
    return name + "".join(f"[{index}]" for index in indices)


def _unflattened(row: Expr, example: Any) -> Expr:
    """An expression that gives a flat row the shape of `example`."""
    if np.ndim(example) == 0:
        return row.at(0)
    if np.ndim(example[0]) == 0:
        return row
    ends = np.cumsum([0, *(flat(item).size for item in example)])
    return Expr.list_of([row.slice(start, end) for start, end in itertools.pairwise(ends)])
