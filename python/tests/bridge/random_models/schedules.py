"""Random conditions."""

import functools

import numpy as np
import psyneulink as pnl


def _threshold(dice, node):
    if isinstance(node, pnl.Composition):
        node = dice.choice(list(node.nodes))
    watched = dice.choice([node, node.output_port])
    first = (0,) * (2 if watched is node else np.ndim(watched.defaults.value))
    return pnl.Threshold(watched, "value", dice.number(-0.5, 0.8), dice.choice(["<", ">="]), indices=first)


def _condition(dice, nodes, depth=0):
    node, n = dice.choice(nodes), dice.randint(1, 3)
    mechanisms = [each for each in nodes if isinstance(each, (pnl.TransferMechanism, pnl.DDM))]
    scale = {"time_scale": dice.choice([pnl.TimeScale.TRIAL, pnl.TimeScale.TRIAL, pnl.TimeScale.RUN])}
    simple = [
        lambda: pnl.EveryNCalls(node, n),
        lambda: pnl.AfterNCalls(node, n, **scale),
        lambda: pnl.BeforeNCalls(node, n, **scale),
        lambda: pnl.AtNCalls(node, n, **scale),
        lambda: pnl.AfterNCallsCombined(node, dice.choice(nodes), n=n),
        lambda: pnl.AfterCall(node, n - 1, **scale),
        lambda: pnl.AllHaveRun(node),
        lambda: pnl.All(pnl.AfterPass(0), pnl.JustRan(node)),
        lambda: pnl.EveryNPasses(n),
        lambda: pnl.AtPass(n - 1),
        lambda: pnl.BeforePass(n),
        lambda: pnl.AfterNTimeSteps(n, **scale),
        lambda: pnl.AfterNTrials(n, time_scale=dice.choice([pnl.TimeScale.RUN, pnl.TimeScale.LIFE])),
        lambda: pnl.AtRun(n - 1),
        lambda: pnl.TimeInterval(repeat=n),
        lambda: _threshold(dice, node),
        lambda: _threshold(dice, node),
        lambda: pnl.AfterPass(n - 1),
        lambda: pnl.AtTimeStep(n),
        lambda: pnl.BeforeTrial(n),
        lambda: pnl.WhenFinished(dice.choice(mechanisms)) if mechanisms else pnl.Always(),
        lambda: (
            dice.choice([pnl.WhenFinishedAny, pnl.WhenFinishedAll])(*mechanisms[:2])
            if mechanisms
            else pnl.Always()
        ),
        pnl.Always,
    ]
    compound = [
        lambda: pnl.Not(_condition(dice, nodes, 1)),
        lambda: pnl.All(_condition(dice, nodes, 1), _condition(dice, nodes, 1)),
        lambda: pnl.Any(_condition(dice, nodes, 1), _condition(dice, nodes, 1)),
        lambda: pnl.NWhen(_condition(dice, nodes, 1), n),
    ]
    return dice.one_of(*simple, *([] if depth else compound))


def schedule(dice, composition):
    nodes = list(composition.nodes)
    for node in nodes:
        if isinstance(node, pnl.Mechanism) and node.has_initializers and dice.chance(0.3):
            node.reset_stateful_function_when = dice.one_of(
                pnl.AtTrialStart,
                pnl.AtRunStart,
                pnl.Never,
                lambda: pnl.AtTrial(2),
                lambda: pnl.TimeInterval(start=dice.randint(0, 2), end=dice.randint(3, 6)),
                functools.partial(_threshold, dice, node),
            )
    if dice.chance(0.5):
        shared = _condition(dice, nodes) if dice.chance(0.15) else None
        for node in dice.sample(nodes, 2 if shared else dice.randint(1, 2)):
            composition.scheduler.add_condition(node, shared or _condition(dice, nodes))
        # Whatever the conditions are, the passes run out.
        limit = pnl.AfterNPasses(dice.randint(2, 4))
        ending = dice.one_of(
            lambda: limit,
            lambda: pnl.Any(limit, pnl.AllHaveRun()),
            lambda: pnl.Any(limit, pnl.AfterNCalls(dice.choice(nodes), 2)),
            lambda: pnl.Any(limit, pnl.All(pnl.AllHaveRun(), _threshold(dice, dice.choice(nodes)))),
        )
        composition.scheduler.termination_conds = {pnl.TimeScale.TRIAL: ending}
