//! Wide layers give the bits of their plainest loops, whatever mapping a device chooses.

use std::collections::BTreeSet;

use psyforge_backends::{Device, DeviceOptions, DeviceSpec, Listing, Parallelism, listing};
use psyforge_builtins::random::{Coordinates, Distribution, FastStream};
use psyforge_builtins::{Maths, Matrix, Place, Vector, expand};
use psyforge_ir::{Access, Builder, Const, Rounds, Type, Value};

use crate::harness::{Case, bits_of, cpu, gpu, host, simulated_gpu, sycl};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// All items share the weights.
    Shared,
    /// Each item changes weights of its own in every round.
    Learning,
    /// It does so after a batch of independent trials.
    Batches,
    /// Each trial of the batch starts where the one before has ended.
    Chained,
}

const BATCH: u32 = 5;

/// Items go round a noisy layer from one to three times, so that lanes part, and store all that they end with.
fn network(kind: Kind, [rows, columns]: [usize; 2], real: Type, items: u32) -> Case {
    let b = Builder::new(&format!("{kind:?} {rows}x{columns} {real}"));
    let (m, len) = (Maths::new(&b, real, false), rows * columns);
    let stated =
        Vector::view(b.buffer("weights", Access::Shared, len * real.bytes()), real, 0u32.into(), len);
    let (out, width) = (b.buffer("out", Access::Write, 0), rows + 1 + BATCH as usize);
    let output = |at: Value, value| b.store(out, b.add(b.mul(b.item(), width), at), bits_of(&b, value));
    let place = |vector: &Vector| {
        let place = Place::new(&b, "place", vector.ty(), vector.len());
        place.write(&b, vector);
        place
    };
    let [key, point, estimate, trial] = [2, 1, 1, 1].map(|len| place(&Vector::splat(b.item(), len)));
    let stream = FastStream::new(m, "noise", Coordinates { key, point, estimate, trial });
    stream.restart(&b);
    let noise = |len| Vector::generate(&b, len, |_| stream.draw(&b, Distribution::Normal));

    let (activity, own, total) = (place(&noise(rows)), place(&stated), b.local("total", m.number(0.0)));
    let weights = || Matrix {
        rows,
        columns,
        elements: if kind == Kind::Shared { stated.clone() } else { own.view(&b) },
    };
    let forward = |input: &Vector| weights().vxm(&b, input).map(&b, |x| m.tanh(x));
    let learn =
        |change: &Vector| own.write(&b, &own.view(&b).zip(&b, change, |weight, x| b.fma(x, -0.01, weight)));
    let left = b.local("left", b.div_rem(b.item(), 3).1);
    b.repeat_long(|| {
        let input = activity.view(&b).zip(&b, &noise(rows), |x, noise| b.fma(noise, 0.1, x));
        let hidden = place(&forward(&input));
        b.when(b.gt(hidden.view(&b).sum(&b), 0.0), || {
            hidden.write(&b, &hidden.view(&b).map(&b, |x| b.mul(x, 0.5)))
        });
        activity.write(&b, &weights().vxm_transposed(&b, &hidden.view(&b)).map(&b, |x| m.tanh(x)));
        if kind == Kind::Learning {
            learn(&Matrix::outer(&b, &input, &hidden.view(&b)).elements);
        } else if kind != Kind::Shared {
            let (gradient, last) = (place(&Vector::splat(m.number(0.0), len)), place(&input));
            b.for_rounds(BATCH, Rounds::Batch, |trial| {
                let start = if kind == Kind::Chained { last.view(&b) } else { input.clone() };
                last.write(&b, &start.map(&b, |x| b.mul(x, b.convert(b.add(trial, 1), real))));
                let hidden = forward(&last.view(&b));
                gradient.add_outer_product(&b, &last.view(&b), &hidden);
                b.update(total, |total| b.add(total, hidden.max(&b)));
                output(b.add(trial, rows + 1), hidden.map(&b, |x| b.gt(x, 0.9)).any(&b));
            });
            learn(&gradient.view(&b));
            activity.write(&b, &activity.view(&b).zip(&b, &last.view(&b), |x, last| b.fma(last, 0.1, x)));
        }
        b.update(left, |left| b.sub(left, 1));
        b.lt_signed(-1, b.get(left))
    });
    activity.view(&b).map(&b, |x| bits_of(&b, x)).store_to(&b, out, b.mul(b.item(), width));
    output((rows as u32).into(), b.get(total));

    let weight = |at: usize| Const::from_f64(real, (at as f64 * 0.7).sin() / 4.0).bits();
    let word =
        |at: usize| if real == Type::F64 { weight(at) } else { weight(2 * at) | weight(2 * at + 1) << 32 };
    let before =
        vec![(0..(len * real.bytes()).div_ceil(8)).map(word).collect(), vec![0; items as usize * width]];
    let program = b.finish();
    let mut case = Case::new(expand(program.clone()), items, before);
    case.program = program;
    case
}

