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
    "AcceleratingTimer",
    "AccumulatorIntegrator",
    "Adam",
    "AdaptiveIntegrator",
    "AfterCall",
    "AfterNCalls",
    "AfterNCallsCombined",
    "AfterNPasses",
    "AfterNRuns",
    "AfterNTimeSteps",
    "AfterNTrials",
    "AfterPass",
    "AfterRun",
    "AfterTimeStep",
    "AfterTrial",
    "All",
    "AllHaveRun",
    "Always",
    "Any",
    "AsymptoticTimer",
    "AtNCalls",
    "AtPass",
    "AtRun",
    "AtRunNStart",
    "AtRunStart",
    "AtTimeStep",
    "AtTrial",
    "AtTrialNStart",
    "AtTrialStart",
    "BackPropagation",
    "BayesGLM",
    "BeforeNCalls",
    "BeforePass",
    "BeforeTimeStep",
    "BeforeTrial",
    "BinomialDistort",
    "Buffer",
    "CombineMeans",
    "ComparatorMechanism",
    "Composition",
    "Concatenate",
    "Condition",
    "ContentAddressableMemory",
    "ContrastiveHebbian",
    "ContrastiveHebbianMechanism",
    "ControlMechanism",
    "ControlProjection",
    "ControlSignal",
    "DDM",
    "DeceleratingTimer",
    "DictionaryMemory",
    "Distance",
    "DriftDiffusionAnalytical",
    "DriftDiffusionIntegrator",
    "DriftOnASphereIntegrator",
    "Dropout",
    "DualAdaptiveIntegrator",
    "EMStorageMechanism",
    "Energy",
    "Entropy",
    "EpisodicMemoryMechanism",
    "EveryNCalls",
    "EveryNPasses",
    "Exponential",
    "ExponentialDist",
    "ExternalMemoryMechanism",
    "FitzHughNagumoIntegrator",
    "Function",
    "GammaDist",
    "GatingMechanism",
    "GatingProjection",
    "GatingSignal",
    "Gaussian",
    "GaussianDistort",
    "GeneralizedDiffusion",
    "GridSearch",
    "Hebbian",
    "HypersphericalToCartesian",
    "Identity",
    "InputPort",
    "IntegratorMechanism",
    "InteractiveActivationIntegrator",
    "JustRan",
    "KWTAMechanism",
    "Kohonen",
    "LCAMechanism",
    "LCControlMechanism",
    "LeakyCompetingIntegrator",
    "LearningFunction",
    "LearningMechanism",
    "Linear",
    "LinearBallisticAccumulator",
    "LinearCombination",
    "LinearTimer",
    "Logistic",
    "LossFunction",
    "LossMechanism",
    "MappingProjection",
    "MatrixMemory",
    "MatrixTransform",
    "NWhen",
    "Never",
    "Node",
    "NormalDist",
    "Normalize",
    "Not",
    "ObjectiveMechanism",
    "OneHot",
    "OptimizationControlMechanism",
    "Optimizer",
    "OrnsteinUhlenbeckIntegrator",
    "OutputPort",
    "PredictionErrorDeltaFunction",
    "PredictionErrorMechanism",
    "ProcessingMechanism",
    "RacingDiffusion",
    "RandomState",
    "ReLU",
    "Rearrange",
    "RecurrentTransferMechanism",
    "Reduce",
    "Reinforcement",
    "SGD",
    "SimpleIntegrator",
    "SoftMax",
    "Stability",
    "StateFeature",
    "TDLearning",
    "Tanh",
    "Threshold",
    "TimeInterval",
    "TimeTermination",
    "TimerMechanism",
    "TransferMechanism",
    "TransferWithCosts",
    "UniformDist",
    "UniformToNormalDist",
    "UserDefinedFunction",
    "WaldDist",
    "Watched",
    "WhenFinished",
    "WhenFinishedAll",
    "WhenFinishedAny",
    "While",
]

Algorithm: TypeAlias = Literal[
    "MT19937",
    "PHILOX",
]
"""The generator behind a component's exact stream."""
Clamp: TypeAlias = Literal[
    "HARD_CLAMP",
    "SOFT_CLAMP",
]
"""How an input reaches the units of a recurrent layer."""
Combination: TypeAlias = Literal[
    "SUM",
    "PRODUCT",
    "CROSS_ENTROPY",
]
"""How a linear combination makes one vector of several."""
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
CostFunctions: TypeAlias = Literal[
    "INTENSITY",
    "ADJUSTMENT",
    "DURATION",
]
"""A cost of an intensity."""
DiffusionConvention: TypeAlias = Literal[
    "STANDARD",
    "PSYNEULINK",
]
"""Whose formulas an analytic diffusion follows."""
Direction: TypeAlias = Literal[
    "MAXIMIZE",
    "MINIMIZE",
]
"""Which values a search prefers."""
DualOperation: TypeAlias = Literal[
    "PRODUCT",
    "SUM",
    "S_MINUS_L",
    "L_MINUS_S",
]
"""How a dual adaptive integrator combines its terms `s = 1 - short` and `l = long`."""
Duplicates: TypeAlias = Literal[
    "FALSE",
    "TRUE",
    "OVERWRITE",
]
"""What a memory does with an entry that duplicates a stored one. A bool stands for the first two."""
Equidistant: TypeAlias = Literal[
    "RANDOM",
    "OLDEST",
    "NEWEST",
]
"""Which of several selected entries is retrieved."""
Extreme: TypeAlias = Literal[
    "MAX",
    "MIN",
]
"""An end of a range of numbers."""
HebbianMode: TypeAlias = Literal[
    "CONTRASTIVE",
    "SIMPLE_HEBBIAN",
]
"""What the two phases of a contrastive Hebbian mechanism get."""
InputSpace: TypeAlias = Literal[
    "AUTO",
    "TANGENT",
    "TARGET",
]
"""What the input of a drift on a sphere is."""
IntegrationMethod: TypeAlias = Literal[
    "RK4",
    "EULER",
]
"""How a differential equation is stepped."""
LearningTime: TypeAlias = Literal[
    "AFTER",
    "ONLINE",
    "NEVER",
]
"""When a learning signal is added to its matrix."""
Loss: TypeAlias = Literal[
    "L0",
    "L1",
    "SSE",
    "MSE",
    "POISSON_NLL",
    "CROSS_ENTROPY",
]
"""A measure of a sample `s` against a target `t`."""
MaskOperation: TypeAlias = Literal[
    "ADD",
    "MULTIPLY",
    "EXPONENTIATE",
]
"""What a projection's mask does to its matrix."""
MatrixOperation: TypeAlias = Literal[
    "DOT_PRODUCT",
    "L0",
]
"""How a vector meets each column of a matrix."""
MemoryOperation: TypeAlias = Literal[
    "COMPUTE_SCORES",
    "RETRIEVE",
    "STORE",
    "ACCESS_MEMORY",
]
"""What a call of a matrix memory does. All but the first give the scores back, and zeros for lengths."""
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
    "ADDITIVE_PRODUCT",
    "OVERRIDE",
    "DISABLE",
]
"""How a signal changes its target: base × multiplicative signals + additive signals."""
Neighbourhood: TypeAlias = Literal[
    "GAUSSIAN",
    "LINEAR",
    "EXPONENTIAL",
]
"""A function of how many units lie between two on a map."""
NoiseStreamPolicy: TypeAlias = Literal[
    "INDEPENDENT",
    "SHARED_SEED",
]
"""How a controller's estimates seed the random components."""
OneHotMode: TypeAlias = Literal[
    "DETERMINISTIC",
    "PROB",
    "PROB_INDICATOR",
    "ARG_MAX",
    "ARG_MAX_ABS",
    "ARG_MAX_INDICATOR",
    "ARG_MAX_ABS_INDICATOR",
    "MAX_VAL",
    "MAX_ABS_VAL",
    "MAX_INDICATOR",
    "MAX_ABS_INDICATOR",
    "ARG_MIN",
    "ARG_MIN_ABS",
    "ARG_MIN_INDICATOR",
    "ARG_MIN_ABS_INDICATOR",
    "MIN_VAL",
    "MIN_ABS_VAL",
    "MIN_INDICATOR",
    "MIN_ABS_INDICATOR",
]
"""What a one-hot function keeps."""
Operation: TypeAlias = Literal[
    "SUM",
    "PRODUCT",
]
"""How several vectors become one."""
PhaseEnd: TypeAlias = Literal[
    "CONVERGENCE",
    "COUNT",
]
"""What ends a phase of settling."""
SchedulingMode: TypeAlias = Literal[
    "STANDARD",
    "EXACT_TIME",
]
"""How a scheduler goes through the nodes."""
SelectionType: TypeAlias = Literal[
    "SINGLE",
    "WEIGHTED",
]
"""What a memory makes of its selection."""
SoftMaxOutput: TypeAlias = Literal[
    "ALL",
    "ARG_MAX",
    "ARG_MAX_INDICATOR",
    "MAX_VAL",
    "MAX_INDICATOR",
    "PROB",
    "PROB_INDICATOR",
]
"""What a softmax gives. The units that are not chosen are 0."""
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
Tie: TypeAlias = Literal[
    "ALL",
    "FIRST",
    "LAST",
    "RANDOM",
]
"""Which of several equal units is kept."""
TimeScale: TypeAlias = Literal[
    "TIME_STEP",
    "PASS",
    "TRIAL",
    "RUN",
    "LIFE",
]
"""A span of a scheduler's time. Each counts from 0."""
TrainingLoss: TypeAlias = Literal[
    "MSE",
    "SSE",
    "L1",
    "CROSS_ENTROPY",
    "BINARY_CROSS_ENTROPY",
    "POISSON_NLL",
    "KL_DIV",
]
"""What training minimises, for a sample `y` and its target `t`."""


