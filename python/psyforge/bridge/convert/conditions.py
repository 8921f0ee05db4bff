"""Converts scheduler conditions."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.convert import predicates
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.counters import bind_calls_since, bind_satisfactions
from psyforge.bridge.state.parameters import bind_executions, bind_parameter
from psyforge.bridge.values import Path, Table, flat, own_type, spell, time_scale_name
from psyforge.errors import SimulationWarning

# The conditions that take each list of arguments.
_ARGUMENTS = {
    "": "Always Never AtTrialStart AtRunStart",
    "condition": "Not",
    "condition n": "NWhen",
    "*conditions": "All Any",
    "*nodes": "WhenFinishedAny WhenFinishedAll",
    "*nodes time_scale": "AllHaveRun",
    "*nodes n time_scale": "AfterNCallsCombined",
    "node": "WhenFinished JustRan",
    "n": "AtRun AfterNRuns AfterRun",
    "node n": "EveryNCalls",
    "node n time_scale": "BeforeNCalls AtNCalls AfterNCalls AfterCall",
    "n time_scale": """
        BeforeTimeStep AtTimeStep AfterNTimeSteps AfterTimeStep BeforePass AtPass AfterNPasses AfterPass
        EveryNPasses BeforeTrial AtTrial AfterNTrials AfterTrial
    """,
}
_FIELDS = {kind: fields.split() for fields, kinds in _ARGUMENTS.items() for kind in kinds.split()}
RESET = "reset_stateful_function_when"
_OF_COMPOSITION = ("termination", "run_termination", "controller_condition")
# Some conditions are built from graph-scheduler's own, which have its names for the time scales.
_SPANS = {
    "ConsiderationSetExecution": "TimeStep",
    "EnvironmentStateUpdate": "Trial",
    "EnvironmentSequence": "Run",
}
_SYNONYMS = {"And": "All", "Or": "Any", "AtTrialNStart": "All", "AtRunNStart": "All"}
# The times that each condition on absolute time can state, each with the option that makes it inclusive.
_TIMES: dict[str, dict[str, str | None]] = {
    "TimeInterval": {"repeat": None, "start": "start_inclusive", "end": "end_inclusive"},
    "TimeTermination": {"t": "inclusive"},
}


def condition(reader: Reader, live: Any, nodes: list[Any], owner: Path, field: str = "condition") -> Table:
    """A condition over `nodes`, which is a field of the component at `owner`."""
    scope = owner if field in _OF_COMPOSITION else owner[:-1]
    return _Place(reader, nodes, scope, owner, (*owner, field)).convert(live)


def schedule(reader: Reader, scheduler: Any, endings: Any, nodes: list[Any], path: Path) -> Table:
    """The fields of the composition at `path` that order its nodes, and end its trials and its runs."""
    table: Table = {
        "termination": condition(reader, endings[pnl.TimeScale.TRIAL], nodes, path, "termination")
    }
    if own_type(ending := endings[pnl.TimeScale.RUN]) != "Never":
        table["run_termination"] = condition(reader, ending, nodes, path, "run_termination")
    is_exact = scheduler.mode is pnl.SchedulingMode.EXACT_TIME
    timed = scheduler.get_absolute_conditions(endings).values()
    if timed and not any(
        each.absolute_intervals or (is_exact and each.absolute_fixed_points) for each in timed
    ):
        table["default_absolute_time_unit"] = _milliseconds(scheduler.default_absolute_time_unit)
    sets = [[spell((node.name,)) for node in group] for group in scheduler.consideration_queue]
    if is_exact:
        table["scheduling_mode"] = "EXACT_TIME"
        for part in (part for part in reader.order_dependent if part[: len(path)] == path != part):
            reader.refuse(part, "in exact time, a shared stream or a condition on an outer node")
    if _share_counts(scheduler):
        # The first node to be asked uses the count up.
        # That order differs between processes, so this one's is stated.
        return {"consideration_queue": sets} | table
    return table if is_exact else {"consideration_queue": list(map(sorted, sets))} | table


def _share_counts(scheduler: Any) -> bool:
    """Whether the conditions of several nodes read a count that one of them changes."""
    readers: dict[int, Any] = {}
    for node, whole in scheduler.conditions.conditions_basic.items():
        for part in _parts(whole):
            if own_type(part) == "EveryNCalls" and part.owner is not node:
                return True
            if own_type(part) == "NWhen" and readers.setdefault(id(part), node) is not node:
                return True
    return False


def _parts(live: Any) -> list[Any]:
    """A condition, and all that are within it."""
    inner = (each for each in live.args if hasattr(each, "is_satisfied"))
    return [live, *(part for each in inner for part in _parts(each))]


def _nested_names(reader: Reader, node: Any) -> set[str]:
    """The names of the nodes in the nested compositions around a node.

    They hide the same names further out.
    """
    holders = [each for each in node.compositions if reader.path_of(each)]
    return {name for each in holders for name in (*each.nodes.names, *_nested_names(reader, each))}


def _path(reader: Reader, node: Any) -> Path | None:
    """Where a node or a controller is in the model, though it may not be converted yet."""
    if (known := reader.path_of(node)) is not None:
        return known
    holders = [*getattr(node, "compositions", ())]
    controlled = getattr(node, "composition", None)
    if controlled is not None and controlled.controller is node:
        holders.append(controlled)
    paths = (_path(reader, holder) for holder in holders if node in holder.nodes or node is holder.controller)
    return next(((*path, node.name) for path in paths if path is not None), None)


@dataclass(frozen=True)
class _Place:
    """The place of a condition in the model, which decides how it names nodes."""

    reader: Reader
    nodes: list[Any]
    scope: Path
    owner: Path
    # What psyforge calls the condition, if it has state.
    path: Path

    def convert(self, live: Any) -> Table:
        kind = own_type(live) or ""
        for theirs, ours in _SPANS.items():
            kind = kind.replace(theirs, ours)
        kind = _SYNONYMS.get(kind, kind)
        if kind in _FIELDS:
            return {"type": kind} | self._arguments(live, kind) | self._sharing(live, kind)
        if kind in _TIMES and self.scope in self.reader.stopped_clocks:
            return self._at_a_standstill(live)
        if kind in _TIMES:
            return {"type": kind} | _times(live, _TIMES[kind]) | self._sharing(live, kind)
        if kind == "Threshold":
            return {"type": kind} | self._threshold(live)
        if kind in predicates.KINDS:
            return predicates.predicate(self.reader, live, self.nodes, self.scope, self.owner)
        self._refuse(f"the condition {type(live).__name__}")
        return {"type": "Always"}

    def _at_a_standstill(self, live: Any) -> Table:
        scheduler, execution_id = self.reader.stopped_clocks[self.scope], self.reader.context.execution_id
        answer = "Always" if live.is_satisfied(scheduler=scheduler, execution_id=execution_id) else "Never"
        message = f"`{spell(self.path)}` {answer.lower()} holds: no condition starts the clock that it reads"
        warnings.warn(message, SimulationWarning, stacklevel=2)
        return {"type": answer}

    def _refuse(self, feature: str) -> None:
        self.reader.refuse(self.owner, feature)

    def _inner(self, live: Any, name: str) -> Table:
        return replace(self, path=(*self.path, name)).convert(live)

    def _is_own(self, live: Any) -> bool:
        return any(live is node for node in self.nodes)

    def _sharing(self, live: Any, kind: str) -> Table:
        """The fields of a condition object that is in several places, and shares its count or its owner."""
        if kind == "NWhen":
            if (first := self.reader.path_of(live)) is not None:
                return {"count_of": spell(first)}
            bind_satisfactions(self.reader, live, self.path)
        if kind != "EveryNCalls" and (kind != "TimeInterval" or live.repeat is None):
            return {}
        # EveryNCalls and a repeating TimeInterval ask about their owner: the node that they were last given
        # to.
        if not self._is_own(live.owner):
            if kind == "EveryNCalls":
                self._refuse("an EveryNCalls that no node here owns, which fails in PsyNeuLink too,")
            return {}
        if self.path[: len(self.scope) + 2] == (*self.scope, live.owner.name, "condition"):
            return {}
        if kind == "EveryNCalls" and self._is_own(live.args[0]):
            bind_calls_since(self.reader, live.args[0], live.owner, self.scope)
        return {"owner": spell((live.owner.name,))}

    def _node(self, live: Any, kind: str) -> str:
        if self._is_own(live):
            return spell((live.name,))
        if not kind.startswith(("WhenFinished", "Threshold")):
            self._refuse(f"{kind} on `{live.name}`, whose calls PsyNeuLink does not count here either,")
        elif (path := _path(self.reader, live)) is None:
            self._refuse(f"a condition on `{live.name}`, which is not part of the model,")
        elif path[0] in _nested_names(self.reader, self.nodes[0]):
            self._refuse(f"a condition on `{spell(path)}`, where a nearer node is also named `{path[0]}`,")
        else:
            if path[: len(self.scope)] != self.scope:
                self.reader.order_dependent.append(self.scope)
            return spell(path)
        return spell((live.name,))

    def _arguments(self, live: Any, kind: str) -> Table:
        arguments = [argument for argument in live.args if not isinstance(argument, pnl.TimeScale)]
        table: Table = {}
        for field in _FIELDS[kind]:
            match field:
                case "time_scale":
                    table[field] = time_scale_name(time_scale(live))
                case "*conditions":
                    parts = [self._inner(each, str(at)) for at, each in enumerate(arguments)]
                    # PsyNeuLink fills in default conditions in the order of a set, which is chance.
                    is_default = all(each.get("type") == "EveryNCalls" for each in parts)
                    table["conditions"] = (
                        sorted(parts, key=lambda each: each["node"]) if is_default else parts
                    )
                case "*nodes":
                    table["nodes"] = [self._node(each, kind) for each in arguments]
                case "condition":
                    table[field] = self._inner(arguments.pop(0), field)
                case "node":
                    table[field] = self._node(arguments.pop(0), kind)
                case _:
                    table[field] = self._count(live.kwargs["n"] if "n" in live.kwargs else arguments.pop(0))
        return table

    def _count(self, n: Any) -> int:
        if n is None or not float(n).is_integer():
            self._refuse(f"a condition whose count is {n}")
            return 1
        return int(n)

    def _threshold(self, live: Any) -> Table:
        watched, name = live.dependency, live.parameter
        node = watched
        while not isinstance(node, (pnl.Mechanism, pnl.Composition)) and node.owner is not None:
            node = node.owner
        table: Table = {"node": self._node(node, "Threshold"), "comparator": live.comparator}
        table["threshold"] = np.array(live.threshold, dtype=float)
        if live.comparator in ("==", "!="):
            table |= {"atol": float(live.atol), "rtol": float(live.rtol)}

        place = _path(self.reader, node) or (*self.scope, node.name)
        if watched is node and name in ("num_executions", "execution_count"):
            return table | self._executions(node, place, name, live.indices)
        indices = () if live.indices is None else tuple(map(int, live.indices))
        if watched is node and name == "variable":
            bind_parameter(self.reader, node, name, (*place, name))
        if watched is node and name in ("value", "variable"):
            return table | {"parameter": name, "indices": indices}
        parts = [part for part in ("function", "integrator_function") if getattr(node, part, None) is watched]
        if isinstance(watched, pnl.OutputPort) and name == "value":
            table["parameter"] = watched.name
            if self._runs_beside(node, place):
                self._refuse(f"a threshold on a port of `{node.name}`, which runs in the same time step,")
        elif watched is node or parts:
            table["parameter"] = spell((*parts, name))
        else:
            self._refuse(f"a threshold on `{name}` of `{watched.name}`")
            return table
        value = self.reader.value(watched, name)
        # Python mode can wrap a port's value in one more dimension as it runs.
        if isinstance(watched, pnl.OutputPort) and len(indices) == 1:
            value = flat(value)
        positions = np.arange(np.size(value)).reshape(np.shape(value))[indices]
        return table | ({"indices": (positions.item(),)} if positions.size == 1 else {})

    def _runs_beside(self, node: Any, place: Path) -> bool:
        """Whether an outer node shares a time step with this composition, which then sees old values."""
        outer = place[:-1]
        if len(outer) >= len(self.scope) or self.scope[: len(outer)] != outer:
            return False
        holders = (each for each in node.compositions if self.reader.path_of(each) == outer)
        groups = (group for each in holders for group in each.scheduler.consideration_queue if node in group)
        return any(other.name == self.scope[len(outer)] for group in groups for other in group)

    def _executions(self, node: Any, place: Path, name: str, scale: Any) -> Table:
        if name == "num_executions" and not isinstance(scale, pnl.TimeScale):
            self._refuse("a threshold on `num_executions` without a time scale")
            return {}
        if name == "execution_count" and any(each.controller is not None for each in node.compositions):
            self._refuse("a threshold on `execution_count`, which a controller's simulations would add to,")
        scale = scale if name == "num_executions" else pnl.TimeScale.LIFE
        bind_executions(self.reader, node, place, name, scale)
        return {"parameter": name} | (
            {"time_scale": time_scale_name(scale)} if name == "num_executions" else {}
        )


def _times(live: Any, inclusive: dict[str, str | None]) -> Table:
    stated = [name for name in inclusive if getattr(live, name) is not None]
    return {name: _milliseconds(getattr(live, name)) for name in stated} | {
        option: bool(getattr(live, option)) for name in stated if (option := inclusive[name])
    }


def _milliseconds(time: Any) -> int | tuple[float]:
    """A time as an int or a tuple.

    A session takes a bare float for a parameter, and would not recompile for it.
    """
    number = float(time.to("ms").magnitude)
    return int(number) if number.is_integer() else (number,)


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


def access(reader: Reader, live: Any, nodes: list[Any], path: Path) -> Table:
    """The field `access_condition` of a mechanism that has one."""
    stated = getattr(live, "access_condition", None)
    return (
        {}
        if stated is None
        else {"access_condition": condition(reader, stated, nodes, path, "access_condition")}
    )
