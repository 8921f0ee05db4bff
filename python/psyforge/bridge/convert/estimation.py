"""Turns a ParameterEstimationComposition into the model, the data and the options of a fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from psyforge._model import Model
from psyforge.bridge.convert.compositions import Overrides
from psyforge.bridge.convert.interfaces import socket_width
from psyforge.bridge.convert.model import Conversion, convert_composition, prepare
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import Floats, Table, flat, spell
from psyforge.errors import InputError


def fitting_problem(
    estimator: Any, more_columns: Any, given: Mapping[str, Any]
) -> tuple[Model, pd.DataFrame, dict[str, Any]]:
    """The options that are `given` replace the estimator's own, and `inputs` are those of its `run`."""
    if estimator.model is None or estimator.data is None:
        raise InputError(f"`{estimator.name}` needs a model and `data` of its own to be fitted")
    prepare(estimator.model)
    reader = Reader(None)
    conversion = convert_composition(estimator.model, reader, Overrides())
    conversion.require_support()
    controls = estimator.pec_control_mechs
    tables = {node["name"]: node for node in conversion.document["nodes"]}
    paths = {key: _target(tables[control.name], key) for key, control in controls.items()}
    _leave_out(conversion.document, {control.name for control in controls.values()})

    data = pd.DataFrame(estimator.data).reset_index(drop=True).rename(columns=str)
    options: dict[str, Any] = {
        "free": {paths[key]: (np.min(own), np.max(own)) for key, own in estimator.fit_parameters.items()}
    }
    for column, outcome, is_choice in zip(
        data.columns, estimator.outcome_variables, estimator.data_categorical_dims, strict=True
    ):
        option = "choice" if is_choice else "rt"
        if option in options:
            raise InputError(
                f"`{estimator.name}` must have one categorical outcome, its choice, and one time"
            )
        data[column] = data[column].astype(float)
        options[option] = (reader.within(getattr(outcome, "output_port", outcome), ()), column)
    if not np.all(estimator.likelihood_include_mask):
        options["mask"] = ~np.asarray(estimator.likelihood_include_mask, bool)
    if estimator.depends_on:
        options["depends_on"] = {paths[key]: column for key, column in estimator.depends_on.items()}
        data = data.join(estimator.cond_data.reset_index(drop=True))
    options["inputs"] = {}
    for node, rows in _rows(estimator, conversion, given.get("inputs"), len(data)).items():
        options["inputs"][node] = [f"{node}[{unit}]" for unit in range(rows.shape[1])]
        data[options["inputs"][node]] = rows
    if more_columns is not None:
        more = pd.DataFrame(more_columns).reset_index(drop=True)
        if len(more) != len(data):
            raise InputError(
                f"`data` has {len(more)} rows, but the data of `{estimator.name}` has {len(data)}"
            )
        data = data.join(more.drop(columns=data.columns, errors="ignore"))
    stated = {name: value for name, value in given.items() if value is not None and name != "inputs"}
    return conversion.model_with_state(), data, options | stated


def _target(control: Table, key: tuple[str, Any]) -> str:
    targets = control["control_signals"][0]["modulates"]
    if len(targets) != 1:
        raise InputError(f"`{key[0]}` of `{key[1].name}` has no effect on the model, so it cannot be fitted")
    return str(targets[0])


def _leave_out(document: Table, names: set[str]) -> None:
    """Removes the nodes by which an estimator sets parameters. A fit sets those itself."""
    paths = {spell((name,)) for name in names}

    def without(setting: Any) -> Any:
        if isinstance(setting, list):
            return [without(item) for item in setting if not (isinstance(item, str) and item in paths)]
        if not isinstance(setting, dict):
            return setting
        if setting.get("node") in paths:
            return {"type": "Always"}
        return {name: without(value) for name, value in setting.items()}

    document["nodes"] = [node for node in document["nodes"] if node["name"] not in names]
    document.update(without(document))
    if "consideration_queue" in document:
        document["consideration_queue"] = [nodes for nodes in document["consideration_queue"] if nodes]


def _rows(estimator: Any, conversion: Conversion, inputs: Any, trials: int) -> dict[str, Floats]:
    """Each input node's row for each trial. The inputs are by node, or are those of the whole model."""
    controls, widths = list(estimator.pec_control_mechs.values()), dict[Any, int]()
    for port in (port for port in conversion.fed if port is not None and port.owner not in controls):
        widths[port.owner] = widths.get(port.owner, 0) + socket_width(port)
    if not isinstance(inputs, Mapping) or not inputs:
        raise InputError(f"`inputs` must be the dict that `{estimator.name}.run` would take")
    rows: dict[str, Floats] = {}
    for node, values in inputs.items():
        fed = widths if node is estimator.model else {node: widths.get(node, 0)}
        numbers, width = flat(values), sum(fed.values())
        if not width:
            raise InputError(
                f"`{getattr(node, 'name', node)}` is not an input node of `{estimator.model.name}`"
            )
        if numbers.size not in (width, trials * width):
            need = f"{width} for each of the {trials} trials"
            raise InputError(f"the inputs of `{node.name}` have {numbers.size} numbers, but it needs {need}")
        columns = np.split(np.resize(numbers, (trials, width)), np.cumsum(list(fed.values()))[:-1], axis=1)
        rows |= {conversion.reader.within(own, ()): part for own, part in zip(fed, columns, strict=True)}
    return rows
