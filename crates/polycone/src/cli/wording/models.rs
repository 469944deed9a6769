//! What a model is, and how its training ended.

use super::fact::{Fact, percent};
use super::table::{print_line, print_table, row};
use crate::ClassifierParams;
use crate::cli::output::print_json;
use crate::tasks::Summary;
use serde::Deserialize;
use std::io::Result;

/// With more columns of plain numbers than this, they share a line.
const MAX_PLAIN_COLUMNS: usize = 8;
const MAX_IMPORTANT_COLUMNS: usize = 20;

pub fn print_summary(summary: &Summary, as_json: bool) -> Result<()> {
    if as_json {
        return print_json(summary);
    }
    let facts = serde_json::to_value(summary)?;
    print_model(Fact(&facts))?;
    Fact(&facts).get("cross_validation").known().map_or(Ok(()), print_cross_validation)
}

pub fn print_model(model: Fact<'_>) -> Result<()> {
    print_tone_range(model)?;
    match model.get("kind").text() {
        "" => return Ok(()),
        "classifier" => print_classifier(model, &format!("{} features", model.get("features"))),
        "photo-classifier" => print_classifier(model, &format!("photos, by {}", model.get("embedder"))),
        "embedder" => print_line(format!("features of photos: {}", model.get("embedder"))),
        "ranker" => print_ranker(model),
        "tagger" => print_tagger(model),
        "structured" => print_structured(model),
        "liblinear" => print_liblinear(model),
        "detector" => print_detector(model),
        "localizer" => print_localizer(model),
        "pose" => print_pose(model),
        "defect-model" => print_defects(model),
        _ => model.entries().into_iter().try_for_each(|(name, fact)| print_line(format!("{name}: {fact}"))),
    }?;
    print_column_uses(model.get("encoding"))
}

/// What a model of tables has learned, as `inspect` shows it.
pub fn print_learned(model: Fact<'_>) -> Result<()> {
    if let Some(weights) = model.get("weights").known() {
        return weights.get("classes").items().into_iter().try_for_each(|class| print_weights(class, weights));
    }
    let columns = model.get("importances").items();
    if columns.is_empty() {
        return Ok(());
    }
    let (listed, others) = columns.split_at(columns.len().min(MAX_IMPORTANT_COLUMNS));
    let rows = listed.iter().map(|column| row![column.get("column"), column.get("importance").percent()]);
    let share_listed: f64 = listed.iter().filter_map(|column| column.get("importance").number()).sum();
    let others = (!others.is_empty()).then(|| row!["all others", percent((1.0 - share_listed).max(0.0))]);
    print_table(&["column", "importance"], rows.chain(others).collect())
}

fn print_weights(class: Fact<'_>, weights: Fact<'_>) -> Result<()> {
    let name = class.get("label").known().map_or("the score".into(), |label| format!("class {label}"));
    let offset = if class.get("vertex").known().is_some() { ", u = x − vertex" } else { "" };
    let unit = if weights.get("unit_rows").is_true() { ", x is a row at length 1" } else { "" };
    print_line(format!("{name}: {}, where b = {}{offset}{unit}", class.get("score"), class.get("b").single()))?;
    let parts = Vec::from_iter(["w", "gamma", "vertex"].into_iter().filter(|part| class.get(part).known().is_some()));
    let mut rows = Vec::from_iter(weights.get("features").items().into_iter().map(|name| row![name]));
    for part in &parts {
        rows.iter_mut().zip(class.get(part).items()).for_each(|(row, value)| row.push(value.single().to_string()));
    }
    print_table(&[&["feature"], &parts[..]].concat(), rows)
}

/// What is made of each of a table's columns, unless all are plain numbers.
pub fn print_column_uses(encoding: Fact<'_>) -> Result<()> {
    let columns = encoding.items();
    let is_plain = |column: &&Fact<'_>| is_complete_number(column) && column.get("used").is_true();
    let plain = columns.iter().filter(is_plain).count();
    if plain == columns.len() {
        return Ok(());
    }
    let lists_plain = plain <= MAX_PLAIN_COLUMNS;
    let listed = columns.iter().filter(|column| lists_plain || !is_plain(column));
    let rows = listed.map(|column| row![column.get("column"), column.get("kind"), column.get("treatment")]);
    let others = (!lists_plain).then(|| row![format!("{plain} others"), "number", "used as they are"]);
    print_table(&["column", "kind", "what is done"], rows.chain(others).collect())
}

/// Whether a column has a number in every row.
pub fn is_complete_number(column: &Fact<'_>) -> bool {
    column.get("kind").text() == "number" && column.get("missing").count() == 0
}

