//! Works out a likelihood's terms with an emulator, on the host.

use std::sync::Arc;

use ndarray::Array2;
use psyforge_runtime::trials::{Batch, Experiment};
use psyforge_runtime::{Flag, Result};

use super::{Emulated, Event, single};
use crate::density::{Choices, Direction, Query, Summation, Summer, Sums, Term};

/// The terms of one pass through the network. Their numbers then stay in the processor's cache.
const TOGETHER: usize = 128;
/// A trial with a lower likelihood is impossible.
const LEAST_LIKELIHOOD: f64 = 1e-300;

pub(super) struct Prepared {
    pub emulated: Arc<Emulated>,
    pub experiment: Experiment,
    pub choices: Choices,
    pub terms: Vec<(usize, Term)>,
    /// The terms in the order of their rows.
    pub order: Vec<usize>,
}

/// What the terms at one point follow from.
#[derive(Clone, Copy)]
struct Point<'a> {
    values: &'a [f64],
    lapses: &'a [f64],
    frontier: &'a [f64],
    seeds: Option<&'a [f64]>,
}

/// One term, and its derivatives with respect to the share of lapses and to the log of all its densities together.
#[derive(Default)]
struct Value {
    value: f64,
    of_lapse: f64,
    of_level: f64,
    impossible: f64,
}

impl Summer for Prepared {
    fn sum(
        &self,
        Summation { batch, lapses, seeds }: Summation,
    ) -> Result<(Vec<std::result::Result<Sums, Flag>>, Vec<String>)> {
        let frontiers = self.emulated.features.frontiers(Batch { estimates: 1, seed: 0, ..batch }, seeds)?;
        let part = |all: &'_ [f64], point: usize| {
            point * all.len() / batch.points..(point + 1) * all.len() / batch.points
        };
        let sums = self.experiment.map_on_host(
            frontiers.into_iter().enumerate().collect(),
            |(point, frontier)| {
                self.at(Point {
                    values: &batch.values[part(batch.values, point)],
                    lapses: &lapses[part(lapses, point)],
                    frontier: &frontier?,
                    seeds,
                })
            },
        )?;
        self.experiment.check_for_interruption()?;
        Ok((sums, Vec::new()))
    }
}

impl Prepared {
    fn at(&self, point: Point) -> std::result::Result<Sums, Flag> {
        let Emulated { emulator, features, has_free_lapse, .. } = &*self.emulated;
        self.emulated.check_domains(point.values)?;
        let directions = Direction::count(&features.directions);
        let width = 1 + point.seeds.map_or(0, |_| directions + usize::from(*has_free_lapse));
        let mut sums = Sums { numbers: vec![0.0; width * self.terms.len()], impossible: 0.0 };
        let [mut slopes, mut scratch] = [(); 2].map(|()| vec![0.0; emulator.mixture.len()]);
        for terms in self.order.chunks(TOGETHER) {
            let (mut rows, mut places) = (Vec::new(), Vec::new());
            for &term in terms {
                rows.extend(Some(self.terms[term].0).filter(|row| rows.last() != Some(row)));
                places.push(rows.len() - 1);
            }
            let raw = rows
                .iter()
                .flat_map(|&row| features.of_row(row, features.values_of(row, point.values), point.frontier));
            let (raw, scales): (Vec<f64>, _) = (raw.collect(), &emulator.scales);
            let input = |(place, feature): (usize, usize)| {
                scales[feature].standard(raw[place * scales.len() + feature])
            };
            let pass = emulator.network.forward(Array2::from_shape_fn([rows.len(), scales.len()], input));
            let excesses = |place: usize| {
                scales.iter().zip(&raw[place * scales.len()..]).map(|(scale, &value)| scale.excess(value))
            };

            let (mut of_outputs, mut of_levels) = (Array2::zeros([terms.len(), slopes.len()]), Vec::new());
            for ((&term, &place), mut own) in terms.iter().zip(&places).zip(of_outputs.outer_iter_mut()) {
                // Beyond the region of its training the densities fade, so that no chain is drawn to where the network only guesses.
                let fading = libm::exp(-excesses(place).map(|excess| excess * excess).sum::<f64>() / 2.0);
                let value =
                    self.value(term, pass.outputs(place), fading, point.lapses, [&mut slopes, &mut scratch]);
                own.iter_mut().zip(&slopes).for_each(|(own, slope)| *own = single(*slope));
                sums.numbers[term * width + width - 1] = if *has_free_lapse { value.of_lapse } else { 0.0 };
                sums.numbers[term * width] = value.value;
                sums.impossible += value.impossible;
                of_levels.push(value.of_level);
            }
            let Some(seeds) = point.seeds else { continue };
            let (of_inputs, mut of_features) =
                (emulator.network.backward(&pass, of_outputs, &places), Vec::new());
            for (index, (&term, &place)) in terms.iter().zip(&places).enumerate() {
                let parts = of_inputs.row(index).into_iter().zip(excesses(place)).zip(scales);
                of_features.clear();
                of_features.extend(parts.map(|((&slope, excess), scale)| {
                    (f64::from(slope) - of_levels[index] * excess) / scale.spread
                }));
                features.pull_back(
                    rows[place],
                    &of_features,
                    (point.frontier, seeds),
                    &mut sums.numbers[term * width + 1..][..directions],
                );
            }
        }
        Ok(sums)
    }

    /// `slopes` gets the term's derivative with respect to each output.
    fn value(
        &self,
        term: usize,
        outputs: &[f32],
        fading: f64,
        lapses: &[f64],
        [slopes, scratch]: [&mut [f64]; 2],
    ) -> Value {
        let (mixture, (row, term)) = (&self.emulated.emulator.mixture, &self.terms[term]);
        let (deadline, mut value) =
            (self.choices.deadline_of_row(*row).unwrap_or(f64::INFINITY), Value::default());
        slopes.fill(0.0);
        let (event, fades) = match *term {
            Term::Trials { choice, ref times, lapse, of_lapse } => {
                for &time in times {
                    let density = fading * mixture.of(Event::At(choice, time), outputs, scratch);
                    let likelihood = (1.0 - lapses[lapse]) * density + lapses[lapse] * of_lapse;
                    if !(LEAST_LIKELIHOOD..f64::INFINITY).contains(&likelihood) {
                        value.impossible += 1.0;
                        continue;
                    }
                    let weight = (1.0 - lapses[lapse]) / likelihood;
                    slopes.iter_mut().zip(&*scratch).for_each(|(sum, slope)| *sum += weight * fading * slope);
                    value.value += libm::log(likelihood);
                    value.of_lapse += (of_lapse - density) / likelihood;
                    value.of_level += weight * density;
                }
                return value;
            }
            Term::Answer(Query::Density { time, .. }) if time > deadline => return value,
            Term::Answer(Query::Density { choice, time, .. }) => (Event::At(choice, time), true),
            Term::Answer(Query::Chosen { choice, segment }) => {
                let ends = <[f64; 2]>::from(self.choices.segment(segment)).map(|time| time.min(deadline));
                // With times, such a chance is that of a window, by which densities are divided.
                (Event::Between(choice, ends), !mixture.has_times())
            }
            Term::Answer(Query::Omitted) => (Event::Omitted(deadline), false),
            Term::Answer(Query::Unlisted) => (Event::Unlisted, false),
        };
        let fading = if fades { fading } else { 1.0 };
        value.value = fading * mixture.of(event, outputs, slopes);
        value.of_level = if fades { value.value } else { 0.0 };
        slopes.iter_mut().for_each(|slope| *slope *= fading);
        value
    }
}
