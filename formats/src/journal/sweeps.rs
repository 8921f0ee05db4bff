//! Sweeps in shards and checkpoints. A frame is a piece, with a row for each unit: its count of flagged simulations, then its values.

use std::io::{self, Write};
use std::ops::Range;

use psyforge_runtime::{
    Assembly, Error, Job, Origin, Outline, Piece, PieceSink, Shard, Simulator, Sweep, SweepChunk,
    SweepIdentity, SweepReport, SweepResults,
};

use super::{Checkpoint, Header, ShardWriter, Shards};

const JOB: &str = "sweep";

/// Whatever works out some units of a sweep, and hands them on in order.
#[doc(hidden)]
pub type Compute<'a, E> = dyn FnMut(Range<u64>, &mut PieceSink<E>) -> Result<(), E> + 'a;

fn row_width(outline: &Outline) -> usize {
    1 + outline.unit_len()
}

/// A piece's rows. The rest of it is its frame's note.
#[doc(hidden)]
pub fn encode_piece(outline: &Outline, piece: &Piece) -> Vec<f64> {
    let len = row_width(outline) - 1;
    let rows = piece
        .flagged
        .iter()
        .enumerate()
        .map(|(unit, &flagged)| (flagged, &piece.values[unit * len..][..len]));
    rows.flat_map(|(flagged, values)| [flagged.into()].into_iter().chain(values.iter().copied())).collect()
}

/// Puts those two together again.
#[doc(hidden)]
pub fn decode_piece(outline: &Outline, mut piece: Piece, rows: &[f64]) -> Piece {
    for row in rows.chunks(row_width(outline)) {
        piece.flagged.push(row[0] as u32);
        piece.values.extend(&row[1..]);
    }
    piece
}

/// Hands on a shard's pieces: first those that the checkpoint holds, and then the rest, which it adds to that.
#[doc(hidden)]
pub fn resume_sweep<E: From<Error>>(
    job: &Job,
    shard: Shard,
    checkpoint: Option<Checkpoint>,
    compute: &mut Compute<E>,
    sink: &mut PieceSink<E>,
) -> Result<(), E> {
    let outline = job.outline();
    let mut units = shard.of(outline.units());
    let Some(checkpoint) = checkpoint else { return compute(units, sink) };
    let mut log = checkpoint.resume(&Header::new(JOB, shard, &job.identity()?)?, |piece, rows| {
        let piece = decode_piece(outline, piece, &rows);
        if piece.first != units.start || piece.end() > units.end {
            return Err(Error::Argument("the checkpoint's work is out of order; delete it".into()).into());
        }
        units.start = piece.end();
        sink(piece)
    })?;
    compute(units, &mut |piece| {
        log.append(&piece, &encode_piece(outline, &piece), row_width(outline))?;
        sink(piece)
    })
}

/// Runs one shard of a sweep into a file that [`Shards`] can merge. It gives how many simulations were flagged.
pub fn write_sweep_shard<E: From<Error> + From<io::Error>>(
    job: &Job,
    shard: Shard,
    checkpoint: Option<Checkpoint>,
    destination: &mut dyn Write,
) -> Result<u64, E> {
    let (outline, start_small, mut flagged) = (job.outline(), checkpoint.is_some(), 0);
    let mut writer = ShardWriter::new(destination, &Header::new(JOB, shard, &job.identity()?)?)?;
    resume_sweep::<E>(
        job,
        shard,
        checkpoint,
        &mut |units, sink| job.compute(units, start_small, sink),
        &mut |piece| {
            flagged += piece.flagged.iter().copied().map(u64::from).sum::<u64>();
            Ok(writer.append(&piece, &encode_piece(outline, &piece), row_width(outline))?)
        },
    )?;
    writer.finish()?;
    Ok(flagged)
}

impl Checkpoint {
    /// [`Simulator::sweep`], which keeps its work here. A sweep without a seed takes that of the earlier work.
    pub fn sweep(self, simulator: &Simulator, sweep: &Sweep) -> Result<SweepResults, Error> {
        let job = simulator.prepare(&sweep.clone().default_seed(self.seed()))?;
        job.collect_from(|sink| self.pieces(&job, sink))
    }

    /// [`Job::stream`], which keeps its work here.
    pub fn stream<E: From<Error>>(
        self,
        job: &Job,
        mut sink: impl FnMut(SweepChunk) -> Result<(), E>,
    ) -> Result<SweepReport, E> {
        let mut assembly = Assembly::new(job.outline());
        self.pieces(job, &mut |piece| assembly.add(piece)?.into_iter().try_for_each(&mut sink))?;
        Ok(assembly.finish()?)
    }

    fn pieces<E: From<Error>>(self, job: &Job, sink: &mut PieceSink<E>) -> Result<(), E> {
        resume_sweep(job, Shard::WHOLE, Some(self), &mut |units, sink| job.compute(units, true, sink), sink)
    }
}

impl Shards {
    /// Where a sweep's results came from, and their shape.
    pub fn sweep(&self) -> Result<(Origin, Outline), Error> {
        let SweepIdentity { origin, mut outline, .. } = self.identity(JOB)?;
        if self.skip_flagged {
            outline.skip_flagged();
        }
        Ok((origin, outline))
    }

    /// Has a sweep's means leave out flagged simulations, as [`Sweep::skip_flagged`] would have.
    #[must_use]
    pub fn skip_flagged(mut self) -> Shards {
        self.skip_flagged = true;
        self
    }

    /// Hands on a sweep's results, as [`Job::stream`] would have.
    pub fn stream<E: From<Error>>(
        &self,
        mut sink: impl FnMut(SweepChunk) -> Result<(), E>,
    ) -> Result<SweepReport, E> {
        let (_, outline) = self.sweep()?;
        let mut assembly = Assembly::new(&outline);
        self.replay(|piece, rows| {
            assembly.add(decode_piece(&outline, piece, &rows))?.into_iter().try_for_each(&mut sink)
        })?;
        Ok(assembly.finish()?)
    }
}
