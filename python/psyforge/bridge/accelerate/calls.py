"""One call of `run`, `execute` or `learn`, and what it asks for."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.convert import predicates
from psyforge.bridge.mirror.changes import conditions_within
from psyforge.bridge.values import Table, own_type

STEP_CALLBACKS = ("call_before_pass", "call_after_pass", "call_before_time_step", "call_after_time_step")
TRIAL_CALLBACKS = ("call_before_trial", "call_after_trial")
_HONOURED = frozenset(
    """
    base_context context default_absolute_time_unit execution_mode initialize_cycle_values inputs log
    num_trials report_progress reset_stateful_functions_to reset_stateful_functions_when runtime_params
    scheduler scheduling_mode skip_analyze_graph skip_initialization termination_processing
    """.split()  # noqa: SIM905
).union(STEP_CALLBACKS, TRIAL_CALLBACKS)
# Values of an argument that ask for nothing, such as a report that is switched off.
_SILENT = (
    None,
    False,
    pnl.ReportOutput.OFF,
    pnl.ReportParams.OFF,
    pnl.ReportProgress.OFF,
    pnl.ReportSimulations.OFF,
)


@dataclass(eq=False)
class Call:
    """A call whose arguments are all named.

    Attributes:
        original: PsyNeuLink's own method.
        may_fall_back: Whether PsyNeuLink may run what psyforge cannot.
        learning: Equal for calls of `learn` that `adapt` a document alike. None for other calls.
    """

    session: Session
    composition: Any
    arguments: dict[str, Any]
    original: Callable[..., Any]
    may_fall_back: bool
    is_single_trial: bool = False
    is_interpreted: bool = False
    # Whether the graph has been analysed for this call already.
    is_analysed: bool = False
    learning: Any = None
    adapt: Callable[[Table], None] = lambda _: None
    findings: list[tuple[str, str]] = field(default_factory=list)
    # Why PsyNeuLink ran the later trials, if it had to take over.
    interruption: Exception | None = None
    # Why PsyNeuLink runs the outermost controller, if it does so while psyforge runs the rest.
    controller_refusal: Exception | None = None
    # Whether something has happened that PsyNeuLink would repeat if it ran the whole call.
    has_begun: bool = False

    def __post_init__(self) -> None:
        given = self.arguments.get("context")
        if not isinstance(given, pnl.Context):
            name = self.composition.default_execution_id if given is None else given
            given = pnl.Context(execution_id=name, source=pnl.ContextFlags.COMMAND_LINE)
        self.context: Any = given

    def get(self, name: str) -> Any:
        return self.arguments.get(name)

    @property
    def is_python_mode(self) -> bool:
        return self.get("execution_mode") in (None, pnl.ExecutionMode.Python)

    @property
    def is_simulation(self) -> bool:
        return bool(self.context.runmode & pnl.ContextFlags.SIMULATION_MODE)

    @contextlib.contextmanager
    def within_run(self) -> Iterator[None]:
        """Sets what PsyNeuLink's own `run` or `learn` would around a call of `execute`."""
        with contextlib.ExitStack() as undo:
            for node, condition in self.resets.items():
                undo.callback(
                    setattr, node, "reset_stateful_function_when", node.reset_stateful_function_when
                )
                node.reset_stateful_function_when = condition
            if self.learning is not None:
                self.context.add_flag(pnl.ContextFlags.LEARNING_MODE)
                undo.callback(self.context.remove_flag, pnl.ContextFlags.LEARNING_MODE)
            yield

    def refuse(self, feature: str) -> None:
        self.findings.append((self.composition.name, feature))

    def refuse_arguments(self, also_honoured: Collection[str] = ()) -> None:
        """Refuses every argument that would have no effect."""
        for name, value in self.arguments.items():
            if name in _HONOURED or name in also_honoured or any(value is quiet for quiet in _SILENT):
                continue
            default = _defaults(self.original).get(name)
            if not (value is default or (isinstance(value, (str, int)) and value == default)):
                self.refuse(f"the argument `{name}`")
        resets = self.get("reset_stateful_functions_when")
        conditions = resets.values() if type(resets) is dict else [] if resets is None else [resets]
        if not all(isinstance(each, pnl.Condition) for each in conditions):
            self.refuse("this `reset_stateful_functions_when`")
        if self.composition.env is not None:
            self.refuse("a composition with an `env`")

    @property
    def scheduler(self) -> Any:
        given = self.get("scheduler")
        return self.composition.scheduler if given is None else given

    @functools.cached_property
    def endings(self) -> dict[Any, Any]:
        """The termination condition of each time scale."""
        own = private.parse_terminations(self.get("termination_processing") or {})
        return {**self.scheduler.termination_conds, **own}

    @functools.cached_property
    def resets(self) -> dict[Any, Any]:
        """The reset conditions that the call gives to nodes."""
        given = self.get("reset_stateful_functions_when")
        if given is None or isinstance(given, dict):
            return given or {}
        own = ((node, getattr(node, "reset_stateful_function_when", None)) for node in self.composition.nodes)
        return {node: given for node, condition in own if isinstance(condition, pnl.Never)}

    def reset_condition(self, node: Any) -> Any:
        return self.resets.get(node, getattr(node, "reset_stateful_function_when", None))

    def has_coded_conditions(self) -> bool:
        """Whether any condition of the outermost composition is a modeller's own Python code."""
        nodes, scheduler = self.composition.nodes, self.scheduler
        resets = [self.reset_condition(node) for node in nodes]
        stated = [*scheduler.conditions.conditions_basic.values(), *self.endings.values(), *resets]
        return any(own_type(each) in (None, *predicates.KINDS) for each in conditions_within(stated))


@functools.cache
def _defaults(method: Callable[..., Any]) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(method).parameters.items()}
