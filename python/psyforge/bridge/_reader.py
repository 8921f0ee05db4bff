"""Reads live PsyNeuLink objects, and keeps account of what a conversion has and has not covered."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import psyneulink as pnl
from numpy.typing import NDArray
from psyneulink.core.globals.parameters import copy_parameter_value

Floats = NDArray[np.float64]
Table = dict[str, Any]
Path = tuple[str, ...]

# These record what has happened, or change only how a value is wrapped or shown.
_BOOKKEEPING = frozenset(
    """
    changes_shape enable_output_type_conversion execute_until_finished function has_initializers
    input_labels_dict is_finished_flag max_executions_before_finished output_labels_dict output_type
    projections range value variable
    """.split()  # noqa: SIM905
)


def spell(path: Path) -> str:
    """A path as psyforge writes it."""
    return ".".join(
        '"' + name.replace('"', '""') + '"' if set(name) & set(".\"'[]") else name for name in path
    )


def time_scale_name(scale: Any) -> str:
    """Its name in PsyNeuLink; the member itself has graph-scheduler's."""
    return next(
        name
        for name in ("TIME_STEP", "PASS", "TRIAL", "RUN", "LIFE")
        if getattr(pnl.TimeScale, name) is scale
    )


def flat(value: Any) -> Floats:
    """Any nest of arrays and lists, as one vector."""
    if isinstance(value, (list, tuple)) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim
    ):
        return np.concatenate([flat(item) for item in value] or [np.empty(0)])
    return np.array(value, dtype=float).ravel()


def shaped_like(template: Any, numbers: Floats) -> Any:
    """The inverse of `flat`."""
    template = pnl.convert_all_elements_to_np_array(template)
    if template.dtype != object:
        return numbers.reshape(template.shape).copy()
    result, start = np.empty(template.shape, dtype=object), 0
    for index, item in np.ndenumerate(template):
        size = flat(item).size
        result[index] = shaped_like(item, numbers[start : start + size])
        start += size
    return result


def brief(value: Any) -> str:
    """A value for a message: on one line, and short enough not to bury the findings around it."""
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else f"{text[:76]} ..."


def own_type(component: Any) -> str | None:
    """The name of a component's class, unless that is the modeller's own and might do anything."""
    kind = type(component)
    return kind.__name__ if kind.__module__.startswith(("psyneulink.", "graph_scheduler.")) else None


@dataclass(frozen=True)
class Binding:
    """Ties some of a simulator's state to live objects."""

    read: Callable[[], Mapping[str, Any]]
    write: Callable[[Mapping[str, Floats]], None]


class Reader:
    """Reads objects as they are in one execution context."""

    def __init__(self, execution_id: Any, *, states_positions: bool = False) -> None:
        # Whether the document says where each generator stands, or leaves that to the bindings.
        self.states_positions = states_positions
        self.context = pnl.Context(execution_id=execution_id)
        self.findings: list[tuple[str, str]] = []
        self.bindings: list[Binding] = []
        # Where each parameter and port went. None marks one that has no effect on the model.
        self.paths: dict[tuple[int, str], Path | None] = {}
        # For each parameter, its value without a context, if that differs from the one in use.
        self.shadowed: dict[str, Floats] = {}
        # The functions that draw from one stream in all contexts.
        self.shared_streams: list[Path] = []
        # The controllers' signals whose samples are drawn, also from such a stream.
        self.drawing_signals: list[Path] = []
        # What the last search drew for each of their iterators.
        self.drawn_samples: dict[int, Floats] = {}
        # The parts whose numbers depend on the order in which the nodes of a time step run.
        self.order_dependent: list[Path] = []
        # The schedulers whose absolute time no condition starts.
        self.stopped_clocks: dict[Path, Any] = {}
        self._defaults = pnl.Context(execution_id=None)

    def without_context(self) -> Reader:
        """A reader for helpers that PsyNeuLink calls without a context. It keeps the same accounts."""
        plain = copy.copy(self)
        plain.context = pnl.Context(execution_id=None)
        return plain

    def value(self, component: Any, name: str) -> Any:
        """A parameter's base value. An object that has not run in the context yet has its first one."""
        parameter = getattr(component.parameters, name)
        try:
            return parameter._get(self.context)
        except pnl.ParameterNoValueError:
            return parameter._get(self._defaults, fallback_value=None)

    def write(self, component: Any, name: str, value: Any) -> None:
        parameter = getattr(component.parameters, name)
        # PsyNeuLink sets an array in place, but Python mode can leave a signal sharing one with its target.
        key = parameter._get_values_key(self.context)
        if isinstance(parameter.values.get(key), np.ndarray):
            parameter.values[key] = copy_parameter_value(parameter.values[key])
        parameter._set(value, self.context, skip_log=True, skip_delivery=True)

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
        """Notes where a port or a mechanism went, or with `name` a parameter."""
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


def _as_numbers(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return [flat(row) for row in value]
    numbers = np.array(value, dtype=float)
    if numbers.ndim > 2:
        raise ValueError("more than two dimensions")
    return numbers.item() if numbers.size == 1 else numbers


@functools.cache
def _settable(kind: Any) -> list[tuple[str, Any]]:
    """The parameters of a class that a modeller can set, with their defaults."""
    elsewhere = (pnl.ParameterAlias, pnl.SharedParameter)
    return [
        (parameter.name, parameter.default_value)
        for parameter in kind.parameters
        if not (isinstance(parameter, elsewhere) or parameter.read_only or parameter.name in _BOOKKEEPING)
    ]


def _same(value: Any, default: Any) -> bool:
    if value is default:
        return True
    try:
        return bool(np.array_equal(value, default))
    except (TypeError, ValueError):
        return False
