//! The reference interpreter: one lane, one statement at a time.

mod draws;
mod generators;

use std::ops::Range;

use crate::{
    ArrayOp, ArrayStmt, BinaryOp, Const, Destination, Diffusion, Distribution, Each, Elements, Expr,
    Generator, Location, Map, Memory, Program, Stmt, Storage, StreamDecl, Temp, Type, Value, eval,
};

/// Runs a verified [`Program`].
///
/// For an expanded program, every device must compute the same bits as this. A high-level operation is computed
/// here without its routine, so its expansion can be checked: array operations agree to the bit, and maths
/// functions and draws up to rounding.
#[derive(Debug)]
pub struct Interpreter<'p> {
    program: &'p Program,
    pub(crate) lane: Lane,
    temps: Vec<u64>,
    item: u32,
    printed: Vec<String>,
}

/// What a lane keeps from one work item to the next.
#[derive(Clone, Debug)]
pub(crate) struct Lane {
    pub vars: Vec<u64>,
    pub arrays: Vec<Vec<u64>>,
}

/// The part of a storage that stands behind a buffer. Its start and its size are multiples of 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub storage: &'a Storage,
    pub start: usize,
    pub bytes: usize,
}

impl Window<'_> {
    pub(crate) fn whole(storage: &Storage) -> Window<'_> {
        Window { storage, start: 0, bytes: storage.bytes() }
    }

    /// The place in the storage of an element, or of the last if there is no such.
    fn place(self, ty: Type, index: u64) -> usize {
        self.start / ty.bytes() + (index as usize).min(self.bytes / ty.bytes() - 1)
    }

    fn add(self, index: u32, amount: u32) -> u32 {
        self.storage.add(self.place(Type::I32, index.into()), amount)
    }
}

