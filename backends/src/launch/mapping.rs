//! Chooses what does the work on a program's wide layers, from their shapes, the number of items and the device.
//!
//! Each mapping gets a rough estimate of its time, and the least wins. The estimates only have to be right where mappings
//! differ by much, and the choice changes no result.

use psyforge_ir::passes::{Cooperation, Mapping, Work};

use crate::Parallelism;

/// As much of a device as the choice depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Machine {
    Processor(Processor),
    Gpu(Gpu),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Processor {
    pub threads: usize,
    pub vector_bytes: u32,
    /// The lanes of a group, if they are not the compiler's to choose.
    pub lanes: Option<usize>,
    /// How it puts the units of one item in its vectors.
    pub across_units: Mapping,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gpu {
    pub multiprocessors: u32,
    /// The work items of a sub-group.
    pub lanes: u32,
    /// The most work items in a work-group, a power of two, and its most local memory.
    pub group_items: u32,
    pub local_bytes: u32,
    /// Whether its sub-groups are of neighbouring work items, as a tile of items needs.
    pub has_tiles: bool,
    /// Whether all its work-groups can meet at a barrier.
    pub has_grid_barrier: bool,
}

/// Three quarters of a processor's 16 registers, with two for each sum.
const PROCESSOR_SUMS: u32 = 6;
const GPU_SUMS: u32 = 16;
/// About a core's first and second caches.
const CACHE_BYTES: [usize; 2] = [32 << 10, 512 << 10];
/// What a multiprocessor does in a cycle, allowing for stalls; the work items that it holds; and its cache.
const OPERATIONS_PER_CYCLE: f64 = 100.0;
const RESIDENT_ITEMS: u32 = 1024;
const GPU_CACHE_BYTES: usize = 96 << 10;
/// The cycles from one operation of a work item to the next that needs it, and those of a barrier in a work-group and in the grid.
const LATENCY: f64 = 6.0;
const BARRIER_CYCLES: [f64; 2] = [150.0, 4000.0];
/// How much more an operation costs if it must fetch a number from beyond a multiprocessor.
const FETCH_COST: f64 = 7.0;

impl Machine {
    /// The mapping of a program whose items each take a lane.
    pub(crate) fn lane(self) -> Mapping {
        Mapping::Lane { sums: if matches!(self, Machine::Gpu(_)) { GPU_SUMS } else { PROCESSOR_SUMS } }
    }

    /// The parallelism for about so many items. Their number no longer changes the choice once they fill the device many times.
    pub(crate) fn parallelism_for(self, items: u64) -> Parallelism {
        let many = match self {
            Machine::Processor(processor) => 64 * processor.threads as u64,
            Machine::Gpu(gpu) => u64::from(gpu.multiprocessors * gpu.group_items),
        };
        if items < many { Parallelism::Few(1 << items.max(1).ilog2()) } else { Parallelism::Items }
    }

    pub(crate) fn without_local_memory(mut self) -> Machine {
        match &mut self {
            Machine::Gpu(Gpu { local_bytes, .. })
            | Machine::Processor(Processor {
                across_units: Mapping::Members(Cooperation { local_bytes, .. }),
                ..
            }) => *local_bytes = 0,
            Machine::Processor(_) => {}
        }
        self
    }

    /// The mapping of a program that runs one item at a time, in one lane, and has maps that take the lanes.
    pub(crate) fn alone(self) -> Mapping {
        match self {
            Machine::Processor(Processor { across_units: vectors @ Mapping::Vectors { .. }, .. }) => vectors,
            _ => self.lane(),
        }
    }

    /// The fastest mapping for launches of so many items, or of very many.
    pub(crate) fn choose(self, work: &Work, items: Option<u32>) -> Mapping {
        let items = f64::from(items.unwrap_or(1 << 24));
        let candidates = match self {
            Machine::Processor(Processor { lanes: Some(1), across_units, .. }) => return across_units,
            Machine::Processor(Processor { lanes: Some(_), .. }) if items > 1.0 => return self.lane(),
            Machine::Processor(processor) => {
                vec![
                    (self.lane(), processor.in_lanes(work, items)),
                    (processor.across_units, processor.on_cores(work, items)),
                ]
            }
            Machine::Gpu(gpu) => {
                let shared = gpu
                    .cooperations(work, items)
                    .map(|own| (Mapping::Members(own), gpu.in_cooperation(own, work, items)));
                std::iter::once((self.lane(), gpu.in_lanes(work, items))).chain(shared).collect()
            }
        };
        candidates.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(self.lane(), |(mapping, _)| mapping)
    }
}

/// Times are in vector operations.
impl Processor {
    fn vector_len(self, work: &Work) -> f64 {
        f64::from(self.vector_bytes) / work.real_bytes as f64
    }

    fn in_lanes(self, work: &Work, items: f64) -> f64 {
        let lanes = 2.0 * self.vector_len(work);
        let spill =
            if work.own_bytes * lanes as usize > CACHE_BYTES[1] || work.has_batch { 3.0 } else { 1.0 };
        let group =
            2.0 * (work.serial + work.shared_terms + spill * (work.elementwise + 2.0 * work.own_terms));
        (items / lanes / self.threads as f64).ceil() * group
    }

    fn on_cores(self, work: &Work, items: f64) -> f64 {
        // Each weight serves one item, so a product goes as fast as its weights arrive.
        let missed_caches = CACHE_BYTES.iter().filter(|&&bytes| work.shared_bytes > bytes).count() as f64;
        // A vector of NEON's 16 bytes waits for half as much.
        let fetch = 2.0 + missed_caches * f64::from(self.vector_bytes.min(32)) / 16.0;
        let vectors = (1.2 * work.elementwise + 2.0 * work.own_terms + fetch * work.shared_terms)
            / self.vector_len(work);
        (items / self.threads as f64).ceil()
            * (work.serial + vectors + work.transposed_terms + 10.0 * work.phases)
    }
}

/// Times are in cycles.
impl Gpu {
    /// An NVIDIA H100 or H200.
    pub(crate) const HOPPER: Gpu = Gpu {
        multiprocessors: 132,
        lanes: 32,
        group_items: 1024,
        local_bytes: 227 << 10,
        has_tiles: true,
        has_grid_barrier: true,
    };

    /// A work-group for each item, a work-group for a tile of items, and the whole grid for one item at a time.
    fn cooperations(self, work: &Work, items: f64) -> impl Iterator<Item = Cooperation> {
        let [sums, rounds] = work.widest;
        let most = |wanted: u32, least: u32, most: u32| wanted.next_power_of_two().max(least).min(most);
        // A work-group that has a multiprocessor to itself must fill it.
        let is_alone =
            items <= f64::from(self.multiprocessors) || 2 * work.own_bytes > self.local_bytes as usize;
        let wanted = if sums > 0 { sums } else { rounds / 2 }.max(rounds / if is_alone { 4 } else { 128 });
        let group = Cooperation {
            lanes: 1,
            members: most(wanted, self.lanes, self.group_items / 2),
            work_groups: 1,
            local_bytes: self.local_bytes,
        };
        // Two tiles on a multiprocessor hide each other's waits, if there are two and each has room for its widest array.
        let (half, widest) = (self.local_bytes / 2 - self.local_bytes / 64, rounds.max(sums));
        let tile_is_alone = items <= f64::from(self.multiprocessors * self.lanes)
            || widest.saturating_mul(self.lanes * work.real_bytes as u32) > half;
        let tile = Cooperation {
            lanes: self.lanes,
            members: most(
                widest / if tile_is_alone { 16 } else { 32 },
                2,
                self.group_items / self.lanes / if tile_is_alone { 2 } else { 4 },
            ),
            local_bytes: if tile_is_alone { self.local_bytes } else { half },
            ..group
        };
        let work_groups = 1 << self.multiprocessors.ilog2();
        let grid = Cooperation {
            lanes: 1,
            members: work_groups * self.group_items / 4,
            work_groups,
            local_bytes: 0,
        };
        let has_room =
            work.own_terms == 0.0 || work.own_bytes * self.lanes as usize <= tile.local_bytes as usize;
        let has_tile = self.has_tiles && has_room && !work.has_batch && self.group_items >= 8 * self.lanes;
        [Some(group), has_tile.then_some(tile), (self.has_grid_barrier && work_groups > 1).then_some(grid)]
            .into_iter()
            .flatten()
    }

    fn in_lanes(self, work: &Work, items: f64) -> f64 {
        let own = if work.own_terms > 0.0 { FETCH_COST } else { 2.0 };
        let operations = work.serial + own * (work.elementwise + work.own_terms) + 2.5 * work.shared_terms;
        self.time(
            items / f64::from(self.lanes),
            f64::from(RESIDENT_ITEMS / self.lanes),
            LATENCY * operations,
            f64::from(self.lanes) * operations,
        )
    }

    fn in_cooperation(self, cooperation: Cooperation, work: &Work, items: f64) -> f64 {
        let (lanes, members) = (f64::from(cooperation.lanes), f64::from(cooperation.members));
        let (is_grid, bytes) = (cooperation.work_groups > 1, work.own_bytes * cooperation.lanes as usize);
        let own =
            if bytes > cooperation.local_bytes as usize && work.own_terms > 0.0 { FETCH_COST } else { 1.0 };
        let shared = match cooperation.lanes {
            1 if work.shared_bytes > GPU_CACHE_BYTES && !work.has_batch => FETCH_COST,
            1 => 2.5,
            _ => 1.4,
        };
        let shared_out =
            own.sqrt() * work.elementwise + own.max(2.5) * work.own_terms + shared * work.shared_terms;
        let waiting =
            LATENCY * (work.serial + work.chained_terms) + BARRIER_CYCLES[usize::from(is_grid)] * work.phases;
        if is_grid {
            return items
                * (2.0 * waiting + shared_out / OPERATIONS_PER_CYCLE / f64::from(cooperation.work_groups));
        }
        let by_memory =
            (self.local_bytes as usize / bytes.min(cooperation.local_bytes as usize).max(1)).max(1) as u32;
        let resident = f64::from((RESIDENT_ITEMS / cooperation.group_items()).min(by_memory));
        let operations =
            f64::from(self.lanes) * (work.serial + members * lanes * work.phases / 4.0) + lanes * shared_out;
        self.time(items / lanes, resident, waiting + 2.0 * shared_out / members, operations)
    }

    /// The time for groups of work items, of which a multiprocessor holds `resident`. Alone, each takes `latency`.
    fn time(self, groups: f64, resident: f64, latency: f64, operations: f64) -> f64 {
        let each = (groups / f64::from(self.multiprocessors)).ceil();
        ((each / resident).ceil() * latency).max(each * operations / OPERATIONS_PER_CYCLE)
    }
}

/// A mapping in words, for a program whose groups have so many lanes.
pub(crate) fn describe(mapping: Mapping, lanes: usize) -> String {
    match mapping {
        Mapping::Lane { .. } if lanes == 1 => "each simulation runs in scalar code".into(),
        Mapping::Lane { .. } => format!("each simulation takes one lane of a group of {lanes}"),
        Mapping::Vectors { .. } => "each simulation takes a core, whose vectors work across units".into(),
        Mapping::Members(Cooperation { lanes: 1, members, work_groups: 1, .. }) => {
            format!("each simulation takes a work-group, whose {members} work items share its units")
        }
        Mapping::Members(Cooperation { lanes, members, work_groups: 1, .. }) => {
            format!("a work-group takes a tile of {lanes} simulations, with {members} work items for each")
        }
        Mapping::Members(Cooperation { members, .. }) => {
            format!("each simulation takes the whole device, whose {members} work items share its units")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wide_layer_is_spread_over_vectors_of_any_length() {
        for (bytes, units) in [16, 32, 64].into_iter().flat_map(|bytes| [(bytes, 100), (bytes, 2000)]) {
            let work = Work {
                elementwise: f64::from(50 * units),
                shared_terms: f64::from(units * units),
                phases: 3.0,
                shared_bytes: 8 * (units * units) as usize,
                own_bytes: 24 * units as usize,
                real_bytes: 8,
                ..Work::default()
            };
            let across_units = Mapping::Vectors { bytes, registers: 32 };
            let processor = Processor { threads: 1, vector_bytes: bytes, lanes: None, across_units };
            let chosen = Machine::Processor(processor).choose(&work, Some(1));
            assert!(matches!(chosen, Mapping::Vectors { .. }), "{units} units in {bytes} bytes");
        }
    }
}
