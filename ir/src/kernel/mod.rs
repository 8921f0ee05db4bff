//! Kernels: programs as a GPU runs them, once for each work item of a launch.
//!
//! A [`Kernel`] is a [`Program`] with a [`Signature`]. Its work items know their [`Index`]es, and those of one
//! work-group share local memory and meet at barriers. [`simulate`] defines what a launch means, and
//! [`Signature::check`] which launches are allowed, on every device alike.
//!
//! ```
//! use psyforge_ir::kernel::{AddressSpace, Argument, ArrayLayout, DataModel, Grid, Index, KernelBuilder, simulate};
//! use psyforge_ir::{Access, Storage, Type};
//!
//! // Each work-group reverses its part of an array, through local memory.
//! let k = KernelBuilder::new("reverse", 1);
//! let numbers = k.data(k.parameter("numbers", DataModel::array(1)), Access::Write);
//! let local = DataModel::Array { space: AddressSpace::Local, rank: 1 };
//! let shared = k.data(k.parameter("shared", local), Access::Write);
//! let (item, place) = (k.index(Index::GlobalId, 0), k.index(Index::LocalId, 0));
//! k.store(shared, place, k.load(numbers, Type::F64, item));
//! k.barrier();
//! let opposite = k.sub(k.sub(k.index(Index::LocalSize, 0), 1), place);
//! k.store(numbers, item, k.load(shared, Type::F64, opposite));
//!
//! let memory = Storage::from_f64s(Type::F64, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
//! let arguments =
//!     [Argument::Array(&memory, ArrayLayout::new(8, &[6])?), Argument::Local(ArrayLayout::new(8, &[3])?)];
//! simulate(&k.finish()?, &Grid::nd_range(&[6], &[3])?, &arguments)?;
//! assert_eq!(memory.to_f64s(Type::F64), [3.0, 2.0, 1.0, 6.0, 5.0, 4.0]);
//! # Ok::<(), psyforge_ir::kernel::KernelError>(())
//! ```

mod argument;
mod builder;
mod grid;
mod model;
mod signature;
mod simulator;

pub use argument::{Argument, ArrayLayout, FlatArgument};
pub use builder::KernelBuilder;
pub use grid::{Grid, Index};
pub use model::{AddressSpace, DataModel, Member};
pub use signature::{Groups, Parameter, ParameterId, Signature};
pub use simulator::simulate;

use crate::{Program, Var, VerifyError};

/// The most dimensions of a grid or an array.
pub const MOST_DIMENSIONS: usize = 3;

/// A verified program, and how a launch supplies it. A [`KernelBuilder`] makes one.
///
/// The program holds no item, map, call, long loop or print. Every index is clamped, so no launch that its
/// signature allows can reach outside its arguments.
#[derive(Clone, Debug, Hash)]
pub struct Kernel {
    program: Program,
    signature: Signature,
    inputs: Vec<(Var, Input)>,
    bindings: Vec<Binding>,
    is_divided: bool,
}

/// What a variable holds when a work item starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// An index along one dimension, as an `i32`.
    Index(Index, usize),
    /// A number from an argument's kernel form.
    Member(ParameterId, Member),
}

/// The memory behind a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// An array's data, rounded up to a multiple of 8 bytes.
    Data(ParameterId),
    /// The work-group's own part of an array. Each part has the least size that the buffer declares, a multiple of 16 bytes.
    Part(ParameterId),
    /// A generic pointer to a copy in local memory, or to the original if the copy would not fit there.
    Copied {
        /// The array that is copied.
        original: ParameterId,
        /// The local array that holds the copy.
        local: ParameterId,
        /// An `i32`: where the copy starts, in words of 8 bytes.
        offset: ParameterId,
    },
}

impl Kernel {
    /// The code of one work item.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// What a launch must supply.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The variables that a launch sets.
    pub fn inputs(&self) -> &[(Var, Input)] {
        &self.inputs
    }

    /// Indexed by [`Buffer`](crate::Buffer).
    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    /// See [`LaneProgram::is_divided`](crate::passes::LaneProgram::is_divided).
    pub fn is_divided(&self) -> bool {
        self.is_divided
    }
}

/// Why a kernel or a launch was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// The program breaks a rule of the IR.
    #[error(transparent)]
    Program(#[from] VerifyError),
    /// A parameter cannot be passed, or is misused.
    #[error("{0}")]
    Signature(String),
    /// The grid is malformed, or does not suit the kernel.
    #[error("{0}")]
    Grid(String),
    /// The arguments do not match the signature.
    #[error("{0}")]
    Arguments(String),
    /// Work items that must meet did not.
    #[error("{0}")]
    Divergence(String),
}
