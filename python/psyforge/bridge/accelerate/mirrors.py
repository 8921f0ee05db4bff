"""Finds the mirror that serves a call, or makes one that compiles as much of it as can be."""

from __future__ import annotations

import contextlib
from typing import Any, Literal

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.accelerate.calls import STEP_CALLBACKS, Call
from psyforge.bridge.convert import features
from psyforge.bridge.convert.compositions import Overrides, mechanisms, nested
from psyforge.bridge.convert.model import Conversion, convert_composition
from psyforge.bridge.convert.ports import keeps_dimensions
from psyforge.bridge.mirror.changes import condition_imprint
from psyforge.bridge.mirror.mirror import Mirror, close_mirrors, mirror_of
from psyforge.bridge.mirror.parts import has_values
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.transfer import stored_state
from psyforge.bridge.values import own_type
from psyforge.errors import ModelError, Unsupported

_NO_CONTEXT = pnl.Context(execution_id=None)
_BY_STEPS = "together with Python code within a trial (a callback, a condition or `runtime_params`)"


def enter(call: Call) -> Mirror:
    """Does what PsyNeuLink does before it begins a run, and gives a mirror in the call's context."""
    composition, context = call.composition, call.context
    if call.get("scheduling_mode") is not None:
        call.scheduler.mode = call.get("scheduling_mode")
    if call.get("default_absolute_time_unit") is not None:
        call.scheduler.default_absolute_time_unit = call.get("default_absolute_time_unit")
    if call.get("log"):
        composition.enable_logging()
    base = call.get("base_context") or _NO_CONTEXT
    is_plain = getattr(base, "execution_id", base) is None and not call.get("skip_initialization")
    mirror, name = mirror_of(composition), context.execution_id
    is_current = mirror is not None and not call.findings and mirror.key == _key(call)
    if mirror is None or not (
        is_current
        and mirror.follow(in_a_run=False)
        and (name == mirror.context or (is_plain and mirror.open(name)))
    ):
        is_new = _prepare(call, base) and is_plain
        mirror = convert(call)
        if is_new:
            mirror.remember_start()
    mirror.watch_conditions(each for _, each in _conditions(call))
    call.controller_refusal = mirror.scene.controller_refusal
    context.source, context.composition = pnl.ContextFlags.COMPOSITION, composition
    composition.execution_ids.add(name)
    mirror.show(context)
    return mirror


def _prepare(call: Call, base: Any) -> bool:
    """Completes the graph and starts the context. True if nothing had a value in that context."""
    composition, name = call.composition, call.context.execution_id
    if call.is_python_mode:
        _refuse_unprepared(call)
    close_mirrors(composition)
    preparing = pnl.Context(
        execution_id=name, source=pnl.ContextFlags.COMPOSITION, execution_phase=pnl.ContextFlags.PREPARING
    )
    private.note_outermost_call(composition)
    analyzes = not (call.is_analysed or call.get("skip_analyze_graph"))
    private.prepare_run(composition, preparing, analyzes=analyzes)
    private.check_nested_times(composition, call.scheduler, call.get("termination_processing"))
    is_new = name not in composition.execution_ids and not has_values(composition, name)
    if not call.get("skip_initialization"):
        private.copy_context(composition, preparing, base, override=False)
    for scheduler in (call.scheduler, *(each.scheduler for each in nested(composition)[1:])):
        private.start_counts(scheduler, name)
        private.complete_conditions(scheduler)
    return is_new


def _refuse_unprepared(call: Call) -> None:
    """Refuses some controllers before the graph is prepared, since doing that twice changes them."""
    for each in (each for each in nested(call.composition) if hasattr(each.controller, "agent_rep")):
        if features.integrates_constant(each.controller):
            call.findings.append((each.controller.name, features.INTEGRATING_CONSTANT))
    if call.findings and call.may_fall_back:
        raise Unsupported(call.findings)


def convert(call: Call) -> Mirror:
    """A new mirror of the composition as it is now."""
    close_mirrors(call.composition)
    vars(call).pop("endings", None)
    if call.controller_refusal is not None:
        return _convert(call, is_stepped=True, controller_refusal=call.controller_refusal)
    needs_steps, has_code = _needs_steps(call), call.has_coded_conditions()
    # A callback that has changed the model may do so after every trial, and each change of a translated
    # condition's constants would be compiled again.
    is_restless = call.has_begun and call.composition.controller is None and call.learning is None
    if has_code and not (needs_steps or is_restless):
        with contextlib.suppress(Unsupported, ModelError):
            return _convert(call, is_stepped=False)
    try:
        return _convert(call, is_stepped=needs_steps or has_code)
    except Unsupported as refusal:
        if call.has_begun or not _may_leave_controller(call):
            raise
        return _convert(call, is_stepped=True, controller_refusal=refusal)


