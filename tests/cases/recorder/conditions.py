"""Scheduler conditions."""

from typing import Any

import psyneulink as pnl

from .names import Names
from .tables import Table, typed


def build(setting: Table | str, names: Names) -> Any:
    """The condition that a setting describes."""
    fields = typed(setting)
    inner = [fields["condition"]] if "condition" in fields else fields.get("conditions", [])
    nodes = [fields["node"]] if "node" in fields else fields.get("nodes", [])
    arguments = [build(condition, names) for condition in inner] + [names.nodes[node] for node in nodes]
    if "n" in fields:
        arguments.append(fields["n"])
    span = {"time_scale": getattr(pnl.TimeScale, fields["time_scale"])} if "time_scale" in fields else {}
    return getattr(pnl, fields["type"])(*arguments, **span)
