//! Every component that a model can be made of, under PsyNeuLink's names.
//!
//! Each is a builder whose methods are its fields in a model file. Nothing is checked until
//! [`Composition::build`].

mod arguments;
mod composition;
mod conditions;
mod control;
mod functions;
mod keywords;
mod layers;
mod learning;
mod mechanisms;
mod ports;
mod search;
mod user_defined;

pub use arguments::{Count, Gain, List, Noise, Parameters, Sizes};
pub use composition::*;
pub use conditions::*;
pub use control::*;
pub use functions::*;
pub use keywords::*;
pub use layers::*;
pub use learning::*;
pub use mechanisms::*;
pub use ports::*;
pub use search::*;
pub use user_defined::*;
