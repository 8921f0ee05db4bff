//! The backward half of simplification: keeps only what an effect depends on.

use std::collections::HashMap;

use super::edit::{blocks_mut, for_each_use, rename_arrays, rename_vars};
use super::liveness::Liveness;
use crate::{Array, Block, Expr, Memory, Program, Stmt, Value, Var};

/// Removes dead statements, and then unused declarations, from a program without calls.
pub(super) fn sweep(program: &mut Program) {
    let marks = Graph::of(program).mark();
    prune(&mut program.body, &marks, &mut 0);

    let mut vars = Compaction::of(std::mem::take(&mut program.vars));
    rename_vars(&mut program.body, |var| Var(vars.keep(var.0)));
    program.vars = vars.kept;
    let mut arrays = Compaction::of(std::mem::take(&mut program.arrays));
    rename_arrays(&mut program.body, |array| Array(arrays.keep(array.0)));
    program.arrays = arrays.kept;
}

/// Something that is either needed or dead. Statements are numbered with outer ones first.
#[derive(Clone, Copy)]
enum Node {
    Stmt(usize),
    Temp(u32),
    Var(Var),
    Array(Array),
}

/// What each node needs if it is itself needed.
struct Graph<'p> {
    liveness: Liveness<'p>,
    /// Each statement, and the one around it.
    statements: Vec<(&'p Stmt, Option<usize>)>,
    temps: Vec<Vec<Node>>,
    vars: Vec<Vec<Node>>,
    arrays: Vec<Vec<Node>>,
    effects: Vec<Node>,
}

struct Marks {
    statements: Vec<bool>,
    temps: Vec<bool>,
}

impl<'p> Graph<'p> {
    fn of(program: &'p Program) -> Graph<'p> {
        let mut graph = Graph {
            liveness: Liveness::of(program),
            statements: Vec::new(),
            temps: vec![Vec::new(); program.temps as usize],
            vars: vec![Vec::new(); program.vars.len()],
            arrays: vec![Vec::new(); program.arrays.len()],
            effects: Vec::new(),
        };
        graph.add(&program.body, None);
        graph
    }

    fn add(&mut self, block: &'p Block, parent: Option<usize>) {
        for stmt in block {
            let number = self.statements.len();
            let node = Node::Stmt(number);
            self.statements.push((stmt, parent));
            match stmt {
                Stmt::Let(_, Expr::Increment(..))
                | Stmt::Store(Memory::Buffer(_), ..)
                | Stmt::Loop { long: true, .. }
                | Stmt::Print(..) => self.effects.push(node),
                Stmt::Let(temp, _) => self.temps[temp.id as usize].push(node),
                Stmt::Set(var, _) if !self.liveness.is_unread(stmt) => self.vars[var.0 as usize].push(node),
                Stmt::Store(Memory::Array(array), ..) => self.arrays[array.0 as usize].push(node),
                Stmt::Map(map) => {
                    for &(value, seen) in &map.yields {
                        if let Value::Temp(temp) = value {
                            self.temps[seen.id as usize].push(Node::Temp(temp.id));
                        }
                    }
                }
                _ => {}
            }
            stmt.blocks().for_each(|inner| self.add(inner, Some(number)));
        }
    }

    fn mark(mut self) -> Marks {
        let mut marks =
            Marks { statements: vec![false; self.statements.len()], temps: vec![false; self.temps.len()] };
        let mut pending = self.effects;
        while let Some(node) = pending.pop() {
            match node {
                Node::Temp(id) => {
                    marks.temps[id as usize] = true;
                    pending.append(&mut self.temps[id as usize]);
                }
                Node::Var(var) => pending.append(&mut self.vars[var.0 as usize]),
                Node::Array(array) => pending.append(&mut self.arrays[array.0 as usize]),
                Node::Stmt(number) if marks.statements[number] => {}
                Node::Stmt(number) => {
                    marks.statements[number] = true;
                    let (stmt, parent) = self.statements[number];
                    pending.extend(parent.map(Node::Stmt));
                    match *stmt {
                        Stmt::Let(_, Expr::Get(var)) => pending.push(Node::Var(var)),
                        Stmt::Let(_, Expr::Load(Memory::Array(array), _)) => pending.push(Node::Array(array)),
                        // Each yield is needed or dead on its own.
                        Stmt::Map(_) => continue,
                        _ => {}
                    }
                    for_each_use(stmt, |temp| pending.push(Node::Temp(temp.id)));
                }
            }
        }
        marks
    }
}

fn prune(block: &mut Block, marks: &Marks, next_number: &mut usize) {
    block.retain_mut(|stmt| {
        let needed = marks.statements[*next_number];
        *next_number += 1;
        blocks_mut(stmt).for_each(|inner| prune(inner, marks, next_number));
        if let Stmt::Map(map) = stmt {
            map.yields.retain(|(_, seen)| marks.temps[seen.id as usize]);
        }
        needed || matches!(stmt, Stmt::Origin(_))
    });
    // Of several origins in a row, only the last says anything.
    block.dedup_by(|later, earlier| {
        let both = matches!((&later, &earlier), (Stmt::Origin(_), Stmt::Origin(_)));
        if both {
            std::mem::swap(later, earlier);
        }
        both
    });
}

/// Renumbers declarations in the order of their first use.
struct Compaction<T> {
    old: Vec<T>,
    kept: Vec<T>,
    numbers: HashMap<u32, u32>,
}

impl<T: Clone> Compaction<T> {
    fn of(old: Vec<T>) -> Compaction<T> {
        Compaction { old, kept: Vec::new(), numbers: HashMap::new() }
    }

    fn keep(&mut self, number: u32) -> u32 {
        *self.numbers.entry(number).or_insert_with(|| {
            self.kept.push(self.old[number as usize].clone());
            self.kept.len() as u32 - 1
        })
    }
}
