"""Times fits and likelihoods, beside PyDDM and PsyNeuLink, and prints what they find.

    python benches/fits.py [--device DEVICE] [--data FILE] [TOPIC ...]

The topics are analytic, integrating, collapsing, numerical, growth, recovery and likelihood; all by default.
`analytic` and `numerical` need PyDDM, and `likelihood` PsyNeuLink. The first five need Roitman's data:
`examples/README.md` says where to get it. Times are by the wall clock. A fit's includes reading the data and
compiling, on all cores; a likelihood's is the best of five, on one thread.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

os.environ |= {"PSYFORGE_CACHE": "off", "PYTHONDONTWRITEBYTECODE": "1"}

import numpy as np
import pandas

import psyforge as pf

ROOT = Path(__file__).parents[1]
ROITMAN = ROOT / "examples/roitman"
ROWS = "monkey == 1 and 0.1 < rt < 1.65"
# The maximum of the exact first-passage series, found apart from psyforge: drift, bound and delay.
EXACT = np.array([10.3079, 0.74602, 0.30790])
BOUNDS = {"threshold": (0.3, 2), "non_decision_time": (0, 0.5)}
# The parameters at which PsyNeuLink simulated the task-switching data, and the range to seek each in.
SWITCHING = {
    "tasks.gain": (3.0, (1, 10)),
    "automatic.slope": (0.01, (0, 0.1)),
    "decision.threshold": (0.1, (0.01, 0.5)),
    "decision.non_decision_time": (0.2, (0.1, 0.4)),
}
POPULATION = 64


def fit_monkey(
    name: str, free: dict[str, Any], arguments: argparse.Namespace, **options: Any
) -> tuple[pf.Fit, float]:
    began = time.perf_counter()
    fit = pf.fit(
        pf.load(ROITMAN / f"{name}.toml"),
        arguments.data,
        inputs={"decision": "coh"},
        choice=("DECISION_OUTCOME", "correct"),
        rt=("RESPONSE_TIME", "rt"),
        free=free,
        where=ROWS,
        # As the published fits and PyDDM do.
        window="ignore",
        lapse=0.02,
        lapse_range=(0, 2),
        device=arguments.device,
        seed=1,
        progress=False,
        **options,
    )
    seconds = time.perf_counter() - began
    print(f"{name}: {seconds:.2f} s, {fit.evaluations} likelihoods, error {fit.log_likelihood_error:.2f}")
    print(f"  {fit}")
    return fit, seconds


def print_errors(estimates: Any) -> None:
    print("  errors:", ", ".join(f"{error:+.2%}" for error in np.array([*estimates]) / EXACT - 1))


def analytic(arguments: argparse.Namespace) -> None:
    import pyddm

    fit, ours = fit_monkey("analytic", {"drift_rate": (0, 20), **BOUNDS}, arguments)
    print_errors(fit.parameters.values())
    rows = pandas.read_csv(arguments.data).query(ROWS)
    sample = pyddm.Sample.from_pandas_dataframe(rows, rt_column_name="rt", choice_column_name="correct")
    model = pyddm.gddm(
        drift=lambda k, coh: k * coh,
        bound="B",
        nondecision="t0",
        parameters={"k": (0, 20), "B": BOUNDS["threshold"], "t0": BOUNDS["non_decision_time"]},
        conditions=["coh"],
    )
    theirs = timeit.timeit(lambda: model.fit(sample, verbose=False), number=1)
    print(f"PyDDM: {theirs:.1f} s, {theirs / ours:.0f}x as long, loss {model.get_fit_result().value():.2f}")
    print_errors(map(float, model.get_model_parameters()))


def integrating(arguments: argparse.Namespace) -> None:
    fit, _ = fit_monkey("integrating", {"rate": (0, 20), **BOUNDS}, arguments)
    print_errors(fit.parameters.values())


def collapsing(arguments: argparse.Namespace) -> None:
    free = {"rate": (0, 20), "threshold": (0.5, 3), "collapse": (0, 5), "leak": (-10, 10)}
    fit_monkey("collapsing", free | {"non_decision_time": (0, 0.5)}, arguments)


def of_collapse(rows: pandas.DataFrame) -> pf.Likelihood:
    return pf.Likelihood(
        pf.load(ROITMAN / "collapsing.toml"),
        rows,
        inputs={"decision": "coh"},
        choice=("DECISION_OUTCOME", "correct"),
        rt=("RESPONSE_TIME", "rt"),
        fixed={"rate": 11, "threshold": 2, "collapse": 2, "leak": 0, "non_decision_time": 0.2},
        lapse=0.02,
        lapse_range=(0, 2),
        threads=1,
    )


def numerical(arguments: argparse.Namespace) -> None:
    """One likelihood under collapsing bounds. PyDDM's value nears psyforge's as its grid gets finer."""
    import pyddm

    rows = pandas.read_csv(arguments.data).query(ROWS)
    score = of_collapse(rows)
    value, ours = score(), min(timeit.repeat(score, number=1, repeat=5))
    print(f"collapsing bounds: {value:.2f} in {ours * 1e3:.1f} ms")
    sample = pyddm.Sample.from_pandas_dataframe(rows, rt_column_name="rt", choice_column_name="correct")
    for step in (0.005, 0.002, 0.001, 0.0005):
        model = pyddm.gddm(
            drift=lambda coh: 11 * coh,
            bound=lambda t: 2 * np.exp(-2 * t),
            nondecision=0.2,
            conditions=["coh"],
            dx=step,
            dt=step,
        )
        loss = partial(pyddm.get_model_loss, model, sample)
        off, theirs = -loss() - value, min(timeit.repeat(loss, number=1, repeat=2))
        print(f"  PyDDM at a step of {step}: {off:+.2f} off, in {theirs * 1e3:.0f} ms, {theirs / ours:.0f}x")


def growth(arguments: argparse.Namespace) -> None:
    """The same likelihood, when each row has a coherence of its own."""
    for count in (1000, 10_000, 100_000):
        drawn = pandas.read_csv(arguments.data).query(ROWS).sample(count, replace=True, random_state=1)
        score = of_collapse(drawn.assign(coh=drawn.coh + np.linspace(0, 0.01, count)))
        seconds = min(timeit.repeat(score, number=1, repeat=2 if count < 100_000 else 1))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{count:,} rows: {seconds / count * 1e3:.2f} ms a row, and the process has held {peak:.0f} MiB"
        )


def task_switching(**options: Any) -> dict[str, Any]:
    return {
        "model": pf.load(ROOT / "models/stability_flexibility/model.toml"),
        "data": ROOT / "examples/task_switching/data.csv",
        "inputs": {node: node for node in ("cue", "stimulus", "interval", "answer")},
        "choice": ("correct", "correct"),
        "rt": ("rt", "rt"),
        "free": {path: bounds for path, (_, bounds) in SWITCHING.items()},
        "seed": 1,
        **options,
    }


def recovery(arguments: argparse.Namespace) -> None:
    """Of PsyNeuLink's data; and then of ten data sets simulated at the estimates, for the spread."""
    problem = task_switching(device=arguments.device, precision="f32", progress=False)
    seconds = timeit.timeit(lambda: pf.fit(**problem), number=1)
    fit = pf.fit(**problem, recover=10)
    print(f"task switching: {seconds:.1f} s, {fit.evaluations} likelihoods")
    for path, (truth, _) in SWITCHING.items():
        estimate, spread = fit.parameters[path], fit.recovery[path]["rmse"]
        print(f"  {path:28} true {truth:<5} fitted {estimate:.4f}, root mean squared error {spread:.4f}")


