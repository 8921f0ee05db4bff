"""The networks of `benches/networks.py` as a modeller would write them by hand, in NumPy or in JAX.

Each function gives an action that computes its workload's answer.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Array = Any
Action = Callable[[], Array]
Step = Callable[[Any, Any], tuple[Any, Array]]


class NumPy:
    """Loops in Python, and multiplies with its BLAS."""

    name = "NumPy"
    xp: Any = np

    def last(self, step: Step, carry: Any, rows: Sequence[Array]) -> Array:
        """What `step` gives for the last of the rows, after it has taken all the others."""
        for row in zip(*rows, strict=True):
            carry, result = step(carry, row)
        return result

    def fold(self, step: Callable[[Any, Any], Any], carry: Any, rows: Sequence[Array]) -> Any:
        """What `step` has made of `carry` after all the rows."""
        return functools.reduce(step, zip(*rows, strict=True), carry)

    def noise(self, steps: int, real: str) -> tuple[Array, Callable[[Any, tuple[int, ...]], Array]]:
        """A key for each step, and the way to draw normals with one."""
        random = np.random.default_rng(1)
        return np.arange(steps), lambda _, shape: random.standard_normal(shape, real)

    def once(self, compute: Callable[[Array], Array], argument: Array) -> Action:
        return lambda: compute(argument)

    def for_each(self, compute: Callable[[Array], Array], arguments: Array) -> Action:
        return lambda: [compute(argument) for argument in arguments]


class Jax(NumPy):
    """Compiles the whole job, and multiplies at full precision."""

    name = "JAX"

    def __init__(self, real: str) -> None:
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")
        jax.config.update("jax_enable_x64", real == "f8")
        self.jax, self.xp = jax, jax.numpy

    def last(self, step: Step, carry: Any, rows: Sequence[Array]) -> Array:
        return self.jax.lax.scan(step, carry, tuple(rows))[1][-1]

    def fold(self, step: Callable[[Any, Any], Any], carry: Any, rows: Sequence[Array]) -> Any:
        return self.jax.lax.scan(lambda carry, row: (step(carry, row), None), carry, tuple(rows))[0]

    def noise(self, steps: int, real: str) -> tuple[Array, Callable[[Any, tuple[int, ...]], Array]]:
        random = self.jax.random
        return random.split(random.key(1), steps), lambda key, shape: random.normal(key, shape, real)

    def once(self, compute: Callable[[Array], Array], argument: Array) -> Action:
        compiled = self.jax.jit(compute)
        return lambda: np.asarray(compiled(argument))

    def for_each(self, compute: Callable[[Array], Array], arguments: Array) -> Action:
        return self.once(self.jax.vmap(compute), arguments)


def settle(peer: NumPy, update: Callable[..., Any], start: float, settings: Array, *sizes: int) -> Action:
    """The mean activity of a noisy layer after some steps, for each setting."""
    estimates, units, steps = sizes
    keys, normals = peer.noise(steps, settings.dtype.str[1:])

    def compute(setting: Array) -> Array:
        def step(carry: Any, row: Any) -> Any:
            return update(setting, *carry, normals(row[0], carry[0].shape))

        zeros = peer.xp.zeros((len(setting), units), settings.dtype)
        return peer.fold(step, (zeros, zeros + start), [keys])[1].reshape(len(settings), -1).mean(1)

    return peer.once(compute, np.repeat(settings, estimates)[:, None])


def recurrent(peer: NumPy, weights: Array, drive: Array, gains: Array, estimates: int, steps: int) -> Action:
    def update(gain: Array, state: Array, activity: Array, noise: Array) -> tuple[Array, Array]:
        state = 0.5 * state + 0.5 * (drive + activity @ weights) + 0.05 * noise
        return state, 1 / (1 + peer.xp.exp(-gain * state))

    return settle(peer, update, 0.5, gains, estimates, len(drive), steps)


def competing(peer: NumPy, weights: Array, drive: Array, leaks: Array, estimates: int, steps: int) -> Action:
    def update(leak: Array, state: Array, activity: Array, noise: Array) -> tuple[Array, Array]:
        state = state + 0.1 * (drive + activity @ weights - leak * state) + 0.05 * 0.1**0.5 * noise
        return state, peer.xp.maximum(state, 0)

    return settle(peer, update, 0.0, leaks, estimates, len(drive), steps)


def learner(
    peer: NumPy, layers: Sequence[Array], batches: Sequence[Array], rates: Array, adam: bool
) -> Action:
    """The last output of a network with one hidden layer, for each learning rate."""
    xp = peer.xp

    def compute(rate: Array) -> Array:
        def step(carry: Any, batch: Any) -> tuple[Any, Array]:
            ((lower, upper), means, squares), (x, y, count) = carry, batch
            hidden = xp.tanh(x @ lower)
            output = hidden @ upper
            error = 2 * (output - y) / y.size
            changes = [x.T @ (error @ upper.T * (1 - hidden * hidden)), hidden.T @ error]
            if adam:
                means = [0.9 * mean + 0.1 * change for mean, change in zip(means, changes, strict=True)]
                squares = [0.999 * old + 0.001 * new * new for old, new in zip(squares, changes, strict=True)]
                changes = [
                    mean / (1 - 0.9**count) / (xp.sqrt(square / (1 - 0.999**count)) + 1e-8)
                    for mean, square in zip(means, squares, strict=True)
                ]
            return ([lower - rate * changes[0], upper - rate * changes[1]], means, squares), output[-1]

        zeros = [xp.zeros_like(weights) for weights in layers if adam]
        counts = np.arange(1, len(batches[0]) + 1, dtype=rates.dtype)
        return peer.last(step, (list(layers), zeros, zeros), [*batches, counts])

    return peer.for_each(compute, rates)


def hebbian(peer: NumPy, weights: Array, patterns: Array, rates: Array) -> Action:
    """The last activity of a recurrent layer that learns from its own activity, for each learning rate."""
    xp, hollow = peer.xp, 1 - np.eye(len(weights), dtype=weights.dtype)

    def compute(rate: Array) -> Array:
        def step(carry: Any, row: Any) -> tuple[Any, Array]:
            activity = xp.tanh(row[0] + carry[1] @ carry[0])
            return (carry[0] + rate * hollow * xp.outer(activity, activity), activity), activity

        return peer.last(step, (weights, xp.zeros_like(patterns[0])), [patterns])

    return peer.for_each(compute, rates)


def memory(peer: NumPy, entries: Array, cues: Array, gains: Array) -> Action:
    """The entry that is nearest to the last cue by cosine, for each gain of the layer before it."""
    xp = peer.xp

    def compute(gain: Array) -> Array:
        def step(stored: Array, row: Any) -> tuple[Array, Array]:
            cue = xp.tanh(gain * row[0])
            lengths = xp.sqrt((stored * stored).sum(1)) * xp.sqrt(cue @ cue)
            return stored, stored[xp.argmin(1 - xp.abs(stored @ cue / lengths))]

        return peer.last(step, entries, [cues])

    return peer.for_each(compute, gains)
