"""Reads live PsyNeuLink objects, and keeps account of what a conversion has and has not covered."""

from __future__ import annotations

import copy
import functools
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import psyneulink as pnl
from numpy.typing import NDArray
from psyneulink.core.globals.parameters import copy_parameter_value

from psyforge.bridge import private
from psyforge.bridge.values import Floats, Path, Table, brief, flat, spell

# A simulator's state by field. Real numbers are `float64`; counts and a generator's words are `uint32`.
State = Mapping[Path, NDArray[Any]]
# What live objects hold for some fields, each as any nest of numbers.
LiveState = Mapping[Path, Any]

# Parameters that need no conversion: they record what has happened, or change only how a value is wrapped or
# shown.
_BOOKKEEPING = frozenset(
    """
    changes_shape enable_output_type_conversion execute_until_finished function has_initializers
    input_labels_dict is_finished_flag max_executions_before_finished output_labels_dict output_type
    projections range value variable
    """.split()  # noqa: SIM905
)
# The kinds of parameter whose values another parameter keeps.
_ELSEWHERE = (pnl.ParameterAlias, pnl.SharedParameter)
_PARAMETERS = (pnl.Parameter, pnl.ParameterAlias)


@dataclass(frozen=True)
class Binding:
    """Ties some of a simulator's state to live objects.

    Attributes:
        fields: The fields that it looks after, should the simulator have them.
        read: Gives what the live objects hold for those fields.
        write: Gives the live objects what a simulator holds.
        holders: The parameters and schedulers that keep this state. The write can wait until one of them is
            used. If there are none, nothing would notice a use, so it cannot wait.
        is_count: Whether it is a count of calls, which a run's journal also gives.
        names: It also looks after every field with one of these names, whichever component has it.
    """

    fields: Collection[Path]
    read: Callable[[], LiveState]
    write: Callable[[State], None]
    holders: Collection[Any] = ()
    is_count: bool = False
    names: Collection[str] = ()

    @staticmethod
    def write_only(
        write: Callable[[State], None], fields: Collection[Path] = (), holders: Collection[Any] = ()
    ) -> Binding:
        """A binding for something that PsyNeuLink shows after a run, but that no later run starts from."""
        return Binding(fields, dict, write, holders)


