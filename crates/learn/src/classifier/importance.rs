//! Each feature's share in a classifier that has no discriminant.

use super::Class;
use crate::methods::{Data, Scorer};
use crate::rows::{Subset, for_each_row, gather, thin_each_class};
use crate::{Rows, stats};

/// The features' spreads are taken from about this many rows.
const MAX_ROWS: usize = 1000;

/// For weights on the features themselves, it is their size times the feature's deviation. For scores that go by
/// distance, it is the feature's part of the squared distance between the classes' means, or round a lone class's.
pub fn importances(classes: &[Class], data: &Data<'_>) -> Vec<f32> {
    let picks = thin_each_class(Vec::from_iter(0..data.ids.len()), data.ids, MAX_ROWS);
    let rows = Subset::new(data.rows, &picks);
    let weights = gather(data.weights, &picks);
    let mean = stats::mean(&rows, &weights);
    let variances = stats::variances(&rows, &weights, &mean);
    stats::shares(match weight_sizes(classes, rows.width()) {
        Some(sizes) => sizes.iter().zip(variances).map(|(size, variance)| size * variance.sqrt() as f32).collect(),
        None if data.has_negatives() => between_classes(&rows, &gather(data.ids, &picks), &mean),
        None => variances.into_iter().map(|variance| variance as f32).collect(),
    })
}

fn weight_sizes(classes: &[Class], width: usize) -> Option<Vec<f32>> {
    let mut sizes = vec![0.0; width];
    for class in classes {
        let Scorer::Lifted(lifted) = &class.scorer else { return None };
        let formula = lifted.formula()?;
        for weights in [formula.tilt, formula.slopes] {
            sizes.iter_mut().zip(weights).for_each(|(size, weight)| *size += weight.abs());
        }
    }
    Some(sizes)
}

fn between_classes(rows: &dyn Rows, ids: &[usize], mean: &[f32]) -> Vec<f32> {
    let mut order = Vec::from_iter(0..ids.len());
    order.sort_by_key(|&i| ids[i]);
    let mut squares = vec![0.0; mean.len()];
    for members in order.chunk_by(|&a, &b| ids[a] == ids[b]) {
        let count = members.len() as f32;
        let mut offset = Vec::from_iter(mean.iter().map(|value| -value));
        for_each_row(&Subset::new(rows, members), |_, x| x.add_to(1.0 / count, &mut offset));
        squares.iter_mut().zip(offset).for_each(|(square, offset)| *square += count * offset * offset);
    }
    squares
}
