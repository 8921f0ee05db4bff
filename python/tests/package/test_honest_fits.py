"""What a fit refuses to call a fit, how sure it says it is, and what it costs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from diffusions import FREE, POINT, alone, analytic, decision, density, fit, likelihood, trials

import psyforge as pf

DATA = trials(300)


@pytest.mark.parametrize("convention", ["STANDARD", "PSYNEULINK"])
@pytest.mark.parametrize("drift", [1.3, -0.6, 0])
def test_every_parameter_means_the_same_in_every_job(convention, drift):
    values = {
        "drift_rate": 2 * drift,
        "threshold": 0.7,
        "noise": 0.8,
        "starting_value": -0.3,
        "non_decision_time": 0.25,
    }
    model, inputs = analytic(convention=convention), {"decision": [0.5]}
    ports = ["DECISION_OUTCOME", "RESPONSE_TIME"]
    swept = model.sweep(inputs, {path: [value] for path, value in values.items()}, 40_000, 1, reduce="mean")
    upper, time = (swept[f"decision.{port}"].item() for port in ports)
    assert analytic(convention=convention, **values).compile().run(inputs).values[0, 1] == pytest.approx(time)

    free = {path: (value - 0.1, value + 0.1) for path, value in values.items()}
    grid = pd.DataFrame(
        {"x": 0.5, "choice": np.repeat([0, 1], 5000), "rt": np.tile(0.25 + np.arange(1, 5001) / 500, 2)}
    )
    scored = likelihood(grid, model, free=free)
    weights = np.exp(scored.pointwise(values)) / 500
    assert (weights.sum(), weights @ grid.rt) == pytest.approx((1, time), abs=1e-4)
    assert weights @ grid.choice == pytest.approx(upper, abs=0.01)
    assert scored.simulate(values)[["choice", "rt"]].mean().tolist() == pytest.approx(
        [upper, time], abs=0.025
    )


def test_a_start_in_a_fit_is_a_position():
    scored = likelihood(DATA, analytic(starting_value=-0.4))
    assert scored.pointwise(POINT) == pytest.approx(np.log(density(DATA.choice, DATA.rt, *POINT, start=-0.4)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"free": FREE | {"non_decision_time": (100, 500)}, "lapse": 0.02},
            "lapses explain 100%.*milliseconds",
        ),
        ({"free": FREE | {"non_decision_time": (100, 500)}}, "milliseconds"),
        ({"free": {"threshold": (20, 30), "lapse": (0, 1)}}, "lapses explain"),
        ({"inputs": {}}, "`drift_rate` has no effect.*`decision`"),
        ({"rt": None}, "`non_decision_time` has no effect.*response times"),
    ],
)
@pytest.mark.filterwarnings("ignore::psyforge.SimulationWarning")
def test_what_is_no_fit_is_refused_with_its_cause(options, cause):
    with pytest.raises(pf.FitError, match=cause):
        fit(DATA, **options)


@pytest.mark.parametrize(
    "options", [{"rt_unit": "ms"}, {"deadline": 2000}, {"lapse": 0.02, "lapse_range": (0, 2000)}]
)
def test_a_wrong_unit_is_refused(options):
    with pytest.raises(pf.InputError, match=r"like (milli)?seconds"):
        likelihood(DATA, **options)


def test_choices_that_are_coded_otherwise_than_the_models_are_refused():
    coin = pf.UserDefinedFunction("uniform() < p", outputs=["DECISION_OUTCOME"], parameters={"p": 0.5})
    with pytest.raises(pf.FitError, match=r"never makes the choice 2.*`choices`"):
        fit(DATA.assign(choice=DATA.choice + 1), alone(coin), rt=None, free={"p": (0.1, 0.9)}, lapse=0.05)


def test_parameters_that_undo_each_other_are_named_and_get_their_whole_range():
    # Choices alone tell only the product of the drift and the threshold: half the log odds.
    product = np.log(DATA.choice.mean() / (1 - DATA.choice.mean())) / 2
    free = {"drift_rate": (-5, 5), "threshold": (0.2, 3)}
    with pytest.warns(pf.SimulationWarning, match="cannot determine `drift_rate`, `threshold`"):
        plain, resampled = (fit(DATA, rt=None, free=free, bootstrap=count) for count in (0, 10))
    assert plain.undetermined["threshold"] == resampled.intervals["threshold"] == (0.2, 3)
    low, high = resampled.intervals["drift_rate"]
    assert low < product / 3
    assert high > product / 0.2
    assert plain.to_frame().undetermined[0] == "drift_rate; threshold"


@pytest.mark.parametrize("threshold", [0.21, 0.8, 2.9])
def test_both_of_such_a_pair_are_named_wherever_on_their_ridge_the_search_stops(threshold):
    product = np.log(DATA.choice.mean() / (1 - DATA.choice.mean())) / 2
    free = {"drift_rate": (-5, 5), "threshold": (0.2, 3)}
    start = {"drift_rate": product / threshold, "threshold": threshold}
    with pytest.warns(pf.SimulationWarning, match="cannot determine `drift_rate`, `threshold`"):
        found = fit(DATA, rt=None, free=free, start=start, method="nelder-mead")
    assert found.parameters["threshold"] == pytest.approx(threshold)
    low, high = found.undetermined["drift_rate"]
    assert low < product / 2.9 < product / 0.21 < high


@pytest.mark.parametrize(
    "function", [None, pf.GeneralizedDiffusion(threshold=0.8, non_decision_time=0.3, time_step_size=0.02)]
)
def test_a_parameter_beside_such_a_pair_keeps_a_tight_interval(function):
    last = (
        decision(threshold=0.8) if function is None else pf.ProcessingMechanism("decision", function=function)
    )
    model = pf.Composition("m").pathway([pf.ProcessingMechanism("cue"), last]).build()
    rate = "drift_rate" if function is None else "decision.rate"
    free = {"cue.slope": (0.2, 5), rate: (0.2, 5), "non_decision_time": (0, 0.6)}
    options = {} if function is None else {"estimates": 4000, "lapse": 0.02, "precision": "f32"}
    with pytest.warns(pf.SimulationWarning, match=f"cannot determine `cue.slope`, `{rate}`:"):
        intervals = fit(DATA, model, inputs={"cue": "x"}, free=free, bootstrap=12, **options).intervals
    assert np.ptp(intervals["cue.slope"]) > 3.5
    assert np.ptp(intervals["non_decision_time"]) < 0.08


@pytest.mark.filterwarnings("error")
def test_parameters_that_the_data_tells_have_textbook_intervals():
    found = fit(DATA, bootstrap=100, method="nelder-mead")
    steps = np.diag([0.02, 0.005, 0.002])
    best = np.array(list(found.parameters.values()))

    def cost(point):
        return -np.log(density(DATA.choice, DATA.rt, *point)).sum()

    def second(a, b):
        return sum(s * t * cost(best + s * a + t * b) for s in (1, -1) for t in (1, -1)) / (
            4 * a.sum() * b.sum()
        )

    errors = np.sqrt(np.diag(np.linalg.inv([[second(a, b) for a in steps] for b in steps])))
    assert [np.ptp(ends) for ends in found.intervals.values()] == pytest.approx(2 * 1.96 * errors, rel=0.3)
    assert found.undetermined == {}


def test_groups_have_their_own_simulated_resampled_and_recovered_data():
    twins = pd.concat([DATA.assign(id=1), DATA.assign(id=2)], ignore_index=True)
    one, other = fit(twins, by="id", bootstrap=30, recover=30, method="nelder-mead").values()
    assert one.parameters == other.parameters
    assert (
        abs(np.corrcoef(*(each.likelihood.simulate(POINT, seed=5).rt for each in (one, other)))[0, 1]) < 0.2
    )
    assert abs(np.corrcoef(one.recovered.threshold, other.recovered.threshold)[0, 1]) < 0.6
    assert abs(np.corrcoef(one.bootstrap.threshold, other.bootstrap.threshold)[0, 1]) < 0.6


def test_a_point_is_dropped_at_its_first_flag(capfd):
    endless = pf.UserDefinedFunction(
        "[1, x]",
        outputs=["DECISION_OUTCOME", "RESPONSE_TIME"],
        parameters={"end": 1},
        state={"x": 0},
        setup="print(end)",
        update="x += uniform()",
        finished_when="x > end",
    )
    scored = likelihood(
        DATA, alone(endless), free={"end": (0, 1e9)}, estimates=1000, lapse=0.5, step_limit=500, threads=1
    )
    scored._has_warned = True
    assert np.isfinite(scored([[1e9], [2]])).tolist() == [False, True]
    started = [float(line.split()[-1]) for line in capfd.readouterr().err.splitlines()]
    assert started.count(2) == 1000
    assert 1 <= started.count(1e9) <= 64


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of resident memory")
def test_many_points_of_many_rows_take_bounded_memory_and_can_be_interrupted():
    script = """
