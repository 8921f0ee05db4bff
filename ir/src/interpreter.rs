//! The reference interpreter: one lane, one statement at a time.

use std::ops::Range;

use crate::{Const, Expr, Map, Memory, Program, Stmt, Storage, Temp, Type, Value, eval};

/// Runs a verified [`Program`]. Every device must compute what this does.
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
                Stmt::For { index, count, body } => {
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

    fn expr(&self, ty: Type, expr: &Expr, buffers: &[Window]) -> u64 {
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
