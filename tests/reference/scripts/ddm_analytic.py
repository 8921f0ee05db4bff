"""Closed-form drift diffusion with all ten outputs: a sampled choice, mean response time, the
probability of each bound, and mean, variance and skew of correct and of error response times.
The drifts include zero, nearly zero and very large values.
Bogacz et al. (2006), Psychological Review 113, 700-765; Srivastava, Holmes & Simen (2016)."""

import psyneulink as pnl


def build():
    solution = pnl.DriftDiffusionAnalytical(
        drift_rate=1.0, threshold=0.8, noise=0.7, starting_value=0.1, non_decision_time=0.25
    )
    decision = pnl.DDM(
        name="decision",
        function=solution,
        seed=21,
        output_ports=[
            pnl.DECISION_VARIABLE,
            pnl.RESPONSE_TIME,
            pnl.PROBABILITY_UPPER_THRESHOLD,
            pnl.PROBABILITY_LOWER_THRESHOLD,
            pnl.RT_CORRECT_MEAN,
            pnl.RT_CORRECT_VARIANCE,
            pnl.RT_CORRECT_SKEW,
            pnl.RT_INCORRECT_MEAN,
            pnl.RT_INCORRECT_VARIANCE,
            pnl.RT_INCORRECT_SKEW,
        ],
    )
    comp = pnl.Composition(name="ddm_analytic", nodes=[decision])
    drifts = [-4.0, -1.5, -0.5, -0.1, 0.0, 0.005, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 12.0]
    return comp, {decision: [[d] for d in drifts * 2]}
