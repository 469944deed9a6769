//! Random ReLU features (Rahimi and Recht, 2008): a fixed non-linear map of rows, after which a linear fit can learn
//! curved functions and still be convex.

use crate::linalg;
use std::sync::OnceLock;

/// The RMS length of a standardised row. Penalties are chosen for this.
const ROW_LENGTH: f32 = 10.0;
/// The RMS length of all the ReLUs' inputs, which makes their outputs weigh about as much as the row.
const RELU_INPUT_LENGTH: f32 = 25.0;
/// A ReLU's kink lies within this many standard deviations of its input's mean.
const KINK_RANGE: f32 = 0.9;
/// Stands for the variance of what is constant.
const MIN_VARIANCE: f32 = 1e-6;
/// No map has more entries in its directions, so a damaged file cannot ask for any amount of memory.
const MAX_ENTRIES: usize = 1 << 24;

/// Number `index` of the sequence with this `seed`, evenly spread from −1 to 1. It is SplitMix64's, written out because
/// saved models rely on it never changing.
fn uniform(seed: u64, index: usize) -> f32 {
    const KEPT_BITS: u32 = f32::MANTISSA_DIGITS;
    let mut bits = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^= bits >> 31;
    (bits >> (u64::BITS - KEPT_BITS)) as f32 / (1 << (KEPT_BITS - 1)) as f32 - 1.0
}

/// The ReLUs' random directions. Only their seed and lengths need to be kept.
#[derive(Clone, Debug, Default)]
pub struct Directions {
    /// The seed that the directions are drawn from.
    pub seed: u64,
    /// Each direction's factor.
    pub factors: Vec<f32>,
    /// For each column, its entry in each ReLU's direction.
    entries: OnceLock<Vec<f32>>,
}

impl Directions {
    /// One for each of the `factors`.
    pub fn new(seed: u64, factors: Vec<f32>) -> Self {
        Self { seed, factors, entries: OnceLock::new() }
    }

    /// For each of so many columns, its entry in each ReLU's direction.
    pub fn entries(&self, width: usize) -> &[f32] {
        let relus = self.factors.len();
        let entry = |at: usize| uniform(self.seed, at) * self.factors[at % relus];
        self.entries.get_or_init(|| (0..width * relus).map(entry).collect())
    }

    /// Each row's product with each direction.
    fn project(&self, rows: &[f32], width: usize) -> Vec<f32> {
        linalg::product(rows, self.entries(width), width)
    }
}

/// Neighbouring columns of one kind. They are scaled together, so that their proportions stay.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// The number of columns.
    pub width: usize,
    /// The block's RMS length after scaling, relative to other blocks'.
    pub weight: f32,
}

impl Block {
    /// So many columns, with this weight.
    pub const fn new(width: usize, weight: f32) -> Self {
        Self { width, weight }
    }

    /// The columns of these blocks together.
    pub fn total_width(blocks: &[Block]) -> usize {
        blocks.iter().map(|block| block.width).sum()
    }
}

/// Maps a row to its standardised values `z`, then ReLUs `max(0, d·z + b)` with random `d` and `b`, and then 1.
#[derive(Clone, Debug)]
pub struct RandomFeatures {
    /// Each column's mean.
    pub centre: Vec<f32>,
    /// Each column's factor.
    pub scales: Vec<f32>,
    /// Each ReLU's `d`.
    pub directions: Directions,
    /// Each ReLU's `b`.
    pub offsets: Vec<f32>,
    /// Each ReLU's mean output, which is subtracted.
    pub relu_means: Vec<f32>,
}

/// The mean of `value(column, entry)` down each column.
fn column_means(rows: &[f32], width: usize, value: impl Fn(usize, f32) -> f32) -> Vec<f32> {
    let share = width as f32 / rows.len().max(1) as f32;
    let mut means = vec![0.0; width];
    for row in rows.chunks(width.max(1)) {
        for (column, (mean, &entry)) in means.iter_mut().zip(row).enumerate() {
            *mean += share * value(column, entry);
        }
    }
    means
}

