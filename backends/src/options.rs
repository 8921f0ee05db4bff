//! Setting a device up.

use crate::{DeviceError, DeviceSpec};

const MOST_LANES: usize = 64;
const MOST_THREADS: usize = 4096;

/// How to use a device. None of this changes a result.
#[derive(Clone, Debug)]
pub struct DeviceOptions {
    /// The threads of `cpu`. By default, one for each core that the system, a container or SLURM allows.
    pub threads: Option<usize>,
    /// The lanes in a vector of `cpu`: a power of two up to 64. By default, chosen for each program.
    ///
    /// With more than one, `host` simulates a GPU whose sub-groups are of that size.
    pub lanes: Option<usize>,
    /// Whether a GPU may copy the buffers that all lanes read to shared memory.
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
        let (has_cpu, is_host) = (spec.members().contains(&DeviceSpec::Cpu), spec == DeviceSpec::Host);
        let threads = self.threads.filter(|&threads| !(has_cpu || is_host && threads == 1));
        let lanes = self.lanes.filter(|_| !(has_cpu || is_host));
        if let Some((name, value)) = threads.map(|n| ("threads", n)).or(lanes.map(|n| ("lanes", n))) {
            return refuse(format!("{name} = {value} applies to device `cpu`, not to `{spec}`"));
        }
        if !(self.shared_memory || spec.has_work_groups() || is_host && self.lanes > Some(1)) {
            return refuse(format!("shared memory can be switched off on a GPU, not on `{spec}`"));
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
