"""`learn` under `accelerate`, against Python mode."""

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf

pytestmark = pytest.mark.usefixtures("accelerated")
PATTERNS, TARGETS = [[0, 1], [1, 0], [1, 1]], [[1], [0], [0.5]]


def network(kind=pnl.Composition):
    first, last = pnl.TransferMechanism(input_shapes=2), pnl.TransferMechanism(function=pnl.Logistic)
    projection = pnl.MappingProjection(matrix=[[0.3], [-0.2]])
    if kind is pnl.AutodiffComposition:
        return kind([first, projection, last], learning_rate=0.5), first, last, projection
    composition = kind()
    composition.add_backpropagation_learning_pathway([first, projection, last])
    return composition, first, last, projection


def trained(kind, mode, **options):
    composition, first, last, projection = network(kind)
    np.random.seed(1)
    composition.learn({first: PATTERNS}, targets={last: TARGETS}, execution_mode=mode, **options)
    shown = projection.parameters.matrix.get(composition).copy()
    composition.run({first: PATTERNS})
    return [np.ravel(each) for each in (composition.results, composition.learning_results, shown)]


@pytest.mark.parametrize(
    "options",
    [{"epochs": 3, "randomize_minibatches": True}, {"epochs": 2, "num_trials": 4, "learning_rate": 0.7}],
    ids=["shuffled", "wrapped"],
)
def test_results_and_weights_are_those_of_python_mode(options):
    modes = (pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python)
    for got, expected in zip(*(trained(pnl.Composition, mode, **options) for mode in modes), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-12)


def test_an_autodiff_composition_descends_the_gradient():
    weights = np.array([0.3, -0.2])
    for pattern, (target,) in zip(PATTERNS, TARGETS, strict=True):
        output = 1 / (1 + np.exp(-weights @ pattern))
        weights = weights - 0.25 * 2 * (output - target) * output * (1 - output) * np.array(pattern)
    *_, shown = trained(pnl.AutodiffComposition, pnl.ExecutionMode.LLVMRun, learning_rate=0.25)
    np.testing.assert_allclose(shown, weights, rtol=1e-12)


def test_other_arguments_are_refused_by_name():
    with pytest.raises(pf.Unsupported, match="`patience`"):
        trained(pnl.Composition, pnl.ExecutionMode.LLVMRun, patience=3)
