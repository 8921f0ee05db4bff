"""Compares models that were fitted to the same trials."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from psyforge import _native
from psyforge._results import warn
from psyforge.errors import InputError
from psyforge.fitting._results import Fit, Fits, frame_of

if TYPE_CHECKING:
    import pandas


def compare(models: Mapping[Any, Fit | Fits | str | os.PathLike[str]]) -> pandas.DataFrame:
    """A row for each model, from the least AIC to the greatest, with its differences from the first.

    The numbers of `Fits` are summed over their groups. A column that ends in `_error` is a Monte Carlo error.
    One that ends in `_se` is a sampling error, over the groups if there are several and else over the trials.

    Args:
        models: For each name, a `Fit`, `Fits`, or a file in which those were saved.

    Raises:
        InputError: A fit failed, or the fits are not of the same trials.
    """
    if not isinstance(models, Mapping) or isinstance(models, Fits):
        raise InputError('`compare` takes a name for each model, as in {"null": a, "theta": b}')
    table = json.loads(
        _native.compare_fits([(str(name), _fits(name, each)) for name, each in models.items()])
    )
    warn(table["metadata"]["warnings"])
    return frame_of(table).set_index("model").rename(index={str(name): name for name in models})


def _fits(name: object, fitted: object) -> str | os.PathLike[str] | list[dict[str, Any]]:
    if isinstance(fitted, str | os.PathLike):
        return fitted
    if isinstance(fitted, Fit):
        return [fitted._record]
    if isinstance(fitted, Fits):
        return [fit._record for fit in fitted.values()]
    raise InputError(f"`{name}` must be a Fit, Fits or the path of saved fits, not a {type(fitted).__name__}")
