//! What the generated code looks like, also for machines that are not at hand.

use psyforge_backends::{DeviceOptions, DeviceSpec, Listing, Parallelism, listing};
use psyforge_builtins::random::{Algorithm, Distribution, ExactStream, Tables};
use psyforge_ir::passes::{flatten, serialise_maps, simplify, wrap};
use psyforge_ir::{Access, Builder, Program, Stmt, Type, UnaryOp};
use psyforge_llvm::{Error, Source, Target, assembly, object, spirv};

use crate::generator::random_case;
use crate::harness::{Case, each_kind};
use crate::operations::table;

fn list(program: &Program, parallelism: Parallelism, form: Listing) -> String {
    listing(program, parallelism, form, DeviceSpec::Cpu, &DeviceOptions::default()).unwrap()
}

fn formula(access: Access) -> Program {
    let b = Builder::new("formula");
    let (input, out) = (b.buffer("input", access, 8), b.buffer("out", Access::Write, 0));
    b.emit(Stmt::Origin("decision.function".into()));
    let (x, y) = (b.load(input, Type::F32, b.item()), b.load(input, Type::F32, 1));
    b.store(out, b.item(), b.div(b.sqrt(b.add(b.mul(x, y), x)), y));
    b.finish()
}

#[test]
fn ptx_rounds_every_operation() {
    let ptx = list(&formula(Access::Read), Parallelism::Items, Listing::Ptx);
    for wanted in
        [".target sm_90\n", "mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32", "vote.sync.ballot"]
    {
        assert!(ptx.contains(wanted), "{wanted} is not in\n{ptx}");
    }
    for unwanted in ["fma", "ftz", "approx", "st.shared.b64"] {
        assert!(!ptx.contains(unwanted), "{unwanted} is in\n{ptx}");
    }
}

#[test]
fn ptx_copies_shared_buffers_to_shared_memory() {
    let ptx = list(&formula(Access::Shared), Parallelism::Items, Listing::Ptx);
    assert!(
        ptx.contains(".extern .shared") && ptx.contains("st.shared.b64") && ptx.contains("bar.sync"),
        "{ptx}"
    );
}

#[test]
fn a_stream_that_is_renewed_gradually_moves_four_words_at_once() {
    let b = Builder::new("gradual");
    let (tables, out) = (b.buffer("tables", Access::Read, 0), b.buffer("out", Access::Write, 0));
    let mut stream = ExactStream::new(&b, "rng", Algorithm::Mt19937, Tables::new(tables));
    stream.renew_gradually(&b);
    stream.seed(&b, &[b.item()]);
    let total = b.local("total", b.convert(b.item(), Type::F64));
    b.repeat_long(|| {
        b.update(total, |total| b.add(total, b.abs(stream.draw(&b, Distribution::Normal))));
        b.lt(b.get(total), 300.0)
    });
    b.store(out, b.item(), b.get(total));
    let case = Case::new(psyforge_builtins::expand(b.finish()), 40, vec![vec![0], vec![0; 40]]);

    let ptx = list(&case.program, Parallelism::Items, Listing::Ptx);
    assert!(ptx.contains("ld.global.v4.b32") && ptx.contains("st.global.v4.b32"), "{ptx}");
    each_kind().iter().for_each(|device| _ = case.check(device, Parallelism::Items));
}

#[test]
fn spirv_fuses_nothing_and_keeps_buffers_and_counts_in_local_memory() {
    let spirv = list(&formula(Access::Shared), Parallelism::Items, Listing::Spirv);
    for wanted in
        ["ContractionOff", "OpFMul", "OpTypePointer Workgroup", "OpPtrCastToGeneric", "OpControlBarrier"]
    {
        assert!(spirv.contains(wanted), "{wanted} is not in\n{spirv}");
    }
    for unwanted in [" fma ", " mad ", "native_", "Float64"] {
        assert!(!spirv.contains(unwanted), "{unwanted} is in\n{spirv}");
    }
}

