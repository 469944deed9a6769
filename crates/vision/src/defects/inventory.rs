//! How much of each kind of thing a photo shows, wherever it lies. A missing or surplus piece changes that, though each
//! cell that there is looks good. It is ComAD's idea (Liu and others, "Component-aware anomaly detection", 2023).

use crate::Result;
use polycone_learn::rows::{Subset, thin};
use polycone_learn::{Matrix, Monitor, Rows, SortByFloat, cluster, kernels, stats};
use polycone_nn::onnx::Tensor;

const KINDS: usize = 24;
/// The cells that k-means sees.
const CLUSTERED: usize = 4000;
/// A cell is shared among the kinds by a softmax, in which a typical squared distance to the nearest costs this much.
const SHARPNESS: f32 = 6.0;
/// A count is taken to vary by this many cells more than was seen, and by this share of itself.
const MIN_DEVIATION: f32 = 0.5;
const MIN_RELATIVE_DEVIATION: f32 = 0.02;
/// The groups whose counts vary least for their size are kept. The others would add only false alarms.
const STEADIEST: usize = 16;
/// Stands for the distance among cells that are all the same.
const MIN_SQUARED_DISTANCE: f32 = 1e-6;

/// The kinds of cell.
#[derive(Clone, Debug)]
pub struct Kinds {
    /// Their means, one after another.
    pub means: Vec<f32>,
    /// The values in a cell.
    pub channels: usize,
    /// The factor on squared distances in the softmax.
    pub sharpness: f32,
}

/// The counts in good photos.
#[derive(Clone, Debug)]
pub struct UsualCounts {
    /// Their mean.
    pub mean: Vec<f32>,
    /// A row for each group of kinds. Its product with the counts' deviations is the z-score of the group's count.
    pub groups: Vec<f32>,
}

/// What is counted, and how much of it is usual.
#[derive(Clone, Debug)]
pub struct Inventory {
    /// What is counted.
    pub kinds: Kinds,
    /// How much is usual.
    pub usual: UsualCounts,
}

impl Kinds {
    pub(super) fn fit(cells: &[f32], channels: usize, seed: u64, monitor: Monitor<'_>) -> Result<Self> {
        let all = Matrix::dense(cells, channels)?;
        let rows = Subset::new(&all, Vec::from_iter(thin(&Vec::from_iter(0..all.len()), CLUSTERED).copied()));
        let mut means = Vec::new();
        let mut squares = 0.0;
        for members in cluster::k_means(&rows, &vec![1.0; rows.len()], KINDS, seed, monitor)? {
            let own = Subset::new(&rows, members);
            let mean = stats::plain_mean(&own);
            squares += stats::plain_spread(&own, &mean) * own.len() as f64 / rows.len() as f64;
            means.extend(mean);
        }
        Ok(Self { means, channels, sharpness: SHARPNESS / (squares as f32).max(MIN_SQUARED_DISTANCE) })
    }

    fn count(&self) -> usize {
        self.means.len() / self.channels
    }

