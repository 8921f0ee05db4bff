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
    with pf.accelerate() as acceleration:
        yield acceleration
