"""A composition's compiled twin, which lasts from one call to the next.

A launch writes almost nothing back. It adds an entry to a journal, and every parameter and scheduler of the
model is *watched*. The first use of one runs its writers, which give it what it has missed. Only the objects
that were used can have been changed, so only those are compared before the next launch.
"""

from __future__ import annotations

import contextlib
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import psyneulink as pnl

from psyforge._progress import reporting
from psyforge._simulator import Simulator, engine_of
from psyforge.bridge import private
from psyforge.bridge.convert import predicates
from psyforge.bridge.convert.compositions import Overrides
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.mirror import changes, deliveries, differences, leftovers, logs, parts, schedules
from psyforge.bridge.mirror.journal import Entry, History, Launch, Writer, teams
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.mirror.watch import Watch
from psyforge.bridge.reader import Binding, holders
from psyforge.bridge.state import transfer
from psyforge.bridge.values import Floats, flat, own_type, spell
from psyforge.errors import Error, Flagged

if TYPE_CHECKING:
    from psyforge._native import RunAnswer

# Parameters that only record what has happened, unless a binding says that they are state.
_RECORDS = frozenset(
    """
    execution_count input_specification is_finished_flag learning_results num_executions results saved_samples
    saved_values simulation_ids simulation_results value variable
    """.split()  # noqa: SIM905
)
# The mirror that watches each mechanism and composition, by the object's identity.
_WATCHERS: weakref.WeakValueDictionary[int, Mirror] = weakref.WeakValueDictionary()


def mirror_of(composition: Any) -> Mirror | None:
    """The open mirror that has this composition as its outermost."""
    mirror = _WATCHERS.get(id(composition))
    return mirror if mirror is not None and mirror.scene.top is composition else None


def close_mirrors(composition: Any) -> None:
    """Closes every mirror that watches a part of a composition."""
    for part in parts.members(composition):
        if (mirror := _WATCHERS.get(id(part))) is not None:
            mirror.close()


