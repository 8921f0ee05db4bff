"""Scheduler conditions."""

from typing import Any

import psyneulink as pnl

from .names import Names
from .tables import Table, typed


def build(setting: Table | str, names: Names) -> Any:
    """The condition that a setting describes."""
    fields = typed(setting)
    kind = fields["type"]
    if kind == "Threshold":
        return threshold(fields, names)
    if kind in ("TimeInterval", "TimeTermination"):
        return getattr(pnl, kind)(**{key: value for key, value in fields.items() if key != "type"})
    inner = [fields["condition"]] if "condition" in fields else fields.get("conditions", [])
    nodes = [fields["node"]] if "node" in fields else fields.get("nodes", [])
    arguments = [build(condition, names) for condition in inner] + [names.nodes[node] for node in nodes]
    options = {"n": fields["n"]} if "n" in fields else {}
    if "time_scale" in fields:
        options["time_scale"] = getattr(pnl.TimeScale, fields["time_scale"])
    return getattr(pnl, kind)(*arguments, **options)


def threshold(fields: Table, names: Names) -> Any:
    watched, (*parts, name) = names.nodes[fields["node"]], fields["parameter"].split(".")
    indices = fields.get("indices")
    if name == "num_executions":
        indices = getattr(pnl.TimeScale, fields.get("time_scale", "TRIAL"))
    elif name in watched.output_ports.names:
        watched, name = watched.output_ports[name], "value"
    elif parts:
        watched = getattr(watched, parts[0])
        # A function's state has a row for each input port, and the cases have one.
        indices = [0, *indices] if indices and name == "previous_value" else indices
    tolerances = {key: fields[key] for key in ("atol", "rtol") if key in fields}
    return pnl.Threshold(watched, name, fields["threshold"], fields["comparator"], indices, **tolerances)


def set_endings(composition: Any, table: Table, names: Names) -> None:
    """Gives a composition's scheduler its termination conditions, and its way of keeping time."""
    scheduler = composition.scheduler
    for key, scale in (("termination", pnl.TimeScale.TRIAL), ("run_termination", pnl.TimeScale.RUN)):
        if key in table:
            scheduler.termination_conds = {scale: build(table[key], names)}
    scheduler.mode = pnl.SchedulingMode[table.get("scheduling_mode", "STANDARD")]
    scheduler.default_absolute_time_unit *= table.get("default_absolute_time_unit", 1)
