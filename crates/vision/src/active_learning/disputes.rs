//! Likely errors in the labels, from what a detector finds in photos that it had not seen.
//!
//! As in confident learning (Northcutt and others, 2021), a disagreement counts only where the detector is usually right:
//! a box, if most of its class's boxes with such a score have a label; a miss, if it sees nearly all of that class.

use crate::boxes::suppression::SAME_PLACE;
use crate::metrics::scenes::Nearby;
use crate::{Detection, Object, Photo, Rect};
use polycone_learn::SortByFloat;
use serde::{Deserialize, Serialize};

/// A box that overlaps a label of its class by this much agrees with it.
const AGREEING_IOU: f64 = 0.4;
/// One that overlaps it by this much is on the same object, and by the next at least touches it.
const NEAR_IOU: f64 = 0.3;
const TOUCHING_IOU: f64 = 0.1;
/// Two labels of one class that overlap by more than this are of one object.
const SAME_LABEL_IOU: f64 = 0.9;
/// A box with more than this share inside another is a part of that.
const PART_SHARE: f64 = 0.8;
/// A box disputes the labels from this score, if this share of the boxes whose scores are within a window have a label.
const MIN_SCORE: f64 = 0.75;
const MIN_PRECISION: f64 = 0.5;
const SCORE_WINDOW: f64 = 1.0;
/// Few classes are confused by chance. So any score above 0 will do, if the label's own class scores this much lower.
const MIN_LEAD: f64 = 2.0;
/// An object is seen from this score and this IoU. One that is not is disputed if this share of its class's are.
const SEEN_SCORE: f64 = -3.0;
const SEEN_IOU: f64 = 0.2;
const MIN_RECALL: f64 = 0.75;
/// A detector that frames so many labels at no such score, and this share of all, cannot tell where one belongs.
const MANY_UNFRAMED: usize = 25;
const MAX_UNFRAMED_SHARE: f64 = 0.35;
/// The detector misses far more objects than it makes up, so a miss says less.
const WEIGHT_OF_MISS: f64 = 0.75;
/// A class's own cases count beside so many that are like those of all classes together.
const PRIOR_CASES: f64 = 10.0;

/// How the model and the labels disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DisputeKind {
    /// It sees an object that has no box.
    #[strum(to_string = "no label")]
    Unlabelled,
    /// It gives an object another class.
    #[strum(to_string = "wrong class")]
    Mislabelled,
    /// It frames an object differently.
    #[strum(to_string = "misplaced")]
    Misplaced,
    /// A box is a copy of another.
    #[strum(to_string = "labelled twice")]
    Repeated,
    /// It sees nothing in a box.
    #[strum(to_string = "nothing there")]
    Unseen,
}

/// A place where the model and the labels disagree.
pub struct Dispute {
    /// The photo's position.
    pub photo: usize,
    /// How they disagree.
    pub kind: DisputeKind,
    /// The label.
    pub labelled: Option<Object>,
    /// What the model sees.
    pub found: Option<Detection>,
    /// From 0 to 1: how often the model is right in such a case.
    pub confidence: f64,
}

impl Dispute {
    /// What takes the label's place, or is added, if the model is right.
    pub fn mended(&self) -> Option<Object> {
        let found = self.found.as_ref()?;
        let label = Some(found.label.clone());
        match self.labelled.clone().filter(|_| self.kind == DisputeKind::Mislabelled) {
            Some(labelled) => Some(Object { label, ..labelled }),
            None => Some(Object::new(label, found.rect)),
        }
    }

    /// The class that it is about, and where it is. Those are the label's if there is one.
    pub fn subject(&self) -> Option<(&str, Rect)> {
        let of_label = self.labelled.as_ref().map(|object| (object.class(), object.rect));
        of_label.or(self.found.as_ref().map(|found| (found.label.as_str(), found.rect)))
    }
}

/// One photo's labels, and what was found in it.
struct Scene<'a> {
    photo: &'a Photo,
    found: &'a [Detection],
    labels: Nearby<'a>,
    /// For each label, the best score of its class on it.
    scores: Vec<f64>,
    /// For each label, whether anything of its class is seen near it.
    is_seen: Vec<bool>,
}

impl<'a> Scene<'a> {
    fn new(photo: &'a Photo, found: &'a [Detection]) -> Self {
        let objects = &photo.objects;
        let labels = Nearby::new(objects, (0..objects.len()).filter(|&k| !objects[k].ignore));
        let mut scores = vec![f64::NEG_INFINITY; objects.len()];
        let mut is_seen = vec![false; objects.len()];
        for own in found.iter().filter(|own| own.score >= SEEN_SCORE) {
            for (k, iou) in labels.overlapping(own.rect, SEEN_IOU).filter(|&(k, _)| objects[k].class() == own.label) {
                is_seen[k] = true;
                scores[k] = if iou >= SAME_PLACE { scores[k].max(own.score) } else { scores[k] };
            }
        }
        Self { photo, found, labels, scores, is_seen }
    }

