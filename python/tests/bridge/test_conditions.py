"""Schedules under `accelerate`, against PsyNeuLink's Python mode."""

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf

COMPILED, PYTHON = pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python
TRIAL, RUN = pnl.TimeScale.TRIAL, pnl.TimeScale.RUN


def counters(count):
    return [pnl.IntegratorMechanism(function=pnl.SimpleIntegrator(offset=1)) for _ in range(count)]


def scheduled(nodes, conditions, chain=()):
    composition = pnl.Composition(pathways=[list(chain)] if chain else None)
    composition.add_nodes([node for node in nodes if node not in chain])
    for node, condition in conditions:
        composition.scheduler.add_condition(node, condition)
    return composition


def termination_as_an_argument():
    (a,) = counters(1)
    return scheduled([a], []), {TRIAL: pnl.AfterNCalls(a, 3)}


def calls_of_a_node_that_loops():
    settler = pnl.TransferMechanism(integrator_mode=True, termination_threshold=0.001)
    (b,) = counters(1)
    return scheduled([settler, b], [(b, pnl.AfterNCalls(settler, 2))]), {TRIAL: pnl.AfterNPasses(4)}


def a_condition_on_the_same_set():
    a, b, c = counters(3)
    conditions = [(a, pnl.EveryNCalls(b, 1)), (b, pnl.EveryNCalls(c, 2))]
    return scheduled([a, b, c], conditions), {TRIAL: pnl.AfterNPasses(4)}


def a_run_that_ends_within_a_trial():
    (a,) = counters(1)
    return scheduled([a], []), {TRIAL: pnl.AfterNPasses(2), RUN: pnl.AfterNCalls(a, 3, time_scale=RUN)}


def a_run_that_ends_on_a_count_of_trials():
    return scheduled(counters(1), []), {RUN: pnl.AtTrial(2)}


def trials_counted_in_a_run_and_in_a_life():
    a, b = counters(2)
    conditions = [(a, pnl.AtTrial(1)), (b, pnl.AfterNTrials(4, time_scale=pnl.TimeScale.LIFE))]
    return scheduled([a, b], conditions), {TRIAL: pnl.AfterNPasses(1)}


def beats_in_other_units():
    a, b = counters(2)
    conditions = [(a, pnl.TimeInterval(repeat="500 us")), (b, pnl.TimeInterval(repeat=2, unit="ms"))]
    ending = pnl.Any(pnl.AfterNPasses(5), pnl.TimeTermination("0.02 s"))
    return scheduled([a, b], conditions, chain=[a, b]), {TRIAL: ending}


def an_added_edge():
    a, b, c = counters(3)
    return scheduled([a, b, c], [(c, pnl.AddEdgeTo(b)), (c, pnl.EveryNPasses(3))], chain=[a, b]), {
        TRIAL: pnl.AfterNPasses(4)
    }


def a_node_moved_ahead_of_its_sender():
    a, b, c = counters(3)
    return scheduled([a, b, c], [(c, pnl.BeforeNode(b))], chain=[a, b, c]), {}


@pytest.mark.parametrize(
    "build",
    [
        termination_as_an_argument,
        calls_of_a_node_that_loops,
        a_condition_on_the_same_set,
        a_run_that_ends_within_a_trial,
        a_run_that_ends_on_a_count_of_trials,
        trials_counted_in_a_run_and_in_a_life,
        beats_in_other_units,
        an_added_edge,
        a_node_moved_ahead_of_its_sender,
    ],
)
def test_runs_in_either_mode_follow_the_schedule(build, accelerated):
    def results(modes):
        composition, endings = build()
        inputs = {node: [[0.5], [2], [-1]] for node in composition.get_nodes_by_role(pnl.NodeRole.INPUT)}
        for mode in modes:
            composition.run(inputs, termination_processing=dict(endings), execution_mode=mode)
        return np.array(composition.results, dtype=float)

    np.testing.assert_allclose(results([COMPILED, PYTHON, COMPILED, COMPILED]), results([PYTHON] * 4))


def test_a_changed_threshold_is_picked_up(accelerated):
    (a,) = counters(1)
    composition = scheduled([a], [])
    for threshold in (2.5, 6.5):
        composition.run(
            {a: [0]},
            termination_processing={TRIAL: pnl.Threshold(a, "value", threshold, ">")},
            execution_mode=COMPILED,
        )
    assert np.ravel(composition.results).tolist() == [3, 7]


def test_a_saved_model_keeps_the_condition_that_ends_its_runs():
    (a,) = counters(1)
    composition = scheduled([a], [])
    composition.termination_processing = {RUN: pnl.AfterNTrials(2)}
    model = pf.Model.from_dict(pf.from_psyneulink(composition).to_dict())
    assert model.compile("host").run({a.name: [0] * 5}).values.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("make", "feature"),
    [
        (lambda a: pnl.NWhen(pnl.Always(), 3), "one NWhen object in two places"),
        (lambda a: pnl.EveryNCalls(a, 2), "one EveryNCalls object that is shared"),
        (lambda a: pnl.While(lambda: True), "the condition"),
    ],
)
def test_code_and_shared_counts_are_refused(make, feature):
    a, b, c = counters(3)
    condition = make(a)
    with pytest.raises(pf.Unsupported, match=feature):
        pf.from_psyneulink(scheduled([a, b, c], [(b, condition), (c, condition)]))
