"""PsyNeuLink scripts for the cases that it spells too differently to build from their files.

Each function has the name of its case, and its nodes have the names that the file gives them.
"""

from collections.abc import Callable
from typing import Any

from . import controllers, learning, mechanisms, ports


def find(case: str) -> Callable[[], Any] | None:
    modules = (controllers, learning, mechanisms, ports)
    return next((getattr(module, case) for module in modules if hasattr(module, case)), None)
