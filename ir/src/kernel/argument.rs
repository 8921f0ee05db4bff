//! What a launch passes to a kernel.

use super::{AddressSpace, DataModel, KernelError, MOST_DIMENSIONS, Member};
use crate::{Const, Type};

/// How the items of an array lie in memory. They have no gaps between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayLayout {
    item_size: usize,
    rank: usize,
    shape: [usize; MOST_DIMENSIONS],
    strides: [usize; MOST_DIMENSIONS],
}

impl ArrayLayout {
    /// Items of so many bytes, row after row.
    pub fn new(item_size: usize, shape: &[usize]) -> Result<ArrayLayout, KernelError> {
        let refuse = |fault| Err(KernelError::Arguments(format!("an array of shape {shape:?} {fault}")));
        if !(1..=MOST_DIMENSIONS).contains(&shape.len()) {
            return refuse("must have 1, 2 or 3 dimensions");
        }
        let bytes = shape.iter().try_fold(item_size, |bytes, &len| bytes.checked_mul(len));
        match bytes.and_then(|bytes| bytes.checked_next_multiple_of(8)) {
            None => refuse("is too large"),
            Some(0) => refuse("is empty"),
            Some(_) => Ok(ArrayLayout {
                item_size,
                rank: shape.len(),
                shape: std::array::from_fn(|at| shape.get(at).copied().unwrap_or(1)),
                strides: std::array::from_fn(|at| shape.iter().skip(at + 1).product()),
            }),
        }
    }

    /// The same memory with its dimensions in reverse order.
    #[must_use]
    pub fn transposed(mut self) -> ArrayLayout {
        self.shape[..self.rank].reverse();
        self.strides[..self.rank].reverse();
        self
    }

    /// The length along each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    /// The items from one index to the next along each dimension.
    pub fn strides(&self) -> &[usize] {
        &self.strides[..self.rank]
    }

    /// The number of items.
    pub fn item_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The bytes in each.
    pub fn item_size(&self) -> usize {
        self.item_size
    }

    /// The memory that a kernel may reach: that of the items, rounded up to a multiple of 8 bytes.
    pub fn bytes(&self) -> usize {
        (self.item_count() * self.item_size).next_multiple_of(8)
    }
}

/// The value of one parameter. `M` is a device's kind of memory.
#[derive(Clone, Copy, Debug)]
pub enum Argument<M> {
    /// A number.
    Scalar(Const),
    /// A global or constant array.
    Array(M, ArrayLayout),
    /// A local accessor: each work-group gets such an array, with no particular values in it.
    Local(ArrayLayout),
}

/// One field of an argument's kernel form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlatArgument<M> {
    /// A number.
    Number(Const),
    /// The address of this memory.
    Data(M),
    /// The address of so many bytes of local memory, aligned to 8.
    Local(usize),
}

impl<M: Copy> Argument<M> {
    /// The layout of an array of either kind.
    pub(super) fn layout(&self) -> Option<&ArrayLayout> {
        match self {
            Argument::Scalar(_) => None,
            Argument::Array(_, layout) | Argument::Local(layout) => Some(layout),
        }
    }

    /// The local memory that it takes in each work-group.
    pub fn local_bytes(&self) -> usize {
        if let Argument::Local(layout) = self { layout.bytes() } else { 0 }
    }

    /// The fields of its kernel form, in order.
    pub fn flatten(self) -> impl Iterator<Item = FlatArgument<M>> {
        self.model().kernel_form().into_iter().map(move |(member, _)| match (self, member) {
            (Argument::Array(memory, _), Member::Data) => FlatArgument::Data(memory),
            (Argument::Local(layout), Member::Data) => FlatArgument::Local(layout.bytes()),
            _ => FlatArgument::Number(self.number(member)),
        })
    }

    /// One of the scalars of its kernel form.
    pub(super) fn number(self, member: Member) -> Const {
        let number = match (self, member) {
            (Argument::Scalar(number), _) => return number,
            (Argument::Array(_, layout) | Argument::Local(layout), member) => match member {
                Member::ItemSize => layout.item_size,
                Member::Shape(dimension) => layout.shape[dimension],
                Member::Stride(dimension) => layout.strides[dimension],
                _ => layout.item_count(),
            },
        };
        Const::from_bits(Type::I64, number as u64)
    }

    pub(super) fn model(self) -> DataModel {
        match self {
            Argument::Scalar(number) => DataModel::Scalar(number.ty()),
            Argument::Array(_, layout) => DataModel::array(layout.rank),
            Argument::Local(layout) => DataModel::Array { space: AddressSpace::Local, rank: layout.rank },
        }
    }
}
