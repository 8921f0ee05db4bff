"""Every use of a name that PsyNeuLink keeps private.

A new release may change any of them, so look here first.

The rest of the bridge uses only PsyNeuLink's public names, which a test checks.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import psyneulink as pnl
from psyneulink.core.components.ports import outputport
from psyneulink.core.compositions.composition import OptimizerParams
from psyneulink.core.globals.parameters import copy_parameter_value

# The method of an optimization function that evaluates its whole grid.
EVALUATE = "_evaluate"
# The class of PsyNeuLink's Philox generator.
PHILOX_CLASS = "_SeededPhilox"
# Attributes that a run changes for all contexts at once.
SHARED_ATTRIBUTES = ("_memory", "_seed_counter")
# Attributes that record what has happened to a component, and that have no say in how it runs.
VOLATILE_ATTRIBUTES = frozenset(
    """
    _animate _current_execution_time _executed_from_command_line _memory _most_recent_context
    _reset_stateful_functions_when_cache _runtime_params_reset _seed_counter _trial_num execution_ids
    num_epochs num_trials optimal_control_allocation optimal_net_outcome parsed_inputs recorded_reports
    rich_diverted_reports runtime_optimizer_params satisfactions warned_about_run_with_no_inputs
    """.split()  # noqa: SIM905
)


# Parameters


def get_value(parameter: Any, context: Any, **options: Any) -> Any:
    """A parameter's base value, without the copying and the checks of its public `get`."""
    return parameter._get(context, **options)


def set_value(parameter: Any, value: Any, context: Any) -> None:
    """Sets a parameter, even a read-only one, without logging it."""
    parameter._set(value, context, skip_log=True, skip_delivery=True)


def storage_key(parameter: Any, context: Any) -> Any:
    """The key in `parameter.values` of the value that a context uses."""
    return parameter._get_values_key(context)


def open_context(parameter: Any, context: Any) -> None:
    """Gives a parameter its value in a new context: a copy of the one without a context."""
    if parameter.stateful:
        parameter._initialize_from_context(context, override=False)


def modulated_parameter(port: Any) -> tuple[Any, str]:
    """The component that has the parameter behind a parameter port, and that parameter's name."""
    parameter = port.source.final_source
    return parameter._owner._owner, parameter.name


def delivered_names(parameter: Any) -> tuple[str, str]:
    """What a pipeline's entries call a parameter's component, and the parameter."""
    return parameter._get_root_owner().name, parameter._get_root_parameter().name


# Ports, mechanisms and functions


def variable_spec(port: Any) -> Any:
    """What an output port reads of its mechanism, as the modeller wrote it."""
    return port._variable_spec


def parsed_variable_spec(port: Any) -> Any:
    """What an output port reads, as a list of names with indices. None if it is not of that form."""
    return outputport._canonicalize_port_variable_specification(port._variable_spec)


def count_execution(component: Any) -> None:
    component._increment_execution_count()


def restart_executions(node: Any, context: Any, scale: Any) -> None:
    """Clears a node's `num_executions` in a time scale and in the shorter ones."""
    node._reset_num_executions(context, scale)


def parts(component: Any) -> list[Any]:
    """The components that are directly within one, such as a mechanism's ports and functions."""
    return list(component._dependent_components)


def update_port(port: Any, context: Any) -> None:
    """Gives a port its value. The context that its attributes and its log go by stays the same."""
    latest = port._most_recent_context
    port._update(context=context)
    set_latest_contexts([port, port.function], latest)


def apply_function(function: Any, variable: Any, context: Any) -> Any:
    """A function's value, without the checks and the records of its public call."""
    return function._function(variable=variable, context=context)


def context_text(flags: Any) -> str:
    """What a log says of the context in which an entry was made."""
    return str(pnl.ContextFlags._get_context_string(flags))


def measure_takes_previous_value(mechanism: Any) -> bool:
    """Whether a transfer mechanism's termination measure compares its value with the one before."""
    return bool(mechanism._termination_measure_num_items_expected == 2)


def has_separate_target(mechanism: Any) -> Any:
    """Whether a contrastive Hebbian mechanism has units of its own for its target."""
    return mechanism._target_included


def set_memory_copy(function: Any, entries: Any) -> None:
    """Sets the copy of a memory that its attribute `memory` shows, and that retrieval by content reads."""
    function._memory = entries


# Controllers


def seed_counter(controller: Any) -> int:
    """The number from which a controller's next estimates take their seeds."""
    return int(controller._seed_counter)


def set_seed_counter(controller: Any, count: int) -> None:
    controller._seed_counter = count


