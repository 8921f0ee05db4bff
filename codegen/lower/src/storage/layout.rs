//! The byte layout of structs that a host shares with generated code.

use std::fmt;
use std::sync::Arc;

use psyforge_ir::Type;
use serde_json::{Value as Json, json};

/// A struct, laid out as C would: fields in order, each at its own alignment. Numbers are little-endian.
///
/// In the structs of parameters, state and data, a field of more than 16 numbers is aligned to 64 bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    fields: Vec<Field>,
    end: usize,
    align: usize,
}

/// One member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Unique within the struct.
    pub name: String,
    /// Bytes from the start of the struct.
    pub offset: usize,
    /// What it holds.
    pub ty: FieldType,
}

/// What a member of a struct holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldType {
    /// Numbers of this type and shape, row after row.
    Numbers(Type, Vec<usize>),
    /// The struct of a component within this one.
    Struct(Arc<Layout>),
}

/// The structs that are derived for one component. Each nests those of the component's parts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ComponentStructs {
    /// What one call takes.
    pub input: Layout,
    /// What one call gives.
    pub output: Layout,
    /// The base value of every parameter.
    pub parameters: Arc<Layout>,
    /// What survives from one call to the next.
    pub state: Arc<Layout>,
    /// The value of every output port.
    pub data: Arc<Layout>,
}

impl Layout {
    /// Appends a member, and gives its offset.
    pub(crate) fn push(&mut self, name: &str, ty: FieldType) -> usize {
        self.push_aligned(name, ty, 1)
    }

    /// Appends a member at a multiple of `least_align` bytes, and gives its offset.
    pub(crate) fn push_aligned(&mut self, name: &str, ty: FieldType, least_align: usize) -> usize {
        let (bytes, align) = match &ty {
            FieldType::Numbers(ty, shape) => (ty.bytes() * shape.iter().product::<usize>(), ty.bytes()),
            FieldType::Struct(layout) => (layout.bytes(), layout.align.max(1)),
        };
        let align = align.max(least_align);
        let offset = self.end.next_multiple_of(align);
        (self.end, self.align) = (offset + bytes, self.align.max(align));
        self.fields.push(Field { name: name.into(), offset, ty });
        offset
    }

    /// The members, in order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The size, with any padding at the end.
    pub fn bytes(&self) -> usize {
        self.end.next_multiple_of(self.align.max(1))
    }

    /// A JSON object that describes the struct as a NumPy dtype: `names`, `formats`, `offsets`, `itemsize`.
    pub fn numpy_dtype(&self) -> String {
        self.dtype().to_string()
    }

    fn dtype(&self) -> Json {
        let format = |field: &Field| match &field.ty {
            FieldType::Struct(layout) => layout.dtype(),
            FieldType::Numbers(ty, shape) => {
                let dimensions: String = shape.iter().map(|len| format!("{len},")).collect();
                let dimensions = if shape.is_empty() { dimensions } else { format!("({dimensions})") };
                json!(format!("{dimensions}<{}{}", if ty.is_float() { 'f' } else { 'u' }, ty.bytes()))
            }
        };
        json!({
            "names": self.fields.iter().map(|field| &field.name).collect::<Vec<_>>(),
            "formats": self.fields.iter().map(format).collect::<Vec<_>>(),
            "offsets": self.fields.iter().map(|field| field.offset).collect::<Vec<_>>(),
            "itemsize": self.bytes(),
        })
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, base: usize, depth: usize) -> fmt::Result {
        for Field { name, offset, ty } in &self.fields {
            write!(f, "{:>8}  {:indent$}{name}", base + offset, "", indent = 2 * depth)?;
            match ty {
                FieldType::Numbers(ty, shape) if shape.is_empty() => writeln!(f, ": {ty}")?,
                FieldType::Numbers(ty, shape) => writeln!(f, ": {ty}{shape:?}")?,
                FieldType::Struct(layout) => {
                    writeln!(f).and_then(|()| layout.write(f, base + offset, depth + 1))?
                }
            }
        }
        Ok(())
    }
}

/// A line for each member, nested ones included, with its offset from the start.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 0, 0)
    }
}
