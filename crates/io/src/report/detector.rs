//! A detector's page.

use super::chart::{Axis, Chart, DIVISIONS, Line};
use super::page::{Cell, GALLERY, THUMBNAIL, document, file_name, percent, picture, table, visible};
use crate::annotations::Dataset;
use crate::{Result, draw};
use maud::{Markup, html};
use polycone_learn::Monitor;
use polycone_vision::detect::{Detector, Sketch};
use polycone_vision::metrics::Curve;
use polycone_vision::metrics::voc::{self, Match};
use polycone_vision::{Detection, Photo, Rect};
use std::collections::HashMap;

/// A thumbnail shows this many times the box's longer side, and at least so many pixels.
const THUMBNAIL_REACH: f64 = 1.4;
const LEAST_REACH: f64 = 8.0;
/// Errors are counted at this many steps of the threshold.
const THRESHOLD_STEPS: u32 = 200;
/// The side of a template's cell on the page, in pixels.
const SKETCH_CELL: usize = 20;
/// Half the length of a stroke, in cells.
const STROKE_REACH: f32 = 0.45;

/// A box for a gallery.
struct ShownBox {
    photo: usize,
    rect: Rect,
    /// None for an object that was never found.
    score: Option<f64>,
}

/// The page for what was `found` in each photo at the lowest threshold. A `detector` adds its templates.
pub fn detector(
    title: &str,
    detector: Option<&Detector>,
    dataset: &Dataset,
    found: &[Vec<Detection>],
    monitor: Monitor<'_>,
) -> Result<String> {
    let photos = dataset.photos();
    let scores = voc::score(photos, found);
    let row = |score: &voc::ClassScore| {
        let mut cells = vec![Cell::plain(&score.label), Cell::plain(percent(score.ap))];
        let counts = score.at_threshold;
        cells.extend([score.boxes, counts.hits, counts.misses, counts.false_alarms].map(Cell::plain));
        cells
    };
    let body = html! {
        p {
            (photos.len()) " photos. A detection is right when it overlaps an object by half (an intersection over "
            "union of 0.5). AP is average precision. The counts are at the default threshold of 0."
        }
        (table(&["Class", "AP", "Boxes", "Found", "Missed", "False alarms"], scores.iter().map(row)))
        @for score in &scores {
            (class_section(&score.label, dataset, found, monitor)?)
            @if let Some(detector) = detector { (templates(detector, &score.label)) }
        }
    };
    Ok(document(title, body))
}

fn class_section(class: &str, dataset: &Dataset, found: &[Vec<Detection>], monitor: Monitor<'_>) -> Result<Markup> {
    let curve = voc::curve(dataset.photos(), found, class);
    let matches = voc::matches(dataset.photos(), found, class);
    let misses = misses(dataset.photos(), &matches, class);
    Ok(html! {
        h2 { (visible(class)) }
        (precision_and_recall(&curve).figure())
        (errors_by_threshold(&curve).figure())
        h3 { "The surest false alarms" }
        (gallery(dataset, false_alarms(&matches), monitor)?)
        h3 { @if misses.is_empty() { "Nothing was missed" } @else { "The worst misses" } }
        (gallery(dataset, misses, monitor)?)
    })
}

fn precision_and_recall(curve: &Curve) -> Chart {
    let mut points: Vec<_> = curve.envelope().iter().map(|point| [point.recall, point.precision]).collect();
    if let Some(&[_, first_precision]) = points.first() {
        points.insert(0, [0.0, first_precision]);
    }
    Chart {
        across: Axis { name: "recall", low: 0.0, high: 1.0 },
        up: Axis { name: "precision", low: 0.0, high: 1.0 },
        lines: vec![Line { name: "precision–recall", points }],
        marks_threshold: false,
    }
}

fn errors_by_threshold(curve: &Curve) -> Chart {
    let lowest = curve.outcomes.last().map_or(0.0, |outcome| outcome.score);
    let highest = curve.outcomes.first().map_or(0.0, |outcome| outcome.score);
    let across = Axis { name: "threshold", low: lowest.floor().min(-1.0), high: highest.ceil().max(1.0) };
    let mut missed = Line { name: "missed", points: Vec::new() };
    let mut false_alarms = Line { name: "false alarms", points: Vec::new() };
    for step in 0..=THRESHOLD_STEPS {
        let threshold = across.value_at(f64::from(step) / f64::from(THRESHOLD_STEPS));
        let counts = curve.at(threshold);
        missed.points.push([threshold, counts.misses as f64]);
        false_alarms.points.push([threshold, counts.false_alarms as f64]);
    }
    let up = Axis { name: "count", low: 0.0, high: curve.positives.next_multiple_of(DIVISIONS) as f64 };
    Chart { across, up, lines: vec![missed, false_alarms], marks_threshold: true }
}

