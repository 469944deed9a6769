//! The knots of each column's curve, and their ranks.

use super::sample::runs;
use super::space::{DIM, Knots, Point};
use crate::{Matrix, stats};
use std::ops::{Range, RangeInclusive};

/// The columns that are not flags share out about this many knots, and each gets from so few to so many.
const ALL_KNOTS: usize = 1024;
const KNOTS: RangeInclusive<usize> = 4..=24;
/// The deviation of a rank that is uniform from 0 to 1.
const RANK_DEVIATION: f32 = 0.29;

/// Each knot is the mean of a run of its column's values.
pub(super) struct Ranks {
    pub knots: Knots,
    /// Each knot's rank above that of its column's first, in deviations of a rank.
    pub ranks: Vec<f32>,
    /// The share of the rows that each knot stands for.
    shares: Vec<f32>,
}

impl Ranks {
    pub fn new(sorted_columns: &[Vec<f32>]) -> Self {
        let is_no_flag = |column: &&Vec<f32>| column.chunk_by(|a, b| a == b).nth(2).is_some();
        let most = ALL_KNOTS / sorted_columns.iter().filter(is_no_flag).count().max(1);
        let mut all =
            Self { knots: Knots { starts: vec![0], values: Vec::new() }, ranks: Vec::new(), shares: Vec::new() };
        for column in sorted_columns {
            let runs = runs(column, most.clamp(*KNOTS.start(), *KNOTS.end()));
            let share_of = |run: &[f32]| run.len() as f32 / column.len() as f32;
            let mut below = -0.5 * share_of(runs[0]);
            for run in runs {
                all.knots.values.push((stats::total(run) / run.len() as f64) as f32);
                all.ranks.push((below + 0.5 * share_of(run)) / RANK_DEVIATION);
                all.shares.push(share_of(run));
                below += share_of(run);
            }
            all.knots.starts.push(all.knots.values.len() as u32);
        }
        all
    }

    /// How far each column spreads the rows, where these are the knots' `points`.
    pub fn variances(&self, points: &[Point]) -> Vec<f32> {
        let variance = |span: Range<usize>| {
            let rows = Matrix::computed(points[span.clone()].as_flattened().to_vec(), DIM);
            let shares = &self.shares[span];
            stats::spread(&rows, shares, &stats::mean(&rows, shares)) as f32
        };
        self.knots.spans().map(variance).collect()
    }
}
