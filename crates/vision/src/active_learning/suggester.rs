//! The detector of one round of labelling.

use super::held_out::HeldOut;
use super::uncertainty;
use crate::detect::quick::{QuickTrainer, TrainingRound};
use crate::detect::{DetectOptions, Detector, Search};
use crate::masks::Sam;
use crate::{Detection, Image, ImageSource, Object, Photo, Rect, Result};
use polycone_learn::Monitor;
use polycone_learn::rows::thin;
use polycone_learn::stats::plain_quantile;

/// A one-pass detector works on copies of the photos that have at most this many pixels.
const MAX_NETWORK_PIXELS: f64 = 1.2e6;
/// Templates work on copies of the photos that have at most this many pixels.
const MAX_TEMPLATE_PIXELS: f64 = 0.32e6;
/// Templates cannot learn from more photos in their time.
const MAX_TEMPLATE_PHOTOS: usize = 60;
/// The least score of a suggestion. A wrong one costs as much as a right one saves, and a loose one saves nothing, so
/// even odds are not enough.
const MIN_SUGGESTED_SCORE: f64 = 0.75;

/// Gives the photo at a position, resized to a width and a height.
pub type Resize<'a> = &'a (dyn Fn(usize, [usize; 2]) -> Result<Image> + Sync);

/// What the detector makes of an unfinished photo.
pub struct Suggestions {
    /// All that it finds, by falling score.
    pub found: Vec<Detection>,
    /// How much it would learn from the photo, from 0 to 1.
    pub uncertainty: f64,
}

impl Suggestions {
    /// The boxes that are worth offering.
    pub fn boxes(&self) -> &[Detection] {
        &self.found[..self.found.partition_point(|detection| detection.score >= MIN_SUGGESTED_SCORE)]
    }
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

impl Copies<'_> {
    /// Their labels. Only masks are learned from outlines, which take a while to scale.
    fn labels(&self, with_outlines: bool) -> Vec<Photo> {
        let of_photo = |(_, photo): &(usize, Photo)| {
            let size = reduced(photo.size, self.max_pixels);
            let scaled = |rect: Rect| rescaled(rect, photo.size, size);
            let of_object = |object: &Object| {
                let outline = object.outline.as_ref().filter(|_| with_outlines);
                let outline = outline.map(|own| own.moved(size, |[x, y]| scaled([x, y, 0.0, 0.0].into()).centre()));
                Object { rect: scaled(object.rect), ..object.clone() }.outlined(outline)
            };
            Photo { size, objects: photo.objects.iter().map(of_object).collect(), ..photo.clone() }
        };
        self.photos.iter().map(of_photo).collect()
    }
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
        let copies = Copies { photos: &photos, resize, max_pixels };
        let round = trainer.train(&copies.labels(false), &copies, monitor)?;
        Ok(Self { round, max_pixels, photos })
    }

    /// The names of its classes.
    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.round.detector.classes().iter().map(|class| class.name())
    }

    /// Its detector, for the photos at their own size. It learns masks too if most of the objects have outlines.
    pub fn detector(&self, resize: Resize<'_>, sam: Option<Sam>, monitor: Monitor<'_>) -> Result<Detector> {
        let factor = |(_, photo): &(usize, Photo)| photo.size[0] as f32 / self.copy_size(photo.size)[0] as f32;
        let factor = plain_quantile(self.photos.iter().map(factor), 0.5).into();
        let objects = || self.photos.iter().flat_map(|(_, photo)| &photo.objects).filter(|object| !object.ignore);
        if sam.is_none() || 2 * objects().filter(|object| object.is_outlined()).count() <= objects().count() {
            return Ok(self.round.enlarged(factor));
        }
        let copies = Copies { photos: &self.photos, resize, max_pixels: self.max_pixels };
        Ok(self.round.with_masks(&copies.labels(true), &copies, sam, monitor)?.enlarged(factor))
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
        let mut found = detector.detect(copy, &DetectOptions::all(), monitor)?;
        let classes = detector.classes().iter().map(|class| (class.name(), class.boxes()));
        let uncertainty = uncertainty::of_photo(&found, classes);
        self.enlarge(&mut found, size);
        found.retain(|detection| detection.rect.shorter() >= 1.0);
        Ok(Suggestions { found, uncertainty })
    }

    /// The photos that it learned from, as the fits that had not seen them see them.
    pub fn held_out(&self) -> HeldOut {
        let measured = self.round.detector.classes().iter().filter(|class| class.held_out_ap().is_some());
        let mut held_out =
            HeldOut { classes: measured.map(|class| class.name().into()).collect(), ..HeldOut::default() };
        for (index, mut found) in self.round.held_out() {
            let (position, photo) = &self.photos[index];
            self.enlarge(&mut found, photo.size);
            held_out.positions.push(*position);
            held_out.photos.push(photo.clone());
            held_out.found.push(found);
        }
        held_out
    }
}
