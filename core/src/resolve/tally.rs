//! Counts a model's parts against its limits, before their memory is taken.

use crate::error::Result;
use crate::limits;
use crate::schema::Reader;

#[derive(Default)]
pub(super) struct Tally {
    mechanisms: usize,
    ports: usize,
    units: usize,
}

impl Tally {
    pub(super) fn mechanism(&mut self, mechanism: &Reader) -> Result<()> {
        count(&mut self.mechanisms, 1, limits::MECHANISMS, "mechanisms", mechanism)
    }

    pub(super) fn ports(&mut self, ports: usize, owner: &Reader) -> Result<()> {
        count(&mut self.ports, ports, limits::PORTS, "ports", owner)
    }

    pub(super) fn units(&mut self, units: usize, holder: &Reader) -> Result<()> {
        count(&mut self.units, units, limits::MODEL_UNITS, "units in all its ports and functions", holder)
    }
}

fn count(total: &mut usize, more: usize, limit: usize, what: &str, place: &Reader) -> Result<()> {
    *total += more;
    if *total > limit { Err(place.error(format!("a model holds at most {limit} {what}"))) } else { Ok(()) }
}
