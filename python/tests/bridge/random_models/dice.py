"""The random choices that a model is made of."""

import functools
import random

import numpy as np
import psyneulink as pnl


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def number(self, low=-1.0, high=1.0):
        return round(self.uniform(low, high), 3)

    def numbers(self, *shape, low=-1.0, high=1.0):
        return np.reshape([self.number(low, high) for _ in range(int(np.prod(shape)))], shape)

    def some(self, **ranges):
        """Values for most of some parameters. The others stay at their defaults."""
        return {name: self.number(*bounds) for name, bounds in ranges.items() if self.chance(0.7)}

    def one_of(self, *makers):
        return self.choice(makers)()

    @functools.cached_property
    def shared_noise(self):
        """One distribution for the whole model. PsyNeuLink would copy it, but not its method."""
        return pnl.NormalDist(standard_deviation=0.2, seed=self.seed_value()).function

    def seed_value(self):
        return self.randrange(1000)
