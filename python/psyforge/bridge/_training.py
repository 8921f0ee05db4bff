"""`Composition.learn` in a compiled mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.compositions.composition import OptimizerParams

from psyforge.bridge import _inputs, _learning, _runs, _state
from psyforge.bridge._reader import Reader, Table, flat
from psyforge.bridge._session import Session
from psyforge.errors import InputError

_HONOURED = ("targets", "epochs", "learning_rate", "minibatch_size", "randomize_minibatches")


def learn(
    session: Session, originals: dict[str, Callable[..., Any]], composition: Any, arguments: dict[str, Any]
) -> Any:
    """Runs the epochs on psyforge with learning on, and returns the last trial's results."""
    inputs, is_autodiff = arguments.get("inputs"), _learning.is_autodiff(composition)
    others = {name: value for name, value in arguments.items() if name not in _HONOURED}
    findings = _runs.idle_arguments(originals["learn"], composition, others)
    limits = {
        f"`learn` on {type(composition).__name__}": isinstance(composition, pnl.AutodiffComposition)
        and not is_autodiff,
        "`inputs` or `targets` that are not a dict": not (
            isinstance(inputs, dict) and isinstance(arguments.get("targets") or {}, dict)
        ),
        "`minibatch_size` outside an AutodiffComposition": not is_autodiff
        and arguments.get("minibatch_size") not in (None, 1),
        "a dict as `learning_rate` outside an AutodiffComposition": not is_autodiff
        and isinstance(arguments.get("learning_rate"), dict),
    }
    findings += [
        (composition.name, f"{feature}, in a compiled mode,") for feature, found in limits.items() if found
    ]
    context = pnl.Context(execution_id=_runs.execution_id(composition, arguments))
    _learning.add_losses(composition, context)
    composition.runtime_optimizer_params = {
        context.execution_id: OptimizerParams(learning_rate=arguments.get("learning_rate"))
    }
    try:
        conversion, _ = _runs.prepare_run(originals["run"], composition, others, findings)
    finally:
        composition.runtime_optimizer_params = {}
    if not is_autodiff and arguments.get("learning_rate") is not None:
        _replace_default_rates(composition, conversion.document, arguments["learning_rate"])

    assert isinstance(inputs, dict)
    mode = pnl.ExecutionMode.PyTorch if is_autodiff else pnl.ExecutionMode.Python
    parsed, patterns = composition._parse_learn_targets_specs(
        inputs, arguments.get("targets"), mode, context, pnl.Context(execution_id=None)
    )
    epoch = patterns if arguments.get("num_trials") is None else arguments["num_trials"]
    minibatch = _minibatch_size(conversion.document, arguments.get("minibatch_size"), epoch)
    rows, trials = (
        _inputs.rows(composition, conversion, parsed, None),
        epoch * inputs.get("epochs", arguments.get("epochs", 1)),
    )
    order = _order(epoch, trials) if arguments.get("randomize_minibatches") else np.arange(epoch)
    rows = {node: values[order % len(values)] for node, values in rows.items()}
    results = _runs.run_trials(session, composition, conversion, rows, trials, learn=True)
    _lag_matrices(conversion.reader, composition)
    last = _runs.record(composition, conversion, results)
    conversion.reader.write(composition, "learning_results", results[len(results) - epoch // minibatch :])
    return last


def _lag_matrices(reader: Reader, composition: Any) -> None:
    """Python mode shows a change that came after a trial only once the projection is next used."""
    for node in composition.learning_components:
        if isinstance(node, pnl.LearningMechanism) and reader.value(node, "learning_enabled") == pnl.AFTER:
            for projection in (each for each in node.learned_projections if each.learnable):
                current, signal = (
                    _state.current_matrix(reader, projection),
                    reader.value(node.learning_signals[0], "value"),
                )
                change = (
                    signal.reshape(current.shape) if signal.size == current.size else np.diag(signal.ravel())
                )
                _state.write_matrix(reader, projection, current, shown=current - change)


def _replace_default_rates(composition: Any, document: Table, rate: Any) -> None:
    for node, table in zip(composition.nodes, document["nodes"], strict=True):
        if isinstance(node, pnl.LearningMechanism) and np.all(
            node.parameters.learning_rate.get() == node.defaults.learning_rate
        ):
            table["function"]["learning_rate"] = float(flat(rate)[0])


def _minibatch_size(document: Table, given: Any, epoch: int) -> int:
    """Settles the optimiser's minibatches, none of which spans two epochs."""
    optimizer = document.get("optimizer", {})
    size = int(epoch if given == pnl.TRAINING_SET else given or optimizer.get("minibatch_size", 1))
    if not 1 <= size <= epoch:
        raise InputError(f"`minibatch_size` must be from 1 to the {epoch} trials of an epoch, not {size}")
    optimizer |= {"minibatch_size": size} | ({"epoch_size": epoch} if size > 1 else {})
    return size


def _order(epoch: int, trials: int) -> Any:
    """Each epoch's patterns, shuffled with NumPy's global generator as PsyNeuLink does it."""
    return np.concatenate([np.random.permutation(epoch) for _ in range(max(trials // epoch, 1))])
