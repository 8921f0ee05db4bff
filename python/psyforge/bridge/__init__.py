"""The bridge from PsyNeuLink. Importing it imports PsyNeuLink.

Each part imports only from those listed below it:

- `accelerate/` runs live objects on psyforge, in place of PsyNeuLink's own compiler or beside Python mode.
- `convert/` turns live objects into a model's document.
- `state/` copies state between live objects and a simulator.
- `translate/` turns Python functions into expressions.
- `reader.py` reads live objects, and keeps the accounts of one conversion.
- `values.py` has helpers for paths and arrays.
- `private.py` holds every use of PsyNeuLink's private names.
"""

try:
    import psyneulink  # noqa: F401
except ImportError as error:
    raise ImportError("this needs PsyNeuLink: pip install 'psyforge[psyneulink]'") from error

from psyforge.bridge.accelerate.check import Check, check
from psyforge.bridge.accelerate.patches import Acceleration, accelerate
from psyforge.bridge.convert.model import from_psyneulink

__all__ = ["Acceleration", "Check", "accelerate", "check", "from_psyneulink"]