fn print_cross_validation(folds: Fact<'_>) -> Result<()> {
    let [accuracy, deviation, ap] = ["accuracy", "accuracy_sd", "mean_ap"].map(|key| folds.get(key).percent());
    let count = folds.get("folds");
    print_line(format!("{count}-fold cross-validation: accuracy {accuracy} ± {deviation}, mean AP {ap}"))
}

fn print_tone_range(model: Fact<'_>) -> Result<()> {
    let [black, white] = model.get("tone_range").items()[..] else { return Ok(()) };
    print_line(format!("deep images: {} is black and {} is white", black.single(), white.single()))
}

fn print_classes(model: Fact<'_>, header: &[&str], cells: fn(Fact<'_>) -> Vec<String>) -> Result<()> {
    print_table(header, model.get("classes").items().into_iter().map(cells).collect())
}

/// The objective and the gap at which a solver ended.
fn ending(solved: Fact<'_>) -> [String; 2] {
    let remark = if solved.get("converged").is_true() { "" } else { " (stopped short)" };
    [solved.get("objective").decimals(4), solved.get("gap").decimals(4) + remark]
}

fn print_ending(model: Fact<'_>) -> Result<()> {
    let [objective, gap] = ending(model);
    print_line(format!("objective {objective}, gap {gap}"))
}

/// `input` says what it classifies.
fn print_classifier(model: Fact<'_>, input: &str) -> Result<()> {
    let settings = model.get("settings");
    let kept_rows: u64 = model.get("classes").items().iter().map(|class| class.get("kept_rows").count()).sum();
    let accepted =
        settings.get("accept").known().map(|share| format!("accepts about {} of known rows", share.percent()));
    let remarks = [
        accepted.or(Some("closed set".into())),
        model.get("held_out_accuracy").known().map(|share| format!("held-out accuracy {}", share.percent())),
        (kept_rows > 0).then(|| format!("holds {kept_rows} training rows")),
        model.get("constraints").known().map(|count| format!("trained jointly, with {count} constraints held")),
    ];
    print_line(format!("classifier of {input}: {}", ClassifierParams::deserialize(settings.0)?.describe()))?;
    print_line(Vec::from_iter(remarks.into_iter().flatten()).join("; "))?;
    print_classes(model, &["class", "rows", "cones", "provably bounded", "objective", "gap"], |class| {
        let bounded = if class.get("bounded").is_true() { "yes" } else { "no" };
        let [objective, gap] = ending(class);
        row![class.get("label"), class.get("rows").single(), class.get("cones"), bounded, objective, gap]
    })
}

fn method_and_c(settings: Fact<'_>) -> String {
    format!("{}, C {}", settings.get("method"), settings.get("c"))
}

fn print_ranker(model: Fact<'_>) -> Result<()> {
    print_line(format!(
        "ranker of {} features: {}; held-out pairs swapped {}",
        model.get("features"),
        method_and_c(model.get("settings")),
        model.get("held_out_swapped").percent()
    ))?;
    print_ending(model)
}

fn print_tagger(model: Fact<'_>) -> Result<()> {
    let settings = model.get("settings");
    print_line(format!(
        "tagger of {} features and {} tags: {}{}; held-out accuracy {}",
        model.get("features"),
        model.get("tags").items().len(),
        method_and_c(settings),
        settings.get("cones").known().map_or(String::new(), |cones| format!(", cones {cones}")),
        model.get("held_out_accuracy").percent()
    ))?;
    print_ending(model)
}

fn print_structured(model: Fact<'_>) -> Result<()> {
    let remark = if model.get("exact").is_true() { "" } else { "; its gap is approximate" };
    print_line(format!("structured SVM of {} weights{remark}", model.get("features")))?;
    print_ending(model)
}

fn print_liblinear(model: Fact<'_>) -> Result<()> {
    let labels = Vec::from_iter(model.get("labels").items().into_iter().map(Fact::text));
    print_line(format!(
        "LIBLINEAR model: {}, {} features, labels {labels:?}",
        model.get("solver"),
        model.get("features")
    ))
}

/// Where a detector's masks come from, or that SAM only tightens its boxes.
fn print_outlining(model: Fact<'_>) -> Result<()> {
    let classes = model.get("classes").items();
    let with_sam = classes.iter().filter(|class| class.get("sam_share").0.as_f64().is_some_and(|share| share > 0.0));
    let names = Vec::from_iter(with_sam.map(|class| class.get("label").to_string()));
    let which = if names.len() == classes.len() { "every class".into() } else { names.join(", ") };
    match (model.get("has_masks").is_true(), names.is_empty()) {
        (true, true) => print_line("masks: from its own mask head"),
        (true, false) => print_line(format!("masks: SAM runs on each photo, for {which}")),
        (false, false) => print_line(format!("SAM tightens the boxes of {which}")),
        (false, true) => Ok(()),
    }
}

