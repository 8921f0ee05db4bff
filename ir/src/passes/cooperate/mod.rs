//! Makes a GPU's kernel of a lane program, with several work items for each lane: its *members*.
//!
//! The first member, the *leader*, holds the lane's variables and runs its scalar code. All members share its arrays, and
//! take turns at the rounds of its spread loops.
//!
//! ```text
//! copy the arrays that live in local memory from the frame
//! each phase, after a barrier if it needs one
//! copy those arrays back, for the next slice
//! ```

mod arrays;
mod homes;
mod members;
mod phases;
mod several_lanes;

use self::arrays::SharedArrays;
use self::homes::Homes;
use self::members::Member;
use super::copier::Copier;
use super::{Cooperation, LaneProgram};
use crate::kernel::{AddressSpace, Binding, DataModel, Index, Kernel, KernelBuilder, KernelError};
use crate::{Access, Block, Bounds, Buffer, Builder, Expr, Program, Type, Uniformity, Value};

const WORD_BYTES: usize = 8;
/// The work items that a GPU runs in step. Neighbouring ones should take neighbouring rounds.
const WARP_ITEMS: u32 = 32;

/// The parameters of the kernel are the lane program's buffers, the local memory if it uses any, and the frames.
pub(super) fn cooperate(lane_program: &LaneProgram, cooperation: Cooperation) -> Result<Kernel, KernelError> {
    let Cooperation { lanes, work_groups, .. } = cooperation;
    let original = &lane_program.program;
    let (uniformity, bounds) = (Uniformity::of(original), Bounds::of(original));
    let b = Builder::resume(Program { body: Block::new(), ..original.clone() });
    let phases = phases::divide(&b, original, &uniformity, lanes);
    let source = b.finish();
    let homes = Homes::of(&source, &phases, cooperation);

    let mut declarations = Program { arrays: Vec::new(), ..source.clone() };
    // The cache serves these better than a copy would, and local memory is wanted for the arrays.
    declarations
        .buffers
        .iter_mut()
        .filter(|buffer| buffer.access == Access::Shared)
        .for_each(|buffer| buffer.access = Access::Read);
    let k = KernelBuilder::around(declarations, lanes as usize, false)
        .with_groups(cooperation.group_items(), work_groups);
    for (buffer, declaration) in (0..).map(Buffer).zip(&source.buffers) {
        k.bind(buffer, Binding::Data(k.parameter(&declaration.name, DataModel::array(1))));
    }
    let local = (homes.local_bytes > 0).then(|| {
        let local = k.buffer("local", Access::Write, homes.local_bytes);
        k.bind(
            local,
            Binding::Data(k.parameter("local", DataModel::Array { space: AddressSpace::Local, rank: 1 })),
        );
        local
    });
    let (frame, frames) =
        (k.buffer("frame", Access::Write, homes.frame_bytes), k.parameter("frames", DataModel::array(1)));
    k.bind(frame, if work_groups == 1 { Binding::Part(frames) } else { Binding::Data(frames) });

    let number = number_of(&k, cooperation);
    let arrays = SharedArrays {
        b: &k,
        source: &source,
        bounds: &bounds,
        homes: &homes,
        lanes,
        frame,
        local: local.unwrap_or(frame),
    };
    let mut member = Member {
        k: &k,
        source: &source,
        uniformity: &uniformity,
        arrays: &arrays,
        cooperation,
        number,
        lane: k.and(number, lanes - 1),
        is_leader: k.ne(k.compute(Type::I32, Expr::Count(k.lt(number, lanes))), 0),
        copier: Copier::new(&k),
        masks: Vec::new(),
        touched: Default::default(),
    };
    let copy = |from: Buffer, to: Buffer| {
        let (words, work_items) = ((homes.local_bytes / WORD_BYTES) as u32, cooperation.group_items());
        k.for_each(words.div_ceil(work_items), |pass| {
            let word = k.min(k.add(k.mul(pass, work_items), number), words - 1);
            k.store(to, word, k.load(from, Type::I64, word));
        });
    };
    if let Some(local) = local {
        copy(frame, local);
        member.barrier();
    }
    member.phases(&phases);
    if let Some(local) = local {
        member.barrier();
        copy(local, frame);
    }
    k.finish()
}

/// A work item's number among all that cooperate. Warps are dealt to the work-groups in turn, so that even a short loop
/// reaches many of them.
fn number_of(k: &KernelBuilder, cooperation: Cooperation) -> Value {
    let own = k.min(k.index(Index::LocalId, 0), cooperation.group_items() - 1);
    if cooperation.work_groups == 1 {
        return own;
    }
    let (group, warp_items) = (
        k.min(k.index(Index::GroupId, 0), cooperation.work_groups - 1),
        WARP_ITEMS.min(cooperation.group_items()),
    );
    let (warp, within) = k.div_rem(own, warp_items);
    k.add(k.mul(k.add(k.mul(warp, cooperation.work_groups), group), warp_items), within)
}
