"""`Composition.run` and `Composition.execute` in a compiled mode."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge._results import RunResults
from psyforge.bridge import private
from psyforge.bridge.accelerate import run_inputs, searches
from psyforge.bridge.accelerate.session import Session
from psyforge.bridge.convert.compositions import Overrides, nested
from psyforge.bridge.convert.conditions import time_scale
from psyforge.bridge.convert.model import Conversion, convert_composition, latest_execution_id, prepare
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.transfer import write_back
from psyforge.bridge.values import flat, own_type, spell
from psyforge.errors import InputError, Unsupported

Findings = list[tuple[str, str]]

# PsyNeuLink acts on these arguments before its first trial, so a run of no trials does all that they ask.
_PREPARED = (
    "initialize_cycle_values", "reset_stateful_functions_to", "skip_initialization", "skip_analyze_graph",
    "context", "base_context", "scheduler",
)  # fmt: skip
_HONOURED = (
    "inputs",
    "num_trials",
    "termination_processing",
    "reset_stateful_functions_when",
    "execution_mode",
)
# Values of an argument that ask for nothing, such as a report that is switched off.
_SILENT = (
    None,
    False,
    pnl.ReportOutput.OFF,
    pnl.ReportParams.OFF,
    pnl.ReportProgress.OFF,
    pnl.ReportSimulations.OFF,
)


def is_compiled(arguments: dict[str, Any]) -> bool:
    return bool(arguments.get("execution_mode", pnl.ExecutionMode.Python).is_compiled())


def run(session: Session, original: Callable[..., Any], composition: Any, arguments: dict[str, Any]) -> Any:
    """Runs the trials on psyforge, and returns the last one's results."""
    trials = arguments.get("num_trials")
    if trials is not None and trials < 0:
        raise InputError(f"`num_trials` must be at least 0, not {trials}")
    if not composition.nodes:
        return None
    conversion, limit = prepare_run(
        original, composition, arguments, idle_arguments(original, composition, arguments)
    )
    inputs = arguments.get("inputs")
    most = min((count for count in (trials, limit) if count is not None), default=None)
    rows = run_inputs.rows(composition, conversion, inputs, most)
    given = max(map(len, rows.values()), default=1)
    # Arrays of inputs wrap round, but a run ends with its generator.
    wraps = trials is not None and not (inspect.isgenerator(inputs) or inspect.isgeneratorfunction(inputs))
    trials = most if wraps or most is None else min(most, given)

    return record(composition, conversion, run_trials(session, composition, conversion, rows, trials))


def record(composition: Any, conversion: Conversion, results: Any) -> Any:
    """Adds some trials to a composition's `results`, and returns the last."""
    if not len(results):
        return None
    earlier = conversion.reader.value(composition, "results")
    if earlier is None or not len(earlier):
        kept = results
    elif isinstance(earlier, np.ndarray) and earlier.shape[1:] == results.shape[1:]:
        kept = np.concatenate([earlier, results])
    else:
        kept = pnl.convert_to_np_array([*earlier, *results])
    conversion.reader.write(composition, "results", kept)
    return results[-1].copy()


def execute(session: Session, originals: dict[str, Any], composition: Any, arguments: dict[str, Any]) -> Any:
    """Runs one trial on psyforge, which adds nothing to `results`."""
    findings = idle_arguments(originals["execute"], composition, arguments)
    conversion, _ = prepare_run(originals["run"], composition, arguments, findings)
    given = arguments.get("inputs")
    inputs = given and {
        node: [value] for node, value in private.parse_execute_inputs(composition, given).items()
    }
    rows = run_inputs.rows(composition, conversion, inputs, 1)
    if "run_termination" in conversion.document or _counts_trials_or_runs(conversion.document):
        raise Unsupported(
            [(composition.name, "a condition on the number of the trial or the run, in `execute`,")]
        )
    return run_trials(session, composition, conversion, rows, 1)[0]


def _counts_trials_or_runs(setting: Any) -> bool:
    if isinstance(setting, list):
        return any(map(_counts_trials_or_runs, setting))
    if not isinstance(setting, dict):
        return False
    counts = re.fullmatch(r"(Before|At|AfterN?)(Trials?|Runs?|RunStart)", str(setting.get("type")))
    return bool(counts) or any(map(_counts_trials_or_runs, setting.values()))


def run_trials(
    session: Session,
    composition: Any,
    conversion: Conversion,
    rows: Any,
    trials: int | None,
    *,
    learn: bool = False,
) -> Any:
    reported = conversion.document["outputs"]
    # A composition need have no output node, but a model must record something.
    conversion.document["outputs"] = reported or [_any_port(composition, conversion.reader)]
    simulator = session.simulator(composition, "run", conversion)
    run = (simulator.learn if learn else simulator.run)(rows, trials)
    results = run_inputs.by_trial_and_port(
        run.values, [run[port].shape[1] for port in run.outputs if reported]
    )
    if len(results):
        write_back(simulator, conversion.reader)
        _publish(conversion.reader, composition, run)
    private.set_latest_context(composition, conversion.reader.context)
    return results


def _any_port(composition: Any, reader: Reader) -> str:
    nodes = (node for each in nested(composition) for node in each.nodes if isinstance(node, pnl.Mechanism))
    return reader.within(next(nodes).output_ports[0], ())


