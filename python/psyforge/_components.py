"""What the generated classes of `psyforge.library` have in common: they write themselves as documents."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from psyforge import _native
from psyforge._arguments import Named
from psyforge._model import Model
from psyforge.errors import ModelError

if TYPE_CHECKING:
    from psyforge.library import Condition, MappingProjection, Node

Numbers: TypeAlias = ArrayLike | Sequence[ArrayLike]
Reference: TypeAlias = str | Named
Paths: TypeAlias = Mapping[int, list[str]]
"""The names that lead to each node, by the node's `id`, from the composition that is being written."""

Self = TypeVar("Self", bound="Graph")


class Component:
    """Part of a model. A field that is None has its default, and nothing is checked until `build`."""

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __repr__(self) -> str:
        stated = ", ".join(f"{field.name}={value!r}" for field, value in self._stated())
        return f"{type(self).__name__}({stated})"

    def _stated(self) -> Iterator[tuple[dataclasses.Field[Any], Any]]:
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return ((field, value) for field, value in values if value is not None)

    def _table(self, paths: Paths) -> dict[str, Any]:
        return {
            field.name: _setting(value, re.findall(r"\w+", str(field.type)), paths)
            for field, value in self._stated()
        }

    @classmethod
    def _type(cls) -> str:
        """Its name in a model file, which a modeller's own subclass inherits."""
        return next(base.__name__ for base in cls.__mro__ if base.__module__ == "psyforge.library")


class Graph(Component):
    """The methods of a `Composition`."""

    __slots__ = ()
    name: str
    condition: Condition | None
    nodes: Sequence[Node] | None
    projections: Sequence[MappingProjection] | None

    def add(self: Self, *parts: Node | MappingProjection) -> Self:
        """Adds nodes and projections, and gives the composition back. A node is added only once."""
        from psyforge.library import MappingProjection

        for part in parts:
            if isinstance(part, MappingProjection):
                self.projections = [*_listed(self.projections), part]
            elif id(part) not in self._paths():
                self.nodes = [*_listed(self.nodes), part]
        return self

    def connect(
        self: Self,
        sender: Reference,
        receiver: Reference,
        matrix: Numbers | None = None,
        *,
        name: str | None = None,
        feedback: bool | None = None,
    ) -> Self:
        """Adds a `MappingProjection`, and those of its ends that are nodes and are not here yet."""
        from psyforge.library import MappingProjection, Node

        projection = MappingProjection(sender, receiver, matrix=matrix, name=name, feedback=feedback)
        return self.add(*(end for end in (sender, receiver) if isinstance(end, Node)), projection)

    def pathway(self: Self, nodes: Sequence[Reference]) -> Self:
        """Connects each of some nodes to the next, and adds those that are not here yet."""
        from psyforge.library import Node

        if isinstance(nodes, str):
            raise ModelError(f"a pathway is a list of nodes, not {nodes!r}")
        self.add(*(node for node in nodes if isinstance(node, Node)))
        for sender, receiver in itertools.pairwise(nodes):
            self.connect(sender, receiver)
        return self

    def build(self) -> Model:
        """Checks the composition, and makes it a model. Later changes to components do not reach that."""
        try:
            return Model.from_dict({"format": _native.FORMAT, **self._table({})})
        except RecursionError:
            raise ModelError("a component holds itself, or components are nested too deeply") from None

    def _table(self, paths: Paths) -> dict[str, Any]:
        table = super()._table(self._paths())
        # When a nested composition runs is for the one around it to say, in that one's names.
        if self.condition is not None:
            table["condition"] = _setting(self.condition, [], paths)
        return table

    def _paths(self) -> Paths:
        paths: dict[int, list[str]] = {}
        for node in _listed(self.nodes):
            name = str(getattr(node, "name", ""))
            within = node._paths() if isinstance(node, Graph) else {}
            for key, path in [(id(node), []), *within.items()]:
                if key in paths:
                    raise ModelError(f"the node `{paths[key][-1]}` is in `{self.name}` twice")
                paths[key] = [name, *path]
        return paths


def _setting(value: Any, accepted: list[str], paths: Paths) -> Any:
    """A field's value in a document. `accepted` holds the names in the field's annotation."""
    if isinstance(value, list | tuple):
        return [_setting(item, accepted, paths) for item in value]
    if isinstance(value, type) and issubclass(value, Component):
        value = value()
    if "Reference" in accepted and isinstance(getattr(value, "name", None), str):
        return _native.join_path(paths.get(id(value), [value.name]))
    if isinstance(value, Component):
        # A field that holds one kind of component does not say which.
        kind = {} if value._type() in accepted else {"type": value._type()}
        return kind | value._table(paths)
    return value


def _listed(items: Any) -> list[Any]:
    """A list of one may be written as its only item."""
    return [] if items is None else list(items) if isinstance(items, list | tuple) else [items]
