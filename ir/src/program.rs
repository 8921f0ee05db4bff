//! Programs, their storage and their statements.

use crate::op::named_enum;
use crate::{
    Accuracy, ArrayStmt, BinaryOp, CastOp, Diffusion, Distribution, Each, MathsOp, Stream, StreamDecl, Temp,
    Type, UnaryOp, Value,
};

/// A mutable register. It holds no particular value until the work item sets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub u32);

/// Scratch memory private to a lane. Until the work item stores to it, it holds zeros or what the lane's earlier
/// items left there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Array(pub u32);

/// Untyped memory that the caller binds at launch, and that all lanes share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Buffer(pub u32);

/// A named block. It has no arguments: it works on variables and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function(pub u32);

/// The declaration of a [`Var`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VarDecl {
    /// A label for readers. It need not be unique.
    pub name: String,
    /// The type of the value held.
    pub ty: Type,
    /// Whether all lanes hold one value. Only uniform code may set such a variable.
    pub uniform: bool,
}

/// The declaration of an [`Array`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayDecl {
    /// A label for readers. It need not be unique.
    pub name: String,
    /// The type of the elements.
    pub ty: Type,
    /// The number of elements, at least 1.
    pub len: u32,
    /// Whether a GPU should keep each lane's elements side by side, because its lanes are seldom at the same index.
    pub contiguous: bool,
}

named_enum! {
    /// What a program does with a [`Buffer`].
    Access {
        /// Only reads it, and every lane reads much the same: a GPU may copy it to shared memory.
        Shared = "shared",
        /// Only reads it.
        Read = "read",
        /// Reads and writes it. An element that one item writes, no other item may touch.
        Write = "write",
    }
}

/// The declaration of a [`Buffer`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BufferDecl {
    /// A label for readers. It need not be unique.
    pub name: String,
    /// What the program does with it.
    pub access: Access,
    /// A launch refuses a smaller buffer, so constant indices below this need no clamp.
    pub min_bytes: usize,
}

/// The definition of a [`Function`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionDecl {
    /// A label for readers.
    pub name: String,
    /// It sees no temporaries but its own, and calls only functions defined before it.
    pub body: Block,
}

/// Something that can be indexed.
///
/// An index is an `i32` that counts elements of the type loaded or stored. One past the end means
/// the last element, so no program can reach outside its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Memory {
    /// The lane's own.
    Array(Array),
    /// Shared by all lanes.
    Buffer(Buffer),
}

impl From<Array> for Memory {
    fn from(array: Array) -> Memory {
        Memory::Array(array)
    }
}

impl From<Buffer> for Memory {
    fn from(buffer: Buffer) -> Memory {
        Memory::Buffer(buffer)
    }
}

/// The right-hand side of a [`Stmt::Let`], whose temporary gives the type of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// An operation on one value.
    Unary(UnaryOp, Value),
    /// An operation on two values.
    Binary(BinaryOp, Value, Value),
    /// `a * b + c`, rounded once. Nothing else is ever fused.
    Fma(Value, Value, Value),
    /// The second value if the first is true, else the third.
    Select(Value, Value, Value),
    /// A change of type.
    Cast(CastOp, Value),
    /// The current value of a variable.
    Get(Var),
    /// An element of memory.
    Load(Memory, Value),
    /// The index of the work item within its launch, an `i32`.
    Item,
    /// Atomically adds 1 to the `i32` at a constant index, and gives the value that it had.
    Increment(Buffer, u32),
    /// In how many lanes of the group a condition holds, as a uniform `i32`. Only in uniform code.
    Count(Value),
    /// High-level: an elementary function.
    Maths(MathsOp, Accuracy, Value),
    /// High-level: the first float to the power of the second.
    Pow(Accuracy, Value, Value),
    /// High-level: the next draw of a stream, which moves the stream on.
    Draw(Stream, Distribution),
}

