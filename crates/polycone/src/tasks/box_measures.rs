//! How well boxes were found, by each benchmark's rules.

use super::error::Result;
use super::note::Note;
use super::outline::{Outline, as_object, decimals, percent, row};
use crate::Monitor;
use crate::io::Dataset;
use crate::vision::{ClassScore, Counts, Detection, Photo};
use polycone_learn::require;
use polycone_learn::rows::gather;
use polycone_learn::stats::plain_quantile;
use polycone_vision::boxes::classes;
use polycone_vision::metrics::mistakes::{Diagnosis, Size};
use polycone_vision::metrics::{coco, fddb, parts, uiuc, voc};
use serde::Serialize;
use strum::VariantArray;

pub use polycone_vision::metrics::fddb::Point as RocPoint;
pub use polycone_vision::metrics::mistakes::MistakeCounts;
pub use polycone_vision::metrics::voc::AbsentClass;

/// The rules to score boxes by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Protocol {
    /// Average precision (AP), where a box is found at an intersection over union (IoU) of 0.5.
    #[default]
    Voc,
    /// The same, sampled at eleven recalls.
    Voc07,
    /// AP over IoUs from 0.5 to 0.95, and by size.
    Coco,
    /// The share of faces found against the number of false alarms.
    Fddb,
    /// Recall where it equals precision, by the car benchmark's rule.
    Uiuc,
}
polycone_learn::impl_names!(Protocol, "protocol");

impl Protocol {
    pub(super) fn ignores_labels(self) -> bool {
        matches!(self, Protocol::Fddb | Protocol::Uiuc)
    }
}

/// How well boxes were found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BoxMeasures {
    /// The rules.
    pub protocol: Protocol,
    /// Their figures.
    #[serde(flatten)]
    pub figures: BoxFigures,
    /// How well parts were placed, if both the truth and the results have some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<PartMeasures>,
    /// The classes that were found and have no true box. They have no AP, and no part in the mean.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent_classes: Vec<AbsentClass>,
}

/// The figures that a [`Protocol`] defines.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum BoxFigures {
    /// Either of VOC's.
    #[non_exhaustive]
    Voc {
        /// The number of photos.
        photos: usize,
        /// The mean of the classes' average precisions; 0 without any class.
        mean_ap: f64,
        /// Each class's figures.
        classes: Vec<ClassScore>,
        /// Why boxes are wrong at a score of 0.
        mistakes: Mistakes,
    },
    /// COCO's twelve, by name.
    #[serde(serialize_with = "as_object")]
    Coco(Vec<(&'static str, f64)>),
    /// FDDB's.
    #[non_exhaustive]
    Fddb {
        /// The curve, by falling threshold.
        discrete_roc: Vec<RocPoint>,
    },
    /// UIUC's.
    #[non_exhaustive]
    Uiuc {
        /// Recall where it equals precision.
        equal_error_recall: f64,
        /// Average precision.
        ap: f64,
        /// The counts at a score of 0.
        at_threshold: Counts,
    },
}

/// The false alarms and misses, by their cause.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mistakes {
    /// For each class, by name.
    #[serde(serialize_with = "as_object")]
    pub by_class: Vec<(String, MistakeCounts)>,
    /// For `small`, `medium` and `large` boxes. They part at a sixteenth and a sixth of the photo's side.
    #[serde(serialize_with = "as_object")]
    pub by_size: Vec<(String, MistakeCounts)>,
}

impl Mistakes {
    fn new(photos: &[Photo], found: &[Vec<Detection>]) -> Self {
        let diagnosis = Diagnosis::new(photos, found);
        let of_class = |class: &String| (class.clone(), diagnosis.counts(Some(class), None));
        let of_size = |&size: &Size| (size.to_string(), diagnosis.counts(None, Some(size)));
        Self {
            by_class: voc::classes_labelled_or_found(photos, found).iter().map(of_class).collect(),
            by_size: Size::VARIANTS.iter().map(of_size).collect(),
        }
    }
}

/// How well the parts of the objects found were placed.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct PartMeasures {
    /// The number of parts.
    pub count: usize,
    /// The median distance from the truth, as a share of the box's side.
    pub median_error: f64,
}

/// Refuses a truth that nothing can be scored against.
pub(super) fn check_has_boxes(truth: &Dataset) -> Result<()> {
    require!(!classes(truth.photos()).is_empty(), Data, "it has no boxes to score against");
    Ok(())
}

