//! Writes kernels: their parameters, indices and barriers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;

use super::{
    AddressSpace, Binding, DataModel, Groups, Index, Input, Kernel, KernelError, MOST_DIMENSIONS, Member,
    Parameter, ParameterId, Signature,
};
use crate::passes::frame_bytes;
use crate::verify::verify_kernel;
use crate::{Access, Buffer, BufferDecl, Builder, Program, Stmt, Type, Value, Var};

/// A [`Builder`] that also declares what a launch supplies. Mistakes are reported by [`finish`](Self::finish).
pub struct KernelBuilder {
    code: Builder,
    dimensions: usize,
    lanes: usize,
    is_divided: bool,
    groups: Option<Groups>,
    parameters: RefCell<Vec<Parameter>>,
    inputs: RefCell<Vec<(Var, Input)>>,
    bindings: RefCell<BTreeMap<Buffer, Binding>>,
}

impl Deref for KernelBuilder {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.code
    }
}

impl KernelBuilder {
    /// Starts a kernel for grids of 1, 2 or 3 dimensions.
    pub fn new(name: &str, dimensions: usize) -> KernelBuilder {
        let program = Program { name: name.into(), ..Program::default() };
        KernelBuilder { dimensions, ..KernelBuilder::around(program, 1, false) }
    }

    /// Starts a 1-D kernel that has a program's declarations. Each of its buffers must then be bound.
    pub(crate) fn around(program: Program, lanes: usize, is_divided: bool) -> KernelBuilder {
        let (parameters, inputs, bindings) = Default::default();
        let code = Builder::resume(program);
        KernelBuilder { code, dimensions: 1, lanes, is_divided, groups: None, parameters, inputs, bindings }
    }

    /// Makes launches have work-groups of so many `items`, which meet at each barrier so many at a time.
    pub(crate) fn with_groups(self, items: u32, meeting: u32) -> KernelBuilder {
        KernelBuilder { groups: Some(Groups { items: items as usize, meeting: meeting as usize }), ..self }
    }

    /// Declares the next parameter.
    pub fn parameter(&self, name: &str, model: DataModel) -> ParameterId {
        let mut parameters = self.parameters.borrow_mut();
        parameters.push(Parameter { name: name.into(), model, min_bytes: 0, is_in_parts: false });
        ParameterId(parameters.len() - 1)
    }

    /// A scalar parameter's value, or one of the sizes of an array, as an `i64`.
    pub fn member(&self, parameter: ParameterId, member: Member) -> Value {
        let ty = match self.parameters.borrow().get(parameter.0).map(|parameter| parameter.model) {
            Some(DataModel::Scalar(ty)) => ty,
            _ => Type::I64,
        };
        self.input(self.uniform_var("argument", ty), Input::Member(parameter, member))
    }

    /// The memory of an array parameter.
    pub fn data(&self, array: ParameterId, access: Access) -> Buffer {
        let name = self.parameters.borrow().get(array.0).map(|parameter| parameter.name.clone());
        let buffer = self.buffer(&name.unwrap_or_default(), access, 0);
        self.bind(buffer, Binding::Data(array));
        buffer
    }

    pub(crate) fn bind(&self, buffer: Buffer, binding: Binding) {
        self.bindings.borrow_mut().insert(buffer, binding);
    }

    /// An index of the work item along one dimension, as an `i32`.
    pub fn index(&self, index: Index, dimension: usize) -> Value {
        let declare = if index.is_uniform() { Builder::uniform_var } else { Builder::var };
        self.input(declare(self, "index", Type::I32), Input::Index(index, dimension))
    }

    /// An id as one number over all dimensions, or the product of a size along each.
    pub fn linear_index(&self, index: Index) -> Value {
        let (size, id) = match index {
            Index::GlobalId => (Index::GlobalSize, true),
            Index::LocalId => (Index::LocalSize, true),
            Index::GroupId => (Index::GroupCount, true),
            size => (size, false),
        };
        (1..self.dimensions.min(MOST_DIMENSIONS)).fold(self.index(index, 0), |outer, dimension| {
            let scaled = self.mul(outer, self.index(size, dimension));
            if id { self.add(scaled, self.index(index, dimension)) } else { scaled }
        })
    }

