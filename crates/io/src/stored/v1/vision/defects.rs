//! The defect model.
//!
//! What its cells and distances mean is part of the format too: the constants in `polycone_vision::defects`.

use super::super::learn::Axes;
use super::features::ToneRange;
use crate::published_networks::portable;
use crate::stored::tensor;
use polycone_vision::defects::{
    self, Calibration, Cones, DefectParams, DefectParts, Describer, Gauge, OddPhoto, Record,
};
use polycone_vision::features::{Backbone, Encoder};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct DefectModel {
    accept: Option<f64>,
    size: Option<usize>,
    position: Option<bool>,
    seed: u64,
    network_name: String,
    /// That of the file that the network was made from; it may be empty.
    #[serde(default)]
    network_sha256: String,
    /// A whole safetensors or ONNX file.
    #[serde(with = "tensor")]
    network: Vec<u8>,
    grid: [usize; 2],
    cones: Vec<Axes>,
    /// How many of the nearest cones measure a cell: one, unless it is given.
    #[serde(default)]
    cones_consulted: Option<usize>,
    places: Option<Places>,
    smoothing_passes: usize,
    /// The usual distance, and the unit.
    cone_gauge: [f32; 2],
    place_gauge: Option<[f32; 2]>,
    threshold: f32,
    #[serde(with = "tensor")]
    good_heats: Vec<f32>,
    #[serde(with = "tensor")]
    bad_heats: Vec<f32>,
    /// The names and heats of training photos. It is written empty, since a model goes to other machines.
    oddest: Vec<(String, f32)>,
    alignment: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tone_range: Option<ToneRange>,
}

#[derive(Serialize, Deserialize)]
struct Places {
    #[serde(with = "tensor")]
    means: Vec<f32>,
    #[serde(with = "tensor")]
    spreads: Vec<f32>,
}

impl From<defects::DefectModel> for DefectModel {
    fn from(model: defects::DefectModel) -> Self {
        let DefectParts { params, describer, cones, places, calibration, record, tone_range } = model.parts().clone();
        let pair = |gauge: Gauge| [gauge.usual, gauge.unit];
        Self {
            accept: params.accept,
            size: params.size,
            position: params.position,
            seed: params.seed,
            network_name: portable(record.network.name()).into(),
            network_sha256: record.network.sha256().into(),
            network: describer.encoder.weights().to_vec(),
            grid: describer.grid,
            cones_consulted: Some(cones.consulted),
            cones: cones.axes.into_iter().map(Into::into).collect(),
            places: places.map(|defects::Places { means, spreads }| Places { means, spreads }),
            smoothing_passes: calibration.passes,
            cone_gauge: pair(calibration.cones),
            place_gauge: calibration.places.map(pair),
            threshold: calibration.threshold,
            good_heats: record.good_heats,
            bad_heats: record.bad_heats,
            oddest: Vec::new(),
            alignment: record.alignment,
            tone_range: tone_range.map(Into::into),
        }
    }
}

impl From<DefectModel> for defects::DefectModel {
    fn from(stored: DefectModel) -> Self {
        let mut params = DefectParams::default();
        params.accept = stored.accept;
        params.size = stored.size;
        params.position = stored.position;
        params.seed = stored.seed;
        let gauge = |[usual, unit]: [f32; 2]| Gauge { usual, unit };
        let calibration = Calibration {
            passes: stored.smoothing_passes,
            cones: gauge(stored.cone_gauge),
            places: stored.place_gauge.map(gauge),
            threshold: stored.threshold,
        };
        let record = Record {
            network: Backbone::new(stored.network_name, stored.network_sha256, None),
            good_heats: stored.good_heats,
            bad_heats: stored.bad_heats,
            oddest: stored.oddest.into_iter().map(|(name, heat)| OddPhoto { name, heat }).collect(),
            alignment: stored.alignment,
        };
        let describer = Describer { encoder: Encoder::new(stored.network.into()), grid: stored.grid };
        let cones = Cones {
            axes: stored.cones.into_iter().map(Into::into).collect(),
            consulted: stored.cones_consulted.unwrap_or(1),
        };
        let places = stored.places.map(|Places { means, spreads }| defects::Places { means, spreads });
        let tone_range = stored.tone_range.map(Into::into);
        Self::new(DefectParts { params, describer, cones, places, calibration, record, tone_range })
    }
}