class Condition(Component):
    """Any condition."""

    __slots__ = ()


class Function(Component):
    """Any function."""

    __slots__ = ()


class LearningFunction(Component):
    """Any learning rule."""

    __slots__ = ()


class Node(Component):
    """A mechanism or a nested composition."""

    __slots__ = ()
    name: str


class Optimizer(Component):
    """Any optimiser."""

    __slots__ = ()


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
    """The node's own test says that it is finished. A node without a test always is. It may be in another
    composition of the model.
    """

    node: Reference


@dataclass(slots=True, repr=False, eq=False)
class WhenFinishedAny(Condition):
    """At least one of the nodes is finished. An empty list means all of the composition's."""

    nodes: Sequence[Reference]


@dataclass(slots=True, repr=False, eq=False)
class WhenFinishedAll(Condition):
    """All the nodes are finished. An empty list means all of the composition's."""

    nodes: Sequence[Reference]


@dataclass(slots=True, repr=False, eq=False)
class EveryNCalls(Condition):
    """The node has been called `n` times in this trial since the condition's owner last ran.

    Attributes:
        owner: By default the node whose `condition` this is.
    """

    node: Reference
    n: int
    _: KW_ONLY
    owner: Reference | None = None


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
class AfterNCallsCombined(Condition):
    """The nodes have been called at least `n` times between them.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    nodes: Sequence[Reference]
    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class JustRan(Condition):
    """The node ran in the latest time step, even if that was in an earlier trial."""

    node: Reference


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
class AtTrialNStart(Condition):
    """This is the first pass after exactly `n` trials.

    Attributes:
        time_scale: The span within which to count. By default the trial; for trials, the run.
    """

    n: int
    _: KW_ONLY
    time_scale: TimeScale | None = None


@dataclass(slots=True, repr=False, eq=False)
class AtRunStart(Condition):
    """This is the first trial of a run."""


@dataclass(slots=True, repr=False, eq=False)
class AtRun(Condition):
    """Exactly `n` runs are complete."""

    n: int


@dataclass(slots=True, repr=False, eq=False)
class AfterNRuns(Condition):
    """At least `n` runs are complete."""

    n: int


@dataclass(slots=True, repr=False, eq=False)
class AfterRun(Condition):
    """More than `n` runs are complete."""

    n: int


@dataclass(slots=True, repr=False, eq=False)
class AtRunNStart(Condition):
    """This is the first trial after exactly `n` runs."""

    n: int


@dataclass(slots=True, repr=False, eq=False)
class NWhen(Condition):
    """The condition holds, and has been found to hold fewer than `n` times in the model's life.

    Attributes:
        n: Default 1.
        count_of: The full path of another `NWhen`, such as `b.condition`, whose count this one reads and adds
            to.
    """

    condition: Condition
    _: KW_ONLY
    n: int | None = None
    count_of: Reference | None = None


@dataclass(slots=True, repr=False, eq=False)
class Threshold(Condition):
    """One number of a mechanism stands in some relation to a threshold, which is a parameter like any
    other.

    `parameter` is `value`, `variable`, `is_finished_flag`, the name of an output port, a parameter's
    path within the mechanism, state such as `function.previous_value`, or one of the counts of
    iterations `num_executions`, `execution_count` and `num_executions_before_finished`. The mechanism
    may be in another composition of the model.

    Attributes:
        indices: Which number, if there are several: an item and a unit of `value` or `variable`, and
            otherwise one index.
        time_scale: The span within which `num_executions` counts. By default the trial.
        atol: The absolute tolerance of `==` and `!=`. Default 0.
        rtol: Their tolerance relative to the threshold. Default 0.
    """

    node: Reference
    parameter: str
    threshold: Numbers
    comparator: Comparison
    _: KW_ONLY
    indices: Sequence[int] | None = None
    time_scale: TimeScale | None = None
    atol: Numbers | None = None
    rtol: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class While(Condition):
    """A function gives a number other than 0. Its input has an item for each entry of `watch`, with all of
    that entry's numbers, row after row. The watched mechanisms are nodes of the condition's own
    composition.
    """

    function: Function | type[Function]
    watch: Sequence[Watched]


@dataclass(slots=True, repr=False, eq=False)
class TimeInterval(Condition):
    """Absolute time is within some limits, and on a beat. All times are in milliseconds.

    Attributes:
        repeat: The time from one beat to the next.
        start: The earliest time.
        end: The latest time.
        start_inclusive: Whether `start` itself counts, as by default.
        end_inclusive: Whether `end` itself counts, as by default.
        owner: The node from whose set's first turn the beats count. By default the one whose `condition` this
            is.
    """

    _: KW_ONLY
    repeat: Numbers | None = None
    start: Numbers | None = None
    end: Numbers | None = None
    start_inclusive: bool | None = None
    end_inclusive: bool | None = None
    owner: Reference | None = None


@dataclass(slots=True, repr=False, eq=False)
class TimeTermination(Condition):
    """Absolute time has reached `t` milliseconds.

    Attributes:
        inclusive: Whether `t` itself counts, as by default.
    """

    t: Numbers
    _: KW_ONLY
    inclusive: bool | None = None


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
class Gaussian(Function):
    """`scale * exp(-(x - bias)**2 / (2 * standard_deviation**2)) / sqrt(2 * pi * standard_deviation) +
    offset`

    Attributes:
        standard_deviation: Default 1.
        bias: Default 0.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    standard_deviation: Numbers | None = None
    bias: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Normalize(Function):
    """`x / max(length(x), eps)`

    Attributes:
        eps: The least divisor. Default 1e-12.
        per_item: Whether each input port is normalised by itself. Default true.
    """

    _: KW_ONLY
    eps: Numbers | None = None
    per_item: bool | None = None


@dataclass(slots=True, repr=False, eq=False)
class HypersphericalToCartesian(Function):
    """The point of the unit sphere at the angles `x`, which has one more unit: `cos(x[0])`, `sin(x[0]) *
    cos(x[1])` and so on, and last the product of all the sines.
    """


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
class BinomialDistort(Function):
    """Gives 0 with probability `p`, and otherwise `x`.

    Attributes:
        p: From 0 to 1. Default 0.5.
        per_unit: Whether each unit has its own draw. By default it does only in a port's function. In a
            mechanism there is a draw for each input port; with as many ports as each has units, draw `i` is
            for unit `i` of them all.
        widen: Widens ports of one unit to a unit for each of those draws, as PsyNeuLink does.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    p: Numbers | None = None
    per_unit: bool | None = None
    widen: bool | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class Dropout(Function):
    """`x`. While the model learns, it is instead 0 with probability `p`, and otherwise `x / (1 - p)`.

    Attributes:
        p: From 0 to 1. Default 0.5.
        per_unit: As in `BinomialDistort`.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    p: Numbers | None = None
    per_unit: bool | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class TransferWithCosts(Function):
    """The intensity `transfer_fct(x)`. Its costs are kept in the state, as `intensity_cost`,
    `adjustment_cost`, `duration_cost` and `combined_costs`.

    Attributes:
        transfer_fct: Linear by default.
        enabled_cost_functions: None by default.
        intensity_cost_fct: Of the intensity. Exponential by default.
        adjustment_cost_fct: Of the size of the intensity's change. Linear by default.
        duration_cost_fct: Of the intensity. A simple integrator by default.
        combine_costs_fct: Of the enabled costs. Their sum by default.
    """

    _: KW_ONLY
    transfer_fct: Function | type[Function] | None = None
    enabled_cost_functions: Sequence[CostFunctions] | None = None
    intensity_cost_fct: Function | type[Function] | None = None
    adjustment_cost_fct: Function | type[Function] | None = None
    duration_cost_fct: Function | type[Function] | None = None
    combine_costs_fct: Function | type[Function] | None = None


