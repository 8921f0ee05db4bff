"""Formulas and ties, against design matrices that are written out and a density in NumPy."""

import numpy as np
import pandas as pd
import pytest
from diffusions import FREE, density, fit, likelihood, trials

import psyforge as pf

random = np.random.default_rng(1)
DATA = trials(240).assign(
    z=random.normal(2, 1, 240),
    stim=np.tile(list("bac"), 80),
    id=np.repeat([3, 1, 2, 4], 60),
    item=np.arange(240) % 5,
)
DATA["site"], DATA["seat"] = DATA.id > 2, DATA.id % 2
A, B, C = (1.0 * (DATA.stim == level) for level in "abc")
Z, ONE = DATA.z, np.ones(240)


def indicators(name, column, times=1):
    return {f"{name}[{level}]": times * (column == level) for level in sorted(set(column))}


DESIGNS = {
    "z": {"Intercept": ONE, "z": Z},
    "0 + stim": indicators("stim", DATA.stim),
    "stim * z": {
        "Intercept": ONE,
        "stim[b]": B,
        "stim[c]": C,
        "z": Z,
        "stim:z[b]": B * Z,
        "stim:z[c]": C * Z,
    },
    "stim:z": {"Intercept": ONE, **indicators("stim:z", DATA.stim, Z)},
    "C(stim, Sum)": {"Intercept": ONE, "C(stim, Sum)[a]": A - C, "C(stim, Sum)[b]": B - C},
    "scale(z) + I(z^2)": {"Intercept": ONE, "scale(z)": (Z - Z.mean()) / Z.std(), "I(z^2)": Z**2},
    "(z|id)": {"Intercept": ONE, **indicators("1|id", DATA.id), **indicators("z|id", DATA.id, Z)},
    "(1|id) + (1|item)": {"Intercept": ONE, **indicators("1|id", DATA.id), **indicators("1|item", DATA.item)},
}


@pytest.mark.parametrize("terms", DESIGNS)
def test_a_formula_is_its_design_matrix(terms):
    scored = likelihood(DATA, formulas=[f"log(threshold) ~ {terms}"])
    columns = {f"threshold_{name}": values for name, values in DESIGNS[terms].items()}
    assert set(scored.names) == {*columns, "drift_rate", "non_decision_time"}
    point = dict(zip(columns, np.random.default_rng(2).normal(0, 0.03, len(columns)), strict=True))
    bound = np.exp(sum(point[name] * np.asarray(values) for name, values in columns.items()))
    point |= {"drift_rate": 1.1, "non_decision_time": 0.25}
    assert scored(point) == pytest.approx(np.log(density(DATA.choice, DATA.rt, 1.1, bound, 0.25)).sum())

    at, steps = np.array([point[name] for name in scored.names]), 1e-6 * np.eye(len(point))
    differences = (scored(at + steps) - scored(at - steps)) / 2e-6
    np.testing.assert_allclose(scored.gradient(at)[1], differences, rtol=1e-5, atol=1e-5)


def test_nested_levels_are_told_apart_by_their_site():
    names = likelihood(DATA, formulas=["drift_rate ~ (1|site/seat)"]).names
    assert [
        sum(name.startswith(f"drift_rate_1|{grouping}[") for name in names)
        for grouping in ("site", "site:seat")
    ] == [2, 4]


def test_a_categorical_orders_the_levels():
    ordered = DATA.assign(stim=pd.Categorical(DATA.stim, ["c", "unused", "b", "a"]))
    stated = likelihood(DATA, formulas="drift_rate ~ stim", levels={"stim": ["c", "b", "a"]})
    assert stated.names[1:3] == ["drift_rate_stim[b]", "drift_rate_stim[a]"]
    assert likelihood(ordered, formulas="drift_rate ~ stim").names == stated.names


def test_a_tie_follows_a_number_of_the_users_own():
    free = {"drift_rate": (-5, 5), "gap": (0, 1), "non_decision_time": (0, 0.6)}
    scored = likelihood(DATA, free=free, formulas=["threshold = gap + drift_rate / 2"])
    assert scored([1.2, 0.3, 0.25]) == pytest.approx(
        np.log(density(DATA.choice, DATA.rt, 1.2, 0.9, 0.25)).sum()
    )


def test_a_fit_leaves_the_range_and_matches_a_value_for_each_level():
    by_level = fit(DATA, depends_on={"drift_rate": "stim"})
    found = fit(DATA, formulas=["drift_rate ~ stim"], free=FREE | {"drift_rate": (-0.5, 0.1)})
    levels = by_level.parameters["drift_rate"]
    assert found.parameters["drift_rate_Intercept"] == pytest.approx(levels["a"], abs=1e-3)
    assert found.parameters["drift_rate_stim"]["c"] == pytest.approx(levels["c"] - levels["a"], abs=1e-3)
    assert found.standard_errors["drift_rate_Intercept"] == pytest.approx(
        by_level.standard_errors["drift_rate"]["a"], rel=0.01
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("threshold ~ zz", "zz"),
        ("threshold ~ gappy", r"row 7, column `gappy`"),
        ("threshold ~ z + twice", "twice"),
        ("threshold ~ (1|x)", "one level"),
        ("threshold ~ z +", "expected"),
        ("noise ~ z", "must also be free"),
        ("threshold = 2 * threshold", "itself|circle"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(formula, message):
    with pytest.raises(pf.InputError, match=message):
        likelihood(DATA.assign(gappy=Z.where(DATA.index != 7), twice=2 * Z), formulas=[formula])


def test_a_fit_refuses_group_terms():
    with pytest.raises(pf.InputError, match="sample"):
        fit(DATA, formulas=["threshold ~ (1|id)"])
