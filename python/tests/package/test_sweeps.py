"""Sweeps and searches."""

import pickle

import numpy as np
import pytest
import xarray
from specimens import diffusion, line, two_ports

import psyforge as pf

TIME = "decision.RESPONSE_TIME"


def test_a_sweep_is_labelled_by_its_grid():
    grid = {"slope": [1, 2, 3], "a.intercept": np.array([10, 20])}
    swept = line().sweep({"a": [1, 2]}, grid, estimates=4, seed=7, trials=5)
    port = swept["a.OutputPort-0"]
    assert type(swept) is xarray.Dataset
    assert list(port.sizes.items()) == [
        ("slope", 3),
        ("a.intercept", 2),
        ("estimate", 4),
        ("trial", 5),
        ("unit", 1),
    ]
    assert (
        port == port["slope"] * xarray.DataArray([1, 2, 1, 2, 1], dims="trial") + port["a.intercept"]
    ).all()
    assert swept.attrs.items() >= {"seed": 7, "flagged": 0, "flags": [], "version": pf.__version__}.items()


def test_a_mean_is_over_the_estimates():
    model, arguments = diffusion(noise=1), ({"decision": [1, 2]}, {"threshold": [0.5, 1]}, 300, 1)
    means = model.sweep(*arguments, reduce="mean")[TIME]
    assert means.dims == ("threshold", "trial", "unit")
    np.testing.assert_allclose(means, model.sweep(*arguments)[TIME].mean("estimate"))


def test_the_seed_and_the_noise_decide_the_draws():
    model = diffusion(noise=1)

    def times(**options):
        return model.sweep({"decision": [1]}, {"rate": [1, 1]}, 50, **options)

    unseeded = times()
    seed = unseeded.attrs["seed"]
    assert times(seed=seed, device="host").identical(unseeded)
    assert not times(seed=seed + 1).equals(unseeded)
    assert not times(seed=seed, rng="exact").equals(unseeded)
    assert np.array_equal(*unseeded[TIME].values)
    assert not np.array_equal(*times(seed=seed, noise="fresh")[TIME].values)


def test_ports_of_different_widths_share_a_dataset():
    swept = two_ports().sweep({"a": [[1, 2, 3, 4, 5]]}, {"slope": [1, 2]}, estimates=2, device="host")
    derived = [
        swept,
        swept.sel(slope=[2]),
        swept.map(np.abs),
        swept.assign(same=swept["a.pair"]),
        swept.cumsum("trial"),
        xarray.concat([swept, swept], "estimate"),
        pickle.loads(pickle.dumps(swept)),
    ]
    for dataset in derived:
        assert dataset["a.pair"].dims == dataset["a.triple"].dims == ("slope", "estimate", "trial", "unit")
        means = dataset.mean("estimate").sel(slope=2)
        assert means["a.pair"].values.tolist() == [[2, 4]]
        assert means["a.triple"].values.tolist() == [[6, 8, 10]]
    assert (swept - swept)["a.triple"].sizes["unit_3"] == 3


def test_flagged_simulations_read_nan_and_are_counted_and_warned_of():
    with pytest.warns(
        pf.SimulationWarning, match="3 of 6 simulations were flagged.*threshold = -1"
    ) as caught:
        swept = diffusion().sweep({"decision": [1]}, {"threshold": [-1, 2]}, 3, reduce="mean", device="host")
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(swept[TIME].squeeze(), [np.nan, 2])
    assert swept["flagged"].values.tolist() == [3, 0]
    assert (swept.attrs["flagged"], len(swept.attrs["flags"])) == (3, 1)


def test_repeated_sweeps_compile_once():
    model = diffusion(noise=1)
    for size in (1, 2, 30):
        model.sweep({"decision": np.ones(size)}, {"threshold": np.linspace(1, 2, size)}, size, seed=size)
    assert [simulator.compilations for simulator in model._simulators.values()] == [1]


def test_a_sweep_follows_changes_to_its_model():
    model = pf.Composition("m", nodes=[pf.ProcessingMechanism("a", input_shapes=2)]).build()
    for slope in (1, 2, [3, 4], 5):
        model.set("slope", slope)
        swept = model.sweep({"a": [[1, 1]]}, device="host")
        assert (swept["a.OutputPort-0"].values == slope).all()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"grid": {"slope": []}}, "no values for `slope`"),
        ({"grid": {"slope": [[1, 2]]}}, "must be flat"),
        ({"grid": {"slope": "1:2:3"}}, "array of real numbers"),
        ({"grid": {"slop": [1]}}, "there is no parameter `slop`"),
        ({"grid": ["slope"]}, "must map parameters"),
        ({"estimates": 0}, "estimates must be from 1"),
        ({"estimates": 2**32 - 1, "trials": 10**6}, "more than can be held"),
        ({"reduce": "median"}, "choose mean"),
        ({"noise": "new"}, "shared or fresh"),
        ({"outputs": []}, "empty"),
    ],
)
def test_a_bad_sweep_is_refused(arguments, complaint):
    with pytest.raises(ValueError, match=complaint) as caught:
        line().sweep({"a": [1]}, device="host", **arguments)
    assert isinstance(caught.value, pf.Error)


def test_an_axis_cannot_take_the_name_of_a_dimension():
    node = pf.ProcessingMechanism("a", function=pf.UserDefinedFunction("unit", parameters={"unit": 1}))
    model = pf.Composition("m", nodes=[node]).build()
    with pytest.raises(pf.InputError, match="already have a `unit`"):
        model.sweep({"a": [0]}, {"unit": [1, 2]}, device="host")


def test_a_search_finds_either_extreme():
    model, inputs, grid = line(), {"a": [-1, -3]}, {"slope": [1, 3, 2], "intercept": [0, 5]}
    best = model.search(inputs, grid, maximize="a", seed=4)
    assert best == pf.SearchResult({"slope": 1, "intercept": 5}, 1, "a.OutputPort-0[0]", 3, 4, 0, [])
    assert model.search(inputs, grid, minimize="a").point == {"slope": 3, "intercept": 0}
    for goal in ({}, {"maximize": "a", "minimize": "a"}):
        with pytest.raises(pf.InputError, match="exactly one"):
            model.search(inputs, grid, **goal)


def test_a_search_passes_over_flagged_points():
    simulator = diffusion().compile("host", step_limit=100)
    with pytest.warns(pf.SimulationWarning, match="1 of 3"):
        assert simulator.search({"decision": [1]}, {"rate": [0, 1, 2]}, maximize=TIME).point == {"rate": 1}
    with pytest.raises(pf.Flagged, match="no valid point") as caught:
        simulator.search({"decision": [1]}, {"rate": [0]}, maximize=TIME)
    assert (caught.value.kind, caught.value.completed) == ("step_limit", None)