/// Checks networks under several numbers of items to expect, and gives the start of each mapping's description.
fn mappings_checked(device: &Device, networks: &[(Kind, [usize; 2], Type)], items: u32) -> BTreeSet<String> {
    let mut seen = BTreeSet::new();
    for &(kind, shape, real) in networks {
        let (case, mut checked) = (network(kind, shape, real, items), BTreeSet::new());
        for parallelism in [Parallelism::Few(1), Parallelism::Few(256), Parallelism::Items] {
            let mut executable = device.compile(&case.program, parallelism).unwrap();
            if checked.insert(executable.stats().mapping.clone()) {
                case.check_compiled(device, &executable);
                executable.set_slice_budget(1);
                case.check_compiled(device, &executable);
            }
        }
        seen.extend(checked.iter().map(|mapping| {
            mapping.split([',', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9']).take(1).collect()
        }));
    }
    seen
}

const NETWORKS: [(Kind, [usize; 2], Type); 8] = [
    (Kind::Shared, [37, 70], Type::F32),
    (Kind::Shared, [64, 128], Type::F64),
    (Kind::Shared, [3, 18], Type::F32),
    (Kind::Learning, [33, 10], Type::F32),
    (Kind::Learning, [20, 67], Type::F64),
    (Kind::Batches, [35, 21], Type::F32),
    (Kind::Batches, [17, 4], Type::F64),
    (Kind::Chained, [19, 24], Type::F32),
];
/// Large enough for one item to take a whole GPU.
const LARGE: [(Kind, [usize; 2], Type); 2] =
    [(Kind::Shared, [900, 1030], Type::F32), (Kind::Batches, [300, 410], Type::F32)];

const IN_LANES: &str = "each simulation takes one lane of a group of ";
const ON_CORES: &str = "each simulation takes a core";
const IN_WORK_GROUPS: &str = "each simulation takes a work-group";
const IN_TILES: &str = "a work-group takes a tile of ";
const ON_WHOLE_DEVICE: &str = "each simulation takes the whole device";

#[track_caller]
fn assert_among(wanted: &[&str], seen: &BTreeSet<String>) {
    assert!(wanted.iter().all(|&mapping| seen.contains(mapping)), "only {seen:?} were checked");
}

#[test]
fn wide_layers_on_the_host_and_the_cpu() {
    assert_among(&[ON_CORES], &mappings_checked(&host(), &NETWORKS, 3));
    assert_among(&[IN_LANES, ON_CORES], &mappings_checked(&cpu(2, None), &NETWORKS, 21));
    assert_among(&[IN_LANES], &mappings_checked(&cpu(1, Some(4)), &NETWORKS[3..6], 6));
}

#[test]
fn wide_layers_on_the_simulated_gpu() {
    let device = simulated_gpu(4, &DeviceOptions::default());
    assert_among(&[IN_WORK_GROUPS, IN_TILES], &mappings_checked(&device, &NETWORKS, 6));
    assert_among(&[ON_WHOLE_DEVICE], &mappings_checked(&device, &LARGE[1..], 1));
    let frugal = simulated_gpu(4, &DeviceOptions { shared_memory: false, ..DeviceOptions::default() });
    assert_among(&[IN_WORK_GROUPS], &mappings_checked(&frugal, &NETWORKS[..1], 5));
}

#[test]
fn wide_layers_on_the_gpu() {
    let Some(device) = gpu(&DeviceOptions::default()) else { return };
    assert_among(&[IN_WORK_GROUPS, IN_TILES], &mappings_checked(&device, &NETWORKS, 70));
    assert_among(&[ON_WHOLE_DEVICE], &mappings_checked(&device, &LARGE, 2));
}

#[test]
fn wide_layers_on_sycl() {
    let Some(device) = sycl(&DeviceOptions::default()) else { return };
    assert_among(&[IN_WORK_GROUPS], &mappings_checked(&device, &[NETWORKS[0], NETWORKS[5]], 11));
}

#[test]
fn only_independent_trials_run_side_by_side() {
    let has_copies = |kind| {
        let program = network(kind, [35, 21], Type::F32, 1).program;
        let options = DeviceOptions::default();
        listing(&program, Parallelism::Few(1), Listing::Ir, DeviceSpec::Host, &options)
            .unwrap()
            .contains("(batch)")
    };
    assert_eq!([Kind::Batches, Kind::Chained].map(has_copies), [true, false]);
}

#[test]
fn a_network_runs_within_a_small_memory_budget_or_is_refused() {
    let case = network(Kind::Learning, [40, 50], Type::F32, 9);
    let simulated_gpu = (DeviceSpec::Host, Some(4), Parallelism::Few(1));
    for (spec, lanes, parallelism) in [(DeviceSpec::Cpu, None, Parallelism::Items), simulated_gpu] {
        let within = |lane_memory| {
            Device::open(spec, &DeviceOptions { lane_memory, lanes, ..DeviceOptions::default() }).unwrap()
        };
        // The weights take 8,000 bytes, so there is room for one item at a time.
        case.check(&within(12_000), parallelism);
        let refusal = within(4_000).compile(&case.program, parallelism).unwrap_err().to_string();
        assert!(refusal.contains("lane memory budget"), "{refusal}");
    }
}

#[test]
fn a_warp_meets_again_after_its_leader_has_worked_alone() {
    let (program, options) =
        (network(Kind::Shared, [37, 70], Type::F32, 1).program, DeviceOptions::default());
    let ptx = listing(&program, Parallelism::Few(256), Listing::Ptx, DeviceSpec::Cuda(0), &options).unwrap();
    assert!(ptx.contains("bar.warp.sync") && ptx.contains(".maxntid"));
}
