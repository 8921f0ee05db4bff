//! Each random generator in plain Rust, over the bits of the state that [`Generator::state`] lists.

use std::f64::consts::PI;

use super::draws::{Source, first_accepted};
use crate::{Const, Generator, Type};

/// Philox with ten rounds, on words of `bits` bits (Salmon, Moraes, Dror and Shaw, 2011).
fn philox(
    bits: u32,
    multipliers: [u64; 2],
    key_steps: [u64; 2],
    key: [u64; 2],
    counter: [u64; 4],
) -> [u64; 4] {
    let low = |wide: u128| wide as u64 & u64::MAX >> (64 - bits);
    (0..10).fold(counter, |words, round| {
        let key = [0, 1].map(|i| low(u128::from(key[i]) + round * u128::from(key_steps[i])));
        let [first, second] = [0, 1].map(|i| u128::from(words[2 * i]) * u128::from(multipliers[i]));
        [
            low(second >> bits) ^ words[1] ^ key[0],
            low(second),
            low(first >> bits) ^ words[3] ^ key[1],
            low(first),
        ]
    })
}

/// The stream of sweeps and fits.
pub(super) struct Fast<'a> {
    pub real: Type,
    pub vars: &'a mut [u64],
}

impl Fast<'_> {
    // Positions among the variables. Each queue is its phase and then its four draws.
    const BLOCK: usize = Generator::COORDINATES;
    const NORMALS: usize = Self::BLOCK + 1;
    const WORDS: usize = Self::NORMALS + 5;

    /// The next draw of a queue, which `convert` refills from a block of words.
    fn take(&mut self, queue: usize, convert: impl FnOnce([u64; 4]) -> [u64; 4]) -> u64 {
        let (phase, vars) = (self.vars[queue].min(3) as usize, &mut *self.vars);
        if phase == 0 {
            let (key, counter) = ([vars[0], vars[1]], [vars[2], vars[3], vars[4], vars[Self::BLOCK]]);
            let block = philox(32, [0xD251_1F53, 0xCD9E_8D57], [0x9E37_79B9, 0xBB67_AE85], key, counter);
            vars[Self::BLOCK] = (counter[3] as u32).wrapping_add(1).into();
            vars[queue + 1..queue + 5].copy_from_slice(&convert(block));
        }
        vars[queue] = (vars[queue] + 1) % 4;
        vars[queue + 1 + phase]
    }

    fn word(&mut self) -> u64 {
        self.take(Self::WORDS, |words| words)
    }

    /// As many of a word's top bits as `ty` holds exactly, as a fraction.
    fn fraction(&mut self, ty: Type) -> f64 {
        let bits = if ty == Type::F32 { 24 } else { 31 };
        (self.word() >> (32 - bits)) as f64 / (1u64 << bits) as f64
    }
}

impl Source for Fast<'_> {
    fn uniform(&mut self) -> f64 {
        self.fraction(self.real)
    }

    /// By the Box-Muller transform.
    fn normal(&mut self) -> f64 {
        let real = self.real;
        let pair = |radius: u64, angle: u64| {
            let u = f64::from(((radius >> 1) as f32 + 0.5) / (1u64 << 31) as f32);
            let radius = (-2.0 * u.ln()).sqrt() * if angle >> 31 == 0 { 1.0 } else { -1.0 };
            let angle = PI * f64::from((angle << 1) as i32) / (1u64 << 32) as f64;
            [angle.cos(), angle.sin()].map(|part| Const::from_f64(real, radius * part).bits())
        };
        let bits = self.take(Self::NORMALS, |words| {
            let [[a, b], [c, d]] = [pair(words[0], words[1]), pair(words[2], words[3])];
            [a, b, c, d]
        });
        Const::from_bits(real, bits).to_f64()
    }

    fn normal_by_inversion(&mut self) -> f64 {
        self.normal()
    }

    fn below(&mut self, bound: u32) -> u32 {
        ((self.word() * u64::from(bound)) >> 32) as u32
    }

    fn bernoulli(&mut self, chance: Const) -> bool {
        self.fraction(chance.ty()) < chance.to_f64()
    }
}

/// NumPy's `RandomState`.
pub(super) struct Twister<'a> {
    pub words: &'a mut [u64],
    pub vars: &'a mut [u64],
}

impl Twister<'_> {
    const POSITION: usize = 0;
    const NORMAL: usize = 1;
    const HAS_NORMAL: usize = 2;

    fn word(&mut self) -> u32 {
        let (words, len) = (&mut *self.words, Generator::TWISTER_WORDS as usize);
        if self.vars[Self::POSITION] as usize >= len {
            for i in 0..len {
                let joined = words[i] & 0x8000_0000 | words[(i + 1) % len] & 0x7FFF_FFFF;
                words[i] = words[(i + 397) % len] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_B0DF);
            }
            self.vars[Self::POSITION] = 0;
        }
        let mut word = words[self.vars[Self::POSITION] as usize] as u32;
        self.vars[Self::POSITION] += 1;
        word ^= word >> 11;
        word ^= (word << 7) & 0x9D2C_5680;
        word ^= (word << 15) & 0xEFC6_0000;
        word ^ (word >> 18)
    }
}

