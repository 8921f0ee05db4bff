"""Draws from a posterior, and simulates data at those draws."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from psyforge import _native
from psyforge._arguments import whole
from psyforge._cluster import Cluster
from psyforge._model import Model
from psyforge._options import PROBLEM, SAMPLE, SETTINGS, at_home, checked, refuse_unknown, takes
from psyforge._progress import reporting
from psyforge._results import warn
from psyforge.fitting import _draws
from psyforge.fitting._study import Data, Fitted, OpenStudy, Study

if TYPE_CHECKING:
    import xarray
    from typing_extensions import Unpack

    from psyforge._keywords import LikelihoodKeywords, SampleKeywords


@takes(SETTINGS, PROBLEM, SAMPLE)
def sample(
    model: Fitted,
    data: Data | None = None,
    inputs: Mapping[Any, Any] | None = None,
    choice: tuple[Any, str] | None = None,
    rt: tuple[Any, str] | None = None,
    free: Mapping[Any, tuple[float, float]] | None = None,
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    **options: Unpack[SampleKeywords],
) -> xarray.DataTree:
    """Draws from the posterior of a model's free parameters, given a table of trials.

    It takes the arguments of `Likelihood`, and its `formulas` may have group terms. The result has ArviZ's
    groups `posterior`, `sample_stats`, `log_likelihood` and `observed_data`, or `prior` with `prior_only`.
    Its attributes `priors`, `warnings` and `emulator` are JSON texts. `summary`, `compare`, `predict` and
    `plot` take it.

    Args:
        checkpoint: A file that keeps the work as it is done. If it exists, the sampler resumes from it.
        client: A Dask client, whose workers run the chains. The draws are the same.
        progress: Whether to show a bar. By default, long jobs do in a terminal or a notebook. Unless it is
            False, the priors are printed.

    Raises:
        FitError: No values of the parameters explain the data, or no emulator passed its check.
    """
    refuse_unknown("sample", options, SETTINGS, PROBLEM, SAMPLE)
    own = checked(SAMPLE, options)
    study = Study.checked(
        model, data, {"inputs": inputs, "choice": choice, "rt": rt, "free": free, **options}
    )
    study = study.seeded(None if checkpoint is None else _native.checkpoint_seed(checkpoint))
    opened = OpenStudy(study, study.settings if client is None else at_home(study.settings, "cpu"))
    study = opened.study
    priors = _native.priors(opened.engine, own)
    if progress is not False:
        print("priors:", *(f"{name} ~ {prior}" for name, prior in priors), sep="\n  ", file=sys.stderr)

    with contextlib.ExitStack() as stack:
        on_progress = stack.enter_context(reporting(progress, study.model.name(), "draws"))
        remote = None
        if client is not None:
            remote = stack.enter_context(Cluster(client, study.for_workers().open, study.settings)).serve
        said = {"sampling", "finding the posterior", "scoring each trial"}

        def tell(activity: str, done: int, total: int) -> None:
            # An emulator takes minutes, in which the count of draws stands still.
            if activity not in said and progress is not False:
                said.add(activity)
                print(activity, file=sys.stderr)
            if on_progress is not None:
                on_progress(done, total, None)

        posterior, values, log_likelihood = _native.sample(opened.engine, own, checkpoint, tell, remote)
    warn(warning for warning in posterior["warnings"] if warning not in opened.groups[0]["warnings"])
    return _draws.tree_of(posterior, values, log_likelihood)


@takes(SETTINGS, PROBLEM)
def predict(
    draws: xarray.DataTree,
    model: Model,
    data: Data,
    inputs: Mapping[Any, str | Sequence[str]] | None = None,
    choice: tuple[Any, str] | None = None,
    rt: tuple[Any, str] | None = None,
    free: Mapping[Any, tuple[float, float]] | None = None,
    *,
    sets: int = 200,
    **options: Unpack[LikelihoodKeywords],
) -> xarray.DataTree:
    """A copy of some draws, with data sets that the model gives at them.

    It takes the problem and the formulas that `sample` was given. The data sets are in the group
    `posterior_predictive`, or `prior_predictive` for draws from the priors, and `constant_data` has each
    trial's condition and participant. The seed is that of the draws by default.

    Args:
        sets: How many data sets, each at another draw.
    """
    refuse_unknown("predict", options, SETTINGS, PROBLEM)
    variables, _ = _draws.variables_of(draws)
    study = Study.checked(
        model, data, {"inputs": inputs, "choice": choice, "rt": rt, "free": free, **options}
    )
    study = study.seeded(int(draws.attrs["seed"]) if "seed" in draws.attrs else None)
    predictions = _native.predict(OpenStudy(study, study.settings).engine, variables, whole("sets", sets))
    warn(predictions["warnings"])
    return _draws.with_predictions(draws, predictions)
