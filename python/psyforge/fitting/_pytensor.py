"""A likelihood as an operation of PyTensor, on which PyMC is built."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op

if TYPE_CHECKING:
    from psyforge.fitting._likelihood import Likelihood


class LogLikelihood(Op):  # type: ignore[misc]
    """Gives the value and the gradient together, so that a sampler's step is one launch."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood

    def make_node(self, point: Any) -> Any:
        return Apply(self, [point], [pt.dscalar(), point.type()])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        value, outputs[1][0] = self.likelihood.gradient(inputs[0])
        outputs[0][0] = np.asarray(value)

    def L_op(self, inputs: Any, outputs: Any, weights: Any) -> list[Any]:
        if not isinstance(weights[1].type, DisconnectedType):
            return [grad_not_implemented(self, 0, inputs[0], "a likelihood has no second derivatives")]
        return [weights[0] * outputs[1]]

    # PyTensor 3 calls it by this name.
    pullback = L_op


def as_function(likelihood: Likelihood) -> Callable[[Any], Any]:
    operation, size = LogLikelihood(likelihood), len(likelihood.names)
    return lambda point: operation(pt.specify_shape(pt.as_tensor(point).astype("float64"), (size,)))[0]
