"""Scripts in Python mode give, compiled, all that they give in PsyNeuLink."""

import copy
import gc
import queue
import subprocess
import sys
import weakref

import numpy as np
import psyneulink as pnl
import pytest
from random_models import readings

import psyforge as pf
from psyforge.bridge.mirror.mirror import close_mirrors, mirror_of
from psyforge.bridge.releases import release

TRIAL = pnl.TimeScale.TRIAL


def network():
    cue = pnl.TransferMechanism(name="cue", input_shapes=2, function=pnl.Linear(slope=2.0))
    layer = pnl.RecurrentTransferMechanism(
        name="layer",
        input_shapes=2,
        hetero=-0.5,
        function=pnl.Logistic,
        integrator_mode=True,
        integration_rate=0.2,
        noise=pnl.NormalDist(standard_deviation=0.1, seed=3),
    )
    total = pnl.IntegratorMechanism(name="total", function=pnl.SimpleIntegrator(rate=0.5))
    composition = pnl.Composition(
        name="net", pathways=[cue, np.array([[1.0, 0.5], [-0.5, 1.0]]), layer, total]
    )
    return composition, cue, layer, total


ROWS = [[1.0, 0.0], [0.0, 1.0], [0.5, 0.5]]


def outcome(script, acceleration=None, **options):
    """What a script returns, and what can be read after it."""
    pnl.clear_registry()
    composition, *nodes = network()
    if acceleration is None:
        returned = script(composition, *nodes)
    else:
        with pf.accelerate(report=False, **options) as accelerated:
            returned = script(composition, *nodes)
        acceleration.append(accelerated)
    # Python mode counts a controller's simulations too.
    counts = {f"{node.name}: count": node.execution_count for node in nodes if not composition.controller}
    return (
        {"returned": returned}
        | readings.read(composition, composition.most_recent_context.execution_id)
        | counts
    )


def agree(script, **options):
    """Requires the same of both, and gives the acceleration."""
    kept = []
    difference = readings.first_difference(
        outcome(script), outcome(script, kept, **(options or {"strict": True}))
    )
    assert difference is None
    return kept[0]


def compiles(script):
    def test():
        agree(script)

    return test


@compiles
def test_a_loop_of_single_trials(net, cue, layer, total):
    return (
        [net.run({cue: row}) for row in ROWS * 2],
        layer.parameters.value.get_previous(net),
        layer.function.value,
    )


@compiles
def test_changes_between_calls(net, cue, layer, total):
    seen = []
    changes = [
        lambda: setattr(cue.function.slope, "base", 3.0),
        lambda: layer.reset([[0.3, 0.1]]),
        lambda: layer.path_afferents[0].parameters.matrix.set(np.eye(2) * 2, net),
        lambda: layer.output_port.parameters.value.set([5.0, 5.0], net, override=True),
        lambda: layer.parameters.integrator_mode.set(False, net),
        lambda: net.scheduler.add_condition(total, pnl.EveryNCalls(layer, 2)),
        lambda: net.parameters.results.set([], net, override=True),
        lambda: net.execute({cue: [1.0, 1.0]}),
    ]
    net.run({cue: ROWS})
    for change in changes:
        change()
        seen += [cue.function.slope.modulated, net.run({cue: ROWS})]
    return seen


@compiles
def test_a_new_context_for_each_run(net, cue, layer, total):
    returned = [net.run({cue: ROWS[: 1 + at % 3]}, context=f"run {at}") for at in range(4)]
    cue.function.parameters.slope.set(5.0, "run 5")
    returned += [net.run({cue: ROWS}, context=f"run {at}") for at in (4, 5, 1, 6)]
    layer.integrator_function.parameters.previous_value.set([[1.0, 2.0]], override=True)
    returned += [net.run({cue: ROWS}, context="last")]
    return returned, [
        [layer.parameters.value.get(f"run {at}"), net.parameters.results.get(f"run {at}")] for at in range(7)
    ]


@compiles
def test_logs(net, cue, layer, total):
    layer.set_log_conditions(["value", "RESULT", "InputPort-0", "mod_gain", "func_value"])
    total.set_log_conditions("value")
    layer.path_afferents[0].set_log_conditions("value")
    cue.efferents[0].set_log_conditions("mod_matrix")
    ending = {TRIAL: pnl.AfterNCalls(total, 2)}
    net.run({cue: ROWS}, termination_processing=ending)
    total.log.clear_entries()
    net.run({cue: ROWS}, termination_processing=ending)
    net.run({cue: ROWS}, num_trials=5, call_after_trial=lambda: None)
    return (
        layer.log.nparray(["value", "mod_gain"]).tolist(),
        list(total.log.nparray_dictionary()["net"].items()),
        layer.log.csv("RESULT").count("\n"),
    )


