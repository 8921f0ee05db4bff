//! A sweep that has been checked and is ready to run.

use std::ops::Range;

use ndarray::ArrayD;
use psyforge_lower::Streams;
use psyforge_lower::kernels::Sums;
use serde::{Deserialize, Serialize};

use super::assembly::misshapen;
use super::chunks::{Chunks, Delivery};
use super::sums::Summer;
use super::totals::have_gaps;
use super::{Assembly, Grid, Outline, Piece, Sweep, SweepChunk, SweepReport, SweepResults};
use crate::error::room_for;
use crate::origin::{digest, pick_seed};
use crate::outputs::Outputs;
use crate::trials::{InputViews, Trials};
use crate::{Correction, Error, NoiseMode, Origin, Result, Rng, Simulator};

/// A sweep that has been checked, with its size and its seed settled.
#[derive(Debug)]
pub struct Job<'a> {
    pub(super) simulator: &'a Simulator,
    pub(super) outline: Outline,
    pub(super) trials: Trials,
    pub(super) noise: NoiseMode,
    pub(super) streams: Streams,
    pub(super) chose_outputs: bool,
    rng: Option<Rng>,
    outputs: Outputs,
}

/// All that decides a sweep's results. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepIdentity {
    /// The model, the seed and the options.
    pub origin: Origin,
    /// The grid and what is recorded.
    pub outline: Outline,
    inputs: String,
    noise: String,
    learn: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    corrections: Vec<Correction>,
}

/// Where pieces go as they are finished.
#[doc(hidden)]
pub type PieceSink<'a, E> = dyn FnMut(Piece) -> std::result::Result<(), E> + 'a;

