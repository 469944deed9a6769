//! Bringing columns to one scale. They are never shifted: every method has a bias or a vertex, and sparse rows stay
//! sparse.

use crate::lift::oriented::block_rows;
use crate::orbits::{Copies, Orbits};
use crate::rows::{MAX_VALUE, Subset, check_trainable, for_each_row, thin};
use crate::{MatrixBuilder, Monitor, Result, Row, Rows, require, stats};
use rayon::prelude::*;

/// A column whose deviation is under this share of its mean varies only by rounding.
const ROUNDING: f32 = 1e-6;
/// The reciprocal of a smaller deviation could overflow.
const MIN_DEVIATION: f32 = f32::MIN_POSITIVE;
/// Columns that span less or more than this are always scaled: no usual C suits them, and their squares may not fit.
const NORMAL_RANGES: std::ops::Range<f32> = 1e-6..1e9;
/// Under [`Scale::MinRange`], no column's range is more than this many times another's.
const MAX_RANGE_RATIO: f32 = 4.0;
/// Dense rows with more values than this (64 MB) are scaled as they are read, and not copied.
const MAX_VALUES_TO_COPY: usize = 1 << 24;
/// Rows of no more values than this are always copied: fetching one from anywhere in memory costs more than using it.
const MAX_COLUMNS_TO_ALWAYS_COPY: usize = 32;

/// How columns are brought to one scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Scale {
    /// Chosen from the training data.
    Auto,
    /// Used as they are.
    None,
    /// Each divided by its standard deviation.
    Standard,
    /// The same, but for columns that hold only 0 and 1. Dividing those would magnify whatever is rare.
    Numbers,
    /// Each *row* divided by its length, as suits embeddings. Only for a classifier with one class per row.
    Unit,
    /// Used as they are, but for narrow columns, which are stretched to a quarter of the widest one's range.
    MinRange,
}
crate::impl_names!(Scale, "scale");

/// One over each column's standard deviation. A constant column is only kept from being so large that it would drown
/// the others in rounding.
pub fn standard_factors(rows: &dyn Rows, weights: &[f32]) -> Vec<f32> {
    let mean = stats::mean(rows, weights);
    let factor = |(variance, mean): (f64, &f32)| {
        let deviation = variance.sqrt() as f32;
        let varies = deviation > ROUNDING * mean.abs() && deviation > MIN_DEVIATION;
        if varies { 1.0 / deviation } else { 1.0 / mean.abs().max(1.0) }
    };
    stats::variances(rows, weights, &mean).into_iter().zip(&mean).map(factor).collect()
}

/// The factors for `scale`, and what they amount to. `Auto` means `Numbers`, unless no column holds only 0 and 1.
pub fn factors_for(scale: Scale, rows: &dyn Rows, weights: &[f32]) -> (Scale, Vec<f32>) {
    if scale == Scale::MinRange {
        return (scale, min_range_factors(rows));
    }
    let mut factors = standard_factors(rows, weights);
    if scale == Scale::Standard {
        return (scale, factors);
    }
    let mut is_flag = vec![true; rows.width()];
    for_each_row(rows, |_, x| x.entries().for_each(|(j, value)| is_flag[j] &= value == 0.0 || value == 1.0));
    let mut spares_any = false;
    for (factor, _) in factors.iter_mut().zip(is_flag).filter(|(_, is_flag)| *is_flag) {
        spares_any |= *factor != 1.0;
        *factor = 1.0;
    }
    (if spares_any || scale == Scale::Numbers { Scale::Numbers } else { Scale::Standard }, factors)
}

/// The factors of [`Scale::MinRange`], relative to the widest column's range. A constant column, such as the mark of a new
/// category, counts as having its own size for a range, or 1.
fn min_range_factors(rows: &dyn Rows) -> Vec<f32> {
    let extremes = column_extremes(rows);
    let widest = extremes.iter().map(|[low, high]| high - low).fold(MIN_DEVIATION, f32::max);
    let factor = |[low, high]: [f32; 2]| {
        let varies = high - low > ROUNDING * high.abs() && high - low > MIN_DEVIATION;
        if varies {
            1.0 / widest.min(MAX_RANGE_RATIO * (high - low))
        } else {
            1.0 / MAX_RANGE_RATIO / high.abs().max(1.0)
        }
    };
    extremes.into_iter().map(factor).collect()
}

/// The distance from the lowest value to the highest, for each column that is not constant.
fn column_ranges(rows: &dyn Rows) -> Vec<f32> {
    column_extremes(rows).into_iter().map(|[low, high]| high - low).filter(|&range| range > 0.0).collect()
}

/// Each column's lowest value and its highest.
fn column_extremes(rows: &dyn Rows) -> Vec<[f32; 2]> {
    // A sparse column holds zeros that are not stored.
    let mut lowest = vec![if rows.is_sparse() { 0.0 } else { f32::INFINITY }; rows.width()];
    let mut highest = vec![if rows.is_sparse() { 0.0 } else { f32::NEG_INFINITY }; rows.width()];
    for_each_row(rows, |_, x| {
        for (j, value) in x.entries() {
            lowest[j] = lowest[j].min(value);
            highest[j] = highest[j].max(value);
        }
    });
    lowest.into_iter().zip(highest).map(Into::into).collect()
}

