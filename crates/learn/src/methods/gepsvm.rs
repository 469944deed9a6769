//! GEPSVM (Mangasarian and Wild): the plane `z = [w, b]` that minimises `(Σ₊ f² + δ‖z‖²) / Σ₋ f²`, with `δ = 1/C`.

use super::AnyLift;
use super::binary::{Binary, Fitted, Path};
use super::data::Data;
use super::definition::{CRange, Definition, Setting};
use super::params::ClassifierParams;
use super::scorer::Scorer;
use crate::baselines::Slab;
use crate::lift::Linear;
use crate::linalg::{Cholesky, Eigenpair};
use crate::rows::{Subset, for_each_row};
use crate::solver::Report;
use crate::{Error, Result, linalg, require};

/// It needs two square matrices of the width, and time cubic in it.
const MAX_FEATURES: usize = 4096;
/// The rows that go through one matrix product.
const BLOCK_ROWS: usize = 256;
/// The slab's half-width, in units of the positives' RMS distance from the plane.
const SLAB_DEVIATIONS: f32 = 2.0;
/// Stands for a length of zero.
const MIN_LENGTH: f64 = 1e-30;

pub(super) struct Gepsvm;

impl Definition for Gepsvm {
    fn fit(&self, binary: &Binary<'_>, cs: &[f64]) -> Result<Path> {
        let features = binary.rows.width();
        require!(
            features <= MAX_FEATURES,
            Data,
            "gepsvm takes at most {MAX_FEATURES} features, and the data has {features}"
        );
        let centre = binary.own_mean();
        let negatives = second_moment(binary, &centre, false)?;
        let positives = second_moment(binary, &centre, true)?;
        cs.iter().map(|c| fit_plane(&positives, &negatives, &centre, 1.0 / c)).collect()
    }

    fn settings(&self) -> &'static [Setting] {
        &[]
    }

    fn c_range(&self, _: &ClassifierParams, data: &Data<'_>) -> CRange {
        CRange { steps: &[1e-3, 0.1, 10.0, 1e3], unit: 1.0 / (data.spread() * data.mean_row_weight()), preferred: 2 }
    }
}

/// The weighted sum of `vvᵀ` over one side's rows, where `v = [x − centre, 1]`.
fn second_moment(binary: &Binary<'_>, centre: &[f32], side: bool) -> Result<Vec<f64>> {
    let size = centre.len() + 1;
    let members: Vec<usize> = (0..binary.rows.len()).filter(|&i| binary.positive[i] == side).collect();
    let of_zero_row: Vec<f64> = centre.iter().map(|&c| f64::from(-c)).chain([1.0]).collect();
    let mut upper = vec![0.0; size * size];
    for block in members.chunks(BLOCK_ROWS) {
        binary.monitor.check()?;
        let mut rows = of_zero_row.repeat(block.len());
        for_each_row(&Subset::new(binary.rows, block), |k, x| {
            let v = &mut rows[k * size..][..size];
            x.entries().for_each(|(j, value)| v[j] += f64::from(value));
            let root_of_weight = f64::from(binary.weights[block[k]]).sqrt();
            v.iter_mut().for_each(|value| *value *= root_of_weight);
        });
        linalg::add_gram(&rows, size, &mut upper);
    }
    Ok(linalg::square(size, |i, j| upper[i.min(j) * size + i.max(j)]))
}

/// The plane with `w` of unit length. Its objective is the ratio that it minimises.
fn fit_plane(positives: &[f64], negatives: &[f64], centre: &[f32], delta: f64) -> Result<Fitted> {
    let features = centre.len();
    let size = features + 1;

    // With penalised = UᵀU, the answer is U⁻¹ times the leading eigenvector of U⁻ᵀ·negatives·U⁻¹.
    let penalised = linalg::square(size, |i, j| positives[i * size + j] + if i == j { delta } else { 0.0 });
    let too_large = || Error::Setting("C is too large for gepsvm here".into());
    let factor = Cholesky::new(penalised, size).ok_or_else(too_large)?;
    let mut whitened = negatives.to_vec();
    factor.forward_substitute(&mut whitened);
    whitened = linalg::transposed(&whitened, size);
    factor.forward_substitute(&mut whitened);
    let Eigenpair { value: inverse_ratio, vector: mut z } =
        linalg::leading_eigenpairs(whitened, size, 1)?.swap_remove(0);
    factor.back_substitute(&mut z);

    let length = linalg::dot(&z[..features], &z).sqrt().max(MIN_LENGTH);
    let weights = z[..features].iter().map(|weight| (weight / length) as f32).collect();
    let bias = (z[features] / length) as f32;

    let products = Vec::from_iter(positives.chunks(size).map(|row| linalg::dot(row, &z)));
    let squared_distances = linalg::dot(&z, &products).max(0.0);
    let total_weight = positives[size * size - 1];
    let rms_distance = (squared_distances / total_weight).sqrt() / length;
    let slab = Slab::about_zero(SLAB_DEVIATIONS * rms_distance as f32);
    Ok(Fitted {
        scorer: Scorer::in_slab(AnyLift::Linear(Linear::centred(centre.to_vec())), weights, bias, slab),
        report: Report::new(1.0 / inverse_ratio.max(f64::MIN_POSITIVE), None, 1.0, true),
    })
}
