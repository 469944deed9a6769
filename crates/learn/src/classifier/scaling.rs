//! Bringing columns to one scale. They are never shifted: every method has a bias or a vertex, and sparse rows stay sparse.

use super::Scale;
use crate::MatrixBuilder;
use crate::orbits::{Copies, Orbits};
use crate::rows::{MAX_VALUE, Subset, for_each_row};
use crate::{Result, Row, Rows, stats};

/// One over each column's standard deviation; 1 for a constant column.
pub fn standard_factors(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let mean = stats::mean(rows, weights);
    let factor = |(variance, mean): (f64, &f32)| {
        let deviation = variance.sqrt() as f32;
        if deviation > 1e-6 * mean.abs() && deviation > 1e-30 { 1.0 / deviation } else { 1.0 }
    };
    stats::variances(rows, weights, &mean).into_iter().zip(&mean).map(factor).collect()
}

/// Whether the columns look measured in one unit, as pixels, counts and embeddings do: no column's range is far above the
/// middle one's. Standardising those would only magnify their quietest columns.
pub fn share_a_unit(rows: &dyn Rows) -> bool {
    let start = if rows.is_sparse() { (0.0, 0.0) } else { (f32::INFINITY, f32::NEG_INFINITY) };
    let mut ends = vec![start; rows.width()];
    for_each_row(rows, |_, x| x.entries().for_each(|(j, x)| ends[j] = (ends[j].0.min(x), ends[j].1.max(x))));
    let ranges: Vec<f32> = ends.iter().map(|(low, high)| high - low).filter(|&range| range > 0.0).collect();
    // The more columns, the further the widest strays from the middle by chance alone.
    let allowance = 1.25f32.max((ranges.len() as f32).sqrt() / 4.0);
    let at = |q: f64| stats::plain_quantile(ranges.iter().copied(), q);
    at(1.0) <= allowance * at(0.5) && at(0.5) <= 2.0 * allowance * at(0.25)
}

/// Rows under a scaling that was settled without held-out folds.
pub struct Scaling<'a> {
    pub scale: Scale,
    /// Empty without scaling.
    pub factors: Vec<f32>,
    pub rows: Box<dyn Rows + 'a>,
}

impl<'a> Scaling<'a> {
    /// Settles `Auto` by [`share_a_unit`] alone.
    pub fn by_rule(rows: &'a dyn Rows, scale: Scale) -> Result<Self> {
        if scale == Scale::None || scale == Scale::Auto && share_a_unit(rows) {
            let rows = Box::new(Subset::new(rows, Vec::from_iter(0..rows.len())));
            return Ok(Self { scale: Scale::None, factors: Vec::new(), rows });
        }
        let factors = standard_factors(rows, &vec![1.0; rows.len()]);
        Ok(Self { scale: Scale::Standard, rows: scale_rows(rows, &factors)?, factors })
    }
}

/// `x` with each column multiplied by its factor; without factors, `x` itself.
pub fn scale_row<'a>(x: Row<'a>, factors: &[f32], scratch: &'a mut Vec<f32>) -> Row<'a> {
    if factors.is_empty() {
        return x;
    }
    scratch.clear();
    scratch.extend(x.entries().map(|(j, value)| (value * factors[j]).clamp(-MAX_VALUE, MAX_VALUE)));
    match x {
        Row::Dense(_) => Row::Dense(scratch),
        Row::Sparse(columns, _) => Row::Sparse(columns, scratch),
    }
}

/// Dense rows that are scaled as they are read.
struct Scaled<'a> {
    rows: &'a dyn Rows,
    factors: Vec<f32>,
}

impl Rows for Scaled<'_> {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn width(&self) -> usize {
        self.rows.width()
    }

    fn row<'a>(&'a self, i: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        self.copy(i, 0, scratch)
    }

    fn copies(&self) -> usize {
        self.rows.copies()
    }

    fn copy<'a>(&'a self, i: usize, t: usize, scratch: &'a mut Vec<f32>) -> Row<'a> {
        scratch.clear();
        scratch.extend(
            self.rows
                .copy(i, t, &mut Vec::new())
                .values()
                .iter()
                .zip(&self.factors)
                .map(|(x, factor)| (x * factor).clamp(-MAX_VALUE, MAX_VALUE)),
        );
        Row::Dense(scratch)
    }

    fn prefetch(&self, i: usize) {
        self.rows.prefetch(i);
    }
}

/// `rows` scaled. Solvers read each row many times, so they get a copy, unless that would be large.
pub fn scale_rows<'a>(rows: &'a dyn Rows, factors: &[f32]) -> Result<Box<dyn Rows + 'a>> {
    if !rows.is_sparse() && rows.len() * rows.copies() * rows.width() > 1 << 24 {
        return Ok(Box::new(Scaled { rows, factors: factors.to_vec() }));
    }
    let (mut copy, mut scratch) = (MatrixBuilder::default(), Vec::new());
    for_each_row(&Copies::all(rows), |_, x| copy.push(scale_row(x, factors, &mut scratch)));
    Ok(Box::new(Orbits::new(copy.finish(rows.width())?, rows.copies())?))
}
