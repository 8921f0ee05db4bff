"""Trials without a response, in the forms in which experiment software saves them."""

import numpy as np
import pandas as pd
import pytest
from diffusions import POINT, alone, chance, likelihood, log_likelihood, trials

import psyforge as pf

pytestmark = pytest.mark.filterwarnings("ignore::psyforge.SimulationWarning")

DATA = trials(400)
LATE = DATA.rt >= 1.5
EXPECTED = log_likelihood(DATA[~LATE]) + LATE.sum() * np.log(chance(1.5, np.inf, *POINT))


def saved(time, choice):
    return DATA.assign(rt=DATA.rt.mask(LATE, time), choice=DATA.choice.mask(LATE, choice))


@pytest.mark.parametrize(
    ("time", "choice", "no_response"),
    [
        (np.nan, np.nan, None),
        (1.5, 0, None),
        (1.5, 99, None),
        (999, 0, None),
        (np.nan, -1, None),
        (0, -1, None),
        (0, 0, "rt == 0"),
        (-999, 0, "rt < 0"),
        (0.7, -1, "choice == -1"),
        (np.nan, 7, "rt == NA"),
        (0, 1, LATE.iloc[::-1]),
    ],
)
def test_a_miss_is_an_omission_however_it_is_saved(time, choice, no_response):
    scored = likelihood(saved(time, choice), deadline=1.5, no_response=no_response)
    assert scored(POINT) == pytest.approx(EXPECTED, abs=1e-6)


@pytest.mark.parametrize(
    ("time", "choice", "named"),
    [
        (999, 0, "`999` looks like a code"),
        (65535, 0, "`65535` looks like a code"),
        (123, 0, "`123` looks like a code"),
        (0, 0, "`0` is no response time"),
        (-999, 0, "`-999` is no response time"),
        (0.7, -1, "`-1` is none of the choices"),
        (1.5, 0, f"`1.5` is the time of {LATE.sum()} rows"),
        (0.001, 0, "`0.001` is the time of"),
        (1.5 + np.linspace(0, 0.012, len(DATA)), 0, "crowd at the very end"),
    ],
)
def test_a_code_or_a_pile_up_is_refused_until_it_is_explained(time, choice, named):
    with pytest.raises(pf.InputError, match=f"{named}.*no_response"):
        likelihood(saved(time, choice))
    explained = likelihood(saved(time, choice), no_response=LATE)
    assert explained(POINT) == pytest.approx(log_likelihood(DATA[~LATE]))


def test_one_code_among_milliseconds_is_found_and_a_real_999_is_not():
    data = DATA.assign(rt=(DATA.rt * 1000).round())
    assert likelihood(data.assign(rt=data.rt.mask(data.index == 3, 999)), rt_unit="ms").trials == 400
    with pytest.raises(pf.InputError, match=r"row 3.*`99999` looks like a code"):
        likelihood(data.assign(rt=data.rt.mask(data.index == 3, 99999)), rt_unit="ms")
    with pytest.raises(pf.InputError, match=f"`999` is the time of {LATE.sum()} rows"):
        likelihood(data.assign(rt=data.rt.mask(LATE, 999)), rt_unit="ms")


def test_a_pile_up_can_be_declared_real():
    assert likelihood(saved(1.5, 0), no_response="none")(POINT) == pytest.approx(
        log_likelihood(saved(1.5, 0))
    )


@pytest.mark.parametrize("resolution", [0.001, 0.01, 1 / 60, 0.1])
@pytest.mark.parametrize("count", [30, 300, 20_000])
def test_ties_from_rounding_are_no_pile_up(resolution, count):
    for seed in range(4):
        data = trials(count, seed=seed)
        data = data.assign(rt=(np.ceil(data.rt / resolution) * resolution).round(4))
        for sample in (data, data[data.rt <= 1.2], data.sample(frac=1, replace=True, random_state=seed)):
            assert likelihood(sample).trials == len(sample)


def test_some_coarse_clocks_among_fine_ones_are_no_pile_up():
    data = trials(5000)
    assert likelihood(data.assign(rt=data.rt.mask(data.index < 500, data.rt.round(1)))).trials == 5000


