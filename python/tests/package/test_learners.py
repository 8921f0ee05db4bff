"""Simulating a model whose inputs follow from its own responses."""

import numpy as np
import pandas as pd
import pytest
from diffusions import decision, fit, likelihood, trials

import psyforge as pf

REWARD = {"reward": "uniform() < (p_right if choice == 1 else 1 - p_right)"}


def before_a_decision(function, units=1):
    learner = pf.ProcessingMechanism("learner", input_shapes=units, function=function)
    return pf.Composition("m").pathway([learner, decision(non_decision_time=0.3, threshold=0.8)]).build()


def learner():
    """The drift is the gap between two values. The chosen value then moves towards its reward."""
    update = """
        gap = q[1] - q[0]
        chosen = max(variable[0][0], 0)
        q[chosen] += speed * (variable[0][1] - q[chosen])
    """
    state = {"q": [0.5, 0.5], "gap": 0}
    return before_a_decision(
        pf.UserDefinedFunction("gap", parameters={"speed": 0.2}, state=state, update=update), 2
    )


def bandit(**options):
    data = trials(1200, 0).assign(reward=np.tile([0, 1, 1], 400), block=np.repeat(range(20), 60))
    data["p_right"] = np.where(data.block % 2, 0.9, 0.1)
    free = {"drift_rate": (0, 6), "speed": (0.01, 0.9)}
    return data, {"inputs": {"learner": ["choice", "reward"]}, "free": free, "restart": "block", **options}


def test_a_learner_is_fed_its_own_choices():
    echo = pf.UserDefinedFunction(
        "before", state={"last": 0, "before": 0}, update="before = last; last = 2 * variable[0][0] - 1"
    )
    scored = likelihood(trials(3000, 0), before_a_decision(echo), inputs={"learner": "choice"})
    choices = scored.simulate([1.5, 0.8, 0.3]).choice.to_numpy()
    assert (choices[1:] == choices[:-1]).mean() == pytest.approx(1 / (1 + np.exp(-2 * 1.5 * 0.8)), abs=0.02)


def test_rewards_follow_the_simulated_choices_and_the_choices_follow_them():
    data, problem = bandit(feedback=REWARD)
    simulated = likelihood(data, learner(), **problem).simulate([3, 0.2])
    is_better = (simulated.choice == 1) == (simulated.p_right > 0.5)
    assert simulated.reward.groupby(is_better).mean().tolist() == pytest.approx([0.1, 0.9], abs=0.08)

    gaps = []
    for _, block in simulated.groupby("block"):
        values = [0.5, 0.5]
        for choice, reward in zip(block.choice.astype(int), block.reward, strict=True):
            gaps.append(values[1] - values[0])
            values[choice] += 0.2 * (reward - values[choice])
    right = 1 / (1 + np.exp(-2 * 0.8 * 3 * np.array(gaps)))
    assert abs(((simulated.choice - right) * gaps).sum()) < 4 * np.sqrt(
        (right * (1 - right) * np.square(gaps)).sum()
    )

    found = fit(simulated, learner(), **problem, recover=8, method="nelder-mead")
    assert list(found.parameters.values()) == pytest.approx([3, 0.2], rel=0.25)
    assert abs(found.recovery["drift_rate"]["bias"]) < 0.25


def test_a_reward_without_a_rule_is_refused_unless_it_is_declared_fixed():
    data, problem = bandit()
    with pytest.raises(pf.InputError, match=r"`reward` seems to follow from the choices.*feedback"):
        likelihood(data, learner(), **problem).simulate([3, 0.2])
    fixed = likelihood(data, learner(), **problem, feedback={"reward": "reward"}).simulate([3, 0.2])
    assert (fixed.reward == data.reward).all()


def test_a_column_of_earlier_choices_needs_its_rule():
    data = trials(2000, 0).rename(columns={"choice": "resp.key"})
    data["last"] = (2 * data["resp.key"] - 1).shift(fill_value=-1)
    problem = {"inputs": {"decision": "last"}, "choice": ("DECISION_OUTCOME", "resp.key")}
    with pytest.raises(pf.InputError, match="`last` seems to follow"):
        likelihood(data, **problem).simulate([1.5, 0.8, 0.3])
    simulated = likelihood(data, **problem, feedback={"last": "2 * previous(resp.key) - 1"}).simulate(
        [1.5, 0.8, 0.3]
    )
    pd.testing.assert_series_equal(
        simulated["last"], 2.0 * simulated["resp.key"].shift(fill_value=0) - 1, check_names=False
    )
    assert (simulated["last"] == 2 * simulated["resp.key"] - 1).mean() > 0.88


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {"decision": "choice"}}, "depends on that trial's own `choice`"),
        ({"feedback": {"x": "choice"}}, "depends on that trial's own `x`"),
        ({"feedback": {"x": "colour + 1"}}, "no expression of the columns.*colour"),
        ({"feedback": {"x": "previous(colour)"}}, "no column `colour`"),
        ({"feedback": {"choice": "x"}}, "takes no feedback"),
    ],
)
def test_feedback_that_cannot_be_is_refused(options, message):
    with pytest.raises(pf.InputError, match=message):
        likelihood(trials(50), **options).simulate([1, 0.8, 0.3])


def test_a_column_of_accuracies_needs_its_rule():
    data = trials(1000).assign(x=np.random.default_rng(1).choice([-1, 1], 1000))
    data = data.assign(choice=np.where(data.x > 0, data.choice, 1 - data.choice))
    data["before"] = np.where(((data.choice == 1) == (data.x > 0)).shift(fill_value=True), "correct", "error")
    with pytest.raises(pf.InputError, match="`before` seems to follow from the choices"):
        likelihood(data, depends_on={"threshold": "before"}).simulate([1, 0.8, 1.2, 0.3])


def test_choices_that_only_a_rule_reads_keep_their_labels():
    data = trials(200, 0)
    data = data.assign(choice=data.choice.map({0: "left", 1: "right"}))
    scored = likelihood(data, choices=["left", "right"], feedback={"x": "2 * previous(choice) - 1"})
    simulated = scored.simulate([1, 0.8, 0.3])
    assert simulated.x[1:].tolist() == simulated.choice[:-1].map({"left": -1, "right": 1}).tolist()


def test_a_learner_cannot_be_fed_an_empty_choice():
    data, problem = bandit()
    with pytest.raises(pf.InputError, match=r"row 7.*fed this response.*-1"):
        likelihood(data.assign(choice=data.choice.mask(data.index == 7)), learner(), **problem)
