"""Runs: their inputs, results, state and errors."""

import pickle

import numpy as np
import pytest
from specimens import counter, diffusion, line, published, two_ports

import psyforge as pf


class Foreign:
    """A node of another library."""

    name = "a"


@pytest.mark.parametrize(
    "rows",
    [
        [1, 2, 3],
        range(1, 4),
        [[1], [2], [3]],
        [[[1]], [[2]], [[3]]],
        [1, [2], np.array([[3.0]])],
        np.array([3.0, 2.0, 1.0])[::-1],
        np.array([1, 2, 3], dtype=">i2"),
        np.array([1, 2, 3], dtype=">f4"),
        np.array([1, 0, 2, 0, 3], dtype=np.float32)[::2],
        np.array([1, 2, 3], dtype=object),
    ],
)
def test_rows_of_one_unit_can_have_any_depth(rows):
    assert line().compile("host").run({"a": rows})["a"].tolist() == [[3], [5], [7]]


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]],
        [[[1, 2], [3, 4, 5]], [np.array([6, 7]), np.array([8, 9, 10])]],
        np.asfortranarray(np.arange(1, 11).reshape(2, 5)),
    ],
)
def test_a_row_is_flat_or_split_by_port(rows):
    run = two_ports().compile("host").run({Foreign(): rows})
    assert run.outputs == list(run) == ["a.pair", "a.triple"]
    assert run.results == [[[1, 2], [3, 4, 5]], [[6, 7], [8, 9, 10]]]
    assert run.results[-1:] == [[[6, 7], [8, 9, 10]]]
    assert run.results != [[[1, 2], [3, 4, 5]], [[6, 7], [8, 9, 0]]]
    assert run["triple"].tolist() == [[3, 4, 5], [8, 9, 10]]


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({"a": [[1, 2, 3]]}, "`a` in trial 0 has 3 numbers, but needs 5"),
        ({"a": [[1, 2, 3, 4, 5], [1]]}, "`a` in trial 1 has 1 numbers, but needs 5"),
        ({"a": [[[1, 2, 3], [4, 5]]]}, r"sizes \[3, 2\], but its ports have \[2, 3\]"),
        ({"a": [[1, 2, np.nan, 4, 5]]}, "trial 0 has NaN at index 2"),
        ({"a": np.ma.masked_equal([[1, 2, 3, 4, 5]], 4)}, "trial 0 has NaN at index 3"),
        ({"a": [["1", "2", "3", "4", "5"]]}, "must be an array of real numbers"),
        ({"a": np.ones((1, 5)) * 1j}, "must be an array of real numbers"),
        ({"a": None}, "must be rows of numbers"),
        ({"b": [1]}, "there is no input node `b`"),
        ({1: [1]}, "expected a path, a node, a port or a"),
        ({"a": [[0] * 5], pf.ProcessingMechanism("a"): [[0] * 5]}, "twice"),
        ([[1, 2, 3, 4, 5]], "must map nodes to rows"),
    ],
)
def test_bad_inputs_are_refused(inputs, complaint):
    with pytest.raises(pf.InputError, match=complaint):
        two_ports().compile("host").run(inputs)


def test_rows_repeat_or_are_cut_to_fit_the_trials():
    simulator = line().compile("host")
    assert simulator.run({"a": [1, 2]}, 3)["a"].tolist() == [[3], [5], [3]]
    assert simulator.run({"a": [1, 2]}, trials=np.int64(1))["a"].tolist() == [[3]]
    assert simulator.run({"a": [1]}, trials=0).results == simulator.run({"a": []}).results == []
    for trials in (-1, 1.5, "2", True):
        with pytest.raises(pf.InputError, match="`trials` must be a whole number"):
            simulator.run({"a": [1]}, trials)


def test_a_node_without_inputs_is_warned_of_at_the_callers_line():
    with pytest.warns(pf.SimulationWarning, match="`a` was given no input") as caught:
        assert line().compile("host").run({}).results == [[[1]]]
    assert caught[0].filename == __file__


def test_only_the_chosen_outputs_are_recorded():
    run = two_ports().compile("host").run({"a": [[1, 2, 3, 4, 5]]}, outputs="triple")
    run = pickle.loads(pickle.dumps(run))
    assert run.values.tolist() == [[3, 4, 5]]
    with pytest.raises(pf.InputError, match=r"`a\.pair` was not recorded"):
        run["pair"]


def test_state_carries_until_it_is_reset_or_replaced():
    simulator = counter().compile()
    simulator.run({"sum": [1, 2]})
    saved = simulator.state
    assert simulator.run({"sum": [10]})["sum"] == 13
    simulator.set_state(saved)
    assert simulator.run({"sum": [20]})["sum"] == 23
    simulator.set_state({"sum.function.previous_value": 100})
    assert simulator.run({"sum": [1]})["sum"] == 101
    simulator.reset()
    assert simulator.run({"sum": [1]})["sum"] == 1
    with pytest.raises(pf.Error, match="nowhere"):
        simulator.set_state({"nowhere": [1]})


