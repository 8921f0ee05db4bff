//! Whole programs give the interpreter's bits, however they are spread over lanes, threads and slices.

use psyforge_backends::{DeviceOptions, DeviceSpec, Listing, Parallelism, listing};
use psyforge_ir::{Access, Buffer, Builder, Stmt, Type, Value, Var};

use crate::generator::random_case;
use crate::harness::{Case, carry_on, cpu, each_kind, gpu, host, simulated_gpu, sycl, words};

const BOTH: [Parallelism; 2] = [Parallelism::Items, Parallelism::Maps];

#[test]
fn random_programs_on_the_host() {
    for case in (0..300).map(|seed| random_case(seed, 5)) {
        BOTH.into_iter().for_each(|parallelism| case.check_with_pauses(&host(), parallelism));
    }
}

#[test]
fn random_programs_on_the_cpu() {
    for seed in 0..28 {
        let device = cpu(1 + seed % 3, Some([1, 2, 4, 8, 16, 32, 64][seed % 7]));
        let parallelism = if seed % 4 == 3 { Parallelism::Maps } else { Parallelism::Items };
        random_case(seed as u64, 150).check_with_pauses(&device, parallelism);
    }
}

#[test]
fn random_programs_on_the_gpu() {
    for shared_memory in [true, false] {
        let Some(device) = gpu(&DeviceOptions { shared_memory, ..DeviceOptions::default() }) else { return };
        for seed in (0..40).filter(|seed| (seed % 2 == 0) == shared_memory) {
            random_case(seed, 300).check_with_pauses(&device, Parallelism::Items);
            random_case(seed, 3).check_with_pauses(&device, Parallelism::Maps);
        }
    }
}

#[test]
fn random_programs_on_the_simulated_gpu() {
    for seed in 0..40 {
        let options = DeviceOptions { shared_memory: seed % 2 == 0, ..DeviceOptions::default() };
        let device = simulated_gpu([2, 4, 32][seed as usize % 3], &options);
        random_case(seed, 70).check_with_pauses(&device, Parallelism::Items);
        random_case(seed, 2).check_with_pauses(&device, Parallelism::Maps);
    }
}

#[test]
fn random_programs_on_sycl() {
    for seed in [0, 1, 3] {
        let options = DeviceOptions { shared_memory: seed % 2 == 0, ..DeviceOptions::default() };
        let Some(device) = sycl(&options) else { return };
        let parallelism = if seed % 4 == 3 { Parallelism::Maps } else { Parallelism::Items };
        random_case(seed, 50).check_with_pauses(&device, parallelism);
    }
}

#[test]
fn a_single_run_that_lasts_keeps_its_state_when_sycl_optimises_it() {
    const STEPS: u32 = 100_000_000;
    let Some(device) = sycl(&DeviceOptions::default()) else { return };
    let b = Builder::new("lasting");
    let (x, step) = (b.local("x", 1u64), b.local("step", 0u32));
    b.repeat_long(|| {
        b.update(x, |x| b.add(b.mul(x, 3), b.convert(b.get(step), Type::I64)));
        b.update(step, |step| b.add(step, 1));
        b.lt(b.get(step), STEPS)
    });
    b.store(b.buffer("out", Access::Write, 0), 0, b.get(x));
    let out = device.allocate(8).unwrap();
    device.compile(&b.finish(), Parallelism::Maps).unwrap().launch(1, &[&out], &mut carry_on).unwrap();
    assert_eq!(words(&out), [(0..STEPS).fold(1u64, |x, step| x.wrapping_mul(3).wrapping_add(step.into()))]);
}

/// The steps that the Collatz sequence takes from `start` to 1, which differ widely between neighbours.
fn collatz(b: &Builder, start: Value) -> Value {
    let (n, steps) = (b.local("n", b.add(b.convert(start, Type::I64), 2)), b.local("steps", 0u32));
    b.repeat_long(|| {
        b.update(n, |n| b.select(b.eq(b.and(n, 1), 0), b.shr(n, 1), b.add(b.mul(n, 3), 1)));
        b.update(steps, |steps| b.add(steps, 1));
        b.ne(b.get(n), 1)
    });
    b.get(steps)
}

pub fn uneven_items(items: u32) -> Case {
    let b = Builder::new("uneven items");
    let out = b.buffer("out", Access::Write, 0);
    // Adding shows an item that ran twice.
    b.store(out, b.item(), b.add(collatz(&b, b.item()), b.load(out, Type::I32, b.item())));
    Case::new(b.finish(), items, vec![vec![0; items as usize / 2 + 2]])
}

