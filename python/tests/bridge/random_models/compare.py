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

from .compositions import build

AGREES, DIFFERS, FAILS, INVALID = "agrees", "differs", "fails on psyforge", "fails in PsyNeuLink"
PYTHON, COMPILED = pnl.ExecutionMode.Python, pnl.ExecutionMode.LLVMRun


def compare(seed, device="cpu"):
    """The verdict on the model with this seed, and its details."""
    with warnings.catch_warnings(), _sets_in_name_order():
        warnings.simplefilter("ignore")
        try:
            composition, inputs = build(seed)
            expected = _three_runs(composition, inputs, [PYTHON] * 3)
            _require_finite(expected)
        except Exception as error:
            return INVALID, _brief(error)
        try:
            difference = _first_difference(composition, inputs, expected, device)
        except Exception as error:
            return FAILS, _brief(error)
    return (DIFFERS, " ".join(difference.split())) if difference else (AGREES, "")


def _first_difference(composition, inputs, expected, device):
    if not (verdict := pf.check(composition, inputs[0], device=device)):
        return f"as built, {verdict}"
    with pf.accelerate(device=device):
        got = _three_runs(composition, inputs, [COMPILED, PYTHON, COMPILED])
    for name, theirs in expected.items():
        if theirs.shape != got[name].shape or not np.allclose(got[name], theirs, rtol=1e-7, atol=1e-9):
            return f"in mixed modes, {name} is {theirs} in PsyNeuLink and {got[name]} in psyforge"
    return None


def _three_runs(composition, inputs, modes):
    """What each run leaves, by name. The composition stays as it was built."""
    nodes = [*composition.nodes, *(node for node, _ in composition._get_nested_nodes())]
    mechanisms = [node for node in nodes if isinstance(node, pnl.Mechanism)]
    # A closed-form diffusion's value holds skews, of which neither side has seven digits at a small drift.
    parts = {
        each.name: each for each in mechanisms if not isinstance(each.function, pnl.DriftDiffusionAnalytical)
    }
    parts |= {port.full_name: port for each in mechanisms for port in each.output_ports}
    values = {}
    with scratch_context(composition, Reader(None)) as scratch:
        for run, mode in enumerate(modes):
            composition.run(inputs[run], context=scratch.context.execution_id, execution_mode=mode)
            for name, part in parts.items():
                values[f"{name} after run {run}"] = flat(scratch.value(part, "value"))
        return values | {"results": flat(scratch.value(composition, "results"))}


def _require_finite(values):
    for name, value in values.items():
        if not np.isfinite(value).all():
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