    /// Each kind alone, and the groups that average linkage joins them into, short of all: 1 for a member, else 0.
    /// A piece's cells are shared among several like kinds by chance, but their sum is steady.
    fn groups(&self) -> Vec<Vec<f32>> {
        let means = Vec::from_iter(self.means.chunks(self.channels));
        let linkage = |a: &[usize], b: &[usize]| {
            let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| (a, b)));
            let distances = pairs.map(|(a, b)| kernels::squared_distance(means[a], means[b]).sqrt());
            distances.sum::<f32>() / (a.len() * b.len()) as f32
        };
        let mut apart = Vec::from_iter((0..means.len()).map(|kind| vec![kind]));
        let mut groups = apart.clone();
        while apart.len() > 2 {
            let pairs = (0..apart.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let linked = pairs.map(|(a, b)| (linkage(&apart[a], &apart[b]), a, b));
            let Some((_, a, b)) = linked.min_by(|one, other| one.0.total_cmp(&other.0)) else { break };
            let joined = apart.remove(b);
            apart[a].extend(joined);
            groups.push(apart[a].clone());
        }
        let row = |group: Vec<usize>| Vec::from_iter((0..means.len()).map(|kind| f32::from(group.contains(&kind))));
        groups.into_iter().map(row).collect()
    }

    /// Each kind's number of `cells`.
    pub(super) fn counts<'a>(&self, cells: impl Iterator<Item = &'a [f32]>) -> Vec<f32> {
        let mut counts = vec![0.0; self.count()];
        for cell in cells {
            let mut odds =
                Vec::from_iter(self.means.chunks(self.channels).map(|mean| kernels::squared_distance(cell, mean)));
            let least = odds.iter().copied().fold(f32::MAX, f32::min);
            odds.iter_mut().for_each(|squared| *squared = (self.sharpness * (least - *squared)).exp());
            kernels::add(&odds, 1.0 / odds.iter().sum::<f32>(), &mut counts);
        }
        counts
    }
}

impl UsualCounts {
    /// From the counts of these `kinds` in at least two photos.
    pub(super) fn fit(kinds: &Kinds, photos: &[&[f32]]) -> Result<Self> {
        let mean = stats::plain_mean(&Matrix::dense(photos.concat(), kinds.count())?);
        let all = stats::total(&mean) as f32;
        let standardised = |group: Vec<f32>| {
            let squares: f32 = photos.iter().map(|counts| kernels::centred_dot(counts, &mean, &group).powi(2)).sum();
            let usual = kernels::dot(&mean, &group);
            // Counting a group is counting the rest.
            let size = usual.min(all - usual);
            let least = MIN_DEVIATION.hypot(MIN_RELATIVE_DEVIATION * size);
            let deviation = (squares / (photos.len() - 1) as f32).sqrt().hypot(least);
            (size / deviation, Vec::from_iter(group.into_iter().map(|member| member / deviation)))
        };
        let mut groups = Vec::from_iter(kinds.groups().into_iter().map(standardised));
        groups.sort_falling(|&(steadiness, _)| steadiness);
        let groups = groups.into_iter().take(STEADIEST).flat_map(|(_, row)| row).collect();
        Ok(Self { mean, groups })
    }

    /// The greatest absolute z-score of a group.
    pub(super) fn distance(&self, counts: &[f32]) -> f32 {
        let z_score = |group: &[f32]| kernels::centred_dot(counts, &self.mean, group).abs();
        self.groups.chunks(self.mean.len()).map(z_score).fold(0.0, f32::max)
    }
}

impl Inventory {
    pub(super) fn fits(&self, channels: usize) -> bool {
        let kinds = self.usual.mean.len();
        let has_kinds = kinds > 0 && self.kinds.channels == channels && self.kinds.means.len() == kinds * channels;
        let groups = &self.usual.groups;
        has_kinds && !groups.is_empty() && groups.len().is_multiple_of(kinds) && self.kinds.sharpness >= 0.0
    }

    /// The distance of the counts of some rows of cells, in a graph.
    pub(super) fn distance_in_graph<'g>(&self, cells: Tensor<'g>) -> Tensor<'g> {
        let graph = cells.graph;
        let kinds = self.kinds.count();
        let means = graph.array(&[kinds, self.kinds.channels], &self.kinds.means);
        let logits =
            (cells.matmul(means.flipped()) * 2.0 - means.squared_norm(1).reshape(&[-1])) * self.kinds.sharpness;
        let deviations = logits.apply("Softmax", &[], &[]).sum(0) - graph.list(&self.usual.mean);
        let groups = graph.array(&[self.usual.groups.len() / kinds, kinds], &self.usual.groups);
        deviations.matmul(groups.flipped()).apply("Abs", &[], &[]).reshape(&[-1]).largest(0)
    }
}
