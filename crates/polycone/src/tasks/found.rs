//! What a model finds in one image, and drawing it.

use crate::Monitor;
use crate::vision::{DetectOptions, Detection, Detector, HeatMap, Image};
use polycone_io::fonts;
use polycone_vision::draw;
use serde::Serialize;

/// A model that finds boxes.
pub(super) trait BoxFinder: Sync {
    fn box_classes(&self) -> Vec<String>;

    fn find(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Vec<Detection>>;

    /// The same, with all else that it has to say.
    fn see(&self, image: &Image, options: &DetectOptions, monitor: Monitor<'_>) -> crate::Result<Seen> {
        Ok(Seen { boxes: self.find(image, options, monitor)?, heat_map: None })
    }

    /// The sliding-window detector that it is or holds.
    fn detector(&self) -> Option<&Detector> {
        None
    }
}

/// What a model saw in one image.
pub(super) struct Seen {
    pub boxes: Vec<Detection>,
    pub heat_map: Option<HeatMap>,
}

impl Seen {
    pub fn drawn_on(&self, image: &Image, classes: &[String]) -> Image {
        match &self.heat_map {
            Some(map) => draw_heat_map(image, map, &self.boxes),
            None => draw(image, &self.boxes, classes),
        }
    }

    /// As the answer for a photo.
    pub fn found(&self, file: &str, size: [usize; 2]) -> Found {
        let score = self.heat_map.as_ref().map(HeatMap::score);
        Found { file: file.into(), page: None, frame: None, time: None, size, score, boxes: self.boxes.clone() }
    }
}

/// What was found in one photo or frame.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Found {
    /// The photo's or the video's path, or `-` for a stream.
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
}

/// A copy of the image with the boxes drawn on it. A label's place among `classes` gives it its colour.
pub fn draw(image: &Image, boxes: &[Detection], classes: &[String]) -> Image {
    draw::detections(image, boxes, classes, fonts::system_glyph)
}

/// A copy of the image with the boxes, tinted yellow where it is at a defect model's threshold and red well above it.
pub fn draw_heat_map(image: &Image, map: &HeatMap, boxes: &[Detection]) -> Image {
    draw::heat_map(image, map, boxes, fonts::system_glyph)
}
