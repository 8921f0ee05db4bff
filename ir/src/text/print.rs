//! Writes the text form.

use std::fmt::{Display, Formatter, Result};

use crate::{
    Accuracy, Array, ArrayOp, ArrayStmt, Block, Buffer, Const, Destination, Elements, Expr, Function,
    Generator, Location, Memory, Program, Rounds, Shape, Stmt, Stream, Temp, Type, Value, Var,
};

macro_rules! display_ids {
    ($($id:ident => $prefix:literal),*) => {$(
        impl Display for $id {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    )*};
}
display_ids!(Var => 'v', Array => 'a', Buffer => 'b', Function => 'f', Stream => 's');

impl Display for Memory {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Memory::Array(array) => array.fmt(f),
            Memory::Buffer(buffer) => buffer.fmt(f),
        }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Location::Var(var) => var.fmt(f),
            Location::Memory(memory) => memory.fmt(f),
        }
    }
}

/// What follows an operation's name: nothing, unless the accuracy is native.
fn suffix(accuracy: Accuracy) -> &'static str {
    if accuracy == Accuracy::Native { " native" } else { "" }
}

fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Generator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match *self {
            Generator::Fast(real, accuracy) => write!(f, "fast {real}{}", suffix(accuracy)),
            Generator::Mt19937 => f.write_str("mt19937"),
            Generator::Philox4x64 => f.write_str("philox4x64"),
        }
    }
}

impl Display for Elements {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Elements::List(values) => write!(f, "[{}]", listed(values.iter())),
            Elements::Splat(value, len) => write!(f, "{len} x {value}"),
            Elements::Slice { memory, ty, offset, len } => write!(f, "{len} x {ty} at {memory}[{offset}]"),
        }
    }
}

impl ArrayOp {
    /// The name in the text form.
    pub(crate) fn name(self) -> &'static str {
        match self {
            ArrayOp::Reduce(reduction) => reduction.name(),
            ArrayOp::Dot => "dot",
            ArrayOp::MatrixProduct(_) => "matrix_product",
            ArrayOp::TransposedProduct(_) => "transposed_product",
            ArrayOp::OuterProduct => "outer_product",
            ArrayOp::AddOuterProduct => "add_outer_product",
        }
    }
}

impl Display for ArrayOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match *self {
            ArrayOp::MatrixProduct(Shape { rows, columns })
            | ArrayOp::TransposedProduct(Shape { rows, columns }) => {
                write!(f, "{} {rows}x{columns}", self.name())
            }
            _ => f.write_str(self.name()),
        }
    }
}

impl Display for ArrayStmt {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match &self.destination {
            Destination::Temps(temps) => write!(f, "[{}]", listed(temps))?,
            Destination::Array(array) => array.fmt(f)?,
        }
        write!(f, " = {} of {}", self.op, listed(&self.operands))
    }
}

impl Display for Const {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (ty, bits, number) = (self.ty(), self.bits(), self.to_f64());
        match ty {
            Type::Bool => write!(f, "{}", bits != 0),
            Type::I32 | Type::I64 if bits < 1 << 20 => write!(f, "{bits}:{ty}"),
            Type::F32 if !number.is_nan() => write!(f, "{:?}:{ty}", number as f32),
            Type::F64 if !number.is_nan() => write!(f, "{number:?}:{ty}"),
            _ => write!(f, "{bits:#x}:{ty}"),
        }
    }
}

/// A temporary as its definition writes it. A use leaves out the type.
impl Display for Temp {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "%{}:{}", self.id, self.ty)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Value::Const(constant) => constant.fmt(f),
            Value::Temp(temp) => write!(f, "%{}", temp.id),
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Expr::Unary(op, a) => write!(f, "{op} {a}"),
            Expr::Binary(op, a, b) => write!(f, "{op} {a}, {b}"),
            Expr::Fma(a, b, c) => write!(f, "fma {a}, {b}, {c}"),
            Expr::Select(condition, a, b) => write!(f, "select {condition}, {a}, {b}"),
            Expr::Cast(op, a) => write!(f, "{op} {a}"),
            Expr::Get(var) => write!(f, "get {var}"),
            Expr::Load(memory, index) => write!(f, "load {memory}, {index}"),
            Expr::Item => write!(f, "item"),
            Expr::Increment(buffer, index) => write!(f, "increment {buffer}, {index}"),
            Expr::Count(condition) => write!(f, "count {condition}"),
            Expr::Maths(op, accuracy, a) => write!(f, "{op}{} {a}", suffix(*accuracy)),
            Expr::Pow(accuracy, a, b) => write!(f, "pow{} {a}, {b}", suffix(*accuracy)),
            Expr::Draw(stream, distribution) => {
                write!(f, "draw {} {stream}", distribution.name())?;
                self.operands().try_for_each(|parameter| write!(f, ", {parameter}"))
            }
        }
    }
}

