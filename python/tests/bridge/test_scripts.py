"""Small scripts, which must give under `accelerate` what they give in Python mode."""

import itertools

import numpy as np
import psyneulink as pnl
import pytest
from psyneulink.core.components.component import ComponentError

import psyforge as pf

pytestmark = pytest.mark.usefixtures("accelerated")
COMPILED = {"execution_mode": pnl.ExecutionMode.LLVMRun}


def counter(**options):
    return pnl.IntegratorMechanism(function=pnl.SimpleIntegrator(), **options)


def alone(node, inputs, **options):
    composition = pnl.Composition(nodes=[node])
    composition.run({node: inputs}, **options)
    return composition


def labels_that_read_as_numbers(mode):
    return alone(pnl.ProcessingMechanism(input_labels={"1": [5.0], "2": [7.0]}), ["1", "2"], **mode)


def a_node_that_says_it_has_no_initializers(mode):
    node = counter(reset_stateful_function_when=pnl.AtTrialStart())
    node.has_initializers = False
    return alone(node, [1, 1, 1], **mode)


def a_standard_port_on_another_item(mode):
    ports = [{pnl.NAME: pnl.MEAN, pnl.VARIABLE: (pnl.OWNER_VALUE, 1)}, pnl.MAX_VAL]
    return alone(pnl.TransferMechanism(input_shapes=[2, 2], output_ports=ports), [[[1, 2], [5, 9]]], **mode)


def the_standard_ports_of_an_lca(mode):
    node = pnl.LCAMechanism(
        input_shapes=3, output_ports=[pnl.RESULT, pnl.MAX_VS_NEXT, pnl.MAX_VS_AVG, pnl.MEAN]
    )
    return alone(node, [[1, 2, 4]], **mode)


def the_energy_and_entropy_of_a_layer(mode):
    ports = [pnl.RESULT, pnl.ENERGY, pnl.ENTROPY]
    node = pnl.RecurrentTransferMechanism(
        input_shapes=3, function=pnl.Logistic, auto=0.5, hetero=-2, output_ports=ports
    )
    return alone(node, [[1, 2, 4], [0, 1, 0]], **mode)


def a_probe(mode):
    first, second, target = (pnl.TransferMechanism(function=pnl.Linear(slope=2)) for _ in range(3))
    control = pnl.ControlMechanism(
        monitor_for_control=[first], allow_probes=True, control_signals=[("slope", target)]
    )
    composition = pnl.Composition(nodes=[pnl.Composition(pathways=[first, second]), target, control])
    composition.run({first: [2], target: [1]}, **mode)
    return composition


def generators_that_end_early_or_never(mode):
    node = counter(input_labels={"big": [10.0]})
    composition = pnl.Composition(nodes=[node])
    composition.run(({node: [x]} for x in (1, "big")), num_trials=5, **mode)
    ending = {pnl.TimeScale.RUN: pnl.AfterNTrials(2)}
    composition.run(({node: [x]} for x in itertools.count()), termination_processing=ending, **mode)
    return composition


def an_integrator_mechanism_that_does_not_integrate(mode):
    return alone(pnl.IntegratorMechanism(function=pnl.Linear(slope=2)), [1, 3], **mode)


def a_return_to_integrator_mode(mode):
    node = pnl.TransferMechanism(integrator_mode=True, on_resume_integrator_mode=pnl.RESET)
    composition = alone(node, [1], **mode)
    for integrates in (False, True):
        node.parameters.integrator_mode.set(integrates, composition)
        composition.run({node: [4]}, **mode)
    return composition


def a_shadowed_input(mode):
    first = pnl.ProcessingMechanism(function=pnl.Linear(slope=2))
    composition = pnl.Composition(nodes=[first, pnl.ProcessingMechanism(input_ports=[first.input_port])])
    composition.run({first: [1, 2]}, **mode)
    return composition


def a_run_that_ends_on_a_count_over_its_life(mode):
    ending = {pnl.TimeScale.RUN: pnl.AfterNTrials(3, time_scale=pnl.TimeScale.LIFE)}
    return alone(counter(), [1] * 5, termination_processing=ending, **mode)


def a_nested_run_with_an_ending(mode):
    inner = pnl.Composition(nodes=[counter()], termination_processing={pnl.TimeScale.RUN: pnl.AtTrial(1)})
    return alone(inner, [[1]] * 3, **mode)


