"""Necker cube: sixteen one-unit nodes, one per vertex per reading of the cube, all in a single cycle.
Vertices that share an edge excite each other; the two readings of a vertex inhibit each other.
A trial lasts until one chosen node has run five times, under random input that favours neither reading.
Rumelhart, Smolensky, McClelland & Hinton (1986), Parallel Distributed Processing vol. 2, ch. 14."""

import numpy as np
import psyneulink as pnl


def build(trials=20):
    units = {
        (view, corner): pnl.TransferMechanism(
            name=f"{view}_{corner}",
            function=pnl.Logistic(gain=2.0),
            integrator_mode=True,
            integration_rate=0.3,
        )
        for view in ("above", "below")
        for corner in range(8)
    }
    comp = pnl.Composition(name="necker")
    for unit in units.values():
        comp.add_node(unit, required_roles=[pnl.NodeRole.INPUT, pnl.NodeRole.OUTPUT])

    for (view, corner), unit in units.items():
        rival = units["below" if view == "above" else "above", corner]
        for other, weight in [(units[view, corner ^ axis], 0.7) for axis in (1, 2, 4)] + [(rival, -2.1)]:
            link = pnl.MappingProjection(name=f"{unit.name}_to_{other.name}", matrix=[[weight]])
            comp.add_projection(link, unit, other)

    for unit in units.values():
        comp.scheduler.add_condition(unit, pnl.Always())
    comp.scheduler.termination_conds = {pnl.TimeScale.TRIAL: pnl.AfterNCalls(units["above", 0], 5)}
    jitter = np.random.RandomState(41).normal(0.0, 0.5, (len(units), trials, 1))
    return comp, dict(zip(units.values(), jitter, strict=False))
