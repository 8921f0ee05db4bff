//! Runs one kernel on several devices at once.
//!
//! The buffers are on the first, or *primary*, device, which starts alone. If a launch lasts, each *secondary* device
//! gets copies of them
//! and takes items from the same queue. At the end, what a secondary device changed in each word is added to the original.
//! That is right for a word that one item writes, and also for a counter that all increment.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use psyforge_ir::Access;
use psyforge_ir::passes::LaneProgram;

use super::queue::{Between, Queue};
use super::runner::Runner;
use crate::backend::Memory;
use crate::{Device, DeviceError, memory};

/// Secondary devices join a launch once it has lasted about as long as it takes to copy its buffers there and back.
const COPY_TIME_PER_MIB: Duration = Duration::from_millis(1);

/// What a secondary device added to each word of each buffer. A buffer that is only read has no words.
type Changes = Vec<Vec<u32>>;

/// One kernel, compiled for each device that may run it.
pub(crate) struct MultiDevice {
    pub primary: Runner,
    secondaries: Vec<Runner>,
    is_written: Vec<bool>,
}

impl MultiDevice {
    /// Takes the program for each of the device's members. A program that is not `parallel` runs on a single lane.
    pub(crate) fn new(
        device: &Device,
        programs: Vec<LaneProgram>,
        parallel: bool,
    ) -> Result<MultiDevice, DeviceError> {
        let is_written =
            programs[0].arguments().iter().map(|buffer| buffer.access == Access::Write).collect();
        let members = if parallel && !programs[0].draws_tickets() { programs.len() } else { 1 };
        let load = |(member, program): (&Device, LaneProgram)| {
            Runner::new(member, program, if parallel { member.backend().threads() } else { 1 })
        };
        let mut secondaries =
            device.members().zip(programs).take(members).map(load).collect::<Result<Vec<_>, _>>()?;
        Ok(MultiDevice { primary: secondaries.remove(0), secondaries, is_written })
    }

    pub(crate) fn runners(&self) -> impl Iterator<Item = &Runner> {
        std::iter::once(&self.primary).chain(&self.secondaries)
    }

    pub(crate) fn set_budget(&mut self, budget: u32) {
        std::iter::once(&mut self.primary)
            .chain(&mut self.secondaries)
            .for_each(|runner| runner.budget = budget);
    }

    /// Runs the items to their ends, and gives the number of the host's threads that ran any.
    pub(crate) fn run(
        &self,
        items: u32,
        buffers: &[&dyn Memory],
        between: &mut Between,
    ) -> Result<usize, DeviceError> {
        let queue = Queue::new(items, self.runners().map(|runner| runner.lanes_for(items)).sum());
        if self.secondaries.is_empty() {
            self.primary.serve(&queue, buffers, between)?;
        } else {
            let changes =
                std::thread::scope(|scope| queue.or_stop(|| self.lead(scope, &queue, buffers, between)))?;
            changes.iter().try_for_each(|changes| merge(buffers, changes))?;
        }
        Ok(queue.workers_used.into_inner())
    }

    fn lead<'scope>(
        &'scope self,
        scope: &'scope std::thread::Scope<'scope, '_>,
        queue: &'scope Queue,
        buffers: &[&dyn Memory],
        between: &mut Between,
    ) -> Result<Vec<Changes>, DeviceError> {
        let mib = buffers.iter().map(|buffer| buffer.bytes()).sum::<usize>() >> 20;
        let due = Instant::now() + COPY_TIME_PER_MIB * (1 + mib as u32);
        let (report, reports) = mpsc::channel();
        let (mut report, mut changes) = (Some(report), Vec::new());
        let outcome = self.primary.serve(queue, buffers, &mut |finished| {
            if let Some(report) = report.take_if(|_| Instant::now() > due && !queue.is_empty()) {
                // Words that are being written meanwhile belong to items that no secondary device will run.
                let before =
                    Arc::new(buffers.iter().map(|&buffer| download(buffer)).collect::<Result<Vec<_>, _>>()?);
                for secondary in &self.secondaries {
                    let (report, before) = (report.clone(), before.clone());
                    let work = move || _ = report.send(self.assist(secondary, queue, &before));
                    std::thread::Builder::new().spawn_scoped(scope, work).map_err(DeviceError::no_threads)?;
                }
            }
            changes.extend(reports.try_iter().collect::<Result<Vec<_>, _>>()?);
            between(finished)
        });
        drop(report);
        if outcome == Err(DeviceError::Interrupted) && queue.is_stopped() {
            // A secondary device that fails may stop the others before it can say why.
            let failure =
                reports.iter().filter_map(Result::err).find(|error| *error != DeviceError::Interrupted);
            return Err(failure.unwrap_or(DeviceError::Interrupted));
        }
        outcome?;
        changes.extend(queue.gather(&reports, between)?);
        Ok(changes)
    }

    fn assist(&self, secondary: &Runner, queue: &Queue, before: &[Vec<u8>]) -> Result<Changes, DeviceError> {
        let upload = |bytes: &Vec<u8>| {
            let copy = secondary.device.backend().allocate(bytes.len())?;
            copy.write(0, bytes).map(|()| copy)
        };
        let copies = before.iter().map(upload).collect::<Result<Vec<_>, _>>()?;
        let copies: Vec<&dyn Memory> = copies.iter().map(Box::as_ref).collect();
        secondary.serve(queue, &copies, &mut |_| Ok(()))?;
        let change = |((copy, before), &is_written): ((_, &Vec<u8>), &bool)| {
            let after = if is_written { download(copy)? } else { Vec::new() };
            Ok(words(&after).zip(words(before)).map(|(after, before)| after.wrapping_sub(before)).collect())
        };
        copies.into_iter().zip(before).zip(&self.is_written).map(change).collect()
    }
}

fn merge(buffers: &[&dyn Memory], changes: &Changes) -> Result<(), DeviceError> {
    for (&buffer, changes) in
        buffers.iter().zip(changes).filter(|(_, words)| words.iter().any(|&word| word != 0))
    {
        let mut bytes = download(buffer)?;
        for (word, &change) in bytes.as_chunks_mut().0.iter_mut().zip(changes) {
            *word = u32::from_le_bytes(*word).wrapping_add(change).to_le_bytes();
        }
        buffer.write(0, &bytes)?;
    }
    Ok(())
}

fn download(buffer: &dyn Memory) -> Result<Vec<u8>, DeviceError> {
    memory::check_room(buffer.bytes(), "a copy for another device")?;
    let mut bytes = vec![0; buffer.bytes()];
    buffer.read(0, &mut bytes).map(|()| bytes)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}
