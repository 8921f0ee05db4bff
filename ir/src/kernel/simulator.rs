//! Runs a launch on the interpreter.
//!
//! Each work item runs on alone until it must meet others, and local memory starts as rubbish. So a missing
//! barrier gives wrong results here every time, and not only on some devices.

use std::ops::Range;

use super::{Argument, Binding, Grid, Input, Kernel, KernelError, ParameterId};
use crate::interpreter::Window;
use crate::passes::frame_offsets;
use crate::text::Headline;
use crate::{Block, Const, Expr, Interpreter, Stmt, Storage, Type};

const RUBBISH: u64 = 0xa5a5_a5a5_a5a5_a5a5;

/// Runs a kernel over a grid, one work-group after another. Every device must compute what this does.
pub fn simulate(kernel: &Kernel, grid: &Grid, arguments: &[Argument<&Storage>]) -> Result<(), KernelError> {
    kernel.signature.check(grid, arguments, Storage::bytes)?;
    let meeting = kernel.signature.groups.map_or(1, |groups| groups.meeting);
    let mut firsts = (0..grid.items() / grid.group_items()).step_by(meeting);
    firsts.try_for_each(|first| run_groups(kernel, grid, arguments, first..first + meeting))
}

/// Runs the work-groups that meet at barriers. Several of them have no local memory.
fn run_groups(
    kernel: &Kernel,
    grid: &Grid,
    arguments: &[Argument<&Storage>],
    groups: Range<usize>,
) -> Result<(), KernelError> {
    let locals: Vec<Storage> = arguments.iter().map(local_memory).collect();
    let data = |ParameterId(id)| match arguments[id] {
        Argument::Array(storage, layout) => Window { storage, start: 0, bytes: layout.bytes() },
        _ => Window::whole(&locals[id]),
    };
    let window = |binding: &Binding| match *binding {
        Binding::Data(array) => data(array),
        Binding::Part(array) => {
            let bytes = kernel.signature.parameters[array.0].min_bytes;
            Window { start: groups.start * bytes, bytes, ..data(array) }
        }
        Binding::Copied { original, local, offset } => {
            let start = 8 * arguments[offset.0].number(super::Member::Value).bits() as usize;
            let copy = Window { storage: data(local).storage, start, ..data(original) };
            if start + copy.bytes <= data(local).bytes { copy } else { data(original) }
        }
    };
    let buffers: Vec<Window> = kernel.bindings.iter().map(window).collect();
    let frames = kernel.signature.frames().map(|id| Frames::new(kernel, data(id).storage));

    let start = |(group, member): (usize, usize)| {
        let mut item = WorkItem::new(kernel);
        for &(var, input) in &kernel.inputs {
            item.machine.lane.vars[var.0 as usize] = match input {
                Input::Index(index, dimension) => grid.index(group, member, index, dimension) as u64,
                Input::Member(parameter, member) => arguments[parameter.0].number(member).bits(),
            };
        }
        frames.iter().for_each(|frames| frames.restore(&mut item, grid.linear_id(group, member)));
        item
    };
    let places =
        || groups.clone().flat_map(|group| (0..grid.group_items()).map(move |member| (group, member)));
    let mut items: Vec<WorkItem> = places().map(start).collect();
    for stretch in groups.start.. {
        // A fixed order would hide a missing barrier after the work items that run first.
        let (mut sub_groups, is_reversed) =
            (items.chunks_mut(kernel.signature.lanes).collect::<Vec<_>>(), stretch.count_ones() % 2 == 1);
        if is_reversed {
            sub_groups.reverse();
        }
        let mut stops: Vec<_> = sub_groups.into_iter().map(|lanes| run_sub_group(lanes, &buffers)).collect();
        if is_reversed {
            stops.reverse();
        }
        if meeting(groups.start, stops.concat())?.is_none() {
            break;
        }
    }
    for ((group, member), item) in places().zip(&items) {
        frames.iter().for_each(|frames| frames.save(item, grid.linear_id(group, member)));
    }
    Ok(())
}

fn local_memory(argument: &Argument<&Storage>) -> Storage {
    let storage = Storage::zeroed(argument.local_bytes());
    (0..storage.bytes() / 8).for_each(|word| storage.set(word, Const::from_bits(Type::I64, RUBBISH)));
    storage
}

/// The statement at which a work item waits for others, unless it has ended.
type Stop<'k> = Option<&'k Stmt>;

/// Runs each lane to a barrier or to its end, and answers the counts at which all meet on the way.
fn run_sub_group<'k>(lanes: &mut [WorkItem<'k>], buffers: &[Window]) -> Vec<Stop<'k>> {
    loop {
        let stops: Vec<Stop> = lanes.iter_mut().map(|lane| lane.advance(buffers)).collect();
        match stops[0] {
            Some(&Stmt::Let(temp, Expr::Count(condition))) if stops.iter().all(|&s| is_same(s, stops[0])) => {
                let count = lanes.iter().filter(|lane| lane.machine.holds(condition)).count();
                lanes.iter_mut().for_each(|lane| lane.machine.define(temp, count as u64));
            }
            _ => return stops,
        }
    }
}

