"""Expected value of control in a Stroop-like task. Noisy colour and word signals drive an analytic DDM;
before each trial a grid search picks the gain on colour and the DDM threshold that give the best
reward rate less control cost, averaged over three differently seeded estimates.
Shenhav, Botvinick & Cohen (2013), Neuron 79, 217-240; Musslick et al. (2015), RLDM."""

import psyneulink as pnl


def build(estimates=3, variance=0.15):
    colour, word, reward = (pnl.ProcessingMechanism(name=n) for n in ("colour", "word", "reward"))
    percept = pnl.ProcessingMechanism(
        name="percept", function=pnl.GaussianDistort(variance=variance, seed=71)
    )
    decision = pnl.DDM(
        name="decision",
        seed=72,
        function=pnl.DriftDiffusionAnalytical(
            drift_rate=1.0, threshold=1.0, noise=0.5, starting_value=0.0, non_decision_time=0.45
        ),
        output_ports=[pnl.DECISION_VARIABLE, pnl.RESPONSE_TIME, pnl.PROBABILITY_UPPER_THRESHOLD],
    )
    comp = pnl.Composition(name="evc_stroop", controller_mode=pnl.BEFORE)
    comp.add_nodes([colour, word, reward, percept])
    comp.add_node(decision, required_roles=pnl.NodeRole.OUTPUT)
    comp.add_projection(sender=colour, receiver=percept)
    comp.add_projection(pnl.MappingProjection(name="word_leak", matrix=[[0.4]]), word, percept)
    comp.add_projection(sender=percept, receiver=decision)

    rate = pnl.ObjectiveMechanism(
        name="reward_rate",
        function=pnl.LinearCombination(operation=pnl.PRODUCT, exponents=[[1], [1], [-1]]),
        monitor=[
            reward,
            decision.output_ports[pnl.PROBABILITY_UPPER_THRESHOLD],
            decision.output_ports[pnl.RESPONSE_TIME],
        ],
    )
    signals = [
        pnl.ControlSignal(
            name="colour_gain",
            modulates=(pnl.SLOPE, colour),
            allocation_samples=[0.6, 1.0, 1.4, 1.8, 2.2],
            cost_options=pnl.CostFunctions.INTENSITY,
            intensity_cost_function=pnl.Exponential(rate=1.0, scale=0.25),
        ),
        pnl.ControlSignal(
            name="caution",
            modulates=(pnl.THRESHOLD, decision),
            allocation_samples=[0.1, 0.2, 0.35, 0.5],
            cost_options=pnl.CostFunctions.NONE,
        ),
    ]
    comp.add_controller(
        pnl.OptimizationControlMechanism(
            name="evc",
            agent_rep=comp,
            state_features=[colour.input_port, word.input_port, reward.input_port],
            objective_mechanism=rate,
            control_signals=signals,
            function=pnl.GridSearch(save_values=True, seed=73),
            num_estimates=estimates,
            initial_seed=74,
            same_seed_for_all_allocations=True,
        )
    )
    return comp, {colour: [[1.0]] * 4, word: [[1.0], [-1.0]] * 2, reward: [[r] for r in (1.0, 1.0, 6.0, 6.0)]}
