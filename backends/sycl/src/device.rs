//! Devices, and the filters that select them.

use std::ffi::{CString, c_int};
use std::fmt;
use std::sync::Arc;

use crate::Usm;
use crate::api::{Api, Handle, Raw};
use crate::error::{Error, Result};
use crate::runtime::api;

const ALL_KINDS: c_int = 63;
const ALL_BACK_ENDS: c_int = 31 << 16;
const BACK_ENDS: [(c_int, &str); 4] =
    [(1 << 16, "cuda"), (1 << 17, "level_zero"), (1 << 18, "opencl"), (1 << 19, "hip")];
const ASPECT_F64: c_int = 6;
const ASPECT_DEVICE_USM: c_int = 12;
const ASPECT_HOST_USM: c_int = 13;
const ASPECT_SHARED_USM: c_int = 14;

/// The sorts of device that a filter tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A processor.
    Cpu,
    /// A GPU.
    Gpu,
    /// Any other.
    Accelerator,
}

/// What a device is, and what it has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// What its maker calls it.
    pub name: String,
    /// The version of its driver.
    pub driver: String,
    /// How the runtime reaches it, as a filter spells that: `opencl` or `level_zero`, for instance.
    pub back_end: &'static str,
    /// Its sort.
    pub kind: DeviceKind,
    /// What a partition shares out. On a processor these are its threads.
    pub compute_units: usize,
    /// Whether it computes in `f64`.
    pub has_f64: bool,
    /// The size of its memory.
    pub global_bytes: u64,
    /// The most that one allocation may take.
    pub allocation_bytes: u64,
    /// The local memory of one work-group.
    pub local_bytes: u64,
    /// The sizes of sub-group that a kernel may ask for.
    pub sub_group_sizes: Vec<usize>,
}

/// A device or a sub-device. Clones share it. It prints as the filter that selects it or its root.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    handle: Handle,
    properties: Properties,
    parent: Option<Device>,
}

impl Device {
    /// Every device that the runtime finds.
    pub fn all() -> Result<Vec<Device>> {
        list(api()?)
    }

    /// The device that the runtime thinks best.
    pub fn preferred() -> Result<Device> {
        let api = api()?;
        // SAFETY: the call gives a new selector.
        let selector = unsafe {
            Handle::new(api, (api.DefaultSelector_Create)(), api.DeviceSelector_Delete, "make a selector")
        };
        Device::chosen_by(&selector?)?.ok_or_else(|| Error::Missing(what_there_is(api)))
    }

    /// The device that a filter such as `opencl:cpu:0` selects. Any of the three parts may be left out, and
    /// commas separate alternatives.
    pub fn select(filter: &str) -> Result<Device> {
        let malformed = || {
            Error::Invalid(format!(
                "`{filter}` is not a SYCL filter; write BACKEND:TYPE:NUMBER or any part of that, as in `opencl:cpu:0` or `gpu`"
            ))
        };
        let text = CString::new(filter).ok().filter(|text| !text.is_empty()).ok_or_else(malformed)?;
        let api = api()?;
        // SAFETY: the text ends in a nul, and the call gives a new selector.
        let selector = unsafe {
            Handle::new(
                api,
                (api.FilterSelector_Create)(text.as_ptr()),
                api.DeviceSelector_Delete,
                "read a filter",
            )
        };
        Device::chosen_by(&selector.map_err(|_| malformed())?)?.ok_or_else(|| {
            Error::Missing(format!("nothing matches the filter `{filter}`; {}", what_there_is(api)))
        })
    }

    /// Gives `None` if no device matches.
    fn chosen_by(selector: &Handle) -> Result<Option<Device>> {
        // SAFETY: the selector is live, and the call gives a new device.
        unsafe {
            let raw = (selector.api.Device_CreateFromSelector)(selector.raw());
            (!raw.is_null()).then(|| Device::new(selector.api, raw, None)).transpose()
        }
    }

    /// # Safety
    ///
    /// `raw` must be null, or a device that has no other owner.
    unsafe fn new(api: &'static Api, raw: Raw, parent: Option<Device>) -> Result<Device> {
        // SAFETY: the caller vouches for it.
        let handle = unsafe { Handle::new(api, raw, api.Device_Delete, "open a device") }?;
        let properties = query(&handle).ok_or(Error::Runtime("describe a device"))?;
        Ok(Device(Arc::new(Shared { properties, handle, parent })))
    }

    /// What it is, and what it has.
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// The device that it is a part of, if it is a sub-device.
    pub fn parent(&self) -> Option<&Device> {
        self.0.parent.as_ref()
    }

