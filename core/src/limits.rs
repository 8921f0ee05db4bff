//! How large a model may be. Each limit is far above what modellers bring.

/// Bytes in a model file.
pub const FILE_BYTES: u64 = 256 << 20;
/// Compositions within compositions, and conditions within conditions.
pub const NESTING: usize = 24;
/// Mechanisms in a model, those of nested compositions included.
pub const MECHANISMS: usize = 20_000;
/// Input and output ports in a model.
pub const PORTS: usize = 100_000;
/// Bytes in a name.
pub const NAME_BYTES: usize = 1000;
/// Units in all of a model's ports, and in the values of its functions.
pub const MODEL_UNITS: usize = 1 << 25;
/// Units in one mechanism, or in one value of an expression.
pub const UNITS: usize = 1 << 20;
/// Numbers that one function gives or stores.
pub const FUNCTION_NUMBERS: usize = 1 << 22;
/// Bytes in all the state of one simulation.
pub const STATE_BYTES: usize = 1 << 30;
/// Numbers, names and operators in an expression.
pub const EXPRESSION_TOKENS: usize = 100_000;
/// Levels of brackets, operators and blocks in an expression. A chain such as `a + b - c` is one level.
pub const EXPRESSION_DEPTH: usize = 128;
/// Operations on single numbers in one evaluation of an expression, which cannot be interrupted.
pub const EXPRESSION_WORK: u64 = 20_000_000;
/// Numbers in one `print` of an expression, each of which takes code of its own.
pub const PRINTED: usize = 1024;
/// Grid points whose values a controller may save.
pub const SAVED_VALUES: u64 = 1 << 24;
/// Raw draws that a generator's stated position may skip.
pub const GENERATOR_POSITION: u64 = 1 << 24;
