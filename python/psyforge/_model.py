"""A checked model."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from psyforge import _native
from psyforge._arguments import Floats, Grid, Inputs, Outputs, Rows, text
from psyforge._results import SearchResult
from psyforge._settings import settings
from psyforge._simulator import Math, Noise, Precision, Rng, Simulator
from psyforge.errors import Error

if TYPE_CHECKING:
    import xarray

_KEPT_SIMULATORS = 4


def load(path: str | os.PathLike[str], *, time_step: float | None = None) -> Model:
    """Reads a model file, in TOML or JSON, or imports a model in MDF, in JSON or YAML.

    Args:
        path: The file.
        time_step: The increment of an MDF model's time derivatives, which its file does not hold.
    """
    return Model(_native.Model.load(path, time_step))


class Model:
    """A model that has passed validation. `load`, `Model.from_dict` and `Composition.build` make one.

    Models are equal when they were written alike, whatever the order of their keys. They can be pickled.
    """

    def __init__(self, checked: _native.Model) -> None:
        if not isinstance(checked, _native.Model):
            raise TypeError("a model comes from `load`, `Model.from_dict` or `Composition.build`")
        self._checked = checked
        self._simulators: dict[tuple[object, ...], Simulator] = {}
        self._lock = threading.RLock()

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Model:
        """Checks the contents of a model file, `format` included, given as dicts, lists and arrays."""
        return cls(_native.Model(document))

    def to_dict(self) -> dict[str, Any]:
        """The contents of the model's file, with vectors and matrices as arrays."""
        return self._checked.to_dict()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, whose name must end in `.toml` or `.json`."""
        self._checked.save(path)

    def to_dot(self) -> str:
        """The graph in Graphviz's DOT language."""
        return self._checked.to_dot()

    @property
    def name(self) -> str:
        """The name of the top composition."""
        return self._checked.name()

    @property
    def inputs(self) -> list[str]:
        """The nodes that take inputs."""
        return self._checked.inputs()

    @property
    def outputs(self) -> list[str]:
        """The ports that give the results, in order."""
        return self._checked.outputs()

    @property
    def parameters(self) -> dict[str, float | Floats]:
        """A copy of every parameter, by its full path. Use `set` to change one."""
        return self._checked.parameters()

    def get(self, path: str) -> float | Floats:
        """A parameter, by any unambiguous part of its path, or with `path[i]` one of its elements."""
        return self._checked.get(text("path", path))

    def set(self, path: str, value: Rows) -> None:
        """Changes a parameter, or with `path[i]` one of its elements. A refused value changes nothing.

        Simulators that `compile` has already made keep the old value.
        """
        with self._lock:
            self._checked = self._checked.with_value(text("path", path), value)
            outdated, self._simulators = self._simulators, {}
            for key, simulator in outdated.items():
                # One that cannot follow, as when a shape changes, is left for the next sweep to replace.
                with contextlib.suppress(Error):
                    simulator.set(path, value)
                    self._simulators[key] = simulator

    def compile(
        self,
        device: str = "cpu",
        precision: Precision = "f64",
        threads: int | None = None,
        *,
        math: Math = "portable",
        rng: Rng | None = None,
        seed: int | None = None,
        step_limit: int | None = None,
        lanes: int | None = None,
        shared_memory: bool = True,
    ) -> Simulator:
        """Puts the model, as it is now, on a device.

        Args:
            device: `host`, `cpu`, `cuda[:n]` or `sycl[:filter]`, or several joined by `+`; see `devices`.
            precision: The type of real numbers in a simulation. Results are float64 either way.
            threads: The threads of the `cpu` device. By default one for each core.
            math: `portable` gives the same bits on every device, and `fast` may approximate.
            rng: `exact` draws what PsyNeuLink draws, and is the default for runs. `fast` is stateless,
                and is the default for sweeps. `own` is `exact` from the components' own seeds, even in a
                sweep.
            seed: Replaces the components' own seeds in runs, and seeds the sweeps that have no seed.
            step_limit: A trial with more iterations, or more passes, is flagged. By default a million.
            lanes: The simulations in one vector of the `cpu` device: a power of two up to 64.
            shared_memory: Whether a GPU copies parameters, inputs and state to shared memory if they fit.
        """
        options = settings(device, precision, threads, math, step_limit, lanes, shared_memory, rng, seed)
        return Simulator(self._checked, options)

    def sweep(
        self,
        inputs: Inputs,
        grid: Grid | None = None,
        estimates: int = 1,
        seed: int | None = None,
        *,
        noise: Noise = "shared",
        rng: Rng = "fast",
        math: Math = "portable",
        reduce: Literal["mean"] | None = None,
        skip_flagged: bool = False,
        trials: int | None = None,
        outputs: Outputs | None = None,
        learn: bool = False,
        device: str = "cpu",
        precision: Precision = "f64",
        threads: int | None = None,
        step_limit: int | None = None,
        lanes: int | None = None,
        shared_memory: bool = True,
        progress: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        client: Any = None,
    ) -> xarray.Dataset:
        """Simulates a grid of parameter values many times over.

        Each estimate at each point starts from the model's initial state, and runs all the trials in
        order. The compiled code is kept, so other values, inputs, seeds and sizes need no compilation.

        Args:
            inputs: As for `Simulator.run`, and so are `trials`, `outputs` and `progress`.
            grid: The values of each parameter. Each goes to every number of the parameter, or with
                `path[i]` to one of them.
            estimates: The simulations at each point, each with different noise.
            seed: Makes the sweep repeatable. Without one, a seed is picked and reported.
            noise: Whether an estimate draws the same numbers at every point, or `fresh` ones.
            reduce: `mean` averages the estimates on the device, in bounded memory. A decision's choice and
                time are averaged over the simulations that responded.
            skip_flagged: Whether a mean leaves out flagged simulations. That biases it, so by default the
                means of a point with a flag are NaN.
            learn: Whether learning is on. Each simulation learns for itself, from the model's own weights.
            checkpoint: A file that keeps the work as it is done. If it exists, the sweep resumes from it.
            client: A Dask client, whose workers do the simulations. The result is the same. There `cuda` is
                each worker's own GPU, and the device `auto` is that if it has one and `cpu` if not.
            device: As for `compile`, and so are the remaining options.

        Returns:
            A variable for each port, with the dimensions `(*grid, estimate, trial, unit)`, less `estimate`
            if it is reduced. A flagged simulation reads NaN, is counted in the coordinate `flagged`, and
            brings a warning. The attributes are the `seed`, the total `flagged`, the first few `flags`,
            and what result files record, such as `model_hash` and `version`. With a `run_termination`,
            trials after a simulation's end read NaN, and means have the coordinate `count`.
        """
        options = settings(device, precision, threads, math, step_limit, lanes, shared_memory)
        simulator = self._kept(options) if client is None else Simulator(self._checked, options, remote=True)
        return simulator.sweep(
            inputs,
            grid,
            estimates,
            seed,
            noise=noise,
            rng=rng,
            reduce=reduce,
            skip_flagged=skip_flagged,
            trials=trials,
            outputs=outputs,
            learn=learn,
            progress=progress,
            checkpoint=checkpoint,
            client=client,
        )

    def search(
        self,
        inputs: Inputs,
        grid: Grid,
        estimates: int = 1,
        seed: int | None = None,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        skip_flagged: bool = False,
        noise: Noise = "shared",
        rng: Rng = "fast",
        math: Math = "portable",
        trials: int | None = None,
        learn: bool = False,
        device: str = "cpu",
        precision: Precision = "f64",
        threads: int | None = None,
        step_limit: int | None = None,
        lanes: int | None = None,
        shared_memory: bool = True,
        progress: bool | None = None,
    ) -> SearchResult:
        """Finds the best point of a grid, in memory that does not grow with the grid.

        `maximize` or `minimize` names a port, or with `node.port[i]` one of its units. A point's score is
        that unit's mean over all estimates and trials, less omissions. Other arguments are as for `sweep`.

        Raises:
            Flagged: Every point had a flagged estimate.
        """
        simulator = self._kept(settings(device, precision, threads, math, step_limit, lanes, shared_memory))
        return simulator.search(
            inputs,
            grid,
            estimates,
            seed,
            maximize=maximize,
            minimize=minimize,
            skip_flagged=skip_flagged,
            noise=noise,
            rng=rng,
            trials=trials,
            learn=learn,
            progress=progress,
        )

    def __eq__(self, other: object) -> bool:
        return self._checked == other._checked if isinstance(other, Model) else NotImplemented

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"<psyforge.Model {self.name!r}: {', '.join(self.inputs)} -> {', '.join(self.outputs)}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from psyforge._drawing import drawing

        return drawing(self.to_dot(), self.to_dict())

    def _kept(self, options: _native.Settings) -> Simulator:
        """The simulator with these settings, from among the few that were used last."""
        key = (os.getpid(), *options.values())
        with self._lock:
            simulator = self._simulators.pop(key, None) or Simulator(self._checked, options)
            self._simulators[key] = simulator
            if len(self._simulators) > _KEPT_SIMULATORS:
                del self._simulators[next(iter(self._simulators))]
            return simulator
