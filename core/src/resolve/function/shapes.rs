//! Checks what each function takes, and settles the shape of what it gives.

use super::memories;
use crate::document::Setting;
use crate::error::Result;
use crate::graph::Function;
use crate::library::{
    Combination, FunctionKind as Kind, InputSpace, MatrixOperation, OneHotMode, SoftMaxOutput,
};
use crate::limits::FUNCTION_NUMBERS;
use crate::resolve::Resolver;
use crate::schema::{Content, Reader, Stated};
use crate::{Numbers, limits};

/// A function that its items describe in full.
pub(super) fn plain(kind: Kind, input: Vec<usize>, output: Vec<usize>) -> Function {
    let derivative_len = output.iter().sum();
    Function { kind, input, output, derivative_len, arrangement: Vec::new(), expression: None }
}

/// The function of this kind for input items of these sizes.
pub(super) fn of(kind: Kind, reader: &Reader, input: Vec<usize>) -> Result<Function> {
    let shapes = Shapes { kind, reader, input: &input };
    let groups = if kind == Kind::Rearrange { shapes.arrangement()? } else { Vec::new() };
    let output = match kind {
        Kind::Rearrange => groups.iter().map(|group| group.iter().map(|&port| input[port]).sum()).collect(),
        _ => shapes.output()?,
    };
    if output.iter().sum::<usize>() > FUNCTION_NUMBERS {
        return Err(reader.error(format!("would give more than {FUNCTION_NUMBERS} numbers")));
    }
    let jacobian = shapes.jacobian_len()?;
    let function = plain(kind, input, output);
    Ok(Function {
        derivative_len: jacobian.unwrap_or(function.derivative_len),
        arrangement: groups.concat(),
        ..function
    })
}

#[derive(Clone, Copy)]
pub(super) struct Shapes<'a> {
    kind: Kind,
    pub reader: &'a Reader,
    pub input: &'a [usize],
}

