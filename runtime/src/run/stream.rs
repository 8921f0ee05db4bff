//! Reads the records of a run's probes from the device, one window at a time.

use std::ops::Range;
use std::sync::Arc;

use psyforge_ir::Type;
use psyforge_lower::abi::{self, buffer};
use psyforge_lower::kernels::{LONGEST_STREAM, Probe};

use crate::launch::Launcher;
use crate::{Error, Result};

/// The bounds of a window's length, in numbers. The longest bounds the device's memory for a trace.
const WINDOW: Range<usize> = 1 << 12..1 << 23;
/// The trials of the first launch, which shows how much a trial records.
const FIRST_TRIALS: usize = 16;

/// Takes the records of a run's probes, in order.
pub(super) trait Listener {
    fn record(&mut self, probe: usize, numbers: &[f64]) -> Result<()>;

    /// Comes at the end of the run, with the buffer of the latest records and the place of each probe.
    fn finish(&mut self, _latest: Vec<f64>, _places: &Arc<[Range<usize>]>) {}
}

pub(super) struct Stream<'a> {
    listener: &'a mut dyn Listener,
    places: Arc<[Range<usize>]>,
    real: Type,
    latest_width: usize,
    /// The length of the next window.
    room: usize,
    /// The numbers that a trial recorded in the last launch.
    per_trial: Option<usize>,
}

impl<'a> Stream<'a> {
    pub(super) fn open(
        launcher: &mut Launcher,
        probes: &[Probe],
        places: Arc<[Range<usize>]>,
        real: Type,
        listener: &'a mut dyn Listener,
    ) -> Result<Stream<'a>> {
        let latest = probes.iter().zip(&*places).filter(|(probe, _)| probe.keeps_latest);
        let latest_width = latest.map(|(_, place)| place.end).max().unwrap_or(0);
        launcher.buffers.allocate(buffer::LATEST, latest_width * real.bytes())?;
        launcher.buffers.allocate(buffer::STREAM_LENGTH, 4)?;
        Ok(Stream { listener, places, real, latest_width, room: WINDOW.start, per_trial: None })
    }

    /// How many of the `wanted` trials the next launch should take, so that their records fit one window.
    pub(super) fn make_room(&mut self, wanted: usize) -> usize {
        let Some(per_trial) = self.per_trial else { return wanted.min(FIRST_TRIALS) };
        // Trials differ in length, so the window has room for twice the last mean.
        let trials = wanted.min(WINDOW.end / (2 * per_trial)).max(1);
        self.room = self.room.max(window_for(2 * per_trial * trials));
        trials
    }

    /// Has `launch` run these trials as often as it takes to read all their records.
    pub(super) fn read(
        &mut self,
        launcher: &mut Launcher,
        trials: usize,
        launch: impl Fn(&mut Launcher) -> Result<()>,
    ) -> Result<()> {
        // The last record that starts within a window may end beyond it.
        let overhang = self.places.iter().map(Range::len).max().unwrap_or(0);
        let mut start = 0;
        loop {
            launcher.buffers.ensure(buffer::STREAM, (self.room + overhang) * self.real.bytes())?;
            launcher.buffers.upload(buffer::WINDOW, &abi::words([start as u32, self.room as u32]))?;
            launch(launcher)?;
            // A launch that is repeated counts its incidents only once.
            launcher.collect_incidents(u64::from(start == 0))?;
            let [length] = launcher.buffers.download_records(buffer::STREAM_LENGTH, 0..1)?[0];
            if length == LONGEST_STREAM {
                let advice = "trace fewer quantities, or each pass or trial";
                return Err(Error::Argument(format!(
                    "the trace of a few trials is too long to read; {advice}"
                )));
            }
            let left = length as usize - start;
            let numbers =
                launcher.buffers.download(buffer::STREAM, self.real, left.min(self.room + overhang))?;
            let mut at = 0;
            while at < left.min(self.room) {
                let probe = numbers[at] as usize;
                let width = self.places[probe].len();
                self.listener.record(probe, &numbers[at + 1..][..width])?;
                at += 1 + width;
            }
            if at == left {
                self.per_trial = Some((length as usize).div_ceil(trials).max(1));
                return Ok(());
            }
            start += at;
            self.room = self.room.max(window_for(left - at));
        }
    }

    pub(super) fn close(self, launcher: &Launcher) -> Result<()> {
        let latest = launcher.buffers.download(buffer::LATEST, self.real, self.latest_width)?;
        self.listener.finish(latest, &self.places);
        Ok(())
    }
}

/// Windows come in few sizes, so that later runs can reuse their memory.
fn window_for(numbers: usize) -> usize {
    numbers.next_power_of_two().clamp(WINDOW.start, WINDOW.end)
}
