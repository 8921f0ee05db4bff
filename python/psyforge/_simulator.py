"""A model on a device."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, TypeAlias

from numpy.typing import ArrayLike

from psyforge import _arguments, _frames, _native
from psyforge._arguments import Floats, Grid, Inputs, Key, Outputs, Rows, optional, text, whole
from psyforge._cluster import Cluster, SweepOpener
from psyforge._options import RUN, SWEEP, at_home, checked, refuse_unknown, takes
from psyforge._progress import reporting
from psyforge._results import RunResults, SearchResult, warn, warn_of_report
from psyforge.errors import Error, Flagged, InputError

if TYPE_CHECKING:
    import xarray
    from typing_extensions import Unpack

    from psyforge._keywords import SimulatorSweepKeywords
    from psyforge._model import Model

Rng: TypeAlias = Literal["exact", "fast", "own"]

_RESERVED_DIMENSIONS = ("estimate", "trial", "unit", "flagged")


class Device(NamedTuple):
    """A device that psyforge knows of.

    Attributes:
        name: What `device=` takes.
        description: What it is.
        unavailable: What is missing, if it cannot be opened here.
    """

    name: str
    description: str
    unavailable: str | None


def devices() -> list[Device]:
    """Every device of this machine. For a back end that finds none, an entry says what is missing."""
    return [Device(*device) for device in _native.devices()]


class Simulator:
    """A model on a device, with the state that its runs have reached. `Model.compile` makes one.

    Each kernel is compiled when a job first needs it. Threads can share a simulator: sweeps and searches
    run side by side, and calls that change it take turns. Ctrl-C ends a job and leaves the state as it was.
    """

    def __init__(self, model: _native.Model, settings: _native._Record, *, remote: bool = False) -> None:
        # If a cluster does all the work, this process only plans it, and needs no fast device.
        self._opened = _native.Simulator(model, at_home(settings, "host") if remote else settings)
        self._known_model: _native.Model | None = model.copy()
        self._settings = settings
        self._process = os.getpid()

    @property
    def _model(self) -> _native.Model:
        if self._known_model is None:
            self._known_model = self._engine.model()
        return self._known_model

    @property
    def _engine(self) -> _native.Simulator:
        # The device's threads do not survive a fork, so a job would wait on them for ever.
        if os.getpid() != self._process:
            raise Error("a simulator does not survive a fork; compile the model in the new process")
        return self._opened

    @property
    def compilations(self) -> int:
        """How many kernels have been compiled so far."""
        return self._engine.compilations()

    @property
    def state(self) -> dict[str, Floats]:
        """A copy of the state that the next run starts from, by path."""
        return self._engine.state()

    def set_state(self, state: Mapping[str, ArrayLike]) -> None:
        """Replaces some fields of the state, and keeps the others."""
        state = _frames.labelled(state)
        if not isinstance(state, Mapping):
            raise InputError("`state` must map paths to numbers, as `Simulator.state` does")
        fields = {
            _arguments.path_of(path): _arguments.floats(f"`{path}`", state[path]).ravel() for path in state
        }
        self._engine.set_state(fields)

    def reset(self) -> None:
        """Goes back to the model's initial state, random streams included."""
        self._engine.reset()

    def set(self, path: Key, value: Rows) -> None:
        """Changes a parameter, but not its shape, and keeps the state. Setting a seed restarts its stream.

        The first change of a parameter costs one more compilation; later ones cost none. The model that
        was compiled does not change.
        """
        self._engine.set(_arguments.path_of(path), value)
        # Drop the cached model. While Python shares it, the engine must copy all of it for each change.
        self._known_model = None

    def run(
        self,
        inputs: Inputs,
        trials: int | None = None,
        *,
        outputs: Outputs | None = None,
        trace: Outputs | None = None,
        every: Literal["step", "pass", "trial"] = "step",
        stride: int = 1,
        progress: bool | None = None,
    ) -> RunResults:
        """Runs trials in order, from where the last run ended.

        Args:
            inputs: For each input node, or its name, one row per trial. A row is a number, a vector, or
                a vector for each input port. A node that is left out gets its default, with a warning.
            trials: How many to run. The rows repeat, or are cut, to fit. By default one for each row.
            outputs: The ports to record, of any nodes. By default the model's results.
            trace: Ports, state fields and parameters whose course is recorded, in the results' `traces`.
            every: Whether a trace has a row for each `step` of its mechanism, each `pass` or each `trial`.
            stride: Thins a trace to one row in so many. The last step or pass of each trial is always kept.
            progress: Whether to show a bar. By default, long jobs do in a terminal or a notebook.

        Raises:
            Flagged: A trial gave no valid result. It holds the trials before that one.
        """
        options = {"trials": trials, "trace": _arguments.outputs(trace), "every": every, "stride": stride}
        return self._run(inputs, outputs, options, progress)

    def learn(
        self,
        inputs: Inputs,
        trials: int | None = None,
        *,
        outputs: Outputs | None = None,
        trace: Outputs | None = None,
        every: Literal["step", "pass", "trial"] = "step",
        stride: int = 1,
        progress: bool | None = None,
    ) -> RunResults:
        """`run`, with learning on. The targets are among the inputs."""
        options = {"trials": trials, "trace": _arguments.outputs(trace), "every": every, "stride": stride}
        return self._run(inputs, outputs, options | {"learn": True}, progress)

    def learnt_model(self) -> Model:
        """The model with each matrix as it stands now, to save or to sweep."""
        from psyforge._model import Model

        return Model(self._engine.learnt_model())

    def _run(
        self, inputs: Inputs, outputs: Outputs | None, options: Mapping[str, object], progress: bool | None
    ) -> RunResults:
        request: _native.RunRequest = {
            "options": checked(RUN, options),
            "inputs": _arguments.inputs(self._model, inputs),
            "outputs": _arguments.outputs(outputs),
        }
        with reporting(progress, self._model.name(), "trials") as on_progress:
            answer = self._engine.run(request, on_progress)
        warn(answer["warnings"])
        results = RunResults(self._model, answer, self._settings, request["options"]["trace"])
        if answer["flag"] is not None:
            raise Flagged(*answer["flag"], results)
        return results

    @takes(SWEEP)
    def sweep(
        self,
        inputs: Inputs,
        grid: Grid | None = None,
        estimates: int = 1,
        seed: int | None = None,
        *,
        rng: Rng | None = None,
        reduce: Literal["mean"] | None = None,
        outputs: Outputs | None = None,
        progress: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        client: Any = None,
        **options: Unpack[SimulatorSweepKeywords],
    ) -> xarray.Dataset:
        """`Model.sweep` on this device. It neither reads nor changes the state.

        Without a `seed` or an `rng` it takes the simulator's, if there is one.
        """
        from psyforge._dataset import dataset

        refuse_unknown("sweep", options, SWEEP)
        given = {"estimates": estimates, **options}
        request = self._sweep_request(inputs, grid, given, seed, rng, outputs, reduce)
        skip_flagged = request["options"]["skip_flagged"]
        if skip_flagged and reduce is None:
            raise InputError("`skip_flagged` is about means, so it needs `reduce`; `plot` takes it too")
        for path in request["grid"].keys() & _RESERVED_DIMENSIONS:
            raise InputError(f"the results already have a `{path}`; give the grid more of that path")
        with reporting(progress, self._model.name(), "simulations") as on_progress:
            if client is None:
                answer = self._engine.sweep(request, on_progress, checkpoint, None)
            else:
                with Cluster(client, SweepOpener(self._model, request), self._settings) as cluster:
                    answer = self._engine.sweep(
                        request, None, checkpoint, partial(cluster.sweep, on_progress)
                    )
        biased = "; the means of their points read NaN, unless `skip_flagged` leaves them out"
        warn_of_report(answer["report"], biased if reduce and not skip_flagged else "")
        return dataset(answer, request["grid"], reduced=reduce is not None)

    @takes(SWEEP)
    def search(
        self,
        inputs: Inputs,
        grid: Grid,
        estimates: int = 1,
        seed: int | None = None,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        rng: Rng | None = None,
        progress: bool | None = None,
        **options: Unpack[SimulatorSweepKeywords],
    ) -> SearchResult:
        """`Model.search` on this device. It neither reads nor changes the state.

        Without a `seed` or an `rng` it takes the simulator's, if there is one.
        """
        if (maximize is None) == (minimize is None):
            raise InputError("a search needs exactly one of `maximize` and `minimize`")
        goal = _arguments.path_of(minimize if maximize is None else maximize)
        refuse_unknown("search", options, SWEEP)
        request = self._sweep_request(inputs, grid, {"estimates": estimates, **options}, seed, rng)
        with reporting(progress, self._model.name(), "simulations") as on_progress:
            answer = self._engine.search(request, goal, maximize is None, on_progress)
        report = answer["report"]
        warn_of_report(report)
        return SearchResult(
            point=dict(answer["point"]),
            index=answer["index"],
            output=answer["output"],
            score=answer["score"],
            seed=report["seed"],
            flagged=report["flagged"],
            flags=report["flags"],
        )

    def apply(
        self, function: str, rows: Rows, what: Literal["value", "derivative", "derivative_out"] = "value"
    ) -> Floats:
        """Applies one of the model's functions, such as `layer.function`, to each row.

        `what` asks for its value, its derivative, or its derivative where it gives each row as output.
        Every row starts from the current state, which does not change.
        """
        array = _arguments.rows(f"the input to `{function}`", rows)
        return self._engine.apply(text("function", function), array, text("what", what))

    def __repr__(self) -> str:
        device, precision = self._settings["device"], self._settings["precision"]
        return f"<psyforge.Simulator of {self._model.name()!r} on {device} in {precision}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a simulator cannot be pickled or copied, but its model and its `state` can")

    def _sweep_request(
        self,
        inputs: Inputs,
        grid: Grid | None,
        options: Mapping[str, object],
        seed: int | None,
        rng: str | None,
        outputs: Outputs | None = None,
        reduce: str | None = None,
    ) -> _native.SweepRequest:
        return {
            "options": checked(SWEEP, options),
            "inputs": _arguments.inputs(self._model, inputs),
            "outputs": _arguments.outputs(outputs),
            "grid": _arguments.grid(grid),
            "seed": optional("seed", seed, whole),
            "rng": optional("rng", rng, text),
            "reduce": optional("reduce", reduce, text),
        }


def engine_of(simulator: Simulator) -> _native.Simulator:
    """The engine behind a simulator, for the bridge."""
    return simulator._engine
