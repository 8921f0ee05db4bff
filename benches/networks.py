"""Times networks beside what a modeller would write by hand: NumPy on `cpu` and `sycl`, and JAX on `cuda`.

    python benches/networks.py [--device DEVICE] [--precision f32] [--all-cores] [WORKLOAD ...]

Both sides have one thread unless `--all-cores` is given. Compiling is left out, and answers are compared.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

if "--all-cores" not in sys.argv:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from peers import arrays

import psyforge as pf

RANDOM = np.random.default_rng(1)
STEPS = 100
REPEATS = 5


@dataclass
class Bench:
    options: dict[str, Any]
    peer: arrays.NumPy
    real: str

    def sized(self, on_processor: int, on_gpu: int) -> int:
        return on_gpu if self.options["device"].startswith("cuda") else on_processor

    def normal(self, *shape: int, scale: float = 1.0) -> Any:
        return (RANDOM.normal(size=shape) * scale).astype(self.real)

    def spaced(self, low: float, high: float, count: int) -> Any:
        return np.linspace(low, high, count, dtype=self.real)

    def compare(self, ours: arrays.Action, theirs: arrays.Action, tolerance: float) -> str:
        (got, our_time), (wanted, their_time) = fastest(ours), fastest(theirs)
        np.testing.assert_allclose(got.reshape(wanted.shape), wanted, atol=tolerance)
        times = f"psyforge {1e3 * our_time:.1f} ms, {self.peer.name} {1e3 * their_time:.1f} ms"
        return f"{their_time / our_time:.2f}x ({times})"


def fastest(action: arrays.Action) -> tuple[Any, float]:
    value, times = action(), []
    for _ in range(REPEATS):
        began = time.perf_counter()
        value = action()
        times.append(time.perf_counter() - began)
    return np.asarray(value), min(times)


def with_mean(layer: Any, units: int) -> pf.Model:
    mean = pf.ProcessingMechanism("mean")
    network = pf.Composition("network", nodes=[layer, mean])
    return network.connect(layer, mean, np.full((units, 1), 1 / units)).build()


def noisy_layer(weights: Any) -> pf.Model:
    layer = pf.RecurrentTransferMechanism(
        "layer",
        input_shapes=len(weights),
        function=pf.Logistic(),
        integrator_mode=True,
        integration_rate=0.5,
        matrix=weights,
        noise=pf.NormalDist(standard_deviation=0.05),
    )
    return with_mean(layer, len(weights))


def last_means(simulator: pf.Simulator, drive: Any, grid: dict[str, Any], estimates: int) -> arrays.Action:
    def action() -> Any:
        swept = simulator.sweep(
            {"layer": [drive]},
            grid,
            trials=STEPS,
            estimates=estimates,
            seed=1,
            reduce="mean",
            outputs=["mean"],
        )
        return next(iter(swept.data_vars.values())).values[:, -1]

    return action


def recurrent(bench: Bench, units: int = 256) -> str:
    """A noisy logistic layer settles, at 16 gains."""
    weights, drive = bench.normal(units, units, scale=units**-0.5), bench.normal(units)
    gains, estimates = bench.spaced(0.5, 2, 16), bench.sized(32, 1024)
    simulator = noisy_layer(weights).compile(**bench.options)
    ours = last_means(simulator, drive, {"layer.function.gain": gains}, estimates)
    return bench.compare(ours, arrays.recurrent(bench.peer, weights, drive, gains, estimates, STEPS), 2e-3)


def competing(bench: Bench, units: int = 200) -> str:
    """Noisy leaky accumulators compete, at 16 leaks."""
    weights = (-np.abs(bench.normal(units, units)) / units * (1 - np.eye(units))).astype(bench.real)
    drive, leaks, estimates = bench.normal(units), bench.spaced(0.5, 2, 16), bench.sized(32, 1024)
    noise = pf.NormalDist(standard_deviation=0.05)
    layer = pf.LCAMechanism(
        "layer", input_shapes=units, function=pf.ReLU(), matrix=weights, time_step_size=0.1, noise=noise
    )
    ours = last_means(
        with_mean(layer, units).compile(**bench.options), drive, {"layer.leak": leaks}, estimates
    )
    return bench.compare(ours, arrays.competing(bench.peer, weights, drive, leaks, estimates, STEPS), 2e-3)


def perceptron(layers: list[Any], optimizer: Any, **settings: Any) -> pf.Model:
    (inputs, units), outputs = layers[0].shape, layers[1].shape[1]
    first, last = (
        pf.TransferMechanism("first", input_shapes=inputs),
        pf.TransferMechanism("last", input_shapes=outputs),
    )
    hidden = pf.TransferMechanism("hidden", input_shapes=units, function=pf.Tanh())
    target = pf.ProcessingMechanism("target", input_shapes=outputs)
    nodes = [first, hidden, last, target]
    network = pf.Composition("network", nodes=nodes, optimizer=optimizer([last], [target], **settings))
    return network.connect(first, hidden, layers[0]).connect(hidden, last, layers[1]).build()


def learner(
    bench: Bench, sizes: tuple[int, int, int], batch: int, rates: Any, trials: int, adam: bool
) -> str:
    layers = [bench.normal(*shape, scale=shape[0] ** -0.5) for shape in (sizes[:2], sizes[1:])]
    inputs = {
        "first": bench.normal(trials, sizes[0]),
        "target": RANDOM.random((trials, sizes[2])).astype(bench.real),
    }
    model = perceptron(
        layers, pf.Adam if adam else pf.SGD, minibatch_size=batch, learning_rate=float(rates[0])
    )
    simulator = model.compile(**bench.options)

    def ours() -> Any:
        if len(rates) == 1:
            simulator.reset()
            return simulator.learn(inputs)["last.RESULT"][-1]
        swept = simulator.sweep(inputs, {"learning_rate": rates}, learn=True, outputs=["last"])
        return swept["last.RESULT"].values[:, 0, -1]

    batches = [rows.reshape(-1, batch, rows.shape[1]) for rows in inputs.values()]
    return bench.compare(ours, arrays.learner(bench.peer, layers, batches, rates, adam), 1e-2)


def training(bench: Bench) -> str:
    """A small network learns 1,000 patterns one at a time, at many learning rates."""
    return learner(
        bench, (64, 128, 16), 1, bench.spaced(0.001, 0.05, bench.sized(16, 1024)), 1000, adam=False
    )


def adam(bench: Bench) -> str:
    """The same with Adam."""
    return learner(bench, (64, 128, 16), 1, bench.spaced(1e-4, 1e-3, bench.sized(16, 1024)), 1000, adam=True)


def batches(bench: Bench) -> str:
    """One wider network learns in minibatches of 32."""
    return learner(bench, (784, 256, 10), 32, bench.spaced(0.01, 0.01, 1), 3200, adam=False)


def hebbian(bench: Bench, units: int = 100) -> str:
    """A recurrent layer learns 1,000 patterns from its own activity, at many learning rates."""
    weights, patterns = bench.normal(units, units, scale=0.5 * units**-0.5), bench.normal(1000, units)
    rates = bench.spaced(1e-5, 1e-4, bench.sized(16, 1024))
    layer = pf.RecurrentTransferMechanism("layer", input_shapes=units, function=pf.Tanh(), matrix=weights)
    rule = pf.LearningMechanism("rule", "layer", "layer", function=pf.Hebbian())
    mean = pf.ProcessingMechanism("mean")
    network = pf.Composition("network", nodes=[layer, rule, mean]).connect(
        layer, mean, np.full((units, 1), 1 / units)
    )
    simulator, theirs = (
        network.build().compile(**bench.options),
        arrays.hebbian(bench.peer, weights, patterns, rates),
    )

    def ours() -> Any:
        swept = simulator.sweep(
            {"layer": patterns}, {"rule.learning_rate": rates}, learn=True, outputs=["mean"]
        )
        return next(iter(swept.data_vars.values())).values[:, 0, -1]

    return bench.compare(ours, lambda: np.mean(theirs(), 1), 1e-4)


def memory(bench: Bench, count: int = 256, units: int = 64) -> str:
    """An episodic memory answers 100 noisy cues, at many gains of the layer that passes them on."""
    entries, gains = bench.normal(count, units), bench.spaced(0.5, 2, bench.sized(16, 1024))
    cues = entries[:100] + bench.normal(100, units, scale=0.5)
    store = pf.ContentAddressableMemory(
        initializer=entries, max_entries=count, storage_prob=0, duplicate_entries_allowed=True
    )
    cue = pf.ProcessingMechanism("cue", input_shapes=units, function=pf.Tanh())
    recall = pf.EpisodicMemoryMechanism("recall", input_shapes=units, function=store)
    simulator = (
        pf.Composition("network", nodes=[cue, recall]).connect(cue, recall).build().compile(**bench.options)
    )

    def ours() -> Any:
        swept = simulator.sweep({"cue": cues}, {"cue.gain": gains}, seed=1)
        return next(iter(swept.data_vars.values())).values[:, 0, -1]

    return bench.compare(ours, arrays.memory(bench.peer, entries, cues, gains), 1e-6)


def weibull(bench: Bench) -> str:
    """A diffusion between Weibull bounds, against the same with flat bounds."""

    def steps_per_second(**bound: Any) -> float:
        node = pf.ProcessingMechanism(
            "decision", function=pf.GeneralizedDiffusion(rate=0.5, threshold=1.2, **bound)
        )
        simulator = pf.Composition("choice", nodes=[node]).build().compile(**bench.options)
        grid, estimates = {"decision.threshold": [1.0, 1.2, 1.4]}, bench.sized(1 << 15, 1 << 24)

        def mean_times() -> Any:
            swept = simulator.sweep({"decision": [1.0]}, grid, estimates=estimates, seed=1, reduce="mean")
            return swept["decision.RESPONSE_TIME"].values

        times, spent = fastest(mean_times)
        return float(times.sum()) * estimates / 0.001 / spent

    falling = steps_per_second(
        bound="threshold * exp(-(t / scale) ** shape)", parameters={"scale": 1.5, "shape": 2.5}
    )
    flat = steps_per_second()
    return f"{falling / flat:.2f}x ({falling:.3g} steps a second, and {flat:.3g} with flat bounds)"


WORKLOADS: dict[str, Callable[[Bench], str]] = {
    workload.__name__: workload
    for workload in (recurrent, competing, training, adam, hebbian, batches, memory, weibull)
}


def main() -> None:
    listed = "\n".join(f"{name}: {workload.__doc__}" for name, workload in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=listed, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="f32", choices=["f32", "f64"])
    parser.add_argument("--all-cores", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    if arguments.device.startswith("sycl") and not arguments.all_cores:
        parser.error("`sycl` takes all cores, so it needs --all-cores")
    options = {"device": arguments.device, "precision": arguments.precision}
    options |= {"threads": 1} if arguments.device == "cpu" and not arguments.all_cores else {}
    real = "f4" if arguments.precision == "f32" else "f8"
    bench = Bench(options, arrays.Jax(real) if arguments.device.startswith("cuda") else arrays.NumPy(), real)
    for name in arguments.workloads or WORKLOADS:
        print(f"{name}: {WORKLOADS[name](bench)}", flush=True)


if __name__ == "__main__":
    main()
