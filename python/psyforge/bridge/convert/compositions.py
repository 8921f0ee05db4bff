"""Converts a composition, with those nested in it, to a model's document."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import psyneulink as pnl

from psyforge.bridge import private
from psyforge.bridge.convert import episodic, learning
from psyforge.bridge.convert.conditions import RESET, access, after_all, condition, schedule
from psyforge.bridge.convert.controllers import controller, live_controller
from psyforge.bridge.convert.functions import function
from psyforge.bridge.convert.interfaces import Interfaces, is_loose, is_plain
from psyforge.bridge.convert.mechanisms import can_reset, input_ports, mechanism, selector
from psyforge.bridge.convert.ports import modulation_of
from psyforge.bridge.convert.projections import Projections
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.counters import bind_scheduler
from psyforge.bridge.state.parameters import bind_parameter
from psyforge.bridge.state.transfer import ADDED_NODE_PREFIX
from psyforge.bridge.values import Path, Table, flat, own_type, spell
from psyforge.errors import SimulationWarning

_KINDS = (
    "Composition", "ParameterEstimationComposition", "AutodiffComposition", "EMComposition",
    "EMComposition_Proj", "GRUComposition",
)  # fmt: skip
CHOOSER = f"{ADDED_NODE_PREFIX}chosen"
# A composition's parameters that record what has happened, or that matter only when it learns.
_COVERED = """
    enable_learning input_specification learning_rate learning_results minibatch_size
    optimizations_per_minibatch results retain_old_simulation_data simulation_results
