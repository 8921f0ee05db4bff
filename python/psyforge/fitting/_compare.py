"""Compares models that were fitted to the same trials."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from psyforge import _native
from psyforge._results import warn
from psyforge.errors import InputError
from psyforge.fitting import _draws
from psyforge.fitting._results import Fit, Fits, frame_of

if TYPE_CHECKING:
    import pandas
    import xarray


def compare(models: Mapping[Any, Fit | Fits | xarray.DataTree | str | os.PathLike[str]]) -> pandas.DataFrame:
    """A row for each model, from the best to the worst, with its differences from the first.

    Fits are ranked by AIC, and draws by leave-one-out cross-validation.

    The numbers of `Fits` are summed over their groups. A column that ends in `_error` is a Monte Carlo error.
    One that ends in `_se` is a sampling error, over the groups if there are several and else over the trials.

    Args:
        models: For each name, a `Fit`, `Fits`, the draws of `sample`, or a file in which those were saved.

    Raises:
        InputError: A fit failed, or the fits are not of the same trials.
    """
    if not isinstance(models, Mapping) or isinstance(models, Fits):
        raise InputError('`compare` takes a name for each model, as in {"null": a, "theta": b}')
    loos = [(str(name), _loo(name, each)) for name, each in models.items()]
    if all(loo is None for _, loo in loos):
        table = json.loads(
            _native.compare_fits([(str(name), _fits(name, each)) for name, each in models.items()])
        )
    elif without := [name for name, loo in loos if loo is None]:
        raise InputError(f"draws can only be compared with other draws, which `{without[0]}` is not")
    else:
        table = json.loads(_native.compare_draws(loos))
    warn(table["metadata"]["warnings"])
    return frame_of(table).set_index("model").rename(index={str(name): name for name in models})


def _loo(name: object, fitted: Any) -> _native._Record | None:
    if isinstance(fitted, str | os.PathLike):
        return _native.read_loo(fitted)
    return _draws.loo_of(name, fitted) if _draws.is_tree(fitted) else None


def _fits(name: object, fitted: object) -> str | os.PathLike[str] | list[dict[str, Any]]:
    if isinstance(fitted, str | os.PathLike):
        return fitted
    if isinstance(fitted, Fit):
        return [fitted._record]
    if isinstance(fitted, Fits):
        return [fit._record for fit in fitted.values()]
    raise InputError(
        f"`{name}` must be a Fit, Fits, draws or the path of a file of those, not a {type(fitted).__name__}"
    )
