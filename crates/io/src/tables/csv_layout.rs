//! What a CSV file's first rows say: its separator, its header, and what each column is for.

use super::numerals::is_number;
use super::{Schema, TableOptions};
use crate::error::{At, ensure, quoted};
use crate::{Result, text};
use polycone_learn::Monitor;
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// Header names that mark the label column.
const LABEL_NAMES: [&str; 5] = ["label", "labels", "class", "target", "category"];

/// Calls `visit` with the offset and the trimmed cells of each row that has any, until it returns false.
pub fn each_record(text: &str, separator: u8, mut visit: impl FnMut(usize, &[&str]) -> bool) {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    // Reading valid text from memory, with rows of any length, cannot fail.
    while reader.read_record(&mut record).unwrap_or(false) {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = start + text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        // After ", " the reader no longer takes a quote for one.
        let cells = record.iter().map(|raw| {
            raw.trim()
                .strip_prefix('"')
                .and_then(|cell| cell.strip_suffix('"'))
                .filter(|_| raw.starts_with(' '))
                .unwrap_or(raw)
                .trim()
        });
        let cells: Vec<&str> = cells.filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        if cells.iter().any(|cell| !cell.is_empty()) && !visit(start, &cells) {
            return;
        }
    }
}

/// The first rows, with their offsets.
pub type Sample = Vec<(usize, Vec<String>)>;

fn sample(text: &str, separator: u8, rows: usize) -> Sample {
    let mut sample = Vec::new();
    each_record(text, separator, |offset, cells| {
        sample.push((offset, cells.iter().map(|cell| cell.to_string()).collect()));
        sample.len() < rows && (offset < 1 << 20 || sample.len() < 8)
    });
    sample
}

/// The separator that cuts the later rows into the most cells that are numbers, and the first rows as it cuts them.
pub fn separator(text: &str) -> (u8, Sample) {
    let merit = |separator: u8| {
        let rows = sample(text, separator, 40);
        let cells = || rows[rows.len() / 2..].iter().flat_map(|row| &row.1).filter(|cell| !cell.is_empty());
        let splits = cells().count() > rows.len() - rows.len() / 2;
        // Rows such as `1,5` are one number or two; a header with the separator in it settles that.
        (
            splits && cells().any(|cell| is_number(cell)),
            cells().filter(|cell| is_number(cell)).count() * 1000 / cells().count().max(1),
        )
    };
    let best = b" |,\t;"
        .iter()
        .copied()
        .map(|separator| (merit(separator), separator))
        .filter(|found| found.0.0)
        .max_by_key(|found| found.0.1);
    let separator = best.map_or(b',', |found| found.1);
    (separator, sample(text, separator, 500))
}

/// What each column is for, by position in the file.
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

fn cell(row: &[String], column: usize) -> &str {
    row.get(column).map_or("", String::as_str)
}

impl Layout {
    /// A column as messages call it.
    pub fn name(&self, column: usize) -> String {
        Some(cell(&self.header, column)).filter(|name| !name.is_empty()).map_or((column + 1).to_string(), quoted)
    }

