//! The model of one round of learning, and what it says of photos and of their labels.

use super::facts::{Dispute, DisputeKind, LabelledBox};
use super::photos::{Photos, reduced};
use crate::vision::{DetectOptions, Detection, Detector, Image, ImageSource, Photo, Rect, Search};
use crate::{Monitor, Result};
use polycone_io::annotations::own::Record;
use polycone_learn::rows::thin;
use polycone_learn::stats::{self, plain_quantile};
use polycone_vision::detect::quick::{QuickTrainer, TrainingRound};
use polycone_vision::metrics::mistakes::{Cause, Diagnosis, Doubt, Mistake};
use std::sync::Arc;

/// The model works on copies of the photos that have at most so many pixels.
const NETWORK_PIXELS: f64 = 1.2e6;
const TEMPLATE_PIXELS: f64 = 0.32e6;
/// Templates cannot learn from more photos in their time.
const MAX_TEMPLATE_PHOTOS: usize = 60;
/// A wrong suggestion costs as much as a right one saves, and a loose one saves nothing, so even odds are not enough.
const MIN_SUGGESTED: f64 = 0.5;
/// A photo would teach as much as so many of its most doubtful boxes of each class do.
const DOUBTFUL_BOXES: usize = 3;
/// A labelled object that the model gives no score at all is disputed as much as one with this.
const NO_SCORE: f64 = -4.0;
/// The model misses far more objects than it makes up, so a miss says less.
const WEIGHT_OF_MISS: f64 = 0.5;
const MAX_DISPUTES: usize = 40;

/// A finished photo's position, and its labels.
pub type Finished = (usize, Arc<Record>);

/// What the model makes of an unfinished photo.
pub struct Advice {
    pub suggestions: Vec<Detection>,
    /// How much it would learn from the photo, from 0 to 1.
    pub doubt: f64,
}

pub struct Model {
    lesson: TrainingRound,
    most_pixels: f64,
    /// The photos that it learned from.
    taught: Vec<Finished>,
}

struct Copies<'a> {
    photos: &'a Photos,
    taught: &'a [Finished],
    most_pixels: f64,
}

impl ImageSource for Copies<'_> {
    fn image(&self, index: usize) -> Result<Image> {
        let (photo, record) = &self.taught[index];
        Ok(Arc::unwrap_or_clone(self.photos.copy(*photo, reduced(record.size, self.most_pixels))?))
    }
}

/// A box of an image of size `from`, in one of size `to`.
fn rescaled(Rect { x, y, w, h }: Rect, from: [usize; 2], to: [usize; 2]) -> Rect {
    let [across, down] = [0, 1].map(|axis| to[axis] as f64 / from[axis] as f64);
    Rect { x: x * across, y: y * down, w: w * across, h: h * down }
}

/// From 1 for a score at the threshold, down to 0 for one that is far from it on either side.
fn doubt_of(score: f64) -> f64 {
    let chance = 1.0 / (1.0 + (-score).exp());
    4.0 * chance * (1.0 - chance)
}

