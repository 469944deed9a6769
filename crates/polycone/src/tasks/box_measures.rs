//! How well boxes were found, by each benchmark's rules.

use super::error::Result;
use super::note::Note;
use super::pairs::as_object;
use crate::Monitor;
use crate::vision::{Detection, Photo};
use polycone_io::annotations::Dataset;
use polycone_learn::require;
use polycone_learn::rows::gather;
use polycone_learn::stats::plain_quantile;
use polycone_vision::boxes::classes;
use polycone_vision::metrics::mistakes::{Diagnosis, Size};
use polycone_vision::metrics::{Counts, Rates, coco, fddb, parts, uiuc, voc};
use serde::Serialize;
use strum::VariantArray;

use polycone_vision::metrics::comparison::Comparison;
use polycone_vision::metrics::empty_scenes::EmptyScenes;
use polycone_vision::metrics::fddb::Point as RocPoint;
use polycone_vision::metrics::mistakes::MistakeCounts;
use polycone_vision::metrics::voc::{AbsentClass, ClassScore};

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
pub struct BoxMeasures {
    /// The rules.
    pub protocol: Protocol,
    /// The least score of a box that is counted. AP does not depend on it.
    pub threshold: f64,
    /// Their figures.
    #[serde(flatten)]
    pub figures: BoxFigures,
    /// COCO's twelve figures for masks, if the results have masks and the truth has outlines.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_object")]
    pub masks: Vec<(&'static str, f64)>,
    /// How well parts were placed, if both the truth and the results have some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<PartMeasures>,
    /// The classes that were found and have no true box. They have no AP, and no part in the mean.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent_classes: Vec<AbsentClass>,
    /// The false alarms in the photos without any object, if empty scenes were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empty_scenes: Option<EmptyScenes>,
    /// Of all classes together at the threshold, under VOC's and COCO's rules.
    #[serde(flatten)]
    pub rates: Option<Rates>,
    /// Beside another model, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Comparison>,
}

/// The figures that a [`Protocol`] defines.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum BoxFigures {
    /// Either of VOC's.
    Voc {
        /// The number of photos.
        photos: usize,
        /// The mean of the classes' average precisions; 0 without any class.
        mean_ap: f64,
        /// Each class's figures.
        classes: Vec<ClassScore>,
        /// Why boxes are wrong at the threshold.
        mistakes: Mistakes,
    },
    /// COCO's twelve, by name.
    #[serde(serialize_with = "as_object")]
    Coco(Vec<(&'static str, f64)>),
    /// FDDB's.
    Fddb {
        /// The curve, by falling threshold.
        discrete_roc: Vec<RocPoint>,
    },
    /// UIUC's.
    Uiuc {
        /// Recall where it equals precision.
        equal_error_recall: f64,
        /// Average precision.
        ap: f64,
        /// The counts at the threshold.
        at_threshold: Counts,
    },
}

/// The false alarms and misses, by their cause.
#[derive(Clone, Debug, Serialize)]
pub struct Mistakes {
    /// For each class, by name.
    #[serde(serialize_with = "as_object")]
    pub by_class: Vec<(String, MistakeCounts)>,
    /// For `small`, `medium` and `large` boxes. They part at a sixteenth and a sixth of the photo's side.
    #[serde(serialize_with = "as_object")]
    pub by_size: Vec<(String, MistakeCounts)>,
}

impl Mistakes {
    fn new(photos: &[Photo], found: &[Vec<Detection>], threshold: f64) -> Self {
        let diagnosis = Diagnosis::new(photos, found, threshold);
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

fn voc_figures(photos: &[Photo], found: &[Vec<Detection>], protocol: Protocol, threshold: f64) -> BoxFigures {
    let mut classes = voc::score(photos, found, threshold);
    if protocol == Protocol::Voc07 {
        classes.iter_mut().for_each(|score| score.ap = score.ap_11_point);
    }
    let mean_ap = classes.iter().map(|score| score.ap).sum::<f64>() / classes.len().max(1) as f64;
    BoxFigures::Voc { photos: photos.len(), mean_ap, classes, mistakes: Mistakes::new(photos, found, threshold) }
}

fn coco_figures(truth: &Dataset, found: &[Vec<Detection>], monitor: Monitor<'_>) -> BoxFigures {
    let left_out: Vec<usize> = found.iter().map(|found| coco::over_limit(found)).filter(|&count| count > 0).collect();
    if !left_out.is_empty() {
        let boxes = left_out.iter().sum();
        monitor.notify(Note::BoxesOverLimit { limit: coco::MAX_DETECTIONS, boxes, photos: left_out.len() });
    }
    let order = by_image_id(truth);
    BoxFigures::Coco(coco::score(&gather(truth.photos(), &order), &gather(found, &order)))
}

/// pycocotools breaks ties in score by this order of the photos.
fn by_image_id(truth: &Dataset) -> Vec<usize> {
    let mut order: Vec<usize> = (0..truth.photos().len()).collect();
    order.sort_by_key(|&photo| truth.image_id(photo));
    order
}

fn mask_figures(truth: &Dataset, found: &[Vec<Detection>], monitor: Monitor<'_>) -> Vec<(&'static str, f64)> {
    if found.iter().flatten().all(|detection| detection.mask.is_none()) {
        return Vec::new();
    }
    let objects = truth.photos().iter().flat_map(|photo| &photo.objects);
    let count = objects.filter(|object| !object.ignore && object.outline.is_none()).count();
    if count > 0 {
        monitor.notify(Note::NoOutlines { count });
    }
    let order = by_image_id(truth);
    coco::score_masks(&gather(truth.photos(), &order), &gather(found, &order)).unwrap_or_default()
}

fn uiuc_figures(photos: &[Photo], found: &[Vec<Detection>], threshold: f64) -> BoxFigures {
    let curve = uiuc::curve(photos, found);
    BoxFigures::Uiuc {
        equal_error_recall: uiuc::equal_error_recall(&curve),
        ap: curve.ap(),
        at_threshold: curve.at(threshold),
    }
}

impl BoxMeasures {
    pub(super) fn mean_ap(&self) -> Option<f64> {
        match &self.figures {
            BoxFigures::Voc { mean_ap: ap, .. } | BoxFigures::Uiuc { ap, .. } => Some(*ap),
            // The first of COCO's figures is its AP over all the IoUs.
            BoxFigures::Coco(figures) => figures.first().map(|&(_, ap)| ap),
            BoxFigures::Fddb { .. } => None,
        }
    }

    pub(super) fn new(
        truth: &Dataset,
        found: &[Vec<Detection>],
        protocol: Protocol,
        threshold: f64,
        monitor: Monitor<'_>,
    ) -> Self {
        let photos = truth.photos();
        let figures = match protocol {
            Protocol::Voc | Protocol::Voc07 => voc_figures(photos, found, protocol, threshold),
            Protocol::Coco => coco_figures(truth, found, monitor),
            Protocol::Fddb => BoxFigures::Fddb { discrete_roc: fddb::score(photos, found) },
            Protocol::Uiuc => uiuc_figures(photos, found, threshold),
        };
        let errors = parts::errors(photos, found);
        let parts = (!errors.is_empty()).then(|| PartMeasures {
            count: errors.len(),
            median_error: plain_quantile(errors.iter().map(|&error| error as f32), 0.5).into(),
        });
        let absent_classes =
            if protocol.ignores_labels() { Vec::new() } else { voc::absent_classes(photos, found, threshold) };
        let masks = mask_figures(truth, found, monitor);
        let rates = (!protocol.ignores_labels()).then(|| Rates::of(&voc::counts_by_photo(photos, found, threshold)));
        Self { protocol, threshold, figures, masks, parts, absent_classes, empty_scenes: None, rates, against: None }
    }
}
