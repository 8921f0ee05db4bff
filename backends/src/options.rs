//! Choosing a device and setting it up.

use std::fmt;
use std::str::FromStr;

use crate::DeviceError;

const MOST_LANES: usize = 64;
const MOST_THREADS: usize = 4096;

/// The name of a device: `host`, `cpu`, `cuda` or `cuda:N`.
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
}

impl FromStr for DeviceSpec {
    type Err = DeviceError;

    fn from_str(name: &str) -> Result<DeviceSpec, DeviceError> {
        const CHOICES: &str = "host, cpu, cuda or cuda:N";
        let (kind, detail) = name.split_once(':').map_or((name, None), |(kind, rest)| (kind, Some(rest)));
        match (kind, detail) {
            ("host", None) => Ok(DeviceSpec::Host),
            ("cpu", None) => Ok(DeviceSpec::Cpu),
            ("cuda", None) => Ok(DeviceSpec::Cuda(0)),
            ("cuda", Some(number)) => number.parse().map(DeviceSpec::Cuda).map_err(|_| {
                DeviceError::InvalidOption(format!("device `{name}`: a GPU's number must follow `cuda:`"))
            }),
            ("sycl", _) => Err(DeviceError::Unavailable(format!(
                "device `{name}`: this version has no SYCL back end; choose {CHOICES}"
            ))),
            _ => Err(DeviceError::InvalidOption(format!("unknown device `{name}`; choose {CHOICES}"))),
        }
    }
}

impl fmt::Display for DeviceSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DeviceSpec::Host => f.pad("host"),
            DeviceSpec::Cpu => f.pad("cpu"),
            DeviceSpec::Cuda(0) => f.pad("cuda"),
            DeviceSpec::Cuda(number) => f.pad(&format!("cuda:{number}")),
        }
    }
}

/// How to use a device. None of this changes a result.
#[derive(Clone, Debug)]
pub struct DeviceOptions {
    /// The threads of `cpu`. By default, one for each core.
    pub threads: Option<usize>,
    /// The lanes in a vector of `cpu`: a power of two up to 64. By default, chosen for each program.
    pub lanes: Option<usize>,
    /// Whether a GPU may stage the buffers that all lanes read in shared memory.
    pub shared_memory: bool,
    /// The most bytes that the frames of all lanes in flight may take.
    pub lane_memory: usize,
}

impl Default for DeviceOptions {
    fn default() -> DeviceOptions {
        DeviceOptions { threads: None, lanes: None, shared_memory: true, lane_memory: 1 << 30 }
    }
}

impl DeviceOptions {
    /// Refuses what the device cannot honour.
    pub(crate) fn check(&self, spec: DeviceSpec) -> Result<(), DeviceError> {
        let refuse = |message: String| Err(DeviceError::InvalidOption(message));
        for (name, value) in [("threads", self.threads), ("lanes", self.lanes)] {
            match (spec, value) {
                (_, None) | (DeviceSpec::Cpu, _) | (DeviceSpec::Host, Some(1)) => {}
                (_, Some(value)) => {
                    return refuse(format!("{name} = {value} applies to device `cpu`, not to `{spec}`"));
                }
            }
        }
        match (self.threads, self.lanes) {
            (Some(threads), _) if !(1..=MOST_THREADS).contains(&threads) => {
                refuse(format!("threads must be from 1 to {MOST_THREADS}, not {threads}"))
            }
            (_, Some(lanes)) if !lanes.is_power_of_two() || lanes > MOST_LANES => {
                refuse(format!("lanes must be a power of two from 1 to {MOST_LANES}, not {lanes}"))
            }
            _ => Ok(()),
        }
    }
}
