//! Data sets of boxes, in the formats that labelling tools and benchmarks use, opened as they lie on disk.

mod brush;
mod coco;
mod crops;
mod cvat;
mod dataset;
mod detections;
mod duplicates;
mod entry;
mod export;
mod fddb;
mod file_usage;
mod finder;
mod foreign;
mod ignored;
mod imglab;
mod index;
mod instance_masks;
mod label_studio;
mod labelme;
mod opening;
mod outlines;
pub mod own;
mod pascal;
mod readers;
mod recognise;
mod shapes;
mod spelling;
mod split;
mod tf_csv;
mod uiuc;
mod voc;
mod xml;
mod yaml;
mod yolo;

pub(crate) use coco::segmentation;
pub use dataset::Dataset;
pub use export::distinct_stems;
pub(crate) use fddb::blocks as fddb_blocks;
pub(crate) use index::PhotoIndex;
pub(crate) use uiuc::locations as uiuc_locations;
pub(crate) use voc::{corners as voc_corners, rect as voc_rect};

/// A format for boxes. A folder that holds several is read as the first of them in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum BoxFormat {
    /// `data.yaml` or `classes.txt`, and a text file an image.
    Yolo,
    /// PASCAL VOC XML, a file an image.
    Voc,
    /// COCO JSON.
    Coco,
    /// dlib's imglab XML.
    Imglab,
    /// LabelMe JSON, a file an image.
    Labelme,
    /// FDDB's lists of ellipses.
    Fddb,
    /// PASCAL 1.00 text, as INRIA and Penn-Fudan have.
    PascalText,
    /// The UIUC car set's lists of locations and its crops.
    Uiuc,
    /// CSV with `filename`, `class`, `xmin`, `ymin`, `xmax` and `ymax`.
    TfCsv,
    /// Images in `pos` and `neg` folders; each positive is one box.
    Crops,
    /// CVAT's XML, for images or for video.
    Cvat,
    /// Label Studio's JSON, whole or minimal.
    LabelStudio,
    /// polycone's own detections, a line of JSON a photo.
    Detections,
    /// Photos, and a folder with an image for each whose pixels are the numbers of its objects.
    InstanceMasks,
}
polycone_learn::impl_names!(BoxFormat, "annotation format");

/// Which way up an image with an EXIF orientation was when it was labelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum BoxFrame {
    /// Upright, unless the annotation's size matches only the stored shape.
    Auto,
    /// As viewers show it.
    Upright,
    /// As the pixels are stored.
    Stored,
}
polycone_learn::impl_names!(BoxFrame, "frame");

/// How to open a data set. The default recognises the format and takes every photo.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DatasetOptions {
    /// The format, in place of recognising it.
    pub format: Option<BoxFormat>,
    /// A split's name, such as `train`, or the path of a list of images.
    pub split: Option<String>,
    /// Skip inverted, empty and malformed boxes with a note, in place of refusing them.
    pub skip_bad: bool,
    /// Which way up the images were labelled.
    pub frame: Option<BoxFrame>,
    /// Leave out the photos that have no label file, in place of taking them for background.
    pub labelled_only: bool,
    /// Only the boxes are wanted, as for scoring, so the images need not be there.
    pub without_pixels: bool,
    /// Take all of a data set that has no splits, although one is asked for.
    pub split_is_optional: bool,
    /// Of detections, take only those with at least this score.
    pub min_score: Option<f64>,
}
