"""Times scripts under `accelerate` beside PsyNeuLink's Python mode, and checks that they leave the same.

    python benches/python_mode.py              # three ways of calling one model
    python benches/python_mode.py --library    # the models of PsyNeuLink's library, at their full size

Each side runs in a process of its own, on one thread. Times are CPU seconds, and include converting and
compiling with no disk cache. For a library model they are those within `run` and `learn`.
"""

import argparse
import contextlib
import functools
import importlib
import io
import os
import pickle
import runpy
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ |= {"PSYFORGE_CACHE": "off", "OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "Agg"}
ROOT = Path(__file__).parents[1]
sys.path += [str(ROOT / "tests/reference/scripts"), str(ROOT / "python/tests/bridge/random_models")]
sys.dont_write_bytecode = True

import psyneulink as pnl  # noqa: E402

import psyforge as pf  # noqa: E402

CALLS, TRIALS = 300, 1000
LIBRARY = """
    Botvinick_conflict_monitoring_model Cohen_Huston1994 Cohen_Huston1994_horse_race GilzenratModel
    Kalanthroff_PCTC_2018 MontagueDayanSejnowski96 Nieuwenhuis2005Model
""".split()  # noqa: SIM905


def single_trials(composition: Any, inputs: dict[Any, Any]) -> Any:
    first = {node: rows[:1] for node, rows in inputs.items()}
    return [composition.run(first) for _ in range(CALLS)]


def logs(composition: Any, inputs: dict[Any, Any]) -> Any:
    for node in composition.nodes:
        node.set_log_conditions("value")
    composition.run(inputs, num_trials=TRIALS)
    return [list(node.parameters.value.log[composition.name])[-1].value for node in composition.nodes]


def callbacks(composition: Any, inputs: dict[Any, Any]) -> Any:
    seen, watched = [], composition.get_nodes_by_role(pnl.NodeRole.OUTPUT)[0]
    composition.run(inputs, num_trials=TRIALS, call_after_trial=lambda: seen.append(watched.value))
    return seen


WORKLOADS = {each.__name__: each for each in (single_trials, logs, callbacks)}


def time_workload(name: str) -> tuple[float, Any, list[Any]]:
    composition, inputs = importlib.import_module("stroop_botvinick").build()
    began = time.process_time()
    returned = WORKLOADS[name](composition, inputs)
    return time.process_time() - began, returned, [composition]


def time_model(name: str) -> tuple[float, Any, list[Any]]:
    spent, depth, compositions = 0.0, 0, {}

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(composition: Any, *positional: Any, **named: Any) -> Any:
            nonlocal spent, depth
            began, depth, compositions[composition] = time.process_time(), depth + 1, None
            returned = method(composition, *positional, **named)
            depth -= 1
            spent += 0 if depth else time.process_time() - began
            return returned

        return call

    pnl.Composition.run, pnl.Composition.learn = timed(pnl.Composition.run), timed(pnl.Composition.learn)
    sys.argv = [name, "--no-plot"]
    with contextlib.redirect_stdout(io.StringIO()):
        names = runpy.run_module(f"psyneulink.library.models.{name}", run_name="__main__")
    # A model that clears its logs keeps what it has read from them in arrays of its own.
    arrays = [(name, each) for name, each in names.items() if getattr(each, "dtype", None) == float]  # noqa: E721
    return spent, arrays, list(compositions)


def one_side(name: str, *, accelerated: bool) -> bytes:
    warnings.simplefilter("ignore")
    # Both sides then give their components the same seeds.
    pnl.core.globals.utilities.set_global_seed(0)
    acceleration = pf.accelerate(threads=1, report=False) if accelerated else None
    seconds, returned, compositions = (time_workload if name in WORKLOADS else time_model)(name)
    readings = importlib.import_module("readings")
    found = {
        f"{each.name}, {key}": value for each in compositions for key, value in readings.read(each).items()
    }
    tallies = acceleration.report.tallies if acceleration else []
    calls = [sum(each.calls for each in tallies if each.reason is None), sum(each.calls for each in tallies)]
    return pickle.dumps((seconds, found | {"returned": returned}, calls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="some workloads or library models")
    parser.add_argument("--library", action="store_true")
    parser.add_argument("--side", choices=["python", "psyforge"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        sys.stdout.buffer.write(one_side(options.names[0], accelerated=options.side == "psyforge"))
        return
    print(f"{'':38}{'Python mode, s':>15}{'psyforge, s':>13}{'ratio':>8}{'compiled':>12}  what they leave")
    for name in options.names or (LIBRARY if options.library else WORKLOADS):
        commands = ([sys.executable, __file__, name, "--side", side] for side in ("python", "psyforge"))
        (theirs, expected, _), (ours, got, (compiled, calls)) = (
            pickle.loads(subprocess.run(each, stdout=subprocess.PIPE, check=True).stdout) for each in commands
        )
        verdict = importlib.import_module("readings").first_difference(expected, got) or "the same"
        times = f"{theirs:15.2f}{ours:13.3f}{theirs / ours:7.1f}x"
        print(f"{name:38}{times}{f'{compiled} of {calls}':>12}  {verdict}", flush=True)


if __name__ == "__main__":
    main()
