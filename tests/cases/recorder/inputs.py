"""What each case is given: two runs of random rows, unless it needs something particular."""

import zlib

import numpy as np

Rows = list[list[float]]

TRIALS_BY_RUN = (3, 2)
TRIALS_BY_RUN_OF_LEARNING = (5, 2, 3)

# Cases whose mechanisms finish only on positive input.
POSITIVE = {"lca_options", "termination_values", "stepping", "stepping_to_a_limit", "wide_dynamics"}

# The numbers of one-unit nodes, run by run. None leaves a node without input.
PARTICULAR: dict[str, dict[str, list[list[float]] | None]] = {
    "controller_first_best": {"source": [[0.9, -0.8, 0.1], [-0.7, 0.6]]},
    "ddm_analytic": {
        "decision": [[0.8, -0.6, 1.4], [-1.1, 0.7]],
        "default": [[0.3, -0.2, 0.15], [0.5, -0.4]],
    },
    "ddm_response_time": {"decision": [[1, 2]]},
    "default_variable": {"left_out": None},
    "lca_across_trials": {"unit": [[1, 1]]},
    "modulated_seeds": {"seeds": [[7, 5, 5.5], [5, 7]]},
    "timers": dict.fromkeys(("default", "short", "again")),
    "resets": {"signal": [[0, 0, 1], [0, 0]]},
}


def runs(case: str, widths: dict[str, int]) -> list[dict[str, Rows]]:
    """The inputs of each run, for input nodes of these widths."""
    particular = PARTICULAR.get(case, {})
    stated = next(filter(None, particular.values()), None)
    usual = TRIALS_BY_RUN_OF_LEARNING if case.startswith("learning_") else TRIALS_BY_RUN
    trials_by_run = tuple(map(len, stated)) if stated else usual

    def rows(node: str, run: int) -> Rows:
        if numbers := particular.get(node):
            return [[number] for number in numbers[run]]
        # Each node has its own stream, so that adding one to a case changes no other's inputs.
        generator = np.random.RandomState(zlib.crc32(f"{case} {node} {run}".encode()))
        low, high = (0.4, 1.4) if case in POSITIVE else (-1.0, 1.0)
        drawn: Rows = generator.uniform(low, high, (trials_by_run[run], widths[node])).round(3).tolist()
        return drawn

    given = [node for node in widths if particular.get(node, True)]
    return [{node: rows(node, run) for node in given} for run in range(len(trials_by_run))]
