//! The loss of neighbourhood components analysis (Goldberger and others, 2004), with the distance in place of its square:
//! a row picks a neighbour with odds that fall with its distance, and should pick one of its own class.

use super::softmax::{MIN_EXPONENT, exponentiate};
use super::space::{DIM, Point};
use crate::kernel;
use crate::kernels::{self, LANES};
use crate::linalg::transposed;
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use std::ops::Range;

/// Added to a squared distance, so that the cone's tip has a gradient and rounding cannot make it negative.
pub const TIP: f32 = 1e-2;
/// Added to the chance of a right pick, so that a wrongly labelled row pulls no harder than this allows.
const LABEL_NOISE: f32 = 1e-3;
/// The squared norm of a point that only fills a vector up.
const FAR: f32 = 1e12;
/// The rows whose distances are held at once.
const ROWS_TOGETHER: usize = 4 * kernels::ROWS_TOGETHER;

/// Points laid out for measuring the distance to all of them.
#[derive(Clone, Debug)]
pub(super) struct Targets {
    /// One row for each dimension.
    coordinates: Vec<f32>,
    squared_norms: Vec<f32>,
}

kernel! {
    /// Turns a point's products with the targets into its distances from them, and gives the least.
    fn to_distances(products: &mut [f32], squared_norms: &[f32], own: f32) -> f32 = |simd| {
        let mut least = f32x16::splat(simd, f32::MAX);
        for (products, norms) in products.as_chunks_mut::<LANES>().0.iter_mut().zip(squared_norms.as_chunks().0) {
            let norms = f32x16::load_array_ref(simd, norms) + own;
            let distances = (f32x16::load_array_ref(simd, products).mul_add(-2.0, norms).max(0.0) + TIP).sqrt();
            least = least.min(distances);
            distances.store_array(products);
        }
        least.as_slice().iter().copied().fold(f32::MAX, f32::min)
    }
}

kernel! {
    /// `exponents = least − distances`, within the range that is exponentiated.
    fn to_exponents(distances: &[f32], least: f32, exponents: &mut [f32]) = |simd| {
        for (distances, out) in distances.as_chunks::<LANES>().0.iter().zip(exponents.as_chunks_mut().0) {
            (-f32x16::load_array_ref(simd, distances) + least).max(MIN_EXPONENT).min(0.0).store_array(out);
        }
    }
}

kernel! {
    /// Replaces each distance by `scale·weight·odds/distance`.
    fn to_pulls(distances: &mut [f32], odds: &[f32], weights: &[f32], scale: f32) = |simd| {
        let given = odds.as_chunks::<LANES>().0.iter().zip(weights.as_chunks().0);
        for (distances, (odds, weights)) in distances.as_chunks_mut().0.iter_mut().zip(given) {
            let weighted = f32x16::load_array_ref(simd, odds) * f32x16::load_array_ref(simd, weights);
            (weighted * scale / f32x16::load_array_ref(simd, distances)).store_array(distances);
        }
    }
}

impl Targets {
    pub fn new(points: &[Point]) -> Self {
        let mut padded = points.to_vec();
        padded.resize(points.len().next_multiple_of(LANES), [0.0; DIM]);
        let mut squared_norms = Vec::from_iter(points.iter().map(|point| kernels::squared_norm(point)));
        squared_norms.resize(padded.len(), FAR);
        Self { coordinates: transposed(padded.as_flattened(), DIM), squared_norms }
    }

    /// Their number, filled up to whole vectors.
    pub fn padded_len(&self) -> usize {
        self.squared_norms.len()
    }

    /// Writes a row of `distances` for each of the `points`, and gives each row's least.
    pub fn measure(&self, points: &[Point], distances: &mut [f32]) -> Vec<f32> {
        kernels::multiply(points.as_flattened(), &self.coordinates, DIM, distances);
        let finish = |(point, row): (&Point, _)| to_distances(row, &self.squared_norms, kernels::squared_norm(point));
        points.iter().zip(distances.chunks_exact_mut(self.padded_len())).map(finish).collect()
    }
}

/// `odds = exp(least − distances)`.
pub(super) fn odds(distances: &[f32], least: f32, odds: &mut [f32]) {
    to_exponents(distances, least, odds);
    exponentiate(odds);
}

/// A row that picks a neighbour.
pub(super) struct Query {
    /// Its position in the batch.
    pub row: usize,
    /// The positions of its class's rows.
    pub class: Range<usize>,
}

