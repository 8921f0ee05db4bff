"""Four leaky accumulators race under mutual inhibition and Gaussian noise until one is active
enough. Outputs are the final activities, the winner, the step count and the decision time.
Usher & McClelland (2001), Psychological Review 108, 550-592."""

import numpy as np
import psyneulink as pnl


def build(trials=40):
    evidence = pnl.ProcessingMechanism(name="evidence", input_shapes=4)
    race = pnl.LCAMechanism(
        name="race",
        input_shapes=4,
        function=pnl.ReLU(),
        leak=0.4,
        competition=0.6,
        self_excitation=0.2,
        time_step_size=0.01,
        threshold=0.7,
        noise=pnl.NormalDist(mean=0.0, standard_deviation=0.3, seed=31),
        output_ports=[pnl.RESULT, pnl.DECISION_INDEX, pnl.DECISION_STEPS, pnl.DECISION_TIME],
        reset_stateful_function_when=pnl.AtTrialStart(),
    )
    comp = pnl.Composition(name="lca", pathways=[[evidence, race]])
    return comp, {evidence: [0.8 + 0.4 * np.eye(4)[t % 4] for t in range(trials)]}
