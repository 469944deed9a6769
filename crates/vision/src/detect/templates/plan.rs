//! What the boxes alone decide: each class's windows, its smallest size, its suppression, and the cell size.

use super::images::TrainingImage;
use super::scales::{Extent, ScaleRange, mean_side};
use super::strays::{Labelled, could_frame, max_strays, take_smallest};
use super::tuning::Tuning;
use crate::boxes::suppression::Suppression;
use crate::boxes::{self, MIN_SIDE};
use crate::detect::{DetectorParams, Grouping};
use crate::pyramid::Grid;
use crate::template::Shape;
use crate::{Object, Photo, Rect, Result};
use polycone_learn::SortByFloat;
use polycone_learn::require;
use polycone_learn::stats::plain_quantile;

/// The cell, in pixels. Where that would mean enlarging every photo by more than a third, the small one is used.
const DEFAULT_CELL: usize = 8;
const SMALL_CELL: usize = 6;
/// Objects under this many cells across count as small.
const SMALL_OBJECT_CELLS: f64 = 2.5;

/// A box overhangs if less than this share is inside its photo. Labels are clipped if under this share of them do.
const INSIDE_SHARE: f64 = 0.97;
const RARELY: f64 = 0.02;
/// The quantiles of size that stand for the smallest boxes, but for slips of the hand, and for the smaller ones.
const SMALLEST: f64 = 0.01;
const SMALLER: f64 = 0.1;

/// One window serves boxes whose aspect ratios have logarithms this far apart: about a third either way.
const LOG_ASPECTS_PER_WINDOW: f64 = 0.6;
/// It needs this many boxes to learn from.
const BOXES_PER_WINDOW: usize = 40;
const MAX_WINDOWS: usize = 3;
const MAX_ELONGATED: f64 = 20.0;
/// No window overlaps a box enough to learn from it if the logarithms of their aspect ratios are further apart.
const LOG_ASPECT_REACH: f64 = 0.9;
/// A box that is more elongated than this, and like no other, is taken for a slip of the hand.
const SLIVER: f64 = 10.0;
/// The fewest cells across an object.
const MIN_OBJECT_CELLS: f64 = 2.0;

/// Suppression lets through this quantile of the overlap that the labels have between neighbours, and a little more.
const NEARLY_ALL: f64 = 0.97;
const A_LITTLE_MORE: f64 = 0.05;
const LOOSEST_OVERLAP: f64 = 0.7;

/// A few seconds' scanning, in cells of windows on the finest levels.
const PASS_BUDGET: f64 = 4e8;
/// To keep within it, an image's search stops at most this factor short of the finest scale.
const MAX_COARSENING: f64 = 4.0;
/// Its multiples spread evenly over any run of images.
const GOLDEN_FRACTION: f64 = 0.618_033_988_75;

pub struct ClassPlan {
    pub name: String,
    /// One a component.
    pub shapes: Vec<Shape>,
    pub extent: Extent,
    pub suppression: Suppression,
    /// The number of its usable boxes.
    pub boxes: usize,
    /// Whether a window can frame any of them.
    is_learnable: bool,
    /// The boxes that will not be learned from, if they are so few that they say nothing of the detector.
    strays: Vec<Rect>,
    /// The shorter side that nine in ten of them reach.
    usual_smallest: f64,
}

pub struct Plan {
    pub classes: Vec<ClassPlan>,
    pub scales: ScaleRange,
    pub tuning: &'static Tuning,
    /// Whether boxes of two classes (almost) never coincide.
    pub exclusive: bool,
}

/// What a class's plan depends on besides its boxes.
#[derive(Clone, Copy)]
struct Terms<'a> {
    params: &'a DetectorParams,
    tuning: &'a Tuning,
    scales: ScaleRange,
    /// Whether the photos show nothing round their objects.
    are_crops: bool,
}

fn quantile(values: impl Iterator<Item = f64>, q: f64) -> f64 {
    plain_quantile(values.map(|value| value as f32), q).into()
}

fn usable_rects<'a>(photo: &'a Photo, class: &'a str) -> impl Iterator<Item = Rect> + 'a {
    photo.usable(class).map(|(_, object)| object.rect)
}