""".split()  # noqa: SIM905


@dataclass
class Overrides:
    """What a call changes about the outermost composition."""

    scheduler: Any = None
    # The termination conditions, by time scale.
    endings: Mapping[Any, Any] | None = None
    resets: Mapping[Any, Any] = field(default_factory=dict)
    # Whether psyforge runs the controller, only evaluates its grid, only passes on the signals that
    # PsyNeuLink has set, or does not see it.
    controller: Literal["whole", "grid", "live", "none"] = "whole"
    # Whether each trial of the model is one time step, whose nodes the input of the node `CHOOSER` names.
    is_stepped: bool = False


def nested(composition: Any) -> list[Any]:
    """A composition and all that are within it."""
    inner = [node for node in composition.nodes if isinstance(node, pnl.Composition)]
    return [composition, *(each for node in inner for each in nested(node))]


def mechanisms(composition: Any) -> list[Any]:
    """The nodes that are mechanisms, in a composition and in all that are within it."""
    return [node for each in nested(composition) for node in each.nodes if isinstance(node, pnl.Mechanism)]


class Converter:
    """Converts one model."""

    def __init__(self, reader: Reader, top: Any, overrides: Overrides) -> None:
        self.reader, self._top, self._overrides = reader, top, overrides
        self.interfaces = Interfaces(reader, nested(top))
        reader.live_controller = top.controller if overrides.controller == "live" else None
        # If AutodiffCompositions are nested, only the outermost trains, since `learn` is called on it.
        self._trainers = [top] if learning.is_autodiff(top) else []
        self._projections = Projections(reader, self.interfaces, self._trainers)
        # Each input of the outermost composition goes to one port, and to any that shadow that.
        receivers = [
            sorted(self.interfaces.sinks(port), key=lambda sink: sink.shadow_inputs is not None)
            for port in top.input_CIM.input_ports
        ]
        self.fed = [ports[0] if ports else None for ports in receivers]
        self._shadowed = {id(shadow): ports[0] for ports in receivers for shadow in ports[1:]}
        self._shadows: list[tuple[Table, Any]] = []

    def document(self) -> Table:
        document = self._composition(self._top, ())
        for table, shadowed in self._shadows:
            table["shadow_inputs"] = self.reader.within(shadowed, ())
        return document

    def _scheduler(self, composition: Any) -> Any:
        given = self._overrides.scheduler if composition is self._top else None
        return composition.scheduler if given is None else given

    def _is_stepped(self, composition: Any) -> bool:
        return self._overrides.is_stepped and composition is self._top

    def _composition(self, live: Any, path: Path) -> Table:
        reader, scheduler, nodes = self.reader, self._scheduler(live), list(live.nodes)
        reader.locate(live, path)
        if own_type(live) not in _KINDS:
            reader.refuse(path, f"the composition {type(live).__name__}")
        elif own_type(live) == "Composition":
            reader.audit(live, path, _COVERED)
        elif not private.uses_storage_node(live):
            reader.refuse(path, "`use_storage_node` = False")
        endings = self._overrides.endings if live is self._top else None
        if not self._is_stepped(live):
            bind_scheduler(reader, live, scheduler, path, endings)

        tables = [self._node(node, (*path, node.name), live) for node in nodes]
        sources = [self.interfaces.source(port) for port in self._outputs(live)]
        table: Table = {
            "name": live.name,
            "inputs": [spell((node.name,)) for node in nodes if self._takes_input(node)],
            "outputs": [reader.within(source, path) for source in sources],
        }
        owners = list(zip(nodes, tables, strict=True))
        if self._is_stepped(live):
            queue = [sorted(spell((node.name,)) for node in group) for group in scheduler.consideration_queue]
            tables.append({"type": "ProcessingMechanism", "name": CHOOSER, "input_shapes": [len(nodes)]})
            table["inputs"].append(CHOOSER)
            table |= {
                "consideration_queue": [[CHOOSER], *queue],
                "termination": {"type": "AfterNPasses", "n": 1},
            }
        else:
            table |= schedule(reader, scheduler, endings or scheduler.termination_conds, nodes, path)
        role = self._overrides.controller if live is self._top else "whole"
        is_unseen = role == "none" or (role == "live" and not live.controller.output_ports)
        if live.controller is not None and not is_unseen:
            table |= (
                live_controller(reader, live.controller)
                if role == "live"
                else controller(reader, self.interfaces, live, path, whole=role == "whole")
            )
            owners.append((live.controller, table["controller"]))
        for node, own in owners:
            signals = own.get("control_signals") or own.get("gating_signals") or []
            for port, signal in zip(node.output_ports if signals else [], signals, strict=False):
                signal |= self._targets(port, path)
        table |= {"nodes": tables, "projections": self._projections.within(live, path)}
        return table | self._learning(live, owners, path)

    def _learning(self, live: Any, nodes: list[tuple[Any, Table]], path: Path) -> Table:
        for node, table in nodes:
            if own_type(node) == "EMStorageMechanism":
                table |= episodic.storage_connections(self.reader, self.interfaces, node, path)
            elif isinstance(node, pnl.LearningMechanism):
                table |= learning.connections(self.reader, self.interfaces, node, live, path)
        idle = [spell((node.name,)) for node in live.get_nodes_by_role(pnl.NodeRole.LEARNING)]
        fields = (
            learning.optimizer(self.reader, self.interfaces, live, path) if live in self._trainers else {}
        )
        return fields | {"learning_nodes": sorted(idle)} if idle or fields else {}

    def _outputs(self, live: Any) -> list[Any]:
        """The ports of its interface that a composition reports. A run's results leave out probes."""
        interface = live.output_CIM
        is_run = live is self._top and self._overrides.controller != "none"
        hides_probes = is_run and not live.include_probes_in_output
        return [p for p in interface.output_ports if not (hides_probes and private.is_probe(p))]

    def _node(self, live: Any, path: Path, composition: Any) -> Table:
        reader, scheduler, nodes = self.reader, self._scheduler(composition), list(composition.nodes)
        if reader.path_of(live) is not None:
            reader.refuse(path, "a node that is in two compositions of one model")
        if isinstance(live, pnl.Composition):
            table = {"type": "Composition"} | self._composition(live, path)
        elif own_type(live) == "EMStorageMechanism":
            table = episodic.storage_mechanism(reader, live, path)
        elif episodic.is_selector(live, composition):
            table = selector(reader, live, path)
        elif isinstance(live, pnl.LearningMechanism):
            table = learning.learning_mechanism(reader, live, path)
        else:
            table = mechanism(reader, live, path) | access(reader, live, nodes, path)
            for port, own in zip(input_ports(live), table.get("input_ports", []), strict=False):
                if id(port) in self._shadowed:
                    self._shadows.append((own, self._shadowed[id(port)]))
                elif self._takes_input(live) and not any(port is fed for fed in self.fed):
                    own["internal_only"] = True
            if can_reset(live, table):
                when = self._overrides.resets.get(live, live.reset_stateful_function_when)
                when = when if _resets(reader, live) and not self._is_stepped(composition) else pnl.Never()
                table[RESET] = condition(reader, when, nodes, path, RESET)
        if self._is_stepped(composition):
            is_chosen = {"node": CHOOSER, "parameter": "value", "indices": (0, nodes.index(live))}
            return table | {
                "condition": {"type": "Threshold", "comparator": ">", "threshold": 0.5} | is_chosen
            }
        stated = scheduler.conditions.conditions_basic.get(live)
        parents = list(scheduler.dependency_dict[live])
        return table | {
            "condition": after_all(parents) if stated is None else condition(reader, stated, nodes, path)
        }

    def _takes_input(self, node: Any) -> bool:
        if isinstance(node, pnl.Composition):
            return any(self._takes_input(inner) for inner in node.nodes)
        return any(port is not None and port.owner is node for port in self.fed)

    def _targets(self, signal: Any, scope: Path) -> Table:
        """What a signal modulates: directly, and through projections that have a function."""
        direct, through = [], []
        fields: Table = {}
        if any(map(is_loose, signal.efferents)):
            message = f"`{signal.full_name}` has no effect: PsyNeuLink does not connect it to a nested input"
            warnings.warn(message, SimulationWarning, stacklevel=2)
        for projection in self.interfaces.efferents(signal):
            sinks = self.interfaces.modulated(projection)
            if isinstance(projection, pnl.MappingProjection) and not sinks:
                continue
            fields |= modulation_of(self.reader, signal, sinks)
            found = map(self.target, sinks)
            receivers = [spell(path[len(scope) :]) for path in found if path is not None]
            if is_plain(self.reader, projection):
                direct += receivers
                continue
            place = (*(self.reader.path_of(signal) or ()), projection.name)
            if len(receivers) > 1 or isinstance(projection, pnl.MappingProjection):
                self.reader.refuse(place, "a function on a projection to a nested composition")
            for receiver in receivers:
                own = function(
                    self.reader, projection.function, (*place, "function"), flat(signal.defaults.value)
                )
                through.append({"name": projection.name, "receiver": receiver, "function": own})
        return fields | {"modulates": direct} | ({"projections": through} if through else {})

    def target(self, port: Any) -> Path | None:
        """The path of the parameter or port that a signal to `port` modulates.

        None if it would have no effect.
        """
        reader = self.reader
        if port.owner is reader.live_controller:
            return None
        if not isinstance(port, pnl.ParameterPort):
            path = reader.path_of(port)
            if path is None or port.name not in set(port.owner.input_ports.names) & set(
                port.owner.output_ports.names
            ):
                return path
            return (
                *path[:-1],
                "input_ports" if isinstance(port, pnl.InputPort) else "output_ports",
                path[-1],
            )
        component, parameter = private.modulated_parameter(port)
        key = (id(component), parameter)
        owner = reader.path_of(port.owner) or (port.owner.name,)
        # A function that was refused has no parameters to find.
        parts = ((*owner, name) for name in ("function", "integrator_function"))
        if key not in reader.paths and not any(map(reader.has_refused, parts)):
            reader.refuse(owner, f"modulation of `{port.name}`")
        path = reader.paths.get(key)
        if path is not None and parameter != "seed":
            bind_parameter(reader, port, "value", (*path[:-1], f"modulated_{path[-1]}"))
        return path


def _resets(reader: Reader, live: Any) -> bool:
    """Whether a reset has any effect. PsyNeuLink silently fails to reset a memory with no initializer."""
    is_empty = (
        isinstance(live.function, pnl.ContentAddressableMemory)
        and reader.value(live.function, "initializer") is None
    )
    return bool(reader.value(live, "has_initializers")) and not is_empty
