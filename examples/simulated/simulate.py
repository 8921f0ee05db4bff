"""Writes `dots.csv` and `group.csv` with NumPy: simulated judgements of moving dots."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

COHERENCES = (0, 0.032, 0.064, 0.128, 0.256, 0.512)
TRIALS_AT_EACH = 300
STEP = 0.0005
LAPSE, LONGEST_LAPSE = 0.02, 2.0
# The drift for a coherence of 1, the bound at the start, its rate of collapse, and the non-decision time.
PARTICIPANTS = {1: (10.0, 0.8, 0.0, 0.3), 2: (10.0, 2.0, 2.0, 0.2)}


def decide(rng: np.random.Generator, drift: float, threshold: float, collapse: float) -> tuple[int, float]:
    """Whether the evidence reached the upper bound, and when."""
    evidence, time = 0.0, 0.0
    while True:
        bound = threshold * np.exp(-collapse * (time + STEP / 2))
        after = evidence + drift * STEP + np.sqrt(STEP) * rng.normal()
        for choice, side in ((1, 1), (0, -1)):
            # The chance that a Brownian path between these two points touched the bound.
            gaps = max(bound - side * evidence, 0) * max(bound - side * after, 0)
            if rng.random() < np.exp(-2 * gaps / STEP):
                return choice, time + STEP / 2
        evidence, time = after, time + STEP


def respond(rng: np.random.Generator, drift: float, threshold: float, collapse: float, delay: float) -> str:
    """The cells of a trial's choice and time."""
    choice, time = decide(rng, drift, threshold, collapse)
    time += delay
    if rng.random() < LAPSE:
        choice, time = int(rng.integers(2)), rng.uniform(0.001, LONGEST_LAPSE)
    return f"{choice},{time:.3f}"


def dots(rng: np.random.Generator) -> Iterator[str]:
    yield "participant,coh,correct,rt"
    for participant, (rate, *others) in PARTICIPANTS.items():
        for coherence in rng.permutation(np.repeat(COHERENCES, TRIALS_AT_EACH)):
            yield f"{participant},{coherence:g},{respond(rng, rate * coherence, *others)}"


def group(rng: np.random.Generator) -> Iterator[str]:
    yield "participant,instruction,coh,correct,rt"
    for participant, effect in enumerate(rng.permutation(np.linspace(-0.42, -0.18, 12)), start=1):
        rate, threshold = rng.normal(10, 1.5), rng.normal(0, 0.15)
        delay = np.exp(rng.normal(np.log(0.3), 0.1))
        for instruction, bound in (("accuracy", np.exp(threshold)), ("speed", np.exp(threshold + effect))):
            for coherence in rng.permutation(np.repeat(COHERENCES[1:5], 15)):
                response = respond(rng, rate * coherence, bound, 0, delay)
                yield f"{participant},{instruction},{coherence:g},{response}"


def main() -> None:
    for table in (dots, group):
        rows = "".join(f"{row}\n" for row in table(np.random.default_rng(1)))
        Path(__file__).with_name(f"{table.__name__}.csv").write_text(rows, encoding="utf-8")


if __name__ == "__main__":
    main()
