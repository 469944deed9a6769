//! A linear score's weights, or those of one of the paper's cones, in the features' own units.

use super::{Formula, Scorer};
use serde::Serialize;

/// What was learned for one class, or by a ranker. The `score` is the method's own, before any threshold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Weights {
    /// The score as a formula of the other fields and of a row `x`, with `u = x − vertex`.
    pub score: &'static str,
    /// The constant.
    pub b: f32,
    /// The weight on each feature.
    pub w: Vec<f32>,
    /// A cone's slope along each feature.
    pub gamma: Option<Vec<f32>>,
    /// A cone's vertex.
    pub vertex: Option<Vec<f32>>,
}

impl Weights {
    /// Of a `scorer` that reads rows whose columns are multiplied by any `factors`; `None` unless it is one formula.
    pub(crate) fn of(scorer: &Scorer, factors: &[f32]) -> Option<Self> {
        let Scorer::Lifted(lifted) = scorer else { return None };
        let Formula { vertex, tilt, slopes, distance, bias, .. } = lifted.formula()?;
        let factor = |feature: usize| factors.get(feature).copied().unwrap_or(1.0);
        let unscaled = |values: &[f32], sign: f32| {
            Vec::from_iter(values.iter().enumerate().map(|(j, value)| sign * value * factor(j)))
        };
        if !lifted.lift.get().is_cone() {
            let b = bias + crate::kernels::dot(&vertex, &tilt);
            return Some(Self { score: "b + w·x", b, w: unscaled(&tilt, -1.0), gamma: None, vertex: None });
        }
        let (score, gamma) = match (slopes.is_empty(), distance < 0.0) {
            (false, _) => ("b − w·u − gamma·|u|", slopes),
            (true, false) => ("b − w·u − ‖gamma∘u‖", vec![distance; tilt.len()]),
            (true, true) => ("b − w·u + ‖gamma∘u‖", vec![-distance; tilt.len()]),
        };
        let vertex = vertex.iter().enumerate().map(|(j, value)| value / factor(j)).collect();
        Some(Self { score, b: bias, w: unscaled(&tilt, 1.0), gamma: Some(unscaled(&gamma, 1.0)), vertex: Some(vertex) })
    }
}
