"""Likelihoods and fits, as Python offers them. The Rust tests hold their arithmetic."""

import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from specimens import ROOT

import psyforge as pf

RESPONSES = {
    "inputs": {"decision": "x"},
    "choice": ("DECISION_OUTCOME", "side"),
    "rt": ("RESPONSE_TIME", "rt"),
}


@pytest.fixture(scope="module")
def model():
    return pf.load(ROOT / "examples/roitman/analytic.toml")


@pytest.fixture
def data():
    columns = {"x": [1, 0.5, 1, 2], "side": [1, 0, 1, 1], "rt": [0.6, 1.2, 0.9, 0.4], "who": list("aabb")}
    return pd.DataFrame(columns, index=[10, 11, 12, 13])


def test_a_point_is_numbers_rows_or_a_mapping(model, data):
    free = {"threshold": (0.2, 2), "drift_rate": (0, 5)}
    likelihood = pf.Likelihood(model, data, **RESPONSES, free=free, depends_on={"threshold": "who"})
    assert likelihood.names == ["threshold[who=a]", "threshold[who=b]", "drift_rate"]
    value = likelihood([0.5, 1, 2])
    assert likelihood({"drift_rate": 2, "threshold": {"a": 0.5, "b": 1}}) == value
    assert likelihood(np.tile([0.5, 1, 2], (2, 3, 1))).tolist() == [[value] * 3] * 2
    assert likelihood.pointwise([0.5, 1, 2]).sum() == pytest.approx(value)
    assert pickle.loads(pickle.dumps(likelihood))([0.5, 1, 2]) == value
    with pytest.raises(pf.InputError, match="has 3 numbers, not 2"):
        likelihood([1, 1])


def test_a_frame_with_labels_and_a_mask_reads_like_a_file(model, data, tmp_path):
    data.iloc[1:].to_csv(tmp_path / "data.tsv", sep="\t", decimal=",")
    labelled = data.assign(side=pd.Categorical.from_codes(data.side, ["left", "right"]))
    masked = pf.Likelihood(model, labelled, **RESPONSES, choices=["left", "right"], mask=data.index == 10)
    assert (masked(), masked.trials) == (pf.Likelihood(model, tmp_path / "data.tsv", **RESPONSES)(), 3)


def test_an_impossible_trial_is_named_by_its_index(model, data):
    options = {**RESPONSES, "fixed": {"non_decision_time": 0.5}}
    with pytest.warns(pf.SimulationWarning, match="row 13"):
        assert pf.Likelihood(model, data, **options)() == -np.inf
    with pytest.raises(pf.FitError, match="row 13"):
        pf.fit(model, data, **options, free={"threshold": (0.2, 2)})
    with pytest.warns(pf.SimulationWarning, match="who b: there is no fit"):
        fits = pf.fit(model, data, **options, free={"threshold": (0.2, 2)}, by="who")
    assert fits.to_frame()["threshold"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"free": {"threshold": 1}}, r"must be \(low, high\)"),
        ({"lapse": "0.1"}, "finite number"),
        ({"choice": "side"}, r"must be \(output, column\)"),
        ({"mask": [True]}, "each of 4 rows"),
        ({"method": "newton"}, "unknown method"),
        ({"start": {"threshold": 1}}, "not free"),
        ({"client": "somewhere"}, "Client"),
    ],
)
def test_mistakes_are_refused(model, data, mistake, message):
    with pytest.raises(pf.InputError, match=message):
        pf.fit(model, data, **{**RESPONSES, **mistake})


def test_parameters_by_level_are_recovered_with_their_intervals(model):
    design = pd.DataFrame({"x": 1.0, "side": 1, "rt": 1.0, "pace": [1, 2] * 300})
    problem = {**RESPONSES, "free": {"threshold": (0.2, 2)}, "depends_on": {"threshold": "pace"}, "seed": 1}
    truth = {"threshold": {1: 0.5, 2: 1.2}}
    data = pf.Likelihood(model, design, **problem).simulate(truth)
    fit = pickle.loads(pickle.dumps(pf.fit(model, data, **problem, bootstrap=20, method="nelder-mead")))
    assert fit.parameters["threshold"] == pytest.approx(truth["threshold"], rel=0.08)
    assert fit.likelihood(fit.parameters) == fit.log_likelihood
    low, high = fit.intervals["threshold"][2]
    assert low < fit.parameters["threshold"][2] < high
    assert fit.profiles()["threshold[pace=2]"].idxmax() == pytest.approx(fit.parameters["threshold"][2])


def test_psyneulinks_task_switching_data_gives_back_its_parameters():
    fit = pf.fit(
        pf.load(ROOT / "models/stability_flexibility/model.toml"),
        ROOT / "examples/task_switching/data.csv",
        inputs={node: node for node in ("cue", "stimulus", "interval", "answer")},
        choice=("correct", "correct"),
        rt=("rt", "rt"),
        free={"decision.threshold": (0.02, 0.2), "decision.non_decision_time": (0.1, 0.4)},
        estimates=400,
        precision="f32",
        seed=1,
    )
    assert fit.likelihood.sequential
    # Three standard errors, for 240 trials.
    assert fit.parameters["decision.threshold"] == pytest.approx(0.1, abs=0.01)
    assert fit.parameters["decision.non_decision_time"] == pytest.approx(0.2, abs=0.05)


def test_ctrl_c_ends_a_fit_whose_checkpoint_keeps_its_seed(model, data, tmp_path):
    options = {**RESPONSES, "free": {"threshold": (0.2, 2)}, "checkpoint": tmp_path / "work"}
    first = pf.fit(model, data, **options)
    timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            pf.fit(model, data, **options, bootstrap=10**9)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert pf.fit(model, data, **options).to_frame().equals(first.to_frame())
