"""Lets Python mode run a composition without changing its state."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

from psyneulink.core.globals.parameters import copy_parameter_value

from psyforge.bridge import private
from psyforge.bridge.convert import samples
from psyforge.bridge.convert.compositions import nested
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import own_type

# A run changes these parameters outside its own context.
# For example, some helper functions draw without a context.
_SHARED_PARAMETERS = ("execution_count", "num_executions", "random_state", "search_space")


@contextlib.contextmanager
def scratch_context(composition: Any, base: Reader) -> Iterator[Reader]:
    """A copy of an execution context, which leaves no trace."""
    scratch = Reader(f"psyforge check {uuid.uuid4()}")
    with contextlib.ExitStack() as undo:
        undo.callback(private.set_latest_context, composition, composition.most_recent_context)
        undo.callback(private.delete_context, composition, scratch.context)
        _keep_shared(composition, undo)
        for each in nested(composition):
            _copy_schedule(each, base.context.execution_id, scratch.context.execution_id)
        # An AutodiffComposition's `run` would not pass `base_context` on.
        private.copy_context(composition, scratch.context, base.context)
        yield scratch


def _keep_shared(composition: Any, undo: contextlib.ExitStack) -> None:
    owners: dict[Any, Any] = {}
    for root in (composition, *_samplers(composition)):
        owners |= root.all_dependent_parameters(filter_name=_SHARED_PARAMETERS)
    for values in (parameter.values for parameter in owners if None in parameter.values):
        undo.callback(values.update, {None: copy_parameter_value(values[None])})
    for owner in set(owners.values()):
        for name in vars(owner).keys() & private.SHARED_ATTRIBUTES:
            undo.callback(vars(owner).update, {name: vars(owner)[name]})


def _samplers(composition: Any) -> list[Any]:
    """The distributions that draw a controller's samples. No component owns them, so they are found apart."""
    searches = (getattr(each.controller, "function", None) for each in nested(composition))
    axes = (axis for search in searches for axis in getattr(search, "search_space", None) or ())
    drawers = (samples.sampler(axis) for axis in axes if samples.is_drawn(axis))
    return [drawer for drawer in drawers if own_type(drawer)]


def _copy_schedule(composition: Any, base: Any, scratch: Any) -> None:
    scheduler = composition.scheduler
    if base in scheduler.counts_total:
        private.start_counts(scheduler, scratch, base)
    # Absolute time needs this log, which only the default context is given.
    scheduler.execution_timestamps[scratch] = []
    waiting: list[Any] = [
        *scheduler.conditions.conditions_basic.values(),
        *scheduler.termination_conds.values(),
        *(getattr(node, "reset_stateful_function_when", None) for node in composition.nodes),
        composition.controller_condition,
    ]
    while waiting:
        condition = waiting.pop()
        waiting += getattr(condition, "args", ())
        if own_type(condition) == "NWhen":
            condition.satisfactions[scratch] = condition.satisfactions.get(base, 0)
