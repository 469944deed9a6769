//! What each column of a CSV file is for.

use super::csv_header::{Head, LABEL_NAMES, commonest_unit, drop_repeated_headers, is_amount, name_the_row_names};
use super::{OneClass, TableFormat, TableOptions};
use crate::Result;
use crate::delimited::Record;
use crate::error::{At, ensure, quoted};
use crate::note::Finding;
use polycone_learn::columns::frame::{Cells, ColumnKind, Words, is_missing, title};
use polycone_learn::columns::kinds::{ROW_NUMBER_NAMES, are_padded, is_named_as_id};
use polycone_learn::columns::numerals::{Mark, is_number};
use polycone_learn::columns::{Schema, dates, number_rule, units};
use polycone_learn::{Monitor, Remedy};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// How many columns a note names, and how many an error offers to choose from.
const MAX_COLUMNS_NOTED: usize = 5;
const MAX_COLUMNS_OFFERED: usize = 12;

/// With fewer rows, that all labels differ says nothing.
const MIN_ROWS_FOR_ID: usize = 6;

/// What a column's first cells are.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Numbers,
    /// Numbers that may differ by too little for single precision.
    LargeNumbers,
    /// Whole numbers with zeros in front, which may be identifiers.
    PaddedNumbers,
    /// Or nothing at all.
    MostlyNumbers,
    MostlyWords,
}

impl Content {
    fn of(column: usize, rows: &[Record], missing: &[String]) -> Self {
        let filled = || rows.iter().map(|row| row.cell(column)).filter(|cell| !is_missing(cell, missing));
        let cells = filled().count();
        if are_padded(filled()) {
            return Content::PaddedNumbers;
        }
        if cells > 0 && filled().all(is_number) {
            let values = filled().filter_map(|cell| Mark::Point.parse(cell).or_else(|| Mark::Comma.parse(cell)));
            return if number_rule::fits_single_precision(values) { Content::Numbers } else { Content::LargeNumbers };
        }
        // `5 stars` may be a class.
        let is_measured = |unit: &&str| {
            ["", units::DAYS].contains(unit) || units::is_money_or_percent(unit) || !has_classes(column, rows)
        };
        let unit = commonest_unit(column, rows).filter(is_measured);
        let numbers = filled().filter(|cell| is_amount(cell, unit)).count();
        if 2 * numbers >= cells { Content::MostlyNumbers } else { Content::MostlyWords }
    }
}

/// Columns are given by their position in the file.
#[derive(Default)]
pub struct Layout {
    /// Where the first row with a value starts.
    pub start: Option<usize>,
    /// Each column's name; empty without a header.
    header: Vec<String>,
    contents: Vec<Content>,
    /// The number of cells in a row, and the number up to its last that is not always empty.
    pub width: usize,
    pub min_width: usize,
    pub features: Vec<usize>,
    /// For each of the schema's columns, its position among the features, unless the file lacks it.
    pub places: Vec<Option<usize>>,
    pub label: Option<usize>,
    pub weight: Option<usize>,
    pub query: Option<usize>,
    /// The column that a file of labels identifies its rows by.
    pub key: Option<usize>,
    pub kept: Vec<usize>,
    /// The columns that the user ignores, and the column of weights.
    set_aside: Vec<usize>,
    /// What the user says that columns hold.
    pub kinds: HashMap<usize, ColumnKind>,
    /// Columns that are skipped for being empty and nameless, and so have to stay empty.
    pub empty: Vec<usize>,
}

