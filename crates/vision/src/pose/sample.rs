//! The crops that parts are trained on, and what both ways of training them share.

use super::crop::{Crop, SHAPE};
use super::tree::{Spot, Spring};
use crate::scan::Filter;
use crate::template::Weights;
use polycone_learn::solver::Report;
use polycone_learn::{select, stats};
use rayon::prelude::*;
use std::sync::Arc;

/// A part this many cells from its true place costs 1, the most that it can.
pub const REACH: f32 = 4.0;
/// Values of C, over the number of samples: the fewer there are, the more each counts.
const C_STEPS: [f64; 4] = [3.0, 10.0, 30.0, 100.0];
/// Added to the squared deviations of an offset, and to their count, so that a pair of parts that is seldom labelled
/// together looks loosely tied.
const PRIOR_DEVIATION: f64 = 1e3;
const PRIOR_COUNT: f64 = 1e-3;

/// A crop, and where each part is on its grid, if it is labelled.
pub struct Sample {
    pub crop: Arc<Crop>,
    pub points: Vec<Option<[f32; 2]>>,
}

pub struct FittedParts {
    pub templates: Vec<Weights>,
    pub springs: Vec<Spring>,
    pub c: f64,
    pub report: Report,
}

/// How a part lies from another.
pub struct Offset {
    pub mean: [f32; 2],
    pub variance: f64,
}

pub fn nearest(point: [f32; 2]) -> Spot {
    point.map(|at| at.round() as usize)
}

pub fn distance(a: [f32; 2], b: [f32; 2]) -> f32 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}

/// The windows on a part.
pub fn positives(samples: &[Sample], part: usize) -> Vec<Vec<u8>> {
    samples.iter().filter_map(|sample| Some(sample.crop.window(nearest(sample.points[part]?)))).collect()
}

/// A part's offset from another, or from the crop's corner.
pub fn offset(samples: &[Sample], part: usize, from: Option<usize>) -> Offset {
    let offset_in = |sample: &Sample| {
        let to = sample.points[part]?;
        let from = from.map_or(Some([0.0; 2]), |from| sample.points[from])?;
        Some([to[0] - from[0], to[1] - from[1]])
    };
    let all: Vec<[f32; 2]> = samples.iter().filter_map(offset_in).collect();
    let mean = [0, 1].map(|axis| all.iter().map(|offset| offset[axis]).sum::<f32>() / all.len().max(1) as f32);
    let deviations: f64 = all.iter().map(|&offset| f64::from(distance(offset, mean)).powi(2)).sum();
    Offset { mean, variance: (PRIOR_DEVIATION + deviations) / (PRIOR_COUNT + all.len() as f64) }
}

pub fn filters(templates: &[Weights]) -> Vec<Filter> {
    templates.iter().map(|weights| weights.filter(&SHAPE)).collect()
}

/// The mean distance of the labelled parts from where they are placed, each counted up to the reach.
pub fn error(samples: &[Sample], templates: &[Weights], springs: &[Spring]) -> f64 {
    let filters = filters(templates);
    let distances = |sample: &Sample| {
        let pairs = sample.crop.locate(&filters, springs).into_iter().zip(sample.points.clone());
        pairs.filter_map(|(found, point)| Some(f64::from(distance(found, point?).min(REACH))))
    };
    let all: Vec<f64> = samples.par_iter().flat_map_iter(distances).collect();
    stats::average(all).unwrap_or(0.0)
}

/// The values of C to try.
pub fn c_path(given: Option<f64>, samples: usize) -> Vec<f64> {
    select::c_path(given, C_STEPS.map(|step| step / samples as f64))
}

/// Of so many samples, the first to hold out while C is chosen: the last fifth are.
pub fn first_held_out(count: usize) -> usize {
    count * 4 / 5
}
