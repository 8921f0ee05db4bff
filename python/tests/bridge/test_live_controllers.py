"""A controller that cannot be compiled runs in PsyNeuLink, and its trials and simulations on psyforge."""

import psyneulink as pnl
import pytest
from random_models import readings

import psyforge as pf

ROWS = [[1.0], [-0.5], [2.0]]
SCALES = [pnl.TimeScale.TIME_STEP, pnl.TimeScale.PASS, pnl.TimeScale.TRIAL, pnl.TimeScale.RUN]


def controlled(samples=(0.5, 2.0), **options):
    cue = pnl.TransferMechanism(name="cue")
    layer = pnl.TransferMechanism(
        name="layer", integrator_mode=True, noise=pnl.NormalDist(standard_deviation=0.1, seed=3)
    )
    inner = pnl.Composition(name="inner", nodes=[pnl.IntegratorMechanism(name="total")])
    net = pnl.Composition(name="net", pathways=[cue, layer, inner], **options)
    signal = pnl.ControlSignal(
        modulates=("slope", cue), allocation_samples=samples, cost_options=pnl.CostFunctions.ADJUSTMENT
    )
    net.add_controller(
        pnl.OptimizationControlMechanism(
            name="controller",
            agent_rep=net,
            objective_mechanism=pnl.ObjectiveMechanism(name="gain", monitor=layer, function=pnl.Linear(9)),
            function=pnl.GridSearch(),
            control_signals=[signal],
        )
    )
    return net, cue, layer


def outcome(script, **options):
    pnl.clear_registry()
    net, cue, layer = controlled(**options)
    found = {"returned": script(net, cue, layer), "count": layer.execution_count} | readings.read(net)
    found |= {"allocation": net.controller.value, "simulated": net.parameters.simulation_results.get(net)}
    for at, name in enumerate(net.controller.parameters.simulation_ids.get(net)):
        found |= {f"simulation {at}: {key}": value for key, value in readings.read(net, name).items()}
    return found


def agree(script, **options):
    """Requires the same as of Python mode, and gives each course that the calls took."""
    theirs = outcome(script, **options)
    with pf.accelerate(when="always", report=False) as acceleration:
        difference = readings.first_difference(theirs, outcome(script, **options))
    assert difference is None
    return [(each.is_compiled, each.reason) for each in acceleration.report.tallies]


@pytest.mark.parametrize("mode", [pnl.BEFORE, pnl.AFTER])
@pytest.mark.parametrize("scale", SCALES)
def test_each_simulation_is_kept(mode, scale):
    def script(net, cue, layer):
        layer.set_log_conditions("value")
        return net.run({cue: ROWS[:1]}), net.run({cue: ROWS[2:]})

    options = {"controller_mode": mode, "controller_time_scale": scale, "retain_old_simulation_data": True}
    [(is_compiled, reason)] = agree(script, **options)
    assert is_compiled
    assert reason.startswith("all but the controller")


def test_simulations_do_not_run_in_psyneulink(monkeypatch):
    net, cue, layer = controlled(retain_old_simulation_data=True)
    monkeypatch.setattr(type(layer), "execute", lambda *_, **__: pytest.fail("it ran in PsyNeuLink"))
    with pf.accelerate(when="always", report=False):
        net.run({cue: ROWS})
    assert layer.execution_count == len(ROWS) * 3


def test_callbacks_and_resets_within_trials():
    def script(net, cue, layer):
        seen = []

        def change():
            seen.append(layer.value)
            layer.function.intercept.base += 0.25

        net.run({cue: ROWS}, call_after_pass=change, reset_stateful_functions_when={layer: pnl.AtTrial(1)})
        return seen

    assert agree(script)[0][0]


def test_a_simulation_that_is_not_finite_finishes_in_psyneulink():
    def script(net, cue, layer):
        # Only the second allocation overflows in `cue`, which is no output.
        layer.parameters.clip.set((-1, 1))
        layer.parameters.integrator_mode.set(False)
        return net.run({cue: [[1e300], [1.0]]})

    assert agree(script, samples=[1.0, 1e10, 2.0], retain_old_simulation_data=True)[0][0]


def test_strict_refuses_it():
    net, cue, _ = controlled(retain_old_simulation_data=True)
    with pf.accelerate(strict=True, report=False), pytest.raises(pf.Unsupported, match="retain_old"):
        net.run({cue: ROWS})
