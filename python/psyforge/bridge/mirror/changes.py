"""Tells whether a script has changed anything that a conversion has read."""

from __future__ import annotations

import contextlib
from collections import UserList
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.values import own_type

_PLAIN = (type(None), bool, int, float, str, np.generic)


class _Identity:
    """Equals only the same object, which it keeps alive so that no other can take its address."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value


class _Anything:
    def __eq__(self, other: object) -> bool:
        return True


def imprint(value: Any, *, is_state: bool = False) -> Any:
    """Something that equals a later imprint of the same value, unless that has changed, even in place.

    State such as a generator cannot be compared cheaply, so its imprint equals no other.
    """
    if isinstance(value, np.ndarray):
        if value.dtype != object:
            return value.dtype, value.shape, value.tobytes()
        return [imprint(item, is_state=is_state) for item in value.flat]
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, (list, tuple)):
        return [imprint(item, is_state=is_state) for item in value]
    return object() if is_state else _Identity(value)


def condition_imprint(condition: Any) -> Any:
    """Equal for two conditions that say the same, as those that a loop builds anew for each call do."""
    if not hasattr(condition, "is_satisfied") or own_type(condition) in (None, "NWhen"):
        return imprint(condition)
    cells = [cell.cell_contents for cell in getattr(condition.func, "__closure__", None) or ()]
    fields = [value for name, value in vars(condition).items() if name not in ("func", "args", "kwargs")]
    parts = [*condition.args, *condition.kwargs.items(), *fields, *cells, _defaults(condition.func)]
    code = getattr(condition.func, "__code__", condition.func)
    return [type(condition), code, *(condition_imprint(part) for part in parts if part is not condition)]


def _defaults(function: Any) -> list[Any]:
    named = getattr(function, "__kwdefaults__", None) or {}
    return [getattr(function, "__defaults__", None), *named.items()]


def scheduler_imprint(scheduler: Any) -> Any:
    conditions = scheduler.conditions
    queue = [set(nodes) for nodes in scheduler.consideration_queue]
    stated = dict(conditions.conditions_basic), dict(scheduler.termination_conds)
    return scheduler.mode, scheduler.default_absolute_time_unit, queue, stated


def conditions_within(conditions: Iterable[Any]) -> list[Any]:
    found = [each for each in conditions if hasattr(each, "is_satisfied")]
    return found + [part for each in found for part in conditions_within(each.args)]


class Attributes:
    """The attributes of some objects, with the items of those that are collections, as they are now.

    They are compared before every call, so all of them go into one list that Python compares by itself.
    """

    def __init__(self, objects: Iterable[Any]) -> None:
        self._live: list[Any] = []
        self._copies: list[Any] = []
        anything = _Anything()
        for own in map(vars, objects):
            copy: dict[str, Any] = own | dict.fromkeys(private.VOLATILE_ATTRIBUTES & own.keys(), anything)
            self._live.append(own)
            self._copies.append(copy)
            for value in copy.values():
                items = value.data if isinstance(value, UserList) else value
                if type(items) in (list, dict, set):
                    self._live.append(items)
                    self._copies.append(items.copy())

    def are_unchanged(self) -> bool:
        try:
            return self._copies == self._live
        except ValueError:
            # An array has been replaced by another.
            return False


class Constants:
    """What some Python functions take from outside themselves, as it is now."""

    def __init__(self, functions: Iterable[Any]) -> None:
        self._functions = [each for each in functions if isinstance(each, FunctionType)]
        self._imprint = self._take()

    def _take(self) -> list[Any]:
        values = []
        for function in self._functions:
            names = _names(function.__code__)
            outer = [function.__globals__.get(name) for name in names]
            for cell in function.__closure__ or ():
                with contextlib.suppress(ValueError):
                    outer.append(cell.cell_contents)
            outer += _defaults(function)
            # The list grows as it is walked, since a module's attribute may be another module.
            seen = [np, pnl]
            for each in outer:
                if isinstance(each, ModuleType) and each not in seen:
                    seen.append(each)
                    outer += [vars(each).get(name) for name in names]
            values.append(outer)
        return [imprint(value) for value in values]

    def are_unchanged(self) -> bool:
        return not self._functions or self._take() == self._imprint


def _names(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return [*code.co_names, *inner]