@dataclass(slots=True, repr=False, eq=False)
class LinearTimer(Function):
    """`initial + (final - initial) * x / duration`

    Attributes:
        initial: The value at time 0. Default 1.
        final: The value that it heads for. Default 0.
        duration: The time that it takes. Default 1.
    """

    _: KW_ONLY
    initial: Numbers | None = None
    final: Numbers | None = None
    duration: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class AcceleratingTimer(Function):
    """`initial + (final - initial) * u * exp(u - 1)`, where `u = (x / duration) ** rate`

    Attributes:
        initial: The value at time 0. Default 1.
        final: The value that it heads for. Default 0.
        duration: The time that it takes. Default 1.
        rate: Default 1.
    """

    _: KW_ONLY
    initial: Numbers | None = None
    final: Numbers | None = None
    duration: Numbers | None = None
    rate: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class DeceleratingTimer(Function):
    """`final + s * (1 - (abs(final - initial) + 1) ** (1 - u))`, where `u = (x / duration) ** rate`, and
    `s` is 1 if `final > initial` and otherwise -1

    Attributes:
        initial: The value at time 0. Default 1.
        final: The value that it heads for. Default 0.
        duration: The time that it takes. Default 1.
        rate: Default 1.
    """

    _: KW_ONLY
    initial: Numbers | None = None
    final: Numbers | None = None
    duration: Numbers | None = None
    rate: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class AsymptoticTimer(Function):
    """`final + (initial - final) * tolerance ** (x / duration)`

    Attributes:
        initial: The value at time 0. Default 1.
        final: The value that it heads for. Default 0.
        duration: The time that it takes. Default 1.
        tolerance: The fraction of the way that is left at `duration`. Default 0.01.
    """

    _: KW_ONLY
    initial: Numbers | None = None
    final: Numbers | None = None
    duration: Numbers | None = None
    tolerance: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class SoftMax(Function):
    """The shares `exp(gain * x) / sum(exp(gain * x))`, or a unit chosen by them.

    Attributes:
        gain: Default 1. `ADAPTIVE` means `adapt_scale * (adapt_base + adapt_entropy_weighting *
            log(adapt_length) * log(-sum(s * log(s))))`, where `s` is the logistic of the whole input.
        mask_threshold: A unit gets no share unless `abs(gain * x)` is above this. If none is, all get 0.
        adapt_scale: Default 1.
        adapt_base: Default 1.
        adapt_entropy_weighting: Default 0.95.
        adapt_length: By default the number of a mechanism's input ports, or of a port's units.
        output: All the shares by default.
        per_item: Whether each input port is shared out by itself. Default true.
        shared_stream: Lets a controller's simulations move the exact stream on, as PsyNeuLink's do. They then
            run in turn.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    gain: Numbers | Literal["ADAPTIVE"] | None = None
    mask_threshold: Numbers | None = None
    adapt_scale: Numbers | None = None
    adapt_base: Numbers | None = None
    adapt_entropy_weighting: Numbers | None = None
    adapt_length: int | None = None
    output: SoftMaxOutput | None = None
    per_item: bool | None = None
    shared_stream: bool | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class OneHot(Function):
    """Keeps the greatest or least unit of the whole input, or one drawn by chance, and sets the rest to 0.

    Attributes:
        mode: By default `DETERMINISTIC`, which the next four fields describe.
        direction: The greatest by default.
        abs_val: Whether to compare and give magnitudes. Default false.
        indicator: Whether to give 1 in place of the unit. Default false.
        tie: Which of several equal units to keep. All by default.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    mode: OneHotMode | None = None
    direction: Extreme | None = None
    abs_val: bool | None = None
    indicator: bool | None = None
    tie: Tie | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class LinearCombination(Function):
    """Combines the input ports: `scale * operation(weights * x ** exponents) + offset`

    Attributes:
        operation: The sum by default.
        weights: One number, one for each input port, or a row for each.
        exponents: One number, one for each input port, or a row for each.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    operation: Combination | None = None
    weights: Numbers | None = None
    exponents: Numbers | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Reduce(Function):
    """Combines the units of each input port: `scale * operation(weights * x ** exponents) + offset`. It
    gives one vector, with a number for each port.

    Attributes:
        operation: The sum by default.
        weights: One number, one for each unit, or a row for each input port: of one number, or of all.
        exponents: In the same shapes as `weights`.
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
class CombineMeans(Function):
    """Combines the input ports' means: `scale * operation(weights * mean(x) ** exponents) + offset`

    If `weights` or `exponents` is a column, as PsyNeuLink makes them, each of its rows applies to every
    mean, and the rows are combined into a number for each port.

    Attributes:
        operation: The sum by default.
        weights: One number, or one for each input port.
        exponents: One number, or one for each input port.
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
class Concatenate(Function):
    """Joins the input ports into one vector: `scale * x + offset`

    Attributes:
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Rearrange(Function):
    """Reorders and joins the input ports: `scale * x + offset`

    Attributes:
        arrangement: For each item to give, the index of an input port, or those of several to join. By
            default all are joined.
        scale: Default 1.
        offset: Default 0.
    """

    _: KW_ONLY
    arrangement: Sequence[int | Sequence[int]] | None = None
    scale: Numbers | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class MatrixTransform(Function):
    """`x · matrix`, for each input port

    Attributes:
        matrix: A row for each unit of the input. The identity by default.
        operation: The dot product by default.
        normalize: For a dot product, first scales the input and each column to length 1. For `L0`, sums `1 -
            gap / total` in place of each gap, where `total` is the sum of all gaps. Default false.
    """

    _: KW_ONLY
    matrix: Numbers | None = None
    operation: MatrixOperation | None = None
    normalize: bool | None = None


