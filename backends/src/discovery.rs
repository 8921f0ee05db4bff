//! Finds out which devices a machine has.

use std::path::Path;

use crate::cpu::Cpu;
use crate::{DeviceError, DeviceSpec, SyclSpec, cuda, sycl};

/// A device that psyforge knows of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its name.
    pub spec: DeviceSpec,
    /// What it is.
    pub description: String,
    /// What is missing, if it cannot be opened here.
    pub unavailable: Option<String>,
}

/// Every device of this machine. For a back end that finds none, an entry says what is missing.
pub fn devices() -> Vec<DeviceInfo> {
    let own =
        vec![(DeviceSpec::Host, "the reference interpreter".into()), (DeviceSpec::Cpu, Cpu::describe())];
    let back_ends = [
        Ok(own),
        cuda::describe_all().map_err(|missing| (DeviceSpec::Cuda(0), "an NVIDIA GPU", missing)),
        sycl::describe_all()
            .map_err(|missing| (DeviceSpec::Sycl(SyclSpec::default()), "a SYCL device", missing)),
    ];
    let mut devices = Vec::new();
    for found in back_ends {
        match found {
            Ok(found) => devices.extend(found.into_iter().map(|(spec, description)| DeviceInfo {
                spec,
                description,
                unavailable: None,
            })),
            Err((spec, what, missing)) => {
                devices.push(DeviceInfo { spec, description: what.into(), unavailable: Some(missing) })
            }
        }
    }
    devices
}

/// Takes the SYCL runtime from this Python or oneAPI prefix, and not from the usual places.
///
/// It fails if there is none there, or if the process has loaded another.
pub fn set_sycl_prefix(prefix: impl AsRef<Path>) -> Result<(), DeviceError> {
    sycl::set_prefix(prefix.as_ref()).map_err(DeviceError::InvalidOption)
}

/// If an error says what a device lacks, adds the device's name and the devices that do work.
pub(crate) fn with_alternatives(spec: DeviceSpec, error: DeviceError) -> DeviceError {
    let DeviceError::Unavailable(missing) = error else { return error };
    let working = devices().into_iter().filter(|info| info.unavailable.is_none() && info.spec != spec);
    let working: Vec<String> = working.map(|info| info.spec.to_string()).collect();
    DeviceError::Unavailable(format!(
        "device `{spec}` is unavailable: {missing}; these devices work here: {}",
        working.join(", ")
    ))
}
