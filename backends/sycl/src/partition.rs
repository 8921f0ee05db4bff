//! Divides a device into sub-devices.

use std::ffi::c_int;
use std::fmt;
use std::str::FromStr;

use crate::Device;
use crate::device::take_devices;
use crate::error::{Error, Result};
use crate::process::keeping_signal_handlers;

/// How to divide a device's compute units. As text it is `equally=N`, `counts=A,B,...` or `affinity=DOMAIN`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    /// Into as many sub-devices as there is room for, with this many units in each.
    Equally(usize),
    /// Into a sub-device for each count of units.
    Counts(Vec<usize>),
    /// Into the sets of units that share some memory.
    Affinity(AffinityDomain),
}

/// What the units of a sub-device share. The numbers are those of the C interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AffinityDomain {
    /// A NUMA node.
    Numa = 1,
    /// A cache of level 4.
    L4Cache,
    /// A cache of level 3.
    L3Cache,
    /// A cache of level 2.
    L2Cache,
    /// A cache of level 1.
    L1Cache,
    /// The first of those by which the device can be divided.
    NextPartitionable,
}

/// SYCL's names, in the order of the variants.
const DOMAINS: [(AffinityDomain, &str); 6] = [
    (AffinityDomain::Numa, "numa"),
    (AffinityDomain::L4Cache, "L4_cache"),
    (AffinityDomain::L3Cache, "L3_cache"),
    (AffinityDomain::L2Cache, "L2_cache"),
    (AffinityDomain::L1Cache, "L1_cache"),
    (AffinityDomain::NextPartitionable, "next_partitionable"),
];

impl Partition {
    /// The fewest compute units that a device must have.
    fn least_units(&self) -> Result<usize> {
        let counts = match self {
            Partition::Equally(count) => std::slice::from_ref(count),
            Partition::Counts(counts) => counts,
            Partition::Affinity(_) => return Ok(1),
        };
        match counts {
            [] => Err(Error::Invalid(format!("partition `{self}` has no counts"))),
            _ if counts.contains(&0) => Err(Error::Invalid(format!("partition `{self}` has a count of 0"))),
            _ => Ok(counts.iter().fold(0, |total, &count| count.saturating_add(total))),
        }
    }
}

impl Device {
    /// The sub-devices of a partition.
    pub fn partition(&self, partition: &Partition) -> Result<Vec<Device>> {
        let (wanted, units) = (partition.least_units()?, self.properties().compute_units);
        if wanted > units {
            return Err(Error::Unsupported(format!(
                "partition `{partition}` needs {wanted} compute units, and {self} has {units}"
            )));
        }
        let (api, raw) = (self.handle().api, self.handle().raw());
        // SAFETY: the device is live, there is at least one count, and each call gives a new vector of devices.
        let parts = keeping_signal_handlers(|| unsafe {
            let vector = match partition {
                Partition::Equally(count) => (api.Device_CreateSubDevicesEqually)(raw, *count),
                Partition::Counts(counts) => {
                    (api.Device_CreateSubDevicesByCounts)(raw, counts.as_ptr(), counts.len())
                }
                Partition::Affinity(domain) => (api.Device_CreateSubDevicesByAffinity)(raw, *domain as c_int),
            };
            take_devices(api, vector, Some(self))
        });
        parts.ok().filter(|parts| !parts.is_empty()).ok_or_else(|| {
            Error::Unsupported(format!(
                "{self}, with {units} compute units, does not support partition `{partition}`"
            ))
        })
    }
}

impl FromStr for Partition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Partition> {
        let refuse = |fault: String| Error::Invalid(format!("partition `{text}`{fault}"));
        let count = |count: &str| {
            count.parse().map_err(|_| refuse(format!(": `{count}` is not a count of compute units")))
        };
        let partition = match text.split_once('=') {
            Some(("equally", units)) => Partition::Equally(count(units)?),
            Some(("counts", "")) => Partition::Counts(Vec::new()),
            Some(("counts", counts)) => {
                Partition::Counts(counts.split(',').map(count).collect::<Result<_>>()?)
            }
            Some(("affinity", wanted)) => match DOMAINS.into_iter().find(|&(_, name)| name == wanted) {
                Some((domain, _)) => Partition::Affinity(domain),
                None => {
                    let names = DOMAINS.map(|(_, name)| name).join(", ");
                    return Err(refuse(format!(" has an unknown domain; choose one of {names}")));
                }
            },
            _ => return Err(refuse(" is unknown; choose equally=N, counts=A,B or affinity=DOMAIN".into())),
        };
        partition.least_units().map(|_| partition)
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Partition::Equally(count) => write!(f, "equally={count}"),
            Partition::Counts(counts) => {
                write!(f, "counts={}", counts.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
            }
            Partition::Affinity(domain) => write!(f, "affinity={}", DOMAINS[*domain as usize - 1].1),
        }
    }
}
