//! Why a valid model could not be lowered.

/// Why a valid model could not be lowered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LowerError {
    /// The component has no such feature.
    #[error("{component}: {feature} is not supported")]
    Unsupported {
        /// The component's path.
        component: String,
        /// What was asked of it.
        feature: String,
    },
    /// A lowering and its component's definition disagree, which is a bug in psyforge.
    #[error("{0}")]
    Internal(String),
}
