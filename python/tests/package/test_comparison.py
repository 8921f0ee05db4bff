"""Comparing fits, from memory and from files."""

import numpy as np
import pandas as pd
import pytest
from diffusions import FREE, density, fit, trials

import psyforge as pf

QUICK = {"method": "nelder-mead"}
NULL = {"free": {"threshold": FREE["threshold"]}, "fixed": {"non_decision_time": 0.25}, **QUICK}
FULL = NULL | {"free": {name: FREE[name] for name in ("drift_rate", "threshold")}}


@pytest.fixture(scope="module")
def data():
    return pd.concat([trials(120, 1.5, seed=who).assign(who=who) for who in (1, 2, 3)], ignore_index=True)


@pytest.fixture(scope="module")
def pooled(data):
    return {"null": fit(data, **NULL), "full": fit(data, **FULL)}


@pytest.fixture(scope="module")
def grouped(data):
    return {"null": fit(data, **NULL, by="who"), "full": fit(data, **FULL, by="who")}


def logs(data, found):
    point = found.parameters.get("drift_rate", 1), found.parameters["threshold"], 0.25
    return np.log(density(data.choice, data.rt, *point))


def test_two_fits_differ_by_the_sum_over_their_trials(data, pooled):
    table, gaps = pf.compare(pooled), logs(data, pooled["null"]) - logs(data, pooled["full"])
    assert (list(table.index), list(table.parameters), list(table.trials)) == (
        ["full", "null"],
        [2, 1],
        [360] * 2,
    )
    null, error = table.loc["null"], gaps.std(ddof=1) * np.sqrt(360)
    assert [null.delta_log_likelihood, null.delta_aic, null.delta_bic] == pytest.approx(
        [gaps.sum(), -2 * gaps.sum() - 2, -2 * gaps.sum() - np.log(360)]
    )
    assert [null.delta_log_likelihood_se, null.delta_aic_se] == pytest.approx([error, 2 * error], rel=1e-5)
    assert (null.se_over, null.delta_aic_error) == ("trials", 0)
    assert null.weight == pytest.approx(1 / (1 + np.exp(-gaps.sum() - 1)))


def test_groups_are_summed_and_give_the_sampling_error(data, grouped, pooled):
    gaps = [
        (logs(own, grouped["null"][who]) - logs(own, grouped["full"][who])).sum()
        for who, own in data.groupby("who")
    ]
    null = pf.compare(grouped).loc["null"]
    assert (null.parameters, null.se_over) == (3, "who")
    assert [null.delta_bic, null.delta_log_likelihood_se] == pytest.approx(
        [-2 * sum(gaps) - 3 * np.log(120), np.std(gaps, ddof=1) * np.sqrt(3)]
    )
    mixed = pf.compare({"each": grouped["full"], "all": pooled["full"]})
    assert (mixed.parameters["each"], mixed.parameters["all"]) == (6, 2)
    assert np.isnan(mixed.delta_aic_se.iloc[1])


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".parquet", ".npz"])
def test_a_file_compares_as_its_fits_do(pooled, grouped, suffix, tmp_path):
    for fits in (pooled, grouped):
        fits["null"].save(path := tmp_path / f"null{suffix}")
        pd.testing.assert_frame_equal(pf.compare({"null": path, "full": fits["full"]}), pf.compare(fits))


def test_the_dress_of_the_data_makes_no_difference(data, pooled):
    dressed = data.assign(rt=1000 * data.rt, choice=data.choice.astype(float))
    other = fit(dressed, **FULL, rt_unit="ms", deadline=20, lapse=0.01, lapse_range=(0, 7))
    assert list(pf.compare({"other": other, "null": pooled["null"]}).trials) == [360, 360]


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        ({}, {"where": "who != 3"}, "360 trials, and the second 240"),
        ({"mask": "who == 1"}, {"mask": "who == 2"}, "responses differ"),
        ({}, {"window": (0.2, 7)}, "other windows"),
        ({"where": "rt < 1.5"}, {"where": "rt < 1.5", "window": "ignore"}, "other windows"),
        ({}, {"rt": None}, "choices and times, and the second only choices"),
        ({"by": "who"}, {"by": "who", "where": "who != 2"}, "`b` lacks who 2"),
        ({"by": "who"}, {"by": "who", "window": (0.2, 7)}, "for who 1, .*other windows"),
    ],
)
def test_fits_of_different_trials_are_refused(data, one, other, message):
    with pytest.raises(pf.InputError, match=message):
        pf.compare({"a": fit(data, **NULL | one), "b": fit(data, **NULL | other)})


def test_a_failed_group_and_what_is_no_fit_are_refused(data, grouped):
    hasty = data.assign(rt=data.rt.mask(data.index == 130, 0.2))
    with pytest.warns(pf.SimulationWarning, match="no fit"):
        failed = fit(hasty, **NULL, by="who")
    for models, message in [
        ({"a": grouped["null"], "b": failed}, "`b` has no fit of who 2"),
        ({"a": grouped["null"]}, "at least two"),
        ({"a": grouped["null"], "b": 3}, "`b` must be a Fit"),
        (grouped["null"], "a name for each model"),
        ({"a": grouped["null"], "b": "absent.parquet"}, "absent.parquet"),
    ]:
        with pytest.raises(pf.InputError, match=message):
            pf.compare(models)


def test_monte_carlo_errors_add_in_squares_and_a_file_without_digests_is_warned_of(tmp_path):
    header = "who,rate,log_likelihood,log_likelihood_error,aic,bic,trials,omissions,converged"
    (tmp_path / "a.csv").write_text(f"{header}\n1,2,-10,1,22,23,9,0,true\n2,2,-20,2,42,43,9,0,true\n")
    (tmp_path / "b.csv").write_text(f"{header}\n2,2,-22,2,46,47,9,0,true\n1,2,-11,4,24,25,9,0,false\n")
    with pytest.warns(pf.SimulationWarning) as caught:
        second = pf.compare({name: tmp_path / f"{name}.csv" for name in "ab"}).loc["b"]
    assert [second.delta_log_likelihood_error, second.delta_bic_error] == pytest.approx([5, 10])
    assert [second.delta_log_likelihood, second.delta_log_likelihood_se] == pytest.approx([-3, 1])
    said = " ".join(str(warning.message) for warning in caught)
    assert all(part in said for part in ("0.1.0", "did not converge", "Monte Carlo error"))
