"""Converts the estimates of a controller, and ties the counter that their seeds come from."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import psyneulink as pnl

from psyforge.bridge._reader import Binding, Floats, Path, Reader, Table, spell
from psyforge.bridge._samples import samples


def has_seed_signal(controller: Any) -> bool:
    return bool(controller.output_ports[-1].name == pnl.RANDOMIZATION_CONTROL_SIGNAL)


def estimates(reader: Reader, live: Any, scope: Path) -> Table:
    """The fields of a controller whose last signal sets seeds."""
    path, count = (*scope, live.name), int(reader.value(live, "num_estimates"))
    policy = str(reader.value(live, "noise_stream_policy")).upper()
    seeds = [reader.paths.get(key) for key in map(_seed_key, live.random_variables)]
    stride = len(seeds) if policy == "INDEPENDENT" else 1
    space = reader.value(live.function, "search_space")
    first, following = spell((*path, "first_seed")), spell((*path, "next_seed"))

    def read() -> Table:
        return {first: [samples(space[-1])[0] // stride], following: [live._seed_counter]}

    reader.bindings.append(Binding(read, functools.partial(write_seeds, reader, live)))
    return {
        "num_estimates": count,
        "initial_seed": int(read()[first][0]),
        "same_seed_for_all_allocations": bool(reader.value(live, "same_seed_for_all_allocations")),
        "noise_stream_policy": policy,
        "random_variables": [spell(seed[len(scope) :]) if seed else "" for seed in seeds],
    }


def write_seeds(reader: Reader, live: Any, state: Mapping[str, Floats]) -> None:
    """Gives a controller the seeds that a simulator's next search would have."""
    if not reader.value(live, "same_seed_for_all_allocations"):
        live._seed_counter = int(state[spell((*(reader.path_of(live) or ()), "first_seed"))][0])
        reader.value(live.function, "search_space")[-1] = pnl.SampleIterator(
            live.gen_new_seed_sequence(reader.context)
        )


def _seed_key(variable: Any) -> tuple[int, str]:
    return id(variable.parameters.seed.port.source.final_source._owner._owner), "seed"