@compiles
def test_logging_everything(net, cue, layer, total):
    net.run({cue: ROWS}, log=True)
    net.run({cue: ROWS})


@compiles
def test_callbacks_around_trials_read_reset_and_change(net, cue, layer, total):
    seen = []

    def before(context):
        trial = net.scheduler.get_clock(context).time.trial
        seen.append([trial, len(net.results), layer.value])
        if trial == 2:
            layer.reset([[0.0, 0.0]], context=context)
        if trial == 3:
            layer.function.parameters.gain.set(3.0, context)
        if trial == 4:
            total.function.parameters.offset.set(0.25, context)
            layer.parameters.clip.set((0.4, 0.6), context)

    net.run(
        {cue: ROWS}, 6, call_before_trial=before, call_after_trial=lambda: seen.append(total.input_port.value)
    )
    return seen


@compiles
def test_callbacks_around_passes_and_time_steps(net, cue, layer, total):
    seen = []
    layer.set_log_conditions("value")

    def note(name):
        time = net.scheduler.get_clock(net).time
        seen.append([name, time.trial, time.pass_, time.time_step, layer.value, total.value])

    def after_pass():
        note("after pass")
        layer.function.gain.base += 0.5
        if len(seen) % 3 == 0:
            total.reset(0.0)

    net.run(
        {cue: ROWS},
        termination_processing={TRIAL: pnl.AfterNCalls(layer, 3)},
        call_before_pass=lambda: note("before pass"),
        call_after_pass=after_pass,
        call_before_time_step=lambda: note("before step"),
        call_after_time_step=lambda: note("after step"),
    )
    return seen


@compiles
def test_inputs_that_read_the_model(net, cue, layer, total):
    def trials():
        while total.value[0, 0] < 2:
            yield {cue: layer.value[0]}

    return net.run(trials), net.run(lambda trial: {cue: [trial, total.value[0, 0]]}, num_trials=3)


@compiles
def test_conditions_that_are_python_code(net, cue, layer, total):
    net.scheduler.add_condition(layer, pnl.While(lambda: total.value[0, 0] < 1.5))
    net.scheduler.add_condition(total, pnl.Always())
    has_risen = pnl.Condition(lambda context: total.parameters.value.get(context)[0, 0] > 2.5)
    return net.run({cue: ROWS}, termination_processing={TRIAL: pnl.Any(has_risen, pnl.AfterNPasses(3))})


def leads_by(layer, margin, context):
    first, second = layer.parameters.value.get(context)[0]
    if abs(first - second) > margin:
        return True
    return np.max(layer.variable) > 1.5


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_condition_that_can_be_read_is_translated(is_readable):
    def script(net, cue, layer, total):
        limits = [4.0] if is_readable else {0: 4.0}
        net.scheduler.add_condition(cue, pnl.WhileNot(lambda: total.output_ports[0].value > limits[0]))
        net.scheduler.add_condition(layer, pnl.Always())
        total.reset_stateful_function_when = pnl.When(
            lambda context: total.get_output_values(context)[0][0] > limits[0] + 1
        )
        returned = []
        for margin, limits[0] in [(0.3, 4.0), (0.2, 4.0), (0.2, 2.0)]:
            ending = pnl.All(pnl.AfterNPasses(1), pnl.While(leads_by, layer, margin=margin))
            returned += [net.run({cue: ROWS}, termination_processing={TRIAL: pnl.Any(ending, pnl.AtPass(9))})]
        if (mirror := mirror_of(net)) is not None:
            stepped.append(mirror.scene.is_stepped)
        return returned

    stepped = []
    agree(script)
    assert stepped == [not is_readable]


@compiles
def test_conditions_that_only_look_alike(net, cue, layer, total):
    def reaching(limits):
        return {TRIAL: pnl.While(lambda: total.value[0][0] >= limits[0])}

    def raise_limit():
        limits[0] += 3

    for limit in (2, 5):
        ending = pnl.While(lambda *, limit=limit: total.value[0][0] >= limit)
        net.run({cue: ROWS[:1]}, termination_processing={TRIAL: ending})
    for limits in ([8], [8]):
        callback = raise_limit if len(net.results) > 2 else None
        net.run({cue: ROWS}, termination_processing=reaching(limits), call_after_trial=callback)


