"""A checked model."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from psyforge import _native
from psyforge._arguments import Floats, Grid, Inputs, Key, Outputs, Rows, path_of
from psyforge._options import SETTINGS, SWEEP, checked, refuse_unknown, takes
from psyforge._results import SearchResult
from psyforge._simulator import Simulator
from psyforge.errors import Error

if TYPE_CHECKING:
    import xarray
    from typing_extensions import Unpack

    from psyforge._keywords import CompileKeywords, SweepKeywords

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

    def get(self, path: Key) -> float | Floats:
        """A parameter, by any unambiguous part of its path, or with `path[i]` one of its elements."""
        return self._checked.get(path_of(path))

    def set(self, path: Key, value: Rows) -> None:
        """Changes a parameter, or with `path[i]` one of its elements. A refused value changes nothing.

        Simulators that `compile` has already made keep the old value.
        """
        with self._lock:
            self._checked.set(path_of(path), value)
            outdated, self._simulators = self._simulators, {}
            for key, simulator in outdated.items():
                # A simulator that cannot follow, as when a shape changes, is dropped and made anew later.
                with contextlib.suppress(Error):
                    simulator.set(path, value)
                    self._simulators[key] = simulator

    @takes(SETTINGS)
    def compile(
        self,
        device: str = "cpu",
        precision: Literal["f64", "f32"] = "f64",
        threads: int | None = None,
        **options: Unpack[CompileKeywords],
    ) -> Simulator:
        """Puts the model, as it is now, on a device. `devices` lists the devices of this machine."""
        refuse_unknown("compile", options, SETTINGS)
        given = {"device": device, "precision": precision, "threads": threads, **options}
        return Simulator(self._checked, checked(SETTINGS, given))

    @takes(SWEEP, SETTINGS)
    def sweep(
        self,
        inputs: Inputs,
        grid: Grid | None = None,
        estimates: int = 1,
        seed: int | None = None,
        *,
        reduce: Literal["mean"] | None = None,
        outputs: Outputs | None = None,
        progress: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        client: Any = None,
        **options: Unpack[SweepKeywords],
    ) -> xarray.Dataset:
        """Simulates a grid of parameter values many times over.

        Each estimate at each point starts from the model's initial state, and runs all the trials in
        order. The compiled code is kept, so other values, inputs, seeds and sizes need no compilation.

        Args:
            inputs: As for `Simulator.run`, and so are `outputs` and `progress`.
            grid: The values of each parameter. Each goes to every number of the parameter, or with
                `path[i]` to one of them.
            reduce: `mean` averages the estimates on the device, in bounded memory. A decision's choice and
                time are averaged over the simulations that responded.
            checkpoint: A file that keeps the work as it is done. If it exists, the sweep resumes from it.
            client: A Dask client, whose workers do the simulations. The result is the same. There `cuda` is
                each worker's own GPU, and the device `auto` is that if it has one and `cpu` if not.

        Returns:
            A variable for each port, with the dimensions `(*grid, estimate, trial, unit)`, less `estimate`
            if it is reduced. A flagged simulation reads NaN, is counted in the coordinate `flagged`, and
            brings a warning. The attributes are the `seed`, the total `flagged`, the first few `flags`,
            and what result files record, such as `model_hash` and `version`. With a `run_termination`,
            trials after a simulation's end read NaN, and means have the coordinate `count`.
        """
        settings, own = _split("sweep", options)
        simulator = (
            self._kept(settings) if client is None else Simulator(self._checked, settings, remote=True)
        )
        return simulator.sweep(
            inputs,
            grid,
            estimates,
            seed,
            reduce=reduce,
            outputs=outputs,
            progress=progress,
            checkpoint=checkpoint,
            client=client,
            **own,
        )

    @takes(SWEEP, SETTINGS)
    def search(
        self,
        inputs: Inputs,
        grid: Grid,
        estimates: int = 1,
        seed: int | None = None,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        progress: bool | None = None,
        **options: Unpack[SweepKeywords],
    ) -> SearchResult:
        """Finds the best point of a grid, in memory that does not grow with the grid.

        `maximize` or `minimize` names a port, or with `node.port[i]` one of its units. A point's score is
        that unit's mean over all estimates and trials, less omissions. Other arguments are as for `sweep`.

        Raises:
            Flagged: Every point had a flagged estimate.
        """
        settings, own = _split("search", options)
        return self._kept(settings).search(
            inputs, grid, estimates, seed, maximize=maximize, minimize=minimize, progress=progress, **own
        )

    def __eq__(self, other: object) -> bool:
        return self._checked == other._checked if isinstance(other, Model) else NotImplemented

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"<psyforge.Model {self.name!r}: {', '.join(self.inputs)} -> {', '.join(self.outputs)}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from psyforge.plots._graph import drawing

        return drawing(self.to_dot(), self.to_dict())

    def _kept(self, options: _native._Record) -> Simulator:
        """The simulator with these settings, from among the few that were used last."""
        key = (os.getpid(), *options.values())
        with self._lock:
            simulator = self._simulators.pop(key, None) or Simulator(self._checked, options)
            self._simulators[key] = simulator
            if len(self._simulators) > _KEPT_SIMULATORS:
                del self._simulators[next(iter(self._simulators))]
            return simulator


def _split(function: str, options: Mapping[str, Any]) -> tuple[_native._Record, dict[str, Any]]:
    """The checked settings of a sweep's simulator, and the options that are the sweep's own."""
    refuse_unknown(function, options, SWEEP, SETTINGS)
    return checked(SETTINGS, options), {name: value for name, value in options.items() if name in SWEEP}
