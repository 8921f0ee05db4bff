"""Runs one random model both ways."""

import contextlib
import warnings
from unittest import mock

import graph_scheduler
import numpy as np
import psyneulink as pnl

import psyforge as pf
from psyforge.bridge.accelerate.scratch import scratch_context
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import flat

from . import readings
from .compositions import build

AGREES, DIFFERS, FAILS, INVALID = "agrees", "differs", "fails on psyforge", "fails in PsyNeuLink"
PYTHON, COMPILED = pnl.ExecutionMode.Python, pnl.ExecutionMode.LLVMRun


def compare(seed, device="cpu"):
    """The verdict on the model with this seed, and its details."""
    with warnings.catch_warnings(), _sets_in_name_order():
        warnings.simplefilter("ignore")
        try:
            composition, inputs = build(seed)
            _switch_on_logs(composition)
            expected = _four_runs(composition, inputs, [PYTHON] * 4)
            _require_finite(expected)
        except Exception as error:
            return INVALID, _brief(error)
        try:
            difference = _first_difference(composition, inputs, expected, device)
        except Exception as error:
            return FAILS, _brief(error)
    return (DIFFERS, " ".join(difference.split())) if difference else (AGREES, "")


def _switch_on_logs(composition):
    """Logs the values of mechanisms and ports, but for those that the manual says are not compiled."""
    if any(
        not getattr(each.controller, "search_statefulness", True)
        for each in readings.compositions(composition)
    ):
        return
    for node in readings.mechanisms(composition):
        is_reset = not isinstance(node.reset_stateful_function_when, pnl.Never)
        resets_itself = "reset" in node.parameter_ports.names and (
            np.any(node.parameters.reset.get()) or node.parameter_ports["reset"].mod_afferents
        )
        if not (
            resets_itself
            or isinstance(node, pnl.LearningMechanism)
            or (is_reset and node not in composition.nodes)
        ):
            for part in (
                node,
                *node.output_ports,
                *(node.input_ports if _has_plain_inputs(node, composition) else ()),
            ):
                part.parameters.value.log_condition = pnl.LogCondition.EXECUTION


def _has_plain_inputs(node, composition):
    return node in composition.nodes and not getattr(node, "has_recurrent_input_port", False)


def _first_difference(composition, inputs, expected, device):
    if not (verdict := pf.check(composition, inputs[0], device=device)):
        return f"as built, {verdict}"
    with pf.accelerate(device=device, when="asked", report=False):
        got = _four_runs(composition, inputs, [COMPILED, PYTHON, COMPILED, COMPILED])
    difference = readings.first_difference(expected, got)
    return difference and f"in mixed modes, {difference}"


def _four_runs(composition, inputs, modes):
    """What each run leaves, by name. The composition stays as it was built.

    Nothing is read after the third, so the fourth starts from what the device has kept.
    """
    values = {}
    with scratch_context(composition, Reader(None)) as scratch:
        for run, mode in enumerate(modes):
            composition.run(inputs[run % 3], context=scratch.context.execution_id, execution_mode=mode)
            if run != 2:
                found = readings.read(composition, scratch.context.execution_id)
                values |= {f"after run {run}, {name}": value for name, value in found.items()}
    return values


def _require_finite(values):
    for name, value in values.items():
        if name.endswith((": value", "results")) and not np.isfinite(flat(value)).all():
            raise FloatingPointError(f"{name} is not finite")


class _NamedSet(set):
    def __iter__(self):
        return iter(sorted(super().__iter__(), key=lambda node: node.name))


@contextlib.contextmanager
def _sets_in_name_order():
    """PsyNeuLink tests a set's conditions in the order of their nodes' addresses, which is chance."""
    unordered = graph_scheduler.scheduler._build_consideration_queue
    with mock.patch.object(
        graph_scheduler.scheduler,
        "_build_consideration_queue",
        lambda graph: [_NamedSet(nodes) for nodes in unordered(graph)],
    ):
        yield


def _brief(error):
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