impl<'p> Interpreter<'p> {
    /// An interpreter whose variables and arrays are all zero.
    pub fn new(program: &'p Program) -> Interpreter<'p> {
        let arrays = program.arrays.iter().map(|array| vec![0; array.len as usize]).collect();
        Interpreter {
            program,
            lane: Lane { vars: vec![0; program.vars.len()], arrays },
            temps: vec![0; program.temps as usize],
            item: 0,
            printed: Vec::new(),
        }
    }

    /// Runs work items to their ends, in order, with one storage for each of the program's buffers.
    pub fn run_items(&mut self, items: Range<u32>, buffers: &[&Storage]) {
        let buffers: Vec<Window> = buffers.iter().map(|storage| Window::whole(storage)).collect();
        for item in items {
            self.item = item;
            self.block(&self.program.body, &buffers);
        }
    }

    /// The lines that the program has printed since this was last called.
    pub fn take_printed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.printed)
    }

    pub(crate) fn block(&mut self, block: &[Stmt], buffers: &[Window]) {
        for stmt in block {
            match stmt {
                Stmt::Let(temp, expr) => {
                    let bits = self.expr(temp.ty, expr, buffers);
                    self.define(*temp, bits);
                }
                Stmt::Set(var, value) => self.lane.vars[var.0 as usize] = self.value(*value).bits(),
                Stmt::Store(memory, index, value) => self.store(*memory, *index, *value, buffers),
                Stmt::If { condition, then, otherwise } => {
                    self.block(if self.holds(*condition) { then } else { otherwise }, buffers);
                }
                Stmt::Loop { body, again, .. } => loop {
                    self.block(body, buffers);
                    if !self.holds(*again) {
                        break;
                    }
                },
                Stmt::For { index, count, body, .. } => {
                    for round in 0..*count {
                        self.define(*index, round.into());
                        self.block(body, buffers);
                    }
                }
                Stmt::Map(map) => self.map(map, buffers),
                Stmt::Call(function) => self.block(&self.program.function(*function).body, buffers),
                Stmt::Print(label, values) => {
                    let numbers = values.iter().map(|&value| format!(" {}", self.value(value).to_f64()));
                    self.printed.push(format!("{label}:{}", numbers.collect::<String>()));
                }
                Stmt::Accumulate(buffer, index, amount) => {
                    buffers[buffer.0 as usize].add(*index, self.value(*amount).bits() as u32);
                }
                Stmt::Origin(_) | Stmt::Barrier => {}
                Stmt::Diffuse(temp, step) => {
                    let Diffusion { evidence, drift, noise, step, normal, leak, .. } = **step;
                    let operands = [evidence, drift, noise, step, normal].map(|value| self.value(value));
                    self.define(*temp, eval::diffuse(operands, leak.map(|leak| self.value(leak))).bits());
                }
                Stmt::Array(stmt) => self.array(stmt, buffers),
                Stmt::Each(each) => self.each(each, buffers),
            }
        }
    }

    fn map(&mut self, map: &Map, buffers: &[Window]) {
        let snapshot = self.lane.clone();
        for index in 0..map.count {
            self.define(map.index, index);
            let live = std::mem::replace(&mut self.lane, snapshot.clone());
            self.block(&map.body, buffers);
            self.lane = live;
            for &(value, temp) in &map.yields {
                self.define(temp, self.value(value).bits());
            }
            self.block(&map.fold, buffers);
        }
    }

    fn array(&mut self, ArrayStmt { op, operands, destination }: &ArrayStmt, buffers: &[Window]) {
        let operands: Vec<_> = operands.iter().map(|operand| self.elements(operand, buffers)).collect();
        let results = eval::array(*op, &operands).into_iter().map(Const::bits);
        match destination {
            Destination::Temps(temps) => {
                temps.iter().zip(results).for_each(|(&temp, bits)| self.define(temp, bits))
            }
            Destination::Array(array) if *op == ArrayOp::AddOuterProduct => {
                let number = |bits| Const::from_bits(operands[0][0].ty(), bits);
                for (sum, term) in self.lane.arrays[array.0 as usize].iter_mut().zip(results) {
                    *sum = eval::binary(BinaryOp::Add, number(*sum), number(term)).bits();
                }
            }
            Destination::Array(array) => self.lane.arrays[array.0 as usize] = results.collect(),
        }
    }

    fn elements(&mut self, elements: &Elements, buffers: &[Window]) -> Vec<Const> {
        match *elements {
            Elements::List(ref values) => values.iter().map(|&value| self.value(value)).collect(),
            Elements::Splat(value, len) => vec![self.value(value); len],
            Elements::Slice { memory, ty, offset, len } => (0..len as u32)
                .map(|index| {
                    Const::from_bits(
                        ty,
                        self.expr(ty, &Expr::Load(memory, self.after(offset, index)), buffers),
                    )
                })
                .collect(),
        }
    }

    fn each(&mut self, each: &Each, buffers: &[Window]) {
        for index in 0..each.len {
            self.define(each.index, index.into());
            self.block(&each.body, buffers);
            self.store(each.memory, self.after(each.offset, index), each.value, buffers);
        }
    }

    /// The index that lies `distance` elements after `offset`.
    fn after(&self, offset: Value, distance: u32) -> Value {
        (self.value(offset).bits() as u32).wrapping_add(distance).into()
    }

    fn draw(
        &mut self,
        stream: &StreamDecl,
        distribution: Distribution,
        ty: Type,
        buffers: &[Window],
    ) -> Const {
        let slots = || {
            stream.state.iter().filter_map(|location| match *location {
                Location::Var(var) => Some(var.0 as usize),
                Location::Memory(_) => None,
            })
        };
        let memory = stream.state.iter().find(|location| matches!(location, Location::Memory(_)));
        let vars = &mut slots().map(|slot| self.lane.vars[slot]).collect::<Vec<_>>();
        let mut arrays = std::mem::take(&mut self.lane.arrays);
        let draw =
            |source: &mut dyn draws::Source| draws::draw(source, distribution, ty, |value| self.value(value));
        let drawn = match (stream.generator, memory) {
            (Generator::Fast(real, _), _) => draw(&mut generators::Fast { real, vars }),
            (Generator::Mt19937, Some(Location::Memory(Memory::Array(words)))) => {
                draw(&mut generators::Twister { words: &mut arrays[words.0 as usize], vars })
            }
            (Generator::Philox4x64, Some(Location::Memory(Memory::Buffer(tables)))) => {
                let window = buffers[tables.0 as usize];
                let tables = &|index| window.storage.get(Type::I64, window.place(Type::I64, index)).bits();
                draw(&mut generators::Philox { vars, tables })
            }
            _ => unreachable!("the verifier checks a stream's state"),
        };
        self.lane.arrays = arrays;
        slots().zip(vars).for_each(|(slot, bits)| self.lane.vars[slot] = *bits);
        drawn
    }

    fn expr(&mut self, ty: Type, expr: &Expr, buffers: &[Window]) -> u64 {
        match *expr {
            Expr::Unary(op, a) => eval::unary(op, self.value(a)).bits(),
            Expr::Binary(op, a, b) => eval::binary(op, self.value(a), self.value(b)).bits(),
            Expr::Fma(a, b, c) => eval::fma(self.value(a), self.value(b), self.value(c)).bits(),
            Expr::Select(condition, a, b) => self.value(if self.holds(condition) { a } else { b }).bits(),
            Expr::Cast(op, a) => eval::cast(op, ty, self.value(a)).bits(),
            Expr::Get(var) => self.lane.vars[var.0 as usize],
            Expr::Load(Memory::Array(array), index) => {
                let elements = &self.lane.arrays[array.0 as usize];
                elements[self.index(index, elements.len())]
            }
            Expr::Load(Memory::Buffer(buffer), index) => {
                let window = buffers[buffer.0 as usize];
                window.storage.get(ty, window.place(ty, self.value(index).bits())).bits()
            }
            Expr::Item => self.item.into(),
            Expr::Increment(buffer, index) => buffers[buffer.0 as usize].add(index, 1).into(),
            Expr::Count(condition) => self.holds(condition).into(),
            Expr::Maths(op, _, a) => eval::maths(op, self.value(a)).bits(),
            Expr::Pow(_, a, b) => eval::pow(self.value(a), self.value(b)).bits(),
            Expr::Draw(stream, distribution) => {
                self.draw(self.program.stream(stream), distribution, ty, buffers).bits()
            }
        }
    }

    fn store(&mut self, memory: Memory, index: Value, value: Value, buffers: &[Window]) {
        let value = self.value(value);
        match memory {
            Memory::Array(array) => {
                let index = self.index(index, self.program.array(array).len as usize);
                self.lane.arrays[array.0 as usize][index] = value.bits();
            }
            Memory::Buffer(buffer) => {
                let window = buffers[buffer.0 as usize];
                window.storage.set(window.place(value.ty(), self.value(index).bits()), value);
            }
        }
    }

    fn index(&self, index: Value, len: usize) -> usize {
        (self.value(index).bits() as usize).min(len - 1)
    }

    pub(crate) fn define(&mut self, temp: Temp, bits: u64) {
        self.temps[temp.id as usize] = bits;
    }

    pub(crate) fn holds(&self, condition: Value) -> bool {
        self.value(condition).bits() != 0
    }

    #[inline]
    fn value(&self, value: Value) -> Const {
        match value {
            Value::Const(constant) => constant,
            Value::Temp(temp) => Const::from_bits(temp.ty, self.temps[temp.id as usize]),
        }
    }
}
