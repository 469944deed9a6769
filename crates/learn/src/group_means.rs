//! Means of small groups of rows, which a model keeps in place of the rows.
//!
//! Rows are cut in two across their widest direction until they are few (Boley, "Principal direction divisive
//! partitioning", 1998), and those are grouped by microaggregation (Domingo-Ferrer and Mateo-Sanz, "Practical
//! data-oriented microaggregation for statistical disclosure control", 2002).

use crate::{SortByFloat, kernels, stats};

/// No mean is of fewer rows than this, unless there are no more.
pub const MIN_GROUP_ROWS: usize = 3;
/// Microaggregation takes quadratic time, so it gets the rows of at most so many groups at once.
const MAX_GROUPS_AT_ONCE: usize = 32;
/// Steps of the power method towards the widest direction.
const POWER_STEPS: usize = 2;

/// The means, one after another, and the positions of each one's rows.
pub struct GroupMeans {
    pub values: Vec<f32>,
    pub members: Vec<Vec<usize>>,
}

/// Puts the dense `rows`, of which there must be some, in groups of at least `size`.
pub fn group_means(rows: &[f32], width: usize, size: usize) -> GroupMeans {
    let size = size.max(MIN_GROUP_ROWS);
    let rows = Vec::from_iter(rows.chunks_exact(width));
    let mut members = Vec::new();
    let mut waiting = vec![Vec::from_iter(0..rows.len())];
    while let Some(some) = waiting.pop() {
        if some.len() > MAX_GROUPS_AT_ONCE * size {
            waiting.extend(halves(&rows, &some));
        } else {
            members.extend(aggregate(&rows, some, size));
        }
    }
    GroupMeans { values: members.iter().flat_map(|group| mean(&rows, group)).collect(), members }
}

fn mean(rows: &[&[f32]], group: &[usize]) -> Vec<f32> {
    let mut mean = vec![0.0; rows[0].len()];
    group.iter().for_each(|&i| kernels::add(rows[i], 1.0 / group.len() as f32, &mut mean));
    mean
}

/// The row that is farthest out takes its nearest, and so on inwards. Each row that is left over joins the nearest group.
fn aggregate(rows: &[&[f32]], mut left: Vec<usize>, size: usize) -> Vec<Vec<usize>> {
    if left.len() < 2 * size {
        return vec![left];
    }
    let centre = mean(rows, &left);
    left.sort_rising(|&i| kernels::squared_distance(rows[i], &centre));
    let mut groups = Vec::new();
    while left.len() >= size {
        let mut group = left.split_off(left.len() - 1);
        let mut distances = Vec::from_iter(left.iter().map(|&i| kernels::squared_distance(rows[i], rows[group[0]])));
        for _ in 1..size {
            let nearest = stats::argmin(distances.iter().copied()).unwrap_or(0);
            distances.remove(nearest);
            group.push(left.remove(nearest));
        }
        groups.push(group);
    }
    for i in left {
        let distances = groups.iter().map(|group| kernels::squared_distance(rows[i], rows[group[0]]));
        let nearest = stats::argmin(distances).unwrap_or(0);
        groups[nearest].push(i);
    }
    groups
}

fn halves(rows: &[&[f32]], group: &[usize]) -> [Vec<usize>; 2] {
    let mean = &mean(rows, group);
    let direction = widest_direction(rows, group, mean);
    let mut placed = Vec::from_iter(group.iter().map(|&i| (kernels::centred_dot(rows[i], mean, &direction), i)));
    placed.sort_rising(|&(place, _)| place);
    // Peeling a few rows off at a time would take quadratic time.
    let fewest = group.len() / 8;
    let cut = placed.partition_point(|&(place, _)| place < 0.0).clamp(fewest, group.len() - fewest);
    [&placed[..cut], &placed[cut..]].map(|half| half.iter().map(|&(_, i)| i).collect())
}

fn widest_direction(rows: &[&[f32]], group: &[usize], mean: &[f32]) -> Vec<f32> {
    let mut direction = rows[group[0]].to_vec();
    kernels::add(mean, -1.0, &mut direction);
    for _ in 0..POWER_STEPS {
        let along = Vec::from_iter(group.iter().map(|&i| kernels::centred_dot(rows[i], mean, &direction)));
        let total = along.iter().map(|place| place.abs()).sum::<f32>().max(f32::MIN_POSITIVE);
        direction.fill(0.0);
        for (&i, place) in group.iter().zip(along) {
            kernels::centred_add(rows[i], mean, place / total, &mut direction);
        }
    }
    direction
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_in_one_group_of_at_least_three() {
        let mut rng = fastrand::Rng::with_seed(0);
        for (count, width, size) in [(3, 1, 1), (7, 2, 3), (500, 19, 3), (900, 3, 20)] {
            let rows = Vec::from_iter((0..count * width).map(|_| rng.f32().powi(9)));
            let GroupMeans { values, members } = group_means(&rows, width, size);
            let mut all = members.concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..count));
            for (group, mean) in members.iter().zip(values.chunks(width)) {
                assert!((1..2).contains(&(group.len() / size.max(MIN_GROUP_ROWS))));
                let plain = group.iter().map(|&i| rows[i * width]).sum::<f32>() / group.len() as f32;
                assert!((mean[0] - plain).abs() < 1e-6);
            }
        }
    }
}
