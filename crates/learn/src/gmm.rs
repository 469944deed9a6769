//! Mixtures of Gaussians with diagonal covariances, fitted by expectation maximisation.

use crate::Stage;
use crate::{Matrix, Monitor, Result, kernels, require, stats};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A share below this is taken for zero, which makes the statistics sparse.
pub const LEAST_SHARE: f32 = 1e-4;
const BLOCK: usize = 96;

/// A mixture over rows of one width. Means and variances have a row a component.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mixture {
    /// The components' weights, which sum to 1.
    #[serde(with = "crate::tensor")]
    pub weights: Vec<f32>,
    /// Their means.
    #[serde(with = "crate::tensor")]
    pub means: Vec<f32>,
    /// Their variances.
    #[serde(with = "crate::tensor")]
    pub variances: Vec<f32>,
}

/// A mixture as one matrix product: `[x, x², 1]` times the table is each component's log density.
pub struct Densities {
    table: Vec<f32>,
    width: usize,
    count: usize,
}

impl Mixture {
    /// `k` components for the dense rows in `values`, from rows picked at random. With `hard`, every row belongs wholly to its
    /// nearest mean and all components have the same round shape: that is k-means.
    pub fn fit(values: &[f32], width: usize, k: usize, hard: bool, seed: u64, monitor: Monitor<'_>) -> Result<Self> {
        let rows = Matrix::dense(values, width)?;
        let (n, ones) = (values.len() / width, vec![1.0; values.len() / width]);
        require!(n >= k && k > 0, Data, "{k} components take at least as many samples, and there are {n}");
        let overall: Vec<f32> =
            stats::variances(&rows, &ones, &stats::mean(&rows, &ones)).iter().map(|&v| (v as f32).max(1e-10)).collect();
        let round = overall.iter().sum::<f32>() / width as f32;
        let mut order: Vec<usize> = (0..n).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let means = order[..k].iter().flat_map(|&i| rows.get(i).values()).copied().collect();
        let mut mixture = Self { weights: vec![1.0 / k as f32; k], means, variances: vec![1e-3 * round; k * width] };
        let rounds = if hard { 8 } else { 16 };
        let task = monitor.begin(Stage::LearningVisualWords, rounds);
        for done in 0..rounds {
            let densities = mixture.densities();
            let parts: Vec<Vec<f32>> =
                values.par_chunks(4096 * width).map(|values| densities.moments(values)).collect();
            let mut sums = vec![0.0; k * (2 * width + 1)];
            parts.iter().for_each(|part| kernels::add(part, 1.0, &mut sums));
            for (c, sums) in sums.chunks(2 * width + 1).enumerate() {
                let count = sums[2 * width];
                // The first few rounds are k-means for a mixture too.
                let shaped = !hard && done >= 4;
                for j in (0..width).filter(|_| count > 0.0) {
                    let mean = sums[j] / count;
                    mixture.means[c * width + j] = mean;
                    if shaped {
                        mixture.variances[c * width + j] =
                            (sums[width + j] / count - mean * mean).max(0.01 * overall[j]);
                    }
                }
                if shaped {
                    mixture.weights[c] = (count + 1.0) / (n + k) as f32;
                }
            }
            task.step()?;
        }
        Ok(mixture)
    }

    /// The form in which it scores rows.
    pub fn densities(&self) -> Densities {
        let (count, width) = (self.weights.len(), self.means.len() / self.weights.len());
        let stride = count.next_multiple_of(kernels::LANES);
        let mut table = vec![0.0; (2 * width + 1) * stride];
        for c in 0..count {
            let mut constant = self.weights[c].ln();
            for j in 0..width {
                let (mean, variance) = (self.means[c * width + j], self.variances[c * width + j]);
                (table[j * stride + c], table[(width + j) * stride + c]) = (mean / variance, -0.5 / variance);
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

impl Densities {
    /// Calls `visit` with each row's number, its `[x, x², 1]`, and each component's log density, up to a constant.
    pub fn each(&self, values: &[f32], mut visit: impl FnMut(usize, &[f32], &[f32])) {
        let (depth, stride) = (2 * self.width + 1, self.count.next_multiple_of(kernels::LANES));
        let (mut powers, mut logs) = (Vec::new(), vec![0.0; BLOCK * stride]);
        for (block, values) in values.chunks(BLOCK * self.width).enumerate() {
            powers.clear();
            for x in values.chunks(self.width) {
                powers.extend_from_slice(x);
                powers.extend(x.iter().map(|x| x * x));
                powers.push(1.0);
            }
            kernels::multiply(&powers, &self.table, depth, &mut logs);
            for (k, (powers, logs)) in powers.chunks(depth).zip(logs.chunks(stride)).enumerate() {
                visit(block * BLOCK + k, powers, &logs[..self.count]);
            }
        }
    }

    /// Sets `shares` to the components that have a noticeable share of a row with these log densities.
    pub fn shares(logs: &[f32], shares: &mut Vec<(usize, f32)>) {
        let best = logs.iter().copied().fold(f32::MIN, f32::max);
        let least = best + LEAST_SHARE.ln();
        shares.clear();
        shares
            .extend(logs.iter().enumerate().filter(|(_, log)| **log >= least).map(|(c, log)| (c, (log - best).exp())));
        let total: f32 = shares.iter().map(|share| share.1).sum();
        shares.iter_mut().for_each(|share| share.1 /= total);
    }

    /// For each component, the sum of `[x, x², 1]` times its share of each row.
    pub fn moments(&self, values: &[f32]) -> Vec<f32> {
        let (depth, mut shares) = (2 * self.width + 1, Vec::new());
        let mut sums = vec![0.0; self.count * depth];
        self.each(values, |_, powers, logs| {
            Self::shares(logs, &mut shares);
            shares.iter().for_each(|&(c, share)| kernels::add(powers, share, &mut sums[c * depth..]));
        });
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mixture_recovers_two_separate_clouds() {
        let mut rng = fastrand::Rng::with_seed(5);
        // Uniform on a width of 1 and of 3, whose variances are 1/12 and 9/12.
        let values: Vec<f32> =
            (0..4000).map(|i| if i % 4 == 0 { rng.f32() - 0.5 } else { 8.5 + 3.0 * rng.f32() }).collect();
        let mixture = Mixture::fit(&values, 1, 2, false, 0, Monitor::default()).unwrap();
        let low = usize::from(mixture.means[1] < mixture.means[0]);
        let found = [mixture.weights[low], mixture.means[low], mixture.means[1 - low], mixture.variances[1 - low]];
        assert!(
            found.iter().zip([0.25, 0.0, 10.0, 0.75]).all(|(found, truth)| (found - truth).abs() < 0.05),
            "{mixture:?}"
        );
    }
}
