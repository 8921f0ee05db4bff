//! Seeded random programs. They are well formed, they end, and they read only what they have written.

use std::cell::{Cell, RefCell};

use psyforge_ir::{Access, Array, Buffer, Builder, CastOp, Expr, Function, Type, Value, Var};

use crate::harness::{Case, bits_of};
use crate::operations::{awkward, expressions};

const INPUT_WORDS: u32 = 16;

/// What the statement being written may be.
#[derive(Clone, Copy)]
struct Place {
    depth: u32,
    allows_long: bool,
}

struct Generator {
    b: Builder,
    state: Cell<u64>,
    inputs: [Buffer; 2],
    /// Takes in the values that the program observes, so that a wrong one shows in the output.
    digest: Var,
    vars: Vec<Var>,
    arrays: Vec<(Array, Type, u32)>,
    functions: RefCell<Vec<Function>>,
    in_scope: RefCell<Vec<Value>>,
}

pub fn random_case(seed: u64, items: u32) -> Case {
    let b = Builder::new(&format!("random program {seed}"));
    let inputs = [b.buffer("shared", Access::Shared, 16), b.buffer("read", Access::Read, 0)];
    let out = b.buffer("out", Access::Write, 0);
    let digest = b.local("digest", 0u64);
    let types = || Type::ALL.iter().copied();
    let vars = types().chain(types()).map(|ty| b.local("v", b.convert_any(b.item(), ty))).collect();
    let arrays = types().zip([3, 40, 5, 1, 33]).map(|(ty, len)| (b.array("a", ty, len), ty, len)).collect();
    let (functions, in_scope) = Default::default();
    let g = Generator { b, state: Cell::new(seed), inputs, digest, vars, arrays, functions, in_scope };

    let b = &g.b;
    for &(array, ty, len) in &g.arrays {
        b.for_each(len, |i| b.store(array, i, b.convert_any(b.add(i, b.item()), ty)));
    }
    for _ in 0..2 {
        let function = b.function("f", || g.block(Place { depth: 1, allows_long: false }));
        g.functions.borrow_mut().push(function);
    }
    for _ in 0..4 {
        g.statements(Place { depth: 3, allows_long: true });
    }
    g.vars.iter().step_by(2).for_each(|&var| g.observe(b.get(var)));
    for &(array, ty, len) in &g.arrays {
        b.for_each(len, |i| g.observe(b.load(array, ty, i)));
    }
    b.store(out, b.item(), b.get(digest));

    let input = || (0..INPUT_WORDS).map(|_| (g.below(4000) as f64 / 7.0).to_bits()).collect();
    let buffers = vec![input(), input(), vec![0; items as usize]];
    Case::new(g.b.finish(), items, buffers)
}

trait ConvertAny {
    fn convert_any(&self, int: Value, ty: Type) -> Value;
}

impl ConvertAny for Builder {
    fn convert_any(&self, int: Value, ty: Type) -> Value {
        if ty == Type::Bool { self.eq(self.and(int, 1), 1) } else { self.convert(int, ty) }
    }
}

