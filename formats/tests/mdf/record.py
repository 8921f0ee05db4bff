"""Writes the MDF files here, and what MDF's own evaluator makes of them. It needs `modeci-mdf` 0.4.15."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
from modeci_mdf.execution_engine import EvaluableGraph
from modeci_mdf.mdf import (
    Condition,
    ConditionSet,
    Edge,
    Function,
    Graph,
    InputPort,
    Model,
    Node,
    OutputPort,
    Parameter,
    ParameterCondition,
)

HERE, EVALUATIONS, TIME_STEP = Path(__file__).parent, 8, 0.25


def node(name, inputs=(), parameters=(), functions=(), **outputs):
    ports = [OutputPort(id=port, value=value) for port, value in outputs.items()]
    return Node(
        id=name, input_ports=[*inputs], parameters=[*parameters], functions=[*functions], output_ports=ports
    )


def edge(sender, receiver, **parameters):
    (source, source_port), (target, target_port) = sender.split(":"), receiver.split(":")
    ends = {"sender": source, "sender_port": source_port, "receiver": target, "receiver_port": target_port}
    return Edge(id=f"{source}_{target}_{target_port}", parameters=parameters or None, **ends)


def counter(name, step):
    return node(
        name,
        parameters=[Parameter(id="count", default_initial_value=0, value=f"count + {step}")],
        out="count",
    )


def standard_functions():
    scaled = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan")
    arguments = {name: {"variable0": "x", "scale": 1.5} for name in scaled} | {
        "linear": {"variable0": "x", "slope": 2, "intercept": "-x"},
        "logistic": {"variable0": "x", "gain": 2, "bias": 0.1, "offset": 0.3},
        "exponential": {"variable0": "x", "scale": 2, "rate": -1, "bias": 0.2, "offset": 1},
        "Relu": {"A": "x - 0.4"},
        "MatMul": {"A": "weights", "B": "x"},
    }
    parameters = [Parameter(id="weights", value=[[1, 2], [3, 4], [5, 6]])]
    parameters += [Parameter(id=f"{name}_1", function=name, args=args) for name, args in arguments.items()]
    outputs = {f"of_{name}": f"{name}_1" for name in arguments}
    nodes = [counter("source", 0.11), node("every", [InputPort(id="x")], parameters, **outputs)]
    return {"nodes": nodes, "edges": [edge("source:out", "every:x", weight=np.array([1, -0.5]))]}


def expressions():
    parameters = [
        Parameter(id="m", value=[[1, -2], [0.5, 3]]),
        Parameter(id="variable", value="-x ** 2 + 7 // 2 - x % 3 * 1e-1"),
        Parameter(id="chosen", value="math.sqrt(x) if x > 2 and not x == 5 else max(x, math.pi)"),
        Parameter(id="grown", value="grown + m[1] * numpy.tanh(x)"),
    ]
    functions = [
        Function(id="twice", value="2 * late"),
        Function(id="late", function="linear", args={"variable0": "chosen", "slope": 3, "intercept": 1}),
    ]
    outputs = {
        "a": "variable",
        "b": "twice",
        "c": "(m @ m) * grown",
        "d": "numpy.sum(m) + m[0, 1] + abs(y[1])",
    }
    inputs = [InputPort(id="x"), InputPort(id="y", default_value=[1, -4])]
    nodes = [counter("a source", 1), node("sums.and", inputs, parameters, functions, **outputs)]
    return {"nodes": nodes, "edges": [edge("a source:out", "sums.and:x")]}


def derivatives():
    reset = ParameterCondition(id="reset", test="v > 0.6", value="-0.2")
    parameters = [
        Parameter(id="tau", value=0.8),
        Parameter(
            id="v", default_initial_value="0.1", time_derivative="(drive - v) / tau", conditions=[reset]
        ),
        Parameter(id="w", default_initial_value=[1, 2], time_derivative="v - w"),
    ]
    nodes = [counter("ramp", 0.3), node("cell", [InputPort(id="drive")], parameters, v="v", w="w")]
    return {"nodes": nodes, "edges": [edge("ramp:out", "cell:drive", weight=2)]}


def cycles():
    first = node(
        "first", [InputPort(id="back", default_value=5), InputPort(id="fed")], out="0.5 * back + fed"
    )
    ports = [InputPort(id="total", reduce="add"), InputPort(id="product", reduce="multiply")]
    nodes = [counter("source", 1), first, node("second", [InputPort(id="x")], out="x - 1")]
    edges = [edge("source:out", "first:fed"), edge("first:out", "second:x"), edge("second:out", "first:back")]
    edges += [edge(f"{sender}:out", f"end:{port.id}") for sender in ("first", "second") for port in ports]
    return {"nodes": [*nodes, node("end", ports, total="total", product="product")], "edges": edges}


def conditions():
    adder = node("adder", [InputPort(id="x")], [Parameter(id="total", value="total + x + 1")], out="total")
    nodes = [counter("fast", 1), node("slow", [InputPort(id="x")], out="x"), adder]
    passed = Condition(type="Threshold", dependency="fast", parameter="count", threshold=7, comparator=">=")
    own = {
        "slow": Condition(type="EveryNCalls", dependencies="fast", n=3),
        "adder": Condition(type="Not", condition=Condition(type="AtEnvironmentStateUpdate", n=2)),
    }
    enough = Condition(type="AfterNCalls", dependencies="fast", n=4)
    ending = Condition(
        type="Or",
        dependencies=[
            enough,
            Condition(type="And", dependencies=[passed, Condition(type="AfterNPasses", n=2)]),
        ],
    )
    return {
        "nodes": nodes,
        "edges": [edge("fast:out", "slow:x"), edge("slow:out", "adder:x")],
        "conditions": ConditionSet(node_specific=own, termination={"environment_state_update": ending}),
    }


def other_forms():
    """A file in forms that MDF loads but does not write, with parameters that only `len` reads."""
    tests = {
        "wrap": {"test": "count > 2 * len(slots)", "value": -1},
        "jump": {"id": "overridden", "test": "count > 4", "value": "count + 2.5"},
    }
    parameters = {
        "slots": {"value": [4, 5, 6]},
        "grid": {"value": [[1, 2, 3], [4, 5, 6]]},
        "max": {"value": 9},
        "first": {"value": "2 * len(grid)"},
        "second": {"value": "first + len(slots)", "args": None},
        "count": {"default_initial_value": 0, "value": "count + 1.5", "conditions": tests},
    }
    functions = {"scaled": {"function": {"linear": {"variable0": "count", "slope": 2, "intercept": "first"}}}}
    outputs = {name: {"value": name} for name in ("count", "scaled", "second")}
    only = {"id": "only", "parameters": parameters, "functions": functions, "output_ports": outputs}
    return {"id": "model", "format": "ModECI MDF v0.4", "graphs": {"other_forms": {"nodes": {"only": only}}}}


def evaluations(graph, time_step):
    """The outputs of the nodes that send nothing, after each evaluation. The first takes no step in time."""
    evaluator = EvaluableGraph(graph)
    for number in range(EVALUATIONS):
        evaluator.evaluate(time_increment=time_step if number else None)
        ports = [port for end in evaluator.output_enodes for port in end.evaluable_outputs.values()]
        yield np.concatenate([np.ravel(port.curr_value) for port in ports]).astype(float).tolist()


def main():
    expected = {}
    builders = (standard_functions, expressions, derivatives, cycles, conditions)
    for number, build in enumerate(builders):
        model, file = Model(id="model", graphs=[Graph(id=build.__name__, **build())]), build.__name__
        file += ".json" if number % 2 else ".yaml"
        time_step = TIME_STEP if build is derivatives else None
        with contextlib.redirect_stdout(io.StringIO()):
            (model.to_json_file if number % 2 else model.to_yaml_file)(str(HERE / file))
            expected[file] = {
                "time_step": time_step,
                "results": list(evaluations(model.graphs[0], time_step)),
            }
    (HERE / "other_forms.json").write_text(json.dumps(other_forms(), indent=4) + "\n")
    with contextlib.redirect_stdout(io.StringIO()):
        graph = Model.from_json_file(str(HERE / "other_forms.json")).graphs[0]
        expected["other_forms.json"] = {"time_step": None, "results": list(evaluations(graph, None))}
    lines = ",\n".join(f' "{file}": {json.dumps(answer)}' for file, answer in expected.items())
    (HERE / "expected.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