impl Model {
    pub fn train(trainer: &QuickTrainer, photos: &Photos, finished: &[Finished], monitor: Monitor<'_>) -> Result<Self> {
        let (most_pixels, most_photos) = match trainer.search() {
            Search::Templates => (TEMPLATE_PIXELS, MAX_TEMPLATE_PHOTOS),
            _ => (NETWORK_PIXELS, finished.len()),
        };
        let taught: Vec<Finished> = thin(finished, most_photos).cloned().collect();
        let small_copy = |(photo, record): &Finished| {
            let size = reduced(record.size, most_pixels);
            let mut objects = record.objects.clone();
            objects.iter_mut().for_each(|object| object.rect = rescaled(object.rect, record.size, size));
            Photo::new(photos.name(*photo), size, objects)
        };
        let labelled: Vec<Photo> = taught.iter().map(small_copy).collect();
        let lesson = trainer.train(&labelled, &Copies { photos, taught: &taught, most_pixels }, monitor)?;
        Ok(Self { lesson, most_pixels, taught })
    }

    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.lesson.detector.classes().iter().map(|class| class.name())
    }

    /// The mean over the classes that could be held out.
    pub fn held_out_ap(&self) -> Option<f64> {
        stats::average(self.lesson.detector.classes().iter().filter_map(|class| class.held_out_ap()))
    }

    /// For the photos at their own size.
    pub fn detector(&self) -> Detector {
        let factor = |(_, record): &Finished| record.size[0] as f32 / reduced(record.size, self.most_pixels)[0] as f32;
        self.lesson.enlarged(plain_quantile(self.taught.iter().map(factor), 0.5).into())
    }

    /// Brings what was `found` in the copy of a photo of this `size` to the photo itself.
    fn enlarge(&self, found: &mut [Detection], size: [usize; 2]) {
        for detection in found {
            detection.rect = rescaled(detection.rect, reduced(size, self.most_pixels), size).clipped(size);
        }
    }

    pub fn advise(&self, photos: &Photos, photo: usize, monitor: Monitor<'_>) -> Result<Advice> {
        let size = photos.size(photo)?;
        let copy = photos.copy(photo, reduced(size, self.most_pixels))?;
        let mut everything = DetectOptions::default();
        everything.all = true;
        let mut found = self.lesson.detector.detect(&copy, &everything, monitor)?;
        let doubt = self.doubt(&found);

        self.enlarge(&mut found, size);
        found.retain(|detection| detection.score >= MIN_SUGGESTED && detection.rect.shorter() >= 1.0);
        Ok(Advice { suggestions: found, doubt })
    }

    /// A class counts for less the more boxes it has been taught.
    fn doubt(&self, found: &[Detection]) -> f64 {
        let mut sum = 0.0;
        let mut total_weight = 0.0;
        for class in self.lesson.detector.classes() {
            let own = found.iter().filter(|detection| detection.label == class.name());
            let mut doubts: Vec<f64> = own.map(|detection| doubt_of(detection.score)).collect();
            doubts.sort_by(|a, b| b.total_cmp(a));
            let weight = 1.0 / class.boxes().max(1) as f64;
            sum += weight * doubts.iter().take(DOUBTFUL_BOXES).sum::<f64>() / DOUBTFUL_BOXES as f64;
            total_weight += weight;
        }
        sum / total_weight
    }

    /// The surest first. Photos whose labels are no longer those that it learned from are passed over.
    pub fn disputes(&self, photos: &Photos, is_current: impl Fn(&Finished) -> bool) -> Vec<Dispute> {
        let mut positions = Vec::new();
        let mut labelled = Vec::new();
        let mut found = Vec::new();
        for (taught @ (photo, record), own) in self.taught.iter().zip(&self.lesson.found) {
            if let Some(mut own) = own.clone().filter(|_| is_current(taught)) {
                self.enlarge(&mut own, record.size);
                positions.push(*photo);
                labelled.push(Photo::new(photos.name(*photo), record.size, record.objects.clone()));
                found.push(own);
            }
        }
        let diagnosis = Diagnosis::new(&labelled, &found);
        let mut judged: Vec<_> = diagnosis.mistakes.iter().filter_map(|own| Some((own, judge(own)?))).collect();
        judged.sort_by(|(_, (_, a)), (_, (_, b))| b.total_cmp(a));
        // An object that is both missed and taken for something else is one dispute.
        let is_explained = |miss: &Mistake<'_>| {
            judged.iter().any(|(other, _)| {
                other.cause != Cause::Missed && other.photo == miss.photo && other.object == miss.object
            })
        };
        let dispute = |&(mistake, (kind, _)): &(&Mistake<'_>, (DisputeKind, f64))| Dispute {
            photo: positions[mistake.photo],
            name: labelled[mistake.photo].name.clone(),
            size: labelled[mistake.photo].size,
            kind,
            labelled: mistake.object.map(LabelledBox::of_object),
            found: mistake.detection.filter(|_| mistake.cause != Cause::Missed).map(LabelledBox::of_detection),
        };
        let distinct = judged.iter().filter(|(own, _)| own.cause != Cause::Missed || !is_explained(own));
        distinct.take(MAX_DISPUTES).map(dispute).collect()
    }
}

/// What a mistake of the model's holds against the labels, and how surely.
fn judge(mistake: &Mistake<'_>) -> Option<(DisputeKind, f64)> {
    let score = mistake.detection.map_or(NO_SCORE, |detection| detection.score.max(NO_SCORE));
    match mistake.cause {
        _ if mistake.doubt == Some(Doubt::Repeated) => Some((DisputeKind::Repeated, f64::INFINITY)),
        _ if mistake.doubt == Some(Doubt::Misplaced) => Some((DisputeKind::Misplaced, score)),
        Cause::Background => Some((DisputeKind::Unlabelled, score)),
        // Few are wrong by chance, so it is at least as telling as the worst miss.
        Cause::WrongClass => Some((DisputeKind::Mislabelled, score - WEIGHT_OF_MISS * NO_SCORE)),
        Cause::Missed => Some((DisputeKind::Unseen, -WEIGHT_OF_MISS * score)),
        Cause::Loose | Cause::Duplicate => None,
    }
}