impl Layout {
    /// From the file's first `rows`.
    pub fn new(
        mut rows: Vec<Record>,
        format: TableFormat,
        path: &Path,
        options: &TableOptions,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let head = if format == TableFormat::Parquet {
            Head::of_names(&rows, path)?
        } else {
            drop_repeated_headers(&mut rows);
            name_the_row_names(&mut rows);
            Head::new(&rows, path, options, monitor)?
        };
        let at = At::line(path, head.line);
        let width = if head.names.is_empty() { head.data[0].cells.len() } else { head.names.len() };
        let is_blank = |column: usize| !head.data.is_empty() && head.data.iter().all(|row| row.cell(column).is_empty());
        // In a few rows without a header, a model's own column may well be empty.
        let is_models_width = |schema: &Schema| head.names.is_empty() && schema.width == width;
        let keeps_all = options.schema.as_ref().is_some_and(is_models_width);
        let is_empty =
            |&column: &usize| !keeps_all && is_blank(column) && head.names.get(column).is_none_or(String::is_empty);
        let (empty, features) = (0..width).partition(is_empty);
        let mut layout = Self {
            start: head.data.first().map(|row| row.offset),
            header: head.names.clone(),
            contents: (0..width).map(|column| Content::of(column, head.data, options.missing_words())).collect(),
            width,
            min_width: (0..width).rfind(|&column| !is_blank(column)).map_or(0, |last| last + 1),
            features,
            empty,
            ..Self::default()
        };

        if !layout.empty.is_empty() {
            let first = layout.names(&layout.empty, MAX_COLUMNS_NOTED);
            At::file(path).note(monitor, Finding::EmptyColumns { count: layout.empty.len(), first });
        }
        ensure!(layout.min_width > 0, at, "the rows have values only beyond the header's last column");
        layout.choose_kept(options, at)?;
        if layout.starts_with_row_numbers(options) {
            at.note(monitor, Finding::RowNumbers);
            layout.features.remove(0);
        }
        layout.assign(&head, at, options, monitor)?;
        layout.expect_contents(options.schema.as_ref());
        Ok(layout)
    }

    pub fn heading(&self, column: usize) -> &str {
        self.header.get(column).map_or("", String::as_str)
    }

    pub fn has_header(&self) -> bool {
        !self.header.is_empty()
    }

    /// The column with this name, whatever it is for. An empty name is that of a first column of row numbers.
    pub fn headed(&self, name: &str) -> Option<usize> {
        let position = self.header.iter().position(|own| own.to_lowercase() == name.to_lowercase());
        position.filter(|&column| column == 0 || !name.is_empty())
    }

    /// Whether it has a label, or a column that the model's `schema` knows as an identifier.
    pub fn names_its_rows(&self, schema: &Schema) -> bool {
        let is_id = |position| schema.coding(position).is_some_and(|own| own.kind == ColumnKind::Identifier);
        self.label.is_some()
            || self.places.iter().enumerate().any(|(position, place)| place.is_some() && is_id(position))
    }

    /// Whether anything is done with the column's cells.
    pub fn needs(&self, column: usize, schema: Option<&Schema>) -> bool {
        let is_used = |position| match schema {
            Some(schema) => schema.coding(position).is_none_or(|coding| coding.is_used()),
            None => !matches!(self.kinds.get(&column), Some(ColumnKind::Identifier | ColumnKind::Text)),
        };
        let position = self.places.iter().position(|place| place.is_some_and(|place| self.features[place] == column));
        let others = [self.label, self.weight, self.query];
        position.is_some_and(is_used) || others.contains(&Some(column)) || self.kept.contains(&column)
    }

    /// A column as messages call it.
    pub fn name(&self, column: usize) -> String {
        title(self.heading(column), column)
    }

    /// A column as the header of another file would.
    pub fn title(&self, column: usize) -> String {
        Some(self.heading(column))
            .filter(|name| !name.is_empty())
            .map_or(format!("column {}", column + 1), String::from)
    }

    /// Whether a row is the header again, as it is where files were joined.
    pub fn is_header(&self, cells: &[&str]) -> bool {
        let is_name = |(cell, name): (&&str, &String)| cell.trim_start_matches('\u{feff}') == name;
        let has_words = || self.header.iter().any(|name| !name.is_empty() && !is_number(name));
        cells.len() == self.header.len() && cells.iter().zip(&self.header).all(is_name) && has_words()
    }

    fn holds_only_numbers(&self, column: usize) -> bool {
        matches!(self.contents[column], Content::Numbers | Content::LargeNumbers | Content::PaddedNumbers)
    }

    /// What the column's cells are gathered in.
    pub fn no_cells(&self, column: usize) -> Cells {
        match self.contents[column] {
            Content::Numbers => Cells::Numbers(Vec::new()),
            Content::LargeNumbers => Cells::Doubles(Vec::new()),
            Content::PaddedNumbers | Content::MostlyNumbers | Content::MostlyWords => Cells::Words(Words::default()),
        }
    }

    pub fn read_as_words(&mut self, column: usize) {
        self.contents[column] = Content::MostlyNumbers;
    }

