//! The baseline without springs: each part is found by its own binary classifier.

use super::PoseParams;
use super::crop::{Crop, SHAPE, VALUES};
use super::sample::{self, FittedParts, REACH, Sample};
use crate::joint_template::TemplateLift;
use crate::template::Weights;
use crate::windows::Windows;
use crate::{Error, Result};
use polycone_learn::select::{self, Stop};
use polycone_learn::solver::{Problem, Report};
use polycone_learn::{Monitor, Rows};
use rayon::prelude::*;

/// The negatives that each crop gives in a round.
const NEGATIVES_PER_CROP: usize = 2;
/// The rounds of hard negatives, after one of random ones.
const MINING_ROUNDS: usize = 2;
/// A negative lies at least this many cells from its part.
const MIN_DISTANCE: f32 = 0.5 * REACH;
/// A binary SVM wants a C this many times that of the structured one.
const C_FACTOR: f64 = 10.0;

/// The windows with the highest `scores` among those far from `point`.
fn hardest(crop: &Crop, point: [f32; 2], mut scores: Vec<f32>) -> Vec<Vec<u8>> {
    let [cols, _] = crop.size();
    let spot = |at: usize| [at % cols, at / cols];
    let is_far = |&at: &usize| sample::distance(spot(at).map(|at| at as f32), point.map(f32::round)) >= MIN_DISTANCE;
    let mut windows = Vec::new();
    for _ in 0..NEGATIVES_PER_CROP {
        let at = (0..scores.len()).filter(is_far).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
        scores[at] = f32::MIN;
        windows.push(crop.window(spot(at)));
    }
    windows
}

/// One part's windows against the rest of the crop.
fn fit_part(
    samples: &[Sample],
    part: usize,
    c: f64,
    params: &PoseParams,
    monitor: Monitor<'_>,
) -> Result<(Weights, Report)> {
    let mut windows = sample::positives(samples, part);
    let positives = windows.len();
    let own = Windows::new(windows.iter().map(Vec::as_slice));
    let lift = TemplateLift::new(params.method, &own, &vec![1.0; positives], VALUES);
    let mut add_negatives_and_fit = |scores_in: &mut dyn FnMut(&Crop) -> Vec<f32>| -> Result<(Weights, Report)> {
        for sample in samples {
            if let Some(point) = sample.points[part] {
                windows.extend(hardest(&sample.crop, point, scores_in(&sample.crop)));
            }
        }
        let rows = Windows::new(windows.iter().map(Vec::as_slice));
        let is_positive: Vec<bool> = (0..rows.len()).map(|i| i < positives).collect();
        let costs = vec![c as f32; rows.len()];
        let mut problem = Problem::new(&rows, &*lift.lift, &is_positive, &costs);
        problem.tolerance = params.tolerance;
        let solution = problem.solve(monitor)?;
        Ok((lift.weights(&solution.weights, solution.bias), solution.report))
    };

    let mut rng = fastrand::Rng::with_seed(params.seed);
    let mut at_random = |crop: &Crop| (0..crop.size().iter().product()).map(|_: usize| rng.f32()).collect();
    let (mut weights, mut report) = add_negatives_and_fit(&mut at_random)?;
    for _ in 0..MINING_ROUNDS {
        let filter = weights.filter(&SHAPE);
        (weights, report) = add_negatives_and_fit(&mut |crop| crop.maps([&filter].into_iter()).concat())?;
    }
    Ok((weights, report))
}

pub fn fit(samples: &[Sample], params: &PoseParams, monitor: Monitor<'_>) -> Result<FittedParts> {
    let parts = samples[0].points.len();
    let fit_all = |samples: &[Sample], c: f64| -> Result<(Vec<Weights>, Vec<Report>)> {
        (0..parts).into_par_iter().map(|part| fit_part(samples, part, c, params, monitor)).collect()
    };
    let cs: Vec<f64> = sample::c_path(None, samples.len()).iter().map(|c| C_FACTOR * c).collect();
    let (train, test) = samples.split_at(sample::first_held_out(samples.len()));
    let trains_every_part = (0..parts).all(|part| train.iter().any(|sample| sample.points[part].is_some()));
    let error = |c: f64| {
        let (templates, _) = fit_all(train, c)?;
        Ok(sample::error(test, &templates, &[]))
    };
    let c = match params.c {
        Some(c) => c,
        None if trains_every_part => select::walk(&cs, Stop::Never, error)?.candidate,
        None => cs[0],
    };
    let (templates, reports) = fit_all(samples, c)?;
    let report = Report::sum(reports).ok_or_else(|| Error::Data("there is no part to train".into()))?;
    Ok(FittedParts { templates, springs: Vec::new(), c, report })
}
