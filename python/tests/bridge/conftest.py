import warnings

import psyneulink as pnl
import pytest

import psyforge as pf


@pytest.fixture(autouse=True)
def fresh_psyneulink():
    """PsyNeuLink renames a component whose name it has seen before, and warns a great deal."""
    pnl.clear_registry()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@pytest.fixture
def accelerated():
    """Python mode stays PsyNeuLink's own, so that it can give the expected values."""
    with pf.accelerate(when="asked", report=False) as acceleration:
        yield acceleration
