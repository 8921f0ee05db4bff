//! Options that are one of a few keywords.

use crate::schema::macros::keywords;

keywords! {
    /// A span of a scheduler's time. Each counts from 0.
    TimeScale {
        /// One set of nodes running together.
        TimeStep = "TIME_STEP",
        /// One sweep through all the sets.
        Pass = "PASS",
        /// One row of the inputs.
        Trial = "TRIAL",
        /// One call of `run`.
        Run = "RUN",
        /// Everything since the model was compiled or reset.
        Life = "LIFE",
    }
}

keywords! {
    /// How a signal changes its target: base × multiplicative signals + additive signals.
    Modulation {
        /// Scales the base value.
        Multiplicative = "MULTIPLICATIVE",
        /// Adds to the scaled value.
        Additive = "ADDITIVE",
        /// Adds the product of all such signals on its target, as PsyNeuLink does with several additive ones.
        AdditiveProduct = "ADDITIVE_PRODUCT",
        /// Replaces the value, whatever other signals say.
        Override = "OVERRIDE",
        /// Has no effect.
        Disable = "DISABLE",
    }
}

keywords! {
    /// What a mechanism compares with its termination threshold.
    TerminationMeasure {
        /// The largest change of any unit in the last iteration.
        MaxAbsDiff = "MAX_ABS_DIFF",
        /// The largest unit.
        Max = "MAX",
        /// The largest unit less the next largest.
        MaxVsNext = "MAX_VS_NEXT",
        /// The largest unit less the mean of the others.
        MaxVsAvg = "MAX_VS_AVG",
        /// Iterations in this time step.
        TimeStep = "TIME_STEP",
        /// Iterations in this pass.
        Pass = "PASS",
        /// Iterations in this trial.
        Trial = "TRIAL",
        /// Iterations in this run.
        Run = "RUN",
        /// All iterations.
        Life = "LIFE",
    }
}

impl TerminationMeasure {
    /// The span over which the measure counts iterations, if it does.
    pub fn time_scale(self) -> Option<TimeScale> {
        crate::Choice::from_keyword(crate::Choice::keyword(self))
    }
}

keywords! {
    /// How a measure must stand to its threshold.
    Comparison {
        /// Below it.
        Less = "<",
        /// At or below it.
        LessOrEqual = "<=",
        /// Above it.
        Greater = ">",
        /// At or above it.
        GreaterOrEqual = ">=",
        /// Exactly at it.
        Equal = "==",
        /// Anywhere but at it.
        NotEqual = "!=",
    }
}

keywords! {
    /// Which values a search prefers.
    Direction {
        /// The greatest.
        Maximize = "MAXIMIZE",
        /// The least.
        Minimize = "MINIMIZE",
    }
}

keywords! {
    /// When in a trial a controller searches.
    ControllerMode {
        /// After the resets and before any node runs.
        Before = "BEFORE",
        /// Once the trial's results are taken, so that the first trial has the default allocation.
        After = "AFTER",
    }
}

keywords! {
    /// How a controller's estimates seed the random components.
    NoiseStreamPolicy {
        /// Each component has seeds that no other has.
        Independent = "INDEPENDENT",
        /// All have the same seed.
        SharedSeed = "SHARED_SEED",
    }
}

keywords! {
    /// How an input reaches the units of a recurrent layer.
    Clamp {
        /// It replaces their recurrent input.
        Hard = "HARD_CLAMP",
        /// It adds to that.
        Soft = "SOFT_CLAMP",
    }
}

keywords! {
    /// What ends a phase of settling.
    PhaseEnd {
        /// No unit changes by more than the threshold.
        Convergence = "CONVERGENCE",
        /// The iterations reach the threshold.
        Count = "COUNT",
    }
}

keywords! {
    /// What a projection's mask does to its matrix.
    MaskOperation {
        /// Adds to it.
        Add = "ADD",
        /// Multiplies it.
        Multiply = "MULTIPLY",
        /// Raises it to a power.
        Exponentiate = "EXPONENTIATE",
    }
}

keywords! {
    /// When a learning signal is added to its matrix.
    LearningTime {
        /// When the trial's nodes have run.
        After = "AFTER",
        /// Each time the matrix is next used; for a recurrent matrix, at once.
        Online = "ONLINE",
        /// Never. The mechanism still passes its error on.
        Never = "NEVER",
    }
}

keywords! {
    /// What training minimises, for a sample `y` and its target `t`.
    TrainingLoss {
        /// `mean((y - t) ** 2)`
        MeanSquared = "MSE",
        /// `sum((y - t) ** 2)`
        SumSquared = "SSE",
        /// `sum(abs(y - t))`
        Absolute = "L1",
        /// `-sum(t * log(softmax(y)))`
        CrossEntropy = "CROSS_ENTROPY",
        /// `-mean(t * log(y) + (1 - t) * log(1 - y))`
        BinaryCrossEntropy = "BINARY_CROSS_ENTROPY",
        /// `sum(exp(y) - t * y)`
        PoissonNll = "POISSON_NLL",
        /// `sum(t * (log(t) - y))`
        KlDivergence = "KL_DIV",
    }
}

keywords! {
    /// What the two phases of a contrastive Hebbian mechanism get.
    HebbianMode {
        /// The input, and then the target too.
        Contrastive = "CONTRASTIVE",
        /// Nothing, and then the input.
        Simple = "SIMPLE_HEBBIAN",
    }
}

keywords! {
    /// Whose formulas an analytic diffusion follows.
    DiffusionConvention {
        /// `starting_value` is a position, and every result is that of the diffusion.
        Standard = "STANDARD",
        /// The evidence starts at `noise² / 2` times the log of the odds `(threshold + starting_value) /
        /// (threshold - starting_value)`.
        PsyNeuLink = "PSYNEULINK",
    }
}
