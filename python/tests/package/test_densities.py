"""The closed-form and numerical densities: which is chosen, and that each is that of the model."""

import numpy as np
import pandas as pd
import pytest
from diffusions import POINT, alone, fokker_planck, likelihood, log_likelihood, moving_bound, trials
from scipy import stats
from scipy.integrate import cumulative_trapezoid
from specimens import ROOT

import psyforge as pf

DATA = trials(2611)
FREE = {"rate": (-5, 5), "threshold": (0.2, 3), "non_decision_time": (0, 0.6)}
PORTS = ["DECISION_OUTCOME", "RESPONSE_TIME"]


def diffusion(**fields):
    return alone(pf.GeneralizedDiffusion(**{"threshold": 0.6, "non_decision_time": 0.2, **fields}))


def walk(step, **options):
    function = pf.DriftDiffusionIntegrator(noise=1, threshold=0.6, non_decision_time=0.2, time_step_size=step)
    return pf.DDM("decision", function=function, output_ports=PORTS, **options)


def driven():
    """The input to a walk rises within the trial, as the network in front takes its own steps."""
    rising = pf.TransferMechanism(
        "rising", integrator_mode=True, integration_rate=0.01, reset_stateful_function_when=pf.AtTrialStart()
    )
    nodes = [rising, walk(0.002, execute_until_finished=False)]
    ending = pf.WhenFinished("decision")
    links = [pf.MappingProjection("rising", "decision", matrix=[[3.0]])]
    return pf.Composition("m", nodes=nodes, projections=links, termination=ending).build()