def _may_leave_controller(call: Call) -> bool:
    """Whether PsyNeuLink can run the outermost controller, while psyforge runs all else."""
    top, controller = call.composition, call.composition.controller
    if controller is None or not call.may_fall_back or call.learning is not None:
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


def _convert(call: Call, *, is_stepped: bool, controller_refusal: Exception | None = None) -> Mirror:
    composition, reader = call.composition, Reader(call.context.execution_id)
    role: Literal["whole", "live"] = "whole" if controller_refusal is None else "live"
    overrides = Overrides(call.scheduler, call.endings, call.resets, role, is_stepped)
    conversion = convert_composition(composition, reader, overrides)
    _check(call, conversion, overrides)
    if call.findings or reader.findings:
        raise Unsupported(call.findings + reader.findings)
    call.adapt(conversion.document)
    # A composition need have no output node, but a model must record something.
    conversion.has_outputs = bool(conversion.document["outputs"])
    if not mechanisms(composition):
        raise Unsupported([(composition.name, "a composition without mechanisms")])
    conversion.document["outputs"] = conversion.document["outputs"] or [
        reader.within(mechanisms(composition)[0].output_ports[0], ())
    ]
    simulator = call.session.simulator(composition, "run", conversion, is_interpreted=call.is_interpreted)
    state = stored_state(simulator)
    if is_stepped and any(
        len(path) == 2 and path[1].startswith("num_executions") and "before" not in path[1] for path in state
    ):
        raise Unsupported([(composition.name, f"a node that counts its own steps, {_BY_STEPS},")])
    learns = (
        call.learning is not None
        and any(reader.value(each, "enable_learning") for each in nested(composition))
        and (not call.is_python_mode or any(map(_acts_in_learning, mechanisms(composition))))
    )
    scene = Scene(
        composition,
        conversion,
        state,
        learns,
        is_stepped,
        call.is_single_trial,
        call.is_python_mode,
        controller_refusal,
        call.context.rpc_pipeline,
    )
    return Mirror(scene, simulator, overrides, _key(call))


def _needs_steps(call: Call) -> bool:
    """Whether the call asks for Python code within a trial, so that PsyNeuLink must choose the steps."""
    resets_to = any(
        not isinstance(call.reset_condition(node), pnl.Never)
        for node in call.get("reset_stateful_functions_to") or ()
    )
    return resets_to or any(map(call.get, (*STEP_CALLBACKS, "runtime_params")))


def _check(call: Call, conversion: Conversion, overrides: Overrides) -> None:
    """Refuses what the model could do, but not in this call."""
    composition, scheduler, reader = call.composition, call.scheduler, conversion.reader
    if scheduler is not composition.scheduler:
        if composition.controller is not None:
            reader.refuse((), "a `scheduler` that is passed to a composition with a controller")
        if any(
            own_type(each.termination_conds[pnl.TimeScale.RUN]) != "Never"
            for each in (scheduler, composition.scheduler)
        ):
            reader.refuse((), "a termination condition for the run, with a `scheduler` that is passed in,")
    for each in nested(composition) if call.is_python_mode else ():
        is_live = each is composition and overrides.controller == "live"
        if hasattr(each.controller, "agent_rep") and not is_live:
            if each.parameters.retain_old_simulation_data.get():
                reader.refuse((each.name,), "`retain_old_simulation_data`, which keeps each simulation,")
            if call.context.rpc_pipeline is not None:
                reader.refuse((each.name,), "delivery of each simulation to an `rpc_pipeline`")
        if not keeps_dimensions(each):
            reader.refuse((each.name,), "a port of more than one dimension")
    if overrides.is_stepped:
        limits = {
            "a controller": composition.controller is not None and overrides.controller != "live",
            "learning": call.learning is not None,
            "exact time": scheduler.mode is pnl.SchedulingMode.EXACT_TIME,
        }
        for feature in (feature for feature, found in limits.items() if found):
            reader.refuse((), f"{feature}, {_BY_STEPS},")


def _conditions(call: Call) -> list[tuple[Any, Any]]:
    """The conditions among the arguments, each after the node or the time scale that it is for."""
    resets, endings = call.get("reset_stateful_functions_when"), call.get("termination_processing")
    return [*(resets.items() if isinstance(resets, dict) else [(None, resets)]), *(endings or {}).items()]


def _key(call: Call) -> Any:
    """Equal for calls that one mirror can serve."""
    asks_for_steps = any(map(call.get, (*STEP_CALLBACKS, "runtime_params")))
    options = call.get("scheduler"), asks_for_steps, call.is_single_trial, call.learning
    reset_nodes = list(call.get("reset_stateful_functions_to") or ())
    return (
        call.session,
        (call.is_python_mode, call.is_interpreted, call.context.rpc_pipeline is None),
        options,
        reset_nodes,
        [(name, condition_imprint(each)) for name, each in _conditions(call)],
    )


def _acts_in_learning(node: Any) -> bool:
    return isinstance(node, pnl.LearningMechanism) or isinstance(node.function, pnl.Dropout)
