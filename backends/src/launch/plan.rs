//! Runs the passes that turn a program into lane programs.

use psyforge_builtins::expand;
use psyforge_ir::passes::{LaneProgram, flatten, outline_maps, serialise_maps, share_map_work, simplify};
use psyforge_ir::{Program, Stmt, verify};

use crate::DeviceError;

/// Which part of a program is spread over the lanes and the cores. The choice changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parallelism {
    /// The items take the lanes and the cores. Maps are loops.
    Items,
    /// The items take the cores, in scalar code, for a program whose lanes would seldom be in step. Maps are loops.
    Cores,
    /// The outermost maps take the lanes and the cores. Items run one at a time, in scalar code.
    Maps,
}

/// The verified lane programs of one program.
pub(crate) struct Plan {
    /// Runs the items.
    pub main: LaneProgram,
    /// The body and the count of each outlined map.
    pub maps: Vec<(LaneProgram, u64)>,
}

impl Plan {
    /// `lanes` chooses the width for a program that takes the lanes.
    pub(crate) fn new(
        program: &Program,
        parallelism: Parallelism,
        lanes: &dyn Fn(&Program) -> usize,
    ) -> Result<Plan, DeviceError> {
        verify(program).map_err(DeviceError::internal)?;
        let widen = |program: Program| {
            let lanes = if parallelism == Parallelism::Cores { 1 } else { lanes(&program) };
            flatten(program, lanes)
        };
        let program = simplify(&expand(simplify(program)));
        let has_maps = program.body.iter().any(holds_map);
        let program = if has_maps { simplify(&share_map_work(program)) } else { program };
        let plan = match (parallelism, has_maps) {
            (Parallelism::Items | Parallelism::Cores, false) => {
                Plan { main: widen(program), maps: Vec::new() }
            }
            (Parallelism::Maps, false) => Plan { main: flatten(program, 1), maps: Vec::new() },
            (Parallelism::Items | Parallelism::Cores, true) => {
                Plan { main: widen(simplify(&serialise_maps(program))), maps: Vec::new() }
            }
            (Parallelism::Maps, true) => {
                let outlined = outline_maps(program);
                let maps = outlined.children.iter().map(|(child, count)| (widen(simplify(child)), *count));
                Plan { maps: maps.collect(), main: flatten(outlined.parent, 1) }
            }
        };
        for lane_program in plan.lane_programs() {
            verify(&lane_program.program).map_err(DeviceError::internal)?;
        }
        Ok(plan)
    }

    pub(crate) fn lane_programs(&self) -> impl Iterator<Item = &LaneProgram> {
        std::iter::once(&self.main).chain(self.maps.iter().map(|(child, _)| child))
    }

    pub(crate) fn into_lane_programs(self) -> impl Iterator<Item = LaneProgram> {
        std::iter::once(self.main).chain(self.maps.into_iter().map(|(child, _)| child))
    }
}

fn holds_map(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Map(_)) || stmt.blocks().flatten().any(holds_map)
}
