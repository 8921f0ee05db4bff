"""Moves draws between the engine and the xarray tree in which ArviZ expects them."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from psyforge import _native
from psyforge._arguments import Floats
from psyforge.errors import InputError
from psyforge.fitting._likelihood import level
from psyforge.fitting._results import frame_of

if TYPE_CHECKING:
    import pandas
    import xarray
    from typing_extensions import TypeIs

_DRAW = ("chain", "draw")
_TYPES = {"diverging": bool, "reached_max_treedepth": bool, "tree_depth": int, "n_steps": int}
# A tree reads a slash as the way into a group, so a division sign stands for it in names.
_SLASH = "\N{DIVISION SLASH}"


def summary(draws: xarray.DataTree) -> pandas.DataFrame:
    """A row for each parameter, coefficient, standard deviation, correlation and effect of some draws.

    `low` and `high` bound the central 95%, and `p_positive` is the share of draws above 0. `ess_bulk` and
    `ess_tail` are effective sample sizes, `mcse_mean` is the Monte Carlo error of the mean, and `r_hat` is
    close to 1 if the chains agree.
    """
    return frame_of(json.loads(_native.summarise(*variables_of(draws)))).set_index("name")


def is_tree(value: object) -> TypeIs[xarray.DataTree]:
    """Whether it is a tree of draws. That does not load xarray."""
    return "xarray" in sys.modules and isinstance(value, sys.modules["xarray"].DataTree)


def tree_of(posterior: _native._Record, values: list[Floats], logs: NDArray[np.float32]) -> xarray.DataTree:
    """The tree of what the engine's sampler gave."""
    import xarray

    counts, remaining = {"chain": posterior["chains"], "draw": posterior["draws"]}, iter(values)

    def group(variables: list[Any], types: dict[str, type]) -> xarray.Dataset:
        arrays: dict[str, Any] = {}
        coords = {name: list(range(count)) for name, count in counts.items()}
        for variable in variables:
            own = {_in_tree(each["name"]): _labels(each["levels"]) for each in variable["dimensions"]}
            numbers = next(remaining).reshape(*counts.values(), *map(len, own.values()))
            name = _in_tree(variable["name"])
            arrays[name] = ((*_DRAW, *own), numbers.astype(types.get(name, float), copy=False))
            coords |= own
        return xarray.Dataset(arrays, coords)

    groups = {"prior" if posterior["is_prior"] else "posterior": group(posterior["variables"], {})}
    if posterior["statistics"]:
        groups["sample_stats"] = group(posterior["statistics"], _TYPES)
    groups["observed_data"] = _responses(posterior["observed"], {})
    if logs.size:
        coords = {**groups["sample_stats"].coords, "trial": posterior["observed"]["rows"]}
        pointwise = ((*_DRAW, "trial"), logs.reshape(*counts.values(), -1))
        groups["log_likelihood"] = xarray.Dataset({"response": pointwise}, coords)
    origin = posterior["origin"]
    # NetCDF stores texts, but neither mappings nor every seed.
    attrs = {
        "inference_library": "psyforge",
        "inference_library_version": _native.VERSION,
        "model": origin["model"],
        "seed": str(origin["seed"]),
        "origin": json.dumps(origin),
        "thinning": posterior["thinning"],
        "density": posterior["density"],
        "data_digest": posterior["data_digest"],
        "priors": json.dumps(dict(posterior["priors"])),
        "emulator": json.dumps(posterior["emulator"]),
        "warnings": json.dumps(posterior["warnings"]),
    }
    return xarray.DataTree.from_dict({"/": xarray.Dataset(attrs=attrs), **groups})


