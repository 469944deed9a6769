//! The flags for reading tables and data sets, which several commands share.

use super::usage;
use crate::io::{BoxFormat, BoxFrame, Dataset, DatasetOptions, Model, Schema, Table, TableFormat, TableOptions};

use crate::{Monitor, Predictions};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct FormatFlag {
    /// The input's format, in place of recognising it: libsvm, csv or npy for a table; yolo, voc, coco, imglab, labelme, fddb,
    /// pascal-text, uiuc, tf-csv or crops for boxes
    #[arg(long)]
    format: Option<String>,
}

impl FormatFlag {
    /// Whether `path` is a folder with no boxes to read.
    pub fn means_album(&self, path: &Path) -> bool {
        self.format.is_none() && path.is_dir() && BoxFormat::of(path).is_none()
    }

    /// Whether `path` is to be read as boxes, not as a table.
    pub fn means_boxes(&self, path: &Path) -> bool {
        let by_name = || {
            path.extension().is_some_and(|ending| {
                ["xml", "json", "yaml", "yml"].iter().any(|known| ending.eq_ignore_ascii_case(known))
            })
        };
        self.format.as_ref().map_or_else(
            || path.is_dir() || by_name() || path.is_file() && BoxFormat::of(path).is_some(),
            |name| name.parse::<TableFormat>().is_err(),
        )
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct TableFlags {
    /// CSV: the label column, by name, by position from 1, or `first` or `last`
    #[arg(long, value_name = "COLUMN", conflicts_with = "labels", allow_hyphen_values = true)]
    label: Option<String>,
    /// A file of labels, one a row: .npy or text
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// CSV: columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// CSV: whether the first row is a header
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// LIBSVM: the first feature's index
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    index_base: Option<u8>,
}

impl TableFlags {
    pub fn options(&self, format: &FormatFlag) -> Result<TableOptions> {
        let mut options = TableOptions::default();
        options.format = format.format.as_deref().map(str::parse).transpose()?;
        (options.label, options.labels, options.ignore) =
            (self.label.clone(), self.labels.clone(), self.ignore.clone());
        (options.header, options.zero_based) = (self.header, self.index_base.map(|base| base == 0));
        Ok(options)
    }
}

/// Reads `data` as the classifier at `name` needs it, and scores it.
pub fn classify(
    model: &Model,
    name: &Path,
    data: &Path,
    mut options: TableOptions,
    monitor: Monitor<'_>,
) -> Result<(Table, Predictions)> {
    match model {
        Model::Classifier { classifier, schema, .. } => {
            options.schema = Some(schema.clone());
            let table = options.read(data, monitor)?;
            let predictions = classifier.predict(&table.rows, monitor)?;
            Ok((table, predictions))
        }
        Model::Liblinear(model) => {
            (options.schema, options.zero_based) =
                (Some(Schema::positional(model.width())), options.zero_based.or(Some(false)));
            let table = options.read(data, monitor)?;
            let predictions = model.predict(&table.rows)?;
            Ok((table, predictions))
        }
        _ if model.box_classes().is_some() => {
            bail!("{}: it is a {}, not a classifier; use `polycone detect`", name.display(), model.kind())
        }
        _ => bail!("{}: its kind is {}, which cannot be used on a table", name.display(), model.kind()),
    }
}

#[derive(Args)]
pub struct ModelFlags {
    /// A saved model, or builtin:face
    pub model: PathBuf,
    /// The weights of the model's network, if they have moved or cannot be downloaded
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    backbone: Option<PathBuf>,
}

impl ModelFlags {
    pub fn open(&self) -> Result<Model> {
        let misplaced = self.model.is_file() && !polycone_io::model::looks_like_model(&self.model);
        let model = match crate::io::open_model(&self.model) {
            Err(error) if misplaced => bail!("{error}; the model comes first, before the data"),
            opened => opened?,
        };
        match &self.backbone {
            #[cfg(feature = "networks")]
            Some(file) => Ok(model.with_backbone(file)),
            _ => Ok(model),
        }
    }
}

/// The images at these paths, and under those that are folders.
pub fn image_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let under = |path: &PathBuf| {
        let found = if path.is_dir() { polycone_io::images::list(path)? } else { vec![path.clone()] };
        ensure!(!found.is_empty(), "{}: it holds no images", path.display());
        Ok(found)
    };
    Ok(paths.iter().map(under).collect::<Result<Vec<_>>>()?.concat())
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct BoxFlags {
    /// Boxes: a split's name (train, val, test) or a file that lists images
    #[arg(long)]
    pub split: Option<String>,
    /// Boxes: skip inverted and empty ones with a note, in place of refusing them
    #[arg(long)]
    skip_bad: bool,
    /// Boxes: which way up photos with an EXIF orientation were labelled: auto, upright or stored
    #[arg(long, value_name = "FRAME")]
    exif: Option<BoxFrame>,
}

impl BoxFlags {
    pub fn open(&self, path: &Path, format: &FormatFlag, monitor: Monitor<'_>) -> Result<Dataset> {
        let mut options = DatasetOptions::default();
        options.format = format.format.as_deref().map(str::parse).transpose()?;
        (options.split, options.skip_bad, options.frame) = (self.split.clone(), self.skip_bad, self.exif);
        Ok(options.open(path, monitor)?)
    }

    /// Says that every split is in use, if the data set has several and none was chosen.
    pub fn note_all_splits(&self, dataset: &Dataset, doing: &str, usual: &str, monitor: Monitor<'_>) {
        if self.split.is_none() && dataset.splits().len() > 1 {
            monitor.note(format!("{doing} every split ({}); --split {usual} chooses one", dataset.splits().join(", ")));
        }
    }

    /// Refuses a split where there is only a table to read.
    pub fn refuse_for_tables(&self) -> Result<()> {
        if self.split.is_some() { Err(usage("--split chooses photos, and this is a table")) } else { Ok(()) }
    }
}

/// Fails now, and not after the work, if `output` cannot be written or is one of the `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let target = std::fs::canonicalize(output).ok();
    let clash = target.is_some() && inputs.into_iter().any(|input| std::fs::canonicalize(input).ok() == target);
    ensure!(!clash, "{}: it is an input, and would be overwritten", output.display());
    Ok(polycone_io::atomic::check_writable(output)?)
}

/// A distinct PNG in `folder`, which is made if need be, for each image. None of them is one of the images.
pub fn drawing_paths(folder: &Path, images: &[String]) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let stems = polycone_io::annotations::distinct_stems(images.iter().map(Path::new));
    let paths: Vec<PathBuf> = stems.iter().map(|stem| folder.join(format!("{stem}.png"))).collect();
    let inputs: std::collections::HashSet<PathBuf> =
        images.iter().filter_map(|image| std::fs::canonicalize(image).ok()).collect();
    match paths.iter().find(|path| std::fs::canonicalize(path).is_ok_and(|path| inputs.contains(&path))) {
        Some(path) => bail!("{}: it is an input, and would be overwritten; draw to another folder", path.display()),
        None => Ok(paths),
    }
}
