//! Minimises a cost over the unit cube, a population at a time.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use argmin::core::{CostFunction, IterState, Problem, Solver, State as _};
use argmin::solver::neldermead::NelderMead;
use fcmaes_core::{Cmaes, CmaesParams, De, DeParams, Fitness};
use psyforge_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use super::noisy::Region;
use crate::{moments, quantile, refuse};

/// How far a search looks at first, if it knows nothing.
const AFAR: f64 = 0.2;

/// How a likelihood is maximised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Method {
    /// `bfgs`, which follows the gradient from several starts. It is the default for a likelihood that has one.
    #[serde(rename = "bfgs")]
    Bfgs,
    /// `cma-es`, the default for any other: an evolution strategy that learns how parameters trade off.
    #[default]
    #[serde(rename = "cma-es")]
    CmaEs,
    /// `differential-evolution`, which searches the whole box for longer.
    #[serde(rename = "differential-evolution")]
    DifferentialEvolution,
    /// `nelder-mead`, a local search that takes one point at a time.
    #[serde(rename = "nelder-mead")]
    NelderMead,
}

const NAMES: [(Method, &str); 4] = [
    (Method::Bfgs, "bfgs"),
    (Method::CmaEs, "cma-es"),
    (Method::DifferentialEvolution, "differential-evolution"),
    (Method::NelderMead, "nelder-mead"),
];

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Method> {
        match NAMES.iter().find(|(_, name)| *name == text.to_lowercase().replace('_', "-")) {
            Some((method, _)) => Ok(*method),
            None => refuse(format!(
                "unknown method `{text}`; choose {}",
                NAMES.map(|(_, name)| name).join(" or ")
            )),
        }
    }
}

impl TryFrom<String> for Method {
    type Error = Error;

    fn try_from(text: String) -> Result<Method> {
        text.parse()
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().filter(|(method, _)| method == self).try_for_each(|(_, name)| f.pad(name))
    }
}

/// The cost of each of some points.
pub(super) type Costs<'a> = dyn FnMut(&[Vec<f64>]) -> Result<Vec<f64>> + 'a;

/// One run of an optimiser.
#[derive(Clone, Debug)]
pub(super) struct Descent {
    pub method: Method,
    pub start: Vec<f64>,
    /// How far along each axis to look at first. Without them, everywhere.
    pub radii: Option<Vec<f64>>,
    pub population: Option<usize>,
    /// It has converged when recent costs lie this close to the best.
    pub tolerance: f64,
    pub most_evaluations: usize,
    pub seed: u64,
}

/// The best point that was evaluated.
#[derive(Clone, Debug)]
pub(super) struct Minimum {
    pub point: Vec<f64>,
    pub cost: f64,
    pub converged: bool,
    /// How far the last points lay apart along each axis.
    pub radii: Vec<f64>,
    /// The region in which a search of a noisy likelihood last measured its curvature.
    pub region: Option<Region>,
}

/// Follows an optimiser's evaluations, and says when it should stop.
struct Tracker<'a, 'c> {
    descent: &'a Descent,
    costs: &'a mut Costs<'c>,
    best: Minimum,
    history: Vec<(Vec<f64>, f64)>,
    /// How many of the latest costs decide whether it has converged.
    window: usize,
}

impl Tracker<'_, '_> {
    /// A point outside the cube is reflected into it, which leaves no flat ground to get lost on.
    fn evaluate(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        let reflect = |x: &f64| 1.0 - (x.rem_euclid(2.0) - 1.0).abs();
        let points: Vec<Vec<f64>> = points.iter().map(|point| point.iter().map(reflect).collect()).collect();
        let costs = (self.costs)(&points)?;
        for (point, &cost) in points.into_iter().zip(&costs) {
            if cost < self.best.cost {
                (self.best.point, self.best.cost) = (point.clone(), cost);
            }
            self.history.push((point, cost));
        }
        if let Some(recent) = self.history.len().checked_sub(self.window).map(|start| &self.history[start..])
        {
            let costs: Vec<f64> = recent.iter().map(|(_, cost)| *cost).collect();
            self.best.converged = quantile(&costs, 0.75) - quantile(&costs, 0.0) <= self.descent.tolerance;
            let along =
                |axis: usize| moments(&recent.iter().map(|(point, _)| point[axis]).collect::<Vec<_>>()).1;
            self.best.radii = (0..self.best.point.len()).map(along).collect();
        }
        Ok(costs)
    }

    fn goes_on(&self) -> bool {
        !self.best.converged && self.history.len() < self.descent.most_evaluations
    }
}

