//! An offset for each class's score, so that the best score is the likeliest class's: a bias that is fitted with the
//! softmax's temperature.

use super::calibrate::HeldOut;
use crate::methods::ClassifierParams;

/// Below this the held-out scores say too little about the class to be set right by.
pub const MIN_INVERSE_TEMPERATURE: f64 = 0.5;

/// What is added to each class's scores, and how they become probabilities.
pub struct Offsets {
    pub offsets: Vec<f32>,
    /// The factor on the scores inside the softmax.
    pub inverse_temperature: Option<f64>,
}

impl Offsets {
    /// Also adds the offsets to `held_out`. Without neighbours the scores stay the method's own.
    pub fn fit(held_out: &mut HeldOut, params: &ClassifierParams, classes: usize) -> Self {
        let plain = Self { offsets: vec![0.0; classes], inverse_temperature: held_out.inverse_temperature() };
        let has_offsets = params.uses_neighbours() && classes > 1;
        let Some(inverse_temperature) = plain
            .inverse_temperature
            .filter(|&inverse_temperature| has_offsets && inverse_temperature >= MIN_INVERSE_TEMPERATURE)
        else {
            return plain;
        };
        let offsets = held_out.balancing_offsets(inverse_temperature);
        held_out.add(&offsets);
        let inverse_temperature =
            held_out.inverse_temperature().unwrap_or(inverse_temperature).max(MIN_INVERSE_TEMPERATURE);
        Self { offsets, inverse_temperature: Some(inverse_temperature) }
    }
}