def execute_controller(composition: Any, side: str, context: Any) -> None:
    """Runs a composition's controller, if it runs on this side of its time scale and its condition holds."""
    composition._execute_controller(side, execution_mode=pnl.ExecutionMode.Python, context=context)


def feature_targets(controller: Any) -> Any:
    """The input port that each of a controller's `state_feature_specs` is for."""
    return controller._specified_INPUT_Node_InputPorts_in_order


# Schedulers and clocks


def time_in(time: Any, scale: Any) -> Any:
    return time._get_by_time_scale(scale)


def set_time_in(time: Any, scale: Any, count: int) -> None:
    time._set_by_time_scale(scale, count)


def advance_clock(clock: Any, scale: Any) -> None:
    clock._increment_time(scale)


def add_trials(clock: Any, steps: list[int], passes: list[int]) -> None:
    """Counts whole trials with so many time steps and passes.

    Advancing the clock for each of them would take longer than a compiled run does.
    """
    step, pass_, trial = pnl.TimeScale.TIME_STEP, pnl.TimeScale.PASS, pnl.TimeScale.TRIAL
    life = clock.history
    run = life.children[-1]
    fields, kind = vars(run.children[-1]), type(run.children[-1])
    for tree in (life, run):
        tree.total_times[step] += sum(steps)
        tree.total_times[pass_] += sum(passes)
        tree.total_times[trial] += len(steps) - 1
    for number, (own_steps, own_passes) in enumerate(zip(steps, passes, strict=True)):
        if number:
            tree = object.__new__(kind)
            vars(tree).update(fields, index=len(run.children), children=[], total_times={step: 0, pass_: 0})
            run.children.append(tree)
        run.children[-1].total_times[step] += own_steps
        run.children[-1].total_times[pass_] += own_passes
    clock.time.pass_ = passes[-1] + (clock.time.pass_ if len(steps) == 1 else 0)
    clock.time.trial += len(steps) - 1
    clock._increment_time(trial)


def restart_counts(scheduler: Any, scale: Any, execution_id: Any) -> None:
    """Clears a scheduler's counts of calls in a time scale and in the shorter ones."""
    scheduler._reset_counts_total(scale, execution_id)


def complete_conditions(scheduler: Any) -> None:
    """Gives each node that has no condition the default one, as a scheduler does when it first runs."""
    scheduler._validate_conditions()


def start_counts(scheduler: Any, execution_id: Any, base_execution_id: Any = NotImplemented) -> None:
    """Gives a context its counters, if it has none. They are copies of those of a base, if one is given."""
    base = () if base_execution_id is NotImplemented else (base_execution_id,)
    scheduler._init_counts(execution_id, *base)


def absolute_time_step(scheduler: Any, terminations: Any) -> Any:
    """The absolute time that one time step takes."""
    return scheduler._get_absolute_consideration_set_execution_unit(terminations)


def parse_terminations(terminations: Any) -> Any:
    """The argument `termination_processing`, as a condition for each time scale."""
    return pnl.Scheduler._parse_termination_conditions(terminations)


# Compositions


def complete_graph(composition: Any, context: Any) -> None:
    """Adds the projections and the roles that a composition works out as a run begins."""
    composition._complete_init_of_partially_initialized_nodes(context=context)
    composition._analyze_graph(context=context)


def prepare_run(composition: Any, context: Any, *, analyzes: bool) -> None:
    """Completes and checks a composition's graph, with the warnings of a run in Python mode."""
    composition._complete_init_of_partially_initialized_nodes(context=context)
    composition._check_controller_initialization_status()
    composition._check_nodes_initialization_status()
    if analyzes:
        composition._analyze_graph(context=context)
    if composition._need_check_for_unused_projections:
        composition._check_for_unused_projections(context=context)
    composition._check_for_unnecessary_feedback_projections()


def check_nested_times(composition: Any, scheduler: Any, terminations: Any) -> None:
    """Warns of conditions on absolute time in a model with nested compositions."""
    composition._check_for_nesting_with_absolute_conditions(scheduler, terminations)


def note_outermost_call(composition: Any) -> None:
    """Leaves what `execute` expects of a call that a script has made, and that shows no animation."""
    composition._executed_from_command_line, composition._animate = True, False


def has_own_conditions(composition: Any) -> bool:
    """Whether a modeller has said when a composition's trials end. Asking builds no scheduler."""
    scheduler = composition._scheduler
    ending = None if scheduler is None else scheduler.termination_conds[pnl.TimeScale.TRIAL]
    return ending is not None and type(ending).__name__ != "AllHaveRun"


