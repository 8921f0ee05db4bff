//! The polynomials in a pool's features, by which its density may change from row to row.

use super::tree::{Node, Tree};

/// A term is dropped if the earlier terms leave less than this share of it, as when one input mirrors another.
const DEPENDENT: f64 = 1e-5;

/// Terms that are orthonormal over the pool's anchors. The first is 1.
#[derive(Clone)]
pub(super) struct Polynomial {
    /// For each term, its value in each of the pool's rows.
    terms: Vec<Vec<f64>>,
    /// The anchors, as indices among those rows.
    anchors: Vec<usize>,
    /// How many terms there are up to each degree.
    ends: Vec<usize>,
}

impl Polynomial {
    /// The polynomial of degree 1, unless it has more than `most_terms`.
    pub(super) fn linear(tree: &Tree, node: &Node, most_terms: usize) -> Option<Polynomial> {
        let rows = &tree.order[node.positions.clone()];
        let anchors = tree.anchors[tree.anchors_of(node)].iter().map(|anchor| anchor - node.positions.start);
        let constant =
            Polynomial { terms: vec![vec![1.0; rows.len()]], anchors: anchors.collect(), ends: vec![1] };
        let features =
            tree.features.columns.iter().map(|column| rows.iter().map(|&row| column[row]).collect());
        constant.with(features, most_terms)
    }

    /// The polynomial of the next degree, unless it has more than `most_terms` or no new term.
    pub(super) fn raised(&self, most_terms: usize) -> Option<Polynomial> {
        let (linear, highest) = (1..self.ends[1], self.ends[self.degree() - 1]..self.len());
        let pairs = highest.flat_map(|high| linear.clone().map(move |low| (high, low)));
        let products = pairs
            .map(|(high, low)| self.terms[high].iter().zip(&self.terms[low]).map(|(a, b)| a * b).collect());
        self.clone().with(products, most_terms).filter(|raised| raised.len() > self.len())
    }

    /// Adds a degree, by Gram and Schmidt's method.
    fn with(mut self, candidates: impl Iterator<Item = Vec<f64>>, most_terms: usize) -> Option<Polynomial> {
        for mut candidate in candidates {
            let size = self.product(&candidate, &candidate).sqrt();
            for term in &self.terms {
                let shared = self.product(&candidate, term);
                candidate.iter_mut().zip(term).for_each(|(own, other)| *own -= shared * other);
            }
            let left = self.product(&candidate, &candidate).sqrt();
            if left > DEPENDENT * size {
                if self.len() >= most_terms {
                    return None;
                }
                self.terms.push(candidate.into_iter().map(|value| value / left).collect());
            }
        }
        self.ends.push(self.len());
        Some(self)
    }

    fn product(&self, a: &[f64], b: &[f64]) -> f64 {
        self.anchors.iter().map(|&row| a[row] * b[row]).sum::<f64>() / self.anchors.len() as f64
    }

    pub(super) fn degree(&self) -> usize {
        self.ends.len() - 1
    }

    /// The number of terms.
    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    /// The terms in one of the pool's rows.
    pub(super) fn at(&self, row: usize) -> impl Iterator<Item = f64> {
        self.terms.iter().map(move |term| term[row])
    }

    /// The terms, by anchor.
    pub(super) fn at_anchors(&self) -> Vec<f64> {
        self.anchors.iter().flat_map(|&row| self.at(row)).collect()
    }
}
