//! The lowering of a controller's search.

mod costs;
mod features;
mod samples;
mod search;
mod seeds;

use psyforge_core::graph::Search;

pub(crate) use search::{findings, search};
pub(crate) use seeds::initialize;

use crate::storage::Declarations;

pub(crate) fn declare_state(search: &Search, mut state: Declarations) {
    samples::declare_state(search, &mut state);
    seeds::declare_state(search, &mut state);
}
