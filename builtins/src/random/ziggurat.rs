//! Normal and exponential variates by Marsaglia and Tsang's ziggurat, with the 256 layers of NumPy's `Generator`.

use psyforge_ir::{Buffer, Builder, Type, Value};

use super::philox4x64::Philox4x64;
use super::retry;
use crate::Maths;

const LAYERS: u32 = 256;
/// Where the normal's base layer ends and the tail begins.
const TAIL_START: f64 = 3.654_152_885_361_009;
const TAIL_SCALE: f64 = 0.273_661_237_329_758_3;
const EXPONENTIAL_TAIL_START: f64 = 7.697_117_470_131_05;

/// The read-only constants that exact generators need.
#[derive(Clone, Copy, Debug)]
pub struct Tables {
    pub(super) buffer: Buffer,
}

/// The ziggurats in the order that they are stored.
#[derive(Clone, Copy)]
enum Curve {
    Normal,
    Exponential,
}

/// A ziggurat's tables in the order that they are stored, each with a little-endian 8-byte entry for every layer.
#[derive(Clone, Copy)]
enum Table {
    /// The magnitudes below which a point lies under the layer above.
    Threshold,
    /// The layer's width over the number of magnitudes.
    Width,
    /// The density at the layer's outer edge.
    Height,
}

impl Tables {
    /// What the buffer must hold.
    pub fn bytes() -> &'static [u8] {
        // NumPy's own numbers: their last bits are not those of an exact computation. See `ziggurat.md`.
        include_bytes!("ziggurat.bin")
    }

    /// Tables in a buffer to which the caller binds [`bytes`](Self::bytes).
    pub fn new(buffer: Buffer) -> Tables {
        Tables { buffer }
    }

    fn entry(self, m: Maths, curve: Curve, table: Table, layer: Value) -> Value {
        let ty = if matches!(table, Table::Threshold) { Type::I64 } else { Type::F64 };
        m.load(self.buffer, ty, m.add(layer, (3 * curve as u32 + table as u32) * LAYERS))
    }

    /// The height that is a fraction of the way up a layer.
    fn height(self, m: Maths, curve: Curve, layer: Value, fraction: Value) -> Value {
        let [top, bottom] = [m.sub(layer, 1), layer].map(|layer| self.entry(m, curve, Table::Height, layer));
        m.add(m.mul(m.sub(top, bottom), fraction), bottom)
    }
}

pub(super) fn normal(m: Maths, source: &Philox4x64, tables: Tables) -> Value {
    let b = m.builder();
    let result = b.var("normal", Type::F64);
    retry(b, || {
        // From the low end, a word holds the layer, the sign and the magnitude.
        let word = source.raw(b);
        let layer = b.and(b.convert(word, Type::I32), LAYERS - 1);
        let magnitude = b.and(b.shr(word, 9), (1u64 << 52) - 1);
        let x = b
            .mul(b.convert_signed(magnitude, Type::F64), tables.entry(m, Curve::Normal, Table::Width, layer));
        b.set(result, m.flip_sign(x, b.shl(word, 63 - 8)));

        let rejected = b.local("rejected", false);
        let in_tail = || b.set(result, m.flip_sign(tail(m, source), b.shl(magnitude, 63 - 8)));
        let in_wedge = || {
            let height = tables.height(m, Curve::Normal, layer, source.uniform(b));
            b.set(rejected, b.ge(height, m.exp(b.mul(b.mul(-0.5, x), x))));
        };
        let overhangs = b.ge(magnitude, tables.entry(m, Curve::Normal, Table::Threshold, layer));
        b.when(overhangs, || b.branch(b.eq(layer, 0), in_tail, in_wedge));
        b.get(rejected)
    });
    b.get(result)
}

pub(super) fn exponential(m: Maths, source: &Philox4x64, tables: Tables) -> Value {
    let b = m.builder();
    let result = b.var("exponential", Type::F64);
    retry(b, || {
        // From the low end, a word holds three unused bits, the layer and the magnitude.
        let word = b.shr(source.raw(b), 3);
        let (layer, magnitude) = (b.and(b.convert(word, Type::I32), LAYERS - 1), b.shr(word, 8));
        let entry = |table| tables.entry(m, Curve::Exponential, table, layer);
        let x = b.mul(b.convert_signed(magnitude, Type::F64), entry(Table::Width));
        b.set(result, x);

        let rejected = b.local("rejected", false);
        b.when(b.ge(magnitude, entry(Table::Threshold)), || {
            let u = source.uniform(b);
            b.branch(
                b.eq(layer, 0),
                || b.set(result, b.sub(EXPONENTIAL_TAIL_START, m.log(b.sub(1.0, u)))),
                || b.set(rejected, b.ge(tables.height(m, Curve::Exponential, layer, u), m.exp(b.neg(x)))),
            );
        });
        b.get(rejected)
    });
    b.get(result)
}

/// A normal variate beyond the base layer, by Marsaglia's method.
fn tail(m: Maths, source: &Philox4x64) -> Value {
    let b = m.builder();
    let excess = b.var("excess", Type::F64);
    retry(b, || {
        // A uniform is a multiple of 2^-53, so the subtraction is exact.
        let (x, y) = draw_twice(b, Type::F64, || b.neg(m.log(b.sub(1.0, source.uniform(b)))));
        let x = b.mul(TAIL_SCALE, x);
        b.set(excess, x);
        b.le(b.add(y, y), b.mul(x, x))
    });
    b.add(TAIL_START, b.get(excess))
}

/// Two draws in order, from one copy of the code that draws.
fn draw_twice(b: &Builder, ty: Type, draw: impl FnOnce() -> Value) -> (Value, Value) {
    let (first, second) = (b.var("first", ty), b.local("second", Value::number(ty, 0.0)));
    b.for_each(2, |_| {
        b.set(first, b.get(second));
        b.set(second, draw());
    });
    (b.get(first), b.get(second))
}
