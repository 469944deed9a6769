//! Training the edge step by AdamW on crops of the views, with one fold held out until it shows that the step helps.

use super::EdgeStep;
use super::fine_map::FineMap;
use super::strips::Strips;
use crate::detect::one_pass::describe::{Description, SMALL_PIXELS_PER_CELL};
use crate::detect::one_pass::edges::{extents, jittered, move_between, moved};
use crate::detect::one_pass::head::Scored;
use crate::detect::one_pass::views::TrainingView;
use crate::features::CellGrid;
use crate::{Note, Rect, Result};
use polycone_learn::AdamW;
use polycone_learn::rows::thin;
use polycone_learn::{Monitor, Stage, kernels, stats};
use rayon::prelude::*;

const CROPS_PER_STEP: usize = 4;
const BOXES_PER_CROP: usize = 12;
/// More steps than so many for each view only learn the views by heart.
const STEPS_PER_VIEW: usize = 8;
/// The rate rises to this over the first steps, and then falls in a line to nothing.
const RATE: f32 = 5e-3;
const WARM_UP_STEPS: f32 = 20.0;
const WEIGHT_DECAY: f32 = 0.05;
/// The share of the cells' values that is dropped (Srivastava and others, 2014), out of 256. There are few photos.
const DROPOUT: u8 = 90;
/// A crop has at least so many cells a side, and this many times an object's side.
const MIN_CROP: f64 = 16.0;
const CROP_MARGIN: f64 = 1.8;
/// It learns from the objects that it holds with this many times their sides.
const OBJECT_MARGIN: f64 = 1.4;
/// Half of the boxes are candidates with more than this IoU. The others are labelled boxes, jittered by these shares.
const MIN_IOU: f64 = 0.5;
const JITTER: std::ops::Range<f64> = 0.04..0.13;
/// An edge's error counts up to this share of its object's side. More is a loose label, or another object.
const MAX_ERROR: f32 = 0.3;
const LOSS_GAIN: f32 = 10.0;

/// One fold is held out for this share of the steps, and the step is dropped unless it then gains so much mean IoU.
const TRIAL_SHARE: f64 = 0.5;
const MIN_GAIN: f64 = 0.005;
/// The trial takes so many of a view's candidates, among those with more than this IoU.
const TRIAL_BOXES: usize = 64;
const TRIAL_IOU: f64 = 0.6;
/// The strips of a box with less IoU do not reach its object's edges.
const WITHIN_REACH: f64 = 0.4;

/// The mean absolute error of the edges, for pairs of a box and its object, and its gradient at the weights.
pub(super) fn loss_and_gradient(
    step: &EdgeStep,
    cells: &CellGrid,
    pixels: &CellGrid<u8>,
    pairs: &[(Rect, Rect)],
) -> (f32, Vec<f32>) {
    let map = FineMap::new(step, cells, pixels);
    let strips = Strips::new(step, &map.output, &Vec::from_iter(pairs.iter().map(|&(rect, _)| rect)));
    let moves = strips.moves();
    let weight = LOSS_GAIN / moves.len() as f32;
    let mut loss = 0.0;
    let mut at_moves = Vec::new();
    for (&(rect, object), moves) in pairs.iter().zip(moves.chunks(4)) {
        for (edge, (found, wanted)) in moves.iter().zip(move_between(rect, object)).enumerate() {
            let to_object = (extents(rect)[edge] / extents(object)[edge]) as f32;
            let error = (found - wanted as f32) * to_object;
            loss += weight * error.abs().min(MAX_ERROR);
            at_moves.push(if error.abs() < MAX_ERROR { weight * to_object * error.signum() } else { 0.0 });
        }
    }
    let mut gradient = vec![0.0; step.weights.len()];
    let at_map = strips.backward(step, &at_moves, &mut gradient);
    map.backward(step, &at_map, &mut gradient);
    (loss, gradient)
}

/// One view with objects.
struct Example<'a> {
    view: &'a TrainingView,
    cells: &'a CellGrid<i8>,
    pixels: &'a CellGrid<u8>,
    /// The held-out candidates that lie on an object, each with that object.
    candidates: Vec<(Rect, Rect)>,
}

