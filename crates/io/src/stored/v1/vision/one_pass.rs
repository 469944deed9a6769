//! The one-pass detector.
//!
//! What its rows mean is part of the format too: the bins, maps and constants in `polycone_vision::detect::one_pass`.

use super::super::learn::Axes;
use crate::stored::tensor;
use polycone_learn::regression;
use polycone_vision::detect::one_pass as library;
use polycone_vision::features::{Encoder, Output};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// That of a model which does not give its own.
const UNSTATED_SHAPE_OVERLAP: f64 = 0.6;

#[derive(Serialize, Deserialize)]
pub struct OnePass {
    /// A whole safetensors or ONNX file.
    #[serde(with = "tensor")]
    network: Vec<u8>,
    scale: Scale,
    /// If it probes: for each cone, the mean and the standard deviation of its `Sizes`.
    #[serde(default)]
    sizes: Vec<[f64; 2]>,
    /// Whether the cells come from `Output::Shapes`, and not from `Output::Objects`.
    #[serde(default)]
    has_early_layers: bool,
    cell_projection: Projection,
    detail_projection: Projection,
    maps: Regression,
    #[serde(with = "tensor")]
    distances: Vec<f32>,
    shapes: Vec<[f64; 2]>,
    overlap: Regression,
    #[serde(default)]
    shape_overlap: Option<f64>,
    refiners: Vec<Regression>,
    framing: Regression,
    cones: Vec<Cone>,
    #[serde(default)]
    edge_step: Option<EdgeStep>,
    /// One for each cone, if it was trained with borders.
    #[serde(default)]
    borders: Option<Vec<Option<Border>>>,
}

impl OnePass {
    pub fn without_network(self) -> Self {
        Self { network: Vec::new(), ..self }
    }
}

impl From<library::OnePass> for OnePass {
    fn from(model: library::OnePass) -> Self {
        Self {
            network: model.encoder.weights().to_vec(),
            scale: model.scale.into(),
            sizes: model.sizes.iter().map(|sizes| [sizes.mean, sizes.deviation]).collect(),
            has_early_layers: model.describer.layers == Output::Shapes,
            cell_projection: model.describer.cells.into(),
            detail_projection: model.describer.hog.into(),
            maps: model.dense_head.maps.into(),
            distances: model.dense_head.distances,
            shapes: model.proposer.shapes,
            overlap: model.proposer.overlap.into(),
            shape_overlap: Some(model.proposer.shape_overlap),
            refiners: model.refiners.into_iter().map(Into::into).collect(),
            framing: model.head.iou.into(),
            cones: model.head.cones.into_iter().map(Into::into).collect(),
            edge_step: model.edge_step.map(|step| EdgeStep { weights: step.weights }),
            borders: Some(model.borders.into_iter().map(|border| border.map(Into::into)).collect()),
        }
    }
}

