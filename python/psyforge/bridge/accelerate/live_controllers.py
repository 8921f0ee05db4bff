"""A controller that psyforge cannot compile: PsyNeuLink runs it, and psyforge runs its simulations."""

from __future__ import annotations

import contextvars
import dataclasses
from typing import TYPE_CHECKING, Any

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.accelerate import feeds
from psyforge.bridge.mirror.mirror import mirror_of

if TYPE_CHECKING:
    from psyforge.bridge.accelerate.runs import Run

# The run whose controller is running.
_RUN: contextvars.ContextVar[Run | None] = contextvars.ContextVar("run", default=None)


def give_turn(run: Run, scale: Any, side: str) -> None:
    """Runs a live controller, if it is due on this side of a span of this time scale."""
    call, composition = run.call, run.call.composition
    if call.controller_refusal is None or composition.controller_time_scale is not scale:
        return
    run.follow()
    token, phase = _RUN.set(run), call.context.execution_phase
    try:
        with call.within_run():
            private.execute_controller(composition, side, call.context)
    finally:
        _RUN.reset(token)
        call.context.execution_phase = phase
        private.set_latest_contexts([composition], call.context)


def forget_simulations(run: Run) -> None:
    """Clears the records of a trial's simulations, unless the modeller keeps them."""
    composition = run.call.composition
    if run.call.controller_refusal is None or composition.parameters.retain_old_simulation_data.get():
        return
    for record in (
        composition.parameters.simulation_results,
        composition.controller.parameters.simulation_ids,
    ):
        if not record.retain_old_simulation_data:
            private.get_value(record, run.call.context).clear()


def is_simulation(composition: Any, context: Any) -> bool:
    """Whether a call of `run` is a live controller's simulation, which psyforge should serve."""
    run = _RUN.get()
    return (
        run is not None
        and composition is run.call.composition
        and bool(getattr(context, "runmode", 0) & pnl.ContextFlags.SIMULATION_MODE)
        and run.call.interruption is None
        and (mirror_of(composition) is run.mirror or run.follow())
    )


def simulate(arguments: dict[str, Any]) -> Any:
    """Runs a simulation in its own context, with the mirror of the run that it looks ahead for."""
    outer = _RUN.get()
    assert outer is not None
    call, mirror = dataclasses.replace(outer.call, arguments=arguments, is_single_trial=False), outer.mirror
    composition, context = call.composition, call.context
    context.source, context.composition = pnl.ContextFlags.COMPOSITION, composition
    mirror.show(context)
    try:
        with mirror.visiting(context):
            feed, trials = feeds.feed(call, mirror.conversion), call.get("num_trials")
            type(outer)(call, mirror).through(feed, feed.trials if trials is None else trials)
    finally:
        mirror.show(outer.call.context)
    # The controller may read `results` next.
    private.set_latest_contexts([composition], context)
    # A simulation that could not be followed has left a mirror of its own.
    if (left := mirror_of(composition)) is not None and left is not mirror:
        left.close()
    return composition.get_output_values(context)
