//! A template's place in the weights of a structured problem.

use super::examples::{Windows, decode};
use super::template::Weights;
use crate::features::UNIT;
use polycone_learn::classifier::Method;
use polycone_learn::lift::{ExtendedCone, Lift, Linear, Norm, NormCone};
use polycone_learn::rows::for_each_row;
use polycone_learn::structured::Psi;
use polycone_learn::{Row, Rows, kernels, stats};
use std::ops::Range;

/// The methods whose templates can be trained by the structured solver.
pub const METHODS: [Method; 3] = [Method::Epcc, Method::Pcc, Method::Svm];

/// The vertex and the lift of a template with these positives, over rows of `width` values. The vertex is a whole number of
/// bytes, so that the scanner sees exactly the cone that was trained.
pub fn lift(method: Method, positives: &Windows<'_>, weights: &[f32], width: usize) -> (Vec<u8>, Box<dyn Lift + Send>) {
    let vertex: Vec<u8> = stats::mean(positives, weights).iter().map(|mean| (mean * UNIT).round() as u8).collect();
    let centre: Vec<f32> = vertex.iter().map(|&byte| f32::from(byte) * (1.0 / UNIT)).collect();
    match method {
        Method::Epcc | Method::OcEpcc => (vertex, Box::new(ExtendedCone::new(centre, None))),
        Method::Pcc => (vertex, Box::new(NormCone::new(Norm::L1, centre, None))),
        _ => (Vec::new(), Box::new(Linear::new(width))),
    }
}

/// Scores `w·(φ(x) − m) + B·b`, where the examples' mean `m` improves the conditioning and `B` makes the bias cheap.
pub struct Slot {
    start: usize,
    vertex: Vec<u8>,
    lift: Box<dyn Lift + Send>,
    centre: Vec<f32>,
    unit: f32,
}

fn decoded(cells: &[u8]) -> Vec<f32> {
    let mut x = vec![0.0; cells.len()];
    decode(cells, &mut x);
    x
}

impl Slot {
    /// A slot whose weights begin at `start`, centred between the `positives` and any `negatives`.
    pub fn new(start: usize, method: Method, positives: &Windows<'_>, negatives: &Windows<'_>) -> Self {
        let (vertex, lift) = lift(method, positives, &vec![1.0; positives.len()], positives.width());
        let (mut centre, mut norm, sides) = (vec![0.0; lift.dim()], 0.0, 2 - usize::from(negatives.is_empty()));
        for side in [positives, negatives] {
            let share = 1.0 / (sides * side.len()) as f32;
            for_each_row(side, |_, x| {
                lift.add(x, share, &mut centre);
                norm += share * lift.squared_norm(x);
            });
        }
        Self { start, vertex, unit: 0.5 * (norm - kernels::dot(&centre, &centre)).max(1.0).sqrt(), lift, centre }
    }

    fn span(&self) -> Range<usize> {
        self.start..self.start + self.lift.dim()
    }

    /// Where the next slot can begin.
    pub fn end(&self) -> usize {
        self.span().end + 1
    }

    /// The constant in its scores.
    pub fn bias(&self, w: &[f32]) -> f32 {
        self.unit * w[self.span().end] - kernels::dot(&self.centre, &w[self.start..])
    }

    /// A window's score without the constant.
    pub fn dot(&self, cells: &[u8], w: &[f32]) -> f32 {
        self.lift.dot(Row::Dense(&decoded(cells)), &w[self.start..])
    }

    pub fn add(&self, cells: &[u8], scale: f32, psi: &mut Psi) {
        let out = psi.span(self.span());
        self.lift.add(Row::Dense(&decoded(cells)), scale, out);
        kernels::add(&self.centre, -scale, out);
        psi.add(self.span().end, scale * self.unit);
    }

    pub fn weights(&self, w: &[f32]) -> Weights {
        Weights::new(self.vertex.clone(), &w[self.span()], self.bias(w))
    }
}
