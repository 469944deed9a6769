//! From a detector's boxes to masks, and from those to tighter boxes.
//!
//! A box's mask comes from a small `head` on the detector's own cells, from SAM, or from both. Each class has a `rule`
//! for that, and for how far its boxes follow their masks. `train` learns them on held-out photos.

mod graph;
mod head;
mod head_training;
mod lazy_sam;
mod rule;
mod train;

pub(super) use graph::EXPORTED_SIDE;
pub use head::MaskHead;
pub(super) use lazy_sam::LazySam;
pub(crate) use rule::Trial;
pub use rule::{Mixture, Rule};
pub(super) use train::{Outlining, lacks_outlines};

use super::class::ClassFit;
use super::params::Search;
use crate::boxes::suppression::kept_by_nms;
use crate::features::CellGrid;
use crate::masks::Sam;
use crate::masks::patch::{Patch, SIDE};
use crate::{Detection, Image, Rect, Result};
use polycone_learn::{Monitor, SortByFloat, kernels};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Boxes of a class that overlap by more than this, once they have followed their masks, are on one object.
const SAME_OBJECT: f64 = 0.7;

/// What outlines a detector's objects.
#[derive(Clone, Default)]
pub struct Outliner {
    /// The network, if any rule gives it a share.
    pub sam: Option<Sam>,
    /// For each of the detector's engines, its head if any rule leaves that a share.
    pub heads: Vec<Option<MaskHead>>,
    /// By class. The boxes of a class without one are left alone.
    pub rules: BTreeMap<String, Rule>,
}

/// What one engine found in an image.
pub(super) struct Sighted {
    pub found: Vec<Detection>,
    /// Those of one pass, which lie on the whole image.
    pub cells: Option<CellGrid>,
}

/// The patch of this `mixture`; `None` if one that has a share in it is missing.
fn mixed(of_sam: Option<&Patch>, of_head: Option<&Patch>, Mixture { sam_share, shift }: Mixture) -> Option<Patch> {
    let region = of_sam.or(of_head)?.region;
    let mut logits = CellGrid { size: [SIDE; 2], channels: 1, values: vec![shift; SIDE * SIDE] };
    if sam_share > 0.0 {
        kernels::add(&of_sam?.logits.values, sam_share, &mut logits.values);
    }
    if sam_share < 1.0 {
        kernels::add(&of_head?.on(region).logits.values, 1.0 - sam_share, &mut logits.values);
    }
    Some(Patch { region, logits })
}

/// A box that has followed its patch.
fn followed(rule: &Rule, rect: Rect, patch: &Patch, size: [usize; 2]) -> Rect {
    if rule.follow == 0.0 {
        return rect;
    }
    rule.followed(rect, patch.bounds().unwrap_or(rect)).clipped(size).rounded()
}

impl Outliner {
    fn rule(&self, detection: &Detection) -> Option<&Rule> {
        self.rules.get(detection.nearest.as_ref().unwrap_or(&detection.label))
    }

    /// The IoU above which the weaker of two boxes that have moved is dropped, if any move. It is no less than the
    /// detector's own `overlap`.
    fn same_object(&self, overlap: f64) -> Option<f64> {
        self.rules.values().any(|rule| rule.follow > 0.0).then_some(overlap.max(SAME_OBJECT))
    }

    /// What each engine found, by falling score, with the boxes moved and, if they are wanted, with masks.
    pub(super) fn apply(
        &self,
        image: &Image,
        sighted: &[Sighted],
        wants_masks: bool,
        overlap: f64,
        monitor: Monitor<'_>,
    ) -> Result<Vec<Detection>> {
        let size = image.size();
        let whole = Rect::from([0, 0, size[0], size[1]].map(|pixels| pixels as f64));
        let finish = |&(engine, detection): &(usize, &Detection), of_sam: Option<Patch>| {
            let Some(rule) = self.rule(detection) else { return detection.clone() };
            let head = self.heads[engine]
                .as_ref()
                .zip(sighted[engine].cells.as_ref())
                .filter(|_| rule.mixture.sam_share < 1.0);
            let of_head = head.map(|(head, cells)| head.patch(image, cells, whole, detection.rect));
            let Some(patch) = mixed(of_sam.as_ref(), of_head.as_ref(), rule.mixture) else { return detection.clone() };
            let rect = followed(rule, detection.rect, &patch, size);
            Detection { rect, mask: wants_masks.then(|| patch.to_mask(rect, size)), ..detection.clone() }
        };
        let all =
            sighted.iter().enumerate().flat_map(|(engine, own)| own.found.iter().map(move |found| (engine, found)));
        let (for_sam, others): (Vec<_>, Vec<_>) =
            all.partition(|(_, detection)| self.rule(detection).is_some_and(|rule| rule.mixture.sam_share > 0.0));
        let mut found: Vec<Detection> = others.par_iter().map(|own| finish(own, None)).collect();
        if let Some(sam) = &self.sam {
            let rects = Vec::from_iter(for_sam.iter().map(|(_, detection)| detection.rect));
            found.extend(sam.with_patches(image, &rects, monitor, |k, patch| finish(&for_sam[k], Some(patch)))?);
        }
        found.sort_falling(|detection| detection.score);
        let Some(overlap) = self.same_object(overlap) else { return Ok(found) };
        let repeats =
            |kept: &Detection, weaker: &Detection| kept.label == weaker.label && kept.rect.iou(weaker.rect) > overlap;
        Ok(kept_by_nms(&found, |own| own.rect, repeats).cloned().collect())
    }

    /// Whether a stored one has what its rules need. Each engine comes with its classes and its kind.
    pub(super) fn fits(&self, engines: &[(Vec<&ClassFit>, Search)], wants_masks: bool) -> bool {
        let engine_fits = |((classes, search), head): (&(Vec<&ClassFit>, Search), &Option<MaskHead>)| {
            let is_served = |rule: &Rule| {
                (rule.mixture.sam_share == 0.0 || self.sam.is_some())
                    && (rule.mixture.sam_share == 1.0 || head.is_some())
            };
            let class_fits = |class: &&ClassFit| {
                self.rules.get(&class.name).map_or(!wants_masks, |rule| rule.is_whole() && is_served(rule))
            };
            head.iter().all(|head| *search == Search::OnePass && head.is_whole()) && classes.iter().all(class_fits)
        };
        self.heads.len() == engines.len() && engines.iter().zip(&self.heads).all(engine_fits)
    }
}
