//! A classifier's discriminant.

use crate::stored::tensor;
use polycone_learn::classifier;
use polycone_learn::discriminant::{self, Knots, Space, Vertices};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Discriminant {
    classes: Vec<String>,
    temperature: f32,
    #[serde(with = "tensor")]
    biases: Vec<f32>,
    cones: Vec<LearnedCones>,
    cones_weight: f32,
    forests: Vec<Forest>,
}

impl From<classifier::Discrimination> for Discriminant {
    fn from(classifier::Discrimination { classes, discriminant, temperature }: classifier::Discrimination) -> Self {
        let discriminant::Discriminant { biases, cones, cones_weight, forests } = discriminant;
        let cones = cones.into_iter().map(Into::into).collect();
        Self {
            classes,
            temperature,
            biases,
            cones,
            cones_weight,
            forests: forests.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<Discriminant> for classifier::Discrimination {
    fn from(Discriminant { classes, temperature, biases, cones, cones_weight, forests }: Discriminant) -> Self {
        let cones = cones.into_iter().map(Into::into).collect();
        let forests = forests.into_iter().map(Into::into).collect();
        Self { classes, temperature, discriminant: discriminant::Discriminant { biases, cones, cones_weight, forests } }
    }
}

/// A point has 32 values.
#[derive(Serialize, Deserialize)]
struct LearnedCones {
    #[serde(with = "tensor")]
    knot_starts: Vec<u32>,
    #[serde(with = "tensor")]
    knots: Vec<f32>,
    #[serde(with = "tensor")]
    knot_points: Vec<f32>,
    #[serde(with = "tensor")]
    vertices: Vec<f32>,
    #[serde(with = "tensor")]
    masses: Vec<f32>,
    #[serde(with = "tensor")]
    counts: Vec<u32>,
}

impl From<discriminant::LearnedCones> for LearnedCones {
    fn from(discriminant::LearnedCones { space, vertices }: discriminant::LearnedCones) -> Self {
        Self {
            knot_starts: space.knots.starts,
            knots: space.knots.values,
            knot_points: space.points,
            vertices: vertices.points().into(),
            masses: vertices.masses().into(),
            counts: vertices.counts().into(),
        }
    }
}

impl From<LearnedCones> for discriminant::LearnedCones {
    fn from(LearnedCones { knot_starts, knots, knot_points, vertices, masses, counts }: LearnedCones) -> Self {
        let space = Space { knots: Knots { starts: knot_starts, values: knots }, points: knot_points };
        Self { space, vertices: Vertices::new(vertices, masses, counts) }
    }
}

#[derive(Serialize, Deserialize)]
struct Forest {
    depth: usize,
    #[serde(with = "tensor")]
    columns: Vec<u32>,
    #[serde(with = "tensor")]
    thresholds: Vec<f32>,
    #[serde(with = "tensor")]
    leaves: Vec<f32>,
}

impl From<discriminant::Forest> for Forest {
    fn from(discriminant::Forest { depth, columns, thresholds, leaves }: discriminant::Forest) -> Self {
        Self { depth, columns, thresholds, leaves }
    }
}

impl From<Forest> for discriminant::Forest {
    fn from(Forest { depth, columns, thresholds, leaves }: Forest) -> Self {
        Self { depth, columns, thresholds, leaves }
    }
}