impl Example<'_> {
    /// The gradient on a crop round one of its objects.
    fn gradient(&self, step: &EdgeStep, rng: &mut fastrand::Rng) -> Vec<f32> {
        let TrainingView { targets, size: whole, .. } = self.view;
        let chosen = targets[rng.usize(..targets.len())].rect;
        let size =
            [0, 1].map(|axis| ((CROP_MARGIN * extents(chosen)[axis]).max(MIN_CROP).ceil() as usize).min(whole[axis]));
        let corner = [0, 1].map(|axis| {
            ((chosen.centre()[axis] - size[axis] as f64 / 2.0).round() as usize).min(whole[axis] - size[axis])
        });
        let crop = Rect::from([corner[0], corner[1], size[0], size[1]].map(|cells| cells as f64));
        let is_held = |object: Rect| {
            let needed =
                Rect::around(object.centre(), OBJECT_MARGIN * object.w, OBJECT_MARGIN * object.h).clipped(*whole);
            object == chosen || crop.shared(needed) > 0.99 * needed.area()
        };
        let objects = Vec::from_iter(targets.iter().map(|target| target.rect).filter(|&object| is_held(object)));
        let candidates = Vec::from_iter(self.candidates.iter().filter(|&&(_, object)| is_held(object)));
        let in_crop = |rect: Rect| Rect { x: rect.x - crop.x, y: rect.y - crop.y, ..rect };
        let draw = |k: usize| {
            let (rect, object) = if k.is_multiple_of(2) && !candidates.is_empty() {
                *candidates[rng.usize(..candidates.len())]
            } else {
                let object = objects[rng.usize(..objects.len())];
                (jittered(object, JITTER.start + rng.f64() * (JITTER.end - JITTER.start), *whole, rng), object)
            };
            (in_crop(rect), in_crop(object))
        };
        let pairs = Vec::from_iter((0..BOXES_PER_CROP).map(draw));

        let mut cells = self.cells.cropped(corner, size).map(Description::to_float);
        let mut draws = vec![0; cells.values.len()];
        rng.fill(&mut draws);
        let gain = 256.0 / (256.0 - f32::from(DROPOUT));
        for (value, draw) in cells.values.iter_mut().zip(draws) {
            *value *= if draw < DROPOUT { 0.0 } else { gain };
        }
        let [corner, size] = [corner, size].map(|cells| cells.map(|side| side * SMALL_PIXELS_PER_CELL));
        loss_and_gradient(step, &cells, &self.pixels.cropped(corner, size), &pairs).1
    }

    /// The IoU of some candidates before the step, and after it.
    fn ious(&self, step: &EdgeStep) -> Vec<[f64; 2]> {
        let close = Vec::from_iter(self.candidates.iter().filter(|(rect, object)| rect.iou(*object) > TRIAL_IOU));
        let (rects, objects): (Vec<Rect>, Vec<Rect>) = thin(&close, TRIAL_BOXES).map(|&&pair| pair).unzip();
        let tightened = step.tighten(&self.cells.map(Description::to_float), self.pixels, &rects);
        (0..rects.len()).map(|k| [rects[k], tightened[k].0].map(|rect| rect.iou(objects[k]))).collect()
    }
}

/// The share of what the boxes' IoU lacks that the step mends. `None` if it gains next to nothing.
fn trial(step: &EdgeStep, held_out: &[&Example<'_>]) -> Option<f64> {
    let ious = held_out.par_iter().map(|example| example.ious(step)).collect::<Vec<_>>().concat();
    let mean = |at: usize| stats::average(ious.iter().map(|pair| pair[at]));
    let (before, after) = mean(0).zip(mean(1))?;
    (after - before >= MIN_GAIN).then(|| (after - before) / (1.0 - before))
}

/// A step that helped.
pub struct TrainedStep {
    pub step: EdgeStep,
    /// See [`trial`].
    share_mended: f64,
}

pub struct EdgeTraining<'a> {
    pub views: &'a [TrainingView],
    pub descriptions: &'a [Description],
    /// Those of the first views, which are all that it learns from.
    pub pixels: &'a [CellGrid<u8>],
    /// Each view's boxes, from the fits without its fold.
    pub candidates: &'a [Vec<Rect>],
    pub max_steps: usize,
    pub seed: u64,
    pub is_late: &'a (dyn Fn() -> bool + Sync),
    pub monitor: Monitor<'a>,
}

