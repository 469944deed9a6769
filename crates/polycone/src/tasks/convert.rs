//! Writing labelled photos in another format.

use super::error::Result;
use super::footprint::Footprint;
use super::reading::Reading;
use crate::Monitor;
use crate::io::BoxFormat;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Writing labelled photos as COCO, VOC or YOLO.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Convert {
    /// A data set's folder, or an annotation file.
    pub data: PathBuf,
    /// How to read it.
    #[serde(default)]
    pub reading: Reading,
    /// The format to write.
    pub to: BoxFormat,
    /// A new folder, which gets copies of the images; for COCO, a `.json` file refers to them where they are.
    pub output: PathBuf,
}

/// What was written.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Converted {
    /// The number of photos.
    pub photos: usize,
    /// The number of boxes.
    pub boxes: usize,
}

impl Convert {
    /// From `data` to `output`.
    pub fn new(data: impl Into<PathBuf>, to: BoxFormat, output: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), reading: Reading::default(), to, output: output.into() }
    }

    /// Does it.
    pub fn run(&self, monitor: Monitor<'_>) -> Result<Converted> {
        // Any other output is a new folder, which can hold no input.
        let replaced = Some(&self.output).filter(|output| output.is_file());
        let footprint = Footprint::default().reading([&self.data]).reading(self.reading.files()).writing(replaced);
        let dataset = self.reading.dataset(&self.data, &footprint, monitor)?;
        dataset.write(self.to, &self.output, monitor)?;
        let boxes = dataset.photos().iter().map(|photo| photo.objects.len()).sum();
        Ok(Converted { photos: dataset.photos().len(), boxes })
    }
}