/// One map, whose fold depends on the order of its evaluations.
pub fn search(count: u64, evaluate: impl FnOnce(&Builder, Value) -> Vec<Value>) -> Case {
    let b = Builder::new("search");
    let out = b.buffer("out", Access::Write, 0);
    let total = b.local("total", 0u64);
    let fold = |_, seen: &[Value]| {
        seen.iter().for_each(|&x| b.update(total, |total| b.add(b.mul(total, 31), b.convert(x, Type::I64))));
    };
    b.map(count, |index| evaluate(&b, index), fold);
    b.store(out, 0, b.get(total));
    Case::new(b.finish(), 1, vec![vec![0]])
}

#[test]
fn each_item_runs_once_whatever_their_number() {
    for device in each_kind() {
        let executable = device.compile(&uneven_items(0).program, Parallelism::Items).unwrap();
        for items in [1000, 0, 1, 31, 32, 33, 5000] {
            uneven_items(items).check_compiled(&device, &executable);
        }
    }
}

#[test]
fn a_large_map_takes_the_lanes_and_a_small_one_wakes_no_thread() {
    let device = cpu(3, Some(32));
    let large = search(60_000, |b, index| vec![collatz(b, index)]).check(&device, Parallelism::Maps);
    let small = search(20, |b, index| vec![collatz(b, index)]).check(&device, Parallelism::Maps);
    assert_eq!((large.lanes, small.lanes, small.threads), (32, 32, 1));
}

#[test]
fn a_map_of_several_chunks_is_folded_in_order() {
    let case = search(70_000, |b, index| (0..64).map(|column| b.xor(index, column)).collect());
    for device in each_kind() {
        case.check(&device, Parallelism::Maps);
    }
}

#[test]
fn more_variables_than_registers_survive_pauses() {
    let b = Builder::new("many variables");
    let out = b.buffer("out", Access::Write, 0);
    let vars: Vec<_> = (0..200).map(|number| b.local("v", b.add(b.item(), number))).collect();
    let rounds = b.local("rounds", b.and(b.item(), 3));
    b.repeat_long(|| {
        let steps = collatz(&b, b.and(b.get(vars[0]), 15));
        for (&var, &neighbour) in vars.iter().zip(vars.iter().cycle().skip(1)) {
            b.update(var, |x| b.add(b.xor(x, steps), b.get(neighbour)));
        }
        b.update(rounds, |rounds| b.sub(rounds, 1));
        b.lt_signed(0, b.get(rounds))
    });
    b.store(
        out,
        b.item(),
        vars.iter().fold(0u32.into(), |sum: Value, &var| b.add(b.mul(sum, 3), b.get(var))),
    );
    let case = Case::new(b.finish(), 70, vec![vec![0; 35]]);
    for device in each_kind() {
        case.check_with_pauses(&device, Parallelism::Items);
    }
}

#[test]
fn a_shared_buffer_is_read_whether_or_not_it_fits_shared_memory() {
    for words in [8u32, 3000, 50_000] {
        let b = Builder::new("lookup");
        let (table, out) = (b.buffer("table", Access::Shared, 0), b.buffer("out", Access::Write, 0));
        b.store(out, b.item(), b.load(table, Type::I64, b.mul(b.item(), 101)));
        let table = (0..u64::from(words)).map(|word| word * word + 1).collect();
        let case = Case::new(b.finish(), 600, vec![table, vec![0; 600]]);
        each_kind().iter().for_each(|device| _ = case.check(device, Parallelism::Items));
    }
}