@dataclass(slots=True, repr=False, eq=False)
class PredictionErrorDeltaFunction(Function):
    """`reward[t] + gamma * sample[t] - sample[t - 1]`, and 0 at `t = 0`. The input ports are the sample
    and the reward.

    Attributes:
        gamma: The discount. Default 1.
    """

    _: KW_ONLY
    gamma: Numbers | None = None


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
        transfer_fct: Applied to `matrix · x` before it is measured.
    """

    _: KW_ONLY
    matrix: Numbers | None = None
    metric: Metric | None = None
    normalize: bool | None = None
    transfer_fct: Function | type[Function] | None = None


@dataclass(slots=True, repr=False, eq=False)
class Energy(Function):
    """`Stability` with the metric `ENERGY`.

    Attributes:
        matrix: Square. All ones by default.
        normalize: As in `Distance`.
        transfer_fct: Applied to `matrix · x` before it is measured.
    """

    _: KW_ONLY
    matrix: Numbers | None = None
    normalize: bool | None = None
    transfer_fct: Function | type[Function] | None = None


@dataclass(slots=True, repr=False, eq=False)
class Entropy(Function):
    """`Stability` with the metric `CROSS_ENTROPY`.

    Attributes:
        matrix: Square. All ones by default.
        normalize: As in `Distance`.
        transfer_fct: Applied to `matrix · x` before it is measured.
    """

    _: KW_ONLY
    matrix: Numbers | None = None
    normalize: bool | None = None
    transfer_fct: Function | type[Function] | None = None


@dataclass(slots=True, repr=False, eq=False)
class LossFunction(Function):
    """The loss of a sample, which is the first input port, against a target, which is the second.

    Attributes:
        loss: The mean squared error by default.
        normalize: Divides the loss by the size. Default false.
    """

    _: KW_ONLY
    loss: Loss | None = None
    normalize: bool | None = None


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
class UniformToNormalDist(Function):
    """A draw from a normal distribution, made from one uniform draw.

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
class ExponentialDist(Function):
    """A draw from an exponential distribution.

    Attributes:
        beta: The mean. Default 1.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    beta: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class GammaDist(Function):
    """A draw from a gamma distribution, whose mean is `scale * dist_shape`.

    Attributes:
        scale: Default 1.
        dist_shape: Default 1.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    scale: Numbers | None = None
    dist_shape: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class WaldDist(Function):
    """A draw from an inverse Gaussian distribution, whose variance is `mean**3 / scale`.

    Attributes:
        scale: Default 1.
        mean: Default 1.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    scale: Numbers | None = None
    mean: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class DriftDiffusionAnalytical(Function):
    """A diffusion in closed form: the mean response time, the probability of the lower bound, and the
    mean, variance and skew of the times to the upper and to the lower bound.

    Attributes:
        drift_rate: Multiplies the input to give the drift. Default 1.
        starting_value: Where the evidence starts, between the bounds. Default 0.
        threshold: The bounds are at plus and minus this. Default 1.
        noise: The standard deviation of the noise. Default 0.5.
        non_decision_time: Default 0.2.
        convention: `PSYNEULINK`, which converted models state, gives PsyNeuLink's numbers. For the choice and
            the mean time it reads `starting_value` as prior odds, and for the moments it keeps the drift
            within PsyNeuLink's limits. Default `STANDARD`.
        shenhav_et_al_compat_mode: Follows the code of Shenhav et al.: exponentials are kept from 1e-12 to
            1e12, a start beyond a bound moves to that bound, and the decision time is at least 0. Default
            false.
    """

    _: KW_ONLY
    drift_rate: Numbers | None = None
    starting_value: Numbers | None = None
    threshold: Numbers | None = None
    noise: Numbers | None = None
    non_decision_time: Numbers | None = None
    convention: DiffusionConvention | None = None
    shenhav_et_al_compat_mode: bool | None = None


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
    noise: Numbers | Function | Sequence[float | Function] | None = None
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
    noise: Numbers | Function | Sequence[float | Function] | None = None
    offset: Numbers | None = None
    initializer: Numbers | None = None
    starting_value: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class AccumulatorIntegrator(Function):
    """`previous * rate + noise + increment`. It ignores its input.

    Attributes:
        rate: Default 1.
        increment: Default 0.
        noise: Default 0.
        initializer: The value at the start and after a reset. Default 0.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    increment: Numbers | None = None
    noise: Numbers | Function | Sequence[float | Function] | None = None
    initializer: Numbers | None = None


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
    noise: Numbers | Function | Sequence[float | Function] | None = None
    time_step_size: Numbers | None = None
    offset: Numbers | None = None
    initializer: Numbers | None = None
    starting_value: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class InteractiveActivationIntegrator(Function):
    """`previous + rate * (x + noise) * room - decay * (previous - rest)`, where `room` is `max_val -
    previous` if `x > 0`, `previous - min_val` if `x < 0`, and otherwise 0

    Attributes:
        rate: From 0 to 1. Default 1.
        decay: From 0 to 1. Default 0.
        rest: Default 0.
        max_val: Default 1.
        min_val: Default -1.
        noise: Default 0.
        initializer: The value at the start and after a reset. By default `rest`.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    decay: Numbers | None = None
    rest: Numbers | None = None
    max_val: Numbers | None = None
    min_val: Numbers | None = None
    noise: Numbers | Function | Sequence[float | Function] | None = None
    initializer: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class DualAdaptiveIntegrator(Function):
    """`operation(1 - short, long) + offset`, where each of the two is `1 / (1 + exp(bias - gain *
    average))` for an average of its own.

    As in PsyNeuLink, each average becomes `(1 - average) * rate + average * x`.

    Attributes:
        short_term_rate: Default 0.9.
        short_term_gain: Default 1.
        short_term_bias: Default 0.
        long_term_rate: Default 0.1.
        long_term_gain: Default 1.
        long_term_bias: Default 0.
        initial_short_term_avg: The short-term average at the start and after a reset. Default 0.
        initial_long_term_avg: The long-term average at the start and after a reset. Default 0.
        operation: The product by default.
        offset: Default 0.
    """

    _: KW_ONLY
    short_term_rate: Numbers | None = None
    short_term_gain: Numbers | None = None
    short_term_bias: Numbers | None = None
    long_term_rate: Numbers | None = None
    long_term_gain: Numbers | None = None
    long_term_bias: Numbers | None = None
    initial_short_term_avg: Numbers | None = None
    initial_long_term_avg: Numbers | None = None
    operation: DualOperation | None = None
    offset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class DriftDiffusionIntegrator(Function):
    """`previous + rate * x * time_step_size + noise * sqrt(time_step_size) * normal + offset`, clipped to
    the bounds; and the time.

    Attributes:
        rate: Default 1.
        noise: The standard deviation of the noise. Default 0.
        threshold: The bounds are at plus and minus this. Default 100.
        time_step_size: Default 1.
        non_decision_time: The time at the start and after a reset: one for all units, or one for each.
            Default 0.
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
class OrnsteinUhlenbeckIntegrator(Function):
    """`previous + (decay * previous - rate * x) * time_step_size + sqrt(noise * time_step_size) * normal +
    offset`, with one draw for all units; and the time, for each unit.

    Attributes:
        rate: Default 1.
        decay: Default 1.
        noise: The variance of the noise. Default 0.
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
    decay: Numbers | None = None
    noise: Numbers | None = None
    time_step_size: Numbers | None = None
    non_decision_time: Numbers | None = None
    offset: Numbers | None = None
    initializer: Numbers | None = None
    starting_value: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class FitzHughNagumoIntegrator(Function):
    """A FitzHugh-Nagumo oscillator. It gives `v`, `w` and the time, for each unit.

    `time_constant_v * dv/dt = a_v * v**3 + (1 + threshold) * b_v * v**2 - threshold * c_v * v + d_v +
    e_v * w + f_v * x`

    `time_constant_w * dw/dt = mode * a_w * v + b_w * w + c_w + (1 - mode) * uncorrelated_activity`

    Throughout a step, each equation sees the other's variable as it was before the step.

    Attributes:
        a_v: Default -1/3.
        b_v: Default 0.
        c_v: Default 1.
        d_v: Default 0.
        e_v: Default -1.
        f_v: Default 1.
        threshold: Default -1.
        time_constant_v: Default 1.
        a_w: Default 1.
        b_w: Default -0.8.
        c_w: Default 0.7.
        mode: Default 1.
        uncorrelated_activity: Default 0.
        time_constant_w: Default 12.5.
        time_step_size: Default 0.05.
        initial_v: `v` at the start and after a reset. Default 0.
        initial_w: `w` at the start and after a reset. Default 0.
        t_0: The time at the start and after a reset. Default 0.
        integration_method: Runge-Kutta by default.
    """

    _: KW_ONLY
    a_v: Numbers | None = None
    b_v: Numbers | None = None
    c_v: Numbers | None = None
    d_v: Numbers | None = None
    e_v: Numbers | None = None
    f_v: Numbers | None = None
    threshold: Numbers | None = None
    time_constant_v: Numbers | None = None
    a_w: Numbers | None = None
    b_w: Numbers | None = None
    c_w: Numbers | None = None
    mode: Numbers | None = None
    uncorrelated_activity: Numbers | None = None
    time_constant_w: Numbers | None = None
    time_step_size: Numbers | None = None
    initial_v: Numbers | None = None
    initial_w: Numbers | None = None
    t_0: Numbers | None = None
    integration_method: IntegrationMethod | None = None


@dataclass(slots=True, repr=False, eq=False)
class DriftOnASphereIntegrator(Function):
    """A point that drifts on the unit sphere. Each step goes along a great circle by the tangent vector
    `time_step_size * (rate * drift + sqrt(time_step_size) * noise * normal)`.

    An input of one number drifts along `drift_dir`, one of `dimension - 1` is a drift in the tangent
    space, and one of `dimension` is a target to drift to.

    Attributes:
        dimension: The coordinates of a point. By default what `initializer`, `noise` or the input implies, or
            3.
        input_space: What an input of several numbers must be. Either by default.
        rate: Default 1.
        noise: One standard deviation, or one for each of `dimension - 1` tangents. Default 0.
        time_step_size: Default 1.
        initializer: Points to the start, which a reset restores. The first axis by default.
        drift_dir: A unit tangent at the start, which is carried along and never reset. The first one by
            default.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    dimension: int | None = None
    input_space: InputSpace | None = None
    rate: Numbers | None = None
    noise: Numbers | None = None
    time_step_size: Numbers | None = None
    initializer: Numbers | None = None
    drift_dir: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class Buffer(Function):
    """Makes each entry `rate * entry + noise`, and then stores `x`. It gives an item for each entry that
    it has room for: the oldest first, and zeros for those not yet stored.

    Attributes:
        rate: Default 1.
        noise: Default 0.
        history: Beyond this many entries, the oldest is forgotten. By default none is.
        capacity: Without a `history`, the most entries. A simulation that stores more is flagged. Default
            1000.
        initializer: The entries at the start and after a reset, a row each. None by default.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    noise: Numbers | Function | Sequence[float | Function] | None = None
    history: int | None = None
    capacity: int | None = None
    initializer: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class DictionaryMemory(Function):
    """Takes a key and perhaps a value. It gives the entry whose key is nearest, or zeros if it has none,
    and then stores `rate * key + noise` with the value.

    Attributes:
        retrieval_prob: The chance that a call retrieves. Otherwise it gives zeros. Default 1.
        storage_prob: The chance that a call stores. Default 1.
        max_entries: Beyond this many entries, the oldest is forgotten. Default 1000.
        initializer: The entries that are stored at the start and after a reset, a row each. None by default.
        distance_function: Gives one number for two vectors. The cosine `Distance` by default.
        selection_function: A `OneHot` or a `SoftMax` of the distances, which selects the entries that it does
            not set to 0. By default, `MIN_INDICATOR`.
        rate: Default 1.
        noise: It is drawn for the whole input, but only the key's is used. Default 0.
        duplicate_keys: What to do with a key that is stored already. By default it is not stored again.
        equidistant_keys_select: Which of several selected entries to give. A random one by default.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    retrieval_prob: Numbers | None = None
    storage_prob: Numbers | None = None
    max_entries: int | None = None
    initializer: Numbers | None = None
    distance_function: Function | type[Function] | None = None
    selection_function: Function | type[Function] | None = None
    rate: Numbers | None = None
    noise: Numbers | Function | Sequence[float | Function] | None = None
    duplicate_keys: bool | Duplicates | None = None
    equidistant_keys_select: Equidistant | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class ContentAddressableMemory(Function):
    """Gives the entry that is nearest to `x`, or zeros if it has none, and then stores `x + noise`.

    Attributes:
        retrieval_prob: The chance that a call retrieves. Otherwise it gives zeros. Default 1.
        storage_prob: The chance that a call stores. Default 1.
        max_entries: Beyond this many entries, the oldest is forgotten. Default 1000.
        initializer: The entries that are stored at the start and after a reset, a row each. None by default.
        distance_function: Gives one number for two vectors. The cosine `Distance` by default.
        selection_function: A `OneHot` or a `SoftMax` of the distances, which selects the entries that it does
            not set to 0. By default, `MIN_INDICATOR`.
        noise: It is also added to the entries of `initializer`. Default 0.
        distance_field_weights: One number, or one for each input port. If all are equal, they scale the
            distance between whole entries. Otherwise it is the mean of `weight * distance` over the ports
            whose weight is not 0. If all are 0, nothing is retrieved. Default 1.
        duplicate_entries_allowed: What to do with a duplicate. By default it is not stored.
        duplicate_threshold: Entries are duplicates at this distance or less. By default the epsilon of `f64`.
            In `f32` it is at least twice the epsilon of `f32`.
        equidistant_entries_select: Which of several selected entries to give. A random one by default.
        selection_type: Weighted by default if duplicates are not stored and `selection_function` gives all
            the shares of a softmax; otherwise single.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    retrieval_prob: Numbers | None = None
    storage_prob: Numbers | None = None
    max_entries: int | None = None
    initializer: Numbers | None = None
    distance_function: Function | type[Function] | None = None
    selection_function: Function | type[Function] | None = None
    noise: Numbers | Function | Sequence[float | Function] | None = None
    distance_field_weights: Numbers | None = None
    duplicate_entries_allowed: bool | Duplicates | None = None
    duplicate_threshold: Numbers | None = None
    equidistant_entries_select: Equidistant | None = None
    selection_type: SelectionType | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class MatrixMemory(Function):
    """A matrix with an entry in each row. It takes a query, a score for each row and the index of a row,
    and gives an entry, the scores and the rows' lengths.

    Attributes:
        memory: The matrix at the start and after a reset. Zeros by default.
        operation: By default it computes scores.
        scores_metric: As the `operation` of a `MatrixTransform`. The dot product by default.
        normalize_memories: As its `normalize`. Default true.
        decay_rate: Storing first multiplies the matrix by `1 - decay_rate`. Default 0.
        storage_prob: The chance of storing. Default 1.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    memory: Numbers | None = None
    operation: MemoryOperation | None = None
    scores_metric: MatrixOperation | None = None
    normalize_memories: bool | None = None
    decay_rate: Numbers | None = None
    storage_prob: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class Hebbian(Function, LearningFunction):
    """`learning_rate * outer(activation_input, activation_input)`, but for the diagonal.

    As a plain function it takes that vector, and gives an item for each row of the change.

    Attributes:
        learning_rate: One number, one for each column or, in a Hebbian rule, a matrix. Default 0.05.
    """

    _: KW_ONLY
    learning_rate: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class ContrastiveHebbian(Function, LearningFunction):
    """The same as `Hebbian`, for the `ACTIVITY_DIFFERENCE` of a contrastive Hebbian mechanism.

    Attributes:
        learning_rate: One number, one for each column or, in a Hebbian rule, a matrix. Default 0.05.
    """

    _: KW_ONLY
    learning_rate: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Reinforcement(Function, LearningFunction):
    """Adds `learning_rate * error` to the diagonal, for each unit whose `activation_output` is not 0.

    As a plain function it takes an input, that output and the error, and gives the diagonal's change
    twice.

    Attributes:
        learning_rate: One number, one for each column or, in a Hebbian rule, a matrix. Default 0.05.
    """

    _: KW_ONLY
    learning_rate: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class TDLearning(Function, LearningFunction):
    """The same as `Reinforcement`, for a prediction error with a number for each time step.

    Attributes:
        learning_rate: One number, one for each column or, in a Hebbian rule, a matrix. Default 0.05.
    """

    _: KW_ONLY
    learning_rate: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class Kohonen(Function):
    """Takes a pattern, the activities of a map and its square matrix, row after row. It gives an item for
    each row of the change `learning_rate * (1 - distance[j]) * (matrix[i][j] - pattern[i])`.

    Attributes:
        learning_rate: Default 0.05.
        distance_function: Makes the distance of how far `j` is from the most active unit. The Gaussian by
            default.
    """

    _: KW_ONLY
    learning_rate: Numbers | None = None
    distance_function: Neighbourhood | None = None