impl Source for Twister<'_> {
    fn uniform(&mut self) -> f64 {
        let (high, low) = (u64::from(self.word() >> 5), u64::from(self.word() >> 6));
        (high << 26 | low) as f64 / (1u64 << 53) as f64
    }

    /// By Marsaglia's polar method.
    fn normal(&mut self) -> f64 {
        self.vars[Self::HAS_NORMAL] ^= 1;
        if self.vars[Self::HAS_NORMAL] != 1 {
            return f64::from_bits(self.vars[Self::NORMAL]);
        }
        let [kept, first] = first_accepted(|| {
            let point = [(); 2].map(|()| 2.0 * self.uniform() - 1.0);
            let square = point[0] * point[0] + point[1] * point[1];
            (square > 0.0 && square < 1.0).then(|| point.map(|x| x * (-2.0 * square.ln() / square).sqrt()))
        });
        self.vars[Self::NORMAL] = kept.to_bits();
        first
    }

    fn below(&mut self, bound: u32) -> u32 {
        if bound <= 1 {
            return 0;
        }
        let mask = u32::MAX >> (bound - 1).leading_zeros();
        first_accepted(|| Some(self.word() & mask).filter(|word| *word < bound))
    }
}

/// NumPy's `Generator(Philox)`.
pub(super) struct Philox<'a> {
    pub vars: &'a mut [u64],
    /// The 64-bit entry of the ziggurat's tables at an index.
    pub tables: &'a dyn Fn(u64) -> u64,
}

/// One of the 256 layers of a ziggurat (Marsaglia and Tsang, 2000).
struct Layer {
    /// A point of a smaller magnitude lies under the layer above, and so under the curve.
    threshold: u64,
    width: f64,
    heights: [f64; 2],
}

impl Layer {
    fn height(&self, fraction: f64) -> f64 {
        (self.heights[0] - self.heights[1]) * fraction + self.heights[1]
    }
}

impl Philox<'_> {
    const COUNTER: usize = 2;
    const BLOCK: usize = 3;
    const POSITION: usize = 7;
    const HALF: usize = 8;
    const HAS_HALF: usize = 9;
    /// Where the base layers of the normal's and the exponential's ziggurats end, and their tails begin.
    const NORMAL_TAIL: f64 = 3.654_152_885_361_009;
    const EXPONENTIAL_TAIL: f64 = 7.697_117_470_131_05;

    fn word(&mut self) -> u64 {
        let vars = &mut *self.vars;
        if vars[Self::POSITION] >= 4 {
            vars[Self::COUNTER] = vars[Self::COUNTER].wrapping_add(1);
            let multipliers = [0xD2E7_470E_E14C_6C93, 0xCA5A_8263_9512_1157];
            let key_steps = [0x9E37_79B9_7F4A_7C15, 0xBB67_AE85_84CA_A73B];
            let block =
                philox(64, multipliers, key_steps, [vars[0], vars[1]], [vars[Self::COUNTER], 0, 0, 0]);
            vars[Self::BLOCK..Self::POSITION].copy_from_slice(&block);
            vars[Self::POSITION] = 0;
        }
        vars[Self::POSITION] += 1;
        vars[Self::BLOCK + vars[Self::POSITION] as usize - 1]
    }

    fn half_word(&mut self) -> u64 {
        self.vars[Self::HAS_HALF] ^= 1;
        if self.vars[Self::HAS_HALF] != 1 {
            return self.vars[Self::HALF];
        }
        let word = self.word();
        self.vars[Self::HALF] = word >> 32;
        word & 0xFFFF_FFFF
    }

    /// A layer of the normal's ziggurat, which is number 0, or of the exponential's.
    fn layer(&self, ziggurat: u64, layer: u64) -> Layer {
        let entry = |table: u64, layer: u64| (self.tables)((3 * ziggurat + table) * 256 + layer);
        let heights = [layer.saturating_sub(1), layer].map(|layer| f64::from_bits(entry(2, layer)));
        Layer { threshold: entry(0, layer), width: f64::from_bits(entry(1, layer)), heights }
    }

    fn normal_tail(&mut self) -> f64 {
        first_accepted(|| {
            let [x, y] = [(); 2].map(|()| -(1.0 - self.uniform()).ln());
            let excess = x / Self::NORMAL_TAIL;
            (2.0 * y > excess * excess).then_some(Self::NORMAL_TAIL + excess)
        })
    }
}

impl Source for Philox<'_> {
    fn uniform(&mut self) -> f64 {
        (self.word() >> 11) as f64 / (1u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        let signed = |x: f64, word: u64| if word >> 8 & 1 == 0 { x } else { -x };
        first_accepted(|| {
            let word = self.word();
            let (layer, magnitude) = (self.layer(0, word & 255), word >> 9 & ((1 << 52) - 1));
            let x = signed(magnitude as f64 * layer.width, word);
            match word & 255 {
                _ if magnitude < layer.threshold => Some(x),
                0 => Some(signed(self.normal_tail(), magnitude)),
                _ => (layer.height(self.uniform()) < (-0.5 * x * x).exp()).then_some(x),
            }
        })
    }

    fn exponential(&mut self) -> f64 {
        first_accepted(|| {
            let word = self.word() >> 3;
            let (layer, magnitude) = (self.layer(1, word & 255), word >> 8);
            let x = magnitude as f64 * layer.width;
            match word & 255 {
                _ if magnitude < layer.threshold => Some(x),
                0 => Some(Self::EXPONENTIAL_TAIL - (1.0 - self.uniform()).ln()),
                _ => (layer.height(self.uniform()) < (-x).exp()).then_some(x),
            }
        })
    }

    /// By Lemire's method.
    fn below(&mut self, bound: u32) -> u32 {
        if bound <= 1 {
            return 0;
        }
        first_accepted(|| {
            let product = self.half_word() * u64::from(bound);
            (product as u32 >= bound.wrapping_neg() % bound).then_some((product >> 32) as u32)
        })
    }

    fn draws_for_no_chance(&self) -> bool {
        false
    }
}
