//! Joint feature vectors: built densely, and stored as only the entries that were touched.

use crate::kernels;
use std::ops::Range;

/// A vector is stored as runs if they hold this many entries on average, and it is short or full.
const MIN_MEAN_RUN: usize = 8;
/// Up to this length, stored zeros cost less than counting them.
const SHORT_VECTOR: usize = 1 << 14;
/// A longer one must have an entry other than zero for each this many.
const FULL_FROM_ONE_IN: usize = 4;

/// A vector Ψ under construction. It starts as zeros, and costs only as much as is added to it.
pub struct Psi {
    values: Vec<f32>,
    touched: Vec<Range<usize>>,
    scale: f32,
    /// The first position given that does not exist.
    stray: Option<usize>,
}

impl Psi {
    pub(crate) fn new(dim: usize) -> Self {
        Self { values: vec![0.0; dim], touched: Vec::new(), scale: 1.0, stray: None }
    }

    /// Adds `value` to entry `index`.
    pub fn add(&mut self, index: usize, value: f32) {
        match self.values.get_mut(index) {
            Some(entry) => {
                *entry += self.scale * value;
                self.touched.push(index..index + 1);
            }
            None => self.stray = self.stray.or(Some(index)),
        }
    }

    /// Adds `values` to the entries from `start` on.
    pub fn add_slice(&mut self, start: usize, values: &[f32]) {
        match start.checked_add(values.len()).filter(|&end| end <= self.values.len()) {
            Some(end) => kernels::add(values, self.scale, self.span(start..end)),
            None => self.stray = self.stray.or(Some(start.max(self.values.len()))),
        }
    }

    /// These entries, to write to.
    pub fn span(&mut self, range: Range<usize>) -> &mut [f32] {
        self.touched.push(range.clone());
        &mut self.values[range]
    }

    /// The entries from `start` on, of which only those at `offsets` may be written to.
    pub(crate) fn scattered(&mut self, start: usize, offsets: impl Iterator<Item = usize>) -> &mut [f32] {
        self.touched.extend(offsets.map(|offset| start + offset..start + offset + 1));
        &mut self.values[start..]
    }

    /// Sets the factor on whatever [`Psi::add`] and [`Psi::add_slice`] are given from now on.
    pub(crate) fn set_scale(&mut self, scale: f32) {
        self.scale = scale;
    }

    pub(crate) fn values(&self) -> &[f32] {
        &self.values
    }

    /// Why what was added cannot be used, if it cannot.
    pub(crate) fn fault(&self) -> Option<String> {
        let usable =
            |range: &Range<usize>| self.values[range.clone()].iter().all(|value| value.abs() <= crate::rows::MAX_VALUE);
        match self.stray {
            Some(index) => Some(format!("Ψ has {} entries, and entry {index} was written to", self.values.len())),
            None => {
                (!self.touched.iter().all(usable)).then(|| "Ψ has a value that is not finite, or beyond ±1e15".into())
            }
        }
    }

    /// A compact copy.
    pub(crate) fn compact(&mut self) -> Vector {
        self.touched.sort_unstable_by_key(|range| range.start);
        self.touched.dedup_by(|next, last| {
            let joins = next.start <= last.end;
            if joins {
                last.end = last.end.max(next.end);
            }
            joins
        });
        let length: usize = self.touched.iter().map(Range::len).sum();
        let entries = || self.touched.iter().flat_map(Range::clone).filter(|&j| self.values[j] != 0.0);
        let runs_are_long = length >= MIN_MEAN_RUN * self.touched.len();
        if runs_are_long && (length <= SHORT_VECTOR || FULL_FROM_ONE_IN * entries().count() >= length) {
            let runs: Vec<&[f32]> = self.touched.iter().map(|range| &self.values[range.clone()]).collect();
            return Vector::Runs(self.touched.clone(), runs.concat());
        }
        Vector::Sparse(entries().map(|j| j as u32).collect(), entries().map(|j| self.values[j]).collect())
    }

    pub(crate) fn clear(&mut self) {
        self.touched.drain(..).for_each(|range| self.values[range].fill(0.0));
        self.scale = 1.0;
        self.stray = None;
    }
}

/// A stored difference of two joint feature vectors.
pub(crate) enum Vector {
    /// Stretches of entries, and their values one after another.
    Runs(Vec<Range<usize>>, Vec<f32>),
    Sparse(Vec<u32>, Vec<f32>),
}

fn runs<'a>(ranges: &'a [Range<usize>], mut values: &'a [f32]) -> impl Iterator<Item = (usize, &'a [f32])> {
    ranges.iter().map(move |range| (range.start, values.split_off(..range.len()).unwrap_or_default()))
}

impl Vector {
    pub const ZERO: Vector = Vector::Sparse(Vec::new(), Vec::new());

    pub fn len(&self) -> usize {
        let (Vector::Runs(_, values) | Vector::Sparse(_, values)) = self;
        values.len()
    }

    pub fn dot(&self, w: &[f32]) -> f64 {
        match self {
            Vector::Runs(ranges, values) => {
                runs(ranges, values).map(|(at, run)| f64::from(kernels::dot(run, &w[at..]))).sum()
            }
            Vector::Sparse(columns, values) => kernels::sparse_dot(columns, values, w).into(),
        }
    }

    pub fn add_to(&self, scale: f32, w: &mut [f32]) {
        match self {
            Vector::Runs(ranges, values) => {
                runs(ranges, values).for_each(|(at, run)| kernels::add(run, scale, &mut w[at..]))
            }
            Vector::Sparse(columns, values) => crate::Row::Sparse(columns, values).add_to(scale, w),
        }
    }

    pub fn add_to_psi(&self, scale: f32, psi: &mut Psi) {
        match self {
            Vector::Runs(ranges, _) => psi.touched.extend_from_slice(ranges),
            Vector::Sparse(columns, _) => _ = psi.scattered(0, columns.iter().map(|&j| j as usize)),
        }
        self.add_to(scale, &mut psi.values);
    }
}
