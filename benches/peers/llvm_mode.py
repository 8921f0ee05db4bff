"""Time PsyNeuLink's compiled CPU mode on four workloads and print the result as JSON.

    python llvm_mode.py [ddm] [stroop] [grid] [likelihood]     (default: these four)
    python llvm_mode.py fit                                     a whole parameter recovery; takes minutes

One thread, double precision. Times are {"cpu": s, "wall": s} and rates are per CPU second.
`first_run` includes compilation. `steady` is the fastest of the repeats that follow it.
"""

import contextlib
import io
import json
import os
import sys
import time
import warnings
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
warnings.simplefilter("ignore")
sys.path.insert(0, str(Path(__file__).parents[2] / "tests/reference/scripts"))


def timed(action):
    cpu, wall = time.process_time(), time.perf_counter()
    value = action()
    return value, {"cpu": round(time.process_time() - cpu, 4), "wall": round(time.perf_counter() - wall, 4)}


pnl, IMPORT_TIME = timed(lambda: __import__("psyneulink"))
import ddm  # noqa: E402
import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import predator_prey  # noqa: E402
import stability_flexibility  # noqa: E402
import stroop_botvinick  # noqa: E402
from psyneulink.core.components.functions.nonstateful import fitfunctions  # noqa: E402

COMPILED = pnl.ExecutionMode.LLVMRun


def fastest(action, repeats=3):
    return min((timed(action) for _ in range(repeats)), key=lambda pair: pair[1]["cpu"])


def time_runs(build, trials, first_trials):
    """Returns the timings and the results of the fastest run. Inputs repeat to fill `trials`."""
    (comp, inputs), built = timed(build)

    def run(count):
        comp.run(inputs, num_trials=count, execution_mode=COMPILED)
        results, comp.results = comp.results, []
        return results

    _, first = timed(lambda: run(first_trials))
    _, single = fastest(lambda: run(1), 2)
    results, steady = fastest(lambda: run(trials))
    return {
        "build": built,
        "first_run": first,
        "one_trial_run": single,
        "trials": trials,
        "steady": steady,
        "trials_per_cpu_s": round(trials / steady["cpu"], 1),
    }, results


def time_ddm():
    report, results = time_runs(ddm.build, 20_000, 1)
    steps = round(sum((trial[1][0] - ddm.NON_DECISION_TIME) / ddm.STEP for trial in results))
    return {**report, "steps": steps, "steps_per_cpu_s": round(steps / report["steady"]["cpu"])}


def time_stroop():
    return time_runs(stroop_botvinick.build, 20_000, 1)[0]


def time_grid(levels=50):
    report, _ = time_runs(lambda: predator_prey.build(levels), 1, 1)
    return {
        **report,
        "grid_points": levels**3,
        "evaluations_per_cpu_s": round(levels**3 / report["steady"]["cpu"]),
    }


TRUTH = {"gain": 3.0, "automaticity": 0.01, "threshold": 0.1, "non_decision_time": 0.2}


def estimation_problem(estimates, generations=1):
    """Data simulated at TRUTH, and a four-parameter estimator for them."""
    source, inputs = stability_flexibility.build(**TRUTH)
    source.run(inputs, execution_mode=COMPILED)
    observed = np.array(source.results)[:, -2:, 0]
    data = pd.DataFrame({"correct": pd.Categorical(observed[:, 0]), "rt": observed[:, 1]})

    def make():
        model, inputs = stability_flexibility.build(**TRUTH)
        node = {n.name.split("-")[0]: n for n in model.nodes}  # a second copy's names get a suffix
        ranges = {
            ("gain", "tasks"): (1.0, 10.0),
            ("slope", "automatic"): (0.0, 0.1),
            ("threshold", "decision"): (0.01, 0.5),
            ("non_decision_time", "decision"): (0.1, 0.4),
        }
        pec = pnl.ParameterEstimationComposition(
            name="estimator",
            nodes=model,
            data=data,
            num_estimates=estimates,
            initial_seed=1,
            same_seed_for_all_parameter_combinations=True,
            parameters={(p, node[n]): np.linspace(*span, 1000) for (p, n), span in ranges.items()},
            outcome_variables=[node["correct"].output_port, node["rt"].output_port],
            optimization_function=pnl.PECOptimizationFunction(
                method="differential_evolution", max_iterations=generations
            ),
        )
        pec.controller.parameters.comp_execution_mode.set("LLVM")
        return pec, inputs

    return timed(make)


def time_likelihood(estimates=1000):
    (pec, inputs), built = estimation_problem(estimates)

    def score():
        return pec.log_likelihood(*TRUTH.values(), inputs=inputs, return_sim_data=True)

    _, first = timed(score)
    (value, simulated), steady = fastest(score, 2)
    observed = pec.data.to_numpy(dtype=float)
    _, kde = fastest(lambda: fitfunctions.simulation_likelihood(simulated, observed, [True, False]), 2)
    count = simulated.shape[0] * simulated.shape[1]
    return {
        "build": built,
        "first_run": first,
        "steady": steady,
        "kde": kde,
        "simulated_trials": count,
        "log_likelihood": float(value),
        "mean_rt": float(simulated[..., 1].mean()),
        "kde_share": round(kde["cpu"] / steady["cpu"], 3),
        "trials_per_cpu_s": round(count / steady["cpu"]),
        "trials_per_cpu_s_without_kde": round(count / (steady["cpu"] - kde["cpu"])),
    }


def time_fit(estimates=1000, generations=500):
    (pec, inputs), _ = estimation_problem(estimates, generations)
    with contextlib.redirect_stdout(io.StringIO()):
        _, spent = timed(lambda: pec.run(inputs=inputs))
    return {
        "time": spent,
        "evaluations": pec.controller.function.num_evals,
        "truth": TRUTH,
        "recovered": {k: float(v) for k, v in pec.optimized_parameter_values.items()},
    }


if __name__ == "__main__":
    pnl.set_num_threads(1)
    report = {"psyneulink_version": pnl.__version__, "import": IMPORT_TIME}
    for name in sys.argv[1:] or ["ddm", "stroop", "grid", "likelihood"]:
        report[name] = globals()[f"time_{name}"]()
        print(name, json.dumps(report[name]), file=sys.stderr, flush=True)
    print(json.dumps(report, indent=1))
