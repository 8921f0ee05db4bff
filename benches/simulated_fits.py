"""Checks fits of simulated likelihoods, with default settings, against the exact maxima.

    python benches/simulated_fits.py [--sets N] [--trials N] [--levels N] [--step SECONDS] [TOPIC ...]

The topics are diffusion and ballistic; both by default. Each model is written as a user's own component,
so it must be simulated. The exact densities are in NumPy, and SciPy finds their maxima. `diffusion` has a
covariate that acts on the drift, and fits a null model without that effect and the true model with it.
`--levels 0` gives each trial a value of its own.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.stats import norm

import psyforge as pf

Floats = NDArray[np.float64]
Bounds = dict[str, tuple[float, float]]
RESPONSES: dict[str, Any] = {"inputs": {"decision": "x"}, "choice": ("choice", "choice"), "rt": ("rt", "rt")}


def alone(function: pf.UserDefinedFunction) -> pf.Model:
    return pf.Composition("own", nodes=[pf.ProcessingMechanism("decision", function=function)]).build()


def own_diffusion(step: float) -> pf.Model:
    """A Brownian bridge decides whether a step crossed a bound, so even a coarse step loses no crossing."""
    return alone(
        pf.UserDefinedFunction(
            "[side > 0, delay + (steps - 0.5) * dt]",
            outputs=["choice", "rt"],
            parameters={"drift": 1, "effect": 0, "bound": 1, "delay": 0.3, "dt": step},
            state={"x": 0, "steps": 0, "side": 0},
            update="""
                before = x
                x += (drift + effect * variable[0][0]) * dt + sqrt(dt) * normal()
                near = 1 if x + before > 0 else -1
                crossed = uniform() < exp(-2 * (bound - near * before) * (bound - near * x) / dt)
                side = near if crossed else 0
                steps += 1
            """,
            finished_when="side != 0",
        )
    )


def diffusion_density(upper: Floats, rt: Floats, drift: Floats, bound: float, delay: float) -> Floats:
    """By the method of images."""
    time = np.maximum(rt - delay, 1e-9)
    images = bound * (1 + 4 * np.arange(-8, 9))[:, None]
    driftless = (images * np.exp(-(images**2) / (2 * time))).sum(0) / np.sqrt(2 * np.pi * time**3)
    return np.asarray(
        np.maximum(driftless, 0) * np.exp((2 * upper - 1) * drift * bound - drift**2 * time / 2)
    )


def diffusion_data(random: np.random.Generator, trials: int, levels: int) -> pandas.DataFrame:
    """Exact draws, by rejection: a drift only tilts the density of a diffusion without one."""
    x = random.choice(np.linspace(-1, 1, levels), trials) if levels else random.uniform(-1, 1, trials)
    drift, bound, delay = 1 + 0.3 * x, 0.8, 0.3
    grid = np.linspace(0, 12, 120_001)
    driftless = np.cumsum(diffusion_density(np.ones(1), grid, np.zeros(1), bound, 0))
    times = np.full(trials, np.nan)
    while (open_ := np.flatnonzero(np.isnan(times))).size:
        drawn = np.interp(random.uniform(size=open_.size), driftless / driftless[-1], grid)
        kept = random.uniform(size=open_.size) < np.exp(-(drift[open_] ** 2) * drawn / 2)
        times[open_[kept]] = drawn[kept]
    upper = random.uniform(size=trials) < 1 / (1 + np.exp(-2 * drift * bound))
    return pandas.DataFrame({"x": x, "choice": upper.astype(int), "rt": delay + times})


def own_ballistic() -> pf.Model:
    """If neither drift is positive there is no response, which is coded -1."""
    return alone(
        pf.UserDefinedFunction(
            """
            rates = [wrong, right * variable[0][0]] + normal(2)
            speeds = rates / (gap + start * uniform(2))
            [argmax(speeds), delay + 1 / max(speeds)] if max(speeds) > 0 else [-1, 0]
            """,
            outputs=["choice", "rt"],
            parameters={"right": 2.5, "wrong": 1.2, "gap": 0.5, "start": 0.5, "delay": 0.25},
        )
    )


def ballistic_density(data: pandas.DataFrame, point: dict[str, float]) -> Floats:
    time, result = np.maximum(data.rt.to_numpy() - point["delay"], 1e-9), np.ones(len(data))
    for index, drift in enumerate([point["wrong"], point["right"]]):
        near, far = ((gap - time * drift) / time for gap in (point["gap"], point["gap"] + point["start"]))
        arriving = drift * (norm.cdf(far) - norm.cdf(near)) + norm.pdf(near) - norm.pdf(far)
        waiting = time * (far * norm.cdf(far) - near * norm.cdf(near) + norm.pdf(far) - norm.pdf(near))
        result *= np.where(data.choice == index, arriving, waiting) / point["start"]
    return result


def ballistic_data(random: np.random.Generator, trials: int) -> pandas.DataFrame:
    speeds = random.normal([1.2, 2.5], size=(2 * trials, 2)) / random.uniform(0.5, 1, (2 * trials, 2))
    speeds = speeds[speeds.max(1) > 0][:trials]
    return pandas.DataFrame({"x": 1, "choice": speeds.argmax(1), "rt": 0.25 + 1 / speeds.max(1)})


def check(
    model: pf.Model,
    data: pandas.DataFrame,
    free: Bounds,
    density: Callable[[dict[str, float]], Floats],
    truth: dict[str, float],
    **options: Any,
) -> dict[str, float]:
    """Fits the model, and sets the result beside the exact maximum."""

    def cost(point: Floats) -> float:
        return float(-np.log(np.maximum(density(truth | dict(zip(free, point, strict=True))), 1e-300)).sum())

    began = time.process_time()
    fit = pf.fit(model, data, **RESPONSES, free=free, **options)
    seconds, found = time.process_time() - began, np.array([fit.parameters[name] for name in free])
    starts = [found, np.array([truth[name] for name in free])]
    settings = {"fatol": 1e-3, "xatol": 1, "maxfev": 5000}
    ends = [
        minimize(cost, start, method="Nelder-Mead", bounds=[*free.values()], options=settings)
        for start in starts
    ]
    exact = -min(end.fun for end in ends)
    return {
        "exact": exact,
        "reported": fit.log_likelihood,
        "off": fit.log_likelihood - exact,
        "error": fit.log_likelihood_error,
        "short": exact + cost(found),
        "converged": fit.converged,
        "likelihoods": fit.evaluations,
        "CPU s": seconds,
    }


def diffusion(seed: int, arguments: argparse.Namespace) -> dict[str, dict[str, float]]:
    data = diffusion_data(np.random.default_rng(seed), arguments.trials, arguments.levels)
    x, upper, rt = data.to_numpy().T

    def density(point: dict[str, float]) -> Floats:
        return diffusion_density(
            upper, rt, point["drift"] + point["effect"] * x, point["bound"], point["delay"]
        )

    null: Bounds = {"drift": (-3, 3), "bound": (0.3, 2), "delay": (0, 0.6)}
    model, truth = own_diffusion(arguments.step), {"drift": 1, "effect": 0, "bound": 0.8, "delay": 0.3}
    models = {"null": null, "true": null | {"effect": (-2, 2)}}
    return {name: check(model, data, free, density, truth, seed=seed) for name, free in models.items()}


def ballistic(seed: int, arguments: argparse.Namespace) -> dict[str, dict[str, float]]:
    data = ballistic_data(np.random.default_rng(seed), arguments.trials)
    free: Bounds = {
        "right": (0, 6),
        "wrong": (-2, 5),
        "gap": (0.05, 2),
        "start": (0.05, 2),
        "delay": (0, 0.5),
    }
    truth = {"right": 2.5, "wrong": 1.2, "gap": 0.5, "start": 0.5, "delay": 0.25}
    result = check(
        own_ballistic(),
        data,
        free,
        lambda point: ballistic_density(data, point),
        truth,
        seed=seed,
        no_response="none",
    )
    return {"ballistic": result}


def main() -> None:
    topics = {"diffusion": diffusion, "ballistic": ballistic}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("topics", nargs="*", metavar="TOPIC")
    parser.add_argument("--sets", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--levels", type=int, default=100)
    parser.add_argument("--step", type=float, default=0.005)
    arguments = parser.parse_args()
    warnings.simplefilter("always")
    for topic in arguments.topics or topics:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.sets)
        results = {
            (seed, name): row for seed in seeds for name, row in topics[topic](seed, arguments).items()
        }
        table = pandas.DataFrame(results.values(), index=pandas.MultiIndex.from_tuples(results))
        print(table.round(2).to_string())
        within, scores = (table.off.abs() < 2).groupby(level=0).all(), table.off / table.error
        print(
            f"{topic}: every fit within 2 of its exact maximum in {within.sum()} of {len(within)} data sets"
        )
        one, two = ((scores.abs() < errors).mean() for errors in (1, 2))
        print(f"  within one error {one:.0%}, and within two {two:.0%}")
        print(f"  off by {table.off.mean():+.2f} on average; {np.sqrt((scores**2).mean()):.2f} errors (RMS)")


if __name__ == "__main__":
    main()
