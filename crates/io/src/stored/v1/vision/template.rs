//! Templates and regressors, as detectors and pose models hold them.

use crate::stored::tensor;
use polycone_vision::{ridge, template};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Shape {
    window: [usize; 2],
    object: [f64; 2],
}

impl From<template::Shape> for Shape {
    fn from(shape: template::Shape) -> Self {
        Self { window: shape.window, object: shape.object }
    }
}

impl From<Shape> for template::Shape {
    fn from(stored: Shape) -> Self {
        Self { window: stored.window, object: stored.object }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Weights {
    #[serde(with = "tensor")]
    vertex: Vec<u8>,
    #[serde(with = "tensor")]
    tilt: Vec<f32>,
    #[serde(with = "tensor")]
    slope: Vec<f32>,
    bias: f32,
}

impl From<template::Weights> for Weights {
    fn from(weights: template::Weights) -> Self {
        Self { vertex: weights.vertex, tilt: weights.tilt, slope: weights.slope, bias: weights.bias }
    }
}

impl From<Weights> for template::Weights {
    fn from(stored: Weights) -> Self {
        Self { vertex: stored.vertex, tilt: stored.tilt, slope: stored.slope, bias: stored.bias }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Regressor {
    #[serde(with = "tensor")]
    weights: Vec<f32>,
}

impl<const N: usize> From<ridge::Ridge<N>> for Regressor {
    fn from(regressor: ridge::Ridge<N>) -> Self {
        Self { weights: regressor.weights }
    }
}

impl<const N: usize> From<Regressor> for ridge::Ridge<N> {
    fn from(stored: Regressor) -> Self {
        Self { weights: stored.weights }
    }
}