    pub fn new(text: &str, rows: &Sample, path: &Path, options: &TableOptions, monitor: Monitor<'_>) -> Result<Self> {
        ensure!(!rows.is_empty(), At::file(path), "it has no rows");
        let at = |row: usize| At::line(path, text::line_of(text, rows[row].0));
        let later = &rows[rows.len() / 2..];
        let count =
            |column: usize, test: fn(&str) -> bool| later.iter().filter(|row| test(cell(&row.1, column))).count();
        let usual = |test: fn(&str) -> bool| {
            (0..later[later.len() / 2].1.len())
                .filter(|&column| 2 * count(column, test) > later.len())
                .collect::<Vec<_>>()
        };
        let (filled, numeric) = (usual(|cell| !cell.is_empty()), usual(is_number));
        ensure!(!numeric.is_empty(), at(rows.len() / 2), "no column holds numbers, or there is only a header");

        let wanted =
            options.label.iter().chain(options.schema.iter().flat_map(|schema| &schema.label_name)).map(String::as_str);
        let label_names: Vec<&str> = wanted.filter(|name| !is_number(name)).chain(LABEL_NAMES).collect();
        let is_full = |row: &[String]| {
            filled.iter().skip(usize::from(filled.len() > 1)).all(|&column| !cell(row, column).is_empty())
        };
        let texts = |row: &[String]| {
            numeric.iter().filter(|&&column| !cell(row, column).is_empty() && !is_number(cell(row, column))).count()
        };
        let is_header = |row: &[String]| {
            // pandas numbers its columns when they have no names.
            let counts_up = numeric.len() >= 4
                && row.iter().filter(|cell| is_number(cell)).enumerate().all(|(k, cell)| *cell == k.to_string());
            let names_label = row.iter().enumerate().any(|(column, name)| {
                label_names.iter().any(|known| name.eq_ignore_ascii_case(known))
                    && !later.iter().any(|other| cell(&other.1, column) == name)
            });
            is_full(row) && (2 * texts(row) >= numeric.len() || names_label || counts_up)
        };
        let is_data = |row: &[String]| {
            2 * numeric.iter().filter(|&&column| is_number(cell(row, column))).count() > numeric.len() && is_full(row)
        };
        let first = rows.iter().position(|row| is_header(&row.1) || is_data(&row.1)).unwrap_or(0);
        let header = Some(first).filter(|&row| options.header.unwrap_or_else(|| is_header(&rows[row].1)));
        if header > Some(0) {
            at(0).note(monitor, format!("{first} line(s) above the header were skipped"));
        }
        if header.is_some_and(|row| options.header.is_none() && 2 * texts(&rows[row].1) < numeric.len()) {
            at(first)
                .note(monitor, "this row was taken for the header although it has numbers; --header no makes it data");
        }
        let data = &rows[header.map_or(0, |row| row + 1)..];
        ensure!(!data.is_empty(), at(first), "there are no rows below the header");

        let mut names = header.map_or(Vec::new(), |row| rows[row].1.clone());
        names.first_mut().into_iter().for_each(|name| *name = name.strip_prefix("# ").unwrap_or(name).to_string());
        let width = if names.is_empty() { data[0].1.len() } else { names.len() };
        let is_empty = |column: &usize| data.iter().all(|row| cell(&row.1, *column).is_empty());
        let (empty, mut features): (Vec<usize>, Vec<usize>) = (0..width).partition(is_empty);
        let mut layout =
            Self { start: data[0].0, header: names, width, features: Vec::new(), label: None, weight: None, empty };
        if !layout.empty.is_empty() {
            let names: Vec<String> = layout.empty.iter().take(5).map(|&column| layout.name(column)).collect();
            At::file(path)
                .note(monitor, format!("{} empty column(s) were skipped: {}", layout.empty.len(), names.join(", ")));
        }
        ensure!(!features.is_empty(), at(first), "the rows have values only beyond the header's last column");
        if header.is_some()
            && ["", "Unnamed: 0"].contains(&cell(&layout.header, features[0]))
            && options.label.as_deref().is_none_or(|label| !["1", "first"].contains(&label))
        {
            at(first).note(monitor, "the unnamed first column was taken for row numbers, and dropped");
            features.remove(0);
        }
        layout.features = features;
        layout.assign(data, &numeric, at(first), options, monitor)?;
        Ok(layout)
    }

    /// The column with this name, in any letter case.
    fn named(&self, name: &str) -> Option<usize> {
        let find = |same: &dyn Fn(&str) -> bool| {
            self.features.iter().copied().find(|&column| same(cell(&self.header, column)))
        };
        find(&|other| other == name)
            .or_else(|| find(&|other| other.to_lowercase() == name.to_lowercase()))
            .filter(|_| !name.is_empty())
    }

    /// Takes the column that the user means by `name` out of the features.
    fn take(&mut self, name: &str) -> Option<usize> {
        let column = self.named(name).or_else(|| match name {
            "first" => self.features.first().copied(),
            "last" | "-1" => self.features.last().copied(),
            _ => name.parse::<usize>().ok()?.checked_sub(1),
        })?;
        Some(self.features.remove(self.features.iter().position(|&feature| feature == column)?))
    }

