"""Converts what an output port reads of its mechanism."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.components.ports import outputport

from psyforge.bridge import _state
from psyforge.bridge._reader import Path, Reader, Table, brief, flat, time_scale_name


def readings(reader: Reader, port: Any, path: Path) -> tuple[Table, Any, Any]:
    """The field `item` or `variable`, an example of what the port's function takes, and its expression."""
    specs = outputport._canonicalize_port_variable_specification(port._variable_spec) or [(None, [])]
    if not all(isinstance(name, str) and name != pnl.PARAMS_DICT for name, _ in specs):
        reader.refuse(path, f"an output port that reads {brief(port._variable_spec)}")
        return {"item": 0}, np.zeros(1), "variable"
    examples = [_example(reader, port.owner, name, indices) for name, indices in specs]
    (name, indices), *others = specs
    if name == "value" and len(indices) == 1 and not others:
        return {"item": indices[0] % len(port.owner.defaults.value)}, flat(examples[0]), "variable"

    fields = {"variable": [_text(reader, port.owner, path[:-1], *spec) for spec in specs]}
    if not others:
        return fields, examples[0], "variable" if np.ndim(examples[0]) else "variable[0]"
    if all(np.ndim(example) == 1 and not np.asarray(example).dtype.hasobject for example in examples):
        return fields, pnl.convert_all_elements_to_np_array(examples), "variable"
    return fields, examples, [_unflattened(f"variable[{row}]", each) for row, each in enumerate(examples)]


def _example(reader: Reader, owner: Any, name: str, indices: list[int]) -> Any:
    if name in ("num_executions", "execution_count"):
        return 0.0
    parts = (owner, owner.function, getattr(owner, "integrator_function", None))
    holder = next(part for part in parts if hasattr(getattr(part, "parameters", None), name))
    value = getattr(owner.defaults, name) if name in ("value", "variable") else reader.value(holder, name)
    for index in indices:
        value = value[index]
    return pnl.convert_all_elements_to_np_array(value) * 1.0


def _text(reader: Reader, owner: Any, path: Path, name: str, indices: list[int]) -> str:
    if name in ("num_executions", "execution_count"):
        scale = pnl.TimeScale(indices[0]) if indices else pnl.TimeScale.LIFE
        _state.bind_executions(reader, owner, path, name, scale)
        return f"num_executions.{time_scale_name(scale)}"
    return name + "".join(f"[{index}]" for index in indices)


def _unflattened(row: str, example: Any) -> str:
    """An expression that gives a flat row the shape of `example`."""
    if np.ndim(example) == 0:
        return f"{row}[0]"
    if np.ndim(example[0]) == 0:
        return row
    ends = np.cumsum([0, *(flat(item).size for item in example)])
    return f"[{', '.join(f'{row}[{start}:{end}]' for start, end in itertools.pairwise(ends))}]"
