//! A learned space: each column draws a curve in it, and a row's point is the sum of its columns' points.
//!
//! A curve is straight between its knots, and ends at the outer ones. That is the piecewise linear encoding of Gorishniy
//! and others ("On embeddings for numerical features in tabular deep learning", 2022).

use crate::kernel;
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use std::ops::Range;

/// The dimensions of the space.
pub const DIM: usize = 32;

/// A point in the space.
pub(super) type Point = [f32; DIM];

/// The values at which the columns' curves bend.
#[derive(Clone, Debug)]
pub struct Knots {
    /// Where each column's knots start, and last their number.
    pub starts: Vec<u32>,
    /// Each column's knots, rising.
    pub values: Vec<f32>,
}

/// A curve for each column.
#[derive(Clone, Debug)]
pub struct Space {
    /// Where they bend.
    pub knots: Knots,
    /// The point at each knot. A curve starts at the origin.
    pub points: Vec<f32>,
}

/// A place on a curve.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The knot before it.
    pub knot: u32,
    /// The share of the way to the next.
    pub share: f32,
}

impl Knots {
    /// Each column's knots.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
    }

    /// Appends the places of a dense row's values, but for those at the start of their curve.
    pub(super) fn place(&self, x: &[f32], places: &mut Vec<Place>) {
        for (span, &value) in self.spans().zip(x) {
            let knots = &self.values[span.clone()];
            if knots.len() > 1 && value > knots[0] {
                let k = knots[1..knots.len() - 1].partition_point(|&knot| knot < value);
                let share = ((value - knots[k]) / (knots[k + 1] - knots[k])).min(1.0);
                places.push(Place { knot: (span.start + k) as u32, share });
            }
        }
    }
}

kernel! {
    /// The sum of the curves' points at these places.
    pub(super) fn sum_of_points(points: &[Point], places: &[Place]) -> Point = |simd| {
        let mut sums = [f32x16::splat(simd, 0.0); DIM / 16];
        for &Place { knot, share } in places {
            let ends = &points[knot as usize..][..2];
            for (k, sum) in sums.iter_mut().enumerate() {
                let before = f32x16::load_array_ref(simd, &ends[0].as_chunks().0[k]);
                let after = f32x16::load_array_ref(simd, &ends[1].as_chunks().0[k]);
                *sum += (after - before).mul_add(share, before);
            }
        }
        let mut point = [0.0; DIM];
        for (sum, out) in sums.into_iter().zip(point.as_chunks_mut().0) {
            sum.store_array(out);
        }
        point
    }
}

impl Space {
    pub(super) fn fits(&self, width: usize) -> bool {
        let Knots { starts, values } = &self.knots;
        starts.len() == width + 1
            && starts.is_sorted()
            && starts[width] as usize == values.len()
            && self.points.len() == values.len() * DIM
            && self.knots.spans().all(|span| values[span].is_sorted_by(|a, b| a < b))
    }

    /// The points of some dense rows.
    pub(super) fn embed(&self, rows: &[f32]) -> Vec<Point> {
        let mut places = Vec::new();
        let point = |x: &[f32]| {
            places.clear();
            self.knots.place(x, &mut places);
            sum_of_points(self.points.as_chunks().0, &places)
        };
        rows.chunks_exact(self.knots.starts.len() - 1).map(point).collect()
    }
}
