//! Finding objects in photos, or in a stream of frames, and drawing them.

use super::batches::in_order;
use super::error::{Error, Result};
use super::footprint::Footprint;
use super::note::Note;
use super::paths::{drawing_paths, handed_on, image_files};
use super::reading::Reading;
use crate::vision::{DetectOptions, Detection, Detector, HeatMap, Image};
use crate::{Monitor, Stage, io};
use polycone_io::{draw, results, video};
use polycone_learn::require;
use serde::{Deserialize, Serialize};
use std::io::BufRead;
use std::path::{Path, PathBuf};

pub use polycone_io::results::ResultFormat;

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
    fn drawn_on(&self, image: &Image, classes: &[String]) -> Image {
        match &self.heat_map {
            Some(map) => draw_heat_map(image, map, &self.boxes),
            None => draw(image, &self.boxes, classes),
        }
    }

    fn into_found(self, file: &str, frame: Option<usize>, size: [usize; 2]) -> Found {
        Found { file: file.into(), frame, size, score: self.heat_map.map(|map| map.score()), boxes: self.boxes }
    }
}

/// Finding objects in photos.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Detect {
    /// Images, and folders of them.
    pub images: Vec<PathBuf>,
    /// In their place, a data set to take the photos, their order and their ids from.
    pub dataset: Option<PathBuf>,
    /// How to read that.
    pub reading: Reading,
    /// What to look for.
    pub search: DetectOptions,
    /// A folder to write each photo to, with its boxes.
    pub draw: Option<PathBuf>,
    /// A format to write the results in.
    pub to: Option<ResultFormat>,
    /// Where to write them: a file, or for VOC a new folder.
    pub output: Option<PathBuf>,
}

/// What was found in one photo or frame.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Found {
    /// The photo's path, or `-` for a stream.
    pub file: String,
    /// The frame's number, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<usize>,
    /// The width and the height.
    pub size: [usize; 2],
    /// From a defect model, the photo's own score: above 0 for a defect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// The objects, surest first.
    pub boxes: Vec<Detection>,
}

/// A copy of the image with the boxes drawn on it. A label's place among `classes` gives it its colour.
pub fn draw(image: &Image, boxes: &[Detection], classes: &[String]) -> Image {
    draw::detections(image, boxes, classes)
}

/// A copy of the image with the boxes, tinted yellow where it is at a defect model's threshold and red well above it.
pub fn draw_heat_map(image: &Image, map: &HeatMap, boxes: &[Detection]) -> Image {
    draw::heat_map(image, map, boxes)
}

impl Detect {
    /// For this image or folder.
    pub fn new(images: impl Into<PathBuf>) -> Self {
        Self { images: vec![images.into()], ..Self::default() }
    }

    /// Refuses settings that do not go together.
    pub fn check(&self) -> Result<()> {
        self.search.check()?;
        let needs_dataset = self.reading.split.is_some() || self.to == Some(ResultFormat::Coco);
        require!(
            self.dataset.is_some() || !needs_dataset,
            Setting,
            "a split and COCO results need the data set that the photos belong to"
        );
        require!(self.dataset.is_none() || self.images.is_empty(), Setting, "give images or a data set, not both");
        require!(self.to.is_some() == self.output.is_some(), Setting, "written results need a format and a path");
        Ok(())
    }

    pub(super) fn run(
        &self,
        finder: &dyn BoxFinder,
        of_model: Footprint,
        monitor: Monitor<'_>,
        mut take: impl FnMut(Result<&Found>) -> std::io::Result<()>,
    ) -> Result<()> {
        self.check()?;
        // VOC's results go to a new folder, which can hold no input.
        let results_file = self.output.as_ref().filter(|_| self.to != Some(ResultFormat::Voc));
        let footprint = of_model.reading(&self.images).reading(self.reading.files()).writing(results_file);
        footprint.check()?;
        let classes = finder.box_classes();
        let files = image_files(&self.images, monitor)?;
        let open = |path: &PathBuf| self.reading.dataset(path, &footprint, monitor);
        let mut dataset = self.dataset.as_ref().map(open).transpose()?;
        if let Some(dataset) = &mut dataset {
            dataset.merge_poses(&classes, monitor);
        }
        let names: Vec<String> = match &dataset {
            Some(dataset) => dataset.photos().iter().map(|photo| photo.name.clone()).collect(),
            None => files.iter().map(|file| file.to_string_lossy().into()).collect(),
        };
        let footprint = footprint.reading(dataset.iter().flat_map(|dataset| dataset.sources()));
        let drawings = self.draw.as_ref().map(|folder| drawing_paths(folder, &names, footprint)).transpose()?;
        // A network that cannot be had fails now, and not once for each photo.
        if let Some(detector) = finder.detector() {
            detector.prepare(monitor)?;
        }

        let work = |photo: usize| -> Result<Found> {
            monitor.check()?;
            let image = match &dataset {
                Some(dataset) => dataset.read_image(photo)?,
                None => io::read_image(&files[photo])?,
            };
            let seen = finder.see(&image, &self.search, monitor)?;
            if let Some(paths) = &drawings {
                io::write_image(&seen.drawn_on(&image, &classes), &paths[photo])?;
            }
            Ok(seen.into_found(&names[photo], None, image.size()))
        };
        let mut to_write = Vec::new();
        let mut failed = 0;
        let mut has_answers = false;
        in_order(names.len(), Stage::Detecting, monitor, work, |result| {
            let boxes = match result {
                Ok(found) => {
                    has_answers |= found.score.is_some() || !found.boxes.is_empty();
                    handed_on(take(Ok(&found)), self.writes_files()).map(|()| found.boxes)?
                }
                Err(error) => {
                    failed += 1;
                    handed_on(take(Err(error)), self.writes_files()).map(|()| Vec::new())?
                }
            };
            if self.to.is_some() {
                to_write.push(boxes);
            }
            Ok(())
        })?;

        if let Some((format, output)) = self.to.zip(self.output.as_ref()) {
            results::write(output, format, &names, &to_write, dataset.as_ref())?;
        }
        if failed > 0 {
            return Err(Error::PhotosFailed { failed, total: names.len() });
        }
        if !has_answers {
            monitor.notify(Note::NothingFound);
        }
        Ok(())
    }

    fn writes_files(&self) -> bool {
        self.output.is_some() || self.draw.is_some()
    }

    /// Answers each frame before reading the next.
    pub(super) fn run_on_stream(
        &self,
        finder: &dyn BoxFinder,
        stream: impl BufRead,
        name: &Path,
        monitor: Monitor<'_>,
        mut take: impl FnMut(&Found) -> std::io::Result<()>,
    ) -> Result<()> {
        self.check()?;
        let is_alone = self.images.is_empty() && self.dataset.is_none() && self.to.is_none();
        require!(is_alone, Setting, "a stream goes with neither other images nor a file of results");
        if let Some(folder) = &self.draw {
            drawing_paths(folder, &[], Footprint::default())?;
        }
        let classes = finder.box_classes();
        let mut frames = video::Frames::new(stream, name)?;
        let mut frame = 0;
        while let Some(image) = frames.read()? {
            monitor.check()?;
            let seen = finder.see(&image, &self.search, monitor)?;
            if let Some(folder) = &self.draw {
                io::write_image(&seen.drawn_on(&image, &classes), folder.join(format!("frame-{frame:06}.png")))?;
            }
            let found = seen.into_found("-", Some(frame), image.size());
            handed_on(take(&found), self.writes_files())?;
            frame += 1;
        }
        Ok(())
    }
}
