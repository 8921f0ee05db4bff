"""The likelihood of a table of trials, as a plain function."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from psyforge import _arguments, _frames, _native
from psyforge._arguments import Floats, floats, whole
from psyforge._options import PROBLEM, SETTINGS, refuse_unknown, takes
from psyforge._results import warn
from psyforge.errors import InputError
from psyforge.fitting._study import Data, Fitted, OpenStudy, Study

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure
    from typing_extensions import Unpack

    from psyforge._keywords import LikelihoodKeywords

Point: TypeAlias = ArrayLike | Mapping[str, Any]
Level: TypeAlias = float | str
Kind: TypeAlias = Literal["summary", "quantile-probability", "delta", "conditional-accuracy", "learning"]
_T = TypeVar("_T")


class Likelihood:
    """The log-likelihood of some trials, as a function of a model's free parameters.

    Call it with a point or with rows of points, from SciPy, Optuna or a sampler. All points share their
    noise, so the same point always gives the same number. Threads can share one, and it can be pickled.
    """

    # Which of the study's groups of trials it is for.
    _group = 0
    # Each kind of warning is given once.
    _has_warned = False
    _has_warned_of_limits = False

    @takes(SETTINGS, PROBLEM)
    def __init__(
        self,
        model: Fitted,
        data: Data | None = None,
        inputs: Mapping[Any, Any] | None = None,
        choice: tuple[Any, str] | None = None,
        rt: tuple[Any, str] | None = None,
        free: Mapping[Any, tuple[float, float]] | None = None,
        **options: Unpack[LikelihoodKeywords],
    ) -> None:
        """Reads the trials, and compiles the model for them.

        `mask` and `no_response` also take True or False for each row of a DataFrame.

        Args:
            model: Its other parameters keep their values. It can also be PsyNeuLink's
                ParameterEstimationComposition, whose data, outcomes and parameters are then used. `inputs`
                are then those of its `run`, and `data` can add columns.
            data: A DataFrame or a file, with a row for each trial.
        """
        refuse_unknown("Likelihood", options, SETTINGS, PROBLEM)
        given = {"inputs": inputs, "choice": choice, "rt": rt, "free": free, **options}
        study = Study.checked(model, data, given)
        self._opened = OpenStudy(study, study.settings)

    @property
    def _engine(self) -> _native.Likelihoods:
        return self._opened.engine

    @property
    def _study(self) -> Study:
        return self._opened.study

    @property
    def _about(self) -> _native._Record:
        return self._opened.groups[self._group]

    @property
    def names(self) -> list[str]:
        """The coordinates of a point. One for a level of a column reads `path[column=level]`."""
        return [free["name"] for free in self._about["free"]]

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The lower and upper bound of each. Those of a formula's coefficients are infinite."""
        unbounded = (-math.inf, math.inf)
        return [
            unbounded if free.get("is_coefficient") else tuple(free["bounds"]) for free in self._about["free"]
        ]

    @property
    def trials(self) -> int:
        """How many trials are scored."""
        return int(self._about["trials"]["scored"])

    @property
    def seed(self) -> int:
        """The seed, whether it was given or picked."""
        return int(self._about["origin"]["seed"])

    @property
    def density(self) -> str:
        """How the density of a response is computed: `closed-form`, `numerical` or `simulated`."""
        return str(self._about["density"])

    @property
    def has_gradient(self) -> bool:
        """Whether `gradient` works: the density is exact, and no noise reaches the decision."""
        return bool(self._about["has_gradient"])

    @property
    def exact(self) -> bool:
        """Whether the density is a closed form or numerical, and not simulated."""
        return bool(self._about["exact"])

    @property
    def sequential(self) -> bool:
        """Whether the model goes through the trials in order, and not through each condition once."""
        return bool(self._about["sequential"])

    @property
    def estimates(self) -> int:
        """The simulations of each condition, or of the sequence."""
        return int(self._about["estimates"])

    @property
    def bandwidth(self) -> float | None:
        """The standard deviation, in log time, with which simulated times are smoothed, if any are."""
        bandwidth: float | None = self._about["bandwidth"]
        return bandwidth

    @property
    def lapse_range(self) -> tuple[float, float] | None:
        """The times of lapses, if there can be any."""
        ends = self._about["lapse_range"]
        return None if ends is None else (ends[0], ends[1])

    def __call__(self, points: Point = ()) -> Any:
        """The log-likelihood of a point, or an array of them for rows of points, which share launches.

        A point is a number for each of `names`, or a mapping like `Fit.parameters`, or a Series with those
        labels. Rows of points may be a DataFrame. Where a trial is impossible or a simulation is flagged
        the result is minus infinity, and a warning says why, once.
        """
        array = self._points(points)
        rows = array.reshape(int(np.prod(array.shape[:-1])), array.shape[-1])
        values = self._checked(lambda engine: engine.evaluate(self._group, rows))
        if not self._has_warned and np.isneginf(values).any():
            self._has_warned = True
            warn(filter(None, [self.explain(rows[values.argmin()])]))
        return float(values[0]) if array.ndim == 1 else values.reshape(array.shape[:-1])

    def gradient(self, point: Point = ()) -> tuple[Any, Floats]:
        """The log-likelihood of a point, and an array of its derivatives in the order of `names`.

        Rows of points give an array of each. At a log-likelihood of minus infinity, the derivatives are 0.
        """
        array = self._points(point)
        rows = array.reshape(math.prod(array.shape[:-1]), array.shape[-1])
        numbers = self._checked(lambda engine: engine.gradients(self._group, rows))
        if array.ndim == 1:
            return float(numbers[0]), numbers[1:]
        numbers = numbers.reshape(*array.shape[:-1], 1 + array.shape[-1])
        return numbers[..., 0], numbers[..., 1:]

    def objective(self, point: Point) -> tuple[Any, Floats]:
        """Minus the log-likelihood and its gradient, for `scipy.optimize.minimize` with `jac=True`."""
        value, slopes = self.gradient(point)
        return -value, -slopes

    def to_jax(self) -> Callable[[Any], Any]:
        """The log-likelihood as a JAX function of a vector, which `jit`, `grad` and `vmap` accept."""
        from psyforge.fitting._jax import as_function

        return as_function(self._differentiable())

    def to_pytensor(self) -> Callable[[Any], Any]:
        """The log-likelihood as a PyTensor function of a vector, with its gradient, for `pymc.Potential`."""
        from psyforge.fitting._pytensor import as_function

        return as_function(self._differentiable())

    def _differentiable(self) -> Likelihood:
        """Itself. A likelihood without a gradient raises its error now, and not within another library."""
        self.gradient([sum(free["bounds"]) / 2 for free in self._about["free"]])
        return self

    def pointwise(self, point: Point = ()) -> Floats:
        """The log-likelihood of each row that `where` keeps. It is NaN for one that is not scored."""
        return self._checked(lambda engine: engine.pointwise(self._group, self._point(point)))

    def explain(self, point: Point = ()) -> str | None:
        """Why the log-likelihood at a point is minus infinity, if it is."""
        return self._engine.explain(self._group, self._point(point))

    def simulate(self, point: Point = (), seed: int | None = None) -> pandas.DataFrame:
        """The rows that `where` keeps, with the model's own responses in place of the observed ones.

        Lapses, deadlines and filters apply. An omission, and a trial that is not scored, has no response.
        A model that is fed the responses is fed its own, which then fill those columns in every trial,
        with -1 for no choice. The columns of `feedback` follow them.
        """
        import pandas

        seed = self.seed if seed is None else whole("seed", seed)
        responses, followers = self._checked(
            lambda engine: engine.simulate(self._group, self._point(point), seed)
        )
        study = self._study
        rows: list[int] = self._about["rows"]
        if study.frame is None:
            grouping = [
                study.by,
                study.problem["restart"],
                *(column for _, column in study.problem["depends_on"]),
            ]
            frame = pandas.DataFrame(dict(study.table.cells(rows, [name for name in grouping if name])))
        else:
            frame = study.frame.iloc[rows].copy()
        spelt = {str(name).strip().lower(): name for name in frame} | {str(name): name for name in frame}
        labels = [_as_number(label) for label in self._about["choices"]]
        unit = 1000 if self._study.problem["rt_unit"] == "ms" else 1
        made: dict[str, Any] = {
            "choice": [np.nan if choice is None else labels[choice] for choice, _ in responses],
            "rt": [np.nan if time is None else time * unit for _, time in responses],
        }
        observed = [(study.problem[kind][1], values) for kind, values in made.items() if study.problem[kind]]
        for name, values in [*observed, *followers]:
            frame[spelt[name if name in spelt else name.strip().lower()]] = values
        return frame

    def plot(
        self,
        point: Point = (),
        by: str | Iterable[str] = (),
        *,
        kind: Kind = "summary",
        correct: Level | None = None,
    ) -> Figure:
        """Draws the data against the model at a point.

        Args:
            by: The columns that tell the conditions apart. By default they are those that the model's
                parameters and inputs depend on. A delta plot contrasts the levels of the first.
            kind: What the picture shows.
            correct: The column of each trial's correct choice, or the choice that is always correct. The
                picture then shows correct responses and errors in place of the choices.
        """
        return picture([(self, point)], by, kind, correct)

    def __repr__(self) -> str:
        return f"<psyforge.Likelihood of {self.trials} trials over {', '.join(self.names) or 'no parameter'}>"

    def _checked(self, job: Callable[[_native.Likelihoods], _T]) -> _T:
        """Does a job, and warns of what its simulations met, unless an earlier job has."""
        # A fit leaves the warnings of points that it only tried.
        self._engine.take_warnings(self._group)
        result = job(self._engine)
        if not self._has_warned_of_limits and (warnings := self._engine.take_warnings(self._group)):
            self._has_warned_of_limits = True
            warn(warnings)
        return result

    def _point(self, point: Point) -> list[float]:
        array = self._points(point)
        if array.ndim != 1:
            raise InputError(f"expected one point, not an array of shape {array.shape}")
        return list(array)

    def _points(self, points: Point) -> Floats:
        points = _frames.named(points)
        if not isinstance(points, Mapping):
            return np.atleast_1d(floats("a point", points))
        free = self._about["free"]
        if unknown := points.keys() - {key for each in free for key in (each["name"], each["path"])}:
            raise InputError(f"`{unknown.pop()}` is not free; a point has {', '.join(self.names)}")
        values = [floats(f"`{each['name']}`", _value_of(points, each)) for each in free]
        return np.stack(np.broadcast_arrays(*values), axis=-1) if values else np.empty(0)


