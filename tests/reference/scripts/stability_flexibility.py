"""Cued task switching. Two task units (an LCA) settle for the cue-stimulus interval, which a control
mechanism writes into their termination threshold; their activity weights two stimulus features to give
the drift of a DDM. Task activity carries over between trials. Outputs: interval, accuracy, response time.
Musslick, Bizyaeva, Agaron, Leonard & Cohen (2019), Proceedings of the Cognitive Science Society."""

import numpy as np
import psyneulink as pnl


def design(trials, seed):
    """Switches crossed with the four stimuli, balanced in blocks of eight trials, then shuffled."""
    cell = np.random.RandomState(seed).permutation(trials) % 8
    tasks = np.eye(2)[np.cumsum(cell & 1) % 2]
    features = np.column_stack([np.where(cell & bit, 1.0, -1.0) for bit in (2, 4)])
    return tasks, features, (tasks * features).sum(axis=1, keepdims=True)


def build(trials=240, gain=3.0, automaticity=0.01, threshold=0.1, non_decision_time=0.2, step=0.01):
    def relay(name, size, slope=1.0, **more):
        return pnl.TransferMechanism(name=name, input_shapes=size, function=pnl.Linear(slope=slope), **more)

    cue, stimulus, interval, answer = (
        relay("cue", 2),
        relay("stimulus", 2),
        relay("interval", 1),
        relay("answer", 1),
    )
    tasks = pnl.LCAMechanism(
        name="tasks",
        input_shapes=2,
        function=pnl.Logistic(gain=gain),
        leak=3.0,
        competition=2.0,
        self_excitation=0.0,
        noise=0.0,
        time_step_size=step,
        termination_measure=pnl.TimeScale.TRIAL,
        termination_threshold=1200,
    )
    timer = pnl.ControlMechanism(
        name="timer",
        monitor_for_control=interval,
        modulation=pnl.OVERRIDE,
        control_signals=[(pnl.TERMINATION_THRESHOLD, tasks)],
    )
    attended = relay("attended", 2, input_ports=pnl.InputPort(combine=pnl.PRODUCT))
    automatic = relay("automatic", 2, slope=automaticity)
    drift = relay("drift", 1)
    signed = relay("signed", 1, input_ports=pnl.InputPort(combine=pnl.PRODUCT))
    scaled = relay("scaled", 1, slope=0.2)
    decision = pnl.DDM(
        name="decision",
        seed=52,
        output_ports=[pnl.DECISION_OUTCOME, pnl.RESPONSE_TIME],
        reset_stateful_function_when=pnl.AtTrialStart(),
        function=pnl.DriftDiffusionIntegrator(
            starting_value=0.0,
            threshold=threshold,
            noise=0.1,
            non_decision_time=non_decision_time,
            time_step_size=step,
            seed=51,
        ),
    )
    gates = [pnl.ProcessingMechanism(name=n) for n in ("correct", "rt")]

    comp = pnl.Composition(name="stability_flexibility")
    for node in [
        cue,
        stimulus,
        interval,
        answer,
        tasks,
        timer,
        attended,
        automatic,
        drift,
        signed,
        scaled,
        decision,
        *gates,
    ]:
        comp.add_node(node)
    feeds = {
        tasks: [cue],
        attended: [tasks, stimulus],
        automatic: [stimulus],
        drift: [attended, automatic],
        signed: [drift, answer],
        scaled: [signed],
        decision: [scaled],
    }
    for sink, sources in feeds.items():
        for source in sources:
            comp.add_projection(sender=source, receiver=sink)
    for port, gate in zip(decision.output_ports, gates, strict=False):
        comp.add_projection(sender=port, receiver=gate)
        comp.scheduler.add_condition(gate, pnl.WhenFinished(decision))

    cues, features, answers = design(trials, seed=53)
    waits = np.full((trials, 1), float(round(1.2 / step)))
    columns = {cue: cues, stimulus: features, interval: waits, answer: answers}
    return comp, {node: [[row] for row in rows] for node, rows in columns.items()}