#[test]
fn a_large_program_is_compiled_in_pieces() {
    let b = Builder::new("large");
    let (input, out) = (b.buffer("input", Access::Shared, 0), b.buffer("out", Access::Write, 0));
    let vars: Vec<_> = (0..50).map(|number| b.local("v", b.add(b.item(), number))).collect();
    let stir = |steps: usize| {
        b.emit(Stmt::Origin(format!("{steps} steps")));
        for step in 0..steps {
            let other = b.add(b.get(vars[(7 * step + 3) % 50]), b.load(input, Type::I32, step % 4));
            b.update(vars[step % 50], |x| b.add(b.xor(x, b.shr(other, 3)), other));
        }
    };
    let rounds = b.local("rounds", b.and(b.item(), 3));
    b.repeat_long(|| {
        stir(900);
        b.branch(b.eq(b.and(b.get(vars[0]), 1), 0), || stir(600), || stir(20));
        b.set(vars[1], b.add(b.get(vars[1]), collatz(&b, b.and(b.get(vars[2]), 15))));
        stir(700);
        b.update(rounds, |rounds| b.sub(rounds, 1));
        b.lt_signed(0, b.get(rounds))
    });
    b.store(out, b.item(), vars.iter().fold(0u32.into(), |sum: Value, &var| b.add(sum, b.get(var))));
    let case = Case::new(b.finish(), 70, vec![vec![0x1234_5678_9abc_def1, 77], vec![0; 35]]);

    let options = DeviceOptions::default();
    let module =
        listing(&case.program, Parallelism::Items, Listing::Llvm, DeviceSpec::Cpu, &options).unwrap();
    assert!(module.matches("define internal").count() >= 8);
    for device in each_kind() {
        BOTH.into_iter().for_each(|parallelism| case.check_with_pauses(&device, parallelism));
    }
}

/// Each unit has constants, state and an array of its own, and takes a varying and a uniform value from the one before.
fn repeated_units(b: &Builder, input: Buffer, state: &[Var], mut carried: Value) -> Value {
    let mut uniform = b.load(input, Type::I32, 0);
    for (unit, &var) in (0u32..).zip(state) {
        let history = b.array("history", Type::I32, 20);
        b.for_each(20, |at| b.store(history, at, b.add(b.load(input, Type::I32, b.add(at, unit)), carried)));
        let is_odd = b.eq(b.and(carried, 1), 1);
        let mut real = b.convert(b.and(carried, 255), Type::F32);
        for term in 0..14 {
            real = b.fma(real, 0.75, f64::from(unit * term) / 8.0);
            carried = b.xor(b.mul(carried, 2 * term + 3), b.shr(carried, 7));
            // Terms that differ keep a unit in one part, which is long enough to be worth a call.
            for bit in 0..4 {
                let high = b.shr(carried, 9 + bit);
                carried = if term >> bit & 1 == 0 { b.add(carried, high) } else { b.sub(carried, high) };
            }
        }
        let chosen = b.local("chosen", b.bitcast(real, Type::I32));
        b.when(is_odd, || b.set(chosen, b.load(history, Type::I32, b.and(carried, 31))));
        if unit % 5 < 2 {
            b.when(b.not(is_odd), || b.update(var, |x| b.xor(x, 1000 + unit)));
        }
        uniform = b.add(b.mul(uniform, 5), unit);
        b.update(var, |x| b.add(b.mul(x, uniform), b.get(chosen)));
        carried = b.add(carried, b.get(var));
    }
    carried
}

#[test]
fn repeated_parts_of_a_large_program_share_their_code() {
    const UNITS: usize = 120;
    let b = Builder::new("repeats");
    let (input, out) = (b.buffer("input", Access::Shared, 4 * 130), b.buffer("out", Access::Write, 0));
    let state: Vec<_> = (0..UNITS).map(|unit| b.local("state", b.add(b.item(), unit))).collect();
    let (rounds, total) = (b.local("rounds", b.and(b.item(), 3)), b.local("total", b.item()));
    b.repeat_long(|| {
        // A fixed number of passes over all units is cut into segments too.
        b.for_each(2, |_| b.set(total, repeated_units(&b, input, &state, b.get(total))));
        b.update(rounds, |rounds| b.sub(rounds, 1));
        b.lt_signed(0, b.get(rounds))
    });
    b.store(out, b.item(), b.get(total));
    // The last units read past the end of the input, and so must still clamp their indices.
    let numbers = (1..=65u64).map(|word| word.wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect();
    let case = Case::new(b.finish(), 38, vec![numbers, vec![0; 19]]);

    let options = DeviceOptions::default();
    let module =
        listing(&case.program, Parallelism::Items, Listing::Llvm, DeviceSpec::Cpu, &options).unwrap();
    let products = module.lines().filter(|line| line.contains("call") && line.contains("@llvm.fma")).count();
    assert!(products < 14 * UNITS / 4, "{products} of the products have code of their own");
    for device in [cpu(2, Some(1)), cpu(2, None), cpu(1, Some(32)), simulated_gpu(4, &options)] {
        case.check_with_pauses(&device, Parallelism::Items);
    }
}
