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
    [
        {"epochs": 3, "randomize_minibatches": True},
        {"epochs": 2, "num_trials": 4, "learning_rate": 0.7},
        {"optimizations_per_minibatch": 2},
        {"minibatch_size": 2, "num_trials": 5, "epochs": 3, "randomize_minibatches": True},
    ],
    ids=["shuffled", "wrapped", "repeated", "batched"],
)
def test_results_and_weights_are_those_of_python_mode(options):
    modes = (pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python)
    for got, expected in zip(*(trained(pnl.Composition, mode, **options) for mode in modes), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-12)


def test_a_generator_of_patterns_and_then_learning_switched_off():
    outcomes = []
    for mode in (pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python):
        composition, first, last, projection = network()
        inputs, targets = ({first: [row]} for row in PATTERNS), ({last: [row]} for row in TARGETS)
        composition.learn(inputs, targets=targets, epochs=2, execution_mode=mode)
        composition.enable_learning = False
        composition.learn({first: PATTERNS}, targets={last: TARGETS}, execution_mode=mode)
        outcomes.append(np.append(composition.results, projection.parameters.matrix.get(composition)))
    np.testing.assert_allclose(*outcomes, rtol=1e-12)


def test_an_autodiff_composition_descends_the_gradient():
    weights = np.array([0.3, -0.2])
    for pattern, (target,) in zip(PATTERNS, TARGETS, strict=True):
        output = 1 / (1 + np.exp(-weights @ pattern))
        weights = weights - 0.25 * 2 * (output - target) * output * (1 - output) * np.array(pattern)
    *_, shown = trained(pnl.AutodiffComposition, pnl.ExecutionMode.LLVMRun, learning_rate=0.25)
    np.testing.assert_allclose(shown, weights, rtol=1e-12)


def test_an_optimiser_descends_the_gradient_of_a_weighted_product():
    first, gate = pnl.ProcessingMechanism(input_shapes=2), pnl.ProcessingMechanism()
    function = pnl.LinearCombination(operation=pnl.PRODUCT, weights=[[0.5], [-3]])
    product = pnl.ProcessingMechanism(input_shapes=[1, 1], function=function)
    projection = pnl.MappingProjection(matrix=[[0.3], [-0.2]])
    composition = pnl.AutodiffComposition([first, projection, product], learning_rate=0.1)
    composition.add_node(gate)
    composition.add_projection(pnl.MappingProjection(gate, product.input_ports[1], learnable=False))
    composition.learn(
        {first: [[1, 2]], gate: [[2]]}, targets={product: [[1]]}, execution_mode=pnl.ExecutionMode.LLVMRun
    )
    weights, pattern, factor = np.array([0.3, -0.2]), np.array([1, 2]), 0.5 * -3 * 2
    expected = weights - 0.1 * 2 * (factor * weights @ pattern - 1) * factor * pattern
    np.testing.assert_allclose(projection.parameters.matrix.get(composition).ravel(), expected, rtol=1e-12)


def test_other_arguments_are_refused_by_name():
    with pytest.raises(pf.Unsupported, match="`patience`"):
        trained(pnl.Composition, pnl.ExecutionMode.LLVMRun, patience=3)


def test_backpropagation_through_a_product_is_that_of_python_mode():
    terms = {"weights": [[0.5], [-0.8]], "exponents": [[2], [1]]}
    results = []
    for mode in (pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python):
        first, gate = (pnl.ProcessingMechanism(input_shapes=2) for _ in range(2))
        function = pnl.LinearCombination(operation=pnl.PRODUCT, scale=1.5, **terms)
        product, last = (
            pnl.ProcessingMechanism(input_shapes=[2, 2], function=function),
            pnl.TransferMechanism(),
        )
        composition = pnl.Composition(nodes=[gate, product])
        composition.add_projection(pnl.MappingProjection(gate, product.input_ports[1]))
        weights = pnl.MappingProjection(matrix=[[0.3, 0.1], [-0.2, 0.5]])
        composition.add_backpropagation_learning_pathway([first, weights, product, last], learning_rate=0.2)
        inputs = {first: PATTERNS, gate: [[0.5, 2], [1, -1], [2, 0.3]]}
        composition.learn(inputs, targets={last: TARGETS}, epochs=2, execution_mode=mode)
        results.append(np.concatenate(np.ravel(composition.results)))
    np.testing.assert_allclose(*results, rtol=1e-12)


LONE_RULES = {
    "Hebbian": (lambda: pnl.Hebbian(default_variable=[0, 0], learning_rate=[1, 2]), [2.0, 3]),
    "Reinforcement": (
        lambda: pnl.Reinforcement(default_variable=[[0, 0], [0, 0], [0]]),
        [[1, 2], [0, 3], [2.0]],
    ),
    "Kohonen": (pnl.Kohonen, [[1.0, 2], [0.0, 3], np.array([[1.0, 2], [3, 4]])]),
    "BayesGLM": (
        lambda: pnl.BayesGLM(default_variable=[[0], [0]], mu_0=1, sigma_0=2, seed=1),
        [[2.0], [3.0]],
    ),
}


@pytest.mark.parametrize("name", LONE_RULES)
def test_a_rule_on_its_own_gives_its_values(name):
    make, variable = LONE_RULES[name]
    rule, row = make(), np.concatenate([np.ravel(item) for item in variable])
    got = pf.from_psyneulink(rule).compile(device="host").run({rule.name: [row, row]}).values
    np.testing.assert_allclose(got, [np.ravel(rule(variable)) for _ in range(2)], rtol=1e-12)
