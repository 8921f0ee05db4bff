"""Random graphs: projections, cycles and nesting."""

import numpy as np
import psyneulink as pnl
from psyneulink.core.globals.utilities import set_global_seed

from .control import add_controller, modulator
from .dice import Dice
from .mechanisms import layer, mechanism
from .schedules import schedule

RUNS, TRIALS = 3, 3


def build(seed):
    """A composition, and inputs for each of its runs."""
    dice = Dice(seed)
    set_global_seed(seed)
    composition = _graph(dice, dice.choice([2, 2, 2, 3, 3, 4]))
    mechanisms = _mechanisms(composition)
    for number in range(dice.choice([0, 0, 0, 0, 1, 1, 1, 2])):
        composition.add_node(modulator(dice, f"modulator {number}", mechanisms))
    if dice.chance(0.1):
        add_controller(dice, composition, mechanisms)
    schedule(dice, composition)
    composition._analyze_graph()
    nodes = [
        node
        for node in composition.get_nodes_by_role(pnl.NodeRole.INPUT)
        if node in composition.nodes and _row(dice, node)
    ]
    return composition, [
        {node: [_row(dice, node) for _ in range(TRIALS)] for node in nodes} for _ in range(RUNS)
    ]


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
    schedule(dice, part)
    return part


def _entrances(node):
    if isinstance(node, pnl.Composition):
        return [node]
    return [port for port in node.input_ports if port.name != pnl.RECURRENT]


def _connect(dice, composition, sender, receiver, feedback=None):
    projection = None
    if not isinstance(sender, pnl.Composition):
        sender = dice.choice(list(sender.output_ports))
        if not isinstance(receiver, pnl.Composition) and dice.chance(0.8):
            shape = np.size(sender.defaults.value), np.shape(receiver.defaults.variable)[-1]
            projection = pnl.MappingProjection(matrix=dice.numbers(*shape))
            if dice.chance(0.08):
                mask = {"mask": dice.numbers(*shape), "mask_operation": dice.choice([pnl.ADD, pnl.MULTIPLY])}
                projection = pnl.MaskedMappingProjection(matrix=dice.numbers(*shape), **mask)
    composition.add_projection(projection, sender=sender, receiver=receiver, feedback=feedback)
