//! Published models, written with the Rust API.
//!
//! Each module has a `model` and example `inputs`. Where PsyNeuLink 0.21 has the same model, the
//! generators start where it leaves them after building that, so a run draws the same noise as it does there.
//!
//! The crate's folder holds each model as files too: `<name>/model.toml` and `<name>/inputs.csv`.
//! `cargo run -p psyforge-models --example write_files` rewrites them.
//!
//! ```
//! let entry = psyforge_models::find("ddm").unwrap();
//! assert_eq!(entry.model()?.get("decision.threshold")?.as_scalar(), Some(0.4));
//! # Ok::<(), psyforge_core::ModelError>(())
//! ```

pub mod ballistic_accumulators;
pub mod collapsing_bounds;
pub mod ddm;
pub mod ddm_analytic;
pub mod ddm_philox;
pub mod dmc;
pub mod episodic_memory;
pub mod evc_stroop;
pub mod evc_stroop_single;
pub mod full_diffusion;
pub mod lc_gilzenrat;
pub mod lca;
pub mod leaky_diffusion;
pub mod learning_diffusion;
pub mod multirate;
pub mod necker;
pub mod nested_gating;
pub mod predator_prey;
pub mod racing_diffusion;
pub mod ssp;
pub mod stability_flexibility;
pub mod stroop_botvinick;
pub mod xor_backprop;

mod catalogue;
mod stimuli;

pub use catalogue::{Entry, all, find};
