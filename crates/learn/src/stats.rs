//! Weighted summaries of rows: the centres that serve as a cone's vertex, and spreads.

use crate::rows::{dense_row, for_each_row, map_rows, squared_distances};
use crate::{Rows, SortByFloat, kernels};

/// Only this many rows, those nearest the mean, can be the medoid. That keeps the time linear.
const MEDOID_CANDIDATES: usize = 500;

/// The sum, in double precision.
pub fn total(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum()
}

/// The sum of weights, as something that can be divided by.
fn total_weight(weights: &[f32]) -> f64 {
    total(weights).max(f64::MIN_POSITIVE)
}

/// The mean of the values; `None` without any.
pub fn average(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    (count > 0.0).then(|| sum / count)
}

/// The values as shares of their sum; zeros if that is zero.
pub fn shares(values: Vec<f32>) -> Vec<f32> {
    let sum = total_weight(&values);
    values.into_iter().map(|value| (f64::from(value) / sum) as f32).collect()
}

/// The weighted mean row.
pub fn mean(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; rows.width()];
    for_each_row(rows, |i, x| {
        let weight = f64::from(weights[i]);
        x.entries().for_each(|(j, value)| sums[j] += weight * f64::from(value));
    });
    let total = total_weight(weights);
    sums.iter().map(|sum| (sum / total) as f32).collect()
}

/// The [`mean`] of equally weighted rows.
pub fn plain_mean(rows: &dyn Rows) -> Vec<f32> {
    mean(rows, &vec![1.0; rows.len()])
}

/// The weighted variance of each column about `centre`.
pub fn variances(rows: &dyn Rows, weights: &[f32], centre: &[f32]) -> Vec<f64> {
    let mut squares = vec![0.0; rows.width()];
    let mut stored_weight = vec![0.0; rows.width()];
    for_each_row(rows, |i, x| {
        let weight = f64::from(weights[i]);
        for (j, value) in x.entries() {
            squares[j] += weight * f64::from(value - centre[j]).powi(2);
            stored_weight[j] += weight;
        }
    });
    let total = total_weight(weights);
    let variance = |j: usize| {
        let weight_of_zeros = (total - stored_weight[j]).max(0.0);
        (squares[j] + weight_of_zeros * f64::from(centre[j]).powi(2)) / total
    };
    (0..rows.width()).map(variance).collect()
}

/// The weighted mean squared distance to `centre`.
pub fn spread(rows: &dyn Rows, weights: &[f32], centre: &[f32]) -> f64 {
    let centre_norm = kernels::squared_norm(centre);
    let weighted = map_rows(rows, |i, x| weights[i] * x.squared_distance(centre, centre_norm));
    total(&weighted) / total_weight(weights)
}

/// The [`spread`] of equally weighted rows.
pub fn plain_spread(rows: &dyn Rows, centre: &[f32]) -> f64 {
    spread(rows, &vec![1.0; rows.len()], centre)
}

/// The lowest value at or below which lies the share `q` of the weight; 0 without values. Sorts `(value, weight)`
/// pairs.
pub fn quantile(values: &mut [(f32, f32)], q: f64) -> f32 {
    values.sort_unstable_by(|(a, _), (b, _)| a.total_cmp(b));
    let mut weight_left = q * values.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>();
    for &(value, weight) in values.iter() {
        weight_left -= f64::from(weight);
        if weight_left <= 0.0 {
            return value;
        }
    }
    values.last().map_or(0.0, |&(value, _)| value)
}

/// The [`quantile`] of equally weighted values.
pub fn plain_quantile(values: impl IntoIterator<Item = f32>, q: f64) -> f32 {
    let mut weighted: Vec<(f32, f32)> = values.into_iter().map(|value| (value, 1.0)).collect();
    quantile(&mut weighted, q)
}

/// The weighted median of each column.
pub fn median(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let mut columns = vec![Vec::new(); rows.width()];
    for_each_row(rows, |i, x| {
        for (j, value) in x.nonzero_entries() {
            columns[j].push((value, weights[i]));
        }
    });
    let all = total(weights);
    let middle = |mut column: Vec<(f32, f32)>| {
        let weight_of_zeros = all - column.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>();
        column.push((0.0, weight_of_zeros.max(0.0) as f32));
        quantile(&mut column, 0.5)
    };
    columns.into_iter().map(middle).collect()
}

/// The row with the least weighted sum of distances to the others, among those near the mean.
pub fn medoid(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let distances = |point: &[f32]| -> Vec<f32> { squared_distances(rows, point).into_iter().map(f32::sqrt).collect() };
    let from_mean = distances(&mean(rows, weights));
    let mut candidates: Vec<usize> = (0..rows.len()).collect();
    candidates.sort_rising(|&k| from_mean[k]);
    candidates.truncate(MEDOID_CANDIDATES);

    let summed_distance = |&i: &usize| kernels::dot(&distances(&dense_row(rows, i)), weights);
    match argmin(candidates.iter().map(summed_distance)) {
        Some(best) => dense_row(rows, candidates[best]),
        None => vec![0.0; rows.width()],
    }
}

/// The position of the first largest value; 0 without values.
pub fn argmax(values: &[f32]) -> usize {
    (1..values.len()).fold(0, |best, k| if values[k] > values[best] { k } else { best })
}

/// The position of the first smallest value.
pub fn argmin(values: impl IntoIterator<Item = f32>) -> Option<usize> {
    let least = values.into_iter().enumerate().min_by(|(_, a), (_, b)| a.total_cmp(b));
    least.map(|(position, _)| position)
}