@compiles
def test_a_condition_sees_the_last_change_of_a_node_that_has_since_been_idle(net, cue, layer, total):
    seen = []

    def has_settled(context):
        seen.append([cue.num_executions_before_finished, layer.parameters.value.get_previous(context)])
        return net.scheduler.get_clock(context).time.pass_ > 1

    net.run({cue: ROWS})
    net.run({cue: ROWS}, termination_processing={TRIAL: pnl.While(has_settled)})
    return seen


def test_an_index_into_an_integrator_that_has_been_reset():
    race = pnl.IntegratorMechanism(input_shapes=2, function=pnl.SimpleIntegrator)
    net, ending = pnl.Composition(nodes=[race]), pnl.While(lambda: np.sum(race.output_port.value[0]) > 3.5)
    with pf.accelerate(strict=True, report=False):
        net.run({race: [1, 2]})
        race.reset()
        assert net.run({race: [1, 2]}, termination_processing={TRIAL: ending}).tolist() == [[4, 8]]


def test_a_learning_rate_for_a_projection_that_is_not_there_is_an_error():
    first, second = pnl.TransferMechanism(), pnl.TransferMechanism()
    learner = pnl.Composition(learning_rate={"no such projection": 0.1})
    target = learner.add_backpropagation_learning_pathway([first, second]).target
    with pf.accelerate(when="always", report=False), pytest.raises(pnl.CompositionError, match="no such"):
        learner.learn({first: [[1.0]], target: [[2.0]]})


def test_an_error_in_a_generator_of_patterns_is_the_scripts_own():
    def patterns():
        yield 1 / 0

    with pf.accelerate(when="always", report=False), pytest.raises(ZeroDivisionError):
        network()[0].learn(patterns())


def test_code_sees_the_context_of_its_call_however_small_that_is():
    total = pnl.IntegratorMechanism(function=pnl.SimpleIntegrator)
    net, seen = pnl.Composition(nodes=[total]), []
    with pf.accelerate(report=False):
        for name in "ab":
            net.run({total: [5]}, context=name, call_before_trial=lambda: seen.append(total.value.item()))
    assert seen == [0, 0]


def delivered(context):
    return [
        each
        and [
            each.componentName,
            each.parameterName,
            each.time,
            each.context,
            *each.value.shape,
            *each.value.data,
        ]
        for each in context.rpc_pipeline.queue
    ]


@compiles
def test_delivery_to_a_pipeline(net, cue, layer, total):
    layer.set_delivery_conditions(["value", "RESULT", "InputPort-0", "mod_gain"])
    cue.set_delivery_conditions("value")
    cue.efferents[0].set_delivery_conditions(["value", "mod_matrix"])
    context = pnl.Context(execution_id="net", rpc_pipeline=queue.Queue())
    net.run({cue: ROWS}, context=context, termination_processing={TRIAL: pnl.AfterNCalls(total, 2)})
    layer.function.gain.base = 2.0
    net.run({cue: ROWS}, context=context, call_after_trial=lambda: context.rpc_pipeline.put(None))
    return delivered(context)


@compiles
def test_runtime_params(net, cue, layer, total):
    changed = {cue: {"slope": (0.5, pnl.AtTrial(1))}, layer: {"gain": 2.0}}
    returned = net.run({cue: ROWS}, runtime_params=changed)
    return returned, net.run({cue: ROWS})


@compiles
def test_resets_that_a_call_asks_for(net, cue, layer, total):
    when, to = {total: pnl.AtTrial(1)}, {total: [7.0], layer: [[[0.5, 0.5]]]}
    return net.run({cue: ROWS}, reset_stateful_functions_when=when, reset_stateful_functions_to=to)


@compiles
def test_exact_time(net, cue, layer, total):
    net.scheduler.add_condition_set(
        {
            cue: pnl.TimeInterval(repeat=2),
            layer: pnl.TimeInterval(repeat=1),
            total: pnl.TimeInterval(start=3, repeat=3),
        }
    )
    returned = net.run({cue: ROWS}, scheduling_mode=pnl.SchedulingMode.EXACT_TIME)
    return returned, [time.absolute.magnitude for time in net.scheduler.execution_timestamps["net"]]


