"""`Composition.run` and `Composition.execute` on psyforge."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import psyneulink as pnl
from psyneulink.core.globals.parameters import copy_parameter_value
from psyneulink.core.globals.utilities import call_with_pruned_args

from psyforge._results import ControllerRecord, warn
from psyforge.bridge import private
from psyforge.bridge.accelerate import feeds, live_controllers, mirrors, run_inputs, searches, time_steps
from psyforge.bridge.accelerate.calls import STEP_CALLBACKS, TRIAL_CALLBACKS, Call
from psyforge.bridge.mirror.journal import Entry
from psyforge.bridge.mirror.mirror import Mirror, close_mirrors, mirror_of
from psyforge.bridge.values import Floats, own_type, spell, wrapped_like
from psyforge.errors import Error, Flagged, InputError, Unsupported

if TYPE_CHECKING:
    from psyforge._native import RunAnswer

_EXECUTE = pnl.Composition.execute


def run(call: Call) -> Any:
    """Runs the trials, and returns the last one's results."""
    trials = call.get("num_trials")
    if trials is not None and trials < 0:
        raise InputError(f"`num_trials` must be at least 0, not {trials}")
    if not call.composition.nodes:
        return None
    call.refuse_arguments()
    mirror = mirrors.enter(call)
    feed = feeds.feed(call, mirror.conversion)
    call.composition.num_trials = trials
    return Run(call, mirror).through(feed, feed.trials if trials is None else trials)


def execute(call: Call) -> Any:
    """Runs one trial, which is part of no run and adds nothing to `results`."""
    call.is_single_trial = True
    call.refuse_arguments()
    mirror, given = mirrors.enter(call), call.get("inputs")
    inputs = given and {
        node: [own] for node, own in private.parse_execute_inputs(call.composition, given).items()
    }
    run = Run(call, mirror)
    run.require_whole_trials()
    return run.trial(feeds.Table(call, mirror.conversion, inputs or {}))


