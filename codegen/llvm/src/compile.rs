//! From a lane program, through LLVM's optimiser, to code.

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{FileType, TargetMachine};
use psyforge_ir::passes::LaneProgram;
use psyforge_ir::verify;

use crate::Target;
use crate::emit::emit;
use crate::error::{Error, Result};

/// The IR's own passes have done most of the work. `instcombine` stays out of vector code, where it
/// narrows masks to vectors of `i1`, which processors without mask registers must pack and unpack.
const VECTOR_PASSES: &str = "sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),adce";
const GPU_PASSES: &str =
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce";
/// With one lane, the vectors are free for loops over arrays.
const SCALAR_PASSES: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(licm),loop(indvars),loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,adce";

/// A relocatable object file for a processor.
pub fn object(lane_program: &LaneProgram, target: &Target) -> Result<Vec<u8>> {
    if target.is_gpu() {
        return Err(Error::UnsupportedTarget("a GPU takes assembly, not an object file".into()));
    }
    generate(lane_program, target, FileType::Object)
}

/// Assembly text, which for a GPU is PTX.
pub fn assembly(lane_program: &LaneProgram, target: &Target) -> Result<String> {
    let text = generate(lane_program, target, FileType::Assembly)?;
    Ok(String::from_utf8_lossy(&text).trim_end_matches('\0').into())
}

/// The optimised LLVM module as text.
pub fn llvm_ir(lane_program: &LaneProgram, target: &Target) -> Result<String> {
    let context = Context::create();
    let (module, _) = optimised(&context, lane_program, target)?;
    Ok(module.print_to_string().to_string())
}

fn generate(lane_program: &LaneProgram, target: &Target, file_type: FileType) -> Result<Vec<u8>> {
    let context = Context::create();
    let (module, machine) = optimised(&context, lane_program, target)?;
    if target.is_gpu() {
        // The driver does not optimise PTX that has debug sections.
        module.strip_debug_info();
    }
    let file = machine.write_to_memory_buffer(&module, file_type).map_err(Error::llvm)?;
    Ok(file.as_slice().to_vec())
}

fn optimised<'ctx>(
    context: &'ctx Context,
    lane_program: &LaneProgram,
    target: &Target,
) -> Result<(Module<'ctx>, TargetMachine)> {
    verify(&lane_program.program).map_err(|error| Error::BadProgram(error.to_string()))?;
    let machine = target.machine(OptimizationLevel::Default)?;
    let module = context.create_module("psyforge");
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    emit(context, &module, lane_program, target)?;
    // A back end that meets a malformed module ends the process.
    module.verify().map_err(Error::llvm)?;

    let passes = match lane_program.lanes {
        _ if target.is_gpu() => GPU_PASSES,
        1 => SCALAR_PASSES,
        _ => VECTOR_PASSES,
    };
    module.run_passes(passes, &machine, PassBuilderOptions::create()).map_err(Error::llvm)?;
    Ok((module, machine))
}
