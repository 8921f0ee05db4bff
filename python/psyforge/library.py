# Written by python/tools/generate_library.py from core/src/library. Do not edit.
"""Every component that a model can be made of, under PsyNeuLink's names.

Each is a class whose arguments are its fields in a model file, and is also found in `psyforge` itself.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from psyforge._components import Component, Graph, Numbers, Reference

__all__ = [
    "AdaptiveIntegrator",
    "AfterCall",
    "AfterNCalls",
    "AfterNPasses",
    "AfterNTimeSteps",
    "AfterNTrials",
    "AfterPass",
    "AfterTimeStep",
    "AfterTrial",
    "All",
    "AllHaveRun",
    "Always",
    "Any",
    "AtNCalls",
    "AtPass",
    "AtTimeStep",
    "AtTrial",
    "AtTrialStart",
    "BeforeNCalls",
    "BeforePass",
    "BeforeTimeStep",
    "BeforeTrial",
    "Composition",
    "Condition",
    "ControlMechanism",
    "ControlSignal",
    "DDM",
    "Distance",
    "DriftDiffusionAnalytical",
    "DriftDiffusionIntegrator",
    "EveryNCalls",
    "EveryNPasses",
    "Exponential",
    "Function",
    "GatingMechanism",
    "GatingSignal",
    "GaussianDistort",
    "GridSearch",
    "Identity",
    "InputPort",
    "IntegratorMechanism",
    "LCAMechanism",
    "LeakyCompetingIntegrator",
    "Linear",
    "LinearCombination",
    "Logistic",
    "MappingProjection",
    "Never",
    "Node",
    "NormalDist",
    "Not",
    "ObjectiveMechanism",
    "OptimizationControlMechanism",
    "OutputPort",
    "ProcessingMechanism",
    "RandomState",
    "ReLU",
    "RecurrentTransferMechanism",
    "SimpleIntegrator",
    "SoftMax",
    "Stability",
    "Tanh",
    "TransferMechanism",
    "UniformDist",
    "UserDefinedFunction",
    "WhenFinished",
    "WhenFinishedAll",
    "WhenFinishedAny",
]

Algorithm: TypeAlias = Literal[
    "MT19937",
    "PHILOX",
]
"""The generator behind a component's exact stream."""
Comparison: TypeAlias = Literal[
    "<",
    "<=",
    ">",
    ">=",
    "==",
    "!=",
]
"""How a measure must stand to its threshold."""
ControllerMode: TypeAlias = Literal[
    "BEFORE",
    "AFTER",
]
"""When in a trial a controller searches."""
Direction: TypeAlias = Literal[
    "MAXIMIZE",
    "MINIMIZE",
]
"""Which values a search prefers."""
Metric: TypeAlias = Literal[
    "DIFFERENCE",
    "MAX_ABS_DIFF",
    "NORMED_L0_SIMILARITY",
    "DOT_PRODUCT",
    "EUCLIDEAN",
    "COSINE",
    "CORRELATION",
    "CROSS_ENTROPY",
    "ENERGY",
]
"""A measure of two vectors `a` and `b`."""
Modulation: TypeAlias = Literal[
    "MULTIPLICATIVE",
    "ADDITIVE",
    "OVERRIDE",
    "DISABLE",
]
"""How a signal changes its target: base × multiplicative signals + additive signals."""
Operation: TypeAlias = Literal[
    "SUM",
    "PRODUCT",
]
"""How several vectors become one."""
TerminationMeasure: TypeAlias = Literal[
    "MAX_ABS_DIFF",
    "MAX",
    "MAX_VS_NEXT",
    "MAX_VS_AVG",
    "TIME_STEP",
    "PASS",
    "TRIAL",
    "RUN",
    "LIFE",
]
"""What a mechanism compares with its termination threshold."""
TimeScale: TypeAlias = Literal[
    "TIME_STEP",
    "PASS",
    "TRIAL",
    "RUN",
    "LIFE",
]
"""A span of a scheduler's time. Each counts from 0."""


