"""Keeps the state of an AutodiffComposition's optimiser from one call to the next."""

from __future__ import annotations

import weakref
from typing import Any

from psyforge.bridge.reader import Binding, Reader, State
from psyforge.bridge.values import Floats, Path

# Adam's running means of each matrix's gradient and of its square, and the powers that correct their bias.
_ADAM = ("first_moment", "second_moment", "decayed")
# Those fields, by composition and execution context.
_KEPT: weakref.WeakKeyDictionary[Any, dict[Any, dict[Path, Floats]]] = weakref.WeakKeyDictionary()


def bind_moments(reader: Reader, composition: Any) -> None:
    """PsyNeuLink has no place for Adam's state, so the bridge keeps it while the composition lives."""
    kept = _KEPT.setdefault(composition, {}).setdefault(reader.context.execution_id, {})

    def write(state: State) -> None:
        kept.update({field: numbers for field, numbers in state.items() if field[-1] in _ADAM})

    reader.bindings.append(Binding((), lambda: kept, write, names=_ADAM))
