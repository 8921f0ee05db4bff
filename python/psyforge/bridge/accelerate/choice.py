"""Decides whether a call in Python mode is worth converting, and whether it is worth machine code."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
import math
import weakref
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from typing import Any

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.accelerate.calls import STEP_CALLBACKS, TRIAL_CALLBACKS, Call
from psyforge.bridge.convert.compositions import mechanisms, nested
from psyforge.bridge.convert.functions import has_whole_time
from psyforge.bridge.convert.interfaces import is_plain
from psyforge.bridge.convert.model import latest_execution_id
from psyforge.bridge.mirror.mirror import mirror_of
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import flat, own_type

# Costs are counted in trials of Python mode, and never timed, so that a script always takes the same course.
# Compiling takes about as long as this many trials, whatever the size of the model.
_COMPILING = 30
# Python mode's own work before the first trial of a call.
_PREPARING = 3
# After a refusal, an unchanged model is tried again once this many trials have made the attempt cheap.
_RETRYING = 300
# In the time that LLVM takes for one mechanism, the interpreter goes through about this many weights.
_INTERPRETING = 500_000
# To the interpreter, a mechanism's own work is like this many weights.
_WEIGHTS_OF_MECHANISM = 200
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
    # How many more trials the interpreter may run, once that has been worked out.
    allowance: float | None = None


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
        if account.trials < _COMPILING and not (_may_be_long(call) or _may_differ(call)):
            return "too small to repay compiling"
        return None

    def suits_interpreter(self, call: Call) -> bool:
        """Whether a composition has so far run too little to repay machine code. Both give the same bits."""
        account = self._accounts.setdefault(call.composition, _Account())
        if account.allowance is None:
            account.allowance = 0 if _may_be_long(call) else _interpreted_trials(call)
        if account.allowance > 0:
            account.allowance -= math.inf if _ends_its_own_way(call) else _trials(call)
        return account.allowance > 0

    def note_refusal(self, call: Call, reason: str) -> None:
        self._accounts[call.composition] = _Account(refusal=(_outline(call), reason))


def _outline(call: Call) -> Any:
    """What most often tells a call that can be compiled from one that cannot."""
    sizes = [(len(each.nodes), len(each.projections)) for each in nested(call.composition)]
    return sizes, sorted(name for name, value in call.arguments.items() if value is not None)


def _trials(call: Call) -> float:
    inputs, epochs = call.get("inputs"), call.get("epochs")
    if isinstance(inputs, dict) and "inputs" in inputs:
        inputs, epochs = inputs["inputs"], inputs.get("epochs", epochs)
    if call.get("num_trials") is not None:
        trials = call.get("num_trials")
    elif inspect.isgenerator(inputs) or inspect.isgeneratorfunction(inputs):
        trials = math.inf
    else:
        columns = inputs.values() if isinstance(inputs, dict) else [inputs]
        lengths = (len(each) for each in columns if isinstance(each, Sized) and getattr(each, "ndim", 1) > 0)
        trials = max(lengths, default=1)
    return float(trials * (epochs if isinstance(epochs, int) else 1))


def _interpreted_trials(call: Call) -> float:
    """How many trials the interpreter runs in the time that compiling takes."""
    nodes, reader = mechanisms(call.composition), Reader(call.context.execution_id)
    weights = sum(
        flat(each.defaults.variable).size * flat(each.defaults.value).size
        for node in nodes
        for each in node.path_afferents
        if not is_plain(reader, each)
    )
    return _INTERPRETING * len(nodes) / (1 + weights + _WEIGHTS_OF_MECHANISM * len(nodes))


def _ends_its_own_way(call: Call) -> bool:
    return bool(call.get("termination_processing")) or call.get("scheduler") is not None


def _may_be_long(call: Call) -> bool:
    """Whether one trial may take many steps, so that the number of trials says little."""
    reader = Reader(call.context.execution_id)
    has_rules = (
        each.controller is not None or private.has_own_conditions(each) for each in nested(call.composition)
    )
    has_tests = (
        reader.value(node, "termination_threshold") is not None
        if isinstance(node, pnl.TransferMechanism)
        else own_type(node) == "DDM"
        for node in mechanisms(call.composition)
    )
    return _ends_its_own_way(call) or any(has_rules) or any(has_tests)


def _may_differ(call: Call) -> bool:
    """Whether a model can meet a listed difference. The size of a call must not decide its answer."""
    reader = Reader(call.context.execution_id)
    if latest_execution_id(call.composition) not in (None, call.context.execution_id) and (
        any(map(call.get, (*TRIAL_CALLBACKS, *STEP_CALLBACKS)))
        or callable(inputs := call.get("inputs"))
        or inspect.isgenerator(inputs)
        or call.has_coded_conditions()
    ):
        # Its code could read the attributes of another context.
        return True
    for node in mechanisms(call.composition):
        parts = [node, node.function, getattr(node, "integrator_function", None)]
        diffusions = (each for each in parts if isinstance(each, pnl.DriftDiffusionIntegrator))
        if (
            any(isinstance(part, _DIFFERING) for part in parts)
            or any(has_whole_time(reader, each) for each in diffusions)
            or any(port.mod_afferents for port in node.output_ports)
        ):
            return True
    return False
