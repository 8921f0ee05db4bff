"""The model in evc_stroop.py with no perceptual noise and one estimate per grid point, so the search
is deterministic and no seeds are modulated. Only the DDM's sampled choice is random.
Shenhav, Botvinick & Cohen (2013), Neuron 79, 217-240."""

import evc_stroop


def build():
    return evc_stroop.build(estimates=None, variance=0.0)