    pub fn may_hold_numbers(&self, column: usize) -> bool {
        self.contents[column] != Content::MostlyWords
    }

    /// Whatever their first cells look like, codes and identifiers are read as they are written.
    fn expect_contents(&mut self, schema: Option<&Schema>) {
        for (position, place) in self.places.clone().into_iter().enumerate() {
            let Some(column) = place.map(|place| self.features[place]) else { continue };
            let coding = schema.and_then(|schema| schema.coding(position));
            let is_number = match coding {
                Some(coding) => coding.is_number(),
                None => self.kinds.get(&column).is_none_or(|&kind| kind == ColumnKind::Number),
            };
            let may_be_long_id = schema.is_none() && is_named_as_id(self.heading(column));
            if !is_number {
                self.contents[column] = Content::MostlyWords;
            } else if may_be_long_id && self.holds_only_numbers(column) {
                self.read_as_words(column);
            } else if schema.is_some() && self.holds_only_numbers(column) {
                let has_origin = coding.is_some_and(|coding| coding.origin() != 0.0);
                self.contents[column] = if has_origin { Content::LargeNumbers } else { Content::Numbers };
            }
        }
    }

    fn choose_kept(&mut self, options: &TableOptions, at: At<'_>) -> Result<()> {
        let Some(names) = &options.keep else { return Ok(()) };
        for name in names {
            self.kept.push(self.find(name).ok_or_else(|| self.no_such_column(name, at))?);
        }
        if let Some(schema) = options.schema.as_ref().filter(|_| names.is_empty()) {
            let is_id =
                |&position: &usize| schema.coding(position).is_some_and(|own| own.kind == ColumnKind::Identifier);
            self.kept = (0..schema.names.len())
                .filter(is_id)
                .filter_map(|position| self.named(&schema.names[position]))
                .collect();
        }
        Ok(())
    }

