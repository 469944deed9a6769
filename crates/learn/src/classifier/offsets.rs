//! An offset for each class's score, so that the best score is the answer to give: a bias fitted with the softmax's
//! temperature, and a logit adjustment for rare classes (Menon et al., 2021).

use super::calibrate::HeldOut;
use crate::methods::{ClassWeights, ClassifierParams, Data};

/// A rare class is favoured by this power of how much rarer it is than the largest. With 0 the most
/// answers are right, and with 1 the most of each class; in between, the rare class gains much and the whole loses
/// little.
const PRIOR_SHIFT_POWER: f64 = 0.6;
/// A class is rare once the largest is this many times its size.
const RARE_RATIO: f64 = 1.2;
/// Below this the held-out scores say too little about the class to be set right by.
const MIN_INVERSE_TEMPERATURE: f64 = 0.5;

/// What is added to each class's scores, and how they become probabilities.
pub struct Offsets {
    pub offsets: Vec<f32>,
    /// The part of each offset that only favours a rare class, and is no part of its probability.
    pub prior_shifts: Vec<f32>,
    /// The factor on the scores inside the softmax.
    pub inverse_temperature: Option<f64>,
}

impl Offsets {
    /// Also adds the offsets to `held_out`. Without neighbours the scores stay the method's own.
    pub fn fit(held_out: &mut HeldOut, params: &ClassifierParams, data: &Data<'_>) -> Self {
        let none = vec![0.0; data.classes.len()];
        let plain =
            Self { offsets: none.clone(), prior_shifts: none, inverse_temperature: held_out.inverse_temperature() };
        let has_offsets = params.uses_neighbours() && data.classes.len() > 1;
        let Some(inverse_temperature) = plain
            .inverse_temperature
            .filter(|&inverse_temperature| has_offsets && inverse_temperature >= MIN_INVERSE_TEMPERATURE)
        else {
            return plain;
        };
        let balancing = held_out.balancing_offsets(inverse_temperature);
        held_out.add(&balancing);
        let inverse_temperature =
            held_out.inverse_temperature().unwrap_or(inverse_temperature).max(MIN_INVERSE_TEMPERATURE);
        let prior_shifts = if params.class_weights == ClassWeights::Equal {
            prior_shifts(data, inverse_temperature)
        } else {
            plain.prior_shifts
        };
        held_out.add(&prior_shifts);
        let offsets = balancing.iter().zip(&prior_shifts).map(|(offset, prior_shift)| offset + prior_shift).collect();
        Self { offsets, prior_shifts, inverse_temperature: Some(inverse_temperature) }
    }
}

fn prior_shifts(data: &Data<'_>, inverse_temperature: f64) -> Vec<f32> {
    let mut sizes = vec![0.0; data.classes.len()];
    for (id, &weight) in data.ids.iter().zip(data.weights) {
        if let Ok(class) = data.classes.binary_search(id) {
            sizes[class] += f64::from(weight);
        }
    }
    let largest = sizes.iter().copied().fold(0.0, f64::max);
    let prior_shift =
        |size: f64| (PRIOR_SHIFT_POWER * (largest / size / RARE_RATIO).ln().max(0.0) / inverse_temperature) as f32;
    sizes.into_iter().map(prior_shift).collect()
}