class Condition(Component):
    """Any condition."""

    __slots__ = ()


class Function(Component):
    """Any function."""

    __slots__ = ()


class Node(Component):
    """A mechanism or a nested composition."""

    __slots__ = ()
    name: str


@dataclass(slots=True, repr=False, eq=False)
class Always(Condition):
    """Always holds."""


@dataclass(slots=True, repr=False, eq=False)
class Never(Condition):
    """Never holds."""


@dataclass(slots=True, repr=False, eq=False)
class Not(Condition):
    """The condition does not hold."""

    condition: Condition


@dataclass(slots=True, repr=False, eq=False)
class All(Condition):
    """Every one of the conditions holds."""

    conditions: Sequence[Condition]


@dataclass(slots=True, repr=False, eq=False)
class Any(Condition):
    """At least one of the conditions holds."""

    conditions: Sequence[Condition]


@dataclass(slots=True, repr=False, eq=False)
class AllHaveRun(Condition):
    """Each of some nodes has been called.

    Attributes:
        nodes: By default all of the composition's.
        time_scale: The span within which to count. By default the trial.
    """

    _: KW_ONLY
    nodes: Sequence[Reference] | None = None
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class WhenFinished(Condition):
    """The node's own test says that it is finished. A node without a test always is."""

    node: Reference


@dataclass(slots=True, repr=False, eq=False)
class WhenFinishedAny(Condition):
    """At least one of the nodes is finished."""

    nodes: Sequence[Reference]


@dataclass(slots=True, repr=False, eq=False)
class WhenFinishedAll(Condition):
    """All the nodes are finished."""

    nodes: Sequence[Reference]


@dataclass(slots=True, repr=False, eq=False)
class EveryNCalls(Condition):
    """The node has been called `n` times in this trial since the condition's owner last ran."""

    node: Reference
    n: int


@dataclass(slots=True, repr=False, eq=False)
class BeforeNCalls(Condition):
    """The node has been called fewer than `n` times.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    node: Reference
    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AtNCalls(Condition):
    """The node has been called exactly `n` times.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    node: Reference
    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterNCalls(Condition):
    """The node has been called at least `n` times.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    node: Reference
    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterCall(Condition):
    """The node has been called more than `n` times.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    node: Reference
    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class BeforeTimeStep(Condition):
    """Fewer than `n` time steps have passed.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AtTimeStep(Condition):
    """Exactly `n` time steps have passed.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterNTimeSteps(Condition):
    """At least `n` time steps have passed.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterTimeStep(Condition):
    """More than `n` time steps have passed.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AtTrialStart(Condition):
    """This is the first pass of a trial."""


