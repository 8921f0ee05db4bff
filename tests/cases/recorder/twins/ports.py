"""Ports."""

from typing import Any

import numpy as np
import psyneulink as pnl


def ports_standard_further() -> Any:
    selections = [pnl.MAX_ONE_HOT, pnl.MAX_ABS_ONE_HOT, pnl.MAX_INDICATOR, pnl.MAX_ABS_INDICATOR]
    odd = pnl.ProcessingMechanism(name="odd", input_shapes=5, output_ports=[pnl.MEDIAN, *selections])
    even = pnl.ProcessingMechanism(name="even", input_shapes=4, output_ports=[pnl.MEDIAN])
    layer = pnl.RecurrentTransferMechanism(
        name="layer",
        input_shapes=3,
        function=pnl.Logistic,
        auto=0.3,
        hetero=-0.4,
        output_ports=["RESULT", pnl.ENERGY, pnl.ENTROPY],
    )
    return pnl.Composition(name="ports_standard_further", nodes=[odd, even, layer])


def _port(name: str, variable: Any, function: Any = None) -> Any:
    return pnl.OutputPort(name=name, variable=variable, function=function)


def _quotient(variable: Any) -> Any:
    return variable[0] / variable[1]


def _last(variable: Any) -> Any:
    return variable[-1]


def ports_reading() -> Any:
    counts = {"in trial": pnl.TimeScale.TRIAL, "in run": pnl.TimeScale.RUN, "ever": pnl.TimeScale.LIFE}
    ports = [
        _port("unit", (pnl.OWNER_VALUE, 1, 0)),
        _port("input", (pnl.OWNER_VARIABLE, 1)),
        _port("scaled", [(pnl.OWNER_VALUE, 0, 1), pnl.RATE], _quotient),
        _port("kept", (pnl.PREVIOUS_VALUE, 0)),
        *(_port(name, ("num_executions", scale)) for name, scale in counts.items()),
        _port("sum", (pnl.OWNER_VALUE, 0), pnl.SimpleIntegrator(np.zeros(2), rate=0.5)),
    ]
    function = pnl.AdaptiveIntegrator(np.zeros((2, 2)), rate=0.25)
    reader = pnl.IntegratorMechanism(
        name="reader", default_variable=np.zeros((2, 2)), function=function, output_ports=ports
    )
    stepper = pnl.TransferMechanism(
        name="stepper",
        integrator_mode=True,
        termination_measure=pnl.TimeScale.TRIAL,
        termination_threshold=2,
        execute_until_finished=False,
        output_ports=["RESULT", _port("was finished", [(pnl.OWNER_VALUE, 0, 0), "is_finished_flag"], _last)],
    )
    return pnl.Composition(name="ports_reading", nodes=[reader, stepper])


def ports_with_functions() -> Any:
    left, right = (pnl.ProcessingMechanism(name=name, input_shapes=2) for name in ("left", "right"))

    def receiver(name: str, function: Any, senders: list[Any]) -> Any:
        variable = np.zeros((len(senders), 2)).squeeze()
        fields = {pnl.NAME: "in", pnl.VARIABLE: variable, pnl.FUNCTION: function, pnl.PROJECTIONS: senders}
        # Each form of the specification fails for the other kind of function.
        port = fields if len(senders) > 1 else pnl.InputPort(**fields)
        return pnl.ProcessingMechanism(name=name, input_ports=[port])

    receivers = [
        receiver("shares", pnl.SoftMax(gain=2), [left]),
        receiver("weighted", pnl.LinearCombination(weights=[[2], [-1]], offset=0.5), [left, right]),
        receiver("joined", pnl.Concatenate, [left, right]),
        receiver("slow", pnl.AdaptiveIntegrator(np.zeros(2), rate=0.3), [right]),
        receiver("gated", pnl.Logistic(gain=7), [right]),
    ]
    gates = [
        pnl.GatingMechanism(
            name=name, gating_signals=[pnl.GatingSignal(name="gate", modulates=receivers[-1].input_port)]
        )
        for name in ("first gate", "second gate")
    ]
    decision = pnl.DDM(
        name="decision",
        input_format=pnl.ARRAY,
        function=pnl.DriftDiffusionIntegrator(threshold=0.37, time_step_size=0.25),
        output_ports=[pnl.DECISION_VARIABLE_ARRAY, pnl.SELECTED_INPUT_ARRAY, pnl.RESPONSE_TIME],
    )
    shadow = pnl.ProcessingMechanism(
        name="shadow", input_ports=[left.input_port], function=pnl.Linear(slope=3)
    )
    composition = pnl.Composition(
        name="ports_with_functions", nodes=[left, right, *receivers, *gates, decision, shadow]
    )
    composition.add_projection(sender=left, receiver=decision)
    return composition