    pub(crate) fn has_memory(&self, usm: Usm) -> bool {
        let aspect = match usm {
            Usm::Device => ASPECT_DEVICE_USM,
            Usm::Shared => ASPECT_SHARED_USM,
            Usm::Host => ASPECT_HOST_USM,
        };
        // SAFETY: the device is live.
        unsafe { (self.handle().api.Device_HasAspect)(self.handle().raw(), aspect) }
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.0.handle
    }
}

pub(crate) fn list(api: &'static Api) -> Result<Vec<Device>> {
    // SAFETY: the call gives a new vector of devices.
    unsafe { take_devices(api, (api.DeviceMgr_GetDevices)(ALL_BACK_ENDS | ALL_KINDS), None) }
}

/// # Safety
///
/// `vector` must be null, or a vector of devices that has no other owner.
pub(crate) unsafe fn take_devices(
    api: &'static Api,
    vector: Raw,
    parent: Option<&Device>,
) -> Result<Vec<Device>> {
    // SAFETY: the caller vouches for the vector. Each index is within it, and gives a new device.
    unsafe {
        let vector = Handle::new(api, vector, api.DeviceVector_Delete, "list devices")?;
        let device = |index| Device::new(api, (api.DeviceVector_GetAt)(vector.raw(), index), parent.cloned());
        (0..(api.DeviceVector_Size)(vector.raw())).map(device).collect()
    }
}

fn what_there_is(api: &'static Api) -> String {
    let names: Vec<String> = list(api).iter().flatten().map(Device::to_string).collect();
    match std::env::var("ONEAPI_DEVICE_SELECTOR") {
        _ if !names.is_empty() => format!("the SYCL runtime finds {}", names.join(", ")),
        Ok(selector) => {
            format!("the SYCL runtime finds no device, with ONEAPI_DEVICE_SELECTOR set to `{selector}`")
        }
        Err(_) => "the SYCL runtime finds no device; `pip install intel-opencl-rt` adds the processor".into(),
    }
}

/// Gives `None` if a query fails, which dpctl shows only by answering null or 0.
fn query(device: &Handle) -> Option<Properties> {
    let (api, raw) = (device.api, device.raw());
    // SAFETY: the device is live. The strings and the array are new, and each is freed once after it is copied.
    unsafe {
        let (mut count, mut sub_group_sizes) = (0, Vec::new());
        let sizes = (api.Device_GetSubGroupSizes)(raw, &mut count);
        if !sizes.is_null() {
            sub_group_sizes.extend(std::slice::from_raw_parts(sizes, count));
            (api.Size_t_Array_Delete)(sizes);
        }
        let back_end = BACK_ENDS.into_iter().find(|&(code, _)| code == (api.Device_GetBackend)(raw));
        let properties = Properties {
            name: api.take_string((api.Device_GetName)(raw))?,
            driver: api.take_string((api.Device_GetDriverVersion)(raw))?,
            back_end: back_end.map_or("unknown", |(_, name)| name),
            kind: match (api.Device_GetDeviceType)(raw) {
                0 => return None,
                4 => DeviceKind::Cpu,
                16 => DeviceKind::Gpu,
                _ => DeviceKind::Accelerator,
            },
            compute_units: (api.Device_GetMaxComputeUnits)(raw) as usize,
            has_f64: (api.Device_HasAspect)(raw, ASPECT_F64),
            global_bytes: (api.Device_GetGlobalMemSize)(raw),
            allocation_bytes: (api.Device_GetMaxMemAllocSize)(raw),
            local_bytes: (api.Device_GetLocalMemSize)(raw),
            sub_group_sizes,
        };
        let Properties { compute_units, global_bytes, allocation_bytes, local_bytes, kind, .. } = properties;
        // Only a special-purpose device may truly have no local memory.
        let lacks_local = local_bytes == 0 && kind != DeviceKind::Accelerator;
        (compute_units > 0 && global_bytes > 0 && allocation_bytes > 0 && !lacks_local).then_some(properties)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        // SAFETY: both devices are live.
        unsafe { (self.handle().api.Device_AreEq)(self.handle().raw(), other.handle().raw()) }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parent) = self.parent() {
            return parent.fmt(f);
        }
        let kind = match self.properties().kind {
            DeviceKind::Cpu => "cpu",
            DeviceKind::Gpu => "gpu",
            DeviceKind::Accelerator => "accelerator",
        };
        // SAFETY: the device is live.
        let number = unsafe { (self.handle().api.DeviceMgr_GetRelativeId)(self.handle().raw()) };
        write!(f, "{}:{kind}:{number}", self.properties().back_end)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(self.properties()).finish()
    }
}
