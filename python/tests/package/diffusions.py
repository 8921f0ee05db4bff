"""A diffusion's density and draws in NumPy, and the models and problems that are tried against them.

The noise is 1, and the bounds lie at `bound` and `-bound`.
"""

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.linalg import solve_banded
from scipy.special import ndtr

import psyforge as pf

FREE = {"drift_rate": (-5, 5), "threshold": (0.2, 3), "non_decision_time": (0, 0.6)}
POINT = [1.1, 0.8, 0.29]
PROBLEM = {
    "inputs": {"decision": "x"},
    "choice": ("DECISION_OUTCOME", "choice"),
    "rt": ("RESPONSE_TIME", "rt"),
    "free": FREE,
    "seed": 1,
}


def density(choice, rt, drift, bound, delay, start=0.0):
    """By the series over the modes of the interval, with enough terms for decision times from 1 ms."""
    toward, time = 2 * np.asarray(choice) - 1, np.asarray(rt, float) - delay
    distance, width, modes = bound - toward * start, 2 * bound, np.arange(1, 301)[:, None]
    decays = np.exp(-((modes * np.pi / width) ** 2) * np.maximum(time, 1e-3) / 2)
    driftless = np.pi / width**2 * (modes * np.sin(modes * np.pi * distance / width) * decays).sum(axis=0)
    return np.where(time > 1e-3, driftless, 0) * np.exp(toward * drift * distance - drift**2 * time / 2)


def chance(low, high, *point, choices=(0, 1)):
    """Of one of these choices between two times."""
    ends = max(low, point[2]), min(high, 40)
    return sum(quad(lambda t, c=c: density(c, t, *point).item(), *ends, epsabs=1e-12)[0] for c in choices)


def log_likelihood(data, point=POINT):
    return np.log(density(data.choice, data.rt, *point)).sum()


def trials(count, drift=1.0, bound=0.8, seed=1):
    """With a non-decision time of 0.3, to the millisecond."""
    times = np.arange(301, 7000) / 1000
    choice, rt = np.repeat([0, 1], len(times)), np.tile(times, 2)
    weights = np.maximum(density(choice, rt, drift, bound, 0.3), 0)
    drawn = np.random.default_rng(seed).choice(len(rt), count, p=weights / weights.sum())
    return pd.DataFrame({"x": 1.0, "choice": choice[drawn], "rt": rt[drawn]})


def decision(**fields):
    function = pf.DriftDiffusionAnalytical(**{"noise": 1.0, **fields})
    return pf.DDM("decision", function=function, output_ports=["DECISION_OUTCOME", "RESPONSE_TIME"])


def analytic(**fields):
    return pf.Composition("m", nodes=[decision(**fields)]).build()


def alone(function, units=1):
    node = pf.ProcessingMechanism("decision", input_shapes=units, function=function)
    return pf.Composition("m", nodes=[node]).build()


def likelihood(data, model=None, **options):
    return pf.Likelihood(model or analytic(), data, **PROBLEM | options)


def fit(data, model=None, **options):
    return pf.fit(model or analytic(), data, **PROBLEM | options)


def fokker_planck(drift, bound, start, duration, intervals=200, step=5e-4):
    """Times, and the densities of a passage at each flat bound, by Crank and Nicolson's method.

    `drift` takes a time and positions, and `start` gives the density of each position.
    """
    edges, width = np.linspace(-bound, bound, intervals + 1, retstep=True)
    mass, times = start(edges[1:-1]) * width, np.arange(step / 2, duration, step)
    passing = np.zeros((2, len(times)))
    for index, time in enumerate(times):
        carried = drift(time, edges[1:-1]) * np.ones(intervals - 1) / (2 * width)
        up, down = step / 2 * (0.5 / width**2 + carried), step / 2 * (0.5 / width**2 - carried)
        midway = solve_banded((1, 1), np.array([-down, 1 + up + down, -up]), mass)
        passing[:, index] = 2 * down[0] * midway[0] / step, 2 * up[-1] * midway[-1] / step
        mass = 2 * midway - mass
    return times, passing


def moving_bound(drift, bound, duration, step=1e-3):
    """The same for a steady drift and a bound that moves, from the integral equation of Fortet (1943).

    The chance of lying beyond a bound at some time is a sum over the passages before it.
    """
    ends, sides = np.arange(1, round(duration / step) + 1) * step, np.array([[-1], [1]])
    times, passed = ends - step / 2, np.zeros((2, len(ends)))
    for now, end in enumerate(ends):
        since = end - times[: now + 1]
        places = sides * bound(times[: now + 1]) + drift * since
        beyond = ndtr((sides[:, None] * places - bound(end)) / np.sqrt(since))
        free = ndtr((sides[:, 0] * drift * end - bound(end)) / np.sqrt(end))
        passed[:, now] = np.linalg.solve(beyond[..., now], free - (beyond * passed[:, : now + 1]).sum((1, 2)))
    return times, passed / step
