"""`from_psyneulink` and `check`."""

import re
from pathlib import Path

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf


def noisy_chain():
    source = pnl.TransferMechanism(
        name="source", input_shapes=2, integrator_mode=True, noise=pnl.NormalDist(seed=3)
    )
    sink = pnl.TransferMechanism(name="sink.layer", input_shapes=2, function=pnl.Tanh(gain=0.5))
    return source, pnl.Composition(name="chain", pathways=[source, sink])


def test_a_model_goes_on_from_a_long_run(tmp_path):
    source, composition = noisy_chain()
    with pf.accelerate(when="asked"):
        composition.run({source: [[1, 2]]}, num_trials=2000, execution_mode=pnl.ExecutionMode.LLVMRun)
    source.function.slope.base = 2
    pf.from_psyneulink(composition).save(tmp_path / "model.toml")
    got = pf.load(tmp_path / "model.toml").compile().run({source: [[1, 2]]}, 3).values
    composition.run({source: [[1, 2]]}, num_trials=3)
    np.testing.assert_allclose(got, np.reshape(composition.results[-3:], (3, 2)))


def test_a_mechanism_and_a_function_convert():
    layer = pnl.TransferMechanism(name="layer", input_shapes=2, integrator_mode=True, integration_rate=0.25)
    layer.execute([4, 8])
    assert pf.from_psyneulink(layer).compile().run({layer: [[4, 8]]}).values.tolist() == [[1.75, 3.5]]
    line = pnl.Linear(slope=3, intercept=1)
    assert pf.from_psyneulink(line).compile().run({line: [1, 2]}).values.tolist() == [[4], [7]]
    with pytest.raises(pf.InputError, match="not int"):
        pf.from_psyneulink(3)


def test_the_order_of_the_schedule_is_psyneulinks():
    first, second = (pnl.IntegratorMechanism(name=name, function=pnl.SimpleIntegrator()) for name in "ab")
    composition = pnl.Composition(pathways=[first, second])
    composition.scheduler.add_condition(second, pnl.BeforeNode(first))
    assert pf.check(composition, {first: [[1], [2], [3]]})


def test_every_finding_is_in_one_message():
    class Mine(pnl.Linear):
        pass

    nodes = [
        pnl.TransferMechanism(name="noisy", integrator_mode=True, noise=lambda: 0.1),
        pnl.ProcessingMechanism(name="sorted", input_shapes=2, function=lambda x: np.sort(x)),
        pnl.ProcessingMechanism(name="mine", function=Mine()),
        pnl.LeabraMechanism(name="outside"),
    ]
    composition = pnl.Composition(nodes=nodes)
    composition.scheduler.add_condition(nodes[0], pnl.Condition(lambda: True))
    with pytest.raises(pf.Unsupported) as refusal:
        pf.from_psyneulink(composition)
    expected = [
        r"noisy\.integrator_function: noise that is not numbers or distributions",
        r"noisy: the condition Condition",
        r"sorted\.function: `np\.sort\(x\)` on line \d+",
        r"mine\.function: the function Mine",
        r"outside: the mechanism LeabraMechanism",
    ]
    for pattern in expected:
        assert re.search(pattern, str(refusal.value)), pattern


def test_check_agrees_and_changes_nothing():
    source, composition = noisy_chain()
    composition.run({source: [[1, 2]]})
    before = pf.from_psyneulink(composition)
    verdict = pf.check(composition, {source: [[1, 2], [3, 4]]})
    assert verdict
    assert str(verdict) == "psyforge and PsyNeuLink agree on every port in 2 trials"
    assert pf.from_psyneulink(composition) == before
    assert len(composition.results) == 1


def test_check_names_the_first_difference():
    # PsyNeuLink's closed form overflows at a strong drift, where psyforge gives the true time.
    decision = pnl.DDM(name="decision", function=pnl.DriftDiffusionAnalytical(noise=0.1), seed=1)
    cue, late = pnl.ProcessingMechanism(name="cue"), pnl.ProcessingMechanism(name="a late one")
    composition = pnl.Composition(pathways=[cue, decision])
    composition.add_node(late)
    composition.add_projection(sender=decision.output_ports[pnl.RESPONSE_TIME], receiver=late)
    verdict = pf.check(composition, {cue: [[0.1], [5.0], [5.0]]})
    assert not verdict
    assert (verdict.trial, verdict.node, verdict.port) == (1, "decision", "RESPONSE_TIME")
    assert verdict.got == pytest.approx([0.4])
    assert "trial 1, node `decision`, port `RESPONSE_TIME`" in str(verdict)


