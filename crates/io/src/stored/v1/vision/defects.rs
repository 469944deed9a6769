//! The defect model.
//!
//! What its cells and distances mean is part of the format too: the constants in `polycone_vision::defects`.

use super::super::learn::Axes;
use super::features::ToneRange;
use crate::published_networks::portable;
use crate::stored::tensor;
use polycone_vision::defects::{
    self, Calibration, Cones, DefectParams, DefectParts, Describer, Gauge, Kinds, OddPhoto, Record, Region, Shapes,
    Turns, UsualCounts,
};
use polycone_vision::features::{Backbone, Encoder, Output};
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
    /// Those of a model of one depth and one scale; empty in any other, which has `depths`.
    cones: Vec<Axes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    depths: Option<Depths>,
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

/// The parts of a model on `Output::Depths`.
#[derive(Serialize, Deserialize)]
struct Depths {
    cones: Vec<Vec<Axes>>,
    scales: Vec<Scale>,
    inventory: Option<Inventory>,
    /// 1 for each cell that is looked at; empty for all.
    #[serde(with = "tensor")]
    region: Vec<u8>,
    turns: Option<bool>,
    any_angle: bool,
    flips: [bool; 3],
    shapes: [f64; 2],
    #[serde(with = "tensor")]
    painted_heats: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Scale {
    weights: Vec<f32>,
    passes: usize,
    gauge: [f32; 2],
    ceiling: f32,
    steepness: f32,
}

#[derive(Serialize, Deserialize)]
struct Inventory {
    #[serde(with = "tensor")]
    kinds: Vec<f32>,
    channels: usize,
    sharpness: f32,
    #[serde(with = "tensor")]
    mean: Vec<f32>,
    #[serde(with = "tensor")]
    groups: Vec<f32>,
    gauge: [f32; 2],
}

fn pair(gauge: Gauge) -> [f32; 2] {
    [gauge.usual, gauge.unit]
}

fn gauge([usual, unit]: [f32; 2]) -> Gauge {
    Gauge { usual, unit }
}

impl Depths {
    fn of(parts: &DefectParts) -> Self {
        let DefectParts { params, describer, cones, inventory, calibration, record, .. } = parts;
        let scale = |own: &defects::Scale| Scale {
            weights: own.weights.clone(),
            passes: own.passes,
            gauge: pair(own.gauge),
            ceiling: own.ceiling,
            steepness: own.steepness,
        };
        let stored = |(defects::Inventory { kinds, usual }, gauge)| {
            let Kinds { means, channels, sharpness } = kinds;
            Inventory { kinds: means, channels, sharpness, mean: usual.mean, groups: usual.groups, gauge: pair(gauge) }
        };
        Self {
            cones: cones.iter().map(|own| own.axes.iter().cloned().map(Into::into).collect()).collect(),
            scales: calibration.scales.iter().map(scale).collect(),
            inventory: inventory.clone().zip(calibration.inventory).map(stored),
            region: describer.region.0.iter().map(|&is_inside| is_inside.into()).collect(),
            turns: params.turns,
            any_angle: record.turns.any_angle,
            flips: record.turns.flips,
            shapes: record.shapes.0,
            painted_heats: record.painted_heats.clone(),
        }
    }

    /// Puts itself in place of the `parts` of one depth.
    fn restore(self, parts: &mut DefectParts) {
        let consulted = parts.cones[0].consulted;
        let cones = |axes: Vec<Axes>| Cones { axes: axes.into_iter().map(Into::into).collect(), consulted };
        let scale = |own: Scale| defects::Scale {
            weights: own.weights,
            passes: own.passes,
            gauge: gauge(own.gauge),
            ceiling: own.ceiling,
            steepness: own.steepness,
        };
        let inventory = |Inventory { kinds, channels, sharpness, mean, groups, .. }| defects::Inventory {
            kinds: Kinds { means: kinds, channels, sharpness },
            usual: UsualCounts { mean, groups },
        };
        parts.cones = self.cones.into_iter().map(cones).collect();
        parts.calibration.scales = self.scales.into_iter().map(scale).collect();
        parts.calibration.inventory = self.inventory.as_ref().map(|own| gauge(own.gauge));
        parts.inventory = self.inventory.map(inventory);
        parts.describer.output = Output::Depths;
        parts.describer.region = Region(self.region.into_iter().map(|cell| cell != 0).collect());
        parts.params.turns = self.turns;
        parts.record.turns = Turns { any_angle: self.any_angle, flips: self.flips };
        parts.record.shapes = Shapes(self.shapes);
        parts.record.painted_heats = self.painted_heats;
    }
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
        let depths = (model.parts().describer.output == Output::Depths).then(|| Depths::of(model.parts()));
        let DefectParts { params, describer, mut cones, places, calibration, record, tone_range, .. } =
            model.parts().clone();
        let Cones { axes, consulted } = cones.swap_remove(0);
        Self {
            accept: params.accept,
            size: params.size,
            position: params.position,
            seed: params.seed,
            network_name: portable(record.network.name()).into(),
            network_sha256: record.network.sha256().into(),
            network: describer.encoder.weights().to_vec(),
            grid: describer.grid,
            cones_consulted: Some(consulted),
            cones: axes.into_iter().filter(|_| depths.is_none()).map(Into::into).collect(),
            depths,
            places: places.map(|defects::Places { means, spreads }| Places { means, spreads }),
            smoothing_passes: calibration.passes(),
            cone_gauge: pair(calibration.scales[0].gauge),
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
        let calibration = Calibration {
            scales: vec![defects::Scale {
                weights: vec![1.0],
                passes: stored.smoothing_passes,
                gauge: gauge(stored.cone_gauge),
                ceiling: f32::MAX,
                steepness: 1.0,
            }],
            inventory: None,
            places: stored.place_gauge.map(gauge),
            threshold: stored.threshold,
        };
        let record = Record {
            network: Backbone::new(stored.network_name, stored.network_sha256, None),
            good_heats: stored.good_heats,
            bad_heats: stored.bad_heats,
            oddest: stored.oddest.into_iter().map(|(name, heat)| OddPhoto { name, heat }).collect(),
            alignment: stored.alignment,
            painted_heats: Vec::new(),
            turns: Turns::default(),
            shapes: Shapes::of(&[stored.grid]),
        };
        let describer = Describer {
            encoder: Encoder::new(stored.network.into()),
            grid: stored.grid,
            output: Output::Textures,
            region: Region::default(),
        };
        let cones = Cones {
            axes: stored.cones.into_iter().map(Into::into).collect(),
            consulted: stored.cones_consulted.unwrap_or(1),
        };
        let places = stored.places.map(|Places { means, spreads }| defects::Places { means, spreads });
        let tone_range = stored.tone_range.map(Into::into);
        let mut parts = DefectParts {
            params,
            describer,
            cones: vec![cones],
            places,
            inventory: None,
            calibration,
            record,
            tone_range,
        };
        if let Some(depths) = stored.depths {
            depths.restore(&mut parts);
        }
        Self::new(parts)
    }
}
