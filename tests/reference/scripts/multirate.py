"""Three integrators on different clocks: a fast one, one that runs after every third fast step,
and one that runs on every second pass. The trial ends when the slow one has run twice.
Not from a paper: it isolates EveryNCalls with a count above one, EveryNPasses and AfterPass."""

import psyneulink as pnl


def build():
    fast, slow, beat = (
        pnl.IntegratorMechanism(name=n, function=pnl.AdaptiveIntegrator(rate=r))
        for n, r in (("fast", 0.5), ("slow", 0.25), ("beat", 0.1))
    )
    total = pnl.ProcessingMechanism(name="total")
    comp = pnl.Composition(name="multirate", pathways=[[fast, slow, total], [fast, beat, total]])
    comp.scheduler.add_condition(slow, pnl.EveryNCalls(fast, 3))
    comp.scheduler.add_condition(beat, pnl.EveryNPasses(2))
    comp.scheduler.add_condition(total, pnl.AfterPass(1))
    comp.scheduler.termination_conds = {pnl.TimeScale.TRIAL: pnl.AfterNCalls(slow, 2)}
    return comp, {fast: [[x] for x in (1.0, -2.0, 0.5, 3.0, 0.0, 1.5)]}
