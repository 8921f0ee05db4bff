//! Writes a lane program or a kernel as an LLVM function.
//!
//! Control flow on a scalar condition becomes branches. On a vector it narrows the *mask* of lanes that
//! are on: all lanes compute, and only those that are on keep what they assign or store. In SPIR-V, a block
//! that only assigns may be masked too, by a scalar.

mod arithmetic;
mod consecutive;
mod debug;
mod dialect;
mod entry;
mod instructions;
mod lanes;
mod memory;
mod quads;
mod routine;
mod spread;
mod templates;

use inkwell::IntPredicate;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::values::InstructionOpcode as Op;
use psyforge_ir::passes::{Liveness, Offset, Repeats, cost, frame_bytes, frame_offsets, size};
use psyforge_ir::{Block, Bounds, Expr, Memory, Program, Rounds, Stmt, Temp, Type, Uniformity, Value, Var};

use self::debug::DebugInfo;
pub(crate) use self::dialect::Dialect;
use self::entry::Arguments;
pub use self::entry::{KERNEL_NAME, PTX_ALIGNMENT, group_frame_bytes};
use self::instructions::{Code, Val};
use self::quads::Quads;
use self::routine::Locals;
use self::spread::Spread;
use self::templates::Templates;
use crate::error::{Error, Result};
use crate::{Source, Target, WARP_LANES};

/// A block up to this cost runs even when no lane is on: testing for that would cost more than it saves.
const MOST_BRANCH_FREE_COST: u64 = 48;
/// The fewest statements that are worth a function of their own.
const LEAST_PIECE: usize = 50;
/// Keeps the index of every element of a frame below 2^31.
const MOST_FRAME_BYTES: u64 = 8 << 30;

/// Adds the kernel for a verified source to a module.
pub(crate) fn emit<'ctx>(
    context: &'ctx Context,
    module: &Module<'ctx>,
    source: Source,
    target: &Target,
) -> Result<()> {
    let (program, lanes, is_divided) = match source {
        Source::Lanes(lane_program) => (&lane_program.program, lane_program.lanes, lane_program.is_divided),
        Source::Kernel(kernel) => (kernel.program(), kernel.signature().lanes(), kernel.is_divided()),
    };
    let unsupported =
        |what: &str| Err(Error::UnsupportedTarget(format!("{} cannot run {what}", target.name())));
    let is_possible = match target.dialect() {
        Some(Dialect::Ptx) => [1, WARP_LANES].contains(&lanes),
        _ => lanes.is_power_of_two() && lanes <= 64,
    };
    if !is_possible {
        return unsupported(&format!("groups of {lanes} lanes"));
    }
    if (frame_bytes(program) * lanes) as u64 > MOST_FRAME_BYTES {
        return Err(Error::BadProgram("the frame of one group of lanes exceeds 8 GiB".into()));
    }
    let (code, arguments) = match (source, target.dialect()) {
        (Source::Lanes(_), None) => entry::for_processor(context, module, program)?,
        (Source::Kernel(kernel), Some(dialect)) => entry::for_gpu(context, module, kernel, dialect)?,
        (Source::Lanes(_), Some(_)) => return unsupported("a lane program that is not wrapped"),
        (Source::Kernel(_), None) => return unsupported("a GPU's kernel"),
    };

    let width = if target.is_gpu() { 1 } else { lanes as u32 };
    let has_origins = contains(&program.body, |stmt| matches!(stmt, Stmt::Origin(_)));
    let repeats = match source {
        // Line tables need separate code for each origin.
        Source::Lanes(lane_program) if is_divided && !has_origins => Repeats::of(lane_program),
        _ => Repeats::default(),
    };
    let groups = if let Source::Kernel(kernel) = source { kernel.signature().groups() } else { None };
    let mut emitter = Emitter {
        program,
        target,
        lanes: lanes as u32,
        width,
        is_divided,
        mask_bits: target.mask_bits(program),
        uniformity: Uniformity::of(program),
        liveness: Liveness::of(program),
        bounds: Bounds::of(program),
        array_offsets: frame_offsets(program, lanes).into_iter().map(Offset::Fixed).collect(),
        templates: Templates::new(&repeats),
        quads: Quads::of(program),
        item_indices: consecutive::item_indices(program),
        arguments,
        locals: Locals::new(&code, width)?,
        temps: vec![None; program.temps as usize],
        mask: None,
        spread: None,
        meeting_groups: groups.map_or(1, |groups| groups.meeting),
        rejoins_warps: groups.is_some() && target.dialect() == Some(Dialect::Ptx),
        debug: has_origins.then(|| DebugInfo::new(&code, &program.name)),
        code,
    };
    for (var, value) in std::mem::take(&mut emitter.arguments.inputs) {
        let (slot, _) = emitter.slot(var)?;
        emitter.code.store(slot, value)?;
    }
    emitter.routine(&program.body)?;
    if let Some(debug) = emitter.debug {
        debug.finish();
    }
    Ok(())
}

