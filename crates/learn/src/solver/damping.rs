//! Taming one feature that varies far more than the rest, and so would make every step tiny.
//!
//! Its weight follows the multipliers only in part, and is otherwise held to an anchor that moves up to it after each
//! sweep. That is the proximal point method in one coordinate, so the optimum is the same.

use super::problem::Problem;
use crate::Row;

/// The damped feature's variance, as a share of the others' together.
const DAMPED_SHARE: f64 = 0.1;

pub struct Damping {
    /// The feature's position.
    pub feature: usize,
    /// The weights that read it alone.
    reader: Vec<f32>,
    /// Its value at the centre.
    middle: f32,
    /// The share of its undamped weight that is left out.
    held: f64,
    anchor: f64,
}

impl Damping {
    /// Holds nothing yet. `None` if the lift has no such feature, or its weights are tied to each other.
    pub fn new(problem: &Problem<'_>, centre: &[f32]) -> Option<Self> {
        let feature = problem.lift.outsize_feature().filter(|_| !problem.lift.is_constrained())?;
        let mut reader = vec![0.0; centre.len()];
        reader[feature] = 1.0;
        Some(Self { feature, reader, middle: centre[feature], held: 0.0, anchor: 0.0 })
    }

    /// The feature of a row, less the centre's.
    pub fn read(&self, problem: &Problem<'_>, x: Row<'_>) -> f32 {
        problem.lift.dot(x, &self.reader) - self.middle
    }

    /// Sets how much is held, from the variance of the feature and of all together.
    pub fn set_strength(&mut self, own: f64, all: f64) {
        let wanted = DAMPED_SHARE * (all - own);
        self.held = if wanted > 0.0 && own > wanted { 1.0 - wanted / own } else { 0.0 };
    }

    /// What it takes off the squared norm of a row with this value.
    pub fn relief(&self, value: f32) -> f32 {
        self.held as f32 * value * value
    }

    /// What it adds to the weight that the multipliers alone would give.
    pub fn correction(&self, undamped: f64) -> f64 {
        self.held * (self.anchor - undamped)
    }

    /// The change of its weight that, with any bias, brings the support vectors nearest to their margins.
    pub fn change_to_fit(&self, problem: &Problem<'_>, alpha: &[f32], scores: &[f32]) -> f32 {
        let mut scratch = Vec::new();
        let support = Vec::from_iter((0..alpha.len()).filter(|&i| alpha[i] > 0.0));
        let read = |&i: &usize| f64::from(self.read(problem, problem.rows.row(i, &mut scratch)));
        let values = Vec::from_iter(support.iter().map(read));
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let mut along = 0.0;
        let mut squares = f64::MIN_POSITIVE;
        for (&i, value) in support.iter().zip(values) {
            let miss = problem.sign(i) * problem.margin(i) - f64::from(scores[i]);
            along += (value - mean) * miss;
            squares += (value - mean).powi(2);
        }
        (along / squares) as f32
    }

    /// Puts the anchor at this weight.
    pub fn anchor_at(&mut self, weight: f64) {
        self.anchor = weight;
    }
}