@dataclass(slots=True, repr=False, eq=False)
class BeforePass(Condition):
    """Fewer than `n` passes are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AtPass(Condition):
    """Exactly `n` passes are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterNPasses(Condition):
    """At least `n` passes are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterPass(Condition):
    """More than `n` passes are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class EveryNPasses(Condition):
    """The number of complete passes is a multiple of `n`.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class BeforeTrial(Condition):
    """Fewer than `n` trials are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AtTrial(Condition):
    """Exactly `n` trials are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterNTrials(Condition):
    """At least `n` trials are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AfterTrial(Condition):
    """More than `n` trials are complete.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class Identity(Function):
    """`x`"""


@dataclass(slots=True, repr=False, eq=False)
class Linear(Function):
    """`scale * (slope * x + intercept) + offset`

    Attributes:
        slope: Default 1.
        intercept: Default 0.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    slope: Numbers | None = None
    intercept: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Exponential(Function):
    """`scale * exp(rate * x + bias) + offset`

    Attributes:
        rate: Default 1.
        bias: Default 0.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    bias: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Logistic(Function):
    """`scale / (1 + exp(-gain * (x + bias - x_0))) + offset`

    Attributes:
        gain: Default 1.
        bias: Default 0.
        x_0: Default 0.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    gain: Numbers | None = None
    bias: Numbers | None = None
    x_0: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Tanh(Function):
    """`scale * tanh(gain * (x + bias - x_0) + offset)`

    Attributes:
        gain: Default 1.
        bias: Default 0.
        x_0: Default 0.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    gain: Numbers | None = None
    bias: Numbers | None = None
    x_0: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class ReLU(Function):
    """`scale * max(y, leak * y) + offset`, where `y = gain * (x - bias)`

    Attributes:
        gain: Default 1.
        bias: Default 0.
        leak: Default 0.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    gain: Numbers | None = None
    bias: Numbers | None = None
    leak: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class SoftMax(Function):
    """`exp(gain * x) / sum(exp(gain * x))`, for each input port

    Attributes:
        gain: Default 1.
    """

    _: KW_ONLY
    gain: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class GaussianDistort(Function):
    """`scale * (x + bias + variance * normal) + offset`

    Attributes:
        variance: A standard deviation, despite its name. Default 1.
        bias: Default 0.
        scale: Default 1.
        offset: Default 0.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    variance: Numbers | None = None
    bias: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class NormalDist(Function):
    """A draw from a normal distribution.

    Attributes:
        mean: Default 0.
        standard_deviation: Default 1.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    mean: Numbers | None = None
    standard_deviation: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class UniformDist(Function):
    """A draw from a uniform distribution.

    Attributes:
        low: Default 0.
        high: Default 1.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    low: Numbers | None = None
    high: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class DriftDiffusionAnalytical(Function):
    """A diffusion in closed form: the mean response time, the probability of the lower bound, and the
    mean, variance and skew of the times to the upper and to the lower bound.

    Attributes:
        drift_rate: Multiplies the input to give the drift. Default 1.
        starting_value: Default 0.
        threshold: The bounds are at plus and minus this. Default 1.
        noise: The standard deviation of the noise. Default 0.5.
        non_decision_time: Default 0.2.
    """

    _: KW_ONLY
    drift_rate: Numbers | None = None
    starting_value: Numbers | None = None
    threshold: Numbers | None = None
    noise: Numbers | None = None
    non_decision_time: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class SimpleIntegrator(Function):
    """`previous + rate * x + noise + offset`

    Attributes:
        rate: Default 1.
        noise: Default 0.
        offset: Added after each step. Default 0.
        initializer: The value at the start and after a reset. Default 0. Also called `starting_value`.
        starting_value: Another name for `initializer`.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    noise: Numbers | Function | None = None
    offset: Numbers | None = None
    initializer: Numbers | None = None
    starting_value: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class AdaptiveIntegrator(Function):
    """`(1 - rate) * previous + rate * x + noise + offset`

    Attributes:
        rate: From 0 to 1. Default 1.
        noise: Default 0.
        offset: Added after each step. Default 0.
        initializer: The value at the start and after a reset. Default 0. Also called `starting_value`.
        starting_value: Another name for `initializer`.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    noise: Numbers | Function | None = None
    offset: Numbers | None = None
    initializer: Numbers | None = None
    starting_value: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class LeakyCompetingIntegrator(Function):
    """`previous + (x - rate * previous) * time_step_size + noise * sqrt(time_step_size) + offset`

    Attributes:
        rate: Default 1. Also called `leak`.
        leak: Another name for `rate`.
        noise: Default 0.
        time_step_size: Default 0.1.
        offset: Added after each step. Default 0.
        initializer: The value at the start and after a reset. Default 0. Also called `starting_value`.
        starting_value: Another name for `initializer`.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    leak: Numbers | None = None
    noise: Numbers | Function | None = None
    time_step_size: Numbers | None = None
    offset: Numbers | None = None
    initializer: Numbers | None = None
    starting_value: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class DriftDiffusionIntegrator(Function):
    """`previous + rate * x * time_step_size + noise * sqrt(time_step_size) * normal + offset`, clipped to
    the bounds; and the time.

    Attributes:
        rate: Default 1.
        noise: The standard deviation of the noise. Default 0.
        threshold: The bounds are at plus and minus this. Default 100.
        time_step_size: Default 1.
        non_decision_time: The time at the start and after a reset. Default 0.
        offset: Added after each step. Default 0.
        initializer: The value at the start and after a reset. Default 0. Also called `starting_value`.
        starting_value: Another name for `initializer`.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    noise: Numbers | None = None
    threshold: Numbers | None = None
    time_step_size: Numbers | None = None
    non_decision_time: Numbers | None = None
    offset: Numbers | None = None
    initializer: Numbers | None = None
    starting_value: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class LinearCombination(Function):
    """Combines the input ports: `scale * operation(weights * x ** exponents) + offset`

    Attributes:
        operation: The sum by default.
        weights: One for each input port, or a row for each.
        exponents: One for each input port, or a row for each.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    operation: Operation | None = None
    weights: Numbers | None = None
    exponents: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Distance(Function):
    """A measure of two input ports of one size.

    Attributes:
        metric: The difference by default.
        normalize: Divides a metric that is a sum by the size; energy, by its square.
    """

    _: KW_ONLY
    metric: Metric | None = None
    normalize: bool | None = None


