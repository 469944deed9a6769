//! Kernel SVM and support vector data description.

use super::smo::{Bounds, Smo};
use crate::rows::{MAX_VALUE, Subset, dense_row, for_each_row, map_rows};
use crate::solver::{Problem, Report};
use crate::{Matrix, Monitor, Result, Row, Rows, kernels, stats};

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
#[derive(Clone, Debug)]
pub struct Machine {
    /// `k`.
    pub kernel: Kernel,
    /// The kernel's `γ`.
    pub gamma: f32,
    /// Whether it is a sphere.
    pub sphere: bool,
    /// The number of features.
    pub width: usize,
    /// What is taken from a row before the kernel sees it; empty if nothing is.
    pub origin: Vec<f32>,
    /// The support vectors: dense rows if `starts` is empty, and compressed sparse rows otherwise.
    pub values: Vec<f32>,
    /// The column of each of the values of sparse rows.
    pub columns: Vec<u32>,
    /// Where each sparse row starts among the values, and where the last ends.
    pub starts: Vec<u32>,
    /// `aᵢ`.
    pub coefficients: Vec<f32>,
    /// `b`.
    pub bias: f32,
}

/// Which machine to fit.
#[derive(Clone, Copy)]
pub(crate) struct Design {
    pub kernel: Kernel,
    pub gamma: f32,
    pub sphere: bool,
}

/// Raises a sphere's coefficients, within their bounds, until they sum to 1.
fn fill_to_one(coefficients: &mut [f64], bounds: &[Bounds]) {
    let mut missing = 1.0 - coefficients.iter().sum::<f64>();
    for (coefficient, bounds) in coefficients.iter_mut().zip(bounds) {
        let added = missing.clamp(0.0, (bounds.high - *coefficient).max(0.0));
        *coefficient += added;
        missing -= added;
    }
}

/// Shifting the rows changes no linear machine, and their products lose all precision far from the origin.
fn origin_for(kernel: Kernel, rows: &dyn Rows) -> Vec<f32> {
    if kernel == Kernel::Linear && !rows.is_sparse() { stats::plain_mean(rows) } else { Vec::new() }
}

fn shifted(rows: &dyn Rows, origin: &[f32]) -> Result<Matrix<'static>> {
    let mut values = Vec::with_capacity(rows.len() * origin.len());
    let shift = |(value, origin): (&f32, &f32)| (value - origin).clamp(-MAX_VALUE, MAX_VALUE);
    for_each_row(rows, |_, x| values.extend(x.values().iter().zip(origin).map(shift)));
    Matrix::dense(values, origin.len())
}

impl Machine {
    /// One machine for each of the rising `costs`, each started from the last; the problem's lift is not used.
    ///
    /// A sphere (SVDD) ignores the negatives. It raises costs that sum to less than 1, which would leave it no radius.
    pub(crate) fn fit(
        problem: &Problem<'_>,
        costs: &[Vec<f32>],
        design: Design,
        monitor: Monitor<'_>,
    ) -> Result<Vec<(Machine, Report)>> {
        let Design { kernel, gamma, sphere } = design;
        let picks: Vec<usize> = (0..problem.rows.len()).filter(|&i| problem.positive[i] || !sphere).collect();
        let given = Subset::new(problem.rows, &picks);
        let origin = origin_for(kernel, &given);
        let centred = (!origin.is_empty()).then(|| shifted(&given, &origin)).transpose()?;
        let rows: &dyn Rows = centred.as_ref().map_or(&given, |centred| centred);
        let kernel_row = |i: usize| {
            let y = dense_row(rows, i);
            let norm = kernels::squared_norm(&y);
            let mut row = Vec::with_capacity(picks.len());
            for_each_row(rows, |_, x| row.push(kernel.of(gamma, x, &y, norm)));
            row
        };
        let diagonal = map_rows(rows, |_, x| kernel.of_itself(gamma, x));
        let sign = |i: usize| if problem.positive[i] { 1.0 } else { -1.0 };
        let targets: Vec<f64> = if sphere {
            diagonal.iter().map(|&own| 0.5 * f64::from(own)).collect()
        } else {
            picks.iter().map(|&i| sign(i)).collect()
        };

        let mut smo = Smo::new(&kernel_row, diagonal, problem.tolerance, problem.max_passes);
        let mut coefficients = vec![0.0; picks.len()];
        let mut machines = Vec::new();
        for costs in costs {
            let total: f64 = picks.iter().map(|&i| f64::from(costs[i])).sum();
            let divisor = if sphere { total.min(1.0) } else { 1.0 };
            let bounds_of = |&i: &usize| Bounds::from_zero_to(sign(i) * f64::from(costs[i]) / divisor);
            let bounds: Vec<Bounds> = picks.iter().map(bounds_of).collect();
            if sphere {
                fill_to_one(&mut coefficients, &bounds);
            }
            let (bias, mut report) = smo.solve(&targets, &bounds, &mut coefficients, monitor)?;
            if sphere {
                // The solver's program is half of SVDD's.
                report.objective *= 2.0;
            }
            let machine = Machine::new(design, rows, &coefficients, bias as f32);
            machines.push((Machine { origin: origin.clone(), ..machine }, report));
        }
        Ok(machines)
    }

