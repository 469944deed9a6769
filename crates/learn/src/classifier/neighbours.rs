//! The part of a score that comes from a class's own rows.
//!
//! A few cones give a class its outline, but accept the gaps between its rows. So the score also falls with the
//! distance to the class's nearest *neighbour*, as if each were the vertex of a small round cone. A neighbour is the
//! mean of a few rows, unless the rows themselves are asked for.

use crate::group_means::{MIN_GROUP_ROWS, group_means};
use crate::methods::{Data, halves};
use crate::nearest::StoredRows;
use crate::rows::{Subset, gather, thin};
use crate::scaling::map_scaled_blocks;
use crate::{Matrix, Monitor, Result, Row, Rows, SortByFloat, stats};

/// In wider rows all distances are much alike, and costly to measure.
pub const MAX_COLUMNS: usize = 4096;
/// A model keeps about this many values (16 MB) in all, and from so few to so many neighbours of a class.
const MAX_VALUES: usize = 1 << 22;
const ROWS_PER_CLASS: std::ops::RangeInclusive<usize> = 16..=4096;
/// A large class's means come from this many times as many of its rows.
const MAX_ROWS_PER_MEAN: usize = 8;
/// A row is common if it weighs this many times as much as the median one.
const COMMON_WEIGHT: f32 = 10.0;
/// The spacing is measured from one in so many of a class's rows, and from at most so many, to the others.
const PROBED_ONE_IN: usize = 4;
const MAX_PROBES: usize = 100;
/// Among half the rows the spacing is at most twice as wide, as it is along a line.
const MAX_GROWTH: f64 = std::f64::consts::LN_2;
/// Rows closer than this are one point.
const MIN_SPACING: f64 = 1e-15;

/// A class's neighbours, scaled, and what a unit of distance from the nearest one costs.
#[derive(Clone, Debug)]
pub struct Neighbours {
    /// The neighbours, in one set or two.
    pub sets: Vec<StoredRows>,
    /// The cost.
    pub slope: f32,
    /// Whether they are means of rows, and not rows.
    pub are_means: bool,
    /// Whether the distances to the nearest of each set are added up. Otherwise the larger counts.
    pub adds_sets: bool,
}

impl Neighbours {
    /// Whether stored ones are whole and take rows of this width.
    pub(super) fn fits(&self, width: usize) -> bool {
        !self.sets.is_empty() && self.sets.iter().all(|set| set.fits(width))
    }

    /// Adds each feature's part of what `x` loses.
    pub(super) fn add_costs(&self, x: &[f32], costs: &mut [f32]) {
        let mut found = Vec::from_iter(self.sets.iter().map(|set| set.nearest(&[Row::Dense(x)])[0]));
        if !self.adds_sets {
            found.sort_falling(|&(_, distance)| distance);
            found.truncate(1);
        }
        for (nearest, distance) in found {
            for ((cost, value), near) in costs.iter_mut().zip(x).zip(nearest) {
                *cost += self.slope * (value - near).powi(2) / distance.max(f32::MIN_POSITIVE);
            }
        }
    }

    /// Writes what each of a `block` of rows loses.
    fn write_costs<'a>(&self, block: &[Row<'_>], costs: impl Iterator<Item = &'a mut f32>) {
        let mut distances = vec![0.0f32; block.len()];
        for set in &self.sets {
            for (all, (_, distance)) in distances.iter_mut().zip(set.nearest(block)) {
                *all = if self.adds_sets { *all + distance } else { all.max(distance) };
            }
        }
        costs.zip(distances).for_each(|(cost, distance)| *cost = (self.slope * distance).min(f32::MAX));
    }
}

/// How many neighbours each class may have, and how far apart its rows lie.
#[derive(Clone, Copy)]
pub struct Neighbourhood {
    rows_per_class: usize,
    /// The mean distance from a row to the nearest other one of its class.
    spacing: f32,
    /// The logarithm of the factor by which that grows among half the rows.
    growth: f32,
    keeps_means: bool,
}

