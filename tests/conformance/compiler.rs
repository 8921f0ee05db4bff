//! What the compiler makes of models: structs, schedules, code size and PTX.

use psyforge::models::Entry;
use psyforge::prelude::*;
use psyforge::{Inspection, Listing};

use crate::Outcome;
use crate::subjects::{alone, given};
use crate::target::{Target, assert_mentions};

crate::checks! {
    structs_nest_and_have_a_numpy_dtype,
    only_schedules_that_depend_on_values_are_left_to_run_time,
    code_does_not_grow_with_a_layer,
    code_does_not_multiply_with_nesting,
    debug_information_names_components_and_changes_no_result,
}

fn structs_nest_and_have_a_numpy_dtype(target: Target) -> Outcome {
    let layer = TransferMechanism::new("layer")
        .input_shapes(3)
        .function(SoftMax::new())
        .integrator_mode(true)
        .termination_threshold(0.1);
    let model = Composition::new("outer").node(Composition::new("inner").node(layer)).build()?;
    let structs = Inspection::of_run(&model, &target.options()).structs()?;
    let of = |path: &str| {
        structs.iter().find(|(name, _)| name == path).map(|(_, structs)| structs).ok_or("no such component")
    };
    let size = if target.precision == Precision::F64 { 8 } else { 4 };

    let gain = format!(r#"{{"names":["gain"],"formats":["<f{size}"],"offsets":[0],"itemsize":{size}}}"#);
    assert_eq!(of("inner.layer.function")?.parameters.numpy_dtype(), gain);
    // The threshold, the gain, the mechanism's rate, noise, offset and initializer.
    assert_eq!(of("outer")?.parameters.bytes(), 6 * size);
    assert_mentions(&of("outer")?.parameters.numpy_dtype(), &[r#""names":["inner"]"#, &gain]);
    // Its test compares the value with the one before.
    assert_mentions(&of("inner.layer")?.state.numpy_dtype(), &[&format!("(2,3,)<f{size}"), "previous_value"]);
    assert_eq!(
        [&of("inner")?.input, &of("inner")?.output, &of("outer")?.data].map(|layout| layout.bytes()),
        [3 * size; 3]
    );
    Ok(())
}

fn only_schedules_that_depend_on_values_are_left_to_run_time(target: Target) -> Outcome {
    let schedule = |model: Model| Inspection::of_run(&model, &target.options()).schedule();
    assert_mentions(&schedule(psyforge::models::necker::model()?), &["resolved at compile time, 5 x"]);
    assert!(!schedule(psyforge::models::stability_flexibility::model()?).contains("as the model runs"));
    let stepwise = DDM::new("walk").function(DriftDiffusionIntegrator::new()).execute_until_finished(false);
    let model = Composition::new("model").node(stepwise).termination(WhenFinished::new("walk")).build()?;
    assert_mentions(&schedule(model), &["decided as the model runs"]);
    Ok(())
}

fn code_does_not_grow_with_a_layer(target: Target) -> Outcome {
    let statements = |units: usize| -> psyforge::Result<usize> {
        let weights = Numbers::matrix(units, units, |row, column| (row + 2 * column) as f64);
        let layer = RecurrentTransferMechanism::new("layer")
            .input_shapes(units)
            .matrix(weights)
            .function(Logistic::new())
            .noise(NormalDist::new());
        Ok(Inspection::of_run(&alone(layer), &target.options()).statistics()?.statements)
    };
    // A GPU or SYCL gives a narrow layer another mapping than a wide one, and the code of two mappings cannot be compared.
    let narrow = if matches!(target.device, DeviceSpec::Cuda(_) | DeviceSpec::Sycl(_)) { 100 } else { 20 };
    let (small, large) = (statements(narrow)?, statements(400)?);
    assert!(large <= small + small / 10, "{small} statements grew to {large}");
    Ok(())
}

/// Each level has three unlike passes, which all call the level below.
fn code_does_not_multiply_with_nesting(target: Target) -> Outcome {
    let level = |inner: Node| {
        Composition::new("level")
            .node(inner)
            .node(IntegratorMechanism::new("once").condition(AtPass::new(1)))
            .termination(AfterNPasses::new(3))
    };
    let statements = |depth: usize| -> psyforge::Result<usize> {
        let innermost = level(IntegratorMechanism::new("core").into());
        let model = (1..depth).fold(innermost, |inner, _| level(inner.into())).build()?;
        Ok(Inspection::of_run(&model, &target.options()).statistics()?.statements)
    };
    let (shallow, deep) = (statements(3)?, statements(6)?);
    assert!(deep <= 8 * shallow, "{shallow} statements grew to {deep}");
    Ok(())
}

fn debug_information_names_components_and_changes_no_result(target: Target) -> Outcome {
    let (model, options) = (
        alone(ProcessingMechanism::new("layer").function(Exponential::new())),
        target.options().debug_info(true),
    );
    assert_mentions(
        &Inspection::of_run(&model, &options).listing(Listing::Llvm)?,
        &["DISubprogram", "layer.function.execute"],
    );
    target.assert_close(&model.compile(options)?.run(&given("layer", [1.0]))?.values, &[std::f64::consts::E]);
    Ok(())
}

/// Stands in for the GPU where there is none: the code exists, and portable maths has nothing approximate in it.
pub fn emits_ptx(entry: &Entry) -> Outcome {
    let (model, options) = (entry.model()?, Options::new().precision(Precision::F32));
    let sweep = Sweep::new(entry.inputs()).estimates(1000);
    let inspections = [Inspection::of_run(&model, &options), Inspection::of_sweep(&model, &options, &sweep)?];
    for (inspection, sign) in inspections.into_iter().zip([".entry", ".shared"]) {
        let ptx = inspection.listing(Listing::Ptx)?;
        assert_mentions(&ptx, &[".target sm_90", sign, "st.global"]);
        for loose in [".approx", ".ftz", "div.full", "add.f32", "mul.f32"] {
            assert!(!ptx.contains(loose), "the PTX has {loose}");
        }
    }
    if entry.name() == "ddm" && cfg!(target_os = "linux") {
        // A device without `f64` can still sweep it.
        let spirv = Inspection::of_sweep(&model, &options, &sweep)?.listing(Listing::Spirv)?;
        assert!(spirv.contains("OpEntryPoint Kernel") && !spirv.contains("Float64"));
    }
    if entry.name() == "ddm" {
        let fast = Inspection::of_sweep(&model, &options.math(Math::Fast), &sweep)?.listing(Listing::Ptx)?;
        assert_mentions(&fast, &["lg2.approx", "sin.approx"]);
    }
    Ok(())
}