impl Expr {
    /// The values that the expression reads.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match *self {
            Expr::Get(_) | Expr::Item | Expr::Increment(..) => [None, None, None],
            Expr::Unary(_, a) | Expr::Cast(_, a) | Expr::Load(_, a) | Expr::Count(a) | Expr::Maths(.., a) => {
                [Some(a), None, None]
            }
            Expr::Draw(_, distribution) => {
                let [first, second] = distribution.parameters();
                [first, second, None]
            }
            Expr::Binary(_, a, b) | Expr::Pow(_, a, b) => [Some(a), Some(b), None],
            Expr::Fma(a, b, c) | Expr::Select(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }

    /// The same expression over other values.
    pub fn map_operands(self, mut f: impl FnMut(Value) -> Value) -> Expr {
        match self {
            Expr::Get(_) | Expr::Item | Expr::Increment(..) => self,
            Expr::Unary(op, a) => Expr::Unary(op, f(a)),
            Expr::Cast(op, a) => Expr::Cast(op, f(a)),
            Expr::Load(memory, index) => Expr::Load(memory, f(index)),
            Expr::Count(a) => Expr::Count(f(a)),
            Expr::Binary(op, a, b) => Expr::Binary(op, f(a), f(b)),
            Expr::Fma(a, b, c) => Expr::Fma(f(a), f(b), f(c)),
            Expr::Select(a, b, c) => Expr::Select(f(a), f(b), f(c)),
            Expr::Maths(op, accuracy, a) => Expr::Maths(op, accuracy, f(a)),
            Expr::Pow(accuracy, a, b) => Expr::Pow(accuracy, f(a), f(b)),
            Expr::Draw(stream, mut distribution) => {
                distribution.parameters_mut().into_iter().flatten().for_each(|value| *value = f(*value));
                Expr::Draw(stream, distribution)
            }
        }
    }
}

/// Statements that run in order.
pub type Block = Vec<Stmt>;

/// One step of a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stmt {
    /// Defines a temporary.
    Let(Temp, Expr),
    /// Assigns to a variable.
    Set(Var, Value),
    /// Writes an element of memory: the memory, the index, the value.
    Store(Memory, Value, Value),
    /// Runs one of two blocks.
    If {
        /// A bool.
        condition: Value,
        /// Runs when it is true.
        then: Block,
        /// Runs when it is false.
        otherwise: Block,
    },
    /// Runs a block once, and again for as long as a condition holds at its end.
    Loop {
        /// Whether the model decides how long this takes. A kernel can pause between the rounds of a
        /// long loop, and lanes that leave it need not wait for the others. A long loop is never
        /// inside a short one or a `For`.
        long: bool,
        /// The block to repeat.
        body: Block,
        /// A bool, which may be defined in the body.
        again: Value,
    },
    /// Runs a block a fixed number of times, in step on all lanes.
    For {
        /// A uniform `i32` that counts from 0.
        index: Temp,
        /// The number of rounds.
        count: u32,
        /// Whether the rounds may run side by side.
        rounds: Rounds,
        /// The block to repeat.
        body: Block,
    },
    /// Independent pieces of work within a work item.
    Map(Box<Map>),
    /// Runs a function.
    Call(Function),
    /// Writes a line with a label and values, for debugging.
    Print(String, Vec<Value>),
    /// Does nothing. Says where the statements after it come from, for debug information.
    Origin(String),
    /// Waits for all work items of the work-group, or of [several](crate::kernel::Groups), and shows each what the others have stored. Only in
    /// the uniform code of a [kernel](crate::kernel).
    Barrier,
    /// Atomically adds to the `i32` at a constant index. Only in a [kernel](crate::kernel).
    Accumulate(Buffer, u32, Value),
    /// High-level: defines a temporary as the evidence after a step of a diffusion.
    Diffuse(Temp, Box<Diffusion>),
    /// High-level: a reduction, or a product of vectors and matrices.
    Array(Box<ArrayStmt>),
    /// High-level: element-wise work.
    Each(Box<Each>),
}