@compiles
def test_the_end_of_a_run_with_a_callback(net, cue, layer, total):
    seen, ending = [], {pnl.TimeScale.RUN: pnl.Threshold(total, "value", 1.5, ">", (0, 0))}
    return net.run(
        {cue: ROWS}, 20, termination_processing=ending, call_before_trial=lambda: seen.append(1)
    ), seen


@compiles
def test_a_copy_has_what_the_run_left(net, cue, layer, total):
    net.run({cue: ROWS})
    return copy.deepcopy(total.function.parameters.previous_value).values["net"]


@pytest.mark.parametrize("callback", [False, True])
def test_learning(callback):
    def script(net, cue, layer, total):
        first, second = (
            pnl.TransferMechanism(name="first", input_shapes=2),
            pnl.TransferMechanism(name="second"),
        )
        learner, seen = pnl.Composition(name="learner"), []
        pathway = learner.add_backpropagation_learning_pathway([first, second], learning_rate=0.1)
        second.set_log_conditions("value")
        calls = (
            {"call_before_trial": lambda: seen.append(second.path_afferents[0].matrix.base)}
            if callback
            else {}
        )
        for _ in range(2):
            seen.append(
                learner.learn({first: ROWS, pathway.target: [[1.0], [0.0], [2.0]]}, epochs=2, **calls)
            )
        net.run({cue: ROWS})
        # In PsyNeuLink, the callback's reading of `matrix` puts the port's value back by one trial.
        learnt = None if callback else second.path_afferents[0].get_mod_matrix(learner)
        return seen, learnt, learner.learning_results, list(readings.read(learner).items())

    agree(script)


@compiles
def test_learning_with_nothing_to_learn(net, cue, layer, total):
    with pytest.warns(UserWarning, match="has no learning components"):
        return net.learn({cue: ROWS}, epochs=2)


@pytest.mark.parametrize("form", ["function", "generator", "generator that is refused"])
def test_patterns_that_are_asked_for_when_due(form):
    def script(net, cue, layer, total):
        first, second = (
            pnl.TransferMechanism(name="first", input_shapes=2),
            pnl.TransferMechanism(name="second"),
        )
        learner = pnl.Composition(name="learner")
        target = learner.add_backpropagation_learning_pathway([first, second], learning_rate=0.1).target

        def blocks():
            yield {first: ROWS, target: [[1.0], [0.0], [2.0]]}
            if form.endswith("refused"):
                second.path_afferents[0].parameter_ports["matrix"].function.parameters.rate.set(0.5, learner)
            yield {first: ROWS[:2], target: [second.value[0] + 1] * 2}
            yield {first: ROWS[:1], target: [[3.0]]}

        def pattern(number):
            return {first: [ROWS[number]], target: [second.value[0] + 1]}

        returned = learner.learn(pattern if form == "function" else blocks, epochs=2)
        net.run({cue: ROWS})
        return returned, learner.learning_results, list(readings.read(learner).items())

    taken = agree(script, when="always").report.tallies
    assert [each.is_compiled for each in taken] == [not form.endswith("refused"), True]


@pytest.mark.parametrize("kind", [pnl.AFTER, pnl.ONLINE, "reinforcement"])
def test_logs_of_learning(kind):
    def script(net, cue, layer, total):
        nodes = [pnl.TransferMechanism(name=name, input_shapes=2, function=pnl.Logistic) for name in "abc"]
        learner = pnl.Composition(name="learner")
        if kind == "reinforcement":
            nodes[0], action = (pnl.TransferMechanism(name=name, function=pnl.Logistic) for name in "xy")
            pathway = learner.add_reinforcement_learning_pathway([nodes[0], action], learning_rate=0.5)
        else:
            pathway = learner.add_backpropagation_learning_pathway(
                nodes, learning_rate=2.0, learning_update=kind
            )
        for node in learner.nodes:
            node.set_log_conditions("value")
        for projection in pathway.learning_components[pnl.LEARNED_PROJECTIONS]:
            projection.set_log_conditions(["value", "matrix", "mod_matrix"])
            projection.set_delivery_conditions("mod_matrix")
        rows = np.array(ROWS)[:, : pathway.target.defaults.variable.size]
        inputs = {nodes[0]: rows, pathway.target: rows[::-1]}
        context = pnl.Context(execution_id="learner", rpc_pipeline=queue.Queue())
        learner.learn(inputs, epochs=2, context=context)
        learner.run(inputs)
        learner.learn(inputs)
        net.run({cue: ROWS})
        return list(readings.read(learner).items()), delivered(context)

    agree(script)


