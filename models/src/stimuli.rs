//! What the example inputs are made of.

use rand_mt::Mt;

/// A vector that is 1 at `unit` and 0 elsewhere.
pub(crate) fn one_hot<const UNITS: usize>(unit: usize) -> [f64; UNITS] {
    std::array::from_fn(|index| f64::from(index == unit))
}

/// Draws what NumPy's `RandomState(seed)` draws, so that a Python script can make the same inputs.
pub(crate) struct Sampler {
    words: Mt,
    kept_normal: Option<f64>,
}

impl Sampler {
    pub(crate) fn new(seed: u32) -> Sampler {
        Sampler { words: Mt::new(seed), kept_normal: None }
    }

    /// Rows of numbers that are uniform between `-reach` and `reach`.
    pub(crate) fn uniform_rows<const UNITS: usize>(
        &mut self,
        reach: f64,
        trials: usize,
    ) -> Vec<[f64; UNITS]> {
        self.rows_between(-reach, reach, trials)
    }

    pub(crate) fn rows_between<const UNITS: usize>(
        &mut self,
        low: f64,
        high: f64,
        rows: usize,
    ) -> Vec<[f64; UNITS]> {
        (0..rows).map(|_| std::array::from_fn(|_| self.uniform(low, high))).collect()
    }

    /// Marsaglia's polar method.
    pub(crate) fn normal(&mut self) -> f64 {
        if let Some(kept) = self.kept_normal.take() {
            return kept;
        }
        loop {
            let (x, y) = (self.uniform(-1.0, 1.0), self.uniform(-1.0, 1.0));
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                // The platform's own logarithm could change the last digit from one machine to the next.
                let factor = (-2.0 * libm::log(square) / square).sqrt();
                self.kept_normal = Some(x * factor);
                return y * factor;
            }
        }
    }

    /// The numbers below `len` in a random order.
    pub(crate) fn permutation(&mut self, len: u32) -> Vec<u32> {
        let mut order: Vec<u32> = (0..len).collect();
        for last in (1..len).rev() {
            order.swap(last as usize, self.at_most(last) as usize);
        }
        order
    }

    pub(crate) fn uniform(&mut self, least: f64, most: f64) -> f64 {
        let (high, low) = (self.words.next_u32() >> 5, self.words.next_u32() >> 6);
        let fraction = (u64::from(high) << 26 | u64::from(low)) as f64 / (1u64 << 53) as f64;
        least + (most - least) * fraction
    }

    pub(crate) fn at_most(&mut self, most: u32) -> u32 {
        loop {
            let candidate = self.words.next_u32() & u32::MAX >> most.leading_zeros();
            if candidate <= most {
                return candidate;
            }
        }
    }
}
