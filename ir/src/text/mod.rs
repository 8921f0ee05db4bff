//! The text form, which `Display` writes and `FromStr` reads back exactly.
//!
//! There is one statement to a line. `#` starts a comment, and commas are optional.
//!
//! ```text
//! program "example" temps 8
//! buffer b0 "out" write 8            # its access and its least size in bytes
//! var v0 "total" f64                 # `uniform` may follow
//! array a0 "scratch" f64 4
//!
//! function f0 "clear" {
//!     set v0, 0.0:f64                # a NaN is written as its bits, as in 0x7fc00000:f32
//! }
//!
//! body {
//!     call f0
//!     for %0:i32 < 4 {               # `spread 8` or `batch` may come before the brace
//!         store a0, %0, 1.5:f64
//!     }
//!     map %1:i64 < 10 {
//!         %2:f64 = convert %1
//!     } yield %3:f64 = %2 {
//!         set v0, %3
//!     }
//!     loop long {
//!         %4:f64 = get v0
//!         %5:bool = lt %4, 1.0:f64
//!     } while %5
//!     if true {
//!         print "label", 1:i32
//!     } else {
//!         origin "node.function"
//!     }
//! }
//! ```
//!
//! The high-level operations read as follows. `native` after the name of `exp`, `pow`, `diffuse` and the like allows
//! a device's own approximations.
//!
//! ```text
//! stream s0 "noise" mt19937 [a1, v1, v2, v3]     # its generator, and where its state is
//!
//! %0:f64 = exp %9
//! %1:f64 = draw gamma s0, 2.5:f64
//! %2:f64 = diffuse evidence %0, drift %9, noise 1.0:f64, step 0.001:f64, normal %1
//! [%3:f64] = sum of [%0, %1, %2]                 # a list of values
//! a2 = matrix_product 3x20 of 3 x %3, 60 x f64 at b0[8:i32]      # one value repeated, and a slice of memory
//! each %4:i32 < 20 into a3[0:i32] {
//!     %5:f64 = load a2, %4
//!     %6:f64 = tanh %5
//! } yield %6
//! ```

mod parse;
mod print;

pub use parse::ParseError;
pub(crate) use print::Headline;
