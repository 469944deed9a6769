//! Grouping rows: k-means from a k-means++ start (Arthur and Vassilvitskii, 2007), and spectral clustering on top.

use crate::rows::{Subset, dense_row, for_each_row, gather, map_rows, squared_distances, thin};
use crate::{Matrix, Monitor, Result, Rows, kernels, linalg, stats};

/// Rounds of k-means. Later ones move only a few rows on the boundaries.
const MAX_ROUNDS: usize = 20;
/// Rows drawn for each starting centre, of which the best is kept.
const SEEDING_TRIES: usize = 3;
/// The most rows in spectral clustering's graph, whose eigenproblem takes cubic time.
const MAX_LANDMARKS: usize = 600;
/// A row's distances are scaled by that to this nearest neighbour, itself included (Zelnik-Manor and Perona, 2004).
const SCALING_NEIGHBOUR: f64 = 8.0;
/// Keep duplicate and isolated rows from dividing by zero.
const MIN_SCALE: f32 = 1e-10;
const MIN_NORM: f64 = 1e-100;

/// The members of each of at most `k` groups, by weighted k-means from a k-means++ start. No group is empty.
pub fn k_means(rows: &dyn Rows, weights: &[f32], k: usize, seed: u64, monitor: Monitor<'_>) -> Result<Vec<Vec<usize>>> {
    if k <= 1 || rows.len() <= 1 {
        return Ok(vec![(0..rows.len()).collect()]);
    }
    let mut centres = starting_centres(rows, weights, k, seed);
    let mut group_of = Vec::new();
    for _ in 0..MAX_ROUNDS {
        monitor.check()?;
        let nearest = nearest_centres(rows, &centres);
        if nearest == group_of {
            break;
        }
        group_of = nearest;
        move_to_means(&mut centres, rows, weights, &group_of);
    }
    Ok(members(&group_of, centres.len()))
}

fn nearest_centres(rows: &dyn Rows, centres: &[Vec<f32>]) -> Vec<usize> {
    let norms: Vec<f32> = centres.iter().map(|centre| kernels::squared_norm(centre)).collect();
    map_rows(rows, |_, x| {
        let distances = centres.iter().zip(&norms).map(|(centre, &norm)| x.squared_distance(centre, norm));
        stats::argmin(distances).unwrap_or(0)
    })
}

/// Moves each centre to the weighted mean of its group. One without any weight stays where it is.
fn move_to_means(centres: &mut [Vec<f32>], rows: &dyn Rows, weights: &[f32], group_of: &[usize]) {
    let mut totals = vec![0.0; centres.len()];
    for (&group, weight) in group_of.iter().zip(weights) {
        totals[group] += weight;
    }
    for (centre, &total) in centres.iter_mut().zip(&totals) {
        if total > 0.0 {
            centre.fill(0.0);
        }
    }
    for_each_row(rows, |i, x| {
        let group = group_of[i];
        x.add_to(weights[i] / totals[group].max(f32::MIN_POSITIVE), &mut centres[group]);
    });
}

/// The rows of each of `count` groups, leaving out the empty ones.
fn members(group_of: &[usize], count: usize) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); count];
    for (i, &group) in group_of.iter().enumerate() {
        groups[group].push(i);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// A position drawn in proportion to the weights.
fn draw(weights: &[f32], rng: &mut fastrand::Rng) -> usize {
    let mut left = rng.f64() * stats::total(weights);
    for (i, &weight) in weights.iter().enumerate() {
        left -= f64::from(weight);
        if left < 0.0 {
            return i;
        }
    }
    0
}

/// Greedy k-means++: each centre is the best of a few rows drawn in proportion to their squared distance from the rest.
fn starting_centres(rows: &dyn Rows, weights: &[f32], k: usize, seed: u64) -> Vec<Vec<f32>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut centres = Vec::new();
    // Each row's weighted squared distance from its nearest centre; before the first, its weight.
    let mut costs = weights.to_vec();
    while centres.len() < k && stats::total(&costs) > 0.0 {
        let try_centre = |_| {
            let centre = dense_row(rows, draw(&costs, &mut rng));
            let mut new_costs = squared_distances(rows, &centre);
            for (i, cost) in new_costs.iter_mut().enumerate() {
                *cost *= weights[i];
                if !centres.is_empty() {
                    *cost = cost.min(costs[i]);
                }
            }
            (centre, new_costs)
        };
        let tries = (0..SEEDING_TRIES).map(try_centre);
        let best = tries.min_by(|(_, a), (_, b)| stats::total(a).total_cmp(&stats::total(b)));
        let Some((centre, new_costs)) = best else { break };
        centres.push(centre);
        costs = new_costs;
    }
    centres
}

