"""Times psyforge beside PsyNeuLink's LLVM mode on four reference models, and prints the ratios.

    python benches/psyneulink_modes.py

Both sides have one thread and compute in f64, and times are CPU seconds up to results in NumPy arrays.
psyforge is timed through `from_psyneulink`, and again through `accelerate`.
"""

import importlib
import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["PSYFORGE_CACHE"] = "off"

import psyforge as pf

TRIALS, LEVELS, ESTIMATES = 20_000, 50, 1000
REPEATS = 3
# For each workload, its script and that script's arguments, and the trials of a run.
RUNS = {
    "ddm": ("ddm", (), TRIALS),
    "stroop": ("stroop_botvinick", (), TRIALS),
    "grid": ("predator_prey", (LEVELS,), 1),
}


def seconds(action: Callable[[], Any]) -> float:
    began = time.process_time()
    action()
    return time.process_time() - began


def fastest(action: Callable[[], Any]) -> float:
    return min(seconds(action) for _ in range(REPEATS))


def converted(composition: Any, job: Callable[[pf.Simulator, bool], Any]) -> tuple[float, float]:
    """The times to convert, compile and get a first result; and then to do the whole job."""
    simulators = []

    def first() -> None:
        simulators.append(pf.from_psyneulink(composition).compile(threads=1))
        job(simulators[0], True)

    return seconds(first), fastest(lambda: job(simulators[0], False))


def time_run(name: str) -> tuple[float, float, float]:
    import psyneulink as pnl

    script, arguments, trials = RUNS[name]
    composition, inputs = importlib.import_module(script).build(*arguments)
    first, steady = converted(
        composition, lambda simulator, first: simulator.run(inputs, 1 if first else trials).values
    )

    def run() -> None:
        composition.run(inputs, num_trials=trials, execution_mode=pnl.ExecutionMode.LLVMRun)
        composition.results = []

    with pf.accelerate(threads=1, report=False):
        return first, steady, fastest(run)


def time_likelihood() -> tuple[float, float, float]:
    timing = importlib.import_module("llvm_mode")
    composition, inputs = importlib.import_module("stability_flexibility").build(**timing.TRUTH)
    importlib.import_module("xarray")
    first, steady = converted(
        composition, lambda simulator, _: simulator.sweep(inputs, estimates=ESTIMATES, seed=1)
    )
    with pf.accelerate(threads=1, report=False):
        report = timing.time_likelihood(ESTIMATES)
    return first, steady, report["steady"]["cpu"] - report["kde"]["cpu"]


def main() -> None:
    folder = Path(__file__).with_name("peers")
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    sys.dont_write_bytecode = True
    theirs = json.loads(
        subprocess.run([sys.executable, folder / "llvm_mode.py"], capture_output=True, check=True).stdout
    )

    sys.path.insert(0, str(folder))
    warnings.simplefilter("ignore")
    # It limits the threads of NumPy's libraries, and imports PsyNeuLink; neither side times that.
    importlib.import_module("llvm_mode")
    importlib.import_module("psyforge.bridge")
    print(f"{'':12}{'first result, s':>30}{'whole job, s':>30}{'accelerate, s':>20}")
    print(f"{'':12}" + f"{'LLVM mode':>12}{'psyforge':>10}{'ratio':>8}" * 2 + f"{'psyforge':>12}{'ratio':>8}")
    for name in (*RUNS, "likelihood"):
        first, steady, accelerated = time_run(name) if name in RUNS else time_likelihood()
        their_first = theirs[name]["first_run"]["cpu"]
        their_steady = theirs[name]["steady"]["cpu"] - theirs[name].get("kde", {"cpu": 0})["cpu"]
        row = f"{name:12}{their_first:12.3f}{first:10.3f}{their_first / first:7.1f}x"
        row += f"{their_steady:12.3f}{steady:10.4f}{their_steady / steady:7.1f}x"
        print(f"{row}{accelerated:12.3f}{their_steady / accelerated:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
