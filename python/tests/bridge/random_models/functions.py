"""Random functions, with parameters that keep their values of moderate size."""

import numpy as np
import psyneulink as pnl
from psyneulink.core.globals.utilities import _SeededPhilox

SIGNED, POSITIVE, FRACTION = (-1, 1), (0.3, 1.5), (0.1, 0.9)


def _softplus(variable, sharpness=2.0):
    return np.log(1 + np.exp(sharpness * np.tanh(variable))) / sharpness


def bounded(dice):
    """A function whose values stay small, however often a cycle applies it."""
    shape = {"gain": POSITIVE, "bias": SIGNED, "x_0": SIGNED, "scale": POSITIVE, "offset": SIGNED}
    return dice.one_of(
        lambda: pnl.Logistic(**dice.some(**shape)),
        lambda: pnl.Tanh(**dice.some(**shape)),
        lambda: pnl.Gaussian(
            **dice.some(standard_deviation=POSITIVE, bias=SIGNED, scale=POSITIVE, offset=SIGNED)
        ),
        lambda: pnl.SoftMax(**dice.some(gain=POSITIVE)),
    )


def transfer(dice):
    return dice.one_of(
        lambda: bounded(dice),
        lambda: bounded(dice),
        lambda: bounded(dice),
        lambda: pnl.Linear(**dice.some(slope=SIGNED, intercept=SIGNED, scale=POSITIVE, offset=SIGNED)),
        lambda: pnl.ReLU(**dice.some(gain=POSITIVE, bias=SIGNED, leak=FRACTION)),
        lambda: pnl.Exponential(rate=dice.number(-0.2, 0.2), **dice.some(bias=SIGNED, scale=POSITIVE)),
        lambda: pnl.GaussianDistort(seed=dice.seed_value(), **dice.some(variance=FRACTION, bias=SIGNED)),
        lambda: pnl.BinomialDistort(seed=dice.seed_value(), p=dice.number(*FRACTION)),
        lambda: pnl.SoftMax(output=dice.choice([pnl.ARG_MAX, pnl.ARG_MAX_INDICATOR])),
        lambda: pnl.UserDefinedFunction(_softplus, sharpness=dice.number(*POSITIVE)),
    )


def reshaping(dice, width):
    """A function for a mechanism that need not keep the width of its input."""
    selections = [pnl.ARG_MAX, pnl.ARG_MIN_ABS, pnl.MAX_VAL, pnl.ARG_MIN_INDICATOR, pnl.MAX_ABS_INDICATOR]
    return dice.one_of(
        lambda: pnl.MatrixTransform(np.zeros((1, width)), dice.numbers(width, dice.randint(1, 3))),
        lambda: pnl.OneHot(mode=dice.choice(selections)),
        lambda: pnl.SoftMax(output=dice.choice([pnl.PROB, pnl.PROB_INDICATOR, pnl.MAX_VAL])),
        lambda: pnl.SoftMax(mask_threshold=dice.number(0.05, 0.4)),
        lambda: pnl.Dropout(p=dice.number(*FRACTION)),
        lambda: pnl.Identity(),
    )


def combination(dice, ports):
    """A function that makes one item of several that are alike."""
    metrics = [pnl.DIFFERENCE, pnl.EUCLIDEAN, pnl.MAX_ABS_DIFF, pnl.ENERGY, pnl.DOT_PRODUCT]
    linear = {"operation": dice.choice([pnl.SUM, pnl.PRODUCT]), "weights": dice.numbers(ports, 1)}
    return dice.one_of(
        lambda: pnl.LinearCombination(**linear, **dice.some(scale=POSITIVE, offset=SIGNED)),
        lambda: pnl.Reduce(**dice.some(scale=POSITIVE, offset=SIGNED)),
        lambda: pnl.Concatenate(**dice.some(scale=POSITIVE, offset=SIGNED)),
        lambda: (
            pnl.Distance(metric=dice.choice(metrics), normalize=dice.chance(0.5))
            if ports == 2
            else pnl.CombineMeans()
        ),
    )


def sometimes_philox(dice, function):
    if dice.chance(0.2) and not isinstance(function, pnl.UniformToNormalDist):
        function.parameters.random_state.set(_SeededPhilox([int(function.seed)]), override=True)
    return function


def distribution(dice):
    return sometimes_philox(dice, _distribution(dice))


def _distribution(dice):
    seed = {"seed": dice.seed_value()}
    return dice.one_of(
        lambda: pnl.NormalDist(**seed, **dice.some(mean=SIGNED, standard_deviation=FRACTION)),
        lambda: pnl.UniformDist(**seed, low=dice.number(-1, 0), high=dice.number(0.1, 1)),
        lambda: pnl.ExponentialDist(**seed, beta=dice.number(*FRACTION)),
        lambda: pnl.GammaDist(**seed, scale=dice.number(*FRACTION), dist_shape=dice.number(0.4, 2.5)),
        lambda: pnl.WaldDist(**seed, **dice.some(scale=POSITIVE, mean=FRACTION)),
        lambda: pnl.UniformToNormalDist(**seed, **dice.some(mean=SIGNED, standard_deviation=FRACTION)),
    )


def noise(dice):
    return dice.one_of(lambda: 0.0, lambda: dice.number(-0.3, 0.3), lambda: distribution(dice))


def integrator(dice, width):
    units = {"default_variable": np.zeros(width)}
    start = {"initializer": dice.numbers(width)} if dice.chance(0.5) else {}
    usual = units | start | dice.some(rate=FRACTION, offset=(-0.2, 0.2))
    usual |= {"rate": dice.numbers(width, low=0.1, high=0.9)} if dice.chance(0.2) else {}
    return dice.one_of(
        lambda: pnl.SimpleIntegrator(noise=noise(dice), **usual),
        lambda: pnl.AdaptiveIntegrator(noise=noise(dice), **usual),
        lambda: pnl.LeakyCompetingIntegrator(
            noise=noise(dice), **usual, **dice.some(time_step_size=FRACTION)
        ),
        lambda: pnl.AccumulatorIntegrator(**units, **start, **dice.some(rate=FRACTION, increment=SIGNED)),
        lambda: pnl.OrnsteinUhlenbeckIntegrator(
            seed=dice.seed_value(), **dice.some(decay=FRACTION, noise=FRACTION), **units
        ),
        lambda: pnl.DualAdaptiveIntegrator(
            **dice.some(short_term_rate=FRACTION, long_term_gain=POSITIVE), **units
        ),
        lambda: pnl.InteractiveActivationIntegrator(
            **dice.some(rate=FRACTION, decay=FRACTION, rest=(-0.2, 0.2)), **units
        ),
    )


def oscillator(dice):
    return {"integration_method": dice.choice(["RK4", "EULER"])} | dice.some(
        time_step_size=(0.02, 0.1), initial_v=SIGNED, initial_w=SIGNED, threshold=(-1, 0), mode=FRACTION
    )
