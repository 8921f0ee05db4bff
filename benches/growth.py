"""Measures how time and memory grow with a job, and a wide layer beside NumPy.

    python benches/growth.py [--device DEVICE] [TOPIC ...]

The topics are compiling, setting, layer, simulations, uneven and streams; all by default.
`cpu` has one thread.
"""

import argparse
import itertools
import os
import resource
import time
from collections.abc import Callable
from typing import Any

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "PSYFORGE_CACHE": "off"}

import numpy as np

import psyforge as pf

STEP = 0.001
RANDOM = np.random.default_rng(1)
Options = dict[str, Any]


def seconds(action: Callable[[], Any], repeats: int = 3) -> float:
    def once() -> float:
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def chain(length: int) -> pf.Model:
    nodes = [
        pf.TransferMechanism(f"node {number}", input_shapes=2, function=pf.Logistic(), integrator_mode=True)
        for number in range(length)
    ]
    composition = pf.Composition("chain", nodes=nodes)
    for sender, receiver in itertools.pairwise(nodes):
        composition = composition.connect(sender, receiver, RANDOM.normal(size=(2, 2)))
    return composition.build()


def recurrent(weights: Any) -> pf.Model:
    layer = pf.RecurrentTransferMechanism(
        "layer", input_shapes=len(weights), function=pf.Logistic(), integrator_mode=True, matrix=weights
    )
    return pf.Composition("recurrent", nodes=[layer]).build()


def diffusion(step: float = STEP) -> pf.Model:
    walk = pf.DriftDiffusionIntegrator(noise=1.0, threshold=1.0, time_step_size=step)
    return pf.Composition(
        "ddm", nodes=[pf.DDM("decision", function=walk, output_ports=["RESPONSE_TIME"])]
    ).build()


def first_result(model: pf.Model, node: str, units: int, options: Options) -> float:
    return seconds(lambda: model.compile(**options).run({node: np.zeros((1, units))}), repeats=1)


def setting(options: Options) -> None:
    """Sets one parameter of each mechanism in turn."""
    for size in (100, 1000):
        model = chain(size)
        for owner in (model, model.compile(**options)):
            began = time.perf_counter()
            for number in range(size):
                owner.set(f"node {number}.gain", 2.0)
            each = (time.perf_counter() - began) / size
            print(f"{type(owner).__name__}.set: {size:4} mechanisms {each * 1e6:6.1f} microseconds each")


def compiling(options: Options) -> None:
    first_result(chain(1), "node 0", 2, options)
    for size in (10, 100, 1000):
        by_nodes = first_result(chain(size), "node 0", 2, options)
        by_units = first_result(recurrent(RANDOM.normal(size=(size, size))), "layer", size, options)
        print(f"first result: {size:4} mechanisms {by_nodes:6.3f} s; {size:4} units {by_units:6.3f} s")


def layer(options: Options) -> None:
    weights, inputs = RANDOM.normal(size=(1000, 1000)) / 32, RANDOM.normal(size=(2000, 1000))

    def by_hand() -> Any:
        state, activity, trials = np.zeros(1000), np.full(1000, 0.5), np.empty_like(inputs)
        for trial, row in enumerate(inputs):
            state = 0.5 * state + 0.5 * (row + activity @ weights)
            trials[trial] = activity = 1 / (1 + np.exp(-state))
        return trials

    simulator = recurrent(weights).compile(**options)
    np.testing.assert_allclose(simulator.run({"layer": inputs}).values, by_hand(), rtol=1e-9)
    ours, theirs = seconds(lambda: simulator.run({"layer": inputs}), 5), seconds(by_hand, 5)
    print(f"1,000 units for 2,000 trials: NumPy {theirs:.3f} s, psyforge {ours:.3f} s, {theirs / ours:.2f}x")


def sweep(simulator: pf.Simulator, estimates: int, thresholds: list[float], rng: str = "fast") -> Any:
    grid = {"threshold": thresholds}
    means = simulator.sweep({"decision": [0.5]}, grid, estimates=estimates, seed=1, reduce="mean", rng=rng)
    return means["decision.RESPONSE_TIME"].values


def simulations(options: Options) -> None:
    simulator = diffusion(step=0.25).compile(precision="f32", **options)
    sweep(simulator, 1000, [1.0])
    for count in (10**power for power in range(6, 10)):
        spent = seconds(lambda count=count: sweep(simulator, count, [1.0]), repeats=1)  # type: ignore[misc]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{count:13,} simulations: {spent:7.3f} s, {1e9 * spent / count:5.2f} ns each, peak {peak} MB")


def steps_per_second(options: Options, thresholds: list[float], rng: str = "fast") -> float:
    """Of a sweep that grows until it takes half a second."""
    simulator, estimates = diffusion().compile(precision="f32", **options), 16
    sweep(simulator, estimates, thresholds, rng)
    while seconds(lambda: sweep(simulator, estimates, thresholds, rng), repeats=1) < 0.5:  # noqa: B023
        estimates *= 2
    steps = sweep(simulator, estimates, thresholds, rng).sum() / STEP * estimates
    return float(steps / seconds(lambda: sweep(simulator, estimates, thresholds, rng)))


def uneven(options: Options) -> None:
    # The mean trial has about 14 steps at the lower threshold, and 1,500 at the higher.
    mixed, even = steps_per_second(options, [0.1, 1.3] * 8), steps_per_second(options, [0.9] * 16)
    print(f"lengths a hundredfold apart: {mixed:.3g} steps/s, {mixed / even:.2f} of an even sweep's rate")


def streams(options: Options) -> None:
    exact, fast = (steps_per_second(options, [1.0], rng) for rng in ("exact", "fast"))
    print(f"exact MT19937 streams: {exact:.3g} steps/s, {exact / fast:.3f} of the fast generator's rate")


def main() -> None:
    topics = {topic.__name__: topic for topic in (simulations, compiling, setting, layer, uneven, streams)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    if unknown := set(arguments.topics) - set(topics):
        parser.error(f"there is no topic {', '.join(sorted(unknown))}")
    options = {"device": arguments.device} | ({"threads": 1} if arguments.device == "cpu" else {})
    for name in arguments.topics or topics:
        topics[name](options)


if __name__ == "__main__":
    main()
