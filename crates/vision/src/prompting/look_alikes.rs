//! The objects of a photo that look like a few examples in it.
//!
//! As in PerSAM (Zhang and others, 2024), an example is the mean of SAM's cells under its mask, and the place with the
//! most similar cell is clicked. Here the next such places are too, until they give nothing more, and each mask is
//! compared with the examples as a whole. What is found surely becomes a further example (query expansion).

use super::candidate::{Candidate, Shape};
use super::look::{Look, Tiles};
use super::photo::{MAX_TILES, PromptedPhoto};
use crate::boxes::suppression::kept_by_nms;
use crate::masks::Point;
use crate::{Rect, Result};
use polycone_learn::SortByFloat;
use polycone_learn::stats::average;
use polycone_nn::PointKind;
use rayon::prelude::*;

const MAX_EXAMPLES: usize = 4;
/// Places are this share of the example's shorter side apart, and a tile has at most so many along it.
const SPACING: f64 = 0.4;
const MAX_PLACES_PER_SIDE: f64 = 64.0;
/// So many places are clicked side by side, before it is seen which of the others their objects cover.
const BATCH: usize = 8;
const MAX_BATCHES: usize = 200;
/// The search ends after so many batches in a row have given nothing new.
const PATIENCE: usize = 5;
/// An object is looked for within this many times the example's longer side from its click.
const REACH: f64 = 2.5;
/// Of two boxes of which one has more than this share inside the other, only the better is an object.
const SAME_OBJECT: f64 = 0.6;
/// An object is outlined again from a box with so many times its sides.
const SLACK: f64 = 1.05;
/// A box goes this share of the way from its outline's bounds to the margin that the example's box has.
const MARGIN_SHARE: f64 = 0.5;

/// The weights of a logistic regression for whether a mask is of the example's class. It was fitted on training photos
/// of cells, cars, fish, people and kangaroos.
const OF_QUALITY: f64 = 1.2;
const OF_STABILITY: f64 = 2.1;
const OF_COSINES: [f64; 2] = [3.3, 1.6];
const OF_SQUARED_LOG_SIDE: f64 = -1.8;
const INTERCEPT: f64 = -6.2;
/// A mask is offered from this logit.
const SURE_LOGIT: f64 = 0.1;
/// So many of those show that the photo is full of such objects. They make a further example, and a lower logit will do.
const MIN_SURE: usize = 5;
const MIN_LOGIT: f64 = -0.6;

/// What a mask is compared by.
struct Traits {
    look: Look,
    log_side: f64,
}

struct Finding {
    object: Candidate,
    traits: Traits,
}

fn weighted_cosines(a: &Look, b: &Look) -> f64 {
    a.cosines(b).iter().zip(OF_COSINES).map(|(cosine, weight)| cosine * weight).sum()
}

impl Traits {
    fn new(tiles: &Tiles, tile: Rect, object: &Candidate) -> Self {
        Self { look: tiles.look(tile, &Vec::from_iter(object.points())), log_side: object.area().ln() / 2.0 }
    }

    fn mean(all: &[&Self]) -> Option<Self> {
        let log_side = average(all.iter().map(|own| own.log_side))?;
        Some(Self { look: Look::mean(all.iter().map(|own| &own.look))?, log_side })
    }
}

impl Finding {
    /// By the example that it is most like.
    fn logit(&self, examples: &[Traits]) -> f64 {
        let likeness = |example: &Traits| {
            let squared = (self.traits.log_side - example.log_side).powi(2);
            weighted_cosines(&self.traits.look, &example.look) + OF_SQUARED_LOG_SIDE * squared
        };
        let own = INTERCEPT + OF_QUALITY * self.object.quality + OF_STABILITY * self.object.stability;
        own + examples.iter().map(likeness).fold(f64::NEG_INFINITY, f64::max)
    }
}

fn are_one(a: Rect, b: Rect) -> bool {
    a.containment(b) > SAME_OBJECT
}

/// One finding for each object, from this logit on, the most alike first.
fn distinct<'a>(findings: &'a [Finding], examples: &[Traits], min_logit: f64) -> Vec<&'a Finding> {
    let mut rated = Vec::from_iter(findings.iter().map(|own| (own, own.logit(examples))));
    rated.retain(|&(_, logit)| logit >= min_logit);
    rated.sort_falling(|&(_, logit)| logit);
    let bounds = |(own, _): &(&Finding, f64)| own.object.bounds;
    kept_by_nms(&rated, bounds, |a, b| are_one(bounds(a), bounds(b))).map(|&(own, _)| own).collect()
}

