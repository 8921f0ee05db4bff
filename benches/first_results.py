"""Times the first result of each reference model: PsyNeuLink's first compiled run, and psyforge's command.

    python benches/first_results.py

PsyNeuLink's time leaves out its import and the building of the model. The command's is that of the whole
process, with an empty cache and then a full one. All are CPU seconds for one trial. The command is
`target/release/psyforge`, unless PSYFORGE names one.
"""

import importlib
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

MODELS = Path(__file__).parents[1] / "models"
COMMAND = os.environ.get("PSYFORGE", MODELS.parent / "target/release/psyforge")
REPEATS = 5


def compiled_run(name: str) -> float | None:
    """None if PsyNeuLink cannot compile the model."""
    import psyneulink as pnl

    script = importlib.import_module(name)
    composition, inputs = script.build()
    run, began = (
        composition.learn if getattr(script, "LEARN", False) else composition.run,
        time.process_time(),
    )
    try:
        run(inputs, num_trials=1, execution_mode=pnl.ExecutionMode.LLVMRun)
    except Exception:
        return None
    return time.process_time() - began


def command(name: str, cache: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    files, before = [MODELS / name / "model.toml", "--inputs", MODELS / name / "inputs.csv"], spent()
    environment = os.environ | {"PSYFORGE_CACHE": cache}
    subprocess.run(
        [COMMAND, "run", *files, "--trials=1", "--threads=1"],
        env=environment,
        capture_output=True,
        check=True,
    )
    return spent() - before


def cold_and_cached(name: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as cache:
        return command(name, cache), command(name, cache)


def main() -> None:
    folder = MODELS.parent / "tests/reference/scripts"
    names = sorted(path.stem for path in folder.glob("*.py"))
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    warnings.simplefilter("ignore")
    importlib.import_module("psyneulink").set_num_threads(1)
    print(f"{'':24}{'LLVM mode':>10}{'cold':>8}{'ratio':>8}{'cached':>8}{'ratio':>8}")
    for name in names:
        # A process of its own, so that each model pays for PsyNeuLink's built-ins as a script does.
        with multiprocessing.get_context("fork").Pool(1) as pool:
            theirs = pool.apply(compiled_run, (name,))
        cold, cached = map(min, zip(*(cold_and_cached(name) for _ in range(REPEATS)), strict=True))
        peer, ratio = ("", "") if theirs is None else (f"{theirs:.2f}", f"{theirs / cold:.0f}x")
        print(f"{name:24}{peer:>10}{cold:8.3f}{ratio:>8}{cached:8.3f}{cold / cached:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
