//! Masks and outlines of objects, and the network that finds them for a box.

mod outline;
pub(crate) mod patch;
mod polygons;
mod run_lengths;
pub(crate) mod sam;
mod simplify;
mod tracing;
mod turned_box;

pub use outline::Outline;
pub use polygons::{Point, has_area, self_crossing};
pub use sam::Sam;
pub use turned_box::TurnedBox;

use crate::Rect;
use crate::features::CellGrid;

/// Pixels of one column, from `top` up to `bottom`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    x: u32,
    top: u32,
    bottom: u32,
}

/// Some pixels of a photo. It takes memory for its own columns alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    size: [usize; 2],
    /// In order, none empty, and no two touching in a column.
    spans: Vec<Span>,
}

impl Mask {
    /// Of any spans, which are cut to a photo of `size`.
    fn of_spans(size: [usize; 2], mut all: Vec<Span>) -> Self {
        all.sort_unstable();
        let mut spans: Vec<Span> = Vec::new();
        for span in all.into_iter().map(|span| Span { bottom: span.bottom.min(size[1] as u32), ..span }) {
            match spans.last_mut() {
                _ if span.top >= span.bottom || span.x as usize >= size[0] => {}
                Some(last) if last.x == span.x && span.top <= last.bottom => last.bottom = last.bottom.max(span.bottom),
                _ => spans.push(span),
            }
        }
        Self { size, spans }
    }

    /// In a photo of `size`, those pixels of a rectangle, with this `corner` and this `extent`, for which `is_inside`
    /// holds. That gets a column and a row of the rectangle.
    pub fn from_fn(
        size: [usize; 2],
        corner: [usize; 2],
        extent: [usize; 2],
        is_inside: impl Fn([usize; 2]) -> bool,
    ) -> Self {
        let mut spans: Vec<Span> = Vec::new();
        for column in 0..extent[0] {
            let x = (corner[0] + column) as u32;
            for y in (0..extent[1]).filter(|&row| is_inside([column, row])).map(|row| (corner[1] + row) as u32) {
                match spans.last_mut() {
                    Some(last) if last.x == x && last.bottom == y => last.bottom += 1,
                    _ => spans.push(Span { x, top: y, bottom: y + 1 }),
                }
            }
        }
        Self::of_spans(size, spans)
    }

    /// The mask of each number but 0, in rising order, from the `numbers` of a photo's pixels, row by row.
    pub fn of_numbers(size: [usize; 2], numbers: &[u32]) -> Vec<(u32, Self)> {
        let mut by_number = std::collections::BTreeMap::<u32, Vec<Span>>::new();
        for x in 0..size[0] {
            let column = Vec::from_iter(numbers[x..].iter().step_by(size[0]).copied());
            let mut top = 0;
            for run in column.chunk_by(u32::eq) {
                let bottom = top + run.len() as u32;
                if run[0] != 0 {
                    by_number.entry(run[0]).or_default().push(Span { x: x as u32, top, bottom });
                }
                top = bottom;
            }
        }
        by_number.into_iter().map(|(number, spans)| (number, Self { size, spans })).collect()
    }

    /// The width and the height of its photo.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The same pixels, as far as they lie in a photo of another size.
    pub fn in_photo_of(&self, size: [usize; 2]) -> Self {
        Self::of_spans(size, self.spans.clone())
    }

    /// The pixels of either, in a photo that holds both.
    pub fn union(&self, other: &Self) -> Self {
        Self::of_spans(
            [0, 1].map(|axis| self.size[axis].max(other.size[axis])),
            [&self.spans[..], &other.spans].concat(),
        )
    }

    /// The number of its pixels.
    pub fn area(&self) -> usize {
        self.spans.iter().map(|span| (span.bottom - span.top) as usize).sum()
    }

    /// The smallest box that holds it; `None` if it is empty.
    pub fn bounds(&self) -> Option<Rect> {
        Rect::bounding(self.corners())
    }

    /// Those of its spans.
    fn corners(&self) -> impl Iterator<Item = Point> {
        let of_span = |&Span { x, top, bottom }: &Span| [[x, top], [x, bottom], [x + 1, top], [x + 1, bottom]];
        self.spans.iter().flat_map(of_span).map(|corner| corner.map(f64::from))
    }

    /// The number of pixels that lie in `other` too.
    pub fn shared(&self, other: &Self) -> usize {
        let (mut own, mut others) = (&self.spans[..], &other.spans[..]);
        let mut count = 0;
        while let ([a, ..], [b, ..]) = (own, others) {
            if a.x == b.x {
                count += a.bottom.min(b.bottom).saturating_sub(a.top.max(b.top)) as usize;
            }
            if (a.x, a.bottom) < (b.x, b.bottom) { own = &own[1..] } else { others = &others[1..] }
        }
        count
    }