def test_the_guide(tmp_path, monkeypatch):
    guide = Path(__file__).parents[3] / "docs" / "guides" / "psyneulink.md"
    examples = re.findall(r"```python\n(.*?)```", guide.read_text(), re.DOTALL)
    assert len(examples) >= 4
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})


def test_modulatory_projections_keep_their_functions():
    source, target = pnl.ProcessingMechanism(), pnl.ProcessingMechanism()
    control = pnl.ControlProjection(receiver=target.parameter_ports["slope"], function=pnl.Logistic())
    gate = pnl.GatingProjection(receiver=target.input_port, function=pnl.Linear(slope=3))
    modulators = [
        pnl.ControlMechanism(
            monitor_for_control=source, control_signals=[pnl.ControlSignal(modulates=control)]
        ),
        pnl.GatingMechanism(monitor_for_gating=source, gating_signals=[pnl.GatingSignal(gate=gate)]),
    ]
    composition = pnl.Composition(nodes=[source, *modulators, target])
    assert (outcome := pf.check(composition, {source: [[2], [-1]], target: [[1], [3]]})), outcome


def test_a_search_shadows_the_recurrent_input_of_an_input_node():
    layer = pnl.RecurrentTransferMechanism(input_shapes=2, function=pnl.Logistic, hetero=-0.5)
    score = pnl.ObjectiveMechanism(monitor=layer, function=pnl.Reduce)
    composition = pnl.Composition([layer])
    signal = pnl.ControlSignal(modulates=("gain", layer), allocation_samples=[0.5, 2])
    search = pnl.GridSearch(save_values=True)
    controller = pnl.OptimizationControlMechanism(
        agent_rep=composition, objective_mechanism=score, function=search, control_signals=[signal]
    )
    composition.add_controller(controller)
    inputs = {layer: [[0.3, -0.8]]}
    (record,) = pf.from_psyneulink(composition).compile().run(inputs).controllers
    composition.run(inputs)
    np.testing.assert_allclose(record.grid_values[0], np.ravel(controller.function.saved_values))


def test_a_check_leaves_the_seeds_of_a_search_alone():
    # This distribution takes no notice of the seeds that it is sent.
    deaf = pnl.TransferMechanism(noise=pnl.UniformToNormalDist(seed=1))
    node = pnl.TransferMechanism(noise=pnl.NormalDist(seed=2))
    composition = pnl.Composition([deaf, node])
    controller = pnl.OptimizationControlMechanism(
        agent_rep=composition,
        objective_mechanism=pnl.ObjectiveMechanism(monitor=node),
        control_signals=[pnl.ControlSignal(modulates=("slope", node), allocation_samples=[0.5, 2])],
        num_estimates=2,
        initial_seed=3,
    )
    composition.add_controller(controller)
    inputs = {deaf: [[0.1]] * 3}
    before = pf.from_psyneulink(composition).compile(device="host").run(inputs).values
    assert (outcome := pf.check(composition, inputs, device="host")), outcome
    composition.run(inputs)
    np.testing.assert_allclose(before.ravel(), np.ravel(composition.results))


@pytest.mark.parametrize(
    "condition", [lambda: pnl.NWhen(pnl.Always(), 3), lambda: pnl.TimeInterval(repeat=3)]
)
def test_a_check_goes_on_from_a_condition_that_remembers(condition):
    node = pnl.IntegratorMechanism(function=pnl.SimpleIntegrator())
    composition = pnl.Composition([node])
    composition.scheduler.add_condition(node, condition())
    composition.scheduler.termination_conds = {pnl.TimeScale.TRIAL: pnl.AfterNPasses(2)}
    composition.run({node: [[1]]})
    executions = int(node.execution_count)
    assert (outcome := pf.check(composition, {node: [[1]] * 3}, device="host")), outcome
    assert node.execution_count == executions


def test_a_check_leaves_memories_and_shared_streams_alone():
    results = []
    for checks in (False, True):
        pnl.core.globals.utilities.set_global_seed(1)
        memory = pnl.EpisodicMemoryMechanism(memory=[[[1, 0]], [[0, 1]]])
        choice = pnl.ProcessingMechanism(input_shapes=2, function=pnl.SoftMax(output=pnl.PROB_INDICATOR))
        composition = pnl.Composition([memory, choice])
        inputs = {memory: [[1, 2], [3, 1], [2, 2], [1, 3]] * 2}
        assert not checks or pf.check(composition, inputs, device="host")
        composition.run(inputs)
        results.append(composition.results)
    np.testing.assert_array_equal(*results)


