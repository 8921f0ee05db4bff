"""What a script can read of a composition after a call, and how two such readings differ."""

import numpy as np
import psyneulink as pnl

SCALES = [getattr(pnl.TimeScale, name) for name in ("TIME_STEP", "PASS", "TRIAL", "RUN", "LIFE")]


def compositions(top):
    return [
        top,
        *(each for node in top.nodes if isinstance(node, pnl.Composition) for each in compositions(node)),
    ]


def mechanisms(top):
    return [node for each in compositions(top) for node in each.nodes if isinstance(node, pnl.Mechanism)]


def read(top, context=None):
    """Values, counts, clocks and logs, each under a name."""
    context = top.default_execution_id if context is None else context
    found = {"results": top.parameters.results.get(context)}

    def note(name, component, *parameters):
        for parameter in (getattr(component.parameters, each) for each in parameters):
            found[f"{name}: {parameter.name}"] = parameter.get(context)

    def note_logs(name, component):
        for parameter in (each for each in component.parameters if each.loggable and each.log_condition):
            entries = parameter.log.get(context, ())
            found[f"{name}: log of {parameter.name}"] = [
                [tuple(each.time), each.context, each.value] for each in entries
            ]

    is_searched = any(each.controller is not None for each in compositions(top))
    for each in compositions(top):
        scheduler, clock = each.scheduler, each.scheduler.get_clock(context)
        found[f"{each.name}: steps"] = [
            " ".join(sorted(n.name for n in step)) for step in scheduler.execution_list.get(context, ())
        ]
        found[f"{each.name}: time"] = [clock.time[scale] for scale in SCALES[:4]]
        found[f"{each.name}: totals"] = [[clock.history.total_times[scale] for scale in SCALES[:4]]] + [
            [list(trial.total_times.values()) for trial in run.children] for run in clock.history.children
        ]
        for node in each.nodes if context in scheduler.counts_total else ():
            found[f"{node.name}: calls"] = [scheduler.counts_total[context][scale][node] for scale in SCALES]
        note(f"{each.name}: outputs", each.output_CIM, "value")
    note("inputs", top.input_CIM, "value")
    for node in mechanisms(top):
        # A closed-form diffusion's value holds skews, which PsyNeuLink rounds badly at a small drift.
        if not isinstance(node.function, pnl.DriftDiffusionAnalytical):
            note(node.name, node, "value")
            note_logs(node.name, node)
        for port in node.output_ports:
            note(f"{node.name} gives {port.name}", port, "value")
        counts = node.parameters.num_executions.get(context)
        # Python mode also counts a controller's simulations in these.
        found[f"{node.name}: executions"] = [counts[scale] for scale in SCALES[: 4 if is_searched else 5]]
        for port in node.ports:
            note_logs(f"{node.name} has {type(port).__name__} {port.name}", port)
        if isinstance(node, (pnl.LearningMechanism, pnl.ContrastiveHebbianMechanism)):
            continue
        if not getattr(node, "has_recurrent_input_port", False):
            note(node.name, node, "variable")
            for port in node.input_ports:
                note(f"{node.name} takes {port.name}", port, "value")
        for port in node.parameter_ports:
            if port.name != "seed":
                note(f"{node.name} has {port.name}", port, "value")
        for position, projection in enumerate(
            each for port in node.input_ports for each in port.path_afferents
        ):
            note(f"{node.name}: projection {position}", projection, "value", "matrix")
            note_logs(f"{node.name}: projection {position}", projection)
    return found


def first_difference(theirs, ours):
    """None if two readings agree in names, shapes and numbers."""
    for name in dict.fromkeys([*theirs, *ours]):
        if (difference := _difference(theirs.get(name, "missing"), ours.get(name, "missing"))) is not None:
            return f"{name}{difference}"
    return None


def _difference(theirs, ours):
    pair = (theirs, ours)
    if any(
        isinstance(each, (list, tuple)) or (np.ndim(each) and np.asarray(each).dtype == object)
        for each in pair
    ):
        if not all(np.iterable(each) for each in pair) or len(theirs) != len(ours):
            return (
                f" is {_brief(theirs)} in PsyNeuLink and {_brief(ours)} in psyforge, which differ in length"
            )
        found = ((at, _difference(*items)) for at, items in enumerate(zip(theirs, ours, strict=True)))
        return next((f"[{at}]{difference}" for at, difference in found if difference), None)
    if any(np.asarray(each).dtype.kind not in "biuf" for each in pair):
        agree = np.array_equal(theirs, ours)
    else:
        agree = np.shape(theirs) == np.shape(ours) and np.allclose(
            ours, theirs, rtol=1e-7, atol=1e-9, equal_nan=True
        )
    return None if agree else f" is {_brief(theirs)} in PsyNeuLink and {_brief(ours)} in psyforge"


def _brief(value):
    return " ".join(repr(value).split())[:200]
