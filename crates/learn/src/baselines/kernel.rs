//! Kernel SVM and support vector data description.

use super::smo::Smo;
use crate::rows::{Subset, for_each_row, map_rows};
use crate::solver::{Problem, Report};
use crate::{Monitor, Result, Row, Rows, kernels};
use serde::{Deserialize, Serialize};

/// The similarity of two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Kernel {
    /// `x·y`.
    Linear,
    /// `(γ·x·y + 1)²`.
    #[strum(serialize = "poly2")]
    Quadratic,
    /// `exp(−γ‖x − y‖²)`.
    #[strum(serialize = "rbf")]
    Gaussian,
}
crate::impl_names!(Kernel, "kernel");

impl Kernel {
    /// The kernel of `x` and the dense `y`, whose squared norm is `y_norm`.
    #[inline]
    fn of(self, gamma: f32, x: Row<'_>, y: &[f32], y_norm: f32) -> f32 {
        match self {
            Kernel::Linear => x.dot(y),
            Kernel::Quadratic => (gamma * x.dot(y) + 1.0).powi(2),
            Kernel::Gaussian => (-gamma * x.squared_distance(y, y_norm)).exp(),
        }
    }

    fn of_itself(self, gamma: f32, x: Row<'_>) -> f32 {
        self.of(gamma, Row::Dense(x.values()), x.values(), 0.0)
    }
}

/// Scores `Σ aᵢ·k(xᵢ, x) + b`; a sphere also subtracts `½k(x, x)`, which makes it half of `R² − distance²`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Machine {
    pub kernel: Kernel,
    pub gamma: f32,
    pub sphere: bool,
    pub width: usize,
    /// The support vectors: dense rows if `starts` is empty, and compressed sparse rows otherwise.
    #[serde(with = "crate::tensor")]
    pub values: Vec<f32>,
    #[serde(with = "crate::tensor")]
    pub columns: Vec<u32>,
    #[serde(with = "crate::tensor")]
    pub starts: Vec<u32>,
    #[serde(with = "crate::tensor")]
    pub coefficients: Vec<f32>,
    pub bias: f32,
}

impl Machine {
    /// One machine for each of the rising `costs`, each started from the last; the problem's lift is not used.
    ///
    /// A sphere (SVDD) ignores the negatives, and raises costs that sum to less than 1, which would leave it no radius.
    pub fn fit(
        problem: &Problem<'_>,
        costs: &[Vec<f32>],
        (kernel, gamma): (Kernel, f32),
        sphere: bool,
        monitor: Monitor<'_>,
    ) -> Result<Vec<(Machine, Report)>> {
        let picks: Vec<usize> = (0..problem.rows.len()).filter(|&i| problem.positive[i] || !sphere).collect();
        let (rows, width) = (Subset::new(problem.rows, &picks), problem.rows.width());
        let kernel_row = |i: usize| {
            let y = rows.row(i, &mut Vec::new()).to_dense(width);
            let (norm, mut row) = (kernels::dot(&y, &y), Vec::with_capacity(picks.len()));
            for_each_row(&rows, |_, x| row.push(kernel.of(gamma, x, &y, norm)));
            row
        };
        let diagonal = map_rows(&rows, |_, x| kernel.of_itself(gamma, x));
        let sign = |k: usize| if problem.positive[picks[k]] { 1.0 } else { -1.0 };
        let targets: Vec<f64> =
            (0..picks.len()).map(|k| if sphere { 0.5 * f64::from(diagonal[k]) } else { sign(k) }).collect();
        let (mut smo, mut a) = (Smo::new(&kernel_row, diagonal), vec![0.0; picks.len()]);
        let fit = |costs: &Vec<f32>| {
            let total: f64 = picks.iter().map(|&i| f64::from(costs[i])).sum();
            let limit = |k: usize| sign(k) * f64::from(costs[picks[k]]) / if sphere { total.min(1.0) } else { 1.0 };
            let bounds: Vec<(f64, f64)> = (0..picks.len()).map(|k| (limit(k).min(0.0), limit(k).max(0.0))).collect();
            let mut missing = f64::from(sphere) - a.iter().sum::<f64>();
            for (a, bounds) in a.iter_mut().zip(&bounds).filter(|_| sphere) {
                let added = missing.clamp(0.0, (bounds.1 - *a).max(0.0));
                (*a, missing) = (*a + added, missing - added);
            }
            let (bias, mut report) =
                smo.solve(&targets, &bounds, &mut a, (problem.tolerance, problem.max_passes), monitor)?;
            report.objective *= if sphere { 2.0 } else { 1.0 };
            let support: Vec<usize> = (0..a.len()).filter(|&k| a[k] != 0.0).collect();
            let coefficients = support.iter().map(|&k| a[k] as f32).collect();
            let (mut values, mut columns, mut starts) =
                (Vec::new(), Vec::new(), vec![0; usize::from(rows.is_sparse())]);
            for_each_row(&Subset::new(&rows, support), |_, x| {
                values.extend(x.values());
                if let Row::Sparse(stored, _) = x {
                    columns.extend(stored);
                    starts.push(values.len() as u32);
                }
            });
            Ok((
                Machine { kernel, gamma, sphere, width, values, columns, starts, coefficients, bias: bias as f32 },
                report,
            ))
        };
        costs.iter().map(fit).collect()
    }

    fn support_vector(&self, k: usize) -> Row<'_> {
        match self.starts.get(k..k + 2) {
            Some(&[from, to]) => {
                Row::Sparse(&self.columns[from as usize..to as usize], &self.values[from as usize..to as usize])
            }
            _ => Row::Dense(&self.values[k * self.width..][..self.width]),
        }
    }

    pub fn score(&self, x: Row<'_>) -> f32 {
        let (y, norm) = (x.to_dense(self.width), x.squared_norm());
        let term = |(k, &a): (usize, &f32)| f64::from(a * self.kernel.of(self.gamma, self.support_vector(k), &y, norm));
        let own = if self.sphere { 0.5 * self.kernel.of_itself(self.gamma, x) } else { 0.0 };
        (self.coefficients.iter().enumerate().map(term).sum::<f64>() + f64::from(self.bias - own)) as f32
    }

    /// Whether the accepted region `score ≥ threshold` is provably bounded.
    pub fn is_bounded(&self, threshold: f32) -> bool {
        match self.kernel {
            Kernel::Gaussian => self.bias - if self.sphere { 0.5 } else { 0.0 } < threshold,
            _ => self.sphere,
        }
    }

    pub fn fits(&self, width: usize) -> bool {
        let n = self.coefficients.len();
        let stored = if self.starts.is_empty() {
            n.checked_mul(width) == Some(self.values.len())
        } else {
            let spans =
                self.starts.len() == n + 1 && self.starts.is_sorted() && self.starts[n] as usize == self.values.len();
            spans && self.columns.len() == self.values.len() && self.columns.iter().all(|&j| (j as usize) < width)
        };
        stored && self.width == width
    }
}
