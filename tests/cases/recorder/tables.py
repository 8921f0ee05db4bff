"""The parts of a model file, as `tomllib` gives them."""

from typing import Any

Table = dict[str, Any]


def typed(setting: Table | str) -> Table:
    """A copy of a function or a condition, which the name of its type may stand for."""
    return {"type": setting} if isinstance(setting, str) else dict(setting)


def named(setting: Table | str) -> Table:
    """A copy of a port, which its name may stand for."""
    return {"name": setting} if isinstance(setting, str) else dict(setting)
