//! Bringing the classes' scores to one level, so that the best one is the answer to give.

use super::calibrate::HeldOut;
use crate::methods::{ClassWeights, ClassifierParams, Data};

/// The answer leans towards a rare class by this power of how much rarer it is than the largest. With 0 the most
/// answers are right, and with 1 the most of each class; in between, the rare class gains much and the whole loses
/// little.
const LEAN: f64 = 0.6;
/// A class is rare once the largest is this many times its size.
const RARE: f64 = 1.2;
/// Below this the held-out scores say too little about the class to be set right by.
const MIN_SHARPNESS: f64 = 0.5;

/// What is added to each class's scores, and how they become probabilities.
pub struct Levels {
    pub offsets: Vec<f32>,
    /// The part of each offset that only favours a rare class, and is no part of its probability.
    pub leans: Vec<f32>,
    /// The factor on the scores inside the softmax.
    pub sharpness: Option<f64>,
}

impl Levels {
    /// Also adds the offsets to `held_out`. Without neighbours the scores stay the method's own.
    pub fn fit(held_out: &mut HeldOut, params: &ClassifierParams, data: &Data<'_>) -> Self {
        let none = vec![0.0; data.classes.len()];
        let plain = Self { offsets: none.clone(), leans: none, sharpness: held_out.sharpness() };
        let has_levels = params.uses_neighbours() && data.classes.len() > 1;
        let Some(sharpness) = plain.sharpness.filter(|&sharpness| has_levels && sharpness >= MIN_SHARPNESS) else {
            return plain;
        };
        let balancing = held_out.balancing_offsets(sharpness);
        held_out.add(&balancing);
        let sharpness = held_out.sharpness().unwrap_or(sharpness).max(MIN_SHARPNESS);
        let leans = if params.class_weights == ClassWeights::Equal { leans(data, sharpness) } else { plain.leans };
        held_out.add(&leans);
        let offsets = balancing.iter().zip(&leans).map(|(offset, lean)| offset + lean).collect();
        Self { offsets, leans, sharpness: Some(sharpness) }
    }
}

fn leans(data: &Data<'_>, sharpness: f64) -> Vec<f32> {
    let mut sizes = vec![0.0; data.classes.len()];
    for (id, &weight) in data.ids.iter().zip(data.weights) {
        if let Ok(class) = data.classes.binary_search(id) {
            sizes[class] += f64::from(weight);
        }
    }
    let largest = sizes.iter().copied().fold(0.0, f64::max);
    let lean = |size: f64| (LEAN * (largest / size / RARE).ln().max(0.0) / sharpness) as f32;
    sizes.into_iter().map(lean).collect()
}
