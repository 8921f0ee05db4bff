//! Data models: what each kind of value consists of, on the host and as a kernel's argument.

use std::fmt;

use super::MOST_DIMENSIONS;
use crate::Type;
use crate::op::named_enum;

named_enum! {
    /// Where a pointer points.
    #[derive(Default)]
    AddressSpace {
        /// To memory of one work item's own.
        Private = "private",
        /// To memory that all work items share.
        #[default]
        Global = "global",
        /// To global memory that nothing writes during a launch.
        Constant = "constant",
        /// To memory that one work-group shares.
        Local = "local",
        /// To private, global or local memory, as the kernel finds out when it runs.
        Generic = "generic",
    }
}

/// A kind of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataModel {
    /// A number.
    Scalar(Type),
    /// An address.
    Pointer(AddressSpace),
    /// Memory with a shape. In [`AddressSpace::Local`] it is a *local accessor*, which a launch only sizes.
    Array {
        /// Where its data is.
        space: AddressSpace,
        /// Its number of dimensions, from 1 to 3.
        rank: usize,
    },
    /// A queue of a device. Only the host has these.
    Queue,
    /// The progress of something that was submitted to a queue. Only the host has these.
    Event,
}

/// A field of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    /// All of a scalar or a pointer.
    Value,
    /// The handle that frees an array, a queue or an event.
    Owner,
    /// The number of items in an array.
    ItemCount,
    /// The bytes in each.
    ItemSize,
    /// The address of the first.
    Data,
    /// The queue that an array was allocated on.
    Queue,
    /// An array's length along a dimension.
    Shape(usize),
    /// The items from one index to the next along a dimension.
    Stride(usize),
}

impl Member {
    /// Whether kernels do without it.
    pub fn is_host_only(self) -> bool {
        matches!(self, Member::Owner | Member::Queue)
    }
}

impl DataModel {
    /// An array in global memory.
    pub fn array(rank: usize) -> DataModel {
        DataModel::Array { space: AddressSpace::default(), rank }
    }

    /// The fields that the host holds.
    pub fn host_form(self) -> Vec<(Member, DataModel)> {
        let (owner, size) = (DataModel::Pointer(AddressSpace::Private), DataModel::Scalar(Type::I64));
        match self {
            DataModel::Scalar(_) | DataModel::Pointer(_) => vec![(Member::Value, self)],
            DataModel::Queue | DataModel::Event => vec![(Member::Owner, owner)],
            DataModel::Array { space, rank } => {
                let header = [
                    (Member::Owner, owner),
                    (Member::ItemCount, size),
                    (Member::ItemSize, size),
                    (Member::Data, DataModel::Pointer(space)),
                    (Member::Queue, DataModel::Queue),
                ];
                let extents = (0..rank).map(Member::Shape).chain((0..rank).map(Member::Stride));
                header.into_iter().chain(extents.map(|member| (member, size))).collect()
            }
        }
    }

    /// The fields that a kernel gets, each as an argument of its own. All are scalars or pointers.
    pub fn kernel_form(self) -> Vec<(Member, DataModel)> {
        self.host_form().into_iter().filter(|(member, _)| !member.is_host_only()).collect()
    }

    /// Why a kernel cannot have such a parameter, if it cannot.
    pub(super) fn objection(self) -> Option<&'static str> {
        match self {
            DataModel::Queue | DataModel::Event => Some("it exists only on the host"),
            DataModel::Pointer(_) => Some("it has no size to keep indices within; pass an array"),
            DataModel::Scalar(Type::Bool) => Some("a bool has no agreed size; pass an i32"),
            DataModel::Array { space: AddressSpace::Private | AddressSpace::Generic, .. } => {
                Some("a launch can supply only global, constant and local memory")
            }
            DataModel::Array { rank, .. } if !(1..=MOST_DIMENSIONS).contains(&rank) => {
                Some("an array has 1, 2 or 3 dimensions")
            }
            DataModel::Scalar(_) | DataModel::Array { .. } => None,
        }
    }

    /// Whether it is a local accessor.
    pub fn is_local(self) -> bool {
        matches!(self, DataModel::Array { space: AddressSpace::Local, .. })
    }
}

impl fmt::Display for DataModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DataModel::Scalar(ty) => write!(f, "a scalar of type {ty}"),
            DataModel::Pointer(space) => write!(f, "a {space} pointer"),
            DataModel::Array { space, rank } => write!(f, "a {rank}-D {space} array"),
            DataModel::Queue => f.write_str("a queue"),
            DataModel::Event => f.write_str("an event"),
        }
    }
}