def test_a_models_step_onto_the_deadline_is_an_omission_too():
    walk = pf.UserDefinedFunction(
        "[1, 1 if uniform() < 0.3 else 0.5]", outputs=["DECISION_OUTCOME", "RESPONSE_TIME"]
    )
    data = pd.DataFrame({"x": 1, "choice": [1, 0], "rt": [0.5, 1]})
    scored = likelihood(data, alone(walk), free={}, deadline=1, estimates=40_000)
    assert np.exp(scored.pointwise()[1]) == pytest.approx(0.3, abs=0.01)


def test_rows_without_inputs_are_no_omissions():
    screens = pd.DataFrame({"rt": [np.nan, 7.3], "choice": [np.nan, "space"]})
    scored = likelihood(pd.concat([screens, saved(np.nan, np.nan)], ignore_index=True), deadline=1.5)
    assert (scored.trials, scored(POINT)) == (400, pytest.approx(EXPECTED))
    assert np.isnan(scored.pointwise(POINT)[:2]).all()


@pytest.mark.parametrize(
    ("of_trials", "of_screens", "keep"),
    [
        ({"screen": "trial"}, {"screen": "instructions"}, "screen == trial"),
        ({"screen": "trial"}, {"screen": "timeline"}, "screen == trial"),
        ({"screen": "trial"}, {"screen": "instructions", "rt": 15.2, "choice": 0}, "screen == trial"),
        ({"kind": 1}, {"kind": 0}, "kind == 1"),
        ({"shown": [f"{n}.png" for n in range(400)]}, {"shown": "+"}, "shown != '+'"),
        ({"n": range(400)}, {}, "n != NA"),
    ],
)
def test_rows_that_may_be_screens_are_refused_until_they_are_dropped(of_trials, of_screens, keep):
    screens = pd.DataFrame({"x": [1] * 5, **of_screens})
    data = pd.concat([screens, saved(np.nan, np.nan).assign(**of_trials)], ignore_index=True)
    with pytest.raises(pf.InputError, match=r"row 0.*may be no trial"):
        likelihood(data, deadline=1.5)
    assert likelihood(data, deadline=1.5, where=keep)(POINT) == pytest.approx(EXPECTED)


def test_columns_that_a_real_miss_lacks_raise_no_doubt():
    data = saved(np.nan, np.nan)
    data = data.assign(
        key=data.choice.map({0: "f", 1: "j"}),
        ms=data.rt * 1000,
        status=np.where(LATE, "timeout", "ok"),
        responded=~LATE,
    )
    assert likelihood(data, deadline=1.5)(POINT) == pytest.approx(EXPECTED)


def test_a_choice_without_times_is_a_no_go():
    go = DATA.choice == 1
    withheld = DATA.assign(rt=DATA.rt.where(go))
    expected = log_likelihood(DATA[go]) + (~go).sum() * np.log(chance(0, np.inf, *POINT, choices=[0]))
    assert likelihood(withheld)(POINT) == pytest.approx(expected)
    assert likelihood(withheld.fillna(0), no_go=0)(POINT) == pytest.approx(expected)

    go &= ~LATE
    expected = log_likelihood(DATA[go]) + (~go).sum() * np.log(1 - chance(0, 1.5, *POINT, choices=[1]))
    timed = likelihood(DATA.assign(rt=DATA.rt.where(go), choice=go.astype(int)), deadline=1.5)
    assert timed(POINT) == pytest.approx(expected)
    simulated = timed.simulate(POINT)
    assert (simulated.rt.isna() == (simulated.choice == 0)).all()


def test_rows_without_a_choice_beside_only_one_choice_must_be_explained():
    go = (DATA.choice == 1) & ~LATE
    data, responses = (
        DATA.assign(rt=DATA.rt.where(go), choice=DATA.choice.where(go)),
        log_likelihood(DATA[go]),
    )
    with pytest.raises(pf.InputError, match="go/no-go task, or misses"):
        likelihood(data, deadline=1.5)
    withheld, missed = 1 - chance(0, 1.5, *POINT, choices=[1]), chance(1.5, np.inf, *POINT)
    for no_go, each in [(0, withheld), (False, withheld), ("none", missed)]:
        scored = likelihood(data, deadline=1.5, no_go=no_go)
        assert scored(POINT) == pytest.approx(responses + (~go).sum() * np.log(each))


def test_go_no_go_trials_coded_by_accuracy_are_refused():
    data = DATA.assign(x=np.tile([1, -1], 200))
    with pytest.raises(pf.InputError, match="coded by accuracy"):
        likelihood(data.assign(rt=data.rt.where((data.x > 0) == (data.choice == 1))))