class Mirror:
    """`key` says which calls it serves. The simulator must have the live objects' state."""

    def __init__(self, scene: Scene, simulator: Simulator, overrides: Overrides, key: Any) -> None:
        self.scene, self.simulator, self.key = scene, simulator, key
        self.conversion: Conversion = scene.conversion
        self._reader, self._engine = scene.reader, engine_of(simulator)
        # The context whose state the simulator has.
        self.context = scene.reader.context.execution_id
        self._components = parts.components(scene.top)
        self._schedulers = [overrides.scheduler, *(each.scheduler for each in scene.compositions[1:])]
        self._stated = self._stated_parameters()
        self._entries: list[Entry] = []
        self._histories: tuple[int, int, list[History]] = (0, 0, [])

        self._bindings: dict[int, list[Binding]] = defaultdict(list)
        self._all_writers = list(self._make_writers(overrides))
        self._prompt = [writer for writer in self._all_writers if not writer.holders]
        self._overflows = differences.overflow_checks(scene)
        self.conversion.require_support()
        self._probing = self._engine.probing(scene.probes.listed())
        self._teams = teams(self._all_writers)
        self._distinct_teams = list(dict.fromkeys(self._teams.values()))
        for binding in self._reader.bindings:
            for holder in binding.holders:
                self._bindings[id(holder)].append(binding)
        parameters = [each for own in self._components.values() for each in own]
        self._parameters = {id(each) for each in parameters}
        # What a live controller does to its own parameters is no change of the model.
        self._foreign = {
            id(each) for part in parts.own_parts(scene.live_controller) for each in self._components[part]
        }
        self._contexts = {context for each in parameters for context in each.values}
        # The contexts that have been run in, but that a parameter starts only when it is used.
        self._new_contexts: list[Any] = []
        self._opened: dict[int, int] = {}
        # The state from which a new context starts, while that is known.
        self._start: Any = None
        self._is_unused = False
        # Whether the simulator's state is still that of a simulation.
        self._has_other_state = False
        self._scheduler_imprints = {id(each): changes.scheduler_imprint(each) for each in self._schedulers}
        self._converted: list[Any] = [
            changes.Attributes(changes.conditions_within(self._stated_conditions())),
            changes.Constants(self._reader.translated),
        ]
        self.watch_conditions([])
        self._read_clocks(is_new=False)

        # Each object that has been used since the last launch, with its imprint from before that use.
        self._used: list[tuple[Any, Any]] = []
        self._unprinted: list[Any] = []
        self._depth = 0
        self._watch = Watch(self._on_use)
        held = (each for writer in self._all_writers for each in writer.holders)
        self._watched = list({id(each): each for each in (*parameters, *self._schedulers, *held)}.values())
        private.set_latest_contexts(list(self._components), scene.top.most_recent_context)
        self._structure = changes.Attributes(parts.structural(self._components))
        self._parts = parts.members(scene.top)
        _WATCHERS.update(dict.fromkeys(map(id, self._parts), self))
        for each in self._watched:
            self._watch.arm(each)

    def _make_writers(self, overrides: Overrides) -> Iterator[Writer]:
        """In the order in which those of one object run."""
        scene = self.scene
        searches = [each.controller for each in scene.compositions if hasattr(each.controller, "agent_rep")]
        # Such a search's simulations move the live counts and clocks, and the journal has no record of them.
        searches_live = any(not self._reader.value(each, "search_statefulness") for each in searches)
        # An optimiser trains without the scheduler, and is much faster if its kernel records nothing.
        is_journaled = not (scene.learns and "optimizer" in self.conversion.document)
        if is_journaled:
            for each, scheduler in zip(scene.compositions, self._schedulers, strict=True):
                yield schedules.scheduler_writer(
                    scene, each, scheduler, overrides.endings if each is scene.top else None
                )
                running = scene.mechanisms(each)
                for node in dict.fromkeys(
                    [*running, *(node for node in each.nodes if isinstance(node, pnl.Mechanism))]
                ):
                    yield schedules.count_writer(scene, each, node, runs=node in running)
        for binding in self._reader.bindings:
            if searches_live or not (binding.is_count and is_journaled):
                yield Writer(binding.holders, self._state_writer(binding))
        yield leftovers.of_results(scene)
        for each in scene.compositions if is_journaled else ():
            yield from leftovers.of_learning(scene, each) if scene.learns else ()
            yield from (
                writer
                for node in scene.mechanisms(each)
                for writer in leftovers.of_mechanism(scene, each, node)
            )
            yield from leftovers.of_interfaces(scene, each)
        is_plain = is_journaled and not searches_live and overrides.scheduler is scene.top.scheduler
        self._logs = logs.logs(scene, self._components, clocks_are_plain=is_plain)
        yield from self._logs
        if scene.pipeline is not None:
            delivered = logs.logs(
                scene, self._components, clocks_are_plain=is_plain, asked_by="delivery_condition"
            )
            self._logs = self._logs + delivered
            yield deliveries.writer(scene, delivered)

    def _state_writer(self, binding: Binding) -> Any:
        def write(history: History) -> None:
            if history.launches:
                binding.write(self.scene.states[history.context])

        return write

    def _stated_parameters(self) -> dict[int, str]:
        """The path of each parameter whose value went into the model as it is, and decided nothing else."""
        reader = self._reader
        once = (
            each for each in reader.stated if reader.reads[id(each[0]), each[1]] == 1 and each[1] != "seed"
        )
        return {id(holders(component, name)[0]): spell(path) for component, name, path in once}

    def _stated_conditions(self) -> Iterator[Any]:
        for each, scheduler in zip(self.scene.compositions, self._schedulers, strict=True):
            yield from (
                *scheduler.conditions.conditions_basic.values(),
                *scheduler.termination_conds.values(),
            )
            yield each.controller_condition
            yield from (getattr(node, "reset_stateful_function_when", None) for node in each.nodes)

    # The live objects catch up

    def _on_use(self, used: Any) -> None:
        team = self._teams.get(id(used))
        others = [each for each in team.holders if self._watch.disarm(each)] if team else []
        for each in (used, *others):
            self._unprinted.append(each)
            if self._opened.get(id(each), 0) < len(self._new_contexts) and id(each) in self._parameters:
                for context in self._new_contexts[self._opened.get(id(each), 0) :]:
                    private.open_context(each, context)
                self._opened[id(each)] = len(self._new_contexts)
        self._catch_up(team.writers if team else ())

    def _catch_up(self, writers: Iterable[Writer]) -> None:
        context, self._depth = self._reader.context, self._depth + 1
        outer = context.execution_id
        try:
            for writer in (each for each in writers if each.done < len(self._entries)):
                histories, writer.done = self._histories_from(writer.done), len(self._entries)
                for history in histories:
                    context.execution_id = history.context
                    writer.write(history)
        finally:
            context.execution_id, self._depth = outer, self._depth - 1
            # One writer can use and change many objects, none of which is the script's doing.
            if not self._depth:
                self._used += [(each, self._imprint(each)) for each in self._unprinted]
                self._unprinted.clear()

    def _histories_from(self, start: int) -> list[History]:
        if self._histories[:2] != (start, len(self._entries)):
            by_context: dict[Any, list[Entry]] = defaultdict(list)
            for entry in self._entries[start:]:
                by_context[entry.context].append(entry)
            self._histories = start, len(self._entries), [History(*each) for each in by_context.items()]
        return self._histories[2]

    def close(self) -> None:
        """Brings every live object up to date, and stops watching."""
        for part in self._parts:
            _WATCHERS.pop(id(part), None)
        # No imprint is needed any more.
        self._depth += 1
        for each in self._watched if self._new_contexts else ():
            vars(each)
        self._write_all()
        for each in self._watched:
            self._watch.disarm(each)

    def _write_all(self) -> None:
        self._catch_up(self._prompt)
        # `vars` is a use of a watched object, which runs the writers of its team.
        for team in self._distinct_teams:
            vars(team.holders[0])

    # The simulator catches up

    def _imprint(self, used: Any) -> Any:
        if id(used) not in self._parameters:
            return None
        own, is_state = vars(used), id(used) in self._bindings
        values = own["values"]
        options = [used.log_condition, used.delivery_condition, id(used.default_value), len(values)]
        if not is_state and (own["name"] in _RECORDS or used.read_only or id(used) in self._foreign):
            return options, None, None
        here = values.get(self.context if used.stateful else None)
        return options, changes.imprint(values.get(None)), changes.imprint(here, is_state=is_state)

    def watch_conditions(self, conditions: Iterable[Any]) -> None:
        """Watches a call's own conditions, which may only look like those that were converted."""
        # PsyNeuLink's scheduler tests them as they are, if it chooses the steps.
        found = [] if self.scene.is_stepped else changes.conditions_within(conditions)
        functions = (each.func for each in found if own_type(each) in predicates.KINDS)
        self._given: list[Any] = [changes.Attributes(found), changes.Constants(functions)] if found else []

    def follow(self, *, in_a_run: bool) -> bool:
        """Gives the simulator what a script has changed. False if the composition must be converted again.

        Within a run PsyNeuLink itself takes no notice of a changed graph, so that is not looked for.
        """
        if not all(each.are_unchanged() for each in [*self._converted, *self._given]):
            return False
        if not (in_a_run or self._structure.are_unchanged()):
            return False
        stale = {id(each): each for each in self._reader.bindings if self._has_other_state}
        clock_was_used = False
        try:
            for used, before in self._used:
                if before is None:
                    clock_was_used, is_changed = True, True
                    if id(used) in self._scheduler_imprints and (
                        changes.scheduler_imprint(used) != self._scheduler_imprints[id(used)]
                    ):
                        return False
                else:
                    now = self._imprint(used)
                    is_changed = now != before
                    if is_changed and not self._follow_parameter(used, before, now):
                        return False
                stale |= {id(each): each for each in self._bindings.get(id(used), ())} if is_changed else {}
            if clock_was_used:
                stale |= {id(each): each for each in self._reader.bindings if not each.holders}
                self._read_clocks(is_new=False)
            if stale:
                transfer.load_fields(self.simulator, stale.values(), self.scene.state)
        except Error:
            return False
        self._has_other_state = False
        self._rearm()
        return True

    def _follow_parameter(self, parameter: Any, before: Any, now: Any) -> bool:
        if now[0][:3] != before[0][:3]:
            return False
        if now[0][3] != before[0][3]:
            self._contexts.update(parameter.values)
        if now[1] != before[1]:
            self._start = None
        if id(parameter) in self._bindings and id(parameter) not in self._stated:
            return True
        if now[1] != before[1] and parameter.stateful and self.context is not None:
            return False
        if now[2] == before[2]:
            return True
        # A log of a parameter's port holds its base value as a constant.
        if id(parameter) not in self._stated or self._logs_constant(parameter):
            return False
        path, value = (
            self._stated[id(parameter)],
            parameter.values[self.context if parameter.stateful else None],
        )
        if (
            not isinstance(value, np.ndarray)
            or value.dtype.kind not in "fiu"
            or value.shape != _shape(before[2])
        ):
            return False
        if value.dtype.kind != "f" and parameter.name == "non_decision_time":
            return False
        self.set(path, value)
        return True

    def path_of(self, parameter: Any) -> str | None:
        """The path of a live parameter, if a new value of it needs no new conversion."""
        return self._stated.get(id(parameter))

    def set(self, path: str, value: Any) -> None:
        self.simulator.set(path, value.item() if value.size == 1 else value)
        self.conversion.changed[path] = flat(value)
        self._start = None

    @property
    def has_logs(self) -> bool:
        return bool(self._logs)

    def _logs_constant(self, parameter: Any) -> bool:
        return (
            bool(self._logs)
            and parameter.port is not None
            and bool(
                parameter.port.parameters.value.log_condition
                or parameter.port.parameters.value.delivery_condition
            )
        )

    def _rearm(self) -> None:
        for used, _ in self._used:
            self._watch.arm(used)
        self._used.clear()

    def reload_counts(self) -> None:
        """Gives the simulator the live counts, for a trial that is not counted as a run's first."""
        counts = [each for each in self._reader.bindings if each.is_count]
        transfer.load_fields(self.simulator, counts, self.scene.state)

    def _read_clocks(self, *, is_new: bool) -> None:
        # Whether trials have been run since the last run ended, as `execute` does.
        self.is_within_run: bool = not is_new and self._schedulers[0].get_clock(self.context).time.trial > 0
        if self._entries:
            self._catch_up(self._prompt)
            # Each log must catch up before its time is set, and a use of its parameter does that.
            for log in self._logs:
                vars(log.parameter)
        for log in self._logs:
            log.set_time(self.context, is_new=is_new)

    # Contexts

    def remember_start(self) -> None:
        """Notes that the simulator now has the state of a context which has just been started."""
        reader, self._is_unused = self._reader, True
        is_shared = reader.drawing_signals or any(not each.holders for each in reader.bindings)
        if not is_shared and not any(field[-1] == "num_executions_in_life" for field in self.scene.state):
            self._start = self._engine.snapshot()

    def open(self, context: Any) -> bool:
        """Moves to a context that has never been used, if that needs no reading of the live objects."""
        if self._start is None or context in self._contexts or context in self.scene.top.execution_ids:
            return False
        self._contexts.add(context)
        self.context = self._reader.context.execution_id = context
        self._read_clocks(is_new=True)
        self._rearm()
        self._new_contexts.append(pnl.Context(execution_id=context))
        self._engine.restore(self._start)
        self._is_unused = True
        return True

    @contextlib.contextmanager
    def visiting(self, context: Any) -> Iterator[None]:
        """Moves for a while to a simulation's context, which is a copy of the present one.

        PsyNeuLink may delete it next, so nothing is left to be written later.
        """
        self._write_all()
        # A search uses every parameter. Each is compared once, after the last simulation.
        home, used, self._used = self.context, self._used, []
        self._move(context.execution_id)
        transfer.load_fields(self.simulator, self._reader.bindings, self.scene.state)
        self._rearm()
        for team in self._distinct_teams:
            for each in team.holders:
                self._watch.arm(each)
        try:
            yield
        finally:
            if mirror_of(self.scene.top) is self:
                self._write_all()
                self._move(home)
                self._rearm()
                self._used, self._has_other_state = used, True
                self.scene.states.pop(context.execution_id, None)

    def _move(self, context: Any) -> None:
        """Goes to another context once all is written, and so forgets the journal."""
        self._entries.clear()
        self._histories = 0, 0, []
        for writer in self._all_writers:
            writer.done = 0
        self.context = self._reader.context.execution_id = context
        self._read_clocks(is_new=False)

    def show(self, context: Any) -> None:
        """Makes a context the one that attributes such as `value` show."""
        private.set_latest_contexts(self._components, context)
        self.scene.pipeline = context.rpc_pipeline

    # Launches

    def launch(
        self, rows: dict[str, Floats], trials: int | None, *, starts_run: bool
    ) -> tuple[RunAnswer, Launch]:
        """Runs trials, which `note` must then add to the journal. A flag leaves everything as it was."""
        with reporting(None if trials != 1 else False, self.scene.top.name, "trials") as on_progress:
            answer, recorded = self._engine.run_journaled(
                rows, trials, (self.scene.learns, starts_run), self._probing, on_progress
            )
        if answer["flag"] is not None:
            raise Flagged(*answer["flag"])
        return answer, Launch(rows, len(answer["values"]), *recorded)

    def note(self, entry: Entry) -> None:
        """Adds an entry to the journal, and closes the mirror if it cannot follow an earlier change."""
        is_current = entry.launch is not None or self.follow(in_a_run=True)
        self._rearm()
        entry.is_first, self._is_unused = self._is_unused, False
        self._entries.append(entry)
        self.is_within_run = not entry.ends_run and (self.is_within_run or entry.launch is not None)
        if entry.launch is not None:
            self.scene.states[self.context] = transfer.StoredState(
                self.scene.state.positions, self._engine.snapshot()
            )
            if self._prompt:
                self._catch_up(self._prompt)
            if self._overflows:
                self._overflows = [
                    check for check in self._overflows if not check(History(self.context, [entry]))
                ]
        if not is_current:
            self.close()


def _shape(imprint: Any) -> Any:
    return imprint[1] if isinstance(imprint, tuple) else None
