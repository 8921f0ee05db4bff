"""Redirects PsyNeuLink's compiled modes to psyforge."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import TracebackType
from typing import Any, NoReturn

import psyneulink as pnl
from psyneulink.core import llvm

from psyforge.bridge import private
from psyforge.bridge.accelerate import runs, searches, training
from psyforge.bridge.accelerate.function_execution import FunctionExecution
from psyforge.bridge.accelerate.mechanism_execution import MechanismExecution
from psyforge.bridge.accelerate.session import Session
from psyforge.errors import Unsupported
from psyforge.library import Composition, ProcessingMechanism

_ORIGINALS = {
    "run": pnl.Composition.run,
    "execute": pnl.Composition.execute,
    "learn": pnl.Composition.learn,
    "evaluate": getattr(pnl.OptimizationFunction, private.EVALUATE),
}
_METHODS = {
    (owner, name): getattr(owner, name)
    for owner in (pnl.Composition, pnl.AutodiffComposition)
    for name in ("run", "execute", "learn")
}


class Acceleration:
    """While this is in force, PsyNeuLink's compiled modes run on psyforge. `accelerate` makes one."""

    def __init__(self, options: dict[str, Any]) -> None:
        # A missing device or a bad option is reported now, and not in the middle of a script.
        Composition("probe", nodes=[ProcessingMechanism("probe")]).build().compile(**options)
        self._session = Session(options)
        replacements = _replacements(self._session)
        self._replaced = [
            (owner, name, inspect.getattr_static(owner, name)) for owner, name, _ in replacements
        ]
        for owner, name, replacement in replacements:
            setattr(owner, name, replacement)

    @property
    def compilations(self) -> int:
        """How many kernels the simulators now in use have compiled."""
        return self._session.compilations

    def stop(self) -> None:
        """Gives the compiled modes back to whatever had them before."""
        while self._replaced:
            setattr(*self._replaced.pop())

    def __enter__(self) -> Acceleration:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.stop()


def accelerate(
    device: str = "cpu",
    precision: str = "f64",
    threads: int | None = None,
    *,
    math: str = "portable",
    step_limit: int | None = None,
) -> Acceleration:
    """Makes PsyNeuLink's compiled modes run on psyforge: from now on, or in a `with` block until its end.

    `LLVMRun` and `PTXRun` alike run on `device`. Python mode stays PsyNeuLink's own, and runs in the two can
    alternate. What psyforge cannot do raises `Unsupported`; nothing falls back. The options are those of
    `Model.compile`.
    """
    return Acceleration(
        {"device": device, "precision": precision, "threads": threads, "math": math, "step_limit": step_limit}
    )


def _when_compiled(
    original: Callable[..., Any], name: str, compiled: Callable[[Any, dict[str, Any]], Any]
) -> Callable[..., Any]:
    names = list(inspect.signature(_ORIGINALS[name]).parameters)[1:]

    @functools.wraps(original)
    def method(composition: Any, *positional: Any, **named: Any) -> Any:
        arguments = dict(zip(names, positional, strict=False)) | named
        if runs.is_compiled(arguments):
            return compiled(composition, arguments)
        return original(composition, *positional, **named)

    return method


def _replacements(session: Session) -> list[tuple[Any, str, Any]]:
    def evaluate(
        search: Any, variable: Any = None, context: Any = None, params: Any = None, fit_evaluate: bool = False
    ) -> Any:
        if not searches.is_compiled(search, context):
            return _ORIGINALS["evaluate"](search, variable, context, params, fit_evaluate)
        samples, values = (searches.estimates if fit_evaluate else searches.grid_values)(
            session, search, context
        )
        return None, None, samples, values

    # PsyNeuLink clears the cache of the function that this replaces.
    @functools.cache
    def refuse(component: Any, **_: Any) -> NoReturn:
        raise Unsupported(
            [(getattr(component, "name", str(component)), "this use of PsyNeuLink's own compiler")]
        )

    compiled = {
        "run": functools.partial(runs.run, session, _ORIGINALS["run"]),
        "execute": functools.partial(runs.execute, session, _ORIGINALS),
        "learn": functools.partial(training.learn, session, _ORIGINALS),
    }
    executions = {"FuncExecution": FunctionExecution, "MechExecution": MechanismExecution}
    return [
        *(
            (owner, name, _when_compiled(original, name, compiled[name]))
            for (owner, name), original in _METHODS.items()
        ),
        (pnl.OptimizationFunction, private.EVALUATE, evaluate),
        (llvm.LLVMBinaryFunction, "from_obj", staticmethod(refuse)),
        *(
            (module, name, functools.partial(kind, session))
            for module in (llvm, llvm.execution)
            for name, kind in executions.items()
        ),
    ]
