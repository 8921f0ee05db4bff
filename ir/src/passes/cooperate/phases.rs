//! Divides a lane program into what its leader does alone and what all members share.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::passes::edit::{free_temps, results, walk_mut, written_vars};
use crate::passes::lanes::is_pure;
use crate::{Array, Block, Builder, Expr, Program, Rounds, Stmt, Temp, Type, Uniformity, Value, Var};

/// A part of a program. No temporary passes from one block to another, but for those that every member computes: those of
/// `Common`, and the index of a `For`.
pub(super) enum Phase {
    /// Defines a value that depends only on constants and on read-only buffers.
    Common(Stmt),
    /// Runs once if such a value is this truth.
    If(Value, bool, Vec<Phase>),
    /// Code for the leader.
    Lead(Block),
    /// A spread loop, for all members.
    Spread {
        index: Temp,
        count: u32,
        body: Block,
    },
    /// Runs once if the flag is set.
    When(Flag, Vec<Phase>),
    /// Runs once, and again for as long as the flag is set at its end.
    Repeat(Flag, Vec<Phase>),
    For {
        index: Temp,
        count: u32,
        phases: Vec<Phase>,
    },
}

/// A condition that the leader has stored where all members can read it.
#[derive(Clone, Copy)]
pub(super) struct Flag {
    pub array: Array,
    /// Whether lanes may differ. All members then go on while any lane does, and leave the other lanes' data alone.
    pub is_mask: bool,
}

/// The phases of a lane program for so many lanes. `b` declares what they need to pass values on.
pub(super) fn divide(b: &Builder, program: &Program, uniformity: &Uniformity, lanes: u32) -> Vec<Phase> {
    let mut divider = Divider { b, program, uniformity, lanes, common: HashSet::new() };
    let mut phases = divider.block(program.body.clone(), None);
    let mut carriers = Carriers::default();
    carriers.find_readers(&phases);
    carriers.connect(&divider, &mut phases, false);
    phases
}

struct Divider<'a> {
    b: &'a Builder,
    program: &'a Program,
    uniformity: &'a Uniformity,
    lanes: u32,
    /// The temporaries of the `Common` phases so far.
    common: HashSet<Value>,
}

fn holds_spread(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For { rounds: Rounds::Spread(_), .. }) || stmt.blocks().flatten().any(holds_spread)
}

impl Divider<'_> {
    /// `ending` is a flag for the leader to set at the end, and its value.
    fn block(&mut self, block: Block, ending: Option<(Flag, Value)>) -> Vec<Phase> {
        let (b, mut phases) = (self.b, Vec::new());
        let set = |flag: Flag, value: Value| Stmt::Store(flag.array.into(), 0u32.into(), value);
        for stmt in block {
            match stmt {
                Stmt::Let(temp, expr)
                    if is_pure(&self.program.buffers, expr)
                        && expr.operands().all(|value| self.is_common(value)) =>
                {
                    self.common.insert(temp.into());
                    let place = phases.len() - usize::from(matches!(phases.last(), Some(Phase::Lead(_))));
                    phases.insert(place, Phase::Common(stmt));
                }
                _ if !holds_spread(&stmt) => lead(&mut phases, [stmt]),
                Stmt::For { index, count, rounds: Rounds::Spread(_), mut body } => {
                    // Only the leader has the variables, so it reads them beforehand.
                    let own = written_vars(&body);
                    walk_mut(&mut body, &mut |stmt| {
                        if let Stmt::Let(_, expr) = stmt
                            && let Expr::Get(var) = *expr
                            && !own.contains(&var)
                        {
                            let (get, value) = b.block(|| b.get(var));
                            lead(&mut phases, get);
                            *expr = Expr::Select(true.into(), value, value);
                        }
                    });
                    phases.push(Phase::Spread { index, count, body });
                }
                Stmt::For { index, count, body, .. } => {
                    phases.push(Phase::For { index, count, phases: self.block(body, None) })
                }
                Stmt::If { condition, then, otherwise } if self.is_common(condition) => {
                    phases.extend(
                        [(true, then), (false, otherwise)]
                            .map(|(truth, arm)| Phase::If(condition, truth, self.block(arm, None))),
                    );
                }
                Stmt::If { condition, then, otherwise } => {
                    let (negation, opposite) = b.block(|| b.not(condition));
                    lead(&mut phases, negation);
                    let arms = [(condition, then), (opposite, otherwise)]
                        .into_iter()
                        .filter(|(_, arm)| !arm.is_empty());
                    let arms: Vec<_> = arms.map(|(truth, arm)| (self.flag(condition), truth, arm)).collect();
                    lead(&mut phases, arms.iter().map(|&(flag, truth, _)| set(flag, truth)));
                    phases.extend(
                        arms.into_iter().map(|(flag, _, arm)| Phase::When(flag, self.block(arm, None))),
                    );
                }
                Stmt::Loop { body, again, .. } => {
                    let flag = self.flag(again);
                    lead(&mut phases, flag.is_mask.then(|| set(flag, true.into())));
                    phases.push(Phase::Repeat(flag, self.block(body, Some((flag, again)))));
                }
                _ => unreachable!("a lane program has no other statement with blocks"),
            }
        }
        lead(&mut phases, ending.map(|(flag, value)| set(flag, value)));
        phases
    }

    fn is_common(&self, value: Value) -> bool {
        value.as_const().is_some() || self.common.contains(&value)
    }

    fn flag(&self, condition: Value) -> Flag {
        Flag {
            array: self.b.array("flag", Type::Bool, 1),
            is_mask: self.lanes > 1 && !self.uniformity.is_uniform(condition),
        }
    }
}

