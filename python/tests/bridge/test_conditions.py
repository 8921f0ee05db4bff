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


def calls_that_another_node_uses_up():
    a, b, c, d = counters(4)
    shared = pnl.EveryNCalls(a, 2)
    conditions = [(b, shared), (c, shared)]
    d.reset_stateful_function_when = shared = pnl.EveryNCalls(c, 1)
    conditions.append((a, pnl.Any(pnl.Always(), shared)))
    return scheduled([a, b, c, d], conditions, chain=[a, b, c]), {TRIAL: pnl.AfterNPasses(4)}


def a_beat_of_another_set():
    a, b, c = counters(3)
    shared = pnl.TimeInterval(repeat=2)
    conditions = [(a, pnl.TimeInterval(repeat=1)), (c, shared), (b, shared)]
    return scheduled([a, b, c], conditions, chain=[a, b]), {TRIAL: pnl.Any(pnl.AfterNPasses(3), shared)}


def one_count_in_two_compositions():
    a, b = counters(2)
    shared = pnl.NWhen(pnl.Always(), 15)
    inner = scheduled([a], [(a, shared)])
    inner.termination_processing = {TRIAL: pnl.AfterNPasses(1)}
    return scheduled([inner, b], [(b, shared)], chain=[inner, b]), {TRIAL: pnl.AfterNPasses(1)}


def a_nested_node_that_finishes():
    a, b = counters(2)
    settler = pnl.TransferMechanism(
        integrator_mode=True, termination_threshold=0.1, execute_until_finished=False
    )
    inner = scheduled([settler, a], [], chain=[settler, a])
    conditions = [(inner, pnl.Always()), (b, pnl.Threshold(a, "execution_count", 7, "<"))]
    ending = pnl.All(pnl.AfterNPasses(1), pnl.WhenFinished(settler))
    return scheduled([inner, b], conditions, chain=[inner, b]), {TRIAL: ending}


def a_threshold_on_an_outer_node():
    a, b = counters(2)
    inner = scheduled([a], [(a, pnl.Threshold(b.function, "previous_value", 9, "<"))])
    inner.termination_processing = {TRIAL: pnl.AfterNPasses(1)}
    return scheduled([inner, b], []), {}


def resets_in_absolute_time():
    a, b, c = counters(3)
    a.reset_stateful_function_when = pnl.TimeInterval(start=4, end=6)
    b.reset_stateful_function_when = pnl.TimeTermination(11)
    return scheduled([a, b, c], [(c, pnl.TimeInterval(repeat=1, start=2))]), {}


def a_clock_that_stands_still():
    a, b, c = counters(3)
    a.reset_stateful_function_when = pnl.TimeInterval(end=3)
    b.reset_stateful_function_when = pnl.TimeTermination(3)
    return scheduled([a, b, c], [(c, pnl.Not(pnl.TimeInterval(start=1)))]), {}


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
        calls_that_another_node_uses_up,
        a_beat_of_another_set,
        one_count_in_two_compositions,
        a_nested_node_that_finishes,
        a_threshold_on_an_outer_node,
        resets_in_absolute_time,
        a_clock_that_stands_still,
    ],
)
def test_runs_in_either_mode_follow_the_schedule(build, accelerated):
    def results(modes):
        composition, endings = build()
        nodes = composition.get_nodes_by_role(pnl.NodeRole.INPUT)
        inputs = {node: [[[0.5]], [[2]], [[-1]]] for node in nodes}
        for mode in modes:
            composition.run(inputs, termination_processing=dict(endings), execution_mode=mode)
        return np.array(composition.results, dtype=float)

    np.testing.assert_allclose(results([COMPILED, PYTHON, COMPILED, COMPILED]), results([PYTHON] * 4))


@pytest.mark.parametrize("make", [lambda a: pnl.NWhen(pnl.Always(), 7), lambda a: pnl.EveryNCalls(a, 2)])
def test_the_members_of_a_set_use_up_a_count_in_the_order_of_python_mode(make):
    a, *others = counters(6)
    shared = make(a)
    composition = scheduled([a, *others], [(node, shared) for node in others])
    composition.termination_processing = {TRIAL: pnl.AfterNPasses(3)}
    assert (outcome := pf.check(composition, {a: [[0]] * 3}, device="host")), outcome


@pytest.mark.parametrize(("mode", "scale"), [(pnl.BEFORE, TRIAL), (pnl.AFTER, pnl.TimeScale.PASS)])
def test_a_controller_waits_for_an_absolute_time(mode, scale):
    (a,), b = counters(1), pnl.TransferMechanism()
    composition = pnl.Composition(
        [a, b],
        controller=pnl.ControlMechanism(monitor_for_control=a, control=(pnl.SLOPE, b)),
        controller_mode=mode,
        controller_time_scale=scale,
        controller_condition=pnl.TimeInterval(start=2, end=5),
    )
    composition.scheduler.add_condition(a, pnl.TimeInterval(repeat=1, start=2))
    assert (outcome := pf.check(composition, {a: [[0]] * 7}, device="host")), outcome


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
        (lambda a: pnl.While(lambda: True), "the condition"),
        (lambda a: pnl.AfterNCalls(a, 2), "whose calls PsyNeuLink does not count"),
        (lambda a: pnl.WhenFinished(pnl.DDM()), "not part of the model"),
    ],
)
def test_what_no_scheduler_can_tell_is_refused(make, feature):
    a, b = counters(2)
    with pytest.raises(pf.Unsupported, match=feature):
        pf.from_psyneulink(scheduled([pnl.Composition([a]), b], [(b, make(a))]))
