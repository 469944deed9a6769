//! Sorting the first positives: which way each faces, which component it starts in, and whether a class may be
//! mirrored.

use super::examples::{TemplateInTraining, windows};
use crate::Result;
use crate::features::mirrored;
use polycone_learn::rows::{dense_row, for_each_row, gather, map_rows};
use polycone_learn::{Monitor, Rows, cluster, kernels, stats};

/// Windows differ in shape, so their means are compared on a common grid with this many points a side.
const COMMON_SIDE: usize = 12;
/// The grid is drawn in by this much of a step, which keeps its last point inside the object.
const INSET: f64 = 0.01;
/// Two classes are each other's mirror images if their asymmetries have a cosine under this.
const OPPOSED: f32 = -0.4;
/// Positives are lopsided if their mean's asymmetry is above this share of their spread.
const LOPSIDED_SHARE: f64 = 0.15;
/// This over their number is added to [`LOPSIDED_SHARE`], since the mean of a few leans by chance.
const CHANCE_LEAN: f64 = 2.0;
/// Soft rounds find the main axis of asymmetry; the hard ones after them are exactly k-means.
const SOFT_ROUNDS: usize = 8;
const HARD_ROUNDS: usize = 4;
/// Stands for a length of zero.
const MIN_LENGTH: f32 = 1e-20;

/// What sets a window of `cols` cells a row apart from its mirror image: the window minus its own reflection.
fn asymmetry(window: &[f32], cols: usize, mirror: &[usize]) -> Vec<f32> {
    window.iter().zip(mirrored(window, cols, mirror)).map(|(value, reflected)| value - reflected).collect()
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    kernels::dot(a, b) / (kernels::squared_norm(a) * kernels::squared_norm(b)).sqrt().max(MIN_LENGTH)
}

/// The mean positive's object, sampled on the common grid.
fn common_mean(template: &TemplateInTraining, channels: usize) -> Vec<f32> {
    let mean = stats::plain_mean(&windows(&template.positives));
    let shape = template.shape;
    let cell_at = |axis: usize, step: usize| {
        let from_middle = step as f64 - (COMMON_SIDE - 1) as f64 / 2.0;
        (shape.window[axis] as f64 / 2.0 + shape.object[axis] * from_middle / (COMMON_SIDE as f64 + INSET)) as usize
    };
    let mut sampled = Vec::new();
    for y in 0..COMMON_SIDE {
        for x in 0..COMMON_SIDE {
            let cell = cell_at(1, y) * shape.window[0] + cell_at(0, x);
            sampled.extend_from_slice(&mean[cell * channels..][..channels]);
        }
    }
    sampled
}

/// The classes whose mirror image is clearly more like another class than like themselves, as a left arrow's is.
pub fn handed_classes(templates: &[TemplateInTraining], mirror: &[usize]) -> Vec<usize> {
    let mut asymmetries = Vec::new();
    for template in templates.iter().filter(|template| !template.positives.is_empty()) {
        let mean = common_mean(template, mirror.len());
        asymmetries.push((template.id.class, asymmetry(&mean, COMMON_SIDE, mirror)));
    }
    let mut handed = Vec::new();
    for (class, own) in &asymmetries {
        if asymmetries.iter().any(|(other_class, other)| other_class != class && cosine(own, other) < OPPOSED) {
            handed.push(*class);
        }
    }
    handed
}

/// Whether the positives nearly all face one way and differ much from their mirror images, so that a symmetric
/// template would blur them.
pub fn is_lopsided(template: &TemplateInTraining, mirror: &[usize]) -> bool {
    let rows = windows(&template.positives);
    let mean = stats::plain_mean(&rows);
    let reflection = mirrored(&mean, template.shape.window[0], mirror);
    // The symmetric mean lies halfway to the reflection.
    let from_symmetric = kernels::squared_distance(&mean, &reflection) / 4.0;
    f64::from(from_symmetric) > (LOPSIDED_SHARE + CHANCE_LEAN / rows.len() as f64) * stats::plain_spread(&rows, &mean)
}

/// Mirrors positives until all face one way: 2-means over mirror-image pairs, whose two centres are each other's
/// reflection.
pub fn align(template: &mut TemplateInTraining, mirror: &[usize]) {
    let rows = windows(&template.positives);
    let cols = template.shape.window[0];
    let mut direction = asymmetry(&dense_row(&rows, 0), cols, mirror);
    let mut along = Vec::new();
    for round in 0..SOFT_ROUNDS + HARD_ROUNDS {
        let length = kernels::norm(&direction).max(MIN_LENGTH);
        along = map_rows(&rows, |_, x| x.dot(&direction) / length);
        let mut sum = vec![0.0; rows.width()];
        for_each_row(&rows, |i, x| x.add_to(if round < SOFT_ROUNDS { along[i] } else { along[i].signum() }, &mut sum));
        direction = asymmetry(&sum, cols, mirror);
    }
    for (example, along) in template.positives.iter_mut().zip(along) {
        if along < 0.0 {
            *example = example.mirrored(&template.shape, mirror);
        }
    }
}

/// Deals the first template's positives among all of them, by spectral clustering.
pub fn spread_by_appearance(templates: &mut [TemplateInTraining], seed: u64, monitor: Monitor<'_>) -> Result<()> {
    let all = std::mem::take(&mut templates[0].positives);
    let mirror = templates[0].mirror;
    let groups = cluster::spectral(&windows(&all), templates.len(), seed, monitor)?;
    for (template, group) in templates.iter_mut().zip(groups) {
        template.positives = gather(&all, &group);
        template.mirror = mirror;
    }
    Ok(())
}
