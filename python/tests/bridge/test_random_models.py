"""A sample of the random models. `python -m random_models 1000`, in this folder, compares many more."""

import pytest
from random_models.compare import AGREES, compare


# A controller is slow in Python mode, so only the model of 13 has one.
@pytest.mark.parametrize("seed", [0, *range(2, 9), 13])
def test_a_random_model_agrees_with_python_mode(seed):
    verdict, detail = compare(seed)
    assert verdict == AGREES, detail