    fn no_such_column(&self, name: &str, at: At<'_>) -> crate::Error {
        let all: Vec<usize> = (0..self.width).filter(|column| !self.empty.contains(column)).collect();
        at.error(format!(
            "there is no column {}; the first are {}",
            quoted(name),
            self.names(&all, MAX_COLUMNS_OFFERED).join(", ")
        ))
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

    /// The feature that the user means by `name`.
    fn find(&self, name: &str) -> Option<usize> {
        let column = self.named(name).or_else(|| match name {
            "first" => self.features.first().copied(),
            "last" | "-1" => self.features.last().copied(),
            _ => name.parse::<usize>().ok()?.checked_sub(1),
        });
        column.filter(|column| self.features.contains(column))
    }

    /// Takes that out of the features.
    fn take(&mut self, name: &str) -> Option<usize> {
        let column = self.find(name)?;
        self.features.retain(|&feature| feature != column);
        Some(column)
    }

    /// Picks the label, the weights and the features.
    fn assign(&mut self, head: &Head<'_>, at: At<'_>, options: &TableOptions, monitor: Monitor<'_>) -> Result<()> {
        let offered = self.names(&self.features, MAX_COLUMNS_OFFERED).join(", ");
        self.take_chosen(options).map_err(|name| self.no_such_column(name, at))?;

        let schema = options.schema.as_ref();
        let named_schema = schema.filter(|schema| !schema.names.is_empty() && !self.header.is_empty());
        let matched = named_schema.map(|schema| self.take_named(schema, at)).transpose()?;
        if let Some(schema) = schema.filter(|_| matched.is_none() && self.set_aside.is_empty()) {
            self.set_aside_as_in_training(schema);
        }
        let has_spare_column = matched.is_some() || schema.is_none_or(|schema| self.features.len() > schema.width);
        let wants_label = options.labels.is_none() && options.one_class != Some(OneClass::Always);
        if self.label.is_none() && wants_label && has_spare_column {
            self.find_label(head, schema, matched.is_some(), at.path, monitor);
        }
        if self.label.is_none() && wants_label && !options.unlabelled {
            if options.one_class.is_none() || self.features.iter().any(|&column| has_classes(column, head.data)) {
                let cause = format!("it is not clear which column is the label (the first are {offered})");
                let remedy =
                    if options.one_class.is_some() { Remedy::NameLabelOrOneClass } else { Remedy::NameLabelColumn };
                return Err(at.error_with_remedy(cause, remedy));
            }
            At::file(at.path).note(monitor, Finding::NoLabelColumn);
        }
        let Some(matched) = matched else {
            let found = self.features.len();
            let wanted = schema.map_or(found, Schema::width);
            ensure!(found == wanted, at, "it has {found} feature columns, and the model expects {wanted}");
            ensure!(wanted > 0, at, "it has no feature columns");
            self.places = (0..found).map(Some).collect();
            return Ok(());
        };
        let mut unused = std::mem::take(&mut self.features);
        unused.retain(|column| !self.kept.contains(column));
        if let Some(&first) = unused.first() {
            At::file(at.path).note(monitor, Finding::UnusedColumns { count: unused.len(), first: self.name(first) });
        }
        for column in matched {
            self.places.push(column.map(|_| self.features.len()));
            self.features.extend(column);
        }
        Ok(())
    }

    /// Without names, only a file with every column that training's had can be told to have the ignored ones.
    fn set_aside_as_in_training(&mut self, schema: &Schema) {
        let columns = self.features.len() + usize::from(self.label.is_some());
        if columns == schema.width + schema.set_aside.len() + usize::from(schema.label_position.is_some()) {
            self.features.retain(|column| !schema.set_aside.contains(column));
        }
    }

    /// Takes the columns that the options name. Fails with a name that is no column's.
    fn take_chosen<'a>(&mut self, options: &'a TableOptions) -> Result<(), &'a str> {
        if let Some(name) = options.label.as_deref() {
            self.label = Some(self.take(name).ok_or(name)?);
        }
        if let Some(name) = options.weights.as_deref() {
            self.weight = self.take(name);
            self.set_aside.extend(self.weight);
            if self.weight.is_none() && !Path::new(name).exists() {
                return Err(name);
            }
        }
        for (name, &kind) in &options.kinds {
            self.kinds.insert(self.find(name).ok_or(name.as_str())?, kind);
        }
        for name in &options.ignore {
            let column = self.take(name).ok_or(name.as_str())?;
            self.set_aside.push(column);
        }
        if let Some(name) = options.query.as_deref() {
            self.query = Some(self.take(name).ok_or(name)?);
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
        let is_text = |&column: &usize| {
            let cells = || head.data.iter().map(|row| row.cell(column));
            let is_id = head.data.len() >= MIN_ROWS_FOR_ID && cells().collect::<HashSet<_>>().len() == head.data.len();
            let is_date = cells().all(dates::is_date);
            !self.may_hold_numbers(column) && !is_id && !is_date && !self.kinds.contains_key(&column)
        };
        let texts: Vec<usize> = self.features.iter().copied().filter(is_text).collect();
        let guess = match texts[..] {
            // A model may have columns of text of its own.
            _ if by_place.is_some() && schema.is_some_and(|schema| !schema.is_plain()) => by_place,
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
    fn take_named(&mut self, schema: &Schema, at: At<'_>) -> Result<Vec<Option<usize>>> {
        let names: Vec<&str> = self.features.iter().map(|&column| self.heading(column)).collect();
        let places = schema.find_columns(&names).map_err(|cause| at.error(cause))?;
        let matched: Vec<Option<usize>> = places.into_iter().map(|place| Some(self.features[place?])).collect();
        let taken: HashSet<&usize> = matched.iter().flatten().collect();
        self.features.retain(|column| !taken.contains(column));
        Ok(matched)
    }

    /// The first or the last column, if only one of the two holds a few whole numbers over and over.
    fn end_with_classes(&self, data: &[Record]) -> Option<usize> {
        let is_candidate = |&column: &usize| self.holds_only_numbers(column) && has_classes(column, data);
        let [first, last] = [self.features.first(), self.features.last()].map(|end| end.copied().filter(is_candidate));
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
        let set_aside = self.set_aside.clone();
        Schema { width: self.features.len(), names, label_name, label_position, set_aside, ..Schema::default() }
    }
}

/// Whether a column holds a few words or whole numbers over and over.
fn has_classes(column: usize, data: &[Record]) -> bool {
    let values: HashSet<&str> = data.iter().map(|row| row.cell(column)).collect();
    let is_fraction = |cell: &&str| is_number(cell) && !cell.parse::<f64>().is_ok_and(|value| value.fract() == 0.0);
    2 * values.len() <= data.len() && !values.iter().any(is_fraction)
}
