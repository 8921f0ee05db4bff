//! How many trials each launch of a run takes.
//!
//! A launch reads and writes the whole state, so launches should be few. But progress is counted only between them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::Simulator;

/// Launches are sized to take about this long.
const LAUNCH_TIME: Duration = Duration::from_millis(200);
/// The size of a launch when nothing is known of the model's speed.
const FIRST_TRIALS: usize = 16;
/// A launch has at most this many times the trials of the one that was timed, whose trials may have been unusually short.
const MOST_GROWTH: f64 = 64.0;
/// The most results of one launch, unless the state is large. A small buffer stays in the processor's cache.
const RESULT_BYTES: usize = 1 << 20;
/// A launch may give this many times the state's size in results, so that copying the state costs little beside them.
const RESULTS_PER_STATE: usize = 16;

/// Chooses the sizes of a run's launches from the times of earlier ones, including those of the simulator's earlier runs.
pub(super) struct Pace<'a> {
    /// The most trials in any launch.
    pub most: usize,
    /// Launches take whole minibatches where they can.
    minibatch: usize,
    suitable: &'a AtomicUsize,
}

impl<'a> Pace<'a> {
    pub(super) fn new(
        simulator: &'a Simulator,
        learning: bool,
        row_bytes: usize,
        state_bytes: usize,
    ) -> Pace<'a> {
        let optimizers =
            simulator.model.graph().compositions.iter().flat_map(|composition| &composition.optimizer);
        let sizes = optimizers.map(|optimizer| optimizer.minibatch_size as usize).filter(|_| learning);
        let minibatch = sizes.max().unwrap_or(1);
        let bytes =
            (RESULTS_PER_STATE * state_bytes).min(simulator.kernels.device.chunk_bytes()).max(RESULT_BYTES);
        let fitting = bytes / row_bytes;
        let whole = if fitting < minibatch { fitting } else { fitting - fitting % minibatch };
        Pace {
            most: simulator.options.chunk.unwrap_or(usize::MAX).min(whole).max(1),
            minibatch,
            suitable: &simulator.derived.trials_per_launch[usize::from(learning)],
        }
    }

    /// The size of the next launch, when `left` trials remain.
    pub(super) fn next(&self, left: usize) -> usize {
        let suitable = Some(self.suitable.load(Relaxed)).filter(|&trials| trials > 0).unwrap_or(FIRST_TRIALS);
        suitable.next_multiple_of(self.minibatch).min(self.most).min(left)
    }

    /// Takes note that a launch of so many trials took so long.
    pub(super) fn note(&self, trials: usize, took: Duration) {
        let scaled = (trials as f64 * LAUNCH_TIME.div_duration_f64(took).min(MOST_GROWTH)).ceil() as usize;
        // A run's last launch may be short, which is no reason to shorten later ones.
        let least = if took < LAUNCH_TIME { self.suitable.load(Relaxed) } else { 0 };
        self.suitable.store(scaled.max(least), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launches_follow_the_speed_in_whole_minibatches() {
        let pace = Pace { most: 4000, minibatch: 10, suitable: &AtomicUsize::new(0) };
        assert_eq!(pace.next(9999), 20);
        pace.note(20, LAUNCH_TIME / 1000);
        assert_eq!([pace.next(9999), pace.next(7)], [1280, 7]);
        pace.note(7, LAUNCH_TIME / 2);
        assert_eq!(pace.next(9999), 1280);
        pace.note(1280, LAUNCH_TIME * 4);
        assert_eq!(pace.next(9999), 320);
        pace.note(320, Duration::ZERO);
        assert_eq!(pace.next(9999), 4000);
    }
}
