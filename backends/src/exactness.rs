//! Finds out whether a device's `f32` arithmetic is that of IEEE 754, which SYCL does not promise.

use std::ops::ControlFlow;

use psyforge_ir::{Access, Builder, Interpreter, Program, Storage, Type};

use crate::backend::Memory;
use crate::{Device, DeviceError, Parallelism};

const SAMPLES: u32 = 4096;
const TRIALS: [&str; 5] = [
    "round a quotient correctly",
    "round a square root correctly",
    "keep a product and a sum apart",
    "fuse a product and a sum when asked",
    "keep subnormal numbers",
];

/// The first thing that the device does not do as the interpreter does, on a sample of numbers.
pub(crate) fn find_fault(device: &Device) -> Result<Option<&'static str>, DeviceError> {
    let (program, bytes) = (trials(), 4 * TRIALS.len() * SAMPLES as usize);
    let (wanted, found) = (Storage::zeroed(bytes), device.allocate(bytes)?);
    Interpreter::new(&program).run_items(0..SAMPLES, &[&wanted]);
    device
        .compile(&program, Parallelism::Items)?
        .launch(SAMPLES, &[&found], &mut |_| ControlFlow::Continue(()))?;

    let [mut right, mut given] = [(); 2].map(|()| vec![0; bytes]);
    wanted.read(0, &mut right)?;
    found.read(0, &mut given)?;
    let first_wrong = right.iter().zip(&given).position(|(right, given)| right != given);
    Ok(first_wrong.map(|byte| TRIALS[byte / 4 / SAMPLES as usize]))
}

fn trials() -> Program {
    let b = Builder::new("exactness");
    let out = b.buffer("out", Access::Write, 0);
    // Numbers from 0.5 to 2, with scrambled digits.
    let sample = |odd: u32| b.bitcast(b.or(b.shr(b.mul(b.item(), odd), 8), 0.5f32.to_bits()), Type::F32);
    let (x, y) = (sample(0x9e37_79b1), sample(0x85eb_ca6b));
    let tiny = b.mul(x, f64::from(f32::MIN_POSITIVE) / 8.0);
    let results = [b.div(x, y), b.sqrt(x), b.sub(b.mul(x, y), y), b.fma(x, x, b.neg(y)), b.mul(tiny, y)];
    for (trial, result) in (0..).zip(results) {
        b.store(out, b.add(b.item(), trial * SAMPLES), result);
    }
    b.finish()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use psyforge_ir::passes::LaneProgram;

    use super::*;
    use crate::backend::{Backend, LoadedProgram};
    use crate::host::Host;
    use crate::launch::mapping::Machine;
    use crate::{DeviceOptions, DeviceSpec};

    /// The interpreter, but with its square roots a little off.
    struct Sloppy;

    impl Backend for Sloppy {
        fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, DeviceError> {
            Host.allocate(bytes)
        }

        fn lanes(&self, _: &Program) -> usize {
            1
        }

        fn machine(&self) -> Machine {
            Host.machine()
        }

        fn slice_budget(&self) -> u32 {
            Host.slice_budget()
        }

        fn is_exact(&self) -> bool {
            false
        }

        fn load(&self, lane_program: LaneProgram) -> Result<Box<dyn LoadedProgram>, DeviceError> {
            let text = lane_program.program.to_string();
            let line = text.lines().find(|line| line.contains("= sqrt")).unwrap();
            let (root, spare) = (line.split_once(" = ").unwrap(), lane_program.program.temps);
            let loose = format!("%{spare}:f32 = {}\n{} = mul %{spare}, 1.0000001:f32", root.1, root.0);
            let program = Program { temps: spare + 1, ..text.replace(line, &loose).parse().unwrap() };
            Host.load(LaneProgram { program, ..lane_program })
        }
    }

    #[test]
    fn a_device_that_rounds_otherwise_refuses_portable_maths() {
        let open = |backend| Device::new(DeviceSpec::Host, &DeviceOptions::default(), backend, Vec::new());
        assert_eq!(find_fault(&open(Arc::new(Host))), Ok(None));
        let message = open(Arc::new(Sloppy)).require_portable_maths().unwrap_err().to_string();
        assert!(message.contains("square root") && message.contains("math fast"), "{message}");
    }
}
