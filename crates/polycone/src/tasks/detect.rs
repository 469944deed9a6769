//! What to find, count and write down, in photos or videos.

use super::error::Result;
use super::reading::Reading;
use crate::vision::{DetectOptions, Marking};
use polycone_learn::require;
use serde::Deserialize;
use std::path::{Path, PathBuf};

pub use polycone_io::results::ResultFormat;

/// Finding objects in photos or videos.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Detect {
    /// Images, and folders of them; or videos; or one camera, as its number, its device or its `rtsp://` address.
    pub images: Vec<PathBuf>,
    /// In their place, a data set to take the photos, their order and their ids from.
    pub dataset: Option<PathBuf>,
    /// How to read that.
    pub reading: Reading,
    /// What to look for.
    pub search: DetectOptions,
    /// The classes to report; by default all.
    pub classes: Vec<String>,
    /// Count each class's boxes, and in a video its different objects too.
    pub count: bool,
    /// Report only the boxes whose centre lies in one of these, and count those of each. Two points are opposite corners of a
    /// rectangle, and more are those of a polygon.
    pub zones: Vec<Marking>,
    /// Video: count the objects that cross each of these, by their direction.
    pub lines: Vec<Marking>,
    /// A folder to write each box's pixels to, in a folder for its class.
    pub crops: Option<PathBuf>,
    /// A folder to write each photo or video to, with its boxes. For one video it may be a video's name.
    pub draw: Option<PathBuf>,
    /// A benchmark's format to write the results in.
    pub to: Option<ResultFormat>,
    /// Where to write them: a file, or for VOC a new folder. Without a format it is a CSV file, with a row for each box.
    pub output: Option<PathBuf>,
    /// Video: look at one frame in so many.
    pub every: Option<usize>,
    /// Video: give each object a number that it keeps from frame to frame.
    pub track: bool,
    /// Video: give each frame's pixels with its results.
    pub with_images: bool,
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
        require!(self.to.is_none() || self.output.is_some(), Setting, "written results need a path");
        let is_csv = |path: &Path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
        require!(
            self.table().is_none_or(is_csv),
            Setting,
            "written results need a format, or a name that ends in .csv"
        );
        Marking::check(&self.zones, &self.lines)?;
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

    pub(super) fn counts(&self) -> bool {
        self.count || !self.zones.is_empty() || !self.lines.is_empty()
    }

    /// Whether a video's objects are tracked. Counting them takes that.
    pub(super) fn tracks(&self) -> bool {
        self.track || self.counts()
    }

    /// The CSV file to write, if there is one.
    pub(super) fn table(&self) -> Option<&Path> {
        self.output.as_deref().filter(|_| self.to.is_none())
    }

    pub(super) fn writes_files(&self) -> bool {
        self.output.is_some() || self.draw.is_some() || self.crops.is_some()
    }
}