impl Shapes<'_> {
    fn output(self) -> Result<Vec<usize>> {
        let Shapes { kind, reader, input } = self;
        let total = input.iter().sum();
        Ok(match kind {
            _ if kind.is_distribution() => vec![self.longest_parameter()?],
            Kind::HypersphericalToCartesian => input.iter().map(|angles| angles + 1).collect(),
            Kind::BinomialDistort if reader.bool_or("widen", false)? => vec![total; total],
            Kind::OneHot => match reader.choice_or("mode", OneHotMode::Deterministic)? {
                OneHotMode::Prob | OneHotMode::ProbIndicator => vec![self.pair()?],
                _ => input.to_vec(),
            },
            Kind::LinearCombination => vec![self.linear_combination()?],
            Kind::Reduce => vec![input.len()],
            Kind::CombineMeans => vec![self.combined_means()?],
            Kind::Concatenate => vec![total],
            Kind::MatrixTransform => self.matrix_transform()?,
            Kind::PredictionErrorDeltaFunction => vec![self.pair()?],
            Kind::Distance | Kind::LossFunction => self.pair().map(|_| vec![1])?,
            Kind::Stability | Kind::Energy | Kind::Entropy => {
                let width = self.single()?;
                Resolver::require_matrix(reader, width, width, "for its input").map(|()| vec![1])?
            }
            Kind::DriftDiffusionAnalytical if input == [1] => vec![1; 8],
            Kind::DriftDiffusionAnalytical => return self.needs("one number"),
            Kind::DriftDiffusionIntegrator => vec![self.single()?, self.len_of("non_decision_time")?],
            Kind::OrnsteinUhlenbeckIntegrator => vec![total; 2],
            Kind::FitzHughNagumoIntegrator => vec![total; 3],
            Kind::DriftOnASphereIntegrator => vec![self.sphere()?],
            Kind::Buffer => vec![total; memories::capacity(reader, total)?],
            Kind::DictionaryMemory => self.dictionary()?,
            Kind::ContentAddressableMemory => self.content_addressable()?,
            Kind::MatrixMemory => self.matrix_memory()?,
            Kind::Hebbian | Kind::ContrastiveHebbian => self.hebbian()?,
            Kind::Reinforcement | Kind::TDLearning => self.reinforcement()?,
            Kind::Kohonen => self.kohonen()?,
            Kind::BayesGLM => self.regression()?,
            _ => input.to_vec(),
        })
    }

    /// How many numbers the derivative has, if each unit depends on the others.
    fn jacobian_len(self) -> Result<Option<usize>> {
        let is_matrix = self.kind == Kind::Normalize
            || self.kind == Kind::SoftMax
                && self.reader.choice_or("output", SoftMaxOutput::All)? == SoftMaxOutput::All;
        let whole = [self.input.iter().sum()];
        let items = if self.reader.bool_or("per_item", true)? { self.input } else { &whole };
        Ok(is_matrix.then(|| items.iter().map(|width| width * width).sum()))
    }

    pub(super) fn needs<T>(self, what: &str) -> Result<T> {
        let Shapes { kind, reader, input } = self;
        Err(reader.error(format!("{} needs {what}, not input ports of sizes {input:?}", kind.name())))
    }

    /// The size of the only input port.
    fn single(self) -> Result<usize> {
        if let [width] = *self.input { Ok(width) } else { self.needs("one vector") }
    }

    /// The size of every input port.
    fn common_width(self) -> Result<usize> {
        match self.input {
            [first, rest @ ..] if rest.iter().all(|width| width == first) => Ok(*first),
            _ => self.needs("vectors of one size"),
        }
    }

    /// The size of both input ports.
    fn pair(self) -> Result<usize> {
        match *self.input {
            [a, b] if a == b => Ok(a),
            _ => self.needs("two vectors of one size"),
        }
    }

    pub(super) fn stated(self, name: &str) -> Result<Option<Numbers>> {
        self.reader.get(name).map(Stated::numbers).transpose()
    }

    /// How many numbers a parameter has. A default is one.
    pub(super) fn len_of(self, name: &str) -> Result<usize> {
        Ok(self.stated(name)?.map_or(1, |numbers| numbers.values().len()))
    }

    /// Refuses a parameter that has neither one number nor `len`.
    pub(super) fn require_one_or(self, name: &str, len: usize, each: &str) -> Result<()> {
        match self.len_of(name)? {
            found if found == 1 || found == len => Ok(()),
            found => Err(self
                .reader
                .part(name)
                .value_error(format!("must be one number, or one for each of {len} {each}, not {found}"))),
        }
    }

    fn longest_parameter(self) -> Result<usize> {
        let mut fields = self.reader.definition.fields.iter();
        fields.try_fold(1, |longest, (name, field)| match field.content {
            Content::Parameter(Some(_)) => Ok(self.len_of(name)?.max(longest)),
            _ => Ok(longest),
        })
    }

    fn linear_combination(self) -> Result<usize> {
        let width = self.common_width()?;
        if self.reader.choice_or("operation", Combination::Sum)? == Combination::CrossEntropy {
            self.pair()?;
        }
        for name in ["scale", "offset"] {
            if self.stated(name)?.is_some_and(|value| value.widths().len() > 1) {
                let message = "`scale` and `offset` apply after combining, so neither can have several rows";
                return Err(self.reader.error(message));
            }
        }
        Ok(width)
    }

    fn combined_means(self) -> Result<usize> {
        let mut width = 1;
        for name in ["weights", "exponents"] {
            self.require_one_or(name, self.input.len(), "input ports")?;
            if self.stated(name)?.is_some_and(|value| value.widths().len() > 1) {
                width = self.input.len();
            }
        }
        Ok(width)
    }

    fn matrix_transform(self) -> Result<Vec<usize>> {
        let rows = self.common_width()?;
        let columns =
            self.stated("matrix")?.and_then(|matrix| matrix.widths().first().copied()).unwrap_or(rows);
        Resolver::require_matrix(self.reader, rows, columns, "for its input")?;
        let operation = self.reader.choice_or("operation", MatrixOperation::DotProduct)?;
        // The kernel makes a square matrix of its own for the identity, and for the gaps.
        if rows * rows > FUNCTION_NUMBERS
            && (operation == MatrixOperation::L0 || self.reader.get("matrix").is_none())
        {
            return self.needs(&format!("at most {} units here", FUNCTION_NUMBERS.isqrt()));
        }
        match operation {
            MatrixOperation::DotProduct => Ok(vec![columns; self.input.len()]),
            MatrixOperation::L0 if rows == columns || rows.min(columns) == 1 => {
                self.single().map(|_| vec![rows.max(columns)])
            }
            MatrixOperation::L0 => {
                Err(self.reader.part("matrix").value_error("must be one row, one column or square for L0"))
            }
        }
    }

    /// The dimension.
    fn sphere(self) -> Result<usize> {
        let dimension = self.reader.part("dimension").count(2, limits::UNITS as u64)? as usize;
        self.require_one_or("noise", dimension - 1, "tangents")?;
        for name in ["initializer", "drift_dir"] {
            let is_direction = |all: &[f64]| all.len() == dimension && all.iter().any(|&x| x != 0.0);
            if self.stated(name)?.is_some_and(|vector| !is_direction(vector.values())) {
                return Err(self
                    .reader
                    .part(name)
                    .value_error(format!("must be {dimension} numbers, not all 0")));
            }
        }
        let sizes = match self.reader.choice_or("input_space", InputSpace::Auto)? {
            InputSpace::Auto => vec![1, dimension - 1, dimension],
            InputSpace::Tangent => vec![1, dimension - 1],
            InputSpace::Target => vec![1, dimension],
        };
        match sizes.contains(&self.input.iter().sum()) {
            true => Ok(dimension),
            false => self.needs(&format!("an input with one of the sizes {sizes:?}")),
        }
    }

    /// The input ports that are joined for each item.
    fn arrangement(self) -> Result<Vec<Vec<usize>>> {
        let Some(stated) = self.reader.get("arrangement") else {
            return Ok(vec![(0..self.input.len()).collect()]);
        };
        let groups = match &stated.setting {
            Setting::Numbers(rows) if rows.rank() == 2 => rows
                .rows()
                .map(|row| Stated { setting: Numbers::from(row).into(), ..stated.clone() })
                .collect(),
            _ => stated.items(),
        };
        if groups.is_empty() || groups.iter().any(|group| group.items().is_empty()) {
            return Err(stated.error("cannot have an empty list"));
        }
        let port = |index: &Stated| Ok(index.count(0, self.input.len() as u64 - 1)? as usize);
        groups.iter().map(|group| group.items().iter().map(port).collect()).collect()
    }
}
