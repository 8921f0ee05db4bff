"""Errors, state and syntax trees, as they cross between Rust and Python."""

import pickle

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf
from psyforge._native import Expr, Program, Stmt
from psyforge.bridge.convert.model import convert_mechanism
from psyforge.bridge.reader import Binding, Reader
from psyforge.bridge.state.transfer import stored_state


@pytest.mark.parametrize(
    ("fields", "kind", "path", "cause"),
    [
        ({"function": pf.NormalDist(standard_deviation=-1)}, "value", "function.standard_deviation", "-1"),
        ({"function": pf.UserDefinedFunction("1 +")}, "expression", "function.expression", "expected"),
        ({"condition": pf.Never()}, "schedule", "condition", "never holds"),
        ({"execute_until_finished": False}, "other", "execute_until_finished", "has no effect"),
    ],
)
def test_a_model_error_has_a_kind_a_path_and_a_message(fields, kind, path, cause):
    with pytest.raises(pf.ModelError) as raised:
        pf.Composition("model", nodes=[pf.ProcessingMechanism("a: b", **fields)]).build()
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.kind, error.path) == (kind, f"a: b.{path}")
        assert cause in error.message
        assert str(error) == f"{error.path}: {error.message}"


def test_a_nodes_name_has_no_say_in_what_kind_of_error_is_raised():
    node = pnl.DDM(name="first: choice", function=pnl.DriftDiffusionIntegrator(threshold=1.0))
    node.function.parameters.threshold.set(-1.0)
    with pytest.raises(pf.ModelError, match="at least 0"):
        pf.from_psyneulink(node)


def test_state_comes_by_the_names_in_its_path_and_in_its_own_type():
    node = pnl.ProcessingMechanism(name="area 3.1", function=pnl.GaussianDistort(seed=5))
    state = stored_state(pf.from_psyneulink(node).compile(device="host"))
    words = state["area 3.1", "function", "random_state", "words"]
    assert (words.dtype, state["area 3.1", "value"].dtype) == (np.uint32, np.float64)
    np.testing.assert_array_equal(words, node.function.parameters.random_state.get().get_state()[1])


def test_state_that_the_bridge_does_not_know_is_an_error():
    conversion = convert_mechanism(pnl.ProcessingMechanism(name="node"), Reader(None), pnl.Never())
    conversion.document["nodes"][0]["function"] = {
        "type": "UserDefinedFunction",
        "expression": "total",
        "state": {"total": 0.0},
        "update": "total += variable[0][0]",
    }
    with pytest.raises(pf.Error, match=r"does not know the state `node\.function\.total`"):
        conversion.model_with_state()


def test_state_of_another_size_than_the_models_is_refused():
    node = pnl.TimerMechanism(name="node")
    conversion = convert_mechanism(node, Reader(None), pnl.Never())
    conversion.reader.bindings.append(
        Binding([("node", "finished")], lambda: {("node", "finished"): [0, 1]}, print)
    )
    with pytest.raises(pf.Unsupported, match=r"node\.finished: state of 2 numbers, where the model has 1"):
        conversion.model_with_state()


def test_a_tree_is_printed_with_the_brackets_that_it_needs():
    x = Expr.name("x")
    double = Stmt.store(x.at(0), 2 * (x.at(0) - -1))
    program = Program([Stmt.branch([(x.at(1).logical_not(), [double])], [])], (-x).infix("**", 2) / 3)
    assert program.to_text() == "if not x[1] {\n    x[0] = 2 * (x[0] - -1)\n}\n(-x) ** 2 / 3"
    with pytest.raises(pf.ModelError, match="cannot be a name"):
        Program([], Expr.name("x + 1")).to_text()


@pytest.mark.parametrize("release", ["0.17.0.0", "0.22.0.0"])
def test_another_release_of_psyneulink_is_refused_by_its_number(release, monkeypatch):
    from psyforge.bridge.releases import require_psyneulink

    monkeypatch.setattr("psyneulink.__version__", release)
    with pytest.raises(ImportError, match=f"PsyNeuLink 0.19 to 0.21, and this is {release}"):
        require_psyneulink()
