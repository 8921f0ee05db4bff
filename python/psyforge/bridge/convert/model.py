"""Makes a model of a composition, a mechanism or a function."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge._model import Model
from psyforge._native import FORMAT
from psyforge.bridge import private
from psyforge.bridge.convert import learning
from psyforge.bridge.convert.compositions import Converter, Overrides
from psyforge.bridge.convert.conditions import RESET, access, condition
from psyforge.bridge.convert.interfaces import Interfaces, socket_width
from psyforge.bridge.convert.lone_function import function_document
from psyforge.bridge.convert.mechanisms import can_reset, mechanism
from psyforge.bridge.reader import Reader
from psyforge.bridge.state import transfer
from psyforge.bridge.values import Floats, Path, Table, spell
from psyforge.errors import InputError, ModelError, Unsupported


@dataclass
class Conversion:
    """A model's document, tied to the objects that it came from."""

    document: Table
    reader: Reader
    # For each port of a composition's input interface, the mechanism's input port that it feeds, or None.
    fed: list[Any] = field(default_factory=list)
    interfaces: Interfaces | None = None
    # False if the document's outputs only stand in for those of a composition that has none.
    has_outputs: bool = True
    # The parameters that have been set in its simulator since, with their values.
    changed: dict[str, Floats] = field(default_factory=dict)

    @functools.cached_property
    def single_inputs(self) -> dict[int, tuple[Path, int]]:
        """The path and the width of each mechanism that takes input at just one port, by its identity."""
        ports = [port for port in self.fed if port is not None]
        owners = [id(port.owner) for port in ports]
        alone = (port for port in ports if owners.count(id(port.owner)) == 1)
        return {id(port.owner): (self.reader.path_of(port.owner) or (), socket_width(port)) for port in alone}

    def require_support(self) -> None:
        """Raises Unsupported, with every finding, unless all could be converted."""
        if self.reader.findings:
            raise Unsupported(self.reader.findings)

    def model(self, **more: Any) -> Model:
        self.require_support()
        try:
            return Model.from_dict({"format": FORMAT} | self.document | more)
        except ModelError as error:
            if self._is_modellers_mistake(error):
                raise
            raise Unsupported([_finding(error)]) from None

    def _is_modellers_mistake(self, error: ModelError) -> bool:
        """A bad value or an endless trial is the modeller's to mend.

        Any other refusal is a limit of psyforge.
        """
        parameters = {spell(path) for (_, name), path in self.reader.paths.items() if name and path}
        return error.kind in ("value", "schedule") or not error.path or error.path in parameters

    def model_with_state(self) -> Model:
        """A model that starts from the live objects' state.

        It lists only the fields that differ from its own start.
        """
        model = self.model()
        start = transfer.state_of(model.compile(device="host"), self.reader)
        differing = {
            spell(field): numbers
            for field, numbers in transfer.live_state(self.reader.bindings, start).items()
            if np.isfinite(numbers).all() and not np.allclose(numbers, start[field], rtol=1e-14, atol=0)
        }
        return self.model(state=differing) if differing else model


def _finding(error: ModelError) -> tuple[str, str]:
    """The component and the feature that a refused document needs."""
    if error.kind == "expression":
        # The modeller wrote a Python function, so the field that holds its translation is left out of the
        # path.
        return error.path.rpartition(".")[0], f"a function that {error.message},"
    return error.path, f"this setting ({error.message})"


def convert_composition(composition: Any, reader: Reader, overrides: Overrides) -> Conversion:
    converter = Converter(reader, composition, overrides)
    return Conversion(converter.document(), reader, converter.fed, converter.interfaces)


def convert_mechanism(live: Any, reader: Reader, reset_when: Any) -> Conversion:
    """A model of one mechanism, which has its name."""
    table = mechanism(reader, live, (live.name,)) | access(reader, live, [live], (live.name,))
    if can_reset(live, table):
        table[RESET] = condition(reader, reset_when, [live], (live.name,), RESET)
    return Conversion({"name": live.name, "outputs": [spell((live.name,))], "nodes": [table]}, reader)


def latest_execution_id(component: Any) -> Any:
    """The context that the object last ran in, if it has run."""
    context = getattr(component, "most_recent_context", None)
    return getattr(context, "execution_id", None)


def prepare(composition: Any) -> None:
    """Completes a composition's graph, as a run does first."""
    context = pnl.Context(source=pnl.ContextFlags.COMPOSITION, execution_id=None)
    private.complete_graph(composition, context)


def from_psyneulink(component: Any, *, context: Any = None) -> Model:
    """A model of a PsyNeuLink Composition, Mechanism or Function, as it is now.

    The model starts from the object's current parameter values, state and random streams, and has its
    schedule, inputs and outputs. A mechanism or a function becomes a model of one node with its name.

    Args:
        component: The object. It is not changed, but for the nodes that `learn` adds to an autodiff one.
        context: The execution context to read. By default, the one that it last ran in.

    Raises:
        Unsupported: With every feature that cannot be converted.
    """
    execution_id = (
        latest_execution_id(component) if context is None else getattr(context, "execution_id", context)
    )
    reader = Reader(execution_id, states_positions=True)
    if isinstance(component, pnl.Composition):
        learning.add_losses(component, reader.context)
        prepare(component)
        conversion = convert_composition(component, reader, Overrides())
        return conversion.model_with_state()
    if isinstance(component, pnl.Mechanism):
        return convert_mechanism(component, reader, component.reset_stateful_function_when).model_with_state()
    if isinstance(component, pnl.Function):
        return Conversion(function_document(component, reader), reader).model_with_state()
    raise InputError(
        f"expected a PsyNeuLink Composition, Mechanism or Function, not {type(component).__name__}"
    )
