"""Small models whose answers are plain arithmetic, and the published ones."""

import csv
import json
from pathlib import Path

import numpy as np

import psyforge as pf

ROOT = Path(__file__).parents[3]
PUBLISHED = sorted(path.parent.name for path in ROOT.glob("models/*/model.toml"))


def line() -> pf.Model:
    """`2 x + 1`"""
    node = pf.ProcessingMechanism("a", function=pf.Linear(slope=2, intercept=1))
    return pf.Composition("line", nodes=[node]).build()


def counter() -> pf.Model:
    """The running sum of its inputs."""
    node = pf.IntegratorMechanism("sum", function=pf.SimpleIntegrator())
    return pf.Composition("counter", nodes=[node]).build()


def two_ports() -> pf.Model:
    """Passes on ports of two units and of three."""
    node = pf.ProcessingMechanism("a", input_shapes=[2, 3], output_ports=["pair", "triple"])
    return pf.Composition("two ports", nodes=[node]).build()


def diffusion(noise: float = 0.0) -> pf.Model:
    """Without noise, an input `x` takes `threshold / x` seconds, in steps of 1/8."""
    walk = pf.DriftDiffusionIntegrator(noise=noise, threshold=1, time_step_size=0.125)
    node = pf.DDM("decision", function=walk, output_ports=["RESPONSE_TIME"])
    return pf.Composition("diffusion", nodes=[node]).build()


def published(name: str) -> tuple[pf.Model, dict[str, np.ndarray], dict]:
    """A published model, its inputs, and PsyNeuLink's answer."""
    folder = ROOT / "models" / name
    with (folder / "inputs.csv").open() as file:
        header, *rows = csv.reader(file)
    nodes = np.array([column.partition("[")[0] for column in header])
    table = np.array(rows, dtype=float)
    answer = json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())
    return pf.load(folder / "model.toml"), {str(node): table[:, nodes == node] for node in nodes}, answer


def assert_matches(run: pf.RunResults, answer: dict) -> None:
    """The run gave PsyNeuLink's results, port for port."""
    for ours, theirs in zip(run.results, answer["results"], strict=True):
        assert [len(port) for port in ours] == [len(port) for port in theirs]
    expected = np.array([np.concatenate(trial) for trial in answer["results"]])
    if loose := answer.get("ill_conditioned"):
        places = np.ix_(loose["trials"], loose["outputs"])
        np.testing.assert_allclose(run.values[places], expected[places], rtol=0, atol=loose["atol"])
        expected[places] = run.values[places]
    np.testing.assert_allclose(run.values, expected, **answer["tolerance"])
