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

    controllers = [each.controller for each in compositions(top) if each.controller is not None]
    # Python mode counts a controller's simulations as trials, if those run in the trial's own context.
    is_clock_shared = any(not getattr(each, "search_statefulness", True) for each in controllers)
    for each in compositions(top):
        found |= {} if is_clock_shared else _schedule(each, context)
        note(f"{each.name}: outputs", each.output_CIM, "value")
    for controller in (each for each in controllers if hasattr(each, "agent_rep")):
        for position, port in enumerate(controller.input_ports):
            note(f"{controller.name} takes port {position}", port, "value")
    note("inputs", top.input_CIM, "value")
    for node in mechanisms(top):
        # A closed-form diffusion's value holds skews, which PsyNeuLink rounds badly at a small drift.
        if not isinstance(node.function, pnl.DriftDiffusionAnalytical):
            note(node.name, node, "value")
            note_logs(node.name, node)
        note(node.name, node, "num_executions_before_finished")
        for port in node.output_ports:
            note(f"{node.name} gives {port.name}", port, "value")
        counts = node.parameters.num_executions.get(context)
        # Python mode also counts a controller's simulations in these.
        scales = [] if is_clock_shared else SCALES[: 4 if controllers else 5]
        found[f"{node.name}: executions"] = [counts[scale] for scale in scales]
        for port in node.ports:
            note_logs(f"{node.name} has {type(port).__name__} {port.name}", port)
        if isinstance(node, pnl.ContrastiveHebbianMechanism):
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
    if any(map(_gains_dimensions, mechanisms(top))):
        return {name: _squeezed(value) for name, value in found.items()}
    return found


def _schedule(composition, context):
    scheduler, clock = composition.scheduler, composition.scheduler.get_clock(context)
    steps = scheduler.execution_list.get(context, ())
    runs = [[list(trial.total_times.values()) for trial in run.children] for run in clock.history.children]
    found = {
        f"{composition.name}: steps": [" ".join(sorted(node.name for node in step)) for step in steps],
        f"{composition.name}: time": [clock.time[scale] for scale in SCALES[:4]],
        f"{composition.name}: totals": [[clock.history.total_times[scale] for scale in SCALES[:4]], *runs],
    }
    counts = scheduler.counts_total.get(context)
    for node in composition.nodes:
        found[f"{node.name}: calls"] = [counts[scale][node] if counts else 0 for scale in SCALES]
    return found


def _squeezed(value):
    """Without dimensions of length 1."""
    if isinstance(value, (list, tuple)) or (np.ndim(value) and np.asarray(value).dtype == object):
        return [_squeezed(item) for item in value]
    return np.squeeze(value) if isinstance(value, np.ndarray) else value


def _gains_dimensions(node):
    """Whether a node meets a listed difference, in which PsyNeuLink gives its value one more dimension."""
    if isinstance(node, pnl.TimerMechanism):
        return not isinstance(node.reset_stateful_function_when, pnl.Never)
    return isinstance(node.function, pnl.OrnsteinUhlenbeckIntegrator) and node.defaults.variable.size > 1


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
