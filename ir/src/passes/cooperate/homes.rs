//! Where the arrays that members share lie: in their work-group's local memory, or else in its frame.

use super::phases::Phase;
use crate::passes::Cooperation;
use crate::{Array, Expr, Memory, Program, Stmt};

/// Arrays start at multiples of this, so that a GPU can load several elements at once.
const ALIGNMENT: usize = 16;
/// How much more often a loop's body is assumed to run than the code around it.
const LOOP_ROUNDS: f64 = 32.0;

/// The layout of a work-group's arrays. As in any frame, element `i` of lane `l` is at `i * lanes + l` from an array's start.
pub(super) struct Homes {
    /// For each array, whether it is in local memory, and the byte at which it starts.
    places: Vec<(bool, usize)>,
    pub local_bytes: usize,
    /// The frame starts with room for a copy of the local memory, which does not outlast a launch.
    pub frame_bytes: usize,
}

impl Homes {
    /// Local memory goes to the arrays whose elements are used most often.
    pub(super) fn of(program: &Program, phases: &[Phase], cooperation: Cooperation) -> Homes {
        let mut uses = vec![0.0; program.arrays.len()];
        count_phases(phases, 1.0, &mut uses);
        let bytes = |array: usize| {
            let own = &program.arrays[array];
            (own.len as usize * own.ty.bytes() * cooperation.lanes as usize).next_multiple_of(ALIGNMENT)
        };
        let mut order: Vec<usize> = (0..uses.len()).collect();
        order.sort_by(|&a, &b| (uses[b] / bytes(b) as f64).total_cmp(&(uses[a] / bytes(a) as f64)));

        let (mut places, mut local_bytes) = (vec![(false, 0); uses.len()], 0);
        order.retain(|&array| {
            let fits = local_bytes + bytes(array) <= cooperation.local_bytes as usize;
            if fits {
                places[array] = (true, local_bytes);
                local_bytes += bytes(array);
            }
            !fits
        });
        let mut frame_bytes = local_bytes;
        for array in order {
            places[array].1 = frame_bytes;
            frame_bytes += bytes(array);
        }
        Homes { places, local_bytes, frame_bytes }
    }

    /// Whether an array is in local memory, and the byte at which it starts.
    pub(super) fn place(&self, array: Array) -> (bool, usize) {
        self.places[array.0 as usize]
    }
}

fn count_phases(phases: &[Phase], times: f64, uses: &mut [f64]) {
    for phase in phases {
        match phase {
            Phase::Common(_) => {}
            Phase::If(.., phases) => count_phases(phases, times, uses),
            Phase::Lead(block) => count_block(block, times, uses),
            Phase::Spread { count, body, .. } => count_block(body, times * f64::from(*count), uses),
            Phase::When(flag, phases) | Phase::Repeat(flag, phases) => {
                // Every member waits for a flag.
                uses[flag.array.0 as usize] = f64::INFINITY;
                count_phases(
                    phases,
                    if matches!(phase, Phase::When(..)) { times } else { times * LOOP_ROUNDS },
                    uses,
                );
            }
            Phase::For { count, phases, .. } => count_phases(phases, times * f64::from(*count), uses),
        }
    }
}

fn count_block(block: &[Stmt], times: f64, uses: &mut [f64]) {
    for stmt in block {
        let rounds = match *stmt {
            Stmt::Let(_, Expr::Load(Memory::Array(array), _)) | Stmt::Store(Memory::Array(array), ..) => {
                uses[array.0 as usize] += times;
                continue;
            }
            Stmt::For { count, .. } => f64::from(count),
            Stmt::Loop { .. } => LOOP_ROUNDS,
            _ => 1.0,
        };
        stmt.blocks().for_each(|inner| count_block(inner, times * rounds, uses));
    }
}