impl Generator {
    fn below(&self, bound: usize) -> usize {
        self.state.set(self.state.get().wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
        (self.state.get() >> 33) as usize % bound
    }

    fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn value(&self, ty: Type) -> Value {
        let b = &self.b;
        let temps: Vec<Value> = self.in_scope.borrow().iter().copied().filter(|v| v.ty() == ty).collect();
        let vars: Vec<Var> = self.vars.iter().copied().filter(|&var| b.type_of(var) == ty).collect();
        match self.below(10) {
            0 => self.pick(&awkward(ty)).into(),
            1 => b.convert_any(self.small(8), ty),
            2 if ty != Type::Bool => b.load(self.pick(&self.inputs), ty, self.index(2 * INPUT_WORDS)),
            3..7 if !temps.is_empty() => self.pick(&temps),
            _ => b.get(self.pick(&vars)),
        }
    }

    /// A number below a power of two, which differs between items.
    fn small(&self, bound: u32) -> Value {
        let b = &self.b;
        let mixed = b.add(b.convert(b.get(self.digest), Type::I32), b.item());
        b.and(b.shr(b.mul(mixed, 0x9E37_79B9u32), 8 + self.below(20)), bound - 1)
    }

    /// Constant, uniform or varying, and sometimes out of range.
    fn index(&self, len: u32) -> Value {
        match self.below(4) {
            0 => (self.below(len as usize + 1) as u32).into(),
            1 => self.value(Type::I32),
            _ => self.small(len.next_power_of_two()),
        }
    }

    fn condition(&self) -> Value {
        if self.below(2) == 0 { self.value(Type::Bool) } else { self.b.eq(self.small(2), 0) }
    }

    fn observe(&self, value: Value) {
        let b = &self.b;
        b.update(self.digest, |digest| b.add(b.mul(digest, 1_000_003), bits_of(b, value)));
    }

    fn scoped<T>(&self, write: impl FnOnce() -> T) -> T {
        let outer = self.in_scope.borrow().len();
        let result = write();
        self.in_scope.borrow_mut().truncate(outer);
        result
    }

    fn block(&self, place: Place) {
        self.scoped(|| self.statements(place));
    }

    fn statements(&self, place: Place) {
        for _ in 0..1 + self.below(5) {
            if place.depth > 0 && self.below(5) < 2 {
                self.compound(Place { depth: place.depth - 1, ..place });
            } else {
                self.simple();
            }
        }
    }

    fn simple(&self) {
        let b = &self.b;
        let (ty, var, (array, element, len)) =
            (self.pick(Type::ALL), self.pick(&self.vars), self.pick(&self.arrays));
        let result = match self.below(8) {
            0 | 1 => return b.set(var, self.value(b.type_of(var))),
            2 => return b.store(array, self.index(len), self.value(element)),
            3 => b.load(array, element, self.index(len)),
            4 => b.select(self.condition(), self.value(ty), self.value(ty)),
            5 => self.value(ty),
            _ => match self.pick(&expressions(self.value(ty), self.value(ty), self.value(ty))) {
                // The bits of a NaN would show.
                (_, Expr::Cast(CastOp::Bitcast, x)) => bits_of(b, x),
                (ty, expr) => b.compute(ty, expr),
            },
        };
        self.in_scope.borrow_mut().push(result);
        if self.below(3) > 0 {
            self.observe(result);
        }
    }

    fn compound(&self, inner: Place) {
        let (b, short) = (&self.b, Place { allows_long: false, ..inner });
        let rounds = |place: Place| {
            let left = b.local("left", self.small(4));
            move || {
                self.block(place);
                b.update(left, |left| b.sub(left, 1));
                b.lt_signed(-1, b.get(left))
            }
        };
        let functions = self.functions.borrow().clone();
        match self.below(9) {
            0 => b.branch(self.condition(), || self.block(inner), || self.block(inner)),
            1 => b.repeat(rounds(short)),
            2 => b.for_each(1 + self.below(3) as u32, |index| {
                self.scoped(|| {
                    self.in_scope.borrow_mut().push(index);
                    self.statements(short);
                });
            }),
            3 if !functions.is_empty() => b.call(self.pick(&functions)),
            4 | 5 if inner.allows_long => b.repeat_long(rounds(inner)),
            6 | 7 if inner.allows_long => self.map(inner),
            _ => b.when(self.condition(), || self.block(inner)),
        }
    }

    fn map(&self, inner: Place) {
        let b = &self.b;
        let total = b.local("total", 0u64);
        let body = |index| {
            self.scoped(|| {
                self.in_scope.borrow_mut().push(index);
                self.observe(index);
                self.statements(inner);
                vec![b.get(self.digest), self.value(self.pick(Type::ALL)), self.value(Type::F32)]
            })
        };
        // The last yield is dead.
        let fold = |index, seen: &[Value]| {
            for value in [index, seen[0], seen[1]] {
                b.update(total, |total| b.add(b.mul(total, 31), bits_of(b, value)));
            }
        };
        b.map(1 + self.below(5) as u64, body, fold);
        self.observe(b.get(total));
    }
}