    /// The labels of a box's class that overlap it by `least` or more, each with its IoU.
    fn of_class(&self, found: &Detection, least: f64) -> impl Iterator<Item = (usize, f64)> {
        self.labels.overlapping(found.rect, least).filter(|&(k, _)| self.photo.objects[k].class() == found.label)
    }

    /// The boxes above the threshold that the labels can judge, each with whether a label agrees with it.
    fn judged(&self) -> impl Iterator<Item = (&'a Detection, bool)> {
        let is_hidden = |own: &Detection| self.photo.objects.iter().any(|object| object.hides(own.rect));
        let judged =
            self.found.iter().filter(move |own| own.score >= 0.0 && self.photo.labels(&own.label) && !is_hidden(own));
        judged.map(|own| (own, self.of_class(own, AGREEING_IOU).next().is_some()))
    }

    /// What a box that no label agrees with says of the labels, and the position of the one that it is about.
    fn objection(&self, found: &Detection, precision: f64, classes: &[String]) -> Option<(DisputeKind, Option<usize>)> {
        let objects = &self.photo.objects;
        if let Some((k, _)) = self.labels.overlapping(found.rect, SAME_PLACE).max_by(|a, b| a.1.total_cmp(&b.1)) {
            let leads = self.scores[k] < (found.score - MIN_LEAD).min(0.0) && is_among(&objects[k], classes);
            return (leads && precision >= MIN_PRECISION).then_some((DisputeKind::Mislabelled, Some(k)));
        }
        if found.score < MIN_SCORE || precision < MIN_PRECISION {
            return None;
        }
        let unfound = self.of_class(found, TOUCHING_IOU).filter(|&(k, _)| self.scores[k] < 0.0);
        if let Some((k, _)) = unfound.max_by(|a, b| a.1.total_cmp(&b.1)) {
            return Some((DisputeKind::Misplaced, Some(k)));
        }
        let is_part = objects.iter().any(|object| object.class() == found.label && is_part(found.rect, object.rect));
        (!is_part && self.of_class(found, NEAR_IOU).next().is_none()).then_some((DisputeKind::Unlabelled, None))
    }

    fn is_repeated(&self, position: usize) -> bool {
        let object = &self.photo.objects[position];
        let mut copies = self.labels.overlapping(object.rect, SAME_LABEL_IOU);
        copies.any(|(k, _)| k < position && self.photo.objects[k].class() == object.class())
    }

    /// An object inside a box of its class may be one of a crowd that was found as one.
    fn is_unseen(&self, position: usize) -> bool {
        let object = &self.photo.objects[position];
        let holds = |own: &Detection| own.score >= 0.0 && own.label == object.class() && is_part(object.rect, own.rect);
        !self.is_seen[position] && !self.found.iter().any(holds)
    }
}

fn is_part(part: Rect, whole: Rect) -> bool {
    part.shared(whole) > PART_SHARE * part.area()
}

fn is_among(object: &Object, classes: &[String]) -> bool {
    classes.iter().any(|class| class == object.class())
}

/// The share of one `class`'s cases that went well, drawn towards that of all.
fn pooled_share<'a>(cases: impl Iterator<Item = (&'a str, bool)>, class: &str) -> f64 {
    let [mut own, mut all] = [[0.0; 2]; 2];
    for (name, went_well) in cases {
        all[usize::from(went_well)] += 1.0;
        own[usize::from(went_well)] += f64::from(name == class);
    }
    let of_all = (all[1] + 1.0) / (all[0] + all[1] + 1.0);
    // The case in question is one of those that did not, and says nothing of the model.
    ((own[1] + PRIOR_CASES * of_all) / (own[0] + own[1] - 1.0 + PRIOR_CASES)).min(1.0)
}

