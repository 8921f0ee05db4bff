# Written by python/tools/generate_keywords.py from the options that Rust declares. Do not edit.
"""The keyword arguments of each function that takes declared options. Only type checkers import this."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike


class CompileKeywords(TypedDict, total=False):
    math: Literal["portable", "fast"]
    """How functions such as `exp` are computed: `portable` gives the same bits on every device, and
    `fast` may approximate. The default is `'portable'`."""
    rng: Literal["exact", "fast", "own"] | None
    """The random generators: `exact` draws what NumPy and PsyNeuLink draw, `fast` is stateless, and
    `own` is `exact` from the components' own seeds. By default `exact` for a run, and `fast` for other
    jobs."""
    lanes: int | None
    """The simulations in one vector of the `cpu` device: a power of two up to 64. By default chosen for
    the model. With more than one, `host` simulates a GPU."""
    shared_memory: bool
    """Whether a GPU copies parameters, inputs and starting state to its shared memory when they fit.
    The default is `True`."""
    seed: int | None
    """Seeds all noise. Without it a run uses the model's own seeds, and other jobs pick one and report
    it."""
    step_limit: int | None
    """Flags a trial whose mechanisms take more iterations than this in all, or whose schedulers take
    more passes. By default a million."""


class SimulatorSweepKeywords(TypedDict, total=False):
    trials: int | None
    """The number of trials. The inputs repeat, or are cut, to fit. By default one for each row of the
    inputs."""
    learn: bool
    """Turns learning on. In a sweep, each simulation learns for itself, from the model's own weights.
    The default is `False`."""
    noise: Literal["shared", "fresh"]
    """With `shared`, an estimate draws the same numbers at every point. With `fresh`, each point has
    its own. The default is `'shared'`."""
    skip_flagged: bool
    """Takes means over the simulations that are not flagged. That is biased if flags strike the slow
    ones, so by default a point with a flag has a mean of NaN, and cannot win a search. The default is
    `False`."""


class SweepKeywords(SimulatorSweepKeywords, total=False):
    device: str
    """The device: `host`, `cpu`, `cuda[:N]` or `sycl[:FILTER][/PARTITION]`, or several joined by `+`.
    The default is `'cpu'`."""
    precision: Literal["f64", "f32"]
    """The type of real numbers in a simulation: `f64` or `f32`. Results are `f64` either way. The
    default is `'f64'`."""
    math: Literal["portable", "fast"]
    """How functions such as `exp` are computed: `portable` gives the same bits on every device, and
    `fast` may approximate. The default is `'portable'`."""
    rng: Literal["exact", "fast", "own"] | None
    """The random generators: `exact` draws what NumPy and PsyNeuLink draw, `fast` is stateless, and
    `own` is `exact` from the components' own seeds. By default `exact` for a run, and `fast` for other
    jobs."""
    lanes: int | None
    """The simulations in one vector of the `cpu` device: a power of two up to 64. By default chosen for
    the model. With more than one, `host` simulates a GPU."""
    shared_memory: bool
    """Whether a GPU copies parameters, inputs and starting state to its shared memory when they fit.
    The default is `True`."""
    step_limit: int | None
    """Flags a trial whose mechanisms take more iterations than this in all, or whose schedulers take
    more passes. By default a million."""
    threads: int | None
    """The threads of the `cpu` device. By default one for each core."""


class LikelihoodKeywords(TypedDict, total=False):
    device: str
    """The device: `host`, `cpu`, `cuda[:N]` or `sycl[:FILTER][/PARTITION]`, or several joined by `+`.
    The default is `'cpu'`."""
    precision: Literal["f64", "f32"]
    """The type of real numbers in a simulation: `f64` or `f32`. Results are `f64` either way. The
    default is `'f64'`."""
    math: Literal["portable", "fast"]
    """How functions such as `exp` are computed: `portable` gives the same bits on every device, and
    `fast` may approximate. The default is `'portable'`."""
    rng: Literal["exact", "fast", "own"] | None
    """The random generators: `exact` draws what NumPy and PsyNeuLink draw, `fast` is stateless, and
    `own` is `exact` from the components' own seeds. By default `exact` for a run, and `fast` for other
    jobs."""
    lanes: int | None
    """The simulations in one vector of the `cpu` device: a power of two up to 64. By default chosen for
    the model. With more than one, `host` simulates a GPU."""
    shared_memory: bool
    """Whether a GPU copies parameters, inputs and starting state to its shared memory when they fit.
    The default is `True`."""
    seed: int | None
    """Makes the likelihood and its fits repeatable. Without a seed, one is picked and reported."""
    step_limit: int | None
    """Flags a trial whose mechanisms take more iterations than this in all, or whose schedulers take
    more passes. By default a million."""
    threads: int | None
    """The threads of the `cpu` device. By default one for each core."""
    choices: Sequence[object] | Mapping[Any, float] | None
    """The data's labels for the model's choices 0, 1 and so on, or each label with its code."""
    rt_unit: Literal["s", "ms"] | None
    """The unit of the column of response times. Without it, times that look like milliseconds are
    refused."""
    where: str | Iterable[str] | None
    """Keeps only the rows in which a condition holds, such as `monkey == 1 and rt > 0.1`. If that cuts
    responses for their time or their choice, the likelihood is renormalised to those that are kept."""
    mask: str | Iterable[str] | ArrayLike | None
    """Leaves the rows in which a condition holds unscored. The model still goes through them."""
    no_response: str | Iterable[str] | ArrayLike | None
    """Says that the rows in which a condition holds had no response, as in `rt == 999`. Times that look
    like such codes are refused unless this covers them, or is `none`."""
    no_go: object | None
    """The choice to withhold the response, in a go/no-go task, or `none`. By default one that never has
    a time."""
    window: tuple[float, float | None] | Literal["ignore"] | None
    """The times, in seconds, to which the data was cut beforehand; or `ignore`, never to renormalise
    for a cut."""
    restart: str | None
    """A column at each change of which the model starts afresh, as between blocks or participants."""
    independent: bool
    """Starts the model afresh for every trial, even if it could carry state over. The default is
    `False`."""
    depends_on: Mapping[Any, str] | None
    """Gives a free parameter a value for each level of a column."""
    formulas: str | Iterable[str] | None
    """How a free parameter follows from columns, in lme4's notation, as in `log(threshold) ~ theta +
    (1|subject)`. Or ties a parameter to others, as in `v2 = 1 - v1`."""
    levels: Mapping[Any, Sequence[object]] | None
    """For a column of a formula, its levels in order. The first is the reference, and even numbers are
    then a factor."""
    fixed: Mapping[Any, float] | None
    """Gives a parameter another value than the model's."""
    columns: Mapping[Any, str] | None
    """Reads a parameter from a column, trial by trial."""
    lapse: float
    """The share of trials on which the response is a guess: any choice, at any time within the lapse
    range. The default is `0.0`."""
    lapse_range: tuple[float, float] | None
    """The times of guesses, in seconds. By default from 0 to the deadline or, without one, to the
    slowest response."""
    deadline: float | None
    """The time limit, in seconds. A response that is missing, or not before it, is scored by the chance
    of none before then."""
    density: Literal["auto", "closed-form", "numerical", "simulated"]
    """How the density of a response is computed: `closed-form`, `numerical` or `simulated`. `auto`
    takes the first of those that the model allows. The default is `'auto'`."""
    learn: bool
    """Turns learning on. The default is `False`."""
    accuracy: float | None
    """The standard error, in log units, that a simulated log-likelihood is to have. By default 0.5.
    Halving it takes four times the simulations."""
    estimates: int | None
    """The simulations of each condition, or of each sequence of trials. By default they follow from the
    accuracy."""
    bandwidth: float | None
    """The standard deviation, in log time, with which simulated times are smoothed. By default they are
    not smoothed, unless the estimates are stated."""
    feedback: Mapping[Any, str] | None
    """How a column of simulated data follows from the model's own responses. The rule is an expression
    of columns, such as `uniform() < (p_right if choice == 1 else p_left)`."""


class FitKeywords(LikelihoodKeywords, total=False):
    method: Literal["bfgs", "cma-es", "differential-evolution", "nelder-mead"] | None
    """The optimiser: `bfgs`, `cma-es`, `differential-evolution` or `nelder-mead`. By default `bfgs` if
    the likelihood has a gradient, and else `cma-es`."""
    start: Mapping[Any, float] | None
    """Where a free parameter starts. By default at the best point of a survey."""
    population: int | None
    """The points in one generation, and so in one launch. A larger population is less easily trapped,
    and suits a GPU."""
    tolerance: float | None
    """A search has converged when three quarters of its latest log-likelihoods lie this close to their
    best. By default 1e-5. A simulated likelihood has converged when a check finds no point better by
    this much, by default about its Monte Carlo error."""
    max_evaluations: int | None
    """Gives up after about this many likelihoods. By default 1,000 for each free parameter."""
    bootstrap: int
    """Refits this many resamplings of the trials, for 95% intervals. The default is `0`."""
    recover: int
    """Simulates this many data sets at the fitted values and fits each afresh, to show the bias and the
    error with which each parameter is recovered. The default is `0`."""


class SampleKeywords(LikelihoodKeywords, total=False):
    priors: Mapping[Any, str] | None
    """The prior of a parameter, a coefficient, a standard deviation or a matrix of correlations, as
    PyMC names it: `Normal(0, 0.5)`, for instance. The others get defaults from the ranges of the free
    parameters."""
    chains: int
    """The number of chains. It takes several to tell whether they have mixed. The default is `4`."""
    draws: int
    """The draws that each chain keeps. The default is `1000`."""
    tune: int
    """The draws before those, in which each chain tunes its steps. The default is `300`."""
    target_accept: float
    """The rate of acceptance that tuning aims for. A higher one takes shorter steps, which diverge less
    often. The default is `0.85`."""
    prior_only: bool
    """Draws from the priors alone, to see what they imply. The default is `False`."""
    log_likelihood: bool
    """Keeps each trial's log-likelihood at each draw, which comparing models needs. It takes 4 bytes
    for each. The default is `True`."""