@dataclass(slots=True, repr=False, eq=False)
class Stability(Function):
    """A measure of `x` and `matrix · x`, leaving out the matrix's diagonal.

    Attributes:
        matrix: Square. All ones by default.
        metric: The energy by default.
        normalize: As in `Distance`.
    """

    _: KW_ONLY
    matrix: Numbers | None = None
    metric: Metric | None = None
    normalize: bool | None = None


@dataclass(slots=True, repr=False, eq=False)
class GridSearch(Function):
    """A controller's search through every combination of its signals' samples, the last signal fastest.

    Attributes:
        direction: Maximises by default.
        save_values: Makes a run report the net outcome at every point.
        select_randomly_from_optimal_values: Picks at random among points that tie. By default the first wins.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    direction: Direction | None = None
    save_values: bool | None = None
    select_randomly_from_optimal_values: bool | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class UserDefinedFunction(Function):
    """A function of `variable` in the expression language.

    Attributes:
        parameters: Names that the expression can read. Each is a parameter like any other.
    """

    expression: str
    _: KW_ONLY
    parameters: Mapping[str, Numbers] | None = None


@dataclass(slots=True, repr=False, eq=False)
class ProcessingMechanism(Node):
    """Applies a function, `Linear` by default.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    output_ports: Sequence[OutputPort | str] | None = None


