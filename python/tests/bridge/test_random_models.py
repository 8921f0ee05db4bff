"""A sample of the random models. `python -m random_models 1000`, in this folder, compares many more."""

import pytest
from random_models.compare import AGREES, compare


# PsyNeuLink cannot run the model of 10. Those of 1 and 12 have controllers.
@pytest.mark.parametrize("seed", sorted({*range(16)} - {10}))
def test_a_random_model_agrees_with_python_mode(seed):
    verdict, detail = compare(seed)
    assert verdict == AGREES, detail
