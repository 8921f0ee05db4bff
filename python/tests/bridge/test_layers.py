"""Layers and their projections, against PsyNeuLink's Python mode."""

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf

PATTERNS = [[1, 0, 2], [0.5, 3, -1], [0, 1, 0.2]]


def agrees(composition, inputs):
    assert (outcome := pf.check(composition, inputs, device="host")), outcome


@pytest.mark.parametrize("finishes", [False, True])
def test_winners_in_integrator_mode_only_reset_and_finish(finishes):
    options = {"termination_threshold": 0.01, "reset_stateful_function_when": pnl.AtTrial(1)}
    layer = pnl.KWTAMechanism(
        input_shapes=3,
        auto=1,
        integrator_mode=True,
        initial_value=[1, -2, 3],
        **(options if finishes else {}),
    )
    agrees(pnl.Composition([layer]), {layer: PATTERNS})


def test_a_minus_phase_of_several_steps_never_ends():
    layer = pnl.ContrastiveHebbianMechanism(
        input_size=3,
        hidden_size=0,
        target_size=2,
        integrator_mode=True,
        minus_phase_termination_condition=pnl.COUNT,
        minus_phase_termination_threshold=2.0,
        max_executions_before_finished=5,
    )
    with pytest.warns(pf.SimulationWarning, match="never ends"):
        agrees(pnl.Composition([layer]), {layer: PATTERNS})


@pytest.mark.parametrize("kind", [pnl.RecurrentTransferMechanism, pnl.LCAMechanism])
def test_another_projection_joins_the_recurrent_input(kind):
    source = pnl.TransferMechanism(input_shapes=3)
    layer = kind(
        input_shapes=3,
        has_recurrent_input_port=True,
        combination_function=pnl.LinearCombination(weights=[[2], [-0.5]]),
        noise=pnl.NormalDist(seed=1),
    )
    composition = pnl.Composition([source, layer])
    composition.add_projection(pnl.MappingProjection(source, layer.input_ports[1], matrix=np.tri(3)))
    agrees(composition, {source: PATTERNS})


@pytest.mark.parametrize("modulation", [pnl.MULTIPLICATIVE, pnl.ADDITIVE, pnl.OVERRIDE])
def test_a_signal_on_a_matrix_has_no_effect(modulation):
    first, last = pnl.TransferMechanism(), pnl.TransferMechanism()
    projection = pnl.MappingProjection(first, last, matrix=[[2.0]])
    composition = pnl.Composition([first, projection, last])
    signal = pnl.ControlSignal(modulates=projection.parameter_ports["matrix"], modulation=modulation)
    composition.add_node(pnl.ControlMechanism(monitor_for_control=first, control_signals=[signal]))
    with pytest.warns(pf.SimulationWarning, match="has no effect"):
        agrees(composition, {first: [[3], [4], [5]]})


def test_layers_draw_from_one_distribution_in_turn(accelerated):
    def results(modes):
        shared = pnl.NormalDist(seed=1)
        noises = {"c": [shared, 0.5, shared], "a": shared.function, "b": [shared] * 3}
        layers = [pnl.TransferMechanism(name=name, input_shapes=3, noise=noises[name]) for name in noises]
        composition = pnl.Composition(nodes=layers)
        for mode in modes:
            composition.run({layers[0]: PATTERNS}, execution_mode=mode)
        return composition.results

    compiled, python = pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python
    np.testing.assert_allclose(results([compiled, python, compiled]), results([python] * 3), rtol=1e-12)


def test_a_gate_on_a_nested_input_has_no_effect():
    first, inner = pnl.ProcessingMechanism(), pnl.ProcessingMechanism()
    gate = pnl.GatingMechanism(gating_signals=[inner.input_port])
    composition = pnl.Composition([first, pnl.Composition([inner])])
    composition.add_node(gate)
    with pytest.warns(pf.SimulationWarning, match="has no effect"):
        agrees(composition, {first: [[2], [1]], gate: [[3], [5]]})


def test_a_reset_reads_the_gate_of_a_port_that_has_a_function():
    port = {pnl.VARIABLE: (pnl.OWNER_VALUE, 0), pnl.FUNCTION: pnl.Linear(slope=2)}
    idle = pnl.IntegratorMechanism(output_ports=[port], reset_stateful_function_when=pnl.AtTrialStart())
    signal = pnl.GatingSignal(modulates=idle.output_port, modulation=pnl.ADDITIVE)
    gate = pnl.GatingMechanism(gating_signals=[signal])
    composition = pnl.Composition(nodes=[idle, gate])
    composition.scheduler.add_condition(idle, pnl.Never())
    composition.termination_processing = {pnl.TimeScale.TRIAL: pnl.AfterNPasses(1)}
    agrees(composition, {gate: [[3], [5], [7]]})
