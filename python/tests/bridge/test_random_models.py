"""A sample of the random models. `python -m random_models 1000`, in this folder, compares many more."""

import pytest
from random_models.compare import AGREES, compare


# PsyNeuLink cannot run the models of 2, 12 and 13, and its answer for 18 depends on the order of a set.
# In 846 a controller shadows a cycle, and in 1129 it seeds a function that takes no notice.
@pytest.mark.parametrize("seed", sorted({*range(20), 846, 1129} - {2, 12, 13, 18}))
def test_a_random_model_agrees_with_python_mode(seed):
    verdict, detail = compare(seed)
    assert verdict == AGREES, detail
