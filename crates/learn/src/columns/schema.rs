//! What a model remembers of the table that it was trained on.

use super::coding::Coding;
use super::encoding::{Encoded, Encoding};
use super::error::{ColumnError, IN_MEMORY, quoted};
use super::frame::{Column, ColumnKind, title};
use super::leaks;
use super::note::{ColumnFinding, InMemoryNote};
use super::used_columns;
use crate::classifier::Reason;
use crate::{Labels, Matrix, Monitor, Result, Rows, SortByFloat, require};
use serde::Serialize;
use std::collections::HashMap;

/// What is made of a column.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnUse {
    /// Its name, or else its position from 1.
    pub column: String,
    /// What it holds.
    pub kind: ColumnKind,
    /// Whether the model sees it.
    pub used: bool,
    /// How many of its cells were missing in training.
    pub missing: usize,
    /// What is done with it, in a few words.
    pub treatment: String,
    /// What is taken off its numbers, if they differ by too little for their size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<f64>,
}

/// A column that lowered a row's score.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnReason {
    /// The column's position, from 0.
    pub feature: usize,
    /// The column's name.
    pub column: String,
    /// The row's value.
    pub value: f32,
    /// The value at the class's centre.
    pub usual: f32,
    /// What the score lost by the difference.
    pub cost: f32,
    /// The row's value in words, where a number would not say it.
    pub text: Option<String>,
    /// The value at the class's centre in words, where a number would not say it.
    pub usual_text: Option<String>,
}

