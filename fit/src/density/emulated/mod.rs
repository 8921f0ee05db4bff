//! A density that a small network has learnt from simulations. It gives a sampler the gradient of any model.
//!
//! | File | Job |
//! | --- | --- |
//! | `features` | What the network is told of a trial |
//! | `network`, `mixture` | The network, and the distribution that its outputs stand for |
//! | `training` | Fits it to simulated responses |
//! | `evaluator` | Works out a likelihood's terms with it |

mod evaluator;
mod features;
mod mixture;
mod network;
mod training;

use std::sync::Arc;

use psyforge_core::Domain;
use psyforge_runtime::trials::{Experiment, Response};
use psyforge_runtime::{Flag, Result};
use serde::{Deserialize, Serialize};

use evaluator::Prepared;
pub(crate) use features::Features;
pub(crate) use mixture::Event;
use mixture::Mixture;
use network::Network;
pub(crate) use training::Examples;

use super::{
    Choices, Density, Direction, Evaluation, Evaluator, Query, Resolution, Summation, Summer, Term, Varied,
};
use crate::Problem;
use crate::random::Draws;

const HIDDEN: [usize; 2] = [64, 64];
/// An emulator cannot tell a smaller chance from 0.
const LEAST_CHANCE: f64 = 1e-6;

/// A trained network, with all that it takes to read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Emulator {
    scales: Vec<Scale>,
    network: Network,
    mixture: Mixture,
    /// The simulated trials that it has learnt from.
    pub simulations: usize,
}

/// What one feature was like in the latest training.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Scale {
    mean: f64,
    spread: f64,
    low: f64,
    high: f64,
}

impl Scale {
    fn standard(&self, value: f64) -> f32 {
        ((value - self.mean) / self.spread) as f32
    }

    /// How many standard deviations a value lies beyond those of the training. It is negative below them.
    fn excess(&self, value: f64) -> f64 {
        (value - value.max(self.low).min(self.high)) / self.spread
    }
}

/// A derivative in single precision. One that would be subnormal, and so slow to multiply, becomes 0.
fn single(slope: f64) -> f32 {
    if slope.abs() < 1e-15 { 0.0 } else { slope as f32 }
}

impl Emulator {
    /// An untrained one. `times` has the observed times, if times are fitted.
    pub(crate) fn new(
        features: &Features,
        choices: usize,
        times: Option<&[f64]>,
        draws: &mut Draws,
    ) -> Emulator {
        let (mixture, outputs) = Mixture::new(choices, times);
        let network = Network::new(features.len(), &HIDDEN, &outputs, draws);
        Emulator { scales: vec![Scale::default(); features.len()], network, mixture, simulations: 0 }
    }

    /// How far some features lie beyond those of the training, in standard deviations.
    pub(crate) fn excess(&self, features: impl Iterator<Item = f64>) -> f64 {
        self.scales.iter().zip(features).map(|(scale, value)| scale.excess(value).abs()).fold(0.0, f64::max)
    }
}

/// An emulator as the density of one experiment.
pub(crate) struct Emulated {
    emulator: Emulator,
    features: Features,
    /// The density that it stands for, which still gives simulated data.
    original: Arc<dyn Density>,
    /// The path and the domain of each varied parameter.
    domains: Vec<(String, Domain)>,
    has_free_lapse: bool,
}

impl Emulated {
    pub(crate) fn new(
        emulator: &Emulator,
        original: Arc<dyn Density>,
        experiment: &Experiment,
        varied: &[Varied],
        has_free_lapse: bool,
    ) -> Arc<Emulated> {
        let graph = experiment.simulator().model().graph();
        let domains = varied
            .iter()
            .map(|each| &graph[each.target.parameter])
            .map(|own| (own.path.to_string(), own.domain))
            .collect();
        Arc::new(Emulated {
            emulator: emulator.clone(),
            features: Features::new(experiment, varied),
            original,
            domains,
            has_free_lapse,
        })
    }

    /// The network would answer for any values, but the model has none outside its domain.
    fn check_domains(&self, values: &[f64]) -> std::result::Result<(), Flag> {
        let mut checked = values.iter().zip(self.domains.iter().cycle()).enumerate();
        checked.find(|(_, (value, (_, domain)))| !domain.contains(**value)).map_or(
            Ok(()),
            |(place, (_, (path, _)))| {
                Err(Flag::outside_domain(path, "is outside its domain", place / self.domains.len()))
            },
        )
    }
}

impl Density for Arc<Emulated> {
    fn recorded(&self) -> Response {
        self.original.recorded()
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn warning(&self, _: &Problem, _: bool) -> Option<String> {
        None
    }

    fn least_chance(&self, _: u32) -> f64 {
        LEAST_CHANCE
    }

    fn prepare(
        &self,
        experiment: &Experiment,
        choices: &Choices,
        _: Resolution,
        queries: &[(usize, Query)],
    ) -> Result<Evaluator> {
        let terms: Vec<_> = queries.iter().map(|&(row, query)| (row, Term::Answer(query))).collect();
        let summer = self.prepare_sums(experiment, choices, &terms)?;
        Ok(Box::new(move |_, batch| {
            let (sums, warnings) = summer.sum(Summation { batch, lapses: &[], seeds: None })?;
            Ok(Evaluation { answers: sums.into_iter().map(|sums| Ok(sums?.numbers)).collect(), warnings })
        }))
    }

    fn directions(&self) -> Option<&[Option<Direction>]> {
        Some(&self.features.directions)
    }

    fn prepare_sums(
        &self,
        experiment: &Experiment,
        choices: &Choices,
        terms: &[(usize, Term)],
    ) -> Result<Box<dyn Summer>> {
        let mut order: Vec<usize> = (0..terms.len()).collect();
        order.sort_by_key(|&term| terms[term].0);
        Ok(Box::new(Prepared {
            emulated: self.clone(),
            experiment: experiment.clone(),
            choices: choices.clone(),
            terms: terms.into(),
            order,
        }))
    }

    fn respond(&self, recorded: &[f64], uniforms: [f64; 2]) -> (f64, f64) {
        self.original.respond(recorded, uniforms)
    }
}