/// Appends statements to the leader's last phase, or starts one.
fn lead(phases: &mut Vec<Phase>, statements: impl IntoIterator<Item = Stmt>) {
    for stmt in statements {
        match phases.last_mut() {
            Some(Phase::Lead(block)) => block.push(stmt),
            _ => phases.push(Phase::Lead(vec![stmt])),
        }
    }
}

/// Takes each temporary to the later phases that read it: to the leader's in a variable, and to all members in an array.
#[derive(Default)]
struct Carriers {
    for_leader: BTreeSet<Temp>,
    for_members: BTreeSet<Temp>,
    vars: HashMap<Temp, Var>,
    arrays: HashMap<Temp, Array>,
}

impl Carriers {
    fn find_readers(&mut self, phases: &[Phase]) {
        for phase in phases {
            match phase {
                Phase::Lead(block) => self.for_leader.extend(free_temps(block, &[])),
                Phase::Spread { body, .. } => self.for_members.extend(free_temps(body, &[])),
                Phase::Common(_) => {}
                Phase::If(.., phases)
                | Phase::When(_, phases)
                | Phase::Repeat(_, phases)
                | Phase::For { phases, .. } => self.find_readers(phases),
            }
        }
    }

    fn connect(&mut self, divider: &Divider, phases: &mut [Phase], is_masked: bool) {
        let b = divider.b;
        for phase in phases {
            match phase {
                Phase::Lead(block) => {
                    let arriving = free_temps(block, &[])
                        .into_iter()
                        .filter_map(|temp| Some(Stmt::Let(temp, Expr::Get(*self.vars.get(&temp)?))));
                    let (arriving, mut leaving): (Block, Block) = (arriving.collect(), Block::new());
                    for &temp in block.iter().flat_map(results) {
                        if self.for_leader.contains(&temp) {
                            let is_uniform = !is_masked && divider.uniformity.is_uniform(temp.into());
                            let var = if is_uniform {
                                b.uniform_var("carried", temp.ty)
                            } else {
                                b.var("carried", temp.ty)
                            };
                            self.vars.insert(temp, var);
                            leaving.push(Stmt::Set(var, temp.into()));
                        }
                        if self.for_members.contains(&temp) {
                            let array = b.array("shared", temp.ty, 1);
                            self.arrays.insert(temp, array);
                            leaving.push(Stmt::Store(array.into(), 0u32.into(), temp.into()));
                        }
                    }
                    block.splice(..0, arriving);
                    block.extend(leaving);
                }
                Phase::Spread { body, .. } => {
                    let load = |temp| {
                        Some(Stmt::Let(temp, Expr::Load((*self.arrays.get(&temp)?).into(), 0u32.into())))
                    };
                    body.splice(..0, free_temps(body, &[]).into_iter().filter_map(load));
                }
                Phase::When(flag, phases) | Phase::Repeat(flag, phases) => {
                    self.connect(divider, phases, is_masked || flag.is_mask)
                }
                Phase::Common(_) => {}
                Phase::If(.., phases) | Phase::For { phases, .. } => self.connect(divider, phases, is_masked),
            }
        }
    }
}
