"""Converts a controller's `num_estimates`, and ties the counter from which each estimate takes its seeds."""

from __future__ import annotations

import functools
from typing import Any

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert.samples import samples
from psyforge.bridge.reader import Binding, LiveState, Reader, State
from psyforge.bridge.values import Path, Table, spell


def has_seed_signal(controller: Any) -> bool:
    return bool(controller.output_ports[-1].name == pnl.RANDOMIZATION_CONTROL_SIGNAL)


def estimates(reader: Reader, live: Any, scope: Path) -> Table:
    """The fields of a controller whose last signal sets seeds."""
    path, count = (*scope, live.name), int(reader.value(live, "num_estimates"))
    # The releases without this option give all components the same seed.
    has_policy = hasattr(live.parameters, "noise_stream_policy")
    policy = str(reader.value(live, "noise_stream_policy")).upper() if has_policy else "SHARED_SEED"
    seeds = [reader.paths.get(key) for key in map(_seed_key, live.random_variables)]
    stride = len(seeds) if policy == "INDEPENDENT" else 1
    space = reader.value(live.function, "search_space")
    first, following = (*path, "first_seed"), (*path, "next_seed")

    def read() -> LiveState:
        return {first: [samples(space[-1])[0] // stride], following: [private.seed_counter(live)]}

    reader.bindings.append(Binding([first, following], read, functools.partial(write_seeds, reader, live)))
    return {
        "num_estimates": count,
        "initial_seed": int(read()[first][0]),
        "same_seed_for_all_allocations": bool(reader.value(live, "same_seed_for_all_allocations")),
        "noise_stream_policy": policy,
        "random_variables": [spell(seed[len(scope) :]) if seed else "" for seed in seeds],
    }


def write_seeds(reader: Reader, live: Any, state: State) -> None:
    """Gives a controller the seeds that a simulator's next search would have."""
    if not reader.value(live, "same_seed_for_all_allocations"):
        private.set_seed_counter(live, int(state[(*(reader.path_of(live) or ()), "first_seed")][0]))
        reader.value(live.function, "search_space")[-1] = pnl.SampleIterator(
            live.gen_new_seed_sequence(reader.context)
        )


def _seed_key(variable: Any) -> tuple[int, str]:
    component, _ = private.modulated_parameter(variable.parameters.seed.port)
    return id(component), "seed"
