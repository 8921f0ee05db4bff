//! The *step table*: costly terms of step loops that depend only on the step and the point, such as a collapsing bound.
//!
//! A small kernel computes each such term once for each step, and the simulations read it. The table has a column for
//! each number of each term, and a row for each combination of the swept values that the terms read.

use std::cell::RefCell;

use psyforge_builtins::Vector;
use psyforge_core::expression::{Statement, Term};
use psyforge_core::graph::ComponentId;
use psyforge_ir::{Access, Buffer, Builder, Type, Value, Var};

use super::Context;
use super::abi::buffer;

/// The entries of a table of one row, for each column, and of a table of many rows in all. Sizes are fixed powers of
/// two, so that a mask keeps every index inside.
pub(crate) const MOST_STEPS: usize = 1 << 15;
const MOST_ENTRIES: usize = 1 << 21;

/// One thing that the kernel that fills the table does of a script.
#[derive(Clone, Copy)]
pub(crate) enum Action<'a> {
    Run(&'a Statement),
    Tabulate(&'a Term),
}

/// What is tabulated of one function.
pub(crate) struct Tabulation<'a> {
    pub function: ComponentId,
    /// The state variables that the terms follow from, such as a count of steps. The table holds for a call that starts
    /// with these *clocks* at their initial values.
    pub clocks: Vec<usize>,
    /// The parts of `update` and of `finished_when` that depend only on clocks and parameters.
    pub update: Vec<Action<'a>>,
    pub test: Vec<Action<'a>>,
    pub first_column: usize,
}

impl<'a> Tabulation<'a> {
    /// The tabulated terms, in the order of their columns.
    pub(crate) fn terms(&self) -> impl Iterator<Item = &'a Term> {
        self.update.iter().chain(&self.test).filter_map(|action| match *action {
            Action::Tabulate(term) => Some(term),
            Action::Run(_) => None,
        })
    }

    pub(crate) fn columns(&self) -> usize {
        self.terms().map(|term| term.shape.size()).sum()
    }
}

/// What a model's step table holds.
#[derive(Default)]
pub(crate) struct TablePlan<'a> {
    pub functions: Vec<Tabulation<'a>>,
    pub columns: usize,
    /// The positions, among the swept parameters, of those that the terms read.
    pub keys: Vec<usize>,
}

impl TablePlan<'_> {
    /// The size of the table's buffer, in reals.
    pub(crate) fn entries(&self) -> usize {
        if self.keys.is_empty() { MOST_STEPS * self.columns.next_power_of_two() } else { MOST_ENTRIES }
    }
}

/// The step table of a kernel that reads one.
pub(crate) struct StepTable<'a> {
    pub plan: TablePlan<'a>,
    entries: Buffer,
    rows: Buffer,
    /// The row of the item's current point.
    row: Var,
    /// While a step that reads the table is being written: its function, and the number in each of that function's columns.
    current: RefCell<Option<(ComponentId, Vec<Value>)>>,
}

/// A function's columns in one row.
#[derive(Clone, Copy)]
pub(crate) struct Columns {
    /// The steps in each column. It is 0 if the host has not filled the table, and else a multiple of 4.
    pub steps: Value,
    start: Value,
    count: usize,
}

impl<'a> StepTable<'a> {
    pub(crate) fn declare(b: &Builder, real: Type, plan: TablePlan<'a>) -> StepTable<'a> {
        StepTable {
            entries: b.buffer(buffer::STEP_TABLE, Access::Read, plan.entries() * real.bytes()),
            rows: b.buffer(buffer::TABLE_ROWS, Access::Read, 8),
            row: b.local("table_row", 0u32),
            current: RefCell::default(),
            plan,
        }
    }

    pub(crate) fn of(&self, function: ComponentId) -> Option<&Tabulation<'a>> {
        self.plan.functions.iter().find(|own| own.function == function)
    }

    pub(crate) fn locate(&self, b: &Builder, tabulation: &Tabulation) -> Columns {
        let steps = b.load(self.rows, Type::I32, 0);
        let first = b.add(b.mul(b.get(self.row), self.plan.columns), tabulation.first_column);
        Columns { steps, start: b.mul(first, steps), count: tabulation.columns() }
    }

    /// The numbers of `span` steps from `first` on, by step and column. `span` is 1, 2 or 4, and divides `first`.
    pub(crate) fn read(
        &self,
        b: &Builder,
        real: Type,
        columns: Columns,
        first: Value,
        span: usize,
    ) -> Vec<Vec<Value>> {
        let mut steps = vec![Vec::new(); span];
        for column in 0..columns.count {
            // The mask changes no index. It shows the code generator that the entries can be loaded together.
            let start = b.add(b.add(columns.start, b.mul(columns.steps, column)), first);
            let start = b.and(start, self.plan.entries() - span);
            for (step, numbers) in steps.iter_mut().enumerate() {
                numbers.push(b.load(self.entries, real, b.add(start, step)));
            }
        }
        steps
    }

    /// Writes code in which a function's tabulated terms have these numbers.
    pub(crate) fn with_numbers(&self, function: ComponentId, numbers: &[Value], write: impl FnOnce()) {
        self.current.replace(Some((function, numbers.to_vec())));
        write();
        self.current.take();
    }
}

impl Context<'_> {
    /// Looks up the step table's row for an entry of [`buffer::TABLE_ROWS`].
    pub(crate) fn choose_table_row(&self, point: Value) {
        if let Some(table) = self.step_table.as_ref().filter(|table| !table.plan.keys.is_empty()) {
            self.m.set(table.row, self.m.load(table.rows, Type::I32, self.m.add(point, 1)));
        }
    }

    /// A term's value, if the code being written reads it from the step table.
    pub(crate) fn tabulated(&self, term: &Term) -> Option<Vector> {
        let table = self.step_table.as_ref()?;
        let current = table.current.borrow();
        let (function, numbers) = current.as_ref()?;
        let mut rest = &numbers[..];
        for own in table.of(*function)?.terms() {
            let numbers = rest.split_off(..own.shape.size())?;
            if std::ptr::eq(own, term) {
                return Some(Vector::from_values(numbers.to_vec()));
            }
        }
        None
    }
}
