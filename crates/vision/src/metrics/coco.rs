//! COCO's twelve figures for boxes or masks. Ignored boxes are its crowds; ties in score go to the earlier photo.

use super::scenes::{self, by_class};
use super::{Curve, Outcome};
use crate::masks::{Mask, Outline};
use crate::{Detection, Object, Photo, Rect, boxes};
use polycone_learn::SortByFloat;
use polycone_learn::stats;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;

/// The IoUs are 0.5, 0.55, … 0.95.
const IOU_STEPS: u32 = 10;
const STEP_OF_IOU_50: u32 = 0;
const STEP_OF_IOU_75: u32 = 5;
/// AP is a mean over the recalls 0, 0.01, … 1.
const RECALL_POINTS: u32 = 101;
/// No more than the highest-scoring so many detections of a class in a photo are judged.
pub const MAX_DETECTIONS: usize = 100;
/// Recall is measured with so many.
const DETECTION_LIMITS: [usize; 3] = [1, 10, MAX_DETECTIONS];

/// The objects that a figure is about, by their area.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    Any,
    Small,
    Medium,
    Large,
}

impl Size {
    fn includes(self, area: f64) -> bool {
        let [least, most] = match self {
            Size::Any => [0.0, 1e10],
            Size::Small => [0.0, 32.0 * 32.0],
            Size::Medium => [32.0 * 32.0, 96.0 * 96.0],
            Size::Large => [96.0 * 96.0, 1e10],
        };
        (least..=most).contains(&area)
    }

    /// Whether missing `object` counts.
    fn counts(self, object: &Truth) -> bool {
        !object.is_crowd && self.includes(object.area)
    }
}

/// Computed as NumPy's `linspace` does, so that exact ties fall the same way.
fn iou_at(step: u32) -> f64 {
    if step == IOU_STEPS - 1 { 0.95 } else { f64::from(step) * ((0.95 - 0.5) / f64::from(IOU_STEPS - 1)) + 0.5 }
}

/// A detection that counts, with its rank in its photo.
struct Judged {
    outcome: Outcome,
    rank: usize,
}

/// One photo's boxes of one class, and its detections by falling score.
struct Scene<'a> {
    truth: Vec<Truth>,
    found: Vec<Found<'a>>,
}

/// What is compared.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Boxes,
    Masks,
}

struct Truth {
    is_crowd: bool,
    area: f64,
}

struct Found<'a> {
    detection: &'a Detection,
    area: f64,
    /// With each of the scene's objects: their IoU, or for a crowd the share of this that lies in it.
    overlaps: Vec<f64>,
}

fn area(rect: Rect, mask: Option<&Mask>) -> f64 {
    mask.map_or(rect.area(), |mask| mask.area() as f64)
}

impl<'a> Scene<'a> {
    fn new(photos: &'a [Photo], scenes::Scene { photo, objects, mut found }: scenes::Scene<'a>, shape: Shape) -> Self {
        found.sort_falling(|detection| detection.score);
        found.truncate(MAX_DETECTIONS);
        let Photo { objects: all, size, .. } = &photos[photo];
        let objects = Vec::from_iter(objects.iter().map(|&position| &all[position]));
        // An object without an outline can say nothing of masks, and so is a crowd that fills its box.
        let mask = |object: &&Object| {
            let of_outline = |outline: &Arc<Outline>| outline.to_mask(*size);
            (shape == Shape::Masks)
                .then(|| object.outline.as_ref().map_or_else(|| Mask::of_box(*size, object.rect), of_outline))
        };
        let masks = Vec::from_iter(objects.iter().map(mask));
        let areas = Vec::from_iter(objects.iter().zip(&masks).map(|(object, mask)| area(object.rect, mask.as_ref())));
        let as_truth = |(object, &own): (&&Object, &f64)| Truth {
            is_crowd: object.ignore || shape == Shape::Masks && object.outline.is_none(),
            area: object.area.unwrap_or(own),
        };
        let truth = Vec::from_iter(objects.iter().zip(&areas).map(as_truth));
        let judged = |detection: &'a Detection| {
            let mask = detection.mask.as_ref().filter(|_| shape == Shape::Masks);
            let area = area(detection.rect, mask);
            let overlap = |k: usize| {
                let shared = match shape {
                    Shape::Boxes => objects[k].rect.shared(detection.rect),
                    Shape::Masks => masks[k].as_ref().zip(mask).map_or(0.0, |(own, other)| own.shared(other) as f64),
                };
                if shared > 0.0 {
                    shared / if truth[k].is_crowd { area } else { areas[k] + area - shared }
                } else {
                    0.0
                }
            };
            Found { detection, area, overlaps: (0..objects.len()).map(overlap).collect() }
        };
        Self { found: found.into_iter().map(judged).collect(), truth }
    }

    /// Matches each detection to the best free box, preferring those that count.
    fn judge(&self, size: Size, least_iou: f64) -> Vec<Judged> {
        let mut taken = vec![false; self.truth.len()];
        let mut judged = Vec::new();
        for (rank, Found { detection, area, overlaps }) in self.found.iter().enumerate() {
            let overlap = |k: usize| overlaps[k];
            let counts = |k: usize| size.counts(&self.truth[k]);
            let free = (0..self.truth.len()).filter(|&k| !taken[k] || self.truth[k].is_crowd);
            let candidates = free.filter(|&k| overlap(k) >= least_iou);
            let best = candidates.max_by(|&a, &b| counts(a).cmp(&counts(b)).then(overlap(a).total_cmp(&overlap(b))));
            if let Some(best) = best {
                taken[best] = true;
            }
            if best.map_or(size.includes(*area), counts) {
                judged.push(Judged { outcome: Outcome { score: detection.score, is_hit: best.is_some() }, rank });
            }
        }
        judged
    }
}