/// The gradient, at each of a batch's `points`, of the weighted mean loss of the `queries`.
pub(super) fn gradient(points: &[Point], weights: &[f32], queries: &[Query]) -> Vec<Point> {
    let targets = Targets::new(points);
    let length = targets.padded_len();
    let mut weights = weights.to_vec();
    weights.resize(length, 0.0);
    let total: f32 = queries.iter().map(|query| weights[query.row]).sum();
    let asking = Vec::from_iter(queries.iter().map(|query| points[query.row]));

    // The loss's slope in each distance, over that distance.
    let mut pulls = vec![0.0; queries.len() * length];
    let mut pulls_on_targets = vec![0.0; length];
    let mut chances = vec![0.0; length];
    let blocks = queries.chunks(ROWS_TOGETHER).zip(asking.chunks(ROWS_TOGETHER));
    for ((queries, asking), pulls) in blocks.zip(pulls.chunks_mut(ROWS_TOGETHER * length)) {
        targets.measure(asking, pulls);
        for (Query { row, class }, pulls) in queries.iter().zip(pulls.chunks_exact_mut(length)) {
            odds(pulls, 0.0, &mut chances);
            chances[*row] = 0.0;
            let all = kernels::dot(&chances, &weights).max(f32::MIN_POSITIVE);
            let right = (kernels::dot(&chances[class.clone()], &weights[class.clone()]) / all).max(LABEL_NOISE.powi(3));
            chances[class.clone()].iter_mut().for_each(|chance| *chance *= 1.0 - 1.0 / right);
            to_pulls(pulls, &chances, &weights, -weights[*row] / total * right / (right + LABEL_NOISE) / all);
            kernels::add(pulls, 1.0, &mut pulls_on_targets);
        }
    }

    let mut towards_queries = vec![0.0; DIM * length];
    kernels::multiply(&transposed(asking.as_flattened(), DIM), &pulls, queries.len(), &mut towards_queries);
    let mut padded = points.to_vec();
    padded.resize(length, [0.0; DIM]);
    let mut towards_targets = vec![[0.0; DIM]; queries.len()];
    kernels::multiply(&pulls, padded.as_flattened(), length, towards_targets.as_flattened_mut());

    let towards_queries = transposed(&towards_queries, length);
    let mut gradient = vec![[0.0; DIM]; points.len()];
    let mut add = |row: usize, pull: f32, towards: &[f32]| {
        for ((slope, own), other) in gradient[row].iter_mut().zip(points[row]).zip(towards) {
            *slope += pull * own - other;
        }
    };
    for (row, towards) in towards_queries.chunks(DIM).take(points.len()).enumerate() {
        add(row, pulls_on_targets[row], towards);
    }
    let ones = vec![1.0; length];
    for ((query, pulls), towards) in queries.iter().zip(pulls.chunks(length)).zip(&towards_targets) {
        add(query.row, kernels::dot(pulls, &ones), towards);
    }
    gradient
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_loss(points: &[[f64; DIM]], weights: &[f32], queries: &[Query]) -> f64 {
        let mut loss = 0.0;
        for Query { row, class } in queries {
            let squared = |j: usize| (0..DIM).map(|k| (points[*row][k] - points[j][k]).powi(2)).sum::<f64>();
            let odds = |j: usize| f64::from(weights[j]) * (-(squared(j) + f64::from(TIP)).sqrt()).exp();
            let sum = |rows: Range<usize>| rows.filter(|j| j != row).map(odds).sum::<f64>();
            let right = sum(class.clone()) / sum(0..points.len());
            loss -= f64::from(weights[*row]) * (right + f64::from(LABEL_NOISE)).ln();
        }
        loss / queries.iter().map(|query| f64::from(weights[query.row])).sum::<f64>()
    }

    #[test]
    fn the_gradient_is_that_of_the_plain_loss() {
        let mut rng = fastrand::Rng::with_seed(0);
        let points: Vec<Point> = (0..37).map(|_| [(); DIM].map(|()| rng.f32())).collect();
        let weights = Vec::from_iter((0..37).map(|_| 0.5 + rng.f32()));
        let queries = Vec::from_iter((3..33).map(|row| Query { row, class: if row < 15 { 0..15 } else { 15..37 } }));
        let fast = gradient(&points, &weights, &queries);
        for (row, k) in [(0, 0), (5, 31), (20, 7), (36, 16)] {
            let moved = |by: f64| {
                let mut points = Vec::from_iter(points.iter().map(|point| point.map(f64::from)));
                points[row][k] += by;
                plain_loss(&points, &weights, &queries)
            };
            let plain = (moved(1e-4) - moved(-1e-4)) / 2e-4;
            assert!((f64::from(fast[row][k]) - plain).abs() < 1e-6, "{} against {plain}", fast[row][k]);
        }
    }
}
