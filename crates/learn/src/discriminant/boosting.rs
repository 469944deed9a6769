//! Stochastic gradient boosting of the softmax's log loss (Friedman, 2002), with Newton's step in the leaves. One tree
//! serves all classes, and its splits are judged by a random projection of their gradients (Iosipoi and Vakhrushev,
//! "SketchBoost", 2022).

use super::bins::Bins;
use super::forest::{Forest, add_leaves, add_values, descend};
use super::growth::{Growth, NO_SPLIT, Nodes, SKETCH, Sums};
use super::sample::Sample;
use super::softmax::to_probabilities;
use crate::group_means::MIN_GROUP_ROWS;
use crate::{Monitor, Result, Rows, SortByFloat};
use rayon::prelude::*;

/// The rows that pass through a tree together.
const ROWS_TOGETHER: usize = 512;
/// Fewer blocks of those are not worth handing to another thread.
const BLOCKS_PER_THREAD: usize = 16;

/// A tree has this many levels, and one more for each of these sizes that the sample reaches.
const MIN_DEPTH: usize = 6;
const ROWS_FOR_DEPTH: [usize; 2] = [10_000, 100_000];
/// A tree sees this share of the rows, and at most so many.
const SHARE_OF_ROWS: f64 = 0.7;
const MAX_ROWS: usize = 100_000;
/// It sees so many of the columns, or one in so many if that is more. Half are drawn, and half have gained most so far.
const COLUMNS: usize = 64;
const WIDE_COLUMNS_ONE_IN: usize = 4;
const TREES_TO_JUDGE_COLUMNS: usize = 100;
/// A leaf has the weight of so many rows; in a small table that of a share of them, but never of a single row.
const LEAF_ROWS: f32 = 15.0;
const LEAF_SHARE: f32 = 0.05;
/// The share of Newton's step that is taken, the ridge on that step, and its limit.
const LEARNING_RATE: f32 = 0.1;
const LEAF_RIDGE: f32 = 1.0;
const MAX_STEP: f32 = 8.0;

/// Binned rows, and their logits so far.
struct Followed {
    bins: Vec<u8>,
    logits: Vec<f32>,
}

/// A forest that is being grown.
pub(super) struct Booster<'a> {
    sample: &'a Sample<'a>,
    bins: &'a Bins,
    training: Followed,
    held_out: Followed,
    rng: fastrand::Rng,
    forest: Forest,
    /// What each node's split gained.
    gains: Vec<f32>,
}

impl<'a> Booster<'a> {
    /// The trees' logits are added to the log priors.
    pub fn new(sample: &'a Sample<'a>, bins: &'a Bins, held_out: &dyn Rows, log_priors: &[f32], seed: u64) -> Self {
        let follow = |rows: &dyn Rows| Followed { bins: bins.of_rows(rows), logits: log_priors.repeat(rows.len()) };
        Self {
            sample,
            bins,
            training: follow(&sample.rows),
            held_out: follow(held_out),
            rng: fastrand::Rng::with_seed(seed),
            forest: Forest::empty(MIN_DEPTH + ROWS_FOR_DEPTH.partition_point(|&rows| rows <= sample.len())),
            gains: Vec::new(),
        }
    }

    /// The values in one tree's leaves.
    pub fn values_per_tree(&self) -> usize {
        self.sample.classes << self.forest.depth
    }

    pub fn held_out_logits(&self) -> &[f32] {
        &self.held_out.logits
    }

    /// What the splits on each column gained in the first so many `trees`.
    pub fn gains(&self, trees: usize) -> Vec<f32> {
        let mut gains = vec![0.0; self.bins.width()];
        for (&column, gain) in self.forest.columns.iter().zip(&self.gains).take(trees * self.forest.nodes()) {
            gains[column as usize] += gain;
        }
        gains
    }

    /// The first so many `trees`.
    pub fn into_forest(self, trees: usize) -> Forest {
        let mut forest = self.forest;
        let nodes = trees * forest.nodes();
        forest.columns.truncate(nodes);
        forest.thresholds.truncate(nodes);
        forest.leaves.truncate((trees << forest.depth) * self.sample.classes);
        forest
    }

    pub fn add_trees(&mut self, count: usize, monitor: Monitor<'_>) -> Result<()> {
        for _ in 0..count {
            monitor.check()?;
            self.add_tree();
        }
        Ok(())
    }

    fn add_tree(&mut self) {
        let rows = self.draw_rows();
        let columns = self.draw_columns();
        let probabilities = self.probabilities(&rows);
        let mut nodes = self.grow(&rows, &columns, &probabilities);
        nodes.columns.iter_mut().for_each(|column| *column = columns[*column as usize] as u32);

        let places = self.places(&self.training, &nodes);
        let leaves = self.leaves(&rows, &places, &probabilities);
        let classes = self.sample.classes;
        add_leaves(&leaves, classes, &places, &mut self.training.logits);
        let places = self.places(&self.held_out, &nodes);
        add_leaves(&leaves, classes, &places, &mut self.held_out.logits);

        for (&column, &bin) in nodes.columns.iter().zip(&nodes.bins) {
            let threshold = if bin == NO_SPLIT { f32::MAX } else { self.bins.0[column as usize][usize::from(bin)] };
            self.forest.columns.push(column);
            self.forest.thresholds.push(threshold);
        }
        self.forest.leaves.extend(leaves);
        self.gains.extend(nodes.gains);
    }

