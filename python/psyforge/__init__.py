"""A compiler for neural and cognitive models.

Build a model from the components of `psyforge.library`, or `load` one. Then `Model.compile` it to run
trials, `Model.sweep` a grid of its parameters, or `Model.search` one for the best point.
"""

from psyforge._model import Model, load
from psyforge._native import FORMAT, VERSION
from psyforge._results import ControllerRecord, RunResults, SearchResult
from psyforge._simulator import Device, Simulator, devices
from psyforge.errors import (
    DeviceError,
    Error,
    Flagged,
    InputError,
    ModelError,
    SimulationWarning,
    Unsupported,
)

__version__ = VERSION

__all__ = [
    "FORMAT",
    "ControllerRecord",
    "Device",
    "DeviceError",
    "Error",
    "Flagged",
    "InputError",
    "Model",
    "ModelError",
    "RunResults",
    "SearchResult",
    "SimulationWarning",
    "Simulator",
    "Unsupported",
    "devices",
    "load",
]
