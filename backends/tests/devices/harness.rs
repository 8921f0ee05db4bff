//! Runs a program on the interpreter and on devices, and compares the bytes.

use std::ffi::OsString;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use psyforge_backends::{
    Device, DeviceBuffer, DeviceOptions, DeviceSpec, Executable, LaunchProgress, LaunchReport, Parallelism,
    devices,
};
use psyforge_ir::{Builder, Interpreter, Program, Storage, Type, Value};

pub fn host() -> Device {
    Device::open(DeviceSpec::Host, &DeviceOptions::default()).unwrap()
}

pub fn cpu(threads: usize, lanes: Option<usize>) -> Device {
    let options = DeviceOptions { threads: Some(threads), lanes, ..DeviceOptions::default() };
    Device::open(DeviceSpec::Cpu, &options).unwrap()
}

/// Says that a test is skipped, or fails if `PSYFORGE_TEST_DEVICES` lists the device.
fn skip<T>(device: &str, missing: impl Display) -> Option<T> {
    let required = std::env::var("PSYFORGE_TEST_DEVICES").unwrap_or_default();
    assert!(!required.split(',').any(|name| name == device), "{device} is required, but {missing}");
    eprintln!("skipped on {device}: {missing}");
    None
}

fn open_if_present(name: &str, options: &DeviceOptions) -> Option<Device> {
    let spec = name.parse().unwrap();
    match devices().into_iter().find(|info| info.spec == spec).and_then(|info| info.unavailable) {
        None => Some(Device::open(spec, options).unwrap()),
        Some(missing) => skip(name, missing),
    }
}

/// The first NVIDIA GPU, if there is one.
pub fn gpu(options: &DeviceOptions) -> Option<Device> {
    open_if_present("cuda", options)
}

/// The runtime's choice of SYCL device, if there is one.
pub fn sycl(options: &DeviceOptions) -> Option<Device> {
    open_if_present("sycl", options)
}

/// The preferred SYCL device, as the layer over the runtime has it.
pub fn sycl_device() -> Option<psyforge_sycl::Device> {
    psyforge_sycl::Device::preferred().map_or_else(|missing| skip("sycl", missing), Some)
}

/// The launch simulator.
pub fn simulated_gpu(lanes: usize, options: &DeviceOptions) -> Device {
    Device::open(DeviceSpec::Host, &DeviceOptions { lanes: Some(lanes), ..options.clone() }).unwrap()
}

/// One device of each kind.
pub fn each_kind() -> Vec<Device> {
    let options = DeviceOptions::default();
    [host(), cpu(3, None), simulated_gpu(4, &options)]
        .into_iter()
        .chain(gpu(&options))
        .chain(sycl(&options))
        .collect()
}

/// Starts the calling test again in a new process, where it is the only one, and runs `test` there.
pub fn in_own_process(test: impl FnOnce()) {
    in_own_process_with(|_| Vec::new(), test);
}

/// Like [`in_own_process`], after `prepare` has filled a temporary folder and chosen variables for the new process.
pub fn in_own_process_with(
    prepare: impl FnOnce(&Path) -> Vec<(&'static str, OsString)>,
    test: impl FnOnce(),
) {
    const MARK: &str = "PSYFORGE_TEST_IS_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let (mut child, thread) = (Command::new(std::env::current_exe().unwrap()), std::thread::current());
    let folder = tempfile::tempdir().unwrap();
    child.envs(prepare(folder.path()));
    let output =
        child.args(["--exact", "--nocapture", thread.name().unwrap()]).env(MARK, "1").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("{text}");
    assert!(output.status.success() && text.contains("1 passed"));
}

pub fn carry_on(_: LaunchProgress) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

pub fn words(buffer: &DeviceBuffer) -> Vec<u64> {
    let mut bytes = vec![0; buffer.bytes()];
    buffer.read(0, &mut bytes).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

/// The bits of any value, with all NaNs alike: no two devices agree on their payloads.
pub fn bits_of(b: &Builder, value: Value) -> Value {
    let bits = |int| b.select(b.eq(value, value), b.bitcast(value, int), 1);
    match value.ty() {
        Type::F32 => b.convert(bits(Type::I32), Type::I64),
        Type::F64 => bits(Type::I64),
        _ => b.convert(value, Type::I64),
    }
}

/// A program, what its buffers hold at first, and what the interpreter leaves in them.
pub struct Case {
    pub program: Program,
    items: u32,
    before: Vec<Vec<u64>>,
    after: Vec<Vec<u64>>,
}

impl Case {
    pub fn new(program: Program, items: u32, before: Vec<Vec<u64>>) -> Case {
        let storages: Vec<Storage> = before.iter().map(|words| Storage::zeroed(8 * words.len())).collect();
        for (storage, words) in storages.iter().zip(&before) {
            let halves = words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
            storage.words().iter().zip(halves).for_each(|(place, half)| place.store(half, Relaxed));
        }
        Interpreter::new(&program).run_items(0..items, &storages.iter().collect::<Vec<_>>());
        let read = |storage: &Storage| {
            (0..storage.bytes() / 8).map(|at| storage.get(Type::I64, at).bits()).collect()
        };
        Case { after: storages.iter().map(read).collect(), program, items, before }
    }

    pub fn check(&self, device: &Device, parallelism: Parallelism) -> LaunchReport {
        self.check_compiled(device, &device.compile(&self.program, parallelism).unwrap())
    }

    /// Also launches again with a pause at every chance.
    pub fn check_with_pauses(&self, device: &Device, parallelism: Parallelism) {
        let mut executable = device.compile(&self.program, parallelism).unwrap();
        self.check_compiled(device, &executable);
        executable.set_slice_budget(1);
        self.check_compiled(device, &executable);
    }

    pub fn check_compiled(&self, device: &Device, executable: &Executable) -> LaunchReport {
        let upload = |words: &Vec<u64>| {
            device.upload(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap()
        };
        let buffers: Vec<DeviceBuffer> = self.before.iter().map(upload).collect();
        let report =
            executable.launch(self.items, &buffers.iter().collect::<Vec<_>>(), &mut carry_on).unwrap();
        for (buffer, expected) in buffers.iter().zip(&self.after) {
            for (at, (found, expected)) in words(buffer).iter().zip(expected).enumerate() {
                let name = &self.program.name;
                assert!(
                    found == expected,
                    "{name}: word {at} is {found:#x}, not {expected:#x}: {executable:?}"
                );
            }
        }
        report
    }
}
