"""Mechanisms."""

from typing import Any

import numpy as np
import psyneulink as pnl


def comparators() -> Any:
    guess, truth = (pnl.ProcessingMechanism(name=name, input_shapes=4) for name in ("guess", "truth"))
    error = pnl.ComparatorMechanism(
        name="error", sample=guess, target=truth, output_ports=["OUTCOME", "SUM", "SSE", "MSE"]
    )
    surprise = pnl.PredictionErrorMechanism(
        name="surprise",
        sample=guess.output_port,
        target=truth.output_port,
        function=pnl.PredictionErrorDeltaFunction(gamma=0.9),
    )
    return pnl.Composition(name="comparators", nodes=[guess, truth, error, surprise])


def winners() -> Any:
    layers: dict[str, dict[str, Any]] = {
        "default": {"input_shapes": 5},
        "two": {
            "input_shapes": 6,
            "k_value": 2,
            "threshold": -0.3,
            "ratio": 0.2,
            "auto": 0.4,
            "hetero": -0.1,
        },
        "averages": {
            "input_shapes": 5,
            "k_value": 0.7,
            "average_based": True,
            "inhibition_only": False,
            "threshold": 0.4,
            "auto": 0.2,
            "function": pnl.Linear,
        },
        "all": {"input_shapes": 3, "k_value": 3, "inhibition_only": False, "auto": 0.5, "clip": (0.1, 0.7)},
        "wide": {"input_shapes": 20, "k_value": 7, "threshold": -1, "auto": 0.3},
    }
    return pnl.Composition(
        name="winners", nodes=[pnl.KWTAMechanism(name=name, **layers[name]) for name in layers]
    )


def timers() -> Any:
    nodes = [
        pnl.TimerMechanism(name="default"),
        pnl.TimerMechanism(
            name="short", increment=0.25, trajectory=pnl.AcceleratingTimer, start=0.5, end=3, duration=0.75
        ),
        pnl.TimerMechanism(
            name="again", increment=0.5, trajectory=pnl.DeceleratingTimer, start=2, end=0.5, duration=1.5
        ),
    ]
    return pnl.Composition(name="timers", nodes=nodes)


def contrastive_phases() -> Any:
    teacher = pnl.ProcessingMechanism(name="teacher", input_shapes=2)
    hard = pnl.ContrastiveHebbianMechanism(
        name="hard", input_size=2, hidden_size=1, target_size=2, separated=True, auto=0, hetero=0.15
    )
    soft = pnl.ContrastiveHebbianMechanism(
        name="soft",
        input_size=2,
        target_size=2,
        separated=True,
        clamp=pnl.SOFT_CLAMP,
        continuous=False,
        integrator_mode=True,
        integration_rate=0.6,
        function=pnl.Logistic,
        auto=0,
        hetero=-0.2,
        plus_phase_termination_condition=pnl.COUNT,
        plus_phase_termination_threshold=4.0,
        minus_phase_termination_threshold=0.05,
    )
    simple = pnl.ContrastiveHebbianMechanism(
        name="simple", input_size=3, target_size=3, mode=pnl.SIMPLE_HEBBIAN, auto=0, hetero=0.2
    )
    composition = pnl.Composition(name="contrastive_phases", nodes=[teacher, hard, soft, simple])
    for layer in (hard, soft):
        composition.add_projection(sender=teacher, receiver=layer.input_ports["TARGET"])
        composition.require_node_roles(layer, pnl.NodeRole.INPUT)
    return composition


def _product(variable: Any) -> Any:
    return variable[0] * variable[-1]


def layer_options() -> Any:
    product = pnl.RecurrentTransferMechanism(
        name="product",
        input_shapes=2,
        function=pnl.Logistic,
        hetero=0.8,
        auto=0.3,
        has_recurrent_input_port=True,
        combination_function=_product,
    )
    distance = pnl.TransferMechanism(
        name="distance",
        input_shapes=3,
        integrator_mode=True,
        termination_threshold=0.03,
        termination_measure=pnl.Distance(metric=pnl.EUCLIDEAN),
    )
    source, sparse, growing = (
        pnl.ProcessingMechanism(name=name, input_shapes=2) for name in ("source", "sparse", "growing")
    )
    composition = pnl.Composition(name="layer_options", nodes=[product, distance, source, sparse, growing])
    for receiver, mask, operation in ((sparse, np.eye(2), pnl.MULTIPLY), (growing, 0.25, pnl.ADD)):
        matrix = np.array([[1.0, 2.0], [3.0, 4.0]])
        projection = pnl.MaskedMappingProjection(
            source, receiver, matrix=matrix, mask=mask, mask_operation=operation
        )
        composition.add_projection(projection)
        # Construction has used the projection, and so applied the mask.
        projection.parameters.matrix.set([[1.0, 2.0], [3.0, 4.0]])
    return composition