/// Surest first.
fn false_alarms(matches: &[Match<'_>]) -> impl Iterator<Item = ShownBox> {
    let alarms = matches.iter().filter(|found| found.object.is_none());
    alarms.map(|alarm| ShownBox { photo: alarm.photo, rect: alarm.detection.rect, score: Some(alarm.detection.score) })
}

/// The objects that the default threshold misses, lowest score first.
fn misses(photos: &[Photo], matches: &[Match<'_>], class: &str) -> Vec<ShownBox> {
    let scored_object = |found: &Match<'_>| Some(((found.photo, found.object?), found.detection.score));
    let scores: HashMap<_, _> = matches.iter().filter_map(scored_object).collect();
    let mut misses = Vec::new();
    for (photo, labelled) in photos.iter().enumerate() {
        for (position, object) in labelled.objects.iter().enumerate() {
            let score = scores.get(&(photo, position)).copied();
            if !object.ignore && object.class() == class && score.is_none_or(|score| score < 0.0) {
                misses.push(ShownBox { photo, rect: object.rect, score });
            }
        }
    }
    misses.sort_by(|a, b| a.score.unwrap_or(f64::MIN).total_cmp(&b.score.unwrap_or(f64::MIN)));
    misses
}

fn gallery(dataset: &Dataset, boxes: impl IntoIterator<Item = ShownBox>, monitor: Monitor<'_>) -> Result<Markup> {
    let mut pictures = Vec::new();
    for shown in boxes.into_iter().take(GALLERY) {
        monitor.check()?;
        pictures.push(thumbnail(dataset, &shown)?);
    }
    Ok(html! { @for picture in pictures { (picture) } })
}

fn thumbnail(dataset: &Dataset, shown: &ShownBox) -> Result<Markup> {
    let side = (THUMBNAIL_REACH * shown.rect.w.max(shown.rect.h)).max(LEAST_REACH);
    let region = Rect::around(shown.rect.centre(), side, side);
    let zoom = THUMBNAIL as f64 / side;
    let in_thumbnail =
        |rect: Rect| Rect::from([rect.x - region.x, rect.y - region.y, rect.w, rect.h].map(|length| zoom * length));

    let image = dataset.read_image(shown.photo)?;
    let [width, height] = image.size().map(|side| side as f64);
    let whole_photo = Rect::from([0.0, 0.0, width, height]);
    let crop = image.region(region, [THUMBNAIL; 2]);
    let crop = draw::outlined(&crop, in_thumbnail(shown.rect), in_thumbnail(whole_photo));

    let score = shown.score.map_or("never found".into(), |score| format!("score {score:.2}"));
    let name = file_name(dataset.photos()[shown.photo].name.as_ref());
    picture(&crop, &format!("{score}, {name}"))
}

fn templates(detector: &Detector, class: &str) -> Markup {
    let position = detector.classes().iter().position(|known| known.name() == class);
    html! {
        @if let Some(position) = position {
            h3 { "The learned templates" }
            @for sketch in detector.sketches(position) { (template(&sketch)) }
        }
    }
}

/// In each cell, a stroke along each edge that the template looks for, or a plain shade if a cell has one value.
fn template(sketch: &Sketch) -> Markup {
    let [cols, rows] = sketch.window;
    let values = || sketch.cells.iter().flatten().copied();
    let least = values().fold(f32::MAX, f32::min);
    let most = values().fold(f32::MIN_POSITIVE, f32::max);
    let cell = |at: usize, values: &[f32]| {
        let corner = [(at % cols) as f32, (at / cols) as f32];
        match *values {
            [value] => shade(corner, (value - least) / (most - least).max(f32::MIN_POSITIVE)),
            _ => strokes(corner, values, most),
        }
    };
    let meaning = if sketch.cells[0].len() == 1 { "how much each counts" } else { "the edges that it looks for" };
    html! {
        figure {
            svg role="img" aria-label="template" width=(SKETCH_CELL * cols) viewBox={ "0 0 " (cols) " " (rows) }
                style="background:#111" {
                @for (at, values) in sketch.cells.iter().enumerate() { (cell(at, values)) }
            }
            figcaption { (cols) "×" (rows) " cells: " (meaning) }
        }
    }
}

fn shade([x, y]: [f32; 2], opacity: f32) -> Markup {
    html! { rect x=(x) y=(y) width="1" height="1" fill="#fff" opacity=(format!("{opacity:.2}")) {} }
}

/// An edge runs across its gradient.
fn strokes([x, y]: [f32; 2], gains: &[f32], most: f32) -> Markup {
    let path = |direction: usize| {
        let (sin, cos) = (direction as f32 * std::f32::consts::PI / gains.len() as f32).sin_cos();
        let dx = STROKE_REACH * sin;
        let dy = STROKE_REACH * cos;
        format!("M{:.2} {:.2}l{:.2} {:.2}", x + 0.5 + dx, y + 0.5 - dy, -2.0 * dx, 2.0 * dy)
    };
    html! {
        @for (direction, gain) in gains.iter().enumerate() {
            @if *gain > 0.0 {
                path d=(path(direction)) stroke="#fff" stroke-width=".08" opacity=(format!("{:.2}", gain / most)) {}
            }
        }
    }
}
