//! What structured training reads besides the rows: queries, sequences, preference pairs and cost matrices.

use super::Table;
use crate::delimited::{self, Record};
use crate::error::{At, ensure, quoted};
use crate::{Result, numerals, text};
use polycone_learn::columns::numerals::{LoneComma, is_number};
use polycone_learn::columns::value::{Notation, Value};
use polycone_learn::ranking::Preferences;
use polycone_learn::structured::Costs;
use polycone_learn::{Error, Monitor, Rows};
use std::path::Path;

impl Table {
    fn query_ids(&self) -> Result<&[u64]> {
        Ok(self.queries.as_deref().ok_or_else(|| Error::Data("not every row has a qid".into()))?)
    }

    /// The order that the labels, as grades, give within each `qid`.
    pub fn preferences(&self) -> Result<Preferences> {
        let labels = self.labels.as_ref().ok_or_else(|| Error::Data("the rows have no grades".into()))?;
        let grade = |row: usize| {
            let label = labels.get(row);
            let grade = Value::read(label, Notation::default()).size();
            grade.ok_or_else(|| Error::Data(format!("row {}: the grade {} is not a number", row + 1, quoted(label))))
        };
        let grades: Vec<f64> = (0..self.rows.len()).map(grade).collect::<Result<_, _>>()?;
        Ok(Preferences::graded(&grades, self.query_ids()?)?)
    }

    /// The lengths of the sequences: the runs of rows with one `qid`.
    pub fn sequences(&self) -> Result<Vec<usize>> {
        Ok(polycone_learn::structured::sequence_lengths(self.query_ids()?)?)
    }
}

/// A small file's rows, without the empty cells at their ends.
fn read_records(path: &Path, monitor: Monitor<'_>) -> Result<Vec<Record>> {
    let mut records = delimited::records(&text::read(path, monitor)?);
    // Excel takes such a line as the name of the separator.
    records.retain(|record| !record.cell(0).starts_with("sep="));
    ensure!(!records.is_empty(), At::file(path), "it is empty");
    for record in &mut records {
        while record.cells.pop_if(|cell| cell.is_empty()).is_some() {}
    }
    Ok(records)
}

/// The classes that a cost matrix's rows or columns have named so far, by their positions.
struct NamedClasses<'a> {
    classes: &'a [String],
    named: Vec<usize>,
}

impl NamedClasses<'_> {
    fn add(&mut self, name: &str, at: At<'_>) -> Result<usize> {
        let is_same_number = |class: &String| class.parse::<f64>().is_ok_and(|number| name.parse() == Ok(number));
        let exact = self.classes.iter().position(|class| class == name);
        let class = exact.or_else(|| self.classes.iter().position(is_same_number));
        let class = class.ok_or_else(|| at.error(format!("the data has no class {}", quoted(name))))?;
        ensure!(!self.named.contains(&class), at, "the class {} comes twice", quoted(name));
        self.named.push(class);
        Ok(class)
    }
}

/// The classes of a cost matrix's columns. The header's corner may be empty, filled or left out.
fn answers_in(header: &Record, classes: &[String], path: &Path) -> Result<Vec<usize>> {
    let at = At::line(path, header.line);
    let count = classes.len();
    ensure!([count, count + 1].contains(&header.cells.len()), at, "it must name the {count} classes");
    let mut answers = NamedClasses { classes, named: Vec::new() };
    header.cells[header.cells.len() - count..].iter().map(|name| answers.add(name, at)).collect()
}

/// Reads a cost matrix with a row for each true class and a column for each answer. The first row and column name
/// them; a matrix of bare numbers follows the order of `classes`.
pub fn read_costs(path: impl AsRef<Path>, classes: &[String], monitor: Monitor<'_>) -> Result<Costs> {
    let path = path.as_ref();
    let count = classes.len();
    let records = read_records(path, monitor)?;
    let has_names = records.len() != count || !records[0].cells.iter().all(|cell| is_number(cell));
    let first = usize::from(has_names);
    ensure!(
        records.len() == first + count,
        At::file(path),
        "the data has {count} classes, so it needs {count} rows of costs, and may have a row of names; it has {} lines",
        records.len()
    );
    let answers = if has_names { answers_in(&records[0], classes, path)? } else { (0..count).collect() };
    let rows = &records[first..];
    let cells = rows.iter().flat_map(|row| row.cells.iter().skip(first).map(|cell| (row.line, cell.as_str())));
    let mark = numerals::decimal_mark(cells, LoneComma::IsRefused, path)?;

    let mut truths = NamedClasses { classes, named: Vec::new() };
    let mut costs = Costs::default();
    for (position, row) in rows.iter().enumerate() {
        let at = At::line(path, row.line);
        ensure!(row.cells.len() == first + count, at, "it has {} cells, and needs {}", row.cells.len(), first + count);
        let truth = if has_names { truths.add(row.cell(0), at)? } else { position };
        for (cell, &answer) in row.cells[first..].iter().zip(&answers) {
            let what = format!("the cost of {}", quoted(&classes[answer]));
            let cost = numerals::number(mark, cell, &what, at)?;
            let is_valid = if truth == answer { cost == 0.0 } else { cost >= 0.0 };
            ensure!(is_valid, at, "{what} is {cost}; costs are not negative, and the right answer's is 0");
            costs.set(&classes[truth], &classes[answer], cost);
        }
    }
    Ok(costs)
}

/// Reads preference pairs among `rows` rows: on each line the better row's number and the worse one's, from 1.
pub fn read_pairs(path: impl AsRef<Path>, rows: usize, monitor: Monitor<'_>) -> Result<Preferences> {
    let path = path.as_ref();
    let position = |cell: &String| {
        let number: f64 = cell.parse().ok()?;
        ((1.0..=rows as f64).contains(&number) && number.fract() == 0.0).then(|| number as usize - 1)
    };
    let pair = |record: &Record| match record.cells.iter().map(position).collect::<Vec<_>>()[..] {
        [Some(better), Some(worse)] if better != worse => Ok([better, worse]),
        _ => Err(At::line(path, record.line).error(format!("it must be two different row numbers from 1 to {rows}"))),
    };
    let records = read_records(path, monitor)?;
    let has_header = records[0].cells.iter().all(|cell| cell.starts_with(char::is_alphabetic));
    let pairs: Vec<_> = records[usize::from(has_header)..].iter().map(pair).collect::<Result<_>>()?;
    Ok(Preferences::pairs(&pairs)?)
}
