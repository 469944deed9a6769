//! FDDB's discrete ROC: at each threshold, faces and detections are paired one to one for the greatest total overlap, and a
//! pair that overlaps by more than half is a hit. Overlap is counted in pixels of the filled ellipse inside the image.

use crate::{Detection, Object, Photo, Rect};
use rayon::prelude::*;
use serde::Serialize;

/// One point of the curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// Detections scoring at least this count.
    pub threshold: f64,
    /// The share of faces found.
    pub true_positive_rate: f64,
    /// The total number of false alarms.
    pub false_positives: usize,
}

/// The pixels whose centres lie in `rect` and in the image, as ranges of columns and rows.
fn pixels(rect: Rect, size: [usize; 2]) -> [std::ops::Range<usize>; 2] {
    let range = |from: f64, length: f64, side: usize| {
        ((from - 0.5).ceil() as usize).min(side)..((from + length - 0.5).ceil() as usize).min(side)
    };
    [range(rect.x, rect.w, size[0]), range(rect.y, rect.h, size[1])]
}

/// A face as `(row, first column, column after the last)`; its box if it has no ellipse.
fn runs(face: &Object, size: [usize; 2]) -> Vec<(usize, usize, usize)> {
    let [cols, rows] = pixels(face.rect, size);
    let run = |y: usize| {
        let inside = |x: &usize| face.ellipse.is_none_or(|ellipse| ellipse.contains([*x as f64 + 0.5, y as f64 + 0.5]));
        Some((y, cols.clone().find(inside)?, cols.clone().rfind(inside)? + 1))
    };
    rows.filter_map(run).collect()
}

fn overlap(runs: &[(usize, usize, usize)], rect: Rect, size: [usize; 2]) -> f64 {
    let [cols, rows] = pixels(rect, size);
    let shared: usize = runs
        .iter()
        .filter(|run| rows.contains(&run.0))
        .map(|run| run.2.min(cols.end).saturating_sub(run.1.max(cols.start)))
        .sum();
    let union = runs.iter().map(|run| run.2 - run.1).sum::<usize>() + cols.len() * rows.len() - shared;
    shared as f64 / union.max(1) as f64
}

/// Adds the last detection in `overlaps` to an optimal pairing, along the alternating path that gains most.
fn add_to_pairing(overlaps: &[Vec<f64>], holder: &mut [Option<usize>]) {
    let (new, faces) = (overlaps.len() - 1, holder.len());
    let held = |face: usize| holder[face].map_or(0.0, |detection| overlaps[detection][face]);
    // `gain[face]`: the best gain of a path that ends by handing this face to a new holder and leaving its old one idle.
    let (mut gain, mut from): (Vec<f64>, _) =
        ((0..faces).map(|face| overlaps[new][face] - held(face)).collect(), vec![None; faces]);
    let mut changed = overlaps[new].iter().any(|&overlap| overlap > 0.0);
    while std::mem::take(&mut changed) {
        for (left, moved) in (0..faces).filter_map(|face| Some((face, holder[face]?))) {
            for face in (0..faces).filter(|&face| face != left && overlaps[moved][face] > 0.0) {
                let further = gain[left] + overlaps[moved][face] - held(face);
                if further > gain[face] + 1e-12 {
                    (gain[face], from[face], changed) = (further, Some(left), true);
                }
            }
        }
    }
    let mut at = (0..faces).filter(|&face| gain[face] > 1e-12).max_by(|&a, &b| gain[a].total_cmp(&gain[b]));
    while let Some(face) = at {
        at = from[face];
        holder[face] = at.map_or(Some(new), |left| holder[left]);
    }
}

/// The curve, with one point for each distinct score, from the highest down.
pub fn score(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<Point> {
    let changes = |(photo, found): (&Photo, &Vec<Detection>)| {
        let faces: Vec<_> =
            photo.objects.iter().filter(|face| !face.ignore).map(|face| runs(face, photo.size)).collect();
        let (mut overlaps, mut holder, mut hits) = (Vec::new(), vec![None; faces.len()], 0);
        let change = |(_, detection): (usize, &Detection)| {
            overlaps.push(faces.iter().map(|face| overlap(face, detection.rect, photo.size)).collect::<Vec<_>>());
            add_to_pairing(&overlaps, &mut holder);
            let now = (0..faces.len())
                .filter(|&face| holder[face].is_some_and(|held| overlaps[held][face] > 0.5))
                .count() as isize;
            (detection.score, now - std::mem::replace(&mut hits, now))
        };
        super::ranked(std::slice::from_ref(found), |_| true).into_iter().map(change).collect::<Vec<_>>()
    };
    let mut all: Vec<(f64, isize)> = photos.par_iter().zip(found).flat_map_iter(changes).collect();
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let faces = photos.iter().flat_map(|photo| &photo.objects).filter(|face| !face.ignore).count().max(1);
    let (mut hits, mut seen) = (0, 0);
    let point = |ties: &[(f64, isize)]| {
        (hits, seen) = (hits + ties.iter().map(|change| change.1).sum::<isize>(), seen + ties.len());
        Point {
            threshold: ties[0].0,
            true_positive_rate: hits as f64 / faces as f64,
            false_positives: seen - hits as usize,
        }
    };
    all.chunk_by(|a, b| a.0 == b.0).map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best_total(overlaps: &[Vec<f64>], face: usize, used: u32) -> f64 {
        if face == overlaps[0].len() {
            return 0.0;
        }
        let with = |k: usize| overlaps[k][face] + best_total(overlaps, face + 1, used | 1 << k);
        (0..overlaps.len())
            .filter(|k| used >> k & 1 == 0)
            .map(with)
            .fold(best_total(overlaps, face + 1, used), f64::max)
    }

    #[test]
    fn pairings_stay_optimal_as_detections_arrive() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let (mut overlaps, mut holder) = (Vec::new(), [None; 4]);
            for _ in 0..6 {
                overlaps.push((0..4).map(|_| (rng.f64() * 1.5 - 0.5).max(0.0)).collect::<Vec<_>>());
                add_to_pairing(&overlaps, &mut holder);
                let total: f64 = (0..4).filter_map(|face| Some(overlaps[holder[face]?][face])).sum();
                assert!((total - best_total(&overlaps, 0, 0)).abs() < 1e-9);
            }
        }
    }
}