@dataclass(slots=True, repr=False, eq=False)
class BayesGLM(Function):
    """Bayesian linear regression. It takes predictors and one outcome, updates the weights' mean `mu_n`
    and precision `Lambda_n`, and gives a draw of the weights.

    Attributes:
        mu_0: The weights' prior mean: one number, or one for each predictor. Default 0.
        sigma_0: Their prior standard deviation, likewise. Default 1.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    mu_0: Numbers | None = None
    sigma_0: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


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
    """A function of `variable` in the expression language, which may draw noise.

    As the function of a `ProcessingMechanism` it can keep `state`. Each iteration then runs `update`,
    and `expression` gives the value.

    Attributes:
        parameters: Names that the function can read. Each is a parameter like any other.
        outputs: Names for the items of the result, which become the mechanism's output ports.
        state: Variables that last from one call to the next, each with the value that a reset gives it.
        setup: Statements that run at the start of the first call, and of the first after each reset.
        update: Statements that change the state in each iteration.
        finished_when: An expression of the state and the parameters. The mechanism iterates until it holds,
            and by default is reset at the start of each trial.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    expression: str
    _: KW_ONLY
    parameters: Mapping[str, Numbers] | None = None
    outputs: Sequence[Reference] | None = None
    state: Mapping[str, Numbers] | None = None
    setup: str | None = None
    update: str | None = None
    finished_when: str | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class GeneralizedDiffusion(Function):
    """A diffusion between `bound` and `-bound`: `dx = (drift - leak x) dt + noise dW`. The outcome is 1 at
    the upper bound and 0 at the lower, and the port `DECISION_VARIABLE` holds `x`.

    Its ports are `DECISION_OUTCOME`, which is -1 for an omission, `RESPONSE_TIME` and `OMISSION`.

    Attributes:
        rate: Scales the input to give the mean drift. Default 1.
        threshold: The evidence that a response needs. Default 1.
        bound: The bound as an expression of the decision time `t`, `threshold` and `parameters`. By default
            it is `threshold`.
        parameters: Further names that the expressions can read. Each is a parameter like any other.
        noise: The standard deviation of the evidence after one unit of time. Default 1.
        leak: The rate at which evidence decays to 0. Default 0.
        drift_sd: The standard deviation of the drift across trials. Default 0.
        starting_value: Where the evidence starts. Default 0.
        start_range: The width of a uniform spread of the start across trials, about `starting_value`. Default
            0.
        start_shape: Draws the start from a beta distribution with both shapes at this value, stretched
            between the bounds. It takes the place of `starting_value` and `start_range`.
        drift: The mean drift as an expression of the decision time `t`, the evidence `x`, the input
            `variable`, `rate` and `parameters`. With it the input may have several units. By default it is
            `rate` times the input.
        time_step_size: Default 0.001.
        non_decision_time: The mean time that a response takes besides the decision. Default 0.
        non_decision_range: The width of a uniform spread of that time across trials, about its mean. Default
            0.
        non_decision_sd: The standard deviation of a normal spread of that time, in place of the uniform one.
            A draw below 0 counts as 0.
        deadline: A trial with no response by this time is an omission. By default there is no deadline.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    threshold: Numbers | None = None
    bound: str | None = None
    parameters: Mapping[str, Numbers] | None = None
    noise: Numbers | None = None
    leak: Numbers | None = None
    drift_sd: Numbers | None = None
    starting_value: Numbers | None = None
    start_range: Numbers | None = None
    start_shape: Numbers | None = None
    drift: Reference | None = None
    time_step_size: Numbers | None = None
    non_decision_time: Numbers | None = None
    non_decision_range: Numbers | None = None
    non_decision_sd: Numbers | None = None
    deadline: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class RacingDiffusion(Function):
    """An independent diffusion for each unit of the input: `dx = (drift - leak x) dt + noise dW`. The
    outcome is the index of the first to reach `bound`, and the port `DECISION_VARIABLE` holds `x`.

    Its ports are `DECISION_OUTCOME`, which is -1 for an omission, `RESPONSE_TIME` and `OMISSION`.

    Attributes:
        rate: Scales the input to give the mean drift. Default 1.
        threshold: The evidence that a response needs. Default 1.
        bound: The bound as an expression of the decision time `t`, `threshold` and `parameters`. By default
            it is `threshold`.
        parameters: Further names that the expressions can read. Each is a parameter like any other.
        noise: The standard deviation of the evidence after one unit of time. Default 1.
        leak: The rate at which evidence decays to 0. Default 0.
        drift_sd: The standard deviation of the drift across trials. Default 0.
        starting_value: Where the evidence starts. Default 0.
        start_range: The width of a uniform spread of each start across trials, above `starting_value`.
            Default 0.
        time_step_size: Default 0.001.
        non_decision_time: The mean time that a response takes besides the decision. Default 0.
        non_decision_range: The width of a uniform spread of that time across trials, about its mean. Default
            0.
        non_decision_sd: The standard deviation of a normal spread of that time, in place of the uniform one.
            A draw below 0 counts as 0.
        deadline: A trial with no response by this time is an omission. By default there is no deadline.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    threshold: Numbers | None = None
    bound: str | None = None
    parameters: Mapping[str, Numbers] | None = None
    noise: Numbers | None = None
    leak: Numbers | None = None
    drift_sd: Numbers | None = None
    starting_value: Numbers | None = None
    start_range: Numbers | None = None
    time_step_size: Numbers | None = None
    non_decision_time: Numbers | None = None
    non_decision_range: Numbers | None = None
    non_decision_sd: Numbers | None = None
    deadline: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class LinearBallisticAccumulator(Function):
    """An accumulator for each unit of the input, which rises in a straight line from a random start at a
    random rate. The outcome is the index of the first to reach `threshold`.

    Its ports are `DECISION_OUTCOME`, which is -1 for an omission, `RESPONSE_TIME` and `OMISSION`.

    Attributes:
        rate: Scales the input to give the mean drift. Default 1.
        threshold: The evidence that a response needs. Default 1.
        drift_sd: The standard deviation of each drift across trials. Default 1.
        positive_drifts: Truncates the distribution of each drift at 0, so that every accumulator arrives.
            Default false.
        start_range: Each start is uniform from 0 to this. Default 0.
        non_decision_time: The mean time that a response takes besides the decision. Default 0.
        non_decision_range: The width of a uniform spread of that time across trials, about its mean. Default
            0.
        non_decision_sd: The standard deviation of a normal spread of that time, in place of the uniform one.
            A draw below 0 counts as 0.
        deadline: A trial with no response by this time is an omission. By default there is no deadline.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    _: KW_ONLY
    rate: Numbers | None = None
    threshold: Numbers | None = None
    drift_sd: Numbers | None = None
    positive_drifts: bool | None = None
    start_range: Numbers | None = None
    non_decision_time: Numbers | None = None
    non_decision_range: Numbers | None = None
    non_decision_sd: Numbers | None = None
    deadline: Numbers | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class BackPropagation(LearningFunction):
    """`learning_rate * outer(activation_input, delta)`, where `delta` is the error that reaches the
    receiver times the derivative of its function. The mechanism passes `delta` on as its error signal.

    Attributes:
        learning_rate: Default 0.05.
        loss_spec: `MSE` scales the error by 2 over the number of units, and `SSE` by 2. By default it is
            taken as it is.
    """

    _: KW_ONLY
    learning_rate: Numbers | None = None
    loss_spec: TrainingLoss | None = None


@dataclass(slots=True, repr=False, eq=False)
class ProcessingMechanism(Node):
    """Applies a function, `Linear` by default. If that can finish, it iterates until then.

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
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM, an
            LCA or a function's own test.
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
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM, an
            LCA or a function's own test.
        noise: Added to the input, or by the integrator if there is one.
        clip: The least and the greatest value. The integrator's state is never clipped.
        integrator_mode: Whether the input passes through `integrator_function`. Off by default, but for an
            LCA.
        integrator_function: An `AdaptiveIntegrator` by default, but for an LCA.
        initial_value: The integrator's `initializer`.
        termination_measure: What is compared with the threshold. By default the largest change; for an LCA
            the largest unit.
        termination_comparison_op: `<=` by default; `>=` for an LCA, or if the measure counts iterations.
        termination_function: A measure of your own, of the value. The test passes if it does for any number
            that this gives.
        termination_uses_previous: Gives `termination_function` two rows: the value, and the one before it.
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
    noise: Numbers | Function | Sequence[float | Function] | None = None
    clip: Numbers | None = None
    integrator_mode: bool | None = None
    integrator_function: Function | type[Function] | None = None
    initial_value: Numbers | None = None
    termination_measure: TerminationMeasure | None = None
    termination_comparison_op: Comparison | None = None
    termination_function: Function | type[Function] | None = None
    termination_uses_previous: bool | None = None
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
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM, an
            LCA or a function's own test.
        noise: Added to the input, or by the integrator if there is one.
        clip: The least and the greatest value. The integrator's state is never clipped.
        integrator_mode: Whether the input passes through `integrator_function`. Off by default, but for an
            LCA.
        integrator_function: An `AdaptiveIntegrator` by default, but for an LCA.
        initial_value: The integrator's `initializer`.
        termination_measure: What is compared with the threshold. By default the largest change; for an LCA
            the largest unit.
        termination_comparison_op: `<=` by default; `>=` for an LCA, or if the measure counts iterations.
        termination_function: A measure of your own, of the value. The test passes if it does for any number
            that this gives.
        termination_uses_previous: Gives `termination_function` two rows: the value, and the one before it.
        integration_rate: The integrator's `rate`. Default 0.5.
        termination_threshold: Gives the mechanism a test for being finished. Needs `integrator_mode`.
        auto: The matrix's diagonal. Default 0.
        hetero: The rest of the matrix. Default 1.
        matrix: The whole matrix, in place of `auto` and `hetero`.
        combination_function: Joins two rows, the input and the recurrent input. By default they are added.
        has_recurrent_input_port: Adds the recurrent input to a second input port, whose value is then that
            second row.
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
    noise: Numbers | Function | Sequence[float | Function] | None = None
    clip: Numbers | None = None
    integrator_mode: bool | None = None
    integrator_function: Function | type[Function] | None = None
    initial_value: Numbers | None = None
    termination_measure: TerminationMeasure | None = None
    termination_comparison_op: Comparison | None = None
    termination_function: Function | type[Function] | None = None
    termination_uses_previous: bool | None = None
    integration_rate: Numbers | None = None
    termination_threshold: Numbers | None = None
    auto: Numbers | None = None
    hetero: Numbers | None = None
    matrix: Numbers | None = None
    combination_function: Function | type[Function] | None = None
    has_recurrent_input_port: bool | None = None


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
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM, an
            LCA or a function's own test.
        noise: Added to the input, or by the integrator if there is one.
        clip: The least and the greatest value. The integrator's state is never clipped.
        integrator_mode: Whether the input passes through `integrator_function`. Off by default, but for an
            LCA.
        integrator_function: An `AdaptiveIntegrator` by default, but for an LCA.
        initial_value: The integrator's `initializer`.
        termination_measure: What is compared with the threshold. By default the largest change; for an LCA
            the largest unit.
        termination_comparison_op: `<=` by default; `>=` for an LCA, or if the measure counts iterations.
        termination_function: A measure of your own, of the value. The test passes if it does for any number
            that this gives.
        termination_uses_previous: Gives `termination_function` two rows: the value, and the one before it.
        leak: The integrator's `rate`. Default 0.5.
        integration_rate: Another name for `leak`.
        time_step_size: The integrator's `time_step_size`. Default 0.1.
        self_excitation: Each unit's weight on itself. Default 0.
        auto: Another name for `self_excitation`.
        competition: How strongly each unit inhibits the others. Default 1.
        matrix: The whole recurrent matrix, in place of `self_excitation` and `competition`.
        combination_function: Joins two rows, the input and the recurrent input. By default they are added.
        has_recurrent_input_port: Adds the recurrent input to a second input port, whose value is then that
            second row.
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
    noise: Numbers | Function | Sequence[float | Function] | None = None
    clip: Numbers | None = None
    integrator_mode: bool | None = None
    integrator_function: Function | type[Function] | None = None
    initial_value: Numbers | None = None
    termination_measure: TerminationMeasure | None = None
    termination_comparison_op: Comparison | None = None
    termination_function: Function | type[Function] | None = None
    termination_uses_previous: bool | None = None
    leak: Numbers | None = None
    integration_rate: Numbers | None = None
    time_step_size: Numbers | None = None
    self_excitation: Numbers | None = None
    auto: Numbers | None = None
    competition: Numbers | None = None
    matrix: Numbers | None = None
    combination_function: Function | type[Function] | None = None
    has_recurrent_input_port: bool | None = None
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
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM, an
            LCA or a function's own test.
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
    """A composition's controller. Each time it runs, it simulates a trial for each allocation of its
    signals, from a copy of the live state, and keeps the one with the best outcome less costs.

    `objective_mechanism` is the node or the output port that gives the outcome: one number, unless
    there is a `compute_net_outcome`.

    Attributes:
        function: A `GridSearch`.
        objective_plus: More nodes or ports, which are added to the outcome.
        compute_net_outcome: Scores a simulation, in place of the sum of those ports less the cost. Its input
            has a row for each of them, and a last one for the cost.
        combine_costs: Makes that cost from a row of the signals' own. By default they are added.
        search_statefulness: Whether each simulation has a copy of the state, as by default. If not, they run
            in turn on the live model.
        control_signals: The signals, each with its `allocation_samples` or its `sample_function`.
        modulation: Multiplicative by default.
        state_features: The inputs of the simulations that are not the trial's own.
        num_trials_per_estimate: The trials in each simulation, of which the last gives the outcome. By
            default 1, or one for each entry of a state feature's `Buffer`.
        num_estimates: Simulates each allocation with this many seeds, and takes the mean. The live model then
            has the first.
        initial_seed: Where the estimates' seeds start. Default 0.
        same_seed_for_all_allocations: Uses the same seeds in every search.
        noise_stream_policy: Independent by default.
        random_variables: The seeds that the estimates set. By default all of the composition's, in order. An
            empty name only takes up a place.
    """

    name: str
    objective_mechanism: Reference
    _: KW_ONLY
    function: Function | type[Function] | None = None
    objective_plus: Sequence[Reference] | None = None
    compute_net_outcome: Function | type[Function] | None = None
    combine_costs: Function | type[Function] | None = None
    search_statefulness: bool | None = None
    control_signals: Sequence[ControlSignal] | None = None
    modulation: Modulation | None = None
    state_features: Sequence[StateFeature] | None = None
    num_trials_per_estimate: int | None = None
    num_estimates: int | None = None
    initial_seed: int | None = None
    same_seed_for_all_allocations: bool | None = None
    noise_stream_policy: NoiseStreamPolicy | None = None
    random_variables: Sequence[Reference] | None = None


