"""The types of the Rust module in `python/src`."""

import os
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

__all__ = ["FORMAT", "VERSION", "Model", "Simulator", "describe_library", "devices", "join_path", "main"]

_Floats: TypeAlias = NDArray[np.float64]
_Columns: TypeAlias = dict[str, tuple[int, int]]
_OnProgress: TypeAlias = Callable[[int, int, tuple[int, int] | None], None]

FORMAT: int
VERSION: str

@type_check_only
class Settings(TypedDict):
    device: str
    precision: str
    math: str
    rng: str | None
    seed: int | None
    step_limit: int | None
    threads: int | None
    lanes: int | None
    shared_memory: bool

@type_check_only
class RunRequest(TypedDict):
    learn: bool
    inputs: dict[str, _Floats]
    trials: int | None
    outputs: list[str] | None

@type_check_only
class SweepRequest(RunRequest):
    grid: dict[str, _Floats]
    estimates: int
    seed: int | None
    noise: str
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
    report: Report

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
    def load(path: str | os.PathLike[str]) -> Model: ...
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
    def __new__(cls, model: Model, settings: Settings) -> Self: ...
    def compilations(self) -> int: ...
    def reset(self) -> None: ...
    def set(self, path: str, value: object) -> None: ...
    def state(self) -> dict[str, _Floats]: ...
    def set_state(self, fields: dict[str, _Floats]) -> None: ...
    def learnt_model(self) -> Model: ...
    def run(self, request: RunRequest, on_progress: _OnProgress | None) -> RunAnswer: ...
    def sweep(self, request: SweepRequest, on_progress: _OnProgress | None) -> SweepAnswer: ...
    def search(
        self, request: SweepRequest, output: str, minimize: bool, on_progress: _OnProgress | None
    ) -> SearchAnswer: ...
    def apply(self, function: str, rows: _Floats, what: str) -> _Floats: ...

def describe_library() -> dict[str, dict[str, Any]]: ...
def join_path(names: list[str]) -> str: ...
def main(arguments: list[str]) -> int: ...
def devices() -> list[tuple[str, str, str | None]]: ...
