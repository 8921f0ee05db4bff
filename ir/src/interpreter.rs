//! The reference interpreter: one lane, one statement at a time.

use std::ops::Range;

use crate::{Block, Const, Expr, Map, Memory, Program, Stmt, Storage, Temp, Type, Value, eval};

/// Runs a verified [`Program`]. Every device must compute what this does.
#[derive(Debug)]
pub struct Interpreter<'p> {
    program: &'p Program,
    lane: Lane,
    temps: Vec<u64>,
    item: u32,
    printed: Vec<String>,
}

/// What a lane keeps from one work item to the next.
#[derive(Clone, Debug)]
struct Lane {
    vars: Vec<u64>,
    arrays: Vec<Vec<u64>>,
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
        for item in items {
            self.item = item;
            self.block(&self.program.body, buffers);
        }
    }

    /// The lines that the program has printed since this was last called.
    pub fn take_printed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.printed)
    }

    fn block(&mut self, block: &Block, buffers: &[&Storage]) {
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
                Stmt::Origin(_) => {}
            }
        }
    }

    fn map(&mut self, map: &Map, buffers: &[&Storage]) {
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

    fn expr(&self, ty: Type, expr: &Expr, buffers: &[&Storage]) -> u64 {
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
                let storage = buffers[buffer.0 as usize];
                storage.get(ty, self.index(index, storage.bytes() / ty.bytes())).bits()
            }
            Expr::Item => self.item.into(),
            Expr::Increment(buffer, index) => {
                let storage = buffers[buffer.0 as usize];
                storage.increment(self.index(index.into(), storage.bytes() / ty.bytes())).into()
            }
            Expr::Count(condition) => self.holds(condition).into(),
        }
    }

    fn store(&mut self, memory: Memory, index: Value, value: Value, buffers: &[&Storage]) {
        let value = self.value(value);
        match memory {
            Memory::Array(array) => {
                let index = self.index(index, self.program.array(array).len as usize);
                self.lane.arrays[array.0 as usize][index] = value.bits();
            }
            Memory::Buffer(buffer) => {
                let storage = buffers[buffer.0 as usize];
                storage.set(self.index(index, storage.bytes() / value.ty().bytes()), value);
            }
        }
    }

    fn index(&self, index: Value, len: usize) -> usize {
        (self.value(index).bits() as usize).min(len - 1)
    }

    fn define(&mut self, temp: Temp, bits: u64) {
        self.temps[temp.id as usize] = bits;
    }

    fn holds(&self, condition: Value) -> bool {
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
