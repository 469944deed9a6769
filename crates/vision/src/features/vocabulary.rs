//! Visual words over dense SIFT: a projection and a mixture, read as the nearest word or as a Fisher vector.

use super::sift::{self, Descriptors};
use crate::{Image, Result};
use polycone_learn::Stage;
use polycone_learn::gmm::{Components, Mixture};
use polycone_learn::pca::Axes;
use polycone_learn::{Matrix, Monitor, kernels, require};
use rayon::prelude::*;

/// The photos that a vocabulary is learned from, at most, and the descriptors taken from them in all.
const PHOTOS: usize = 150;
const SAMPLES: usize = 60_000;
/// A Fisher vector's regions: the whole image, and this many horizontal stripes.
const STRIPES: usize = 3;
/// However thin a photo is, it is not stretched beyond this.
const LONGEST_SIDE: usize = 2000;
/// A stored recipe that asks for more is damaged.
const MAX_PIXELS: usize = 1 << 22;
const MAX_SCALES: usize = 16;

/// The sizes of a vocabulary.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// Photos are brought to this many pixels first.
    pub pixels: usize,
    /// Descriptors are taken at this many scales.
    pub scales: usize,
    /// They are projected on this many axes.
    pub rank: usize,
    /// The number of visual words.
    pub words: usize,
}

impl Recipe {
    /// §3.3.2 of Cevikalp and Triggs: 2 × 80 × 256 values for each of 4 regions.
    pub const FISHER: Recipe = Recipe { pixels: 75_000, scales: 5, rank: 80, words: 256 };

    fn describe(&self, image: &Image) -> Descriptors {
        let [width, height] = image.size().map(|side| side as f64);
        let zoom = (self.pixels as f64 / (width * height)).sqrt();
        sift::dense(
            &image
                .resized([width, height].map(|side| ((side * zoom).round() as usize).clamp(sift::PATCH, LONGEST_SIDE))),
            self.scales,
        )
    }
}

/// Visual words.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    /// Its sizes.
    pub recipe: Recipe,
    /// What descriptors are projected on.
    pub axes: Axes,
    /// One component a word.
    pub mixture: Mixture,
}

impl Vocabulary {
    /// Learns from some of `count` images.
    pub fn fit(
        recipe: Recipe,
        components: Components,
        count: usize,
        image: impl Fn(usize) -> Result<Image> + Sync,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        require!(count > 0, Data, "there are no photos to learn visual words from");
        let picks: Vec<usize> = (0..count).step_by(count.div_ceil(PHOTOS)).collect();
        let progress = monitor.begin(Stage::SamplingDescriptors, picks.len());
        let sample = |&k: &usize| {
            let all = recipe.describe(&image(k)?);
            let mut rows: Vec<&[f32]> = all.values.chunks(sift::WIDTH).collect();
            fastrand::Rng::with_seed(seed ^ k as u64).shuffle(&mut rows);
            progress.step().map(|()| rows[..rows.len().min(SAMPLES / picks.len())].concat())
        };
        let values = picks.par_iter().map(sample).collect::<Result<Vec<_>>>()?.concat();
        let axes = Axes::fit_plain(&Matrix::dense(&values[..], sift::WIDTH)?, recipe.rank, monitor)?;
        require!(axes.rank > 0, Data, "the photos are blank, so they have no visual words");
        let mixture = Mixture::fit(&axes.project_all(&values), axes.stride(), recipe.words, components, seed, monitor)?;
        Ok(Self { recipe, axes, mixture })
    }

    /// The number of words.
    pub fn words(&self) -> usize {
        self.mixture.weights.len()
    }

    /// Each descriptor's centre, as shares of the sides, and its nearest word.
    pub fn nearest(&self, image: &Image) -> Vec<([f32; 2], usize)> {
        let all = self.recipe.describe(image);
        let words = self.mixture.densities().most_likely(&self.axes.project_all(&all.values));
        all.centres.into_iter().zip(words).collect()
    }

    fn fisher_width(&self) -> usize {
        2 * self.mixture.means.len() * (STRIPES + 1)
    }

