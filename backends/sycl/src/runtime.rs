//! Loads the runtime, once in a process.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use libloading::Library;

use crate::api::Api;
use crate::device::list;
use crate::error::{Error, Result};
use crate::installation::Installation;
use crate::process::keeping_signal_handlers;

/// Tells OpenCL's loader of drivers that the system does not list.
const EXTRA_DRIVERS: &str = "OCL_ICD_FILENAMES";

static STATE: Mutex<State> = Mutex::new(State::Unloaded { prefix: None });

enum State {
    Unloaded { prefix: Option<PathBuf> },
    Loaded { api: &'static Api, prefix: PathBuf },
}

/// Chooses the prefix that holds dpctl, in place of [`PREFIX_VARIABLE`](crate::PREFIX_VARIABLE) and the usual places.
///
/// A process can load only one runtime, so this fails if it has loaded another.
pub fn set_prefix(prefix: &Path) -> Result<()> {
    let wanted = Installation::find(Some(prefix))?.prefix;
    match &mut *STATE.lock().unwrap_or_else(PoisonError::into_inner) {
        State::Unloaded { prefix } => *prefix = Some(wanted),
        State::Loaded { prefix, .. } if *prefix == wanted => {}
        State::Loaded { prefix, .. } => {
            return Err(Error::Invalid(format!(
                "the SYCL runtime under `{}` is loaded already",
                prefix.display()
            )));
        }
    }
    Ok(())
}

/// The loaded interface. A failure is not remembered, so a runtime can be installed meanwhile.
pub(crate) fn api() -> Result<&'static Api> {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    match &*state {
        State::Loaded { api, .. } => api.refuse_fork().map(|()| *api),
        State::Unloaded { prefix } => {
            let installation = Installation::find(prefix.as_deref())?;
            let api = keeping_signal_handlers(|| load(&installation))?;
            *state = State::Loaded { api, prefix: installation.prefix };
            Ok(api)
        }
    }
}

fn load(installation: &Installation) -> Result<&'static Api> {
    let broken = |reason: String| {
        Error::Missing(format!(
            "the SYCL runtime under `{}` is incomplete: {reason}",
            installation.prefix.display()
        ))
    };
    let open = |file: &Path| -> Result<&'static Library> {
        // SAFETY: the user installed these libraries to be loaded. They start threads, so none is ever unloaded.
        let library = unsafe { Library::new(file) };
        Ok(Box::leak(Box::new(library.map_err(|error| broken(root_cause(&error)))?)))
    };
    // OpenCL's loader could not find what the driver depends on, were that not loaded already.
    installation.cpu_runtime.as_deref().map(open).transpose()?;
    // SAFETY: this is the file that dpctl installs, and its version has been checked.
    let api = unsafe { Api::resolve(open(&installation.interface())?) };
    let api = Box::leak(Box::new(api.map_err(|symbol| broken(format!("its dpctl lacks {symbol}")))?));

    // The wheel registers its driver under a path that does not exist. The loader reads this variable just once.
    if let Some(driver) = installation.cpu_runtime.as_ref().filter(|_| env::var_os(EXTRA_DRIVERS).is_none()) {
        // SAFETY: Rust's own readers take a lock. One in C, on another thread at this very moment, could be
        // misled, which cannot be ruled out; but the loader can be told in no other way.
        unsafe { env::set_var(EXTRA_DRIVERS, driver) };
        _ = list(api);
        // SAFETY: as above.
        unsafe { env::remove_var(EXTRA_DRIVERS) };
    }
    Ok(api)
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
