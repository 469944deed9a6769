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
const INK: &str = "#1c2330";
/// The grid divides each axis in this many parts.
pub const DIVISIONS: usize = 4;
/// A point of a line is left out if it lies within this share of the axes from the one before, which is under a pixel.
const MIN_STEP: f64 = 0.001;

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
    pub name: String,
    pub points: Vec<[f64; 2]>,
}

pub struct Chart {
    pub x_axis: Axis,
    pub y_axis: Axis,
    /// One or two.
    pub lines: Vec<Line>,
    pub mark: Option<Mark>,
}

/// Where the threshold is shown.
#[derive(Clone, Copy)]
pub enum Mark {
    /// At this value across.
    Threshold(f64),
    Point([f64; 2]),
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
                    @for (line, (colour, legend_at)) in self.lines.iter().zip([(GOOD, 0.0), (BAD, 0.5)]) {
                        polyline points=(self.points(line)) fill="none" stroke=(colour) stroke-width="2" {}
                        text x=(x_at(legend_at)) y="16" style={ "fill:" (colour) } { (line.name) }
                    }
                    @if let Some(mark) = self.mark { (self.threshold(mark)) }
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

    fn threshold(&self, mark: Mark) -> Markup {
        match mark {
            Mark::Threshold(value) => {
                let x = x_at(self.x_axis.share(value)).round();
                html! {
                    path d=(format!("M{x} {TOP}V{BOTTOM}")) stroke=(INK) stroke-dasharray="4 3" {}
                    text x=((x + 5.0).min(RIGHT - 40.0)) y=(TOP + 14.0) { "threshold" }
                }
            }
            Mark::Point([across, up]) => html! {
                circle cx=(x_at(self.x_axis.share(across)).round()) cy=(y_at(self.y_axis.share(up)).round()) r="4" fill=(INK) {}
                text x=(x_at(0.5)) y="16" { "● at the threshold" }
            },
        }
    }

    /// Those that show, in shares of the axes.
    pub fn visible_points(&self, line: &Line) -> Vec<[f64; 2]> {
        let mut shares = Vec::from_iter(line.points.iter().map(|&[x, y]| [self.x_axis.share(x), self.y_axis.share(y)]));
        shares.dedup_by(|own, kept| (own[0] - kept[0]).hypot(own[1] - kept[1]) < MIN_STEP);
        shares
    }

    fn points(&self, line: &Line) -> String {
        self.visible_points(line).into_iter().map(|[x, y]| format!("{:.1},{:.1} ", x_at(x), y_at(y))).collect()
    }
}
