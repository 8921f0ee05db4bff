//! SYCL runtimes of unknown versions, drivers that fail, and forks.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use psyforge_backends::{DeviceError, Parallelism, set_sycl_prefix};
use psyforge_ir::kernel::ArrayLayout;
use psyforge_ir::{Access, Builder};
use psyforge_sycl::{Array, Device, Order, PREFIX_VARIABLE, Queue, Usm};

use crate::harness::{carry_on, in_own_process, in_own_process_with, sycl, sycl_device};
use crate::mocks::{build_library, in_fork};
use crate::sycl::{assert_refused, build, download, step, submit, upload};

/// Adds a dpctl to a prefix. Its library is an empty file, so any attempt to load it shows as "incomplete".
fn install(prefix: &Path, python: &str, in_module: Option<&str>, in_metadata: Option<&str>) -> PathBuf {
    let packages = prefix.join("lib").join(python).join("site-packages");
    std::fs::create_dir_all(packages.join("dpctl")).unwrap();
    std::fs::write(packages.join("dpctl/libDPCTLSyclInterface.so"), "").unwrap();
    if let Some(version) = in_module {
        let text = format!("version_json = '''\n{{\n \"version\": \"{version}\"\n}}\n'''\n");
        std::fs::write(packages.join("dpctl/_version.py"), text).unwrap();
    }
    if let Some(version) = in_metadata {
        std::fs::create_dir(packages.join(format!("dpctl-{version}.dist-info"))).unwrap();
    }
    prefix.into()
}

#[test]
fn an_unknown_dpctl_is_refused_before_it_is_loaded() {
    for (in_module, in_metadata, named) in [
        (Some("0.23.0dev0+12.gabc"), None, "dpctl 0.23.0dev0+12.gabc"),
        (Some("0.21.1"), Some("0.21.1"), "dpctl 0.21.1"),
        (Some("0.220.0"), None, "dpctl 0.220.0"),
        (None, Some("1.0.0"), "dpctl 1.0.0"),
        (Some("0.22.1"), Some("0.23.0"), "dpctl 0.23.0"),
        (None, None, "a dpctl that does not state its version"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let prefix = install(folder.path(), "python3.11", in_module, in_metadata);
        let message = set_sycl_prefix(prefix).unwrap_err().to_string();
        assert!(message.contains(&format!("has {named}, but psyforge can use only dpctl 0.22")), "{message}");
    }
}

#[test]
fn a_prefix_with_a_known_dpctl_is_preferred() {
    let prepare = |root: &Path| -> Vec<(&str, OsString)> {
        install(&root.join("both"), "python3.11", Some("0.23.0"), None);
        vec![
            (PREFIX_VARIABLE, "".into()),
            ("VIRTUAL_ENV", install(&root.join("new"), "python3.11", Some("0.23.0"), None).into()),
            ("CONDA_PREFIX", install(&root.join("both"), "python3.12", Some("0.22.0+2.g35c"), None).into()),
        ]
    };
    in_own_process_with(prepare, || {
        assert_refused(Device::all(), "both` is incomplete");
        assert_refused(Device::all(), "python3.12");
    });
}

/// Runs a test with the layer of `mocks/opencl_layer.c` beneath the runtime, if its device is reached by OpenCL.
fn with_faulty_driver(test: impl FnOnce(Device)) {
    let prepare = |root: &Path| -> Vec<(&str, OsString)> {
        build_library("opencl_layer.c", &root.join("layer.so"), &[]);
        vec![("OPENCL_LAYERS", root.join("layer.so").into()), ("FAULT", "none".into())]
    };
    in_own_process_with(prepare, || match sycl_device() {
        Some(device) if device.properties().back_end == "opencl" => test(device),
        _ => eprintln!("skipped: there is no SYCL device on OpenCL"),
    });
}

#[allow(unsafe_code, reason = "the mock takes its orders from the environment")]
fn during<T>(fault: &str, work: impl FnOnce() -> T) -> T {
    // SAFETY: the test has this process to itself, and the runtime's threads are idle between its calls.
    let set = |value| unsafe { std::env::set_var("FAULT", value) };
    set(fault);
    let outcome = work();
    set("none");
    outcome
}

#[test]
fn a_wait_that_fails_is_an_error() {
    const UNFINISHED: &str = "could not finish what was submitted";
    with_faulty_driver(|device| {
        let queue = Queue::on(&device, Order::InOrder).unwrap();
        let step = build(&queue, &step());
        for fault in ["aborted", "lost"] {
            let [stepped, read, written] = [(); 3].map(|()| upload(&queue, Usm::Device, &[1, 2]));
            during(fault, || {
                let event = submit(&queue, &step, &stepped, 0, &[]).unwrap();
                assert_refused(event.wait(), UNFINISHED);
                assert!(!event.is_complete());
                assert_refused(queue.wait(), UNFINISHED);
                assert_refused(read.read(0, &mut [0; 8]), UNFINISHED);
                assert_refused(written.write(0, &[0; 8]), UNFINISHED);
                assert_refused(
                    Array::zeroed(&queue, Usm::Device, ArrayLayout::new(4, &[2]).unwrap()),
                    UNFINISHED,
                );
            });
            // What failed work has touched stays unreadable, while the queue serves new arrays.
            assert_refused(stepped.read(0, &mut [0; 8]), UNFINISHED);
            assert_eq!(download(&upload(&queue, Usm::Device, &[5])), [5]);
        }
    });
}

#[test]
fn a_launch_on_a_failing_device_is_an_error() {
    with_faulty_driver(|_| {
        let (device, b) = (sycl(&Default::default()).unwrap(), Builder::new("number"));
        b.store(b.buffer("out", Access::Write, 0), b.item(), b.item());
        let executable = device.compile(&b.finish(), Parallelism::Items).unwrap();
        for fault in ["launch", "aborted", "lost"] {
            let out = device.allocate(8).unwrap();
            let outcome = during(fault, || executable.launch(2, &[&out], &mut carry_on));
            assert!(matches!(outcome, Err(DeviceError::Driver(_))), "{fault}: {outcome:?}");
        }
    });
}

#[test]
fn a_device_that_cannot_be_described_is_an_error() {
    with_faulty_driver(|_| assert_refused(during("query", Device::preferred), "could not describe a device"));
}

#[test]
fn a_forked_child_cannot_use_what_it_inherits() {
    in_own_process(|| {
        let Some(device) = sycl_device() else { return };
        let queue = Queue::on(&device, Order::InOrder).unwrap();
        let (step, array) = (build(&queue, &step()), upload(&queue, Usm::Shared, &[1]));
        in_fork(|| {
            assert_refused(submit(&queue, &step, &array, 0, &[]), "before a fork");
            assert_refused(array.read(0, &mut [0]), "before a fork");
            assert_refused(queue.wait(), "before a fork");
            assert_refused(Queue::on(&device, Order::InOrder), "before a fork");
        });
        assert_eq!(download(&array), [1]);
    });
}
