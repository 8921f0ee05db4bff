//! What an emulator is told of a trial: the inputs and the parameters that vary and, if the model remembers earlier
//! trials, what its nodes without noise pass to the others.

use std::sync::{Mutex, PoisonError};

use psyforge_runtime::launch::buffer::{NUDGES, RESULTS, SEEDS};
use psyforge_runtime::trials::{
    Batch, BatchRun, Experiment, IdleBatch, MOST_DIRECTIONS, Response, reached_by_noise,
};
use psyforge_runtime::{Flag, Result};

use crate::density::{Direction, Role, Varied};

/// The features of an experiment's rows: the chosen inputs, the chosen varied parameters, and then the frontier.
pub(crate) struct Features {
    /// The inputs that differ between rows, by row.
    inputs: Vec<Vec<f64>>,
    /// The places of the varied parameters that are not fixed, and the number of all.
    places: Vec<usize>,
    varied: usize,
    pub(super) directions: Vec<Option<Direction>>,
    /// The places of the parameters that act through the frontier.
    seeded: Vec<usize>,
    /// The experiment that records the frontier without derivatives and with them, and the memory that each has set up.
    frontier: Option<[(Experiment, Mutex<Vec<IdleBatch>>); 2]>,
    frontier_width: usize,
}

/// The frontier at one point, by row, with each number followed by its derivatives if those were wanted.
pub(crate) type Frontier = std::result::Result<Vec<f64>, Flag>;

impl Features {
    pub(crate) fn new(experiment: &Experiment, varied: &[Varied]) -> Features {
        let (graph, all) = (experiment.simulator().model().graph(), experiment.inputs());
        let width = all.len() / experiment.rows();
        let differing: Vec<usize> = (0..width)
            .filter(|&unit| all[unit..].iter().step_by(width).any(|&input| input != all[unit]))
            .collect();
        let inputs = (0..experiment.rows())
            .map(|row| differing.iter().map(|unit| all[row * width + unit]).collect())
            .collect();
        let response = Some(Response::frontier(graph))
            .filter(|response| experiment.is_sequential() && response.width(graph) > 0);

        let (noisy, free) =
            (reached_by_noise(graph), (0..varied.len()).filter(|&place| varied[place].role == Role::Free));
        let owner = |place: usize| graph.mechanism_of(graph[varied[place].target.parameter].component);
        let (seeded, direct): (Vec<usize>, Vec<usize>) = free.partition(|&place| {
            response.is_some() && owner(place).is_none_or(|owner| !noisy.contains(&owner))
        });
        let mut directions = vec![None; varied.len()];
        for (n, &place) in seeded.iter().enumerate() {
            directions[place] = Some(Direction { index: n % MOST_DIRECTIONS, is_seeded: true });
        }
        for (index, place) in (Direction::count(&directions)..).zip(direct) {
            directions[place] = Some(Direction { index, is_seeded: false });
        }
        let frontier = response.map(|response| {
            [Vec::new(), seeded.clone()]
                .map(|seeded| (experiment.recording(response, seeded), Mutex::default()))
        });
        Features {
            inputs,
            places: (0..varied.len())
                .filter(|&place| !matches!(varied[place].role, Role::Fixed(_)))
                .collect(),
            varied: varied.len(),
            directions,
            seeded,
            frontier,
            frontier_width: response.map_or(0, |response| response.width(graph)),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.inputs[0].len() + self.places.len() + self.frontier_width
    }

    /// The frontier at each point of a batch of one estimate. `seeds` asks for its derivatives.
    pub(crate) fn frontiers(&self, batch: Batch, seeds: Option<&[f64]>) -> Result<Vec<Frontier>> {
        let Some(frontier) = &self.frontier else { return Ok(vec![Ok(Vec::new()); batch.points]) };
        let (experiment, idle) = &frontier[usize::from(seeds.is_some())];
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let memory = idle().pop();
        let (mut run, mut numbers) = (BatchRun::resume(experiment, batch, memory)?, Vec::new());
        if let Some(seeds) = seeds.filter(|seeds| !seeds.is_empty()) {
            run.launcher.buffers.allocate(NUDGES, 0)?;
            run.launcher.buffers.upload_numbers(SEEDS, experiment.real(), seeds)?;
        }
        let len = experiment.rows() * experiment.width();
        for points in run.groups() {
            run.simulate(points.clone(), 0..1)?;
            numbers.extend(run.launcher.buffers.download(RESULTS, experiment.real(), points.len() * len)?);
        }
        let (report, memory) = run.rest();
        // Only batches with the seed 0 recur.
        idle().extend((batch.seed == 0).then_some(memory));
        Ok(numbers
            .chunks(len)
            .zip(report.flags)
            .map(|(numbers, flag)| flag.map_or_else(|| Ok(numbers.to_vec()), Err))
            .collect())
    }

    /// One row's features, from its varied parameters and from the frontier of all rows.
    pub(crate) fn of_row<'a>(
        &'a self,
        row: usize,
        values: &'a [f64],
        frontier: &'a [f64],
    ) -> impl Iterator<Item = f64> + 'a {
        let len = frontier.len() / self.inputs.len();
        let of_frontier =
            frontier[row * len..][..len].iter().step_by((len / self.frontier_width.max(1)).max(1));
        self.inputs[row]
            .iter()
            .chain(self.places.iter().map(|&place| &values[place]))
            .chain(of_frontier)
            .copied()
    }

    /// The varied parameters of one row, among those of all.
    pub(crate) fn values_of<'v>(&self, row: usize, values: &'v [f64]) -> &'v [f64] {
        &values[row * self.varied..][..self.varied]
    }

    /// Adds the derivatives with respect to a row's features to those in each direction.
    pub(super) fn pull_back(
        &self,
        row: usize,
        of_features: &[f64],
        (frontier, seeds): (&[f64], &[f64]),
        slopes: &mut [f64],
    ) {
        let (of_varied, of_frontier) = of_features[self.inputs[0].len()..].split_at(self.places.len());
        for (&place, slope) in self.places.iter().zip(of_varied) {
            let seed = self
                .seeded
                .binary_search(&place)
                .map_or(1.0, |column| seeds[row * self.seeded.len() + column]);
            self.directions[place].into_iter().for_each(|direction| slopes[direction.index] += seed * slope);
        }
        let width = 1 + self.seeded.len().min(MOST_DIRECTIONS);
        for (numbers, slope) in frontier[row * self.frontier_width * width..].chunks(width).zip(of_frontier) {
            slopes.iter_mut().zip(&numbers[1..]).for_each(|(sum, moved)| *sum += slope * moved);
        }
    }
}