impl Plan {
    /// Also sets how finely each of the `images` is searched. `cell` is the feature map's, if that is fixed.
    pub fn new(
        images: &mut [TrainingImage],
        are_crops: bool,
        cell: Option<usize>,
        params: &DetectorParams,
        tuning: &'static Tuning,
    ) -> Result<Self> {
        let photos: Vec<&Photo> = images.iter().map(|image| &image.photo).collect();
        let scales = ScaleRange::new(cell.unwrap_or(DEFAULT_CELL), params, tuning);
        let terms = Terms { params, tuning, scales, are_crops };
        let names = boxes::classes(photos.iter().copied());
        let mut classes: Vec<ClassPlan> =
            names.into_iter().filter_map(|name| ClassPlan::new(name, &photos, terms)).collect();
        if classes.iter().any(|class| class.is_learnable) {
            classes.retain(|class| class.is_learnable);
        }
        require!(
            !classes.is_empty(),
            Data,
            "there are no boxes to train on: each is ignored, under {MIN_SIDE} pixels or outside its image"
        );

        let is_small = |class: &ClassPlan| class.finest_pitch() < SMALL_CELL as f64;
        let wants_small_cells = params.window.is_none() && classes.iter().any(is_small);
        let cell = cell.unwrap_or(if wants_small_cells { SMALL_CELL } else { DEFAULT_CELL });
        let scales = ScaleRange::new(cell, params, tuning);
        let plan = Self { classes, scales, tuning, exclusive: boxes::are_exclusive(photos) };
        plan.ration(images);
        Ok(plan)
    }

    /// Whether a tenth of some class's boxes are small, at the photos' own size.
    pub fn has_small_objects(&self) -> bool {
        self.classes.iter().any(|class| class.usual_smallest < SMALL_OBJECT_CELLS * self.scales.cell as f64)
    }

    /// The levels on which training searches an image.
    pub fn grids(&self, image: &TrainingImage) -> Vec<Grid> {
        let mut wanted = Vec::new();
        for (class, &smallest) in self.classes.iter().zip(&image.smallest) {
            wanted.extend(class.shapes.iter().map(|&shape| (shape, smallest)));
        }
        self.scales.grids(image.photo.size, &wanted)
    }

    /// What searching a photo of this size for `class` costs, in the unit of [`PASS_BUDGET`].
    fn work(&self, size: [usize; 2], class: &ClassPlan) -> f64 {
        let share_of_features = self.tuning.cost_of_a_cell / self.classes.len() as f64;
        let work_of = |shape: &Shape| {
            let pitch = (class.smallest_in(size) / shape.shorter()).max(self.scales.min_pitch);
            let windows = (size[0] * size[1]) as f64 / pitch.powi(2);
            windows * (shape.area() as f64 + share_of_features)
        };
        class.shapes.iter().map(work_of).sum()
    }

    /// The finest scales take nearly all the time, and a sample of them teaches as much. So where a pass over
    /// everything would exceed [`PASS_BUDGET`], most images stop short of them.
    fn ration(&self, images: &mut [TrainingImage]) {
        let mut total = 0.0;
        for image in &*images {
            for class in &self.classes {
                total += self.work(image.photo.size, class);
            }
        }
        for (k, image) in images.iter_mut().enumerate() {
            let draw = (k as f64 * GOLDEN_FRACTION).fract();
            let coarsening = (draw * total / PASS_BUDGET).sqrt().clamp(1.0, MAX_COARSENING);
            let smallest = |class: &ClassPlan| {
                let finest = class.smallest_in(image.photo.size);
                self.size_needed(&image.photo, class).clamp(finest, coarsening * finest)
            };
            image.smallest = self.classes.iter().map(smallest).collect();
        }
    }

    /// The search never stops short of a photo's own objects, nor of other classes' of a size that could be mistaken.
    fn size_needed(&self, photo: &Photo, class: &ClassPlan) -> f64 {
        let own = usable_rects(photo, &class.name).map(Rect::shorter);
        let rivals =
            photo.objects.iter().map(|object| object.rect.shorter()).filter(|&side| side >= class.usual_smallest);
        self.tuning.smallest_share_of_object * own.chain(rivals).fold(f64::INFINITY, f64::min)
    }
}

