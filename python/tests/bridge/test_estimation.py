"""Fits of a ParameterEstimationComposition, and PsyNeuLink's objects in place of paths."""

import numpy as np
import pandas as pd
import psyneulink as pnl
import pytest

import psyforge as pf

TRIALS = 300


def analytic_choices():
    """A cue, a diffusion, and trials that NumPy has drawn from it with a drift of 1.5 and bounds at 0.8."""
    random, cues = np.random.default_rng(1), np.resize([1.0, -1.0], TRIALS)
    walks = np.cumsum(1.5 * cues[:, None] * 1e-3 + random.normal(size=(TRIALS, 6000)) * 1e-3**0.5, axis=1)
    steps = np.argmax(np.abs(walks) >= 0.8, axis=1)
    choices = (walks[np.arange(TRIALS), steps] > 0).astype(float)
    walk = pnl.DriftDiffusionIntegrator(noise=1.0, threshold=1.0, time_step_size=0.001, non_decision_time=0.2)
    decision = pnl.DDM(name="decision", function=walk, output_ports=[pnl.DECISION_OUTCOME, pnl.RESPONSE_TIME])
    cue = pnl.TransferMechanism(name="cue 1.0")
    data = pd.DataFrame({"choice": pd.Categorical(choices), "rt": 0.2 + (steps + 1) * 1e-3})
    return pnl.Composition(pathways=[cue, decision]), cue, decision, cues[:, None], data


def estimator_of(model, decision, data, **options):
    return pnl.ParameterEstimationComposition(
        nodes=model,
        data=data,
        parameters={("rate", decision): np.linspace(0, 3, 5), ("threshold", decision): [0.3, 1.5]},
        outcome_variables=list(decision.output_ports),
        optimization_function="differential_evolution",
        **options,
    )


def test_an_estimator_is_fitted_and_sampled_in_one_call():
    model, cue, decision, cues, data = analytic_choices()
    estimator = estimator_of(model, decision, data)
    fit = pf.fit(estimator, inputs={cue: cues}, seed=1)
    assert list(fit.parameters.values()) == pytest.approx([1.5, 0.8], rel=0.12)
    whole = pf.Likelihood(estimator, inputs={model: cues[:, None]}, seed=1)
    assert whole.bounds == [(0, 3), (0.3, 1.5)]
    draws = pf.sample(estimator, inputs={cue: cues}, seed=1, draws=100, tune=100, chains=2, progress=False)
    means = [float(draws.posterior[name].mean()) for name in whole.names]
    assert means == pytest.approx([1.5, 0.8], rel=0.12)


def test_an_estimators_conditions_and_mask_are_kept():
    model, cue, decision, cues, data = analytic_choices()
    data["block"] = np.repeat(["early", "late"], TRIALS // 2)
    options = {
        "depends_on": {("threshold", decision): "block"},
        "likelihood_include_mask": np.arange(TRIALS) >= 10,
    }
    estimator = estimator_of(model, decision, data, **options)
    likelihood = pf.Likelihood(estimator, inputs={cue: cues})
    assert [name.partition("[")[2] for name in likelihood.names] == ["", "block=early]", "block=late]"]
    assert likelihood.trials == TRIALS - 10
    with pytest.raises(pf.InputError, match="have 7 numbers, but it needs 1 for each of the 300 trials"):
        pf.Likelihood(estimator, inputs={cue: cues[:7]})


def test_ports_and_pairs_stand_for_paths():
    first = pnl.TransferMechanism(name="area 3.1", function=pnl.Linear(slope=2.0))
    second = pnl.TransferMechanism(name="second", function=pnl.Linear(slope=3.0))
    model = pf.from_psyneulink(pnl.Composition(pathways=[first, second]))
    model.set(("slope", second), 5.0)
    assert (model.get(first.parameter_ports["slope"]), model.get(("slope", second.function))) == (2.0, 5.0)
    run = model.compile().run({first: [1.0]}, outputs=[first.output_port, second], trace=("slope", first))
    assert (run[first.output_port].item(), run[second].item()) == (2.0, 10.0)
    assert run.traces["slope", first].values.item() == 2.0
    best = model.search({first: [1.0]}, {("slope", first): [1.0, 4.0]}, maximize=second.output_port)
    assert best.score == 20.0
