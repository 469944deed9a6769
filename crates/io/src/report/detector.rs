//! A detector's page.

use super::chart::{Axis, Chart, DIVISIONS, Line};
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
use polycone_vision::metrics::Curve;
use polycone_vision::metrics::empty_scenes::EmptyScenes;
use polycone_vision::metrics::mistakes::Diagnosis;
use polycone_vision::metrics::voc::{self, AbsentClass, ClassScore};

/// Errors are counted at this many steps of the threshold.
const THRESHOLD_STEPS: u32 = 200;

/// The page for what was `found` in each photo at the lowest threshold. A `detector` adds its templates, and the
/// labels that fits of its kind dispute.
pub fn detector(
    title: &str,
    detector: Option<&Detector>,
    dataset: &Dataset,
    found: &[Vec<Detection>],
    monitor: Monitor<'_>,
) -> Result<String> {
    let photos = dataset.photos();
    let scores = voc::score(photos, found);
    let absent = voc::absent_classes(photos, found);
    let labels = scores.iter().map(|score| &score.label).chain(absent.iter().map(|class| &class.label));
    let classes: Vec<&str> = labels.map(String::as_str).collect();
    let diagnosis = Diagnosis::new(photos, found);
    let audit = detector.map(|detector| Audit::new(detector, photos, dataset, found, monitor)).transpose()?;
    let disputes = audit.as_ref().map_or(&[][..], |audit| &audit.disputes);
    let galleries = Galleries { dataset, diagnosis: &diagnosis, disputes, monitor };
    let row = |score: &ClassScore| {
        let mut cells = vec![Cell::plain(&score.label), Cell::plain(percent(score.ap))];
        let counts = score.at_threshold;
        cells.extend([score.boxes, counts.hits, counts.misses, counts.false_alarms].map(Cell::plain));
        cells
    };
    let absent_row = |class: &AbsentClass| {
        let mut cells = vec![Cell::plain(&class.label), Cell::plain("-")];
        cells.extend([0, 0, 0, class.false_alarms].map(Cell::plain));
        cells
    };
    let rows = scores.iter().map(row).chain(absent.iter().map(absent_row));
    let body = html! {
        p {
            (photos.len()) " photos. A detection is right when it overlaps an object by half (an intersection over "
            "union of 0.5). AP is average precision. The counts are at the default threshold of 0."
        }
        (table(&["Class", "AP", "Boxes", "Found", "Missed", "False alarms"], rows))
        @if let Some(scenes) = EmptyScenes::new(photos, found) {
            p {
                "The " (scenes.photos) " photos without objects have " (format!("{:.2}", scenes.false_alarms_per_photo))
                " false alarms a photo: " (scenes.false_alarms) ", in " (scenes.photos_with_false_alarms) " of them. "
                "They are shown among those on the background."
            }
        }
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
                    (precision_and_recall(&curve).figure())
                    (errors_by_threshold(&curve).figure())
                }
                @if classes.len() > 1 { (by_size(&diagnosis, Some(class))) }
                (galleries.of_class(class)?)
                @if let Some(detector) = detector { (templates(detector, class)) }
            }
        }
    };
    Ok(document(title, body))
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

fn precision_and_recall(curve: &Curve) -> Chart {
    let mut points: Vec<_> = curve.envelope().iter().map(|point| [point.recall, point.precision]).collect();
    if let Some(&[_, first_precision]) = points.first() {
        points.insert(0, [0.0, first_precision]);
    }
    Chart {
        x_axis: Axis { name: "recall", low: 0.0, high: 1.0 },
        y_axis: Axis { name: "precision", low: 0.0, high: 1.0 },
        lines: vec![Line { name: "precision–recall", points }],
        marks_threshold: false,
    }
}

fn errors_by_threshold(curve: &Curve) -> Chart {
    let lowest = curve.outcomes.last().map_or(0.0, |outcome| outcome.score);
    let highest = curve.outcomes.first().map_or(0.0, |outcome| outcome.score);
    let x_axis = Axis { name: "threshold", low: lowest.floor().min(-1.0), high: highest.ceil().max(1.0) };
    let mut missed = Line { name: "missed", points: Vec::new() };
    let mut false_alarms = Line { name: "false alarms", points: Vec::new() };
    for step in 0..=THRESHOLD_STEPS {
        let threshold = x_axis.value_at(f64::from(step) / f64::from(THRESHOLD_STEPS));
        let counts = curve.at(threshold);
        missed.points.push([threshold, counts.misses as f64]);
        false_alarms.points.push([threshold, counts.false_alarms as f64]);
    }
    let y_axis = Axis { name: "count", low: 0.0, high: curve.positives.next_multiple_of(DIVISIONS) as f64 };
    Chart { x_axis, y_axis, lines: vec![missed, false_alarms], marks_threshold: true }
}
