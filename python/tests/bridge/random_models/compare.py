"""Runs one random model both ways."""

import warnings

import numpy as np

import psyforge as pf

from .compositions import build

AGREES, DIFFERS, FAILS, INVALID = "agrees", "differs", "fails on psyforge", "fails in PsyNeuLink"


def compare(seed):
    """The verdict on the model with this seed, and its details."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            composition, inputs = build(seed)
        except Exception as error:
            return INVALID, _brief(error)
        try:
            verdict = pf.check(composition, inputs)
        except Exception as error:
            # Only a model that PsyNeuLink itself runs, to finite values, can count against psyforge.
            objection = _objection(composition, inputs)
            return (INVALID, objection) if objection else (FAILS, _brief(error))
    return AGREES if verdict else DIFFERS, " ".join(str(verdict).split())


def _objection(composition, inputs):
    def require_finite():
        for node in [*composition.nodes, *(node for node, _ in composition._get_nested_nodes())]:
            for port in node.output_ports:
                if not np.isfinite(np.asarray(port.parameters.value.get(composition), dtype=float)).all():
                    raise FloatingPointError(f"{port.full_name} is not finite")

    try:
        composition.run(inputs, call_after_trial=require_finite)
    except Exception as error:
        return _brief(error)
    return None


def _brief(error):
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
