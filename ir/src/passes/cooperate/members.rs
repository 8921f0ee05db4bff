//! Writes the code of one member: the phases of a lane program, with barriers where one needs what another has stored.

use super::arrays::SharedArrays;
use super::phases::{Flag, Phase};
use super::several_lanes;
use crate::footprint::Footprint;
use crate::kernel::KernelBuilder;
use crate::passes::Cooperation;
use crate::passes::copier::Copier;
use crate::{Block, Expr, Location, Program, Temp, Type, Uniformity, Value};

pub(super) struct Member<'a> {
    pub k: &'a KernelBuilder,
    pub source: &'a Program,
    pub uniformity: &'a Uniformity,
    pub arrays: &'a SharedArrays<'a>,
    pub cooperation: Cooperation,
    /// The work item's number among all that cooperate, its lane, and whether it is its lane's leader.
    pub number: Value,
    pub lane: Value,
    pub is_leader: Value,
    /// Knows the indices of the loops around the phase at hand.
    pub copier: Copier<'a>,
    /// The flags that a lane must have set to take part in that phase.
    pub masks: Vec<Flag>,
    /// The memory that the leader alone, and that any member, has touched since the last barrier.
    pub touched: [Footprint; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Who {
    Leader,
    All,
}

impl Member<'_> {
    pub(super) fn phases(&mut self, phases: &[Phase]) {
        let k = self.k;
        for phase in phases {
            match phase {
                Phase::Lead(block) => {
                    self.wait_for(Who::Leader, self.source.footprint(block));
                    k.when(self.is_leader, || self.in_lane(self.copier.clone(), self.lane, block));
                }
                Phase::Spread { index, count, body } => {
                    self.wait_for(Who::All, self.source.footprint(body));
                    self.spread(*index, *count, body);
                }
                Phase::Common(stmt) => self.copier.statement(stmt, &mut |_, _| false),
                Phase::If(condition, truth, phases) => {
                    let condition = self.copier.value(*condition);
                    self.when(if *truth { condition } else { k.not(condition) }, |member| {
                        member.phases(phases)
                    });
                }
                Phase::When(flag, phases) => {
                    let is_due = self.is_set(*flag);
                    self.when(is_due, |member| member.under(*flag, |member| member.phases(phases)));
                }
                Phase::Repeat(flag, phases) => {
                    // A round ends with a barrier, after which all members read its flags.
                    self.touched[Who::All as usize].extend(&reading(self.masks.iter().chain([flag])));
                    k.repeat(|| {
                        self.under(*flag, |member| member.phases(phases));
                        self.is_set(*flag)
                    });
                }
                Phase::For { index, count, phases } => k.for_each(*count, |round| {
                    self.copier.stand_for(*index, round);
                    self.phases(phases);
                    self.barrier();
                }),
            }
        }
    }

    pub(super) fn barrier(&mut self) {
        self.k.barrier();
        self.touched = Default::default();
    }

    /// Puts a barrier before some code, if the order of that code and another member's earlier code matters.
    fn wait_for(&mut self, who: Who, mut footprint: Footprint) {
        footprint.extend(&reading(&self.masks));
        for locations in [&mut footprint.read, &mut footprint.written] {
            locations.retain(|location| matches!(location, Location::Memory(_)));
        }
        let [by_leader, by_all] = &self.touched;
        if footprint.conflicts_with(by_all) || who == Who::All && footprint.conflicts_with(by_leader) {
            self.barrier();
        }
        self.touched[who as usize].extend(&footprint);
    }

    /// Branches on a condition on which all members agree.
    fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let (k, skipped) = (self.k, self.touched.clone());
        k.when(condition, || write(self));
        self.touched.iter_mut().zip(&skipped).for_each(|(touched, skipped)| touched.extend(skipped));
    }

    fn under(&mut self, flag: Flag, write: impl FnOnce(&mut Self)) {
        let outer = self.masks.len();
        self.masks.extend(Some(flag).filter(|flag| flag.is_mask));
        write(self);
        self.masks.truncate(outer);
    }

    /// Whether a flag is set in any lane that takes part. All members get the same answer.
    fn is_set(&mut self, flag: Flag) -> Value {
        let k = self.k;
        self.wait_for(Who::All, reading([&flag]));
        let is_set = k.and(self.takes_part(self.lane), self.arrays.flag(flag, self.lane, 0));
        k.ne(k.compute(Type::I32, Expr::Count(is_set)), 0)
    }

    fn takes_part(&self, lane: Value) -> Value {
        self.masks.iter().fold(true.into(), |all, &mask| self.k.and(all, self.arrays.flag(mask, lane, 0)))
    }

    fn in_lane(&self, mut copier: Copier, lane: Value, block: &Block) {
        self.k.when(self.takes_part(lane), || {
            copier.block(block, &mut |copier, stmt| self.arrays.rewrite(copier, stmt, lane))
        });
    }

    /// Deals the rounds of a loop out to the members, in turn.
    fn spread(&self, index: Temp, count: u32, body: &Block) {
        let (k, Cooperation { lanes, members, .. }) = (self.k, self.cooperation);
        let together = several_lanes::how_many(self.uniformity, self.cooperation, count, body);
        let (shares, work_items) = (count * (lanes / together), lanes * members);
        k.for_each(shares.div_ceil(work_items), |pass| {
            let share = k.add(k.mul(pass, work_items), self.number);
            let is_whole = shares.is_multiple_of(work_items);
            k.when(if is_whole { true.into() } else { k.lt(share, shares) }, || {
                // The clamp changes nothing, but shows the code generator that indices are in range.
                let share = if is_whole { share } else { k.min(share, shares - 1) };
                let mut copier = self.copier.clone();
                copier.stand_for(index, k.div(share, lanes / together));
                match together {
                    1 => self.in_lane(copier, self.lane, body),
                    _ => several_lanes::write(
                        self,
                        copier,
                        k.mul(k.and(share, lanes / together - 1), together),
                        together,
                        body,
                    ),
                }
            });
        });
    }
}

fn reading<'f>(flags: impl IntoIterator<Item = &'f Flag>) -> Footprint {
    Footprint {
        read: flags.into_iter().map(|flag| Location::Memory(flag.array.into())).collect(),
        ..Footprint::default()
    }
}
