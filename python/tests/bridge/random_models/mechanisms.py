"""Random mechanisms."""

import functools

import numpy as np
import psyneulink as pnl

from . import functions
from .functions import FRACTION, POSITIVE, SIGNED

SUMMARIES = [pnl.MEAN, pnl.MEDIAN, pnl.VARIANCE, pnl.STANDARD_DEVIATION, pnl.MAX_VAL, pnl.MAX_ABS_VAL]


def mechanism(dice, name):
    makers = [
        processing,
        processing,
        transfer,
        transfer,
        recurrent,
        lca,
        winners,
        integrating,
        ddm,
        combining,
        memory,
        timer,
        parallel,
        oscillating,
        comparing,
    ]
    return dice.choice(makers)(dice, name, dice.choice([1, 1, 2, 3, 4]))


def layer(dice, name):
    return dice.choice([transfer, recurrent])(dice, name, dice.randint(1, 3))


def _ports(dice):
    own = {pnl.NAME: "own", pnl.VARIABLE: (pnl.OWNER_VALUE, 0), pnl.FUNCTION: functions.bounded(dice)}
    ports = [pnl.RESULT, dice.choice([*SUMMARIES, own, own])]
    return {"output_ports": ports} if dice.chance(0.25) else {}


def _limited(mechanism, iterations):
    """Some constructors override this limit, without which Python mode might never end a trial."""
    mechanism.max_executions_before_finished = iterations
    return mechanism


def _stepping(dice):
    """A test for being finished that counts, or one that a limit on the iterations backs up."""
    counted = {
        "termination_measure": dice.choice([pnl.TimeScale.TRIAL, pnl.TimeScale.PASS]),
        "termination_threshold": dice.randint(1, 4),
    }
    reached = {
        "termination_measure": np.max,
        "termination_comparison_op": dice.choice([">=", ">"]),
        "termination_threshold": dice.number(0.2, 0.8),
    }
    test = dice.choice([counted, reached, {"termination_threshold": dice.number(0.02, 0.3)}])
    return test | {
        "execute_until_finished": dice.chance(0.6),
        "max_executions_before_finished": dice.randint(3, 8),
    }


def _layer(dice, width):
    fields = {"input_shapes": width, "noise": functions.noise(dice)} | _ports(dice)
    if dice.chance(0.1):
        fields["noise"] = dice.shared_noise
    if dice.chance(0.25):
        fields["clip"] = (dice.number(-1, 0.2), dice.number(0.4, 1.5))
    if dice.chance(0.65):
        fields |= {"integrator_mode": True} | dice.some(integration_rate=FRACTION)
        fields |= {"initial_value": dice.numbers(1, width)} if dice.chance(0.4) else {}
        fields |= _stepping(dice) if dice.chance(0.5) else {}
        if "initial_value" not in fields and dice.chance(0.3):
            fields["integrator_function"] = dice.choice([pnl.SimpleIntegrator, pnl.LeakyCompetingIntegrator])
    return fields


def processing(dice, name, width):
    port = {pnl.VARIABLE: np.zeros(width), pnl.COMBINE: dice.choice([pnl.SUM, pnl.SUM, pnl.PRODUCT])}
    if dice.chance(0.15):
        port = {pnl.VARIABLE: np.zeros(width), pnl.FUNCTION: pnl.LinearCombination(scale=dice.number())}
    function = dice.one_of(
        lambda: functions.transfer(dice),
        lambda: functions.transfer(dice),
        lambda: functions.distribution(dice) if width == 1 else functions.reshaping(dice, width),
    )
    return pnl.ProcessingMechanism(name=name, input_ports=[port], function=function, **_ports(dice))


def transfer(dice, name, width):
    return pnl.TransferMechanism(name=name, function=functions.transfer(dice), **_layer(dice, width))


def recurrent(dice, name, width):
    weights = (
        {"matrix": dice.numbers(width, width)} if dice.chance(0.5) else dice.some(auto=SIGNED, hetero=SIGNED)
    )
    fields = _layer(dice, width)
    # PsyNeuLink cannot build a layer that has both.
    fields["has_recurrent_input_port"] = "initial_value" not in fields and dice.chance(0.2)
    return pnl.RecurrentTransferMechanism(name=name, function=functions.bounded(dice), **weights, **fields)