impl<'a> Job<'a> {
    pub(super) fn new(simulator: &'a Simulator, sweep: &Sweep, inputs: &InputViews) -> Result<Job<'a>> {
        let Simulator { model, options, .. } = simulator;
        let varied = sweep.seed.or(options.execution.seed).is_some()
            || sweep.options.estimates > 1
            || sweep.options.noise == NoiseMode::Fresh;
        if varied && sweep.streams(options) == Streams::Own {
            let message = "rng `own` draws the same numbers in every simulation, so it takes no seed, estimates or fresh noise";
            return Err(Error::Argument(message.into()));
        }
        let grid = Grid::new(model.graph(), sweep)?;
        let trials = Trials::new(simulator, inputs, sweep.trial_options.trials, sweep.trial_options.learn)?;
        let outputs = Outputs::select(model, sweep.outputs.as_deref())?;
        let outline = Outline {
            grid,
            trials: trials.count as usize,
            outputs: outputs.list.clone(),
            reduced: sweep.reduce.is_some(),
            has_gaps: sweep.reduce.is_some() && have_gaps(model.graph(), &outputs.ports),
            ends_early: model.graph().can_end_early(),
            skip_flagged: sweep.options.skip_flagged,
            stand_ins: outputs.stand_ins(),
            seed: sweep.seed.or(options.execution.seed).or(sweep.default_seed).unwrap_or_else(pick_seed),
            warnings: trials.warnings.clone(),
        };
        if outline.has_counts() && outline.axes().iter().any(|axis| axis.path == "count") {
            return Err(Error::Argument(
                "the results already have a `count`; give the grid more of that path".into(),
            ));
        }
        Ok(Job {
            simulator,
            outline,
            trials,
            noise: sweep.options.noise,
            streams: sweep.streams(options),
            chose_outputs: sweep.outputs.is_some(),
            rng: sweep.rng,
            outputs,
        })
    }

    /// The shape of its results.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// Where its results will have come from.
    pub fn origin(&self) -> Result<Origin> {
        self.simulator.origin_with(self.rng, Some(self.seed()))
    }

    /// Identifies this sweep, so that a checkpoint or a shard of another sweep can be refused.
    #[doc(hidden)]
    pub fn identity(&self) -> Result<SweepIdentity> {
        let origin = self.origin()?;
        let mut corrections =
            Correction::of_model(self.simulator.model.graph(), &self.outline.grid.targets, false);
        if self.outline.reduced
            && !self.outline.stand_ins.is_empty()
            && !corrections.contains(&Correction::Omissions)
        {
            corrections.push(Correction::Omissions);
        }
        Ok(SweepIdentity {
            // A seed that was picked but never used changes no result, so the identity leaves it out.
            outline: Outline { seed: origin.seed.unwrap_or(0), ..self.outline.clone() },
            origin,
            inputs: digest(&self.trials.bytes),
            noise: self.noise.to_string(),
            learn: self.trials.learning,
            corrections,
        })
    }

    /// The seed, whether it was given or picked.
    pub fn seed(&self) -> u64 {
        self.outline.seed
    }

    /// Points times estimates.
    pub fn simulations(&self) -> u64 {
        self.outline.grid.simulations()
    }

    /// Runs some work units of the sweep, and hands their results to `sink` as pieces, in order.
    ///
    /// With `start_small`, a process that is killed loses little work: the first piece has a few simulations, and
    /// pieces then grow until each takes about a second.
    #[doc(hidden)]
    pub fn compute<E: From<Error>>(
        &self,
        units: Range<u64>,
        start_small: bool,
        sink: &mut PieceSink<E>,
    ) -> std::result::Result<(), E> {
        self.deliver(units, if start_small { Delivery::Checkpointed } else { Delivery::Streamed }, sink)
    }

    fn deliver<E: From<Error>>(
        &self,
        units: Range<u64>,
        delivery: Delivery,
        sink: &mut PieceSink<E>,
    ) -> std::result::Result<(), E> {
        if units.end > self.outline.units() {
            return Err(Error::Argument(format!("the sweep has no units {units:?}")).into());
        } else if units.is_empty() {
            return Ok(());
        }
        let (numbers, reduced) = (self.outline.trials() * self.outputs.width(), self.outline.reduced);
        let simulations = self.outline.simulations_of(&units);
        let mut chunks = Chunks::new(
            self,
            &self.outputs,
            reduced.then_some(self.outline.unit_len()),
            simulations,
            delivery,
        )?;
        let shape =
            Sums { estimates: 0, rows: 1, row_len: numbers as u32, first_column: 0, columns: numbers as u32 };
        let mut summer = reduced
            .then(|| Summer::new(&mut chunks, shape, self.outline.span(), self.outline.has_gaps))
            .transpose()?;
        let mut first = units.start;
        let mut hand_on = |chunks: &mut Chunks, values, flagged| {
            let piece = Piece { first, values, flagged, ..chunks.empty_piece() };
            first = piece.end();
            sink(piece)
        };
        while let Some(chunk) = chunks.next_chunk() {
            if let Some(summer) = &mut summer {
                let (mut values, mut flagged) = (Vec::new(), Vec::new());
                summer.sum_spans(&mut chunks, chunk, |_, sums, left_out| {
                    values.extend(sums);
                    flagged.push(left_out);
                })?;
                if !flagged.is_empty() {
                    hand_on(&mut chunks, values, flagged)?;
                }
            } else {
                chunks.simulate(chunk)?;
                for items in Chunks::pieces(chunk, numbers) {
                    let mut values =
                        room_for((items.len() * numbers) as u128, "record fewer trials or outputs")?;
                    let mut flagged = vec![0; items.len()];
                    chunks.download(chunk, items.start, &mut values, &mut flagged)?;
                    hand_on(&mut chunks, values, flagged)?;
                }
            }
        }
        Ok(())
    }

    /// Runs the sweep, and hands its results to `sink` in order, so that memory does not grow with it.
    pub fn stream<E: From<Error>>(
        &self,
        mut sink: impl FnMut(SweepChunk) -> std::result::Result<(), E>,
    ) -> std::result::Result<SweepReport, E> {
        let mut assembly = Assembly::new(&self.outline);
        self.compute(0..self.outline.units(), false, &mut |piece| {
            assembly.add(piece)?.into_iter().try_for_each(&mut sink)
        })?;
        Ok(assembly.finish()?)
    }

    /// Runs the sweep, and holds all its results.
    pub fn collect(&self) -> Result<SweepResults> {
        if self.outline.reduced {
            return self
                .collect_from(|sink| self.deliver(0..self.outline.units(), Delivery::Collected, sink));
        }
        // Each number goes from the device straight to its final place.
        let (mut values, mut flagged) = self.room_for_results()?;
        let mut chunks = Chunks::new(self, &self.outputs, None, 0..self.simulations(), Delivery::Collected)?;
        let (numbers, mut done) = (self.outline.trials() * self.outputs.width(), 0);
        while let Some(chunk) = chunks.next_chunk() {
            chunks.simulate(chunk)?;
            let end = done + chunk.items();
            chunks.download(chunk, 0, &mut values[done * numbers..end * numbers], &mut flagged[done..end])?;
            done = end;
        }
        self.results(values, flagged, Vec::new(), chunks.finish())
    }

    /// Joins the pieces that `source` gives into the results of the whole sweep.
    #[doc(hidden)]
    pub fn collect_from<E: From<Error>>(
        &self,
        source: impl FnOnce(&mut PieceSink<E>) -> std::result::Result<(), E>,
    ) -> std::result::Result<SweepResults, E> {
        let ((mut values, mut flagged), mut counts) = (self.room_for_results()?, Vec::new());
        values.clear();
        flagged.clear();
        let mut assembly = Assembly::new(&self.outline);
        source(&mut |piece| {
            for chunk in assembly.add(piece)? {
                values.extend(chunk.values.into_raw_vec_and_offset().0);
                flagged.extend(chunk.flagged);
                counts.extend(chunk.counts.into_iter().flatten());
            }
            Ok(())
        })?;
        Ok(self.results(values, flagged, counts, assembly.finish()?)?)
    }

    /// The length of the results' dimension of estimates, if they have one.
    fn kept_estimates(&self) -> Option<usize> {
        (!self.outline.reduced).then_some(self.outline.estimates() as usize)
    }

    /// Zeros for all the values, and for all the counts of flagged simulations.
    fn room_for_results(&self) -> Result<(Vec<f64>, Vec<u32>)> {
        const ADVICE: &str = "reduce the estimates, or stream the sweep";
        let rows = u128::from(self.outline.points()) * self.kept_estimates().unwrap_or(1) as u128;
        let numbers = rows.saturating_mul((self.outline.trials() * self.outputs.width()) as u128);
        Ok((room_for(numbers, ADVICE)?, room_for(rows, ADVICE)?))
    }

    /// Gives the whole sweep's numbers their shapes.
    fn results(
        &self,
        values: Vec<f64>,
        flagged: Vec<u32>,
        counts: Vec<u32>,
        report: SweepReport,
    ) -> Result<SweepResults> {
        let leading: Vec<usize> =
            self.outline.axes().iter().map(|axis| axis.values.len()).chain(self.kept_estimates()).collect();
        let shape = [&leading[..], &[self.outline.trials(), self.outputs.width()]].concat();
        let counts =
            self.outline.has_counts().then(|| ArrayD::from_shape_vec(&shape[..shape.len() - 1], counts));
        Ok(SweepResults {
            counts: counts.transpose().map_err(misshapen)?,
            report,
            values: ArrayD::from_shape_vec(shape, values).map_err(misshapen)?,
            flagged: ArrayD::from_shape_vec(leading, flagged).map_err(misshapen)?,
            axes: self.outline.axes().to_vec(),
            outputs: self.outputs.clone(),
        })
    }
}
