"""`Composition.learn` in a compiled mode."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.compositions.composition import OptimizerParams

from psyforge.bridge import private
from psyforge.bridge.accelerate import run_inputs, runs
from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.convert import learning
from psyforge.bridge.convert.compositions import nested
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import current_matrix, write_matrix
from psyforge.bridge.values import Table, flat
from psyforge.errors import InputError

_HONOURED = ("targets", "epochs", "learning_rate", "randomize_minibatches")
# The composition has defaults for these.
_BATCHING = ("minibatch_size", "optimizations_per_minibatch")


def learn(
    session: Session, originals: dict[str, Callable[..., Any]], composition: Any, arguments: dict[str, Any]
) -> Any:
    """Runs the epochs on psyforge with learning on, and returns the last trial's results."""
    last, epochs = None, arguments.get("epochs", 1)
    counts = epochs if isinstance(epochs, (list, tuple)) else itertools.repeat(epochs)
    targets = itertools.repeat(None) if arguments.get("targets") is None else _blocks(arguments["targets"])
    for block in zip(_blocks(arguments.get("inputs")), targets, counts, strict=False):
        arguments = arguments | dict(zip(("inputs", "targets", "epochs"), block, strict=True))
        conversion = _prepare(originals, composition, arguments)
        # In Python mode too, the first block decides the length of an epoch for all.
        last, arguments["num_trials"] = _train(session, composition, conversion, arguments)
    return last


def _blocks(given: Any) -> Iterable[Any]:
    """A generator yields sets of patterns, which are learnt one after another."""
    given = given() if inspect.isgeneratorfunction(given) else given
    return given if inspect.isgenerator(given) else [given]


def _batching(reader: Reader, composition: Any, arguments: dict[str, Any]) -> list[Any]:
    return [
        reader.value(composition, name) if arguments.get(name) is None else arguments[name]
        for name in _BATCHING
    ]


def _prepare(
    originals: dict[str, Callable[..., Any]], composition: Any, arguments: dict[str, Any]
) -> Conversion:
    """The composition as this call trains it."""
    is_autodiff, rate = learning.is_autodiff(composition), arguments.get("learning_rate")
    reader = Reader(runs.execution_id(composition, arguments))
    _, repeats = _batching(reader, composition, arguments)
    others = {name: value for name, value in arguments.items() if name not in _HONOURED + _BATCHING}
    limits = {
        f"`learn` on {type(composition).__name__}": isinstance(composition, pnl.AutodiffComposition)
        and not is_autodiff,
        "`inputs` or `targets` that are not a dict or a generator of dicts": not (
            isinstance(arguments["inputs"], dict) and isinstance(arguments["targets"] or {}, dict)
        ),
        "`optimizations_per_minibatch` in an AutodiffComposition": is_autodiff and repeats != 1,
        "a dict as `learning_rate` outside an AutodiffComposition": not is_autodiff
        and isinstance(rate, dict),
    }
    findings = runs.idle_arguments(originals["learn"], composition, others) + [
        (composition.name, f"{feature}, in a compiled mode,") for feature, found in limits.items() if found
    ]
    learning.add_losses(composition, reader.context)
    composition.runtime_optimizer_params = {reader.context.execution_id: OptimizerParams(learning_rate=rate)}
    try:
        conversion, _ = runs.prepare_run(originals["run"], composition, others, findings)
    finally:
        composition.runtime_optimizer_params = {}
    if not is_autodiff and rate is not None:
        _replace_default_rates(composition, conversion.document, rate)
    return conversion


def _train(
    session: Session, composition: Any, conversion: Conversion, arguments: dict[str, Any]
) -> tuple[Any, int]:
    """Learns one set of patterns. Returns the last trial's results, and the length of an epoch."""
    reader, inputs = conversion.reader, arguments["inputs"]
    mode = pnl.ExecutionMode.PyTorch if learning.is_autodiff(composition) else pnl.ExecutionMode.Python
    parsed, patterns = private.parse_learn_inputs(
        composition, inputs, arguments["targets"], mode, reader.context
    )
    epoch = patterns if arguments.get("num_trials") is None else arguments["num_trials"]
    batch, repeats = _batching(reader, composition, arguments)
    minibatch = _minibatch_size(conversion.document, batch, epoch)
    trials = epoch * inputs.get("epochs", arguments["epochs"])
    order = _order(epoch, trials) if arguments.get("randomize_minibatches") else np.arange(epoch)
    if minibatch > 1 and not learning.is_autodiff(composition):
        if repeats != 1:
            raise InputError("`minibatch_size` and `optimizations_per_minibatch` cannot both be more than 1")
        # Python mode presents only the first pattern of each minibatch.
        order = order.reshape(-1, epoch)[:, ::minibatch].ravel()
        trials = trials // epoch * len(range(0, epoch, minibatch))
    rows = {
        node: values[np.repeat(order, repeats) % len(values)]
        for node, values in run_inputs.rows(composition, conversion, parsed, None).items()
    }
    learns = any(reader.value(each, "enable_learning") for each in nested(composition))
    results = runs.run_trials(session, composition, conversion, rows, trials * int(repeats), learn=learns)
    for each in nested(composition):
        _lag_matrices(reader, each)
    # PsyNeuLink keeps this argument for later calls.
    reader.write(composition, "optimizations_per_minibatch", np.array(repeats))
    last = runs.record(composition, conversion, results)
    reader.write(composition, "learning_results", results[len(results) - epoch // minibatch :])
    return last, epoch


def _lag_matrices(reader: Reader, composition: Any) -> None:
    """Python mode shows a change that came after a trial only once the projection is next used."""
    for node in composition.learning_components:
        if (
            isinstance(node, pnl.LearningMechanism)
            and learning.time_of_change(reader, node, composition) == "AFTER"
        ):
            for projection in (each for each in node.learned_projections if each.learnable):
                current, signal = (
                    current_matrix(reader, projection),
                    reader.value(node.learning_signals[0], "value"),
                )
                change = (
                    signal.reshape(current.shape) if signal.size == current.size else np.diag(signal.ravel())
                )
                write_matrix(reader, projection, current, shown=current - change)


def _replace_default_rates(composition: Any, document: Table, rate: Any) -> None:
    for node, table in zip(composition.nodes, document["nodes"], strict=True):
        if isinstance(node, pnl.LearningMechanism) and np.all(
            node.parameters.learning_rate.get() == node.defaults.learning_rate
        ):
            table["function"]["learning_rate"] = float(flat(rate)[0])


def _minibatch_size(document: Table, given: Any, epoch: int) -> int:
    """Settles the optimiser's minibatches, none of which spans two epochs."""
    optimizer = document.get("optimizer", {})
    size = epoch if isinstance(given, str) and given == pnl.TRAINING_SET else int(flat(given)[0])
    if not 1 <= size <= epoch:
        raise InputError(f"`minibatch_size` must be from 1 to the {epoch} trials of an epoch, not {size}")
    optimizer |= {"minibatch_size": size} | ({"epoch_size": epoch} if size > 1 else {})
    return size


def _order(epoch: int, trials: int) -> Any:
    """Each epoch's patterns, shuffled with NumPy's global generator as PsyNeuLink does it."""
    return np.concatenate([np.random.permutation(epoch) for _ in range(max(trials // epoch, 1))])
