//! The names of devices.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{DeviceError, sycl};

const CHOICES: &str = "host, cpu, cuda[:N] or sycl[:FILTER][/PARTITION], or several joined by +";

/// The name of a device, which [`parse`](str::parse) reads.
///
/// | Text | Device |
/// | --- | --- |
/// | `host`, `cpu` | The interpreter, and this processor |
/// | `cuda`, `cuda:1` | An NVIDIA GPU |
/// | `sycl`, `sycl:opencl:cpu:0` | The runtime's choice of SYCL device, or the one that a filter selects |
/// | `sycl:cpu/equally=4` | All the sub-devices of a partition; also `counts=2,6` and `affinity=numa` |
/// | `cuda:0+cuda:1+cpu` | All of these |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceSpec {
    /// The reference interpreter.
    Host,
    /// Machine code for this processor, on its vectors and cores.
    #[default]
    Cpu,
    /// The NVIDIA GPU with this number.
    Cuda(usize),
    /// A SYCL device, or its sub-devices.
    Sycl(SyclSpec),
    /// Devices that share out the work.
    Several(DeviceList),
}

/// Which SYCL device, and how it is divided. The default is the runtime's choice, undivided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SyclSpec {
    pub(crate) filter: Option<&'static str>,
    pub(crate) partition: Option<&'static str>,
}

/// The names of two or more devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceList(&'static str);

impl DeviceSpec {
    /// The devices that it names: those of a list, or else itself.
    pub fn members(self) -> Vec<DeviceSpec> {
        match self {
            DeviceSpec::Several(DeviceList(names)) => names.split('+').flat_map(str::parse).collect(),
            single => vec![single],
        }
    }

    /// Whether it runs kernels as a GPU does, in work-groups with local memory. Of a list, whether any does.
    pub fn has_work_groups(self) -> bool {
        self.members().into_iter().any(|member| matches!(member, DeviceSpec::Cuda(_) | DeviceSpec::Sycl(_)))
    }
}

/// Keeps one copy of each text for good, so that a name can be `Copy`.
pub(crate) fn intern(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = texts.get(text).copied().unwrap_or_else(|| String::from(text).leak());
    texts.insert(kept);
    kept
}

impl FromStr for DeviceSpec {
    type Err = DeviceError;

    fn from_str(name: &str) -> Result<DeviceSpec, DeviceError> {
        if name.contains('+') {
            let member = |member: &str| match member {
                "" => Err(DeviceError::InvalidOption(format!(
                    "device `{name}`: a name must stand on each side of +"
                ))),
                _ => Ok(member.parse::<DeviceSpec>()?.to_string()),
            };
            let members: Vec<String> = name.split('+').map(member).collect::<Result<_, _>>()?;
            return Ok(DeviceSpec::Several(DeviceList(intern(&members.join("+")))));
        }
        let refuse =
            |fault: &dyn fmt::Display| DeviceError::InvalidOption(format!("device `{name}`: {fault}"));
        let split = |text, mark| str::split_once(text, mark).map_or((text, None), |(a, b)| (a, Some(b)));
        let (whole, partition) = split(name, '/');
        match (split(whole, ':'), partition) {
            (("host", None), None) => Ok(DeviceSpec::Host),
            (("cpu", None), None) => Ok(DeviceSpec::Cpu),
            (("cuda", None), None) => Ok(DeviceSpec::Cuda(0)),
            (("cuda", Some(number)), None) => number
                .parse()
                .map(DeviceSpec::Cuda)
                .map_err(|_| refuse(&"a GPU's number must follow `cuda:`")),
            (("sycl", Some("")), _) => Err(refuse(&"a filter such as `opencl:cpu:0` must follow `sycl:`")),
            (("sycl", filter), partition) => {
                let partition =
                    partition.map(sycl::check_partition).transpose().map_err(|error| refuse(&error))?;
                let partition = partition.map(|partition| intern(&partition));
                Ok(DeviceSpec::Sycl(SyclSpec { filter: filter.map(intern), partition }))
            }
            (("host" | "cpu" | "cuda", _), Some(_)) => Err(refuse(&"only a SYCL device can be partitioned")),
            _ => Err(DeviceError::InvalidOption(format!("unknown device `{name}`; choose {CHOICES}"))),
        }
    }
}

impl fmt::Display for DeviceSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            DeviceSpec::Host => f.pad("host"),
            DeviceSpec::Cpu => f.pad("cpu"),
            DeviceSpec::Cuda(0) => f.pad("cuda"),
            DeviceSpec::Cuda(number) => f.pad(&format!("cuda:{number}")),
            DeviceSpec::Sycl(SyclSpec { filter, partition }) => {
                let after =
                    |mark, part: Option<&str>| part.map_or(String::new(), |part| format!("{mark}{part}"));
                f.pad(&format!("sycl{}{}", after(':', filter), after('/', partition)))
            }
            DeviceSpec::Several(DeviceList(names)) => f.pad(names),
        }
    }
}

impl Serialize for DeviceSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for DeviceSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<DeviceSpec, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
