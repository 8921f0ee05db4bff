//! How large a model may be. Each limit is far above what modellers bring.

/// Bytes in a model file.
pub const FILE_BYTES: u64 = 256 << 20;
/// Compositions within compositions, and conditions within conditions.
pub const NESTING: usize = 24;
/// Mechanisms in a model, those of nested compositions included.
pub const MECHANISMS: usize = 20_000;
/// Units in the input and output ports of all of a model's mechanisms.
pub const MODEL_UNITS: usize = 1 << 25;
/// Units in one mechanism, or in one value of an expression.
pub const UNITS: usize = 1 << 20;
/// Levels of brackets, operators and blocks in an expression.
pub const EXPRESSION_DEPTH: usize = 128;
/// Operations on single numbers in one evaluation of an expression, which cannot be interrupted.
pub const EXPRESSION_WORK: u64 = 20_000_000;
/// Numbers in one `print` of an expression, each of which takes code of its own.
pub const PRINTED: usize = 1024;
/// Grid points whose values a controller may save.
pub const SAVED_VALUES: u64 = 1 << 24;
/// Raw draws that a generator's stated position may skip.
pub const GENERATOR_POSITION: u64 = 1 << 24;