/// Whether the columns look measured in one unit, as pixels, counts and embeddings do: no column's range is far from
/// the middle one's. Standardising those would only magnify their quietest columns.
pub fn have_common_unit(rows: &dyn Rows) -> bool {
    const MIN_ALLOWANCE: f32 = 1.25;
    /// The more columns, the further the widest strays by chance alone. The allowance is the root of their number
    /// over this.
    const ALLOWANCE_DIVISOR: f32 = 4.0;
    let ranges = column_ranges(rows);
    let allowance = MIN_ALLOWANCE.max((ranges.len() as f32).sqrt() / ALLOWANCE_DIVISOR);
    let [narrow, middle, widest] = [0.25, 0.5, 1.0].map(|q| stats::plain_quantile(ranges.iter().copied(), q));
    let is_usual = ranges.is_empty() || NORMAL_RANGES.contains(&middle);
    is_usual && widest <= allowance * middle && middle <= 2.0 * allowance * narrow
}

/// Whether one column of dense rows spans so much more than another that, unscaled, no value of the smaller one could
/// make a row unknown. Among many columns some are nearly constant by chance, so there the middle one stands for it.
pub fn one_column_hides_others(rows: &dyn Rows, has_few_columns: bool) -> bool {
    const MAX_RATIO_AMONG_MANY: f32 = 32.0;
    if rows.is_sparse() {
        return false;
    }
    let ranges = column_ranges(rows);
    let (quantile, max_ratio) = if has_few_columns { (0.0, MAX_RANGE_RATIO) } else { (0.5, MAX_RATIO_AMONG_MANY) };
    let [narrow, widest] = [quantile, 1.0].map(|q| stats::plain_quantile(ranges.iter().copied(), q));
    widest > max_ratio * narrow
}

/// Whether one column of sparse rows spans far more than the count of any word does.
pub fn has_measurements(rows: &dyn Rows) -> bool {
    const MAX_RATIO: f32 = 500.0;
    let ranges = column_ranges(rows);
    let [middle, widest] = [0.5, 1.0].map(|q| stats::plain_quantile(ranges.iter().copied(), q));
    widest > MAX_RATIO * middle
}

/// Whether the rows differ, but by so little that single precision cannot square it.
pub fn are_too_small(rows: &dyn Rows) -> bool {
    const MIN_RANGE: f32 = 1e-15;
    const SAMPLE_ROWS: usize = 100;
    let sample = Subset::new(rows, Vec::from_iter(thin(&Vec::from_iter(0..rows.len()), SAMPLE_ROWS).copied()));
    column_ranges(&sample).into_iter().reduce(f32::max).is_some_and(|widest| widest < MIN_RANGE)
}

/// Whether stored `factors` suit rows of this width.
pub fn factors_fit(factors: &[f32], width: usize) -> bool {
    factors.is_empty() || factors.len() == width
}

/// Rows under a scaling that was settled without held-out folds.
pub struct Scaling<'a> {
    pub scale: Scale,
    /// Empty without scaling.
    pub factors: Vec<f32>,
    pub rows: Box<dyn Rows + 'a>,
}

impl<'a> Scaling<'a> {
    /// Settles `Auto` by [`have_common_unit`] alone.
    pub fn by_rule(rows: &'a dyn Rows, scale: Scale) -> Result<Self> {
        check_trainable(rows)?;
        require!(scale != Scale::Unit, Setting, "rows of unit length are only for a classifier with one class per row");
        if scale == Scale::None || (scale == Scale::Auto && have_common_unit(rows)) {
            let rows = Box::new(Subset::new(rows, Vec::from_iter(0..rows.len())));
            return Ok(Self { scale: Scale::None, factors: Vec::new(), rows });
        }
        let (scale, factors) = factors_for(scale, rows, &vec![1.0; rows.len()]);
        Ok(Self { scale, rows: scale_rows(rows, &factors)?, factors })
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

/// `columns` values for each row, which `fill` writes for a block of scaled rows at a time. So a model's tables stay in
/// the nearest cache while a whole block passes through them.
pub fn map_scaled_blocks(
    rows: &dyn Rows,
    factors: &[f32],
    columns: usize,
    monitor: Monitor<'_>,
    fill: impl Fn(&[Row<'_>], &mut [f32]) + Sync,
) -> Result<Vec<f32>> {
    let block_size = block_rows(rows.width());
    let mut values = vec![0.0; rows.len() * columns];
    values.par_chunks_mut(block_size * columns).enumerate().try_for_each(|(block, values)| {
        let mut buffers = vec![(Vec::new(), Vec::new()); values.len() / columns];
        let numbered = buffers.iter_mut().zip(block * block_size..);
        let block: Vec<Row<'_>> =
            numbered.map(|((read, scaled), i)| scale_row(rows.row(i, read), factors, scaled)).collect();
        fill(&block, values);
        monitor.check()
    })?;
    Ok(values)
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
        let mut unscaled = Vec::new();
        let values = self.rows.copy(i, t, &mut unscaled).values();
        scratch.extend(values.iter().zip(&self.factors).map(|(x, factor)| (x * factor).clamp(-MAX_VALUE, MAX_VALUE)));
        Row::Dense(scratch)
    }

    fn prefetch(&self, i: usize) {
        self.rows.prefetch(i);
    }
}

/// `rows` scaled. Solvers read each row many times, so they get a copy, unless that would be large.
pub fn scale_rows<'a>(rows: &'a dyn Rows, factors: &[f32]) -> Result<Box<dyn Rows + 'a>> {
    let is_large = rows.len() * rows.copies() * rows.width() > MAX_VALUES_TO_COPY;
    if !rows.is_sparse() && is_large && rows.width() > MAX_COLUMNS_TO_ALWAYS_COPY {
        return Ok(Box::new(Scaled { rows, factors: factors.to_vec() }));
    }
    let mut copy = MatrixBuilder::default();
    let mut scratch = Vec::new();
    for_each_row(&Copies::all(rows), |_, x| copy.push(scale_row(x, factors, &mut scratch)));
    Ok(Box::new(Orbits::new(copy.finish(rows.width())?, rows.copies())?))
}
