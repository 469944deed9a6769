//! Trained trees, each with a value for every class in each leaf.

use crate::kernels::{self, LANES};

/// The most levels that a tree has.
const MAX_DEPTH: usize = 12;

/// Complete binary trees of one depth, one after another. In a tree, the children of node `i` are `2i + 1` and `2i + 2`.
#[derive(Clone, Debug)]
pub struct Forest {
    /// The levels of nodes above the leaves.
    pub depth: usize,
    /// The column that each node asks about.
    pub columns: Vec<u32>,
    /// A value above its node's threshold goes to the second child.
    pub thresholds: Vec<f32>,
    /// What each leaf adds to each class's logit.
    pub leaves: Vec<f32>,
}

impl Forest {
    pub(super) fn empty(depth: usize) -> Self {
        Self { depth, columns: Vec::new(), thresholds: Vec::new(), leaves: Vec::new() }
    }

    /// The nodes in a tree, without its leaves.
    pub fn nodes(&self) -> usize {
        (1 << self.depth) - 1
    }

    /// The number of trees.
    pub fn trees(&self) -> usize {
        self.columns.len() / self.nodes()
    }

    pub(super) fn fits(&self, width: usize, classes: usize) -> bool {
        (1..=MAX_DEPTH).contains(&self.depth)
            && self.trees() > 0
            && self.columns.len() == self.trees() * self.nodes()
            && self.thresholds.len() == self.columns.len()
            && self.leaves.len() == (self.trees() << self.depth) * classes
            && self.columns.iter().all(|&column| (column as usize) < width)
    }

    /// Adds the leaves that each of some dense `rows` reaches to its `logits`.
    pub(super) fn add_logits(&self, rows: &[f32], width: usize, logits: &mut [f32]) {
        let nodes = self.nodes();
        let classes = logits.len() / (rows.len() / width);
        let mut places = vec![0; rows.len() / width];
        let trees = self.columns.chunks(nodes).zip(self.thresholds.chunks(nodes));
        for ((columns, thresholds), leaves) in trees.zip(self.leaves.chunks(classes << self.depth)) {
            descend(rows, width, columns, thresholds, &mut places);
            add_leaves(leaves, classes, &places, logits);
        }
    }
}

/// Finds the leaf of each of the `rows` in one tree. They all take a step before any takes the next, so that none waits
/// for another.
pub(super) fn descend<T: PartialOrd>(rows: &[T], width: usize, columns: &[u32], thresholds: &[T], places: &mut [u32]) {
    places.fill(0);
    for level in 0..(columns.len() + 1).ilog2() {
        let first = (1 << level) - 1;
        let columns = &columns[first..][..=first];
        let thresholds = &thresholds[first..][..=first];
        for (x, place) in rows.chunks_exact(width).zip(&mut *places) {
            let node = *place as usize;
            *place = 2 * *place + u32::from(x[columns[node] as usize] > thresholds[node]);
        }
    }
}

/// Adds to each row of `logits` the leaf at its place.
pub(super) fn add_leaves(leaves: &[f32], classes: usize, places: &[u32], logits: &mut [f32]) {
    for (logits, &place) in logits.chunks_exact_mut(classes).zip(places) {
        add_values(&leaves[place as usize * classes..][..classes], logits);
    }
}

/// `sums += values`. For a few, the call of a kernel would cost more than the sums.
#[inline(always)]
pub(super) fn add_values(values: &[f32], sums: &mut [f32]) {
    if values.len() < 2 * LANES {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    } else {
        kernels::add(values, 1.0, sums);
    }
}
