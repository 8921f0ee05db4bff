"""Lets Python mode run a composition without moving it on."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

from psyneulink.core.globals.parameters import copy_parameter_value

from psyforge.bridge import _samples
from psyforge.bridge._compositions import nested
from psyforge.bridge._reader import Reader, own_type

# A run moves these on outside its context. Some helpers draw without one.
_SHARED_PARAMETERS = ("execution_count", "random_state", "search_space")
_SHARED_ATTRIBUTES = ("_memory", "_seed_counter")


@contextlib.contextmanager
def scratch_context(composition: Any, base: Reader) -> Iterator[Reader]:
    """A copy of an execution context, which leaves no trace."""
    scratch = Reader(f"psyforge check {uuid.uuid4()}")
    with contextlib.ExitStack() as undo:
        undo.callback(composition._propagate_most_recent_context, composition.most_recent_context)
        undo.callback(composition._delete_contexts, scratch.context, check_simulation_storage=True)
        _keep_shared(composition, undo)
        for each in nested(composition):
            _copy_schedule(each, base.context.execution_id, scratch.context.execution_id)
        # An AutodiffComposition's `run` would not pass `base_context` on.
        composition._initialize_from_context(scratch.context, base.context, override=True)
        yield scratch


def _keep_shared(composition: Any, undo: contextlib.ExitStack) -> None:
    owners: dict[Any, Any] = {}
    for root in (composition, *_samplers(composition)):
        owners |= root.all_dependent_parameters(filter_name=_SHARED_PARAMETERS)
    for values in (parameter.values for parameter in owners if None in parameter.values):
        undo.callback(values.update, {None: copy_parameter_value(values[None])})
    for owner in set(owners.values()):
        for name in vars(owner).keys() & _SHARED_ATTRIBUTES:
            undo.callback(vars(owner).update, {name: vars(owner)[name]})


def _samplers(composition: Any) -> list[Any]:
    """The distributions that draw a controller's samples. They belong to nothing."""
    searches = (getattr(each.controller, "function", None) for each in nested(composition))
    axes = (axis for search in searches for axis in getattr(search, "search_space", None) or ())
    drawers = (_samples.sampler(axis) for axis in axes if _samples.is_drawn(axis))
    return [drawer for drawer in drawers if own_type(drawer)]


def _copy_schedule(composition: Any, base: Any, scratch: Any) -> None:
    scheduler = composition.scheduler
    if base in scheduler.counts_total:
        scheduler._init_counts(scratch, base)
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
