"""Functions on their own, against PsyNeuLink's Python mode."""

import numpy as np
import psyneulink as pnl
import pytest
from psyneulink.core import llvm
from psyneulink.core.components.functions.nonstateful import transformfunctions

import psyforge as pf
from psyforge.bridge.values import flat

pytestmark = pytest.mark.usefixtures("accelerated")

CUBE = np.arange(1, 13).reshape(2, 3, 2) / 10
RAGGED = [np.zeros(2), np.zeros(3)]
FACTS = [[[1, 2], [4, 5, 6]], [[7, -8], [1, 0, -2]]]


def per_unit_noise():
    return [pnl.NormalDist(seed=1), 0.25, pnl.WaldDist(mean=2, seed=2)]


def chooser(variable):
    softmax = pnl.SoftMax(variable, output=pnl.PROB, per_item=False)
    softmax.one_hot_function.parameters.seed.set(3)
    return softmax


def sphere(variable):
    heading = np.array([0, 0.6, 0.8, 0])
    return pnl.DriftOnASphereIntegrator(dimension=4, noise=0.2, drift_dir=heading, seed=1)


# What a composition cannot hold, or the conformance cases cannot say: each with the shape of its input.
FUNCTIONS = {
    "noise_of_each_unit": (np.zeros(3), lambda v: pnl.SimpleIntegrator(v, noise=per_unit_noise())),
    "times_of_each_unit": (np.zeros(3), lambda v: pnl.DriftDiffusionIntegrator(v, noise=0.3, seed=1)),
    "distorted_units": (np.zeros(6), lambda v: pnl.BinomialDistort(v, p=np.linspace(0.1, 0.9, 6), seed=1)),
    "adaptive_gain": (np.zeros(5), lambda v: pnl.SoftMax(v, gain=pnl.ADAPTIVE, per_item=False)),
    "drawn_share": (np.zeros(5), chooser),
    "drawn_unit": (np.full((2, 4), 0.25), lambda v: pnl.OneHot(v, mode=pnl.PROB, seed=4)),
    "angles": (np.zeros(20), pnl.HypersphericalToCartesian),
    "column_of_slopes": (np.zeros((2, 3)), lambda v: pnl.Linear(v, slope=np.array([[2.0], [3.0]]))),
    "cube": (CUBE, lambda v: pnl.LinearCombination(v, weights=v, exponents=v[::-1], scale=v[0], offset=1)),
    "flat_weights": (np.zeros((2, 2)), lambda v: pnl.LinearCombination(v, weights=[2, 3])),
    "cross_entropy": (np.ones((2, 3)), lambda v: pnl.LinearCombination(v, operation=pnl.CROSS_ENTROPY)),
    "poisson": (np.ones((2, 3)), lambda v: pnl.LossFunction(v, loss=pnl.Loss.POISSON_NLL)),
    "one_column": (np.zeros(3), lambda v: pnl.MatrixTransform(v, [[1], [0.5], [0]], operation=pnl.L0)),
    "scalar_drift": (np.zeros(1), sphere),
    "buffer": (np.zeros(2), lambda _: pnl.Buffer(history=4, rate=0.5, noise=0.1)),
    "ragged_dictionary": (RAGGED, lambda _: pnl.DictionaryMemory(storage_prob=0.8, seed=1)),
    "blended_memory": (
        RAGGED,
        lambda _: pnl.ContentAddressableMemory(
            initializer=FACTS, selection_function=pnl.SoftMax(gain=3), seed=1
        ),
    ),
}


def compiled(function, *tags):
    return llvm.execution.FuncExecution(function, tags=frozenset(tags)).execute


def inputs_like(variable, count):
    rng = np.random.default_rng(0)
    if isinstance(variable, list):
        return [[rng.uniform(0.1, 1, item.shape) for item in variable] for _ in range(count)]
    return rng.uniform(0.1, 1, (count, *variable.shape))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_calls_in_either_mode_go_on_from_each_other(name):
    variable, make = FUNCTIONS[name]
    reference, live = make(variable), make(variable)
    for number, row in enumerate(inputs_like(variable, 6)):
        call = live if number % 3 == 2 else compiled(live)
        np.testing.assert_allclose(
            flat(list(np.ravel(call(row)))), flat(list(np.ravel(reference(row)))), rtol=1e-9
        )


X = np.array([0.3, 0.9, 1.4])
SLOPED = {
    "gaussian": lambda: pnl.Gaussian(X, standard_deviation=0.7, bias=0.5, scale=2),
    "linear_timer": lambda: pnl.LinearTimer(X, initial=1, final=3, duration=4),
    "accelerating": lambda: pnl.AcceleratingTimer(X, initial=1, final=3, duration=2, params={"rate": 2}),
    "rising": lambda: pnl.DeceleratingTimer(X, initial=1, final=3, duration=2, rate=2),
    "falling": lambda: pnl.DeceleratingTimer(X, initial=3, final=1, duration=2),
    "asymptotic": lambda: pnl.AsymptoticTimer(X, initial=3, final=1, duration=2),
    "normalize": lambda: pnl.Normalize(X, per_item=False),
    "softmax": lambda: pnl.SoftMax(X, gain=1.7, per_item=False),
}