def idle_arguments(original: Callable[..., Any], composition: Any, arguments: dict[str, Any]) -> Findings:
    """Names every argument that would have no effect."""
    declared = inspect.signature(original).parameters
    features = [
        f"the argument `{name}`"
        for name, value in arguments.items()
        if name not in (*_PREPARED, *_HONOURED)
        and not any(value is quiet for quiet in _SILENT)
        and not (
            name in declared
            and (
                value is declared[name].default
                or (isinstance(value, str) and value == declared[name].default)
            )
        )
        and not (name == "runtime_params" and not value)
    ]
    inputs = arguments.get("inputs")
    if callable(inputs) and not inspect.isgeneratorfunction(inputs):
        features.append("a function as `inputs`")
    if composition.env is not None:
        features.append("`env`")
    context = arguments.get("context")
    if isinstance(context, pnl.Context) and pnl.ContextFlags.LEARNING_MODE in context.runmode:
        features.append("learning, other than through `learn`")
    scheduler = arguments.get("scheduler")
    if scheduler is not None and scheduler is not composition.scheduler:
        if set(scheduler.nodes) != set(composition.nodes):
            features.append("a `scheduler` that has other nodes than the composition")
        if composition.controller is not None:
            features.append("a `scheduler` that the controller's simulations do not share")
    findings = [(composition.name, f"{feature}, in a compiled mode,") for feature in features]
    return findings + _logged(composition)


def _logged(composition: Any) -> Findings:
    owners = [
        owner
        for each in nested(composition)
        for owner in (*each.nodes, each.controller, *each.projections)
        if isinstance(owner, (pnl.Mechanism, pnl.Projection))
    ]
    return [
        (owner.name, f"logging of `{name}`, in a compiled mode,")
        for owner in owners
        for name, parameter in _loggable(owner)
        if parameter.log_condition not in (None, pnl.LogCondition.OFF)
    ]


def _loggable(owner: Any) -> list[tuple[str, Any]]:
    ports = owner.ports if isinstance(owner, pnl.Mechanism) else owner.parameter_ports or ()
    own = [(each.name, each) for part in (owner, owner.function) for each in part.parameters]
    return own + [(port.name, port.parameters.value) for port in ports]


def execution_id(composition: Any, arguments: dict[str, Any]) -> Any:
    """The context that a call runs in."""
    given = getattr(arguments.get("context"), "execution_id", arguments.get("context"))
    return composition.default_execution_id if given is None else given


def prepare_run(
    run: Callable[..., Any], composition: Any, arguments: dict[str, Any], findings: Findings
) -> tuple[Conversion, int | None]:
    """The composition as this call sees it, and the most trials that the run's termination allows."""
    if findings:
        # The call is refused, so it must change nothing.
        # Converting still finds any other unsupported features.
        prepare(composition)
        reader = Reader(latest_execution_id(composition))
        convert_composition(composition, reader, Overrides())
        raise Unsupported(findings + reader.findings)

    prepared = {name: arguments[name] for name in _PREPARED if name in arguments}
    resets = arguments.get("reset_stateful_functions_when")
    if resets is not None:
        prepared["reset_stateful_functions_when"] = resets
    if own_type(composition) == "EMComposition":
        # An EMComposition requires inputs even for a run of no trials.
        prepared["inputs"] = {node: [node.defaults.variable] for node in composition.input_nodes}
    warned, composition.warned_about_run_with_no_inputs = composition.warned_about_run_with_no_inputs, True
    # An enabled controller would search at the end of a run, even one of no trials.
    enabled, composition.enable_controller = composition.enable_controller, False
    try:
        run(composition, num_trials=0, **prepared)
    finally:
        composition.enable_controller = enabled
    composition.warned_about_run_with_no_inputs = warned

    reader = Reader(execution_id(composition, arguments))
    if resets is not None and not isinstance(resets, dict):
        idle = (
            node
            for node in composition.nodes
            if isinstance(getattr(node, "reset_stateful_function_when", None), pnl.Never)
        )
        resets = dict.fromkeys(idle, resets)
    for node in arguments.get("reset_stateful_functions_to") or {}:
        if not isinstance((resets or {}).get(node, node.reset_stateful_function_when), pnl.Never):
            reader.refuse((node.name,), "`reset_stateful_functions_to` on a node that has a reset condition")

    scheduler = arguments.get("scheduler") or composition.scheduler
    endings = dict(scheduler.termination_conds)
    if scheduler is not composition.scheduler and own_type(endings[pnl.TimeScale.RUN]) != "Never":
        reader.refuse((), "a termination condition for the run on a `scheduler` that is passed in")
    endings[pnl.TimeScale.RUN] = composition.scheduler.termination_conds[pnl.TimeScale.RUN]
    endings |= private.parse_terminations(arguments.get("termination_processing") or {})
    ending, limit = endings[pnl.TimeScale.RUN], None
    inputs = arguments.get("inputs")
    if (
        own_type(ending) in ("AtTrial", "AfterNTrials", "AfterTrial")
        and time_scale(ending) is pnl.TimeScale.RUN
    ):
        limit = int(ending.args[0]) + (own_type(ending) == "AfterTrial")
    elif own_type(ending) != "Never" and (inspect.isgenerator(inputs) or inspect.isgeneratorfunction(inputs)):
        # All inputs are drawn before the first trial, and this generator may have no end.
        reader.refuse((), f"a generator as `inputs` of a run that ends on {type(ending).__name__}")
    overrides = Overrides(scheduler, endings, resets or {})
    return convert_composition(composition, reader, overrides), limit


def _publish(reader: Reader, composition: Any, run: RunResults) -> None:
    """Updates what PsyNeuLink derives from its ports and its searches."""
    for each in reversed(nested(composition)):
        interface = each.output_CIM
        values = [
            flat(reader.value(port.path_afferents[0].sender, "value")) for port in interface.input_ports
        ]
        for port, value in zip(interface.output_ports, values, strict=True):
            reader.write(port, "value", value)
        reader.write(interface, "value", pnl.convert_all_elements_to_np_array(values))
        path = None if each.controller is None else reader.path_of(each.controller)
        for record in (record for record in run.controllers if path and record.name == spell(path)):
            searches.publish(reader, each.controller, record)
