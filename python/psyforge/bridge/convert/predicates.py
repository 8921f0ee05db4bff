"""Converts conditions that are Python functions of the values of mechanisms, such as `While`."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Number
from types import FunctionType
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.reader import Reader
from psyforge.bridge.state.parameters import bind_parameter
from psyforge.bridge.translate.functions import Untranslatable, translate_test
from psyforge.bridge.translate.term import VARIABLE, NoTranslation, Term, listed
from psyforge.bridge.values import Path, Table, flat, own_type, spell

KINDS = ("Condition", "When", "While", "WhileNot")
# Stands for the context that a scheduler passes to a condition.
_CONTEXT = object()
_OUTPUTS = "get_output_values"
_LIVE = (pnl.Mechanism, pnl.OutputPort, pnl.Function)


def predicate(reader: Reader, live: Any, nodes: list[Any], scope: Path, owner: Path) -> Table:
    """A condition over `nodes`, which belongs to the component at `owner`."""
    is_negated = own_type(live) == "WhileNot"
    function = inspect.getclosurevars(live.func).nonlocals["func"] if is_negated else live.func
    readings = _Readings(reader, nodes, scope)
    try:
        translation = translate_test(function, _arguments(function, live), readings.term)
        if not readings.watch:
            raise Untranslatable(["a condition that reads no mechanism"])
        test = {"type": "UserDefinedFunction", "expression": translation.text()}
    except Untranslatable as error:
        for feature in error.features:
            reader.refuse(owner, f"the condition {type(live).__name__}, with {feature}")
        return {"type": "Always"}
    reader.translated.append(function)
    table = {"type": "While", "function": test, "watch": readings.watch}
    return {"type": "Not", "condition": table} if is_negated else table


def _arguments(function: Any, live: Any) -> dict[str, Any]:
    """What a scheduler gives to a condition's function, by name."""
    if not isinstance(function, FunctionType):
        raise Untranslatable([f"the callable {function!r}"])
    declared = inspect.signature(function).parameters
    required = [name for name, each in declared.items() if each.default is each.empty]
    given = dict(zip(required, live.args, strict=False)) | live.kwargs
    # Nothing would notice a later change within anything else, such as a list.
    if not all(isinstance(value, (Number, str, *_LIVE)) for value in given.values()):
        raise Untranslatable(["an argument that is neither a number nor a component"])
    given |= dict.fromkeys(("context", "execution_id"), _CONTEXT)
    return {name: value for name, value in given.items() if name in declared}


@dataclass
class _Readings:
    """Finds the expressions of a function that read the model. Each becomes an item of `variable`."""

    reader: Reader
    nodes: list[Any]
    scope: Path
    watch: list[Table] = field(default_factory=list)

    def term(self, node: ast.expr, outer: Callable[[ast.expr], Any]) -> Term | None:
        """None if an expression is no reading. `outer` gives what a name from outside stands for."""
        match node:
            case ast.Call(
                func=ast.Attribute(
                    value=ast.Attribute(value=ast.Attribute(value=holder, attr="parameters"), attr=name),
                    attr="get",
                )
            ) if _takes_context(node, outer):
                pass
            case ast.Call(func=ast.Attribute(value=holder, attr=name)) if name == _OUTPUTS and _takes_context(
                node, outer
            ):
                pass
            case ast.Attribute(value=holder, attr=name) if name != _OUTPUTS:
                pass
            case _:
                return None
        component = _component(holder, outer)
        return None if component is None else self._read(component, name)

    def _read(self, component: Any, name: str) -> Term:
        node = component if isinstance(component, pnl.Mechanism) else component.owner
        if not any(node is each for each in self.nodes):
            raise NoTranslation
        if component is node and name == _OUTPUTS:
            return listed([self._read(port, "value") for port in node.output_ports])
        entry = {"node": spell((node.name,)), "parameter": _parameter(node, component, name)}
        value = self.reader.peek(component, name)
        # Steps and resets change the dimensions of these in Python mode, and with them what an index means.
        is_unsteady = name == "previous_value" or isinstance(
            node, (pnl.IntegratorMechanism, pnl.LCControlMechanism)
        )
        if is_unsteady and flat(value).size > 1:
            raise NoTranslation
        if entry not in self.watch:
            self.watch.append(entry)
            if name == "variable":
                bind_parameter(self.reader, node, name, (*self.scope, node.name, name))
        return _shaped(VARIABLE.at(self.watch.index(entry)), np.asarray(value))


def _takes_context(call: ast.Call, outer: Callable[[ast.expr], Any]) -> bool:
    """Whether a call's only argument is the context in which the condition is tested."""
    given = [*call.args, *(each.value for each in call.keywords)]
    return (
        len(given) == 1
        and outer(given[0]) is _CONTEXT
        and all(each.arg == "context" for each in call.keywords)
    )


def _component(node: ast.expr, outer: Callable[[ast.expr], Any]) -> Any:
    """The mechanism, output port or function that an expression names, if it names one."""
    match node:
        case ast.Attribute(value=holder, attr="output_port" | "function" | "integrator_function" as part):
            found = getattr(_component(holder, outer), part, None)
        case ast.Subscript(value=ast.Attribute(value=holder, attr="output_ports"), slice=index):
            key = index.value if isinstance(index, ast.Constant) else outer(index)
            ports = getattr(_component(holder, outer), "output_ports", ())
            found = next((port for at, port in enumerate(ports) if key in (at, port.name)), None)
        case _:
            found = outer(node)
    return found if isinstance(found, _LIVE) else None


def _parameter(node: Any, component: Any, name: str) -> str:
    """What a model's conditions call a parameter of a node, or of its part."""
    if component is node and name in ("value", "variable"):
        return name
    if isinstance(component, pnl.OutputPort) and name == "value":
        return str(component.name)
    for role in ("function", "integrator_function"):
        if getattr(node, role, None) is component and name == "previous_value":
            return spell((role, name))
    raise NoTranslation


def _shaped(numbers: Any, like: Any) -> Term:
    """A list of numbers, as an array of the shape that Python code would see."""
    if like.dtype != object and like.ndim < 2:
        return Term(numbers if like.ndim else numbers.at(0), np.ones(like.shape) if like.ndim else 1.0)
    if any(np.ndim(row) != 1 for row in like):
        raise NoTranslation
    ends = np.cumsum([0, *(flat(row).size for row in like)]).tolist()
    rows = (Term(numbers.slice(start, end), np.ones(end - start)) for start, end in pairwise(ends))
    return listed(list(rows), is_list=False)
