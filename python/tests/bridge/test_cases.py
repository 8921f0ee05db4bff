"""The conformance cases, built in PsyNeuLink, against the answers that its Python mode gave.

PsyNeuLink takes ten minutes to build them all, so a fixed fifth are tried, unless `ALL_CASES` is set.
"""

import json
import os
import zlib
from pathlib import Path

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf
from recorder import answers, compositions

tomllib = pytest.importorskip("tomllib")
CASES = sorted((Path(__file__).parents[3] / "tests" / "cases").glob("*.toml"))
CASES = [case for case in CASES if os.environ.get("ALL_CASES") or zlib.crc32(case.stem.encode()) % 5 == 0]
# These twins use Python in a way that has no translation.
REFUSED = {"controller_after": "combine_costs_function", "expression_statements": r"row\[unit - 1\] \+="}


def assert_matches(trials, expected, columns):
    got = [np.concatenate([np.ravel(trial[column]) for column in columns]) for trial in trials]
    np.testing.assert_allclose(
        got, [np.concatenate(trial) for trial in expected["results"]], rtol=1e-7, atol=1e-9
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_conversion_and_alternating_runs(case, accelerated):
    document, runs = (
        tomllib.loads(case.read_text()),
        json.loads(case.with_suffix(".json").read_text())["runs"],
    )
    composition, names = compositions.load(document)
    if case.stem in REFUSED:
        with pytest.raises(pf.Unsupported, match=REFUSED[case.stem]):
            pf.from_psyneulink(composition)
        return
    composition._analyze_graph()
    ports = answers.result_ports(composition)
    chosen = [port for path in document.get("outputs", []) for port in answers.ports_of(path, names)] or ports
    columns = [ports.index(port) for port in chosen]

    def run_live(run, mode):
        def by_port(node, row):
            return np.split(np.array(row, dtype=float), np.cumsum(answers.port_widths(node))[:-1])

        inputs = {names.nodes[name]: rows for name, rows in run["inputs"].items()}
        (composition.learn if run.get("learn") else composition.run)(
            {node: [by_port(node, row) for row in rows] for node, rows in inputs.items()}, execution_mode=mode
        )
        assert_matches(composition.results[-len(run["results"]) :], run, columns)

    # Whatever has run so far, in either mode, a model made now goes on from there.
    # A case with an optimiser learns in every other run, so it never needs PyTorch here.
    modes = [pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python]
    for number, run in enumerate(runs):
        simulator = pf.from_psyneulink(composition).compile()
        assert_matches(
            (simulator.learn if run.get("learn") else simulator.run)(run["inputs"]).results, run, columns
        )
        run_live(run, modes[number % 2])
