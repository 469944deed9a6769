//! Pictures of a detector's templates.

use maud::{Markup, html};
use polycone_vision::detect::{Detector, Sketch};

/// The side of a template's cell on the page, in pixels.
const SKETCH_CELL: usize = 20;
/// Half the length of a stroke, in cells.
const STROKE_HALF_LENGTH: f32 = 0.45;

/// Nothing if the detector has none for the class.
pub fn templates(detector: &Detector, class: &str) -> Markup {
    let position = detector.classes().iter().position(|known| known.name() == class);
    let sketches = position.map(|position| detector.sketches(position)).unwrap_or_default();
    html! {
        @if !sketches.is_empty() { h3 { "The learned templates" } }
        @for sketch in &sketches { (template(sketch)) }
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
        let dx = STROKE_HALF_LENGTH * sin;
        let dy = STROKE_HALF_LENGTH * cos;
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
