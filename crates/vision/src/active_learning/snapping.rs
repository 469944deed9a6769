//! From the detector's boxes to outlines, and from those to boxes as tight as the user draws them.

use super::held_out::HeldOut;
use crate::boxes::suppression::SAME_PLACE;
use crate::detect::outlining::{Mixture, Rule, Trial, merit};
use crate::masks::Outline;
use crate::prompting::{PromptedPhoto, Shape};
use crate::{Detection, Object, Rect, Result};
use polycone_learn::Monitor;
use polycone_learn::rows::thin;
use polycone_learn::stats::average;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};

/// A round outlines objects in at most so many photos that it has not yet looked at, and so many in each.
const NEW_PHOTOS_PER_ROUND: usize = 12;
const TRIALS_PER_PHOTO: usize = 12;
/// With fewer trials, a box goes most of the way to its outline's bounds.
const MIN_TRIALS: usize = 5;
const USUAL: Rule =
    Rule { mixture: Mixture { sam_share: 1.0, shift: 0.0 }, margins: [0.0; 2], reach: 0.3, follow: 0.75 };
/// A class's boxes may be drawn towards their usual size by one of these shares, if it has so many trials and that adds
/// this share of COCO's IoUs to those that they pass.
const PULLS: [f64; 3] = [0.3, 0.6, 0.9];
const MIN_TRIALS_FOR_SIZE: usize = 10;
const MIN_GAIN: f64 = 0.02;

/// Learns a [`Snapping`] after each round.
#[derive(Default)]
pub struct Snapper {
    /// By a photo's key and a label's box, the bounds of what SAM saw in the first held-out box on that object. They
    /// change little from round to round.
    bounds: HashMap<u64, HashMap<[u64; 4], Option<Rect>>>,
}

/// For each class, how a box follows its outline.
#[derive(Default)]
pub struct Snapping(BTreeMap<String, Placement>);

#[derive(Clone, Copy)]
struct Placement {
    rule: Rule,
    /// The usual width and height, and the share of the way to those that a box goes, about its outline's centre. People
    /// give small objects boxes of about one size, whatever their outlines.
    usual: Option<([f64; 2], f64)>,
}

impl Placement {
    /// From a class's `own` trials, and those of `all`.
    fn fit(own: &[Trial], all: &[Trial]) -> Self {
        let plain = Self { rule: Rule::fit(USUAL.mixture, own, all), usual: None };
        if own.len() < MIN_TRIALS_FOR_SIZE {
            return plain;
        }
        let sides: [fn(Rect) -> f64; 2] = [|rect| rect.w, |rect| rect.h];
        let size =
            sides.map(|side| average(own.iter().map(|trial| side(trial.labelled).ln())).unwrap_or_default().exp());
        let quality = |placement: &Self| {
            let of_trial = |trial: &Trial| merit(placement.place(trial.found, trial.bounds).iou(trial.labelled));
            average(own.iter().map(of_trial)).unwrap_or_default()
        };
        let pulled = PULLS.map(|pull| Self { usual: Some((size, pull)), ..plain });
        let best = pulled.into_iter().max_by(|a, b| quality(a).total_cmp(&quality(b)));
        best.filter(|best| quality(best) >= quality(&plain) + MIN_GAIN).unwrap_or(plain)
    }

    fn place(&self, found: Rect, bounds: Rect) -> Rect {
        let rect = self.rule.followed(found, bounds);
        let Some(([w, h], pull)) = self.usual else { return rect };
        Rect::around(bounds.centre(), rect.w * (w / rect.w).powf(pull), rect.h * (h / rect.h).powf(pull))
    }
}

/// Each object that was found, with the best box on it.
fn found_objects<'a>(objects: &'a [Object], found: &[Detection]) -> Vec<(&'a Object, Rect)> {
    let with_box = |object: &'a Object| {
        let is_on_it = |own: &&Detection| own.label == object.class() && own.rect.iou(object.rect) > SAME_PLACE;
        Some((object, found.iter().find(is_on_it)?.rect))
    };
    objects.iter().filter(|object| !object.ignore).filter_map(with_box).collect()
}

