"""A gated perceptual stage, nested as its own composition, feeds an accumulator that is read out late.
The inputs run once per trial (AtPass), the accumulator follows the nested stage (EveryNCalls) and the
readout waits for four accumulator steps (AfterNCalls). A context signal gates an input and an output port.
Gating in the sense of Braver & Cohen (2000), Attention and Performance XVIII."""

import numpy as np
import psyneulink as pnl


def build():
    features = pnl.TransferMechanism(
        name="features", input_shapes=3, integrator_mode=True, integration_rate=0.4
    )
    objects = pnl.TransferMechanism(name="objects", input_shapes=2, function=pnl.Tanh(gain=1.5))
    binding = np.array([[1.0, -0.5], [0.3, 0.8], [-0.7, 0.4]])
    perception = pnl.Composition(name="perception", pathways=[[features, binding, objects]])

    scene = pnl.ProcessingMechanism(name="scene", input_shapes=3)
    context = pnl.ProcessingMechanism(name="context", function=pnl.Logistic(gain=2.0))
    store = pnl.IntegratorMechanism(
        name="store",
        input_shapes=2,
        function=pnl.SimpleIntegrator(rate=0.5),
        reset_stateful_function_when=pnl.AtTrialStart(),
    )
    readout = pnl.ProcessingMechanism(name="readout", input_shapes=2, function=pnl.SoftMax(gain=2.0))
    gate = pnl.GatingMechanism(
        name="gate",
        monitor_for_gating=context,
        gating_signals=[{pnl.NAME: "opening", pnl.PROJECTIONS: [store.input_port, scene.output_port]}],
    )
    comp = pnl.Composition(name="nested_gating", pathways=[[scene, perception, store, readout]])
    comp.add_nodes([context, gate])

    rules = {
        scene: pnl.AtPass(0),
        context: pnl.AtPass(0),
        perception: pnl.Always(),
        store: pnl.EveryNCalls(perception, 1),
        readout: pnl.AfterNCalls(store, 4),
    }
    for node, rule in rules.items():
        comp.scheduler.add_condition(node, rule)
    rng = np.random.RandomState(81)
    return comp, {scene: rng.uniform(-1, 1, (12, 3)), context: rng.uniform(-1, 1, (12, 1))}
