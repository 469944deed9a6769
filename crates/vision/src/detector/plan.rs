//! What the boxes alone decide: each class's windows, its smallest size, its suppression, and the cell size.

use super::params::{DetectorParams, Grouping};
use super::scanner::{Extent, Ladder};
use super::suppress::Suppression;
use super::template::Shape;
use super::training_set::Shot;
use crate::pyramid::Grid;
use crate::{Object, Photo, Rect, Result, boxes};
use polycone_learn::require;
use polycone_learn::stats::plain_quantile;

/// A box with a side below this many pixels holds too little to learn from.
const LEAST_SIDE: f64 = 5.0;

/// A few seconds' scanning, in cells of windows on the finest levels, and what a cell's features cost in that unit.
const PASS_BUDGET: f64 = 4e8;
const FEATURE_COST: f64 = 60.0;
/// A network's cell costs a thousand times as much, and is granted a longer pass.
const NETWORK_COST: f64 = 4000.0;

pub struct ClassPlan {
    pub name: String,
    /// One a component.
    pub shapes: Vec<Shape>,
    pub extent: Extent,
    pub suppression: Suppression,
    /// The number of its usable boxes.
    pub boxes: usize,
    /// The shorter side that nine in ten of them reach.
    usual_smallest: f64,
}

pub struct Plan {
    pub classes: Vec<ClassPlan>,
    pub ladder: Ladder,
    /// Whether boxes of two classes (almost) never coincide.
    pub exclusive: bool,
}

/// Why a box cannot be trained on, whatever the window.
pub fn flaw(object: &Object, size: [usize; 2]) -> Option<&'static str> {
    let rect = object.rect;
    if !<[f64; 4]>::from(rect).iter().all(|value| value.is_finite()) || rect.shorter() < LEAST_SIDE {
        return Some("it is too small");
    }
    (rect.clipped(size).area() < 0.4 * rect.area()).then_some("it lies mostly outside the image")
}

fn quantile(values: impl Iterator<Item = f64>, q: f64) -> f64 {
    plain_quantile(values.map(|value| value as f32), q).into()
}

fn usable<'a>(photo: &'a Photo, class: &'a str) -> impl Iterator<Item = Rect> + Clone + 'a {
    photo
        .objects
        .iter()
        .filter(move |o| !o.ignore && o.class() == class && flaw(o, photo.size).is_none())
        .map(|object| object.rect)
}

impl Plan {
    /// `crops` says that the photos show nothing round their objects. `stride` is the cell of a network, if one is used.
    pub fn new(photos: &[&Photo], crops: bool, stride: Option<usize>, params: &DetectorParams) -> Result<Self> {
        let ladder = params.ladder(stride.or(params.cell).unwrap_or(8));
        let named = photos.iter().flat_map(|photo| boxes::classes(std::slice::from_ref(*photo)));
        let names = named.collect::<polycone_learn::Labels>().classes().to_vec();
        let classes: Vec<ClassPlan> =
            names.into_iter().filter_map(|name| ClassPlan::new(name, photos, crops, &ladder, params)).collect();
        require!(
            !classes.is_empty(),
            Data,
            "there are no boxes to train on: each is ignored, under {LEAST_SIDE} pixels or outside its image"
        );
        // Small objects get small cells, which spares enlarging every photo.
        let pitches =
            classes.iter().flat_map(|class| class.shapes.iter().map(|shape| class.extent.smallest / shape.shorter()));
        let small = params.window.is_none() && pitches.fold(f64::INFINITY, f64::min) < 6.0;
        let cell = stride.or(params.cell).unwrap_or(if small { 6 } else { 8 });
        let (mut clashes, mut all) = (0, 0);
        for objects in photos.iter().map(|photo| &photo.objects) {
            let clash = |a: &&Object| {
                objects.iter().any(|b| !a.ignore && !b.ignore && a.label != b.label && a.rect.iou(b.rect) > 0.4)
            };
            (clashes, all) = (clashes + objects.iter().filter(clash).count(), all + objects.len());
        }
        Ok(Self { classes, ladder: params.ladder(cell), exclusive: clashes * 100 <= all })
    }

