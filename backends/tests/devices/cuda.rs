//! Which CUDA library is loaded, and what a forked child may do. Mock libraries stand in for the driver.

use std::ffi::OsString;
use std::path::Path;

use psyforge_backends::{Device, DeviceError, DeviceInfo, DeviceOptions, DeviceSpec, Parallelism, devices};
use psyforge_ir::{Access, Builder};

use crate::harness::{carry_on, cpu, gpu, in_own_process, in_own_process_with, words};
use crate::mocks::{build_library, in_fork};

/// A mock's file, and the compiler's options for it.
type Mock = (&'static str, &'static [&'static str]);

const DRIVER: Mock = ("libcuda.so.1", &[]);
const STUB: &[&str] = &["-DSTUB=34"];

/// Runs a test with each mock in a folder of its own, and those folders in order on the loader's path.
fn with_libraries(mocks: &[Mock], test: impl FnOnce()) {
    let prepare = |root: &Path| -> Vec<(&str, OsString)> {
        let build = |(number, (name, options)): (usize, &Mock)| {
            let folder = root.join(number.to_string());
            // The toolkit's stub claims the driver's name too, whatever its file is called.
            build_library(
                "cuda.c",
                &folder.join(name),
                &[options, &["-Wl,-soname,libcuda.so.1"][..]].concat(),
            );
            folder
        };
        vec![("LD_LIBRARY_PATH", std::env::join_paths(mocks.iter().enumerate().map(build)).unwrap())]
    };
    in_own_process_with(prepare, test);
}

fn first_gpu() -> DeviceInfo {
    devices().into_iter().find(|info| info.spec == DeviceSpec::Cuda(0)).unwrap()
}

fn assert_mock_driver_is_used() {
    let found = first_gpu();
    assert_eq!((found.description.as_str(), found.unavailable), ("Mock 0, 3 GiB", None));
    let device = Device::open(DeviceSpec::Cuda(1), &DeviceOptions::default()).unwrap();
    assert_eq!(words(&device.upload(&7u64.to_le_bytes()).unwrap()), [7]);
}

#[test]
fn the_driver_wins_over_a_stub() {
    with_libraries(&[("libcuda.so", STUB), DRIVER], assert_mock_driver_is_used);
}

#[test]
fn the_driver_wins_over_stubs_that_have_its_name() {
    let stubs = [STUB, &["-DSTUB=-1"], &["-DSTART=34"]].map(|options| ("libcuda.so.1", options));
    with_libraries(&[&stubs[..], &[DRIVER]].concat(), assert_mock_driver_is_used);
}

#[test]
fn a_stub_alone_is_called_a_stub() {
    with_libraries(&[("libcuda.so", STUB)], || {
        let reason = first_gpu().unavailable.unwrap_or_default();
        // A machine's own driver cannot be hidden from this test. Where there is one, it must have won.
        let has_driver = std::fs::read_to_string("/proc/self/maps").unwrap().contains("libcuda.so.");
        let is_explained = reason.contains("libcuda.so` is only the CUDA toolkit's stub");
        assert_eq!(is_explained, !has_driver, "{reason}");
    });
}

#[test]
fn an_old_driver_is_refused() {
    with_libraries(&[("libcuda.so.1", &["-DVERSION=11040"])], || {
        assert_eq!(
            first_gpu().unavailable.unwrap(),
            "the NVIDIA driver supports CUDA 11.4, and 12.0 is needed"
        );
    });
}

#[test]
fn a_child_of_a_process_without_gpus_is_told_that_there_are_none() {
    with_libraries(&[("libcuda.so.1", &["-DSTART=100"])], || {
        let check = || assert_eq!(first_gpu().unavailable.unwrap(), "the NVIDIA driver finds no GPU");
        check();
        in_fork(check);
    });
}

#[track_caller]
fn assert_refused_for_the_fork<T: std::fmt::Debug>(outcome: Result<T, DeviceError>) {
    let Err(DeviceError::Unavailable(message)) = outcome else { panic!("{outcome:?}") };
    assert!(message.contains("CUDA was started before a fork") && message.contains("`spawn`"), "{message}");
}

fn check_a_fork(device: Device) {
    let b = Builder::new("number");
    b.store(b.buffer("out", Access::Write, 0), b.item(), b.item());
    let program = b.finish();
    let executable = device.compile(&program, Parallelism::Items).unwrap();
    let mut owned = Some((executable, device.upload(&7u64.to_le_bytes()).unwrap(), device));
    in_fork(|| {
        let (executable, mut buffer, device) = owned.take().unwrap();
        assert_refused_for_the_fork(Device::open(DeviceSpec::Cuda(0), &DeviceOptions::default()));
        assert_refused_for_the_fork(device.allocate(8));
        assert_refused_for_the_fork(device.compile(&program, Parallelism::Items));
        assert_refused_for_the_fork(executable.launch(2, &[&buffer], &mut carry_on));
        assert_refused_for_the_fork(buffer.write(0, &[1]));
        assert_refused_for_the_fork(buffer.read(0, &mut [0]));
        assert!(first_gpu().unavailable.unwrap().contains("before a fork"));
        drop((executable, buffer, device));
        assert_eq!(words(&cpu(1, None).allocate(8).unwrap()), [0]);
    });
    let (_, buffer, _) = owned.unwrap();
    assert_eq!(words(&buffer), [7]);
}

#[test]
fn a_forked_child_is_refused_and_never_calls_the_driver() {
    with_libraries(&[DRIVER], || check_a_fork(gpu(&DeviceOptions::default()).unwrap()));
}

#[test]
fn a_forked_child_leaves_a_real_gpu_working() {
    in_own_process(|| gpu(&DeviceOptions::default()).into_iter().for_each(check_a_fork));
}

#[test]
fn a_fork_before_cuda_starts_can_use_it() {
    with_libraries(&[DRIVER], || in_fork(assert_mock_driver_is_used));
}

#[test]
fn a_fork_after_another_library_started_cuda_is_explained() {
    with_libraries(&[("libcuda.so.1", &["-DSTART=3"])], || {
        assert_refused_for_the_fork(Device::open(DeviceSpec::Cuda(0), &DeviceOptions::default()));
    });
}
