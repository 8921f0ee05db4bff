"""The releases of PsyNeuLink that the bridge works with."""

from __future__ import annotations

import re
from types import ModuleType

OLDEST, NEWEST = (0, 19), (0, 21)
_ADVICE = "pip install 'psyforge[psyneulink]'"


def release(package: ModuleType) -> tuple[int, ...]:
    """The first two numbers of a package's version."""
    return tuple(map(int, re.findall(r"\d+", package.__version__)[:2]))


def require_psyneulink() -> None:
    """Raises ImportError unless a release that works is installed. The bridge uses its private names."""
    try:
        import psyneulink
    except ImportError as error:
        raise ImportError(f"this needs PsyNeuLink: {_ADVICE}") from error
    if not OLDEST <= release(psyneulink) <= NEWEST:
        known = " to ".join(f"{major}.{minor}" for major, minor in (OLDEST, NEWEST))
        raise ImportError(
            f"psyforge works with PsyNeuLink {known}, and this is {psyneulink.__version__}: {_ADVICE}"
        )
