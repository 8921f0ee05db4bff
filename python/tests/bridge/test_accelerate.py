"""Unchanged PsyNeuLink calls, with the compiled modes on psyforge."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import psyneulink as pnl
import pytest
from psyneulink.core import llvm

import psyforge as pf

pytestmark = pytest.mark.usefixtures("accelerated")
Mode = pnl.ExecutionMode
COMPILED = {"execution_mode": Mode.LLVMRun}


def counter():
    node = pnl.IntegratorMechanism(name="counter", function=pnl.SimpleIntegrator())
    return node, pnl.Composition(name="counting", nodes=[node])


def relay(**options):
    node = pnl.TransferMechanism(name="a", **options)
    return node, pnl.Composition(name="relay", nodes=[node])


@pytest.mark.parametrize("mode", [Mode.LLVMRun, Mode.PTXRun, Mode._LLVMExec, Mode._LLVMPerNode, Mode.Auto])
def test_modes_alternate_with_python(mode):
    node, composition = counter()
    last = [composition.run({node: [[1]]}, execution_mode=each) for each in (mode, Mode.Python, mode)]
    assert np.ravel(last).tolist() == np.ravel(composition.results).tolist() == [1, 2, 3]
    assert node.value.item() == node.output_port.value.item() == composition.output_values[0].item() == 3
    assert composition.execute({node: [1]}, execution_mode=mode).item() == 4
    assert len(composition.results) == 3


def test_noise_outside_integrator_mode_is_added():
    node, composition = relay(noise=0.5)
    assert composition.run({node: [[1]]}, **COMPILED).item() == 1.5


def test_a_composition_without_an_output_node_runs():
    node, composition = counter()
    composition.exclude_node_roles(node, pnl.NodeRole.OUTPUT)
    assert composition.run({node: [[1], [2]]}, **COMPILED).size == 0
    assert node.value.item() == 3


def test_a_changed_graph_is_compiled_again():
    node, composition = relay()
    assert composition.run({node: [[1]]}, **COMPILED).item() == 1
    composition.add_linear_processing_pathway([node, pnl.TransferMechanism(function=pnl.Linear(slope=5))])
    assert composition.run({node: [[1]]}, **COMPILED).item() == 5


@pytest.mark.parametrize("as_argument", [False, True])
def test_a_changed_termination_is_used(as_argument):
    node, composition = counter()
    totals = []
    for calls in (2, 5):
        ending = {pnl.TimeScale.TRIAL: pnl.AfterNCalls(node, calls)}
        if not as_argument:
            composition.scheduler.termination_conds = ending
        totals.append(
            composition.run(
                {node: [[1]]}, termination_processing=ending if as_argument else None, **COMPILED
            ).item()
        )
    assert totals == [2, 7]


def test_changed_parameters_cost_one_compilation(accelerated):
    first, second = pnl.TransferMechanism(), pnl.TransferMechanism()
    projection = pnl.MappingProjection(matrix=[[2.0]])
    composition = pnl.Composition(pathways=[first, projection, second])
    assert composition.run({first: [[1]]}, **COMPILED).item() == 2
    for slope, weight in ((3, 5), (7, 11), (1, 2)):
        first.function.slope.base = slope
        projection.parameters.matrix.set([[weight]], composition)
        assert composition.run({first: [[1]]}, **COMPILED).item() == slope * weight
    assert accelerated.compilations == 2


def test_a_value_set_without_a_context_is_unused_and_warned_of():
    node, composition = relay()
    composition.run({node: [[1]]}, **COMPILED)
    node.function.parameters.slope.set(5)
    with pytest.warns(pf.SimulationWarning, match=r"a\.function\.slope.*not used"):
        assert composition.run({node: [[1]]}, **COMPILED).item() == 1


def test_resets_and_other_arguments_are_honoured():
    node, composition = counter()
    composition.run({node: [[1], [1]]}, **COMPILED)
    composition.reset()
    assert composition.run({node: [[1]]}, **COMPILED).item() == 1
    assert composition.run({node: [[1]]}, reset_stateful_functions_to={node: [10]}, **COMPILED).item() == 11
    assert (
        composition.run({node: [[1]]}, 4, reset_stateful_functions_when=pnl.AtTrial(2), **COMPILED).item()
        == 2
    )
    three = {pnl.TimeScale.RUN: pnl.AfterNTrials(3)}
    assert composition.run({node: [[1]]}, 100, termination_processing=three, **COMPILED).item() == 5
    assert composition.run({node: [[1]]}, context="elsewhere", **COMPILED).item() == 1
    assert composition.run(({node: [x]} for x in (10, 20)), **COMPILED).item() == 35
    assert composition.run([[100]], **COMPILED).item() == 135


def test_other_arguments_are_refused_by_name():
    node, composition = relay()
    node.function.parameters.variable.log_condition = pnl.LogCondition.EXECUTION
    with pytest.raises(pf.Unsupported, match="logging of `variable`"):
        composition.run({node: [1]}, **COMPILED)
    with pytest.raises(pf.Unsupported) as refusal:
        composition.run({node: [1]}, clamp_input="no_clamp", report_output=pnl.ReportOutput.FULL, **COMPILED)
    for part in ("`clamp_input`", "`report_output`"):
        assert part in str(refusal.value)


def test_no_trials_give_no_results():
    node, composition = relay()
    assert composition.run({node: []}, **COMPILED) is None
    assert composition.run({node: [[1]]}, num_trials=0, **COMPILED) is None
    assert len(composition.results) == 0
    with pytest.raises(pf.InputError, match="num_trials"):
        composition.run({node: [[1]]}, num_trials=-1, **COMPILED)


def test_bad_inputs_and_parameters_are_named():
    a, b = pnl.TransferMechanism(name="a"), pnl.TransferMechanism(name="b")
    composition = pnl.Composition(nodes=[a, b])
    with pytest.raises(pf.InputError, match="`a` in trial 1 has NaN"):
        composition.run({a: [[1], [np.nan]], b: [[1], [1]]}, **COMPILED)
    with pytest.raises(pf.InputError, match="`a` has inputs for 3 trials, but `b` for 2"):
        composition.run({a: [[1]] * 3, b: [[1]] * 2}, **COMPILED)
    with pytest.warns(pf.SimulationWarning, match="`b` was given no input"):
        composition.run({a: [[1]]}, **COMPILED)

    decision = pnl.DDM(name="decision", function=pnl.DriftDiffusionIntegrator(threshold=-1))
    with pytest.raises(pf.ModelError, match=r"decision\.function\.threshold.*at least 0"):
        pnl.Composition(nodes=[decision]).run({decision: [[1]]}, **COMPILED)


def test_an_endless_trial_is_flagged():
    decision = pnl.DDM(
        name="decision", function=pnl.DriftDiffusionIntegrator(threshold=1, time_step_size=0.01)
    )
    with pytest.raises(pf.Flagged, match=r"`decision` did not finish.*trial 1"):
        pnl.Composition(nodes=[decision]).run({decision: [[1], [0]]}, **COMPILED)


@pytest.mark.parametrize(
    ("make", "given"),
    [
        (lambda: pnl.TransferMechanism(name="a", input_shapes=2, function=pnl.SoftMax), [np.inf, 1]),
        (lambda: pnl.TransferMechanism(name="a", input_shapes=2, function=pnl.ReLU), [np.nan, 1]),
        (lambda: pnl.DDM(name="a", function=pnl.DriftDiffusionIntegrator(threshold=1)), [np.nan]),
    ],
)
def test_an_input_that_is_not_finite_never_becomes_a_result(make, given):
    node = make()
    with pytest.raises(pf.InputError, match=r"`a`.*trial 0.*index 0"):
        pnl.Composition(nodes=[node]).run({node: [given]}, **COMPILED)


def test_a_matrix_of_the_wrong_shape_is_named_with_its_nodes():
    first, second = (
        pnl.TransferMechanism(name=name, input_shapes=size) for name, size in [("a", 2), ("b", 3)]
    )
    composition = pnl.Composition(pathways=[first, np.ones((2, 3)), second])
    with pytest.raises(pf.ModelError, match=r"2x3 matrix to go from `a`.*`b`.*3x2"):
        pf.from_psyneulink(composition).set("matrix", np.ones((3, 2)))


def test_exponential_noise_in_integrator_mode_is_numpys():
    noise = pnl.ExponentialDist(seed=7)
    node, composition = relay(noise=noise, integrator_mode=True, integration_rate=1)
    assert pf.check(composition, {node: [[1], [2]]})
    assert composition.run({node: [[1]]}, **COMPILED).item() > 1


def test_namesakes_stay_distinct():
    nodes = [pnl.TransferMechanism(name="a", function=pnl.Linear(slope=slope)) for slope in (2, 3)]
    composition = pnl.Composition(nodes=nodes)
    assert np.ravel(composition.run({node: [[1]] for node in nodes}, **COMPILED)).tolist() == [2, 3]
    with pytest.raises(pf.ModelError, match="ambiguous"):
        pf.from_psyneulink(composition).get("slope")


def test_ctrl_c_ends_a_run_each_time_and_leaves_it_usable():
    node = pnl.DDM(function=pnl.DriftDiffusionIntegrator(noise=0.0, threshold=1, time_step_size=2**-19))
    composition = pnl.Composition(nodes=[node])
    composition.run({node: [[2]]}, **COMPILED)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(2):
            threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
            with pytest.raises(KeyboardInterrupt):
                composition.run({node: [[1]]}, num_trials=1_000_000, **COMPILED)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert np.ravel(composition.run({node: [[2]]}, **COMPILED)).tolist() == [1, 0.5]


def test_a_missing_gpu_is_explained():
    with pytest.raises(pf.DeviceError, match="work here: host, cpu"):
        pf.accelerate(device="cuda:999")


def test_single_functions_with_their_tags():
    logistic, x = pnl.Logistic(default_variable=[0, 0, 0], gain=2.0), np.array([-1.0, 0.0, 2.0])
    y = 1 / (1 + np.exp(-2 * x))
    np.testing.assert_allclose(llvm.execution.FuncExecution(logistic).execute(x), y)
    for tag, argument in (("derivative", x), ("derivative_out", y)):
        got = llvm.execution.FuncExecution(logistic, tags=frozenset({tag})).cuda_execute(argument)
        np.testing.assert_allclose(got, 2 * y * (1 - y))

    total = pnl.SimpleIntegrator(default_variable=[0, 0], initializer=[1, 2])
    step = llvm.execution.FuncExecution(total).execute
    assert [step([1, 1]).tolist(), total([1, 1]).tolist(), step([1, 1]).tolist()] == [[2, 3], [3, 4], [4, 5]]
    assert llvm.execution.FuncExecution(total, tags=frozenset({"reset"})).execute([0, 0]).tolist() == [1, 2]


def test_single_mechanisms_with_their_tags():
    walk = pnl.DriftDiffusionIntegrator(threshold=2.0, time_step_size=1.0, non_decision_time=0.5)
    decision = pnl.DDM(function=walk, execute_until_finished=False)

    def call(*tags):
        return np.ravel(llvm.execution.MechExecution(decision, tags=frozenset(tags)).execute([1.0])).tolist()

    assert [call(), call("is_finished"), call(), call("is_finished")] == [[1, 1.5], [False], [2, 2.5], [True]]
    assert [call("reset"), call("is_finished")] == [[0, 0.5], [False]]


def estimation_problem():
    walk = pnl.DriftDiffusionIntegrator(rate=0.5, noise=1.0, threshold=0.6, time_step_size=0.01, seed=5)
    decision = pnl.DDM(
        name="decision", function=walk, seed=6, output_ports=[pnl.DECISION_OUTCOME, pnl.RESPONSE_TIME]
    )
    model = pnl.Composition(pathways=[pnl.TransferMechanism(name="cue", noise=0.0), decision])
    data = pd.DataFrame({"choice": pd.Categorical([1.0, 0.0, 1.0, 1.0]), "rt": [0.3, 0.5, 0.2, 0.4]})
    estimator = pnl.ParameterEstimationComposition(
        nodes=model,
        data=data,
        parameters={("threshold", decision): np.linspace(0.2, 1.0, 5)},
        outcome_variables=list(decision.output_ports),
        num_estimates=50,
        initial_seed=1,
        same_seed_for_all_parameter_combinations=True,
        optimization_function=pnl.PECOptimizationFunction(method="differential_evolution", max_iterations=1),
    )
    estimator.controller.parameters.comp_execution_mode.set("LLVM")
    return estimator, {model: np.array([[1.0], [-1.0], [2.0], [0.5]]).reshape(4, 1, 1)}


def test_parameter_estimation_simulates_what_psyneulinks_compiler_does(accelerated):
    estimator, inputs = estimation_problem()
    ours = [estimator.log_likelihood(bound, inputs=inputs, return_sim_data=True) for bound in (0.6, 0.4)]
    assert accelerated.compilations == 1
    estimator.run(inputs=inputs)
    assert 0.2 <= estimator.optimized_parameter_values["decision.threshold"] <= 1.0

    accelerated.stop()
    estimator, inputs = estimation_problem()
    for bound, (score, simulated) in zip((0.6, 0.4), ours, strict=True):
        expected_score, expected = estimator.log_likelihood(bound, inputs=inputs, return_sim_data=True)
        np.testing.assert_allclose(simulated, expected, rtol=1e-9)
        assert score == pytest.approx(expected_score)


def test_the_first_trial_of_an_estimation_starts_from_the_candidate(accelerated):
    walk = pnl.DriftDiffusionIntegrator(
        rate=1.0, noise=0.0, threshold=1.0, time_step_size=0.125, non_decision_time=0.1
    )
    decision = pnl.DDM(function=walk, output_ports=[pnl.DECISION_OUTCOME, pnl.RESPONSE_TIME])
    model = pnl.Composition(nodes=[decision])
    estimator = pnl.ParameterEstimationComposition(
        nodes=model,
        data=pd.DataFrame({"choice": pd.Categorical([1.0] * 3), "rt": [0.7] * 3}),
        parameters={("non_decision_time", decision): np.linspace(0, 1, 5)},
        outcome_variables=list(decision.output_ports),
        num_estimates=2,
        optimization_function=pnl.PECOptimizationFunction(method="differential_evolution", max_iterations=1),
    )
    estimator.controller.parameters.comp_execution_mode.set("LLVM")
    for delay in (0.4, 0.25):
        _, simulated = estimator.log_likelihood(
            delay, inputs={model: np.ones((3, 1, 1))}, return_sim_data=True
        )
        np.testing.assert_allclose(simulated[..., 1], 1 + delay)
    assert accelerated.compilations == 1


def test_psyneulinks_compiler_is_out_of_reach_until_the_end(accelerated):
    with pytest.raises(pf.Unsupported, match="own compiler"):
        llvm.LLVMBinaryFunction.from_obj(pnl.Linear())
    accelerated.stop()
    assert np.ravel(llvm.execution.FuncExecution(pnl.Linear(slope=2)).execute([1])).tolist() == [2]
    assert isinstance(llvm.execution.FuncExecution, type)


def test_a_bad_device_is_reported_at_once():
    with pytest.raises(pf.InputError, match="unknown device `gpu`"):
        pf.accelerate(device="gpu")


def test_a_script_runs_unedited(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\nimport psyneulink as pnl\n"
        "node = pnl.TransferMechanism(noise=float(sys.argv[1]))\n"
        "comp = pnl.Composition(nodes=[node])\n"
        "print(comp.run({node: [[1]]}, execution_mode=pnl.ExecutionMode.LLVMRun).item())\n"
    )
    command = [sys.executable, "-m", "psyforge.accelerate", "--device", "host", script, "0.5"]
    # PsyNeuLink's own compiler drops this noise.
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "1.5\n"


def test_a_controller_keeps_what_its_last_search_saved():
    layer = pnl.TransferMechanism(integrator_mode=True, noise=pnl.NormalDist())
    composition = pnl.Composition([layer])
    controller = pnl.OptimizationControlMechanism(
        agent_rep=composition,
        monitor_for_control=layer,
        function=pnl.GridSearch(direction=pnl.MINIMIZE, save_samples=True, save_values=True),
        control_signals=[pnl.ControlSignal(modulates=("slope", layer), allocation_samples=[3, 1.5, 2])],
        num_estimates=2,
        same_seed_for_all_allocations=True,
    )
    composition.add_controller(controller)
    names, saved = ("saved_samples", "saved_values", "optimal_net_outcome"), []
    for mode in (pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python):
        with pf.accelerate(device="host", when="asked"):
            composition.run({layer: [[4]]}, context=mode.name, execution_mode=mode)
        saved.append([getattr(controller, name) for name in names])
    for ours, theirs in zip(*saved, strict=True):
        np.testing.assert_allclose(ours, theirs, strict=True)


def test_a_signal_keeps_its_own_value_after_python_mode_has_shared_it_with_its_target():
    walk = pnl.IntegratorMechanism(function=pnl.OrnsteinUhlenbeckIntegrator(decay=0.0, noise=0.0))
    walk.reset_stateful_function_when = pnl.AtRunStart()
    signal = pnl.ControlSignal(modulates=("rate", walk), modulation=pnl.OVERRIDE)
    control = pnl.ControlMechanism(monitor_for_control=walk, control_signals=[signal], function=pnl.Logistic)
    composition = pnl.Composition(nodes=[walk, control])
    values = []
    for last in (pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python):
        with pf.accelerate(device="host", when="asked"):
            for mode in (pnl.ExecutionMode.Python, last):
                composition.run({walk: [[1.0], [1.0]]}, context=last.name, execution_mode=mode)
        values.append(np.ravel(control.output_port.parameters.value.get(last.name)))
    np.testing.assert_allclose(*values)
