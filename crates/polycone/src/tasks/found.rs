//! What a model finds in one image, and drawing it.

use crate::Monitor;
use crate::vision::{DetectOptions, Detection, Detector, HeatMap, Image, Tally};
use polycone_io::fonts;
use polycone_io::results::Place;
use polycone_vision::draw;
use polycone_vision::tracking::Observation;
use serde::Serialize;
use std::sync::Arc;

/// A model that finds boxes.
pub(super) trait BoxFinder: Sync {
    fn box_classes(&self) -> Vec<String>;

    fn find(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Vec<Detection>>;

    /// The same, with all else that it has to say.
    fn see(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Seen> {
        self.find(image, options, monitor).map(Seen::from)
    }

    /// The same, with what it takes to track the boxes.
    fn observe(
        &self,
        image: &Image,
        options: &DetectOptions,
        monitor: Monitor<'_>,
    ) -> crate::Result<(Seen, Observation)> {
        let seen = self.see(image, options, monitor)?;
        let observation = Observation::new(image, &seen.boxes, &[], None);
        Ok((seen, observation))
    }

    /// The sliding-window detector that it is or holds.
    fn detector(&self) -> Option<&Detector> {
        None
    }

    /// Whether each of its boxes has a mask.
    fn has_masks(&self) -> bool {
        self.detector().is_some_and(|detector| detector.params().masks)
    }

    /// Whether it gives each photo a score of its own.
    fn judges_photos(&self) -> bool {
        false
    }
}

/// What a model saw in one image.
pub(super) struct Seen {
    pub boxes: Vec<Detection>,
    pub heat_map: Option<HeatMap>,
    /// If they are wanted, once the boxes have been counted.
    pub tally: Option<Tally>,
}

impl From<Vec<Detection>> for Seen {
    fn from(boxes: Vec<Detection>) -> Self {
        Self { boxes, heat_map: None, tally: None }
    }
}

impl Seen {
    pub fn drawn_on(&self, image: &Image, classes: &[String]) -> Image {
        match &self.heat_map {
            Some(map) => draw::heat_map(image, map, &self.boxes, self.tally.as_ref(), fonts::system_glyph),
            None => draw_with_counts(image, &self.boxes, classes, self.tally.as_ref()),
        }
    }

    /// As the answer for a photo.
    pub fn found(&self, file: &str, size: [usize; 2]) -> Found {
        let score = self.heat_map.as_ref().map(HeatMap::score);
        let (boxes, tally) = (self.boxes.clone(), self.tally.clone());
        Found { file: file.into(), page: None, frame: None, time: None, size, score, boxes, tally, image: None }
    }
}

/// What was found in one photo or frame.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Found {
    /// The photo's or the video's path, a camera's address without its password, or `-` for a stream.
    pub file: String,
    /// In a file of several pages, or an animation, the page's number from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<usize>,
    /// The frame's number, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<usize>,
    /// Its seconds after the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    /// The width and the height.
    pub size: [usize; 2],
    /// From a defect model, the photo's own score: above 0 for a defect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// The objects, highest-scoring first.
    pub boxes: Vec<Detection>,
    /// Their counts, if those were asked for.
    #[serde(flatten)]
    pub tally: Option<Tally>,
    /// A frame's pixels, if those were asked for.
    #[serde(skip)]
    pub image: Option<Arc<Image>>,
}

impl Found {
    pub(super) fn place(&self) -> Place<'_> {
        Place { file: &self.file, page: self.page, frame: self.frame, time: self.time }
    }
}

/// A copy of the image with the boxes drawn on it. A class's name gives it its colour, and no two of `classes` share one.
pub fn draw(image: &Image, boxes: &[Detection], classes: &[String]) -> Image {
    draw_with_counts(image, boxes, classes, None)
}

/// The same, with any zones, lines and counts.
pub fn draw_with_counts(image: &Image, boxes: &[Detection], classes: &[String], tally: Option<&Tally>) -> Image {
    draw::detections(image, boxes, classes, tally, fonts::system_glyph)
}

/// A copy of the image with the boxes, tinted yellow where it is at a defect model's threshold and red well above it.
pub fn draw_heat_map(image: &Image, map: &HeatMap, boxes: &[Detection]) -> Image {
    draw::heat_map(image, map, boxes, None, fonts::system_glyph)
}