class GroupLikelihood(Likelihood):
    """The likelihood of one group of a study that is already open, as a fit makes it."""

    def __init__(self, opened: OpenStudy, group: int) -> None:
        self._opened = opened
        self._group = group


def picture(
    groups: Sequence[tuple[Likelihood, Point]], by: str | Iterable[str], kind: Kind, correct: Level | None
) -> Figure:
    """Draws the mean over some groups of one study, each at its own point."""
    from psyforge.plots._figures import draw

    first = groups[0][0]
    if kind not in get_args(Kind):
        raise InputError(f"`kind` must be one of {', '.join(get_args(Kind))}, not {kind!r}")
    if any(likelihood._opened is not first._opened for likelihood, _ in groups):
        raise InputError("fits that are drawn together must come from one call of `fit`")
    wanted = {
        "kind": kind,
        "by": _arguments.texts("by", by),
        "correct": None if correct is None else str(correct),
    }
    points = [(likelihood._group, likelihood._point(point)) for likelihood, point in groups]
    return draw(first._engine.figure(points, wanted))


def level(value: Level) -> Level:
    """A level as a key: a whole number is an int."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_number(label: str) -> Level:
    try:
        return level(float(label)) if math.isfinite(float(label)) else label
    except ValueError:
        return label


def _value_of(point: Mapping[str, Any], free: dict[str, Any]) -> object:
    try:
        value = point[free["name"] if free["name"] in point else free["path"]]
        if free["level"] is not None and free["name"] not in point:
            value = _frames.labelled(value)
        return value[free["level"]] if isinstance(value, Mapping) else value
    except KeyError:
        raise InputError(f"the point has no value for `{free['name']}`") from None
