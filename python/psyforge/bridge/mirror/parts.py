"""Lists the live objects of a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert.compositions import nested


def components(top: Any) -> dict[Any, list[Any]]:
    """Every component of a model, with the parameters that keep its own values."""
    found: dict[Any, list[Any]] = {}
    waiting = [top]
    while waiting:
        if (component := waiting.pop()) not in found:
            found[component] = [
                each for each in vars(component.parameters).values() if _keeps_values(type(each))
            ]
            waiting += private.parts(component)
    return found


def own_parts(mechanism: Any) -> list[Any]:
    """A mechanism, if there is one, with its functions, its ports and the projections that reach those."""
    found = [] if mechanism is None else [mechanism]
    for each in found:
        inner = (
            part for part in private.parts(each) if not isinstance(part, (pnl.Mechanism, pnl.Composition))
        )
        found += [part for part in dict.fromkeys(inner) if part not in found]
    return found


def _keeps_values(kind: type) -> bool:
    return issubclass(kind, pnl.Parameter) and not issubclass(kind, pnl.SharedParameter)


def structural(found: Iterable[Any]) -> Iterator[Any]:
    """The objects whose plain attributes a conversion reads."""
    ports = (pnl.InputPort, pnl.OutputPort)
    kinds = (pnl.Composition, pnl.Mechanism, pnl.Projection, pnl.UserDefinedFunction, *ports)
    for each in found:
        if isinstance(each, kinds):
            yield each
        if hasattr(each, "node_roles_mgr"):
            yield each.node_roles_mgr


def has_values(composition: Any, context: Any) -> bool:
    """Whether any parameter of a model has a value of its own in a context."""
    return any(context in each.values for own in components(composition).values() for each in own)


def members(composition: Any) -> list[Any]:
    """A composition and its nodes, at every depth."""
    return [part for each in nested(composition) for part in (each, *each.nodes)]
