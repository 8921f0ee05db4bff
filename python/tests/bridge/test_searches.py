"""A controller's options, against the same script in Python mode."""

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf


def build(mode=pnl.AFTER, samples=(0.5, 2.0), choice=None, **options):
    total = pnl.IntegratorMechanism(default_variable=[0, 0], reset_stateful_function_when=pnl.AtTrial(1))
    chooser = pnl.ProcessingMechanism(input_shapes=2, function=choice or pnl.Logistic)
    score = pnl.ProcessingMechanism(function=pnl.Tanh)
    composition = pnl.Composition([total, chooser], controller_mode=mode)
    composition.add_linear_processing_pathway([chooser, np.array([[1], [-2]]), score])
    charged = {"cost_options": pnl.CostFunctions.INTENSITY}
    controller = pnl.OptimizationControlMechanism(
        agent_rep=composition,
        monitor_for_control=[score, chooser] if "compute_net_outcome" in options else [score],
        function=pnl.GridSearch(save_values=True, save_samples=True),
        control_signals=[
            pnl.ControlSignal(modulates=("gain", chooser), allocation_samples=samples, **charged),
            pnl.ControlSignal(modulates=("gain", score), allocation_samples=[0.3], **charged),
        ],
        **options,
    )
    composition.add_controller(controller)
    return composition, {total: [[1, -2], [0.5, 3], [2, 1]]}


def net_outcome(outcome, cost):
    return outcome[0][0] * np.max(outcome[1]) - cost**2


OPTIONS = {
    "scoring": lambda: {
        "outcome_input_ports_option": pnl.SEPARATE,
        "compute_net_outcome": net_outcome,
        "combine_costs": np.prod,
    },
    "drawn samples and a shared stream": lambda: {
        "samples": pnl.SampleSpec(function=pnl.UniformDist(low=0.5, high=2, seed=2), num=2),
        "choice": pnl.SoftMax(output=pnl.PROB),
    },
    "live state after": lambda: {"search_statefulness": False, "state_features": [[4, -1]]},
    "live state before": lambda: {
        "search_statefulness": False,
        "mode": pnl.BEFORE,
        "state_feature_function": pnl.SimpleIntegrator,
    },
}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_compiled_search_leaves_what_python_mode_would(options):
    found = []
    for mode in (pnl.ExecutionMode.Python, pnl.ExecutionMode.LLVMRun):
        pnl.core.globals.utilities.set_global_seed(1)
        composition, inputs = build(**options())
        with pf.accelerate(device="host", when="asked"):
            composition.run(inputs, execution_mode=mode)
        search = composition.controller.function
        saved = [np.ravel(search.saved_samples), np.ravel(search.saved_values)]
        composition.run(inputs, num_trials=1)
        found.append(np.concatenate([*saved, np.ravel(composition.results)]))
    np.testing.assert_allclose(found[1], found[0])


def test_dependent_simulations_need_the_whole_composition():
    options = OPTIONS["drawn samples and a shared stream"]() | {"search_statefulness": False}
    composition, inputs = build(comp_execution_mode="LLVM", **options)
    expected = r"(?s)`SoftMax` that draws.*drawing samples.*`search_statefulness`"
    with pf.accelerate(device="host", when="asked"), pytest.raises(pf.Unsupported, match=expected):
        composition.run(inputs)


def test_a_feature_function_sees_only_the_first_projection_of_a_shadow():
    layer = pnl.RecurrentTransferMechanism(auto=0.5, function=pnl.Logistic)
    composition = pnl.Composition([layer])
    controller = pnl.OptimizationControlMechanism(
        agent_rep=composition,
        monitor_for_control=layer,
        state_feature_function=pnl.Tanh,
        search_statefulness=False,
        control_signals=pnl.ControlSignal(modulates=("gain", layer), allocation_samples=[2]),
    )
    composition.add_controller(controller)
    assert (outcome := pf.check(composition, {layer: [[1], [-2]]}, device="host")), outcome


def test_the_first_simulation_on_the_live_state_goes_on_with_the_trials_passes():
    composition, inputs = build(search_statefulness=False)
    composition.termination_processing = {pnl.TimeScale.TRIAL: pnl.AfterNPasses(2)}
    assert (outcome := pf.check(composition, inputs, device="host")), outcome