@pytest.mark.parametrize("mode", [pnl.BEFORE, pnl.AFTER])
@pytest.mark.parametrize(
    "function", [None, lambda: pnl.AdaptiveIntegrator(rate=0.5), lambda: pnl.Buffer(history=2), pnl.Logistic]
)
def test_what_a_controller_has_read(mode, function):
    def script(net, cue, layer, total):
        net.controller_mode = mode
        controller = pnl.OptimizationControlMechanism(
            name="controller",
            state_features=[cue.input_port if mode == pnl.BEFORE else layer],
            state_feature_function=function and function(),
            monitor_for_control=[total],
            control_signals=[pnl.ControlSignal(modulates=("slope", cue), allocation_samples=[1, 2])],
        )
        net.add_controller(controller)
        net.run({cue: ROWS})
        return list(controller.state_feature_values.values()), controller.outcome

    agree(script)


@pytest.mark.skipif(release(pnl) < (0, 21), reason="earlier releases drop some of them")
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 1, 2)])
def test_dimensions_of_length_one_are_kept(shape):
    def script(net, cue, layer, total):
        first = pnl.RecurrentTransferMechanism(name="first", default_variable=np.zeros(shape), auto=0.5)
        second = pnl.TransferMechanism(name="second", default_variable=np.zeros(shape), integrator_mode=True)
        deep = pnl.Composition([first, second], name="deep")
        second.path_afferents[0].set_log_conditions("value")
        net.run({cue: ROWS})
        return deep.run({first: np.ones(shape)}, num_trials=2), list(readings.read(deep).items())

    agree(script)


def test_a_constant_of_a_function_is_read_again():
    def script(net, cue, layer, total):
        scale = [2.0]
        node = pnl.ProcessingMechanism(name="scaled", function=lambda x: np.fmax(x * scale[0], 0))
        alone = pnl.Composition(nodes=[node])
        first = alone.run({node: [[1.0], [-1.0], [3.0]]})
        scale[0] = 5.0
        net.run({cue: ROWS})
        return first, alone.run({node: [[1.0]]}), alone.results

    agree(script)


def test_two_compositions_share_a_node():
    def script(net, cue, layer, total):
        other = pnl.Composition(name="other", nodes=[total])
        return [
            each.run({node: row}, context="net")
            for _ in range(2)
            for each, node, row in ((net, cue, ROWS), (other, total, [[1.0]]))
        ]

    agree(script)


def test_a_loop_converts_and_compiles_once(monkeypatch):
    from psyforge.bridge.accelerate import mirrors

    conversions, convert = [], mirrors.convert_composition
    monkeypatch.setattr(
        mirrors, "convert_composition", lambda *given: conversions.append(1) or convert(*given)
    )

    def script(net, cue, layer, total):
        for at in range(5):
            net.run(
                {cue: ROWS}, termination_processing={TRIAL: pnl.AfterNCalls(total, 2)}, context=f"run {at}"
            )
        for at in range(5):
            total.reset(at)
            layer.function.gain.base = 1.5 + at
            net.run({cue: ROWS}, termination_processing={TRIAL: pnl.AfterNCalls(total, 2)}, context="run 4")

    # The first change of a parameter costs the second.
    assert (agree(script).compilations, len(conversions)) == (2, 1)


def reasons(acceleration):
    return {tally.reason: tally.calls for tally in acceleration.report.tallies}


def test_small_calls_stay_in_psyneulink_until_they_add_up():
    taken = reasons(agree(lambda net, cue, *_: [net.run({cue: ROWS[:1]}) for _ in range(10)], when="auto"))
    assert taken == {"too small to repay compiling": 7, None: 3}


def test_what_cannot_be_compiled_runs_in_psyneulink():
    def script(net, cue, layer, total):
        return net.run({cue: ROWS}, runtime_params={cue: {"variable": [[1.0, 1.0]]}})

    assert [
        "`variable` in `runtime_params`" in reason for reason in reasons(agree(script, when="always"))
    ] == [True]
    with pytest.raises(pf.Unsupported, match="runtime_params"):
        outcome(script, [], strict=True)


