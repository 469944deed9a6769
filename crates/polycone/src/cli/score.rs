//! `polycone score`, and the reports that `eval` shares with it.

use super::console::{Console, percent, say, table};
use super::inputs::{BoxFlags, FormatFlag};
use crate::Monitor;
use crate::io::Dataset;
use crate::vision::{ClassScore, Detection, Photo};
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use polycone_vision::boxes::classes;
use polycone_vision::metrics::{coco, fddb, uiuc, voc};
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Protocol {
    /// All-point AP at IoU 0.5
    Voc,
    /// Eleven-point AP at IoU 0.5
    Voc07,
    /// AP over IoUs from 0.5 to 0.95, and by size
    Coco,
    /// The discrete ROC curve
    Fddb,
    /// Recall where it equals precision, by the car benchmark's rule
    Uiuc,
}

impl Protocol {
    pub fn ignores_labels(self) -> bool {
        matches!(self, Protocol::Fddb | Protocol::Uiuc)
    }
}

/// Score any detector's results against labelled photos
#[derive(Args)]
#[command(after_help = "Example:\n  polycone score instances_val.json results.json --protocol coco")]
pub struct Command {
    /// A data set's folder, or an annotation file
    truth: PathBuf,
    /// The output of `detect --json`, or COCO, VOC, FDDB or UIUC results
    results: PathBuf,
    /// The rules to score by
    #[arg(long, value_enum, default_value_t = Protocol::Voc)]
    protocol: Protocol,
    /// Print the figures as JSON, as shares of 1
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        let monitor = console.monitor();
        let mut truth = self.boxes.open(&self.truth, &self.format, monitor)?;
        self.boxes.note_all_splits(&truth, "scoring against", "test", monitor);
        let found = polycone_io::results::read(&self.results, &truth, monitor)?;
        let labels: crate::Labels = found.iter().flatten().map(|detection| &detection.label).collect();
        // COCO's results name their classes by the truth's own ids, so there is nothing to reconcile.
        if self.protocol != Protocol::Coco || truth.format() != crate::io::BoxFormat::Coco {
            match_classes(&mut truth, labels.classes(), monitor);
        }
        let known = classes(truth.photos());
        let unscored: std::collections::BTreeSet<_> =
            found.iter().flatten().map(|found| &found.label).filter(|label| !known.contains(label)).collect();
        if !unscored.is_empty() && !self.protocol.ignores_labels() {
            monitor.note(format!("results of classes without any true box are left out: {unscored:?}"));
        }
        let absent: Vec<&String> = known.iter().filter(|class| !labels.classes().contains(class)).collect();
        if !absent.is_empty() && !self.protocol.ignores_labels() {
            monitor.note(format!("classes without any result score 0, and count in the mean: {absent:?}"));
        }
        report(&truth, &found, self.protocol, self.json).with_context(|| self.truth.display().to_string())
    }
}

/// Where the truth and the results each have one class and call it differently, takes the two for the same.
pub fn match_classes(truth: &mut Dataset, labels: &[String], monitor: Monitor<'_>) {
    truth.merge_poses(labels, monitor);
    if let ([class], [label]) = (&classes(truth.photos())[..], labels)
        && class != label
    {
        monitor.note(format!("detections of {label:?} are scored against the only class, {class:?}"));
        let objects = truth.photos_mut().iter_mut().flat_map(|photo| &mut photo.objects);
        objects.filter(|object| object.class() == class).for_each(|object| object.label = Some(label.clone()));
    }
}

pub fn report(truth: &Dataset, found: &[Vec<Detection>], protocol: Protocol, as_json: bool) -> Result<()> {
    let photos = truth.photos();
    ensure!(!classes(photos).is_empty(), "it has no boxes to score against");
    let mut figures = match protocol {
        Protocol::Voc | Protocol::Voc07 => report_voc(photos, found, protocol == Protocol::Voc07, as_json)?,
        Protocol::Coco => {
            // pycocotools breaks ties in score by image id.
            let mut order: Vec<usize> = (0..photos.len()).collect();
            order.sort_by_key(|&k| truth.image_id(k));
            let figures = coco::score(
                &polycone_learn::rows::gather(photos, &order),
                &polycone_learn::rows::gather(found, &order),
            );
            if !as_json {
                table(
                    &["COCO", ""],
                    figures.iter().map(|(name, value)| vec![name.to_string(), format!("{value:.6}")]),
                )?;
            }
            [("protocol", json!("coco"))]
                .into_iter()
                .chain(figures.into_iter().map(|(name, value)| (name, json!(value))))
                .collect()
        }
        Protocol::Fddb => {
            let curve = fddb::score(photos, found);
            if !as_json {
                say!("# FDDB discrete ROC: recall, false positives, threshold")?;
                curve.iter().try_for_each(|point| {
                    say!("{:.6} {} {}", point.true_positive_rate, point.false_positives, point.threshold)
                })?;
            }
            json!({ "protocol": "fddb", "discrete_roc": curve })
        }
        Protocol::Uiuc => {
            let curve = uiuc::curve(photos, found);
            let (recall, counts) = (uiuc::equal_error_recall(&curve), curve.at(0.0));
            if !as_json {
                say!("UIUC: recall at equal precision {}, AP {}", percent(recall), percent(curve.ap()))?;
                say!(
                    "at a score of 0: {} found, {} missed, {} false alarms",
                    counts.hits,
                    counts.misses,
                    counts.false_alarms
                )?;
            }
            json!({ "protocol": "uiuc", "equal_error_recall": recall, "ap": curve.ap(), "at_threshold": counts })
        }
    };
    let errors = polycone_vision::metrics::parts::errors(photos, found);
    if !errors.is_empty() {
        let median = f64::from(polycone_learn::stats::plain_quantile(errors.iter().map(|&error| error as f32), 0.5));
        figures["parts"] = json!({ "count": errors.len(), "median_error": median });
        if !as_json {
            say!(
                "the {} parts of the objects found are off by a median {} of the box's side",
                errors.len(),
                percent(median)
            )?;
        }
    }
    Ok(if as_json { say!("{figures}") } else { Ok(()) }?)
}

fn report_voc(photos: &[Photo], found: &[Vec<Detection>], eleven: bool, as_json: bool) -> Result<Value> {
    let mut scores = voc::score(photos, found);
    scores.iter_mut().filter(|_| eleven).for_each(|score| score.ap = score.ap_11_point);
    let mean = scores.iter().map(|score| score.ap).sum::<f64>() / scores.len() as f64;
    if !as_json {
        say!(
            "VOC {} AP at IoU 0.5 on {} photos: mean {}",
            if eleven { "eleven-point" } else { "all-point" },
            photos.len(),
            percent(mean)
        )?;
        let row = |ClassScore { label, boxes, ap, at_threshold: counts, .. }: &ClassScore| {
            [label.clone(), percent(*ap)]
                .into_iter()
                .chain([*boxes, counts.hits, counts.misses, counts.false_alarms].map(|count| count.to_string()))
                .collect()
        };
        table(&["class", "AP", "boxes", "found at score 0", "missed", "false alarms"], scores.iter().map(row))?;
    }
    Ok(
        json!({ "protocol": if eleven { "voc07" } else { "voc" }, "photos": photos.len(), "mean_ap": mean, "classes": scores }),
    )
}