def test_a_search_adds_what_it_monitors_and_replays_a_buffer():
    total, bell = pnl.IntegratorMechanism(), pnl.TransferMechanism(function=pnl.Gaussian)
    composition = pnl.Composition([total, bell])
    controller = pnl.OptimizationControlMechanism(
        agent_rep=composition,
        monitor_for_control=[total, bell],
        outcome_input_ports_option=pnl.COMBINE,
        state_feature_function=pnl.Buffer(history=3),
        function=pnl.GridSearch(save_values=True),
        control_signals=[pnl.ControlSignal(modulates=("rate", total), allocation_samples=[0.2, 1.5])],
    )
    composition.add_controller(controller)
    inputs = {total: [[1], [-2], [0.5], [3]]}
    (record,) = pf.from_psyneulink(composition).compile(device="host").run(inputs).controllers
    composition.run(inputs)
    np.testing.assert_allclose(record.grid_values[-1], np.ravel(controller.function.saved_values))


def test_a_port_reads_a_rate_by_the_mechanisms_name_for_it():
    ports = [pnl.RESULT, {pnl.NAME: "rate", pnl.VARIABLE: "integration_rate"}]
    layer = pnl.TransferMechanism(integrator_mode=True, integration_rate=0.3, output_ports=ports)
    results = pf.from_psyneulink(pnl.Composition([layer])).compile(device="host").run({layer: [[2]]})
    np.testing.assert_allclose(results.values, [[0.6, 0.3]])


def test_an_override_that_would_shrink_a_port_is_refused():
    def overridden(mechanism):
        signal = pnl.ControlSignal(modulates=mechanism.input_port, modulation=pnl.OVERRIDE)
        control = pnl.ControlMechanism(control_signals=[signal])
        return pnl.Composition(nodes=[control, mechanism]), {control: [[0.3], [0.4]]}

    assert pf.check(*overridden(pnl.LCAMechanism(input_shapes=3)), device="host")
    total = pnl.ProcessingMechanism(input_shapes=3, function=pnl.Reduce)
    for mechanism in (total, pnl.LCAMechanism(input_shapes=3, noise=pnl.NormalDist())):
        with pytest.raises(pf.Unsupported, match="several units by one number"):
            pf.check(*overridden(mechanism))


def test_an_override_that_would_shrink_an_output_port_is_warned_of():
    layer = pnl.TransferMechanism(name="layer", input_shapes=3, integrator_mode=True)
    signal = pnl.ControlSignal(modulates=layer.output_port, modulation=pnl.OVERRIDE)
    control = pnl.ControlMechanism(control_signals=[signal])
    with pytest.warns(pf.SimulationWarning, match=r"each unit of `layer\[RESULT\]`"):
        model = pf.from_psyneulink(pnl.Composition(nodes=[control, layer]))
    results = model.compile(device="host").run({control: [[0.3]], layer: [[1, 2, 3]]})
    np.testing.assert_allclose(results.values, [[0.3, 0.3, 0.3]])


def test_additive_signals_on_one_port_are_multiplied():
    node = pnl.ProcessingMechanism()
    signals = [pnl.ControlSignal(modulates=("intercept", node), modulation=pnl.ADDITIVE) for _ in range(2)]
    first, second = (pnl.ControlMechanism(control_signals=[signal]) for signal in signals)
    composition = pnl.Composition(nodes=[first, second, node])
    inputs = {first: [2], second: [5], node: [1]}
    got = pf.from_psyneulink(composition).compile(device="host").run(inputs).values
    assert got.tolist() == composition.run(inputs).tolist() == [[1 + 2 * 5]]


@pytest.mark.parametrize("kind", [pnl.ProcessingMechanism, pnl.TransferMechanism])
def test_a_binomial_distortion_widens_ports_of_one_unit(kind):
    node = kind(input_shapes=[1, 1, 1], function=pnl.BinomialDistort(seed=1))
    outcome = pf.check(pnl.Composition([node]), {node: [[[1], [2], [3]]] * 4}, device="host")
    assert outcome, outcome


@pytest.mark.parametrize("rows", [[1, 2, 3], [[1], [2], [3]], [[[1]], [[2]], [[3]]]])
def test_a_nested_nodes_inputs_are_read_as_psyneulink_reads_them(rows):
    node = pnl.TransferMechanism()
    composition = pnl.Composition([pnl.Composition([node])])
    with pf.accelerate(device="host", when="asked"):
        composition.run({node: rows}, execution_mode=pnl.ExecutionMode.LLVMRun, context="compiled")
    composition.run({node: rows}, context="python")
    results = composition.parameters.results
    assert results.get("compiled").tolist() == results.get("python").tolist()
