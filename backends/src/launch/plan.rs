//! Runs the passes that turn a program into lane programs.

use psyforge_builtins::{expand, fuse};
use psyforge_ir::passes::{
    LaneProgram, Mapping, Work, flatten, flatten_for, has_array_work, outline_maps, serialise_maps,
    share_map_work, simplify, tile,
};
use psyforge_ir::{Program, Stmt, verify};

use super::mapping::{Machine, describe};
use crate::DeviceError;

/// Which part of a program is spread over the lanes and the cores. The choice changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parallelism {
    /// The items take the lanes and the cores. Maps are loops.
    Items,
    /// Like `Items`, for launches of about so many. They may be too few to fill the device, unless it also spreads each
    /// item's wide layers. [`Device::parallelism_for`](crate::Device::parallelism_for) gives this.
    Few(u32),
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
    /// What does the items' work on wide layers.
    pub mapping: Mapping,
}

impl Plan {
    /// `lanes` chooses the width for a program that takes the lanes.
    pub(crate) fn new(
        program: &Program,
        parallelism: Parallelism,
        machine: Machine,
        lanes: &dyn Fn(&Program) -> usize,
    ) -> Result<Plan, DeviceError> {
        verify(program).map_err(DeviceError::internal)?;
        let (program, mapping) = map_wide_layers(simplify(program), parallelism, machine);
        let program = simplify(&expand(program));
        let has_maps = program.body.iter().any(holds_map);
        let program = if has_maps { simplify(&share_map_work(program)) } else { program };

        let in_lanes = |program: Program| {
            let lanes = lanes(&program);
            flatten(program, lanes)
        };
        let for_items = |program: Program| match (mapping, parallelism) {
            (Mapping::Members(cooperation), _) => flatten_for(program, cooperation),
            (Mapping::Lane { .. }, Parallelism::Items | Parallelism::Few(_)) => in_lanes(program),
            _ => flatten(program, 1),
        };
        let (main, maps) = match parallelism {
            _ if !has_maps => (for_items(program), Vec::new()),
            Parallelism::Maps => {
                let outlined = outline_maps(program);
                let maps = outlined.children.iter().map(|(child, count)| (in_lanes(simplify(child)), *count));
                let maps = maps.collect();
                (for_items(outlined.parent), maps)
            }
            _ => (for_items(simplify(&serialise_maps(program))), Vec::new()),
        };
        let plan = Plan { main, maps, mapping };
        for lane_program in plan.lane_programs() {
            verify(&lane_program.program).map_err(DeviceError::internal)?;
        }
        Ok(plan)
    }

    /// How the work is laid out on the device, in words.
    pub(crate) fn describe(&self) -> String {
        let of_items = describe(self.mapping, self.main.lanes);
        match self.maps.first() {
            Some((map, _)) => {
                format!("{of_items}; a controller's search takes groups of {} lanes", map.lanes)
            }
            None => of_items,
        }
    }

    pub(crate) fn lane_programs(&self) -> impl Iterator<Item = &LaneProgram> {
        std::iter::once(&self.main).chain(self.maps.iter().map(|(child, _)| child))
    }

    pub(crate) fn into_lane_programs(self) -> impl Iterator<Item = LaneProgram> {
        std::iter::once(self.main).chain(self.maps.into_iter().map(|(child, _)| child))
    }
}

/// Fuses and tiles the array operations of a simplified program, for the mapping that suits them.
fn map_wide_layers(program: Program, parallelism: Parallelism, machine: Machine) -> (Program, Mapping) {
    if !has_array_work(&program) {
        return (program, machine.lane());
    }
    let fused = simplify(&fuse(&program));
    let choose = |items| machine.choose(&Work::of(&fused), items);
    let mapping = match (parallelism, fused.body.iter().any(holds_map)) {
        (Parallelism::Cores, _) | (Parallelism::Maps, true) => machine.alone(),
        (_, true) => machine.lane(),
        (Parallelism::Maps, false) => choose(Some(1)),
        (Parallelism::Few(items), false) => choose(Some(items)),
        (Parallelism::Items, false) => choose(None),
    };
    (tile(&fused, mapping, machine.lane()), mapping)
}

fn holds_map(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Map(_)) || stmt.blocks().flatten().any(holds_map)
}
