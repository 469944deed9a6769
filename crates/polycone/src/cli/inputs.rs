//! The flags that several commands share.

use crate::io::{BoxFrame, ColumnKind};
use crate::tasks::{self, NamedModel, Protocol, Reading};
use crate::vision::DetectOptions;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct FormatFlag {
    /// The input's format, in place of recognising it: libsvm, csv, npy, parquet or xlsx for a table; yolo, voc, coco,
    /// imglab, labelme, fddb, pascal-text, uiuc, tf-csv, crops, cvat, label-studio or detections for boxes
    #[arg(long)]
    format: Option<String>,
}

impl FormatFlag {
    pub fn reading(self) -> Reading {
        Reading { format: self.format, ..Reading::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct TableFlags {
    /// CSV: the label column, by name, by position from 1, or `first` or `last`
    #[arg(long, value_name = "COLUMN", conflicts_with = "labels", allow_hyphen_values = true)]
    label: Option<String>,
    /// A file of labels, one per row: .npy or text
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// CSV: columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// CSV: whether the first row is a header
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// What a column holds, in place of working it out: number, category, yes-no, date, date-dmy, date-mdy, identifier
    /// or text; may be repeated
    #[arg(long = "column", value_name = "NAME=KIND", value_parser = named_kind)]
    kinds: Vec<(String, ColumnKind)>,
    /// Further words for a missing value, besides an empty cell, NA, ? and the like
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Excel: the sheet, by name or by position from 1 [default: the first]
    #[arg(long)]
    sheet: Option<String>,
    /// LIBSVM: the first feature's index
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    index_base: Option<u8>,
}

fn named_kind(text: &str) -> Result<(String, ColumnKind), String> {
    let (name, kind) = text.rsplit_once('=').ok_or("give a column and its kind, as in zip=category")?;
    Ok((name.into(), kind.parse().map_err(|error: crate::Error| error.to_string())?))
}

impl TableFlags {
    pub fn apply(self, reading: &mut Reading) {
        reading.label = self.label;
        reading.labels = self.labels;
        reading.ignore = self.ignore;
        reading.header = self.header;
        reading.kinds = self.kinds.into_iter().collect();
        reading.missing = self.missing;
        reading.sheet = self.sheet;
        reading.zero_based = self.index_base.map(|base| base == 0);
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct BoxFlags {
    /// Boxes: a split's name (train, val, test) or a file that lists images
    #[arg(long)]
    split: Option<String>,
    /// Boxes: skip inverted and empty ones with a note, in place of refusing them
    #[arg(long)]
    skip_bad: bool,
    /// Boxes: leave out the photos that have no label file, in place of taking them for background
    #[arg(long)]
    labelled_only: bool,
    /// Boxes: which way up photos with an EXIF orientation were labelled: auto, upright or stored
    #[arg(long, value_name = "FRAME")]
    exif: Option<BoxFrame>,
}

impl BoxFlags {
    pub fn apply(self, reading: &mut Reading) {
        reading.split = self.split;
        reading.skip_bad = self.skip_bad;
        reading.labelled_only = self.labelled_only;
        reading.exif = self.exif;
    }
}

#[derive(Args)]
pub struct ModelFlags {
    /// A saved model, or builtin:face
    model: PathBuf,
    /// The weights of the model's network, if they have moved or cannot be downloaded
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    backbone: Option<PathBuf>,
}

impl ModelFlags {
    pub fn open(&self) -> tasks::Result<NamedModel> {
        NamedModel::open(&self.model, self.backbone.as_deref())
    }

    /// With its thresholds moved, if a `share` is given.
    pub fn open_accepting(&self, share: Option<f64>, monitor: crate::Monitor<'_>) -> tasks::Result<NamedModel> {
        let model = self.open()?;
        match share {
            Some(share) => model.accepting(share, monitor),
            None => Ok(model),
        }
    }
}

#[derive(Args)]
pub struct SearchFlags {
    /// The shorter side of the smallest box to look for [default: a little under the training boxes']
    #[arg(long, value_name = "PX")]
    min_size: Option<f64>,
    /// Defects: drop those of fewer pixels
    #[arg(long, value_name = "PIXELS")]
    min_area: Option<f64>,
    /// The overlap (intersection over union) above which the weaker of two boxes is dropped [default: learned]
    #[arg(long, value_name = "IOU")]
    overlap: Option<f64>,
    /// Templates: score every window in full, without the rough first stage
    #[arg(long)]
    exact: bool,
}

impl SearchFlags {
    pub fn options(&self) -> DetectOptions {
        let mut options = DetectOptions::default();
        options.min_size = self.min_size;
        options.min_area = self.min_area;
        options.overlap = self.overlap;
        options.exact = self.exact;
        options
    }
}

pub fn protocols() -> impl TypedValueParser<Value = Protocol> {
    let names = PossibleValuesParser::new([
        PossibleValue::new("voc").help("Average precision (AP), where a box is found at an overlap (IoU) of 0.5"),
        PossibleValue::new("voc07").help("The same, sampled at eleven recalls"),
        PossibleValue::new("coco").help("AP over overlaps from 0.5 to 0.95, and by size"),
        PossibleValue::new("fddb").help("The share of faces found against the number of false alarms"),
        PossibleValue::new("uiuc").help("Recall where it equals precision, by the car benchmark's rule"),
    ]);
    names.try_map(|name| name.parse::<Protocol>())
}

pub fn size(text: &str) -> Result<[usize; 2], &'static str> {
    let sides = text.split_once(['x', 'X', '×']).and_then(|(w, h)| Some([w.parse().ok()?, h.parse().ok()?]));
    sides.ok_or("give a width and a height, as in 80x80")
}
