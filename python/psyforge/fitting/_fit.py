"""Finds the maximum of a likelihood."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from psyforge import _native
from psyforge._arguments import optional, text
from psyforge._cluster import Cluster
from psyforge._options import PROBLEM, SEARCH, SETTINGS, at_home, checked, refuse_unknown, takes
from psyforge._progress import reporting
from psyforge._results import warn
from psyforge.fitting._likelihood import GroupLikelihood, Likelihood
from psyforge.fitting._results import Fit, Fits
from psyforge.fitting._study import Data, Fitted, OpenStudy, Study

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from psyforge._keywords import FitKeywords
    from psyforge._native import _Scorer

_T = TypeVar("_T")


@overload
def fit(
    model: Fitted,
    data: Data | None = None,
    inputs: Mapping[Any, Any] | None = None,
    choice: tuple[Any, str] | None = None,
    rt: tuple[Any, str] | None = None,
    free: Mapping[Any, tuple[float, float]] | None = None,
    *,
    by: None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Unpack[FitKeywords],
) -> Fit: ...
@overload
def fit(
    model: Fitted,
    data: Data | None = None,
    inputs: Mapping[Any, Any] | None = None,
    choice: tuple[Any, str] | None = None,
    rt: tuple[Any, str] | None = None,
    free: Mapping[Any, tuple[float, float]] | None = None,
    *,
    by: str,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Unpack[FitKeywords],
) -> Fits: ...
@takes(SETTINGS, PROBLEM, SEARCH)
def fit(
    model: Fitted,
    data: Data | None = None,
    inputs: Mapping[Any, Any] | None = None,
    choice: tuple[Any, str] | None = None,
    rt: tuple[Any, str] | None = None,
    free: Mapping[Any, tuple[float, float]] | None = None,
    *,
    by: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Unpack[FitKeywords],
) -> Fit | Fits:
    """Fits a model to a table of trials, by maximum likelihood.

    It takes every argument of `Likelihood`. `bootstrap` fills `Fit.intervals`, and `recover` `Fit.recovery`.

    Args:
        by: A column each of whose levels, such as participants, is fitted on its own. This gives `Fits`.
        checkpoint: A file that keeps the work as it is done. If it exists, the fit resumes from it.
        client: A Dask client, whose workers compute the likelihoods. The result is the same.
        progress: Whether to show a bar. By default, long jobs do in a terminal or a notebook.

    Raises:
        FitError: The likelihood was 0 wherever it was tried, lapses explain most trials, or a free parameter
            has no effect. With `by`, a warning and `Fit.failure` say so.
    """
    refuse_unknown("fit", options, SETTINGS, PROBLEM, SEARCH)
    search = checked(SEARCH, options)
    given = {"inputs": inputs, "choice": choice, "rt": rt, "free": free, **options}
    study = Study.checked(model, data, given, optional("by", by, text))
    study = study.seeded(None if checkpoint is None else _native.checkpoint_seed(checkpoint))
    opened = OpenStudy(study, study.settings if client is None else at_home(study.settings, "cpu"))
    likelihoods = [GroupLikelihood(opened, group) for group in range(len(opened.groups))]
    fitter = _native.Fitter(search, opened.engine, checkpoint)

    answers = run_each(likelihoods, fitter.fit, client, progress)
    fits = [Fit(likelihood, search, *answer) for likelihood, answer in zip(likelihoods, answers, strict=True)]
    for each in fits:
        whose = "" if by is None else f"{by} {each._record['group']['spelling']}: "
        failure = [] if each.failure is None else [f"there is no fit: {each.failure}"]
        said = each.likelihood._about["warnings"]
        warn(whose + warning for warning in [*each.warnings, *failure] if warning not in said)
    return fits[0] if by is None else Fits(fits)


def run_each(
    likelihoods: Sequence[Likelihood],
    job: Callable[[_native.Likelihoods, int, Callable[[int], None], _Scorer | None], _T],
    client: Any,
    progress: bool | None,
) -> list[_T]:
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
            Cluster(client, study.for_workers().open, study.settings) as cluster,
            _threads(cluster, abandoned) as pool,
        ):
            running = [
                pool.submit(job, engine, group, partial(tell, group), partial(cluster.score, group))
                for group in evaluations
            ]
            return [each.result() for each in running]


@contextlib.contextmanager
def _threads(cluster: Cluster, abandoned: threading.Event) -> Iterator[ThreadPoolExecutor]:
    """These threads only wait for the cluster. There are enough to keep it busy even while it grows."""
    pool = ThreadPoolExecutor(max(32, cluster.threads()))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)