impl PromptedPhoto<'_> {
    /// The objects that look like one of the first `examples`, the most alike first. None lies on a box that is `taken`.
    pub fn look_alikes(&self, examples: &[Rect], taken: &[Rect]) -> Result<Vec<Shape>> {
        let examples = &examples[..examples.len().min(MAX_EXAMPLES)];
        let Some(&first) = examples.first() else { return Ok(Vec::new()) };
        let tile_at = |point: Point| self.tile(Rect::around(point, first.w, first.h));
        let places = self.places(first);
        let wanted = examples.iter().map(|example| example.centre()).chain(places.iter().copied()).map(tile_at);
        let tiles = Tiles::new(self, wanted, MAX_TILES)?;

        let mut traits = Vec::new();
        let mut margins = Vec::new();
        for &rect in examples {
            let tile = tile_at(rect.centre());
            if let Some(object) = self.boxed(tile, rect, &[])? {
                traits.push(Traits::new(&tiles, tile, &object));
                margins.push((rect.area() / object.bounds.area()).ln() / 2.0);
            }
        }
        let Some(margin) = average(margins) else { return Ok(Vec::new()) };
        let is_free = |&point: &Point| taken.iter().all(|rect| !is_in_middle(point, *rect));
        let places = places.into_iter().filter(|&point| tiles.has(tile_at(point)) && is_free(&point));
        let mut places = Vec::from_iter(places.map(|point| (point, tile_at(point))));
        places.sort_falling(|&(point, tile)| {
            let look = tiles.look(tile, &[point]);
            traits.iter().map(|example| weighted_cosines(&look, &example.look)).fold(f64::MIN, f64::max)
        });
        let reach = REACH * examples.iter().map(|own| own.w.max(own.h)).fold(0.0, f64::max);
        let mut findings = self.click_on(&places, &tiles, &traits, reach)?;
        findings.retain(|own| taken.iter().all(|&rect| !are_one(own.object.bounds, rect)));

        let sure = Vec::from_iter(distinct(&findings, &traits, SURE_LOGIT).into_iter().map(|own| &own.traits));
        let expansion = Traits::mean(&sure).filter(|_| sure.len() >= MIN_SURE);
        let min_logit = if expansion.is_some() { MIN_LOGIT } else { SURE_LOGIT };
        traits.extend(expansion);
        let factor = (MARGIN_SHARE * margin).exp();
        let finish = |finding: &&Finding| {
            // A box is a surer prompt than a click.
            let Rect { w, h, .. } = finding.object.bounds;
            let centre = finding.object.bounds.centre();
            let again = self.boxed(tile_at(centre), Rect::around(centre, SLACK * w, SLACK * h), &[])?;
            let object = again.as_ref().unwrap_or(&finding.object);
            let bounds = object.bounds;
            Ok(object.shape_with_box(Rect::around(bounds.centre(), factor * bounds.w, factor * bounds.h), self.size))
        };
        let shapes = distinct(&findings, &traits, min_logit).par_iter().map(finish).collect::<Result<Vec<_>>>()?;
        Ok(shapes.into_iter().flatten().collect())
    }

    /// A grid on the photo that misses no object like the `example`, from the nearest to that outwards.
    fn places(&self, example: Rect) -> Vec<Point> {
        let tile = self.tile(example);
        let spacing = (SPACING * example.shorter()).max(tile.w.max(tile.h) / MAX_PLACES_PER_SIDE);
        let [across, down] = self.size.map(|side| {
            let count = (side as f64 / spacing).ceil();
            Vec::from_iter((0..count as usize).map(|k| (k as f64 + 0.5) * side as f64 / count))
        });
        let mut places = Vec::from_iter(down.iter().flat_map(|&y| across.iter().map(move |&x| [x, y])));
        let [centre_x, centre_y] = example.centre();
        places.sort_rising(|&[x, y]| (x - centre_x).hypot(y - centre_y));
        places
    }

    /// The masks at these places, each of which comes with its tile. Those that an object already covers are skipped.
    fn click_on(
        &self,
        places: &[(Point, Rect)],
        tiles: &Tiles,
        examples: &[Traits],
        reach: f64,
    ) -> Result<Vec<Finding>> {
        let click = |&&(point, tile): &&(Point, Rect)| {
            let region = Rect::around(point, 2.0 * reach, 2.0 * reach).clipped(self.size);
            let decoded = self.decode(tile, region, &[(point, PointKind::Inside)])?;
            let masks = decoded.qualities().into_iter().enumerate();
            let objects = masks.filter_map(|(k, quality)| Candidate::new(&decoded.mask(k), quality, region, &[point]));
            let is_whole = |own: &Candidate| [region, tile].iter().all(|&frame| !own.is_cut_by(frame, self.size));
            let objects = objects.filter(|own| own.contains(point) && is_whole(own));
            Ok(Vec::from_iter(objects.map(|object| Finding { traits: Traits::new(tiles, tile, &object), object })))
        };
        let mut places = places.iter();
        let mut findings: Vec<Finding> = Vec::new();
        let mut objects: Vec<usize> = Vec::new();
        let mut last_fruitful = 0;
        for batch in 0..MAX_BATCHES {
            let is_new = |(point, _): &&(Point, Rect)| objects.iter().all(|&k| !findings[k].object.contains(*point));
            let clicks = Vec::from_iter(places.by_ref().filter(is_new).take(BATCH));
            if clicks.is_empty() || batch > last_fruitful + PATIENCE {
                break;
            }
            for finding in clicks.par_iter().map(click).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                let is_known = objects.iter().any(|&k| are_one(findings[k].object.bounds, finding.object.bounds));
                if !is_known && finding.logit(examples) >= MIN_LOGIT {
                    objects.push(findings.len());
                    last_fruitful = batch;
                }
                findings.push(finding);
            }
        }
        Ok(findings)
    }
}

/// Whether a point lies in the ellipse that fills a box.
fn is_in_middle([x, y]: Point, rect: Rect) -> bool {
    let [centre_x, centre_y] = rect.centre();
    ((x - centre_x) / rect.w).hypot((y - centre_y) / rect.h) < 0.5
}
