//! Weighted summaries of rows: the centres that serve as a cone's vertex, and spreads.

use crate::rows::{for_each_row, map_rows};
use crate::{Rows, kernels};

/// The weighted mean row.
pub fn mean(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; rows.width()];
    for_each_row(rows, |i, x| x.entries().for_each(|(j, x)| sums[j] += f64::from(weights[i]) * f64::from(x)));
    let total = total(weights).max(f64::MIN_POSITIVE);
    sums.iter().map(|sum| (sum / total) as f32).collect()
}

/// A setting to two digits, which are plenty: a value that prints short can be given back as a flag.
pub fn rounded(value: f64) -> f64 {
    format!("{:.1e}", value.clamp(1e-29, 1e29)).parse().unwrap_or(1.0)
}

/// The sum, in double precision.
pub fn total(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum()
}

/// The weighted variance of each column about `centre`.
pub fn variances(rows: &dyn Rows, weights: &[f32], centre: &[f32]) -> Vec<f64> {
    let (mut sums, mut seen) = (vec![0.0; rows.width()], vec![0.0; rows.width()]);
    for_each_row(rows, |i, x| {
        for (j, x) in x.entries() {
            sums[j] += f64::from(weights[i]) * f64::from(x - centre[j]).powi(2);
            seen[j] += f64::from(weights[i]);
        }
    });
    let total = total(weights).max(f64::MIN_POSITIVE);
    (0..rows.width()).map(|j| (sums[j] + (total - seen[j]).max(0.0) * f64::from(centre[j]).powi(2)) / total).collect()
}

/// The weighted mean squared distance to `centre`.
pub fn spread(rows: &dyn Rows, weights: &[f32], centre: &[f32]) -> f64 {
    let norm = kernels::dot(centre, centre);
    total(&map_rows(rows, |i, x| weights[i] * x.squared_distance(centre, norm))) / total(weights).max(f64::MIN_POSITIVE)
}

/// The lowest value at or below which lies the share `q` of the weight; 0 without values. Sorts `(value, weight)` pairs.
pub fn quantile(values: &mut [(f32, f32)], q: f64) -> f32 {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = q * values.iter().map(|pair| f64::from(pair.1)).sum::<f64>();
    let reached = values.iter().find(|pair| {
        left -= f64::from(pair.1);
        left <= 0.0
    });
    reached.or(values.last()).map_or(0.0, |pair| pair.0)
}

/// The [`quantile`] of equally weighted values.
pub fn plain_quantile(values: impl IntoIterator<Item = f32>, q: f64) -> f32 {
    quantile(&mut values.into_iter().map(|value| (value, 1.0)).collect::<Vec<_>>(), q)
}

/// The weighted median of each column.
pub fn median(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let mut columns = vec![Vec::new(); rows.width()];
    for_each_row(rows, |i, x| {
        x.entries().filter(|entry| entry.1 != 0.0).for_each(|(j, x)| columns[j].push((x, weights[i])))
    });
    let all = total(weights);
    let middle = |mut column: Vec<(f32, f32)>| {
        let zeros = all - column.iter().map(|pair| f64::from(pair.1)).sum::<f64>();
        column.push((0.0, zeros.max(0.0) as f32));
        quantile(&mut column, 0.5)
    };
    columns.into_iter().map(middle).collect()
}

/// The row with the least weighted sum of distances to the others. Beyond 500 rows, only the 500 nearest the mean are
/// candidates, which keeps the time linear.
pub fn medoid(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let distances = |point: &[f32]| {
        let norm = kernels::dot(point, point);
        map_rows(rows, |_, x| x.squared_distance(point, norm).sqrt())
    };
    let dense = |i: usize| rows.row(i, &mut Vec::new()).to_dense(rows.width());
    let from_mean = distances(&mean(rows, weights));
    let mut candidates: Vec<usize> = (0..rows.len()).collect();
    candidates.sort_by(|&a, &b| from_mean[a].total_cmp(&from_mean[b]));
    let costs = candidates.iter().take(500).map(|&i| (kernels::dot(&distances(&dense(i)), weights), i));
    costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or_else(|| vec![0.0; rows.width()], |(_, i)| dense(i))
}

/// The position of the first largest value; 0 without values.
pub fn argmax(values: &[f32]) -> usize {
    (1..values.len()).fold(0, |best, k| if values[k] > values[best] { k } else { best })
}