class Run:
    """The trials of one call. They are one launch if no Python code comes between them."""

    def __init__(self, call: Call, mirror: Mirror) -> None:
        self.call, self.mirror = call, mirror
        self._context = call.context.execution_id
        # Python mode begins a run where the clock stands, which is past trial 0 after a call of `execute`.
        self._is_counted = call.is_single_trial or mirror.is_within_run
        self._starts_run = not self._is_counted

    def through(self, feed: feeds.Feed, trials: int) -> Any:
        call, mirror = self.call, self.mirror
        has_code = mirror.scene.is_stepped or any(map(call.get, TRIAL_CALLBACKS))
        if isinstance(feed, feeds.Table) and not has_code and not self._is_counted and trials and feed.trials:
            self._reset_at_start()
            answer, launch = self._launch(feed.all, trials)
            call.has_begun = True
            entry = Entry(self._context, True, launch, self.results(answer), True)
            self._note(entry)
            self.publish(answer)
            return entry.results[-1].copy() if entry.results is not None and len(entry.results) else None

        self.require_whole_trials()
        if mirror.scene.is_stepped:
            time_steps.check(call, mirror)
        self._reset_at_start()
        call.has_begun, last = True, None
        self._note(Entry(self._context, begins_run=True))
        for trial in range(trials if feed.trials else 0):
            self.call_back("call_before_trial")
            if self._has_ended() or not feed.advance(trial):
                break
            last = self.trial(feed)
            self.call_back("call_after_trial")
        else:
            # Python mode learns from a generator, whose end it finds only after this callback.
            if call.learning is not None:
                self.call_back("call_before_trial")
        live_controllers.give_turn(self, pnl.TimeScale.RUN, pnl.AFTER)
        self._note(Entry(self._context, ends_run=True))
        return last

    def require_whole_trials(self) -> None:
        """Refuses a controller that needs to know where the run ends, which no single launch does."""
        top, reader = self.call.composition, self.mirror.scene.reader
        if top.controller is None or self.call.controller_refusal is not None:
            return
        is_last = top.controller_time_scale is pnl.TimeScale.RUN and top.controller_mode == pnl.AFTER
        if is_last or (
            hasattr(top.controller, "agent_rep") and not reader.peek(top.controller, "search_statefulness")
        ):
            feature = (
                "running after the run, or without `search_statefulness`, where trials run one at a time,"
            )
            raise Unsupported([(top.controller.name, feature)])

    def _reset_at_start(self) -> None:
        call = self.call
        if call.get("initialize_cycle_values") is not None:
            values = call.get("initialize_cycle_values")
            call.composition.initialize(values=values, include_unspecified_nodes=False, context=call.context)
        for node in call.get("reset_stateful_functions_to") or ():
            if isinstance(call.reset_condition(node), pnl.Never):
                time_steps.reset(call, node)

    def call_back(self, name: str) -> None:
        if callback := self.call.get(name):
            call_with_pruned_args(callback, context=self.call.context)

    def _has_ended(self) -> bool:
        """Tests the run's termination condition before a trial, as Python mode does."""
        call = self.call
        ending = call.endings[pnl.TimeScale.RUN]
        return own_type(ending) != "Never" and bool(
            ending.is_satisfied(scheduler=call.scheduler, context=call.context)
        )

    def trial(self, feed: feeds.Feed) -> Any:
        """Runs one trial, and gives its results. PsyNeuLink takes over from one that psyforge cannot run."""
        call = self.call
        if call.interruption is None:
            try:
                if not self.current().scene.is_stepped:
                    answer, launch = self._launch(feed.rows(self.mirror.conversion), 1)
            except Error as error:
                if not (call.may_fall_back and call.has_begun):
                    raise
                call.interruption = error
        if call.interruption is not None:
            return self._in_psyneulink(feed)
        if self.mirror.scene.is_stepped:
            results = time_steps.trial(self, feed)
            self._note(Entry(self._context, results=None if call.is_single_trial else results))
        else:
            call.has_begun, results = True, self.results(answer)
            self._note(Entry(self._context, launch=launch, results=None if call.is_single_trial else results))
            self.publish(answer)
        return results[0].copy() if len(results) else None

    def follow(self) -> bool:
        """Brings the mirror up to date. If that cannot be done, PsyNeuLink runs the rest of the call."""
        if self.call.interruption is None:
            try:
                self.current()
            except Error as error:
                self.call.interruption = error
        return self.call.interruption is None

    def current(self) -> Mirror:
        """The mirror, with all that callbacks have changed."""
        mirror = self.mirror
        is_open = mirror_of(self.call.composition) is mirror and mirror.context == self._context
        if not (is_open and mirror.follow(in_a_run=True)):
            self.mirror = mirrors.convert(self.call)
        return self.mirror

    def _launch(self, rows: dict[str, Floats], trials: int) -> Any:
        starts_run = self._starts_run
        if self._is_counted:
            self.current().reload_counts()
        try:
            launched = self.current().launch(rows, trials, starts_run=starts_run)
        except Flagged as flag:
            # A memory's room was settled by what it held when it was converted.
            if flag.kind != "memory":
                raise
            self.mirror = mirrors.convert(self.call)
            launched = self.mirror.launch(rows, trials, starts_run=starts_run)
        self._is_counted = self._starts_run = False
        return launched

    def results(self, answer: RunAnswer) -> Any:
        columns = answer["columns"].values() if self.mirror.conversion.has_outputs else ()
        results = run_inputs.by_trial_and_port(answer["values"], [end - start for start, end in columns])
        return (
            results
            if self.mirror.scene.output_like is None
            else wrapped_like(self.mirror.scene.output_like, results)
        )

    def _note(self, entry: Entry) -> None:
        mirror = mirror_of(self.call.composition)
        if mirror is None or mirror.context != self._context:
            _note_in_psyneulink(self.call, entry)
        else:
            mirror.note(entry)

    def publish(self, answer: RunAnswer) -> None:
        """Gives a launch's warnings, and what its controllers have found."""
        call, mirror = self.call, self.mirror
        # A node without inputs gets its default in silence in Python mode.
        warn(
            each for each in answer["warnings"] if not (call.is_python_mode and "was given no input" in each)
        )
        for record in answer["controllers"] if len(answer["values"]) else ():
            controllers = (
                each.controller for each in mirror.scene.compositions if each.controller is not None
            )
            controller = next(
                each for each in controllers if spell(mirror.scene.path(each)) == record["name"]
            )
            if controller is not mirror.scene.live_controller:
                searches.publish(mirror.scene.reader, controller, ControllerRecord(**record))

    def _in_psyneulink(self, feed: feeds.Feed) -> Any:
        call = self.call
        close_mirrors(call.composition)
        names = (*STEP_CALLBACKS, "termination_processing", "reset_stateful_functions_to", "runtime_params")
        with call.within_run():
            options = {name: call.get(name) for name in names} | {"skip_initialization": True}
            inputs = feed.for_psyneulink()
            output = _EXECUTE(
                call.composition, inputs, scheduler=call.scheduler, context=call.context, **options
            )
        results = pnl.convert_to_np_array([copy_parameter_value(output)])
        _note_in_psyneulink(call, Entry(self._context, results=results))
        return results[0]


def _note_in_psyneulink(call: Call, entry: Entry) -> None:
    """Does what a journal's writers would, for a composition that has no mirror in the call's context."""
    if entry.results is not None:
        results = call.composition.parameters.results
        earlier = private.get_value(results, call.context)
        private.set_value(
            results,
            pnl.convert_to_np_array([*(() if earlier is None else earlier), *entry.results]),
            call.context,
        )
    if entry.ends_run:
        private.advance_clock(call.scheduler.get_clock(call.context), pnl.TimeScale.RUN)
