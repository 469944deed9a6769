//! What each column of a CSV file is for.

use super::csv_header::{Head, LABEL_NAMES};
use super::{Schema, TableOptions};
use crate::Result;
use crate::delimited::Record;
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use polycone_learn::{Monitor, Remedy};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// How many columns a note names, and how many an error offers to choose from.
const COLUMNS_NOTED: usize = 5;
const COLUMNS_OFFERED: usize = 12;
/// What pandas and R call a column of row numbers.
const ROW_NUMBER_NAMES: [&str; 2] = ["", "Unnamed: 0"];

/// Columns are given by their position in the file.
pub struct Layout {
    /// Where the first row of data starts.
    pub start: usize,
    /// Each column's name; empty without a header.
    header: Vec<String>,
    /// The number of cells in a row.
    pub width: usize,
    pub features: Vec<usize>,
    pub label: Option<usize>,
    pub weight: Option<usize>,
    /// Columns that are skipped for being empty, and so have to stay empty.
    pub empty: Vec<usize>,
}

impl Layout {
    /// From the file's first `rows`.
    pub fn new(rows: &[Record], path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Self> {
        let head = Head::new(rows, path, options, monitor)?;
        let at = At::line(path, head.line);
        let width = if head.names.is_empty() { head.data[0].cells.len() } else { head.names.len() };
        let is_empty = |column: &usize| head.data.iter().all(|row| row.cell(*column).is_empty());
        let (empty, features) = (0..width).partition(is_empty);
        let start = head.data[0].offset;
        let mut layout = Self { start, header: head.names.clone(), width, features, label: None, weight: None, empty };

        if !layout.empty.is_empty() {
            let first = layout.names(&layout.empty, COLUMNS_NOTED);
            At::file(path).note(monitor, Finding::EmptyColumns { count: layout.empty.len(), first });
        }
        ensure!(!layout.features.is_empty(), at, "the rows have values only beyond the header's last column");
        if layout.starts_with_row_numbers(options) {
            at.note(monitor, Finding::RowNumbers);
            layout.features.remove(0);
        }
        layout.assign(&head, at, options, monitor)?;
        Ok(layout)
    }

    fn heading(&self, column: usize) -> &str {
        self.header.get(column).map_or("", String::as_str)
    }

    /// A column as messages call it.
    pub fn name(&self, column: usize) -> String {
        match self.heading(column) {
            "" => (column + 1).to_string(),
            heading => quoted(heading),
        }
    }

    fn names(&self, columns: &[usize], most: usize) -> Vec<String> {
        columns.iter().take(most).map(|&column| self.name(column)).collect()
    }

    fn starts_with_row_numbers(&self, options: &TableOptions) -> bool {
        let is_the_label = matches!(options.label.as_deref(), Some("1" | "first"));
        !self.header.is_empty() && ROW_NUMBER_NAMES.contains(&self.heading(self.features[0])) && !is_the_label
    }

    /// The feature with this name, in any letter case.
    fn named(&self, name: &str) -> Option<usize> {
        if name.is_empty() {
            return None;
        }
        let features = || self.features.iter().copied();
        let exact = features().find(|&column| self.heading(column) == name);
        exact.or_else(|| features().find(|&column| self.heading(column).to_lowercase() == name.to_lowercase()))
    }

    /// Takes the column that the user means by `name` out of the features.
    fn take(&mut self, name: &str) -> Option<usize> {
        let column = self.named(name).or_else(|| match name {
            "first" => self.features.first().copied(),
            "last" | "-1" => self.features.last().copied(),
            _ => name.parse::<usize>().ok()?.checked_sub(1),
        })?;
        let position = self.features.iter().position(|&feature| feature == column)?;
        Some(self.features.remove(position))
    }

    /// Picks the label, the weights and the features.
    fn assign(&mut self, head: &Head<'_>, at: At<'_>, options: &TableOptions, monitor: Monitor<'_>) -> Result<()> {
        let offered = self.names(&self.features, COLUMNS_OFFERED).join(", ");
        self.take_chosen(options)
            .map_err(|name| at.error(format!("there is no column {}; the first are {offered}", quoted(name))))?;

        let schema = options.schema.as_ref();
        let named_schema = schema.filter(|schema| !schema.names.is_empty() && !self.header.is_empty());
        let matched = named_schema.map(|schema| self.take_named(schema, at)).transpose()?;
        let has_spare_column = matched.is_some() || schema.is_none_or(|schema| self.features.len() > schema.width);
        if self.label.is_none() && options.labels.is_none() && has_spare_column {
            self.find_label(head, schema, matched.is_some(), at.path, monitor);
        }
        if self.label.is_none() && options.labels.is_none() && !options.unlabelled {
            let cause = format!("it is not clear which column is the label (the first are {offered})");
            return Err(at.error_with_remedy(cause, Remedy::NameLabelColumn));
        }
        if let Some(matched) = matched {
            let unused = std::mem::replace(&mut self.features, matched);
            if let Some(&first) = unused.first() {
                At::file(at.path)
                    .note(monitor, Finding::UnusedColumns { count: unused.len(), first: self.name(first) });
            }
        }
        let found = self.features.len();
        let wanted = schema.map_or(found, Schema::width);
        ensure!(found == wanted, at, "it has {found} feature columns, and the model expects {wanted}");
        ensure!(wanted > 0, at, "it has no feature columns");
        Ok(())
    }

    /// Takes the columns that the options name. Fails with a name that is no column's.
    fn take_chosen<'a>(&mut self, options: &'a TableOptions) -> Result<(), &'a str> {
        if let Some(name) = options.label.as_deref() {
            self.label = Some(self.take(name).ok_or(name)?);
        }
        if let Some(name) = options.weights.as_deref() {
            self.weight = self.take(name);
            if self.weight.is_none() && !Path::new(name).exists() {
                return Err(name);
            }
        }
        for name in &options.ignore {
            self.take(name).ok_or(name.as_str())?;
        }
        Ok(())
    }

    /// In order of trust: a known name, the only column of text, the place that it had in training, an end column.
    fn find_label(
        &mut self,
        head: &Head<'_>,
        schema: Option<&Schema>,
        matched_by_name: bool,
        path: &Path,
        monitor: Monitor<'_>,
    ) {
        let name_in_training = schema.and_then(|schema| schema.label_name.as_deref());
        let by_name = name_in_training.into_iter().chain(LABEL_NAMES).find_map(|name| self.named(name));
        let place_in_training = schema.and_then(|schema| schema.label_position).filter(|_| !matched_by_name);
        let by_place = place_in_training.and_then(|position| self.features.get(position).copied());
        let is_text = |column: &usize| head.numeric.binary_search(column).is_err();
        let texts: Vec<usize> = self.features.iter().copied().filter(is_text).collect();
        let guess = match texts[..] {
            [only] => Some(only),
            [] if !matched_by_name => by_place.or_else(|| self.end_with_classes(head.data)),
            _ => by_place,
        };
        self.label = by_name.or(guess);
        let Some(label) = self.label else { return };
        self.features.retain(|&column| column != label);
        let is_query = schema.is_some() && self.heading(label).eq_ignore_ascii_case("qid");
        if by_name.is_none() && by_place.is_none() && !is_query {
            At::file(path).note(monitor, Finding::LabelGuessed { column: self.name(label) });
        }
    }

    /// Takes the model's columns out of the features, in the model's order.
    fn take_named(&mut self, schema: &Schema, at: At<'_>) -> Result<Vec<usize>> {
        let mut by_lower_case = HashMap::<String, Vec<usize>>::new();
        for &column in &self.features {
            by_lower_case.entry(self.heading(column).to_lowercase()).or_default().push(column);
        }
        let find = |name: &String| {
            let Some(similar) = by_lower_case.get(&name.to_lowercase()) else {
                return Err(at.error(format!("the model needs column {}, which is missing or empty", quoted(name))));
            };
            let exact: Vec<usize> = similar.iter().copied().filter(|&column| self.heading(column) == name).collect();
            match (&similar[..], &exact[..]) {
                (&[column], _) | (_, &[column]) => Ok(column),
                _ => Err(at.error(format!("several columns are called {}", quoted(name)))),
            }
        };
        let matched: Vec<usize> = schema.names.iter().map(find).collect::<Result<_>>()?;
        let taken: HashSet<&usize> = matched.iter().collect();
        self.features.retain(|column| !taken.contains(column));
        Ok(matched)
    }

    /// The first or the last column, if only one of the two holds a few whole numbers over and over.
    fn end_with_classes(&self, data: &[Record]) -> Option<usize> {
        let is_whole = |cell: &&str| cell.parse::<f64>().is_ok_and(|value| value.fract() == 0.0);
        let has_classes = |column: &usize| {
            let values: HashSet<&str> = data.iter().map(|row| row.cell(*column)).collect();
            2 * values.len() <= data.len() && values.iter().all(is_whole)
        };
        let [first, last] = [self.features.first(), self.features.last()].map(|end| end.copied().filter(has_classes));
        first.xor(last)
    }

    pub fn schema(&self, at: At<'_>, monitor: Monitor<'_>) -> Schema {
        let mut names: Vec<String> = self.features.iter().map(|&column| self.heading(column).to_string()).collect();
        let distinct: HashSet<&String> = names.iter().filter(|name| !name.is_empty()).collect();
        if distinct.len() < names.len() {
            if !self.header.is_empty() {
                at.note(monitor, Finding::ColumnsByPosition);
            }
            names.clear();
        }
        let label_name = self.label.map(|column| self.heading(column).to_string()).filter(|name| !name.is_empty());
        let label_position = self.label.map(|label| self.features.iter().filter(|&&column| column < label).count());
        Schema { width: self.features.len(), names, label_name, label_position, ..Schema::default() }
    }
}
