//! Reads the text form. It checks syntax only: the rest is the verifier's job.

mod high_level;

use std::collections::HashMap;
use std::str::FromStr;

use crate::{
    Access, Array, ArrayDecl, BinaryOp, Block, Buffer, BufferDecl, CastOp, Expr, Function, FunctionDecl, Map,
    MathsOp, Memory, Program, Rounds, Stmt, Temp, Type, UnaryOp, Value, Var, VarDecl,
};

/// Text that is not a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line at fault, counting from 1.
    pub line: usize,
    /// What was expected there, and what was found.
    pub message: String,
}

impl FromStr for Program {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Program, ParseError> {
        Parser { tokens: tokenize(text), position: 0, types: HashMap::new() }.program()
    }
}

type Parsed<T> = Result<T, ParseError>;

const END_OF_LINE: &str = "\n";

/// Words, square brackets, quoted strings and the ends of lines that are not blank, each with its line number.
fn tokenize(text: &str) -> Vec<(usize, &str)> {
    let is_separator = |c: char| c.is_whitespace() || c == ',';
    let mut tokens = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let before = tokens.len();
        let mut rest = line.trim_start_matches(is_separator);
        while !rest.is_empty() && !rest.starts_with('#') {
            let end = match rest.as_bytes()[0] {
                b'"' => end_of_string(rest),
                b'[' | b']' => Some(1),
                _ => rest.find(|c| is_separator(c) || c == '[' || c == ']'),
            };
            let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
            tokens.push((number, token));
            rest = after.trim_start_matches(is_separator);
        }
        if tokens.len() > before {
            tokens.push((number, END_OF_LINE));
        }
    }
    tokens
}

fn end_of_string(text: &str) -> Option<usize> {
    let mut escaped = false;
    let closes = |&byte: &u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.as_bytes()[1..].iter().position(closes).map(|inside| inside + 2)
}

