//! The lift of the linear SVM.

use super::Lift;
use crate::{Row, kernels};

/// `φ(x) = x`, or `x − c`.
#[derive(Clone, Debug)]
pub struct Linear {
    width: usize,
    centre: Vec<f32>,
    floors: Vec<f32>,
}

impl Linear {
    /// `φ(x) = x`.
    pub fn new(width: usize) -> Self {
        Self { width, centre: Vec::new(), floors: Vec::new() }
    }

    /// `φ(x) = x − centre`. With a free bias the classifier is the same, but dense rows that lie far from the origin
    /// keep their precision.
    pub fn centred(centre: Vec<f32>) -> Self {
        Self { width: centre.len(), centre, floors: Vec::new() }
    }

    /// `φ(x) = x`, with each weight at or above its floor.
    pub fn bounded(floors: Vec<f32>) -> Self {
        Self { width: floors.len(), centre: Vec::new(), floors }
    }

    /// `φ(x) = x − centre`, or `x` if the centre is empty.
    pub fn from_parts(width: usize, centre: Vec<f32>) -> Self {
        Self { width, centre, floors: Vec::new() }
    }

    /// The centre; empty if the rows are not centred.
    pub fn centre(&self) -> &[f32] {
        &self.centre
    }
}

impl Lift for Linear {
    fn dim(&self) -> usize {
        self.width
    }

    fn dot(&self, x: Row<'_>, w: &[f32]) -> f32 {
        match x {
            Row::Dense(x) if !self.centre.is_empty() => kernels::centred_dot(x, &self.centre, w),
            _ => x.dot(w),
        }
    }

    fn add(&self, x: Row<'_>, scale: f32, w: &mut [f32]) {
        match x {
            Row::Dense(x) if !self.centre.is_empty() => kernels::centred_add(x, &self.centre, scale, w),
            _ => x.add_to(scale, w),
        }
    }

    fn squared_norm(&self, x: Row<'_>) -> f32 {
        match x {
            Row::Dense(x) if !self.centre.is_empty() => kernels::squared_distance(x, &self.centre),
            _ => x.squared_norm(),
        }
    }

    fn omitted(&self) -> Option<Vec<f32>> {
        (!self.centre.is_empty()).then(|| self.centre.iter().map(|c| -c).collect())
    }

    fn is_constrained(&self) -> bool {
        !self.floors.is_empty()
    }

    fn project(&self, w: &mut [f32]) {
        w.iter_mut().zip(&self.floors).for_each(|(w, &floor)| *w = w.max(floor));
    }
}
