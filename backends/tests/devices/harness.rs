//! Runs a program on the interpreter and on devices, and compares the bytes.

use std::ops::ControlFlow;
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

/// The first GPU, if there is one.
pub fn gpu(options: &DeviceOptions) -> Option<Device> {
    let info = devices().into_iter().find(|info| info.spec == DeviceSpec::Cuda(0)).unwrap();
    match info.unavailable {
        None => Some(Device::open(info.spec, options).unwrap()),
        Some(missing) => {
            eprintln!("skipped on cuda: {missing}");
            None
        }
    }
}

/// One device of each kind.
pub fn each_kind() -> Vec<Device> {
    [host(), cpu(3, None)].into_iter().chain(gpu(&DeviceOptions::default())).collect()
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
