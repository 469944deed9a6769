//! Grouping rows: k-means, and spectral clustering on top of it.

use crate::rows::{Subset, for_each_row, gather, map_rows};
use crate::{Matrix, Monitor, Result, Rows, kernels, linalg, stats};

/// The members of each of at most `k` groups, by weighted k-means from a k-means++ start. No group is empty.
pub fn k_means(rows: &dyn Rows, weights: &[f32], k: usize, seed: u64, monitor: Monitor<'_>) -> Result<Vec<Vec<usize>>> {
    if k <= 1 || rows.len() <= 1 {
        return Ok(vec![(0..rows.len()).collect()]);
    }
    let mut centres = spread_out(rows, weights, k, seed);
    let mut nearest = Vec::new();
    for _ in 0..20 {
        monitor.check()?;
        let norms: Vec<f32> = centres.iter().map(|centre| kernels::dot(centre, centre)).collect();
        let assigned = map_rows(rows, |_, x| {
            let distances = centres.iter().zip(&norms).map(|(centre, &norm)| x.squared_distance(centre, norm));
            distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(group, _)| group)
        });
        if assigned == nearest {
            break;
        }
        nearest = assigned;
        let mut totals = vec![0.0; centres.len()];
        nearest.iter().zip(weights).for_each(|(&group, weight)| totals[group] += weight);
        centres.iter_mut().zip(&totals).filter(|(_, total)| **total > 0.0).for_each(|(centre, _)| centre.fill(0.0));
        for_each_row(rows, |i, x| {
            x.add_to(weights[i] / totals[nearest[i]].max(f32::MIN_POSITIVE), &mut centres[nearest[i]])
        });
    }
    let mut groups = vec![Vec::new(); centres.len()];
    nearest.iter().enumerate().for_each(|(i, &group)| groups[group].push(i));
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}

/// Greedy k-means++: each centre is the best of three rows drawn in proportion to their squared distance from the rest.
fn spread_out(rows: &dyn Rows, weights: &[f32], k: usize, seed: u64) -> Vec<Vec<f32>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut centres, mut costs) = (Vec::new(), weights.to_vec());
    while centres.len() < k && stats::total(&costs) > 0.0 {
        let tries = (0..3).map(|_| {
            let mut left = rng.f64() * stats::total(&costs);
            let pick = costs.iter().position(|&cost| {
                left -= f64::from(cost);
                left < 0.0
            });
            let centre = rows.row(pick.unwrap_or(0), &mut Vec::new()).to_dense(rows.width());
            let (norm, first) = (kernels::dot(&centre, &centre), centres.is_empty());
            let cost = |i: usize, cost: f32| if first { cost } else { cost.min(costs[i]) };
            (map_rows(rows, |i, x| cost(i, weights[i] * x.squared_distance(&centre, norm))), centre)
        });
        let Some((lowered, centre)) = tries.min_by(|a, b| stats::total(&a.0).total_cmp(&stats::total(&b.0))) else {
            break;
        };
        costs = lowered;
        centres.push(centre);
    }
    centres
}

/// The members of each of at most `k` groups, by the method of Ng, Jordan and Weiss with locally scaled affinities.
///
/// The graph has at most 600 rows; any other row joins the group of the nearest of those.
pub fn spectral(rows: &dyn Rows, k: usize, seed: u64, monitor: Monitor<'_>) -> Result<Vec<Vec<usize>>> {
    if k <= 1 || rows.len() <= k {
        return k_means(rows, &vec![1.0; rows.len()], k, seed, monitor);
    }
    let picks: Vec<usize> = (0..rows.len()).step_by(rows.len().div_ceil(600)).collect();
    let n = picks.len();
    let landmarks = map_rows(&Subset::new(rows, &picks), |_, x| (x.to_dense(rows.width()), x.squared_norm()));
    let all: Vec<Vec<f32>> =
        map_rows(rows, |_, x| landmarks.iter().map(|(at, norm)| x.squared_distance(at, *norm)).collect());
    monitor.check()?;
    let distances = gather(&all, &picks);
    let reach = |row: &Vec<f32>| stats::plain_quantile(row.iter().copied(), 8.0 / n as f64).sqrt().max(1e-10);
    let reaches: Vec<f32> = distances.iter().map(reach).collect();
    let affinity = |(a, b): (usize, usize)| {
        if a == b { 0.0 } else { f64::from(-distances[a][b] / (reaches[a] * reaches[b])).exp() }
    };
    let mut graph: Vec<f64> = (0..n * n).map(|at| affinity((at / n, at % n))).collect();
    let degrees: Vec<f64> = graph.chunks(n).map(|row| row.iter().sum::<f64>().sqrt().max(1e-100)).collect();
    graph.iter_mut().enumerate().for_each(|(at, edge)| *edge /= degrees[at / n] * degrees[at % n]);
    let (modes, k) = (linalg::symmetric_eigen(&graph, n)?, k.min(n));
    let on_sphere = |i: usize| {
        let norm = modes[..k].iter().map(|mode| mode.1[i].powi(2)).sum::<f64>().sqrt().max(1e-100);
        modes[..k].iter().map(move |mode| (mode.1[i] / norm) as f32)
    };
    let embedded = Matrix::computed((0..n).flat_map(on_sphere).collect(), k);
    let found = k_means(&embedded, &vec![1.0; n], k, seed, monitor)?;
    let mut group_of = vec![0; n];
    found.iter().enumerate().for_each(|(group, members)| members.iter().for_each(|&i| group_of[i] = group));
    let mut groups = vec![Vec::new(); found.len()];
    for (i, row) in all.iter().enumerate() {
        groups[group_of[(0..n).min_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0)]].push(i);
    }
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}
