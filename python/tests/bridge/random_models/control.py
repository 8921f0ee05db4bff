"""Random modulation and controllers."""

import numpy as np
import psyneulink as pnl

# Any signal from 0 to 1 leaves these valid, however it acts. Those of the second kind must not be added to.
FREE = (
    "slope",
    "intercept",
    "gain",
    "bias",
    "offset",
    "scale",
    "variance",
    "threshold",
    "drift_rate",
    "noise",
)
FRACTIONS = ("rate", "integration_rate", "leak")


def _parameter(dice, mechanisms, names):
    """A parameter port of one number."""
    ports = [
        port
        for each in mechanisms
        for port in each.parameter_ports
        if port.name in names and np.size(port.value) == 1
    ]
    return dice.choice([port for port in ports if not port.mod_afferents or dice.chance(0.8)] or [None])


def modulator(dice, name, mechanisms):
    watched = dice.choice(mechanisms).output_port
    source = {"default_variable": np.zeros(1), "function": pnl.Logistic(gain=dice.number(0.3, 1))}
    if np.size(watched.defaults.value) == 1 and dice.chance(0.7):
        source = {"function": source["function"], "monitor_for_control": watched}
    modulation = dice.choice(
        [pnl.MULTIPLICATIVE, pnl.MULTIPLICATIVE, pnl.ADDITIVE, pnl.OVERRIDE, pnl.DISABLE]
    )
    target = _parameter(dice, mechanisms, FREE if modulation == pnl.ADDITIVE else FREE + FRACTIONS)
    if target is None or dice.chance(0.25):
        gated = dice.choice(mechanisms)
        target = dice.choice([gated.input_port, gated.output_port])
        if dice.chance(0.5):
            signal = pnl.GatingSignal(modulates=target, modulation=modulation)
            return pnl.GatingMechanism(name=name, function=source["function"], gating_signals=[signal])
    fields = {"default_allocation": [dice.number(0.1, 0.9)]} if dice.chance(0.3) else {}
    signal = pnl.ControlSignal(modulates=target, modulation=modulation, **fields)
    return pnl.ControlMechanism(name=name, control_signals=[signal], **source)


def _searched_signal(dice, target):
    kinds = [pnl.CostFunctions.INTENSITY, pnl.CostFunctions.ADJUSTMENT, pnl.CostFunctions.DURATION]
    drawn = pnl.SampleSpec(function=pnl.UniformDist(low=0.2, seed=dice.seed_value()), num=2)
    return pnl.ControlSignal(
        modulates=target,
        allocation_samples=drawn if dice.chance(0.15) else list(dice.numbers(2, low=0.2, high=1)),
        cost_options=dice.choice([kinds[0], *kinds, kinds[0] | kinds[1], pnl.CostFunctions.NONE]),
        intensity_cost_function=pnl.Linear(slope=dice.number(0.01, 0.3)),
    )


def _discounted(outcome, cost):
    return outcome / (1 + cost)


def add_controller(dice, composition, mechanisms):
    if (target := _parameter(dice, mechanisms, FREE)) is None:
        return
    score = pnl.ObjectiveMechanism(
        name="score", monitor=[dice.choice(mechanisms).output_port], function=pnl.Reduce
    )
    estimates = {
        "num_estimates": 2,
        "initial_seed": dice.seed_value(),
        "same_seed_for_all_allocations": dice.chance(0.5),
    }
    options = estimates if composition.random_variables and dice.chance(0.5) else {}
    options |= (
        {"state_feature_function": dice.choice([pnl.Logistic, pnl.Buffer(history=2)])}
        if dice.chance(0.3)
        else {}
    )
    options |= {"num_trials_per_estimate": 2} if dice.chance(0.15) else {}
    options |= {"search_statefulness": False} if dice.chance(0.2) else {}
    options |= {"combine_costs": np.max} if dice.chance(0.15) else {}
    options |= {"compute_net_outcome": _discounted} if dice.chance(0.15) else {}
    composition.controller_mode = dice.choice([pnl.BEFORE, pnl.AFTER])
    composition.add_controller(
        pnl.OptimizationControlMechanism(
            name="search",
            agent_rep=composition,
            objective_mechanism=score,
            control_signals=[_searched_signal(dice, target)],
            function=pnl.GridSearch(direction=dice.choice([pnl.MAXIMIZE, pnl.MINIMIZE])),
            **options,
        )
    )