def variables_of(
    draws: xarray.DataTree, names: Sequence[str] | None = None
) -> tuple[list[tuple[_native._Record, Floats]], int]:
    """The variables of a tree's posterior or prior, as the engine takes them, and their chains."""
    group = draws[_group_of(draws)].to_dataset()
    if names is not None:
        chosen = [names] if isinstance(names, str) else list(names)
        if unknown := [name for name in chosen if name not in group.data_vars]:
            raise InputError(f"the draws have no `{unknown[0]}`, but {', '.join(map(str, group.data_vars))}")
        group = group[chosen]
    if not all(group.sizes.get(name) for name in _DRAW):
        raise InputError("the draws have no `chain` or no `draw`; select with lists, which keep a dimension")
    variables = []
    for name, array in group.data_vars.items():
        ordered = array.broadcast_like(group[list(_DRAW)]).transpose(*_DRAW, ...)
        dimensions = [
            {"name": _in_engine(dim), "levels": [_as_level(each) for each in array[dim].values.tolist()]}
            for dim in ordered.dims[2:]
        ]
        record = {"name": _in_engine(name), "dimensions": dimensions, "values": []}
        variables.append((record, np.ravel(ordered.values).astype(float, copy=False)))
    return variables, group.sizes["chain"]


def loo_of(name: object, draws: xarray.DataTree) -> _native._Record:
    """How well some draws predict each trial from the others."""
    if "log_likelihood" not in draws.children or "data_digest" not in draws.attrs:
        raise InputError(f"`{name}` lacks each trial's log-likelihood, which `sample` keeps by default")
    logs = draws["log_likelihood"].to_dataset()["response"].transpose(..., "trial")
    flat = np.ravel(logs.values).astype(np.float32, copy=False)
    return _native.loo(flat, logs.sizes["trial"], draws.attrs["data_digest"])


def with_predictions(draws: xarray.DataTree, predictions: _native._Record) -> xarray.DataTree:
    """A copy of a tree, with the engine's predictions."""
    import xarray

    simulated, rows = predictions["simulated"], predictions["observed"]["rows"]
    splits = {_in_tree(name): ("trial", labels) for name, labels in predictions["splits"]}
    sets = len(simulated["choices"]) // len(rows)
    tree = draws.copy()
    tree[f"{_group_of(draws)}_predictive"] = _responses(simulated, {"chain": 1, "draw": sets})
    tree["observed_data"] = _responses(predictions["observed"], {})
    tree["constant_data"] = xarray.Dataset(splits, {"trial": rows})
    return tree


def predictions_of(draws: xarray.DataTree) -> _native._Record:
    """The predictions in a tree, as the engine takes them."""
    name = f"{_group_of(draws)}_predictive"
    if name not in draws.children:
        raise InputError("the draws have no predictions; `predict` adds them")

    def responses(group: xarray.Dataset) -> _native._Record:
        rows = group["trial"].values.tolist()
        times = np.ravel(group["rt"].transpose(..., "trial")) if "rt" in group else np.empty(0)
        choices = np.ravel(group["choice"].transpose(..., "trial")) if "choice" in group else 0 * times
        labels = json.loads(group.attrs["choices"])
        return {"rows": rows, "labels": labels, "choices": choices.tolist(), "times": times.tolist()}

    splits = draws["constant_data"].to_dataset().data_vars.items()
    return {
        "observed": responses(draws["observed_data"].to_dataset()),
        "simulated": responses(draws[name].to_dataset()),
        "splits": [(_in_engine(name), labels.values.tolist()) for name, labels in splits],
        "warnings": [],
    }


def _group_of(draws: xarray.DataTree) -> str:
    for name in ("posterior", "prior"):
        if is_tree(draws) and name in draws.children:
            return name
    raise InputError(f"expected the draws that `sample` gives, not a {type(draws).__name__} without any")


def _responses(responses: _native._Record, counts: dict[str, int]) -> xarray.Dataset:
    """A choice is its index in the attribute `choices`, and a time is in seconds."""
    import xarray

    stated = {"choice": responses["labels"] and responses["choices"], "rt": responses["times"]}
    arrays = {
        name: ((*counts, "trial"), np.array(values, float).reshape(*counts.values(), -1))
        for name, values in stated.items()
        if values
    }
    coords = {**{name: range(count) for name, count in counts.items()}, "trial": responses["rows"]}
    return xarray.Dataset(arrays, coords, {"choices": json.dumps(responses["labels"])})


def _labels(levels: list[Any]) -> list[Any]:
    return [level(each) for each in levels]


def _as_level(label: object) -> float | str:
    return float(label) if isinstance(label, int | float) else str(label)


def _in_tree(name: str) -> str:
    return name.replace("/", _SLASH)


def _in_engine(name: object) -> str:
    return str(name).replace(_SLASH, "/")
