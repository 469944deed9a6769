//! Printing a classifier's figures.

use crate::cli::console::{percent, say, table};
use crate::{Evaluation, Predictions};
use serde_json::json;

pub fn print(figures: &Evaluation, rejects: bool) -> std::io::Result<()> {
    let title = format!("{} rows, {} of them of classes that the model never saw", figures.rows, figures.unknown_rows);
    let cost = figures.mean_cost.map(|cost| vec!["mean cost".into(), format!("{cost:.4}")]);
    table(
        &[&title[..], ""],
        figures.summary(rejects).into_iter().map(|(name, share)| vec![name.into(), percent(share)]).chain(cost),
    )?;
    say!("")?;
    // With many classes the matrix fits no screen; --json still has it.
    let k = figures.classes.len();
    let columns: Vec<usize> = (0..if k <= 40 { k } else { 0 }).chain(rejects.then_some(k)).collect();
    let name = |class: usize, other: &str| figures.classes.get(class).map_or(other.into(), String::clone);
    let header: Vec<String> = ["true \\ answer".into(), "AP".into()]
        .into_iter()
        .chain(columns.iter().map(|&class| name(class, "(rejected)")))
        .collect();
    let row = |class: usize| {
        let start = [name(class, "(never seen)"), percent(figures.ap.get(class).copied().flatten())];
        start.into_iter().chain(columns.iter().map(|&answer| figures.confusion[class][answer].to_string())).collect()
    };
    table(&header, (0..k + usize::from(figures.unknown_rows > 0)).map(row))
}

/// Each class's AP, where a photo may have several.
pub fn print_several(
    predictions: &Predictions,
    classes: &[String],
    truth: &[Vec<Option<bool>>],
    as_json: bool,
) -> anyhow::Result<()> {
    let scored =
        classes.iter().zip(truth).filter_map(|(class, has)| Some((class, predictions.average_precision(class, has)?)));
    let (classes, aps): (Vec<&String>, Vec<f64>) = scored.unzip();
    anyhow::ensure!(!aps.is_empty(), "no photo has any of the model's classes");
    let mean = aps.iter().sum::<f64>() / aps.len() as f64;
    if as_json {
        return Ok(say!("{}", json!({ "rows": predictions.len(), "classes": classes, "ap": aps, "mean_ap": mean }))?);
    }
    say!("{} photos: mean AP {}", predictions.len(), percent(mean))?;
    Ok(table(&["class", "AP"], classes.into_iter().zip(aps).map(|(class, ap)| vec![class.clone(), percent(ap)]))?)
}
