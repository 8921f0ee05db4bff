"""Target detection with a locus coeruleus (a FitzHugh-Nagumo oscillator) that is excited by the target
unit and sets the gain of the decision and response layers. One trial is one 0.02 time step:
rest, then a target. Parameters are those of the phasic (high coherence) mode.
Gilzenrat, Holmes, Rajkowski, Aston-Jones & Cohen (2002), Neural Networks 15, 647-663."""

import numpy as np
import psyneulink as pnl

STEP, COHERENCE, BASELINE = 0.02, 0.95, 0.5


def build(rest=150, target=250):
    def layer(name, size, offset, excitation, seed):
        return pnl.LCAMechanism(
            name=name,
            input_shapes=size,
            function=pnl.Logistic(x_0=offset),
            leak=1.0,
            competition=1.0,
            self_excitation=excitation,
            time_step_size=STEP,
            noise=pnl.NormalDist(standard_deviation=0.22, seed=seed),
        )

    stimulus = pnl.TransferMechanism(name="stimulus", input_shapes=2)
    decision, response = layer("decision", 2, 0.0, 1.0, 91), layer("response", 1, 2.0, 2.0, 92)
    oscillator = {
        "time_step_size": STEP,
        "mode": COHERENCE,
        "uncorrelated_activity": BASELINE,
        "threshold": 0.5,
        "t_0": 0.0,
        "time_constant_v": 0.05,
        "time_constant_w": 5.0,
        "initial_w": 0.14,
        "initial_v": (0.07 - (1 - COHERENCE) * BASELINE) / COHERENCE,
        "a_v": -1.0,
        "b_v": 1.0,
        "c_v": 1.0,
        "d_v": 0.0,
        "e_v": -1.0,
        "f_v": 1.0,
        "a_w": 1.0,
        "b_w": -1.0,
        "c_w": 0.0,
    }
    drive = pnl.ObjectiveMechanism(
        name="drive", monitor=[(decision, None, None, np.array([[0.3], [0.0]]))], function=pnl.Linear
    )
    lc = pnl.LCControlMechanism(
        name="lc",
        objective_mechanism=drive,
        modulated_mechanisms=[decision, response],
        integration_method="EULER",
        base_level_gain=0.5,
        scaling_factor_gain=3.0,
        **{f"{key}_FitzHughNagumo": value for key, value in oscillator.items()},
    )

    crosstalk = np.array([[1.0, 0.33], [0.33, 1.0]])
    comp = pnl.Composition(
        name="lc_gilzenrat", pathways=[[stimulus, crosstalk, decision, np.array([[1.84], [0.0]]), response]]
    )
    comp.add_node(lc)
    comp.require_node_roles(decision, pnl.NodeRole.OUTPUT)
    comp.require_node_roles(response, pnl.NodeRole.OUTPUT)
    return comp, {stimulus: [[0.0, 0.0]] * rest + [[1.0, 0.0]] * target}
