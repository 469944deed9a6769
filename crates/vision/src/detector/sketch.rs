//! What a detector's templates look like, for reports.

use super::Detector;
use super::template::Template;
use crate::features::UNIT;
use polycone_learn::classifier::Method;

impl Detector {
    /// For drawing: each template of a class as its window's size and a row of values a cell. With HOG, that is how much each of
    /// nine directions of gradient raises the score near the vertex; otherwise, the size of the cell's weights alone.
    #[doc(hidden)]
    pub fn sketches(&self, class: usize) -> Vec<([usize; 2], Vec<Vec<f32>>)> {
        let sketch = |Template { shape, weights, .. }: &Template| {
            let channels = weights.tilt.len() / shape.area();
            // What a value gains by going from zero to a little above the vertex, or to a typical size for a linear template.
            let gain = |j: usize| {
                weights.vertex.get(j).map_or(-0.15 * weights.tilt[j], |&c| {
                    (weights.slope[j] - weights.tilt[j]) * f32::from(c) / UNIT - 0.1 * weights.tilt[j]
                })
            };
            let cell = |at: usize| match self.axes.is_some() || self.params.method == Method::Additive {
                true => vec![weights.tilt[at..at + channels].iter().map(|w| w * w).sum::<f32>().sqrt()],
                false => (at..at + 9).map(|j| gain(j) + gain(j + 9) + gain(j + 18)).collect(),
            };
            (shape.window, (0..weights.tilt.len()).step_by(channels).map(cell).collect())
        };
        self.classes[class].templates.iter().map(sketch).collect()
    }
}
