//! Keeps the latest kernels that a SYCL device has built, since each takes it up to some seconds.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use psyforge_llvm::Spirv;
use psyforge_sycl::{BuiltKernel, Bundle, Context, Device, Effort, Error};

/// The least recently used kernel goes when there are more.
const MOST_KERNELS: usize = 32;

/// A context for one device, and what has been built in it.
pub(crate) struct Builds {
    pub context: Context,
    recent: Mutex<VecDeque<(Spirv, Effort, Arc<BuiltKernel>)>>,
}

impl Builds {
    /// The builds of a device, which the whole process shares. A sub-device is new each time, and so are its builds.
    pub(crate) fn of(device: &Device) -> Result<Arc<Builds>, Error> {
        static ALL: Mutex<Vec<Arc<Builds>>> = Mutex::new(Vec::new());
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(builds) = all.iter().find(|builds| builds.context.devices()[0] == *device) {
            return Ok(builds.clone());
        }
        let builds = Arc::new(Builds {
            context: Context::new(std::slice::from_ref(device))?,
            recent: Mutex::default(),
        });
        all.extend(device.parent().is_none().then(|| builds.clone()));
        Ok(builds)
    }

    /// The lock is held while building, so that threads that want one kernel build it once.
    pub(crate) fn kernel(&self, module: &Spirv, effort: Effort) -> Result<Arc<BuiltKernel>, Error> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let place = recent.iter().position(|(built, how, _)| *how == effort && built == module);
        let kernel = match place.and_then(|place| recent.remove(place)) {
            Some((.., kernel)) => kernel,
            None => {
                Arc::new(Bundle::build(&self.context, &self.context.devices()[0], module, effort)?.kernel()?)
            }
        };
        recent.truncate(MOST_KERNELS - 1);
        recent.push_front((module.clone(), effort, kernel.clone()));
        Ok(kernel)
    }
}
