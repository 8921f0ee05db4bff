"""Redirects PsyNeuLink's calls to psyforge."""

from __future__ import annotations

import atexit
import functools
import inspect
import sys
import time
from collections.abc import Callable
from types import TracebackType
from typing import Any, Literal, NoReturn

import psyneulink as pnl
from psyneulink.core import llvm

from psyforge.bridge import private
from psyforge.bridge.accelerate import live_controllers, runs, searches, training
from psyforge.bridge.accelerate.calls import Call
from psyforge.bridge.accelerate.choice import Chooser, is_psyneulinks_own
from psyforge.bridge.accelerate.function_execution import FunctionExecution
from psyforge.bridge.accelerate.mechanism_execution import MechanismExecution
from psyforge.bridge.accelerate.report import Report
from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.mirror.mirror import close_mirrors
from psyforge.errors import Error, InputError, Unsupported
from psyforge.library import Composition, ProcessingMechanism

When = Literal["auto", "always", "asked"]

_COMPILED: dict[str, Callable[[Call], Any]] = {
    "run": runs.run,
    "execute": runs.execute,
    "learn": training.learn,
}
_EVALUATE = getattr(pnl.OptimizationFunction, private.EVALUATE)
_METHODS = {
    (owner, name): getattr(owner, name)
    for owner in (pnl.Composition, pnl.AutodiffComposition)
    for name in _COMPILED
}


class Acceleration:
    """While this is in force, PsyNeuLink's calls run on psyforge. `accelerate` makes one.

    Attributes:
        report: What has been compiled so far, what has not and why, and the time spent. Its `tallies` have
            the same as numbers.
    """

    def __init__(self, options: dict[str, Any], when: When, *, strict: bool, report: bool) -> None:
        if when not in ("auto", "always", "asked"):
            raise InputError(f"`when` must be auto, always or asked, not {when!r}")
        if strict and when == "asked":
            raise InputError("`strict` compiles every call, so `when` cannot be `asked`")
        # A missing device or a bad option is reported now, and not in the middle of a script.
        Composition("probe", nodes=[ProcessingMechanism("probe")]).build().compile(**options)
        self._session, self._chooser, self.report = Session(options), Chooser(), Report()
        self._when, self._is_strict, self._prints = when, strict, report
        replacements = _replacements(self._session)
        replacements += [(owner, name, self._method(owner, name)) for owner, name in _METHODS]
        self._replaced = [
            (owner, name, inspect.getattr_static(owner, name)) for owner, name, _ in replacements
        ]
        for owner, name, replacement in replacements:
            setattr(owner, name, replacement)
        atexit.register(self._print_report)

    @property
    def compilations(self) -> int:
        """How many kernels the simulators now in use have compiled."""
        return self._session.compilations

    def stop(self) -> None:
        """Gives PsyNeuLink's calls back to whatever had them before, and prints the report."""
        while self._replaced:
            setattr(*self._replaced.pop())
        atexit.unregister(self._print_report)
        self._print_report()

    def __enter__(self) -> Acceleration:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.stop()

    def _print_report(self) -> None:
        if self._prints:
            self._prints = False
            print(self.report, file=sys.stderr)

    def _method(self, owner: type, name: str) -> Callable[..., Any]:
        original, plain = _METHODS[owner, name], _METHODS[pnl.Composition, name]
        names = list(inspect.signature(plain).parameters)[1:]

        @functools.wraps(original)
        def method(composition: Any, *positional: Any, **named: Any) -> Any:
            arguments = dict(zip(names, positional, strict=False)) | named
            mode = arguments.get("execution_mode") or pnl.ExecutionMode.Python
            is_asked = isinstance(mode, pnl.ExecutionMode) and mode.is_compiled()
            # An AutodiffComposition passes a call in Python mode on to the method of Composition.
            is_python = mode is pnl.ExecutionMode.Python and owner is pnl.Composition
            if (
                is_python
                and name == "run"
                and live_controllers.is_simulation(composition, arguments.get("context"))
            ):
                return live_controllers.simulate(arguments)
            is_taken = is_python and self._when != "asked" and len(composition.nodes) > 0
            if not is_asked and (not is_taken or is_psyneulinks_own(name, arguments)):
                return original(composition, *positional, **named)
            call = Call(self._session, composition, arguments, plain, not (is_asked or self._is_strict))
            return self._serve(name, call, lambda: original(composition, *positional, **named))

        return method

    def _serve(self, name: str, call: Call, in_psyneulink: Callable[[], Any]) -> Any:
        began, composition, source = time.perf_counter(), call.composition, call.context.source
        may_choose = call.may_fall_back and self._when == "auto"
        reason = self._chooser.objection(call) if may_choose else None
        if reason is None:
            try:
                call.is_interpreted = may_choose and self._chooser.suits_interpreter(call)
                outcome = _COMPILED[name](call)
            # A mistake of the script's own is then raised by PsyNeuLink, in its own words.
            except Exception as error:
                if call.has_begun or not call.may_fall_back:
                    raise
                reason = _explained(error)
                self._chooser.note_refusal(call, reason)
                close_mirrors(composition)
                call.context.source = source
        if reason is not None:
            outcome = in_psyneulink()
        elif call.interruption is not None:
            reason = f"from one trial on, since {_explained(call.interruption)}"
        is_compiled = reason is None
        if is_compiled and call.controller_refusal is not None:
            reason = f"all but the controller, since {call.controller_refusal}"
        self.report.add(composition.name, name, is_compiled, reason, time.perf_counter() - began)
        return outcome


def _explained(error: Exception) -> str:
    return str(error) if isinstance(error, Error) else f"the bridge met {type(error).__name__}: {error}"


def accelerate(
    device: str = "cpu",
    precision: str = "f64",
    threads: int | None = None,
    *,
    math: str = "portable",
    step_limit: int | None = None,
    when: When = "auto",
    strict: bool = False,
    report: bool = True,
) -> Acceleration:
    """Makes PsyNeuLink's compositions run on psyforge: from now on, or in a `with` block until its end.

    A call in Python mode that psyforge cannot compile runs in PsyNeuLink as before. A call in a compiled
    mode, such as `LLVMRun`, raises `Unsupported` instead. The other options are those of `Model.compile`.

    Args:
        when: Which calls in Python mode are compiled. With `auto`, those that are large enough to repay it.
            With `always`, all that can be. With `asked`, none.
        strict: Compiles every call, and raises `Unsupported` for one that it cannot.
        report: Whether to print, at the end, what was compiled and what was not.
    """
    options = {
        "device": device,
        "precision": precision,
        "threads": threads,
        "math": math,
        "step_limit": step_limit,
    }
    return Acceleration(options, when, strict=strict, report=report)


def _replacements(session: Session) -> list[tuple[Any, str, Any]]:
    def evaluate(
        search: Any, variable: Any = None, context: Any = None, params: Any = None, fit_evaluate: bool = False
    ) -> Any:
        if not searches.is_compiled(search, context):
            return _EVALUATE(search, variable, context, params, fit_evaluate)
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

    executions = {"FuncExecution": FunctionExecution, "MechExecution": MechanismExecution}
    return [
        (pnl.OptimizationFunction, private.EVALUATE, evaluate),
        (llvm.LLVMBinaryFunction, "from_obj", staticmethod(refuse)),
        *(
            (module, name, functools.partial(kind, session))
            for module in (llvm, llvm.execution)
            for name, kind in executions.items()
        ),
    ]
