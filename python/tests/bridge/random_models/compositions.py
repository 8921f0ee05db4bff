"""Random graphs: projections, cycles, nesting, modulation, conditions and controllers."""

import numpy as np
import psyneulink as pnl
from psyneulink.core.globals.utilities import set_global_seed

from .dice import Dice
from .mechanisms import layer, mechanism

TRIALS = 4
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


def build(seed):
    """A composition, and inputs for it."""
    dice = Dice(seed)
    set_global_seed(seed)
    composition = _graph(dice, dice.choice([2, 2, 2, 3, 3, 4]))
    mechanisms = _mechanisms(composition)
    for number in range(dice.choice([0, 0, 0, 0, 1, 1, 1, 2])):
        composition.add_node(_modulator(dice, f"modulator {number}", mechanisms))
    if dice.chance(0.1):
        _add_controller(dice, composition, mechanisms)
    _schedule(dice, composition)
    composition._analyze_graph()
    nodes = [
        node
        for node in composition.get_nodes_by_role(pnl.NodeRole.INPUT)
        if node in composition.nodes and _row(dice, node)
    ]
    return composition, {node: [_row(dice, node) for _ in range(TRIALS)] for node in nodes}


def _row(dice, node):
    return [
        dice.numbers(np.shape(port.defaults.variable)[-1])
        for port in node.input_ports
        if not port.internal_only
    ]


def _mechanisms(composition):
    return [
        each
        for node in composition.nodes
        for each in (_mechanisms(node) if isinstance(node, pnl.Composition) else [node])
    ]


def _graph(dice, size):
    nodes = [mechanism(dice, f"node {index}") for index in range(size)]
    if dice.chance(0.12):
        nodes[dice.randrange(size)] = _part(dice)
    composition = pnl.Composition(name="model", nodes=nodes)
    for position, node in enumerate(nodes[1:], 1):
        if dice.chance(0.85):
            for port in _entrances(node):
                for sender in dice.sample(nodes[:position], min(position, dice.choice([1, 1, 2]))):
                    _connect(dice, composition, sender, port)
    if dice.chance(0.35):
        early, late = sorted(dice.sample(range(size), 2))
        if not isinstance(nodes[early], pnl.Composition):
            _connect(
                dice, composition, nodes[late], nodes[early].input_port, feedback=dice.choice([None, True])
            )
    return composition


def _part(dice):
    """A nested composition, which has one way in and one way out."""
    part = pnl.Composition([layer(dice, "first"), layer(dice, "second")], name="part")
    _schedule(dice, part)
    return part


def _entrances(node):
    return [node] if isinstance(node, pnl.Composition) else list(node.input_ports)


def _connect(dice, composition, sender, receiver, feedback=None):
    projection = None
    if not isinstance(sender, pnl.Composition):
        sender = dice.choice(list(sender.output_ports))
        if not isinstance(receiver, pnl.Composition) and dice.chance(0.8):
            shape = np.size(sender.defaults.value), np.shape(receiver.defaults.variable)[-1]
            projection = pnl.MappingProjection(matrix=dice.numbers(*shape))
    composition.add_projection(projection, sender=sender, receiver=receiver, feedback=feedback)


def _parameter(dice, mechanisms, names):
    """A parameter port of one number."""
    ports = [
        port
        for each in mechanisms
        for port in each.parameter_ports
        if port.name in names and np.size(port.value) == 1
    ]
    return dice.choice([port for port in ports if not port.mod_afferents or dice.chance(0.8)] or [None])


def _modulator(dice, name, mechanisms):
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
    return pnl.ControlMechanism(
        name=name, control_signals=[pnl.ControlSignal(modulates=target, modulation=modulation)], **source
    )


def _add_controller(dice, composition, mechanisms):
    if (target := _parameter(dice, mechanisms, FREE)) is None:
        return
    score = pnl.ObjectiveMechanism(
        name="score", monitor=[dice.choice(mechanisms).output_port], function=pnl.Reduce
    )
    costs = {
        "cost_options": pnl.CostFunctions.INTENSITY,
        "intensity_cost_function": pnl.Linear(slope=dice.number(0.01, 0.3)),
    }
    signal = pnl.ControlSignal(
        modulates=target, allocation_samples=list(dice.numbers(2, low=0.2, high=1)), **costs
    )
    estimates = {
        "num_estimates": 2,
        "initial_seed": dice.seed_value(),
        "same_seed_for_all_allocations": dice.chance(0.5),
    }
    options = estimates if composition.random_variables and dice.chance(0.5) else {}
    options |= {"state_feature_function": pnl.Logistic} if dice.chance(0.2) else {}
    composition.controller_mode = dice.choice([pnl.BEFORE, pnl.AFTER])
    composition.add_controller(
        pnl.OptimizationControlMechanism(
            name="search",
            agent_rep=composition,
            objective_mechanism=score,
            control_signals=[signal],
            **options,
        )
    )


def _condition(dice, nodes, depth=0):
    node, n = dice.choice(nodes), dice.randint(1, 3)
    scale = {"time_scale": dice.choice([pnl.TimeScale.TRIAL, pnl.TimeScale.TRIAL, pnl.TimeScale.RUN])}
    simple = [
        lambda: pnl.EveryNCalls(node, n),
        lambda: pnl.AfterNCalls(node, n, **scale),
        lambda: pnl.BeforeNCalls(node, n, **scale),
        lambda: pnl.AtNCalls(node, n, **scale),
        lambda: pnl.AfterNCallsCombined(node, dice.choice(nodes), n=n),
        lambda: pnl.EveryNPasses(n),
        lambda: pnl.AfterPass(n - 1),
        lambda: pnl.AtTimeStep(n),
        lambda: pnl.BeforeTrial(n),
        lambda: pnl.WhenFinished(node) if isinstance(node, pnl.Mechanism) else pnl.Always(),
        pnl.Always,
    ]
    compound = [
        lambda: pnl.Not(_condition(dice, nodes, 1)),
        lambda: pnl.All(_condition(dice, nodes, 1), _condition(dice, nodes, 1)),
        lambda: pnl.Any(_condition(dice, nodes, 1), _condition(dice, nodes, 1)),
        lambda: pnl.NWhen(_condition(dice, nodes, 1), n),
    ]
    return dice.one_of(*simple, *([] if depth else compound))


def _schedule(dice, composition):
    nodes = list(composition.nodes)
    for node in nodes:
        if isinstance(node, pnl.Mechanism) and node.has_initializers and dice.chance(0.3):
            node.reset_stateful_function_when = dice.one_of(
                pnl.AtTrialStart, pnl.Never, lambda: pnl.AtTrial(2)
            )
    if dice.chance(0.5):
        for node in dice.sample(nodes, dice.randint(1, 2)):
            composition.scheduler.add_condition(node, _condition(dice, nodes))
        # Whatever the conditions are, the passes run out.
        limit = pnl.AfterNPasses(dice.randint(2, 4))
        ending = dice.one_of(
            lambda: limit,
            lambda: pnl.Any(limit, pnl.AllHaveRun()),
            lambda: pnl.Any(limit, pnl.AfterNCalls(dice.choice(nodes), 2)),
        )
        composition.scheduler.termination_conds = {pnl.TimeScale.TRIAL: ending}