impl Snapper {
    /// `photos` are those that were held out, in order.
    pub fn learn(
        &mut self,
        held_out: &HeldOut,
        photos: &[PromptedPhoto<'_>],
        monitor: Monitor<'_>,
    ) -> Result<Snapping> {
        let pairs = |k: usize| found_objects(&held_out.photos[k].objects, &held_out.found[k]);
        let is_new = |&k: &usize| !self.bounds.contains_key(&photos[k].key) && !pairs(k).is_empty();
        let new = Vec::from_iter((0..photos.len()).filter(is_new));
        let of_photo = |&&k: &&usize| {
            monitor.check()?;
            let pairs = pairs(k);
            let (labels, rects): (Vec<_>, Vec<_>) =
                thin(&pairs, TRIALS_PER_PHOTO).map(|(object, found)| (object.rect.to_bits(), *found)).unzip();
            Ok((photos[k].key, labels.into_iter().zip(photos[k].bounds(&rects)?).collect()))
        };
        let chosen = Vec::from_iter(thin(&new, NEW_PHOTOS_PER_ROUND));
        self.bounds.extend(chosen.par_iter().map(of_photo).collect::<Result<Vec<_>>>()?);

        let mut trials = Vec::new();
        for (k, known) in photos.iter().enumerate().filter_map(|(k, photo)| Some((k, self.bounds.get(&photo.key)?))) {
            for (object, found) in pairs(k) {
                let trial =
                    |bounds: &Option<Rect>| Trial { found, bounds: bounds.unwrap_or(found), labelled: object.rect };
                trials.extend(known.get(&object.rect.to_bits()).map(|bounds| (object.class(), trial(bounds))));
            }
        }
        let all = Vec::from_iter(trials.iter().map(|&(_, trial)| trial));
        let rule = |class: &String| {
            let own = trials.iter().filter(|(name, _)| name == class).map(|&(_, trial)| trial);
            (class.clone(), Placement::fit(&Vec::from_iter(own), &all))
        };
        Ok(Snapping(held_out.classes.iter().filter(|_| all.len() >= MIN_TRIALS).map(rule).collect()))
    }
}

impl Snapping {
    /// What was `found` in a photo, outlined.
    pub fn apply(&self, photo: &PromptedPhoto<'_>, found: &[&Detection]) -> Result<Vec<Object>> {
        let rects = Vec::from_iter(found.iter().map(|own| own.rect));
        let place = |k: usize, bounds: Rect| {
            self.0.get(&found[k].label).unwrap_or(&Placement { rule: USUAL, usual: None }).place(rects[k], bounds)
        };
        let as_object = |(shape, own): (Option<Shape>, &&Detection)| {
            let object = Object::new(Some(own.label.clone()), shape.as_ref().map_or(own.rect, |shape| shape.rect));
            object.outlined(shape.map(|shape| Outline::Polygons(shape.polygons)))
        };
        Ok(photo.placed(&rects, place)?.into_iter().zip(found).map(as_object).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_take_a_usual_size_only_where_the_labels_have_one() {
        let overlap = |labelled_side: fn(f64) -> f64| {
            let square = |centre: f64, side: f64| Rect::around([centre; 2], side, side);
            let trial = |side: f64| Trial {
                found: square(104.0, 1.2 * side),
                bounds: square(100.0, side),
                labelled: square(100.0, labelled_side(side)),
            };
            let trials = Vec::from_iter((15..45).map(f64::from).map(trial));
            let Trial { found, bounds, labelled } = trial(18.0);
            Placement::fit(&trials, &trials).place(found, bounds).iou(labelled)
        };
        assert!(overlap(|_| 40.0) > 0.85 && overlap(|side| side) > 0.9);
    }
}