    /// Keeps the rows whose coefficients are not zero.
    fn new(design: Design, rows: &dyn Rows, coefficients: &[f64], bias: f32) -> Self {
        let support: Vec<usize> = (0..rows.len()).filter(|&i| coefficients[i] != 0.0).collect();
        let coefficients = support.iter().map(|&i| coefficients[i] as f32).collect();
        let mut values = Vec::new();
        let mut columns = Vec::new();
        let mut starts = if rows.is_sparse() { vec![0] } else { Vec::new() };
        for_each_row(&Subset::new(rows, support), |_, x| {
            values.extend(x.values());
            if let Row::Sparse(stored, _) = x {
                columns.extend(stored);
                starts.push(values.len() as u32);
            }
        });
        let Design { kernel, gamma, sphere } = design;
        Self {
            kernel,
            gamma,
            sphere,
            width: rows.width(),
            origin: Vec::new(),
            values,
            columns,
            starts,
            coefficients,
            bias,
        }
    }

    fn support_vector(&self, k: usize) -> Row<'_> {
        match self.starts.get(k..k + 2) {
            Some(&[from, to]) => {
                Row::Sparse(&self.columns[from as usize..to as usize], &self.values[from as usize..to as usize])
            }
            _ => Row::Dense(&self.values[k * self.width..][..self.width]),
        }
    }

    pub(crate) fn score(&self, x: Row<'_>) -> f32 {
        let mut y = x.to_dense(self.width);
        y.iter_mut().zip(&self.origin).for_each(|(value, origin)| *value -= origin);
        let x = if self.origin.is_empty() { x } else { Row::Dense(&y) };
        let norm = x.squared_norm();
        let term = |(k, &a): (usize, &f32)| f64::from(a * self.kernel.of(self.gamma, self.support_vector(k), &y, norm));
        let own = if self.sphere { 0.5 * self.kernel.of_itself(self.gamma, x) } else { 0.0 };
        (self.coefficients.iter().enumerate().map(term).sum::<f64>() + f64::from(self.bias - own)) as f32
    }

    /// Whether the accepted region `score ≥ threshold` is provably bounded.
    pub(crate) fn is_bounded(&self, threshold: f32) -> bool {
        match self.kernel {
            Kernel::Gaussian => self.bias - if self.sphere { 0.5 } else { 0.0 } < threshold,
            _ => self.sphere,
        }
    }

    pub(crate) fn fits(&self, width: usize) -> bool {
        let n = self.coefficients.len();
        let stored = if self.starts.is_empty() {
            n.checked_mul(width) == Some(self.values.len())
        } else {
            let spans =
                self.starts.len() == n + 1 && self.starts.is_sorted() && self.starts[n] as usize == self.values.len();
            spans && self.columns.len() == self.values.len() && self.columns.iter().all(|&j| (j as usize) < width)
        };
        stored && self.width == width && [0, width].contains(&self.origin.len())
    }
}
