//! How well a model did.

use super::fact::{Fact, percent};
use super::table::{print_line, print_table, row};
use crate::Evaluation;
use crate::cli::output::print_json;
use crate::tasks::Measures;
use std::io::Result;

/// With more classes the confusion matrix fits no screen; the JSON still has it.
const MAX_CLASSES_SHOWN: usize = 40;
/// The names of COCO's twelve figures start so.
const COCO_FIGURES: [&str; 2] = ["AP", "AR"];
/// So many of the photos that changed are listed at each end.
const CHANGED_SHOWN: usize = 5;

pub fn print_measures(measures: &Measures, as_json: bool) -> Result<()> {
    if as_json {
        return print_json(measures);
    }
    if let Some(figures) = measures.as_evaluation() {
        return print_classes(figures);
    }
    let figures = serde_json::to_value(measures)?;
    match measures.kind() {
        "labels" => print_labels(Fact(&figures)),
        "ranking" => print_ranking(Fact(&figures)),
        "tags" => print_tags(Fact(&figures)),
        "boxes" => {
            print_boxes(Fact(&figures))?;
            measures.verdict().map_or(Ok(()), |verdict| print_comparison(&verdict, Fact(&figures).get("against")))
        }
        "defects" => print_defects(Fact(&figures)),
        _ => print_json(measures),
    }
}

fn print_classes(figures: &Evaluation) -> Result<()> {
    let title = format!("{} rows, {} of them of classes that the model never saw", figures.rows, figures.unknown_rows);
    let shares = figures.summary().into_iter().map(|(name, share)| row![name, percent(share)]);
    let losses = figures.losses().into_iter().map(|(name, loss)| row![name, format!("{loss:.4}")]);
    print_table(&[&title, ""], shares.chain(losses).collect())?;
    print_line("")?;
    print_confusion(figures)
}

/// The position after the last class stands for "never seen" among the rows, and "rejected" among the columns.
fn print_confusion(Evaluation { classes, ap, confusion, unknown_rows, rejects, .. }: &Evaluation) -> Result<()> {
    let shown = if classes.len() <= MAX_CLASSES_SHOWN { classes.len() } else { 0 };
    let answers = Vec::from_iter((0..shown).chain(rejects.then_some(classes.len())));
    let name = |class: usize, otherwise: &'static str| classes.get(class).map_or(otherwise, String::as_str);
    let mut header = vec!["true \\ answer", "AP"];
    header.extend(answers.iter().map(|&class| name(class, "(rejected)")));
    let cells = |class: usize| {
        let mut cells = row![name(class, "(never seen)"), percent(ap.get(class).copied().flatten())];
        cells.extend(answers.iter().map(|&answer| confusion[class][answer].to_string()));
        cells
    };
    let row_count = classes.len() + usize::from(*unknown_rows > 0);
    print_table(&header, (0..row_count).map(cells).collect())
}

fn print_labels(figures: Fact<'_>) -> Result<()> {
    print_line(format!("{} photos: mean AP {}", figures.get("rows"), figures.get("mean_ap").percent()))?;
    let classes = figures.get("classes").items().into_iter().zip(figures.get("ap").items());
    print_table(&["class", "AP"], classes.map(|(class, ap)| row![class, ap.percent()]).collect())
}

fn print_ranking(figures: Fact<'_>) -> Result<()> {
    let means = ["ndcg@1", "ndcg@5", "ndcg@10", "map"];
    let mut rows = Vec::from(means.map(|key| row![key.to_uppercase(), figures.get(key).decimals(4)]));
    rows.push(row!["swapped pairs", figures.get("swapped_pairs")]);
    rows.push(row!["swapped, mean share of a query", figures.get("swapped_share").percent()]);
    print_table(&[&format!("{} queries, {} pairs", figures.get("queries"), figures.get("pairs")), ""], rows)
}

fn print_tags(figures: Fact<'_>) -> Result<()> {
    print_line(format!(
        "{} of {} rows are tagged rightly, and {} of {} sequences wholly so",
        figures.get("accuracy").percent(),
        figures.get("rows"),
        figures.get("sequence_accuracy").percent(),
        figures.get("sequences")
    ))
}

fn print_boxes(figures: Fact<'_>) -> Result<()> {
    match figures.get("protocol").text() {
        "coco" => print_coco(figures),
        "fddb" => print_fddb(figures),
        "uiuc" => print_uiuc(figures),
        "voc07" => print_voc(figures, "eleven-point"),
        _ => print_voc(figures, "all-point"),
    }?;
    if let Some(error) = figures.get("count_error").known().filter(|_| figures.get("classes").items().len() != 1) {
        let [precision, recall] = ["precision", "recall"].map(|key| figures.get(key).percent());
        let (threshold, error) = (threshold(figures), error.decimals(2));
        print_line(format!(
            "all classes at score {threshold}: precision {precision}, recall {recall}, count error {error}"
        ))?;
    }
    // FDDB's curve is for other programs to read.
    if let Some(scenes) = figures.get("empty_scenes").known().filter(|_| figures.get("protocol").text() != "fddb") {
        let [photos, total, with_any] =
            ["photos", "false_alarms", "photos_with_false_alarms"].map(|key| scenes.get(key));
        let rate = scenes.get("false_alarms_per_photo").decimals(2);
        print_line(format!(
            "{photos} photos without objects: {rate} false alarms a photo ({total}, in {with_any} of them)"
        ))?;
    }
    if let Some(masks) = figures.get("masks").known() {
        let [all, loose, tight] = ["AP", "AP50", "AP75"].map(|key| masks.get(key).percent());
        print_line(format!("masks: AP {all} at IoUs from 0.5 to 0.95, {loose} at 0.5 and {tight} at 0.75"))?;
    }
    let Some(parts) = figures.get("parts").known() else { return Ok(()) };
    let count = parts.get("count");
    let error = parts.get("median_error").percent();
    print_line(format!("the {count} parts of the objects found are off by a median {error} of the box's side"))
}

