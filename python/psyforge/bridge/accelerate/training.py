"""`Composition.learn` on psyforge."""

from __future__ import annotations

import inspect
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import psyneulink as pnl
from psyneulink.core.compositions.composition import OptimizerParams

from psyforge.bridge import private
from psyforge.bridge.accelerate import feeds, mirrors
from psyforge.bridge.accelerate.calls import TRIAL_CALLBACKS, Call
from psyforge.bridge.accelerate.runs import Run
from psyforge.bridge.convert import learning
from psyforge.bridge.convert.model import prepare
from psyforge.bridge.mirror.changes import imprint
from psyforge.bridge.mirror.mirror import close_mirrors, mirror_of
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import Table, flat
from psyforge.errors import InputError, Unsupported

_HONOURED = ("targets", "epochs", "learning_rate", "randomize_minibatches")
# The composition has defaults for these.
_BATCHING = ("minibatch_size", "optimizations_per_minibatch")


def learn(call: Call) -> Any:
    """Runs the epochs with learning on, and returns the last trial's results."""
    last, epochs, epoch = None, call.arguments.get("epochs", 1), call.get("num_trials")
    targets = None if _is_function(call.get("inputs")) else call.get("targets")
    blocks = zip(
        _blocks(call.get("inputs")),
        itertools.repeat(None) if targets is None else _blocks(targets),
        epochs if isinstance(epochs, (list, tuple)) else itertools.repeat(epochs),
        strict=False,
    )
    is_lazy = any(map(_is_generator, (call.get("inputs"), targets)))
    # PsyNeuLink could not start again from a generator that has been read.
    call.has_begun = is_lazy
    for block in blocks:
        if call.interruption is None:
            call.has_begun = False
            try:
                # In Python mode too, the first block decides the length of an epoch for all.
                last, epoch = _train(call, *block, epoch)
            except Exception as error:
                if call.has_begun or not (call.may_fall_back and is_lazy):
                    call.has_begun |= is_lazy
                    raise
                call.interruption = error
            else:
                call.has_begun = True
                continue
        call.has_begun = True
        return _in_psyneulink(call, itertools.chain([block], blocks), epoch)
    return last


def _in_psyneulink(call: Call, blocks: Iterable[Any], epoch: int | None) -> Any:
    """Learns the remaining sets of patterns in Python mode."""
    close_mirrors(call.composition)
    last = None
    for inputs, targets, epochs in blocks:
        own = {"inputs": inputs, "targets": targets, "epochs": epochs, "num_trials": epoch}
        call.context.source = pnl.ContextFlags.COMMAND_LINE
        last = call.original(call.composition, **call.arguments | own | {"context": call.context})
        if epoch is None and isinstance(inputs, dict):
            mode = pnl.ExecutionMode.Python
            _, epoch = private.parse_learn_inputs(call.composition, inputs, targets, mode, call.context)
    return last


def _is_generator(given: Any) -> bool:
    return inspect.isgenerator(given) or inspect.isgeneratorfunction(given)


def _is_function(given: Any) -> bool:
    return callable(given) and not inspect.isgeneratorfunction(given)


def _blocks(given: Any) -> Iterable[Any]:
    """A generator yields sets of patterns, which are learnt one after another."""
    given = given() if inspect.isgeneratorfunction(given) else given
    return given if inspect.isgenerator(given) else [given]


def _asked(call: Call, pattern: Callable[[int], Any], epochs: int, epoch: int) -> Iterator[Any]:
    """The patterns that a function gives. In Python mode too, any error of its own only ends the epoch."""
    for _ in range(epochs):
        for number in range(epoch):
            try:
                parsed, _ = private.parse_learn_inputs(
                    call.composition, pattern(number), None, pnl.ExecutionMode.Python, call.context
                )
            except Exception:
                break
            yield parsed


def _check(call: Call, inputs: Any, targets: Any, batch: Any, repeats: Any) -> None:
    composition, is_autodiff = call.composition, learning.is_autodiff(call.composition)
    limits = {
        f"`learn` on {type(composition).__name__}": isinstance(composition, pnl.AutodiffComposition)
        and not is_autodiff,
        "`inputs` or `targets` that are not a dict, a generator of dicts or a function": not (
            (isinstance(inputs, dict) or _is_function(inputs)) and isinstance(targets, dict | None)
        ),
        "a function as `inputs`, with minibatches or in an AutodiffComposition,": _is_function(inputs)
        and (is_autodiff or batch != 1),
        "`optimizations_per_minibatch` in an AutodiffComposition": is_autodiff and repeats != 1,
        "a callback in an AutodiffComposition's `learn`": is_autodiff and any(map(call.get, TRIAL_CALLBACKS)),
        "a dict as `learning_rate` outside an AutodiffComposition": not is_autodiff
        and isinstance(call.get("learning_rate"), dict),
    }
    call.refuse_arguments(_HONOURED + _BATCHING)
    for feature in (feature for feature, found in limits.items() if found):
        call.refuse(feature)
    if call.findings:
        raise Unsupported(call.findings)


