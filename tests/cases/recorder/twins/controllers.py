"""Controllers."""

from typing import Any

import psyneulink as pnl


def _search(composition: Any, parameter: str, target: Any, **options: Any) -> Any:
    signal = pnl.ControlSignal(name=parameter, modulates=(parameter, target), allocation_samples=[-1, 0.5, 2])
    search = pnl.GridSearch(save_values=True)
    composition.add_controller(
        pnl.OptimizationControlMechanism(
            name="search", agent_rep=composition, function=search, control_signals=[signal], **options
        )
    )
    return composition


def _noisy(name: str, **options: Any) -> Any:
    sensor = pnl.ProcessingMechanism(name="sensor", function=pnl.GaussianDistort(variance=0.4, seed=2))
    motor = pnl.ProcessingMechanism(name="motor", function=pnl.GaussianDistort(variance=0.3, seed=3))
    composition = pnl.Composition([sensor, motor], name=name, controller_mode=pnl.BEFORE)
    score = pnl.ObjectiveMechanism(name="score", monitor=[motor], function=pnl.Tanh)
    return _search(composition, "scale", motor, objective_mechanism=score, **options)


def controller_estimates() -> Any:
    return _noisy("controller_estimates", num_estimates=4, initial_seed=8388500)


def controller_shared_seeds() -> Any:
    return _noisy(
        "controller_shared_seeds",
        num_estimates=3,
        initial_seed=11,
        noise_stream_policy="shared_seed",
        same_seed_for_all_allocations=True,
        num_trials_per_estimate=2,
    )


def controller_features() -> Any:
    weights = {"averaged": 1.0, "fed back": 0.5, "constant": -0.3, "copied": 0.2}
    sources = [pnl.ProcessingMechanism(name=name) for name in weights]
    action = pnl.ProcessingMechanism(name="action", function=pnl.Tanh)
    composition = pnl.Composition(name="controller_features", nodes=[*sources, action])
    for source in sources:
        composition.add_projection(pnl.MappingProjection(matrix=[[weights[source.name]]]), source, action)
    first = sources[0].input_port
    features = [(first, pnl.AdaptiveIntegrator(rate=0.4)), action.output_port, [0.7], first]
    score = pnl.ObjectiveMechanism(name="score", monitor=[action])
    return _search(composition, "gain", action, objective_mechanism=score, state_features=features)


def _plain(name: str, **when: Any) -> Any:
    source = pnl.IntegratorMechanism(name="source", function=pnl.SimpleIntegrator)
    sink = pnl.IntegratorMechanism(name="sink", function=pnl.AdaptiveIntegrator(rate=0.4))
    signal = pnl.ControlSignal(name="rate", modulates=("rate", sink))
    control = pnl.ControlMechanism(
        name="control", monitor_for_control=source, function=pnl.Logistic, control_signals=[signal]
    )
    return pnl.Composition([source, sink], name=name, controller=control, **when)


def controller_on_a_condition() -> Any:
    return _plain("controller_on_a_condition", controller_condition=pnl.Not(pnl.AtTrial(1)))


def controller_each_pass() -> Any:
    return _plain(
        "controller_each_pass", controller_mode=pnl.BEFORE, controller_time_scale=pnl.TimeScale.PASS
    )


def controller_each_time_step() -> Any:
    return _plain("controller_each_time_step", controller_time_scale=pnl.TimeScale.TIME_STEP)


def controller_after_a_run() -> Any:
    return _plain("controller_after_a_run", controller_time_scale=pnl.TimeScale.RUN)


def controller_before_a_run() -> Any:
    return _plain(
        "controller_before_a_run", controller_mode=pnl.BEFORE, controller_time_scale=pnl.TimeScale.RUN
    )