@dataclass(slots=True, repr=False, eq=False)
class TransferMechanism(Node):
    """`clip(function(x + noise))`, or in integrator mode `clip(function(integrator(x)))`

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        execute_until_finished: Whether each call iterates until the mechanism is finished, as by default, or
            just once.
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM or
            an LCA.
        noise: Added to the input, or by the integrator if there is one.
        clip: The least and the greatest value. The integrator's state is never clipped.
        integrator_mode: Whether the input passes through `integrator_function`. Off by default, but for an
            LCA.
        integrator_function: An `AdaptiveIntegrator` by default, but for an LCA.
        initial_value: The integrator's `initializer`.
        termination_measure: What is compared with the threshold. By default the largest change; for an LCA
            the largest unit.
        termination_comparison_op: `<=` by default; `>=` for an LCA, or if the measure counts iterations.
        integration_rate: The integrator's `rate`. Default 0.5.
        termination_threshold: Gives the mechanism a test for being finished. Needs `integrator_mode`.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    output_ports: Sequence[OutputPort | str] | None = None
    execute_until_finished: bool | None = None
    max_executions_before_finished: int | None = None
    noise: Numbers | Function | None = None
    clip: Numbers | None = None
    integrator_mode: bool | None = None
    integrator_function: Function | type[Function] | None = None
    initial_value: Numbers | None = None
    termination_measure: TerminationMeasure | None = None
    termination_comparison_op: Comparison | None = None
    integration_rate: Numbers | None = None
    termination_threshold: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class RecurrentTransferMechanism(Node):
    """A `TransferMechanism` whose first output port is added to its input through a matrix.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        execute_until_finished: Whether each call iterates until the mechanism is finished, as by default, or
            just once.
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM or
            an LCA.
        noise: Added to the input, or by the integrator if there is one.
        clip: The least and the greatest value. The integrator's state is never clipped.
        integrator_mode: Whether the input passes through `integrator_function`. Off by default, but for an
            LCA.
        integrator_function: An `AdaptiveIntegrator` by default, but for an LCA.
        initial_value: The integrator's `initializer`.
        termination_measure: What is compared with the threshold. By default the largest change; for an LCA
            the largest unit.
        termination_comparison_op: `<=` by default; `>=` for an LCA, or if the measure counts iterations.
        integration_rate: The integrator's `rate`. Default 0.5.
        termination_threshold: Gives the mechanism a test for being finished. Needs `integrator_mode`.
        auto: The matrix's diagonal. Default 0.
        hetero: The rest of the matrix. Default 1.
        matrix: The whole matrix, in place of `auto` and `hetero`.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    output_ports: Sequence[OutputPort | str] | None = None
    execute_until_finished: bool | None = None
    max_executions_before_finished: int | None = None
    noise: Numbers | Function | None = None
    clip: Numbers | None = None
    integrator_mode: bool | None = None
    integrator_function: Function | type[Function] | None = None
    initial_value: Numbers | None = None
    termination_measure: TerminationMeasure | None = None
    termination_comparison_op: Comparison | None = None
    integration_rate: Numbers | None = None
    termination_threshold: Numbers | None = None
    auto: Numbers | None = None
    hetero: Numbers | None = None
    matrix: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class LCAMechanism(Node):
    """Leaky competing accumulators: a recurrent layer with a `LeakyCompetingIntegrator`, and `Logistic` by
    default.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        execute_until_finished: Whether each call iterates until the mechanism is finished, as by default, or
            just once.
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM or
            an LCA.
        noise: Added to the input, or by the integrator if there is one.
        clip: The least and the greatest value. The integrator's state is never clipped.
        integrator_mode: Whether the input passes through `integrator_function`. Off by default, but for an
            LCA.
        integrator_function: An `AdaptiveIntegrator` by default, but for an LCA.
        initial_value: The integrator's `initializer`.
        termination_measure: What is compared with the threshold. By default the largest change; for an LCA
            the largest unit.
        termination_comparison_op: `<=` by default; `>=` for an LCA, or if the measure counts iterations.
        leak: The integrator's `rate`. Default 0.5.
        integration_rate: Another name for `leak`.
        time_step_size: The integrator's `time_step_size`. Default 0.1.
        self_excitation: Each unit's weight on itself. Default 0.
        auto: Another name for `self_excitation`.
        competition: How strongly each unit inhibits the others. Default 1.
        matrix: The whole recurrent matrix, in place of `self_excitation` and `competition`.
        termination_threshold: Gives the mechanism a test for being finished. Also called `threshold`.
        threshold: Another name for `termination_threshold`.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    output_ports: Sequence[OutputPort | str] | None = None
    execute_until_finished: bool | None = None
    max_executions_before_finished: int | None = None
    noise: Numbers | Function | None = None
    clip: Numbers | None = None
    integrator_mode: bool | None = None
    integrator_function: Function | type[Function] | None = None
    initial_value: Numbers | None = None
    termination_measure: TerminationMeasure | None = None
    termination_comparison_op: Comparison | None = None
    leak: Numbers | None = None
    integration_rate: Numbers | None = None
    time_step_size: Numbers | None = None
    self_excitation: Numbers | None = None
    auto: Numbers | None = None
    competition: Numbers | None = None
    matrix: Numbers | None = None
    termination_threshold: Numbers | None = None
    threshold: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class IntegratorMechanism(Node):
    """Applies an integrator, by default an `AdaptiveIntegrator` of rate 0.5.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        reset: While this is not 0, each step is followed by a reset. Default 0.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    output_ports: Sequence[OutputPort | str] | None = None
    reset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class DDM(Node):
    """A drift diffusion to one of two bounds, reset at the start of each trial by default.

    With a `DriftDiffusionIntegrator` it is finished at a bound. With a `DriftDiffusionAnalytical`, the
    default, it draws its choice.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        execute_until_finished: Whether each call iterates until the mechanism is finished, as by default, or
            just once.
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM or
            an LCA.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    output_ports: Sequence[OutputPort | str] | None = None
    execute_until_finished: bool | None = None
    max_executions_before_finished: int | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class ObjectiveMechanism(Node):
    """Scores other ports, by default with a `LinearCombination`.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        monitor: Output ports to read. Each gets an input port of its own size.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    output_ports: Sequence[OutputPort | str] | None = None
    monitor: Sequence[Reference] | None = None