@pytest.mark.parametrize("callback", [None, "call_after_trial", "call_after_time_step"])
def test_psyneulink_takes_over_at_a_number_that_is_not_finite(callback):
    def script(net, cue, layer, total):
        return net.run({cue: [*ROWS, [np.nan, 0.0], *ROWS]}, **{callback: lambda: None} if callback else {})

    (reason,) = reasons(agree(script, when="always"))
    assert "NaN" in reason
    assert reason.startswith("from one trial on") == (callback is not None)


def test_a_mistake_is_raised_as_psyneulink_raises_it():
    net, cue, *_ = network()
    with pytest.raises(Exception, match="cue") as theirs:
        net.run({cue: [[1.0, 2.0, 3.0]]})
    with pf.accelerate(when="always", report=False), pytest.raises(type(theirs.value)) as ours:
        net.run({cue: [[1.0, 2.0, 3.0]]})
    assert (type(ours.value), str(ours.value)) == (type(theirs.value), str(theirs.value))


def test_an_error_in_a_callback_is_the_scripts_own():
    net, cue, *_ = network()
    with pf.accelerate(when="always", report=False), pytest.raises(ZeroDivisionError):
        net.run({cue: ROWS}, call_after_trial=lambda: 1 / 0)
    assert len(net.results) == 1


@pytest.mark.parametrize(
    ("function", "given", "time", "mention"),
    [
        (lambda: pnl.DriftDiffusionIntegrator(threshold=5.0, non_decision_time=0), 1.0, 5.0, "is an integer"),
        # Without noise to speak of, the time is the threshold over the drift.
        (
            lambda: pnl.DriftDiffusionAnalytical(threshold=5.0, noise=0.01, non_decision_time=0.0),
            2.0,
            2.5,
            "overflows",
        ),
    ],
)
def test_a_listed_difference_is_always_compiled_and_told_once(function, given, time, mention):
    decision = pnl.DDM(function=function())
    composition = pnl.Composition(nodes=[decision])
    with pf.accelerate(report=False), pytest.warns(pf.SimulationWarning, match=mention) as caught:
        times = [composition.run({decision: [given]}, context=name)[1, 0] for name in "aba"]
    assert times == pytest.approx([time] * 3)
    assert sum(mention in str(each.message) for each in caught) == 1


def test_a_locus_coeruleus_has_the_shape_that_python_mode_gives_it():
    def script(net, cue, layer, total):
        watcher = pnl.ObjectiveMechanism(name="watcher", monitor=[total])
        locus = pnl.LCControlMechanism(
            name="locus", objective_mechanism=watcher, modulated_mechanisms=[layer]
        )
        net.add_node(locus)
        locus.set_log_conditions("value")
        net.run({cue: ROWS})
        assert locus.value.shape == (4, 1)

    agree(script)


def test_a_watch_does_not_keep_a_mirror_alive_once_it_is_closed():
    net, cue, layer, _ = network()
    with pf.accelerate(strict=True, report=False):
        net.run({cue: ROWS})
    mirror = weakref.ref(mirror_of(net))
    close_mirrors(net)
    gc.collect()
    assert mirror() is None
    assert type(layer.parameters.value) is pnl.Parameter


def test_the_command_reports_at_the_end(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import psyneulink as pnl\n"
        "node = pnl.IntegratorMechanism(function=pnl.SimpleIntegrator)\n"
        "comp = pnl.Composition(name='sum', nodes=[node])\n"
        "comp.run({node: [[1]]})\n"
        "print(comp.run({node: [[1]]}, num_trials=100).item())\n"
    )
    command = [sys.executable, "-m", "psyforge.accelerate", script]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ended.stdout == "101.0\n"
    for part in ("compiled 1 of 2 calls", "sum.run: 1 in PsyNeuLink", "too small", "sum.run: 1 compiled"):
        assert part in ended.stderr


def test_the_interpreter_hands_over_to_machine_code_without_changing_a_bit():
    def script(net, cue, layer, total):
        return [net.run({cue: ROWS}, num_trials=trials) for trials in (40, 40, 5000, 3)]

    kept = []
    mixed, compiled = outcome(script, kept, when="auto"), outcome(script, kept, strict=True)
    np.testing.assert_array_equal(mixed["results"], compiled["results"])
    assert readings.first_difference(compiled, mixed) is None
    assert reasons(kept[0]) == {None: 4}