@dataclass(slots=True, repr=False, eq=False)
class Composition(Graph, Node):
    """A graph of nodes. As a node of another composition, each call of it is a whole trial of its own.

    Attributes:
        inputs: The nodes that take inputs. By default those that nothing in this composition projects to.
        outputs: The nodes, or single ports, that give the results, in order. By default the nodes that
            project to nothing but control mechanisms and their objectives.
        consideration_queue: The sets of nodes, and their members, in the order that the scheduler considers
            them. By default the graph's layers, each sorted by name.
        termination: Ends a trial. Tested before each time step. By default `AllHaveRun`.
        run_termination: Ends a run. Tested before each trial and each time step. By default a run ends with
            its inputs.
        scheduling_mode: `STANDARD` by default.
        default_absolute_time_unit: The milliseconds in a time step, where conditions on absolute time imply
            no other length. Default 1.
        condition: When a nested composition runs.
        controller_mode: After each trial by default.
        controller_time_scale: How often the controller has its turn: by default once a trial.
        controller_condition: Whether the controller runs when it has its turn. By default it always does.
        controller: A control mechanism that runs outside the scheduler: by default, one that searches.
        optimizer: Trains the composition's matrices while learning is on.
        learning_nodes: The nodes that run only while learning is on. By default the learning mechanisms,
            their comparators, and the nodes that do nothing but give targets.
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
    run_termination: Condition | None = None
    scheduling_mode: SchedulingMode | None = None
    default_absolute_time_unit: Numbers | None = None
    condition: Condition | None = None
    controller_mode: ControllerMode | None = None
    controller_time_scale: TimeScale | None = None
    controller_condition: Condition | None = None
    controller: Node | None = None
    optimizer: Optimizer | None = None
    learning_nodes: Sequence[Reference] | None = None
    nodes: Sequence[Node] | None = None
    projections: Sequence[MappingProjection] | None = None
    state: Mapping[str, Numbers] | None = None


@dataclass(slots=True, repr=False, eq=False)
class KWTAMechanism(Node):
    """K winners take all: a recurrent layer that shifts its input so that `k_value` units are above
    `threshold`.

    Its `function` is `Logistic` by default.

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
        max_executions_before_finished: So many iterations count as finished. Default 1000; none for a DDM, an
            LCA or a function's own test.
        k_value: The number of winners, or their share of the layer if it is between 0 and 1. Default 0.5.
        threshold: Default 0.
        ratio: Where the threshold falls, from the last winner at 0 to the first loser at 1. Default 0.5.
        average_based: Goes by the means of the winners and of the losers.
        inhibition_only: Never shifts the input up. On by default.
        clip: The least and the greatest value.
        initial_value: What a reset gives to `function`, to make the layer's value. Without it, there is no
            reset.
        termination_threshold: Gives the mechanism a test for being finished.
        termination_measure: What is compared with that. By default the largest change.
        termination_comparison_op: `<=` by default; `>=` if the measure counts iterations.
        termination_function: A measure of your own, of the value. The test passes if it does for any number
            that this gives.
        termination_uses_previous: Gives `termination_function` two rows: the value, and the one before it.
        auto: The recurrent matrix's diagonal. Default 5.
        hetero: The rest of the matrix. Default 0.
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
    k_value: Numbers | None = None
    threshold: Numbers | None = None
    ratio: Numbers | None = None
    average_based: bool | None = None
    inhibition_only: bool | None = None
    clip: Numbers | None = None
    initial_value: Numbers | None = None
    termination_threshold: Numbers | None = None
    termination_measure: TerminationMeasure | None = None
    termination_comparison_op: Comparison | None = None
    termination_function: Function | type[Function] | None = None
    termination_uses_previous: bool | None = None
    auto: Numbers | None = None
    hetero: Numbers | None = None
    matrix: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class ContrastiveHebbianMechanism(Node):
    """A recurrent layer that settles twice in each call: with its input, and then with its target too.

    Its input ports are `INPUT` and, with a `target_size`, `TARGET`, which by default is
    `internal_only`. Its output ports are by default `OUTPUT_ACTIVITY`, `CURRENT_ACTIVITY` and
    `ACTIVITY_DIFFERENCE`, which is the plus phase less the minus phase.

    Attributes:
        hidden_size: Units between those of the input and those of the target. Default 0.
        target_size: Units that the target reaches, which are those of `OUTPUT_ACTIVITY`. Default 0.
        separated: Whether those units come last, as by default. Otherwise they are the first, and there is no
            `TARGET`.
        mode: Contrastive by default.
        clamp: Whether inputs replace their units' recurrent input, as by default, or add to it.
        continuous: Whether the plus phase goes on from the minus phase, as by default, or resets the
            integrator.
        minus_phase_termination_condition: Convergence by default.
        minus_phase_termination_threshold: Default 0.01.
        plus_phase_termination_condition: Convergence by default.
        plus_phase_termination_threshold: Default 0.01.
        function: `Linear` by default.
        noise: Added to the input, or by the integrator if there is one.
        clip: The least and the greatest value.
        integrator_mode: Whether the input passes through `integrator_function`. Off by default.
        integrator_function: An `AdaptiveIntegrator` by default.
        integration_rate: The integrator's `rate`. Default 0.5.
        initial_value: The integrator's `initializer`.
        auto: The recurrent matrix's diagonal. Default 0.
        hetero: The rest of the matrix. Default 1.
        matrix: The whole matrix, in place of `auto` and `hetero`.
        input_ports: Options of the input ports.
        output_ports: The output ports.
        execute_until_finished: Whether each call iterates through both phases, as by default, or just once.
        max_executions_before_finished: So many iterations count as finished. Default 1000.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
    """

    name: str
    input_size: int
    _: KW_ONLY
    hidden_size: int | None = None
    target_size: int | None = None
    separated: bool | None = None
    mode: HebbianMode | None = None
    clamp: Clamp | None = None
    continuous: bool | None = None
    minus_phase_termination_condition: PhaseEnd | None = None
    minus_phase_termination_threshold: Numbers | None = None
    plus_phase_termination_condition: PhaseEnd | None = None
    plus_phase_termination_threshold: Numbers | None = None
    function: Function | type[Function] | None = None
    noise: Numbers | Function | Sequence[float | Function] | None = None
    clip: Numbers | None = None
    integrator_mode: bool | None = None
    integrator_function: Function | type[Function] | None = None
    integration_rate: Numbers | None = None
    initial_value: Numbers | None = None
    auto: Numbers | None = None
    hetero: Numbers | None = None
    matrix: Numbers | None = None
    input_ports: Sequence[InputPort | str] | None = None
    output_ports: Sequence[OutputPort | str] | None = None
    execute_until_finished: bool | None = None
    max_executions_before_finished: int | None = None
    condition: Condition | None = None
    reset_stateful_function_when: Condition | None = None