def _train(call: Call, inputs: Any, targets: Any, epochs: int, epoch: int | None) -> tuple[Any, int]:
    """Learns one set of patterns. Returns the last trial's results, and the length of an epoch."""
    composition, rate, reader = call.composition, call.get("learning_rate"), Reader(call.context.execution_id)
    is_autodiff = learning.is_autodiff(composition)
    batch, repeats = (
        reader.value(composition, name) if call.get(name) is None else call.get(name) for name in _BATCHING
    )
    _check(call, inputs, targets, batch, repeats)
    if is_autodiff or mirror_of(composition) is None or composition.needs_update_graph:
        learning.add_losses(composition, reader.context)
        prepare(composition)
        call.is_analysed = True
    mode = pnl.ExecutionMode.PyTorch if is_autodiff else pnl.ExecutionMode.Python
    parsed, patterns = private.parse_learn_inputs(composition, inputs, targets, mode, reader.context)
    epoch = patterns if epoch is None else epoch
    minibatch = _minibatch_size(batch, epoch)
    if minibatch > 1 and repeats != 1:
        raise InputError("`minibatch_size` and `optimizations_per_minibatch` cannot both be more than 1")

    def adapt(document: Table) -> None:
        # No minibatch spans two epochs.
        document.get("optimizer", {}).update(
            {"minibatch_size": minibatch} | ({"epoch_size": epoch} if minibatch > 1 else {})
        )
        if not is_autodiff and rate is not None:
            _replace_default_rates(composition, document, rate)

    # An optimiser's rates are in places that no mirror watches, so they are read for each call.
    call.adapt, call.learning = adapt, object() if is_autodiff else (imprint(rate), minibatch, epoch)
    composition.runtime_optimizer_params = {reader.context.execution_id: OptimizerParams(learning_rate=rate)}
    try:
        mirror = mirrors.enter(call)
    finally:
        composition.runtime_optimizer_params = {}
    epochs = composition.num_epochs = epochs if _is_function(inputs) else inputs.get("epochs", epochs)
    if call.is_python_mode and call.is_analysed:
        private.check_learning(composition, reader.context)
    if call.is_python_mode and not composition.learning_components:
        lack = "it has no learning components; it will be run but no learning will occur."
        warnings.warn(f"learn() method called on '{composition.name}', but {lack}", stacklevel=2)
    shuffling = np.random.get_state()
    try:
        if _is_function(inputs):
            feed: feeds.Feed = feeds.Source(call, _asked(call, inputs, epochs, epoch))
            trials = feed.trials
        else:
            order = _order(epoch, epoch * epochs) if call.get("randomize_minibatches") else np.arange(epoch)
            # Python mode presents only the first pattern of each minibatch.
            stride = 1 if is_autodiff else minibatch
            order = np.repeat(order.reshape(-1, epoch)[:, ::stride].ravel(), repeats)
            trials = epochs * len(range(0, epoch, stride)) * int(repeats)
            feed = feeds.Table(call, mirror.conversion, parsed, order)
        last = Run(call, mirror).through(feed, trials)
    except Exception:
        if not call.has_begun:
            np.random.set_state(shuffling)
        raise
    # PsyNeuLink keeps this argument for later calls.
    if call.get("optimizations_per_minibatch") is not None:
        reader.write(composition, "optimizations_per_minibatch", np.array(repeats))
    results = reader.value(composition, "results")
    reader.write(
        composition, "learning_results", results[max(len(results) - min(epoch // minibatch, trials), 0) :]
    )
    return last, epoch


def _replace_default_rates(composition: Any, document: Table, rate: Any) -> None:
    for node, table in zip(composition.nodes, document["nodes"], strict=True):
        if isinstance(node, pnl.LearningMechanism) and np.all(
            node.parameters.learning_rate.get() == node.defaults.learning_rate
        ):
            table["function"]["learning_rate"] = float(flat(rate)[0])


def _minibatch_size(given: Any, epoch: int) -> int:
    size = epoch if isinstance(given, str) and given == pnl.TRAINING_SET else int(flat(given)[0])
    if not 1 <= size <= epoch:
        raise InputError(f"`minibatch_size` must be from 1 to the {epoch} trials of an epoch, not {size}")
    return size


def _order(epoch: int, trials: int) -> Any:
    """Each epoch's patterns, shuffled with NumPy's global generator as PsyNeuLink does it."""
    return np.concatenate([np.random.permutation(epoch) for _ in range(max(trials // epoch, 1))])
