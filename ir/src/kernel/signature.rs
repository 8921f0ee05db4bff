//! What a kernel asks of a launch, and the checks that every device makes before one.

use super::{AddressSpace, Argument, DataModel, Grid, KernelError, Member};

/// Keeps the index of every element within an `i32`.
const MOST_ARRAY_BYTES: u64 = 8 << 30;

/// The position of a parameter in a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParameterId(pub usize);

/// The declaration of a kernel's parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// A label for messages.
    pub name: String,
    /// What it takes.
    pub model: DataModel,
    /// A launch refuses a smaller array.
    pub min_bytes: usize,
    /// Whether each work-group has a part of that size to itself.
    pub is_in_parts: bool,
}

/// The work-groups that a kernel has been written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Groups {
    /// The work items in each.
    pub items: usize,
    /// How many meet at each barrier. If that is more than one, it is a power of two, and they are the whole grid.
    pub meeting: usize,
}

/// A kernel's parameters, and the grids that it can run over.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub(super) parameters: Vec<Parameter>,
    pub(super) dimensions: usize,
    pub(super) lanes: usize,
    pub(super) frame_bytes: usize,
    /// Whether the code uses a barrier, a sub-group or an index that only an nd-range has.
    pub(super) needs_groups: bool,
    pub(super) groups: Option<Groups>,
}

impl Signature {
    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The dimensions of its grids.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The work items in a *sub-group*, over which [`Count`](crate::Expr::Count) counts.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// The work-groups that it needs, unless any will do.
    pub fn groups(&self) -> Option<Groups> {
        self.groups
    }

    /// Whether one work item does all the work, so that a device has nothing to put in its lanes.
    pub fn is_scalar(&self) -> bool {
        self.lanes == 1 && self.groups.is_none()
    }

    /// The last parameter, if the program has arrays. It holds a frame for each sub-group, laid out as
    /// [`frame_offsets`](crate::passes::frame_offsets) says, and so keeps them from one launch to the next.
    pub fn frames(&self) -> Option<ParameterId> {
        (self.frame_bytes > 0).then(|| ParameterId(self.parameters.len() - 1))
    }

    /// The size of one sub-group's frame. It is a multiple of 8, so that the next is aligned.
    pub fn group_frame_bytes(&self) -> usize {
        (self.frame_bytes * self.lanes).next_multiple_of(8)
    }

    /// The arguments that compiled code takes: the kernel form of each parameter in turn.
    pub fn flatten(&self) -> impl Iterator<Item = (ParameterId, Member, DataModel)> {
        self.parameters.iter().enumerate().flat_map(|(id, parameter)| {
            let members = parameter.model.kernel_form().into_iter();
            members.map(move |(member, model)| (ParameterId(id), member, model))
        })
    }

    /// Refuses a launch that a device would take in silence, or crash on. `bytes` gives a memory's size.
    pub fn check<M: Copy>(
        &self,
        grid: &Grid,
        arguments: &[Argument<M>],
        bytes: impl Fn(M) -> usize,
    ) -> Result<(), KernelError> {
        self.check_grid(grid).map_err(KernelError::Grid)?;
        if arguments.len() != self.parameters.len() {
            let (wanted, given) = (self.parameters.len(), arguments.len());
            return Err(KernelError::Arguments(format!("the kernel takes {wanted} arguments, not {given}")));
        }
        for (id, (parameter, &argument)) in self.parameters.iter().zip(arguments).enumerate() {
            let least = match self.frames() == Some(ParameterId(id)) {
                true => (grid.items() / self.lanes).saturating_mul(self.group_frame_bytes()),
                false if parameter.is_in_parts => {
                    (grid.items() / grid.group_items()).saturating_mul(parameter.min_bytes)
                }
                false => parameter.min_bytes,
            };
            check_argument(parameter.model, least, argument, &bytes)
                .map_err(|fault| KernelError::Arguments(format!("argument `{}` {fault}", parameter.name)))?;
        }
        Ok(())
    }

    fn check_grid(&self, grid: &Grid) -> Result<(), String> {
        let Signature { dimensions, lanes, .. } = *self;
        let accessor = self.parameters.iter().find(|parameter| parameter.model.is_local());
        if let Some(Groups { items, meeting }) = self.groups
            && (grid.group_items() != items || meeting > 1 && grid.items() != meeting * items)
        {
            return Err(format!(
                "the kernel needs work-groups of {items} items, which meet {meeting} at a time"
            ));
        }
        match (grid.local(), accessor) {
            _ if grid.global().len() != dimensions => {
                Err(format!("the kernel runs over {dimensions} dimensions, not over {:?}", grid.global()))
            }
            (None, Some(Parameter { name, .. })) => Err(format!("local accessor `{name}` needs an nd-range")),
            (None, None) if self.needs_groups => {
                Err("the kernel uses work-groups, so it needs an nd-range".into())
            }
            (Some(local), _) if local[dimensions - 1] % lanes != 0 => {
                Err(format!("the rows of the local size {local:?} are not whole sub-groups of {lanes}"))
            }
            _ => Ok(()),
        }
    }
}

fn check_argument<M: Copy>(
    wanted: DataModel,
    least_bytes: usize,
    argument: Argument<M>,
    bytes: impl Fn(M) -> usize,
) -> Result<(), String> {
    // Memory is constant only in what the kernel does with it.
    let supplied = match wanted {
        DataModel::Array { space: AddressSpace::Constant, rank } => DataModel::array(rank),
        other => other,
    };
    if argument.model() != supplied {
        return Err(format!("must be {wanted}, not {}", argument.model()));
    }
    let Some(reach) = argument.layout().map(|layout| layout.bytes()) else { return Ok(()) };
    match argument {
        Argument::Array(memory, _) if bytes(memory) < reach => {
            Err(format!("spans {reach} bytes, but its memory has {}", bytes(memory)))
        }
        _ if reach < least_bytes => Err(format!("needs {least_bytes} bytes, not {reach}")),
        _ if reach as u64 > MOST_ARRAY_BYTES => Err("is larger than 8 GiB".into()),
        _ => Ok(()),
    }
}