#[test]
fn ptx_has_the_native_approximations() {
    let b = Builder::new("native");
    let out = b.buffer("out", Access::Write, 0);
    b.store(
        out,
        0,
        b.unary(UnaryOp::NativeSin, b.unary(UnaryOp::NativeLog2, b.convert(b.item(), Type::F32))),
    );
    let ptx = list(&b.finish(), Parallelism::Items, Listing::Ptx);
    assert!(ptx.contains("sin.approx") && ptx.contains("lg2.approx"), "{ptx}");
}

#[test]
fn origins_become_debug_locations_and_change_no_result() {
    let program = formula(Access::Shared);
    assert!(
        list(&program, Parallelism::Items, Listing::Llvm).contains("DIFile(filename: \"decision.function\"")
    );
    let case = Case::new(program, 2, vec![vec![0x4040_0000_4000_0000], vec![0]]);
    each_kind().iter().for_each(|device| _ = case.check(device, Parallelism::Items));
}

#[test]
fn the_ir_listing_is_a_program() {
    let text = list(&formula(Access::Read), Parallelism::Items, Listing::Ir);
    assert_eq!(text.parse::<Program>().unwrap().buffers.last().unwrap().name, "control");
}

#[test]
fn a_single_run_vectorises_loops_over_arrays() {
    let b = Builder::new("layer");
    let (weights, out) =
        (b.buffer("weights", Access::Read, 8 * 100 * 100), b.buffer("out", Access::Write, 0));
    let sums = b.array("sums", Type::F64, 100);
    b.for_each(100, |j| b.store(sums, j, b.load(weights, Type::F64, j)));
    b.for_each(100, |i| {
        b.for_each(100, |j| {
            let weight = b.load(weights, Type::F64, b.add(b.mul(i, 100), j));
            b.store(sums, j, b.fma(weight, 0.3, b.load(sums, Type::F64, j)));
        });
    });
    b.store(out, 0, b.load(sums, Type::F64, b.item()));
    assert!(list(&b.finish(), Parallelism::Maps, Listing::Llvm).contains("llvm.fma.v"));
}

#[test]
fn code_is_generated_for_other_machines() {
    let cases = Type::ALL.iter().map(|&ty| table(ty)).chain((0..2).map(|seed| random_case(seed, 1)));
    let targets = [
        (Target::avx512(), 16, "zmm"),
        (Target::aarch64(), 4, ".16b"),
        (Target::gpu(61).unwrap(), 32, "sm_61"),
        (Target::spirv(), 8, "SubgroupSize 8"),
    ];
    for case in cases {
        for (target, lanes, sign) in &targets {
            let kernel = flatten(serialise_maps(simplify(&case.program)), *lanes);
            let wrapped = wrap(&kernel).unwrap().kernel;
            let source = if target.is_gpu() { Source::Kernel(&wrapped) } else { Source::Lanes(&kernel) };
            assert!(assembly(source, target).unwrap().contains(sign), "{} on {target:?}", case.program.name);
        }
    }
}

#[test]
fn what_llvm_cannot_take_is_refused() {
    let mut kernel = flatten(simplify(&formula(Access::Read)), 3);
    assert!(matches!(object(&kernel, &Target::native()), Err(Error::UnsupportedTarget(_))));
    kernel.lanes = 32;
    assert!(matches!(assembly(&kernel, &Target::spirv()), Err(Error::UnsupportedTarget(_))));
    assert!(matches!(
        assembly(&wrap(&kernel).unwrap().kernel, &Target::native()),
        Err(Error::UnsupportedTarget(_))
    ));
    (kernel.lanes, kernel.program) = (4, formula(Access::Read));
    assert!(matches!(object(&kernel, &Target::native()), Err(Error::BadProgram(_))));
    assert!(matches!(Target::gpu(35), Err(Error::UnsupportedTarget(_))));
}

#[test]
fn a_module_of_spirv_does_not_depend_on_those_before_it() {
    let kernel =
        |seed| wrap(&flatten(serialise_maps(simplify(&random_case(seed, 1).program)), 1)).unwrap().kernel;
    let emit = |kernel| spirv(kernel).unwrap().bytes().to_vec();
    let kernels = [0, 1, 2].map(kernel);
    let first = kernels.each_ref().map(emit);
    let differing = (0..45).filter(|round| emit(&kernels[round % 3]) != first[round % 3]);
    assert_eq!(differing.count(), 0);
}
