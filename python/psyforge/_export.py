"""Results as files and as pictures."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from psyforge import _native
from psyforge._arguments import Floats
from psyforge._fit_results import Fit, Fits
from psyforge._results import RunResults
from psyforge.errors import InputError

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure

_COUNTERS = ("estimate", "trial")
_ORIGIN = ("version", "model", "model_hash", "seed", "precision", "math", "rng")


def save(results: RunResults | xarray.Dataset | Fit | Fits, path: str | os.PathLike[str]) -> None:
    """Writes a run, a sweep or fits as the `psyforge` command would, whole or not at all.

    The name ends in `.csv`, `.tsv`, `.json`, `.parquet` or `.npz`. The model's hash, the seed and the version
    are recorded in the file or, for the first two, beside it in `NAME.meta.json`.
    """
    if isinstance(results, Fit | Fits):
        results.save(path)
    elif isinstance(results, RunResults):
        trials = ("trial", np.arange(len(results.values), dtype=float), True)
        units = [column for port in results for column in _units(port, results[port])]
        _native.save_columns(path, results._origin(), [trials, *units])
    else:
        dims = _dims(results)
        places = np.meshgrid(*(results[dim].values.astype(float) for dim in dims), indexing="ij")
        columns = [(dim, place.ravel(), dim in _COUNTERS) for dim, place in zip(dims, places, strict=True)]
        for port in results.data_vars:
            columns += _units(str(port), _rows(results[port], dims))
        if _has_counts(results):
            columns.append(("count", _rows(results["count"], dims)[:, 0], True))
        origin = {key: results.attrs.get(key) for key in (*_ORIGIN, "step_limit")}
        _native.save_columns(
            path, json.dumps(origin | ({"seed": None} if origin["rng"] == "own" else {})), columns
        )


def plot(results: RunResults | xarray.Dataset | Fit, *, skip_flagged: bool = False) -> Figure:
    """Draws results with matplotlib.

    A run gives each port's course over trials. A sweep gives its means as curves over one axis or as heat
    maps over two; choose among more with `sel`. A fit gives the data against the model.

    A sweep's means leave out the stand-ins of omissions. A point with a flagged simulation is a gap, unless
    `skip_flagged` takes the mean of its others.
    """
    from psyforge._plots import draw

    if skip_flagged and isinstance(results, Fit | RunResults):
        raise InputError("`skip_flagged` is about the means of a sweep")
    if isinstance(results, Fit):
        return results.plot()
    if isinstance(results, RunResults):
        ports = [(port, results[port]) for port in results]
        return draw(json.loads(_native.figure(results._model.name(), None, ports)))
    dims = _dims(results)
    axes = [dim for dim in dims if dim not in _COUNTERS and results.sizes[dim] > 1]
    kept = axes or [dim for dim in dims if dim == "trial"]
    others = [dim for dim in dims if dim not in kept]
    means = [
        (str(port), _rows(_mean(results, str(port), others, skip_flagged), kept))
        for port in results.data_vars
    ]
    sides = [(axis, results[axis].values.tolist()) for axis in axes]
    return draw(json.loads(_native.figure(results.attrs["model"], sides, means)))


def _has_counts(sweep: xarray.Dataset) -> bool:
    return "count" in sweep.coords and "trial" in sweep["count"].dims


def _mean(sweep: xarray.Dataset, port: str, over: list[str], skip_flagged: bool) -> xarray.DataArray:
    """A port's mean over some dimensions, by the rules of a reduced sweep."""
    from psyforge._dataset import OMISSIONS

    values = sweep[port]
    for sign in sweep[port].attrs.get(OMISSIONS, ()):
        if sign not in sweep.data_vars:
            advice = f"record `{sign}` too, or reduce the sweep to means"
            raise InputError(f"the means of `{port}` must leave out omissions; {advice}")
        told = sweep[sign].isel(unit=0, missing_dims="ignore")
        values = values.where(told != -1 if sign.endswith("DECISION_OUTCOME") else told == 0)
    mean = values.weighted(sweep["count"]).mean(over) if _has_counts(sweep) else values.mean(over)
    if skip_flagged or "estimate" not in over or "flagged" not in sweep.coords:
        return mean
    flagged = sweep["flagged"].reset_coords(drop=True)
    return mean.where(flagged.sum([dim for dim in over if dim in flagged.dims]) == 0)


def _dims(sweep: Any) -> list[str]:
    """Those of a sweep, but for its units."""
    if not (hasattr(sweep, "data_vars") and sweep.data_vars and sweep.attrs.keys() >= set(_ORIGIN)):
        raise InputError(
            f"expected a run, a fit or a sweep with its attributes, not a {type(sweep).__name__}"
        )
    return [dim for dim in sweep[next(iter(sweep.data_vars))].dims if dim != "unit"]


def _rows(port: xarray.DataArray, dims: list[str]) -> Floats:
    """A port's values by row and unit."""
    return np.asarray(port.transpose(*dims, ...), dtype=float).reshape(-1, port.sizes.get("unit", 1))


def _units(port: str, rows: Floats) -> list[tuple[str, Floats, bool]]:
    return [(f"{port}[{unit}]", rows[:, unit], False) for unit in range(rows.shape[1])]