def likelihood(arguments: argparse.Namespace) -> None:
    """Of 240 trials, density included. A GPU takes a population of points, with ten times the estimates."""
    script = [sys.executable, ROOT / "benches/peers/llvm_mode.py", "likelihood"]
    report = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)["likelihood"]
    theirs = report["steady"]["wall"]
    print(f"PsyNeuLink, 1,000 estimates: {theirs:.2f} s, of which {report['kde']['wall']:.2f} s for density")
    truth = np.array([truth for truth, _ in SWITCHING.values()])
    population = truth * np.random.default_rng(1).uniform(0.9, 1.1, (POPULATION, len(truth)))
    jobs = [(truth[None], 1000, {"precision": precision, "threads": 1}) for precision in ("f64", "f32")]
    if arguments.device != "cpu":
        options = {"precision": "f32", "device": arguments.device}
        jobs += [(truth[None], 1000, options), (population, 10_000, options)]
        jobs += [(population, 10_000, options | {"math": "fast"})]
    for points, estimates, options in jobs:
        score = pf.Likelihood(**task_switching(estimates=estimates, **options))
        ours = min(timeit.repeat(lambda: score(points), number=1, repeat=6))  # noqa: B023
        ratio = theirs * len(points) * estimates / 1000 / ours
        print(f"  {len(points)} x {estimates:,} estimates, {options}: {ours:.4f} s, {ratio:,.0f}x")


def main() -> None:
    of_monkey = (analytic, integrating, collapsing, numerical, growth)
    topics = {topic.__name__: topic for topic in (*of_monkey, recovery, likelihood)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data", type=Path, default=ROITMAN / "data.csv")
    arguments = parser.parse_args()
    if unknown := set(arguments.topics) - set(topics):
        parser.error(f"there is no topic {', '.join(sorted(unknown))}")
    for name in arguments.topics or topics:
        if topics[name] in of_monkey and not arguments.data.is_file():
            print(f"{name}: SKIPPED, since there is no {arguments.data}")
        else:
            topics[name](arguments)


if __name__ == "__main__":
    main()
