//! The defect model.
//!
//! What its cells and distances mean is part of the format too: the constants in `polycone_vision::defects`.

use super::super::learn::Axes;
use super::one_pass::encoder;
use polycone_learn::tensor;
use polycone_vision::defects::{self, Calibration, Cones, DefectParams, Describer, Gauge, OddPhoto, Record};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct DefectModel {
    accept: Option<f64>,
    size: Option<usize>,
    position: Option<bool>,
    seed: u64,
    network_name: String,
    /// A whole safetensors or ONNX file.
    #[serde(with = "tensor")]
    network: Vec<u8>,
    grid: [usize; 2],
    cones: Vec<Axes>,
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
    /// Names and heats.
    oddest: Vec<(String, f32)>,
    alignment: f64,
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
        let defects::DefectModel { params, describer, cones, places, calibration, record, .. } = model;
        let pair = |gauge: Gauge| [gauge.usual, gauge.unit];
        Self {
            accept: params.accept,
            size: params.size,
            position: params.position,
            seed: params.seed,
            network_name: record.network,
            network: describer.encoder.weights().to_vec(),
            grid: describer.grid,
            cones: cones.0.into_iter().map(Into::into).collect(),
            places: places.map(|defects::Places { means, spreads }| Places { means, spreads }),
            smoothing_passes: calibration.passes,
            cone_gauge: pair(calibration.cones),
            place_gauge: calibration.places.map(pair),
            threshold: calibration.threshold,
            good_heats: record.good_heats,
            bad_heats: record.bad_heats,
            oddest: record.oddest.into_iter().map(|OddPhoto { name, heat }| (name, heat)).collect(),
            alignment: record.alignment,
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
            network: stored.network_name,
            good_heats: stored.good_heats,
            bad_heats: stored.bad_heats,
            oddest: stored.oddest.into_iter().map(|(name, heat)| OddPhoto { name, heat }).collect(),
            alignment: stored.alignment,
        };
        let describer = Describer { encoder: encoder(stored.network), grid: stored.grid };
        let cones = Cones(stored.cones.into_iter().map(Into::into).collect());
        let places = stored.places.map(|Places { means, spreads }| defects::Places { means, spreads });
        Self::new(params, describer, cones, places, calibration, record)
    }
}