@dataclass(slots=True, repr=False, eq=False)
class ControlMechanism(Node):
    """Sets parameters from its input.

    If its value has an item for each signal, each signal takes its own; otherwise all take the first.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        monitor_for_control: Output ports to read. Each gets an input port of its own size.
        control_signals: The output ports.
        modulation: Multiplicative by default.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    monitor_for_control: Sequence[Reference] | None = None
    control_signals: Sequence[ControlSignal] | None = None
    modulation: Modulation | None = None


@dataclass(slots=True, repr=False, eq=False)
class GatingMechanism(Node):
    """A `ControlMechanism` for ports.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        monitor_for_gating: Output ports to read. Each gets an input port of its own size.
        gating_signals: The output ports.
        modulation: Multiplicative by default.
    """

    name: str
    _: KW_ONLY
    input_shapes: int | Sequence[int] | None = None
    default_variable: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    function: Function | type[Function] | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None
    monitor_for_gating: Sequence[Reference] | None = None
    gating_signals: Sequence[GatingSignal] | None = None
    modulation: Modulation | None = None


@dataclass(slots=True, repr=False, eq=False)
class OptimizationControlMechanism(Node):
    """A composition's controller. Once a trial, it simulates that trial for each allocation of its
    signals, from a copy of the live state, and keeps the one with the best outcome less costs.

    `objective_mechanism` is the node, or the output port of one unit, that gives the outcome.

    Attributes:
        function: A `GridSearch`.
        control_signals: The signals, each with its `allocation_samples`.
        modulation: Multiplicative by default.
    """

    name: str
    objective_mechanism: Reference
    _: KW_ONLY
    function: Function | type[Function] | None = None
    control_signals: Sequence[ControlSignal] | None = None
    modulation: Modulation | None = None


@dataclass(slots=True, repr=False, eq=False)
class Composition(Graph, Node):
    """A graph of nodes. As a node of another composition, each call of it is a whole trial of its own.

    Attributes:
        inputs: The nodes that take inputs. By default those that nothing in this composition projects to.
        outputs: The nodes, or single ports, that give the results, in order. By default the nodes that
            project to nothing but control mechanisms and their objectives.
        consideration_queue: The sets of nodes in the order that the scheduler considers them. By default the
            graph's layers.
        termination: Ends a trial. Tested before each time step. By default `AllHaveRun`.
        condition: When a nested composition runs.
        controller_mode: After each trial by default.
        controller: Searches for the best allocation once a trial.
        nodes: All the nodes at once.
        projections: All the projections at once.
        state: For the outermost composition: state to start from, by the paths that a simulator reports it
            under.
    """

    name: str
    _: KW_ONLY
    inputs: Sequence[Reference] | None = None
    outputs: Sequence[Reference] | None = None
    consideration_queue: Sequence[Sequence[Reference]] | None = None
    termination: Condition | None = None
    condition: Condition | None = None
    controller_mode: ControllerMode | None = None
    controller: OptimizationControlMechanism | None = None
    nodes: Sequence[Node] | None = None
    projections: Sequence[MappingProjection] | None = None
    state: Mapping[str, Numbers] | None = None


@dataclass(slots=True, repr=False, eq=False)
class ControlSignal(Component):
    """An output port that modulates parameters, given by their paths, or ports as a `GatingSignal` does.

    Attributes:
        modulation: By default its mechanism's.
        function: Turns the allocation into the signal. By default they are equal.
        default_allocation: What the signal holds until its mechanism first runs. Default 1.
        allocation_samples: The allocations that a controller tries.
        intensity_cost_function: Charges a controller for the signal's value.
        adjustment_cost_function: Charges a controller for the signal's change.
        duration_cost_function: An integrator that charges a controller for the signal's history.
    """

    name: str
    modulates: Sequence[Reference]
    _: KW_ONLY
    modulation: Modulation | None = None
    function: Function | type[Function] | None = None
    default_allocation: Numbers | None = None
    allocation_samples: Numbers | None = None
    intensity_cost_function: Function | type[Function] | None = None
    adjustment_cost_function: Function | type[Function] | None = None
    duration_cost_function: Function | type[Function] | None = None


@dataclass(slots=True, repr=False, eq=False)
class GatingSignal(Component):
    """An output port that modulates ports: `node.port`, or `node` for its first input port.

    Attributes:
        modulation: By default its mechanism's.
        function: Turns the allocation into the signal. By default they are equal.
        default_allocation: What the signal holds until its mechanism first runs. Default 0.5.
    """

    name: str
    modulates: Sequence[Reference]
    _: KW_ONLY
    modulation: Modulation | None = None
    function: Function | type[Function] | None = None
    default_allocation: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class InputPort(Component):
    """Combines the projections that reach a mechanism. A bare name converts to one.

    Attributes:
        combine: The sum by default.
        internal_only: Keeps the port from taking part of the inputs, should its mechanism be an input node.
    """

    name: str
    _: KW_ONLY
    combine: Operation | None = None
    internal_only: bool | None = None


@dataclass(slots=True, repr=False, eq=False)
class MappingProjection(Component):
    """Carries an output port to an input port. Each is `node.port`, or `node` for its first port.

    Attributes:
        name: By default `sender_to_receiver`, with the names of the two mechanisms.
        matrix: A row for each unit of the sender. By default the identity if the sizes agree, else all ones.
        feedback: Leaves the projection out when nodes are put in order, so it delivers its latest value.
    """

    sender: Reference
    receiver: Reference
    _: KW_ONLY
    name: str | None = None
    matrix: Numbers | None = None
    feedback: bool | None = None


@dataclass(slots=True, repr=False, eq=False)
class OutputPort(Component):
    """Publishes part of a mechanism's value. A bare name converts to one.

    A standard name, such as `RESPONSE_TIME` or `MEAN`, brings its own meaning, unless `item` is given.

    Attributes:
        item: Which item of the mechanism's value the port reads. By default the port's own position, or the
            first item if there are not that many.
        function: Applied to that item.
        initial_value: What the port holds until its mechanism first runs. By default, what the mechanism
            computes from its default input without noise.
    """

    name: str
    _: KW_ONLY
    item: int | None = None
    function: Function | type[Function] | None = None
    initial_value: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class RandomState(Component):
    """Where a component's exact stream starts.

    Attributes:
        algorithm: The generator. MT19937 by default.
        position: Raw words already drawn since seeding: 32 bits each for MT19937, 64 for Philox.
        kept_normal: The second variate of MT19937's last pair of normals, if it is still unused.
    """

    _: KW_ONLY
    algorithm: Algorithm | None = None
    position: int | None = None
    kept_normal: Numbers | None = None
