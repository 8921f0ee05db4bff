//! Sorts an experiment's rows into a tree in which neighbours have similar inputs and parameter values.

use std::collections::BinaryHeap;
use std::ops::Range;

use psyforge_runtime::trials::Experiment;

/// The inputs and parameter values that differ between rows, each scaled to a variance of 1.
pub(crate) struct Features {
    /// For each feature, its value in each row.
    pub columns: Vec<Vec<f64>>,
}

impl Features {
    /// `values` has the varied parameters of one point, by row.
    pub(crate) fn new(experiment: &Experiment, values: &[f64]) -> Features {
        let rows = experiment.rows();
        let columns_of = |numbers: &[f64]| -> Vec<Vec<f64>> {
            let width = numbers.len() / rows;
            let column = |index: usize| numbers.iter().skip(index).step_by(width).copied();
            let differs = |index: &usize| column(*index).any(|number| number != numbers[*index]);
            (0..width).filter(differs).map(|index| column(index).collect()).collect()
        };
        let mut columns = [columns_of(&experiment.inputs()), columns_of(values)].concat();
        for column in &mut columns {
            let (mean, spread) = crate::moments(column);
            column.iter_mut().for_each(|number| *number = (*number - mean) / spread);
        }
        columns.retain(|column| column.iter().all(|number| number.is_finite()));
        Features { columns }
    }

    /// The best cut of some rows at the mean of a feature: the sum of squares that it explains, the feature and the mean.
    /// A feature of two values, such as a condition, beats a covariate, so pools follow the design where it has one.
    fn best_cut(&self, rows: &[usize]) -> Option<(f64, usize, f64)> {
        let cuts = self.columns.iter().enumerate().filter_map(|(feature, column)| {
            let count = rows.len() as f64;
            let mean = rows.iter().map(|&row| column[row]).sum::<f64>() / count;
            let above = rows.iter().map(|&row| column[row] - mean).filter(|excess| *excess > 0.0);
            let (upper, excess) = above.fold((0.0, 0.0), |(upper, sum), excess| (upper + 1.0, sum + excess));
            (upper > 0.0 && upper < count)
                .then(|| (excess * excess * count / (upper * (count - upper)), feature, mean))
        });
        cuts.max_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn nearest_to_mean(&self, rows: &[usize]) -> usize {
        let mean = |column: &Vec<f64>| rows.iter().map(|&row| column[row]).sum::<f64>() / rows.len() as f64;
        let means: Vec<f64> = self.columns.iter().map(mean).collect();
        let distance = |row: usize| -> f64 {
            self.columns.iter().zip(&means).map(|(column, mean)| (column[row] - mean).powi(2)).sum()
        };
        let distances = rows.iter().map(|&row| (distance(row), row));
        distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, row)| row)
    }
}

/// Some neighbouring rows.
#[derive(Clone)]
pub(super) struct Node {
    /// Their positions in [`Tree::order`].
    pub positions: Range<usize>,
    /// The indices of its halves, unless it is a leaf.
    pub halves: Option<[usize; 2]>,
}

/// Each leaf has one row that is simulated, its *anchor*.
pub(super) struct Tree {
    pub features: Features,
    /// The rows, so that those of each node are consecutive.
    pub order: Vec<usize>,
    pub nodes: Vec<Node>,
    /// The anchors' positions in `order`, rising.
    pub anchors: Vec<usize>,
    /// Whether rows may share a pool. If not, each row is a node of its own, and there is no other node.
    pub pools: bool,
}

impl Tree {
    /// Halves the node with the most spread until there are `most_leaves`, or until the rows of each leaf are alike.
    pub(super) fn new(features: Features, rows: usize, most_leaves: usize) -> Tree {
        let (mut order, mut nodes) =
            ((0..rows).collect::<Vec<_>>(), vec![Node { positions: 0..rows, halves: None }]);
        // The bits of a positive number sort as the number does.
        let entry = |rows: &[usize], node: usize| {
            features
                .best_cut(rows)
                .map(|(gain, feature, mean)| (gain.to_bits(), node, feature, mean.to_bits()))
        };
        let mut queue: BinaryHeap<_> = entry(&order, 0).into_iter().collect();
        for _ in 1..most_leaves {
            let Some((_, node, feature, mean)) = queue.pop() else { break };
            let positions = nodes[node].positions.clone();
            let (lower, upper): (Vec<usize>, Vec<usize>) = order[positions.clone()]
                .iter()
                .partition(|&&row| features.columns[feature][row] - f64::from_bits(mean) <= 0.0);
            let middle = positions.start + lower.len();
            nodes[node].halves = Some([nodes.len(), nodes.len() + 1]);
            for (rows, positions) in [(lower, positions.start..middle), (upper, middle..positions.end)] {
                queue.extend(entry(&rows, nodes.len()));
                order[positions.clone()].copy_from_slice(&rows);
                nodes.push(Node { positions, halves: None });
            }
        }
        let anchor = |leaf: &Node| {
            let rows = &order[leaf.positions.clone()];
            let nearest = features.nearest_to_mean(rows);
            leaf.positions.start + rows.iter().position(|&row| row == nearest).unwrap_or(0)
        };
        let mut anchors: Vec<usize> = nodes.iter().filter(|node| node.halves.is_none()).map(anchor).collect();
        anchors.sort_unstable();
        Tree { features, order, nodes, anchors, pools: true }
    }

    /// For the rows of a sequence, which differ in a state that no feature shows.
    pub(super) fn without_pools(rows: usize) -> Tree {
        Tree {
            features: Features { columns: Vec::new() },
            order: (0..rows).collect(),
            nodes: (0..rows).map(|row| Node { positions: row..row + 1, halves: None }).collect(),
            anchors: (0..rows).collect(),
            pools: false,
        }
    }

    /// The indices in [`anchors`](Self::anchors) of those of a node.
    pub(super) fn anchors_of(&self, node: &Node) -> Range<usize> {
        let before = |position: usize| self.anchors.partition_point(|&anchor| anchor < position);
        before(node.positions.start)..before(node.positions.end)
    }
}
