//! Measuring rankers and taggers.

use crate::Monitor;
use crate::cli::console::{percent, say, table};
use crate::io::Table;
use crate::ranking::{Ranker, RankingScores};
use crate::structured::Tagger;
use anyhow::{Context, Result};
use serde_json::json;

pub fn ranker(ranker: &Ranker, data: &Table, as_json: bool, monitor: Monitor<'_>) -> Result<()> {
    let figures: RankingScores = data.preferences()?.evaluate(&ranker.predict(&data.rows, monitor)?)?;
    let ndcg = |k: usize| figures.ndcg.map(|ndcg| ndcg[k]);
    if as_json {
        let RankingScores { queries, pairs, swapped_pairs, swapped_share, map, .. } = figures;
        return Ok(say!(
            "{}",
            json!({ "queries": queries, "pairs": pairs, "swapped_pairs": swapped_pairs, "swapped_share": swapped_share,
            "ndcg@1": ndcg(0), "ndcg@5": ndcg(1), "ndcg@10": ndcg(2), "map": map })
        )?);
    }
    let number = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.4}"));
    let rows = [
        ("NDCG@1", number(ndcg(0))),
        ("NDCG@5", number(ndcg(1))),
        ("NDCG@10", number(ndcg(2))),
        ("MAP", number(figures.map)),
        ("swapped pairs", figures.swapped_pairs.to_string()),
        ("swapped, mean share of a query", percent(figures.swapped_share)),
    ];
    Ok(table(
        &[&format!("{} queries, {} pairs", figures.queries, figures.pairs)[..], ""],
        rows.map(|(name, value)| vec![name.into(), value]),
    )?)
}

pub fn tagger(tagger: &Tagger, data: &Table, as_json: bool, monitor: Monitor<'_>) -> Result<()> {
    let (lengths, truth) = (data.sequences()?, data.labels.as_ref().context("the rows have no tags")?);
    let tags = tagger.predict(&data.rows, &lengths, monitor)?;
    let right: Vec<bool> = tags.iter().enumerate().map(|(i, &tag)| tagger.tags()[tag] == truth.get(i)).collect();
    let mut rest = &right[..];
    let whole =
        lengths.iter().filter(|&&length| rest.split_off(..length).is_some_and(|own| !own.contains(&false))).count();
    let [rows, sequences] = [(right.iter().filter(|right| **right).count(), right.len()), (whole, lengths.len())]
        .map(|(part, all)| part as f64 / all as f64);
    Ok(match as_json {
        true => say!(
            "{}",
            json!({ "rows": right.len(), "sequences": lengths.len(), "accuracy": rows, "sequence_accuracy": sequences })
        ),
        false => say!(
            "{} of {} rows are tagged rightly, and {} of {} sequences wholly so",
            percent(rows),
            right.len(),
            percent(sequences),
            lengths.len()
        ),
    }?)
}