impl Descent {
    pub(super) fn run(&self, costs: &mut Costs) -> Result<Minimum> {
        let size = self.start.len();
        let population = self.population.unwrap_or(match self.method {
            Method::Bfgs | Method::CmaEs => 6 + (3.0 * (size as f64).ln()) as usize,
            Method::DifferentialEvolution => 8 + 5 * size,
            Method::NelderMead => size + 1,
        });
        let window = if self.method == Method::NelderMead { 4 * population } else { 2 * population };
        let best = Minimum {
            point: self.start.clone(),
            cost: f64::INFINITY,
            converged: false,
            radii: self.first_radii(),
            region: None,
        };
        let mut tracker = Tracker { descent: self, costs, best, history: Vec::new(), window };
        match self.method {
            _ if size == 0 || self.most_evaluations == 0 => {
                _ = tracker.evaluate(std::slice::from_ref(&self.start))?
            }
            // A search by gradients comes here where they have failed it.
            Method::Bfgs | Method::CmaEs => self.cma_es(population, &mut tracker)?,
            Method::DifferentialEvolution => self.differential_evolution(population, &mut tracker)?,
            Method::NelderMead => self.nelder_mead(&mut tracker)?,
        }
        Ok(Minimum { converged: tracker.best.converged || size == 0, ..tracker.best })
    }

    fn first_radii(&self) -> Vec<f64> {
        self.radii.clone().unwrap_or_else(|| vec![AFAR; self.start.len()])
    }

    /// The strategy starts as a unit sphere about 0, and so counts in radii from the start.
    fn cma_es(&self, population: usize, tracker: &mut Tracker) -> Result<()> {
        let (size, radii) = (self.start.len(), self.first_radii());
        let settings = CmaesParams { popsize: population as i32, seed: self.seed, ..CmaesParams::default() };
        let mut strategy =
            Cmaes::new(Fitness::new(size, 1, Vec::new(), Vec::new()), &vec![0.0; size], &[1.0], &settings);
        let place =
            |steps: Vec<f64>| (0..size).map(|axis| self.start[axis] + radii[axis] * steps[axis]).collect();
        while tracker.goes_on() && strategy.stop() == 0 {
            let costs = tracker.evaluate(&strategy.ask().into_iter().map(place).collect::<Vec<_>>())?;
            strategy.tell(&costs);
        }
        Ok(())
    }

    fn differential_evolution(&self, population: usize, tracker: &mut Tracker) -> Result<()> {
        let size = self.start.len();
        let settings = DeParams { popsize: population as i32, seed: self.seed, ..DeParams::default() };
        let (start, radii) = self.radii.clone().map(|radii| (self.start.clone(), radii)).unwrap_or_default();
        let mut evolution = De::new(
            Fitness::bounded(size, 1, &vec![0.0; size], &vec![1.0; size]),
            &start,
            &radii,
            None,
            &settings,
        );
        while tracker.goes_on() {
            let costs = tracker.evaluate(&evolution.ask())?;
            evolution.tell(&costs);
        }
        Ok(())
    }

    fn nelder_mead(&self, tracker: &mut Tracker) -> Result<()> {
        let mut simplex = vec![self.start.clone(); self.start.len() + 1];
        for (axis, (vertex, radius)) in simplex[1..].iter_mut().zip(self.first_radii()).enumerate() {
            vertex[axis] += radius.copysign(0.5 - vertex[axis]);
        }
        let shared = RefCell::new((tracker, Ok(())));
        let (mut solver, mut problem) = (NelderMead::new(simplex), Problem::new(OneByOne(&shared)));
        let mut step = solver.init(&mut problem, IterState::new());
        while shared.borrow().0.goes_on() && shared.borrow().1.is_ok() {
            step =
                solver.next_iter(&mut problem, step.map_err(|error| Error::Internal(error.to_string()))?.0);
        }
        shared.into_inner().1
    }
}

/// A tracker as argmin calls it. An error is kept beside it, since the solver panics on one as it starts.
struct OneByOne<'a, 't, 'd, 'c>(&'a RefCell<(&'t mut Tracker<'d, 'c>, Result<()>)>);

impl CostFunction for OneByOne<'_, '_, '_, '_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> std::result::Result<f64, argmin::core::Error> {
        let (tracker, outcome) = &mut *self.0.borrow_mut();
        let mut cost = f64::MAX;
        if outcome.is_ok() {
            *outcome = tracker.evaluate(std::slice::from_ref(point)).map(|costs| cost = costs[0]);
        }
        Ok(cost)
    }
}
