"""Data from which responses were cut, and the likelihood that is renormalised to the rest."""

import numpy as np
import pandas as pd
import pytest
from diffusions import POINT, alone, chance, density, fit, likelihood, log_likelihood, trials
from scipy.optimize import minimize

import psyforge as pf

pytestmark = pytest.mark.filterwarnings("ignore::psyforge.SimulationWarning")

DATA = trials(3000)
IS_KEPT = DATA.rt.between(0.45, 1.5)
KEPT = DATA[IS_KEPT]
EXPECTED = log_likelihood(KEPT) - len(KEPT) * np.log(chance(0.45, 1.5, *POINT))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (DATA, {"where": "0.45 <= rt <= 1.5"}),
        (DATA, {"where": "rt >= 0.45", "mask": "rt > 1.5"}),
        (DATA.assign(rt=(DATA.rt * 1000).round()), {"where": "450 <= rt <= 1500", "rt_unit": "ms"}),
        (KEPT, {"window": (0.45, 1.5)}),
        (DATA[DATA.rt >= 0.45], {"window": (0.45, np.inf), "where": "rt <= 1.5"}),
        (DATA, {"mask": ~IS_KEPT}),
        (DATA.assign(ms=DATA.rt * 1000), {"where": "ms > 449.5 and ms < 1500.5"}),
        (DATA.assign(outlier=~IS_KEPT), {"where": "outlier == 0"}),
        (DATA, {"where": "0.45 <= rt <= 1.5", "deadline": 2}),
    ],
)
def test_a_cut_is_renormalised_however_it_is_stated(data, options):
    assert likelihood(data, **options)(POINT) == pytest.approx(EXPECTED, abs=1e-5)


def test_a_cut_is_found_among_other_reasons_to_leave_trials_out():
    kept = DATA[(DATA.rt <= 1.2) & (DATA.index >= 30)]
    expected = log_likelihood(kept) - len(kept) * np.log(chance(0, 1.2, *POINT))
    is_out = ~DATA.index.isin(kept.index)
    assert likelihood(DATA, mask=is_out)(POINT) == pytest.approx(expected)
    assert likelihood(DATA.assign(out=is_out), where="out == 0")(POINT) == pytest.approx(expected)


def test_another_group_does_not_move_a_stated_cut():
    data = DATA.assign(id=DATA.index % 2, slow=DATA.rt > 1.5)
    kept = data[(data.id == 1) & (data.rt <= 1.5)]
    expected = log_likelihood(kept) - len(kept) * np.log(chance(0, 1.5, *POINT))
    for options in [{"where": "id == 1 and rt <= 1.5"}, {"where": "id == 1", "mask": "slow"}]:
        assert likelihood(data, **options)(POINT) == pytest.approx(expected)


def test_a_slower_group_that_is_left_out_is_no_cut():
    for count in [40, 300, 3000]:
        fast, slow = trials(count, 2, 0.6), trials(count, 0.5, 1.2)
        both = pd.concat([fast.assign(id=1), slow.assign(id=2)]).sort_index(kind="stable")
        assert likelihood(both, where="id == 1")(POINT) == pytest.approx(log_likelihood(fast))


def test_a_cut_that_cannot_be_inferred_is_refused():
    data = DATA.assign(out=DATA.rt > np.where(DATA.index % 2, 1.2, 1.8))
    with pytest.raises(pf.InputError, match="`out` leaves out fast or slow responses, but at no one limit"):
        likelihood(data, where="out == 0")
    with pytest.raises(pf.InputError, match="`where` takes no array"):
        likelihood(DATA, where=IS_KEPT)


def test_errors_that_another_column_leaves_out_are_renormalised_for():
    side = np.tile([1, -1], 1500)
    data = DATA.assign(x=side, correct=DATA.choice, choice=np.where(side > 0, DATA.choice, 1 - DATA.choice))
    correct = DATA[DATA.choice == 1]
    expected = log_likelihood(correct) - len(correct) * np.log(chance(0, np.inf, *POINT, choices=[1]))
    assert likelihood(data, where="correct == 1")(POINT) == pytest.approx(expected)