fn print_detector(model: Fact<'_>) -> Result<()> {
    let settings = model.get("settings");
    let is_moved = |class: &Fact<'_>| class.get("threshold").number().is_some_and(|own| own != 0.0);
    for class in model.get("classes").items().into_iter().filter(is_moved) {
        print_line(format!(
            "{}: what scored {} after training now scores 0",
            class.get("label"),
            class.get("threshold")
        ))?;
    }
    let method = settings.get("method");
    let features = match settings.get("backbone").known() {
        Some(backbone) => backbone.get("name").to_string(),
        None => format!("{}, cells of {} pixels", settings.get("features"), settings.get("cell")),
    };
    if model.get("search").text() == "one-pass" {
        print_line(format!("detector: {method} on one pass of {features}, effort {}", settings.get("effort")))?;
        print_outlining(model)?;
        return print_classes(model, &["class", "boxes", "held-out AP"], |class| {
            row![class.get("label"), class.get("boxes"), class.get("held_out_ap").percent()]
        });
    }
    print_line(format!("detector: {method} on {features}"))?;
    print_outlining(model)?;
    print_classes(model, &["class", "boxes", "windows in cells", "smallest", "overlap", "C", "held-out AP"], |class| {
        row![
            class.get("label"),
            class.get("boxes"),
            Vec::from_iter(class.get("windows").items().into_iter().map(window)).join(", "),
            class.get("min_size").decimals(0) + " px",
            class.get("overlap").decimals(2),
            class.get("c"),
            class.get("held_out_ap").percent(),
        ]
    })
}

/// Columns and rows, as in `6x8`.
fn grid(sides: Fact<'_>) -> String {
    Vec::from_iter(sides.items().iter().map(Fact::to_string)).join("x")
}

fn window(window: Fact<'_>) -> String {
    grid(window.get("cells")) + if window.get("mirror_pair").is_true() { " pair" } else { "" }
}

fn print_localizer(model: Fact<'_>) -> Result<()> {
    let settings = model.get("settings");
    print_line(format!("localizer: {} training on {} visual words", settings.get("trainer"), settings.get("words")))?;
    print_classes(model, &["class", "C", "held-out loss", "objective", "gap"], |class| {
        let [objective, gap] = ending(class);
        row![class.get("label"), class.get("c"), class.get("held_out_loss").decimals(2), objective, gap]
    })
}

fn print_pose(model: Fact<'_>) -> Result<()> {
    let settings = model.get("settings");
    print_tone_range(model.get("detector"))?;
    print_detector(model.get("detector"))?;
    print_line(format!("parts: {} training of {}", settings.get("trainer"), settings.get("method")))?;
    print_classes(model, &["class", "parts", "C", "objective", "gap"], |class| {
        let [objective, gap] = ending(class);
        row![class.get("label"), class.get("parts").items().len(), class.get("c"), objective, gap]
    })
}

fn print_defects(model: Fact<'_>) -> Result<()> {
    let [cones, network, good, bad] = ["cones", "network", "good", "bad"].map(|key| model.get(key));
    let position = if model.get("uses_position").is_true() { "with" } else { "without" };
    print_line(format!(
        "defects: {cones} cones on {} cells of {network}, {position} position",
        grid(model.get("grid"))
    ))?;
    let turns = Vec::from_iter(model.get("turns").items().into_iter().map(Fact::text));
    if !turns.is_empty() {
        print_line(format!("it also learned from copies that lie {}", turns.join(", or ")))?;
    }
    if model.get("has_region").is_true() {
        print_line("it looks only in its region")?;
    }
    print_line(format!("held out, {} of {} good photos are flagged", good.get("flagged"), good.get("photos")))?;
    if bad.get("photos").count() > 0 {
        let auroc = bad.get("auroc").percent();
        print_line(format!("{} of {} bad photos are flagged; AUROC {auroc}", bad.get("flagged"), bad.get("photos")))?;
    }
    let oddest = model.get("oddest").items();
    if oddest.is_empty() {
        return Ok(());
    }
    let rows = oddest.iter().map(|photo| row![photo.get("file"), photo.get("score").decimals(2)]);
    print_table(&["good photos that look least like the rest", "score"], rows.collect())
}
