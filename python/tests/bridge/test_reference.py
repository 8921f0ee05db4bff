"""The published models, converted from their PsyNeuLink scripts."""

import csv
import importlib
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import psyneulink as pnl
import pytest

import psyforge as pf

REFERENCE = Path(__file__).parents[3] / "tests" / "reference"
MODELS = """
    ddm ddm_philox ddm_analytic lca stroop_botvinick necker nested_gating multirate stability_flexibility
    predator_prey evc_stroop_single evc_stroop lc_gilzenrat episodic_memory xor_backprop
""".split()  # noqa: SIM905


@pytest.fixture
def build(monkeypatch):
    monkeypatch.syspath_prepend(REFERENCE / "scripts")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return lambda name, **options: importlib.import_module(name).build(**options)


def assert_matches(name, got):
    expected = json.loads((REFERENCE / f"{name}.json").read_text())
    results = np.array([np.concatenate(trial) for trial in expected["results"]])
    atol = np.full(results.shape, expected["tolerance"]["atol"])
    if name == "ddm_analytic":
        # The reference says that these skews, at next to no drift, are mostly rounding error.
        atol[np.ix_([4, 5, 18, 19], [6, 9])] = 2e-3
    assert np.shape(got) == results.shape
    assert np.all(np.abs(got - results) <= atol + expected["tolerance"]["rtol"] * np.abs(results))


@pytest.mark.parametrize("name", MODELS)
def test_directly_from_a_file_through_the_command_and_accelerated(name, build, tmp_path):
    composition, inputs = build(name)
    method = "learn" if getattr(sys.modules[name], "LEARN", False) else "run"
    model = pf.from_psyneulink(composition)
    assert_matches(name, getattr(model.compile(), method)(inputs).values)

    for file in (tmp_path / "model.json", tmp_path / "model.toml"):
        model.save(file)
        assert_matches(name, getattr(pf.load(file).compile(), method)(inputs).values)

    rows = tmp_path / "inputs.json"
    rows.write_text(json.dumps({node.name: np.asarray(values).tolist() for node, values in inputs.items()}))
    command = [sys.executable, "-m", "psyforge", "run", file, "--inputs", rows]
    command += ["--learn"] if method == "learn" else []
    table = list(
        csv.reader(io.StringIO(subprocess.run(command, capture_output=True, text=True, check=True).stdout))
    )
    assert_matches(name, np.array(table[1:], dtype=float)[:, 1:])

    with pf.accelerate(when="asked"):
        getattr(composition, method)(inputs, execution_mode=pnl.ExecutionMode.LLVMRun)
    assert_matches(name, np.array([np.concatenate(trial) for trial in composition.results]))


@pytest.mark.parametrize("name", ["predator_prey", "evc_stroop_single", "evc_stroop"])
def test_python_mode_with_a_compiled_search(name, build, accelerated):
    composition, inputs = build(name)
    composition.controller.comp_execution_mode = "LLVM"
    composition.run(inputs)
    assert_matches(name, np.array([np.concatenate(trial) for trial in composition.results]))
    assert accelerated.compilations == 1