class Reader:
    """Reads and writes live objects in one execution context, and keeps the accounts of one conversion."""

    def __init__(self, execution_id: Any, *, states_positions: bool = False) -> None:
        # Whether the document states how many numbers each generator has drawn.
        # If not, a binding carries that.
        self.states_positions = states_positions
        self.context = pnl.Context(execution_id=execution_id)
        # Each feature that cannot be converted, after the path of its component.
        self.findings: list[tuple[str, str]] = []
        self.bindings: list[Binding] = []
        # The path in the model of each object and parameter, by the object's identity and the parameter's
        # name.
        # It is None for a parameter that has no effect on the model.
        self.paths: dict[tuple[int, str], Path | None] = {}
        # For each parameter, its value without a context, if that differs from the one in use.
        self.shadowed: dict[str, Floats] = {}
        # The functions that draw from one stream in all contexts.
        self.shared_streams: list[Path] = []
        # The control signals whose samples are drawn at random. Their streams, too, serve all contexts.
        self.drawing_signals: list[Path] = []
        # The samples that the last search drew, by the identity of each such signal's iterator.
        self.drawn_samples: dict[int, Floats] = {}
        # The parts whose numbers depend on the order in which the nodes of a time step run.
        self.order_dependent: list[Path] = []
        # The schedulers whose absolute time no condition starts.
        self.stopped_clocks: dict[Path, Any] = {}
        # How often each parameter has been read, by its object's identity and its name.
        self.reads: Counter[tuple[int, str]] = Counter()
        # Each parameter that went into the document as plain numbers: its object, its name and its path.
        self.stated: list[tuple[Any, str, Path]] = []
        # The Python functions that were translated. The numbers that they take from outside are constants.
        self.translated: list[Any] = []
        # The outermost controller, if PsyNeuLink runs it. PsyNeuLink then applies the signals that reach it.
        self.live_controller: Any = None
        self._defaults = pnl.Context(execution_id=None)

    def without_context(self) -> Reader:
        """A reader for helpers that PsyNeuLink calls without a context. It keeps the same accounts."""
        plain = copy.copy(self)
        plain.context = pnl.Context(execution_id=None)
        return plain

    def value(self, component: Any, name: str) -> Any:
        """A parameter's base value.

        If the object has not run in this context, it is the value without a context.
        """
        self.reads[id(component), name] += 1
        return self.peek(component, name)

    def peek(self, component: Any, name: str) -> Any:
        """The same, for a caller that asks only for its type and shape, or whose result is not `stated`."""
        parameter = getattr(component.parameters, name)
        try:
            return private.get_value(parameter, self.context)
        except pnl.ParameterNoValueError:
            return private.get_value(parameter, self._defaults, fallback_value=None)

    def write(self, component: Any, name: str, value: Any) -> None:
        parameter = getattr(component.parameters, name)
        # PsyNeuLink sets an array in place, but Python mode can leave a signal sharing one with its target.
        key = private.storage_key(parameter, self.context)
        if isinstance(parameter.values.get(key), np.ndarray):
            parameter.values[key] = copy_parameter_value(parameter.values[key])
        private.set_value(parameter, value, self.context)

    def refuse(self, path: Path, feature: str) -> None:
        finding = (spell(path) or "the composition", feature)
        if finding not in self.findings:
            self.findings.append(finding)

    def refuse_within(self, scope: Path, paths: Collection[Path], feature: str) -> None:
        for path in (path for path in paths if path[: len(scope)] == scope):
            self.refuse(path, feature)

    def has_refused(self, path: Path) -> bool:
        """Whether there is a finding about the component at `path` or a part of it."""
        return any(f"{subject}.".startswith(f"{spell(path)}.") for subject, _ in self.findings)

    def locate(self, component: Any, path: Path | None, name: str = "") -> None:
        """Notes the path that an object, or its parameter `name`, has in the model."""
        self.paths[id(component), name] = path

    def mark_inert(self, component: Any) -> None:
        """Notes that an object's other parameters have no effect here, so that modulating them has none."""
        for parameter in component.parameters:
            self.paths.setdefault((id(component), parameter.name), None)

    def path_of(self, component: Any) -> Path | None:
        return self.paths.get((id(component), ""))

    def within(self, component: Any, scope: Path) -> str:
        """The path of a converted object, as the composition at `scope` names it."""
        return spell((self.path_of(component) or ())[len(scope) :])

    def numbers(self, component: Any, names: Collection[str], path: Path) -> Table:
        """Numeric parameters as fields of the component at `path`. Those that are None are left out."""
        fields: Table = {}
        for name in names:
            value = self.value(component, name)
            if value is None:
                continue
            try:
                fields[name] = _as_numbers(value)
            except (TypeError, ValueError):
                self.refuse(path, f"the value {brief(value)} for `{name}`")
                continue
            self.locate(component, (*path, name), name)
            self.stated.append((component, name, (*path, name)))
            unused = getattr(component.parameters, name).values.get(None)
            if (
                isinstance(unused, np.ndarray)
                and unused.dtype != object
                and not np.array_equal(unused, value)
            ):
                self.shadowed[spell((*path, name))] = flat(unused)
        return fields

    def audit(self, component: Any, path: Path, covered: Collection[str] = ()) -> None:
        """Refuses every parameter that is not covered and not at its default."""
        for name, default in _settable(component.__class__):
            if name not in covered and not _same(value := self.value(component, name), default):
                self.refuse(path, f"`{name}` = {brief(value)}")


def holders(component: Any, *names: str) -> list[Any]:
    """The parameters that keep the values of these. One that only stands for another is followed to that."""
    found = []
    for name in names:
        parameter = getattr(component.parameters, name)
        while issubclass(type(parameter), _ELSEWHERE) and isinstance(parameter.source, _PARAMETERS):
            parameter = parameter.source
        found.append(parameter)
    return found


def _as_numbers(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return [flat(row) for row in value]
    numbers = np.array(value, dtype=float)
    # Ports of several dimensions are converted only if they hold one row.
    if numbers.ndim > 2 and numbers.size == numbers.shape[-1]:
        numbers = numbers.reshape(1, -1)
    if numbers.ndim > 2:
        raise ValueError("more than two dimensions")
    return numbers.item() if numbers.size == 1 else numbers


@functools.cache
def _settable(kind: Any) -> list[tuple[str, Any]]:
    """The parameters of a class that a modeller can set, with their defaults."""
    return [
        (parameter.name, parameter.default_value)
        for parameter in kind.parameters
        if not (isinstance(parameter, _ELSEWHERE) or parameter.read_only or parameter.name in _BOOKKEEPING)
    ]


def _same(value: Any, default: Any) -> bool:
    if value is default:
        return True
    try:
        return bool(np.array_equal(value, default))
    except (TypeError, ValueError):
        return False
