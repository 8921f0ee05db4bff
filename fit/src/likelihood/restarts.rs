//! Where a model that carries state from trial to trial starts afresh.

use std::collections::HashSet;

use psyforge_formats::Table;
use psyforge_runtime::Result;

use crate::formula::Formulas;
use crate::{Problem, refuse};

/// The columns at each change of which the model starts afresh.
#[derive(Clone, Debug)]
pub(super) struct Restarts(Vec<String>);

impl Restarts {
    /// The problem's own column and, so that no participant inherits the state of another, those of a grouping whose
    /// levels come one after another.
    pub(super) fn new(
        problem: &Problem,
        formulas: &Formulas,
        (table, rows): (&Table, &[usize]),
        carries_state: bool,
    ) -> Result<Restarts> {
        let stated = Restarts(problem.restart.iter().cloned().collect());
        let mut in_runs = Vec::new();
        for group in formulas.group_terms() {
            let grouping = Restarts(group.columns.clone());
            let (starts, levels) = (grouping.starts(table, rows)?, grouping.levels(table, rows)?);
            // An item that is shown once is no participant.
            if starts.len() == levels.iter().collect::<HashSet<_>>().len() && 2 * starts.len() <= rows.len() {
                in_runs.push((starts, grouping));
            }
        }
        in_runs.sort_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
        in_runs.dedup_by(|a, b| a.0 == b.0);
        let advice = "sort the rows by participant, and name the column at whose changes it starts afresh (`restart`, `--restart`)";
        match (&in_runs[..], &problem.restart) {
            ([(_, only)], None) => Ok(only.clone()),
            (_, None) if carries_state && formulas.group_terms().next().is_some() => refuse(format!(
                "the model carries state from trial to trial, and it is not clear whose trials follow each other; {advice}"
            )),
            ([(starts, coarsest), ..], Some(_))
                if carries_state
                    && stated
                        .starts(table, rows)?
                        .iter()
                        .any(|start| starts.binary_search(start).is_err()) =>
            {
                Ok(Restarts([&stated.0[..], &coarsest.0].concat()))
            }
            _ => Ok(stated),
        }
    }

    /// For each row, the index of its level in each column.
    fn levels(&self, table: &Table, rows: &[usize]) -> Result<Vec<Vec<usize>>> {
        let columns =
            self.0.iter().map(|name| Ok(table.column(name)?.levels(rows)?.1)).collect::<Result<Vec<_>>>()?;
        Ok((0..rows.len()).map(|trial| columns.iter().map(|levels| levels[trial]).collect()).collect())
    }

    /// The position among some rows at which each sequence starts.
    pub(super) fn starts(&self, table: &Table, rows: &[usize]) -> Result<Vec<usize>> {
        let levels = self.levels(table, rows)?;
        Ok((0..rows.len()).filter(|&trial| trial == 0 || levels[trial] != levels[trial - 1]).collect())
    }
}
