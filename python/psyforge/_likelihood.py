"""The likelihood of a table of trials, as a plain function."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from psyforge import _arguments, _frames, _native, _study
from psyforge._arguments import Floats, floats, optional, pairs, text, whole
from psyforge._model import Model
from psyforge._results import warn
from psyforge._settings import settings
from psyforge._simulator import Math, Precision
from psyforge._study import Data, Study
from psyforge.errors import InputError

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

Point: TypeAlias = ArrayLike | Mapping[str, Any]
Level: TypeAlias = float | str
_T = TypeVar("_T")


class Likelihood:
    """The log-likelihood of some trials, as a function of a model's free parameters.

    Call it with a point or with rows of points, from SciPy, Optuna or a sampler. All points share their
    noise, so the same point always gives the same number. Threads can share one, and it can be pickled.

    Args:
        model: Its other parameters keep their values.
        data: A DataFrame or a file, with a row for each trial.
        inputs: For each input node, its column, or one for each unit.
        choice: The port of the model's choice, and the column of the observed ones.
        rt: The same for response times. Either may be left out.
        free: The bounds of each free parameter. `lapse` frees the share of lapses.
        choices: The data's labels for the model's choices 0, 1 and so on, or a mapping from each to its code.
        rt_unit: `s` or `ms`. Without it, times that look like milliseconds are refused.
        depends_on: For a free parameter, a column for each of whose levels it has a value.
        fixed: Values in place of the model's own.
        columns: For a parameter, the column from which it is read, trial by trial.
        lapse: The share of trials on which the response is a guess: any choice, at any time in `lapse_range`.
        lapse_range: In seconds. By default from 0 to the deadline or to the slowest response.
        deadline: In seconds. A response that is missing, or not before it, is scored by the chance of none.
        where: Conditions such as `"monkey == 1 and rt > 0.1"`. Other rows are dropped. If that cuts responses
            for their time or their choice, the likelihood is renormalised to those that are kept.
        mask: The same, or True for each trial to leave unscored. The model still goes through those.
        no_response: The same, for the rows that had no response, as in `"rt == 999"`. Times that look
            like such codes are refused unless this covers them, or is `"none"`.
        no_go: The choice to withhold the response, in a go/no-go task, or `"none"` if there is none. By
            default one that never has a time.
        window: The times, in seconds, to which the data was cut beforehand. `"ignore"` never renormalises.
        feedback: For `simulate` and `recover`, how some columns follow from the model's own responses,
            as in `{"reward": "uniform() < (p_right if choice == 1 else p_left)"}`.
        restart: A column at each change of which the model starts afresh.
        independent: Whether it starts afresh for every trial, even if it could carry state over.
        learn: Whether learning is on.
        estimates: The simulations of each condition, or of the sequence. By default chosen for the data.
        bandwidth: The standard deviation, in log time, with which simulated times are smoothed. Likewise.
        seed: Makes it repeatable. Without one, a seed is picked and reported.
        device: As for `Model.compile`, and so are the remaining options.
    """

    def __init__(
        self,
        model: Model,
        data: Data,
        inputs: Mapping[Any, str | Sequence[str]] | None = None,
        choice: tuple[Any, str] | None = None,
        rt: tuple[Any, str] | None = None,
        free: Mapping[str, tuple[float, float]] | None = None,
        *,
        choices: Sequence[object] | Mapping[Any, float] | None = None,
        rt_unit: Literal["s", "ms"] | None = None,
        depends_on: Mapping[str, str] | None = None,
        fixed: Mapping[str, float] | None = None,
        columns: Mapping[str, str] | None = None,
        lapse: float = 0.0,
        lapse_range: tuple[float, float] | None = None,
        deadline: float | None = None,
        where: str | Iterable[str] = (),
        mask: str | Iterable[str] | ArrayLike = (),
        no_response: str | Iterable[str] | ArrayLike | None = None,
        no_go: object = None,
        window: tuple[float, float | None] | Literal["ignore"] | None = None,
        feedback: Mapping[str, str] | None = None,
        restart: str | None = None,
        independent: bool = False,
        learn: bool = False,
        estimates: int | None = None,
        bandwidth: float | None = None,
        seed: int | None = None,
        device: str = "cpu",
        precision: Precision = "f64",
        threads: int | None = None,
        math: Math = "portable",
        rng: Literal["fast", "exact"] = "fast",
        step_limit: int | None = None,
        lanes: int | None = None,
        shared_memory: bool = True,
    ) -> None:
        if not isinstance(model, Model):
            raise InputError(f"expected a psyforge Model, not {model!r}; `from_psyneulink` converts one")
        if rt_unit not in (None, "s", "ms"):
            raise InputError(f"`rt_unit` must be 's' or 'ms', not {rt_unit!r}")
        if _arguments.is_array(where):
            advice = 'with which a cut of the times is corrected for, as in "id == 1 and rt < 1.5"'
            raise InputError(f"`where` takes no array but a condition, {advice}")
        picks = {"mask": mask, "no_response": () if no_response is None else no_response}
        arrays: dict[str, object] = {
            name: given for name, given in picks.items() if _arguments.is_array(given)
        }
        conditions = {
            name: [_study.column_for(name)] if name in arrays else _arguments.texts(name, given)
            for name, given in picks.items()
        }
        ignores_window = isinstance(window, str) and window == "ignore"
        problem = {
            "inputs": pairs("inputs", inputs, _arguments.texts),
            "choice": optional("choice", choice, _arguments.response),
            "rt": optional("rt", rt, _arguments.response),
            "free": pairs("free", free, _arguments.bounds),
            "choices": optional("choices", choices, _arguments.choices) or [],
            "rt_unit": rt_unit,
            "depends_on": pairs("depends_on", depends_on, text),
            "fixed": pairs("fixed", fixed, _arguments.number),
            "columns": pairs("columns", columns, text),
            "lapse": _arguments.number("lapse", lapse),
            "lapse_range": optional("lapse_range", lapse_range, _arguments.bounds),
            "deadline": optional("deadline", deadline, _arguments.number),
            "filters": _arguments.texts("where", where),
            "masks": conditions["mask"],
            "no_response": conditions["no_response"],
            "no_go": None if no_go is None else str(no_go),
            "window": None if ignores_window else optional("window", window, _arguments.window),
            "ignore_window": ignores_window,
            "feedback": pairs("feedback", feedback, text),
            "restart": optional("restart", restart, text),
            "independent": _arguments.truth("independent", independent),
            "learn": _arguments.truth("learn", learn),
            "estimates": optional("estimates", estimates, partial(whole, bits=32)),
            "bandwidth": optional("bandwidth", bandwidth, _arguments.number),
            "seed": optional("seed", seed, whole),
        }
        options = settings(device, precision, threads, math, step_limit, lanes, shared_memory, rng)
        table, frame = _study.read(data, problem, arrays)
        self._begin(Study(model._checked, options, table, problem, frame))

    def _begin(self, study: Study) -> None:
        [opened] = open_groups(study, study.settings)
        self.__dict__.update(opened.__dict__)

    def _adopt(self, study: Study, home: _native.Settings, group: int, about: dict[str, Any]) -> None:
        self._study = study
        self._home = home
        self._group = group
        self._about = about
        self._opened: dict[int, _native.Study] = {}
        self._has_warned = False
        self._has_warned_of_limits = False

    @property
    def _engine(self) -> _native.Study:
        # A device's threads survive neither a fork nor pickling, so each process opens its own.
        if os.getpid() not in self._opened:
            self._opened[os.getpid()] = self._study(self._home)
        return self._opened[os.getpid()]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": {}}

    @property
    def names(self) -> list[str]:
        """The coordinates of a point. One for a level of a column reads `path[column=level]`."""
        return [free["name"] for free in self._about["free"]]

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The lower and upper bound of each."""
        return [tuple(free["bounds"]) for free in self._about["free"]]

    @property
    def trials(self) -> int:
        """How many trials are scored."""
        return int(self._about["trials"]["scored"])

    @property
    def seed(self) -> int:
        """The seed, whether it was given or picked."""
        return int(self._about["origin"]["seed"])

    @property
    def exact(self) -> bool:
        """Whether it uses the exact density of an analytic diffusion."""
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
        """The log-likelihood of a point, or an array with that of each row of points, all in one launch.

        A point is a number for each of `names`, or a mapping like `Fit.parameters`, or a Series with those
        labels. Rows of points may be a DataFrame. Where a trial is
        impossible or a simulation is flagged the result is minus infinity, and a warning says why, once.
        """
        array = self._points(points)
        rows = array.reshape(int(np.prod(array.shape[:-1])), array.shape[-1])
        values = self._checked(lambda engine: engine.evaluate(self._group, rows))
        if not self._has_warned and np.isneginf(values).any():
            self._has_warned = True
            warn(filter(None, [self.explain(rows[values.argmin()])]))
        return float(values[0]) if array.ndim == 1 else values.reshape(array.shape[:-1])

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
        study, rows = self._study, self._about["rows"]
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

    def plot(self, point: Point = (), by: str | Iterable[str] = ()) -> Figure:
        """Draws the data against the model at a point, by the columns `by` or those that feed it."""
        from psyforge._plots import draw

        return draw(
            json.loads(self._engine.figure(self._group, self._point(point), _arguments.texts("by", by)))
        )

    def __repr__(self) -> str:
        return f"<psyforge.Likelihood of {self.trials} trials over {', '.join(self.names) or 'no parameter'}>"

    def _checked(self, job: Callable[[_native.Study], _T]) -> _T:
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


class Unopened(Likelihood):
    """Only checks the arguments, for a fit that has yet to settle its seed, its groups and its device."""

    def _begin(self, study: Study) -> None:
        self._study = study


def open_groups(study: Study, home: _native.Settings) -> list[Likelihood]:
    """The likelihood of each group, with `home` as the settings of this process."""
    engine = study(home)
    abouts = json.loads(engine.describe())
    warn(dict.fromkeys(warning for about in abouts for warning in about["warnings"]))
    study, opened = study.seeded(abouts[0]["origin"]["seed"]), {os.getpid(): engine}
    likelihoods = [Likelihood.__new__(Likelihood) for _ in abouts]
    for group, likelihood in enumerate(likelihoods):
        likelihood._adopt(study, home, group, abouts[group])
        likelihood._opened = opened
    return likelihoods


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
