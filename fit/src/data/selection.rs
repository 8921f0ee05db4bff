//! Which rows of a table count: what its filters keep, what its masks hide, and what they leave out.

use psyforge_formats::{Clause, Condition, Table};
use psyforge_runtime::Result;

use crate::Problem;
use crate::problem::parse;

/// What a problem's conditions make of a table.
pub(crate) struct Selection {
    pub filters: Vec<Condition>,
    pub masks: Vec<Condition>,
    /// The rows that the filters keep.
    pub rows: Vec<usize>,
    /// For each row of the table, whether a mask holds in it.
    pub is_masked: Vec<bool>,
    /// For each row of the table, whether `no_response` holds in it.
    pub is_miss: Vec<bool>,
    /// The rows that the filters drop only for their choice or their time.
    pub cut: Vec<usize>,
    /// For each other comparison of a filter, and each other mask: its columns, and the rows that it alone leaves out.
    pub left_out: Vec<(String, Vec<usize>)>,
}

/// Whether a comparison reads the column of a response.
pub(crate) fn reads(table: &Table, clause: &Clause, response: &Option<(String, String)>) -> bool {
    let name = |column: &str| table.column(column).ok().map(|column| column.name());
    response.as_ref().is_some_and(|(_, column)| name(column) == name(clause.column()))
}

pub(crate) fn reads_response(problem: &Problem, table: &Table, clause: &Clause) -> bool {
    reads(table, clause, &problem.rt) || reads(table, clause, &problem.choice)
}

impl Selection {
    pub(crate) fn new(problem: &Problem, table: &Table, warnings: &mut Vec<String>) -> Result<Selection> {
        let (filters, masks) = (parse(&problem.filters)?, parse(&problem.masks)?);
        let rows = filter(table, filters.iter().zip(&problem.filters), warnings)?;
        for condition in filters.iter().chain(&masks) {
            let absent = condition.absent_value(table);
            warnings.extend(
                absent.map(|(column, value)| format!("no row has the value `{value}` in `{column}`")),
            );
        }
        let none = vec![false; table.rows()];
        let mut selection = Selection {
            filters,
            masks,
            rows,
            is_masked: none.clone(),
            is_miss: none,
            cut: Vec::new(),
            left_out: Vec::new(),
        };
        selection.sort_dropped_rows(problem, table);

        for (mask, text) in selection.masks.iter().zip(&problem.masks) {
            let rows = holding(mask, table, &selection.rows)?;
            rows.iter().for_each(|&row| selection.is_masked[row] = true);
            warnings.extend(rows.is_empty().then(|| format!("the mask `{text}` holds in no row")));
            if !mask.clauses().iter().any(|clause| reads_response(problem, table, clause)) {
                selection.left_out.push((mask.columns().collect::<Vec<_>>().join(", "), rows));
            }
        }
        for condition in problem.misses()? {
            let dropped = selection.left_out.iter().flat_map(|(_, rows)| rows).chain(&selection.cut).copied();
            // A row that is left out may hold anything.
            let dropped = holding(&condition, table, &dropped.collect::<Vec<_>>()).unwrap_or_default();
            let kept = holding(&condition, table, &selection.rows)?;
            kept.into_iter().chain(dropped).for_each(|row| selection.is_miss[row] = true);
        }
        Ok(selection)
    }

    /// Fills `cut` and `left_out`. A cell that cannot be compared fails its comparison.
    fn sort_dropped_rows(&mut self, problem: &Problem, table: &Table) {
        let dropped: Vec<usize> =
            (0..table.rows()).filter(|row| self.rows.binary_search(row).is_err()).collect();
        // For each of those, the comparisons of other columns than the responses' that it fails.
        let mut failures = vec![Vec::new(); dropped.len()];
        let clauses = self.filters.iter().flat_map(Condition::clauses);
        for (index, clause) in clauses.filter(|clause| !reads_response(problem, table, clause)).enumerate() {
            let verdicts = clause.test(table, &dropped).unwrap_or_default();
            for (position, failures) in failures.iter_mut().enumerate() {
                failures.extend((verdicts.get(position) != Some(&Ok(Some(true)))).then_some(index));
            }
            self.left_out.push((clause.column().into(), Vec::new()));
        }
        for (row, failures) in dropped.into_iter().zip(failures) {
            match failures[..] {
                [] => self.cut.push(row),
                [only] => self.left_out[only].1.push(row),
                _ => {}
            }
        }
    }
}

/// Each filter is tested only in the rows that those before it keep.
fn filter<'c>(
    table: &Table,
    filters: impl Iterator<Item = (&'c Condition, &'c String)>,
    warnings: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let mut rows: Vec<usize> = (0..table.rows()).collect();
    if rows.is_empty() {
        return Err(table.error("the table has no rows of trials").into());
    }
    for (filter, text) in filters {
        let verdicts = filter.test(table, &rows)?;
        let open = verdicts.iter().filter(|verdict| verdict.is_none()).count();
        warnings.extend(
            (open > 0).then(|| format!("rows that `{text}` drops because a value is missing: {open}")),
        );
        rows = passing(&rows, verdicts);
        if rows.is_empty() {
            return Err(table.error(format!("no row is left in which `{text}`")).into());
        }
    }
    Ok(rows)
}

fn holding(condition: &Condition, table: &Table, rows: &[usize]) -> Result<Vec<usize>> {
    Ok(passing(rows, condition.test(table, rows)?))
}

fn passing(rows: &[usize], verdicts: Vec<Option<bool>>) -> Vec<usize> {
    rows.iter().zip(verdicts).filter(|(_, verdict)| *verdict == Some(true)).map(|(&row, _)| row).collect()
}