/// Undoes what `{:?}` does to a string.
fn unquote(token: &str) -> Option<String> {
    let mut rest = token.strip_prefix('"')?.strip_suffix('"')?.chars();
    let mut text = String::new();
    while let Some(c) = rest.next() {
        text.push(match (c == '\\').then(|| rest.next()) {
            None => c,
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(Some('t')) => '\t',
            Some(Some('0')) => '\0',
            Some(Some('u')) => {
                let (digits, after) = rest.as_str().strip_prefix('{')?.split_once('}')?;
                rest = after.chars();
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            Some(other) => other.filter(|c| matches!(c, '\\' | '"' | '\''))?,
        });
    }
    Some(text)
}

fn constant(token: &str) -> Option<Value> {
    if let Ok(truth) = token.parse::<bool>() {
        return Some(truth.into());
    }
    let (digits, ty) = token.split_once(':')?;
    let ty = Type::from_name(ty)?;
    let bits = match (digits.strip_prefix("0x"), ty) {
        (Some(hex), _) => u64::from_str_radix(hex, 16).ok()?,
        (None, Type::F32) => digits.parse::<f32>().ok()?.to_bits().into(),
        (None, Type::F64) => digits.parse::<f64>().ok()?.to_bits(),
        (None, _) => digits.parse().ok()?,
    };
    (bits <= ty.all_ones()).then(|| Value::from_bits(ty, bits))
}

fn id(token: &str, prefix: char) -> Option<u32> {
    token.strip_prefix(prefix)?.parse().ok()
}

struct Parser<'t> {
    tokens: Vec<(usize, &'t str)>,
    position: usize,
    /// The type of each temporary defined so far.
    types: HashMap<u32, Type>,
}

impl Parser<'_> {
    fn program(mut self) -> Parsed<Program> {
        let mut program = Program { name: self.expect("program")?.string()?, ..Program::default() };
        program.temps = self.expect("temps")?.number()?;
        while !self.expect(END_OF_LINE)?.accept("body") {
            self.declaration(&mut program)?;
        }
        program.body = self.block()?;
        if self.expect(END_OF_LINE)?.peek().is_some() {
            return Err(self.unexpected("the end of the text"));
        }
        Ok(program)
    }

    fn declaration(&mut self, program: &mut Program) -> Parsed<()> {
        if self.accept("buffer") {
            let name = self.label('b', program.buffers.len())?;
            let access = self.take("an access", Access::from_name)?;
            program.buffers.push(BufferDecl { name, access, min_bytes: self.number()? });
        } else if self.accept("var") {
            let name = self.label('v', program.vars.len())?;
            program.vars.push(VarDecl { name, ty: self.ty()?, uniform: self.accept("uniform") });
        } else if self.accept("array") {
            let name = self.label('a', program.arrays.len())?;
            program.arrays.push(ArrayDecl {
                name,
                ty: self.ty()?,
                len: self.number()?,
                contiguous: self.accept("contiguous"),
            });
        } else if self.accept("stream") {
            let name = self.label('s', program.streams.len())?;
            program.streams.push(self.stream(name)?);
        } else if self.accept("function") {
            let name = self.label('f', program.functions.len())?;
            program.functions.push(FunctionDecl { name, body: self.block()? });
        } else {
            return Err(self.unexpected("a declaration or `body`"));
        }
        Ok(())
    }

    /// A declaration's id, which must be the next of its kind, and then its name.
    fn label(&mut self, prefix: char, next: usize) -> Parsed<String> {
        self.expect(&format!("{prefix}{next}"))?.string()
    }

    fn block(&mut self) -> Parsed<Block> {
        self.expect("{")?;
        let mut block = Block::new();
        while !self.expect(END_OF_LINE)?.accept("}") {
            block.push(self.statement()?);
        }
        Ok(block)
    }

    fn statement(&mut self) -> Parsed<Stmt> {
        Ok(if self.accept("set") {
            Stmt::Set(self.var()?, self.value()?)
        } else if self.accept("store") {
            Stmt::Store(self.memory()?, self.value()?, self.value()?)
        } else if self.accept("if") {
            let (condition, then) = (self.value()?, self.block()?);
            let otherwise = if self.accept("else") { self.block()? } else { Block::new() };
            Stmt::If { condition, then, otherwise }
        } else if self.accept("loop") {
            let (long, body) = (self.accept("long"), self.block()?);
            Stmt::Loop { long, body, again: self.expect("while")?.value()? }
        } else if self.accept("for") {
            let (index, count) = (self.definition()?, self.expect("<")?.number()?);
            let rounds = match () {
                () if self.accept("spread") => Rounds::Spread(self.number()?),
                () if self.accept("batch") => Rounds::Batch,
                () => Rounds::InTurn,
            };
            Stmt::For { index, count, rounds, body: self.block()? }
        } else if self.accept("map") {
            Stmt::Map(Box::new(self.map()?))
        } else if self.accept("call") {
            Stmt::Call(self.take("a function", |token| id(token, 'f').map(Function))?)
        } else if self.accept("print") {
            Stmt::Print(self.string()?, self.list_before(END_OF_LINE, Self::value)?)
        } else if self.accept("origin") {
            Stmt::Origin(self.string()?)
        } else if self.accept("barrier") {
            Stmt::Barrier
        } else if self.accept("accumulate") {
            Stmt::Accumulate(self.buffer()?, self.number()?, self.value()?)
        } else if self.peek().is_some_and(|token| token.starts_with('%')) {
            let temp = self.definition()?;
            match self.expect("=")?.accept("diffuse") {
                true => Stmt::Diffuse(temp, self.diffusion()?.into()),
                false => Stmt::Let(temp, self.expr()?),
            }
        } else if self.accept("each") {
            Stmt::Each(self.each()?.into())
        } else if let Some(destination) = self.destination()? {
            Stmt::Array(self.expect("=")?.array_stmt(destination)?.into())
        } else {
            return Err(self.unexpected("a statement or `}`"));
        })
    }

    fn map(&mut self) -> Parsed<Map> {
        let (index, count, body) = (self.definition()?, self.expect("<")?.number()?, self.block()?);
        let yields = self.expect("yield")?.list_before("{", |this| {
            let temp = this.definition()?;
            Ok((this.expect("=")?.value()?, temp))
        })?;
        Ok(Map { index, count, body, yields, fold: self.block()? })
    }

    fn expr(&mut self) -> Parsed<Expr> {
        Ok(if let Some(op) = self.try_take(UnaryOp::from_name) {
            Expr::Unary(op, self.value()?)
        } else if let Some(op) = self.try_take(BinaryOp::from_name) {
            Expr::Binary(op, self.value()?, self.value()?)
        } else if let Some(op) = self.try_take(CastOp::from_name) {
            Expr::Cast(op, self.value()?)
        } else if self.accept("fma") {
            Expr::Fma(self.value()?, self.value()?, self.value()?)
        } else if self.accept("select") {
            Expr::Select(self.value()?, self.value()?, self.value()?)
        } else if self.accept("get") {
            Expr::Get(self.var()?)
        } else if self.accept("load") {
            Expr::Load(self.memory()?, self.value()?)
        } else if self.accept("item") {
            Expr::Item
        } else if self.accept("increment") {
            Expr::Increment(self.buffer()?, self.number()?)
        } else if self.accept("count") {
            Expr::Count(self.value()?)
        } else if let Some(op) = self.try_take(MathsOp::from_name) {
            Expr::Maths(op, self.accuracy(), self.value()?)
        } else if self.accept("pow") {
            Expr::Pow(self.accuracy(), self.value()?, self.value()?)
        } else if self.accept("draw") {
            self.draw()?
        } else {
            return Err(self.unexpected("an operation"));
        })
    }

    fn definition(&mut self) -> Parsed<Temp> {
        let temp = self.take("a temporary with its type", |token| {
            let (name, ty) = token.split_once(':')?;
            Some(Temp { id: id(name, '%')?, ty: Type::from_name(ty)? })
        })?;
        self.types.insert(temp.id, temp.ty);
        Ok(temp)
    }

    fn value(&mut self) -> Parsed<Value> {
        let id = self.peek().and_then(|token| id(token, '%'));
        let temp = id.and_then(|id| self.types.get(&id).map(|&ty| Value::from(Temp { id, ty })));
        self.take("a constant or a defined temporary", |token| temp.or_else(|| constant(token)))
    }

    fn var(&mut self) -> Parsed<Var> {
        self.take("a variable", |token| id(token, 'v').map(Var))
    }

    fn buffer(&mut self) -> Parsed<Buffer> {
        self.take("a buffer", |token| id(token, 'b').map(Buffer))
    }

    fn memory(&mut self) -> Parsed<Memory> {
        self.take("an array or a buffer", |token| {
            id(token, 'a').map(|id| Array(id).into()).or_else(|| id(token, 'b').map(|id| Buffer(id).into()))
        })
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.take("a type", Type::from_name)
    }

    fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a number", |token| token.parse().ok())
    }

    fn string(&mut self) -> Parsed<String> {
        self.take("a quoted string", unquote)
    }

    fn list_before<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        std::iter::from_fn(|| (self.peek() != Some(end)).then(|| item(self))).collect()
    }

    fn expect(&mut self, word: &str) -> Parsed<&mut Self> {
        if self.accept(word) { Ok(self) } else { Err(self.unexpected(&describe(Some(word)))) }
    }

    fn accept(&mut self, word: &str) -> bool {
        self.try_take(|token| (token == word).then_some(())).is_some()
    }

    fn take<T>(&mut self, expected: &str, read: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        self.try_take(read).ok_or_else(|| self.unexpected(expected))
    }

    fn try_take<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        self.peek().and_then(read).inspect(|_| self.position += 1)
    }

    fn peek(&self) -> Option<&str> {
        self.tokens.get(self.position).map(|&(_, token)| token)
    }

    fn unexpected(&self, expected: &str) -> ParseError {
        let line = self.tokens.get(self.position).or(self.tokens.last()).map_or(1, |&(line, _)| line);
        ParseError { line, message: format!("expected {expected}, found {}", describe(self.peek())) }
    }
}

fn describe(token: Option<&str>) -> String {
    match token {
        None => "the end of the text".into(),
        Some(END_OF_LINE) => "the end of the line".into(),
        Some(word) => format!("`{word}`"),
    }
}
