//! Lines over two axes, as SVG.

use super::page::{BAD, GOOD};
use maud::{Markup, html};

/// The picture's size, and the edges of the plot within it, in pixels.
const WIDTH: f64 = 460.0;
const HEIGHT: f64 = 300.0;
const LEFT: f64 = 60.0;
const RIGHT: f64 = 440.0;
const TOP: f64 = 28.0;
const BOTTOM: f64 = 260.0;
/// The grid divides each axis in this many parts.
pub const DIVISIONS: usize = 4;
/// A line is thinned to about this many points, which is more than one a pixel.
const MAX_POINTS: usize = 600;

pub struct Axis {
    pub name: &'static str,
    pub low: f64,
    pub high: f64,
}

impl Axis {
    /// How far along the axis a value is, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let length = (self.high - self.low).max(f64::EPSILON);
        ((value - self.low) / length).clamp(0.0, 1.0)
    }

    pub fn value_at(&self, share: f64) -> f64 {
        self.low + (self.high - self.low) * share
    }

    /// To two decimals. Adding zero turns −0 into 0.
    fn tick(&self, share: f64) -> f64 {
        (self.value_at(share) * 100.0).round() / 100.0 + 0.0
    }
}

pub struct Line {
    pub name: &'static str,
    pub points: Vec<[f64; 2]>,
}

pub struct Chart {
    pub x_axis: Axis,
    pub y_axis: Axis,
    /// One or two.
    pub lines: Vec<Line>,
    /// Whether 0 across is marked as the threshold.
    pub marks_threshold: bool,
}

fn x_at(share: f64) -> f64 {
    LEFT + (RIGHT - LEFT) * share
}

fn y_at(share: f64) -> f64 {
    BOTTOM - (BOTTOM - TOP) * share
}

impl Chart {
    pub fn figure(&self) -> Markup {
        html! {
            figure {
                svg role="img" aria-label={ (self.y_axis.name) " against " (self.x_axis.name) }
                    width=(WIDTH) height=(HEIGHT) viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } {
                    text x=(x_at(0.5)) y=(HEIGHT - 5.0) text-anchor="middle" { (self.x_axis.name) }
                    text transform="translate(12 140) rotate(-90)" text-anchor="middle" { (self.y_axis.name) }
                    @for step in 0..=DIVISIONS { (self.grid_lines(step as f64 / DIVISIONS as f64)) }
                    @if self.marks_threshold { (self.threshold()) }
                    @for (line, (colour, legend_at)) in self.lines.iter().zip([(GOOD, 0.0), (BAD, 0.5)]) {
                        polyline points=(self.points(line)) fill="none" stroke=(colour) stroke-width="2" {}
                        text x=(x_at(legend_at)) y="16" style={ "fill:" (colour) } { (line.name) }
                    }
                }
            }
        }
    }

    fn grid_lines(&self, share: f64) -> Markup {
        let x = x_at(share);
        let y = y_at(share);
        html! {
            path d=(format!("M{x} {TOP}V{BOTTOM}M{LEFT} {y}H{RIGHT}")) stroke="#e2e4ec" {}
            text x=(x) y=(BOTTOM + 16.0) text-anchor="middle" { (self.x_axis.tick(share)) }
            text x=(LEFT - 6.0) y=(y + 4.0) text-anchor="end" { (self.y_axis.tick(share)) }
        }
    }

    fn threshold(&self) -> Markup {
        let x = x_at(self.x_axis.share(0.0)).round();
        let label_x = (x + 5.0).min(RIGHT - 40.0);
        html! {
            path d=(format!("M{x} {TOP}V{BOTTOM}")) stroke="#1c2330" stroke-dasharray="4 3" {}
            text x=(label_x) y=(TOP + 14.0) { "threshold" }
        }
    }

    fn points(&self, line: &Line) -> String {
        let step = line.points.len().div_ceil(MAX_POINTS).max(1);
        let kept = line.points.iter().step_by(step).chain(line.points.last());
        kept.map(|&[x, y]| format!("{:.1},{:.1} ", x_at(self.x_axis.share(x)), y_at(self.y_axis.share(y)))).collect()
    }
}