    /// Picks the label, the weights and the features.
    fn assign(
        &mut self,
        data: &[(usize, Vec<String>)],
        numeric: &[usize],
        at: At<'_>,
        options: &TableOptions,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let listed: Vec<String> = self.features.iter().take(12).map(|&column| self.name(column)).collect();
        let missing =
            |name: &str| at.error(format!("there is no column {}; the first are {}", quoted(name), listed.join(", ")));
        self.label = options.label.as_ref().map(|name| self.take(name).ok_or_else(|| missing(name))).transpose()?;
        self.weight = options.weights.as_ref().and_then(|name| self.take(name));
        options
            .weights
            .iter()
            .filter(|name| self.weight.is_none() && !Path::new(name).exists())
            .try_for_each(|name| Err(missing(name)))?;
        options.ignore.iter().try_for_each(|name| self.take(name).map(drop).ok_or_else(|| missing(name)))?;

        let schema = options.schema.as_ref();
        let by_name = schema.filter(|schema| !schema.names.is_empty() && !self.header.is_empty());
        let matched = by_name.map(|schema| self.take_named(schema, at)).transpose()?;
        let has_spare = matched.is_some() || schema.is_none_or(|schema| self.features.len() > schema.width);
        if self.label.is_none() && options.labels.is_none() && has_spare {
            let known = schema
                .and_then(|schema| schema.label_name.as_deref())
                .into_iter()
                .chain(LABEL_NAMES)
                .find_map(|name| self.named(name));
            let texts: Vec<usize> =
                self.features.iter().copied().filter(|column| numeric.binary_search(column).is_err()).collect();
            let placed = schema
                .filter(|_| matched.is_none())
                .and_then(|schema| self.features.get(schema.label_position?).copied());
            let guess = (texts.len() == 1)
                .then(|| texts[0])
                .or(placed)
                .or_else(|| self.end_with_classes(data).filter(|_| texts.is_empty() && matched.is_none()));
            self.label = known.or(guess);
            self.features.retain(|&column| Some(column) != self.label);
            let is_query = |column: &usize| schema.is_some() && cell(&self.header, *column).eq_ignore_ascii_case("qid");
            if let (None, Some(column), None) = (known, guess.filter(|column| !is_query(column)), placed) {
                At::file(at.0).note(
                    monitor,
                    format!("column {} was taken for the label; --label chooses another", self.name(column)),
                );
            }
        }
        let labelled = self.label.is_some() || options.labels.is_some() || options.unlabelled;
        ensure!(
            labelled,
            at,
            "it is not clear which column is the label; name it with --label (the first are {})",
            listed.join(", ")
        );
        if let Some(matched) = matched {
            let extra: Vec<String> =
                std::mem::replace(&mut self.features, matched).iter().map(|&column| self.name(column)).collect();
            if !extra.is_empty() {
                At::file(at.0).note(
                    monitor,
                    format!(
                        "{} column(s) that the model does not use were skipped, starting with {}",
                        extra.len(),
                        extra[0]
                    ),
                );
            }
        }
        let wanted = schema.map_or(self.features.len(), Schema::width);
        ensure!(
            self.features.len() == wanted,
            at,
            "it has {} feature columns, and the model expects {wanted}",
            self.features.len()
        );
        ensure!(wanted > 0, at, "it has no feature columns");
        Ok(())
    }

    /// Takes the model's columns out of the features, in the model's order.
    fn take_named(&mut self, schema: &Schema, at: At<'_>) -> Result<Vec<usize>> {
        let mut places = HashMap::<String, Vec<usize>>::new();
        self.features
            .iter()
            .for_each(|&column| places.entry(self.header[column].to_lowercase()).or_default().push(column));
        let find = |name: &String| {
            let similar = places.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice);
            match similar
                .iter()
                .filter(|&&column| similar.len() == 1 || self.header[column] == *name)
                .collect::<Vec<_>>()[..]
            {
                [&column] => Ok(column),
                _ if similar.is_empty() => {
                    Err(at.error(format!("the model needs column {}, which is missing or empty", quoted(name))))
                }
                _ => Err(at.error(format!("several columns are called {}", quoted(name)))),
            }
        };
        let matched: Vec<usize> = schema.names.iter().map(find).collect::<Result<_>>()?;
        let taken: HashSet<&usize> = matched.iter().collect();
        self.features.retain(|column| !taken.contains(column));
        Ok(matched)
    }

    /// The first or the last column, if only one of the two holds a few whole numbers over and over.
    fn end_with_classes(&self, data: &[(usize, Vec<String>)]) -> Option<usize> {
        let has_classes = |column: &usize| {
            let values: HashSet<&str> = data.iter().map(|row| cell(&row.1, *column)).collect();
            2 * values.len() <= data.len()
                && values.iter().all(|value| value.parse::<f64>().is_ok_and(|value| value.fract() == 0.0))
        };
        let [first, last] = [self.features.first(), self.features.last()].map(|end| end.copied().filter(has_classes));
        first.xor(last)
    }

    pub fn schema(&self, at: At<'_>, monitor: Monitor<'_>) -> Schema {
        let mut names: Vec<String> =
            self.features.iter().map(|&column| cell(&self.header, column).to_string()).collect();
        if names.iter().filter(|name| !name.is_empty()).collect::<HashSet<_>>().len() < names.len() {
            if !self.header.is_empty() {
                at.note(monitor, "some columns have no name or share one, so later files are matched by position");
            }
            names.clear();
        }
        let label_name =
            self.label.map(|column| cell(&self.header, column).to_string()).filter(|name| !name.is_empty());
        let label_position = self.label.map(|label| self.features.iter().filter(|&&column| column < label).count());
        Schema { width: self.features.len(), names, label_name, label_position, ..Schema::default() }
    }
}
