//! Finding objects in photos.

use super::batches::in_order;
use super::error::{Error, Result};
use super::footprint::Footprint;
use super::found::{BoxFinder, Found};
use super::note::Note;
use super::paths::{drawing_paths, handed_on, image_files};
use super::reading::Reading;
use crate::vision::DetectOptions;
use crate::{Monitor, Stage, io};
use polycone_io::results;
use polycone_learn::require;
use serde::Deserialize;
use std::path::PathBuf;

pub use polycone_io::results::ResultFormat;

/// Finding objects in photos or videos.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Detect {
    /// Images, and folders of them; or videos.
    pub images: Vec<PathBuf>,
    /// In their place, a data set to take the photos, their order and their ids from.
    pub dataset: Option<PathBuf>,
    /// How to read that.
    pub reading: Reading,
    /// What to look for.
    pub search: DetectOptions,
    /// A folder to write each photo or video to, with its boxes. For one video it may be a video's name.
    pub draw: Option<PathBuf>,
    /// A format to write the results in.
    pub to: Option<ResultFormat>,
    /// Where to write them: a file, or for VOC a new folder.
    pub output: Option<PathBuf>,
    /// Video: look at one frame in so many.
    pub every: Option<usize>,
    /// Video: give each object a number that it keeps from frame to frame.
    pub track: bool,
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
        require!(self.every != Some(0), Setting, "the step between frames must be at least 1");
        Ok(())
    }

    /// From one frame that is looked at to the next.
    pub(super) fn step(&self) -> usize {
        self.every.unwrap_or(1)
    }

    pub(super) fn run(
        &self,
        finder: &dyn BoxFinder,
        of_model: Footprint,
        monitor: Monitor<'_>,
        mut take: impl FnMut(Result<&Found>) -> std::io::Result<()>,
    ) -> Result<()> {
        self.check()?;
        require!(self.every.is_none() && !self.track, Setting, "skipping frames and tracking are for videos");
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
            Ok(seen.found(&names[photo], image.size()))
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

    pub(super) fn writes_files(&self) -> bool {
        self.output.is_some() || self.draw.is_some()
    }
}