@dataclass(slots=True, repr=False, eq=False)
class TimerMechanism(Node):
    """Counts up with an integrator, and gives a trajectory of the count until that reaches the `duration`.

    Its `function` is by default a `SimpleIntegrator` of rate 0.01, and its input is 1.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        trajectory: A timer function, by default a `LinearTimer`. Here it goes from 0 to 1 by default.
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
    trajectory: Function | type[Function] | None = None
    reset: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class EpisodicMemoryMechanism(Node):
    """Recalls, and then stores, an entry that has a field for each input port.

    Its `function` is a `ContentAddressableMemory` by default.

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
class ComparatorMechanism(Node):
    """By default, the target less the sample.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        sample: The output port that the input port `SAMPLE` reads.
        target: The output port that the input port `TARGET` reads.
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
    sample: Reference | None = None
    target: Reference | None = None


@dataclass(slots=True, repr=False, eq=False)
class LossMechanism(Node):
    """A `LossFunction` of a sample and a target.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        sample: The output port that the input port `SAMPLE` reads.
        target: The output port that the input port `TARGET` reads.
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
    sample: Reference | None = None
    target: Reference | None = None


@dataclass(slots=True, repr=False, eq=False)
class PredictionErrorMechanism(Node):
    """The temporal-difference error of a sequence of predictions, given the rewards: its function's value
    one step earlier, and 0 at the last step.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        sample: The output port that the input port `SAMPLE` reads.
        target: The output port that the input port `TARGET` reads.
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
    sample: Reference | None = None
    target: Reference | None = None


@dataclass(slots=True, repr=False, eq=False)
class LCControlMechanism(Node):
    """A locus coeruleus: an oscillator whose recovery variable `w` sets a gain, which every signal takes.

    Its `function` is a `FitzHughNagumoIntegrator`. Its value is the gain, and then that function's.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        base_level_gain: The gain where `w` is 0. Default 0.5.
        scaling_factor_gain: What the gain rises by for each unit of `w`. Default 3.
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
    base_level_gain: Numbers | None = None
    scaling_factor_gain: Numbers | None = None
    monitor_for_control: Sequence[Reference] | None = None
    control_signals: Sequence[ControlSignal] | None = None
    modulation: Modulation | None = None


@dataclass(slots=True, repr=False, eq=False)
class LearningMechanism(Node):
    """Changes one matrix by a rule. It runs only while learning is on.

    `learned_projection` names a projection, or a recurrent mechanism, that has a `matrix`.
    `activation_input` is the output port that the matrix reads. The mechanism's output ports are
    `error_signal`, unless the rule is Hebbian, and `learning_signal`.

    Attributes:
        activation_output: The output port of the projection's receiver. Hebbian rules have none.
        error_sources: Output ports that give errors: a comparator's, or those of the learning mechanisms one
            layer on.
        function: `BackPropagation` by default.
        learning_enabled: When the matrix changes: by default after the trial, or at once if it is recurrent.
        condition: When the mechanism runs. By default, once every node before it has run.
    """

    name: str
    learned_projection: Reference
    activation_input: Reference
    _: KW_ONLY
    activation_output: Reference | None = None
    error_sources: Sequence[Reference] | None = None
    function: LearningFunction | None = None
    learning_enabled: LearningTime | None = None
    condition: Condition | None = None


