"""The inputs of a call, one trial at a time."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from psyforge.bridge import private
from psyforge.bridge.accelerate import run_inputs
from psyforge.bridge.accelerate.calls import Call
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.values import Floats


class Table:
    """Inputs that are all known at the start. They repeat, or are taken in an `order`, to fill the trials."""

    def __init__(self, call: Call, conversion: Conversion, inputs: Any, order: Any = None) -> None:
        self._call, self._inputs, self._order, self._trial = call, inputs, order, 0
        self._parsed: Any = None
        rows = run_inputs.rows(call.composition, conversion, inputs)
        self.all = rows if order is None else {node: own[order % len(own)] for node, own in rows.items()}
        self.trials = max(map(len, self.all.values()), default=1)

    def advance(self, trial: int) -> bool:
        """Moves to a trial. False if the inputs have ended."""
        self._trial = trial
        return True

    def rows(self, conversion: Conversion) -> dict[str, Floats]:
        """This trial's row for each node."""
        return {node: own[self._trial % len(own), None] for node, own in self.all.items()}

    def for_psyneulink(self) -> Any:
        """This trial's inputs as `execute` takes them."""
        call = self._call
        if not self.all:
            return None
        if self._parsed is None:
            self._parsed, _ = private.parse_run_inputs(call.composition, self._inputs, call.context)
        trial = self._trial if self._order is None else self._order[self._trial % len(self._order)]
        return private.parse_trial_inputs(call.composition, self._parsed, trial, call.context)


class Source:
    """A function or a generator. It may read the model, so it is asked for each trial only when due."""

    def __init__(self, call: Call, inputs: Any) -> None:
        self._call = call
        self._inputs = inputs() if inspect.isgeneratorfunction(inputs) else inputs
        self._given: Any = None
        self.trials = sys.maxsize if inspect.isgenerator(self._inputs) else 1

    def advance(self, trial: int) -> bool:
        try:
            self._given = next(self._inputs) if inspect.isgenerator(self._inputs) else self._inputs(trial)
        except StopIteration:
            return False
        return True

    def rows(self, conversion: Conversion) -> dict[str, Floats]:
        return {
            node: own[:1]
            for node, own in run_inputs.rows(self._call.composition, conversion, self._given).items()
        }

    def for_psyneulink(self) -> Any:
        return private.parse_trial_inputs(
            self._call.composition, lambda _: self._given, 0, self._call.context
        )


Feed = Table | Source


def feed(call: Call, conversion: Conversion) -> Feed:
    inputs = call.get("inputs")
    if not (callable(inputs) or inspect.isgenerator(inputs)):
        return Table(call, conversion, inputs)
    if inspect.isfunction(inputs) and not inspect.isgeneratorfunction(inputs):
        try:
            inspect.signature(inputs).bind(0)
        except TypeError:
            raise run_inputs.InputMismatch(
                "a function as `inputs` must take the number of the trial"
            ) from None
    return Source(call, inputs)
