"""The types of the Rust module in `python/src`."""

import os
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

__all__ = [
    "FORMAT",
    "VERSION",
    "Fitter",
    "Likelihoods",
    "Model",
    "Simulator",
    "Table",
    "checkpoint_seed",
    "describe_library",
    "describe_options",
    "devices",
    "figure",
    "join_path",
    "main",
    "origin",
    "save_columns",
    "save_fits",
    "tabulate_fits",
]

_Floats: TypeAlias = NDArray[np.float64]
_Column: TypeAlias = _Floats | NDArray[np.float32] | tuple[list[str], NDArray[np.int64]]
_Columns: TypeAlias = dict[str, tuple[int, int]]
_OnProgress: TypeAlias = Callable[[int, int, tuple[int, int] | None], None]
_Path: TypeAlias = str | os.PathLike[str]
# A struct that crosses by its serde definition. `describe_options` describes those that hold options.
_Record: TypeAlias = dict[str, Any]
_PackedPiece: TypeAlias = tuple[_Record, _Floats]
_Remote: TypeAlias = Callable[[int, int, int, int], Iterator[_PackedPiece]]
_Scorer: TypeAlias = Callable[[_Record], list[list[float]]]
_OnEvaluations: TypeAlias = Callable[[int], None]

FORMAT: int
VERSION: str

@type_check_only
class RunRequest(TypedDict):
    options: _Record
    inputs: dict[str, _Floats]
    outputs: list[str] | None

@type_check_only
class SweepRequest(RunRequest):
    grid: dict[str, _Floats]
    seed: int | None
    rng: str | None
    reduce: str | None

@type_check_only
class Controller(TypedDict):
    name: str
    signals: list[str]
    allocations: _Floats
    grid_values: _Floats | None

@type_check_only
class RunAnswer(TypedDict):
    values: _Floats
    columns: _Columns
    controllers: list[Controller]
    warnings: list[str]
    flag: tuple[str, str, str, int] | None

@type_check_only
class Report(TypedDict):
    seed: int
    simulations: int
    flagged: int
    flags: list[str]
    warnings: list[str]

@type_check_only
class SweepAnswer(TypedDict):
    columns: _Columns
    values: _Floats
    flagged: NDArray[np.uint32]
    counts: NDArray[np.uint32] | None
    stand_ins: dict[str, list[str]]
    report: Report
    origin: _Record

@type_check_only
class SearchAnswer(TypedDict):
    point: list[tuple[str, float]]
    index: int
    output: str
    score: float
    report: Report

@final
class Model:
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __new__(cls, document: object) -> Self: ...
    def __eq__(self, value: object, /) -> bool: ...
    def __getnewargs__(self) -> tuple[dict[str, Any]]: ...
    @staticmethod
    def load(path: str | os.PathLike[str], time_step: float | None) -> Model: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...
    def to_dict(self) -> dict[str, Any]: ...
    def to_dot(self) -> str: ...
    def name(self) -> str: ...
    def parameters(self) -> dict[str, float | _Floats]: ...
    def get(self, path: str) -> float | _Floats: ...
    def with_value(self, path: str, value: object) -> Model: ...
    def inputs(self) -> list[str]: ...
    def outputs(self) -> list[str]: ...
    def input_sizes(self, node: str) -> list[int] | None: ...
    def find_port(self, name: str) -> str: ...

@final
class Simulator:
    def __new__(cls, model: Model, settings: _Record) -> Self: ...
    def compilations(self) -> int: ...
    def reset(self) -> None: ...
    def set(self, path: str, value: object) -> None: ...
    def state(self) -> dict[str, _Floats]: ...
    def set_state(self, fields: dict[str, _Floats]) -> None: ...
    def model(self) -> Model: ...
    def learnt_model(self) -> Model: ...
    def run(self, request: RunRequest, on_progress: _OnProgress | None) -> RunAnswer: ...
    def sweep(
        self,
        request: SweepRequest,
        on_progress: _OnProgress | None,
        checkpoint: _Path | None,
        remote: _Remote | None,
    ) -> SweepAnswer: ...
    def sweep_units(self, request: SweepRequest, seed: int, start: int, end: int) -> list[_PackedPiece]: ...
    def search(
        self, request: SweepRequest, output: str, minimize: bool, on_progress: _OnProgress | None
    ) -> SearchAnswer: ...
    def apply(self, function: str, rows: _Floats, what: str) -> _Floats: ...

@final
class Table:
    def __new__(cls, contents: str) -> Self: ...
    def __getnewargs__(self) -> tuple[str]: ...
    @staticmethod
    def read(path: _Path, problem: _Record) -> Table: ...
    @staticmethod
    def from_columns(columns: list[tuple[str, _Column]], row_numbers: list[int] | None) -> Table: ...
    def cells(self, rows: list[int], grouping: list[str]) -> list[tuple[str, list[float] | list[str]]]: ...

@final
class Likelihoods:
    def __new__(
        cls, model: Model, settings: _Record, table: Table, problem: _Record, by: str | None
    ) -> Self: ...
    def describe(self) -> list[_Record]: ...
    def evaluate(self, group: int, points: _Floats) -> _Floats: ...
    def pointwise(self, group: int, point: list[float]) -> _Floats: ...
    def take_warnings(self, group: int) -> list[str]: ...
    def explain(self, group: int, point: list[float]) -> str | None: ...
    def simulate(
        self, group: int, point: list[float], seed: int
    ) -> tuple[list[tuple[int | None, float | None]], list[tuple[str, list[float]]]]: ...
    def score(self, group: int, request: _Record) -> list[list[float]]: ...
    def figure(self, group: int, point: list[float], by: list[str]) -> _Record: ...

@final
class Fitter:
    def __new__(cls, options: _Record, likelihoods: Likelihoods, checkpoint: _Path | None) -> Self: ...
    def fit(
        self, likelihoods: Likelihoods, group: int, on_progress: _OnEvaluations | None, scorer: _Scorer | None
    ) -> tuple[_Record, list[Any]]: ...
    def profile(
        self,
        likelihoods: Likelihoods,
        group: int,
        fit: _Record,
        on_progress: _OnEvaluations | None,
        scorer: _Scorer | None,
    ) -> tuple[list[_Record], _Record]: ...

def checkpoint_seed(path: _Path) -> int | None: ...
def origin(model: Model, settings: _Record) -> _Record: ...
def save_columns(path: _Path, origin: _Record, columns: list[tuple[str, _Floats, bool]]) -> None: ...
def save_fits(path: _Path, fits: list[_Record]) -> None: ...
def tabulate_fits(fits: list[_Record]) -> str: ...
def figure(
    model: str, sides: list[tuple[str, list[float]]] | None, ports: list[tuple[str, _Floats]]
) -> _Record: ...
def describe_library() -> dict[str, dict[str, Any]]: ...
def describe_options() -> dict[str, list[_Record]]: ...
def join_path(names: list[str]) -> str: ...
def main(arguments: list[str]) -> int: ...
def devices() -> list[tuple[str, str, str | None]]: ...
