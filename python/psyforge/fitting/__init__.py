"""Likelihoods and fits.

`_study` checks the arguments and opens the engine's likelihoods. `_likelihood` makes one of them a callable,
`_fit` maximises them, `_results` holds what that found, and `_compare` sets several side by side.
"""

from psyforge.fitting._compare import compare
from psyforge.fitting._fit import fit
from psyforge.fitting._likelihood import Likelihood
from psyforge.fitting._results import Fit, Fits

__all__ = ["Fit", "Fits", "Likelihood", "compare", "fit"]