fn voc_figures(photos: &[Photo], found: &[Vec<Detection>], protocol: Protocol) -> BoxFigures {
    let mut classes = voc::score(photos, found);
    if protocol == Protocol::Voc07 {
        classes.iter_mut().for_each(|score| score.ap = score.ap_11_point);
    }
    let mean_ap = classes.iter().map(|score| score.ap).sum::<f64>() / classes.len().max(1) as f64;
    BoxFigures::Voc { photos: photos.len(), mean_ap, classes, mistakes: Mistakes::new(photos, found) }
}

fn coco_figures(truth: &Dataset, found: &[Vec<Detection>], monitor: Monitor<'_>) -> BoxFigures {
    let left_out: Vec<usize> = found.iter().map(|found| coco::over_limit(found)).filter(|&count| count > 0).collect();
    if !left_out.is_empty() {
        let boxes = left_out.iter().sum();
        monitor.notify(Note::BoxesOverLimit { limit: coco::MAX_DETECTIONS, boxes, photos: left_out.len() });
    }
    // pycocotools breaks ties in score by image id.
    let mut order: Vec<usize> = (0..found.len()).collect();
    order.sort_by_key(|&photo| truth.image_id(photo));
    BoxFigures::Coco(coco::score(&gather(truth.photos(), &order), &gather(found, &order)))
}

fn uiuc_figures(photos: &[Photo], found: &[Vec<Detection>]) -> BoxFigures {
    let curve = uiuc::curve(photos, found);
    BoxFigures::Uiuc {
        equal_error_recall: uiuc::equal_error_recall(&curve),
        ap: curve.ap(),
        at_threshold: curve.at(0.0),
    }
}

impl BoxMeasures {
    pub(super) fn new(truth: &Dataset, found: &[Vec<Detection>], protocol: Protocol, monitor: Monitor<'_>) -> Self {
        let photos = truth.photos();
        let figures = match protocol {
            Protocol::Voc | Protocol::Voc07 => voc_figures(photos, found, protocol),
            Protocol::Coco => coco_figures(truth, found, monitor),
            Protocol::Fddb => BoxFigures::Fddb { discrete_roc: fddb::score(photos, found) },
            Protocol::Uiuc => uiuc_figures(photos, found),
        };
        let errors = parts::errors(photos, found);
        let parts = (!errors.is_empty()).then(|| PartMeasures {
            count: errors.len(),
            median_error: plain_quantile(errors.iter().map(|&error| error as f32), 0.5).into(),
        });
        let absent_classes = if protocol.ignores_labels() { Vec::new() } else { voc::absent_classes(photos, found) };
        Self { protocol, figures, parts, absent_classes }
    }

    pub(super) fn write(&self, outline: &mut Outline) {
        match &self.figures {
            BoxFigures::Voc { photos, mean_ap, classes, .. } => {
                let rule = if self.protocol == Protocol::Voc07 { "eleven-point" } else { "all-point" };
                let mean = percent((!classes.is_empty()).then_some(*mean_ap));
                outline.line(format!("VOC {rule} AP at IoU 0.5 on {photos} photos: mean {mean}"));
                let cells = |ClassScore { label, boxes, ap, at_threshold: counts, .. }: &ClassScore| {
                    row![label, percent(*ap), boxes, counts.hits, counts.misses, counts.false_alarms]
                };
                let header = ["class", "AP", "boxes", "found at score 0", "missed", "false alarms"];
                let absent = |own: &AbsentClass| row![own.label, percent(None), 0, 0, 0, own.false_alarms];
                outline.table(&header, classes.iter().map(cells).chain(self.absent_classes.iter().map(absent)));
            }
            BoxFigures::Coco(figures) => {
                outline.table(&["COCO", ""], figures.iter().map(|(name, value)| row![name, decimals(*value, 6)]));
                for AbsentClass { label, false_alarms, .. } in &self.absent_classes {
                    outline.line(format!("{label:?} has no true box, and {false_alarms} false alarms at a score of 0"));
                }
            }
            BoxFigures::Fddb { discrete_roc } => {
                outline.line("# FDDB discrete ROC: recall, false positives, threshold");
                for RocPoint { true_positive_rate, false_positives, threshold, .. } in discrete_roc {
                    outline.line(format!("{true_positive_rate:.6} {false_positives} {threshold}"));
                }
            }
            BoxFigures::Uiuc { equal_error_recall, ap, at_threshold: Counts { hits, misses, false_alarms, .. } } => {
                let recall = percent(*equal_error_recall);
                outline.line(format!("UIUC: recall at equal precision {recall}, AP {}", percent(*ap)));
                outline.line(format!("at a score of 0: {hits} found, {misses} missed, {false_alarms} false alarms"));
            }
        }
        if let Some(PartMeasures { count, median_error }) = self.parts {
            let error = percent(median_error);
            outline
                .line(format!("the {count} parts of the objects found are off by a median {error} of the box's side"));
        }
    }
}
