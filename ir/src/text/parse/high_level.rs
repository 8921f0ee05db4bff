//! Reads streams, draws, diffusion steps and array operations.

use super::{END_OF_LINE, Parsed, Parser, id};
use crate::{
    Accuracy, Array, ArrayOp, ArrayStmt, Destination, Diffusion, Distribution, Each, Elements, Expr,
    Generator, Location, Memory, Reduction, Shape, Stream, StreamDecl, Type, Value, Var,
};

impl Parser<'_> {
    pub(super) fn accuracy(&mut self) -> Accuracy {
        if self.accept("native") { Accuracy::Native } else { Accuracy::Portable }
    }

    pub(super) fn stream(&mut self, name: String) -> Parsed<StreamDecl> {
        let generator = if self.accept("fast") {
            Generator::Fast(self.ty()?, self.accuracy())
        } else {
            let numpy = [Generator::Mt19937, Generator::Philox4x64];
            self.take("a generator", |token| {
                numpy.into_iter().find(|generator| generator.to_string() == token)
            })?
        };
        let state = self.expect("[")?.rest_of_list(|this| match this.try_take(|token| id(token, 'v')) {
            Some(id) => Ok(Location::Var(Var(id))),
            None => this.memory().map(Location::Memory),
        })?;
        Ok(StreamDecl { name, generator, state })
    }

    pub(super) fn draw(&mut self) -> Parsed<Expr> {
        let named =
            |token: &str| Distribution::all(false.into()).into_iter().find(|each| each.name() == token);
        let mut distribution = self.take("a distribution", named)?;
        let stream = self.take("a stream", |token| id(token, 's').map(Stream))?;
        for parameter in distribution.parameters_mut().into_iter().flatten() {
            *parameter = self.value()?;
        }
        Ok(Expr::Draw(stream, distribution))
    }

    pub(super) fn diffusion(&mut self) -> Parsed<Diffusion> {
        Ok(Diffusion {
            accuracy: self.accuracy(),
            evidence: self.expect("evidence")?.value()?,
            drift: self.expect("drift")?.value()?,
            noise: self.expect("noise")?.value()?,
            step: self.expect("step")?.value()?,
            normal: self.expect("normal")?.value()?,
            leak: self.accept("leak").then(|| self.value()).transpose()?,
        })
    }

    pub(super) fn each(&mut self) -> Parsed<Each> {
        let (index, len) = (self.definition()?, self.expect("<")?.number()?);
        let (memory, offset) = self.expect("into")?.place()?;
        Ok(Each { index, len, memory, offset, body: self.block()?, value: self.expect("yield")?.value()? })
    }

    /// The start of an array operation, if one comes next.
    pub(super) fn destination(&mut self) -> Parsed<Option<Destination>> {
        match self.accept("[") {
            true => self.rest_of_list(Self::definition).map(|temps| Some(Destination::Temps(temps))),
            false => Ok(self.try_take(|token| id(token, 'a')).map(|id| Destination::Array(Array(id)))),
        }
    }

    pub(super) fn array_stmt(&mut self, destination: Destination) -> Parsed<ArrayStmt> {
        let op = if let Some(reduction) = self.try_take(Reduction::from_name) {
            ArrayOp::Reduce(reduction)
        } else if self.accept("matrix_product") {
            ArrayOp::MatrixProduct(self.shape()?)
        } else if self.accept("transposed_product") {
            ArrayOp::TransposedProduct(self.shape()?)
        } else {
            let others = [ArrayOp::Dot, ArrayOp::OuterProduct, ArrayOp::AddOuterProduct];
            self.take("an array operation", |token| others.into_iter().find(|op| op.name() == token))?
        };
        Ok(ArrayStmt {
            op,
            operands: self.expect("of")?.list_before(END_OF_LINE, Self::elements)?,
            destination,
        })
    }

    fn shape(&mut self) -> Parsed<Shape> {
        self.take("a shape, such as 2x3", |token| {
            let (rows, columns) = token.split_once('x')?;
            Some(Shape { rows: rows.parse().ok()?, columns: columns.parse().ok()? })
        })
    }

    fn elements(&mut self) -> Parsed<Elements> {
        if self.accept("[") {
            return Ok(Elements::List(self.rest_of_list(Self::value)?.into()));
        }
        let len = self.number()?;
        Ok(match self.expect("x")?.try_take(Type::from_name) {
            Some(ty) => {
                let (memory, offset) = self.expect("at")?.place()?;
                Elements::Slice { memory, ty, offset, len }
            }
            None => Elements::Splat(self.value()?, len),
        })
    }

    /// A memory, and an index into it.
    fn place(&mut self) -> Parsed<(Memory, Value)> {
        let place = (self.memory()?, self.expect("[")?.value()?);
        self.expect("]").map(|_| place)
    }

    /// The items after an opening bracket, and the closing one.
    fn rest_of_list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = self.list_before("]", item)?;
        self.expect("]").map(|_| items)
    }
}
