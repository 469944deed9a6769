//! What structured training reads besides the rows: queries, sequences, preference pairs and cost matrices.

use super::Table;
use crate::error::{At, ensure, quoted};
use crate::{Result, text};
use polycone_learn::ranking::Preferences;
use polycone_learn::structured::Costs;
use polycone_learn::{Error, Monitor, Rows, require};
use std::collections::HashSet;
use std::path::Path;

impl Table {
    fn query_ids(&self) -> Result<&[u64]> {
        Ok(self.queries.as_deref().ok_or_else(|| Error::Data("not every row has a qid".into()))?)
    }

    /// The order that the labels, as grades, give within each `qid`.
    pub fn preferences(&self) -> Result<Preferences> {
        let labels = self.labels.as_ref().ok_or_else(|| Error::Data("the rows have no grades".into()))?;
        let grade = |i: usize| {
            labels
                .get(i)
                .parse()
                .map_err(|_| Error::Data(format!("row {}: the grade {} is not a number", i + 1, quoted(labels.get(i)))))
        };
        Ok(Preferences::graded(&(0..self.rows.len()).map(grade).collect::<Result<Vec<f64>, _>>()?, self.query_ids()?)?)
    }

    /// The lengths of the sequences: the runs of rows with one `qid`.
    pub fn sequences(&self) -> Result<Vec<usize>> {
        let (mut seen, mut lengths) = (HashSet::new(), Vec::new());
        for run in self.query_ids()?.chunk_by(|a, b| a == b) {
            require!(
                seen.insert(run[0]),
                Data,
                "row {}: its qid has come before; a sequence's rows must lie together",
                lengths.iter().sum::<usize>() + 1
            );
            lengths.push(run.len());
        }
        Ok(lengths)
    }
}

/// A small file's lines as cells, split at tabs, semicolons, commas or else spaces.
fn cells(path: &Path, monitor: Monitor<'_>) -> Result<Vec<(usize, Vec<String>)>> {
    let content = text::decode(text::read_bytes(path)?, path, monitor)?;
    let lines: Vec<(usize, &str)> = (1..)
        .zip(content.lines())
        .filter(|(_, line)| !line.trim_matches([' ', '\t', ',', ';']).is_empty() && !line.starts_with("sep="))
        .collect();
    ensure!(!lines.is_empty(), At::file(path), "it is empty");
    let separator = [b'\t', b';', b',']
        .into_iter()
        .find(|byte| lines.iter().all(|(_, line)| line.trim_end().as_bytes().contains(byte)));
    let split = |(number, line): (usize, &str)| {
        let Some(separator) = separator else {
            return Ok((number, line.split_whitespace().map(String::from).collect()));
        };
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).delimiter(separator).from_reader(line.trim_end().as_bytes());
        let record = reader.records().next().transpose().map_err(|cause| At::line(path, number).error(cause))?;
        Ok((number, {
            let mut cells: Vec<String> = record.iter().flatten().map(|cell| cell.trim().to_string()).collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            cells
        }))
    };
    lines.into_iter().map(split).collect()
}

/// Reads a cost matrix with a row for each true class and a column for each answer. The first row and column name them; a
/// matrix of bare numbers follows the order of `classes`.
pub fn read_costs(path: impl AsRef<Path>, classes: &[String], monitor: Monitor<'_>) -> Result<Costs> {
    let (path, k, mut costs) = (path.as_ref(), classes.len(), Costs::default());
    let lines = cells(path, monitor)?;
    let named = lines.len() != k || lines[0].1.iter().any(|cell| cell.replace(',', ".").parse::<f64>().is_err());
    ensure!(
        lines.len() == k + usize::from(named),
        At::file(path),
        "the data has {k} classes, so it needs {k} rows of costs, and may have a row of names; it has {} lines",
        lines.len()
    );
    let place = |name: &String, seen: &mut Vec<usize>, at: At<'_>| {
        let same = |class: &String| class.parse::<f64>().is_ok_and(|number| name.parse() == Ok(number));
        let class = classes.iter().position(|class| class == name).or_else(|| classes.iter().position(same));
        let class = class.ok_or_else(|| at.error(format!("the data has no class {}", quoted(name))))?;
        ensure!(!seen.contains(&class), at, "the class {} comes twice", quoted(name));
        seen.push(class);
        Ok(class)
    };
    let commas = lines
        .iter()
        .skip(usize::from(named))
        .flat_map(|line| line.1.iter().skip(usize::from(named)))
        .any(|cell| cell.contains(','));
    let (mut answers, mut truths) = (Vec::from_iter((0..k).filter(|_| !named)), Vec::new());
    if let Some((number, names)) = lines.first().filter(|_| named) {
        ensure!([k, k + 1].contains(&names.len()), At::line(path, *number), "it must name the {k} classes");
        names[names.len() - k..]
            .iter()
            .try_for_each(|name| place(name, &mut answers, At::line(path, *number)).map(drop))?;
    }
    for (row, (number, cells)) in lines[usize::from(named)..].iter().enumerate() {
        let at = At::line(path, *number);
        ensure!(
            cells.len() == k + usize::from(named),
            at,
            "it has {} cells, and needs {}",
            cells.len(),
            k + usize::from(named)
        );
        let truth = if named { place(&cells[0], &mut truths, at)? } else { row };
        for (cell, &answer) in cells[usize::from(named)..].iter().zip(&answers) {
            let grouped =
                |mark: char| cell.split_once(mark).is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3);
            ensure!(
                !(grouped(',') || grouped('.') && commas),
                at,
                "{} could be thousands or a decimal; write it without grouping, and with a point",
                quoted(cell)
            );
            let cost = text::number(&cell.replace(',', "."), &format!("the cost of {}", quoted(&classes[answer])), at)?;
            ensure!(
                cost >= 0.0 && (truth != answer || cost == 0.0),
                at,
                "the cost of {} is {cost}; costs are not negative, and the right answer's is 0",
                quoted(&classes[answer])
            );
            costs.set(&classes[truth], &classes[answer], cost);
        }
    }
    Ok(costs)
}

/// Reads preference pairs among `rows` rows: on each line the better row's number and the worse one's, from 1.
pub fn read_pairs(path: impl AsRef<Path>, rows: usize, monitor: Monitor<'_>) -> Result<Preferences> {
    let pair = |(number, cells): &(usize, Vec<String>)| {
        let places = cells
            .iter()
            .map(|cell| {
                cell.parse::<f64>()
                    .ok()
                    .filter(|row| (1.0..=rows as f64).contains(row) && row.fract() == 0.0)
                    .map(|row| row as usize - 1)
            })
            .collect::<Vec<_>>();
        match places[..] {
            [Some(better), Some(worse)] if better != worse => Ok([better, worse]),
            _ => Err(At::line(path.as_ref(), *number)
                .error(format!("it must be two different row numbers from 1 to {rows}"))),
        }
    };
    let lines = cells(path.as_ref(), monitor)?;
    let header = lines[0].1.iter().all(|cell| cell.starts_with(char::is_alphabetic));
    Ok(Preferences::pairs(&lines[usize::from(header)..].iter().map(pair).collect::<Result<Vec<_>>>()?)?)
}
