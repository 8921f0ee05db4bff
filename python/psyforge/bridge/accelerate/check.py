"""Runs PsyNeuLink's Python mode and psyforge side by side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.accelerate import run_inputs
from psyforge.bridge.accelerate.choice import in_psyneulink
from psyforge.bridge.accelerate.scratch import scratch_context
from psyforge.bridge.convert.compositions import Overrides
from psyforge.bridge.convert.model import convert_composition, latest_execution_id, prepare
from psyforge.bridge.reader import Reader
from psyforge.bridge.values import Floats, flat, spell
from psyforge.errors import Flagged


@dataclass(frozen=True, eq=False)
class Check:
    """How psyforge compares with PsyNeuLink. It is true if they agree, and prints as a sentence.

    Attributes:
        trials: How many trials were compared.
        trial: The first trial in which they differ. This and the rest are None if they agree.
        node: The path of the first node, in the order of the schedule, that differs in it.
        port: The name of its output port.
        expected: That port's value in PsyNeuLink.
        got: Its value in psyforge.
    """

    trials: int
    trial: int | None = None
    node: str | None = None
    port: str | None = None
    expected: Floats | None = None
    got: Floats | None = None

    def __bool__(self) -> bool:
        return self.trial is None

    def __str__(self) -> str:
        if self:
            return f"psyforge and PsyNeuLink agree on every port in {self.trials} trials"
        place = f"trial {self.trial}, node `{self.node}`, port `{self.port}`"
        return f"the first difference is in {place}: PsyNeuLink has {self.expected}, psyforge {self.got}"


def _scheduled_ports(composition: Any) -> list[Any]:
    nodes = [
        node
        for group in composition.scheduler.consideration_queue
        for node in sorted(group, key=lambda n: n.name)
    ]
    return [
        port
        for node in nodes
        for port in (_scheduled_ports(node) if isinstance(node, pnl.Composition) else node.output_ports)
    ]


def check(
    composition: Any,
    inputs: Any,
    trials: int | None = None,
    *,
    rtol: float = 1e-7,
    atol: float = 1e-9,
    **options: Any,
) -> Check:
    """Runs a composition in PsyNeuLink's Python mode and on psyforge, and finds the first difference.

    Both start from the composition's state, and neither changes it. Every output port of every node is
    compared at the end of each trial.

    Args:
        composition: The composition.
        inputs: As for `Composition.run`, but not a generator or a function.
        trials: As its `num_trials`.
        rtol: A number agrees if it is within `atol + rtol * abs(expected)`.
        atol: See `rtol`.
        options: For `Model.compile`, such as `device` and `precision`.

    Raises:
        Unsupported: The composition cannot be converted.
        Flagged: psyforge flags a trial before any differs.
    """
    prepare(composition)
    reader = Reader(latest_execution_id(composition))
    conversion = convert_composition(composition, reader, Overrides())
    # A storage mechanism's signals are only copies of matrices.
    ports = [
        port for port in _scheduled_ports(composition) if not isinstance(port.owner, pnl.EMStorageMechanism)
    ]
    paths = [reader.path_of(port) or () for port in ports]
    # The composition itself may have no output node.
    conversion.document["outputs"] = list(map(spell, paths))
    simulator = conversion.model_with_state().compile(**options)
    flagged = None
    try:
        run = simulator.run(
            run_inputs.rows(composition, conversion, inputs), trials, outputs=map(spell, paths)
        )
    except Flagged as error:
        if error.completed is None:
            raise
        run, flagged = error.completed, error

    expected = _python_mode(composition, reader, inputs, len(run.values), ports)
    for trial, (theirs, ours) in enumerate(zip(expected, run.results, strict=True)):
        for path, want, got in zip(paths, theirs, ours, strict=True):
            if want.shape != got.shape or not np.allclose(got, want, rtol=rtol, atol=atol):
                return Check(len(expected), trial, spell(path[:-1]), path[-1], want, got)
    if flagged is not None:
        raise flagged
    return Check(len(expected))


def _python_mode(
    composition: Any, base: Reader, inputs: Any, trials: int, ports: list[Any]
) -> list[list[Floats]]:
    """The ports' values after each trial, from a run in a copy of the context."""
    values: list[list[Floats]] = []
    with scratch_context(composition, base) as copy, in_psyneulink():
        composition.run(
            inputs,
            num_trials=trials,
            context=copy.context.execution_id,
            base_context=base.context,
            call_after_trial=lambda: values.append([flat(copy.value(port, "value")) for port in ports]),
        )
    return values
