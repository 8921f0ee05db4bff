"""Likelihoods, fits and draws from posteriors.

`_study` checks the arguments and opens the engine's likelihoods. `_likelihood` makes one of them a callable,
`_fit` maximises them, and `_results` holds what that found. `_sample` draws from a posterior, and `_draws`
holds those draws. `_compare` sets several fits or posteriors side by side.
"""

from psyforge.fitting._compare import compare
from psyforge.fitting._draws import summary
from psyforge.fitting._fit import fit
from psyforge.fitting._likelihood import Likelihood
from psyforge.fitting._results import Fit, Fits
from psyforge.fitting._sample import predict, sample

__all__ = ["Fit", "Fits", "Likelihood", "compare", "fit", "predict", "sample", "summary"]
