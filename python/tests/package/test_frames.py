"""Tables of trials: pandas objects mean what they do in pandas, and levels stay as they were typed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from diffusions import FREE, POINT, analytic, fit, likelihood, log_likelihood, trials

import psyforge as pf

DATA = trials(120)


@pytest.mark.parametrize(
    "dtype", ["float32", "Float32", "float16", "float64", pd.CategoricalDtype(np.float32([0.128, 0.256]))]
)
def test_a_condition_compares_in_the_columns_precision(dtype):
    levels = np.tile([0.128, 0.256], 60)
    data = DATA.assign(level=pd.Series(np.float32(levels) if "ateg" in str(dtype) else levels).astype(dtype))
    for condition in ["level <= 0.128", "level == 0.128", "level < 0.256", "level != 0.256"]:
        assert likelihood(data, where=condition)(POINT) == pytest.approx(log_likelihood(DATA[::2]))
    assert likelihood(data, depends_on={"threshold": "level"}).names[1] == "threshold[level=0.128]"


def test_a_series_goes_by_its_labels():
    odd = pd.Series(DATA.index % 2 == 1)
    scored = likelihood(DATA.sort_values("rt").iloc[:100], mask=odd)
    expected = log_likelihood(DATA.sort_values("rt").iloc[:100].query("index % 2 == 0"))
    backwards = pd.Series(POINT, list(FREE)).iloc[::-1]
    assert scored(backwards) == scored(pd.Series(POINT)) == pytest.approx(expected)
    assert scored(pd.DataFrame([backwards, backwards])).tolist() == pytest.approx([expected] * 2)
    with pytest.raises(pf.InputError, match="labels are not those"):
        likelihood(DATA, mask=odd[5:])
    with pytest.raises(pf.InputError, match="`rate` is not free"):
        scored(backwards.rename({"drift_rate": "rate"}))


def test_options_can_be_series_too():
    data = DATA.assign(choice=DATA.choice.map({0: "left", 1: "right"}), pace=np.tile(["fast", "slow"], 60))
    scored = likelihood(
        data,
        choices=pd.Series({"right": 1, "left": 0}),
        free=pd.Series({"threshold": (0.2, 3)}),
        depends_on=pd.Series({"threshold": "pace"}),
        fixed=pd.Series({"non_decision_time": 0.29, "drift_rate": 1.1}),
    )
    expected = log_likelihood(DATA[::2], [1.1, 0.6, 0.29]) + log_likelihood(DATA[1::2])
    assert scored({"threshold": pd.Series({"slow": 0.8, "fast": 0.6})}) == pytest.approx(expected)


def test_the_series_of_several_inputs_are_aligned():
    model = pf.Composition("m", nodes=[pf.ProcessingMechanism("a"), pf.ProcessingMechanism("b")]).build()
    series = pd.Series([1.0, 2.0, 3.0])
    assert model.compile().run({"a": series, "b": series[::-1]}).values.tolist() == [[1, 1], [2, 2], [3, 3]]


def test_simulated_data_keeps_the_other_columns_as_they_were():
    data = DATA.assign(
        id=2**62 + 1, who="NA", level=np.float32(0.128), when=pd.Timestamp("2020-01-01"), notes=[[]] * 120
    )
    scored = pickle.loads(pickle.dumps(likelihood(data, depends_on={"threshold": "who"})))
    pd.testing.assert_frame_equal(
        scored.simulate(POINT).drop(columns=["choice", "rt"]), data.drop(columns=["choice", "rt"])
    )


@pytest.mark.parametrize("pair", [("01", "1"), ("1.1", "1.10"), ("aB", "Ab"), ("1", "1.0")])
def test_two_spellings_are_never_pooled(pair, tmp_path):
    path = tmp_path / "data.csv"
    DATA.assign(id=np.repeat(pair, [50, 70])).to_csv(path, index=False)
    with pytest.warns(pf.SimulationWarning, match=f"`{pair[0]}` and `{pair[1]}` in `id` are kept apart"):
        fits = fit(path, by="id")
    assert {key: each.trials for key, each in fits.items()} == {pair[0]: 50, pair[1]: 70}
    assert fits.to_frame().id.tolist() == list(pair)
    with pytest.raises(pf.InputError, match=f"both `{pair[0]}` and `{pair[1]}`"):
        likelihood(path, where=f"id == {pair[1]}")
    assert likelihood(path, where=f"id == '{pair[1]}'").trials == 70
    assert likelihood(path, where=f"id == {pair[0]},{pair[1]}").trials == 120


def test_long_identifiers_keep_all_their_digits(tmp_path):
    first = 1234567890123456789
    data = DATA.assign(id=np.repeat([first, first - 1], [50, 70]))
    data.to_csv(tmp_path / "data.csv", index=False)
    for table in (data, tmp_path / "data.csv"):
        assert likelihood(table, where=f"id == {first}").trials == fit(table, by="id")[first].trials == 50


@pytest.mark.parametrize(
    ("typed", "asked"), [(["1", "-2"], "1.0"), (["1.10", "2.50"], "1.1"), (["Easy", "hard"], "easy")]
)
def test_one_spelling_matches_loosely_and_is_written_back_as_typed(typed, asked, tmp_path):
    path = tmp_path / "data.csv"
    DATA.assign(id=np.repeat(typed, [50, 70])).to_csv(path, index=False)
    assert likelihood(path, where=f"id == {asked}").trials == 50
    assert f"threshold[id={typed[0]}]" in likelihood(path, depends_on={"threshold": "id"}).names
    pf.save(fit(path, analytic(), by="id"), tmp_path / "fits.csv")
    assert set(pd.read_csv(tmp_path / "fits.csv", dtype=str).id) == set(typed)