def parse_runtime_params(composition: Any, given: Any) -> Any:
    """The argument `runtime_params`, with a condition beside each value."""
    return composition._parse_runtime_params_conditions(given)


def execute_time_step(
    composition: Any, nodes: Any, runtime_params: Any, scheduler: Any, context: Any
) -> None:
    """Runs some nodes in Python mode. Each sees the outputs that the others had before."""
    params, outputs = parse_runtime_params(composition, runtime_params), []
    for node in sorted(nodes - set(composition.get_nodes_by_role(pnl.NodeRole.LEARNING))):
        node._reset_num_executions(context, pnl.TimeScale.TIME_STEP)
        before, own = copy_parameter_value(node.get_output_values(context)), copy.copy(context)
        if isinstance(node, pnl.Composition):
            own.composition = node
            own.remove_flag(pnl.ContextFlags.SIMULATION_MODE)
            node.execute(context=own)
        else:
            due = composition._get_satisfied_runtime_param_values(params.get(node, {}), scheduler, context)
            node.execute(context=own, runtime_params=due)
        outputs.append((node, copy_parameter_value(node.get_output_values(context))))
        _set_outputs(node, before, context)
    for node, values in outputs:
        _set_outputs(node, values, context)


def _set_outputs(node: Any, values: Any, context: Any) -> None:
    for port, value in zip(node.output_ports, values, strict=False):
        port.parameters.value._set(value, context, skip_history=True, skip_log=True)


def is_probe(interface_port: Any) -> bool:
    """Whether a port of a composition's output interface is there only for an outer controller to read."""
    return bool(interface_port.owner._sender_is_probe(interface_port))


def uses_storage_node(composition: Any) -> bool:
    """False for an EMComposition that stores its entries without a node."""
    return bool(getattr(composition, "_use_storage_node", True))


def has_learnable_pathways(composition: Any) -> bool:
    return bool(composition._has_learnable_pathways)


def check_learning(composition: Any, context: Any) -> None:
    """Raises what `learn` in Python mode raises for a bad learning rate or an unfed nested target."""
    composition._validate_optimizer_params(OptimizerParams.from_component(composition, context), context)
    composition._check_nested_target_mechs()


def learning_rate(composition: Any, context: Any, *projection: Any) -> Any:
    """The rate that an AutodiffComposition's optimiser has by default, or for a projection."""
    return composition._get_optimizer_param_value("learning_rate", context, *projection)


def set_latest_context(composition: Any, context: Any) -> None:
    """Makes a context the one that attributes such as `value` show, throughout a composition."""
    composition._propagate_most_recent_context(context)


def set_latest_contexts(components: Iterable[Any], context: Any) -> None:
    """Does the same for components that are already listed, which is much faster."""
    for component in components:
        component._most_recent_context = context


def copy_context(composition: Any, context: Any, base: Any, *, override: bool = True) -> None:
    composition._initialize_from_context(context, base, override=override)


def delete_context(composition: Any, context: Any) -> None:
    composition._delete_contexts(context, check_simulation_storage=True)


# Inputs


def parse_run_inputs(composition: Any, inputs: Any, context: Any) -> Any:
    """The inputs of `run` as each node's trials, and the number of trials."""
    return composition._parse_run_inputs(inputs, context)


def parse_trial_inputs(composition: Any, inputs: Any, trial: int, context: Any) -> Any:
    """One trial's inputs for `execute`, from a function or from each node's parsed trials."""
    return composition._parse_trial_inputs(inputs, trial, context)


def parse_execute_inputs(composition: Any, inputs: Any) -> Any:
    """The inputs of `execute` as each node's one trial."""
    return composition._validate_execution_inputs(inputs)


def parse_learn_inputs(composition: Any, inputs: Any, targets: Any, mode: Any, context: Any) -> Any:
    """The inputs and the targets of `learn` as each node's trials, and the number of trials."""
    return composition._parse_learn_targets_specs(
        inputs, targets, mode, context, pnl.Context(execution_id=None)
    )


def take_inputs(composition: Any, trial: Any, context: Any) -> None:
    """Puts one trial's inputs on the composition's input interface, as a trial in Python mode does first."""
    if trial is None:
        return
    variable = interface_inputs(composition, parse_execute_inputs(composition, trial))
    composition.input_CIM.execute(variable, context=context)
    for node in composition.get_nodes_by_role(pnl.NodeRole.INPUT):
        for port in node.input_ports if isinstance(node, pnl.Composition) else ():
            port._update(context=context)


def interface_inputs(composition: Any, trial: Any) -> Any:
    """One trial's inputs, as a value for each port of the composition's input interface."""
    return composition._build_variable_for_input_CIM(trial)
