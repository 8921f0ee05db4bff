"""Fits of a model that must be simulated, against the exact maxima of its density."""

import numpy as np
import pandas as pd
import pytest
from diffusions import alone, fit
from scipy import stats

import psyforge as pf

FUNCTION = pf.UserDefinedFunction(
    "[uniform() < 0.7, 0.2 + exp(pace + effect * variable[0][0] + spread * normal())]",
    outputs=["DECISION_OUTCOME", "RESPONSE_TIME"],
    parameters={"pace": -1, "effect": 0, "spread": 0.4},
)


@pytest.mark.parametrize("degree", [0, 1])
def test_the_reported_maximum_is_the_exact_one_with_and_without_a_covariate(degree):
    random = np.random.default_rng(1)
    x = random.choice(np.linspace(-1, 1, 100), 500)
    logs = random.normal(-1 + 0.15 * x, 0.4)
    data = pd.DataFrame({"x": x, "choice": 1 * (random.random(500) < 0.7), "rt": 0.2 + np.exp(logs)})
    free = {"pace": (-3, 1), "spread": (0.1, 1)} | ({"effect": (-1, 1)} if degree else {})
    found = fit(data, alone(FUNCTION), free=free)

    residuals = logs - np.polyval(np.polyfit(x, logs, degree), x)
    exact = (
        stats.norm.logpdf(residuals, 0, residuals.std()) - logs + stats.bernoulli.logpmf(data.choice, 0.7)
    ).sum()
    assert (found.density, found.converged) == ("simulated", True)
    assert 0 < found.log_likelihood_error < 1
    assert found.log_likelihood == pytest.approx(exact, abs=2)
    assert found.parameters["spread"] == pytest.approx(residuals.std(), abs=0.015)