struct Emitter<'a, 'ctx> {
    program: &'a Program,
    target: &'a Target,
    code: Code<'a, 'ctx>,
    /// The lanes in a group, and in a vector. They differ on a GPU.
    lanes: u32,
    width: u32,
    mask_bits: u32,
    is_divided: bool,
    uniformity: Uniformity,
    liveness: Liveness<'a>,
    bounds: Bounds,
    array_offsets: Vec<Offset>,
    templates: Templates<'a, 'ctx>,
    quads: Quads<'ctx>,
    item_indices: std::collections::HashSet<Temp>,
    arguments: Arguments<'ctx>,
    locals: Locals<'ctx>,
    temps: Vec<Option<Val<'ctx>>>,
    /// The lanes that are on, unless all are.
    mask: Option<Val<'ctx>>,
    /// Set within a loop whose rounds take the lanes of a vector.
    spread: Option<Spread<'ctx>>,
    /// The work-groups that meet at a barrier.
    meeting_groups: usize,
    /// Whether every thread of a warp gets here, in a kernel whose barriers need them to be together.
    rejoins_warps: bool,
    debug: Option<DebugInfo<'ctx>>,
}

impl<'a, 'ctx> Emitter<'a, 'ctx> {
    fn block(&mut self, block: &'a [Stmt]) -> Result<()> {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Result<()> {
        match stmt {
            Stmt::If { .. } | Stmt::Loop { .. }
                if self.rejoins_warps
                    && !stmt.blocks().any(|block| contains(block, |stmt| *stmt == Stmt::Barrier)) =>
            {
                self.rejoins_warps = false;
                self.statement(stmt)?;
                self.rejoins_warps = true;
                dialect::rejoin_warp(&self.code)?;
            }
            Stmt::Let(temp, expr) => {
                self.temps[temp.id as usize] = Some(self.expr(temp.ty, *expr)?);
                self.follow_index(*temp, *expr)?;
            }
            Stmt::Set(var, value) => self.set(*var, *value, self.liveness.needs_mask(stmt))?,
            Stmt::Store(memory, index, value) => self.store(*memory, *index, *value)?,
            Stmt::If { condition, then, otherwise } => self.branch(*condition, then, otherwise)?,
            Stmt::Loop { long: false, body, again } => self.repeat(body, *again)?,
            Stmt::For { index, count, rounds: Rounds::Spread(width @ 2..), body }
                if self.has_free_vectors() =>
            {
                self.spread(*index, *count, *width, body)?
            }
            Stmt::For { index, count, body, .. } => self.count_up(*count, |this, round| {
                this.temps[index.id as usize] = Some(round);
                this.block(body)
            })?,
            Stmt::Origin(origin) => self.debug.iter_mut().for_each(|debug| debug.enter(&self.code, origin)),
            Stmt::Barrier => self
                .target
                .dialect()
                .map_or(Ok(()), |dialect| dialect.barrier(&self.code, self.meeting_groups))?,
            Stmt::Accumulate(buffer, index, amount) => {
                _ = self.accumulate(*buffer, *index, self.value(*amount)?)?
            }
            Stmt::Loop { .. } | Stmt::Map(_) | Stmt::Call(_) | Stmt::Print(..) => return Err(not_flattened()),
            Stmt::Diffuse(..) | Stmt::Array(_) | Stmt::Each(_) => return Err(not_expanded()),
        }
        Ok(())
    }