/// A statement without the blocks inside it.
pub(crate) struct Headline<'a>(pub &'a Stmt);

impl Display for Headline<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.0 {
            Stmt::Let(temp, expr) => write!(f, "{temp} = {expr}"),
            Stmt::Set(var, value) => write!(f, "set {var}, {value}"),
            Stmt::Store(memory, index, value) => write!(f, "store {memory}, {index}, {value}"),
            Stmt::If { condition, .. } => write!(f, "if {condition}"),
            Stmt::Loop { long, .. } => f.write_str(if *long { "loop long" } else { "loop" }),
            Stmt::For { index, count, rounds, .. } => match rounds {
                Rounds::InTurn => write!(f, "for {index} < {count}"),
                Rounds::Spread(at_once) => write!(f, "for {index} < {count} spread {at_once}"),
                Rounds::Batch => write!(f, "for {index} < {count} batch"),
            },
            Stmt::Map(map) => write!(f, "map {} < {}", map.index, map.count),
            Stmt::Call(function) => write!(f, "call {function}"),
            Stmt::Print(label, values) => {
                write!(f, "print {label:?}")?;
                values.iter().try_for_each(|value| write!(f, ", {value}"))
            }
            Stmt::Origin(origin) => write!(f, "origin {origin:?}"),
            Stmt::Barrier => f.write_str("barrier"),
            Stmt::Accumulate(buffer, index, amount) => write!(f, "accumulate {buffer}, {index}, {amount}"),
            Stmt::Diffuse(temp, step) => {
                let operands = step.operands().into_iter().map(|(label, value)| format!("{label} {value}"));
                write!(f, "{temp} = diffuse{} {}", suffix(step.accuracy), listed(operands))
            }
            Stmt::Array(stmt) => stmt.fmt(f),
            Stmt::Each(each) => {
                write!(f, "each {} < {} into {}[{}]", each.index, each.len, each.memory, each.offset)
            }
        }
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "program {:?} temps {}", self.name, self.temps)?;
        for (id, buffer) in self.buffers.iter().enumerate() {
            writeln!(f, "buffer b{id} {:?} {} {}", buffer.name, buffer.access, buffer.min_bytes)?;
        }
        for (id, var) in self.vars.iter().enumerate() {
            writeln!(f, "var v{id} {:?} {}{}", var.name, var.ty, if var.uniform { " uniform" } else { "" })?;
        }
        for (id, array) in self.arrays.iter().enumerate() {
            let contiguous = if array.contiguous { " contiguous" } else { "" };
            writeln!(f, "array a{id} {:?} {} {}{contiguous}", array.name, array.ty, array.len)?;
        }
        for (id, stream) in self.streams.iter().enumerate() {
            writeln!(f, "stream s{id} {:?} {} [{}]", stream.name, stream.generator, listed(&stream.state))?;
        }
        for (id, function) in self.functions.iter().enumerate() {
            write!(f, "\nfunction f{id} {:?}", function.name)?;
            write_block(f, &function.body, 0)?;
            writeln!(f)?;
        }
        write!(f, "\nbody")?;
        write_block(f, &self.body, 0)?;
        writeln!(f)
    }
}

/// Writes from the opening brace to the closing one, which stands `indent` spaces in.
fn write_block(f: &mut Formatter<'_>, block: &Block, indent: usize) -> Result {
    writeln!(f, " {{")?;
    for stmt in block {
        write_statement(f, stmt, indent + 4)?;
    }
    write!(f, "{:indent$}}}", "")
}

fn write_statement(f: &mut Formatter<'_>, stmt: &Stmt, indent: usize) -> Result {
    write!(f, "{:indent$}{}", "", Headline(stmt))?;
    if let Some(first) = stmt.blocks().next() {
        write_block(f, first, indent)?;
    }
    match stmt {
        Stmt::If { otherwise, .. } if !otherwise.is_empty() => {
            write!(f, " else")?;
            write_block(f, otherwise, indent)?;
        }
        Stmt::Loop { again, .. } => write!(f, " while {again}")?,
        Stmt::Each(each) => write!(f, " yield {}", each.value)?,
        Stmt::Map(map) => {
            write!(f, " yield")?;
            for (position, (value, temp)) in map.yields.iter().enumerate() {
                write!(f, "{} {temp} = {value}", if position == 0 { "" } else { "," })?;
            }
            write_block(f, &map.fold, indent)?;
        }
        _ => {}
    }
    writeln!(f)
}
