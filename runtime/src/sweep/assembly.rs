//! Puts a sweep's results together from pieces, wherever and whenever those were computed.

use ndarray::{Array2, Array4, ShapeError};
use serde::{Deserialize, Serialize};

use super::sums::PairwiseSum;
use super::totals::Total;
use super::{Outline, SweepChunk, SweepReport};
use crate::launch::Incidents;
use crate::{Error, Flag, Result, Usage};

/// The results of consecutive work units of a sweep. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Piece {
    /// The first unit.
    pub first: u64,
    /// For each unit, how many of its simulations were flagged.
    #[serde(skip)]
    pub flagged: Vec<u32>,
    /// The [numbers of each work unit](Outline::unit_len). Sums leave out flagged simulations. In a sweep that is not
    /// reduced, a flagged simulation reads NaN.
    #[serde(skip)]
    pub values: Vec<f64>,
    pub(super) flags: Vec<Flag>,
    #[serde(flatten)]
    pub(super) incidents: Incidents,
    #[serde(skip)]
    pub(super) usage: Usage,
}

impl Piece {
    /// The first work unit after this piece.
    pub fn end(&self) -> u64 {
        self.first + self.flagged.len() as u64
    }
}

/// Takes all of a sweep's pieces in order. It is not part of the stable interface.
#[doc(hidden)]
#[derive(Debug)]
pub struct Assembly<'a> {
    outline: &'a Outline,
    next: u64,
    /// The point that is being added up, which may span pieces.
    tree: PairwiseSum,
    left_out: u32,
    incidents: Incidents,
    report: SweepReport,
}

pub(super) fn misshapen(error: ShapeError) -> Error {
    Error::Internal(error.to_string())
}

impl<'a> Assembly<'a> {
    /// An assembly that waits for the sweep's first piece.
    pub fn new(outline: &'a Outline) -> Assembly<'a> {
        let tree = PairwiseSum::new(outline.unit_len());
        Assembly {
            outline,
            next: 0,
            tree,
            left_out: 0,
            incidents: Incidents::default(),
            report: SweepReport::new(outline),
        }
    }

    /// Gives the results that the next piece completes.
    pub fn add(&mut self, mut piece: Piece) -> Result<Vec<SweepChunk>> {
        let fits = piece.values.len() == piece.flagged.len() * self.tree.columns;
        if piece.first != self.next || piece.end() > self.outline.units() || !fits {
            return Err(Error::Argument(format!(
                "the results from unit {} on do not fit the sweep",
                self.next
            )));
        }
        self.next = piece.end();
        self.incidents.add(&piece.incidents, 1);
        self.report.flagged += piece.flagged.iter().copied().map(u64::from).sum::<u64>();
        self.report.usage = self.report.usage.widened(piece.usage);
        piece.flags.drain(..).for_each(|flag| self.report.note(flag));
        if self.outline.reduced { self.means(&piece) } else { self.rectangles(piece) }
    }

    /// How the sweep went, once all of it has arrived.
    pub fn finish(mut self) -> Result<SweepReport> {
        if self.next < self.outline.units() {
            return Err(Error::Argument(format!("the results from unit {} on are missing", self.next)));
        }
        self.report.note_incidents(&self.incidents);
        Ok(self.report)
    }

    fn means(&mut self, piece: &Piece) -> Result<Vec<SweepChunk>> {
        let (per_point, columns) = (self.outline.units_per_point(), self.tree.columns);
        let (mut means, mut counts, mut flagged) = (Vec::new(), Vec::new(), Vec::new());
        for (index, left_out) in piece.flagged.iter().enumerate() {
            self.tree.add(&piece.values[index * columns..][..columns]);
            self.left_out += left_out;
            if (piece.first + index as u64 + 1).is_multiple_of(per_point) {
                let unflagged = self.outline.estimates().saturating_sub(self.left_out).into();
                let totals = self.tree.total().chunks(self.outline.numbers_per_total());
                let totals = totals.map(|numbers| Total::new(numbers, unflagged));
                let is_biased = self.left_out > 0 && !self.outline.skip_flagged;
                means.extend(totals.clone().map(|total| if is_biased { f64::NAN } else { total.mean() }));
                counts.extend(totals.step_by(self.outline.width()).map(|total| total.reached as u32));
                flagged.push(std::mem::take(&mut self.left_out));
                self.tree.clear();
            }
        }
        if flagged.is_empty() {
            return Ok(Vec::new());
        }
        let shape = (flagged.len(), self.outline.trials);
        let counts = self.outline.has_counts().then(|| Array2::from_shape_vec(shape, counts));
        let counts = counts.transpose().map_err(misshapen)?;
        Ok(vec![SweepChunk { counts, ..self.chunk((piece.first / per_point, 0), 1, means, flagged)? }])
    }

    /// Cuts a piece into rectangles of points by estimates, since a [`SweepChunk`] is an array. The piece may hold the
    /// last estimates of one point, then whole points, and then the first estimates of another.
    fn rectangles(&self, piece: Piece) -> Result<Vec<SweepChunk>> {
        let (mut start, end) = (piece.first, piece.end());
        let (mut values, mut flagged, mut chunks) = (piece.values, piece.flagged, Vec::new());
        while start < end {
            let chunk = self.outline.grid.first_chunk(start..end, usize::MAX, 1);
            let rest =
                (values.split_off(chunk.items() * self.tree.columns), flagged.split_off(chunk.items()));
            chunks.push(self.chunk(
                (chunk.first_point, chunk.first_estimate),
                chunk.estimates,
                values,
                flagged,
            )?);
            (values, flagged) = rest;
            start += chunk.items() as u64;
        }
        Ok(chunks)
    }

    fn chunk(
        &self,
        first: (u64, u32),
        estimates: usize,
        values: Vec<f64>,
        flagged: Vec<u32>,
    ) -> Result<SweepChunk> {
        let (Outline { trials, .. }, points) = (self.outline, flagged.len() / estimates);
        Ok(SweepChunk {
            first_point: first.0,
            first_estimate: first.1,
            counts: None,
            values: Array4::from_shape_vec((points, estimates, *trials, self.outline.width()), values)
                .map_err(misshapen)?,
            flagged: Array2::from_shape_vec((points, estimates), flagged).map_err(misshapen)?,
        })
    }
}