impl ClassPlan {
    /// `None` if the class has no usable box.
    fn new<'a>(name: String, photos: &[&'a Photo], terms: Terms<'_>) -> Option<Self> {
        let in_photo = |photo: &&'a Photo| {
            let size = photo.size;
            usable_rects(photo, &name).map(move |rect| Labelled { rect, size })
        };
        let mut labelled: Vec<Labelled> = photos.iter().flat_map(in_photo).collect();
        let boxes = labelled.len();
        if boxes == 0 {
            return None;
        }
        let mut unused = take_smallest(&mut labelled);
        let shapes = shapes(labelled.iter().map(|own| own.rect).collect(), terms);
        // A box that will not be learned from must not decide how finely the photos are searched.
        let can_frame = |own: &Labelled| shapes.iter().any(|shape| could_frame(shape, own.rect, terms.scales));
        let is_learnable = labelled.iter().any(can_frame);
        unused.extend(labelled.extract_if(.., |own| is_learnable && !can_frame(own)).map(|own| own.rect));
        for photo in photos {
            let is_flawed = |own: &&Object| !own.ignore && own.class() == name && own.flaw(photo.size).is_some();
            unused.extend(photo.objects.iter().filter(is_flawed).map(|object| object.rect));
        }
        let strays = if unused.len() <= max_strays(boxes) { unused } else { Vec::new() };

        let sides = || labelled.iter().map(|own| own.rect.shorter());
        let shares_of_photo = labelled.iter().map(|own| own.rect.shorter() / mean_side(own.size));
        let overhangs = |own: &&Labelled| own.rect.clipped(own.size).area() < INSIDE_SHARE * own.rect.area();
        let overhanging = labelled.iter().filter(overhangs).count();
        let allowance = terms.tuning.smallest_share_of_labels;
        let extent = Extent {
            smallest: allowance * quantile(sides(), SMALLEST),
            smallest_share: allowance * quantile(shares_of_photo, SMALLEST),
            clipped: !terms.are_crops && (overhanging as f64 / labelled.len() as f64) < RARELY,
        };
        Some(Self {
            extent,
            suppression: suppression(photos, &name, terms.tuning.suppression).or_given(terms.params.overlap),
            boxes,
            is_learnable,
            strays,
            usual_smallest: quantile(sides(), SMALLER),
            shapes,
            name,
        })
    }

    /// The photo as held-out accuracy is measured on it.
    pub fn ignoring_strays(&self, photo: &Photo) -> Photo {
        let mut photo = photo.clone();
        for object in photo.objects.iter_mut().filter(|object| object.class() == self.name) {
            object.ignore |= self.strays.contains(&object.rect);
        }
        photo
    }

    /// The image's pixels across a cell when the smallest box is searched for.
    fn finest_pitch(&self) -> f64 {
        self.shapes.iter().map(|shape| self.extent.smallest / shape.shorter()).fold(f64::INFINITY, f64::min)
    }

    /// The shorter side of the smallest window that training searches.
    pub fn smallest_in(&self, size: [usize; 2]) -> f64 {
        self.extent.likely_smallest_in(size)
    }

    /// The component whose shape is nearest to the box's.
    pub fn component_for(&self, rect: Rect) -> usize {
        let mismatch = |&component: &usize| {
            let [width, height] = self.shapes[component].object;
            (width / height * rect.h / rect.w).ln().abs()
        };
        (0..self.shapes.len()).min_by(|a, b| mismatch(a).total_cmp(&mismatch(b))).unwrap_or(0)
    }
}

fn log_aspect(rect: &Rect) -> f64 {
    (rect.w / rect.h).ln()
}

