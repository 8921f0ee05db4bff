"""One call of `run`, `execute` or `learn`: what it asks for, and the mirror that serves it."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.convert import features, predicates
from psyforge.bridge.convert.compositions import Overrides, mechanisms, nested
from psyforge.bridge.convert.model import Conversion, convert_composition
from psyforge.bridge.convert.ports import keeps_dimensions
from psyforge.bridge.mirror.changes import condition_imprint, conditions_within
from psyforge.bridge.mirror.mirror import Mirror, close_mirrors, has_values, mirror_of
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.transfer import stored_state
from psyforge.bridge.values import Table, own_type
from psyforge.errors import ModelError, Unsupported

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
_NO_CONTEXT = pnl.Context(execution_id=None)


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

    def _conditions(self) -> list[tuple[Any, Any]]:
        """The conditions among the arguments, each after the node or the time scale that it is for."""
        resets, endings = self.get("reset_stateful_functions_when"), self.get("termination_processing")
        return [*(resets.items() if isinstance(resets, dict) else [(None, resets)]), *(endings or {}).items()]

    def _key(self) -> Any:
        """Equal for calls that one mirror can serve."""
        asks_for_steps = any(map(self.get, (*STEP_CALLBACKS, "runtime_params")))
        options = self.get("scheduler"), asks_for_steps, self.is_single_trial, self.learning
        reset_nodes = list(self.get("reset_stateful_functions_to") or ())
        return (
            self.session,
            (self.is_python_mode, self.is_interpreted, self.context.rpc_pipeline is None),
            options,
            reset_nodes,
            [(name, condition_imprint(each)) for name, each in self._conditions()],
        )

    def enter(self) -> Mirror:
        """Does what PsyNeuLink does before it begins a run, and gives a mirror in the call's context."""
        composition, context = self.composition, self.context
        if self.get("scheduling_mode") is not None:
            self.scheduler.mode = self.get("scheduling_mode")
        if self.get("default_absolute_time_unit") is not None:
            self.scheduler.default_absolute_time_unit = self.get("default_absolute_time_unit")
        if self.get("log"):
            composition.enable_logging()
        base = self.get("base_context") or _NO_CONTEXT
        is_plain = getattr(base, "execution_id", base) is None and not self.get("skip_initialization")
        mirror, name = mirror_of(composition), context.execution_id
        is_current = mirror is not None and not self.findings and mirror.key == self._key()
        if mirror is None or not (
            is_current
            and mirror.follow(in_a_run=False)
            and (name == mirror.context or (is_plain and mirror.open(name)))
        ):
            is_new = self._prepare(base) and is_plain
            mirror = self.convert()
            if is_new:
                mirror.remember_start()
        mirror.watch_conditions(each for _, each in self._conditions())
        self.controller_refusal = mirror.scene.controller_refusal
        context.source, context.composition = pnl.ContextFlags.COMPOSITION, composition
        composition.execution_ids.add(name)
        mirror.show(context)
        return mirror

    def _prepare(self, base: Any) -> bool:
        """Completes the graph and starts the context. True if nothing had a value in that context."""
        composition, name = self.composition, self.context.execution_id
        if self.is_python_mode:
            self._refuse_unprepared()
        close_mirrors(composition)
        preparing = pnl.Context(
            execution_id=name, source=pnl.ContextFlags.COMPOSITION, execution_phase=pnl.ContextFlags.PREPARING
        )
        private.note_outermost_call(composition)
        analyzes = not (self.is_analysed or self.get("skip_analyze_graph"))
        private.prepare_run(composition, preparing, analyzes=analyzes)
        private.check_nested_times(composition, self.scheduler, self.get("termination_processing"))
        is_new = name not in composition.execution_ids and not has_values(composition, name)
        if not self.get("skip_initialization"):
            private.copy_context(composition, preparing, base, override=False)
        for scheduler in (self.scheduler, *(each.scheduler for each in nested(composition)[1:])):
            private.start_counts(scheduler, name)
            private.complete_conditions(scheduler)
        return is_new

    def _refuse_unprepared(self) -> None:
        """Refuses some controllers before the graph is prepared, since doing that twice changes them."""
        for each in (each for each in nested(self.composition) if hasattr(each.controller, "agent_rep")):
            if features.integrates_constant(each.controller):
                self.findings.append((each.controller.name, features.INTEGRATING_CONSTANT))
        if self.findings and self.may_fall_back:
            raise Unsupported(self.findings)

    def convert(self) -> Mirror:
        """A new mirror of the composition as it is now."""
        close_mirrors(self.composition)
        vars(self).pop("endings", None)
        if self.controller_refusal is not None:
            return self._convert(is_stepped=True, controller_refusal=self.controller_refusal)
        needs_steps, has_code = self._needs_steps(), self.has_coded_conditions()
        # A callback that has changed the model may do so after every trial, and each change of a translated
        # condition's constants would be compiled again.
        is_restless = self.has_begun and self.composition.controller is None and self.learning is None
        if has_code and not (needs_steps or is_restless):
            with contextlib.suppress(Unsupported, ModelError):
                return self._convert(is_stepped=False)
        try:
            return self._convert(is_stepped=needs_steps or has_code)
        except Unsupported as refusal:
            if self.has_begun or not self._may_leave_controller():
                raise
            return self._convert(is_stepped=True, controller_refusal=refusal)

    def _may_leave_controller(self) -> bool:
        """Whether PsyNeuLink can run the outermost controller, while psyforge runs all else."""
        top, controller = self.composition, self.composition.controller
        if controller is None or not self.may_fall_back or self.learning is not None:
            return False
        # Python mode mishandles an estimation's candidates and seeds, in ways that psyforge does not copy.
        if isinstance(top, pnl.ParameterEstimationComposition):
            return False
        simulated = getattr(controller, "agent_rep", None)
        # Simulations of anything else, or in the trial's own context, would have to stay in PsyNeuLink.
        return (
            not isinstance(simulated, pnl.Composition)
            or not simulated.runs_simulations
            or (simulated is top and bool(controller.defaults.search_statefulness))
        )

    def _convert(self, *, is_stepped: bool, controller_refusal: Exception | None = None) -> Mirror:
        composition, reader = self.composition, Reader(self.context.execution_id)
        role: Literal["whole", "live"] = "whole" if controller_refusal is None else "live"
        overrides = Overrides(self.scheduler, self.endings, self.resets, role, is_stepped)
        conversion = convert_composition(composition, reader, overrides)
        self._check(conversion, overrides)
        if self.findings or reader.findings:
            raise Unsupported(self.findings + reader.findings)
        self.adapt(conversion.document)
        # A composition need have no output node, but a model must record something.
        conversion.has_outputs = bool(conversion.document["outputs"])
        if not mechanisms(composition):
            raise Unsupported([(composition.name, "a composition without mechanisms")])
        conversion.document["outputs"] = conversion.document["outputs"] or [
            reader.within(mechanisms(composition)[0].output_ports[0], ())
        ]
        simulator = self.session.simulator(composition, "run", conversion, is_interpreted=self.is_interpreted)
        state = stored_state(simulator)
        if is_stepped and any(
            len(path) == 2 and path[1].startswith("num_executions") and "before" not in path[1]
            for path in state
        ):
            raise Unsupported([(composition.name, f"a node that counts its own steps, {_BY_STEPS},")])
        learns = (
            self.learning is not None
            and any(reader.value(each, "enable_learning") for each in nested(composition))
            and ("optimizer" in conversion.document or any(map(_acts_in_learning, mechanisms(composition))))
        )
        scene = Scene(
            composition,
            conversion,
            state,
            learns,
            is_stepped,
            self.is_single_trial,
            self.is_python_mode,
            controller_refusal,
            self.context.rpc_pipeline,
        )
        return Mirror(scene, simulator, overrides, self._key())

    def has_coded_conditions(self) -> bool:
        """Whether any condition of the outermost composition is a modeller's own Python code."""
        nodes, scheduler = self.composition.nodes, self.scheduler
        resets = [self.reset_condition(node) for node in nodes]
        stated = [*scheduler.conditions.conditions_basic.values(), *self.endings.values(), *resets]
        return any(own_type(each) in (None, *predicates.KINDS) for each in conditions_within(stated))

    def _needs_steps(self) -> bool:
        """Whether the call asks for Python code within a trial, so that PsyNeuLink must choose the steps."""
        resets_to = any(
            not isinstance(self.reset_condition(node), pnl.Never)
            for node in self.get("reset_stateful_functions_to") or ()
        )
        return resets_to or any(map(self.get, (*STEP_CALLBACKS, "runtime_params")))

    def _check(self, conversion: Conversion, overrides: Overrides) -> None:
        """Refuses what the model could do, but not in this call."""
        composition, scheduler, reader = self.composition, self.scheduler, conversion.reader
        if scheduler is not composition.scheduler:
            if composition.controller is not None:
                reader.refuse((), "a `scheduler` that is passed to a composition with a controller")
            if any(
                own_type(each.termination_conds[pnl.TimeScale.RUN]) != "Never"
                for each in (scheduler, composition.scheduler)
            ):
                reader.refuse(
                    (), "a termination condition for the run, with a `scheduler` that is passed in,"
                )
        for each in nested(composition) if self.is_python_mode else ():
            is_live = each is composition and overrides.controller == "live"
            if hasattr(each.controller, "agent_rep") and not is_live:
                if each.parameters.retain_old_simulation_data.get():
                    reader.refuse((each.name,), "`retain_old_simulation_data`, which keeps each simulation,")
                if self.context.rpc_pipeline is not None:
                    reader.refuse((each.name,), "delivery of each simulation to an `rpc_pipeline`")
            if not keeps_dimensions(each):
                reader.refuse((each.name,), "a port of more than one dimension")
        if overrides.is_stepped:
            limits = {
                "a controller": composition.controller is not None and overrides.controller != "live",
                "learning": self.learning is not None,
                "exact time": scheduler.mode is pnl.SchedulingMode.EXACT_TIME,
            }
            for feature in (feature for feature, found in limits.items() if found):
                reader.refuse((), f"{feature}, {_BY_STEPS},")


_BY_STEPS = "together with Python code within a trial (a callback, a condition or `runtime_params`)"


def _acts_in_learning(node: Any) -> bool:
    return isinstance(node, pnl.LearningMechanism) or isinstance(node.function, pnl.Dropout)


@functools.cache
def _defaults(method: Callable[..., Any]) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(method).parameters.items()}
