"""Rewrites `<case>.json` from `<case>.toml`. Run `python -m recorder [CASE ...]` in the cases' folder."""

import argparse
import json
import multiprocessing
import sys
import warnings
from pathlib import Path

import tomllib

from .answers import record
from .tables import Table

CASES = Path(__file__).parent.parent


def as_text(answers: Table) -> str:
    """JSON with a line for each key, and for each key of a run."""

    def lines(table: Table, indent: str) -> str:
        def compact(value: object) -> str:
            return json.dumps(value, separators=(",", ":"), allow_nan=False)

        return ",\n".join(
            f'{indent}"{key}": {compact(value)}' for key, value in table.items() if key != "runs"
        )

    runs = ",\n".join(f"  {{\n{lines(run, '   ')}\n  }}" for run in answers["runs"])
    return f'{{\n{lines(answers, " ")},\n "runs": [\n{runs}\n ]\n}}\n'


def rewrite(case: Path) -> None:
    warnings.simplefilter("ignore")
    case.with_suffix(".json").write_text(as_text(record(tomllib.loads(case.read_text()))))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="by default, all of them")
    cases = [CASES / f"{name}.toml" for name in parser.parse_args().cases] or sorted(CASES.glob("*.toml"))
    failures = 0
    for case in cases:
        # PsyNeuLink renames a component whose name the process has seen before.
        worker = multiprocessing.get_context("fork").Process(target=rewrite, args=(case,))
        worker.start()
        worker.join()
        failures += worker.exitcode != 0
        print(case.stem, "FAILED" if worker.exitcode else "recorded", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
