"""Colour naming in a Stroop network with two-way connections; conflict is the response layer's energy.
One trial is one network cycle: `settle` cycles of task cue alone, then `stimulus` cycles, for a
congruent, an incongruent and a neutral word in turn. The network is not reset between the three.
Botvinick, Braver, Barch, Carter & Cohen (2001), Psychological Review 108, 624-652."""

import numpy as np
import psyneulink as pnl


def pool(name, size, offset=0.0, **more):
    return pnl.RecurrentTransferMechanism(
        name=name,
        input_shapes=size,
        function=pnl.Logistic(x_0=offset),
        hetero=-2.0,
        integrator_mode=True,
        integration_rate=0.01,
        **more,
    )


def build(settle=60, stimulus=160):
    energy = pnl.Stability(default_variable=np.zeros(2), metric=pnl.ENERGY, matrix=-4.0 * (1 - np.eye(2)))
    ink_in, word_in, task_in = (
        pnl.TransferMechanism(name=n, input_shapes=s)
        for n, s in (("ink_in", 3), ("word_in", 3), ("task_in", 2))
    )
    ink, word, task = pool("ink", 3, 4.0), pool("word", 3, 4.0), pool("task", 2)
    response = pool(
        "response",
        2,
        output_ports=[
            pnl.RESULT,
            {pnl.NAME: "conflict", pnl.VARIABLE: (pnl.OWNER_VALUE, 0), pnl.FUNCTION: energy},
        ],
    )

    links = [(ink_in, ink, np.eye(3)), (word_in, word, np.eye(3)), (task_in, task, np.eye(2))]
    for which, (features, strength) in enumerate(((ink, 1.5), (word, 2.5))):
        for partner, weights in (
            (response, strength * np.eye(3, 2)),
            (task, np.tile(4.0 * np.eye(2)[which], (3, 1))),
        ):
            links += [(features, partner, weights), (partner, features, weights.T)]

    comp = pnl.Composition(
        name="stroop_botvinick", nodes=[ink_in, word_in, task_in, ink, word, task, response]
    )
    for source, sink, weights in links:
        comp.add_projection(
            pnl.MappingProjection(name=f"{source.name}_to_{sink.name}", matrix=weights), source, sink
        )

    def shown(unit):
        return [np.zeros(3)] * settle + [np.eye(3)[unit]] * stimulus

    inks, words = shown(0) * 3, shown(0) + shown(1) + shown(2)
    return comp, {ink_in: inks, word_in: words, task_in: [[1.0, 0.0]] * len(inks)}
