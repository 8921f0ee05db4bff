"""Writes the answers of the decision models, from `docs/reference/decision-functions.md` in NumPy."""

import csv
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).parent
STEP = 0.001
# How far inside the bound a step is tested: -zeta(1/2) / sqrt(2 pi) of its standard deviation.
MARGIN = 1.4603545088095868 / np.sqrt(2 * np.pi) * np.sqrt(STEP)
PORTS = ("DECISION_OUTCOME", "RESPONSE_TIME", "OMISSION", "DECISION_VARIABLE")


def nudge(room: Any) -> Any:
    """How far a start is moved towards a bound that is so many standard deviations of a step away."""
    return np.sqrt(STEP) * 0.35 * np.maximum(1 - room / 1.63, 0) ** 2 / np.sqrt(room + 0.03)


def diffuse(
    noise: np.random.RandomState,
    drift: Any,
    bound: Callable[[float], float],
    delay: float,
    *,
    drift_sd: float = 0,
    start_range: float = 0,
    delay_range: float = 0,
    leak: float = 0,
    deadline: float = np.inf,
) -> list[Any]:
    """One trial: between two bounds for one drift, and a race for several."""
    units = len(drift)
    drift = drift + drift_sd * noise.standard_normal(units)
    x = start_range * (noise.random_sample(units) - (0.5 if units == 1 else 0))
    for side, start in [(1, x), (-1, x)] if units == 1 else [(1, x)]:
        room = (bound(STEP) - side * start) / np.sqrt(STEP)
        x = x + side * nudge(room)
    delay += delay_range * (noise.random_sample() - 0.5)
    steps, decay = 0, np.exp(-leak * STEP / 2)
    while round(steps * STEP + delay, 9) < deadline:
        steps += 1
        x = decay * (decay * x + drift * STEP + np.sqrt(STEP) * noise.standard_normal(units))
        side = np.sign(x) if units == 1 else np.ones(units)
        beyond = side * x - (bound(steps * STEP) - MARGIN)
        if beyond.max() < 0:
            continue
        before = (x / decay - drift * STEP) / decay
        gain = abs(side * (x - before) + bound((steps - 1) * STEP) - bound(steps * STEP))
        early = (beyond - MARGIN * gain / (gain + 5 * MARGIN)) / np.hypot(gain, 4 * MARGIN)
        times = np.where(beyond < 0, np.inf, (steps - np.minimum(early, 1)) * STEP)
        first, limit = times.argmin(), bound(times.min())
        evidence = np.minimum(x, limit)
        evidence[first] = side[first] * limit
        if times[first] + delay > deadline:
            return [-1, deadline, 1, evidence]
        return [x[0] > 0 if units == 1 else first, times[first] + delay, 0, evidence]
    return [-1, deadline, 1, x]


def conflict(
    noise: np.random.RandomState, drift: Callable[[float], float], bound: float, is_dmc: bool
) -> list[Any]:
    """One trial with a drift that changes. DMC also has a beta start and a normal non-decision time."""
    noise.standard_normal()
    start = bound * (2 * noise.beta(4, 4) - 1) if is_dmc else 0 * noise.random_sample()
    rooms = {side: (bound - side * start) / np.sqrt(STEP) for side in (1, -1)}
    x = start + sum(side * nudge(room) for side, room in rooms.items())
    delay = 0.3 + (0.03 * noise.standard_normal() if is_dmc else 0 * noise.random_sample())
    dither, steps, push = noise.random_sample() - 0.5, 0, 0.0
    while abs(x) < bound - MARGIN:
        push = drift((steps + 0.5) * STEP) * STEP
        x, steps = x + push + np.sqrt(STEP) * noise.standard_normal(), steps + 1
    gain, spread = abs(push), np.hypot(push, 4 * MARGIN)
    early = (abs(x) - bound + MARGIN - MARGIN * gain / (gain + 5 * MARGIN)) / spread
    crossed = steps - early + dither * 4 * MARGIN / spread if early < 1 else steps - 1
    return [x > 0, crossed * STEP + delay, 0, np.sign(x) * bound]


def dmc(noise: np.random.RandomState, row: Any) -> list[Any]:
    return conflict(noise, lambda t: 4 + row[0] * 2.5 * np.exp(1 - 25 * t) * (1 - 25 * t), 0.5, is_dmc=True)


def ssp(noise: np.random.RandomState, row: Any) -> list[Any]:
    def drift(t: float) -> float:
        on_flankers = math.erfc(0.5 / max(1.8 - 17 * t, 0.001) / math.sqrt(2))
        return float(4 * (1 + (row[0] - 1) * on_flankers))

    return conflict(noise, drift, 0.6, is_dmc=False)


def learner() -> Callable[[np.random.RandomState, Any], list[Any]]:
    """The trials of one learner. A row holds the choice and the feedback, which act after its trial."""
    values = np.full(2, 0.5)

    def trial(noise: np.random.RandomState, row: Any) -> list[Any]:
        drift, choice = 3 * np.diff(values), int(row[0])
        values[choice] += 0.1 * (row[1] - values[choice])
        return diffuse(noise, drift, lambda _: 0.9, 0.4)

    return trial


def weibull(t: float) -> float:
    return float(1.2 * (0.2 + 0.8 * np.exp(-((t / 0.8) ** 3))))


def ballistic(noise: np.random.RandomState, evidence: Any) -> list[Any]:
    drift, start = 3 * evidence + noise.standard_normal(3), 0.8 * noise.random_sample(3)
    noise.random_sample()
    times = [(1.5 - k) / v if v > 0 else np.inf for k, v in zip(start, drift, strict=True)]
    return [np.argmin(times), min(times) + 0.2, 0] if min(times) < np.inf else [-1, 0, 1]


# In the order of their seeds, from 1.
TRIALS: dict[str, Callable[[np.random.RandomState, Any], list[Any]]] = {
    "full_diffusion": lambda noise, row: diffuse(
        noise, 2 * row, lambda _: 0.7, 0.3, drift_sd=0.8, start_range=0.4, delay_range=0.1
    ),
    "collapsing_bounds": lambda noise, row: diffuse(noise, 1.5 * row, weibull, 0.25),
    "leaky_diffusion": lambda noise, row: diffuse(noise, 2 * row, lambda _: 1, 0.2, leak=1.5, deadline=1.2),
    "racing_diffusion": lambda noise, row: diffuse(noise, 2.5 * row, lambda _: 1.4, 0.2, start_range=0.3),
    "ballistic_accumulators": ballistic,
    "dmc": dmc,
    "ssp": ssp,
    "learning_diffusion": learner(),
}


def main() -> None:
    for seed, (name, trial) in enumerate(TRIALS.items(), start=1):
        _, *rows = csv.reader((HERE.parents[1] / "models" / name / "inputs.csv").read_text().splitlines())
        noise = np.random.RandomState([seed])
        trials = [trial(noise, np.array(row, dtype=float)) for row in rows]
        results = [[np.ravel(port).astype(float).round(12).tolist() for port in ports] for ports in trials]
        answers = {
            "model": name,
            "tolerance": {"rtol": 1e-7, "atol": 1e-9},
            "outputs": [{"node": "decision", "port": port} for port in PORTS[: len(results[0])]],
            "schedule": {name: [["learner"]] * (name == "learning_diffusion") + [["decision"]]},
            "facts": {},
            "results": results,
        }
        lines = [f' "{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in answers.items()]
        (HERE / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