    /// Whether a tenth of some class's boxes are under two and a half cells across, at the photos' own size.
    pub fn has_small_objects(&self) -> bool {
        self.classes.iter().any(|class| class.usual_smallest < 2.5 * self.ladder.cell as f64)
    }

    /// The levels on which training searches a shot.
    pub fn grids(&self, shot: &Shot) -> Vec<Grid> {
        let classes = self.classes.iter().zip(&shot.smallest);
        let wanted = classes.flat_map(|(class, &smallest)| class.shapes.iter().map(move |&shape| (shape, smallest)));
        self.ladder.grids(shot.photo.size, &wanted.collect::<Vec<_>>())
    }

    /// Sets how finely each shot is searched.
    ///
    /// The finest scales take nearly all the time, and a sample of them teaches as much. So where a pass over everything
    /// would exceed [`PASS_BUDGET`], most shots stop short of them, though never short of their own objects, nor of
    /// other classes' objects of a size that could be mistaken.
    pub fn ration(&self, shots: &mut [Shot]) {
        let work = |size: [usize; 2], class: &ClassPlan| -> f64 {
            let windows = |shape: &Shape| {
                (size[0] * size[1]) as f64
                    / (class.smallest_in(size) / shape.shorter()).max(self.ladder.finest()).powi(2)
            };
            class
                .shapes
                .iter()
                .map(|shape| {
                    windows(shape)
                        * (shape.area() as f64
                            + if self.ladder.deep { NETWORK_COST } else { FEATURE_COST } / self.classes.len() as f64)
                })
                .sum()
        };
        let total: f64 =
            shots.iter().flat_map(|shot| self.classes.iter().map(|class| work(shot.photo.size, class))).sum();
        for (k, shot) in shots.iter_mut().enumerate() {
            // Multiples of the golden ratio spread evenly over any run of shots.
            let coarser = ((k as f64 * 0.618_033_988_75).fract() * total / PASS_BUDGET).sqrt().clamp(1.0, 4.0);
            let smallest = |class: &ClassPlan| {
                let rivals = shot
                    .photo
                    .objects
                    .iter()
                    .map(|object| object.rect)
                    .filter(|rect| rect.shorter() >= class.usual_smallest);
                let own = usable(&shot.photo, &class.name)
                    .chain(rivals)
                    .map(|rect| self.ladder.reach() * rect.shorter())
                    .fold(f64::INFINITY, f64::min);
                own.clamp(class.smallest_in(shot.photo.size), coarser * class.smallest_in(shot.photo.size))
            };
            shot.smallest = self.classes.iter().map(smallest).collect();
        }
    }
}

impl ClassPlan {
    fn new(name: String, photos: &[&Photo], crops: bool, ladder: &Ladder, params: &DetectorParams) -> Option<Self> {
        let all: Vec<(Rect, [usize; 2])> =
            photos.iter().flat_map(|photo| usable(photo, &name).map(|rect| (rect, photo.size))).collect();
        if all.is_empty() {
            return None;
        }
        let share = |count: usize| count as f64 / all.len() as f64;
        let overhanging = all.iter().filter(|(rect, size)| rect.clipped(*size).area() < 0.97 * rect.area()).count();
        let least = |of: fn(&(Rect, [usize; 2])) -> f64| if ladder.deep { 1.0 } else { 0.85 } * quantile(all.iter().map(of), 0.01);
        let extent = Extent {
            smallest: least(|(rect, _)| rect.shorter()),
            smallest_share: least(|(rect, size)| rect.shorter() / ((size[0] * size[1]) as f64).sqrt()),
            clipped: !crops && share(overhanging) < 0.02,
        };
        let shapes = shapes(all.iter().map(|(rect, _)| *rect).collect(), crops, ladder, params);
        let suppression = suppression(photos, &name, ladder.deep);
        let suppression = params.overlap.map_or(suppression, |overlap| suppression.given(overlap));
        let usual_smallest = quantile(all.iter().map(|(rect, _)| rect.shorter()), 0.1);
        Some(Self { name, shapes, extent, suppression, boxes: all.len(), usual_smallest })
    }

