"""Converts scheduler conditions."""

from __future__ import annotations

from typing import Any

import psyneulink as pnl

from psyforge.bridge._reader import Path, Reader, Table, own_type, spell

# The conditions that take each list of arguments.
_ARGUMENTS = {
    "": "Always Never AtTrialStart",
    "condition": "Not",
    "*conditions": "All Any",
    "*nodes": "WhenFinishedAny WhenFinishedAll",
    "*nodes time_scale": "AllHaveRun",
    "node": "WhenFinished",
    "node n": "EveryNCalls",
    "node n time_scale": "BeforeNCalls AtNCalls AfterNCalls AfterCall",
    "n time_scale": """
        BeforeTimeStep AtTimeStep AfterNTimeSteps AfterTimeStep BeforePass AtPass AfterNPasses AfterPass
        EveryNPasses BeforeTrial AtTrial AfterNTrials AfterTrial
    """,
}
_FIELDS = {kind: fields.split() for fields, kinds in _ARGUMENTS.items() for kind in kinds.split()}
_SYNONYMS = {"And": "All", "Or": "Any"}


def time_scale_name(scale: Any) -> str:
    """Its name in PsyNeuLink; the member itself has graph-scheduler's."""
    return next(
        name
        for name in ("TIME_STEP", "PASS", "TRIAL", "RUN", "LIFE")
        if getattr(pnl.TimeScale, name) is scale
    )


def condition(reader: Reader, live: Any, nodes: list[Any], owner: Path) -> Table:
    """A condition over `nodes`, which belongs to the component at `owner`."""
    kind = own_type(live) or ""
    kind = _SYNONYMS.get(kind, kind)
    if kind not in _FIELDS:
        reader.refuse(owner, f"the condition {type(live).__name__}")
        return {"type": "Always"}

    def convert(argument: Any) -> Any:
        if isinstance(argument, pnl.Condition) or hasattr(argument, "is_satisfied"):
            return condition(reader, argument, nodes, owner)
        if not isinstance(argument, pnl.Component):
            return int(argument)
        if not any(argument is node for node in nodes):
            reader.refuse(owner, f"a condition on `{argument.name}`, which is in another composition,")
        return spell((argument.name,))

    arguments = [argument for argument in live.args if not isinstance(argument, pnl.TimeScale)]
    table: Table = {"type": kind}
    for field in _FIELDS[kind]:
        if field == "time_scale":
            table[field] = time_scale_name(time_scale(live))
        elif field.startswith("*"):
            table[field[1:]] = [convert(argument) for argument in arguments]
        else:
            table[field] = convert(arguments.pop(0))
    return table


def time_scale(live: Any) -> Any:
    # Each class keeps it somewhere else, and some only in the closure of their test.
    closure = [cell.cell_contents for cell in live.func.__closure__ or ()]
    places = [*live.args, *live.kwargs.values(), *closure, getattr(live, "time_scale", None)]
    return next(value for value in places if isinstance(value, pnl.TimeScale))


def after_all(parents: list[Any]) -> Table:
    """The condition that a node has by default."""
    calls = [
        {"type": "EveryNCalls", "node": spell((name,)), "n": 1} for name in sorted(p.name for p in parents)
    ]
    if not calls:
        return {"type": "Always"}
    return calls[0] if len(calls) == 1 else {"type": "All", "conditions": calls}
