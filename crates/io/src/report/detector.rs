//! A detector's page.

use super::comparison::{self, Rival};
use super::curves::{errors_by_threshold, precision_and_recall};
use super::masks;
use super::mistakes::{Galleries, LEGEND, by_class, by_size};
use super::page::{Cell, document, percent, table, visible};
use super::templates::templates;
use crate::Result;
use crate::annotations::Dataset;
use maud::{Markup, PreEscaped, html};
use polycone_learn::Monitor;
use polycone_vision::Detection;
use polycone_vision::active_learning::Audit;
use polycone_vision::detect::Detector;
use polycone_vision::metrics::empty_scenes::EmptyScenes;
use polycone_vision::metrics::mistakes::Diagnosis;
use polycone_vision::metrics::voc::{self, AbsentClass, ClassScore};

/// What a detector's page is made from.
pub struct DetectorReport<'a> {
    /// It adds its templates, and the labels that fits of its kind dispute.
    pub detector: Option<&'a Detector>,
    /// The photos.
    pub dataset: &'a Dataset,
    /// In each of them, at the lowest threshold.
    pub found: &'a [Vec<Detection>],
    /// The least score of a box that counts.
    pub threshold: f64,
    /// A model to compare it with.
    pub rival: Option<Rival<'a>>,
}

const COLUMNS: [&str; 9] =
    ["Class", "AP", "Boxes", "Found", "Missed", "False alarms", "Precision", "Recall", "Count error"];

fn row(ClassScore { label, ap, boxes, at_threshold: counts, rates, .. }: &ClassScore) -> Vec<Cell> {
    let mut cells = vec![Cell::plain(label), Cell::plain(percent(*ap))];
    cells.extend([*boxes, counts.hits, counts.misses, counts.false_alarms].map(Cell::plain));
    cells.extend(
        [percent(rates.precision), percent(rates.recall), format!("{:.2}", rates.count_error)].map(Cell::plain),
    );
    cells
}

fn absent_row(class: &AbsentClass) -> Vec<Cell> {
    let mut cells = vec![Cell::plain(&class.label), Cell::plain("-")];
    cells.extend([0, 0, 0, class.false_alarms].map(Cell::plain));
    cells.resize_with(COLUMNS.len(), || Cell::plain("-"));
    cells
}

impl DetectorReport<'_> {
    /// The page.
    pub fn page(&self, title: &str, monitor: Monitor<'_>) -> Result<String> {
        let &Self { detector, dataset, found, threshold, .. } = self;
        let photos = dataset.photos();
        let scores = voc::score(photos, found, threshold);
        let absent = voc::absent_classes(photos, found, threshold);
        let labels = scores.iter().map(|score| &score.label).chain(absent.iter().map(|class| &class.label));
        let classes: Vec<&str> = labels.map(String::as_str).collect();
        let diagnosis = Diagnosis::new(photos, found, threshold);
        let audit = detector.map(|detector| Audit::new(detector, photos, dataset, found, monitor)).transpose()?;
        let disputes = audit.as_ref().map_or(&[][..], |audit| &audit.disputes);
        let galleries = Galleries { dataset, diagnosis: &diagnosis, disputes, monitor };
        let body = html! {
            p {
                (photos.len()) " photos. A detection is right when it overlaps an object by half (an intersection over "
                "union of 0.5). AP is average precision. The other figures are at a threshold of " (threshold) ". The count "
                "error is by how many objects a photo's count is off, on average."
            }
            (table(&COLUMNS, scores.iter().map(row).chain(absent.iter().map(absent_row))))
            @if let Some(scenes) = EmptyScenes::new(photos, found, threshold) {
                p {
                    "The " (scenes.photos) " photos without objects have " (format!("{:.2}", scenes.false_alarms_per_photo))
                    " false alarms a photo: " (scenes.false_alarms) ", in " (scenes.photos_with_false_alarms) " of them. "
                    "They are shown among those on the background."
                }
            }
            @if let Some(rival) = &self.rival { (comparison::section(dataset, found, rival, threshold)?) }
            h2 { "Why boxes are wrong" }
            p { (LEGEND) }
            (by_class(&diagnosis, &classes))
            (by_size(&diagnosis, None))
            @if let Some(audit) = &audit {
                p {
                    "Labels that are likely mistakes: " (disputes.len()) ". A model agrees with the mistakes that it was "
                    "trained on, so " (audit.held_out) " of the photos were also judged by quick fits that had not seen them."
                }
            }
            (masks::section(dataset, found, monitor)?)
            @if classes.len() > 1 { (class_filter(&classes)) }
            @for (position, class) in classes.iter().enumerate() {
                @let curve = voc::curve(photos, found, class);
                section data-class=(position) {
                    h2 { (visible(class)) }
                    @if curve.positives > 0 {
                        (precision_and_recall(&curve, threshold).figure())
                        (errors_by_threshold(&curve, threshold).figure())
                    }
                    @if classes.len() > 1 { (by_size(&diagnosis, Some(class))) }
                    (galleries.of_class(class)?)
                    @if let Some(detector) = detector { (templates(detector, class)) }
                }
            }
        };
        Ok(document(title, body))
    }
}

/// A menu that hides the other classes' sections. Style rules do that, since the page runs no script.
fn class_filter(classes: &[&str]) -> Markup {
    let rule = |position: usize| {
        format!("body:has(option[value='{position}']:checked) section:not([data-class='{position}']){{display:none}}")
    };
    html! {
        style { (PreEscaped((0..classes.len()).map(rule).collect::<String>())) }
        label.filter {
            "Show "
            select {
                option value="all" { "every class" }
                @for (position, class) in classes.iter().enumerate() { option value=(position) { (visible(class)) } }
            }
        }
    }
}