    fn draw_rows(&mut self) -> Vec<usize> {
        let all = self.sample.len();
        let count = ((SHARE_OF_ROWS * all as f64).ceil() as usize).min(MAX_ROWS);
        // One from each stretch of the rows, so that they are read in order.
        (0..count).map(|k| self.rng.usize(k * all / count..(k + 1) * all / count)).collect()
    }

    fn draw_columns(&mut self) -> Vec<usize> {
        let mut columns = Vec::from_iter((0..self.bins.width()).filter(|&column| !self.bins.0[column].is_empty()));
        self.rng.shuffle(&mut columns);
        let count = COLUMNS.max(columns.len() / WIDE_COLUMNS_ONE_IN);
        if count < columns.len() {
            let gains = self.gains(TREES_TO_JUDGE_COLUMNS);
            columns[count / 2..].sort_falling(|&column| gains[column]);
        }
        columns.truncate(count);
        columns.sort_unstable();
        if columns.is_empty() { vec![0] } else { columns }
    }

    fn probabilities(&self, rows: &[usize]) -> Vec<f32> {
        let classes = self.sample.classes;
        let mut values = vec![0.0; rows.len() * classes];
        for (values, &i) in values.chunks_exact_mut(classes).zip(rows) {
            add_values(&self.training.logits[i * classes..][..classes], values);
        }
        values.par_chunks_mut(ROWS_TOGETHER * classes).for_each(|values| to_probabilities(values, classes));
        values
    }

    /// The nodes' columns are positions among the `columns`.
    fn grow(&mut self, rows: &[usize], columns: &[usize], probabilities: &[f32]) -> Nodes {
        let width = self.bins.width();
        let mut bins = vec![0; rows.len() * columns.len()];
        for (bins, &i) in bins.chunks_exact_mut(columns.len()).zip(rows) {
            let row = &self.training.bins[i * width..][..width];
            bins.iter_mut().zip(columns).for_each(|(bin, &column)| *bin = row[column]);
        }
        let mut starts = vec![0];
        for &column in columns {
            starts.push(starts[starts.len() - 1] + self.bins.0[column].len() + 1);
        }
        let gradients = self.sketched_gradients(rows, probabilities);
        let min_leaf = (LEAF_SHARE * rows.len() as f32).clamp(MIN_GROUP_ROWS as f32, LEAF_ROWS);
        let growth = Growth { bins: &bins, starts: &starts, gradients: &gradients, min_leaf };
        growth.grow(self.forest.depth, &mut self.rng)
    }

    fn sketched_gradients(&mut self, rows: &[usize], probabilities: &[f32]) -> Vec<Sums> {
        let classes = self.sample.classes;
        let mut entry = |class: usize, k: usize| match classes {
            ..=SKETCH => f32::from(class == k),
            _ if k == SKETCH => 0.0,
            _ => 2.0 * self.rng.f32() - 1.0,
        };
        let projection: Vec<Sums> = (0..classes).map(|class| std::array::from_fn(|k| entry(class, k))).collect();
        let sketch = |(&i, probabilities): (&usize, &[f32])| {
            let mut sums = projection[self.sample.truth[i]];
            for (probability, direction) in probabilities.iter().zip(&projection) {
                sums = std::array::from_fn(|k| sums[k] - probability * direction[k]);
            }
            sums[SKETCH] = 1.0;
            sums.map(|sum| sum * self.sample.weights[i])
        };
        rows.iter().zip(probabilities.chunks_exact(classes)).map(sketch).collect()
    }

    fn places(&self, rows: &Followed, nodes: &Nodes) -> Vec<u32> {
        let width = self.bins.width();
        let mut places = vec![0; rows.bins.len() / width];
        let blocks = rows.bins.par_chunks(ROWS_TOGETHER * width).zip(places.par_chunks_mut(ROWS_TOGETHER));
        blocks
            .with_min_len(BLOCKS_PER_THREAD)
            .for_each(|(bins, places)| descend(bins, width, &nodes.columns, &nodes.bins, places));
        places
    }

    fn leaves(&self, rows: &[usize], places: &[u32], probabilities: &[f32]) -> Vec<f32> {
        let classes = self.sample.classes;
        let mut slopes = vec![0.0; classes << self.forest.depth];
        let mut curvatures = vec![LEAF_RIDGE; slopes.len()];
        for (&i, probabilities) in rows.iter().zip(probabilities.chunks_exact(classes)) {
            let first = places[i] as usize * classes;
            let weight = self.sample.weights[i];
            slopes[first + self.sample.truth[i]] += weight;
            for ((slope, curvature), p) in slopes[first..].iter_mut().zip(&mut curvatures[first..]).zip(probabilities) {
                *slope -= weight * p;
                *curvature += weight * p * (1.0 - p);
            }
        }
        // All classes step at once, and what one gains the others lose (Friedman, 2001, Algorithm 6).
        let rate = LEARNING_RATE * (classes - 1) as f32 / classes as f32;
        slopes
            .iter()
            .zip(curvatures)
            .map(|(slope, curvature)| rate * (slope / curvature).clamp(-MAX_STEP, MAX_STEP))
            .collect()
    }
}
