"""PsyNeuLink's ready-made compositions, against their Python mode."""

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf

KINDS = [pnl.EMComposition, pnl.EMComposition_Proj]
# Each of these takes PsyNeuLink seconds to build, so a case has several options at once.
OPTIONS = {
    "one number": {
        "widths": (1, 2),
        "field_weights": [1, None],
        "softmax_gain": pnl.ADAPTIVE,
        "storage_prob": 0.6,
    },
    "joined keys": {"field_weights": [1, 1], "concatenate_queries": True, "softmax_choice": pnl.ARG_MAX},
}


def memory(kind, widths=(3, 2), **options):
    generator = np.random.default_rng(1)
    entries = [[generator.uniform(0.1, 0.5, width).tolist() for width in widths] for _ in range(4)]
    composition = kind(memory_template=entries, memory_capacity=4, enable_learning=False, **options)
    inputs = {node: generator.uniform(0, 1, (6, len(node.value[0]))) for node in composition.input_nodes}
    return composition, inputs


def numbers(nest):
    return np.concatenate([np.ravel(item) for row in nest for item in row])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_memory_agrees(kind, options):
    assert (outcome := pf.check(*memory(kind, **OPTIONS[options]))), outcome


def test_a_controlled_gain_agrees():
    composition, inputs = memory(pnl.EMComposition, field_weights=[1, None], softmax_gain=pnl.CONTROL)
    assert (outcome := pf.check(composition, inputs)), outcome


@pytest.mark.parametrize("kind", KINDS)
def test_entries_carry_over_between_modes(kind, accelerated):
    composition, inputs = memory(kind, field_weights=[3, 1], softmax_gain=4.0, memory_decay_rate=0.3)
    finished = []
    for middle in (pnl.ExecutionMode.Python, pnl.ExecutionMode.LLVMRun):
        context = middle.name
        composition.run(inputs, num_trials=2, context=context)
        composition.run(inputs, num_trials=3, context=context, execution_mode=middle)
        composition.run(inputs, num_trials=2, context=context)
        finished.append(numbers(composition.parameters.results.get(context)))
    np.testing.assert_allclose(finished[1], finished[0], rtol=1e-9)
    composition.field_weights = [1, 4]
    assert (outcome := pf.check(composition, inputs)), outcome


@pytest.mark.skipif(not pnl.torch_available, reason="PsyNeuLink has a GRUComposition only with PyTorch")
@pytest.mark.parametrize("bias", [False, True])
def test_a_gated_recurrent_unit_agrees(bias):
    composition = pnl.GRUComposition(input_size=2, hidden_size=3, bias=bias)
    assert (outcome := pf.check(composition, {composition.input_node: [[1, 0], [0.3, -1], [0, 2]]})), outcome
