//! The outlines that clicks or a rough box may mean, the likeliest first.
//!
//! One click is ambiguous: it may mean a sleeve, a coat, a person or a crowd. SAM gives a mask for each, and its own
//! favourite is often not the one that the class means. So they are ranked by how like the class's labelled objects they
//! are, and by what the detector sees there.

use super::candidate::{Candidate, Shape};
use super::photo::PromptedPhoto;
use crate::masks::sam::{PromptPoint, box_prompt};
use crate::masks::{Point, patch};
use crate::{Detection, Rect, Result};
use polycone_learn::SortByFloat;
use polycone_learn::stats::{average, plain_quantile};
use polycone_nn::PointKind;

/// Someone who has zoomed in is after objects with about this share of what they see.
const SHARE_OF_VIEW: f64 = 0.1;
/// Two outlines whose boxes overlap by more than this, and whose areas do too, are one choice.
const SAME_CHOICE: f64 = 0.93;
/// The bandwidths of the density of a class's boxes, in the logarithms of their sides and of their aspect ratios.
const SIDE_BANDWIDTH: f64 = 0.3;
const ASPECT_BANDWIDTH: f64 = 0.25;
/// What that density is at least, beside its peak of 1.
const MIN_DENSITY: f64 = 0.003;
/// Scores above this say no more about which object is meant.
const SURE_SCORE: f64 = 2.0;
/// The log-odds that a box gains when the click is at its centre, and not at its side.
const OFF_CENTRE_ODDS: f64 = 2.0;
/// What counts in a mask's rank, beside its expected IoU and its stability. After one click, SAM's second mask is that of
/// a whole object and its third that of a part. After several, its first is the one that it was trained to give.
const FOR_MASK: [[f64; 4]; 2] = [[0.0, 0.5, -0.6, 0.0], [0.5, 0.3, -0.3, 0.0]];
const FOR_DETECTION: f64 = 1.0;
const FOR_LIKENESS: f64 = 0.2;
const AGAINST_VIOLATION: f64 = 1.5;
/// A mask of more than this share of the photo is often the background.
const USUAL_MAX_SHARE: f64 = 0.3;
const AGAINST_EXCESS: f64 = 0.5;

/// What the user has said of one object.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// A rough box round it.
    pub rect: Option<Rect>,
    /// Points on it.
    pub inside: Vec<Point>,
    /// Points that are not on it.
    pub outside: Vec<Point>,
    /// The part of the photo that the user has zoomed in on.
    pub view: Option<Rect>,
}

/// What is known of the class that is being labelled.
#[derive(Default)]
pub struct Expectation {
    /// The width and the height of each labelled object, in shares of the root of its photo's area.
    pub sizes: Vec<[f64; 2]>,
    /// What the detector finds of it in this photo, at any score.
    pub found: Vec<Detection>,
}

impl Expectation {
    /// An object's entry in [`sizes`](Self::sizes).
    pub fn relative_size(rect: Rect, photo: [usize; 2]) -> [f64; 2] {
        [rect.w, rect.h].map(|side| side / (photo[0] as f64 * photo[1] as f64).sqrt())
    }

    /// The longer side of a usual object, in a photo of `size`.
    fn usual_side(&self, size: [usize; 2]) -> Option<f64> {
        let median = || plain_quantile(self.sizes.iter().map(|&[w, h]| w.max(h) as f32), 0.5);
        (!self.sizes.is_empty()).then(|| f64::from(median()) * (size[0] as f64 * size[1] as f64).sqrt())
    }

    /// The logarithm of a kernel density estimate of the labelled boxes' sides and aspect ratios.
    fn likeness(&self, rect: Rect, size: [usize; 2]) -> Option<f64> {
        let [w, h] = Self::relative_size(rect, size);
        let kernel = |&[other_w, other_h]: &[f64; 2]| {
            let side = (w * h / (other_w * other_h)).ln() / 2.0 / SIDE_BANDWIDTH;
            let aspect = (w / h * other_h / other_w).ln() / ASPECT_BANDWIDTH;
            (-(side * side + aspect * aspect) / 2.0).exp()
        };
        average(self.sizes.iter().map(kernel)).map(|density| (density + MIN_DENSITY).ln())
    }

