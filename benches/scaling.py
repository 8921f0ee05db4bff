"""Times networks against their width and their number of simulations, to show any cliff between mappings.

python benches/scaling.py [--device DEVICE] TIMES.json     # measures, in f32; `cpu` has one thread
python benches/scaling.py --draw TIMES.json ...            # draws docs/pictures/scaling.png
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networks

import psyforge as pf

WIDTHS = [4, 8, 16, 17, 32, 50, 100, 256, 500, 1000, 2048, 4096]
COUNTS = [1, 4, 16, 64, 250, 1000, 4000, 16_000, 100_000, 1_000_000]
# A sweep gets more trials until it takes this long.
LEAST_SECONDS = 0.05


def seconds_per_trial(sweep: Callable[[int], Any]) -> float:
    def timed(trials: int) -> float:
        began = time.perf_counter()
        sweep(trials)
        return time.perf_counter() - began

    trials = 2
    timed(trials)
    while (spent := timed(trials)) < LEAST_SECONDS:
        trials *= 4
    return min(spent, timed(trials)) / trials


def settling(bench: networks.Bench, units: int) -> Callable[[int], float]:
    """Gives the seconds for one trial of so many simulations of a noisy recurrent layer."""
    simulator = networks.noisy_layer(bench.normal(units, units, scale=units**-0.5)).compile(**bench.options)
    inputs, settings = {"layer": [bench.normal(units)]}, {"seed": 1, "reduce": "mean", "progress": False}
    return lambda count: seconds_per_trial(
        lambda trials: simulator.sweep(inputs, trials=trials, estimates=count, outputs=["mean"], **settings)
    )


def learning(bench: networks.Bench, units: int) -> Callable[[int], float]:
    """The same for a network that learns, with 64 inputs, so many hidden units and one output."""
    layers = [bench.normal(64, units, scale=1 / 8), bench.normal(units, 1, scale=units**-0.5)]
    simulator = networks.perceptron(layers, pf.SGD, learning_rate=1e-4).compile(**bench.options)
    inputs = {"first": bench.normal(64, 64), "target": bench.normal(64, 1)}
    settings = {"seed": 1, "reduce": "mean", "progress": False, "learn": True}
    return lambda count: seconds_per_trial(
        lambda trials: simulator.sweep(inputs, trials=trials, estimates=count, outputs=["last"], **settings)
    )


def measure(device: str) -> dict[str, Any]:
    options = {"device": device, "precision": "f32"} | ({"threads": 1} if device == "cpu" else {})
    bench = networks.Bench(options, networks.arrays.NumPy(), "f4")
    times: dict[str, Any] = {"device": device, "widths": {}, "counts": {}}
    for name, network in (("recurrent", settling), ("learning", learning)):
        for units in WIDTHS:
            timer = network(bench, units)
            for count in (1, bench.sized(32, 4096)):
                label = f"{name}, {count:,} simulation{'s' * (count > 1)}"
                times["widths"].setdefault(label, []).append(timer(count))
        timer = network(bench, 50)
        times["counts"][f"{name}, 50 units"] = [timer(count) for count in COUNTS]
    return times


def draw(measured: list[dict[str, Any]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6 * len(measured)), layout="constrained")
    for times, row in zip(measured, figure.subplots(len(measured), 2, squeeze=False), strict=True):
        panels = (("widths", WIDTHS, "units"), ("counts", COUNTS, "simulations"))
        for axes, (key, sizes, label) in zip(row, panels, strict=True):
            for name, seconds in times[key].items():
                axes.plot(sizes, seconds, "o-", markersize=3, label=name)
            axes.set(
                xscale="log", yscale="log", xlabel=label, ylabel="seconds for a trial of all simulations"
            )
            axes.set_title(times["device"])
            axes.grid(alpha=0.3)
            axes.legend(fontsize="small")
    figure.savefig(Path(__file__).parents[1] / "docs/pictures/scaling.png", dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="TIMES.json")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--draw", action="store_true")
    arguments = parser.parse_args()
    if arguments.draw:
        draw([json.loads(file.read_text(encoding="utf-8")) for file in arguments.files])
    elif len(arguments.files) > 1:
        parser.error("one device's times go to one file")
    else:
        arguments.files[0].write_text(json.dumps(measure(arguments.device)), encoding="utf-8")


if __name__ == "__main__":
    main()
