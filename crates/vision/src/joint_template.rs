//! A template's lift, and its place among the weights of a structured problem.

use crate::features::UNIT;
use crate::template::Weights;
use crate::windows::{Windows, decoded};
use polycone_learn::classifier::Method;
use polycone_learn::lift::{ExtendedCone, Lift, Linear, Norm, NormCone};
use polycone_learn::rows::for_each_row;
use polycone_learn::structured::Psi;
use polycone_learn::{Row, Rows, kernels, stats};
use std::ops::Range;

/// The methods whose templates can be trained by the structured solver.
pub const METHODS: [Method; 3] = [Method::Epcc, Method::Pcc, Method::Svm];
/// `B` as a share of the lifted windows' RMS distance from `m`.
const BIAS_UNIT_SHARE: f32 = 0.5;

/// What a solver needs to train a template.
pub struct TemplateLift {
    /// Whole bytes, so that the scanner sees exactly the cone that was trained. Empty for a linear template.
    vertex: Vec<u8>,
    pub lift: Box<dyn Lift + Send>,
}

impl TemplateLift {
    /// For a template with these positives, over rows of `width` values.
    pub fn new(method: Method, positives: &Windows<'_>, weights: &[f32], width: usize) -> Self {
        let vertex: Vec<u8> = stats::mean(positives, weights).iter().map(|mean| (mean * UNIT).round() as u8).collect();
        let centre: Vec<f32> = vertex.iter().map(|&byte| f32::from(byte) * (1.0 / UNIT)).collect();
        match method {
            Method::Epcc | Method::OcEpcc => Self { vertex, lift: Box::new(ExtendedCone::new(centre, None)) },
            Method::Pcc => Self { vertex, lift: Box::new(NormCone::new(Norm::L1, centre, None)) },
            _ => Self { vertex: Vec::new(), lift: Box::new(Linear::new(width)) },
        }
    }

    /// The template that a solver's weights stand for.
    pub fn weights(&self, w: &[f32], bias: f32) -> Weights {
        Weights::new(self.vertex.clone(), w, bias)
    }
}

/// Scores `w·(φ(x) − m) + B·b`, where the examples' mean `m` improves the conditioning and `B` makes the bias cheap.
pub struct JointTemplate {
    /// The position of its first weight.
    start: usize,
    template: TemplateLift,
    /// `m`.
    centre: Vec<f32>,
    /// `B`.
    bias_unit: f32,
}

/// The number of weights that these take together.
pub fn weight_count(templates: &[JointTemplate]) -> usize {
    templates.last().map_or(0, |last| last.bias_at() + 1)
}

impl JointTemplate {
    /// One whose weights follow those of the `earlier` ones, centred between the `positives` and any `negatives`.
    pub fn after(earlier: &[Self], method: Method, positives: &Windows<'_>, negatives: &Windows<'_>) -> Self {
        let template = TemplateLift::new(method, positives, &vec![1.0; positives.len()], positives.width());
        let sides = if negatives.is_empty() { 1 } else { 2 };
        let mut centre = vec![0.0; template.lift.dim()];
        let mut squared_norm = 0.0;
        for side in [positives, negatives] {
            let share = 1.0 / (sides * side.len()) as f32;
            for_each_row(side, |_, x| {
                template.lift.add(x, share, &mut centre);
                squared_norm += share * template.lift.squared_norm(x);
            });
        }
        let spread = (squared_norm - kernels::squared_norm(&centre)).max(1.0);
        Self { start: weight_count(earlier), template, centre, bias_unit: BIAS_UNIT_SHARE * spread.sqrt() }
    }

    fn span(&self) -> Range<usize> {
        self.start..self.bias_at()
    }

    fn bias_at(&self) -> usize {
        self.start + self.template.lift.dim()
    }

    /// The constant in its scores.
    pub fn bias(&self, w: &[f32]) -> f32 {
        self.bias_unit * w[self.bias_at()] - kernels::dot(&self.centre, &w[self.start..])
    }

    /// A window's score without the constant.
    pub fn dot(&self, cells: &[u8], w: &[f32]) -> f32 {
        self.template.lift.dot(Row::Dense(&decoded(cells)), &w[self.start..])
    }

    /// Adds `scale` times a window's features to `psi`.
    pub fn add(&self, cells: &[u8], scale: f32, psi: &mut Psi) {
        let out = psi.span(self.span());
        self.template.lift.add(Row::Dense(&decoded(cells)), scale, out);
        kernels::add(&self.centre, -scale, out);
        psi.add(self.bias_at(), scale * self.bias_unit);
    }

    /// The template under the problem's weights `w`.
    pub fn weights(&self, w: &[f32]) -> Weights {
        self.template.weights(&w[self.span()], self.bias(w))
    }
}
