"""The model in ddm.py, drawing its noise from Philox instead of the Mersenne Twister.
PsyNeuLink has no public option for this, so a private generator class is installed.
Ratcliff (1978); Salmon, Moraes, Dror & Shaw (2011) for the generator."""

import ddm
from psyneulink.core.globals.utilities import _SeededPhilox


def build(trials=50):
    comp, inputs = ddm.build(trials)
    comp.nodes["decision"].function.parameters.random_state.set(_SeededPhilox([ddm.SEED]))
    return comp, inputs