RACE = {"rate": [1.5, 2.5, 0.5], "non_decision_time": 0.2, "start_range": 0.4}
MODELS = {
    "plain": ("closed-form", lambda: diffusion(starting_value=0.2)),
    "full": ("closed-form", lambda: diffusion(drift_sd=1.5, start_range=0.7, non_decision_range=0.5)),
    "deadline": ("closed-form", lambda: diffusion(non_decision_sd=0.1, deadline=0.6)),
    "walk": ("closed-form", lambda: pf.Composition("m", nodes=[walk(0.002)]).build()),
    "ballistic": ("closed-form", lambda: alone(pf.LinearBallisticAccumulator(**RACE, drift_sd=3), 3)),
    "truncated": (
        "closed-form",
        lambda: alone(pf.LinearBallisticAccumulator(**RACE, positive_drifts=True), 3),
    ),
    "race": ("closed-form", lambda: alone(pf.RacingDiffusion(**RACE, drift_sd=0.5, deadline=1), 3)),
    "collapsing": ("numerical", lambda: diffusion(bound="threshold * (1 - t / 0.8)", leak=2, drift_sd=1)),
    "bistable": ("numerical", lambda: diffusion(drift="variable + 6 * x - 10 * x**3", start_range=0.3)),
    "dmc": ("numerical", lambda: pf.load(ROOT / "models/dmc/model.toml")),
    "ssp": ("numerical", lambda: pf.load(ROOT / "models/ssp/model.toml")),
    "driven": ("numerical", driven),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_distribution_is_that_of_a_million_simulations(name):
    kind, model = MODELS[name][0], MODELS[name][1]()
    node, units = (
        "rising" if name == "driven" else "decision",
        3 if name in ("ballistic", "truncated", "race") else 1,
    )
    x = -1.0 if name in ("dmc", "ssp") else 1.0
    swept = model.sweep({node: [[x] * units]}, estimates=1_000_000, seed=1, precision="f32")
    choices, times = (swept[f"decision.{port}"].values.ravel() for port in PORTS)

    # The times lie between a walk's steps, where its distribution does not jump.
    grid = np.arange(0.001, {"deadline": 0.6, "race": 1}.get(name, 1.6), 0.002)
    made = range(max(units, 2))
    table = pd.DataFrame({"x": x, "choice": np.repeat(made, len(grid)), "rt": np.tile(grid, len(made))})
    scored = likelihood(table, model, inputs={node: ["x"] * units}, free={})
    assert scored.density == kind
    for choice, densities in zip(made, np.exp(scored.pointwise()).reshape(len(made), -1), strict=True):
        simulated = np.searchsorted(np.sort(times[choices == choice]), grid) / len(times)
        assert np.abs(cumulative_trapezoid(densities, grid, initial=0) - simulated).max() < 0.003

    silent = pd.DataFrame({"x": [x], "choice": np.nan, "rt": np.nan})
    omission = likelihood(
        silent, model, inputs={node: ["x"] * units}, free={}, deadline=0.501, choices=list(made)
    )
    assert np.exp(omission()) == pytest.approx(((choices == -1) | (times > 0.501)).mean(), abs=0.003)


@pytest.mark.parametrize("spread", [{}, {"start_range": 0.3}, {"drift_sd": 1}, {"non_decision_sd": 0.03}])
def test_the_numerical_density_agrees_with_the_closed_form(spread):
    closed, numerical = (
        likelihood(DATA, diffusion(**spread), free=FREE, density=kind)
        for kind in ("closed-form", "numerical")
    )
    assert numerical(POINT) == pytest.approx(closed(POINT), abs=0.1)
    assert spread or closed(POINT) == pytest.approx(log_likelihood(DATA))


def test_a_collapsing_bound_agrees_with_an_integral_equation():
    model = diffusion(bound="threshold * exp(-1.5 * t)", threshold=1.4)
    data = likelihood(DATA, model, free={}).simulate()
    # The equation's error goes as the step, so two steps extrapolate it away.
    logs = []
    for step in (1e-3, 5e-4):
        times, passing = moving_bound(1, lambda t: 1.4 * np.exp(-1.5 * t), data.rt.max(), step)
        logs.append(
            np.log(np.choose(data.choice, [np.interp(data.rt - 0.2, times, side) for side in passing]))
        )
    assert likelihood(data, model, free={})() == pytest.approx((2 * logs[1] - logs[0]).sum(), abs=0.1)


def test_a_drift_of_time_and_position_agrees_with_a_fine_grid():
    model = diffusion(drift="variable * sin(8 * t) + 4 * tanh(3 * x)", start_shape=5)
    data = likelihood(DATA, model, free={}).simulate().query("rt > 0.21")
    start = stats.beta(5, 5, -0.6, 1.2).pdf
    times, passing = fokker_planck(lambda t, x: np.sin(8 * t) + 4 * np.tanh(3 * x), 0.6, start, 3, 400, 2e-4)
    expected = np.log(np.choose(data.choice, [np.interp(data.rt - 0.2, times, side) for side in passing]))
    assert likelihood(data, model, free={}, window="ignore")() == pytest.approx(expected.sum(), abs=0.1)


def behind_noise():
    nodes = [pf.TransferMechanism("x", noise=pf.NormalDist()), walk(0.001)]
    return pf.Composition("m", nodes=nodes, projections=[pf.MappingProjection("x", "decision")]).build()


@pytest.mark.parametrize(
    ("model", "options", "kind"),
    [
        (diffusion, {"free": {"leak": (-1, 1)}}, "numerical"),
        (diffusion, {"fixed": {"leak": 0}}, "closed-form"),
        (diffusion, {"density": "simulated"}, "simulated"),
        (diffusion, {"estimates": 1000}, "simulated"),
        (diffusion, {"bandwidth": 0.05}, "simulated"),
        (lambda: pf.Composition("m", nodes=[walk(0.1)]).build(), {}, "simulated"),
        (behind_noise, {"inputs": {"x": "x"}}, "simulated"),
    ],
)
def test_the_density_follows_from_the_model_and_the_options(model, options, kind):
    assert likelihood(DATA[:50], model(), **{"free": {}} | options).density == kind


def test_a_density_that_the_model_lacks_is_refused_with_the_reason():
    with pytest.raises(pf.InputError, match="no closed-form density"):
        likelihood(DATA, diffusion(leak=1), free={}, density="closed-form")
    with pytest.raises(pf.InputError, match="noise reaches `decision`"):
        likelihood(DATA, behind_noise(), inputs={"x": "x"}, free={}, density="numerical")


@pytest.mark.parametrize("density", ["closed-form", "numerical"])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"starting_value": 0.9}, "beyond its bound"),
        ({"threshold": -1}, "threshold|beyond its bound"),
        ({"noise": 0}, "no noise"),
        ({"drift_sd": -1}, "drift_sd"),
        ({"non_decision_time": -0.1}, "non_decision_time"),
        ({"non_decision_time": 0.5}, "cannot give"),
        ({"rate": np.nan}, "rate|NaN"),
        ({"rate": 1e300}, "cannot give|NaN"),
        ({"lapse": 2}, "lapse"),
    ],
)
def test_a_point_outside_the_domain_has_no_likelihood_and_a_reason(density, change, reason):
    point = {"rate": 1, "threshold": 0.8, "non_decision_time": 0.2, "starting_value": 0, "noise": 1}
    point |= {"drift_sd": 0, "lapse": 0}
    scored = likelihood(DATA[:200], diffusion(), free=dict.fromkeys(point, (0, 1)), density=density)
    with pytest.warns(pf.SimulationWarning, match=reason):
        assert scored(point | change) == -np.inf
    value, slopes = scored.gradient(point | change)
    assert value == -np.inf
    assert not slopes.any()
