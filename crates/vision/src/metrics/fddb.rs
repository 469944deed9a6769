//! FDDB's discrete ROC: at each threshold, faces and detections are paired one to one for the greatest total overlap,
//! and a pair that overlaps by more than half is a hit. Overlap is counted in pixels of the filled ellipse inside the
//! image.

use super::FINDING_IOU;
use crate::{Detection, Object, Photo, Rect};
use polycone_learn::SortByFloat;
use rayon::prelude::*;
use serde::Serialize;
use std::ops::Range;

/// A smaller gain in total overlap is rounding noise.
const MIN_GAIN: f64 = 1e-12;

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
fn pixels(rect: Rect, size: [usize; 2]) -> [Range<usize>; 2] {
    let range = |from: f64, length: f64, side: usize| {
        ((from - 0.5).ceil() as usize).min(side)..((from + length - 0.5).ceil() as usize).min(side)
    };
    [range(rect.x, rect.w, size[0]), range(rect.y, rect.h, size[1])]
}

/// The pixels of a face in one row.
struct Run {
    row: usize,
    columns: Range<usize>,
}

/// A face's pixels; its box's if it has no ellipse.
fn runs(face: &Object, size: [usize; 2]) -> Vec<Run> {
    let [cols, rows] = pixels(face.rect, size);
    let run = |row: usize| {
        let is_inside =
            |&x: &usize| face.ellipse.is_none_or(|ellipse| ellipse.contains([x as f64 + 0.5, row as f64 + 0.5]));
        let first = cols.clone().find(is_inside)?;
        let last = cols.clone().rfind(is_inside)?;
        Some(Run { row, columns: first..last + 1 })
    };
    rows.filter_map(run).collect()
}

fn overlap(face: &[Run], rect: Rect, size: [usize; 2]) -> f64 {
    let [cols, rows] = pixels(rect, size);
    let shared_with = |run: &Run| run.columns.end.min(cols.end).saturating_sub(run.columns.start.max(cols.start));
    let shared: usize = face.iter().filter(|run| rows.contains(&run.row)).map(shared_with).sum();
    let face_area: usize = face.iter().map(|run| run.columns.len()).sum();
    let union = face_area + cols.len() * rows.len() - shared;
    shared as f64 / union.max(1) as f64
}

/// Adds the last detection in `overlaps` to an optimal pairing, along the alternating path that gains most.
fn add_to_pairing(overlaps: &[Vec<f64>], holder: &mut [Option<usize>]) {
    let new = overlaps.len() - 1;
    let faces = holder.len();
    let held = |face: usize| holder[face].map_or(0.0, |detection| overlaps[detection][face]);
    // `gain[face]`: the best gain of a path that ends by handing this face to a new holder and leaving its old one
    // idle.
    let mut gain: Vec<f64> = (0..faces).map(|face| overlaps[new][face] - held(face)).collect();
    let mut from = vec![None; faces];
    let mut changed = overlaps[new].iter().any(|&overlap| overlap > 0.0);
    while std::mem::take(&mut changed) {
        for (left, moved) in (0..faces).filter_map(|face| Some((face, holder[face]?))) {
            for face in (0..faces).filter(|&face| face != left && overlaps[moved][face] > 0.0) {
                let further = gain[left] + overlaps[moved][face] - held(face);
                if further > gain[face] + MIN_GAIN {
                    gain[face] = further;
                    from[face] = Some(left);
                    changed = true;
                }
            }
        }
    }
    let mut at = (0..faces).filter(|&face| gain[face] > MIN_GAIN).max_by(|&a, &b| gain[a].total_cmp(&gain[b]));
    while let Some(face) = at {
        at = from[face];
        holder[face] = at.map_or(Some(new), |left| holder[left]);
    }
}

/// What lowering the threshold to a detection's score does to the number of faces found.
struct Change {
    score: f64,
    hits: isize,
}

fn changes(photo: &Photo, found: &Vec<Detection>) -> Vec<Change> {
    let faces: Vec<_> = photo.objects.iter().filter(|face| !face.ignore).map(|face| runs(face, photo.size)).collect();
    let mut overlaps: Vec<Vec<f64>> = Vec::new();
    let mut holder = vec![None; faces.len()];
    let mut hits_before = 0;
    let mut changes = Vec::new();
    for (_, detection) in super::ranked(std::slice::from_ref(found)) {
        overlaps.push(faces.iter().map(|face| overlap(face, detection.rect, photo.size)).collect());
        add_to_pairing(&overlaps, &mut holder);
        let is_found = |&face: &usize| holder[face].is_some_and(|held| overlaps[held][face] > FINDING_IOU);
        let hits = (0..faces.len()).filter(is_found).count() as isize;
        changes.push(Change { score: detection.score, hits: hits - hits_before });
        hits_before = hits;
    }
    changes
}

/// The curve, with one point for each distinct score, from the highest down.
pub fn score(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<Point> {
    let mut all: Vec<Change> =
        photos.par_iter().zip(found).flat_map_iter(|(photo, found)| changes(photo, found)).collect();
    all.sort_falling(|own| own.score);
    let faces = photos.iter().flat_map(|photo| &photo.objects).filter(|face| !face.ignore).count().max(1);
    let mut points = Vec::new();
    let mut hits = 0;
    let mut detections = 0;
    for ties in all.chunk_by(|a, b| a.score == b.score) {
        hits += ties.iter().map(|change| change.hits).sum::<isize>();
        detections += ties.len();
        let true_positive_rate = hits as f64 / faces as f64;
        points.push(Point {
            threshold: ties[0].score,
            true_positive_rate,
            false_positives: detections - hits as usize,
        });
    }
    points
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
            let mut overlaps = Vec::new();
            let mut holder = [None; 4];
            for _ in 0..6 {
                overlaps.push((0..4).map(|_| (rng.f64() * 1.5 - 0.5).max(0.0)).collect::<Vec<_>>());
                add_to_pairing(&overlaps, &mut holder);
                let total: f64 = (0..4).filter_map(|face| Some(overlaps[holder[face]?][face])).sum();
                assert!((total - best_total(&overlaps, 0, 0)).abs() < 1e-9);
            }
        }
    }
}
