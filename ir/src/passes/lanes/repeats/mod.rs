//! Finds the stretches of a lane program that differ only in their constants and arrays, so that they can share code.
//!
//! A model of a thousand mechanisms has few kinds of them, and compiling each kind once takes far less time. The
//! segments are cut into *parts* at their [seams](super::seams). Parts with the same *shape* become calls of one
//! *template*.

mod shape;

use std::marker::PhantomData;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use self::shape::{Operands, Shape};
use super::seams::{kinds, seams};
use super::{LaneProgram, frame_offsets};
use crate::passes::edit::{for_each_use, size, walk};
use crate::passes::liveness::{VarSet, exposed_vars};
use crate::{Block, Expr, Program, Stmt, Temp, Uniformity};

/// The least distance between two seams, in statements.
const SEAM_SPACING: usize = 12;
/// A part of fewer statements is seldom worth a call.
const SHORT_PART: usize = 24;
/// A part of this many statements ends where its own code comes round again.
const LONG_PART: usize = 64;
/// Code is shared by at least this many parts.
const LEAST_CALLS: usize = 3;
/// The fewest statements that are worth a call, and what each value that it passes or returns adds to that. Sharing a
/// shorter part, such as one `exp`, would slow the kernel by a tenth or more.
const CALL_COST: usize = 40;
const VALUE_COST: usize = 2;

/// The code that recurs in a lane program.
#[derive(Debug, Default)]
pub struct Repeats<'p> {
    /// The code, once for each shape.
    pub templates: Vec<Template>,
    calls: FxHashMap<*const Block, Vec<Call>>,
    program: PhantomData<&'p Program>,
}

/// Code that several parts share. A *row* of 64-bit words holds what sets one part apart.
#[derive(Debug)]
pub struct Template {
    /// The code. Its first variables are its parameters. Its buffers are those of the lane program and then the row,
    /// from which it loads constants.
    pub program: Program,
    /// What it returns.
    pub results: Vec<Temp>,
    /// Where each of its arrays starts in the frame of a group.
    pub offsets: Vec<Offset>,
    /// The largest value of each `i32` temporary that it loads from the row.
    pub largest: Vec<(Temp, u32)>,
    /// A row for each call.
    pub rows: Vec<Vec<u64>>,
}

/// Where an array starts in the frame of a group.
#[derive(Clone, Copy, Debug)]
pub enum Offset {
    /// At this byte.
    Fixed(u64),
    /// At the byte that this word of the row gives.
    InRow(u32),
}

/// A call of a template, which does what some statements of a segment do.
#[derive(Debug)]
pub struct Call {
    /// The statements that it stands for.
    pub statements: Range<usize>,
    /// The number of the template.
    pub template: usize,
    /// The number of its row.
    pub row: usize,
    /// The values of the template's parameters.
    pub arguments: Vec<Temp>,
    /// The temporaries that its results define.
    pub results: Vec<Temp>,
}