fn threshold(figures: Fact<'_>) -> f64 {
    figures.get("threshold").number().unwrap_or_default()
}

fn print_comparison(verdict: &str, comparison: Fact<'_>) -> Result<()> {
    print_line("")?;
    print_line(verdict)?;
    let mut changed = comparison.get("changed").items();
    let title = format!("photos changed, from the other model to this: {}", changed.len());
    if changed.len() > 2 * CHANGED_SHOWN {
        changed.drain(CHANGED_SHOWN..changed.len() - CHANGED_SHOWN);
    }
    let change =
        |photo: Fact<'_>, key: &str| format!("{} → {}", photo.get("other").get(key), photo.get("model").get(key));
    let cells = |photo: Fact<'_>| row![photo.get("file"), change(photo, "misses"), change(photo, "false_alarms")];
    print_table(&[&title, "missed", "false alarms"], changed.into_iter().map(cells).collect())
}

/// The hits, the misses and the false alarms at the threshold.
fn counts(scored: Fact<'_>) -> [Fact<'_>; 3] {
    ["hits", "misses", "false_alarms"].map(|key| scored.get("at_threshold").get(key))
}

fn print_voc(figures: Fact<'_>, rule: &str) -> Result<()> {
    let classes = figures.get("classes").items();
    let mean = percent(figures.get("mean_ap").number().filter(|_| !classes.is_empty()));
    print_line(format!("VOC {rule} AP at IoU 0.5 on {} photos: mean {mean}", figures.get("photos")))?;
    let present = classes.into_iter().map(|class| {
        let [hits, misses, false_alarms] = counts(class);
        let [ap, precision, recall] = ["ap", "precision", "recall"].map(|key| class.get(key).percent());
        let error = class.get("count_error").decimals(2);
        row![class.get("label"), ap, class.get("boxes"), hits, misses, false_alarms, precision, recall, error]
    });
    let absent = figures.get("absent_classes").items().into_iter();
    let none = percent(None);
    let absent =
        absent.map(|class| row![class.get("label"), none, 0, 0, 0, class.get("false_alarms"), none, none, none]);
    let found = format!("found at score {}", threshold(figures));
    print_table(
        &["class", "AP", "boxes", &found, "missed", "false alarms", "precision", "recall", "count error"],
        present.chain(absent).collect(),
    )
}

fn print_coco(figures: Fact<'_>) -> Result<()> {
    let twelve =
        figures.entries().into_iter().filter(|(name, _)| COCO_FIGURES.iter().any(|start| name.starts_with(start)));
    print_table(&["COCO", ""], twelve.map(|(name, figure)| row![name, figure.decimals(6)]).collect())?;
    for class in figures.get("absent_classes").items() {
        let label = class.get("label").text();
        print_line(format!(
            "{label:?} has no true box, and {} false alarms at a score of {}",
            class.get("false_alarms"),
            threshold(figures)
        ))?;
    }
    Ok(())
}

fn print_fddb(figures: Fact<'_>) -> Result<()> {
    print_line("# FDDB discrete ROC: recall, false positives, threshold")?;
    for point in figures.get("discrete_roc").items() {
        let recall = point.get("true_positive_rate").decimals(6);
        print_line(format!("{recall} {} {}", point.get("false_positives"), point.get("threshold")))?;
    }
    Ok(())
}

fn print_uiuc(figures: Fact<'_>) -> Result<()> {
    let [recall, ap] = ["equal_error_recall", "ap"].map(|key| figures.get(key).percent());
    let [hits, misses, false_alarms] = counts(figures);
    print_line(format!("UIUC: recall at equal precision {recall}, AP {ap}"))?;
    print_line(format!(
        "at a score of {}: {hits} found, {misses} missed, {false_alarms} false alarms",
        threshold(figures)
    ))
}

fn print_defects(figures: Fact<'_>) -> Result<()> {
    let title = format!("{} good photos and {} bad", figures.get("good"), figures.get("bad"));
    let shares = [("AUROC", "auroc"), ("missed defects", "missed"), ("false alarms", "false_alarms")];
    let mut rows = Vec::from(shares.map(|(name, key)| row![name, figures.get(key).percent()]));
    rows.extend(figures.get("pixel_auroc").known().map(|auroc| row!["pixel AUROC", auroc.percent()]));
    print_table(&[&title, ""], rows)?;
    let kinds = figures.get("kinds").items();
    if kinds.len() < 2 {
        return Ok(());
    }
    let cells = |kind: Fact<'_>| {
        row![kind.get("kind"), kind.get("photos"), kind.get("auroc").percent(), kind.get("missed").percent()]
    };
    print_line("")?;
    print_table(&["defect", "photos", "AUROC", "missed"], kinds.into_iter().map(cells).collect())
}
