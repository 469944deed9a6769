//! The 1-vs-Set machine: a linear SVM with a second threshold on its far side.

use super::AnyLift;
use super::binary::{Binary, Path};
use super::definition::{Definition, Setting};
use super::params::ClassifierParams;
use super::scorer::Scorer;
use crate::baselines::Slab;
use crate::lift::Lift;
use crate::rows::map_rows;
use crate::{Result, SortByFloat};
use std::ops::RangeInclusive;

/// How far the slab reaches past its last row where no other lies beyond: the SVM's own margin.
const MARGIN: f32 = 1.0;

pub(super) struct OneVsSet;

impl Definition for OneVsSet {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let lift = binary.linear_lift();
        let scorer = |weights: Vec<f32>, bias: f32| {
            let scores = map_rows(binary.rows, |_, x| lift.dot(x, &weights) + bias);
            let slab = best_slab(&scores, binary.positive, binary.weights);
            Scorer::in_slab(AnyLift::Linear(lift.clone()), weights, bias, slab)
        };
        binary.solve_path(&lift, cs, |problem, monitor| problem.solve(monitor), scorer)
    }

    fn settings(&self) -> &'static [Setting] {
        &[Setting::SquaredHinge, Setting::CForEachSide]
    }

    fn sees_only_distances(&self, _: &ClassifierParams) -> bool {
        true
    }
}

/// The two thresholds on an SVM's training `scores`. They enclose the run of scores with the fewest weighted mistakes,
/// and each lies halfway to the next row outside.
fn best_slab(scores: &[f32], positive: &[bool], weights: &[f32]) -> Slab {
    let mut order: Vec<usize> = (0..scores.len()).filter(|&i| weights[i] > 0.0).collect();
    order.sort_rising(|&k| scores[k]);
    let total =
        |side: bool| order.iter().filter(|&&i| positive[i] == side).map(|&i| f64::from(weights[i])).sum::<f64>();
    let positive_total = total(true);
    let negative_total = total(false);
    let gain = |&i: &usize| f64::from(weights[i]) / if positive[i] { positive_total } else { -negative_total };

    let mut levels = Vec::new();
    let mut gains = Vec::new();
    for ties in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        levels.push(scores[ties[0]]);
        gains.push(ties.iter().map(gain).sum());
    }

    let (first, last) = best_run(&gains).into_inner();
    let below = levels[..first].last();
    let above = levels.get(last + 1);
    Slab {
        low: below.map_or(levels[first] - MARGIN, |below| 0.5 * (levels[first] + below)),
        high: above.map_or(levels[last] + MARGIN, |above| 0.5 * (levels[last] + above)),
    }
}

/// The run of `gains` with the largest sum; the shortest such run on ties.
fn best_run(gains: &[f64]) -> RangeInclusive<usize> {
    let mut best = 0..=0;
    let mut best_sum = f64::NEG_INFINITY;
    let mut start = 0;
    let mut sum = 0.0;
    for (k, gain) in gains.iter().enumerate() {
        if sum <= 0.0 {
            start = k;
            sum = 0.0;
        }
        sum += gain;
        if sum > best_sum {
            best_sum = sum;
            best = start..=k;
        }
    }
    best
}
