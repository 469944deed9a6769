//! Filling polygons, and finding where one crosses itself.

use super::{Mask, Span};
use crate::Rect;
use crate::image::MAX_SIDE;
use polycone_learn::SortByFloat;
use std::collections::HashSet;

/// Across and down, in pixels.
pub type Point = [f64; 2];

/// COCO's polygons are drawn on a grid that is so many times as fine as the pixels. Doing the same gives its masks.
const FINENESS: i64 = 5;
/// The line of that grid which runs through the middle of the first pixel.
const MIDDLE: i64 = FINENESS / 2;
/// Points are brought within so many pixels, where no sum overflows.
const FAR: f64 = 1e10;
/// A search for a crossing gives up after so many pairs of edges.
const MAX_PAIRS: usize = 20_000_000;

fn edges<T: Copy>(polygon: &[T]) -> impl Iterator<Item = [T; 2]> {
    polygon.iter().zip(polygon.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

fn rounded(value: f64) -> i64 {
    (value + 0.5) as i64
}

/// Where an edge on the fine grid passes the middle of each column of a photo: the column, and the first row below.
fn crossings([from, to]: [[i64; 2]; 2], [width, height]: [i64; 2]) -> impl Iterator<Item = [u32; 2]> {
    // It is drawn with a point for each step along its longer axis.
    let along = usize::from((to[0] - from[0]).abs() < (to[1] - from[1]).abs());
    let [from, to] = if from[along] <= to[along] { [from, to] } else { [to, from] };
    let steps = to[along] - from[along];
    let slope = (to[1 - along] - from[1 - along]) as f64 / steps.max(1) as f64;
    let point = move |step: i64| {
        let mut point = [from[along] + step; 2];
        point[1 - along] = rounded(from[1 - along] as f64 + slope * step as f64);
        point
    };
    let first_past = |line: i64| (line - MIDDLE + FINENESS - 1).div_euclid(FINENESS);
    let [left, right] = [point(0)[0].min(point(steps)[0]), point(0)[0].max(point(steps)[0])];
    (first_past(left).max(0)..first_past(right).min(width)).map(move |column| {
        let is_left = |step: i64| point(step)[0] <= column * FINENESS + MIDDLE;
        let [mut before, mut after] = [0, steps];
        while after - before > 1 {
            let between = before.midpoint(after);
            if is_left(between) == is_left(0) { before = between } else { after = between }
        }
        [column as u32, first_past(point(before)[1].min(point(after)[1])).clamp(0, height) as u32]
    })
}

impl Mask {
    /// The pixels of a photo of `size` whose middles lie in a box.
    pub fn of_box(size: [usize; 2], rect: Rect) -> Self {
        let [[left, top], [right, bottom]] = rect.clipped(size).corners();
        Self::of_polygons(size, &[vec![[left, top], [right, top], [right, bottom], [left, bottom]]])
    }

    /// The pixels of a photo of `size` that lie in any of the `polygons`, as pycocotools has them. Where one crosses
    /// itself, every other layer is outside.
    pub fn of_polygons(size: [usize; 2], polygons: &[Vec<Point>]) -> Self {
        let mut spans = Vec::new();
        for polygon in polygons {
            let fine = Vec::from_iter(
                polygon.iter().map(|point| point.map(|at| rounded(at.clamp(-FAR, FAR) * FINENESS as f64))),
            );
            let mut all = Vec::from_iter(
                edges(&fine).flat_map(|edge| crossings(edge, size.map(|side| side.min(MAX_SIDE) as i64))),
            );
            all.sort_unstable();
            for column in all.chunk_by(|a, b| a[0] == b[0]) {
                spans.extend(column.as_chunks().0.iter().map(|&[[x, top], [_, bottom]]| Span { x, top, bottom }));
            }
        }
        Self::of_spans(size, spans)
    }
}

/// Twice the area of a triangle, which is positive if its corners run clockwise on the screen.
pub(super) fn turn(a: Point, b: Point, c: Point) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

/// Whether a polygon has three points that are not in a line.
pub fn has_area(polygon: &[Point]) -> bool {
    let Some(&[x, y]) = polygon.first() else { return false };
    let Some(&[u, v]) = polygon.iter().find(|&&point| point != [x, y]) else { return false };
    polygon.iter().any(|point| (u - x) * (point[1] - y) != (v - y) * (point[0] - x))
}

/// By the shoelace formula.
pub(super) fn area(polygon: &[Point]) -> f64 {
    let next = polygon.iter().cycle().skip(1);
    polygon.iter().zip(next).map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs() / 2.0
}

/// A place where two of a polygon's edges cross. Those that only touch do not, and neither does a bridge to a hole or
/// to another piece, which is run in both directions.
pub fn self_crossing(polygon: &[Point]) -> Option<Point> {
    let key = |edge: [Point; 2]| edge.map(|point| point.map(f64::to_bits));
    let is_bridge = {
        let all = std::cell::LazyCell::new(|| HashSet::<_>::from_iter(edges(polygon).map(key)));
        move |[from, to]: [Point; 2]| all.contains(&key([to, from]))
    };
    let mut sorted = Vec::from_iter(edges(polygon));
    let left = |[from, to]: &[Point; 2]| from[0].min(to[0]);
    sorted.sort_rising(left);
    let pairs = sorted.iter().enumerate().flat_map(|(position, &own)| {
        let overlaps = move |other: &&[Point; 2]| left(other) < own[0][0].max(own[1][0]);
        sorted[position + 1..].iter().take_while(overlaps).map(move |&other| (own, other))
    });
    pairs.take(MAX_PAIRS).find_map(|(own @ [a, b], other @ [c, d])| {
        let [at_a, at_b] = [a, b].map(|end| turn(c, d, end));
        let do_cross = at_a * at_b < 0.0 && turn(a, b, c) * turn(a, b, d) < 0.0 && !is_bridge(own) && !is_bridge(other);
        do_cross.then(|| [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * at_a / (at_a - at_b)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polygon_holds_the_pixels_whose_middles_it_surrounds() {
        let triangle = vec![[1.0, 1.0], [9.0, 1.0], [1.0, 5.0]];
        let expected = Mask::from_fn([8, 8], [1, 1], [8, 4], |[x, y]| x as f64 + 0.5 + 2.0 * (y as f64 + 0.5) < 8.0);
        assert_eq!(Mask::of_polygons([8, 8], &[triangle]), expected);
        let vast = vec![[-1e9, -1e9], [1e9, -1e9], [1e9, 1e9], [-1e9, 1e9]];
        assert_eq!(Mask::of_polygons([8, 8], &[vast, Vec::new()]).area(), 64);
    }

    #[test]
    fn a_bow_tie_crosses_itself_and_a_square_does_not() {
        assert_eq!(self_crossing(&[[0.0, 0.0], [4.0, 2.0], [4.0, 0.0], [0.0, 2.0]]), Some([2.0, 1.0]));
        assert_eq!(self_crossing(&[[0.0, 0.0], [4.0, 0.0], [4.0, 2.0], [0.0, 2.0], [0.0, 0.0]]), None);
    }
}