    fn expr(&mut self, ty: Type, expr: Expr) -> Result<Val<'ctx>> {
        match expr {
            Expr::Unary(op, a) => self.unary(op, self.value(a)?),
            Expr::Binary(op, a, b) => self.binary(op, a, b),
            Expr::Fma(a, b, c) => {
                self.code.apply("llvm.fma", &self.agree([self.value(a)?, self.value(b)?, self.value(c)?])?)
            }
            Expr::Select(condition, a, b) => {
                self.choose(self.value(condition)?, self.value(a)?, self.value(b)?)
            }
            Expr::Cast(op, a) => self.cast(op, a, ty),
            Expr::Get(var) => self.get(var),
            Expr::Load(memory, index) => self.load(memory, index, ty),
            Expr::Increment(buffer, index) => self.increment(buffer, index),
            Expr::Count(condition) => self.count(self.value(condition)?),
            Expr::Item => Err(not_flattened()),
            Expr::Maths(..) | Expr::Pow(..) | Expr::Draw(..) => Err(not_expanded()),
        }
    }

    fn value(&self, value: Value) -> Result<Val<'ctx>> {
        match value {
            Value::Const(constant) => self.code.constant(constant),
            Value::Temp(temp) => {
                self.temps[temp.id as usize].ok_or_else(|| Error::llvm("an undefined temporary"))
            }
        }
    }

    /// The condition for a block. One that counts lanes is reached by all of them together.
    fn steer(&self, condition: Value, block: &Block) -> Result<Val<'ctx>> {
        let counts = || contains(block, |stmt| matches!(stmt, Stmt::Let(_, Expr::Count(_))));
        match self.target.dialect() {
            Some(dialect) if self.lanes > 1 && counts() => {
                dialect.unanimous(&self.code, self.value(condition)?)
            }
            _ => self.value(condition),
        }
    }

    fn get(&mut self, var: Var) -> Result<Val<'ctx>> {
        let (slot, ty) = self.slot(var)?;
        self.code.load(ty, slot)
    }

    fn set(&mut self, var: Var, value: Value, needs_mask: bool) -> Result<()> {
        let ((slot, ty), value) = (self.slot(var)?, self.value(value)?);
        let value = match self.mask {
            _ if self.program.var(var).uniform && self.spread.is_none() => value,
            Some(mask) if needs_mask => self.choose(mask, value, self.code.load(ty, slot)?)?,
            _ => self.widen(value)?,
        };
        self.code.store(slot, value)
    }

    fn branch(&mut self, condition: Value, then: &'a Block, otherwise: &'a Block) -> Result<()> {
        let is_flat = |arm| self.may_mask(condition, arm) && is_branch_free(arm);
        let prefers_masks = self.target.is_gpu() && is_flat(then) && is_flat(otherwise);
        let condition = self.steer(condition, then)?;
        if !condition.is_vector_value() && !prefers_masks {
            let [yes, no, join] = ["then", "else", "join"].map(|name| self.code.new_block(name));
            self.code.fork(condition, [yes, no], yes)?;
            self.arm(then)?;
            self.code.jump(join, no)?;
            self.arm(otherwise)?;
            return self.code.jump(join, join);
        }
        for (arm, truth) in [(then, condition), (otherwise, self.code.not(condition)?)] {
            let mask = self.restrict(truth)?;
            if is_branch_free(arm) {
                self.masked(mask, arm)?;
            } else {
                let [some, join] = ["some", "join"].map(|name| self.code.new_block(name));
                self.code.fork(self.any(mask)?, [some, join], some)?;
                self.masked(mask, arm)?;
                self.code.jump(join, join)?;
            }
        }
        Ok(())
    }

    fn arm(&mut self, arm: &'a Block) -> Result<()> {
        let is_piece = self.is_divided
            && self.spread.is_none()
            && size(arm) >= LEAST_PIECE
            && self.liveness.is_self_contained(arm);
        if is_piece { self.outline(arm) } else { self.block(arm) }
    }

    fn masked(&mut self, mask: Val<'ctx>, arm: &'a Block) -> Result<()> {
        let outer = self.mask.replace(mask);
        self.arm(arm)?;
        self.mask = outer;
        Ok(())
    }

    fn repeat(&mut self, body: &'a Block, again: Value) -> Result<()> {
        let [head, exit] = ["loop", "exit"].map(|name| self.code.new_block(name));
        if self.width == 1 || self.spread.is_none() && self.uniformity.is_uniform(again) {
            self.code.jump(head, head)?;
            self.uniform_round(body)?;
            return self.code.fork(self.steer(again, body)?, [head, exit], exit);
        }
        let (outer, slot) = (self.mask, self.code.slot(self.varying_type(Type::Bool))?);
        self.code.store(slot, self.active()?)?;
        self.code.jump(head, head)?;
        self.mask = Some(self.code.load(self.varying_type(Type::Bool), slot)?);
        self.block(body)?;
        let remaining = self.restrict(self.widen(self.value(again)?)?)?;
        self.mask = outer;
        self.code.store(slot, remaining)?;
        self.code.fork(self.any(remaining)?, [head, exit], exit)
    }

    /// Whether a block can run on all lanes, in place of a branch on a condition that varies.
    ///
    /// That suits SPIR-V too, where a block has no effect but on variables: Intel's compiler for processors
    /// would otherwise mask each operation in it, and not only its results.
    fn may_mask(&self, condition: Value, block: &Block) -> bool {
        let is_loop = |stmt: &Stmt| matches!(stmt, Stmt::Loop { .. });
        let has_effect = |stmt: &Stmt| {
            matches!(stmt, Stmt::Store(..) | Stmt::Accumulate(..) | Stmt::Let(_, Expr::Increment(..)))
        };
        let is_possible = match self.target.dialect() {
            None => true,
            Some(Dialect::Spirv) => !contains(block, has_effect),
            Some(Dialect::Ptx) => false,
        };
        is_possible && self.lanes > 1 && !self.uniformity.is_uniform(condition) && !contains(block, is_loop)
    }

    /// A loop of the whole group that opens with `if variable` is going round for the lanes that enter
    /// there, so it need not test whether there are any.
    fn uniform_round(&mut self, body: &'a Block) -> Result<()> {
        if let [get @ Stmt::Let(is_due, Expr::Get(_)), Stmt::If { condition, then, otherwise }, rest @ ..] =
            &body[..]
            && *condition == Value::Temp(*is_due)
            && (self.mask.is_none() && otherwise.is_empty() && self.may_mask(*condition, then))
        {
            self.statement(get)?;
            self.masked(self.value(*condition)?, then)?;
            return self.block(rest);
        }
        self.block(body)
    }

    fn count_up(&mut self, count: u32, body: impl FnOnce(&mut Self, Val<'ctx>) -> Result<()>) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let [head, exit] = ["for", "exit"].map(|name| self.code.new_block(name));
        let slot = self.code.slot(self.code.int_type(32))?;
        self.code.store(slot, self.code.int(32, 0))?;
        self.code.jump(head, head)?;
        let round = self.code.load(self.code.int_type(32), slot)?;
        body(self, round)?;
        let next = self.code.op_with(Op::Add, round, 1)?;
        self.code.store(slot, next)?;
        self.code.fork(self.code.compare_with(IntPredicate::ULT, next, count.into())?, [head, exit], exit)
    }
}

/// Whether a block is best run without first testing that some lane is on.
fn is_branch_free(block: &Block) -> bool {
    let is_slow = |stmt: &Stmt| {
        matches!(
            stmt,
            Stmt::Loop { .. }
                | Stmt::Store(Memory::Buffer(_), ..)
                | Stmt::Store(_, Value::Temp(_), _)
                | Stmt::Let(_, Expr::Load(_, Value::Temp(_)) | Expr::Increment(..))
        )
    };
    cost(block) <= MOST_BRANCH_FREE_COST && !contains(block, is_slow)
}

fn contains(block: &Block, test: impl Fn(&Stmt) -> bool + Copy) -> bool {
    block.iter().any(|stmt| test(stmt) || stmt.blocks().any(|inner| contains(inner, test)))
}

fn not_flattened() -> Error {
    Error::BadProgram("it has not been flattened".into())
}

fn not_expanded() -> Error {
    Error::BadProgram("it has not been expanded".into())
}
