"""The random choices that a model is made of."""

import random

import numpy as np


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

    def seed_value(self):
        return self.randrange(1000)