def test_a_controller_that_monitors_nothing_takes_the_first_allocation():
    def script(net, cue, layer, total):
        costs = pnl.CostFunctions.INTENSITY
        signal = pnl.ControlSignal(modulates=("slope", cue), allocation_samples=[3, 1, 2], cost_options=costs)
        net.add_controller(pnl.OptimizationControlMechanism(agent_rep=net, control_signals=[signal]))
        return net.run({cue: ROWS})

    np.testing.assert_allclose(outcome(script, [], strict=True)["results"], outcome(script)["results"])


@compiles
def test_the_port_of_a_parameter_without_effect_shows_its_signal(net, cue, layer, total):
    control = pnl.ControlMechanism(monitor_for_control=total, control_signals=[("rate", cue)])
    net.add_node(control)
    return net.run({cue: ROWS})


def test_weights_that_decay_in_their_port_are_not_ignored():
    first, second = pnl.TransferMechanism(), pnl.TransferMechanism()
    weights = pnl.MappingProjection(first, second, matrix=[[1.0]])
    decaying = pnl.Composition([first, weights, second])
    weights.parameter_ports["matrix"].function.parameters.rate.set(0.5)
    with pf.accelerate(when="always", report=False):
        decaying.run({first: [[8.0]]}, num_trials=3)
    assert np.ravel(decaying.results).tolist() == [4.0, 2.0, 1.0]
    with pytest.raises(pf.Unsupported, match="port has its own `rate`"):
        pf.from_psyneulink(decaying)


def test_two_signals_reach_one_parameter_of_a_nested_node():
    inner, source = pnl.TransferMechanism(), pnl.ProcessingMechanism()
    nested = pnl.Composition(nodes=[inner])
    outer = pnl.Composition([source, nested])
    for _ in range(2):
        outer.add_node(pnl.ControlMechanism(monitor_for_control=source, control_signals=[("slope", inner)]))
    verdict = pf.check(outer, {source: [[2.0], [3.0]]})
    assert verdict, verdict


@pytest.mark.parametrize("nested_end", ["receiver", "sender"])
def test_a_signal_that_is_mapped_across_an_interface_modulates_nothing_there(nested_end):
    source, gained, receiver = (pnl.ProcessingMechanism() for _ in range(3))
    control = pnl.ControlMechanism(monitor_for_control=source, control_signals=[("slope", gained)])
    if nested_end == "receiver":
        outer = pnl.Composition(nodes=[source, control, gained, pnl.Composition(nodes=[receiver])])
    else:
        outer = pnl.Composition(nodes=[pnl.Composition(nodes=[source, control, gained]), receiver])
    outer.add_projection(pnl.MappingProjection(control.output_port, receiver), control.output_port, receiver)
    with pf.accelerate(strict=True, report=False):
        outer.run({source: [[3.0]]})
    assert receiver.value.item() == 3


def test_a_recurrent_layer_learns_only_while_that_is_enabled():
    layer = pnl.RecurrentTransferMechanism(input_shapes=2, matrix=np.full((2, 2), 0.1), enable_learning=True)
    composition = pnl.Composition(pathways=[layer])
    layer.learning_enabled = False
    with pf.accelerate(strict=True, report=False):
        composition.learn({layer: [[1, 1]]}, num_trials=2)
        np.testing.assert_allclose(layer.value, [[1.2, 1.2]])
        layer.learning_enabled = True
        composition.learn({layer: [[1, 1]]})
    # Hebb's rule, at the default rate, with both units at 1 + 0.2 * 1.2.
    assert layer.recurrent_projection.get_mod_matrix(composition)[0, 1] == pytest.approx(0.1 + 0.05 * 1.24**2)


def test_learning_goes_on_compiled_from_where_python_mode_left_it(accelerated):
    first, second = pnl.TransferMechanism(), pnl.TransferMechanism()
    learner = pnl.Composition()
    inputs = {first: [[1.0]], learner.add_backpropagation_learning_pathway([first, second]).target: [[3.0]]}
    learner.learn(inputs, num_trials=2)
    learner.learn(inputs, num_trials=2, execution_mode=pnl.ExecutionMode.LLVMRun)
    # Each trial closes a tenth of the gap to the target.
    np.testing.assert_allclose(learner.results.ravel(), 3 - 2 * 0.9 ** np.arange(4))