/// How a table's columns became features. A model keeps it, so that later files are read the same way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    /// The number of columns in the file, besides the label.
    pub width: usize,
    /// The columns' names, if the file had a header.
    pub names: Vec<String>,
    /// The name of the label's column.
    pub label_name: Option<String>,
    /// Where the label stood among the features, from 0.
    pub label_position: Option<usize>,
    /// Whether LIBSVM indices start at 0; unknown for a model trained on another format.
    pub zero_based: Option<bool>,
    /// For very wide sparse data, the only columns that training saw. Rows then have these and one more, the norm of
    /// the rest.
    pub used: Vec<u32>,
    /// For a table of cells, what is made of each column. Without it, the columns are the features.
    pub encoding: Option<Encoding>,
    /// The positions in the file, from 0, of the columns that training was told to ignore or to weigh rows by.
    pub set_aside: Vec<usize>,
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

    /// The number of columns in the file, besides the label.
    pub fn width(&self) -> usize {
        self.width
    }

    /// What to call the column at this position, among those that the model has.
    pub fn describe(&self, position: usize) -> String {
        let column = self.place_in_row(position);
        let numbered = |column: usize| format!("feature {}", column + usize::from(self.zero_based != Some(true)));
        column.map_or("the features that training never saw".into(), |column| {
            self.names.get(column).map_or_else(|| numbered(column), String::clone)
        })
    }

    /// Whether it belongs with a model of this many features.
    pub fn fits(&self, width: usize) -> bool {
        let columns_fit = match &self.encoding {
            Some(encoding) => self.used.is_empty() && encoding.codings.len() == self.width && encoding.width() == width,
            None if self.used.is_empty() => self.width == width,
            None => self.used.len() + 1 == width && self.used.iter().all(|&column| (column as usize) < self.width),
        };
        columns_fit && [0, self.width].contains(&self.names.len())
    }

    /// The training `rows` without the columns that none of them uses, if those are most. It remembers which are left.
    pub fn drop_empty_columns<'a>(&mut self, rows: Matrix<'a>) -> Result<Matrix<'a>> {
        if self.encoding.is_none() {
            self.used = used_columns::worth_keeping(&rows).unwrap_or_default();
        }
        self.narrow(rows)
    }

    /// `rows`, which have the file's width, with the columns that the model was trained on.
    pub fn narrow<'a>(&self, rows: Matrix<'a>) -> Result<Matrix<'a>> {
        if self.used.is_empty() || rows.width() != self.width {
            Ok(rows)
        } else {
            used_columns::keep_columns(&rows, &self.used)
        }
    }

    /// Works out what to make of a table in memory, and gives its rows as features. The columns need distinct names, or
    /// none. `missing` are further words for a missing value.
    pub fn learn(columns: &[Column], missing: &[String]) -> Result<(Self, Matrix<'static>)> {
        row_count(columns)?;
        let (encoding, features) = Encoding::fit(columns, missing)?;
        let names: Vec<String> =
            columns.iter().map(|column| column.name.clone()).filter(|name| !name.is_empty()).collect();
        let distinct = std::collections::HashSet::<&String>::from_iter(&names).len();
        require!(
            names.is_empty() || distinct == columns.len(),
            Data,
            "{IN_MEMORY}: some of its columns have no name, or share one"
        );
        Ok((Self { width: columns.len(), names, encoding: Some(encoding), ..Self::default() }, features))
    }

    /// The features of a table in memory. Its columns are found by name, or by position if either side has no names.
    pub fn encode(&self, columns: &[Column]) -> Result<Matrix<'static>> {
        Ok(self.encode_with_notes(columns, Monitor::default())?.rows)
    }

    /// [`encode`](Self::encode), with the rows that have no value. What is assumed is told to the `monitor`.
    pub fn encode_with_notes(&self, columns: &[Column], monitor: Monitor<'_>) -> Result<Encoded> {
        let rows = row_count(columns)?;
        let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
        let places = if self.names.is_empty() || names.iter().all(|name| name.is_empty()) {
            require!(
                columns.len() == self.width,
                Data,
                "{IN_MEMORY}: it has {} columns, and the model expects {}",
                columns.len(),
                self.width
            );
            (0..self.width).map(Some).collect()
        } else {
            self.find_columns(&names).map_err(ColumnError::from)?
        };
        let found: Vec<Option<&Column>> = places.into_iter().map(|place| Some(&columns[place?])).collect();
        let mut encoded = self.features(&found, rows)?;
        for finding in encoded.notes.drain(..) {
            monitor.notify(InMemoryNote(finding));
        }
        Ok(encoded)
    }

    /// Tells the `monitor` of each column of a table in memory that gives the `labels` of its training `rows` away.
    pub fn note_leaks_in_memory(&self, rows: &Matrix<'_>, labels: &Labels, monitor: Monitor<'_>) {
        for finding in self.leaks(rows, labels) {
            monitor.notify(InMemoryNote(finding));
        }
    }

    /// A finding for each column that gives the `labels` of these training `rows` away.
    pub fn leaks(&self, rows: &Matrix<'_>, labels: &Labels) -> Vec<ColumnFinding> {
        let finding = |position: usize| {
            let name = self.names.get(position).map_or("", String::as_str);
            ColumnFinding::GivesLabelAway { column: title(name, self.number_in_file(position) - 1) }
        };
        self.encoding
            .iter()
            .filter(|_| !rows.is_sparse())
            .flat_map(|encoding| leaks::find(encoding, rows, labels))
            .map(finding)
            .collect()
    }

    /// Where each of its columns is among these `names`, in any letter case and spacing. One that is not used may be absent.
    pub fn find_columns(&self, names: &[&str]) -> Result<Vec<Option<usize>>, String> {
        let mut by_lower_case = HashMap::<String, Vec<usize>>::new();
        for (place, name) in names.iter().enumerate() {
            by_lower_case.entry(plain_name(name)).or_default().push(place);
        }
        let find = |(position, name): (usize, &String)| {
            let similar = by_lower_case.get(&plain_name(name)).map_or(&[][..], Vec::as_slice);
            let exact: Vec<usize> = similar.iter().copied().filter(|&place| names[place] == name).collect();
            match (similar, &exact[..]) {
                (&[place], _) | (_, &[place]) => Ok(Some(place)),
                _ if self.coding(position).is_some_and(|coding| !coding.is_used()) => Ok(None),
                ([], _) => Err(format!("the model needs column {}, which is missing", quoted(name))),
                _ => Err(format!("several columns are called {}", quoted(name))),
            }
        };
        self.names.iter().enumerate().map(find).collect()
    }

    /// How the column at this position is encoded, if the table came in cells.
    pub fn coding(&self, position: usize) -> Option<&Coding> {
        self.encoding.as_ref()?.codings.get(position)
    }

    /// The coding of the column with this name, in any letter case and spacing.
    pub fn coding_of(&self, name: &str) -> Option<&Coding> {
        let name = plain_name(name);
        self.coding(self.names.iter().position(|own| plain_name(own) == name)?)
    }

    /// The features of so many `rows`, from the schema's own columns in order. One that is not used may be `None`.
    pub fn features(&self, columns: &[Option<&Column>], rows: usize) -> Result<Encoded, ColumnError> {
        if let Some(encoding) = &self.encoding {
            return encoding.apply(columns, rows);
        }
        let as_they_are = Encoding { codings: vec![Coding::plain(0.0); self.width], ..Encoding::default() };
        for column in columns.iter().flatten() {
            if let super::coding::Values::Numbers(values) = as_they_are.codings[0].read(column, &[], &mut Vec::new())?
                && let Some(row) = values.iter().position(|value| value.is_nan())
            {
                return Err(column.error(row, "is empty, and this model has no value to fill it with", None));
            }
        }
        as_they_are.apply(columns, rows)
    }

    /// Whether a column with this least and greatest number would be counted from its median.
    pub fn needs_origin(range: [f64; 2]) -> bool {
        super::number_rule::needs_origin(range)
    }

    /// Whether each column is one feature, with its own value.
    pub fn is_plain(&self) -> bool {
        self.encoding.as_ref().is_none_or(Encoding::is_plain)
    }

    /// If it does not know what to put in an empty cell, the same schema with each column's `usual` value for that.
    pub fn filled_with(&self, usual: impl FnOnce() -> Option<Vec<f32>>) -> Self {
        /// Wider rows, like LIBSVM's, do not come in cells.
        const MAX_WIDTH: usize = 10_000;
        let lacks_fills =
            self.encoding.is_none() && self.used.is_empty() && self.zero_based.is_none() && self.width <= MAX_WIDTH;
        let codings = lacks_fills.then(usual).flatten().map(|usual| usual.into_iter().map(Coding::plain).collect());
        let encoding = codings.map(|codings| Encoding { codings, ..Encoding::default() });
        Self { encoding: encoding.or_else(|| self.encoding.clone()), ..self.clone() }
    }

    /// What is made of each column; empty unless the table came in cells.
    pub fn column_uses(&self) -> Vec<ColumnUse> {
        let column_use = |(position, coding): (usize, &Coding)| ColumnUse {
            column: self.names.get(position).map_or_else(|| self.number_in_file(position).to_string(), String::clone),
            kind: coding.kind,
            used: coding.is_used(),
            missing: coding.missing,
            treatment: coding.treatment(),
            origin: Some(coding.origin()).filter(|&origin| origin != 0.0),
        };
        self.encoding.iter().flat_map(|encoding| encoding.codings.iter().enumerate().map(column_use)).collect()
    }

    /// A column's number in the file, from 1, counting the label's column too.
    fn number_in_file(&self, position: usize) -> usize {
        1 + position + usize::from(self.label_position.is_some_and(|label| label <= position))
    }

    /// Each column's features, of which there are so many.
    fn spans(&self, features: usize) -> Vec<std::ops::Range<usize>> {
        self.encoding.as_ref().map_or_else(|| (0..features).map(|j| j..j + 1).collect(), Encoding::spans)
    }

    /// The position of each column among those that the model has, and the sum of its features' `values`.
    pub fn sum_by_column(&self, values: &[f32]) -> Vec<(usize, f32)> {
        self.spans(values.len()).into_iter().map(|span| values[span].iter().sum()).enumerate().collect()
    }

    /// Where the column at this position, among those that the model has, stands in a row without its label.
    pub fn place_in_row(&self, position: usize) -> Option<usize> {
        if self.used.is_empty() { Some(position) } else { self.used.get(position).map(|&column| column as usize) }
    }

    /// What to call each feature.
    pub fn feature_names(&self) -> Vec<String> {
        let names_of = |position: usize| {
            let name = self.describe(position);
            self.coding(position).map_or_else(|| vec![name.clone()], |coding| coding.feature_names(&name))
        };
        (0..if self.used.is_empty() { self.width } else { self.used.len() + 1 }).flat_map(names_of).collect()
    }

    /// The `most` costliest columns, from the `reasons` of all the features.
    pub fn explain(&self, mut reasons: Vec<Reason>, most: usize) -> Vec<ColumnReason> {
        reasons.sort_by_key(|reason| reason.feature);
        let spans = self.spans(reasons.len());
        let cost = |span: &std::ops::Range<usize>| reasons[span.clone()].iter().map(|reason| reason.cost).sum::<f32>();
        let mut columns: Vec<_> = spans.into_iter().enumerate().filter(|(_, span)| !span.is_empty()).collect();
        columns.sort_falling(|(_, column)| cost(column));
        let column_reason = |(position, span): (usize, std::ops::Range<usize>)| {
            let own = &reasons[span.clone()];
            let format_value =
                |part: fn(&Reason) -> f32| self.coding(position)?.format_value(&Vec::from_iter(own.iter().map(part)));
            ColumnReason {
                feature: position,
                column: self.describe(position),
                value: own[0].value,
                usual: own[0].usual,
                cost: cost(&span),
                text: format_value(|reason| reason.value),
                usual_text: format_value(|reason| reason.usual),
            }
        };
        columns.into_iter().take(most).map(column_reason).collect()
    }
}

fn plain_name(name: &str) -> String {
    Vec::from_iter(name.split_whitespace()).join(" ").to_lowercase()
}

fn row_count(columns: &[Column]) -> Result<usize> {
    let rows = columns.first().map_or(0, |column| column.cells.len());
    require!(rows > 0, Data, "{IN_MEMORY}: it has no rows, or no columns");
    require!(
        columns.iter().all(|column| column.cells.len() == rows),
        Data,
        "{IN_MEMORY}: its columns differ in length"
    );
    Ok(rows)
}