def test_a_fit_of_cut_times_is_the_maximum_of_that():
    kept = DATA[DATA.rt < 1.2]

    def cost(point):
        return (
            len(kept) * np.log(chance(0, 1.2, *point))
            - np.log(density(kept.choice, kept.rt, *point) + 1e-300).sum()
        )

    best = minimize(cost, POINT, method="Nelder-Mead").x
    assert list(fit(DATA, where="rt < 1.2").parameters.values()) == pytest.approx(best, abs=2e-3)


def test_a_window_can_be_ignored_and_other_filters_make_none():
    assert likelihood(DATA, where="0.45 <= rt <= 1.5", window="ignore")(POINT) == pytest.approx(
        log_likelihood(KEPT)
    )
    halves = DATA.assign(half=DATA.index % 2)
    assert likelihood(halves, where="half == 1")(POINT) == pytest.approx(log_likelihood(DATA[1::2]))
    with pytest.raises(pf.InputError, match="outside the window"):
        likelihood(DATA, window=(0.45, 1.5))
    with pytest.raises(pf.InputError, match="the window is in seconds, but 1500 looks like milliseconds"):
        likelihood(KEPT.assign(rt=KEPT.rt * 1000), rt_unit="ms", window=(0, 1500))


def test_lapses_are_cut_too():
    mixed = 0.9 * density(KEPT.choice, KEPT.rt, *POINT) + 0.1 / (2 * 3)
    expected = np.log(mixed / (0.9 * chance(0.45, 1.5, *POINT) + 0.1 * 1.05 / 3)).sum()
    assert likelihood(KEPT, window=(0.45, 1.5), lapse=0.1, lapse_range=(0, 3))(POINT) == pytest.approx(
        expected
    )


def test_a_cut_may_differ_by_trial_and_by_choice():
    data = DATA.assign(block=DATA.index % 2)
    kept = data[(data.block == 0) | (data.rt <= 1)]
    expected = log_likelihood(kept) - kept.block.sum() * np.log(chance(0, 1, *POINT))
    assert likelihood(data, mask="block == 1 and rt > 1")(POINT) == pytest.approx(expected)

    correct = DATA[DATA.choice == 1]
    expected = log_likelihood(correct) - len(correct) * np.log(chance(0, np.inf, *POINT, choices=[1]))
    assert likelihood(DATA, where="choice == 1")(POINT) == pytest.approx(expected)


def test_omissions_count_only_if_a_filter_keeps_them():
    late, responses = DATA.rt >= 1.5, KEPT[KEPT.rt < 1.5]
    given_a_response = log_likelihood(responses) - len(responses) * np.log(chance(0.45, 1.5, *POINT))
    emptied = DATA.assign(rt=DATA.rt.mask(late), late=late)
    assert likelihood(emptied, where="rt >= 0.45", deadline=1.5)(POINT) == pytest.approx(given_a_response)
    assert likelihood(emptied, where="late == 0", mask="rt < 0.45", deadline=1.5)(POINT) == pytest.approx(
        given_a_response
    )

    either = log_likelihood(responses) + late.sum() * np.log(chance(1.5, np.inf, *POINT))
    either -= (len(responses) + late.sum()) * np.log(chance(0.45, np.inf, *POINT))
    assert likelihood(emptied, mask="rt < 0.45", deadline=1.5)(POINT) == pytest.approx(either)


def test_a_simulated_likelihood_is_renormalised_by_its_own_chance():
    walk = alone(
        pf.GeneralizedDiffusion(rate=1.1, threshold=0.8, non_decision_time=0.29, time_step_size=0.005)
    )
    options = {"free": {}, "estimates": 100_000, "bandwidth": 0.03, "where": "0.45 <= rt <= 1.5"}
    gain = likelihood(DATA, walk, **options)() - likelihood(DATA, walk, **options, window="ignore")()
    assert np.exp(-gain / len(KEPT)) == pytest.approx(chance(0.45, 1.5, *POINT), abs=0.006)


def test_simulated_data_is_cut_as_the_real_data_was():
    times = likelihood(KEPT, window=(0.45, 1.5)).simulate(POINT).rt
    assert times.between(0.45, 1.5).all()
    assert (times < 0.8).mean() == pytest.approx(
        chance(0.45, 0.8, *POINT) / chance(0.45, 1.5, *POINT), abs=0.035
    )