/// What the writer of a `for` loop promises of its rounds. Running them in turn is always right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounds {
    /// Nothing: each round may depend on those before it.
    InTurn,
    /// The rounds are independent, and this many at a time suit the device.
    ///
    /// No round uses what another stores, and two rounds store to one element only the same value. A variable that the
    /// body sets carries nothing into a round, or out of one.
    Spread(u32),
    /// The rounds, such as trials, store to different elements of any buffer, and may well be independent.
    /// [`tile`](crate::passes::tile) runs them side by side if it can show that.
    Batch,
}

/// Evaluates `body` at each index, then folds what it yields in index order.
///
/// Every evaluation starts from the variables and arrays as they were when the map began, and its
/// changes to them are thrown away; it may not write buffers. So evaluations can run in parallel.
/// The changes that `fold` makes are kept, and `body` may not read what `fold` writes.
/// A map may stand wherever a long loop may.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Map {
    /// An `i64` that counts from 0, visible in both blocks.
    pub index: Temp,
    /// The number of evaluations, at least 1.
    pub count: u64,
    /// One evaluation.
    pub body: Block,
    /// Values at the end of `body`, and the temporaries through which `fold` sees them.
    pub yields: Vec<(Value, Temp)>,
    /// Takes in one evaluation. It holds no long loop or map.
    pub fold: Block,
}

/// What one work item does, and the storage that it uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// A label for readers.
    pub name: String,
    /// Indexed by [`Buffer`], which is also the order of a launch's arguments.
    pub buffers: Vec<BufferDecl>,
    /// Indexed by [`Var`].
    pub vars: Vec<VarDecl>,
    /// Indexed by [`Array`].
    pub arrays: Vec<ArrayDecl>,
    /// Indexed by [`Stream`].
    pub streams: Vec<StreamDecl>,
    /// Indexed by [`Function`].
    pub functions: Vec<FunctionDecl>,
    /// The code of one work item.
    pub body: Block,
    /// Every temporary's id is below this.
    pub temps: u32,
}

impl Program {
    /// Whether the body computes or stores a value of this type.
    pub fn uses(&self, ty: Type) -> bool {
        let mut found = false;
        for outer in &self.body {
            outer.walk(&mut |stmt| match stmt {
                Stmt::Let(temp, expr) => {
                    found |= temp.ty == ty || expr.operands().any(|value| value.ty() == ty)
                }
                Stmt::Set(_, value) | Stmt::Store(.., value) => found |= value.ty() == ty,
                _ => {}
            });
        }
        found
    }

    /// The declaration of a variable.
    pub fn var(&self, var: Var) -> &VarDecl {
        &self.vars[var.0 as usize]
    }

    /// The declaration of an array.
    pub fn array(&self, array: Array) -> &ArrayDecl {
        &self.arrays[array.0 as usize]
    }

    /// The declaration of a buffer.
    pub fn buffer(&self, buffer: Buffer) -> &BufferDecl {
        &self.buffers[buffer.0 as usize]
    }

    /// The declaration of a stream.
    pub fn stream(&self, stream: Stream) -> &StreamDecl {
        &self.streams[stream.0 as usize]
    }

    /// The definition of a function.
    pub fn function(&self, function: Function) -> &FunctionDecl {
        &self.functions[function.0 as usize]
    }
}

impl Stmt {
    /// Whether this is one of the operations that [`expand`](crate::passes::expand) replaces.
    pub fn is_high_level(&self) -> bool {
        matches!(
            self,
            Stmt::Let(_, Expr::Maths(..) | Expr::Pow(..) | Expr::Draw(..))
                | Stmt::Diffuse(..)
                | Stmt::Array(_)
                | Stmt::Each(_)
        )
    }

    /// The blocks directly inside this statement.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Stmt::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Stmt::Loop { body, .. } | Stmt::For { body, .. } => [Some(body), None],
            Stmt::Map(map) => [Some(&map.body), Some(&map.fold)],
            Stmt::Each(each) => [Some(&each.body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// Visits this statement and then every one inside it, without following calls.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        for inner in self.blocks().flatten() {
            inner.walk(visit);
        }
    }
}