def a_scheduler_of_its_own(mode):
    first, second = counter(), counter()
    composition = pnl.Composition(pathways=[first, second])
    scheduler = pnl.Scheduler(composition=composition)
    scheduler.add_condition(second, pnl.EveryNCalls(first, 3))
    composition.run({first: [1, 2]}, scheduler=scheduler, **mode)
    composition.run({first: [1]}, **mode)
    return composition


def a_reset_in_python_mode_that_draws_with_the_last_modulated_seed(mode):
    node = pnl.TransferMechanism(
        integrator_mode=True,
        function=pnl.GaussianDistort(seed=1),
        reset_stateful_function_when=pnl.AtRunStart(),
    )
    signal = pnl.ControlSignal(modulates=("seed", node), modulation=pnl.OVERRIDE)
    control = pnl.ControlMechanism(control_signals=[signal])
    composition = pnl.Composition(nodes=[control, node])
    composition.run({control: [7], node: [1]}, **mode)
    composition.run({control: [7], node: [1]})
    return composition


@pytest.mark.parametrize(
    "script",
    [
        labels_that_read_as_numbers,
        a_node_that_says_it_has_no_initializers,
        a_standard_port_on_another_item,
        the_standard_ports_of_an_lca,
        the_energy_and_entropy_of_a_layer,
        a_probe,
        generators_that_end_early_or_never,
        an_integrator_mechanism_that_does_not_integrate,
        a_return_to_integrator_mode,
        a_shadowed_input,
        a_run_that_ends_on_a_count_over_its_life,
        a_nested_run_with_an_ending,
        a_scheduler_of_its_own,
        a_reset_in_python_mode_that_draws_with_the_last_modulated_seed,
    ],
)
def test_a_script_gives_what_python_mode_does(script):
    got, expected = script(COMPILED).results, script({}).results
    assert np.shape(got) == np.shape(expected)
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(np.hstack(list(ours)), np.hstack(list(theirs)))


def test_recurrent_weights_that_python_mode_ignores_are_ignored_and_warned_of():
    node = pnl.RecurrentTransferMechanism(name="a", input_shapes=2, auto=1, hetero=-1)
    composition = alone(node, [[1, 2]], **COMPILED)
    node.auto.base = 3
    with pytest.warns(pf.SimulationWarning, match="recurrent weights of `a` are not used"):
        assert pf.check(composition, {node: [[1, 2]]})


def test_what_a_mechanism_has_integrated_is_written_back():
    node = pnl.TransferMechanism(integrator_mode=True, integration_rate=0.5, function=pnl.Linear(slope=3))
    composition = alone(node, [4, 4], **COMPILED)
    assert node.parameters.integrator_function_value.get(composition).tolist() == [[3]]


def sorted_input(variable):
    return np.sort(variable)


def test_arguments_and_components_are_refused_together():
    first, second = pnl.TransferMechanism(name="a"), pnl.ProcessingMechanism(name="b", function=sorted_input)
    projection = pnl.MappingProjection(name="weights")
    composition = pnl.Composition(pathways=[first, projection, second])
    with pytest.raises(pf.Unsupported) as refusal:
        composition.run({first: [1]}, animate=True, report_output=pnl.ReportOutput.FULL, **COMPILED)
    for part in ("`animate`", "`report_output`", "np.sort"):
        assert part in str(refusal.value)


def test_an_input_of_the_wrong_size_is_named_with_its_trial():
    node = pnl.TransferMechanism(name="a", input_shapes=2)
    with pytest.raises(pf.InputError, match="`a` takes 2 numbers, but has 3 in trial 1") as error:
        alone(node, [[1, 2], [1, 2, 3]], **COMPILED)
    assert isinstance(error.value, ComponentError)


def test_a_trial_that_cannot_end_is_a_mistake_and_not_a_missing_feature():
    node = counter()
    composition = pnl.Composition(nodes=[node])
    composition.scheduler.add_condition(node, pnl.Never())
    with pytest.raises(pf.ModelError, match="never holds"):
        composition.run({node: [1]}, **COMPILED)


def test_an_empty_composition_gives_nothing():
    assert pnl.Composition().run(**COMPILED) is None
