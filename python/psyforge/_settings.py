"""Where and how a model is compiled."""

from __future__ import annotations

from psyforge import _native
from psyforge._arguments import text, truth, whole


def settings(
    device: str,
    precision: str,
    threads: int | None,
    math: str,
    step_limit: int | None,
    lanes: int | None,
    shared_memory: bool,
    rng: str | None = None,
    seed: int | None = None,
) -> _native.Settings:
    """Checked, in the form that the native module reads."""
    return {
        "device": text("device", device),
        "precision": text("precision", precision),
        "math": text("math", math),
        "rng": None if rng is None else text("rng", rng),
        "seed": None if seed is None else whole("seed", seed),
        "step_limit": None if step_limit is None else whole("step_limit", step_limit, bits=32),
        "threads": None if threads is None else whole("threads", threads, bits=32),
        "lanes": None if lanes is None else whole("lanes", lanes, bits=32),
        "shared_memory": truth("shared_memory", shared_memory),
    }


def at_home(remote: _native.Settings, device: str) -> _native.Settings:
    """The same on another device, for a process that may lack the one they name."""
    return {**remote, "device": device, "threads": None, "lanes": None, "shared_memory": True}
