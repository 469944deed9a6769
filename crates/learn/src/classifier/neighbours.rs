//! The part of a score that comes from a class's own rows.
//!
//! A few cones give a class its outline, but accept the gaps between its rows. So the score also falls with the
//! distance to the nearest of those rows, as if each were the vertex of a small round cone.

use crate::methods::Data;
use crate::nearest::StoredRows;
use crate::rows::{Subset, gather, thin};
use crate::scaling::map_scaled_blocks;
use crate::{Monitor, Result, Row, Rows, stats};

/// In wider rows all distances are much alike, and costly to measure.
pub const MAX_COLUMNS: usize = 4096;
/// A model keeps about this many values (16 MB) in all, and from so few to so many rows of a class.
const MAX_VALUES: usize = 1 << 22;
const ROWS_PER_CLASS: std::ops::RangeInclusive<usize> = 16..=4096;
/// The spacing is measured from one in so many of a class's rows, and from at most so many, to the others.
const PROBED_ONE_IN: usize = 4;
const MAX_PROBES: usize = 100;
/// Rows closer than this are one point.
const MIN_SPACING: f64 = 1e-15;

/// Some of a class's training rows, scaled, and what a unit of distance from the nearest one costs.
#[derive(Clone, Debug)]
pub struct Neighbours {
    /// The rows, in one set or two. The distances to the nearest of each set are added up.
    pub sets: Vec<StoredRows>,
    /// The cost.
    pub slope: f32,
}

impl Neighbours {
    /// Whether stored ones are whole and take rows of this width.
    pub(super) fn fits(&self, width: usize) -> bool {
        !self.sets.is_empty() && self.sets.iter().all(|set| set.fits(width))
    }

    /// Adds each feature's part of what `x` loses.
    pub(super) fn add_costs(&self, x: &[f32], costs: &mut [f32]) {
        for set in &self.sets {
            let (nearest, distance) = set.nearest(&[Row::Dense(x)])[0];
            for ((cost, value), near) in costs.iter_mut().zip(x).zip(nearest) {
                *cost += self.slope * (value - near).powi(2) / distance.max(f32::MIN_POSITIVE);
            }
        }
    }
}

/// How many rows of each class are kept, and how far apart those lie.
#[derive(Clone, Copy)]
pub struct Neighbourhood {
    rows_per_class: usize,
    /// The mean distance from a row to the nearest other one of its class.
    spacing: f32,
}

impl Neighbourhood {
    /// `None` if no class has two different rows.
    pub fn measure(data: &Data<'_>, monitor: Monitor<'_>) -> Result<Option<Self>> {
        let affordable = MAX_VALUES / (data.classes.len() * data.rows.width());
        let rows_per_class = affordable.clamp(*ROWS_PER_CLASS.start(), *ROWS_PER_CLASS.end());
        let mut gaps = Vec::new();
        for &class in data.classes {
            gaps.extend(gaps_among(data.rows, &kept(data, class, rows_per_class), monitor)?);
        }
        let spacing = stats::average(gaps.into_iter().map(f64::from)).filter(|&spacing| spacing > MIN_SPACING);
        Ok(spacing.map(|spacing| Self { rows_per_class, spacing: spacing as f32 }))
    }

    /// The neighbours of `class`, among which the usual spacing costs `weight`.
    pub fn of_class(self, data: &Data<'_>, class: usize, weight: f64) -> Neighbours {
        let picks = kept(data, class, self.rows_per_class);
        let sets = if data.has_negatives() || picks.len() < 2 { vec![picks] } else { halves(&picks, data.weights) };
        let slope = weight as f32 / self.spacing / sets.len() as f32;
        let sets = sets.into_iter().map(|set| StoredRows::copy(&Subset::new(data.rows, set))).collect();
        Neighbours { sets, slope }
    }
}

/// A lone class's rows may have outliers among them, so a row has to be near one of each half. Then an outlier cannot
/// vouch for itself alone. A row that came twice is in both.
fn halves(picks: &[usize], weights: &[f32]) -> Vec<Vec<usize>> {
    let lightest = picks.iter().map(|&i| weights[i]).fold(f32::INFINITY, f32::min);
    let half = |half: usize| {
        let is_in = |&(place, &i): &(usize, &usize)| place % 2 == half || weights[i] >= 2.0 * lightest;
        picks.iter().enumerate().filter(is_in).map(|(_, &i)| i).collect()
    };
    vec![half(0), half(1)]
}

/// At most `most` of the rows of `class`, evenly spaced.
fn kept(data: &Data<'_>, class: usize, most: usize) -> Vec<usize> {
    let members: Vec<usize> = (0..data.ids.len()).filter(|&i| data.ids[i] == class).collect();
    let count = members.len().min(most);
    (0..count).map(|k| members[k * members.len() / count]).collect()
}

/// The distances from a few of the `picks` to the nearest of the others.
fn gaps_among(rows: &dyn Rows, picks: &[usize], monitor: Monitor<'_>) -> Result<Vec<f32>> {
    if picks.len() < 2 {
        return Ok(Vec::new());
    }
    let places = Vec::from_iter((0..picks.len()).step_by(PROBED_ONE_IN));
    let probes = gather(picks, &Vec::from_iter(thin(&places, MAX_PROBES).copied()));
    let others: Vec<usize> = picks.iter().copied().filter(|i| probes.binary_search(i).is_err()).collect();
    let others = Neighbours { sets: vec![StoredRows::copy(&Subset::new(rows, others))], slope: 1.0 };
    costs(&[Some(&others)], &Subset::new(rows, probes), &[], monitor)
}

/// What each row loses for each class, one row after another, with the columns multiplied by any `factors`.
pub fn costs(
    classes: &[Option<&Neighbours>],
    rows: &dyn Rows,
    factors: &[f32],
    monitor: Monitor<'_>,
) -> Result<Vec<f32>> {
    map_scaled_blocks(rows, factors, classes.len(), monitor, |block, costs| {
        for (column, neighbours) in classes.iter().enumerate() {
            let Some(neighbours) = neighbours else { continue };
            for set in &neighbours.sets {
                for (row, (_, distance)) in costs.chunks_mut(classes.len()).zip(set.nearest(block)) {
                    row[column] = (row[column] + neighbours.slope * distance).min(f32::MAX);
                }
            }
        }
    })
}