impl RandomFeatures {
    /// With so many `relus`, for rows like those of the `sample`.
    pub fn fit(sample: &[f32], blocks: &[Block], relus: usize, seed: u64) -> Self {
        let width = Block::total_width(blocks);
        let centre = column_means(sample, width, |_, entry| entry);
        let variances = column_means(sample, width, |column, entry| (entry - centre[column]).powi(2));
        let total_weight = blocks.iter().map(|block| block.weight.powi(2)).sum::<f32>().sqrt();
        let mut scales = Vec::new();
        for block in blocks {
            let variance: f32 = variances[scales.len()..][..block.width].iter().sum();
            let scale = ROW_LENGTH * block.weight / total_weight / variance.max(MIN_VARIANCE).sqrt();
            scales.resize(scales.len() + block.width, scale);
        }
        let plain =
            Self { centre, scales, directions: Directions::default(), offsets: Vec::new(), relu_means: Vec::new() };
        if relus == 0 { plain } else { plain.with_relus(sample, relus, seed) }
    }

    fn with_relus(self, sample: &[f32], relus: usize, seed: u64) -> Self {
        let mut standardised = sample.to_vec();
        self.standardise(&mut standardised);
        let inputs = Directions::new(seed, vec![1.0; relus]).project(&standardised, self.width());

        let deviation = RELU_INPUT_LENGTH / (relus as f32).sqrt();
        let variances = column_means(&inputs, relus, |_, input| input * input);
        let factors: Vec<f32> = variances.iter().map(|own| deviation / own.max(MIN_VARIANCE).sqrt()).collect();
        let offsets: Vec<f32> = (0..relus).map(|relu| KINK_RANGE * deviation * uniform(!seed, relu)).collect();
        let relu_means = column_means(&inputs, relus, |relu, input| (input * factors[relu] + offsets[relu]).max(0.0));
        Self { directions: Directions::new(seed, factors), offsets, relu_means, ..self }
    }

    /// The values in a row.
    pub fn width(&self) -> usize {
        self.centre.len()
    }

    /// The number of features that a row is mapped to.
    pub fn dim(&self) -> usize {
        self.width() + self.offsets.len() + 1
    }

    /// Turns each row into its `z`.
    pub fn standardise(&self, rows: &mut [f32]) {
        for row in rows.chunks_mut(self.width()) {
            for ((value, centre), scale) in row.iter_mut().zip(&self.centre).zip(&self.scales) {
                *value = (*value - centre) * scale;
            }
        }
    }

    /// Each row's `z`, and each row's ReLU outputs.
    pub(super) fn parts(&self, rows: &[f32]) -> [Vec<f32>; 2] {
        let mut standardised = rows.to_vec();
        self.standardise(&mut standardised);
        let mut relus = self.directions.project(&standardised, self.width());
        for own in relus.chunks_mut(self.offsets.len().max(1)) {
            for ((relu, offset), mean) in own.iter_mut().zip(&self.offsets).zip(&self.relu_means) {
                *relu = (*relu + offset).max(0.0) - mean;
            }
        }
        [standardised, relus]
    }

    /// Each row's features.
    pub fn expand(&self, rows: &[f32]) -> Vec<f32> {
        let [standardised, relus] = self.parts(rows);
        let count = self.offsets.len();
        let mut expanded = Vec::with_capacity(rows.len() / self.width() * self.dim());
        for (k, row) in standardised.chunks(self.width()).enumerate() {
            expanded.extend_from_slice(row);
            expanded.extend_from_slice(&relus[k * count..][..count]);
            expanded.push(1.0);
        }
        expanded
    }

    /// Whether a stored one is whole, and takes rows of this width.
    pub fn fits(&self, width: usize) -> bool {
        let relus = self.offsets.len();
        let has_columns = self.centre.len() == width && self.scales.len() == width;
        let has_relus = self.relu_means.len() == relus && self.directions.factors.len() == relus;
        has_columns && has_relus && width * relus <= MAX_ENTRIES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_draws_are_the_published_ones() {
        let published: [u64; 2] = [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4];
        for (index, bits) in published.into_iter().enumerate() {
            assert!((f64::from(uniform(0, index)) - (bits as f64 / 2f64.powi(63) - 1.0)).abs() < 1e-6);
        }
    }
}