    /// The improved Fisher vector (Perronnin, Sánchez and Mensink, 2010) of each region, with power and L2
    /// normalisation.
    pub fn fisher(&self, image: &Image) -> Vec<f32> {
        let all = self.recipe.describe(image);
        let d = self.axes.stride();
        let densities = self.mixture.densities();
        let mut stripes = vec![Vec::new(); STRIPES];
        for (x, centre) in self.axes.project_all(&all.values).chunks(d).zip(&all.centres) {
            stripes[((centre[1] * STRIPES as f32) as usize).min(STRIPES - 1)].extend_from_slice(x);
        }
        let stripes: Vec<Vec<f32>> = stripes.iter().map(|values| densities.moments(values)).collect();
        let mut whole = densities.moments(&[]);
        for stripe in &stripes {
            kernels::add(stripe, 1.0, &mut whole);
        }
        let Mixture { weights, means, variances } = &self.mixture;
        let mut out = Vec::with_capacity(self.fisher_width());
        for moments in [whole].into_iter().chain(stripes) {
            let start = out.len();
            for (c, sums) in moments.chunks(2 * d + 1).enumerate() {
                let count = sums[2 * d];
                let mean = &means[c * d..];
                let variance = &variances[c * d..];
                let scale = 1.0 / weights[c].sqrt();
                out.extend((0..d).map(|j| scale * (sums[j] - count * mean[j]) / variance[j].sqrt()));
                let scatter =
                    |j: usize| (sums[d + j] - 2.0 * mean[j] * sums[j] + count * mean[j] * mean[j]) / variance[j];
                out.extend((0..d).map(|j| scale * (scatter(j) - count) * std::f32::consts::FRAC_1_SQRT_2));
            }
            out[start..].iter_mut().for_each(|value| *value = value.abs().sqrt().copysign(*value));
            super::unit_length(&mut out[start..]);
        }
        super::unit_length(&mut out);
        out
    }

    /// Whether a stored vocabulary is whole.
    pub fn is_whole(&self) -> bool {
        self.recipe.pixels <= MAX_PIXELS
            && self.recipe.scales <= MAX_SCALES
            && self.axes.fits(sift::WIDTH)
            && self.mixture.fits(self.axes.stride())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fisher_vectors_equal_a_naive_encoder() {
        let image = crate::features::tests::noisy(90, 70, 3);
        let recipe = Recipe { pixels: 6300, scales: 2, rank: 16, words: 5 };
        let words =
            Vocabulary::fit(recipe, Components::Gaussian, 1, |_| Ok(image.clone()), 0, Monitor::default()).unwrap();
        let all = recipe.describe(&image);
        let axes = words.axes.directions();
        let mixture = &words.mixture;
        let mut naive = vec![vec![0.0f64; 5 * 32]; 4];
        for (descriptor, centre) in all.values.chunks(128).zip(&all.centres) {
            let x: Vec<f64> = axes
                .iter()
                .map(|axis| (0..128).map(|j| f64::from(axis[j] * (descriptor[j] - words.axes.centre[j]))).sum())
                .collect();
            let deviation = |c: usize, j: usize| f64::from(mixture.variances[c * 16 + j]).sqrt();
            let z = |c: usize, j: usize| (x[j] - f64::from(mixture.means[c * 16 + j])) / deviation(c, j);
            let density = |c: usize| {
                f64::from(mixture.weights[c])
                    * (0..16).map(|j| (-0.5 * z(c, j).powi(2)).exp() / deviation(c, j)).product::<f64>()
            };
            let total: f64 = (0..5).map(density).sum();
            for (region, at) in
                [0, 1 + (centre[1] * 3.0) as usize].into_iter().flat_map(|region| (0..80).map(move |at| (region, at)))
            {
                let c = at / 16;
                let j = at % 16;
                let share = density(c) / total / f64::from(mixture.weights[c]).sqrt();
                naive[region][c * 32 + j] += share * z(c, j);
                naive[region][c * 32 + 16 + j] += share * (z(c, j).powi(2) - 1.0) / 2f64.sqrt();
            }
        }
        let normalised = |region: &Vec<f64>| {
            let total: f64 = region.iter().map(|value| value.abs()).sum();
            region.iter().map(|value| (value.abs() / total / 4.0).sqrt().copysign(*value)).collect::<Vec<_>>()
        };
        let fast = words.fisher(&image);
        let error: f64 = naive.iter().flat_map(normalised).zip(&fast).map(|(a, &b)| (a - f64::from(b)).powi(2)).sum();
        assert!(fast.len() == 640 && error.sqrt() < 0.03, "{}", error.sqrt());
    }
}
