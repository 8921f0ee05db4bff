//! Functions: what mechanisms, ports and costs compute. `x` is the input.

mod combination;
mod distributions;
mod integrators;
mod memories;
mod objective;
mod selection;
mod timers;
mod transfer;

pub use combination::*;
pub use distributions::*;
pub use integrators::*;
pub use memories::*;
pub use objective::*;
pub use selection::*;
pub use timers::*;
pub use transfer::*;

use super::{
    BayesGLM, ContrastiveHebbian, Count, GeneralizedDiffusion, GridSearch, Hebbian, Kohonen,
    LinearBallisticAccumulator, RacingDiffusion, Reinforcement, TDLearning, UserDefinedFunction,
};
use crate::Numbers;
use crate::schema::macros::{component, family, keywords};

family! {
    /// Any function.
    Function, FunctionKind {
        Identity, Linear, Exponential, Logistic, Tanh, ReLU, Gaussian, Normalize, HypersphericalToCartesian,
        GaussianDistort, BinomialDistort, Dropout, TransferWithCosts,
        LinearTimer, AcceleratingTimer, DeceleratingTimer, AsymptoticTimer,
        SoftMax, OneHot,
        LinearCombination, Reduce, CombineMeans, Concatenate, Rearrange, MatrixTransform,
        PredictionErrorDeltaFunction,
        Distance, Stability, Energy, Entropy, LossFunction,
        NormalDist, UniformDist, UniformToNormalDist, ExponentialDist, GammaDist, WaldDist,
        DriftDiffusionAnalytical,
        SimpleIntegrator, AdaptiveIntegrator, AccumulatorIntegrator, LeakyCompetingIntegrator,
        InteractiveActivationIntegrator, DualAdaptiveIntegrator, DriftDiffusionIntegrator,
        OrnsteinUhlenbeckIntegrator, FitzHughNagumoIntegrator, DriftOnASphereIntegrator,
        Buffer, DictionaryMemory, ContentAddressableMemory, MatrixMemory,
        Hebbian, ContrastiveHebbian, Reinforcement, TDLearning, Kohonen, BayesGLM,
        GridSearch, UserDefinedFunction, GeneralizedDiffusion, RacingDiffusion, LinearBallisticAccumulator,
    }
}

impl FunctionKind {
    /// Whether the function moves a value on by a step with each call.
    pub fn is_integrator(self) -> bool {
        use FunctionKind as Kind;
        matches!(
            self,
            Kind::SimpleIntegrator
                | Kind::AdaptiveIntegrator
                | Kind::AccumulatorIntegrator
                | Kind::LeakyCompetingIntegrator
                | Kind::InteractiveActivationIntegrator
                | Kind::DualAdaptiveIntegrator
                | Kind::DriftDiffusionIntegrator
                | Kind::OrnsteinUhlenbeckIntegrator
                | Kind::FitzHughNagumoIntegrator
                | Kind::DriftOnASphereIntegrator
        )
    }

    /// Whether the function keeps something from one call to the next, which a reset restores.
    pub fn keeps_state(self) -> bool {
        use FunctionKind as Kind;
        self.is_integrator()
            || matches!(
                self,
                Kind::Buffer
                    | Kind::DictionaryMemory
                    | Kind::ContentAddressableMemory
                    | Kind::MatrixMemory
                    | Kind::BayesGLM
            )
    }

    /// Whether the function is written in the expression language, by the modeller or for them.
    pub fn is_written(self) -> bool {
        use FunctionKind as Kind;
        matches!(
            self,
            Kind::UserDefinedFunction
                | Kind::GeneralizedDiffusion
                | Kind::RacingDiffusion
                | Kind::LinearBallisticAccumulator
        )
    }

    /// Whether the function ignores its input and draws a number.
    pub fn is_distribution(self) -> bool {
        use FunctionKind as Kind;
        matches!(
            self,
            Kind::NormalDist
                | Kind::UniformDist
                | Kind::UniformToNormalDist
                | Kind::ExponentialDist
                | Kind::GammaDist
                | Kind::WaldDist
        )
    }
}

component! {
    /// Where a component's exact stream starts.
    RandomState() {
        /// The generator. MT19937 by default.
        algorithm: Algorithm,
        /// Raw words already drawn since seeding: 32 bits each for MT19937, 64 for Philox.
        position: Count,
        /// The second variate of MT19937's last pair of normals, if it is still unused.
        kept_normal: Numbers,
        /// The full path of another component, such as `a.noise`, whose exact stream this one draws from too.
        /// Where each simulation gets new streams, as in a sweep, it has its own.
        stream_of: String,
    }
}

keywords! {
    /// The generator behind a component's exact stream.
    Algorithm {
        /// NumPy's `RandomState([seed])`.
        Mt19937 = "MT19937",
        /// NumPy's `Generator(Philox([seed]))`.
        Philox = "PHILOX",
    }
}

/// A component with a generator of its own.
macro_rules! random {
    ($(#[doc = $doc:literal])* $name:ident $arguments:tt { $($fields:tt)* }) => {
        $crate::schema::macros::component! {
            $(#[doc = $doc])*
            $name $arguments {
                $($fields)*
                /// Seeds the exact stream. By default it is a hash of the component's path.
                seed: $crate::library::Count = $crate::schema::optional_parameter().scalar().within($crate::Domain::Seed),
                /// The generator and its position, to continue a stream that PsyNeuLink began.
                random_state: $crate::library::RandomState,
            }
        }
    };
}
pub(crate) use random;
