"""Pictures of runs, sweeps, fits and draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from psyforge import _native
from psyforge._export import COUNTERS, has_counts, port_rows, sweep_dims
from psyforge._results import RunResults
from psyforge._traces import Traces, recorded
from psyforge.errors import InputError
from psyforge.fitting import Fit, _draws

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure


Kind: TypeAlias = Literal["effects", "traces", "participants", "predictions"]


def plot(
    results: RunResults | Traces | xarray.Dataset | Fit | xarray.DataTree,
    *,
    kind: Kind | None = None,
    variables: Sequence[str] | None = None,
    skip_flagged: bool = False,
) -> Figure:
    """Draws results with matplotlib.

    A run gives each port's course over trials, and its `traces` give the course within each trial. A sweep
    gives its means as curves over one axis or as heat maps over two; choose among more with `sel`. A fit
    gives the data against the model. For the draws of `sample`, `kind` says what to show, and is `effects` by
    default. `variables` then picks some, by their names in the summary without any `[level]`.

    A sweep's means leave out the stand-ins of omissions. A point with a flagged simulation is a gap, unless
    `skip_flagged` takes the mean of its others.
    """
    from psyforge.plots._figures import draw

    if skip_flagged and (isinstance(results, Fit | RunResults | Traces) or _draws.is_tree(results)):
        raise InputError("`skip_flagged` is about the means of a sweep")
    if _draws.is_tree(results):
        return draw(_of_draws(results, kind or "effects", variables))
    if kind is not None:
        raise InputError("`kind` is about the draws of `sample`; a fit's own `plot` has its kinds")
    if variables is not None:
        raise InputError("`variables` is about the draws of `sample`")
    if isinstance(results, Fit):
        return results.plot()
    if isinstance(results, Traces):
        traces, origin = recorded(results)
        return draw(traces.figure(origin["model"]))
    if isinstance(results, RunResults):
        ports = [(port, results[port]) for port in results]
        return draw(_native.figure(results._model.name(), None, ports))
    dims = sweep_dims(results)
    axes = [dim for dim in dims if dim not in COUNTERS and results.sizes[dim] > 1]
    kept = axes or [dim for dim in dims if dim == "trial"]
    others = [dim for dim in dims if dim not in kept]
    means = [
        (str(port), port_rows(_mean(results, str(port), others, skip_flagged), kept))
        for port in results.data_vars
    ]
    sides = [(axis, results[axis].values.tolist()) for axis in axes]
    return draw(_native.figure(results.attrs["model"], sides, means))


def _of_draws(draws: xarray.DataTree, kind: Kind, names: Sequence[str] | None) -> Any:
    if kind not in get_args(Kind):
        raise InputError(f"`kind` must be one of {', '.join(get_args(Kind))}, not {kind!r}")
    model = draws.attrs.get("model", "draws")
    if kind == "predictions":
        if names is not None:
            raise InputError("a picture of predictions shows the data, so it takes no `variables`")
        return _native.figure_of_predictions(model, _draws.predictions_of(draws))
    return _native.figure_of_draws(kind, model, *_draws.variables_of(draws, names))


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
    mean = values.weighted(sweep["count"]).mean(over) if has_counts(sweep) else values.mean(over)
    if skip_flagged or "estimate" not in over or "flagged" not in sweep.coords:
        return mean
    flagged = sweep["flagged"].reset_coords(drop=True)
    return mean.where(flagged.sum([dim for dim in over if dim in flagged.dims]) == 0)
