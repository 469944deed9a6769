//! Finding objects in photos.

use super::batches::in_order;
use super::error::{Error, Result};
use super::footprint::Footprint;
use super::found::{BoxFinder, Found};
use super::note::Note;
use super::paths::{drawing_paths, ignore_closed_pipe, image_files};
use super::reading::Reading;
use crate::vision::{DetectOptions, Image};
use crate::{Monitor, Stage};
use polycone_io::{images, results, text};
use polycone_learn::require;
use serde::Deserialize;
use std::path::{Path, PathBuf};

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
        require!(
            !self.search.unknown || self.to.is_none(),
            Setting,
            "written results have no place for unknown objects"
        );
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
        let drawings =
            self.draw.as_ref().map(|folder| drawing_paths(folder, &names, footprint, monitor)).transpose()?;
        // A network that cannot be had fails now, and not once for each photo.
        if let Some(detector) = finder.detector() {
            detector.prepare(monitor)?;
        }

        if !self.takes_every_page() {
            images::note_further_pages(&names, monitor);
        }

        let search = |photo: usize, page: Option<usize>, image: Image| -> Result<Found> {
            monitor.check()?;
            let seen = finder.see(&image, &self.search, monitor)?;
            if let Some(paths) = &drawings {
                images::write_drawing(
                    &seen.drawn_on(&image, &classes),
                    &drawing_of_page(&paths[photo], page, monitor),
                )?;
            }
            Ok(Found { page, ..seen.found(&names[photo], image.size()) })
        };
        let work = |photo: usize| -> Result<Vec<Found>> {
            monitor.check()?;
            let (bytes, name) = match &dataset {
                Some(dataset) => (dataset.image_bytes(photo)?, Path::new(&names[photo])),
                None => (text::read_bytes(&files[photo])?, files[photo].as_path()),
            };
            if self.takes_every_page() && images::has_more_frames(&bytes) {
                return (1..)
                    .zip(images::pages(&bytes, name))
                    .map(|(page, image)| search(photo, Some(page), image?))
                    .collect();
            }
            Ok(vec![search(photo, None, images::decode(&bytes, name)?)?])
        };
        let mut to_write = Vec::new();
        let mut failed = 0;
        let mut has_answers = false;
        in_order(names.len(), Stage::Detecting, monitor, work, |result| {
            let pages = result.or_else(|error| {
                failed += 1;
                ignore_closed_pipe(take(Err(error)), self.writes_files()).map(|()| Vec::new())
            })?;
            for found in &pages {
                has_answers |= found.score.is_some() || !found.boxes.is_empty();
                ignore_closed_pipe(take(Ok(found)), self.writes_files())?;
            }
            if self.to.is_some() {
                to_write.push(pages.into_iter().flat_map(|found| found.boxes).collect());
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

    /// Labels and files of results have one image a file, which is the first page.
    fn takes_every_page(&self) -> bool {
        self.dataset.is_none() && self.to.is_none()
    }

    pub(super) fn writes_files(&self) -> bool {
        self.output.is_some() || self.draw.is_some()
    }
}

/// Where a page is drawn, if the file's first is drawn to `first`.
fn drawing_of_page(first: &Path, page: Option<usize>, monitor: Monitor<'_>) -> PathBuf {
    match page {
        Some(page @ 2..) => images::place_for_drawing(&first.with_extension(format!("page-{page}.png")), monitor),
        _ => first.into(),
    }
}
