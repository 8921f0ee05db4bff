//! Runs the kernel of a model's initial state on the interpreter, which has nothing to compile.

use std::sync::atomic::Ordering::Relaxed;

use psyforge_backends::zeros;
use psyforge_core::graph::Graph;
use psyforge_ir::passes::{BulkSource, BulkStore, take_bulk_stores};
use psyforge_ir::{Buffer, Interpreter, Storage, Type};
use psyforge_lower::abi::{self, Launch, buffer};
use psyforge_lower::kernels::LoweredKernel;

use super::buffers::without_memory;
use crate::{Error, Result};

/// A state larger than this takes longer to interpret than its kernel takes to search for plain copies.
const SMALL_STATE_BYTES: usize = 256 << 10;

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
    let contents = [
        (buffer::LAUNCH, Launch::default().to_bytes()),
        (buffer::PARAMETERS, abi::parameters(graph, real)),
        (buffer::KEYS, abi::keys(graph, seed)),
        (buffer::TABLES, abi::tables().to_vec()),
    ];
    let contents_of = |name: &str| match contents.iter().find(|(own, _)| *own == name) {
        Some((_, bytes)) => Ok(&bytes[..]),
        None if UNUSED.contains(&name) => Ok(&[][..]),
        None => Err(without_memory(name)),
    };
    let declared = &kernel.program.buffers;
    let output = declared.iter().position(|declared| declared.name == buffer::NEXT_STATE);
    let output = output.ok_or_else(|| without_memory(buffer::NEXT_STATE))?;
    let (program, bulk_stores) = match kernel.state_bytes > SMALL_STATE_BYTES {
        true => take_bulk_stores(&kernel.program, Buffer(output as u32)),
        false => (kernel.program.clone(), Vec::new()),
    };

    let storage = declared.iter().map(|declared| match declared.name == buffer::NEXT_STATE {
        true => Ok(Storage::zeroed(kernel.state_bytes)),
        false => contents_of(&declared.name).map(Storage::from_bytes),
    });
    let storage = storage.collect::<Result<Vec<_>>>()?;
    // Expanded, so that the bits are those that a device would compute.
    Interpreter::new(&psyforge_builtins::expand(program))
        .run_items(0..1, &storage.iter().collect::<Vec<_>>());

    let mut state = zeros(storage[output].bytes(), "the initial state")?;
    for (place, word) in state.as_chunks_mut().0.iter_mut().zip(storage[output].words()) {
        *place = word.load(Relaxed).to_le_bytes();
    }
    for BulkStore { ty, offset, len, source } in bulk_stores {
        let place = &mut state[offset * ty.bytes()..][..len * ty.bytes()];
        match source {
            // The interpreter has left zeros there.
            BulkSource::Constant(value) if value.bits() == 0 => {}
            BulkSource::Constant(value) => {
                let bytes = &value.bits().to_le_bytes()[..ty.bytes()];
                place.chunks_exact_mut(ty.bytes()).for_each(|element| element.copy_from_slice(bytes));
            }
            BulkSource::Buffer(from, first) => {
                let bytes = contents_of(&declared[from.0 as usize].name)?;
                place.copy_from_slice(&bytes[first * ty.bytes()..][..len * ty.bytes()]);
            }
        }
    }
    Ok(state)
}
