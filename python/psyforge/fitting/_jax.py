"""A likelihood as an operation of JAX."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

if TYPE_CHECKING:
    from psyforge.fitting._likelihood import Likelihood


def as_function(likelihood: Likelihood) -> Callable[[Any], Any]:
    """JAX calls back into the likelihood, with all the points of a `vmap` at once."""

    def on_host(points: Any) -> tuple[Any, Any]:
        value, slopes = likelihood.gradient(np.asarray(points, float))
        return np.asarray(value, points.dtype), slopes.astype(points.dtype)

    def with_slopes(point: Any) -> Any:
        shapes = [jax.ShapeDtypeStruct(shape, point.dtype) for shape in (point.shape[:-1], point.shape)]
        return jax.pure_callback(on_host, tuple(shapes), point, vmap_method="expand_dims")

    def with_tangent(points: tuple[Any], tangents: tuple[Any]) -> tuple[Any, Any]:
        value, slopes = with_slopes(points[0])
        return value, (slopes * tangents[0]).sum(-1)

    function = jax.custom_jvp(lambda point: with_slopes(point)[0])
    function.defjvp(with_tangent)
    return lambda point: function(jax.numpy.asarray(point, float))