impl<'p> Repeats<'p> {
    /// Analyses the segments of a lane program.
    pub fn of(LaneProgram { program, lanes, .. }: &'p LaneProgram) -> Repeats<'p> {
        let (offsets, uniformity) = (frame_offsets(program, *lanes), Uniformity::of(program));
        let segments = segments(&program.body);
        let mut families: FxHashMap<Shape, Vec<(usize, Range<usize>, Operands)>> = FxHashMap::default();
        for (number, (segment, parts)) in segments.iter().zip(parts(&segments)).enumerate() {
            let mut last_read = FxHashMap::default();
            for (at, outer) in segment.iter().enumerate() {
                outer.walk(&mut |stmt| for_each_use(stmt, |temp| _ = last_read.insert(temp, at)));
            }
            let mut crossing = VarSet::default();
            parts.iter().for_each(|part| crossing.extend(&exposed_vars(&segment[part.clone()])));
            for part in parts.into_iter().filter(|part| !names_any(&segment[part.clone()], &crossing)) {
                let is_result = |temp| last_read.get(&temp).is_some_and(|&at| at >= part.end);
                let (shape, operands) =
                    Shape::of(program, &segment[part.clone()], &offsets, &uniformity, is_result);
                families.entry(shape).or_default().push((number, part, operands));
            }
        }

        let pays = |shape: &Shape| shape.statements() >= CALL_COST + VALUE_COST * shape.values_passed();
        let mut families: Vec<_> =
            families.into_iter().filter(|(shape, parts)| parts.len() >= LEAST_CALLS && pays(shape)).collect();
        families.sort_by_key(|(_, parts)| (parts[0].0, parts[0].1.start));
        let mut repeats = Repeats::default();
        for (template, (shape, parts)) in families.into_iter().enumerate() {
            let operands: Vec<&Operands> = parts.iter().map(|(.., operands)| operands).collect();
            repeats.templates.push(shape.into_template(program, &operands));
            for (row, (segment, statements, Operands { arguments, results, .. })) in
                parts.into_iter().enumerate()
            {
                let call = Call { statements, template, row, arguments, results };
                repeats.calls.entry(segments[segment]).or_default().push(call);
            }
        }
        repeats.calls.values_mut().for_each(|calls| calls.sort_by_key(|call| call.statements.start));
        repeats
    }

    /// The calls that can stand for parts of a [self-contained](crate::passes::Liveness::is_self_contained) block, in order.
    pub fn calls_in(&self, block: &'p Block) -> &[Call] {
        self.calls.get(&std::ptr::from_ref(block)).map_or(&[], Vec::as_slice)
    }
}

/// The blocks that the outer loop of a lane program runs for the lanes that are at them.
fn segments(body: &Block) -> Vec<&Block> {
    let rounds = body.iter().filter(|stmt| matches!(stmt, Stmt::Loop { .. })).flat_map(Stmt::blocks);
    rounds.flatten().flat_map(Stmt::blocks).filter(|block| !block.is_empty()).collect()
}

/// The parts of each segment. A part goes on over a seam if the code on its two sides recurs together, and either
/// seldom appears apart or would leave the part short.
fn parts(segments: &[&Block]) -> Vec<Vec<Range<usize>>> {
    let stretches = |segment: &&Block| -> Vec<(Range<usize>, u64)> {
        let seams = seams(segment, SEAM_SPACING);
        let mut start = 0;
        let ends = (1..=segment.len()).filter(|&at| at == segment.len() || seams[at]);
        let ranges = ends.map(|end| std::mem::replace(&mut start, end)..end);
        ranges.map(|range| (range.clone(), kinds(&segment[range]))).collect()
    };
    let stretches: Vec<_> = segments.iter().map(stretches).collect();
    let (mut alone, mut together) = (FxHashMap::<u64, usize>::default(), FxHashMap::<_, usize>::default());
    stretches.iter().flatten().for_each(|(_, kind)| *alone.entry(*kind).or_default() += 1);
    let pairs = stretches.iter().flat_map(|stretches| stretches.windows(2));
    pairs.for_each(|pair| *together.entry((pair[0].1, pair[1].1)).or_default() += 1);
    let belong_together = |first: u64, second: u64, statements: usize| {
        let times = together[&(first, second)];
        times >= LEAST_CALLS
            && (statements < SHORT_PART || 4 * times >= 3 * alone[&first].max(alone[&second]))
    };

    let join = |(segment, stretches): (&&Block, Vec<(Range<usize>, u64)>)| {
        let mut parts: Vec<Range<usize>> = Vec::new();
        let (mut seen, mut previous, mut statements) = (FxHashSet::default(), 0, 0);
        for (range, kind) in stretches {
            let comes_round = statements >= LONG_PART && seen.contains(&kind);
            match parts.last_mut() {
                Some(part) if !comes_round && belong_together(previous, kind, statements) => {
                    part.end = range.end
                }
                _ => {
                    parts.push(range.clone());
                    seen.clear();
                    statements = 0;
                }
            }
            seen.insert(kind);
            (previous, statements) = (kind, statements + size(&segment[range]));
        }
        parts
    };
    segments.iter().zip(stretches).map(join).collect()
}

/// Whether some statements get or set any of these variables.
fn names_any(block: &[Stmt], vars: &VarSet) -> bool {
    let mut found = false;
    walk(block, |stmt| {
        if let Stmt::Let(_, Expr::Get(var)) | Stmt::Set(var, _) = stmt {
            found |= vars.contains(*var);
        }
    });
    found
}
