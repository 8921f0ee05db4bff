"""NumPy twins of the cases' user-defined functions, each under the name of its node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def arithmetic(variable: Array) -> Array:
    x = variable[0]
    quotients = [(7 * x) // 0.37, (7 * x) % 0.37, (7 * x) % -0.37]
    return np.array([-(x**2) + 3 * x / 2 - 1, *quotients, 2.0**-x, (x + 2) ** 1.5, x**3])


def maths(variable: Array) -> Array:
    x = variable[0]
    away = np.abs(x) + 0.5
    circular = [np.sin(np.pi * x), np.cos(4 * x)]
    hyperbolic = [np.sinh(x), np.tanh(x), 1 / np.tanh(away), 1 / np.sinh(-away)]
    return np.array([np.floor(3.3 * x), np.sqrt(away), np.exp(x), np.log(away), *circular, *hyperbolic])


def logic(variable: Array) -> Array:
    x = variable[0]
    y = np.floor(2.1 * x)
    tests = (y < 0) + 2 * (y <= 0) + 4 * (y > 0) + 8 * (y >= 0) + 16 * (y == 1) + 32 * (y != -1)
    joined = ((y >= 0) & (x < 0.555)) + 2 * ((y == 0) | ~(y > -2)) + 4 * np.isclose(y, 1 + 1e-7)
    choices = [np.where(x > 0, x, 2 * x), np.clip(x, -0.3, 0.4), np.minimum(x, 0.1), np.maximum(x, -x)]
    return np.array([tests, joined, *choices, x if x[0] > x[1] else -x])


def summaries(variable: Array, weights: Any = None, gain: Any = None, shift: Any = None) -> Array:
    x = gain * variable[0] + shift
    forward, back = np.dot(x, weights), np.dot(weights, variable[1][1:])
    totals = [np.sum(variable), np.prod(x), np.mean(variable * shift)]
    extremes = [np.min(x), np.max(x), np.argmin(x), np.argmax(variable)]
    products = [np.dot(x, variable[-1]), forward[0], forward[1], np.sum(back[:-1]), back[-1]]
    return np.array([*totals, *extremes, len(x), len(variable), *products])


def branching(variable: Array, limit: Any = None) -> Array:
    x = variable[0]
    if np.sum(x) > limit:
        y = x / 2
    elif np.sum(x) < -limit:
        y = -x
        y[0] = 5
    else:
        y = np.zeros(3)
    y[np.argmax(x)] += 10
    y[-1 - np.argmin(x)] *= 3
    y[1:] -= x[:2]
    return np.array(y / 4)


def looping(variable: Array) -> Array:
    table = np.array(variable, dtype=float)
    for row in table:
        for unit in range(len(row) - 1, 0, -1):
            if row[unit] > row[unit - 1]:
                row[unit - 1] += row[unit] * unit
    table[np.argmax(table.sum(axis=1))] = 1
    return table


def wide(variable: Array, decay: Any = None) -> Array:
    x = variable[0]
    trace = np.tanh(x - np.mean(x))
    for unit in range(1, len(x)):
        trace[unit] += np.ravel(decay)[0] * trace[unit - 1]
    trace[np.argmax(x)] = np.dot(x, x)
    return np.array(trace)


def ported(variable: Array) -> Array:
    return np.array([np.max(variable) - np.min(variable)])
