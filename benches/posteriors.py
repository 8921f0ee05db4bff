"""Samples hierarchical models with default settings, and checks the posteriors against references.

    python benches/posteriors.py [--device DEVICE] [--data FOLDER] [--peer PYTHON] [TOPIC ...]

| Topic | Checks |
| --- | --- |
| cavanagh | A diffusion against importance sampling. With `--peer`, a Python that has HSSM, also its speed |
| forstmann | Ballistic accumulators with correlated effects, against their authors' draws |
| learning, conflict | That the learning diffusion and DMC converge |
| twin | An emulated diffusion against the same diffusion with its exact density |
| accumulator, converted | That emulated networks recover group parameters. `converted` needs PsyNeuLink |
| calibration | The ranks of true values among the draws, over 200 data sets from the priors |
| growth | Time and memory from 20 participants to 200 |

The first four read public data from `--data`; `examples/README.md` says where to get it. Times include
reading, compiling, tuning and each trial's log-likelihood.
"""

import argparse
import json
import math
import os
import resource
import subprocess
import time
import timeit
from pathlib import Path
from typing import Any

os.environ |= {"PSYFORGE_CACHE": "off"}

import numpy as np
import pandas
from scipy.stats import chisquare
from simulated_fits import own_diffusion

import psyforge as pf

ROOT = Path(__file__).parents[1]
RESPONSES = {
    "inputs": {"decision": "x"},
    "choice": ("DECISION_OUTCOME", "choice"),
    "rt": ("RESPONSE_TIME", "rt"),
}
DIFFUSION = {"rate": (-5, 5), "threshold": (0.2, 3), "non_decision_time": (0.05, 1)}
BY_PERSON = ["rate ~ (1|id)", "log(threshold) ~ (1|id)", "log(non_decision_time) ~ (1|id)"]


def alone(function: Any, units: int = 1) -> pf.Model:
    node = pf.ProcessingMechanism("decision", input_shapes=units, function=function)
    return pf.Composition("m", nodes=[node]).build()


