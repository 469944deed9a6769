//! Ridge regression from a window's cells: how its box should move, or a part's point.

use super::examples::Windows;
use crate::features::{UNIT, mirrored};
use crate::{Rect, Result};
use polycone_learn::{Monitor, Rows, kernels, stats};
use serde::{Deserialize, Serialize};

/// A few linear functions of a window's bytes; none if nothing moves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Regressor {
    /// For each function, the weights of the raw bytes and then a constant.
    #[serde(with = "polycone_learn::tensor")]
    weights: Vec<f32>,
}

impl Regressor {
    /// Fits the first `outputs` of the examples' targets by a few sweeps of dual coordinate descent. `ridge` is in units of
    /// the windows' variance. Under ten examples give an empty one.
    pub fn fit(rows: &Windows<'_>, outputs: usize, ridge: f32, seed: u64, monitor: Monitor<'_>) -> Result<Self> {
        let (n, d) = (rows.len(), rows.width());
        if n < 10 {
            return Ok(Self::default());
        }
        let ones = vec![1.0; n];
        let mean = stats::mean(rows, &ones);
        let ridge = ridge * stats::spread(rows, &ones, &mean) as f32 + 1e-6;
        let offsets: [f32; 4] =
            std::array::from_fn(|k| rows.examples.iter().map(|example| example.target[k]).sum::<f32>() / n as f32);
        let (mut weights, mut alphas, mut order) = (vec![0.0; outputs * d], vec![[0.0; 4]; n], Vec::from_iter(0..n));
        let (mut rng, mut x) = (fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..5 {
            monitor.check()?;
            rng.shuffle(&mut order);
            for &i in &order {
                let x = rows.row(i, &mut x).values();
                let curvature = kernels::squared_distance(x, &mean) + ridge;
                for (k, w) in weights.chunks_mut(d).enumerate() {
                    let miss = rows.examples[i].target[k] - offsets[k] - kernels::centred_dot(x, &mean, w);
                    let step = (miss - ridge * alphas[i][k]) / curvature;
                    alphas[i][k] += step;
                    kernels::centred_add(x, &mean, step, w);
                }
            }
        }
        let stored = weights
            .chunks(d)
            .zip(offsets)
            .flat_map(|(w, offset)| w.iter().map(|w| w / UNIT).chain([offset - kernels::dot(&mean, w)]));
        Ok(Self { weights: stored.collect() })
    }

    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// Whether a stored one has `outputs` functions of `values` bytes.
    pub fn fits(&self, values: usize, outputs: usize) -> bool {
        self.weights.len() == outputs * (values + 1)
    }

    /// Each function's value, held within `±limit`; 0 for those that it lacks.
    pub fn predict<const N: usize>(&self, cells: &[u8], limit: f32) -> [f64; N] {
        let x: Vec<f32> = cells.iter().map(|&byte| f32::from(byte)).collect();
        let mut values = self.weights.chunks_exact(x.len() + 1).map(|w| kernels::dot(&x, w) + w[x.len()]);
        [(); N].map(|()| {
            values.next().filter(|value| value.is_finite()).map_or(0.0, |value| value.clamp(-limit, limit).into())
        })
    }

    /// A box regressor's targets, which take `from` to `to`: the centre's shift as shares of the sides, and the logarithms of
    /// the sides' growth.
    pub fn target(from: Rect, to: Rect) -> [f32; 4] {
        let ([x, y], [to_x, to_y]) = (from.centre(), to.centre());
        [(to_x - x) / from.w, (to_y - y) / from.h, (to.w / from.w).ln(), (to.h / from.h).ln()].map(|value| value as f32)
    }

    /// `rect` as a box regressor moves it.
    pub fn apply(&self, cells: &[u8], flipped: bool, rect: Rect) -> Rect {
        let ([dx, dy, dw, dh], [x, y]) = (self.predict(cells, 0.5), rect.centre());
        Rect::around(
            [x + if flipped { -dx } else { dx } * rect.w, y + dy * rect.h],
            rect.w * dw.exp(),
            rect.h * dh.exp(),
        )
    }

    /// Makes a box regressor the mean of itself and its mirror image, in which only the sideways shift changes its sign.
    pub fn symmetrise(&mut self, cols: usize, mirror: &[usize]) {
        let length = (self.weights.len() / 4).max(1);
        for (function, sign) in self.weights.chunks_mut(length).zip([-1.0, 1.0, 1.0, 1.0]) {
            let image = mirrored(&function[..length - 1], cols, mirror).into_iter().chain([function[length - 1]]);
            function.iter_mut().zip(image).for_each(|(w, image)| *w = 0.5 * (*w + sign * image));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detector::examples::Example;

    #[test]
    fn the_fit_meets_the_normal_equations() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut example = |_| {
            let cells: Vec<u8> = (0..32).map(|_| rng.u8(..)).collect();
            Example { target: [f32::from(cells[0]) / UNIT + 0.1 * rng.f32(), 0.0, 0.0, 0.0], ..Example::alone(cells) }
        };
        let examples: Vec<Example> = (0..60).map(&mut example).collect();
        let rows = Windows::of(&examples);
        let fitted = Regressor::fit(&rows, 1, 4.0, 0, Monitor::default()).unwrap();
        let ridge = 4.0 * stats::spread(&rows, &[1.0; 60], &stats::mean(&rows, &[1.0; 60]));
        let miss = |example: &Example| f64::from(example.target[0]) - fitted.predict::<1>(&example.cells, 9.0)[0];
        for j in 0..32 {
            let pull: f64 = examples.iter().map(|example| miss(example) * f64::from(example.cells[j]) / 500.0).sum();
            assert!((pull - ridge * f64::from(fitted.weights[j] * UNIT)).abs() < 1e-3, "weight {j}");
        }
        assert!(fitted.weights[0] * UNIT > 0.2);
    }
}
