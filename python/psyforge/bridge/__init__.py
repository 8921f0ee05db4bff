"""The bridge from PsyNeuLink. Importing it imports PsyNeuLink."""

try:
    import psyneulink  # noqa: F401
except ImportError as error:
    raise ImportError("this needs PsyNeuLink: pip install 'psyforge[psyneulink]'") from error

from psyforge.bridge._check import Check, check
from psyforge.bridge._convert import from_psyneulink
from psyforge.bridge._patches import Acceleration, accelerate

__all__ = ["Acceleration", "Check", "accelerate", "check", "from_psyneulink"]
