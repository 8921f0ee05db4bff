"""Each loss, against the slope of its formula."""

import numpy as np
import pytest

import psyforge as pf

LOSSES = {
    "MSE": lambda y, t: np.mean((y - t) ** 2),
    "SSE": lambda y, t: np.sum((y - t) ** 2),
    "L1": lambda y, t: np.sum(np.abs(y - t)),
    "CROSS_ENTROPY": lambda y, t: -np.sum(t * np.log(np.exp(y) / np.exp(y).sum())),
    "BINARY_CROSS_ENTROPY": lambda y, t: -np.mean(t * np.log(y) + (1 - t) * np.log(1 - y)),
    "POISSON_NLL": lambda y, t: np.sum(np.exp(y) - t * y),
    "KL_DIV": lambda y, t: np.sum(t * (np.log(t) - y)),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_one_step_follows_the_gradient_of_a_wide_network(loss):
    random = np.random.default_rng(0)
    x, t = random.uniform(0.1, 0.9, 3), random.uniform(0.1, 0.9, 2)
    lower, upper = random.normal(size=(3, 20)), random.normal(size=(20, 2)) / 4
    layers = [
        pf.TransferMechanism("x", input_shapes=3),
        pf.TransferMechanism("hidden", input_shapes=20, function=pf.Tanh(), clip=[-0.5, 0.9]),
        pf.TransferMechanism("y", input_shapes=2, function=pf.Logistic()),
        pf.ProcessingMechanism("t", input_shapes=2),
    ]
    optimizer = pf.SGD(["y"], ["t"], loss_spec=loss, learning_rate=1)
    network = pf.Composition("network", nodes=layers, optimizer=optimizer)
    simulator = network.connect("x", "hidden", lower).connect("hidden", "y", upper).build().compile()
    simulator.learn({"x": [x], "t": [t]})

    def cost(weights):
        return LOSSES[loss](1 / (1 + np.exp(-np.clip(np.tanh(x @ weights), -0.5, 0.9) @ upper)), t)

    steps = 1e-6 * np.eye(lower.size).reshape(-1, *lower.shape)
    slopes = np.reshape([(cost(lower + step) - cost(lower - step)) / 2e-6 for step in steps], lower.shape)
    assert 0 < np.count_nonzero(slopes) < slopes.size
    np.testing.assert_allclose(lower - simulator.learnt_model().get("x_to_hidden.matrix"), slopes, atol=1e-8)
