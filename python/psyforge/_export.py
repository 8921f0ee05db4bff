"""Results as files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from psyforge import _native
from psyforge._arguments import Floats
from psyforge._results import RunResults
from psyforge._traces import Traces, recorded
from psyforge.errors import InputError
from psyforge.fitting._draws import is_tree
from psyforge.fitting._results import Fit, Fits

if TYPE_CHECKING:
    import xarray

COUNTERS = ("estimate", "trial")
_ORIGIN = ("version", "model", "model_hash", "seed", "precision", "math", "rng")


def save(results: RunResults | Traces | xarray.Dataset | Fit | Fits, path: str | os.PathLike[str]) -> None:
    """Writes a run, traces, a sweep or fits as the `psyforge` command would, whole or not at all.

    The name ends in `.csv`, `.tsv`, `.json`, `.parquet` or `.npz`. The model's hash, the seed and the version
    are recorded in the file or, for the first two, beside it in `NAME.meta.json`.
    """
    if is_tree(results):
        raise InputError("draws are saved by `draws.to_netcdf(path)`, which needs `pip install netCDF4`")
    if isinstance(results, Fit | Fits):
        results.save(path)
    elif isinstance(results, Traces):
        traces, origin = recorded(results)
        traces.save(path, origin)
    elif isinstance(results, RunResults):
        trials = ("trial", np.arange(len(results.values), dtype=float), True)
        units = [column for port in results for column in _units(port, results[port])]
        _native.save_columns(path, results._origin(), [trials, *units])
    else:
        dims = sweep_dims(results)
        places = np.meshgrid(*(results[dim].values.astype(float) for dim in dims), indexing="ij")
        columns = [(dim, place.ravel(), dim in COUNTERS) for dim, place in zip(dims, places, strict=True)]
        for port in results.data_vars:
            columns += _units(str(port), port_rows(results[port], dims))
        if has_counts(results):
            columns.append(("count", port_rows(results["count"], dims)[:, 0], True))
        origin = {key: results.attrs.get(key) for key in (*_ORIGIN, "step_limit")}
        _native.save_columns(path, origin | ({"seed": None} if origin["rng"] == "own" else {}), columns)


def has_counts(sweep: xarray.Dataset) -> bool:
    return "count" in sweep.coords and "trial" in sweep["count"].dims


def sweep_dims(sweep: Any) -> list[str]:
    """The dimensions of a sweep's results, except `unit`."""
    if not (hasattr(sweep, "data_vars") and sweep.data_vars and sweep.attrs.keys() >= set(_ORIGIN)):
        raise InputError(
            f"expected a run, a fit or a sweep with its attributes, not a {type(sweep).__name__}"
        )
    return [dim for dim in sweep[next(iter(sweep.data_vars))].dims if dim != "unit"]


def port_rows(port: xarray.DataArray, dims: list[str]) -> Floats:
    """A port's values by row and unit."""
    return np.asarray(port.transpose(*dims, ...), dtype=float).reshape(-1, port.sizes.get("unit", 1))


def _units(port: str, rows: Floats) -> list[tuple[str, Floats, bool]]:
    return [(f"{port}[{unit}]", rows[:, unit], False) for unit in range(rows.shape[1])]
