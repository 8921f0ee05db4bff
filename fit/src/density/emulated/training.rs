//! Fits an emulator to simulated responses, by maximum likelihood with Adam (Kingma and Ba, 2015).

use std::f64::consts::PI;

use ndarray::Array2;
use psyforge_runtime::Result;
use psyforge_runtime::trials::Experiment;

use super::{Emulator, Event, Scale};
use crate::moments;
use crate::random::Draws;

/// A step takes so many parts of so many examples. The parts go to threads, and are added in order.
const PARTS: usize = 4;
const PART: usize = 128;
/// The highest learning rate. It is reached after the first steps, and then falls to 0 along a cosine.
const RATE: f64 = 5e-3;
const WARMING_STEPS: f64 = 200.0;
/// The shares of Adam's running means that each step keeps.
const MEMORY: [f32; 2] = [0.9, 0.995];
/// A gradient is shortened to this many times the usual length, since a response at the very edge gives a huge one.
const LONGEST: f32 = 3.0;
/// The scales of the features come from at most about this many examples.
const MEASURED: usize = 100_000;

/// Simulated trials.
#[derive(Default)]
pub(crate) struct Examples {
    /// By trial.
    pub features: Vec<f32>,
    pub events: Vec<Event>,
}

impl Emulator {
    /// Trains it further, and makes the region of these examples the one in which it is trusted. The experiment lends its threads.
    pub(crate) fn train(
        &mut self,
        examples: &Examples,
        steps: usize,
        experiment: &Experiment,
        draws: &mut Draws,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        self.adopt_scales(examples);
        let (len, mut order, mut usual) = (self.network.weights.len(), Vec::new(), f32::INFINITY);
        let [mut mean, mut square] = [(); 2].map(|()| vec![0.0_f32; len]);
        for step in 0..steps {
            while order.len() < PARTS * PART {
                order.extend(draws.shuffled(examples.events.len()));
            }
            let taken = order.split_off(order.len() - PARTS * PART);
            let parts =
                experiment.map_on_host(taken.chunks(PART).collect(), |part| self.gradient(examples, part))?;
            let gradient: Vec<f32> =
                (0..len).map(|index| parts.iter().map(|part| part[index]).sum()).collect();
            let length = gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
            if !length.is_normal() {
                continue;
            }
            let kept = length.min(LONGEST * usual);
            usual = if usual.is_finite() { 0.98 * usual + 0.02 * kept } else { kept };
            let done = (step + 1) as f64;
            let rate =
                RATE * (done / WARMING_STEPS).min(1.0) * (1.0 + libm::cos(PI * done / steps as f64)) / 2.0;
            let rate = (rate * (1.0 - libm::pow(MEMORY[1].into(), done)).sqrt()) as f32;
            for (((weight, slope), mean), square) in
                self.network.weights.iter_mut().zip(gradient).zip(&mut mean).zip(&mut square)
            {
                // The floor keeps the running means out of the subnormal numbers, which are slow.
                let slope = slope * (kept / length) + 1e-12;
                *mean = MEMORY[0] * *mean + (1.0 - MEMORY[0]) * slope;
                *square = MEMORY[1] * *square + (1.0 - MEMORY[1]) * slope * slope;
                *weight += rate * *mean / (square.sqrt() + 1e-4);
            }
            if step % 64 == 0 {
                tick()?;
            }
        }
        Ok(())
    }

    fn adopt_scales(&mut self, examples: &Examples) {
        let (width, count) = (self.scales.len(), examples.events.len());
        let scale = |feature: usize| {
            let all = || examples.features.iter().skip(feature).step_by(width).map(|&value| f64::from(value));
            let [low, high] = [f64::min, f64::max].map(|pick| all().reduce(pick).unwrap_or(0.0));
            // An odd stride does not fall into step with the rows.
            let (mean, spread) = moments(&all().step_by(count.div_ceil(MEASURED) | 1).collect::<Vec<_>>());
            let spread = spread.max((high - low) / 100.0).max(1e-5 * mean.abs());
            Scale { mean, spread: if spread > 0.0 { spread } else { 1.0 }, low, high }
        };
        let scales: Vec<Scale> = (0..width).map(scale).collect();
        if self.simulations > 0 {
            let changes = self
                .scales
                .iter()
                .zip(&scales)
                .map(|(old, new)| [new.mean - old.mean, new.spread].map(|change| change / old.spread));
            self.network.rescale_inputs(changes);
        }
        self.scales = scales;
        self.simulations += count;
    }

    /// The gradient of the log-likelihood of some examples.
    fn gradient(&self, examples: &Examples, taken: &[usize]) -> Vec<f32> {
        let width = self.scales.len();
        let input = |(row, feature): (usize, usize)| {
            self.scales[feature].standard(examples.features[taken[row] * width + feature].into())
        };
        let pass = self.network.forward(Array2::from_shape_fn([taken.len(), width], input));
        let (mut all, mut slopes) =
            (Array2::zeros([taken.len(), self.mixture.len()]), vec![0.0; self.mixture.len()]);
        for (row, mut own) in all.outer_iter_mut().enumerate() {
            let share = self
                .mixture
                .of(examples.events[taken[row]], pass.outputs(row), &mut slopes)
                .max(1e-300)
                .recip();
            own.iter_mut().zip(&slopes).for_each(|(own, slope)| *own = super::single(slope * share));
        }
        self.network.gradient(&pass, all)
    }
}