/// One class's figures for one size and one IoU.
struct Figures {
    size: Size,
    iou_step: u32,
    ap: f64,
    /// For each of [`DETECTION_LIMITS`].
    recalls: [f64; 3],
}

/// `None` if there is no object of this size.
fn figures(scenes: &[Scene<'_>], size: Size, iou_step: u32) -> Option<Figures> {
    let positives = scenes.iter().flat_map(|scene| &scene.truth).filter(|object| size.counts(object)).count();
    if positives == 0 {
        return None;
    }
    let mut judged: Vec<Judged> = scenes.iter().flat_map(|scene| scene.judge(size, iou_at(iou_step))).collect();
    judged.sort_falling(|own| own.outcome.score);
    let curve = Curve { outcomes: judged.iter().map(|judged| judged.outcome).collect(), positives };
    let ap = curve.ap_at((0..RECALL_POINTS).map(|point| f64::from(point) * 0.01));
    let recall = |limit: usize| {
        let hits = judged.iter().filter(|judged| judged.rank < limit && judged.outcome.is_hit).count();
        hits as f64 / positives as f64
    };
    Some(Figures { size, iou_step, ap, recalls: DETECTION_LIMITS.map(recall) })
}

fn class_figures(photos: &[Photo], scenes: Vec<scenes::Scene<'_>>, shape: Shape) -> Vec<Figures> {
    let scenes: Vec<Scene<'_>> = scenes.into_iter().map(|scene| Scene::new(photos, scene, shape)).collect();
    let mut all = Vec::new();
    for size in [Size::Any, Size::Small, Size::Medium, Size::Large] {
        all.extend((0..IOU_STEPS).filter_map(|step| figures(&scenes, size, step)));
    }
    all
}

/// How many of a photo's detections are not judged.
pub fn over_limit(found: &[Detection]) -> usize {
    let mut counts = HashMap::<&str, usize>::new();
    found.iter().for_each(|detection| *counts.entry(&detection.label).or_default() += 1);
    counts.values().map(|count| count.saturating_sub(MAX_DETECTIONS)).sum()
}

/// The named figures in pycocotools' order. A size without boxes gives −1.
pub fn score(photos: &[Photo], found: &[Vec<Detection>]) -> Vec<(&'static str, f64)> {
    score_by(photos, found, Shape::Boxes)
}

/// The same for masks; `None` unless some detections have masks, and some objects have outlines.
pub fn score_masks(photos: &[Photo], found: &[Vec<Detection>]) -> Option<Vec<(&'static str, f64)>> {
    let has_outlines = photos.iter().flat_map(|photo| &photo.objects).any(Object::is_outlined);
    let has_masks = found.iter().flatten().any(|detection| detection.mask.is_some());
    (has_outlines && has_masks).then(|| score_by(photos, found, Shape::Masks))
}

fn score_by(photos: &[Photo], found: &[Vec<Detection>], shape: Shape) -> Vec<(&'static str, f64)> {
    let classes = by_class(photos, found, &boxes::classes(photos));
    let all: Vec<Figures> =
        classes.into_par_iter().flat_map_iter(|scenes| class_figures(photos, scenes, shape)).collect();
    let of_size = |size: Size| all.iter().filter(move |figures| figures.size == size);
    let ap = |size| stats::average(of_size(size).map(|figures| figures.ap));
    let ap_at =
        |step| stats::average(of_size(Size::Any).filter(|figures| figures.iou_step == step).map(|figures| figures.ap));
    let recall = |size, limit: usize| stats::average(of_size(size).map(|figures| figures.recalls[limit]));
    let named = [
        ("AP", ap(Size::Any)),
        ("AP50", ap_at(STEP_OF_IOU_50)),
        ("AP75", ap_at(STEP_OF_IOU_75)),
        ("AP_small", ap(Size::Small)),
        ("AP_medium", ap(Size::Medium)),
        ("AP_large", ap(Size::Large)),
        ("AR1", recall(Size::Any, 0)),
        ("AR10", recall(Size::Any, 1)),
        ("AR100", recall(Size::Any, 2)),
        ("AR_small", recall(Size::Small, 2)),
        ("AR_medium", recall(Size::Medium, 2)),
        ("AR_large", recall(Size::Large, 2)),
    ];
    named.map(|(name, value)| (name, value.unwrap_or(-1.0))).to_vec()
}
