//! From the detector's boxes to outlines, and from those to boxes as tight as the user draws them.

use super::held_out::HeldOut;
use crate::boxes::suppression::SAME_PLACE;
use crate::detect::outlining::{Mixture, Rule, Trial};
use crate::masks::Outline;
use crate::prompting::{PromptedPhoto, Shape};
use crate::{Detection, Object, Rect, Result};
use polycone_learn::Monitor;
use polycone_learn::rows::thin;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};

/// A round outlines objects in at most so many photos that it has not yet looked at, and so many in each.
const NEW_PHOTOS_PER_ROUND: usize = 12;
const TRIALS_PER_PHOTO: usize = 12;
/// With fewer trials, a box goes most of the way to its outline's bounds.
const MIN_TRIALS: usize = 5;
const USUAL: Rule =
    Rule { mixture: Mixture { sam_share: 1.0, shift: 0.0 }, margins: [0.0; 2], reach: 0.3, follow: 0.75 };

/// Learns a [`Snapping`] after each round.
#[derive(Default)]
pub struct Snapper {
    /// By a photo's key and a label's box, the bounds of what SAM saw in the first held-out box on that object. They
    /// change little from round to round.
    bounds: HashMap<u64, HashMap<[u64; 4], Option<Rect>>>,
}

/// For each class, how far a box follows its outline.
#[derive(Default)]
pub struct Snapping(BTreeMap<String, Rule>);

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
        let scenes = held_out.photos.iter().zip(&held_out.found);
        let pairs = Vec::from_iter(scenes.map(|(photo, found)| found_objects(&photo.objects, found)));
        let is_new = |&k: &usize| !self.bounds.contains_key(&photos[k].key) && !pairs[k].is_empty();
        let new = Vec::from_iter((0..photos.len()).filter(is_new));
        let of_photo = |&&k: &&usize| {
            monitor.check()?;
            let (labels, rects): (Vec<_>, Vec<_>) =
                thin(&pairs[k], TRIALS_PER_PHOTO).map(|(object, found)| (object.rect.to_bits(), *found)).unzip();
            Ok((photos[k].key, labels.into_iter().zip(photos[k].bounds(&rects)?).collect()))
        };
        let chosen = Vec::from_iter(thin(&new, NEW_PHOTOS_PER_ROUND));
        self.bounds.extend(chosen.par_iter().map(of_photo).collect::<Result<Vec<_>>>()?);

        let mut trials = Vec::new();
        for (k, known) in photos.iter().enumerate().filter_map(|(k, photo)| Some((k, self.bounds.get(&photo.key)?))) {
            for &(object, found) in &pairs[k] {
                let trial =
                    |bounds: &Option<Rect>| Trial { found, bounds: bounds.unwrap_or(found), labelled: object.rect };
                trials.extend(known.get(&object.rect.to_bits()).map(|bounds| (object.class(), trial(bounds))));
            }
        }
        let all = Vec::from_iter(trials.iter().map(|&(_, trial)| trial));
        let rule = |class: &String| {
            let own = trials.iter().filter(|(name, _)| name == class).map(|&(_, trial)| trial);
            (class.clone(), Rule::fit(USUAL.mixture, &Vec::from_iter(own), &all))
        };
        Ok(Snapping(held_out.classes.iter().filter(|_| all.len() >= MIN_TRIALS).map(rule).collect()))
    }
}

impl Snapping {
    /// What was `found` in a photo, outlined.
    pub fn apply(&self, photo: &PromptedPhoto<'_>, found: &[&Detection]) -> Result<Vec<Object>> {
        let rects = Vec::from_iter(found.iter().map(|own| own.rect));
        let place = |k: usize, bounds: Rect| self.0.get(&found[k].label).unwrap_or(&USUAL).followed(rects[k], bounds);
        let as_object = |(shape, own): (Option<Shape>, &&Detection)| {
            let object = Object::new(Some(own.label.clone()), shape.as_ref().map_or(own.rect, |shape| shape.rect));
            object.outlined(shape.map(|shape| Outline::Polygons(shape.polygons)))
        };
        Ok(photo.placed(&rects, place)?.into_iter().zip(found).map(as_object).collect())
    }
}
