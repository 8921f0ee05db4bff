//! Published models, written with the Rust API.
//!
//! Each module has a `model` and example `inputs`. Their generators start where PsyNeuLink 0.21 leaves
//! them after building the same model, so a run draws the same noise as it does there.
//!
//! The crate's folder holds each model as files too: `<name>/model.toml` and `<name>/inputs.csv`.
//! `cargo run -p psyforge-models --example write_files` rewrites them.
//!
//! ```
//! let entry = psyforge_models::find("ddm").unwrap();
//! assert_eq!(entry.model()?.get("decision.threshold")?.as_scalar(), Some(0.4));
//! # Ok::<(), psyforge_core::ModelError>(())
//! ```

pub mod ddm;
pub mod ddm_philox;
pub mod evc_stroop_single;
pub mod lca;
pub mod necker;
pub mod nested_gating;
pub mod predator_prey;
pub mod stability_flexibility;
pub mod stroop_botvinick;

mod catalogue;
mod stimuli;

pub use catalogue::{Entry, all, find};
