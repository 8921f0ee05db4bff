"""Traces in Python: arrays, files and pictures."""

import numpy as np
import pandas as pd
import pytest

import psyforge as pf


@pytest.fixture
def run():
    walk = pf.DriftDiffusionIntegrator(noise=0.0, threshold=1.0, time_step_size=0.25)
    model = pf.Composition("walk", nodes=[pf.DDM("decision", function=walk)]).build()
    return model.compile().run({"decision": [1.0, -2.0]}, trace=["previous_value", "decision.threshold"])


def test_a_trace_is_found_as_it_was_asked_for_or_by_its_path(run):
    trace = run.traces["previous_value"]
    assert trace is run.traces["decision.function.previous_value"]
    np.testing.assert_array_equal(trace.values[:, 0], [0.25, 0.5, 0.75, 1.0, -0.5, -1.0])
    assert (trace.trials.tolist(), trace.steps.tolist()) == ([0, 0, 0, 0, 1, 1], [0, 1, 2, 3, 0, 1])
    with pytest.raises(KeyError, match=r"previous_value, decision\.threshold"):
        run.traces["noise"]


def test_traces_are_saved_and_drawn(run, tmp_path):
    pf.save(run.traces, tmp_path / "traces.csv")
    table = pd.read_csv(tmp_path / "traces.csv")
    assert list(table) == ["quantity", "trial", "step", "unit", "value"]
    assert table.groupby("quantity")["value"].sum().tolist() == [1.0, 6.0]
    lines = pf.plot(run.traces).axes[0].lines
    assert [list(line.get_ydata()) for line in lines] == [[0.25, 0.5, 0.75, 1.0], [-0.5, -1.0]]


def test_options_without_a_trace_are_refused():
    simulator = pf.Composition("echo", nodes=[pf.ProcessingMechanism("echo")]).build().compile()
    with pytest.raises(pf.InputError, match="need `trace`"):
        simulator.run({"echo": [1.0]}, every="pass")
    with pytest.raises(pf.InputError, match="no traces"):
        pf.plot(simulator.run({"echo": [1.0]}).traces)
