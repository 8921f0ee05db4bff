"""Pictures of the data against the model, checked against quadrature and NumPy."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from diffusions import POINT, alone, chance, density, fit, likelihood, trials
from matplotlib import pyplot
from specimens import ROOT

import psyforge as pf

matplotlib.use("agg")
SHARES = [0.1, 0.3, 0.5, 0.7, 0.9]
TIMES = np.arange(0.29, 12, 0.002) + 0.001


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def data():
    return pd.concat(
        [trials(400, 1.1 * x, seed=seed).assign(x=x) for seed, x in enumerate([0.5, 2])], ignore_index=True
    )


def dots(axes):
    return np.array([container.lines[0].get_xydata() for container in axes.containers])


def rings(axes):
    return np.array([line.get_xydata() for line in axes.lines if line.get_fillstyle() == "none"])


def quantiles(weights):
    return np.interp(SHARES, np.cumsum(weights) / weights.sum(), TIMES + 0.001)


def of_model(choice, x):
    return 0.002 * density(choice, TIMES, POINT[0] * x, *POINT[1:])


def test_quantiles_stand_at_their_probabilities_within_a_window_and_with_lapses(data):
    scored = likelihood(data, where="rt < 1.5", lapse=0.1, lapse_range=(0.29, 2.29))
    [axes] = scored.plot(POINT, kind="quantile-probability").axes
    kept = data[(data.rt < 1.5) & (data.x == 0.5)]
    weights = [(0.9 * of_model(choice, 0.5) + 0.1 * 0.002 / 4) * (TIMES < 1.5) for choice in (0, 1)]
    for choice, column in [(0, 1), (1, 2)]:
        assert dots(axes)[:, column, 0] == pytest.approx([(kept.choice == choice).mean()] * 5)
        assert dots(axes)[:, column, 1] == pytest.approx(
            kept.rt[kept.choice == choice].quantile(SHARES).to_numpy()
        )
        assert rings(axes)[:, column, 0] == pytest.approx(
            [weights[choice].sum() / np.sum(weights)] * 5, abs=1e-4
        )
        assert rings(axes)[:, column, 1] == pytest.approx(quantiles(weights[choice]), abs=0.002)


def test_a_delta_plot_takes_the_faster_condition_from_the_slower(data):
    figure = likelihood(data).plot(POINT, kind="delta")
    observed = [data.rt[(data.x == x) & (data.choice == 1)].quantile(SHARES).to_numpy() for x in (0.5, 2)]
    for drawn, (slow, fast), tolerance in [
        (dots, observed, 1e-9),
        (rings, [quantiles(of_model(1, x)) for x in (0.5, 2)], 0.002),
    ]:
        assert drawn(figure.axes[0])[0] == pytest.approx(np.c_[(slow + fast) / 2, slow - fast], abs=tolerance)
    assert [text.get_text() for text in figure.legends[0].texts] == ["x = 0.5 minus 2"]


def test_accuracy_follows_a_column_of_correct_choices(data):
    mirrored = data.assign(side=data.index % 2)
    mirrored = mirrored.assign(x=2 * mirrored.side - 1, choice=(data.choice == mirrored.side).astype(int))
    scored = likelihood(mirrored.assign(rt=data.rt + 1e-7 * data.index), fixed={"starting_value": 0.3})
    [axes] = scored.plot(POINT, "side", kind="conditional-accuracy", correct="side").axes
    fifths = mirrored[mirrored.side == 0].sort_values("rt", kind="stable").choice.to_numpy().reshape(5, -1)
    assert dots(axes)[0, :, 1] == pytest.approx(1 - fifths.mean(axis=1))
    lower, upper = (density(choice, TIMES, -POINT[0], *POINT[1:], start=0.3) for choice in (0, 1))
    correct = np.interp(
        np.linspace(0, 1, 6), np.cumsum(lower + upper) / (lower + upper).sum(), np.cumsum(lower)
    )
    assert rings(axes)[0, :, 1] == pytest.approx(5 * np.diff(correct) / (lower + upper).sum(), abs=0.003)


def test_omissions_have_their_share_with_a_simulated_density(data):
    model = alone(pf.GeneralizedDiffusion(rate=POINT[0], threshold=0.8, non_decision_time=0.29, deadline=1))
    cut = data.assign(rt=data.rt.mask(data.rt >= 1), choice=data.choice.mask(data.rt >= 1))
    choices, times, *_ = likelihood(cut, model, free={}, estimates=20000).plot().axes
    expected = [chance(1, 40, POINT[0] * x, *POINT[1:]) for x in (0.5, 2)]
    assert choices.lines[2].get_ydata() == pytest.approx(expected, abs=0.015)
    means = [np.average(TIMES, weights=of_model(1, x) * (TIMES < 1)) for x in (0.5, 2)]
    assert times.lines[0].get_ydata() == pytest.approx(means, abs=0.01)


def test_a_covariate_is_cut_into_ranges_of_equal_size():
    data = trials(1200).assign(x=np.random.default_rng(1).lognormal(0, 0.5, 1200))
    choices, times, *histograms = likelihood(data).plot(POINT).axes
    x = np.sort(data.x).reshape(6, -1)
    assert choices.lines[0].get_xydata() == pytest.approx(
        np.c_[x.mean(1), (1 / (1 + np.exp(-1.76 * x))).mean(1)]
    )
    upper, mean = 1 / (1 + np.exp(-1.76 * x)), 0.29 + 0.8 / (1.1 * x) * np.tanh(0.88 * x)
    assert times.lines[0].get_ydata() == pytest.approx((upper * mean).sum(1) / upper.sum(1), abs=0.005)
    assert histograms[0].get_title() == f"x = {x[0, 0]:.3g} to {x[0, -1]:.3g}"


def test_a_learner_is_not_split_by_its_choices_or_their_rewards():
    data = trials(240).assign(reward=np.tile([0, 1, 1], 80), block=np.repeat(range(20), 12))
    options = {"inputs": {"learner": ["choice", "reward"]}, "free": {}, "restart": "block", "lapse": 0.1}
    scored = likelihood(data, pf.load(ROOT / "models/learning_diffusion/model.toml"), **options)
    assert [axes.get_title() for axes in scored.plot().axes][2:] == ["all trials"]

    gaps = []
    for _, block in data.groupby("block"):
        values = [0.5, 0.5]
        for choice, reward in zip(block.choice, block.reward, strict=True):
            gaps.append(values[1] - values[0])
            values[choice] += 0.1 * (reward - values[choice])
    expected = 0.05 + 0.9 / (1 + np.exp(-2 * 3 * 0.9 * np.reshape(gaps, (20, 12))))
    shares, _ = scored.plot(kind="learning").axes
    assert dots(shares)[0] == pytest.approx(np.c_[1:13, data.choice.to_numpy().reshape(20, 12).mean(0)])
    assert rings(shares)[0, :, 1] == pytest.approx(expected.mean(0), abs=0.015)


def test_the_quantiles_of_groups_are_averaged(data):
    halves = data.assign(who=data.index % 2)
    [axes] = fit(halves, by="who", method="nelder-mead").plot(kind="delta").axes
    each = halves[halves.choice == 1].groupby(["x", "who"]).rt.quantile(SHARES).unstack()
    assert dots(axes)[0, :, 1] == pytest.approx((each.loc[0.5] - each.loc[2]).mean().to_numpy())


@pytest.mark.parametrize("kind", ["summary", "conditional-accuracy"])
def test_long_labels_do_not_print_over_each_other(data, kind):
    named = data.assign(instruction=[f"respond as quickly as you can, block {i % 4}" for i in data.index])
    figure = likelihood(named).plot(POINT, ["instruction", "x"], kind=kind)
    figure.draw_without_rendering()
    texts = [axes.title for axes in figure.axes] + (
        figure.axes[0].get_xticklabels() if kind == "summary" else []
    )
    boxes = [text.get_window_extent() for text in texts]
    assert len(figure.axes) >= 8
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(
    ("problem", "picture", "message"),
    [
        ({}, {"by": "choice"}, "`choice` is the response"),
        ({}, {"kind": "qq"}, "must be one of"),
        ({}, {"correct": "left"}, "no column, and none of the choices 0, 1"),
        ({}, {"correct": "x"}, "row 0.*none of the choices"),
        ({"where": "x == 2"}, {"kind": "delta"}, "two conditions"),
        ({"rt": None}, {"kind": "conditional-accuracy"}, "both choices and response times"),
    ],
)
def test_a_picture_that_cannot_be_is_refused(data, problem, picture, message):
    with pytest.raises(pf.InputError, match=message):
        likelihood(data, **problem).plot(POINT, **picture)
