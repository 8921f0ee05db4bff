//! Runs the chains side by side, a segment at a time.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use psyforge_runtime::trials::with_threads;
use psyforge_runtime::{Error, Result};

use super::meeting::Meeting;
use super::nuts::{Evaluate, Segment, Stand, Tuning, Walked};
use super::store::Store;
use super::target::Target;
use super::{Plan, Remote, SampleOptions};
use crate::derive_seed;
use crate::random::Draws;

/// The shares of the tuning that each window takes. The last tunes only the step size.
const WINDOWS: [f64; 4] = [0.1, 0.2, 0.4, 0.3];
/// A window with fewer draws leaves the scales as they are.
const LEAST_FOR_SCALES: usize = 20;
/// The draws of a segment after tuning, and so the most that a checkpoint loses of each chain.
const SEGMENT: usize = 100;
const DEPTH: u64 = 10;
/// How far a chain starts from its draw of the pilot, in standard deviations. Chains that start apart show better
/// whether they have mixed.
const SCATTER: f64 = 1.5;
/// How often the calling thread looks up.
const WAIT: Duration = Duration::from_millis(50);

pub(super) struct Chains<'a> {
    pub target: Target<'a>,
    pub plan: &'a Plan,
    pub options: &'a SampleOptions,
    pub store: &'a Store,
    pub remote: Option<&'a Remote<'a>>,
}

/// What the chains' threads and the calling thread share.
#[derive(Default)]
struct Shared {
    next_chain: AtomicUsize,
    draws: AtomicUsize,
    is_stopped: AtomicBool,
}

impl Shared {
    fn count(&self, draws: usize) -> Result<()> {
        self.draws.fetch_add(draws, Relaxed);
        if self.is_stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl Chains<'_> {
    /// For each chain, its segments after tuning, with `thinning` times the draws that are wanted. It goes on from `before`,
    /// which may be empty. `tell` is given the draws so far, tuning included, on the calling thread.
    pub(super) fn run(
        &self,
        before: &[Vec<Walked>],
        thinning: usize,
        tell: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Vec<Vec<Walked>>> {
        let (chains, (threads, runs_on_host)) = (self.options.chains, self.target.likelihood.host_threads());
        let meets = self.remote.is_none() && !runs_on_host && self.plan.emulator.is_none();
        let workers = if meets || self.remote.is_some() { chains } else { chains.min(threads) };
        let (shared, meeting, (report, reports)) =
            (&Shared::default(), &Meeting::new(self.target), mpsc::channel());
        let work = |seat: Option<super::meeting::Seat>, report: mpsc::Sender<_>| {
            let evaluate = |numbers| match &seat {
                Some(seat) => seat.height(numbers),
                None => with_threads(threads / workers, || Ok(self.target.heights(&[numbers])?.remove(0))),
            };
            let own = std::iter::repeat_with(|| shared.next_chain.fetch_add(1, Relaxed))
                .take_while(|&chain| chain < chains);
            for chain in own {
                let before = before.get(chain).cloned().unwrap_or_default();
                _ = report.send((chain, self.chain(chain, (before, thinning), &evaluate, shared)));
            }
        };
        std::thread::scope(|scope| {
            let seats: Vec<_> = (0..workers).map(|worker| meets.then(|| meeting.join(worker))).collect();
            for (seat, report) in seats.into_iter().zip(std::iter::repeat_n(report, workers)) {
                scope.spawn(move || work(seat, report));
            }
            let (mut all, mut failure) = (vec![Vec::new(); chains], None);
            loop {
                let outcome = match reports.recv_timeout(WAIT) {
                    Err(RecvTimeoutError::Disconnected) => return failure.map_or(Ok(all), Err),
                    Err(RecvTimeoutError::Timeout) => Ok(()),
                    Ok((chain, walked)) => walked.map(|walked| all[chain] = walked),
                };
                let told = outcome
                    .and_then(|()| if failure.is_none() { tell(shared.draws.load(Relaxed)) } else { Ok(()) });
                // A chain that was stopped by another's error must not hide that error.
                if let (Err(error), None | Some(Error::Interrupted)) = (told, &failure) {
                    shared.is_stopped.store(true, Relaxed);
                    failure = Some(error);
                }
            }
        })
    }

    fn chain(
        &self,
        chain: usize,
        (mut all, thinning): (Vec<Walked>, usize),
        evaluate: &Evaluate,
        shared: &Shared,
    ) -> Result<Vec<Walked>> {
        let SampleOptions { tune, draws, target_accept, .. } = *self.options;
        let ends = WINDOWS.iter().scan(0.0, |share, window| {
            *share += window;
            Some((*share * tune as f64).round() as usize)
        });
        let windows = ends.scan(0, |start, end| Some(end - std::mem::replace(start, end))).enumerate().map(
            |(window, len)| {
                let has_scales = window + 1 < WINDOWS.len() && len >= LEAST_FOR_SCALES;
                (len, if has_scales { Tuning::StepAndScales } else { Tuning::Step })
            },
        );
        let kept = (0..draws).step_by(SEGMENT).map(|start| (SEGMENT.min(draws - start), Tuning::None));
        let seed = derive_seed(self.target.likelihood.seed(), "chain", chain as u32);
        let (mut stand, done) = match all.last() {
            Some(last) => (last.to.clone(), WINDOWS.len() + all.len()),
            None => (self.start(seed, evaluate)?, 0),
        };
        shared.count(
            all.iter().map(|walked| walked.draws().count()).sum::<usize>() + if done > 0 { tune } else { 0 },
        )?;
        let segments = (0..).zip(windows.chain(std::iter::repeat_n(kept, thinning).flatten()));
        for (index, (draws, tuning)) in segments.skip(done).filter(|(_, (draws, _))| *draws > 0) {
            shared.count(0)?;
            let segment = Segment {
                from: stand,
                draws,
                tuning,
                target_accept,
                depth: DEPTH,
                seed: derive_seed(seed, "segment", index),
            };
            let mut counted = 0;
            let walked = self.store.walked(&segment, || match self.remote {
                Some(remote) => super::ask(remote, self.plan, &segment),
                None => segment.walk(&self.target, &self.plan.geometry, evaluate, &mut || {
                    counted += 1;
                    shared.count(1)
                }),
            })?;
            shared.count(draws - counted)?;
            stand = walked.to.clone();
            all.extend((tuning == Tuning::None).then_some(walked));
        }
        Ok(all)
    }

    /// A position near one of the pilot's draws that has a likelihood.
    fn start(&self, seed: u64, evaluate: &Evaluate) -> Result<Stand> {
        let (Plan { starts, step, geometry, .. }, mut draws) = (self.plan, Draws::new(seed));
        let from = &starts[draws.index(starts.len())];
        let (moves, mut position): (Vec<f64>, _) =
            (from.iter().map(|_| SCATTER * draws.normal()).collect(), from.clone());
        // A start far up the wall of the posterior would leave the chain stuck with a tiny step.
        let least = geometry.height(&self.target, from, evaluate)?.map_or(0.0, |(height, _)| height)
            - 10.0 * from.len() as f64;
        for share in [1.0, 0.5, 0.2, 0.0] {
            position = from.iter().zip(&moves).map(|(from, moved)| from + share * moved).collect();
            if geometry.height(&self.target, &position, evaluate)?.is_some_and(|(height, _)| height > least) {
                break;
            }
        }
        Ok(Stand { scales: vec![1.0; position.len()], position, step: *step })
    }
}
