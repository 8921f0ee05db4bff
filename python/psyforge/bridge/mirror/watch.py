"""Notices the first use of an object, and costs nothing after that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_set_class = vars(object)["__class__"].__set__


class Watch:
    """Calls back just before anything reads or sets an attribute of an armed object.

    An armed object belongs to a subclass of its own class. Its first use gives it back its class, so it runs
    at full speed until it is armed again. Each armed object keeps the watch and its callback alive.
    """

    def __init__(self, on_use: Callable[[Any], None]) -> None:
        self._on_use = on_use
        self._armed: dict[type, type] = {}
        self._plain: dict[type, type] = {}

    def arm(self, watched: Any) -> None:
        kind = type(watched)
        if kind not in self._plain:
            _set_class(watched, self._armed.get(kind) or self._subclass(kind))

    def disarm(self, watched: Any) -> bool:
        """True if it was armed."""
        if (plain := self._plain.get(type(watched))) is not None:
            _set_class(watched, plain)
        return plain is not None

    def _subclass(self, plain: type) -> type:
        on_use = self._on_use

        def trap(operation: Callable[..., Any]) -> Callable[..., Any]:
            def method(watched: Any, *arguments: Any) -> Any:
                _set_class(watched, plain)
                on_use(watched)
                return operation(watched, *arguments)

            return method

        operations = {
            "__getattribute__": getattr,
            "__setattr__": setattr,
            "__delattr__": delattr,
            "__repr__": repr,
        }
        methods = {name: trap(operation) for name, operation in operations.items()}  # type: ignore[arg-type]
        armed = type(plain.__name__, (plain,), methods | {"__module__": plain.__module__, "__slots__": ()})
        self._armed[plain], self._plain[armed] = armed, plain
        return armed
