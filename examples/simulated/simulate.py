"""Writes `dots.csv` with NumPy: two simulated participants who judge the direction of moving dots."""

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


def main() -> None:
    rng, rows = np.random.default_rng(1), ["participant,coh,correct,rt"]
    for participant, (rate, threshold, collapse, delay) in PARTICIPANTS.items():
        for coherence in rng.permutation(np.repeat(COHERENCES, TRIALS_AT_EACH)):
            choice, time = decide(rng, rate * coherence, threshold, collapse)
            time += delay
            if rng.random() < LAPSE:
                choice, time = int(rng.integers(2)), rng.uniform(0.001, LONGEST_LAPSE)
            rows.append(f"{participant},{coherence:g},{choice},{time:.3f}")
    Path(__file__).with_name("dots.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
