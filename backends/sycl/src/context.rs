//! Contexts, within which devices share memory and events.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Device;
use crate::api::{Handle, Raw};
use crate::error::{Error, Result};
use crate::event::note_failure;
use crate::process::keeping_signal_handlers;

/// Devices whose queues are *related*: they may use one another's arrays and events. Clones share it.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    handle: Handle,
    devices: Vec<Device>,
    allocated: AtomicU64,
}

impl Context {
    /// A new context for some devices of one driver, such as the sub-devices of a partition.
    pub fn new(devices: &[Device]) -> Result<Context> {
        let api =
            devices.first().ok_or_else(|| Error::Invalid("a context needs a device".into()))?.handle().api;
        api.refuse_fork()?;
        let raws: Vec<Raw> = devices.iter().map(|device| device.handle().raw()).collect();
        // SAFETY: the devices are live, and the vector copies them. Both calls give something new.
        let handle = keeping_signal_handlers(|| unsafe {
            let vector = (api.DeviceVector_CreateFromArray)(raws.len(), raws.as_ptr());
            let vector = Handle::new(api, vector, api.DeviceVector_Delete, "list devices")?;
            let context = (api.Context_CreateFromDevices)(vector.raw(), note_failure, 0);
            Handle::new(api, context, api.Context_Delete, "put these devices in one context")
        })?;
        Ok(Context(Arc::new(Shared { handle, devices: devices.into(), allocated: AtomicU64::new(0) })))
    }

    /// Its devices.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.0.handle
    }

    pub(crate) fn require(&self, device: &Device) -> Result<()> {
        match self.devices().contains(device) {
            true => Ok(()),
            false => Err(Error::Invalid("the device is not one of the context's".into())),
        }
    }

    /// Counts an allocation. The runtime would grant more than there is, and the system would then end the process.
    pub(crate) fn reserve(&self, bytes: usize) -> Result<()> {
        let roots =
            self.devices().iter().map(|device| (device.parent().is_some(), device.properties().global_bytes));
        // Sub-devices share their parent's memory.
        let most = roots.fold(0, |most, (is_part, own)| if is_part { own.max(most) } else { most + own });
        let grow = |allocated: u64| allocated.checked_add(bytes as u64).filter(|&total| total <= most);
        self.0.allocated.fetch_update(Relaxed, Relaxed, grow).map(drop).map_err(|_| Error::OutOfMemory(bytes))
    }

    pub(crate) fn release(&self, bytes: usize) {
        self.0.allocated.fetch_sub(bytes as u64, Relaxed);
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Context) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.0.devices).finish()
    }
}