/// The one place where all work items of a group have stopped.
fn meeting(group: usize, stops: Vec<Stop<'_>>) -> Result<Stop<'_>, KernelError> {
    let Some(odd_one) = stops.iter().position(|&stop| !is_same(stop, stops[0])) else { return Ok(stops[0]) };
    let [first, other] = [stops[0], stops[odd_one]]
        .map(|stop| stop.map_or("has ended".into(), |stmt| format!("waits at a `{}`", Headline(stmt))));
    Err(KernelError::Divergence(format!("in work-group {group}, item 0 {first}, but item {odd_one} {other}")))
}

fn is_same(a: Stop, b: Stop) -> bool {
    a.map(std::ptr::from_ref) == b.map(std::ptr::from_ref)
}

/// An interpreter that can stop inside any block, and go on from there.
struct WorkItem<'k> {
    machine: Interpreter<'k>,
    /// The open blocks, innermost last.
    open: Vec<Cursor<'k>>,
}

struct Cursor<'k> {
    rest: std::slice::Iter<'k, Stmt>,
    /// The statement that the block belongs to, and how often it has gone round.
    owner: Option<&'k Stmt>,
    round: u32,
}

impl<'k> WorkItem<'k> {
    fn new(kernel: &'k Kernel) -> WorkItem<'k> {
        let body = Cursor { rest: kernel.program.body.iter(), owner: None, round: 0 };
        WorkItem { machine: Interpreter::new(&kernel.program), open: vec![body] }
    }

    fn advance(&mut self, buffers: &[Window]) -> Stop<'k> {
        loop {
            let Some(stmt) = self.open.last_mut()?.rest.next() else {
                let Cursor { owner, round, .. } = self.open.pop()?;
                self.enter(owner?, round.saturating_add(1));
                continue;
            };
            match stmt {
                Stmt::Barrier | Stmt::Let(_, Expr::Count(_)) => return Some(stmt),
                Stmt::If { .. } | Stmt::Loop { .. } | Stmt::For { .. } => self.enter(stmt, 0),
                _ => self.machine.block(std::slice::from_ref(stmt), buffers),
            }
        }
    }

    /// Opens the block that a statement runs in this round, if there is one.
    fn enter(&mut self, stmt: &'k Stmt, round: u32) {
        let block: &Block = match stmt {
            Stmt::If { condition, then, .. } if round == 0 && self.machine.holds(*condition) => then,
            Stmt::If { otherwise, .. } if round == 0 => otherwise,
            Stmt::Loop { body, again, .. } if round == 0 || self.machine.holds(*again) => body,
            Stmt::For { index, count, body, .. } if round < *count => {
                self.machine.define(*index, round.into());
                body
            }
            _ => return,
        };
        self.open.push(Cursor { rest: block.iter(), owner: Some(stmt), round });
    }
}

/// The argument in which work items keep their arrays, laid out as compiled code has it.
struct Frames<'a> {
    kernel: &'a Kernel,
    storage: &'a Storage,
    offsets: Vec<u64>,
}

impl<'a> Frames<'a> {
    fn new(kernel: &'a Kernel, storage: &'a Storage) -> Frames<'a> {
        Frames { kernel, storage, offsets: frame_offsets(&kernel.program, kernel.signature.lanes) }
    }

    /// The type of an array, and the index in the storage of each of a work item's elements.
    fn places(&self, array: usize, id: usize) -> (Type, impl Iterator<Item = usize> + use<>) {
        let (ty, lanes) = (self.kernel.program.arrays[array].ty, self.kernel.signature.lanes);
        let frame = id / lanes * self.kernel.signature.group_frame_bytes();
        (ty, ((frame + self.offsets[array] as usize) / ty.bytes() + id % lanes..).step_by(lanes))
    }

    fn restore(&self, item: &mut WorkItem, id: usize) {
        for (array, elements) in item.machine.lane.arrays.iter_mut().enumerate() {
            let (ty, places) = self.places(array, id);
            elements.iter_mut().zip(places).for_each(|(bits, at)| *bits = self.storage.get(ty, at).bits());
        }
    }

    fn save(&self, item: &WorkItem, id: usize) {
        for (array, elements) in item.machine.lane.arrays.iter().enumerate() {
            let (ty, places) = self.places(array, id);
            elements
                .iter()
                .zip(places)
                .for_each(|(&bits, at)| self.storage.set(at, Const::from_bits(ty, bits)));
        }
    }
}
