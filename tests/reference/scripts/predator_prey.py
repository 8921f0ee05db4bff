"""A player chases prey and flees a predator, seeing all three positions through Gaussian noise.
After each trial a grid search (levels**3 points) sets the three noise variances, trading the error
of the resulting move against the cost of attention, which grows as variance shrinks.
Vesely et al. (2022), Distill: domain-specific compilation for cognitive models, CGO."""

import numpy as np
import psyneulink as pnl

ACTORS = ("player", "predator", "prey")


def steer(variable):
    flee = variable[0] - variable[1]
    chase = variable[2] - variable[0]
    threat = np.sqrt(flee[0] * flee[0] + flee[1] * flee[1])
    gap = np.sqrt(chase[0] * chase[0] + chase[1] * chase[1])
    return (flee * (gap / threat) + chase * (threat / gap)) / (threat + gap)


def build(levels=4, trials=4):
    comp = pnl.Composition(name="predator_prey")
    move, ideal = (
        pnl.ProcessingMechanism(
            name=n,
            function=steer,
            input_ports=list(ACTORS),
            default_variable=[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]],
        )
        for n in ("move", "ideal")
    )
    true = [pnl.ProcessingMechanism(name=f"{a}_position", input_shapes=2) for a in ACTORS]
    seen = [
        pnl.ProcessingMechanism(name=f"{a}_seen", input_shapes=2, function=pnl.GaussianDistort(seed=61 + i))
        for i, a in enumerate(ACTORS)
    ]
    comp.add_nodes([*true, *seen, move, ideal])
    for i in range(3):
        comp.add_projection(sender=true[i], receiver=seen[i])
        comp.add_projection(sender=seen[i], receiver=move.input_ports[i])
        comp.add_projection(sender=true[i], receiver=ideal.input_ports[i])
    comp.require_node_roles(move, pnl.NodeRole.OUTPUT)
    comp.exclude_node_roles(ideal, pnl.NodeRole.OUTPUT)

    attention = [
        pnl.ControlSignal(
            name=f"{a}_variance",
            modulates=(pnl.VARIANCE, node),
            allocation_samples=np.linspace(0.05, 1.5, levels).tolist(),
            cost_options=pnl.CostFunctions.INTENSITY,
            intensity_cost_function=pnl.Exponential(rate=-2.0, scale=0.1),
        )
        for a, node in zip(ACTORS, seen, strict=False)
    ]
    score = pnl.ObjectiveMechanism(
        name="score", monitor=[move, ideal], function=pnl.Distance(metric=pnl.NORMED_L0_SIMILARITY)
    )
    comp.add_controller(
        pnl.OptimizationControlMechanism(
            name="attention",
            agent_rep=comp,
            state_features=true,
            objective_mechanism=score,
            function=pnl.GridSearch(direction=pnl.MAXIMIZE, save_values=True, seed=64),
            control_signals=attention,
        )
    )
    places = np.random.RandomState(65).uniform(-2.0, 2.0, (3, trials, 2))
    return comp, dict(zip(true, places, strict=False))
