//! Tables: LIBSVM, CSV, `.npy`, Parquet and Excel's `.xlsx`, told apart by their content.
//!
//! The last two become a `grid` of the text that they would be saved as. `csv_layout` works out what each column is for,
//! and [`polycone_learn::columns`] turns the cells into features, as it does a data frame's.
#![cfg_attr(not(all(feature = "parquet", feature = "xlsx")), allow(dead_code, reason = "those formats use the rest"))]

mod csv;
mod csv_header;
mod csv_layout;
mod csv_rows;
mod csv_writer;
mod grid;
mod libsvm;
mod npy;
mod npy_header;
#[cfg(feature = "parquet")]
mod parquet;
mod parts;
mod sidecar;
mod structure;
#[cfg(feature = "xlsx")]
mod xlsx;

#[cfg(feature = "images")]
pub(crate) use csv_writer::BYTE_ORDER_MARK;
pub use csv_writer::SpreadsheetText;
pub use npy::write as write_npy;
pub use parts::{is_folder_of_parts, parts_in};
use polycone_learn::columns::{Column, ColumnKind, Schema};
pub use structure::{read_costs, read_pairs};

use crate::error::{At, ensure};
use crate::{Result, signatures, text};
use grid::Grid;
use parts::Part;
use polycone_learn::{Labels, Matrix, Monitor, Remedy, Rows};
use sidecar::Sidecar;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A format for tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum TableFormat {
    /// `label index:value …`, as LIBSVM, LIBLINEAR and SVMlight have it.
    Libsvm,
    /// Cells separated by commas, semicolons, tabs, bars or spaces.
    Csv,
    /// A NumPy array.
    Npy,
    /// Apache Parquet.
    Parquet,
    /// An Excel workbook.
    Xlsx,
}
polycone_learn::impl_names!(TableFormat, "table format");

/// How to read a table. The default recognises everything that it can, and needs labels.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TableOptions {
    /// The format, in place of recognising it.
    pub format: Option<TableFormat>,
    /// CSV: the label column's name, its position from 1, `first` or `last`.
    pub label: Option<String>,
    /// A file of labels: `.npy`, text with one a line, or a table of them.
    pub labels: Option<PathBuf>,
    /// Sample weights: a CSV column, or a file like `labels`.
    pub weights: Option<String>,
    /// CSV: columns to leave out.
    pub ignore: Vec<String>,
    /// CSV: the column that holds each row's query or sequence, like `qid`. It is not a feature.
    pub query: Option<String>,
    /// Whether those are sequences, whose columns of words are then of the kind `word`.
    pub has_sequences: bool,
    /// CSV: whether the first row is a header.
    pub header: Option<bool>,
    /// LIBSVM: whether indices start at 0.
    pub zero_based: Option<bool>,
    /// Read for the model with this schema: the same columns, in the same order.
    pub schema: Option<Schema>,
    /// Do not require labels, nor refuse bad ones.
    pub unlabelled: bool,
    /// Keep every column of very wide sparse data, even those that no row uses.
    pub keep_empty_columns: bool,
    /// What these columns hold, in place of working it out. They are named as `label` is.
    pub kinds: BTreeMap<String, ColumnKind>,
    /// Further words for a missing value.
    pub missing: Vec<String>,
    /// The workbook's sheet, by name or by position from 1.
    pub sheet: Option<String>,
    /// Columns to hand back as they are written, in [`Table::kept`]. `None` keeps none; an empty list keeps the
    /// identifiers of `schema`.
    pub keep: Option<Vec<String>>,
    /// With `unlabelled`: still leave out the rows without a label, as training would, unless no row has one.
    pub as_for_training: bool,
    /// When to take the rows for one class, without a label.
    pub one_class: Option<OneClass>,
}

/// When a table needs no label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OneClass {
    /// Whatever its columns are.
    Always,
    /// Unless some column looks like a label.
    IfNoColumnCouldBeOne,
}

/// Rows read from a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// The features.
    pub rows: Matrix<'static>,
    /// The labels; always there unless [`TableOptions::unlabelled`] was set.
    pub labels: Option<Labels>,
    /// The sample weights, if asked for.
    pub weights: Option<Vec<f32>>,
    /// Each row's `qid`, if all have one.
    pub queries: Option<Vec<u64>>,
    /// How the columns became features.
    pub schema: Schema,
    /// The format that it was read as.
    pub format: TableFormat,
    /// The name and the cells of each column that [`TableOptions::keep`] asks for.
    pub kept: Vec<(String, Vec<String>)>,
    /// The rows without any value, if the model that it was read for rejects those.
    pub empty_rows: Vec<usize>,
    /// What became of each of the file's rows; empty if all are here.
    statuses: Vec<RowStatus>,
    /// What the file of labels knows each row by; empty if it goes by position.
    keys: Vec<String>,
}

