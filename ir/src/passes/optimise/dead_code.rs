//! The backward half of simplification: keeps only what an effect depends on.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::passes::edit::{blocks_mut, for_each_use, rename_arrays, rename_vars, results, walk_mut};
use crate::passes::liveness::Liveness;
use crate::{Array, Block, Expr, Location, Memory, Program, Stmt, Stream, Value, Var};

/// Removes dead statements, and then unused declarations, from a program without calls.
pub(in crate::passes) fn remove_dead_code(program: &mut Program) {
    let marks = Graph::of(program).mark();
    prune(&mut program.body, &marks, &mut 0);

    let mut vars = Compaction::of(std::mem::take(&mut program.vars));
    rename_vars(&mut program.body, |var| Var(vars.keep(var.0)));
    let mut arrays = Compaction::of(std::mem::take(&mut program.arrays));
    rename_arrays(&mut program.body, |array| Array(arrays.keep(array.0)));
    let mut streams = Compaction::of(std::mem::take(&mut program.streams));
    if !streams.old.is_empty() {
        walk_mut(&mut program.body, &mut |stmt| {
            if let Stmt::Let(_, Expr::Draw(stream, _)) = stmt {
                *stream = Stream(streams.keep(stream.0));
            }
        });
    }
    for location in streams.kept.iter_mut().flat_map(|stream| &mut stream.state) {
        match location {
            Location::Var(var) => *var = Var(vars.keep(var.0)),
            Location::Memory(Memory::Array(array)) => *array = Array(arrays.keep(array.0)),
            Location::Memory(Memory::Buffer(_)) => {}
        }
    }
    (program.vars, program.arrays, program.streams) = (vars.kept, arrays.kept, streams.kept);
}

/// Something that is either needed or dead. Statements are numbered with outer ones first.
#[derive(Clone, Copy)]
enum Node {
    Stmt(usize),
    Temp(u32),
    Location(Location),
}

/// What each node needs if it is itself needed.
struct Graph<'p> {
    program: &'p Program,
    liveness: Liveness<'p>,
    /// What draws read, which `liveness` does not see.
    stream_state: FxHashSet<Location>,
    /// Each statement, and the one around it.
    statements: Vec<(&'p Stmt, Option<usize>)>,
    /// What defines each temporary, unless it is an index.
    temps: Vec<Option<Node>>,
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
            program,
            liveness: Liveness::of(program),
            stream_state: program.streams.iter().flat_map(|stream| &stream.state).copied().collect(),
            statements: Vec::new(),
            temps: vec![None; program.temps as usize],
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
            results(stmt).iter().for_each(|temp| self.temps[temp.id as usize] = Some(node));
            self.program.for_each_written(stmt, |location| match location {
                Location::Var(_)
                    if self.liveness.is_unread(stmt) && !self.stream_state.contains(&location) => {}
                Location::Var(var) => self.vars[var.0 as usize].push(node),
                Location::Memory(Memory::Array(array)) => self.arrays[array.0 as usize].push(node),
                Location::Memory(Memory::Buffer(_)) => self.effects.push(node),
            });
            match stmt {
                Stmt::Loop { long: true, .. } | Stmt::Print(..) => self.effects.push(node),
                Stmt::Map(map) => {
                    for &(value, seen) in &map.yields {
                        if let Value::Temp(temp) = value {
                            self.temps[seen.id as usize] = Some(Node::Temp(temp.id));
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
                    pending.extend(self.temps[id as usize].take());
                }
                Node::Location(Location::Var(var)) => pending.append(&mut self.vars[var.0 as usize]),
                Node::Location(Location::Memory(Memory::Array(array))) => {
                    pending.append(&mut self.arrays[array.0 as usize])
                }
                Node::Location(Location::Memory(Memory::Buffer(_))) => {}
                Node::Stmt(number) if marks.statements[number] => {}
                Node::Stmt(number) => {
                    marks.statements[number] = true;
                    let (stmt, parent) = self.statements[number];
                    pending.extend(parent.map(Node::Stmt));
                    self.program.for_each_read(stmt, |location| pending.push(Node::Location(location)));
                    // Each yield of a map is needed or dead on its own.
                    if !matches!(stmt, Stmt::Map(_)) {
                        for_each_use(stmt, |temp| pending.push(Node::Temp(temp.id)));
                    }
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
    numbers: FxHashMap<u32, u32>,
}

impl<T: Clone> Compaction<T> {
    fn of(old: Vec<T>) -> Compaction<T> {
        Compaction { old, kept: Vec::new(), numbers: FxHashMap::default() }
    }

    fn keep(&mut self, number: u32) -> u32 {
        *self.numbers.entry(number).or_insert_with(|| {
            self.kept.push(self.old[number as usize].clone());
            self.kept.len() as u32 - 1
        })
    }
}
