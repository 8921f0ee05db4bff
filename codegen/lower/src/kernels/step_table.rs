//! The kernel that fills a step table.

use psyforge_core::graph::{Graph, ParameterTarget};
use psyforge_ir::{Access, Builder, Program, Type};

use crate::components::declare_state;
use crate::components::expression::Stateful;
use crate::storage::abi::buffer;
use crate::storage::step_table::{MOST_STEPS, TablePlan};
use crate::storage::{Context, Tag};
use crate::{LowerError, Options};

/// Fills the table from which a kernel's step loops read terms that depend only on the step and the point.
///
/// Its items are blocks of steps, row after row. It writes [`buffer::STEP_TABLE`] from [`buffer::TABLE_ROWS`] and
/// [`buffer::TABLE_VALUES`]. A host may leave the table empty or make it short, which changes no result.
#[derive(Clone, Debug)]
pub struct StepTableKernel {
    /// The code.
    pub program: Program,
    /// The numbers that are tabulated for each step of a row.
    pub columns: usize,
    /// The size that the table's buffer must have, in reals.
    pub entries: usize,
    /// The positions of the swept parameters that the table depends on. Points that agree in these can share a row.
    pub keys: Vec<usize>,
}

impl StepTableKernel {
    /// The steps that one item fills. A column's length is a multiple of this.
    pub const BLOCK: usize = 256;
    /// The most steps in a column.
    pub const MOST_STEPS: usize = MOST_STEPS;

    pub(super) fn new(
        graph: &Graph,
        options: &Options,
        swept: &[ParameterTarget],
        plan: &TablePlan,
    ) -> Result<Self, LowerError> {
        let b = Builder::new(&format!("{} step table", graph.top().name));
        let cx = Context::new(&b, graph, options, swept, declare_state);
        let (m, table) = (cx.m, b.buffer(buffer::STEP_TABLE, Access::Write, 0));
        let steps = m.load(b.buffer(buffer::TABLE_ROWS, Access::Read, 8), Type::I32, 0);
        let (row, block) = m.div_rem(m.item(), m.div(steps, Self::BLOCK));
        let values = b.buffer(buffer::TABLE_VALUES, Access::Read, 0);
        let value = |position| m.load(values, m.real(), m.add(m.mul(row, swept.len()), position));
        m.set(cx.status.code, 0);
        cx.sweep_to(swept, &(0..swept.len()).map(value).collect::<Vec<_>>());

        for tabulation in &plan.functions {
            let Some(function) = Stateful::at(cx.site(tabulation.function, Tag::Execute)) else { continue };
            function.reset();
            // A clock may be a running sum, whose rounding only the same additions reproduce.
            let skipped = m.local("blocks_skipped", 0u32);
            m.when(m.ne(block, 0), || {
                m.repeat_long(|| {
                    m.for_each(Self::BLOCK as u32, |_| _ = function.step_clocks(tabulation));
                    m.update(skipped, |skipped| m.add(skipped, 1));
                    m.ne(m.get(skipped), block)
                })
            });
            let first_column = m.add(m.mul(row, plan.columns), tabulation.first_column);
            m.for_each(Self::BLOCK as u32, |within| {
                let step = m.add(m.mul(block, Self::BLOCK), within);
                for (column, number) in function.step_clocks(tabulation).into_iter().enumerate() {
                    m.store(table, m.add(m.mul(m.add(first_column, column), steps), step), number);
                }
            });
        }
        cx.finish()?;
        Ok(StepTableKernel {
            program: b.finish(),
            columns: plan.columns,
            entries: plan.entries(),
            keys: plan.keys.clone(),
        })
    }
}