@dataclass(slots=True, repr=False, eq=False)
class ExternalMemoryMechanism(Node):
    """Holds one field of a memory in a `MatrixMemory`, for other nodes to choose from.

    Its input ports are `QUERY`, `COMBINED_SCORES` and `MIN_NORM_INDEX`, and its output ports
    `RETRIEVED`, `SCORES` and `NORMS`.

    Attributes:
        input_shapes: The number of units in the input port, or in each of several. Default 1.
        default_variable: The input where none arrives, with a row for each input port. It also gives their
            sizes.
        input_ports: Names the input ports. By default they are `InputPort-0` and so on.
        function: What the mechanism computes.
        condition: When the mechanism runs. By default, once every node before it has run.
        reset_stateful_function_when: Tested at the start of each trial, to reset the mechanism's integrator.
        output_ports: By default one for each item of the mechanism's value.
        access_condition: While this holds, a call retrieves and then stores. Otherwise, as by default, it
            computes scores.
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
    access_condition: Condition | None = None


@dataclass(slots=True, repr=False, eq=False)
class EMStorageMechanism(Node):
    """Stores an entry in the matrices of some projections, in place of the weakest, whether learning is on
    or not.

    `fields` are the output ports that make up an entry. Each has one of `retrieval_projections`, whose
    matrix has a row for each entry. The mechanism runs after those, and its port `ROW` gives the
    weakest row.

    Attributes:
        match_projections: Projections with a column for each entry, which store what their own senders hold.
        field_weights: What each field's length counts for in the strength of an entry. Default 1.
        storage_prob: The chance of storing, drawn for each matrix in turn. Default 1.
        decay_rate: Storing first multiplies a matrix by this, unless it is 0, as by default.
        condition: When the mechanism runs. By default, once every node before it has run.
        seed: Seeds the exact stream. By default it is a hash of the component's path.
        random_state: The generator and its position, to continue a stream that PsyNeuLink began.
    """

    name: str
    fields: Sequence[Reference]
    retrieval_projections: Sequence[Reference]
    _: KW_ONLY
    match_projections: Sequence[Reference] | None = None
    field_weights: Numbers | None = None
    storage_prob: Numbers | None = None
    decay_rate: Numbers | None = None
    condition: Condition | None = None
    seed: int | None = None
    random_state: RandomState | None = None


@dataclass(slots=True, repr=False, eq=False)
class SGD(Optimizer):
    """Gradient descent.

    While learning is on, it follows each trial's gradient back from the output ports in `samples`,
    which should equal those in `targets`. It trains every learnable `matrix` on the way.

    Attributes:
        loss_spec: Summed over the samples. The mean squared error by default.
        learning_rate: For the projections that have none of their own. Default 0.001.
        weight_decay: Adds this times each weight to its gradient. Default 0.
        minibatch_size: The trials whose gradients are averaged for each step. Default 1.
        epoch_size: The trials in an epoch, whose last minibatch may be short. By default there are no epochs.
    """

    samples: Sequence[Reference]
    targets: Sequence[Reference]
    _: KW_ONLY
    loss_spec: TrainingLoss | None = None
    learning_rate: Numbers | None = None
    weight_decay: Numbers | None = None
    minibatch_size: int | None = None
    epoch_size: int | None = None


@dataclass(slots=True, repr=False, eq=False)
class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015), with decay rates of 0.9 and 0.999 and an epsilon of 1e-8.

    While learning is on, it follows each trial's gradient back from the output ports in `samples`,
    which should equal those in `targets`. It trains every learnable `matrix` on the way.

    Attributes:
        loss_spec: Summed over the samples. The mean squared error by default.
        learning_rate: For the projections that have none of their own. Default 0.001.
        weight_decay: Adds this times each weight to its gradient. Default 0.
        minibatch_size: The trials whose gradients are averaged for each step. Default 1.
        epoch_size: The trials in an epoch, whose last minibatch may be short. By default there are no epochs.
    """

    samples: Sequence[Reference]
    targets: Sequence[Reference]
    _: KW_ONLY
    loss_spec: TrainingLoss | None = None
    learning_rate: Numbers | None = None
    weight_decay: Numbers | None = None
    minibatch_size: int | None = None
    epoch_size: int | None = None


@dataclass(slots=True, repr=False, eq=False)
class ControlProjection(Component):
    """Takes a signal to one more `receiver`, through a `function` that keeps no state and draws nothing."""

    name: str
    receiver: Reference
    function: Function | type[Function]


@dataclass(slots=True, repr=False, eq=False)
class ControlSignal(Component):
    """An output port that modulates parameters, given by their paths, or ports as a `GatingSignal` does.

    Attributes:
        modulation: By default its mechanism's.
        function: Turns the allocation into the signal. By default they are equal.
        projections: Further targets, each of which gets a function of the signal.
        default_allocation: What the signal holds until its mechanism first runs. Default 1.
        allocation_samples: The allocations that a controller tries.
        sample_function: A distribution from which each search draws those anew.
        num_samples: How many it draws.
        intensity_cost_function: Charges a controller for the signal's value.
        adjustment_cost_function: Charges a controller for the signal's change.
        duration_cost_function: An integrator that charges a controller for the signal's history.
        combine_costs_function: Makes one cost of those three, of which any that is absent counts as 0. By
            default they are added.
    """

    name: str
    modulates: Sequence[Reference]
    _: KW_ONLY
    modulation: Modulation | None = None
    function: Function | type[Function] | None = None
    projections: Sequence[ControlProjection] | None = None
    default_allocation: Numbers | None = None
    allocation_samples: Numbers | None = None
    sample_function: Function | type[Function] | None = None
    num_samples: int | None = None
    intensity_cost_function: Function | type[Function] | None = None
    adjustment_cost_function: Function | type[Function] | None = None
    duration_cost_function: Function | type[Function] | None = None
    combine_costs_function: Function | type[Function] | None = None


@dataclass(slots=True, repr=False, eq=False)
class GatingProjection(Component):
    """Takes a signal to one more `receiver`, through a `function` that keeps no state and draws nothing."""

    name: str
    receiver: Reference
    function: Function | type[Function]


@dataclass(slots=True, repr=False, eq=False)
class GatingSignal(Component):
    """An output port that modulates ports: `node.port`, or `node` for its first input port.

    Attributes:
        modulation: By default its mechanism's.
        function: Turns the allocation into the signal. By default they are equal.
        projections: Further targets, each of which gets a function of the signal.
        default_allocation: What the signal holds until its mechanism first runs. Default 0.5.
    """

    name: str
    modulates: Sequence[Reference]
    _: KW_ONLY
    modulation: Modulation | None = None
    function: Function | type[Function] | None = None
    projections: Sequence[GatingProjection] | None = None
    default_allocation: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class InputPort(Component):
    """Combines the projections that reach a mechanism. A bare name converts to one.

    Attributes:
        combine: The sum by default.
        internal_only: Keeps the port from taking part of the inputs, should its mechanism be an input node.
        function: Applied to what arrives.
        variable: The default of what arrives, if `function` changes its size. With a row for each projection
            in turn, `function` takes them apart, and not combined.
        shadow_inputs: An input port of an input node, whose part of each trial's inputs this one gets too.
    """

    name: str
    _: KW_ONLY
    combine: Operation | None = None
    internal_only: bool | None = None
    function: Function | type[Function] | None = None
    variable: Numbers | None = None
    shadow_inputs: Reference | None = None


@dataclass(slots=True, repr=False, eq=False)
class MappingProjection(Component):
    """Carries an output port to an input port. Each is `node.port`, or `node` for its first port.

    Attributes:
        name: By default `sender_to_receiver`, with the names of the two mechanisms.
        matrix: A row for each unit of the sender. By default the identity if the sizes agree, else all ones.
        operation: As in a `MatrixTransform`. The dot product by default.
        normalize: As in that function. False by default.
        feedback: Leaves the projection out when nodes are put in order, so it delivers its latest value.
        learnable: Whether an optimiser may train its `matrix`, as by default.
        learning_rate: Replaces the optimiser's own.
        mask: Changes the `matrix`, for good, each time the projection is used: one number, or one for each
            weight.
        mask_operation: Multiplication by default.
    """

    sender: Reference
    receiver: Reference
    _: KW_ONLY
    name: str | None = None
    matrix: Numbers | None = None
    operation: MatrixOperation | None = None
    normalize: bool | None = None
    feedback: bool | None = None
    learnable: bool | None = None
    learning_rate: Numbers | None = None
    mask: Numbers | None = None
    mask_operation: MaskOperation | None = None


@dataclass(slots=True, repr=False, eq=False)
class OutputPort(Component):
    """Publishes part of a mechanism's value. A bare name converts to one.

    A standard name, such as `RESPONSE_TIME` or `MEAN`, brings its own meaning, unless `item` is given.

    Attributes:
        item: Which item of the mechanism's value the port reads. By default the port's own position, or the
            first item if there are not that many.
        variable: What the port reads, in place of an `item`. Several things are the rows of its function's
            input.  Each is `value`, `variable` or one of the mechanism's parameters or state fields, with any
            indices, as in `value[0][2]`; or `is_finished_flag`, `num_executions_before_finished`, or
            `num_executions.TRIAL` and the like.
        function: Applied to what it reads.
        initial_value: What the port holds until its mechanism first runs. By default, what the mechanism
            computes from its default input without noise.
    """

    name: str
    _: KW_ONLY
    item: int | None = None
    variable: Sequence[Reference] | None = None
    function: Function | type[Function] | None = None
    initial_value: Numbers | None = None


@dataclass(slots=True, repr=False, eq=False)
class RandomState(Component):
    """Where a component's exact stream starts.

    Attributes:
        algorithm: The generator. MT19937 by default.
        position: Raw words already drawn since seeding: 32 bits each for MT19937, 64 for Philox.
        kept_normal: The second variate of MT19937's last pair of normals, if it is still unused.
        stream_of: The full path of another component, such as `a.noise`, whose exact stream this one draws
            from too. Where each simulation gets new streams, as in a sweep, it has its own.
    """

    _: KW_ONLY
    algorithm: Algorithm | None = None
    position: int | None = None
    kept_normal: Numbers | None = None
    stream_of: Reference | None = None


@dataclass(slots=True, repr=False, eq=False)
class StateFeature(Component):
    """What a controller's simulations give to an input, in place of the trial's own.

    `input` is an input port of the simulated composition: `node.port`, or `node` for its first.

    Attributes:
        source: An output port, read when the search begins.
        shadow: An input port whose input from outside is taken. By default, `input` itself.
        value: A constant.
        plus: Output ports that are added to it, each as a projection without a matrix would bring it.
        function: Applied once in each search, for example to average over trials. The entries of a `Buffer`
            are the inputs of successive simulated trials, and repeat if there are more of those.
    """

    input: Reference
    _: KW_ONLY
    source: Reference | None = None
    shadow: Reference | None = None
    value: Numbers | None = None
    plus: Sequence[Reference] | None = None
    function: Function | type[Function] | None = None


@dataclass(slots=True, repr=False, eq=False)
class Watched(Component):
    """Some numbers of a mechanism, for a `While` to read. `parameter` is as in a `Threshold`.

    Attributes:
        time_scale: The span within which `num_executions` counts. By default the trial.
    """

    node: Reference
    parameter: str
    _: KW_ONLY
    time_scale: TimeScale | None = None
