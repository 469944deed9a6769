//! Sorting the first positives: which way each faces, which component it starts in, and whether a class may be mirrored.

use super::examples::{Example, Pupil, Windows};
use super::params::Mirror;
use crate::Result;
use crate::features::mirrored;
use polycone_learn::{Monitor, Rows, cluster, kernels, rows::map_rows, stats};

fn mean(pupil: &Pupil) -> Vec<f32> {
    let rows = Windows::of(&pupil.positives);
    stats::mean(&rows, &vec![1.0; rows.len()])
}

/// What sets a window of `cols` cells a row apart from its mirror image: the window minus its own reflection.
fn lean(window: &[f32], cols: usize, mirror: &[usize]) -> Vec<f32> {
    window.iter().zip(mirrored(window, cols, mirror)).map(|(a, b)| a - b).collect()
}

/// The classes whose mirror image is clearly more like another class than like themselves, as a left arrow's is.
pub fn handed_classes(pupils: &[Pupil], mirror: &[usize]) -> Vec<usize> {
    // Windows differ in shape, so means are compared on a common coarse grid of the object.
    let coarse = |pupil: &Pupil| {
        let (mean, channels, shape) = (mean(pupil), mirror.len(), pupil.shape);
        let at = |axis: usize, step: usize| {
            (shape.window[axis] as f64 / 2.0 + shape.object[axis] * (step as f64 - 5.5) / 12.01) as usize
        };
        (0..144)
            .flat_map(|k| mean[(at(1, k / 12) * shape.window[0] + at(0, k % 12)) * channels..][..channels].to_vec())
            .collect::<Vec<_>>()
    };
    let means: Vec<(usize, Vec<f32>)> =
        pupils.iter().filter(|pupil| !pupil.positives.is_empty()).map(|pupil| (pupil.class, coarse(pupil))).collect();
    let leans: Vec<Vec<f32>> = means.iter().map(|(_, mean)| lean(mean, 12, mirror)).collect();
    let cosine =
        |a: &[f32], b: &[f32]| kernels::dot(a, b) / (kernels::dot(a, a) * kernels::dot(b, b)).sqrt().max(1e-20);
    let opposed =
        |a: &usize| (0..means.len()).any(|b| means[b].0 != means[*a].0 && cosine(&leans[*a], &leans[b]) < -0.4);
    (0..means.len()).filter(opposed).map(|a| means[a].0).collect()
}

/// Whether the positives nearly all face one way and differ much from their mirror images, so that a symmetric template would
/// blur them.
pub fn is_lopsided(pupil: &Pupil, mirror: &[usize]) -> bool {
    let (rows, mean) = (Windows::of(&pupil.positives), mean(pupil));
    let lean = kernels::squared_distance(&mean, &mirrored(&mean, pupil.shape.window[0], mirror)) / 4.0;
    // The mean of a few rows leans by chance.
    f64::from(lean) > (0.15 + 2.0 / rows.len() as f64) * stats::spread(&rows, &vec![1.0; rows.len()], &mean)
}

/// Mirrors positives until all face one way: 2-means over mirror-image pairs, whose two centres are each other's reflection.
pub fn align(pupil: &mut Pupil, mirror: &[usize]) {
    let rows = Windows::of(&pupil.positives);
    let cols = pupil.shape.window[0];
    let (mut direction, mut along) = (lean(rows.row(0, &mut Vec::new()).values(), cols, mirror), Vec::new());
    // Soft rounds find the main axis of asymmetry; hard ones are then exactly k-means.
    for round in 0..12 {
        let length = kernels::dot(&direction, &direction).sqrt().max(1e-20);
        along = map_rows(&rows, |_, x| x.dot(&direction) / length);
        let mut sum = vec![0.0; rows.width()];
        polycone_learn::rows::for_each_row(&rows, |i, x| {
            x.add_to(if round < 8 { along[i] } else { along[i].signum() }, &mut sum)
        });
        direction = lean(&sum, cols, mirror);
    }
    for (example, _) in pupil.positives.iter_mut().zip(along).filter(|(_, along)| *along < 0.0) {
        *example = example.mirrored(&pupil.shape, mirror);
    }
}

/// Deals the first pupil's positives among all of them, by spectral clustering.
pub fn spread_by_appearance(pupils: &mut [Pupil], seed: u64, monitor: Monitor<'_>) -> Result<()> {
    let all = std::mem::take(&mut pupils[0].positives);
    let rows = Windows::of(&all);
    let (groups, mirror) = (cluster::spectral(&rows, pupils.len(), seed, monitor)?, pupils[0].mirror);
    for (pupil, group) in pupils.iter_mut().zip(groups) {
        (pupil.positives, pupil.mirror) = (polycone_learn::rows::gather(&all, &group), mirror);
    }
    Ok(())
}

/// Gives a symmetric template the mirror image of each of these positives; the two share the weight.
pub fn with_reflections(pupil: &Pupil, mut positives: Vec<Example>, mirror: &[usize]) -> Vec<Example> {
    if pupil.mirror == Mirror::Symmetric {
        positives.iter_mut().for_each(|example| example.weight /= 2.0);
        let reflections: Vec<Example> =
            positives.iter().map(|example| example.mirrored(&pupil.shape, mirror)).collect();
        positives.extend(reflections);
    }
    positives
}
