"""A compiler for neural and cognitive models.

Build a model from the components of `psyforge.library`, or `load` one. Then `Model.compile` it to run
trials, `Model.sweep` a grid of its parameters, or `Model.search` one for the best point. `fit` finds
the parameters that best explain a table of trials, and `sample` draws from their posterior.
"""

from typing import TYPE_CHECKING

from psyforge import library
from psyforge._export import save
from psyforge._model import Model, load
from psyforge._native import FORMAT, VERSION
from psyforge._results import ControllerRecord, RunResults, SearchResult
from psyforge._simulator import Device, Simulator, devices
from psyforge._traces import Trace, Traces
from psyforge.errors import (
    DeviceError,
    Error,
    FitError,
    Flagged,
    InputError,
    ModelError,
    SimulationWarning,
    Unsupported,
)
from psyforge.fitting import Fit, Fits, Likelihood, compare, fit, predict, sample, summary
from psyforge.library import *  # noqa: F403
from psyforge.plots import plot

__version__ = VERSION

__all__ = [
    "FORMAT",
    "ControllerRecord",
    "Device",
    "DeviceError",
    "Error",
    "Fit",
    "FitError",
    "Fits",
    "Flagged",
    "InputError",
    "Likelihood",
    "Model",
    "ModelError",
    "RunResults",
    "SearchResult",
    "SimulationWarning",
    "Simulator",
    "Trace",
    "Traces",
    "Unsupported",
    "compare",
    "devices",
    "fit",
    "load",
    "plot",
    "predict",
    "sample",
    "save",
    "summary",
]
__all__ += library.__all__

# These import PsyNeuLink, which is optional and slow to load, so they are left out of `__all__`.
_BRIDGE = ("Acceleration", "Check", "accelerate", "check", "from_psyneulink")

if TYPE_CHECKING:
    from psyforge.bridge import Acceleration as Acceleration
    from psyforge.bridge import Check as Check
    from psyforge.bridge import check as check
    from psyforge.bridge import from_psyneulink as from_psyneulink
    from psyforge.bridge.accelerate.patches import accelerate as accelerate
else:

    def __getattr__(name: str) -> object:
        if name not in _BRIDGE:
            raise AttributeError(f"module 'psyforge' has no attribute {name!r}")
        from psyforge import bridge

        return getattr(bridge, name)
