//! Finds the library of NVIDIA's driver, and starts it.
//!
//! The CUDA toolkit has a *stub* of that library, for linking on machines without a driver. The stub loads like the
//! real one and then fails every call. It is often on the loader's path, sometimes even under the real one's name.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

use super::api::{Api, Fault, NO_DEVICE, STUB_LIBRARY, refuse_fork};

/// The driver version that reads PTX 8.0.
const LEAST_DRIVER: i32 = 12_000;

/// A driver always has the first name. The toolkit gives its stub the second, on Linux.
const NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

/// Where Linux distributions, NVIDIA's containers and WSL keep the driver.
const SYSTEM_FOLDERS: [&str; 7] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/nvidia/lib64",
    "/usr/lib/wsl/lib",
    "/run/opengl-driver/lib",
];

pub(super) const NO_GPU: &str = "the NVIDIA driver finds no GPU";

/// The started driver, or what is missing. A failure is not remembered, so a driver can be installed meanwhile.
pub(super) fn driver() -> Result<&'static Api, String> {
    static STARTED: OnceLock<&'static Api> = OnceLock::new();
    refuse_fork().map_err(|fault| fault.to_string())?;
    if let Some(api) = STARTED.get() {
        return Ok(api);
    }
    let mut stub = None;
    for file in candidates() {
        // SAFETY: a library of this name is NVIDIA's driver or its stub, which are made to be loaded.
        let Ok(api) = (unsafe { Library::new(&file).map(|library| Api::new(library)) }) else { continue };
        match start(api)? {
            Some(api) => return Ok(STARTED.get_or_init(|| api)),
            None => stub = Some(file),
        }
    }
    let name = NAMES[0];
    Err(match stub {
        None => format!("the NVIDIA driver's library ({name}) is not installed"),
        Some(file) => format!(
            "`{}` is only the CUDA toolkit's stub, and the NVIDIA driver's library ({name}) was not found; \
             install the driver, or add its folder to LD_LIBRARY_PATH",
            file.display()
        ),
    })
}

/// For each name, the loader's own choice and then the files that a stub of that name would hide from the loader.
fn candidates() -> Vec<PathBuf> {
    if !cfg!(target_os = "linux") {
        return NAMES.iter().map(PathBuf::from).collect();
    }
    let listed = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders: Vec<PathBuf> = env::split_paths(&listed).chain(SYSTEM_FOLDERS.map(PathBuf::from)).collect();
    let files = |name: &'static str| {
        let hidden = folders.iter().map(move |folder| folder.join(name)).filter(|file| file.is_file());
        std::iter::once(Path::new(name).into()).chain(hidden)
    };
    NAMES.iter().copied().flat_map(files).collect()
}

/// Starts a library, or gives `None` if it is a stub.
fn start(api: Api) -> Result<Option<&'static Api>, String> {
    let mut version = 0;
    // SAFETY: `version` is a valid place for the result.
    if unsafe { api.cuDriverGetVersion(&mut version) }.is_err() {
        // A driver tells its version even without a GPU, whereas a stub fails with a code that depends on its age.
        return Ok(None);
    }
    if version < LEAST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(format!("the NVIDIA driver supports CUDA {major}.{minor}, and 12.0 is needed"));
    }
    // Even a start that fails may leave threads running in the library, so it is never unloaded.
    let api = Box::leak(Box::new(api));
    match api.start() {
        Ok(()) => Ok(Some(api)),
        Err(Fault::Code(STUB_LIBRARY, _)) => Ok(None),
        Err(Fault::Code(NO_DEVICE, _)) => Err(NO_GPU.into()),
        Err(fault) => Err(fault.to_string()),
    }
}