/// What became of a file's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RowStatus {
    Kept,
    Unlabelled,
    Empty,
}

/// A file's content, as far as it can be read without knowing what its columns are for.
enum Content {
    Npy(Vec<u8>),
    Text(String),
    Cells(Grid),
}

impl Table {
    fn new(rows: Matrix<'static>, schema: Schema, format: TableFormat) -> Self {
        Self {
            rows,
            labels: None,
            weights: None,
            queries: None,
            schema,
            format,
            kept: Vec::new(),
            empty_rows: Vec::new(),
            statuses: Vec::new(),
            keys: Vec::new(),
        }
    }
}

impl TableFormat {
    fn of(bytes: &[u8]) -> Option<Self> {
        let signs = [
            (Self::Npy, npy::recognises(bytes)),
            (Self::Parquet, signatures::is_parquet(bytes)),
            (Self::Xlsx, signatures::is_zip(bytes)),
        ];
        signs.into_iter().find(|(_, is_recognised)| *is_recognised).map(|(format, _)| format)
    }

    fn has_cells(self) -> bool {
        !matches!(self, Self::Libsvm | Self::Npy)
    }
}

impl TableOptions {
    /// Reads a file, a folder of a table's parts, or standard input for `-`. Anything skipped or assumed is told to
    /// `monitor`.
    pub fn read(&self, path: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<Table> {
        let path = path.as_ref();
        if path.is_dir() {
            return self.table_of(self.content_of_parts(path, monitor)?, path, monitor);
        }
        match npy::mapped(path, self) {
            Some(table) => self.complete(table, self.label_file(monitor)?, path, monitor),
            None => self.parse(text::read_bytes(path)?, path, monitor),
        }
    }

    /// Reads the unpacked content of a file; errors call it `name`.
    pub fn parse(&self, bytes: Vec<u8>, name: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<Table> {
        self.table_of(self.content(bytes, name.as_ref(), monitor)?, name.as_ref(), monitor)
    }

    /// Whether each row is to get an answer, so that none may be left out.
    fn answers_each_row(&self) -> bool {
        self.unlabelled && !self.as_for_training && self.query.is_none() && self.weights.is_none()
    }

    /// The user's own words for a missing value: the model's, if the table is read for one that has any.
    fn missing_words(&self) -> &[String] {
        self.schema.as_ref().and_then(|schema| schema.encoding.as_ref()).map_or(&self.missing, |own| &own.missing)
    }

    /// The same options, with their words for a missing value added to the model's.
    fn with_missing_words_merged(&self) -> Cow<'_, Self> {
        let mut merged = Cow::Borrowed(self);
        if !self.missing.is_empty()
            && let Some(encoding) = merged.to_mut().schema.as_mut().and_then(|schema| schema.encoding.as_mut())
        {
            encoding.missing.extend_from_slice(&self.missing);
        }
        merged
    }

    fn content(&self, bytes: Vec<u8>, path: &Path, monitor: Monitor<'_>) -> Result<Content> {
        let at = At::file(path);
        Ok(match self.format.or_else(|| TableFormat::of(&bytes)) {
            Some(TableFormat::Npy) => Content::Npy(bytes),
            Some(TableFormat::Parquet) => {
                self.parquet_content(vec![Part { path: path.into(), bytes, partition: Vec::new() }], at, monitor)?
            }
            #[cfg(not(feature = "xlsx"))]
            Some(TableFormat::Xlsx) => return Err(feature_is_off(TableFormat::Xlsx, at)),
            #[cfg(feature = "xlsx")]
            Some(TableFormat::Xlsx) => {
                Content::Cells(xlsx::grid(bytes, self.sheet.as_deref(), self.schema.as_ref(), at, monitor)?)
            }
            _ => Content::Text(text::decode(&bytes, at, monitor)?),
        })
    }

    #[cfg(feature = "parquet")]
    fn parquet_content(&self, parts: Vec<Part>, at: At<'_>, monitor: Monitor<'_>) -> Result<Content> {
        parquet::grid(parts, self.schema.as_ref(), at, monitor).map(Content::Cells)
    }

    #[cfg(not(feature = "parquet"))]
    fn parquet_content(&self, _: Vec<Part>, at: At<'_>, _: Monitor<'_>) -> Result<Content> {
        Err(feature_is_off(TableFormat::Parquet, at))
    }

    /// The parts of a CSV file are joined, and a header that comes again is skipped as in any other.
    fn content_of_parts(&self, folder: &Path, monitor: Monitor<'_>) -> Result<Content> {
        let parts = parts::read(folder)?;
        if parts.iter().any(|part| signatures::is_parquet(&part.bytes)) {
            return self.parquet_content(parts, At::file(folder), monitor);
        }
        let mut joined = String::new();
        for part in parts {
            joined += &text::decode(&part.bytes, At::file(&part.path), monitor)?;
            if !joined.ends_with('\n') {
                joined.push('\n');
            }
        }
        Ok(Content::Text(joined))
    }

    fn table_of(&self, content: Content, path: &Path, monitor: Monitor<'_>) -> Result<Table> {
        let labels = self.label_file(monitor)?;
        let key = labels.as_ref().and_then(Sidecar::key_name);
        let of_grid = |grid| csv::table(grid, key, path, &self.with_missing_words_merged(), monitor);
        let table = match content {
            Content::Npy(bytes) => npy::table(&bytes, path, self)?,
            Content::Cells(grid) => of_grid(grid)?,
            Content::Text(text) => {
                ensure!(!text.trim().is_empty(), At::file(path), "it is empty");
                if self.format.map_or_else(|| libsvm::recognises(&text, path), |format| format == TableFormat::Libsvm) {
                    libsvm::table(text, path, self, monitor)?
                } else {
                    of_grid(Grid::of_csv(text))?
                }
            }
        };
        self.complete(table, labels, path, monitor)
    }

    fn label_file(&self, monitor: Monitor<'_>) -> Result<Option<Sidecar<'_>>> {
        self.labels.as_deref().map(|file| read_sidecar(file, monitor)).transpose()
    }

    /// Adds what other files hold, and what a model's schema asks for.
    fn complete(
        &self,
        mut table: Table,
        labels: Option<Sidecar<'_>>,
        path: &Path,
        monitor: Monitor<'_>,
    ) -> Result<Table> {
        let at = At::file(path);
        let format = table.format;
        let names_columns =
            !self.ignore.is_empty() || !self.kinds.is_empty() || self.keep.iter().flatten().next().is_some();
        let is_for_cells = names_columns || self.label.is_some() || self.header.is_some();
        ensure!(
            format.has_cells() || !is_for_cells,
            at,
            "it is {format}, which has no header or named columns to choose"
        );
        ensure!(format == TableFormat::Xlsx || self.sheet.is_none(), at, "it is {format}, which has no sheets");
        if let Some(file) = labels {
            table.labels = Some(file.for_rows_of(&table, monitor)?.iter().collect());
        }
        if let Some(file) = self.weights.as_ref().map(Path::new).filter(|_| table.weights.is_none()) {
            let weight = |(row, text): (usize, &String)| {
                Ok(text::number(text, &format!("weight {}", row + 1), At::file(file))? as f32)
            };
            // The keys are the label file's, which the weights' need not share.
            table.keys.clear();
            let cells = read_sidecar(file, monitor)?.for_rows_of(&table, monitor)?;
            table.weights = Some(cells.iter().enumerate().map(weight).collect::<Result<_>>()?);
        }
        let may_lack_labels = self.unlabelled || self.one_class == Some(OneClass::Always) || format.has_cells();
        if table.labels.is_none() && !may_lack_labels {
            return Err(at.error_with_remedy("it has no labels", Remedy::GiveLabelFile));
        }
        if let Some(schema) = &self.schema {
            table.rows = if format.has_cells() || table.schema.encoding.is_some() {
                schema.narrow(table.rows)?
            } else {
                encode_numbers(schema, table.rows, at)?
            };
            table.schema = schema.clone();
        } else if let Some(labels) = &table.labels {
            for finding in table.schema.leaks(&table.rows, labels) {
                at.note(monitor, finding);
            }
        }
        Ok(table)
    }
}

/// A format's Cargo feature has the format's name.
#[cfg(not(all(feature = "parquet", feature = "xlsx")))]
fn feature_is_off(format: TableFormat, at: At<'_>) -> crate::Error {
    at.error(format!(
        "it is {format}, and polycone was built without the Cargo feature `{format}`; save it as CSV, or turn that on"
    ))
}

/// The model's features, from rows of numbers that have the file's width.
fn encode_numbers(schema: &Schema, rows: Matrix<'static>, at: At<'_>) -> Result<Matrix<'static>> {
    if schema.is_plain() || rows.width() != schema.width() {
        return Ok(schema.narrow(rows)?);
    }
    let columns = Column::all_of(&rows);
    let encoded = schema.features(&Vec::from_iter(columns.iter().map(Some)), rows.len());
    Ok(encoded.map_err(|error| at.error_with_remedy(error.with_row(), error.remedy))?.rows)
}

fn read_sidecar<'a>(path: &'a Path, monitor: Monitor<'_>) -> Result<Sidecar<'a>> {
    match TableOptions::default().content(text::read_bytes(path)?, path, monitor)? {
        Content::Npy(bytes) => Ok(Sidecar::of_values(npy::column(&bytes, path)?, path)),
        Content::Text(text) | Content::Cells(Grid { text, .. }) => Sidecar::of_text(&text, path),
    }
}
