//! Random generators and distributions. `docs/reference/randomness.md` defines every stream.
//!
//! An [`ExactStream`] draws what NumPy draws. A [`FastStream`] has almost no state, and is for sweeps.

mod binomial;
mod box_muller;
mod distribution;
mod exact;
mod fast;
mod mt19937;
mod philox4x32;
mod philox4x64;
mod quantile;
mod state;
mod truncated;
mod ziggurat;

use psyforge_ir::{Builder, Value};

pub use distribution::beta;
pub(crate) use exact::ExactSource;
pub use exact::{Algorithm, ExactStream};
pub(crate) use fast::FastSource;
pub use fast::{Coordinates, FastStream};
pub use philox4x32::{mix_key, philox4x32};
pub use psyforge_ir::Distribution;
pub use truncated::TruncatedNormal;
pub use ziggurat::Tables;

/// Repeats a rejection sampler's `attempt` while it returns true.
///
/// A sound generator is never rejected this often. A damaged state, such as all zeros, could be
/// rejected for ever, and a short loop cannot be interrupted.
fn retry(b: &Builder, attempt: impl FnOnce() -> Value) {
    const MOST_ATTEMPTS: u32 = 256;
    let attempts = b.local("attempts", 0u32);
    b.repeat(|| {
        let rejected = attempt();
        b.update(attempts, |count| b.add(count, 1));
        b.and(rejected, b.lt(b.get(attempts), MOST_ATTEMPTS))
    });
}
