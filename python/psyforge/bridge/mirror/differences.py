"""Says so, once, when a run meets a case in which psyforge differs from PsyNeuLink on purpose."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge._results import warn
from psyforge.bridge.mirror.journal import History
from psyforge.bridge.mirror.scene import Scene
from psyforge.bridge.values import spell

# PsyNeuLink changes formula once the exponential of minus this would no longer be a normal double.
_MOST_EXPONENT = -np.log(np.finfo(float).tiny)
_WARNED: weakref.WeakSet[Any] = weakref.WeakSet()


def overflow_checks(scene: Scene) -> list[Callable[[History], bool]]:
    """For each closed-form diffusion, a check that warns if PsyNeuLink's formula would have overflowed."""
    mechanisms = (node for each in scene.compositions for node in scene.mechanisms(each))
    analytic = (node for node in mechanisms if isinstance(node.function, pnl.DriftDiffusionAnalytical))
    return [_overflow_check(scene, node) for node in analytic if node not in _WARNED]


def _overflow_check(scene: Scene, mechanism: Any) -> Callable[[History], bool]:
    path = scene.path(mechanism)
    names = ("drift_rate", "threshold", "noise")
    probes = [scene.probes.add("arrival", path, "parameter", (*path, "function", name)) for name in names]
    probes.append(scene.probes.add("arrival", path, "input"))

    def check(history: History) -> bool:
        if not len(history.positions(probes[0])):
            return False
        rate, threshold, noise, given = map(history.records, probes)
        drift = rate * (given if given.shape[1] == 1 else given[:, :1] - given[:, 1:2])
        if not np.any(2 * threshold * np.abs(drift) > _MOST_EXPONENT * noise**2):
            return False
        _WARNED.add(mechanism)
        cause = f"the drift of `{spell(path)}` is so strong that PsyNeuLink's formula overflows"
        warn([f"{cause}, and gives about the non-decision time; psyforge gives the true mean time"])
        return True

    return check
