//! Writing labelled photos in another format.

use super::batches::in_order;
use super::error::Result;
use super::footprint::Footprint;
use super::model::embedder::segmenter;
use super::reading::Reading;
use crate::io::BoxFormat;
use crate::vision::{Mask, Object, Outline, Sam};
use crate::{Monitor, Stage};
use polycone_io::annotations::Dataset;
use polycone_learn::{refuse, require};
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
    /// Give each box without an outline the one that SAM finds in it.
    #[serde(default)]
    pub masks: bool,
}

/// What was written.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Converted {
    /// The number of photos.
    pub photos: usize,
    /// The number of boxes.
    pub boxes: usize,
    /// How many of those SAM outlined, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outlined: Option<usize>,
}

/// Gives the bare boxes SAM's outlines, and counts them.
fn outline(dataset: &mut Dataset, monitor: Monitor<'_>) -> Result<usize> {
    let is_bare = |object: &Object| !object.ignore && !object.is_outlined();
    let all = 0..dataset.photos().len();
    let photos = Vec::from_iter(all.filter(|&photo| dataset.photos()[photo].objects.iter().any(is_bare)));
    if photos.is_empty() {
        return Ok(0);
    }
    let Some(published) = segmenter() else { refuse!(Setting, "this build runs no networks, and so cannot outline") };
    let sam = Sam::of(&published, monitor)?;
    let of_photo = |position: usize| -> Result<Vec<Mask>> {
        let bare = dataset.photos()[photos[position]].objects.iter().filter(|object| is_bare(object));
        let rects = Vec::from_iter(bare.map(|object| object.rect));
        Ok(sam.outline(&dataset.read_image(photos[position])?, &rects, monitor)?)
    };
    let mut masks = Vec::new();
    in_order(photos.len(), Stage::Outlining, monitor, of_photo, |own| own.map(|own| masks.extend(own)))?;
    let count = masks.len();
    let objects = dataset.photos_mut().iter_mut().flat_map(|photo| &mut photo.objects);
    for (object, mask) in objects.filter(|object| is_bare(object)).zip(masks) {
        object.outline = Some(Outline::Mask(mask).into());
    }
    Ok(count)
}

impl Convert {
    /// From `data` to `output`.
    pub fn new(data: impl Into<PathBuf>, to: BoxFormat, output: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), reading: Reading::default(), to, output: output.into(), masks: false }
    }

    /// Does it.
    pub fn run(&self, monitor: Monitor<'_>) -> Result<Converted> {
        // Any other output is a new folder, which can hold no input.
        let replaced = Some(&self.output).filter(|output| output.is_file());
        let footprint = Footprint::default().reading([&self.data]).reading(self.reading.files()).writing(replaced);
        require!(!self.masks || self.to != BoxFormat::Voc, Setting, "voc has no outlines; write masks as coco or yolo");
        let mut dataset = self.reading.dataset(&self.data, &footprint, monitor)?;
        let outlined = self.masks.then(|| outline(&mut dataset, monitor)).transpose()?;
        dataset.write(self.to, &self.output, monitor)?;
        let boxes = dataset.photos().iter().map(|photo| photo.objects.len()).sum();
        Ok(Converted { photos: dataset.photos().len(), boxes, outlined })
    }
}
