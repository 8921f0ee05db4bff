"""Runs PsyNeuLink's own tests under `accelerate`, and reports those that fail.

By default these are its compiled tests. With `--python-mode` they are its other tests, with every call
compiled that can be.

The tests come from its source distribution, which is unpacked into `--work`. They need the pytest plugins
`pytest-benchmark` and `pytest-helpers-namespace`, and `SUPPORT` has a plugin in place of their conftest.
"""

from __future__ import annotations

import argparse
import collections
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

RELEASE = "0.21.0.0"
TOOLS = Path(__file__).resolve().parent
SUPPORT = TOOLS.parent / "tests" / "suite"

Outcome = dict[str, Any]
PYTHON_MODE_FOLDERS = [
    f"tests/{name}" for name in ("composition", "scheduling", "log", "mechanisms", "models")
]


def unpack(work: Path) -> Path:
    """The folder of PsyNeuLink's source, which is downloaded if it is not there."""
    source = work / f"psyneulink-{RELEASE}"
    if not source.is_dir():
        download = ["download", "--quiet", "--no-deps", "--no-binary", "psyneulink", "--dest", str(work)]
        subprocess.run([sys.executable, "-m", "pip", *download, f"psyneulink=={RELEASE}"], check=True)
        with tarfile.open(work / f"{source.name}.tar.gz") as archive:
            archive.extractall(work, filter="data")
    return source


def run(source: Path, options: argparse.Namespace, *selection: str) -> list[Outcome]:
    """Shares the tests among some processes, and gives how each ended."""
    files = [source.parent / f"outcomes-{share}.jsonl" for share in range(options.jobs)]
    paths = [TOOLS, SUPPORT, *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OPENBLAS_NUM_THREADS": "1"}
    pytest = [sys.executable, "-m", "pytest", "-c", os.devnull, "--rootdir", ".", "-q", "--tb=no", "-rN"]
    pytest += ["-p", "suite_support", "-p", "suite_plugin", "-p", "no:cacheprovider", "--disable-warnings"]
    marks = "not llvm and not cuda" if options.python_mode else "llvm and not cuda"
    tests = options.tests or (PYTHON_MODE_FOLDERS if options.python_mode else ["tests"])
    pytest += ["-m", marks, "--ignore", "tests/llvm", "--device", options.device, *selection, *tests]
    workers = []
    for share, file in enumerate(files):
        file.write_text("")
        own = [f"--share={share}/{options.jobs}", f"--outcomes={file}"]
        workers.append(subprocess.Popen([*pytest, *own], cwd=source, env=environment, stdout=sys.stderr))
    # pytest ends with 1 if tests failed. Anything more means that some did not run.
    if max(abs(worker.wait()) for worker in workers) > 1:
        raise SystemExit("pytest did not run all the tests")
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def run_python_mode(source: Path, options: argparse.Namespace) -> list[Outcome]:
    """A test that also fails without psyforge counts as skipped."""
    outcomes = run(source, options, "--when=always")
    failed, listing = [each for each in outcomes if each["outcome"] == "failed"], source.parent / "failed.txt"
    listing.write_text("\n".join(each["test"] for each in failed))
    alone = (
        run(source, argparse.Namespace(**vars(options) | {"jobs": 1}), f"--only={listing}") if failed else []
    )
    failing_anyway = {each["test"] for each in alone if each["outcome"] == "failed"}
    return [each | {"outcome": "skipped"} if each["test"] in failing_anyway else each for each in outcomes]


def report_calls(outcomes: list[Outcome]) -> str:
    """The share of calls that were compiled, and the commonest reasons for the others."""
    reasons: collections.Counter[str] = collections.Counter()
    compiled = whole = 0
    for is_compiled, reason, calls in (
        call for each in outcomes if each["outcome"] != "skipped" for call in each["calls"]
    ):
        compiled, whole = compiled + calls * is_compiled, whole + calls * (reason is None)
        if not is_compiled:
            reasons[reason.rpartition(": ")[2][:120]] += calls
    total = compiled + reasons.total()
    lines = [f"{compiled} of {total} calls were compiled: {compiled / max(total, 1):.1%}"]
    lines.append(f"In {compiled - whole} of those, PsyNeuLink ran the controller")
    return "\n".join([*lines, *(f"{calls:6} {reason}" for reason, calls in reasons.most_common(30))])


def report(outcomes: list[Outcome]) -> str:
    """A table by folder, and then each failure. Skips and expected failures count for neither side."""
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for outcome in outcomes:
        for folder in (outcome["test"].split("/")[1], "all"):
            counts[folder][outcome["outcome"]] += 1
    lines = ["| Folder | Pass | Fail | Skipped | Share |", "| --- | --- | --- | --- | --- |"]
    for folder in sorted(counts, key=lambda name: (name == "all", name)):
        passed, failed, skipped = (counts[folder][name] for name in ("passed", "failed", "skipped"))
        share = f"{passed / (passed + failed):.1%}" if passed + failed else ""
        lines.append(f"| {folder} | {passed} | {failed} | {skipped} | {share} |")
    failures = sorted(
        f"{each['test']}\n    {each['reason'][:300]}" for each in outcomes if each["outcome"] == "failed"
    )
    return "\n".join([*lines, "", *failures])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", help="folders or files of the suite; all that apply by default")
    parser.add_argument("--work", type=Path, default=Path("target/suite"), help="target/suite by default")
    parser.add_argument("--python-mode", action="store_true", help="run the tests that use Python mode")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="one for each core by default")
    options = parser.parse_args()
    source = unpack(options.work.resolve())
    outcomes = (run_python_mode if options.python_mode else run)(source, options)
    print(report(outcomes), report_calls(outcomes), sep="\n\n")


if __name__ == "__main__":
    main()