    /// The shorter side of the smallest window that training searches.
    pub fn smallest_in(&self, size: [usize; 2]) -> f64 {
        self.extent.likely_smallest_in(size)
    }

    /// The component whose shape is nearest to the box's.
    pub fn component_for(&self, rect: Rect) -> usize {
        let mismatch = |k: &usize| (self.shapes[*k].object[0] / self.shapes[*k].object[1] * rect.h / rect.w).ln().abs();
        (0..self.shapes.len()).min_by(|a, b| mismatch(a).total_cmp(&mismatch(b))).unwrap_or(0)
    }
}

/// One window for each of some equally large groups of the boxes, by aspect ratio.
fn shapes(mut rects: Vec<Rect>, crops: bool, ladder: &Ladder, params: &DetectorParams) -> Vec<Shape> {
    let aspect = |rect: &Rect| (rect.w / rect.h).ln();
    rects.sort_by(|a, b| aspect(a).total_cmp(&aspect(b)));
    // One window serves boxes within about a third of its aspect ratio, and needs a few dozen to learn from.
    let range = quantile(rects.iter().map(aspect), 0.95) - quantile(rects.iter().map(aspect), 0.05);
    let needed = ((range / 0.6).ceil() as usize).clamp(1, 3).min(rects.len() / 40);
    let count = params.components.unwrap_or(if params.window.is_some() { 1 } else { needed }).clamp(1, rects.len());
    let shape = |group: &[Rect]| {
        if let Some(window) = params.window {
            let window = window.map(|side| (side as f64 / ladder.cell as f64).round() as usize);
            return Shape { window, object: window.map(|cells| cells as f64) };
        }
        // As many cells as the smaller boxes have pixels for, within what a few dozen examples can teach.
        let side = quantile(rects.iter().map(|rect| rect.area().sqrt()), 0.1);
        let cells =
            if ladder.deep { (side / 12.0).powi(2).clamp(12.0, 30.0) } else { (side / 5.0).powi(2).clamp(30.0, 60.0) };
        let thinnest = quantile(group.iter().map(|rect| rect.shorter()), 0.1) / ladder.finest();
        let ratio = aspect(&group[group.len() / 2]).exp().clamp(1.0 / 20.0, 20.0);
        let shorter = (cells / ratio.max(1.0 / ratio)).sqrt().min(thinnest).max(2.0);
        let object = [shorter * ratio.max(1.0), shorter / ratio.min(1.0)];
        // Crops show no context to learn.
        if crops {
            let window = object.map(|cells| cells.round() as usize);
            return Shape { window, object: window.map(|cells| cells as f64) };
        }
        // A cell of context all round shows the outline against its background. A network's cells see that anyway.
        Shape { window: object.map(|cells| (cells + if ladder.deep { 1.0 } else { 2.0 }).round() as usize), object }
    };
    match params.grouping {
        Grouping::Aspect => {
            (0..count).map(|k| shape(&rects[k * rects.len() / count..(k + 1) * rects.len() / count])).collect()
        }
        _ => vec![shape(&rects); count],
    }
}

/// Lets through nearly all the overlap that the labels have between neighbours, and little more.
fn suppression(photos: &[&Photo], class: &str, deep: bool) -> Suppression {
    let usual = |measure: fn(Rect, Rect) -> f64| {
        let closest = photos.iter().flat_map(|photo| {
            let rects: Vec<Rect> = usable(photo, class).collect();
            let most = |k: usize| {
                (0..rects.len()).filter(|&j| j != k).map(|j| measure(rects[k], rects[j])).fold(0.0, f64::max)
            };
            (0..rects.len()).map(most).collect::<Vec<_>>()
        });
        quantile(closest, 0.97)
    };
    // A network is surer that an object is there than of its extent, so its boxes vote, and a rival extent is kept.
    let [overlap, inside] = if deep { [0.45, 0.9] } else { [0.3, 0.6] };
    Suppression {
        overlap: (usual(Rect::iou) + 0.05).clamp(overlap, 0.7),
        inside: (usual(Suppression::containment) + 0.05).max(inside),
        vote: deep,
    }
}
