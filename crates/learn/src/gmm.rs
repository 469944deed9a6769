//! Mixtures of Gaussians with diagonal covariances, fitted by expectation maximisation.

use crate::{Matrix, Monitor, Result, Rows, Stage, kernels, require, stats};
use rayon::prelude::*;

/// A share below this is taken for zero, which makes the statistics sparse.
const MIN_SHARE: f32 = 1e-4;
/// The rows whose densities are computed together, in the nearest cache.
const BLOCK: usize = 16 * kernels::ROWS_TOGETHER;
/// The rows that one thread sums.
const ROWS_PER_THREAD: usize = 4096;

/// Components start this narrow, as a share of the mean variance, so that each row belongs wholly to its nearest mean.
const STARTING_VARIANCE: f32 = 1e-3;
/// No component gets narrower than this share of a column's variance, or it would collapse on a few rows.
const VARIANCE_FLOOR: f32 = 0.01;
/// What stands for the variance of a constant column.
const MIN_VARIANCE: f32 = 1e-10;

/// How much freedom a mixture's components have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Components {
    /// All have one weight and one narrow, round shape: that is k-means.
    Hard,
    /// Each has its own weight and variances.
    Gaussian,
}

impl Components {
    /// The rounds that move only the means. A Gaussian mixture starts from k-means too.
    fn k_means_rounds(self) -> usize {
        match self {
            Components::Hard => 8,
            Components::Gaussian => 4,
        }
    }

    fn rounds(self) -> usize {
        match self {
            Components::Hard => self.k_means_rounds(),
            Components::Gaussian => 16,
        }
    }
}

/// A mixture over rows of one width. Means and variances have a row per component.
#[derive(Clone, Debug)]
pub struct Mixture {
    /// The components' weights, which sum to 1.
    pub weights: Vec<f32>,
    /// Their means.
    pub means: Vec<f32>,
    /// Their variances.
    pub variances: Vec<f32>,
}

/// One component's sums over some rows, each weighted by the component's share of it.
#[derive(Clone, Copy)]
pub struct Moments<'a> {
    /// `Σ x`.
    pub sums: &'a [f32],
    /// `Σ x²`.
    pub squares: &'a [f32],
    /// `Σ 1`.
    pub count: f32,
}

impl<'a> Moments<'a> {
    /// Each component's part of what [`Densities::moments`] gives for rows of `width` values.
    pub fn each(moments: &'a [f32], width: usize) -> impl Iterator<Item = Self> {
        let split =
            move |all: &'a [f32]| Self { sums: &all[..width], squares: &all[width..2 * width], count: all[2 * width] };
        moments.chunks(2 * width + 1).map(split)
    }
}

impl Mixture {
    /// `k` components for the dense rows in `values`, starting from rows picked at random.
    pub fn fit(
        values: &[f32],
        width: usize,
        k: usize,
        components: Components,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let rows = Matrix::dense(values, width)?;
        let n = rows.len();
        require!(n >= k && k > 0, Data, "{k} components take at least as many samples, and there are {n}");
        let overall = stats::variances(&rows, &vec![1.0; n], &stats::plain_mean(&rows));
        let overall: Vec<f32> = overall.into_iter().map(|variance| (variance as f32).max(MIN_VARIANCE)).collect();

        let mut mixture = Self::at_random_rows(&rows, k, overall.iter().sum::<f32>() / width as f32, seed);
        let progress = monitor.begin(Stage::LearningVisualWords, components.rounds());
        for round in 0..components.rounds() {
            let moments = mixture.densities().moments_in_parallel(values);
            mixture.update_means(&moments, width);
            if round >= components.k_means_rounds() {
                mixture.update_shapes(&moments, &overall, n);
            }
            progress.step()?;
        }
        Ok(mixture)
    }

