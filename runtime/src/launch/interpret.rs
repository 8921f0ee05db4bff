//! Runs the kernel of a model's initial state on the interpreter, which has nothing to compile.

use std::sync::atomic::Ordering::Relaxed;

use psyforge_core::graph::Graph;
use psyforge_ir::{Interpreter, Storage, Type};
use psyforge_lower::abi::{self, Launch, buffer};
use psyforge_lower::kernels::LoweredKernel;

use super::buffers::without_memory;
use super::launcher::constants;
use crate::{Error, Result};

/// The buffers that this kernel declares, as every model's kernel does, but has no use for.
const UNUSED: [&str; 7] = [
    buffer::INPUTS,
    buffer::GRID,
    buffer::STATE,
    buffer::RESULTS,
    buffer::STATUS,
    buffer::INCIDENTS,
    buffer::STAGE,
];

/// The bytes that the kernel leaves in [`buffer::NEXT_STATE`].
pub(crate) fn interpret_initial_state(
    kernel: &LoweredKernel,
    graph: &Graph,
    real: Type,
    seed: Option<u64>,
) -> Result<Vec<u8>> {
    psyforge_ir::verify(&kernel.program).map_err(|error| Error::Internal(error.to_string()))?;
    let own =
        [(buffer::LAUNCH, Launch::default().to_bytes()), (buffer::NEXT_STATE, vec![0; kernel.state_bytes])];
    let contents =
        constants(graph, real, seed).into_iter().chain(own).chain(UNUSED.map(|name| (name, Vec::new())));
    let storage: Vec<(&str, Storage)> = contents
        .map(|(name, bytes)| (name, Storage::from_f64s(Type::I32, &abi::decode(Type::I32, &bytes))))
        .collect();
    let find = |name: &str| {
        storage
            .iter()
            .find(|(own, _)| *own == name)
            .map(|(_, memory)| memory)
            .ok_or_else(|| without_memory(name))
    };
    let bound =
        kernel.program.buffers.iter().map(|declared| find(&declared.name)).collect::<Result<Vec<_>>>()?;
    // Expanded, so that the bits are those that a device would compute.
    Interpreter::new(&psyforge_builtins::expand(kernel.program.clone())).run_items(0..1, &bound);
    Ok(abi::words(find(buffer::NEXT_STATE)?.words().iter().map(|word| word.load(Relaxed))))
}