impl Neighbourhood {
    /// `None` if no class has two different rows.
    pub fn measure(data: &Data<'_>, keeps_means: bool, monitor: Monitor<'_>) -> Result<Option<Self>> {
        let affordable = MAX_VALUES / (data.classes.len() * data.rows.width());
        let rows_per_class = affordable.clamp(*ROWS_PER_CLASS.start(), *ROWS_PER_CLASS.end());
        let mut gaps = [Vec::new(), Vec::new()];
        for &class in data.classes {
            let picks = kept(data, class, rows_per_class);
            for (gaps, step) in gaps.iter_mut().zip([1, 2]) {
                gaps.extend(gaps_among(data.rows, &picks, step, monitor)?);
            }
        }
        let [spacing, among_half] = gaps.map(|gaps| stats::average(gaps.into_iter().map(f64::from)).unwrap_or(0.0));
        let is_capped = data.class_rows().into_iter().any(|rows| rows > rows_per_class);
        let growth = if is_capped { 0.0 } else { (among_half / spacing).ln().clamp(0.0, MAX_GROWTH) as f32 };
        Ok((spacing > MIN_SPACING).then_some(Self { rows_per_class, spacing: spacing as f32, growth, keeps_means }))
    }

    /// By how many spacings the nearest neighbour is nearer among all rows than among this `share` of them.
    pub fn gain_from_all_rows(self, share: f32) -> f32 {
        -self.growth * share.log2()
    }

    /// The neighbours of `class`, among which the usual spacing costs `weight`.
    pub fn of_class(self, data: &Data<'_>, class: usize, weight: f64) -> Neighbours {
        let picks = kept(data, class, self.rows_per_class * if self.keeps_means { MAX_ROWS_PER_MEAN } else { 1 });
        let is_halved = !data.has_negatives() && picks.len() >= 2 * MIN_GROUP_ROWS;
        let size = picks.len().div_ceil(self.rows_per_class);
        let sets = if is_halved { halves(&picks, data.weights).to_vec() } else { vec![picks] };
        let stored = |set: Vec<usize>| {
            let rows = StoredRows::copy(&Subset::new(data.rows, &set));
            if self.keeps_means { means_of(&rows, &gather(data.weights, &set), size) } else { rows }
        };
        let sets = sets.into_iter().map(stored).collect();
        Neighbours { sets, slope: weight as f32 / self.spacing, are_means: self.keeps_means, adds_sets: false }
    }
}

/// The means of groups of at least `size` of the `rows`. Only a very common row counts for more than the others in its
/// group, so that it is not far from its neighbour.
fn means_of(rows: &StoredRows, weights: &[f32], size: usize) -> StoredRows {
    let common = COMMON_WEIGHT * stats::plain_quantile(weights.iter().copied(), 0.5);
    let pulls = Vec::from_iter(weights.iter().map(|weight| (weight / common).max(1.0)));
    let all = Matrix::computed(rows.values().to_vec(), rows.width());
    let mean = |group: &Vec<usize>| stats::mean(&Subset::new(&all, group), &gather(&pulls, group));
    let groups = group_means(rows.values(), rows.width(), size).members;
    StoredRows::from_values(groups.iter().flat_map(mean).collect(), rows.width())
}

/// At most `most` of the rows of `class`, evenly spaced.
fn kept(data: &Data<'_>, class: usize, most: usize) -> Vec<usize> {
    let members: Vec<usize> = (0..data.ids.len()).filter(|&i| data.ids[i] == class).collect();
    let count = members.len().min(most);
    (0..count).map(|k| members[k * members.len() / count]).collect()
}

/// The distances from a few of the `picks` to the nearest of every `step`-th of the others.
fn gaps_among(rows: &dyn Rows, picks: &[usize], step: usize, monitor: Monitor<'_>) -> Result<Vec<f32>> {
    if picks.len() < 2 {
        return Ok(Vec::new());
    }
    let places = Vec::from_iter((0..picks.len()).step_by(PROBED_ONE_IN));
    let probes = gather(picks, &Vec::from_iter(thin(&places, MAX_PROBES).copied()));
    let others: Vec<usize> = picks.iter().copied().filter(|i| probes.binary_search(i).is_err()).step_by(step).collect();
    let sets = vec![StoredRows::copy(&Subset::new(rows, others))];
    let others = Neighbours { sets, slope: 1.0, are_means: false, adds_sets: false };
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
            if let Some(neighbours) = neighbours {
                neighbours.write_costs(block, costs[column..].iter_mut().step_by(classes.len()));
            }
        }
    })
}