def jacobian(function):
    steps = 1e-6 * np.eye(len(X))
    return np.transpose([(function(X + step) - function(X - step)) / 2e-6 for step in steps])


@pytest.mark.parametrize("name", SLOPED)
def test_a_derivative_is_the_slope_of_the_function(name):
    derivative = compiled(SLOPED[name](), "derivative")(X)
    matrix = np.diag(derivative) if derivative.ndim == 1 else derivative
    np.testing.assert_allclose(matrix, jacobian(SLOPED[name]()), atol=1e-8)


def test_a_softmax_that_picks_has_the_derivative_of_its_greatest_share():
    shares, picker = SLOPED["softmax"](), pnl.SoftMax(X, gain=1.7, output=pnl.MAX_VAL, per_item=False)
    np.testing.assert_allclose(compiled(picker, "derivative")(X), jacobian(shares)[2], atol=1e-8)
    np.testing.assert_allclose(compiled(picker, "derivative_out")(shares(X)), jacobian(shares)[2], atol=1e-8)


@pytest.mark.parametrize("kind", [pnl.Linear, pnl.Logistic, pnl.ReLU, pnl.Gaussian, pnl.OneHot, pnl.Reduce])
@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_numbers_that_are_not_finite_pass_as_in_numpy(kind, odd):
    function, row = kind(default_variable=np.zeros(3)), np.array([0.5, odd, -1])
    function.owner = pnl.ProcessingMechanism() if kind is pnl.OneHot else None
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(function)(row), function(row))


@pytest.mark.parametrize("metric", [pnl.COSINE, pnl.CORRELATION, pnl.DIFFERENCE])
@pytest.mark.parametrize("size", [3, 9, 16, 101])
def test_distances_that_decide_ties_have_the_bits_of_numpy(metric, size):
    distance = pnl.Distance(np.zeros((2, size)), metric=metric)
    for key, other in inputs_like(np.zeros((2, size)), 5):
        for pair in ([key, other], [key, 5 * key]):
            assert compiled(distance)(pair) == distance(pair)


def test_costs_are_written_back():
    def make():
        duration = pnl.AdaptiveIntegrator(rate=0.3)
        return pnl.TransferWithCosts(
            transfer_fct=pnl.Linear(slope=2),
            enabled_cost_functions=pnl.CostFunctions.ALL,
            duration_cost_fct=duration,
        )

    reference, live = make(), make()
    for x in (0.4, -0.3, 0.9):
        np.testing.assert_allclose(compiled(live)([x]), reference([x]))
        for cost in ("intensity_cost", "adjustment_cost", "duration_cost", "combined_costs"):
            np.testing.assert_allclose(getattr(live, cost), getattr(reference, cost))


@pytest.mark.parametrize("draws", [False, True])
def test_a_grid_search_over_a_function(draws):
    def make():
        objective = pnl.Energy(default_variable=np.zeros(3))
        space = [pnl.SampleIterator([-1, 0, 1]) for _ in range(3)]
        return pnl.GridSearch(
            np.zeros(3), objective, space, select_randomly_from_optimal_values=draws, seed=3, save_values=True
        )

    reference, live = make(), make()
    for _ in range(3):
        (point, value), expected = compiled(live)(np.zeros(3)), reference(np.zeros(3))
        assert (point.tolist(), value) == (expected[0].tolist(), expected[1])
    np.testing.assert_allclose(live.saved_values, reference.saved_values)


@pytest.mark.parametrize("operation", ["COMPUTE_SCORES", "RETRIEVE", "ACCESS_MEMORY"])
def test_a_matrix_memory(operation):
    memory = np.array([[1.0, 2.0], [0.5, -1.0], [3.0, 0.1]])
    trials = [
        [np.array([0.2, x]), np.array([0.5, x, 0.3]), np.array([row])] for x, row in [(1, 2), (2, 0), (3, 1)]
    ]
    default = pnl.convert_all_elements_to_np_array([np.zeros(size) for size in (2, 3, 1)])
    owner = pnl.ProcessingMechanism()
    reference = transformfunctions.MatrixMemory(default, memory=memory.copy(), decay_rate=0.25, owner=owner)
    function = {"type": "MatrixMemory", "memory": memory, "operation": operation}
    function |= {"decay_rate": 0.25} if operation == "ACCESS_MEMORY" else {}
    node = {"type": "ProcessingMechanism", "name": "store", "input_shapes": [2, 3, 1], "function": function}
    simulator = pf.Model.from_dict({"format": 1, "name": "model", "nodes": [node]}).compile()
    for trial in trials:
        simulator.run({"store": [flat(trial)]})
        parameters = {pnl.OPERATION: getattr(transformfunctions, operation)}
        expected = reference._function(
            pnl.convert_all_elements_to_np_array(trial), pnl.Context(execution_id=None), parameters
        )
        np.testing.assert_allclose(simulator.state["store.value"], flat(expected))
    with pytest.raises(pf.Unsupported, match="MatrixMemory"):
        pf.from_psyneulink(reference)
