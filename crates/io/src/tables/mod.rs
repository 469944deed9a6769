//! Tables: LIBSVM, CSV, `.npy`, Parquet and Excel's `.xlsx`, told apart by their content.
//!
//! The last two are read as the CSV file that they would be saved as. Its columns go through `csv_layout`, `kinds` and
//! `coding`, and a model keeps the outcome as its [`Schema`].

mod answers;
pub(crate) mod coding;
mod csv;
mod csv_header;
mod csv_layout;
pub(crate) mod dates;
pub(crate) mod encoding;
pub(crate) mod frame;
pub(crate) mod kinds;
mod libsvm;
mod npy;
mod parquet;
mod schema;
mod structure;
mod units;
mod used_columns;
mod xlsx;

pub use answers::SpreadsheetText;
pub use frame::{Cells, Column, ColumnKind, Words};
pub use npy::write as write_npy;
pub use schema::{ColumnReason, ColumnUse, Schema};
pub use structure::{read_costs, read_pairs};

use crate::error::{At, ensure};
use crate::note::Finding;
use crate::{Result, delimited, text};
use frame::unusable;
use polycone_learn::rows::gather;
use polycone_learn::{Labels, Matrix, Monitor, Remedy, Rows};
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
    /// A file of labels: `.npy`, or text with one a line.
    pub labels: Option<PathBuf>,
    /// Sample weights: a CSV column, or a file like `labels`.
    pub weights: Option<String>,
    /// CSV: columns to leave out.
    pub ignore: Vec<String>,
    /// CSV: the column that holds each row's query or sequence, like `qid`. It is not a feature.
    pub query: Option<String>,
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
    #[doc(hidden)]
    pub as_for_training: bool,
    /// When to take the rows for one class, without a label.
    #[doc(hidden)]
    pub one_class: Option<OneClass>,
}

/// When a table needs no label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum OneClass {
    Always,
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
    /// Whether each of the file's rows is here; empty if all are.
    is_present: Vec<bool>,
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
            is_present: Vec::new(),
        }
    }
}

impl TableFormat {
    fn of(bytes: &[u8]) -> Option<Self> {
        let signs = [
            (Self::Npy, npy::recognises(bytes)),
            (Self::Parquet, parquet::recognises(bytes)),
            (Self::Xlsx, xlsx::recognises(bytes)),
        ];
        signs.into_iter().find(|(_, is_recognised)| *is_recognised).map(|(format, _)| format)
    }

    fn has_cells(self) -> bool {
        !matches!(self, Self::Libsvm | Self::Npy)
    }
}

impl TableOptions {
    /// Reads a file, or standard input for `-`. Anything skipped or assumed is told to `monitor`.
    pub fn read(&self, path: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<Table> {
        ensure!(!path.as_ref().is_dir(), At::file(path.as_ref()), "it is a folder, and a table is one file");
        match npy::mapped(path.as_ref(), self) {
            Some(table) => self.complete(table, path.as_ref(), monitor),
            None => self.parse(text::read_bytes(path.as_ref())?, path, monitor),
        }
    }

    /// Reads the unpacked content of a file; errors call it `name`.
    pub fn parse(&self, bytes: Vec<u8>, name: impl AsRef<Path>, monitor: Monitor<'_>) -> Result<Table> {
        let path = name.as_ref();
        let at = At::file(name.as_ref());
        let table = match self.format.or_else(|| TableFormat::of(&bytes)) {
            Some(TableFormat::Npy) => npy::table(&bytes, path, self)?,
            Some(format @ TableFormat::Parquet) => {
                let text = parquet::as_csv(bytes, at, monitor)?;
                Table {
                    format,
                    ..csv::table(&text, b',', path, &Self { header: Some(true), ..self.clone() }, monitor)?
                }
            }
            Some(format @ TableFormat::Xlsx) => {
                let text = xlsx::as_csv(bytes, self.sheet.as_deref(), at, monitor)?;
                Table { format, ..csv::table(&text, b',', path, self, monitor)? }
            }
            format => {
                let text = text::decode(&bytes, None, at, monitor)?;
                drop(bytes);
                ensure!(!text.trim().is_empty(), at, "it is empty");
                if format.map_or_else(|| libsvm::recognises(&text, path), |format| format == TableFormat::Libsvm) {
                    libsvm::table(text, path, self, monitor)?
                } else {
                    csv::table(&text, delimited::separator(&text), path, self, monitor)?
                }
            }
        };
        self.complete(table, path, monitor)
    }

    /// Adds what other files hold, and what a model's schema asks for.
    fn complete(&self, mut table: Table, path: &Path, monitor: Monitor<'_>) -> Result<Table> {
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
        if let Some(file) = &self.labels {
            table.labels = Some(read_column(file, &table, monitor)?.iter().collect());
        }
        if let Some(file) = self.weights.as_ref().map(Path::new).filter(|_| table.weights.is_none()) {
            let weight = |(row, text): (usize, &String)| {
                Ok(text::number(text, &format!("weight {}", row + 1), At::file(file))? as f32)
            };
            table.weights =
                Some(read_column(file, &table, monitor)?.iter().enumerate().map(weight).collect::<Result<_>>()?);
        }
        let may_lack_labels = self.unlabelled || self.one_class == Some(OneClass::Always) || format.has_cells();
        if table.labels.is_none() && !may_lack_labels {
            return Err(at.error_with_remedy("it has no labels", Remedy::GiveLabelFile));
        }
        if let Some(schema) = &self.schema {
            table.rows = if format.has_cells() {
                schema.narrow(table.rows)?
            } else {
                schema.features_of_numbers(table.rows, at)?
            };
            table.schema = schema.clone();
        }
        Ok(table)
    }
}

/// One value for each of the table's rows, from a `.npy` or a text file.
fn read_column(path: &Path, table: &Table, monitor: Monitor<'_>) -> Result<Vec<String>> {
    let at = At::file(path);
    let rows = table.rows.len().max(table.is_present.len());
    let bytes = text::read_bytes(path)?;
    let mut values: Vec<String>;
    if npy::recognises(&bytes) {
        values = npy::column(&bytes, path)?;
    } else {
        values = text::lines(&text::decode(&bytes, None, at, monitor)?).map(|(_, line)| line.to_string()).collect();
        if values.len() == rows + 1 && !crate::numerals::is_number(&values[0]) && !values[1..].contains(&values[0]) {
            at.note(monitor, Finding::HeaderSkipped { name: crate::error::quoted(&values.remove(0)) });
        }
    }
    ensure!(values.len() == rows, at, "it has {} values, and the table has {rows} rows", values.len());
    let present: Vec<usize> =
        (0..rows).filter(|&row| table.is_present.get(row).is_none_or(|&is_here| is_here)).collect();
    Ok(gather(&values, &present))
}
