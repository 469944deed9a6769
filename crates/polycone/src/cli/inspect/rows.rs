//! Describing a table.

use crate::Rows;
use crate::cli::console::{percent, plain, say, table};
use crate::io::Table;
use anyhow::Result;
use polycone_learn::{rows::for_each_row, stats};
use serde_json::{Value, json};
use std::collections::HashSet;

/// What is odd about a table, in a sentence each.
fn suspects(data: &Table, classes: &[(String, usize)]) -> Vec<String> {
    let (mut found, ones) = (Vec::new(), vec![1.0; data.rows.len()]);
    let variances = stats::variances(&data.rows, &ones, &stats::mean(&data.rows, &ones));
    let constant: Vec<usize> = (0..variances.len()).filter(|&j| variances[j] == 0.0).collect();
    if let Some(&first) = constant.first().filter(|_| !data.rows.is_sparse()) {
        let name = data.schema.names().get(first).map_or((first + 1).to_string(), |name| format!("{name:?}"));
        found.push(format!("{} feature(s) never change, such as {name}", constant.len()));
    }
    found.extend(data.labels.iter().flat_map(|labels| labels.lookalike_notes()).map(|note| note.to_string()));
    let few: Vec<&String> = classes.iter().filter(|class| class.1 < 3).map(|class| &class.0).collect();
    found.extend(few.first().map(|first| format!("{} class(es) have fewer than 3 rows, such as {first:?}", few.len())));
    found.extend(
        data.labels.is_none().then(|| "not every row has a label; give --label or --labels if there are any".into()),
    );
    found
}

pub fn inspect(data: &Table, as_json: bool) -> Result<()> {
    let classes: Vec<(String, usize)> =
        data.labels.iter().flat_map(|labels| labels.classes().iter().cloned().zip(labels.counts())).collect();
    let (n, width, mut nonzero, mut range) =
        (data.rows.len(), data.schema.width(), 0, [f32::INFINITY, f32::NEG_INFINITY]);
    for_each_row(&data.rows, |_, x| {
        nonzero += x.values().iter().filter(|value| **value != 0.0).count();
        let zero = (x.values().len() < width).then_some(&0.0);
        range = x.values().iter().chain(zero).fold(range, |[low, high], &value| [low.min(value), high.max(value)]);
    });
    let (queries, suspects) =
        (data.queries.as_ref().map(|queries| queries.iter().collect::<HashSet<_>>().len()), suspects(data, &classes));
    if as_json {
        let classes: Value = classes.into_iter().collect();
        let summary = json!({ "kind": "table", "format": data.format, "rows": n, "features": width, "columns": data.schema.names(),
            "nonzero": nonzero, "range": range, "queries": queries, "classes": classes, "suspect": suspects });
        return Ok(say!("{summary}")?);
    }
    let (density, queries) = (
        percent(nonzero as f64 / (n * width) as f64),
        queries.map_or(String::new(), |count| format!(", {count} queries")),
    );
    say!("{}: {n} rows, {width} features, {} classes{queries}", data.format, classes.len())?;
    say!("values from {} to {}; {density} are not zero", range[0], range[1])?;
    if !classes.is_empty() {
        table(&["class", "rows"], classes.iter().take(200).map(|(class, rows)| vec![class.clone(), rows.to_string()]))?;
    }
    Ok(suspects.iter().try_for_each(|text| say!("suspect: {}", plain(text)))?)
}
