"""A logistic network (two bits and a constant, six hidden units) learns exclusive-or by backpropagation,
updating after every pattern. LEARN tells the recorder to call Composition.learn.
Rumelhart, Hinton & Williams (1986), Nature 323, 533-536."""

import numpy as np
import psyneulink as pnl

LEARN = True


def build(epochs=100):
    rng = np.random.RandomState(111)
    bits = pnl.TransferMechanism(name="bits", input_shapes=3)
    hidden = pnl.TransferMechanism(name="hidden", input_shapes=6, function=pnl.Logistic())
    parity = pnl.TransferMechanism(name="parity", function=pnl.Logistic())
    lower = pnl.MappingProjection(name="lower", matrix=rng.uniform(-3, 3, (3, 6)))
    upper = pnl.MappingProjection(name="upper", matrix=rng.uniform(-3, 3, (6, 1)))
    comp = pnl.Composition(name="xor_backprop")
    route = comp.add_backpropagation_learning_pathway([bits, lower, hidden, upper, parity], learning_rate=8.0)
    patterns = [(a, b) for a in (0, 1) for b in (0, 1)] * epochs
    return comp, {
        bits: [[float(a), float(b), 1.0] for a, b in patterns],
        route.target: [[float(a ^ b)] for a, b in patterns],
    }