import resource, signal, threading, numpy as np
from diffusions import *
scored = likelihood(trials(100_000).assign(x=np.linspace(0, 1, 100_000)))
scored(POINT)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
threading.Timer(3, signal.raise_signal, [signal.SIGINT]).start()
try:
    scored(np.tile(POINT, (500_000, 1)))
except KeyboardInterrupt:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, capture_output=True, text=True, timeout=300
    )
    assert int(done.stdout) < 300_000, done.stderr


def test_a_sign_that_the_data_cannot_tell_is_named():
    with pytest.warns(pf.SimulationWarning, match="cannot determine `drift_rate`:"):
        found = fit(trials(3000), where="choice == 1")
    drift = abs(found.parameters["drift_rate"])
    assert found.undetermined["drift_rate"] == pytest.approx((-drift, drift))


@pytest.mark.parametrize("job", ["__call__", "pointwise", "simulate"])
def test_a_likelihood_warns_of_trials_that_are_cut_short(job):
    walk = pf.DriftDiffusionIntegrator(noise=1, time_step_size=0.01)
    ports = ["DECISION_OUTCOME", "RESPONSE_TIME"]
    node = pf.DDM("decision", function=walk, output_ports=ports, max_executions_before_finished=50)
    scored = likelihood(trials(50), pf.Composition("m", nodes=[node]).build(), free={}, lapse=0.1)
    with pytest.warns(pf.SimulationWarning, match=r"max_executions_before_finished` in \d+ trials"):
        getattr(scored, job)()
