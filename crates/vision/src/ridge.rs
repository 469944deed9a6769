//! Ridge regression from a window's cells: how its box should move, or a part's point.

use crate::Result;
use crate::features::UNIT;
use crate::windows::Windows;
use polycone_learn::{Monitor, Rows, kernels, stats};

/// Fewer examples teach less than they mislead.
const MIN_EXAMPLES: usize = 10;
/// The penalty is heavy, so dual coordinate descent converges in this many sweeps.
const SWEEPS: usize = 5;
/// Keeps the penalty positive where all windows are alike.
const MIN_PENALTY: f32 = 1e-6;

/// `N` linear functions of a window's bytes. The default is empty, and gives zeros.
#[derive(Clone, Debug, Default)]
pub struct Ridge<const N: usize> {
    /// For each function, the weights of the raw bytes and then a constant.
    pub weights: Vec<f32>,
}

impl<const N: usize> Ridge<N> {
    /// Fits the windows' `targets`. `penalty` is in units of the windows' variance. Very few windows give an empty one.
    pub fn fit(
        rows: &Windows<'_>,
        targets: &[[f32; N]],
        penalty: f32,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let count = rows.len();
        if count < MIN_EXAMPLES {
            return Ok(Self::default());
        }
        let mean = stats::plain_mean(rows);
        let penalty = penalty * stats::plain_spread(rows, &mean) as f32 + MIN_PENALTY;
        let mean_target: [f32; N] =
            std::array::from_fn(|k| targets.iter().map(|target| target[k]).sum::<f32>() / count as f32);

        let mut weights = vec![0.0; N * rows.width()];
        let mut alphas = vec![[0.0; N]; count];
        let mut order = Vec::from_iter(0..count);
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut scratch = Vec::new();
        for _ in 0..SWEEPS {
            monitor.check()?;
            rng.shuffle(&mut order);
            for &i in &order {
                let x = rows.row(i, &mut scratch).values();
                let curvature = kernels::squared_distance(x, &mean) + penalty;
                for (k, w) in weights.chunks_mut(x.len()).enumerate() {
                    let miss = targets[i][k] - mean_target[k] - kernels::centred_dot(x, &mean, w);
                    let step = (miss - penalty * alphas[i][k]) / curvature;
                    alphas[i][k] += step;
                    kernels::centred_add(x, &mean, step, w);
                }
            }
        }

        let mut on_bytes = Vec::new();
        for (w, mean_target) in weights.chunks(rows.width()).zip(mean_target) {
            on_bytes.extend(w.iter().map(|w| w / UNIT));
            on_bytes.push(mean_target - kernels::dot(&mean, w));
        }
        Ok(Self { weights: on_bytes })
    }

    /// Whether it gives only zeros.
    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// Whether a stored one is empty, or whole and takes windows of so many bytes.
    pub fn fits(&self, bytes: usize) -> bool {
        self.is_empty() || self.weights.len() == N * (bytes + 1)
    }

    /// Each function's value, held within `±limit`.
    pub fn predict(&self, cells: &[u8], limit: f32) -> [f64; N] {
        let x: Vec<f32> = cells.iter().map(|&byte| f32::from(byte)).collect();
        let mut values = [0.0; N];
        for (out, function) in values.iter_mut().zip(self.weights.chunks_exact(x.len() + 1)) {
            let value = kernels::dot(&x, function) + function[x.len()];
            if value.is_finite() {
                *out = value.clamp(-limit, limit).into();
            }
        }
        values
    }

    /// Each function's weights and its constant.
    pub(crate) fn functions_mut(&mut self) -> impl Iterator<Item = (&mut [f32], &mut f32)> {
        let length = (self.weights.len() / N).max(1);
        let functions = self.weights.chunks_mut(length).filter_map(|function| function.split_last_mut());
        functions.map(|(constant, weights)| (weights, constant))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_meets_the_normal_equations() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut example = |_| {
            let cells: Vec<u8> = (0..32).map(|_| rng.u8(..)).collect();
            let target = [f32::from(cells[0]) / UNIT + 0.1 * rng.f32()];
            (cells, target)
        };
        let (windows, targets): (Vec<Vec<u8>>, Vec<[f32; 1]>) = (0..60).map(&mut example).unzip();
        let rows = Windows::new(windows.iter().map(Vec::as_slice));
        let fitted = Ridge::fit(&rows, &targets, 4.0, 0, Monitor::default()).unwrap();

        let penalty = 4.0 * stats::plain_spread(&rows, &stats::plain_mean(&rows));
        let miss = |i: usize| f64::from(targets[i][0]) - fitted.predict(&windows[i], 9.0)[0];
        for (j, weight) in fitted.weights[..32].iter().enumerate() {
            let pull: f64 = (0..60).map(|i| miss(i) * f64::from(windows[i][j]) / f64::from(UNIT)).sum();
            assert!((pull - penalty * f64::from(weight * UNIT)).abs() < 1e-3, "weight {j}");
        }
        assert!(fitted.weights[0] * UNIT > 0.2);
    }
}
