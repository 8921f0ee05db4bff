"""Converts learning mechanisms, and the training of an AutodiffComposition."""

from __future__ import annotations

from typing import Any

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert.functions import is_identity
from psyforge.bridge.convert.interfaces import Interfaces, across, is_interface
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.optimizers import bind_moments
from psyforge.bridge.state.parameters import bind_parameter
from psyforge.bridge.values import Path, Table, flat, own_type

_MECHANISMS = ("LearningMechanism", "AutoAssociativeLearningMechanism")
_RULES = ("BackPropagation", "Hebbian", "ContrastiveHebbian", "Reinforcement", "TDLearning")


def learning_mechanism(reader: Reader, live: Any, path: Path) -> Table:
    """A learning mechanism's table, but for what it reads and what it changes."""
    reader.locate(live, path)
    rule = live.function
    limits = {
        f"the mechanism {type(live).__name__}": own_type(live) not in _MECHANISMS,
        f"the learning function {type(rule).__name__}": own_type(rule) not in _RULES,
    }
    for feature in (feature for feature, found in limits.items() if found):
        reader.refuse(path, feature)
    function: Table = {"type": own_type(rule)} | reader.numbers(rule, ["learning_rate"], (*path, "function"))
    if (loss := getattr(rule, "loss_spec", None)) in (pnl.Loss.MSE, pnl.Loss.SSE):
        function["loss_spec"] = loss.name
    bind_parameter(reader, live, "value", (*path, "value"))
    for port in live.output_ports:
        name = "learning_signal" if isinstance(port, pnl.LearningSignal) else "error_signal"
        reader.locate(port, (*path, name))
        bind_parameter(reader, port, "value", (*path, name, "value"))
    return {"type": "LearningMechanism", "name": live.name, "function": function}


def connections(reader: Reader, interfaces: Interfaces, live: Any, composition: Any, scope: Path) -> Table:
    """The fields that say what a learning mechanism reads and changes.

    They need the rest of the model's paths.
    """
    path = (*scope, live.name)
    # Covariates are the other inputs of a mechanism that multiplies them.
    # A model reads them from that mechanism.
    covariates = list(live.covariates_input_ports) if getattr(live, "covariates_sources", None) else []
    senders = [interfaces.plain_sender(port) for port in live.input_ports if port not in covariates]
    lessons = [projection for signal in live.learning_signals for projection in signal.efferents]
    if any(sender is None or reader.path_of(sender) is None for sender in senders):
        reader.refuse(path, "an input port that does not simply read one output port")
        return {}
    if len(lessons) != 1 or not is_identity(reader, lessons[0].function):
        reader.refuse(path, "a learning signal that does not go unchanged to one projection")
        return {}
    learned = lessons[0].receiver.owner
    first, *others = (reader.within(sender, scope) for sender in senders)
    table: Table = {"learned_projection": reader.within(learned, scope), "activation_input": first}
    if others:
        table |= {"activation_output": others[0], "error_sources": others[1:]}
    return table | {"learning_enabled": time_of_change(reader, live, composition)}


def time_of_change(reader: Reader, live: Any, composition: Any) -> str:
    """When a learning mechanism's matrix changes.

    PsyNeuLink goes by the learning projection. Only for a recurrent layer does it ask the mechanism too.
    """
    lesson = live.learning_signals[0].efferents[0]
    enabled, learned = lesson.learning_enabled, lesson.receiver.owner
    if not (enabled and learned.learnable and reader.value(composition, "enable_learning")):
        return "NEVER"
    if own_type(live) == "AutoAssociativeLearningMechanism":
        return "ONLINE" if reader.value(live, "learning_enabled") else "NEVER"
    if enabled == pnl.AFTER:
        return "AFTER"
    # Python mode updates no projection as a recurrent layer runs.
    return "NEVER" if isinstance(learned.receiver.owner, pnl.RecurrentTransferMechanism) else "ONLINE"


def is_autodiff(composition: Any) -> bool:
    return own_type(composition) == "AutodiffComposition"


def add_losses(composition: Any, context: Any) -> None:
    """Gives an AutodiffComposition its targets and its loss mechanisms, as `learn` does first."""
    has_rules = any(isinstance(node, pnl.LearningMechanism) for node in composition.nodes)
    if is_autodiff(composition) and private.has_learnable_pathways(composition) and not has_rules:
        composition.infer_backpropagation_learning_pathways(pnl.ExecutionMode.PyTorch, context=context)


def optimizer(reader: Reader, interfaces: Interfaces, live: Any, scope: Path) -> Table:
    """The field `optimizer` of a composition that has loss mechanisms to minimise."""
    losses = list(live.loss_mechs_map) if is_autodiff(live) and reader.value(live, "enable_learning") else []
    if not losses:
        return {}
    pairs = [[interfaces.plain_sender(port) for port in loss.input_ports] for loss in losses]
    kinds = {getattr(reader.value(loss.function, "loss"), "name", "") for loss in losses}
    if any(port is None for pair in pairs for port in pair):
        reader.refuse(scope, "a loss mechanism that does not simply read two output ports")
        return {}
    if (
        len(kinds) > 1
        or kinds & {"", "L0", "NLL"}
        or any(reader.value(loss.function, "normalize") for loss in losses)
    ):
        reader.refuse(scope, "this loss, or this mixture of losses,")
    table = {
        "type": "Adam" if live.optimizer_type == "adam" else "SGD",
        "samples": [reader.within(sample, scope) for sample, _ in pairs],
        "targets": [reader.within(target, scope) for _, target in pairs],
        "loss_spec": kinds.pop(),
        "learning_rate": float(private.learning_rate(live, reader.context)),
        "weight_decay": float(live.weight_decay),
        "minibatch_size": int(flat(reader.value(live, "minibatch_size"))[0]),
    }
    bind_moments(reader, live)
    return {"optimizer": table}


def trained_projections(interfaces: Interfaces, composition: Any) -> set[int]:
    """The identities of the projections that lead to a sample of an AutodiffComposition."""
    found: set[int] = set()
    samples = [loss.input_ports[0] for loss in composition.loss_mechs_map] if is_autodiff(composition) else []
    waiting = [projection.sender for port in samples for projection in interfaces.afferents(port)]
    while waiting:
        sender = waiting.pop()
        for port in [across(sender)] if is_interface(sender) else sender.owner.input_ports:
            fresh = [projection for projection in interfaces.afferents(port) if id(projection) not in found]
            found.update(map(id, fresh))
            waiting += [projection.sender for projection in fresh]
    return found


def training(reader: Reader, trainer: Any, projection: Any) -> Table:
    """How an AutodiffComposition's optimiser treats a projection that it trains."""
    rate = projection.learnable and private.learning_rate(trainer, reader.context, projection)
    if rate is False:
        return {"learnable": False}
    return {} if rate == private.learning_rate(trainer, reader.context) else {"learning_rate": float(rate)}
