"""The bridge from PsyNeuLink. Importing it imports PsyNeuLink.

Each part imports only from those listed below it:

- `accelerate/` runs live objects on psyforge, in place of PsyNeuLink's own compiler or beside Python mode.
- `mirror/` keeps a composition compiled between calls, and lets its objects catch up when they are used.
- `convert/` turns live objects into a model's document.
- `state/` copies state between live objects and a simulator.
- `translate/` turns Python functions into expressions.
- `reader.py` reads live objects, and keeps the accounts of one conversion.
- `values.py` has helpers for paths and arrays.
- `private.py` holds every use of PsyNeuLink's private names.
"""

from psyforge.bridge.releases import require_psyneulink

require_psyneulink()

from psyforge.bridge.accelerate.check import Check, check  # noqa: E402
from psyforge.bridge.accelerate.patches import Acceleration, accelerate  # noqa: E402
from psyforge.bridge.convert.model import from_psyneulink  # noqa: E402

__all__ = ["Acceleration", "Check", "accelerate", "check", "from_psyneulink"]