def lca(dice, name, width):
    fields = dice.some(leak=FRACTION, competition=POSITIVE, self_excitation=FRACTION, time_step_size=FRACTION)
    if dice.chance(0.5):
        fields |= {"threshold": dice.number(0.5, 0.7)}
        if dice.chance(0.5):
            criterion = dice.choice([pnl.MAX_VS_NEXT, pnl.MAX_VS_AVG, pnl.CONVERGENCE])
            fields |= {"threshold": dice.number(0.01, 0.1), "threshold_criterion": criterion}
        extra = [pnl.DECISION_STEPS, pnl.DECISION_TIME, pnl.DECISION_INDEX, pnl.MAX_VS_NEXT, pnl.MAX_VS_AVG]
        fields["output_ports"] = [pnl.RESULT, *dice.sample(extra, 2)]
        fields["execute_until_finished"] = dice.chance(0.7)
        # Among equal units, the last bit would decide which wins.
        fields["initial_value"] = dice.numbers(1, width + 1, low=-0.2, high=0.2)
    return _limited(
        pnl.LCAMechanism(name=name, input_shapes=width + 1, noise=functions.noise(dice), **fields),
        dice.randint(3, 10),
    )


def winners(dice, name, width):
    options = {"average_based": dice.chance(0.3), "inhibition_only": dice.chance(0.5)}
    fields = dice.some(threshold=SIGNED, ratio=FRACTION, auto=FRACTION)
    if dice.chance(0.25):
        fields |= {"integrator_mode": True, "initial_value": dice.numbers(1, width + 1)}
    return pnl.KWTAMechanism(
        name=name, input_shapes=width + 1, k_value=dice.randint(1, width), **options, **fields
    )


def integrating(dice, name, width):
    return pnl.IntegratorMechanism(
        name=name, default_variable=np.zeros(width), function=functions.integrator(dice, width)
    )


def ddm(dice, name, _):
    shared = {"threshold": dice.number(0.3, 0.8), "noise": dice.number(0.5, 1)} | dice.some(
        non_decision_time=FRACTION
    )
    if dice.chance(0.4):
        function = pnl.DriftDiffusionAnalytical(
            **shared, **dice.some(drift_rate=POSITIVE, starting_value=(-0.2, 0.2))
        )
        ports = [pnl.DECISION_VARIABLE, pnl.RESPONSE_TIME, pnl.PROBABILITY_UPPER_THRESHOLD]
        return pnl.DDM(name=name, function=function, seed=dice.seed_value(), output_ports=ports)
    function = pnl.DriftDiffusionIntegrator(
        time_step_size=dice.number(0.1, 0.3), seed=dice.seed_value(), **shared, **dice.some(rate=POSITIVE)
    )
    fields = {"execute_until_finished": dice.chance(0.7)}
    fields |= {"input_format": pnl.ARRAY} if dice.chance(0.2) else {}
    return _limited(pnl.DDM(name=name, function=functions.sometimes_philox(dice, function), **fields), 12)


def combining(dice, name, width):
    ports = dice.randint(2, 3)
    return pnl.ProcessingMechanism(
        name=name, default_variable=np.zeros((ports, width)), function=functions.combination(dice, ports)
    )


def memory(dice, name, width):
    options = {"seed": dice.seed_value(), "max_entries": dice.randint(2, 5)} | dice.some(
        storage_prob=(0.6, 1), retrieval_prob=(0.6, 1)
    )
    # By default the last bit would decide what is a duplicate.
    lenient = functools.partial(pnl.ContentAddressableMemory, duplicate_threshold=1e-9)
    kind = dice.choice([lenient, pnl.DictionaryMemory])
    function = kind(distance_function=pnl.Distance(metric=pnl.EUCLIDEAN), **options)
    return pnl.EpisodicMemoryMechanism(
        name=name, default_variable=np.zeros((2, width + 1)), function=function
    )


def timer(dice, name, _):
    trajectory = dice.choice([pnl.LinearTimer, pnl.AcceleratingTimer, pnl.DeceleratingTimer])
    ends = {"start": dice.number(*FRACTION), "end": dice.number(1, 2), "duration": dice.number(1, 3)}
    return pnl.TimerMechanism(name=name, trajectory=trajectory, increment=dice.number(0.05, 0.2), **ends)


def parallel(dice, name, width):
    """A layer with two ports on each side."""
    fields = {"integrator_mode": dice.chance(0.5), "noise": functions.noise(dice)}
    return pnl.TransferMechanism(
        name=name, default_variable=np.zeros((2, width)), function=functions.transfer(dice), **fields
    )


def oscillating(dice, name, _):
    return pnl.IntegratorMechanism(
        name=name, function=pnl.FitzHughNagumoIntegrator(**functions.oscillator(dice))
    )


def comparing(dice, name, width):
    sides = {side: {pnl.VARIABLE: np.zeros(width)} for side in ("sample", "target")}
    ports = [pnl.OUTCOME, dice.choice(["SUM", "SSE", "MSE"])]
    return pnl.ComparatorMechanism(name=name, output_ports=ports, **sides)
