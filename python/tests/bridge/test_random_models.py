"""A sample of the random models. `python -m random_models 1000`, in this folder, compares many more."""

import pytest
from random_models.compare import AGREES, compare


# PsyNeuLink cannot run the models of the seeds that are left out.
@pytest.mark.parametrize("seed", sorted(set(range(20)) - {2, 12, 13}))
def test_a_random_model_agrees_with_python_mode(seed):
    verdict, detail = compare(seed)
    assert verdict == AGREES, detail
