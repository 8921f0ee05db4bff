"""Gradients of likelihoods, the standard errors that follow from them, and their use by other libraries."""

import numpy as np
import pytest
from diffusions import POINT, alone, fit, likelihood, log_likelihood, trials
from scipy.optimize import minimize

import psyforge as pf

DATA = trials(400).assign(x=np.linspace(0.5, 1.5, 400).round(1), block=np.arange(400) // 100)


def differences(function, point, step):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / (2 * step)


def random_problem(random):
    """A chain of layers, one of which may remember, in front of a decision; and a point of it."""
    functions = [(pf.Logistic, "gain"), (pf.Tanh, "gain"), (pf.Linear, "slope"), (pf.SoftMax, "gain")]
    nodes, links, point, width = [pf.ProcessingMechanism("x")], [], {}, 1
    for index in range(random.integers(1, 4)):
        (function, path), units = functions[random.integers(4)], random.choice([2, 3, 20])
        name, remembers = f"layer{index}", bool(random.uniform() < 0.3)
        nodes.append(
            pf.TransferMechanism(name, input_shapes=units, function=function(), integrator_mode=remembers)
        )
        weights = random.normal(size=(width, units)) / np.sqrt(width)
        links.append(pf.MappingProjection(nodes[-2].name, name, matrix=weights))
        point, width = point | {f"{name}.{path}": random.uniform(0.5, 1.5)}, units
    shared = {"rate": 1.2, "threshold": 0.9, "non_decision_time": 0.2}
    falling = {"bound": "threshold * exp(-fall * t)", "parameters": {"fall": 0.3}, "non_decision_sd": 0.03}
    function, units, own = [
        (pf.GeneralizedDiffusion(), 1, {"drift_sd": 0.5, "start_range": 0.3, "non_decision_range": 0.1}),
        (pf.GeneralizedDiffusion(), 1, {"starting_value": 0.1, "noise": 1.1}),
        (pf.GeneralizedDiffusion(**falling), 1, {"fall": 0.3, "leak": 0.5, "non_decision_sd": 0.03}),
        (pf.LinearBallisticAccumulator(positive_drifts=True), 2, {"start_range": 0.4, "drift_sd": 1.1}),
        (pf.RacingDiffusion(), 2, {"start_range": 0.2, "noise": 0.9}),
    ][random.integers(5)]
    nodes.append(pf.ProcessingMechanism("decision", input_shapes=units, function=function))
    links.append(
        pf.MappingProjection(nodes[-2].name, "decision", matrix=random.uniform(0, 2, (width, units)) / width)
    )
    point |= {f"decision.{path}": value for path, value in (shared | own).items()} | {"lapse": 0.05}
    options = [
        {},
        {"deadline": 1.5},
        {"where": "0.35 < rt < 2"},
        {"depends_on": {next(iter(point)): "block"}},
    ]
    return pf.Composition("m", nodes=nodes, projections=links).build(), point, options[random.integers(4)]


@pytest.mark.parametrize("seed", range(16))
def test_gradients_of_random_models_match_differences(seed):
    model, values, options = random_problem(np.random.default_rng(seed))
    scored = likelihood(DATA, model, inputs={"x": "x"}, free=dict.fromkeys(values, (0, 1)), **options)
    point = np.array([values[name.split("[")[0]] for name in scored.names])
    value, slopes = scored.gradient(point)
    assert value == pytest.approx(scored(point))
    assert value == pytest.approx(np.nansum(scored.pointwise(point)), abs=1e-6)
    assert slopes == pytest.approx(differences(scored, point, 1e-6), rel=1e-4, abs=1e-4)


def test_standard_errors_are_those_of_the_curvature():
    data = DATA.assign(x=1.0)
    found = fit(data)
    best = np.array([*found.parameters.values()])
    slopes = lambda point: differences(lambda near: log_likelihood(data, near), point, 1e-5)  # noqa: E731
    covariance = np.linalg.inv(-differences(slopes, best, 1e-4))
    errors = np.sqrt(np.diag(covariance))
    assert (found.method, found.density, found.converged) == ("bfgs", "closed-form", True)
    assert np.abs(slopes(best) * errors).max() < 0.01
    assert [*found.standard_errors.values()] == pytest.approx(errors, rel=0.01)
    assert found.correlations.to_numpy() == pytest.approx(covariance / np.outer(errors, errors), abs=0.01)
    assert found.to_frame()["threshold se"].item() == found.standard_errors["threshold"]


def test_a_parameter_at_a_bound_has_no_standard_error():
    with pytest.warns(pf.SimulationWarning, match="at a bound"):
        found = fit(DATA, free={"drift_rate": (-5, 5), "threshold": (0.2, 0.5)})
    assert np.isnan(found.standard_errors["threshold"])
    assert found.standard_errors["drift_rate"] > 0


def test_scipy_finds_the_maximum_with_the_gradient():
    scored = likelihood(DATA, lapse=0.01)
    found = minimize(scored.objective, [1, 1, 0.2], jac=True, bounds=scored.bounds)
    assert -found.fun == pytest.approx(fit(DATA, lapse=0.01).log_likelihood, abs=1e-4)


def test_a_simulated_likelihood_has_no_gradient():
    scored = likelihood(DATA, alone(pf.GeneralizedDiffusion()), free={"rate": (0, 2)}, density="simulated")
    assert not scored.has_gradient
    with pytest.raises(pf.InputError, match="no gradient"):
        scored.gradient([1])


def test_jax_differentiates_and_maps_it():
    jax = pytest.importorskip("jax")
    data = DATA.assign(x=1.0)
    function = jax.jit(jax.vmap(jax.value_and_grad(likelihood(data).to_jax())))
    values, slopes = function(np.array([POINT, POINT]))
    assert values[1] == pytest.approx(log_likelihood(data), rel=1e-5)
    expected = differences(lambda point: log_likelihood(data, point), np.array(POINT), 1e-6)
    assert np.asarray(slopes[1]) == pytest.approx(expected, rel=1e-3)


def test_pytensor_differentiates_it():
    pytensor = pytest.importorskip("pytensor")
    data, point = DATA.assign(x=1.0), pytensor.tensor.dvector()
    doubled = 2 * likelihood(data).to_pytensor()(point)
    function = pytensor.function([point], [doubled, pytensor.grad(doubled, point)], mode="FAST_COMPILE")
    value, slopes = function(POINT)
    assert value == pytest.approx(2 * log_likelihood(data))
    expected = differences(lambda point: log_likelihood(data, point), np.array(POINT), 1e-6)
    assert slopes == pytest.approx(2 * expected, rel=1e-5)