def timed(
    title: str, model: pf.Model, data: Any, arguments: argparse.Namespace, **options: Any
) -> tuple[pandas.DataFrame, float]:
    """The summary of a posterior, and its processor seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    draws = pf.sample(model, data, **{"device": arguments.device, "seed": 1, "progress": False, **options})
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    table, stats = pf.summary(draws), draws["sample_stats"]
    print(
        f"{title}: {len(data):,} trials, {wall:.1f} s, {cpu:.1f} CPU s, "
        f"least ESS {table.ess_bulk.min():.0f}, "
        f"greatest R-hat {table.r_hat.max():.3f}, {int(stats['diverging'].sum())} divergences, "
        f"{float(stats['n_steps'].mean()):.1f} gradients a draw, thinned by {draws.attrs['thinning']}"
    )
    if draws.attrs["emulator"] != "null":
        print("  emulator:", draws.attrs["emulator"])
    return table, cpu


def against(table: pandas.DataFrame, reference: dict[str, tuple[float, float]]) -> None:
    for name, (mean, sd) in reference.items():
        off, ratio = (table["mean"][name] - mean) / sd, table["sd"][name] / sd
        print(f"  {name:44} {off:+.2f} SD off, with {ratio:.2f} times the SD")


def recovered(table: pandas.DataFrame, truth: dict[str, float]) -> None:
    for name, value in truth.items():
        print(f"  {name:44} true {value:6.3f}, 95% from {table.low[name]:.3f} to {table.high[name]:.3f}")


def published(arguments: argparse.Namespace, name: str) -> pandas.DataFrame:
    return pandas.read_csv(arguments.data / f"{name}.csv")


def cavanagh(arguments: argparse.Namespace) -> None:
    data = (
        published(arguments, "cavanagh_theta_nn").eval("choice = response").eval("id = subj_idx").assign(x=1)
    )
    stated = {"rate": (0, 2, 1), "threshold": (0, 0.5, 0.5), "non_decision_time": (math.log(0.3), 0.5, 0.5)}
    priors = {f"{name}_Intercept": f"Normal({mean}, {sd})" for name, (mean, sd, _) in stated.items()}
    priors |= {f"{name}_1|id_sigma": f"HalfNormal({scale})" for name, (*_, scale) in stated.items()}
    problem = {**RESPONSES, "free": DIFFUSION, "formulas": BY_PERSON, "lapse": 0.05, "lapse_range": (0, 10)}
    table, cpu = timed(
        "cavanagh", alone(pf.GeneralizedDiffusion()), data, arguments, **problem, priors=priors
    )
    means, sds = [0.428, -0.018, -0.757, 0.285, 0.175, 0.239], [0.08, 0.048, 0.066, 0.067, 0.041, 0.053]
    against(table, dict(zip(priors, zip(means, sds, strict=True), strict=True)))
    if arguments.peer:
        command = [arguments.peer, ROOT / "benches/peers/hssm_peer.py", "--time-gradient"]
        peer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        ours, theirs = table.ess_bulk.min() / cpu, peer["min_bulk_ess"] / peer["cpu_seconds_this_process"]
        print(f"  effective draws a CPU second: {ours:.0f}, HSSM {theirs:.2f}, {ours / theirs:.0f}x")
        print(
            f"  HSSM's least ESS is {peer['min_bulk_ess']:.0f}, in {peer['cpu_seconds_this_process']:.0f} s"
        )
        by_person = {**problem, "formulas": None, "depends_on": dict.fromkeys(DIFFUSION, "id")}
        likelihood = pf.Likelihood(alone(pf.GeneralizedDiffusion()), data, **by_person, threads=1)
        point = np.repeat([0.4, 1, 0.3], data.id.nunique())
        own = min(timeit.repeat(lambda: likelihood.gradient(point), number=200, repeat=5)) / 200
        other = peer["seconds_per_gradient"]["cpu"]
        print(f"  a value and gradient: {own * 1e3:.3f} ms, HSSM {other * 1e3:.2f} ms, {other / own:.0f}x")


def forstmann(arguments: argparse.Namespace) -> None:
    data = published(arguments, "forstmann_pmwg").eval("choice = 1 * (stim == resp)").assign(x=1)
    model = alone(pf.LinearBallisticAccumulator(positive_drifts=True, rate=[1, 1]), 2)
    names = ["start_range", "gap", "rate[1]", "rate[0]", "non_decision_time"]
    priors = {f"{name}_Intercept": "Normal(0, 1)" for name in names}
    priors |= {f"{name}_1|subject_sigma": "HalfStudentT(2, 1)" for name in names}
    table, _ = timed(
        "forstmann",
        model,
        data,
        arguments,
        **RESPONSES | {"inputs": {"decision": ["x", "x"]}},
        free=dict(zip(names, [(0.1, 3), (0.05, 3), (0.5, 6), (0.1, 4), (0.02, 0.5)], strict=True)),
        formulas=["threshold = start_range + gap", *(f"log({name}) ~ (1|p|subject)" for name in names)],
        # The authors floor each density at 1e-10, and their correlations are each uniform.
        lapse=4e-10,
        lapse_range=(0, 2),
        priors=priors | {"p|subject_corr": "LKJ(1)"},
    )
    stored = published(arguments, "forstmann_pmwg_lba_posterior")
    against(table, dict(zip(list(priors)[:5], zip(stored["mean"], stored["sd"], strict=True), strict=True)))


def learning(arguments: argparse.Namespace) -> None:
    data = published(arguments, "rlddm_data").eval("choice = response").eval("id = subj_idx")
    data = data.sort_values(["id", "split_by"], kind="stable")
    table, _ = timed(
        "learning",
        pf.load(ROOT / "models/learning_diffusion/model.toml"),
        data,
        arguments,
        **RESPONSES | {"inputs": {"learner": ["choice", "feedback"]}},
        free=DIFFUSION | {"rate": (0, 8), "learning_rate": (0, 1)},
        formulas=[*BY_PERSON, "logit(learning_rate) ~ (1|id)"],
        restart="split_by",
        mask=~data.duplicated(["id", "split_by"]),
        lapse=0.05,
        lapse_range=(0, 5),
    )
    print(table.head(8)[["mean", "sd"]].round(3))


def conflict(arguments: argparse.Namespace) -> None:
    data = published(arguments, "ulrich_flanker_driftdm").eval("choice = 1 - Error").eval("rt = RT")
    data = data.assign(id=data.ID, x=np.where(data.Cond == "comp", 1, -1))
    free = {
        "rate": (1, 10),
        "threshold": (0.3, 1.2),
        "non_decision_time": (0.15, 0.5),
        "amplitude": (0.01, 0.4),
    }
    table, _ = timed(
        "conflict",
        pf.load(ROOT / "models/dmc/model.toml"),
        data,
        arguments,
        **RESPONSES,
        free=free | {"tau": (0.015, 0.3), "non_decision_sd": (0.005, 0.1)},
        formulas=[*BY_PERSON, "log(amplitude) ~ (1|id)"],
        lapse=0.01,
    )
    print(table.head(10)[["mean", "sd"]].round(3))


def simulated(
    model: pf.Model, design: pandas.DataFrame, problem: dict[str, Any], truth: dict[str, float], seed: int = 1
) -> pandas.DataFrame:
    """Data from people whose effects are normal, with the standard deviations that `truth` states."""
    random, blank = (
        np.random.default_rng(seed),
        design.assign(
            choice=np.random.default_rng(0).integers(2, size=len(design)),
            rt=np.linspace(0.5, 1.5, len(design)),
        ),
    )
    likelihood = pf.Likelihood(model, blank, **problem, seed=seed)
    point = [
        truth[name] if name in truth else random.normal(0, truth[name.rpartition("[")[0] + "_sigma"])
        for name in likelihood.names
    ]
    return likelihood.simulate(point)


def people(count: int, trials: int) -> pandas.DataFrame:
    return pandas.DataFrame({"id": np.repeat(np.arange(count), trials), "x": 1.0})


TRUTH = {"rate_Intercept": 1, "threshold_Intercept": -0.1, "non_decision_time_Intercept": -1.2}
TRUTH |= {"rate_1|id_sigma": 0.3, "threshold_1|id_sigma": 0.15, "non_decision_time_1|id_sigma": 0.15}


def twin(arguments: argparse.Namespace) -> None:
    design = people(8, 150).assign(z=np.random.default_rng(2).normal(size=1200))
    formulas = ["rate ~ z + (1|id)", *BY_PERSON[1:]]
    problem, model = {**RESPONSES, "free": DIFFUSION, "formulas": formulas}, alone(pf.GeneralizedDiffusion())
    data = simulated(model, design, problem, TRUTH | {"rate_z": 0.3})
    exact, _ = timed("exact twin", model, data, arguments, **problem)

    def renamed(text: str) -> str:
        return (
            text.replace("rate", "drift").replace("threshold", "bound").replace("non_decision_time", "delay")
        )

    own = {
        "free": {renamed(name): ends for name, ends in DIFFUSION.items()},
        "formulas": [*map(renamed, formulas)],
    }
    table, _ = timed(
        "own component",
        own_diffusion(0.002),
        data,
        arguments,
        **RESPONSES | {"choice": ("choice", "choice"), "rt": ("rt", "rt")},
        **own,
    )
    exact = exact.rename(index=renamed)
    against(table, {name: (row["mean"], row["sd"]) for name, row in exact.head(7).iterrows()})
    worst = ((table["mean"] - exact["mean"]) / exact["sd"]).abs().max()
    print(f"  the worst of all {len(table)} means is {worst:.2f} SD off")


def accumulator(arguments: argparse.Namespace) -> None:
    nodes = [
        pf.TransferMechanism("stimulus", input_shapes=4),
        pf.LCAMechanism(
            "decision",
            input_shapes=4,
            function=pf.ReLU(),
            leak=2,
            competition=2,
            threshold=0.6,
            time_step_size=0.01,
            noise=pf.NormalDist(standard_deviation=0.5),
            output_ports=["RESULT", "DECISION_INDEX", "DECISION_TIME"],
            reset_stateful_function_when=pf.AtTrialStart(),
        ),
        pf.ProcessingMechanism("motor", function=pf.Linear(intercept=0.3)),
    ]
    links = [
        pf.MappingProjection("stimulus", "decision"),
        pf.MappingProjection("decision.DECISION_TIME", "motor"),
    ]
    model = pf.Composition("accumulator", nodes=nodes, projections=links).build()
    design = (
        people(8, 200)
        .assign(**{f"x[{unit}]": 0.4 + 0.6 * (np.arange(1600) % 4 == unit) for unit in range(4)})
        .drop(columns="x")
    )
    problem = {
        "inputs": {"stimulus": "x"},
        "choice": ("decision.DECISION_INDEX", "choice"),
        "rt": ("motor", "rt"),
        "free": {
            "stimulus.slope": (0.3, 4),
            "decision.threshold": (0.2, 1.2),
            "motor.intercept": (0.05, 0.6),
        },
        "formulas": ["stimulus.slope ~ (1|id)", "log(decision.threshold) ~ (1|id)"],
    }
    truth = {"stimulus.slope_Intercept": 1.5, "decision.threshold_Intercept": -0.5, "motor.intercept": 0.3}
    truth |= {"stimulus.slope_1|id_sigma": 0.25, "decision.threshold_1|id_sigma": 0.1}
    recovered(
        timed("accumulator", model, simulated(model, design, problem, truth), arguments, **problem)[0], truth
    )


def converted(arguments: argparse.Namespace) -> None:
    """A noisy hidden layer drives a walk, so there is no exact density."""
    import psyneulink as pnl

    stimulus = pnl.TransferMechanism(name="stimulus", input_shapes=2)
    hidden = pnl.TransferMechanism(
        name="hidden", input_shapes=2, function=pnl.Logistic, noise=pnl.NormalDist(standard_deviation=0.5)
    )
    walk = pnl.DriftDiffusionIntegrator(noise=1.0, threshold=0.8, non_decision_time=0.3, time_step_size=0.005)
    decision = pnl.DDM(name="decision", function=walk, output_ports=[pnl.DECISION_OUTCOME, pnl.RESPONSE_TIME])
    composition = pnl.Composition([stimulus, np.eye(2), hidden, np.array([[3.0], [-3.0]]), decision])
    model, sides = pf.from_psyneulink(composition), np.arange(1600) % 2
    design = people(8, 200).assign(left=sides, right=1 - sides)
    problem = {
        **RESPONSES,
        "inputs": {"stimulus": ["left", "right"]},
        "free": {
            "stimulus.slope": (0, 4),
            "decision.threshold": (0.3, 1.5),
            "decision.non_decision_time": (0.05, 0.6),
        },
        "formulas": ["stimulus.slope ~ (1|id)", "log(decision.threshold) ~ (1|id)"],
    }
    truth = {
        "stimulus.slope_Intercept": 1.5,
        "decision.threshold_Intercept": -0.2,
        "decision.non_decision_time": 0.3,
    }
    truth |= {"stimulus.slope_1|id_sigma": 0.3, "decision.threshold_1|id_sigma": 0.15}
    recovered(
        timed("converted", model, simulated(model, design, problem, truth), arguments, **problem)[0], truth
    )


def calibration(arguments: argparse.Namespace) -> None:
    """Each rank is among 99 thinned draws. A test of ten bins gives its p-value."""
    means, scales = [(1, 0.5), (-0.1, 0.2), (-1.2, 0.2)], [0.4, 0.2, 0.2]
    stated = [f"Normal({mean}, {sd})" for mean, sd in means] + [f"HalfNormal({scale})" for scale in scales]
    problem, model = (
        {**RESPONSES, "free": DIFFUSION, "formulas": BY_PERSON},
        alone(pf.GeneralizedDiffusion(time_step_size=2e-4)),
    )
    random, ranks, divergences = np.random.default_rng(1), [], 0
    for seed in range(200):
        values = [random.normal(*own) for own in means] + [abs(random.normal(0, scale)) for scale in scales]
        truth = dict(zip(TRUTH, values, strict=True))
        data = simulated(model, people(6, 40), problem, truth, seed)
        options = {
            "priors": dict(zip(TRUTH, stated, strict=True)),
            "chains": 2,
            "draws": 400,
            "log_likelihood": False,
        }
        draws = pf.sample(
            model, data, **problem, **options, seed=seed, progress=False, device=arguments.device
        )
        ranks.append(
            [
                (draws["posterior"][name].values.ravel()[::8][:99] < value).sum()
                for name, value in truth.items()
            ]
        )
        divergences += int(draws["sample_stats"]["diverging"].sum())
    for name, own in zip(TRUTH, np.transpose(ranks), strict=True):
        counts = np.bincount(own // 10, minlength=10)
        print(f"  {name:32} {counts} p = {chisquare(counts).pvalue:.2f}")
    print(f"  {divergences} of 160,000 draws diverged")


def growth(arguments: argparse.Namespace) -> None:
    problem, model = {**RESPONSES, "free": DIFFUSION, "formulas": BY_PERSON}, alone(pf.GeneralizedDiffusion())
    for count in (20, 60, 200):
        data = simulated(model, people(count, 280), problem, TRUTH)
        likelihood = pf.Likelihood(
            model, data, **problem, device=arguments.device, threads=1 if arguments.device == "cpu" else None
        )
        point = [(TRUTH | {"non_decision_time_Intercept": -3}).get(name, 0) for name in likelihood.names]
        seconds = min(timeit.repeat(lambda: likelihood.gradient(point), number=20, repeat=5)) / 20  # noqa: B023
        timed(f"{count} participants", model, data, arguments, **problem, log_likelihood=False)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"  a gradient takes {seconds * 1e3:.2f} ms, and the process has held {peak:.0f} MiB")


def main() -> None:
    of_data = (cavanagh, forstmann, learning, conflict)
    topics = {
        topic.__name__: topic for topic in (*of_data, twin, accumulator, converted, calibration, growth)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("topics", nargs="*", metavar="TOPIC")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    if unknown := set(arguments.topics) - set(topics):
        parser.error(f"there is no topic {', '.join(sorted(unknown))}")
    for name in arguments.topics or topics:
        if topics[name] in of_data and arguments.data is None:
            print(f"{name}: SKIPPED, since there is no --data")
        else:
            topics[name](arguments)


if __name__ == "__main__":
    main()