/// The disputes between the labels of `photos` and what was `found` in each, by falling score, of these `classes`. The
/// most confident come first.
pub fn find(photos: &[Photo], found: &[Vec<Detection>], classes: &[String]) -> Vec<Dispute> {
    let scenes = Vec::from_iter(photos.iter().zip(found).map(|(photo, found)| Scene::new(photo, found)));
    let mut judged = Vec::from_iter(scenes.iter().flat_map(Scene::judged));
    judged.sort_rising(|(own, _)| own.score);
    let precision = |found: &Detection| {
        let [first, last] = [-SCORE_WINDOW, SCORE_WINDOW]
            .map(|offset| judged.partition_point(|(own, _)| own.score <= found.score + offset));
        pooled_share(judged[first..last].iter().map(|&(own, agrees)| (own.label.as_str(), agrees)), &found.label)
    };
    let learned = || {
        let labels =
            scenes.iter().flat_map(|scene| scene.photo.objects.iter().enumerate().map(move |own| (scene, own)));
        labels.filter(|(_, (_, object))| !object.ignore && is_among(object, classes))
    };
    let unframed = learned().filter(|(scene, (k, _))| scene.scores[*k] < SEEN_SCORE).count();
    let frames_well = unframed < MANY_UNFRAMED || unframed as f64 <= MAX_UNFRAMED_SHARE * learned().count() as f64;
    let recall =
        |class: &String| pooled_share(learned().map(|(scene, (k, object))| (object.class(), scene.is_seen[k])), class);
    let recalls = Vec::from_iter(classes.iter().map(recall));

    let mut disputes = Vec::new();
    for (photo, scene) in scenes.iter().enumerate() {
        let objects = &scene.photo.objects;
        let mut raised: Vec<(DisputeKind, Option<usize>, Option<&Detection>, f64)> = Vec::new();
        for (found, _) in scene.judged().filter(|&(_, agrees)| !agrees) {
            let confidence = precision(found);
            let Some((kind, label)) = scene.objection(found, confidence, classes) else { continue };
            let is_on_it = |other: &Detection| other.rect.iou(found.rect) > NEAR_IOU;
            if !raised.iter().any(|own| label.is_some() && own.1 == label || own.2.is_some_and(is_on_it)) {
                raised.push((kind, label, Some(found), confidence));
            }
        }
        for k in (0..objects.len()).filter(|&k| !objects[k].ignore) {
            let recall = classes.iter().position(|class| class == objects[k].class()).map_or(0.0, |own| recalls[own]);
            if scene.is_repeated(k) {
                raised.push((DisputeKind::Repeated, Some(k), None, 1.0));
            } else if recall >= MIN_RECALL && scene.is_unseen(k) && raised.iter().all(|own| own.1 != Some(k)) {
                raised.push((DisputeKind::Unseen, Some(k), None, WEIGHT_OF_MISS * recall));
            }
        }
        disputes.extend(raised.into_iter().map(|(kind, label, found, confidence)| Dispute {
            photo,
            kind,
            labelled: label.map(|k| objects[k].clone()),
            found: found.cloned(),
            confidence,
        }));
    }
    disputes.retain(|own| frames_well || !matches!(own.kind, DisputeKind::Misplaced | DisputeKind::Unseen));
    disputes.sort_falling(|dispute| dispute.confidence);
    disputes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square(x: f64) -> Rect {
        [x, 0.0, 40.0, 40.0].into()
    }

    fn object(class: &str, x: f64) -> Object {
        Object::new(Some(class.into()), square(x))
    }

    /// Twenty photos of a cat and a dog, whose labels `spoil` may change. Both are found in the first so many.
    fn disputes(found_in: usize, spoil: impl Fn(&mut [Photo])) -> Vec<Dispute> {
        let mut photos = vec![Photo::new("", [640, 480], vec![object("cat", 0.0), object("dog", 100.0)]); 20];
        spoil(&mut photos);
        let found = |photo: usize| {
            let offset = if photo < found_in { 0.0 } else { 300.0 };
            vec![Detection::new("cat", square(offset), 3.0), Detection::new("dog", square(offset + 100.0), 2.5)]
        };
        find(&photos, &Vec::from_iter((0..20).map(found)), &["cat".into(), "dog".into()])
    }

    #[test]
    fn each_kind_of_error_is_one_dispute_whose_mend_undoes_it() {
        let mut found = disputes(20, |photos| {
            photos[0].objects.remove(0);
            photos[1].objects[0].label = Some("dog".into());
            photos[2].objects[0].rect = square(25.0);
            photos[3].objects.push(object("cat", 0.5));
            photos[4].objects.push(object("cat", 200.0));
            photos[5].objects[0].ignore = true;
        });
        found.sort_by_key(|dispute| dispute.photo);
        let cat = Some(object("cat", 0.0));
        let expected = [
            (DisputeKind::Unlabelled, cat.clone()),
            (DisputeKind::Mislabelled, cat.clone()),
            (DisputeKind::Misplaced, cat),
            (DisputeKind::Repeated, None),
            (DisputeKind::Unseen, None),
        ];
        assert_eq!(Vec::from_iter(found.iter().map(|dispute| (dispute.kind, dispute.mended()))), expected);
    }

    #[test]
    fn a_model_that_is_often_wrong_disputes_nothing() {
        assert_eq!([20, 19, 8].map(|found_in| disputes(found_in, |_| {}).len()), [0, 4, 0]);
    }
}
