"""What the writers of one mirror know of its model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psyneulink as pnl

from psyforge.bridge.convert.compositions import nested
from psyforge.bridge.convert.model import Conversion
from psyforge.bridge.mirror.journal import Probes
from psyforge.bridge.reader import Reader
from psyforge.bridge.state.transfer import StoredState
from psyforge.bridge.values import Path


@dataclass
class Scene:
    """A converted composition, with the probes that its writers have asked for.

    Attributes:
        state: Any state of its simulator, which shows what fields there are.
        learns: Whether learning is on.
        is_stepped: Whether PsyNeuLink's scheduler chooses the outermost time steps, and each is one launch.
        is_single_trial: Whether the call is `execute`, and so part of no run.
        controller_refusal: Why PsyNeuLink runs the outermost controller, if it does.
        pipeline: The `rpc_pipeline` of the present call's context, if it has one.
        states: The state after the last launch in each context.
    """

    top: Any
    conversion: Conversion
    state: StoredState
    learns: bool
    is_stepped: bool
    is_single_trial: bool
    is_python_mode: bool
    controller_refusal: Exception | None
    pipeline: Any
    probes: Probes = field(default_factory=Probes)
    states: dict[Any, StoredState] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.reader: Reader = self.conversion.reader
        self.compositions = nested(self.top)
        self.live_controller = self.reader.live_controller

        # A value of an output port, if Python mode gives each of them more than one dimension.
        values = (port.defaults.value for port in self.top.output_CIM.output_ports)
        self.output_like = next((each for each in values if self.is_python_mode and np.ndim(each) > 1), None)

    def path(self, component: Any) -> Path:
        return self.reader.path_of(component) or ()

    def mechanisms(self, composition: Any) -> list[Any]:
        """Those of a composition that can run in this call, its controller among them."""
        idle = [] if self.learns else composition.get_nodes_by_role(pnl.NodeRole.LEARNING)
        own = [node for node in composition.nodes if isinstance(node, pnl.Mechanism) and node not in idle]
        return own + (
            [] if composition.controller in (None, self.live_controller) else [composition.controller]
        )

    def call(self, node: Any) -> int:
        """The event that follows each call of a node. For one that takes steps, its record counts those."""
        steps = (*self.path(node), "num_executions_before_finished")
        if self.loops(node):
            return self.probes.add("call", self.path(node), "state", steps)
        return self.probes.add("call", self.path(node))

    def loops(self, node: Any) -> bool:
        """Whether a node takes steps until it has finished."""
        path = self.path(node)
        has_test = (*path, "num_executions_before_finished") in self.state
        return has_test and bool(self.reader.peek(node, "execute_until_finished"))

    def marks(self, composition: Any) -> tuple[int, int, int]:
        """The events that end a composition's time steps, passes and trials."""
        step, pass_, trial = (
            self.probes.add(name, self.path(composition)) for name in ("time step", "pass", "trial")
        )
        return step, pass_, trial

    def is_driven(self, composition: Any) -> bool:
        """Whether a composition's own scheduler is running, so that its marks mean nothing."""
        return self.is_stepped and composition is self.top
