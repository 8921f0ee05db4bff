"""Makes a model of a composition, a mechanism or a function."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge._model import Model
from psyforge._native import FORMAT
from psyforge.bridge import _learning
from psyforge.bridge._compositions import Converter, Overrides
from psyforge.bridge._conditions import RESET, access, condition
from psyforge.bridge._lone_function import function_document
from psyforge.bridge._mechanisms import can_reset, mechanism
from psyforge.bridge._reader import Floats, Reader, Table, flat, spell
from psyforge.errors import InputError, ModelError, Unsupported

_MISTAKES = (".matrix", ".default_variable", ".allocation_samples", ".condition", "termination")


@dataclass
class Conversion:
    """A model's document, tied to the objects that it came from."""

    document: Table
    reader: Reader
    # For a composition, the port that each of its inputs goes to, if any does.
    fed: list[Any] = field(default_factory=list)

    def require_support(self) -> None:
        """Raises Unsupported, with every finding, unless all could be converted."""
        if self.reader.findings:
            raise Unsupported(self.reader.findings)

    def model(self, **more: Any) -> Model:
        self.require_support()
        try:
            return Model.from_dict({"format": FORMAT} | self.document | more)
        except ModelError as error:
            subject, _, cause = str(error).partition(": ")
            if subject.endswith(".expression"):
                raise Unsupported(
                    [(subject.removesuffix(".expression"), f"a function that {cause},")]
                ) from None
            # A bad value or an endless trial is the modeller's to mend. Anything else is psyforge's limit.
            values = {spell(path) for (_, name), path in self.reader.paths.items() if name and path}
            if not cause or subject in values or subject.endswith(_MISTAKES):
                raise
            raise Unsupported([(subject, f"this setting ({cause})")]) from None

    def live_state(self, fields: dict[str, Floats]) -> dict[str, Floats]:
        """What the objects hold for those of a simulator's fields that they have, in the fields' sizes."""
        read = {
            path: flat(value)
            for binding in self.reader.bindings
            for path, value in binding.read().items()
            if path in fields
        }
        fitting = {path: value for path, value in read.items() if value.size in (1, fields[path].size)}
        return {path: np.resize(value, fields[path].size) for path, value in fitting.items()}

    def model_with_state(self) -> Model:
        """A model that starts where the objects stand. It states only what it would not work out itself."""
        plain = self.model().compile(device="host").state
        differing = {
            path: value
            for path, value in self.live_state(plain).items()
            if np.isfinite(value).all() and not np.allclose(value, plain[path], rtol=1e-14, atol=0)
        }
        return self.model(state=differing) if differing else self.model()


def convert_composition(composition: Any, reader: Reader, overrides: Overrides) -> Conversion:
    converter = Converter(reader, composition, overrides)
    return Conversion(converter.document(), reader, converter.fed)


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
    composition._complete_init_of_partially_initialized_nodes(context=context)
    composition._analyze_graph(context=context)


def from_psyneulink(component: Any, *, context: Any = None) -> Model:
    """A model of a PsyNeuLink Composition, Mechanism or Function, as it stands now.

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
        _learning.add_losses(component, reader.context)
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
