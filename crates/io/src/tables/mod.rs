//! Tables of feature vectors: LIBSVM, CSV and `.npy`, told apart by their content.

mod csv;
mod csv_header;
mod csv_layout;
mod libsvm;
mod npy;
mod structure;

pub use npy::write as write_npy;
pub use structure::{read_costs, read_pairs};

use crate::error::{At, ensure};
use crate::{Result, text};
use polycone_learn::{Labels, Matrix, Monitor, Remedy, Rows};
use serde::{Deserialize, Serialize};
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
}
polycone_learn::impl_names!(TableFormat, "table format");

/// How a table's columns became features. A model keeps it, so that later files are read the same way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The number of features in the file.
    pub(crate) width: usize,
    /// Their names, if the file had a header.
    pub(crate) names: Vec<String>,
    pub(crate) label_name: Option<String>,
    /// Where the label stood among the features, from 0.
    pub(crate) label_position: Option<usize>,
    /// Whether LIBSVM indices start at 0; unknown for a model trained on another format.
    pub(crate) zero_based: Option<bool>,
    /// For very wide sparse data, the only columns that training saw. Rows then have these and one more, the norm of
    /// the rest.
    #[serde(with = "polycone_learn::tensor")]
    pub(crate) used: Vec<u32>,
}

impl Schema {
    /// `width` features that are known only by their position.
    pub fn positional(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// Features with these names.
    pub fn named(names: Vec<String>) -> Self {
        Self { width: names.len(), names, ..Self::default() }
    }

    /// The features' names; empty if they have none.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of features in the file.
    pub fn width(&self) -> usize {
        self.width
    }

    /// What to call the model's feature at this position.
    #[doc(hidden)]
    pub fn describe(&self, feature: usize) -> String {
        let column =
            if self.used.is_empty() { Some(feature) } else { self.used.get(feature).map(|&column| column as usize) };
        let numbered = |column: usize| format!("feature {}", column + usize::from(self.zero_based != Some(true)));
        column.map_or("the features that training never saw".into(), |column| {
            self.names.get(column).map_or_else(|| numbered(column), String::clone)
        })
    }

    /// Whether it belongs with a model of this many features.
    #[doc(hidden)]
    pub fn fits(&self, width: usize) -> bool {
        let own = if self.used.is_empty() { self.width } else { self.used.len() + 1 };
        own == width && [0, self.width].contains(&self.names.len())
    }

    /// `rows`, which have the file's width, with the columns that the model was trained on.
    #[doc(hidden)]
    pub fn narrow<'a>(&self, rows: Matrix<'a>) -> Result<Matrix<'a>> {
        if self.used.is_empty() || rows.width() != self.width {
            Ok(rows)
        } else {
            libsvm::keep_columns(&rows, &self.used)
        }
    }
}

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
        let table = if self.format.map_or(npy::recognises(&bytes), |format| format == TableFormat::Npy) {
            npy::table(&bytes, path, self)?
        } else {
            let text = text::decode(&bytes, None, at, monitor)?;
            drop(bytes);
            ensure!(!text.trim().is_empty(), at, "it is empty");
            if self.format.map_or_else(|| libsvm::recognises(&text, path), |format| format == TableFormat::Libsvm) {
                libsvm::table(text, path, self, monitor)?
            } else {
                self.csv(&text, path, monitor)?
            }
        };
        self.complete(table, path, monitor)
    }

    fn csv(&self, text: &str, path: &Path, monitor: Monitor<'_>) -> Result<Table> {
        let Some(query) = &self.query else { return csv::table(text, path, self, monitor) };
        let mut without_query = self.clone();
        without_query.ignore.push(query.clone());
        let mut table = csv::table(text, path, &without_query, monitor)?;
        // Query ids may be any text, so a second reading takes them as its labels.
        let schema = Some(Schema { label_name: Some(query.clone()), label_position: None, ..table.schema.clone() });
        let query_as_label =
            Self { label: Some(query.clone()), labels: None, schema, unlabelled: false, ..self.clone() };
        let ids = csv::table(text, path, &query_as_label, monitor.muted())?.labels;
        table.queries = ids.map(|ids| ids.ids().iter().map(|&id| id as u64).collect());
        Ok(table)
    }

    /// Adds what other files hold, and what a model's schema asks for.
    fn complete(&self, mut table: Table, path: &Path, monitor: Monitor<'_>) -> Result<Table> {
        let at = At::file(path);
        let for_csv = self.label.is_some() || !self.ignore.is_empty() || self.header.is_some();
        ensure!(
            table.format == TableFormat::Csv || !for_csv,
            at,
            "it is {}, which has no header or named columns to choose",
            table.format
        );
        let n = table.rows.len();
        if let Some(file) = &self.labels {
            table.labels = Some(read_column(file, n, monitor)?.iter().collect());
        }
        if let Some(file) = self.weights.as_ref().map(Path::new).filter(|_| table.weights.is_none()) {
            let weight = |(row, text): (usize, &String)| {
                Ok(text::number(text, &format!("weight {}", row + 1), At::file(file))? as f32)
            };
            table.weights = Some(read_column(file, n, monitor)?.iter().enumerate().map(weight).collect::<Result<_>>()?);
        }
        if table.labels.is_none() && !self.unlabelled {
            return Err(at.error_with_remedy("it has no labels", Remedy::GiveLabelFile));
        }
        if let Some(schema) = &self.schema {
            table.rows = schema.narrow(table.rows)?;
            table.schema = schema.clone();
        }
        Ok(table)
    }
}

/// One value for each of `rows` rows, from a `.npy` or a text file.
fn read_column(path: &Path, rows: usize, monitor: Monitor<'_>) -> Result<Vec<String>> {
    let bytes = text::read_bytes(path)?;
    let values = if npy::recognises(&bytes) {
        npy::column(&bytes, path)?
    } else {
        text::lines(&text::decode(&bytes, None, At::file(path), monitor)?).map(|(_, line)| line.to_string()).collect()
    };
    ensure!(values.len() == rows, At::file(path), "it has {} values, and the table has {rows} rows", values.len());
    Ok(values)
}

/// Why `value` cannot be a feature, if it cannot.
fn unusable(value: f32) -> Option<&'static str> {
    if value.abs() <= polycone_learn::rows::MAX_VALUE {
        None
    } else if value.is_finite() {
        Some("is beyond the limit of ±1e15")
    } else {
        Some("is not a finite number")
    }
}
