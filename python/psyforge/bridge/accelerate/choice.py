"""Decides whether a call in Python mode is worth compiling."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
import weakref
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from typing import Any

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.accelerate.calls import Call
from psyforge.bridge.convert.compositions import nested
from psyforge.bridge.convert.functions import has_whole_time
from psyforge.bridge.mirror.mirror import mirror_of
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import own_type

# Costs are counted in trials of Python mode, and never timed, so that a script always takes the same course.
# Compiling takes about as long as this many trials, whatever the size of the model.
_COMPILING = 30
# Python mode's own work before the first trial of a call.
_PREPARING = 3
# After a refusal, an unchanged model is tried again once this many trials have made the attempt cheap.
_RETRYING = 300
# These can give an answer that differs from PsyNeuLink's on purpose. The manual lists the cases.
_DIFFERING = (
    pnl.DriftDiffusionAnalytical, pnl.MemoryFunction, pnl.OrnsteinUhlenbeckIntegrator, pnl.BayesGLM,
    pnl.TimerMechanism, pnl.LearningMechanism, pnl.EMStorageMechanism,
)  # fmt: skip

_IS_IN_PSYNEULINK = contextvars.ContextVar("is_in_psyneulink", default=False)


@contextlib.contextmanager
def in_psyneulink() -> Iterator[None]:
    """Leaves every call in Python mode to PsyNeuLink, for a comparison with it."""
    token = _IS_IN_PSYNEULINK.set(True)
    try:
        yield
    finally:
        _IS_IN_PSYNEULINK.reset(token)


def is_psyneulinks_own(method: str, arguments: dict[str, Any]) -> bool:
    """Whether PsyNeuLink itself makes a call, as it does for each trial, simulation and epoch."""
    context = arguments.get("context")
    if _IS_IN_PSYNEULINK.get() or not isinstance(context, pnl.Context):
        return _IS_IN_PSYNEULINK.get()
    if context.runmode & (pnl.ContextFlags.SIMULATION_MODE | pnl.ContextFlags.LEARNING_MODE):
        return True
    return method == "execute" and context.source is not pnl.ContextFlags.COMMAND_LINE


@dataclass
class _Account:
    # The trials that have run in PsyNeuLink since the last attempt to compile.
    trials: float = 0
    # What the last attempt was made on, and why it failed.
    refusal: tuple[Any, str] | None = None


class Chooser:
    """Compiles a composition once Python mode has taken about as long as compiling would."""

    def __init__(self) -> None:
        self._accounts: weakref.WeakKeyDictionary[Any, _Account] = weakref.WeakKeyDictionary()

    def objection(self, call: Call) -> str | None:
        """Why a call should run in PsyNeuLink, if it should."""
        if mirror_of(call.composition) is not None:
            return None
        account = self._accounts.setdefault(call.composition, _Account())
        account.trials += _PREPARING + _trials(call)
        if account.refusal is not None and account.refusal[0] == _outline(call):
            return account.refusal[1] if account.trials < _RETRYING else None
        if account.trials < _COMPILING and not _must_compile(call):
            return "too small to repay compiling"
        return None

    def note_refusal(self, call: Call, reason: str) -> None:
        self._accounts[call.composition] = _Account(refusal=(_outline(call), reason))


def _outline(call: Call) -> Any:
    """What most often tells a call that can be compiled from one that cannot."""
    sizes = [(len(each.nodes), len(each.projections)) for each in nested(call.composition)]
    return sizes, sorted(name for name, value in call.arguments.items() if value is not None)


def _trials(call: Call) -> float:
    inputs, epochs = call.get("inputs"), call.get("epochs")
    if call.get("num_trials") is not None:
        trials = call.get("num_trials")
    elif inspect.isgenerator(inputs) or inspect.isgeneratorfunction(inputs):
        trials = _COMPILING
    else:
        columns = inputs.values() if isinstance(inputs, dict) else [inputs]
        trials = max(
            (len(each) for each in columns if isinstance(each, Sized) and getattr(each, "ndim", 1) > 0),
            default=1,
        )
    return float(trials * (epochs if isinstance(epochs, int) else 1))


def _must_compile(call: Call) -> bool:
    """Whether one trial may be long, or may meet a listed difference, so that its size cannot decide."""
    reader = Reader(call.context.execution_id)
    if call.get("termination_processing") or call.get("scheduler") is not None:
        return True
    for each in nested(call.composition):
        if each.controller is not None or private.has_own_conditions(each):
            return True
        for node in (node for node in each.nodes if isinstance(node, pnl.Mechanism)):
            functions = [node.function, getattr(node, "integrator_function", None)]
            if any(isinstance(part, _DIFFERING) for part in (node, *functions)):
                return True
            diffusions = [each for each in functions if isinstance(each, pnl.DriftDiffusionIntegrator)]
            has_test = own_type(node) == "DDM" or (
                isinstance(node, pnl.TransferMechanism)
                and reader.value(node, "termination_threshold") is not None
            )
            if has_test or any(has_whole_time(reader, each) for each in diffusions):
                return True
            if any(port.mod_afferents for port in node.output_ports):
                return True
    return False