/// One window for each of some equally large groups of the boxes, by aspect ratio.
fn shapes(mut rects: Vec<Rect>, terms: Terms<'_>) -> Vec<Shape> {
    rects.sort_rising(log_aspect);
    let [narrow, wide] = [0.05, 0.95].map(|q| quantile(rects.iter().map(log_aspect), q));
    let for_aspects = (((wide - narrow) / LOG_ASPECTS_PER_WINDOW).ceil() as usize).clamp(1, MAX_WINDOWS);
    let needed = if terms.params.window.is_some() { 1 } else { for_aspects.min(rects.len() / BOXES_PER_WINDOW) };
    let count = terms.params.components.unwrap_or(needed).clamp(1, rects.len());

    if let Some(window) = terms.params.window {
        return vec![Shape::filled(window.map(|side| side as f64 / terms.scales.cell as f64)); count];
    }
    let smaller_side = quantile(rects.iter().map(|rect| rect.area().sqrt()), SMALLER);
    let allowed = &terms.tuning.object_cells;
    let cells = (smaller_side / terms.tuning.box_pixels_per_cell).powi(2).clamp(*allowed.start(), *allowed.end());
    let group = |k: usize| &rects[k * rects.len() / count..(k + 1) * rects.len() / count];
    match terms.params.grouping() {
        Grouping::Aspect => {
            let mut groups: Vec<&[Rect]> = (0..count).map(group).collect();
            if terms.params.components.is_none() {
                add_odd_groups(&rects, &mut groups);
            }
            groups.into_iter().map(|group| shape_for(group, cells, terms)).collect()
        }
        Grouping::Appearance => vec![shape_for(&rects, cells, terms); count],
    }
}

fn median_log_aspect(sorted: &[Rect]) -> f64 {
    log_aspect(&sorted[sorted.len() / 2]).clamp(-MAX_ELONGATED.ln(), MAX_ELONGATED.ln())
}

/// Adds groups for those of the `sorted` boxes that no group's window could frame.
fn add_odd_groups<'a>(sorted: &'a [Rect], groups: &mut Vec<&'a [Rect]>) {
    let is_odd = |rect: &Rect, groups: &[&[Rect]]| {
        let is_out_of_reach = |group: &&[Rect]| (log_aspect(rect) - median_log_aspect(group)).abs() > LOG_ASPECT_REACH;
        log_aspect(rect).abs() < MAX_ELONGATED.ln() + LOG_ASPECT_REACH && groups.iter().all(is_out_of_reach)
    };
    for (first, rect) in sorted.iter().enumerate() {
        let is_alike = |other: &&Rect| is_odd(other, groups) && log_aspect(other) - log_aspect(rect) < LOG_ASPECT_REACH;
        let count = sorted[first..].iter().take_while(is_alike).count();
        if count > 1 || (count == 1 && log_aspect(rect).abs() <= SLIVER.ln()) {
            groups.push(&sorted[first..first + count]);
        }
    }
}

/// A window whose object covers about so many `cells`, for boxes that are sorted by aspect ratio.
fn shape_for(rects: &[Rect], cells: f64, terms: Terms<'_>) -> Shape {
    let aspect = median_log_aspect(rects).exp();
    let elongation = aspect.max(1.0 / aspect);
    let most_across = quantile(rects.iter().map(|rect| rect.shorter()), SMALLER) / terms.scales.min_pitch;
    let shorter = (cells / elongation).sqrt().min(most_across).max(MIN_OBJECT_CELLS);
    let object = [shorter * aspect.max(1.0), shorter / aspect.min(1.0)];
    if terms.are_crops {
        // They show no context to learn.
        return Shape::filled(object);
    }
    Shape { window: object.map(|cells| (cells + terms.tuning.context_cells).round() as usize), object }
}

/// The `strictest` suppression, loosened to let through the overlap that the labels have between neighbours.
fn suppression(photos: &[&Photo], class: &str, strictest: Suppression) -> Suppression {
    let allowed = |measure: fn(Rect, Rect) -> f64| {
        let mut with_closest = Vec::new();
        for photo in photos {
            let rects: Vec<Rect> = usable_rects(photo, class).collect();
            for (k, &rect) in rects.iter().enumerate() {
                let others = rects[..k].iter().chain(&rects[k + 1..]);
                with_closest.push(others.map(|&other| measure(rect, other)).fold(0.0, f64::max));
            }
        }
        quantile(with_closest.into_iter(), NEARLY_ALL) + A_LITTLE_MORE
    };
    Suppression {
        overlap: allowed(Rect::iou).clamp(strictest.overlap, LOOSEST_OVERLAP),
        inside: allowed(Rect::containment).max(strictest.inside),
        vote: strictest.vote,
    }
}