impl<'a> EdgeTraining<'a> {
    fn examples(&self) -> Vec<Example<'a>> {
        let example = |k: usize| {
            let view = &self.views[k];
            let with_object =
                |&rect: &Rect| view.nearest(rect).filter(|&(_, iou)| iou > MIN_IOU).map(|(own, _)| (rect, own.rect));
            let candidates = self.candidates[k].iter().filter_map(with_object).collect();
            Example { view, cells: &self.descriptions[k].cells, pixels: &self.pixels[k], candidates }
        };
        (0..self.pixels.len()).filter(|&k| !self.views[k].targets.is_empty()).map(example).collect()
    }

    /// The `boxes` of the plain views, as the step would leave them in photos that it had not seen.
    ///
    /// It places those that it has seen far too well. So only its scores are taken, and each box moves towards its
    /// object by as much as the held-out fold's did.
    pub fn as_if_unseen(&self, trained: &TrainedStep, boxes: Vec<Scored>) -> Vec<Scored> {
        let plain = Vec::from_iter((0..self.views.len()).filter(|&k| self.views[k].is_plain));
        let estimate = |(k, boxes): (usize, Scored)| {
            let cells = self.descriptions[k].cells.map(Description::to_float);
            let applied = self.pixels.get(k).map(|pixels| trained.step.apply_from(&cells, pixels, &boxes));
            let mut boxes = applied.map_or(boxes, |(rects, tightened)| Scored { rects, ..tightened });
            for rect in &mut boxes.rects {
                if let Some((object, _)) = self.views[k].nearest(*rect).filter(|&(_, iou)| iou > WITHIN_REACH) {
                    let shares = move_between(*rect, object.rect).map(|share| trained.share_mended * share);
                    *rect = moved(*rect, shares, cells.size);
                }
            }
            boxes
        };
        plain.into_par_iter().zip(boxes).map(estimate).collect()
    }

    /// The step, unless it added next to nothing to the IoU of held-out photos' boxes.
    pub fn run(&self) -> Result<Option<TrainedStep>> {
        let examples = self.examples();
        let held_out_fold = examples.first().map(|example| example.view.fold);
        let (held_out, seen): (Vec<&Example<'_>>, Vec<_>) =
            examples.iter().partition(|example| Some(example.view.fold) == held_out_fold);
        let all = Vec::from_iter(&examples);
        let steps = self.max_steps.min(STEPS_PER_VIEW * examples.len());
        if seen.is_empty() || steps == 0 {
            return Ok(None);
        }

        let progress = self.monitor.begin(Stage::training("the edge step"), steps);
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut step = EdgeStep::random(&mut rng);
        let mut optimiser = AdamW::new(step.weights.len(), WEIGHT_DECAY);
        let trial_steps = (TRIAL_SHARE * steps as f64) as usize;
        let mut share_mended = None;
        for done in 0..steps {
            if (self.is_late)() {
                self.monitor.notify(Note::TimeLimitReached);
                break;
            }
            if done == trial_steps {
                share_mended = trial(&step, &held_out);
                if share_mended.is_none() {
                    break;
                }
            }
            let taught = if done < trial_steps { &seen } else { &all };
            let draws = Vec::from_iter((0..CROPS_PER_STEP).map(|_| (taught[rng.usize(..taught.len())], rng.u64(..))));
            let of_crop =
                |&(example, seed): &(&Example<'_>, u64)| example.gradient(&step, &mut fastrand::Rng::with_seed(seed));
            let mut mean = vec![0.0; step.weights.len()];
            for gradient in draws.par_iter().map(of_crop).collect::<Vec<_>>() {
                kernels::add(&gradient, 1.0 / CROPS_PER_STEP as f32, &mut mean);
            }
            let rate = RATE * ((done + 1) as f32 / WARM_UP_STEPS).min(1.0) * (1.0 - done as f32 / steps as f32);
            optimiser.step(&mut step.weights, &mean, rate);
            progress.step()?;
        }
        Ok(share_mended.map(|share_mended| TrainedStep { step, share_mended }))
    }
}
