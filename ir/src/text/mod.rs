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
//!     for %0:i32 < 4 {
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

mod parse;
mod print;

pub use parse::ParseError;
pub(crate) use print::Headline;