    fn input(&self, var: Var, input: Input) -> Value {
        self.inputs.borrow_mut().push((var, input));
        self.get(var)
    }

    /// See [`Stmt::Barrier`].
    pub fn barrier(&self) {
        self.emit(Stmt::Barrier);
    }

    /// The verified kernel.
    pub fn finish(self) -> Result<Kernel, KernelError> {
        let program = self.code.finish();
        verify_kernel(&program)?;
        let (mut parameters, inputs) = (self.parameters.into_inner(), self.inputs.into_inner());
        check_parameters(self.dimensions, &parameters, &inputs).map_err(KernelError::Signature)?;
        let mut bound = self.bindings.into_inner();
        let bindings = (0..).map(Buffer).zip(&program.buffers).map(|(buffer, declaration)| {
            let binding = bound.remove(&buffer);
            let binding = binding.ok_or_else(|| format!("no parameter supplies `{}`", declaration.name))?;
            claim(&mut parameters, declaration, binding).map(|()| binding)
        });
        let bindings = bindings.collect::<Result<_, _>>().map_err(KernelError::Signature)?;

        let frame_bytes = frame_bytes(&program);
        if frame_bytes > 0 {
            parameters.push(Parameter {
                name: "frames".into(),
                model: DataModel::array(1),
                min_bytes: 0,
                is_in_parts: false,
            });
        }
        let mut needs_groups = self.lanes > 1
            || inputs
                .iter()
                .any(|(_, input)| matches!(input, Input::Index(index, _) if index.needs_groups()));
        program.body.iter().for_each(|outer| outer.walk(&mut |stmt| needs_groups |= *stmt == Stmt::Barrier));
        let KernelBuilder { dimensions, lanes, is_divided, groups, .. } = self;
        let signature = Signature { parameters, dimensions, lanes, frame_bytes, needs_groups, groups };
        Ok(Kernel { program, signature, inputs, bindings, is_divided })
    }
}

fn check_parameters(
    dimensions: usize,
    parameters: &[Parameter],
    inputs: &[(Var, Input)],
) -> Result<(), String> {
    if !(1..=MOST_DIMENSIONS).contains(&dimensions) {
        return Err(format!("a kernel runs over 1, 2 or 3 dimensions, not {dimensions}"));
    }
    for Parameter { name, model, .. } in parameters {
        if let Some(reason) = model.objection() {
            return Err(format!("`{name}` is {model}, which cannot be a kernel's argument: {reason}"));
        }
    }
    inputs.iter().try_for_each(|&(_, input)| match input {
        Input::Index(_, dimension) if dimension < dimensions => Ok(()),
        Input::Index(_, dimension) => Err(format!("a {dimensions}-D kernel has no dimension {dimension}")),
        Input::Member(id, member) => {
            let Parameter { name, model, .. } = parameters.get(id.0).ok_or(UNDECLARED)?;
            let is_it = |(found, model)| found == member && matches!(model, DataModel::Scalar(_));
            match model.kernel_form().into_iter().any(is_it) {
                true => Ok(()),
                false => Err(format!("`{name}` is {model}, which gives a kernel no number {member:?}")),
            }
        }
    })
}

const UNDECLARED: &str = "a parameter of another kernel is used";

/// Checks that an array can stand behind a buffer, and makes launches supply one that is large enough.
fn claim(parameters: &mut [Parameter], buffer: &BufferDecl, binding: Binding) -> Result<(), String> {
    let (Binding::Data(array) | Binding::Part(array) | Binding::Copied { original: array, .. }) = binding;
    let Parameter { name, model, min_bytes, is_in_parts } = parameters.get_mut(array.0).ok_or(UNDECLARED)?;
    *is_in_parts |= matches!(binding, Binding::Part(_));
    *min_bytes = buffer.min_bytes.max(*min_bytes);
    match (*model, buffer.access) {
        (DataModel::Array { space: AddressSpace::Constant, .. }, Access::Write) => {
            Err(format!("`{name}` is {model}, so it cannot be written"))
        }
        (DataModel::Array { .. }, _) => Ok(()),
        _ => Err(format!("`{name}` is {model}, so it has no data")),
    }
}
