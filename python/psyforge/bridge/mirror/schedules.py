"""Replays a journal into schedulers, their clocks, and the counts of mechanisms."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.mirror.journal import RUN_BEGINS, RUN_ENDS, History, Writer
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.reader import holders
from psyforge.bridge.state.counters import time_origin

_STEP, _PASS, _TRIAL, _RUN, _LIFE = (
    getattr(pnl.TimeScale, name) for name in ("TIME_STEP", "PASS", "TRIAL", "RUN", "LIFE")
)
_STEPS = "num_executions_before_finished"


def scheduler_writer(scene: Scene, composition: Any, scheduler: Any, endings: Any) -> Writer:
    """Fills in `execution_list`, the counts of calls and the clock."""
    is_top = composition is scene.top
    # PsyNeuLink's own scheduler does all but begin and end the run if it is driving.
    trials = None if scene.is_driven(composition) else _Trials(scene, composition, scheduler, endings)

    def write(history: History) -> None:
        private.start_counts(scheduler, history.context)
        events, start = history.events, 0
        for end in [*np.flatnonzero(events < 0).tolist(), len(events)]:
            if trials is not None and end > start:
                trials.replay(history.context, events[start:end])
            start = end + 1
            if is_top and end < len(events) and events[end] == RUN_BEGINS:
                private.restart_counts(scheduler, _RUN, history.context)
            elif is_top and end < len(events) and events[end] == RUN_ENDS:
                private.advance_clock(scheduler.get_clock(history.context), _RUN)

    return Writer([scheduler, *scheduler.clocks.values()], write)


class _Trials:
    """Replays whole trials of one composition."""

    def __init__(self, scene: Scene, composition: Any, scheduler: Any, endings: Any) -> None:
        self._scheduler, self._endings = scheduler, endings
        self._nodes = {scene.call(node): node for node in composition.nodes}
        self._step, self._pass, self._trial = scene.marks(composition)
        self._own = np.array([*self._nodes, self._step, self._pass, self._trial])
        self._is_timed = bool(scheduler.get_absolute_conditions(endings))
        # A time step's key is the sum of these over its events, which tells sets of nodes apart.
        self._keys = np.zeros(self._own.max() + 1, np.uint64)
        self._keys[list(self._nodes)] = np.random.default_rng(0).integers(
            2**64, size=len(self._nodes), dtype=np.uint64
        )

    def replay(self, context: Any, events: Any) -> None:
        events = events[np.isin(events, self._own)]
        if not len(events):
            return
        scheduler, steps = self._scheduler, self._time_steps(events)
        scheduler.execution_list[context] += steps
        ends = np.flatnonzero(events == self._trial)
        counts = [
            np.diff(np.cumsum(events == mark)[ends], prepend=0).tolist() for mark in (self._step, self._pass)
        ]
        if self._is_timed:
            self._tick(context, events)
        else:
            private.add_trials(scheduler.get_clock(context), *counts)

        trial = events[ends[-2] + 1 :] if len(ends) > 1 else events
        passes = np.flatnonzero(trial == self._pass)
        last_pass = trial[passes[-2] + 1 :] if len(passes) > 1 else trial
        totals = scheduler.counts_total[context]
        private.restart_counts(scheduler, _TRIAL, context)
        for scale, span in (
            (_LIFE, events),
            (_RUN, events),
            (_TRIAL, trial),
            (_PASS, last_pass),
            (_STEP, last_pass),
        ):
            calls = np.bincount(span, minlength=len(self._keys)).tolist()
            for event, node in self._nodes.items():
                totals[scale][node] += calls[event]
        scheduler.counts_useable[context] = self._unused_calls(trial)

    def _time_steps(self, events: Any) -> Iterator[set[Any]]:
        """The nodes of each time step. Steps that are alike share one set, which keeps a long run small."""
        ends = np.flatnonzero(events == self._step)
        keys = np.diff(np.cumsum(self._keys[events])[ends], prepend=np.uint64(0))
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        spans = (events[ends[at - 1] if at else 0 : ends[at]].tolist() for at in firsts)
        sets = [{self._nodes[event] for event in span if event in self._nodes} for span in spans]
        return map(sets.__getitem__, kinds.tolist())

    def _unused_calls(self, trial: Any) -> dict[Any, dict[Any, int]]:
        """For each node, its calls in a trial since the last call of each other node."""
        unused: dict[Any, dict[Any, int]] = {node: {} for node in self._nodes.values()}
        for event, owner in self._nodes.items():
            own = np.flatnonzero(trial == event)
            calls = np.bincount(trial[own[-1] if len(own) else 0 :], minlength=len(self._keys)).tolist()
            for other, node in self._nodes.items():
                unused[node][owner] = calls[other]
        return unused

    def _tick(self, context: Any, events: Any) -> None:
        """Advances a clock that keeps absolute time, which notes the time of each step."""
        scheduler, clock = self._scheduler, self._scheduler.get_clock(context)
        step = private.absolute_time_step(scheduler, self._endings)
        now = max(clock.time.absolute, time_origin(scheduler, self._endings)).to(step.units)
        whole = round(now.magnitude)
        clock.time.absolute = whole * step.units if whole == now.magnitude else now
        clock.time.absolute_interval, clock.time.absolute_enabled = step, True
        scales = {self._step: _STEP, self._pass: _PASS, self._trial: _TRIAL}
        for scale in (scales[event] for event in events.tolist() if event in scales):
            if scale is _STEP:
                scheduler.execution_timestamps.setdefault(context, []).append(copy.copy(clock.time))
            private.advance_clock(clock, scale)


def count_writer(scene: Scene, composition: Any, mechanism: Any, *, runs: bool) -> Writer:
    """Adds to `execution_count` and `num_executions`. One that never `runs` only has its counts cleared."""
    reader, call, loops = scene.reader, scene.call(mechanism), scene.loops(mechanism)
    # Nothing clears the counts of a controller, which is no node.
    is_node = mechanism is not composition.controller
    is_marked = is_node and not scene.is_driven(composition)
    _, pass_, trial = scene.marks(composition)
    takes_one_step = (*scene.path(mechanism), _STEPS) not in scene.state

    def write(history: History) -> None:
        # In Python mode a new context takes over the counts of the last one to run, and does not clear them.
        kept, is_first = mechanism.parameters.num_executions.values, history.entries[0].is_first
        if is_first and history.context is not None:
            kept[history.context] = copy.copy(kept[None])
        counts, calls = reader.value(mechanism, "num_executions"), history.positions(call)
        steps = history.records(call)[:, 0] if loops and len(calls) else np.full(len(calls), runs)
        # The position at which each count was last cleared.
        cleared = dict.fromkeys((_STEP, _PASS, _TRIAL, _RUN, _LIFE), -1)
        if is_node and composition is scene.top:
            cleared[_RUN] = history.positions(RUN_BEGINS)[is_first:].max(initial=-1)
        for longer, scale, mark in ((_RUN, _TRIAL, trial), (_TRIAL, _PASS, pass_)):
            ends = history.positions(mark) if is_marked else np.empty(0, int)
            cleared[scale] = max(cleared[longer], ends[-2] if len(ends) > 1 else len(ends) - 1)
        cleared[_STEP] = max(cleared[_PASS], calls.max(initial=-1) if is_node and runs else -1)
        for scale, position in cleared.items():
            before = private.time_in(counts, scale) if position < 0 else 0
            private.set_time_in(counts, scale, before + int(steps[calls >= position].sum()))
        if total := int(steps.sum()):
            reader.write(
                mechanism, "execution_count", np.array(reader.value(mechanism, "execution_count") + total)
            )
            kept[None] = counts
            if takes_one_step:
                reader.write(mechanism, _STEPS, np.array(1))

    return Writer(holders(mechanism, "num_executions", "execution_count", _STEPS), write)
