//! Makes a GPU's kernel of a lane program, with a work item for each lane and a sub-group for each group.
//!
//! ```text
//! copy the shared buffers that are read to local memory, a word for each work item at a time
//! clear the tallies
//! barrier
//! the lane program, which reads those copies and counts in those tallies
//! barrier
//! add the tallies to the counters that they stand for
//! ```
//!
//! A program for one lane runs on one work item, and so does without all that. One whose lanes have several members
//! is wrapped [in another way](crate::passes::cooperate).

use super::LaneProgram;
use crate::kernel::{
    AddressSpace, Argument, ArrayLayout, Binding, DataModel, Index, Kernel, KernelBuilder, KernelError,
    Member, ParameterId,
};
use crate::passes::cooperate::cooperate;
use crate::passes::edit::{emit_all, read_temps, used_buffers, walk_mut};
use crate::{Access, Block, Buffer, BufferDecl, Const, Expr, Stmt, Type, Value};

const WORD_BYTES: usize = 8;
/// No copy fits at this offset, so the original is read.
const NOT_COPIED: u32 = u32::MAX;

/// A lane program as a kernel.
///
/// Its parameters are the lane program's buffers; then, for several lanes, the local arrays for the tallies
/// and the copies, and the offset of each copy; and last the frames.
#[derive(Clone, Debug)]
pub struct Wrapped {
    /// The kernel.
    pub kernel: Kernel,
    /// The buffers that may be copied to local memory, and the number of tallies, if it has local memory.
    local: Option<(Vec<Buffer>, usize)>,
}

/// Wraps a lane program.
pub fn wrap(lane_program: &LaneProgram) -> Result<Wrapped, KernelError> {
    if let Some(cooperation) = lane_program.cooperation {
        return Ok(Wrapped { kernel: cooperate(lane_program, cooperation)?, local: None });
    }
    let mut program = lane_program.program.clone();
    let (mut body, buffers) = (std::mem::take(&mut program.body), &lane_program.program.buffers);
    let k = KernelBuilder::around(program, lane_program.lanes, lane_program.is_divided);
    let used = used_buffers(&body);
    let declare = |(buffer, declaration): (Buffer, &BufferDecl)| {
        let array = k.parameter(&declaration.name, DataModel::array(1));
        k.bind(buffer, Binding::Data(array));
        (declaration.access == Access::Shared && used.contains(&buffer)).then_some((buffer, array))
    };
    let shared: Vec<(Buffer, ParameterId)> = (0..).map(Buffer).zip(buffers).filter_map(declare).collect();
    if lane_program.lanes == 1 {
        emit_all(&k, body);
        return Ok(Wrapped { kernel: k.finish()?, local: None });
    }

    let local = |name| k.parameter(name, DataModel::Array { space: AddressSpace::Local, rank: 1 });
    let (tallies, copies) = (k.data(local("tallies"), Access::Write), local("copies"));
    shared.iter().for_each(|&(buffer, original)| copy_to_shared(&k, buffer, original, copies));
    let counters = count_locally(&mut body, tallies);
    let is_first = || k.eq(k.index(Index::LocalId, 0), 0);
    k.when(is_first(), || (0..counters.len()).for_each(|tally| k.store(tallies, tally, 0u32)));
    k.barrier();
    emit_all(&k, body);
    k.barrier();
    k.when(is_first(), || {
        for (tally, &(buffer, index)) in counters.iter().enumerate() {
            k.emit(Stmt::Accumulate(buffer, index, k.load(tallies, Type::I32, tally)));
        }
    });
    let copied = shared.into_iter().map(|(buffer, _)| buffer).collect();
    Ok(Wrapped { kernel: k.finish()?, local: Some((copied, counters.len())) })
}

/// Has the work-group copy an array to the offset that a new parameter gives, and points the buffer there.
fn copy_to_shared(k: &KernelBuilder, buffer: Buffer, original: ParameterId, local: ParameterId) {
    let offset = k.parameter("offset", DataModel::Scalar(Type::I32));
    k.bind(buffer, Binding::Copied { original, local, offset });
    let (from, to) = (k.data(original, Access::Read), k.data(local, Access::Write));
    let start = k.member(offset, Member::Value);
    let words = k.convert(k.member(original, Member::ItemCount), Type::I32);
    let word = k.local("word", k.index(Index::LocalId, 0));
    let is_inside = || -> Value { k.lt(k.get(word), words) };
    k.when(k.and(k.ne(start, NOT_COPIED), is_inside()), || {
        k.repeat(|| {
            k.store(to, k.add(start, k.get(word)), k.load(from, Type::I64, k.get(word)));
            k.update(word, |word| k.add(word, k.index(Index::LocalSize, 0)));
            is_inside()
        });
    });
}

/// Moves to `tallies` the increments whose old value nothing reads, and gives the counter behind each tally.
fn count_locally(body: &mut Block, tallies: Buffer) -> Vec<(Buffer, u32)> {
    let (read, mut counters) = (read_temps(body), Vec::new());
    walk_mut(body, &mut |stmt| match *stmt {
        Stmt::Let(temp, Expr::Increment(buffer, index)) if !read.contains(&temp) => {
            *stmt = Stmt::Let(temp, Expr::Increment(tallies, counters.len() as u32));
            counters.push((buffer, index));
        }
        _ => {}
    });
    counters
}

impl Wrapped {
    /// The arguments of a launch, but for the frames, from each buffer's memory and its size in whole words.
    ///
    /// Shared buffers are copied to local memory in order, as far as they fit in `most_copied_bytes`.
    pub fn arguments<M: Copy>(
        &self,
        buffers: &[(M, usize)],
        most_copied_bytes: usize,
    ) -> Result<Vec<Argument<M>>, KernelError> {
        let array = |&(memory, bytes): &(M, usize)| Ok(Argument::Array(memory, Wrapped::layout(bytes)?));
        let mut arguments = buffers.iter().map(array).collect::<Result<Vec<_>, KernelError>>()?;
        let Some((copied, tallies)) = &self.local else {
            for local in
                self.kernel.signature().parameters().iter().filter(|parameter| parameter.model.is_local())
            {
                arguments.push(Argument::Local(Wrapped::layout(local.min_bytes)?));
            }
            return Ok(arguments);
        };
        let (mut offsets, mut copied_bytes) = (Vec::new(), 0);
        for &(_, bytes) in copied.iter().filter_map(|buffer| buffers.get(buffer.0 as usize)) {
            let fits = copied_bytes + bytes <= most_copied_bytes;
            let offset = if fits { (copied_bytes / WORD_BYTES) as u32 } else { NOT_COPIED };
            offsets.push(Argument::Scalar(Const::from_bits(Type::I32, offset.into())));
            copied_bytes += if fits { bytes } else { 0 };
        }
        for bytes in [tallies * Type::I32.bytes(), copied_bytes] {
            arguments.push(Argument::Local(Wrapped::layout(bytes.max(1))?));
        }
        arguments.extend(offsets);
        Ok(arguments)
    }

    /// The size of the frame of one group of lanes.
    pub fn frame_bytes(&self) -> usize {
        let signature = self.kernel.signature();
        match signature.groups() {
            Some(_) => signature.parameters().last().map_or(0, |frames| frames.min_bytes),
            None => signature.group_frame_bytes(),
        }
    }

    /// The layout that the kernel expects of memory of this size.
    pub fn layout(bytes: usize) -> Result<ArrayLayout, KernelError> {
        ArrayLayout::new(WORD_BYTES, &[bytes.div_ceil(WORD_BYTES)])
    }
}
