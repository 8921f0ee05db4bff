"""Finds the maximum of a likelihood."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from psyforge import _arguments, _native
from psyforge._arguments import optional, pairs, text, whole
from psyforge._cluster import Cluster
from psyforge._fit_results import Fit, Fits
from psyforge._likelihood import Likelihood, Unopened, open_groups
from psyforge._model import Model
from psyforge._progress import reporting
from psyforge._results import warn
from psyforge._settings import at_home
from psyforge._study import Data

if TYPE_CHECKING:
    from psyforge._native import _Scorer


@overload
def fit(model: Model, data: Data, *problem: Any, by: None = None, **options: Any) -> Fit: ...
@overload
def fit(model: Model, data: Data, *problem: Any, by: str, **options: Any) -> Fits: ...
def fit(  # type: ignore[misc]
    model: Model,
    data: Data,
    inputs: Mapping[Any, str | Sequence[str]] | None = None,
    choice: tuple[Any, str] | None = None,
    rt: tuple[Any, str] | None = None,
    free: Mapping[str, tuple[float, float]] | None = None,
    *,
    lapse: float = 0.0,
    lapse_range: tuple[float, float] | None = None,
    seed: int | None = None,
    device: str = "cpu",
    by: str | None = None,
    method: Literal["cma-es", "differential-evolution", "nelder-mead"] = "cma-es",
    start: Mapping[str, float] | None = None,
    population: int | None = None,
    tolerance: float | None = None,
    max_evaluations: int | None = None,
    bootstrap: int = 0,
    recover: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Fit | Fits:
    """Fits a model to a table of trials, by maximum likelihood.

    It takes every argument of `Likelihood`, which describes those that are not listed here.

    Args:
        by: A column each of whose levels, such as participants, is fitted on its own. This gives `Fits`.
        method: The optimiser. Each generation of the first two is one launch.
        start: Where free parameters start. By default at the best point of a survey.
        population: The points in a generation. A larger one is less easily trapped, and suits a GPU.
        tolerance: The search stops when its recent log-likelihoods lie this close together. By default
            half the Monte Carlo error, or 1e-5 if there is none.
        max_evaluations: It gives up after about this many. By default 1,000 for each free parameter.
        bootstrap: How many resamplings of the trials to refit, for `Fit.intervals`.
        recover: How many data sets to simulate at the estimates and fit afresh, for `Fit.recovery`.
        checkpoint: A file that keeps the work as it is done. If it exists, the fit resumes from it.
        client: A Dask client, whose workers compute the likelihoods. The result is the same.
        progress: Whether to show a bar. By default, long jobs do in a terminal or a notebook.

    Raises:
        FitError: The likelihood was 0 wherever it was tried, lapses explain most trials, or a free parameter
            has no effect. With `by`, a warning and `Fit.failure` say so.
    """
    search = {
        "start": pairs("start", start, _arguments.number),
        "population": optional("population", population, whole),
        "tolerance": optional("tolerance", tolerance, _arguments.number),
        "max_evaluations": optional("max_evaluations", max_evaluations, whole),
        "bootstrap": whole("bootstrap", bootstrap, bits=32),
        "recover": whole("recover", recover, bits=32),
    }
    if unknown := options.keys() - inspect.signature(Likelihood).parameters.keys():
        raise TypeError(f"fit() got an unexpected keyword argument {unknown.pop()!r}")
    options |= {"lapse": lapse, "lapse_range": lapse_range, "seed": seed, "device": device}
    study = Unopened(model, data, inputs, choice, rt, free, **options)._study
    study = dataclasses.replace(study, by=optional("by", by, text))
    study = study.seeded(None if checkpoint is None else _native.checkpoint_seed(checkpoint))
    likelihoods = open_groups(study, study.settings if client is None else at_home(study.settings, "cpu"))
    fitter = _native.Fitter(json.dumps(search), text("method", method), likelihoods[0]._engine, checkpoint)

    answers = run_each(likelihoods, fitter.fit, client, progress)
    fits = [
        Fit(likelihood, search, *json.loads(answer))
        for likelihood, answer in zip(likelihoods, answers, strict=True)
    ]
    for each in fits:
        whose = "" if by is None else f"{by} {each._record['group']['spelling']}: "
        failure = [] if each.failure is None else [f"there is no fit: {each.failure}"]
        said = each.likelihood._about["warnings"]
        warn(whose + warning for warning in [*each.warnings, *failure] if warning not in said)
    return fits[0] if by is None else Fits(fits)


def run_each(
    likelihoods: Sequence[Likelihood],
    job: Callable[[_native.Study, int, Callable[[int], None], _Scorer | None], str],
    client: Any,
    progress: bool | None,
) -> list[str]:
    """Does a job on each likelihood: in turn, or side by side if a cluster's workers do their scoring."""
    study, engine = likelihoods[0]._study, likelihoods[0]._engine
    evaluations = dict.fromkeys((likelihood._group for likelihood in likelihoods), 0)
    abandoned = threading.Event()

    with reporting(progress, study.model.name(), "likelihoods") as on_progress:

        def tell(group: int, done: int) -> None:
            if abandoned.is_set():
                raise InterruptedError
            evaluations[group] = done
            if on_progress is not None:
                on_progress(sum(evaluations.values()), 0, None)

        if client is None:
            return [job(engine, group, partial(tell, group), None) for group in evaluations]
        with (
            Cluster(client, study.for_workers(), study.settings) as cluster,
            _threads(cluster, abandoned) as pool,
        ):
            running = [
                pool.submit(job, engine, group, partial(tell, group), partial(cluster.score, group))
                for group in evaluations
            ]
            return [each.result() for each in running]


@contextlib.contextmanager
def _threads(cluster: Cluster, abandoned: threading.Event) -> Iterator[ThreadPoolExecutor]:
    """These only wait for the cluster, so there are enough to keep it busy even while it grows."""
    pool = ThreadPoolExecutor(max(32, cluster.threads()))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)
