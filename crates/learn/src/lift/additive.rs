//! Vedaldi and Zisserman's explicit map for the additive χ² kernel.

use super::Lift;
use crate::MatrixBuilder;
use crate::rows::for_each_row;
use crate::{Matrix, Result, Row, Rows};
use std::f32::consts::PI;

/// The step `L` that approximates the kernel best at orders 1 and 2.
const STEPS: [f32; 2] = [0.5, 0.4];

/// Samples the spectrum `κ(ω) = sech(πω)` of `k(x, y) = 2xy / (x + y)` at multiples of a step `L`. A value `x > 0`
/// becomes `√(xLκ(0))` and, for `j = 1…order`, `√(2xLκ(jL))·[cos, sin](jL·ln x)`. The map is odd, so zero stays zero.
#[derive(Clone, Debug)]
pub struct Additive {
    /// The number of features.
    pub width: usize,
    /// The number of frequencies above zero.
    pub order: usize,
}

impl Additive {
    pub(crate) const ORDERS: std::ops::RangeInclusive<usize> = 1..=STEPS.len();

    /// The map with `2·order + 1` values a feature; `order` is held to 1 or 2.
    pub fn new(width: usize, order: usize) -> Self {
        Self { width, order: order.clamp(1, STEPS.len()) }
    }

    /// The number of values that one feature becomes.
    pub fn terms(&self) -> usize {
        2 * self.order + 1
    }

    /// The values that `x` becomes.
    pub fn expand(&self, x: f32) -> impl Iterator<Item = f32> + use<> {
        let mut out = [0.0; 2 * STEPS.len() + 1];
        if x != 0.0 {
            let step = STEPS[self.order - 1];
            let root = (x.abs() * step).sqrt().copysign(x);
            let angle = step * x.abs().ln();
            out[0] = root;
            for j in 1..=self.order {
                let size = root * (2.0 / (PI * j as f32 * step).cosh()).sqrt();
                let (sin, cos) = (j as f32 * angle).sin_cos();
                out[2 * j - 1] = size * cos;
                out[2 * j] = size * sin;
            }
        }
        out.into_iter().take(self.terms())
    }

    /// Every φ(x), stored: the logarithms and sines cost too much to repeat on each pass of a solver.
    pub(crate) fn store(&self, rows: &dyn Rows) -> Result<Matrix<'static>> {
        let mut stored = MatrixBuilder::default();
        for_each_row(rows, |_, x| {
            let (columns, values): (Vec<u32>, Vec<f32>) = self.entries(x).map(|(k, value)| (k as u32, value)).unzip();
            stored.push(if x.is_sparse() { Row::Sparse(&columns, &values) } else { Row::Dense(&values) });
        });
        stored.finish(self.dim())
    }

    fn entries<'a>(&'a self, x: Row<'a>) -> impl Iterator<Item = (usize, f32)> + 'a {
        x.entries().flat_map(|(j, x)| (j * self.terms()..).zip(self.expand(x)))
    }
}

impl Lift for Additive {
    fn dim(&self) -> usize {
        self.width * self.terms()
    }

    fn dot(&self, x: Row<'_>, w: &[f32]) -> f32 {
        self.entries(x).map(|(k, value)| value * w[k]).sum()
    }

    fn add(&self, x: Row<'_>, scale: f32, w: &mut [f32]) {
        self.entries(x).for_each(|(k, value)| w[k] += scale * value);
    }

    fn squared_norm(&self, x: Row<'_>) -> f32 {
        self.entries(x).map(|(_, value)| value * value).sum()
    }
}
