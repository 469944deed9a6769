//! What a detector's templates look like, for reports.

use super::TemplateDetector;
use crate::features::{HOG_DIRECTIONS, UNIT};
use crate::template::Weights;
use polycone_learn::classifier::Method;

/// The size of a typical feature value, and a small step above a cone's vertex.
const TYPICAL_VALUE: f32 = 0.15;
const SMALL_STEP: f32 = 0.1;

/// A template, for drawing.
pub struct Sketch {
    /// Its window in cells, across and down.
    pub window: [usize; 2],
    /// For each cell: with HOG, how much each direction of gradient raises the score; otherwise, the size of the
    /// cell's weights alone.
    pub cells: Vec<Vec<f32>>,
}

/// What value `j` gains by going from zero to a little above the vertex, or to a typical size for a linear template.
fn gain(weights: &Weights, j: usize) -> f32 {
    let tilt = weights.tilt[j];
    match weights.vertex.get(j) {
        Some(&vertex) => (weights.slope[j] - tilt) * f32::from(vertex) / UNIT - SMALL_STEP * tilt,
        None => -TYPICAL_VALUE * tilt,
    }
}

/// A direction has three channels: one for each sign of the gradient, and one for both.
fn gains_by_direction(weights: &Weights, first: usize) -> Vec<f32> {
    let of_direction = |j| gain(weights, j) + gain(weights, j + HOG_DIRECTIONS) + gain(weights, j + 2 * HOG_DIRECTIONS);
    (first..first + HOG_DIRECTIONS).map(of_direction).collect()
}

impl TemplateDetector {
    /// Each template of the class of this name.
    pub(in crate::detect) fn sketches(&self, name: &str) -> Vec<Sketch> {
        let weighs_hog = self.axes.is_none() && self.params.method != Method::Additive;
        let mut sketches = Vec::new();
        for template in self.classes.iter().filter(|class| class.fit.name == name).flat_map(|class| &class.templates) {
            let tilt = &template.weights.tilt;
            let channels = tilt.len() / template.shape.area();
            let cell = |first: usize| {
                if weighs_hog {
                    gains_by_direction(&template.weights, first)
                } else {
                    vec![tilt[first..][..channels].iter().map(|w| w * w).sum::<f32>().sqrt()]
                }
            };
            let cells = (0..tilt.len()).step_by(channels).map(cell).collect();
            sketches.push(Sketch { window: template.shape.window, cells });
        }
        sketches
    }
}