    fn at_random_rows(rows: &Matrix<'_>, k: usize, mean_variance: f32, seed: u64) -> Self {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        Self {
            weights: vec![1.0 / k as f32; k],
            means: order[..k].iter().flat_map(|&i| rows.get(i).values()).copied().collect(),
            variances: vec![STARTING_VARIANCE * mean_variance; k * rows.width()],
        }
    }

    fn update_means(&mut self, moments: &[f32], width: usize) {
        for (means, moments) in self.means.chunks_mut(width).zip(Moments::each(moments, width)) {
            if moments.count > 0.0 {
                for (mean, sum) in means.iter_mut().zip(moments.sums) {
                    *mean = sum / moments.count;
                }
            }
        }
    }

    /// Sets the weights and the variances. `overall` has each column's variance over all `rows`.
    fn update_shapes(&mut self, moments: &[f32], overall: &[f32], rows: usize) {
        let width = overall.len();
        let components = self.weights.len();
        for (c, moments) in Moments::each(moments, width).enumerate() {
            self.weights[c] = (moments.count + 1.0) / (rows + components) as f32;
            if moments.count > 0.0 {
                for (j, overall) in overall.iter().enumerate() {
                    let mean = self.means[c * width + j];
                    let variance = moments.squares[j] / moments.count - mean * mean;
                    self.variances[c * width + j] = variance.max(VARIANCE_FLOOR * overall);
                }
            }
        }
    }

    /// The form in which it scores rows.
    pub fn densities(&self) -> Densities {
        let count = self.weights.len();
        let width = self.means.len() / count;
        let stride = count.next_multiple_of(kernels::LANES);
        let mut table = vec![0.0; (2 * width + 1) * stride];
        for c in 0..count {
            let mut constant = self.weights[c].ln();
            for j in 0..width {
                let mean = self.means[c * width + j];
                let variance = self.variances[c * width + j];
                table[j * stride + c] = mean / variance;
                table[(width + j) * stride + c] = -0.5 / variance;
                constant -= 0.5 * (mean * mean / variance + variance.ln());
            }
            table[2 * width * stride + c] = constant;
        }
        Densities { table, width, count }
    }

    /// Whether a stored mixture is whole and has this width.
    pub fn fits(&self, width: usize) -> bool {
        let size = self.weights.len() * width;
        size > 0
            && self.means.len() == size
            && self.variances.len() == size
            && self.weights.iter().chain(&self.variances).all(|value| *value > 0.0)
    }
}

/// A mixture as one matrix product: a row's *powers* `[x, x², 1]` times the table are each component's log density.
pub struct Densities {
    table: Vec<f32>,
    width: usize,
    count: usize,
}

impl Densities {
    /// The length of a row's powers.
    fn depth(&self) -> usize {
        2 * self.width + 1
    }

    /// Calls `visit` with each row's powers, and each component's log density up to a constant.
    fn for_each_row(&self, values: &[f32], mut visit: impl FnMut(&[f32], &[f32])) {
        let stride = self.count.next_multiple_of(kernels::LANES);
        let mut powers = Vec::new();
        let mut logs = vec![0.0; BLOCK * stride];
        for block in values.chunks(BLOCK * self.width) {
            powers.clear();
            for x in block.chunks(self.width) {
                powers.extend_from_slice(x);
                powers.extend(x.iter().map(|x| x * x));
                powers.push(1.0);
            }
            kernels::multiply(&powers, &self.table, self.depth(), &mut logs);
            for (powers, logs) in powers.chunks(self.depth()).zip(logs.chunks(stride)) {
                visit(powers, &logs[..self.count]);
            }
        }
    }

    /// The most likely component of each row.
    pub fn most_likely(&self, values: &[f32]) -> Vec<usize> {
        let mut components = Vec::new();
        self.for_each_row(values, |_, logs| components.push(stats::argmax(logs)));
        components
    }

    /// For each component, the sum of the rows' powers times its share of each. [`Moments::each`] reads them.
    pub fn moments(&self, values: &[f32]) -> Vec<f32> {
        let mut moments = vec![0.0; self.count * self.depth()];
        let mut odds = Vec::new();
        self.for_each_row(values, |powers, logs| {
            let best = logs.iter().copied().fold(f32::MIN, f32::max);
            let least = best + MIN_SHARE.ln();
            let noticeable = logs.iter().enumerate().filter(|(_, log)| **log >= least);
            odds.clear();
            odds.extend(noticeable.map(|(component, log)| (component, (log - best).exp())));
            let total: f32 = odds.iter().map(|(_, odds)| odds).sum();
            for &(component, odds) in &odds {
                kernels::add(powers, odds / total, &mut moments[component * self.depth()..]);
            }
        });
        moments
    }

    fn moments_in_parallel(&self, values: &[f32]) -> Vec<f32> {
        let parts: Vec<Vec<f32>> =
            values.par_chunks(ROWS_PER_THREAD * self.width).map(|part| self.moments(part)).collect();
        let mut moments = vec![0.0; self.count * self.depth()];
        for part in &parts {
            kernels::add(part, 1.0, &mut moments);
        }
        moments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mixture_recovers_two_separate_clouds() {
        let mut rng = fastrand::Rng::with_seed(5);
        // Uniform on a width of 1 and of 3, whose variances are 1/12 and 9/12.
        let draw = |i: usize| if i.is_multiple_of(4) { rng.f32() - 0.5 } else { 8.5 + 3.0 * rng.f32() };
        let values: Vec<f32> = (0..4000).map(draw).collect();
        let mixture = Mixture::fit(&values, 1, 2, Components::Gaussian, 0, Monitor::default()).unwrap();

        let low = usize::from(mixture.means[1] < mixture.means[0]);
        let high = 1 - low;
        let found = [mixture.weights[low], mixture.means[low], mixture.means[high], mixture.variances[high]];
        for (found, truth) in found.into_iter().zip([0.25, 0.0, 10.0, 0.75]) {
            assert!((found - truth).abs() < 0.05, "{mixture:?}");
        }
    }
}
