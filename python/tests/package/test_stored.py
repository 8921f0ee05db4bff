"""Files of fits and of draws as version 0.2.0 stored them. `cli/tests/command/stored.rs` opens the others."""

import math
import shutil

import numpy as np
import pandas as pd
import pytest
from specimens import ROOT

import psyforge as pf

PROBLEM = {
    "inputs": {"decision": "x"},
    "choice": ("DECISION_OUTCOME", "choice"),
    "free": {"drift_rate": (0, 2)},
    "seed": 1,
}
# Five choices determine little, and psyforge says so.
pytestmark = pytest.mark.filterwarnings("ignore::psyforge.SimulationWarning")


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The model of the stored files, in a folder that has a copy of each."""
    for path in ROOT.glob("cli/tests/stored/*/*"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    return pf.load("choice.toml")


def test_a_stored_fit_is_compared_with_a_fresh_one(model):
    table = pf.compare({"stored": "scored.csv", "fresh": pf.fit(model, "choices.csv", **PROBLEM)})
    # Four of the five choices are 1.
    assert table.log_likelihood["stored"] == pytest.approx(4 * math.log(0.8) + math.log(0.2))
    # This takes each trial's log-likelihood, from the metadata.
    assert table.delta_log_likelihood_se.tolist() == pytest.approx([0, 0], abs=1e-6)


def test_a_samplers_checkpoint_gives_the_stored_draws(model, tmp_path):
    kept = (tmp_path / "draws.checkpoint").read_bytes()
    draws = pf.sample(model, "choices.csv", **PROBLEM, chains=2, draws=100, checkpoint="draws.checkpoint")
    assert (tmp_path / "draws.checkpoint").read_bytes() == kept, "work was done again"
    stored = pd.read_csv("draws.csv", float_precision="round_trip")
    np.testing.assert_allclose(draws["posterior"]["drift_rate"].values.ravel(), stored.drift_rate, rtol=1e-12)
    table = pf.compare({"stored": "draws.csv", "resumed": draws})
    assert table.elpd["stored"] == pytest.approx(table.elpd["resumed"])