/// The members of each of at most `k` groups, by the method of Ng, Jordan and Weiss with locally scaled affinities.
///
/// The graph is built on a sample of *landmark* rows; any other row joins the group of the nearest of those.
pub fn spectral(rows: &dyn Rows, k: usize, seed: u64, monitor: Monitor<'_>) -> Result<Vec<Vec<usize>>> {
    if k <= 1 || rows.len() <= k {
        return k_means(rows, &vec![1.0; rows.len()], k, seed, monitor);
    }
    let picks: Vec<usize> = thin(&Vec::from_iter(0..rows.len()), MAX_LANDMARKS).copied().collect();
    let landmarks = map_rows(&Subset::new(rows, &picks), |_, x| (x.to_dense(rows.width()), x.squared_norm()));
    let to_landmarks: Vec<Vec<f32>> =
        map_rows(rows, |_, x| landmarks.iter().map(|(point, norm)| x.squared_distance(point, *norm)).collect());
    monitor.check()?;

    let k = k.min(picks.len());
    let embedded = spectral_embedding(&gather(&to_landmarks, &picks), k)?;
    let groups = k_means(&embedded, &vec![1.0; picks.len()], k, seed, monitor)?;
    let mut group_of_landmark = vec![0; picks.len()];
    for (group, landmarks) in groups.iter().enumerate() {
        for &landmark in landmarks {
            group_of_landmark[landmark] = group;
        }
    }
    let group = |distances: &Vec<f32>| group_of_landmark[stats::argmin(distances.iter().copied()).unwrap_or(0)];
    let group_of: Vec<usize> = to_landmarks.iter().map(group).collect();
    Ok(members(&group_of, groups.len()))
}

/// For points with these squared `distances`: each one's entries in the graph's `k` leading eigenvectors, at unit
/// length.
fn spectral_embedding(distances: &[Vec<f32>], k: usize) -> Result<Matrix<'static>> {
    let n = distances.len();
    let local_scale = |row: &Vec<f32>| {
        let squared = stats::plain_quantile(row.iter().copied(), SCALING_NEIGHBOUR / n as f64);
        squared.sqrt().max(MIN_SCALE)
    };
    let scales: Vec<f32> = distances.iter().map(local_scale).collect();
    let affinity =
        |a: usize, b: usize| if a == b { 0.0 } else { f64::from(-distances[a][b] / (scales[a] * scales[b])).exp() };
    let graph = linalg::square(n, affinity);
    let root_degrees: Vec<f64> = graph.chunks(n).map(|row| row.iter().sum::<f64>().sqrt().max(MIN_NORM)).collect();
    let normalised = linalg::square(n, |a, b| graph[a * n + b] / (root_degrees[a] * root_degrees[b]));

    let modes = linalg::leading_eigenpairs(normalised, n, k)?;
    let mut values = Vec::with_capacity(n * k);
    for i in 0..n {
        let point = modes.iter().map(|mode| mode.vector[i]);
        let norm = point.clone().map(|value| value.powi(2)).sum::<f64>().sqrt().max(MIN_NORM);
        values.extend(point.map(|value| (value / norm) as f32));
    }
    Ok(Matrix::computed(values, k))
}
