"""Learning."""

from typing import Any

import numpy as np
import psyneulink as pnl

_LOWER = [[0.5, -0.3, 0.8], [0.1, 0.7, -0.6]]
_UPPER = [[0.4, -0.2], [-0.7, 0.3], [0.2, 0.9]]
_RECURRENT = [[0, 0.2, -0.1], [0.3, 0, 0.1], [-0.2, 0.4, 0]]


def _backpropagation(name: str, hidden: Any, output: Any, **options: Any) -> Any:
    pathway = [
        pnl.TransferMechanism(name="input", input_shapes=2),
        pnl.MappingProjection(name="lower", matrix=np.array(_LOWER)),
        pnl.TransferMechanism(name="hidden", input_shapes=3, function=hidden),
        pnl.MappingProjection(name="upper", matrix=np.array(_UPPER)),
        pnl.TransferMechanism(name="output", input_shapes=2, function=output),
    ]
    composition = pnl.Composition(name=name)
    composition.add_backpropagation_learning_pathway(pathway, learning_rate=0.4, **options)
    return composition


def learning_backpropagation() -> Any:
    return _backpropagation("learning_backpropagation", pnl.Logistic(gain=1.5), pnl.Linear(slope=0.8))


def learning_online() -> Any:
    return _backpropagation(
        "learning_online", pnl.ReLU(leak=0.1), pnl.SoftMax, loss_spec=pnl.Loss.SSE, learning_update=pnl.ONLINE
    )


def learning_hebbian() -> Any:
    layer = pnl.RecurrentTransferMechanism(
        name="layer",
        input_shapes=3,
        function=pnl.Tanh,
        matrix=np.array(_RECURRENT),
        enable_learning=True,
        learning_rate=0.3,
    )
    return pnl.Composition([layer], name="learning_hebbian")


def learning_contrastive() -> Any:
    layer = pnl.ContrastiveHebbianMechanism(
        name="layer",
        input_size=3,
        target_size=3,
        mode=pnl.SIMPLE_HEBBIAN,
        function=pnl.Tanh,
        matrix=np.array(_RECURRENT),
        enable_learning=True,
        learning_rate=0.1,
    )
    return pnl.Composition([layer], name="learning_contrastive")


def _actions(function: Any) -> list[Any]:
    return [
        pnl.TransferMechanism(name="input", input_shapes=3),
        pnl.MappingProjection(name="values", matrix=np.eye(3)),
        pnl.TransferMechanism(name="action", input_shapes=3, function=function),
    ]


def learning_reinforcement() -> Any:
    composition = pnl.Composition(name="learning_reinforcement")
    composition.add_reinforcement_learning_pathway(
        _actions(pnl.SoftMax(output=pnl.ARG_MAX)), learning_rate=0.3
    )
    return composition


def learning_temporal_difference() -> Any:
    composition = pnl.Composition(name="learning_temporal_difference")
    composition.add_td_learning_pathway(_actions(pnl.Linear(intercept=0.01)), learning_rate=0.3)
    return composition


def _training(name: str, hidden: Any, output: Any, learnable: bool = True, **options: Any) -> Any:
    """Its answers are those of PyTorch mode, so recording them takes PyTorch."""
    first = pnl.TransferMechanism(name="input", input_shapes=2)
    last = pnl.TransferMechanism(name="output", input_shapes=2, function=output)
    pathway = [
        first,
        pnl.MappingProjection(name="lower", matrix=np.array(_LOWER), learning_rate=0.15),
        pnl.TransferMechanism(name="hidden", input_shapes=3, function=hidden),
        pnl.MappingProjection(name="upper", matrix=np.array(_UPPER), learnable=learnable),
        last,
    ]
    composition = pnl.AutodiffComposition(pathway, name=name, learning_rate=0.3, **options)
    composition.add_projection(
        pnl.MappingProjection(name="direct", matrix=[[0.3, 0], [0.1, -0.2]]), first, last
    )
    composition.infer_backpropagation_learning_pathways(pnl.ExecutionMode.PyTorch)
    return composition


def learning_by_sgd() -> Any:
    return _training("learning_by_sgd", pnl.Logistic(gain=1.5), pnl.Linear, weight_decay=0.1)


def learning_by_adam() -> Any:
    return _training(
        "learning_by_adam",
        pnl.Tanh,
        pnl.Logistic,
        optimizer_type="adam",
        loss_spec=pnl.Loss.SSE,
        learnable=False,
    )


def learning_by_minibatches() -> Any:
    return _training(
        "learning_by_minibatches",
        pnl.ReLU(leak=0.1),
        pnl.Linear,
        minibatch_size=2,
    )


def learning_by_absolute() -> Any:
    return _training(
        "learning_by_absolute", pnl.SoftMax(gain=2), pnl.Linear, loss_spec=pnl.Loss.L1, minibatch_size=2
    )


def learning_by_poisson() -> Any:
    return _training("learning_by_poisson", pnl.Logistic, pnl.Logistic, loss_spec=pnl.Loss.POISSON_NLL)
