"""Drift diffusion: noisy evidence is summed in 1 ms steps until it meets either bound.
Every trial starts afresh and reports the bound reached and the response time.
Ratcliff (1978), Psychological Review 85, 59-108."""

import psyneulink as pnl

SEED, STEP, NON_DECISION_TIME = 11, 0.001, 0.15


def build(trials=50):
    walk = pnl.DriftDiffusionIntegrator(
        rate=1.0,
        noise=0.8,
        threshold=0.4,
        starting_value=0.0,
        non_decision_time=NON_DECISION_TIME,
        time_step_size=STEP,
        seed=SEED,
    )
    decision = pnl.DDM(
        name="decision",
        function=walk,
        seed=SEED + 1,
        output_ports=[pnl.DECISION_OUTCOME, pnl.RESPONSE_TIME],
        execute_until_finished=True,
        reset_stateful_function_when=pnl.AtTrialStart(),
    )
    decision.max_executions_before_finished = 100_000
    comp = pnl.Composition(name="ddm", nodes=[decision])
    drifts = (0.3, -0.3, 1.0, -1.0, 0.0)
    return comp, {decision: [[drifts[t % len(drifts)]] for t in range(trials)]}
