//! Builds SPIR-V for a device.

use std::ffi::{CStr, CString};
use std::fmt;
use std::sync::{Arc, Mutex};

use psyforge_ir::kernel::Signature;
use psyforge_llvm::{KERNEL_NAME, Spirv};

use crate::api::Handle;
use crate::error::{Error, Result};
use crate::{Context, Device};

/// How hard the runtime's compiler works. Results do not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// It builds several times sooner, and the code is slower.
    Quick,
    /// It optimises.
    Full,
}

impl Effort {
    /// Unless asked, a device may round quotients and roots less well than all others.
    fn options(self) -> &'static CStr {
        match self {
            Effort::Quick => c"-cl-fp32-correctly-rounded-divide-sqrt -cl-opt-disable",
            Effort::Full => c"-cl-fp32-correctly-rounded-divide-sqrt",
        }
    }
}

/// A module that has been built for one device of a context.
#[derive(Clone)]
pub struct Bundle(Arc<Shared>);

struct Shared {
    handle: Handle,
    context: Context,
    device: Device,
    signature: Signature,
}

/// The entry point of a bundle.
pub struct BuiltKernel {
    /// The runtime keeps the arguments in the kernel, so one submission at a time may have it.
    pub(crate) handle: Mutex<Handle>,
    bundle: Bundle,
    most_group_items: usize,
}

impl Bundle {
    /// Builds a module. The runtime crashes on damaged SPIR-V, so this takes only what psyforge has generated.
    pub fn build(context: &Context, device: &Device, module: &Spirv, effort: Effort) -> Result<Bundle> {
        device.handle().api.refuse_fork()?;
        context.require(device)?;
        let (properties, lanes) = (device.properties(), module.signature().lanes());
        let lacking = match () {
            () if !matches!(properties.back_end, "opencl" | "level_zero") => {
                Some("support for SPIR-V".into())
            }
            () if module.uses_f64() && !properties.has_f64 => Some("f64; use f32".into()),
            () if lanes > 1 && !properties.sub_group_sizes.contains(&lanes) => {
                Some(format!("sub-groups of {lanes}"))
            }
            () => None,
        };
        if let Some(feature) = lacking {
            return Err(Error::Unsupported(format!("{device} has no {feature}")));
        }
        let (api, bytes) = (device.handle().api, module.bytes());
        // SAFETY: the handles are live and belong together, the module is sound, and the call gives a new bundle.
        let handle = unsafe {
            let (context, device) = (context.handle().raw(), device.handle().raw());
            let options = effort.options().as_ptr();
            let bundle =
                (api.KernelBundle_CreateFromSpirv)(context, device, bytes.as_ptr(), bytes.len(), options);
            Handle::new(api, bundle, api.KernelBundle_Delete, "build a kernel")
        }?;
        let (context, device, signature) = (context.clone(), device.clone(), module.signature().clone());
        Ok(Bundle(Arc::new(Shared { handle, context, device, signature })))
    }

    /// Its entry point.
    pub fn kernel(&self) -> Result<BuiltKernel> {
        let (api, name) = (self.0.handle.api, CString::new(KERNEL_NAME).unwrap_or_default());
        // SAFETY: the bundle is live, the name ends in a nul, and the first call gives a new kernel.
        let (arguments, most_group_items, handle) = unsafe {
            let kernel = (api.KernelBundle_GetKernel)(self.0.handle.raw(), name.as_ptr());
            let kernel = Handle::new(api, kernel, api.Kernel_Delete, "find a kernel in its bundle")?;
            ((api.Kernel_GetNumArgs)(kernel.raw()), (api.Kernel_GetWorkGroupSize)(kernel.raw()), kernel)
        };
        // An argument that a launch left out would keep its value from the launch before.
        if arguments != self.0.signature.flatten().count() {
            return Err(Error::Runtime("keep all of a kernel's parameters"));
        }
        if most_group_items == 0 {
            return Err(Error::Runtime("tell the size of a kernel's work-groups"));
        }
        Ok(BuiltKernel { handle: Mutex::new(handle), bundle: self.clone(), most_group_items })
    }
}

impl BuiltKernel {
    /// What a launch must supply.
    pub fn signature(&self) -> &Signature {
        &self.bundle.0.signature
    }

    /// The largest work-group that it can run in.
    pub fn most_group_items(&self) -> usize {
        self.most_group_items
    }

    pub(crate) fn is_for(&self, context: &Context, device: &Device) -> bool {
        self.bundle.0.context == *context && self.bundle.0.device == *device
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bundle")
            .field("device", &self.0.device)
            .field("signature", &self.0.signature)
            .finish()
    }
}

impl fmt::Debug for BuiltKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BuiltKernel").field(&self.bundle).finish()
    }
}