    /// The box that a click most likely means, and the log-odds of that: a high-scoring one, with the click near its
    /// middle.
    fn under(&self, [x, y]: Point) -> Option<(Rect, f64)> {
        let with_odds = |&Detection { rect, score, .. }: &Detection| {
            let [centre_x, centre_y] = rect.centre();
            let [across, down] = [(x - centre_x) / rect.w, (y - centre_y) / rect.h].map(|share| 2.0 * share);
            let odds = score.min(SURE_SCORE) + OFF_CENTRE_ODDS * (1.0 - across * across - down * down);
            (across.abs() < 1.0 && down.abs() < 1.0).then_some((rect, odds))
        };
        self.found.iter().filter_map(with_odds).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl Prompt {
    fn clicks(&self) -> impl Iterator<Item = PromptPoint> {
        let inside = self.inside.iter().map(|&point| (point, PointKind::Inside));
        inside.chain(self.outside.iter().map(|&point| (point, PointKind::Outside)))
    }

    /// The number of its clicks that a mask goes against.
    fn violations(&self, candidate: &Candidate) -> usize {
        let missed = self.inside.iter().filter(|&&point| !candidate.contains(point)).count();
        missed + self.outside.iter().filter(|&&point| candidate.contains(point)).count()
    }
}

fn holds(Rect { x, y, w, h }: Rect, point: Point) -> bool {
    (x..=x + w).contains(&point[0]) && (y..=y + h).contains(&point[1])
}

fn are_alike(a: &Candidate, b: &Candidate) -> bool {
    a.bounds.iou(b.bounds) > SAME_CHOICE && a.area().min(b.area()) > SAME_CHOICE * a.area().max(b.area())
}

impl PromptedPhoto<'_> {
    /// The outlines that a prompt may mean, the likeliest first.
    pub fn outlines(&self, prompt: &Prompt, expected: &Expectation) -> Result<Vec<Shape>> {
        let ranked = match prompt.rect {
            Some(rect) if prompt.inside.iter().all(|&point| holds(rect, point)) => self.in_box(prompt, rect)?,
            // SAM keeps to a box whatever is clicked outside it. So a click on its object stands in for the box.
            Some(rect) => {
                let anchor = self.boxed(self.tile(rect), rect, &[])?.and_then(|object| object.middle());
                let inside = Vec::from_iter(anchor.into_iter().chain(prompt.inside.iter().copied()));
                self.at_own_scale(&Prompt { rect: None, inside, ..prompt.clone() }, expected)?
            }
            None => self.at_own_scale(prompt, expected)?,
        };
        let is_new = |&(k, own): &(usize, &Candidate)| !ranked[..k].iter().any(|better| are_alike(better, own));
        Ok(ranked.iter().enumerate().filter(is_new).filter_map(|(_, own)| own.shape()).collect())
    }

    fn in_box(&self, prompt: &Prompt, rect: Rect) -> Result<Vec<Candidate>> {
        let region = patch::region(rect, self.size);
        let points = Vec::from_iter(box_prompt(rect).into_iter().chain(prompt.clicks()));
        let decoded = self.decode(self.tile(rect), region, &points)?;
        let masks = decoded.qualities().into_iter().enumerate().map(|(k, quality)| (decoded.mask(k), quality));
        let all = std::iter::once((decoded.blended(), 1.0)).chain(masks);
        let mut candidates =
            Vec::from_iter(all.filter_map(|(patch, quality)| Candidate::new(&patch, quality, region, &prompt.inside)));
        candidates.sort_falling(|own| own.quality - prompt.violations(own) as f64);
        Ok(candidates)
    }

    /// Starts at the scale that is expected, and looks again if the object turns out to be tiny there, or to be cut off.
    fn at_own_scale(&self, prompt: &Prompt, expected: &Expectation) -> Result<Vec<Candidate>> {
        let Some(extent) = Rect::bounding(prompt.clicks().map(|(point, _)| point)) else { return Ok(Vec::new()) };
        let in_view = prompt.view.map(|view| SHARE_OF_VIEW * view.w.max(view.h));
        let side = expected.usual_side(self.size).into_iter().chain(in_view).fold(f64::INFINITY, f64::min);
        let guess = Rect::around(extent.centre(), side.max(extent.w), side.max(extent.h));
        let tile = if side.is_finite() { self.tile(guess) } else { self.whole() };
        let ranked = self.in_tile(prompt, expected, tile)?;
        let better_tile = match ranked.first() {
            Some(best) if best.is_cut_by(tile, self.size) => self.whole(),
            Some(best) if Self::is_tiny(best.bounds, tile) => self.tile(best.bounds),
            _ => tile,
        };
        if better_tile == tile { Ok(ranked) } else { self.in_tile(prompt, expected, better_tile) }
    }

    fn in_tile(&self, prompt: &Prompt, expected: &Expectation, tile: Rect) -> Result<Vec<Candidate>> {
        let clicks = Vec::from_iter(prompt.clicks());
        let decoded = self.decode(tile, tile, &clicks)?;
        // Each mask, with what it has in its favour from the start.
        let mut candidates = Vec::new();
        for (position, quality) in decoded.qualities().into_iter().enumerate() {
            let object = Candidate::new(&decoded.mask(position), quality, tile, &prompt.inside);
            candidates.extend(object.map(|object| (object, FOR_MASK[usize::from(clicks.len() > 1)][position])));
        }
        if let Some((found, odds)) = prompt.inside.first().and_then(|&click| expected.under(click)) {
            let object = self.boxed(tile, found, &clicks)?;
            candidates.extend(object.map(|object| (object, FOR_DETECTION / (1.0 + (-odds).exp()))));
        }
        candidates.sort_falling(|(own, head_start)| {
            let likeness = expected.likeness(own.bounds, self.size).unwrap_or_default();
            let excess = (own.area() / self.whole().area() - USUAL_MAX_SHARE).max(0.0);
            let merit = own.quality + own.stability + head_start + FOR_LIKENESS * likeness;
            merit - AGAINST_EXCESS * excess - AGAINST_VIOLATION * prompt.violations(own) as f64
        });
        Ok(candidates.into_iter().map(|(candidate, _)| candidate).collect())
    }
}