    /// Intersection over union.
    pub fn iou(&self, other: &Self) -> f64 {
        let shared = self.shared(other);
        shared as f64 / (self.area() + other.area() - shared).max(1) as f64
    }

    /// Whether it has the pixel in this column and row.
    pub fn contains(&self, [x, y]: [usize; 2]) -> bool {
        let [x, y] = [x, y].map(|at| u32::try_from(at).unwrap_or(u32::MAX));
        let next = self.spans.partition_point(|span| (span.x, span.bottom) <= (x, y));
        self.spans.get(next).is_some_and(|span| span.x == x && span.top <= y)
    }

    /// The column and the row of each of its pixels.
    pub fn pixels(&self) -> impl Iterator<Item = [usize; 2]> {
        self.spans.iter().flat_map(|span| (span.top..span.bottom).map(|y| [span.x as usize, y as usize]))
    }

    /// With 1 for each of its pixels in a rectangle, and 0 for the others.
    pub(crate) fn bitmap(&self, corner: [usize; 2], extent: [usize; 2]) -> CellGrid<u8> {
        let mut bitmap = CellGrid::zeros(extent, 1);
        for pixel in self.pixels() {
            let [x, y] = [0, 1].map(|axis| pixel[axis].wrapping_sub(corner[axis]));
            if x < extent[0] && y < extent[1] {
                bitmap.values[y * extent[0] + x] = 1;
            }
        }
        bitmap
    }

    /// Its parts, which touch each other not even at a corner, from left to right.
    pub fn components(&self) -> Vec<Self> {
        let mut is_taken = vec![false; self.spans.len()];
        let mut parts = Vec::new();
        for first in 0..self.spans.len() {
            let mut waiting = vec![first];
            let mut spans = Vec::new();
            while let Some(position) = waiting.pop() {
                if std::mem::replace(&mut is_taken[position], true) {
                    continue;
                }
                let own = self.spans[position];
                spans.push(own);
                for x in [own.x.wrapping_sub(1), own.x + 1] {
                    let start = self.spans.partition_point(|span| (span.x, span.bottom) < (x, own.top));
                    let touches = |&k: &usize| self.spans[k].x == x && self.spans[k].top <= own.bottom;
                    waiting.extend((start..self.spans.len()).take_while(touches));
                }
            }
            parts.extend((!spans.is_empty()).then(|| Self::of_spans(self.size, spans)));
        }
        parts
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub const SIZE: [usize; 2] = [13, 9];

    /// Noise, from a few specks to nearly every pixel.
    pub fn random(rng: &mut fastrand::Rng) -> Mask {
        let density = rng.f32();
        let values = Vec::from_iter((0..SIZE[0] * SIZE[1]).map(|_| rng.f32() < density));
        Mask::from_fn(SIZE, [0, 0], SIZE, |[x, y]| values[y * SIZE[0] + x])
    }

    #[test]
    fn areas_overlaps_and_parts_are_those_of_the_pixels() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..200 {
            let [a, b] = [(); 2].map(|()| random(&mut rng));
            let bitmap = a.bitmap([0, 0], SIZE);
            assert!(bitmap.places().all(|place| a.contains(place) == (bitmap.at(place) == [1])));
            assert_eq!(a.shared(&b), a.pixels().filter(|&pixel| b.contains(pixel)).count());
            assert_eq!(a.union(&b).area(), a.area() + b.area() - a.shared(&b));

            let parts = a.components();
            assert_eq!(parts.iter().map(Mask::area).sum::<usize>(), a.area());
            let mut numbers = vec![0; bitmap.count()];
            for (number, part) in (1..).zip(&parts) {
                part.pixels().for_each(|[x, y]| numbers[y * SIZE[0] + x] = number);
            }
            let touch = |p: [usize; 2], q: [usize; 2]| p[0].abs_diff(q[0]) <= 1 && p[1].abs_diff(q[1]) <= 1;
            let number = |[x, y]: [usize; 2]| numbers[y * SIZE[0] + x];
            assert!(a.pixels().all(|p| a.pixels().all(|q| !touch(p, q) || number(p) == number(q))));
            assert_eq!(Mask::of_numbers(SIZE, &numbers), Vec::from_iter((1..).zip(parts)));
        }
        assert_eq!(Mask::from_fn(SIZE, [1, 1], [5, 5], |[x, _]| x % 2 == 0).components().len(), 3);
    }
}
