"""Draws with parameters against NumPy and SciPy, and changing drifts against the Fokker-Planck equation."""

import numpy as np
import pytest
from diffusions import alone, likelihood, trials
from scipy import linalg, special, stats
from specimens import ROOT

import psyforge as pf


def drawn(expression, rows, **options):
    model = alone(pf.UserDefinedFunction(expression), len(rows[0]))
    [port] = model.sweep({"decision": rows}, estimates=20000, seed=1, **options).data_vars.values()
    return port.to_numpy().reshape(-1, len(rows)).T


@pytest.mark.parametrize(
    ("algorithm", "noise"),
    [("MT19937", np.random.RandomState([1])), ("PHILOX", np.random.Generator(np.random.Philox([1])))],
)
def test_exact_betas_and_gammas_are_numpys(algorithm, noise):
    text = "[beta(0.5, 0.3, 20), beta(2, 0.5, 20), gamma(0.3, 2, 20), gamma([1, 7])]"
    model = alone(pf.UserDefinedFunction(text, seed=1, random_state=pf.RandomState(algorithm=algorithm)))
    expected = [
        noise.beta(0.5, 0.3, 20),
        noise.beta(2, 0.5, 20),
        noise.gamma(0.3, 2, 20),
        noise.gamma([1, 7]),
    ]
    assert model.compile().run({"decision": [0]}).values.ravel() == pytest.approx(
        np.concatenate(expected), rel=1e-12
    )


@pytest.mark.parametrize(("precision", "tolerance"), [("f64", 1e-9), ("f32", 2e-4)])
def test_a_truncated_normal_is_the_quantile_of_its_uniform(precision, tolerance):
    far = 1e30
    rows = [[0, 1, -far, far], [-2.9, 1, 0, far], [-3.1, 1, 0, far], [-1000, 1, 0, far], [50, 2, -far, 0]]
    rows += [[0, 1, 5, 5.2], [0, 1, -1, 2], [0, 1, 1, 1.001], [0, 1000, 0, 1]]
    draws = drawn("v = variable[0]; truncated_normal(v[0], v[1], v[2], v[3])", rows, precision=precision)
    uniforms = drawn("uniform()", rows, precision=precision)
    for (mean, sd, low, high), own, chances in zip(rows, draws, uniforms, strict=True):
        reference = stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)
        assert np.abs(reference.cdf(own[:1000]) - chances[:1000]).max() < tolerance


def test_the_normal_distribution_function_keeps_its_digits():
    x = np.array([-20, -3, -0.2, -0.124, 1e-20, 0.126, 1, 5, 20])
    model = alone(pf.UserDefinedFunction("x = variable[0][0]; [erf(x), erfc(x), normal_cdf(x)]"))
    expected = np.c_[special.erf(x), special.erfc(x), special.ndtr(x)]
    assert model.compile().run({"decision": x}).values == pytest.approx(expected, rel=1e-12, abs=0)


def passages(drift, bound, shape, cells=160, step=4e-4, steps=1500):
    """The cumulative chances of the two bounds, by Crank-Nicolson after four implicit steps."""
    x, width = np.linspace(-bound, bound, cells + 1)[1:-1], 2 * bound / cells
    edges = np.r_[-bound, x[1:] - width / 2, bound]
    mass = np.diff(stats.beta(shape, shape, -bound, 2 * bound).cdf(edges) if shape else 1.0 * (edges > 0))
    flows = []
    for index in range(steps):
        implicit, pull = (1 if index < 4 else 0.5), drift((index + 0.5) * step, x) / (2 * width) + 0 * x
        down, up = step * (0.5 / width**2 - pull), step * (0.5 / width**2 + pull)
        change = np.r_[0, (up * mass)[:-1]] + np.r_[(down * mass)[1:], 0] - (up + down) * mass
        bands = np.array([-implicit * down, 1 + implicit * (up + down), -implicit * up])
        after = linalg.solve_banded((1, 1), bands, mass + (1 - implicit) * change)
        middle, mass = implicit * after + (1 - implicit) * mass, after
        flows.append([down[0] * middle[0], up[-1] * middle[-1]])
    return step * np.arange(1, steps + 1), np.cumsum(flows, axis=0).T


@pytest.mark.parametrize(
    ("model", "drift", "bound", "shape"),
    [
        ("dmc", lambda t, x: 4 - 0.1 / 0.04 * np.exp(1 - t / 0.04) * (1 - t / 0.04), 0.5, 4),
        ("ssp", lambda t, x: 4 * (2 * special.erf(0.5 / 2**0.5 / max(1.8 - 17 * t, 0.001)) - 1), 0.6, None),
        ("-2 * variable + 20 * x - 100 * x ** 3", lambda t, x: 2 + 20 * x - 100 * x**3, 0.45, None),
    ],
)
def test_a_changing_drift_follows_the_continuous_process(model, drift, bound, shape):
    if model.isalpha():
        built = pf.load(ROOT / "models" / model / "model.toml")
        grid = {"non_decision_time": [0]} | ({"non_decision_sd": [0]} if shape else {})
    else:
        built, grid = alone(pf.GeneralizedDiffusion(drift=model, threshold=bound)), {}
    results = built.sweep({"decision": [-1]}, grid, estimates=1_000_000, seed=1)
    choices, times = (
        results[f"decision.{port}"].values.ravel() for port in ("DECISION_OUTCOME", "RESPONSE_TIME")
    )
    at, cumulative = passages(drift, bound, shape)
    for choice, expected in enumerate(cumulative):
        assert np.abs(np.searchsorted(np.sort(times[choices == choice]), at) / 1e6 - expected).max() < 0.003


def test_the_learning_diffusion_learns_from_its_own_choices_masked_or_not():
    data = trials(400, 0).assign(
        reward=np.tile([0, 1], 200), block=np.repeat(range(10), 40), trial=np.tile(range(40), 10)
    )
    options = {
        "inputs": {"learner": ["choice", "reward"]},
        "restart": "block",
        "mask": "trial == 0",
        "free": {},
    }
    model = pf.load(ROOT / "models/learning_diffusion/model.toml")
    simulated = likelihood(data, model, **options, feedback={"reward": "choice"}).simulate()
    assert (simulated.reward == simulated.choice).all()
    assert simulated.choice[simulated.trial >= 20].mean() > 0.85

    learner = model.compile().run({"learner": [[1, 1], [-1, 1], [0, 0], [1, 0]]}, outputs="learner")
    assert learner.values.ravel() == pytest.approx([0, 0.05, 0.05, 0.1])