def test_a_parameter_recompiles_only_when_it_first_changes():
    model = line()
    simulator = model.compile()
    for slope, compilations in [(2, 1), (3, 2), (4, 2)]:
        simulator.set("slope", slope)
        assert simulator.run({"a": [10]})["a"] == 10 * slope + 1
        assert simulator.compilations == compilations
    assert model.get("slope") == 2


def test_a_controller_reports_psyneulinks_search():
    model, inputs, answer = published("evc_stroop_single")
    (record,) = model.compile("host").run(inputs).controllers
    facts = answer["facts"]
    assert (record.name, record.signals) == ("evc", facts["control_signals"])
    np.testing.assert_allclose(record.allocations, facts["chosen_allocation"], **answer["tolerance"])
    np.testing.assert_allclose(record.grid_values, facts["grid_values"], **answer["tolerance"])


def test_a_flagged_run_keeps_the_earlier_trials():
    with pytest.raises(pf.Flagged, match="step limit of 50") as caught:
        diffusion().compile("host", step_limit=50).run({"decision": [1, 2, 0, 1]})
    flagged = pickle.loads(pickle.dumps(caught.value))
    assert (flagged.kind, flagged.subject, flagged.trial) == ("step_limit", "decision", 2)
    assert flagged.completed["RESPONSE_TIME"].tolist() == [[1], [0.5]]


def test_a_function_and_its_derivatives_apply_on_their_own():
    node = pf.ProcessingMechanism("a", function=pf.Logistic)
    simulator = pf.Composition("m", nodes=[node]).build().compile("host")
    x = np.linspace(-2, 2, 5)[:, None]
    y = 1 / (1 + np.exp(-x))
    np.testing.assert_allclose(simulator.apply("a.function", x), y)
    np.testing.assert_allclose(simulator.apply("a.function", x, "derivative"), y * (1 - y))
    np.testing.assert_allclose(simulator.apply("a.function", y, what="derivative_out"), y * (1 - y))
    with pytest.raises(pf.InputError, match="choose value"):
        simulator.apply("a.function", x, "integral")


def test_a_missing_feature_names_its_component():
    with pytest.raises(pf.Unsupported) as caught:
        counter().compile("host").apply("sum.function", [1], "derivative")
    assert [component for component, _ in caught.value.findings] == ["sum.function"]
    several = pickle.loads(pickle.dumps(pf.Unsupported([("a", "this"), ("b", "that")])))
    assert str(several) == "2 features are not supported:\n  a: this\n  b: that"


def test_precision_and_seed_reach_the_engine():
    assert line().compile("host", "f32").run({"a": [0.1]})["a"] == np.float32(1.2)
    runs = [
        diffusion(noise=1).compile("host", **options).run({"decision": [0]}, 20).values.tolist()
        for options in ({"seed": 1}, {"seed": 1}, {"seed": 2}, {"seed": 1, "rng": "fast"})
    ]
    assert [run == runs[0] for run in runs] == [True, True, False, False]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"device": "tpu"}, "tpu"),
        ({"precision": "f16"}, "f64 or f32"),
        ({"precision": np.float32}, "`precision` must be text"),
        ({"math": "quick"}, "portable or fast"),
        ({"threads": 0}, "thread"),
        ({"lanes": 3}, "lanes"),
        ({"seed": -1}, "`seed`"),
        ({"step_limit": 2**32}, "`step_limit`"),
        ({"shared_memory": "no"}, "`shared_memory`"),
    ],
)
def test_a_bad_option_is_refused(options, complaint):
    with pytest.raises(pf.InputError, match=complaint):
        line().compile(**options)


def test_a_missing_device_is_a_device_error():
    assert [device.name for device in pf.devices()[:2]] == ["host", "cpu"]
    with pytest.raises(pf.DeviceError, match="cuda:99"):
        line().compile("cuda:99")


@pytest.mark.parametrize("precision", ["f32", "f64"])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f4", "F"), ("f8", "F")])
def test_large_inputs_arrive_whole_and_are_checked_to_the_end(precision, dtype, order):
    nodes = [pf.ProcessingMechanism(name, input_shapes=size) for name, size in [("wide", 300), ("fixed", 2)]]
    simulator = pf.Composition("echo", nodes=nodes).build().compile(precision=precision, threads=3)
    rows = np.arange(600_000, dtype=dtype).reshape(2000, 300).copy(order)
    results = simulator.run({"wide": rows, "fixed": [[7, 8]]})
    np.testing.assert_array_equal(results["wide"], rows)
    np.testing.assert_array_equal(results["fixed"], [[7, 8]] * 2000)

    rows[1999, 298] = np.inf
    with pytest.raises(pf.InputError, match="`wide` in trial 1999 has inf at index 298"):
        simulator.run({"wide": rows, "fixed": [[7, 8]]})
    with pytest.raises(pf.InputError, match="`wide` in trial 0 has 299 numbers, but needs 300"):
        simulator.run({"wide": rows[:, 1:], "fixed": [[7, 8]]})