impl From<OnePass> for library::OnePass {
    fn from(stored: OnePass) -> Self {
        Self {
            encoder: Encoder::new(stored.network.into()),
            scale: library::Scale { probes: !stored.sizes.is_empty(), ..stored.scale.into() },
            sizes: stored.sizes.into_iter().map(|[mean, deviation]| library::Sizes { mean, deviation }).collect(),
            describer: library::Describer {
                layers: if stored.has_early_layers { Output::Shapes } else { Output::Objects },
                cells: stored.cell_projection.into(),
                hog: stored.detail_projection.into(),
            },
            dense_head: library::DenseHead { maps: stored.maps.into(), distances: stored.distances },
            proposer: library::Proposer {
                shapes: stored.shapes,
                overlap: stored.overlap.into(),
                shape_overlap: stored.shape_overlap.unwrap_or(UNSTATED_SHAPE_OVERLAP),
            },
            edge_step: stored.edge_step.map(|step| library::EdgeStep { weights: step.weights }),
            borders: match stored.borders {
                Some(borders) => borders.into_iter().map(|border| border.map(Into::into)).collect(),
                None => vec![None; stored.cones.len()],
            },
            refiners: stored.refiners.into_iter().map(Into::into).collect(),
            head: library::Head {
                iou: stored.framing.into(),
                cones: stored.cones.into_iter().map(Into::into).collect(),
            },
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Scale {
    cells: f64,
    proposals_a_cell: f64,
    #[serde(default)]
    proposals_an_object: f64,
    small_side: f64,
    pixels_a_cell: Option<f64>,
    looks_twice: bool,
    #[serde(default)]
    closer_cells: Option<f64>,
}

impl From<library::Scale> for Scale {
    fn from(scale: library::Scale) -> Self {
        Self {
            cells: scale.cells,
            proposals_a_cell: scale.proposals_per_cell,
            proposals_an_object: scale.proposals_per_object,
            small_side: scale.small_side,
            pixels_a_cell: scale.pixels_per_cell,
            looks_twice: scale.flips,
            closer_cells: scale.small_object_cells,
        }
    }
}

impl From<Scale> for library::Scale {
    fn from(stored: Scale) -> Self {
        Self {
            cells: stored.cells,
            proposals_per_cell: stored.proposals_a_cell,
            proposals_per_object: stored.proposals_an_object,
            small_side: stored.small_side,
            pixels_per_cell: stored.pixels_a_cell,
            probes: false,
            flips: stored.looks_twice,
            small_object_cells: stored.closer_cells,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Projection {
    axes: Axes,
    #[serde(with = "tensor")]
    gains: Vec<f32>,
}

impl From<library::Projection> for Projection {
    fn from(projection: library::Projection) -> Self {
        Self { axes: projection.axes.into(), gains: projection.gains }
    }
}

impl From<Projection> for library::Projection {
    fn from(stored: Projection) -> Self {
        Self { axes: stored.axes.into(), gains: stored.gains }
    }
}

#[derive(Serialize, Deserialize)]
struct Regression {
    #[serde(with = "tensor")]
    centre: Vec<f32>,
    #[serde(with = "tensor")]
    scales: Vec<f32>,
    seed: u64,
    #[serde(with = "tensor")]
    factors: Vec<f32>,
    #[serde(with = "tensor")]
    offsets: Vec<f32>,
    #[serde(with = "tensor")]
    unit_means: Vec<f32>,
    #[serde(with = "tensor")]
    weights: Vec<f32>,
}

impl From<regression::Regression> for Regression {
    fn from(regression::Regression { features, weights }: regression::Regression) -> Self {
        let regression::RandomFeatures { centre, scales, directions, offsets, relu_means: unit_means } =
            Arc::unwrap_or_clone(features);
        Self { centre, scales, seed: directions.seed, factors: directions.factors, offsets, unit_means, weights }
    }
}

impl From<Regression> for regression::Regression {
    fn from(Regression { centre, scales, seed, factors, offsets, unit_means, weights }: Regression) -> Self {
        let directions = regression::Directions::new(seed, factors);
        Self {
            features: Arc::new(regression::RandomFeatures {
                centre,
                scales,
                directions,
                offsets,
                relu_means: unit_means,
            }),
            weights,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Cone {
    #[serde(with = "tensor")]
    vertex: Vec<f32>,
    #[serde(with = "tensor")]
    tilt: Vec<f32>,
    #[serde(with = "tensor")]
    slope: Vec<f32>,
    bias: f32,
}

impl From<library::Cone> for Cone {
    fn from(library::Cone { vertex, tilt, slope, bias }: library::Cone) -> Self {
        Self { vertex, tilt, slope, bias }
    }
}

impl From<Cone> for library::Cone {
    fn from(Cone { vertex, tilt, slope, bias }: Cone) -> Self {
        Self { vertex, tilt, slope, bias }
    }
}

#[derive(Serialize, Deserialize)]
struct Border {
    cone: Axes,
    #[serde(with = "tensor")]
    distances: Vec<f32>,
}

impl From<library::Border> for Border {
    fn from(library::Border { cone, distances }: library::Border) -> Self {
        Self { cone: cone.into(), distances }
    }
}

impl From<Border> for library::Border {
    fn from(Border { cone, distances }: Border) -> Self {
        Self { cone: cone.into(), distances }
    }
}

#[derive(Serialize, Deserialize)]
struct EdgeStep {
    #[serde(with = "tensor")]
    weights: Vec<f32>,
}
