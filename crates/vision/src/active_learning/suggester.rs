//! The detector of one round of labelling.

use super::disputes::{self, Dispute};
use super::uncertainty;
use crate::detect::quick::{QuickTrainer, TrainingRound};
use crate::detect::{DetectOptions, Detector, Search};
use crate::{Detection, Image, ImageSource, Photo, Rect, Result};
use polycone_learn::Monitor;
use polycone_learn::rows::thin;
use polycone_learn::stats::{self, plain_quantile};

/// A one-pass detector works on copies of the photos that have at most this many pixels.
const MAX_NETWORK_PIXELS: f64 = 1.2e6;
/// Templates work on copies of the photos that have at most this many pixels.
const MAX_TEMPLATE_PIXELS: f64 = 0.32e6;
/// Templates cannot learn from more photos in their time.
const MAX_TEMPLATE_PHOTOS: usize = 60;
/// The least score of a suggestion. A wrong one costs as much as a right one saves, and a loose one saves nothing, so
/// even odds are not enough.
const MIN_SUGGESTED_SCORE: f64 = 0.5;

/// Gives the photo at a position, resized to a width and a height.
pub type Resize<'a> = &'a (dyn Fn(usize, [usize; 2]) -> Result<Image> + Sync);

/// What the detector makes of an unfinished photo.
pub struct Suggestions {
    /// The boxes that are worth offering.
    pub boxes: Vec<Detection>,
    /// How much it would learn from the photo, from 0 to 1.
    pub uncertainty: f64,
}

/// A detector that was trained quickly, on small copies of the finished photos. All that it gives is at full size.
pub struct Suggester {
    round: TrainingRound,
    max_pixels: f64,
    /// The photos that it learned from, each with its position among those that were given.
    photos: Vec<(usize, Photo)>,
}

struct Copies<'a> {
    photos: &'a [(usize, Photo)],
    resize: Resize<'a>,
    max_pixels: f64,
}

impl ImageSource for Copies<'_> {
    fn image(&self, index: usize) -> Result<Image> {
        let (position, photo) = &self.photos[index];
        (self.resize)(*position, reduced(photo.size, self.max_pixels))
    }
}

/// The size of a copy that has at most so many pixels.
pub fn reduced(size: [usize; 2], max_pixels: f64) -> [usize; 2] {
    let factor = (max_pixels / (size[0] as f64 * size[1] as f64)).sqrt().min(1.0);
    size.map(|side| (side as f64 * factor).round().max(1.0) as usize)
}

/// A box of an image of size `from`, in one of size `to`.
fn rescaled(Rect { x, y, w, h }: Rect, from: [usize; 2], to: [usize; 2]) -> Rect {
    let [across, down] = [0, 1].map(|axis| to[axis] as f64 / from[axis] as f64);
    Rect { x: x * across, y: y * down, w: w * across, h: h * down }
}

impl Suggester {
    /// Trains on the `finished` photos, whose pixels `resize` gives by their positions.
    pub fn train(
        trainer: &QuickTrainer,
        finished: Vec<Photo>,
        resize: Resize<'_>,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let (max_pixels, max_photos) = match trainer.search() {
            Search::Templates => (MAX_TEMPLATE_PIXELS, MAX_TEMPLATE_PHOTOS),
            Search::OnePass => (MAX_NETWORK_PIXELS, finished.len()),
        };
        let numbered: Vec<(usize, Photo)> = finished.into_iter().enumerate().collect();
        let photos: Vec<(usize, Photo)> = thin(&numbered, max_photos).cloned().collect();
        let small_copy = |(_, photo): &(usize, Photo)| {
            let size = reduced(photo.size, max_pixels);
            let mut objects = photo.objects.clone();
            objects.iter_mut().for_each(|object| object.rect = rescaled(object.rect, photo.size, size));
            Photo::new(&photo.name, size, objects)
        };
        let copies: Vec<Photo> = photos.iter().map(small_copy).collect();
        let round = trainer.train(&copies, &Copies { photos: &photos, resize, max_pixels }, monitor)?;
        Ok(Self { round, max_pixels, photos })
    }

    /// The names of its classes.
    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.round.detector.classes().iter().map(|class| class.name())
    }

    /// The mean AP of the classes that could be held out.
    pub fn held_out_ap(&self) -> Option<f64> {
        stats::average(self.round.detector.classes().iter().filter_map(|class| class.held_out_ap()))
    }

    /// Its detector, for the photos at their own size.
    pub fn detector(&self) -> Detector {
        let factor = |(_, photo): &(usize, Photo)| photo.size[0] as f32 / self.copy_size(photo.size)[0] as f32;
        self.round.enlarged(plain_quantile(self.photos.iter().map(factor), 0.5).into())
    }

    /// The size at which it looks at a photo of this `size`.
    pub fn copy_size(&self, size: [usize; 2]) -> [usize; 2] {
        reduced(size, self.max_pixels)
    }

    /// Brings what was `found` in the copy of a photo of this `size` to the photo itself.
    fn enlarge(&self, found: &mut [Detection], size: [usize; 2]) {
        for detection in found {
            detection.rect = rescaled(detection.rect, self.copy_size(size), size).clipped(size);
        }
    }

    /// Looks at a photo of this `size`, given a `copy` of it at [`copy_size`](Self::copy_size).
    pub fn suggest(&self, copy: &Image, size: [usize; 2], monitor: Monitor<'_>) -> Result<Suggestions> {
        // An object that is unlike those so far is the one most worth labelling.
        let detector = self.round.detector.accepting(1.0)?;
        let mut boxes = detector.detect(copy, &DetectOptions::all(), monitor)?;
        let classes = detector.classes().iter().map(|class| (class.name(), class.boxes()));
        let uncertainty = uncertainty::of_photo(&boxes, classes);
        self.enlarge(&mut boxes, size);
        boxes.retain(|detection| detection.score >= MIN_SUGGESTED_SCORE && detection.rect.shorter() >= 1.0);
        Ok(Suggestions { boxes, uncertainty })
    }

    /// Where it disagrees with the labels that it learned from, the most confident first. `is_current` says whether
    /// the photo at a position still has those labels.
    pub fn disputes(&self, is_current: impl Fn(usize) -> bool) -> Vec<Dispute> {
        let mut positions = Vec::new();
        let mut photos = Vec::new();
        let mut found = Vec::new();
        for ((position, photo), held_out) in self.photos.iter().zip(&self.round.found) {
            if let Some(mut boxes) = held_out.clone().filter(|_| is_current(*position)) {
                self.enlarge(&mut boxes, photo.size);
                positions.push(*position);
                photos.push(photo.clone());
                found.push(boxes);
            }
        }
        let renumbered = |dispute: Dispute| Dispute { photo: positions[dispute.photo], ..dispute };
        disputes::find(&photos, &found).into_iter().map(renumbered).collect()
    }
}
