//! GEPSVM (Mangasarian and Wild): the plane `z = [w, b]` that minimises `(Σ₊ f² + δ‖z‖²) / Σ₋ f²`, with `δ = 1/C`.

use super::AnyLift;
use super::binary::{Binary, Fitted, Path};
use super::data::Data;
use super::definition::{CRange, Definition, Setting};
use super::params::ClassifierParams;
use super::scorer::Scorer;
use crate::baselines::Slab;
use crate::lift::Linear;
use crate::rows::{Subset, for_each_row};
use crate::solver::Report;
use crate::{Error, Result, linalg, require};
use faer::Mat;

/// It needs two square matrices of the width, and time cubic in it.
const MAX_FEATURES: usize = 4096;
/// The rows that go through one matrix product.
const BLOCK_ROWS: usize = 256;
/// The slab's half-width, in units of the positives' RMS distance from the plane.
const SLAB_DEVIATIONS: f32 = 2.0;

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
        CRange { steps: &[1e-3, 0.1, 10.0, 1e3], unit: 1.0 / (data.spread() * data.weight_of_a_row()), preferred: 2 }
    }
}

/// The weighted sum of `vvᵀ` over one side's rows, where `v = [x − centre, 1]`.
fn second_moment(binary: &Binary<'_>, centre: &[f32], side: bool) -> Result<Mat<f64>> {
    let size = centre.len() + 1;
    let members: Vec<usize> = (0..binary.rows.len()).filter(|&i| binary.positive[i] == side).collect();
    let mut moment = Mat::zeros(size, size);
    for block in members.chunks(BLOCK_ROWS) {
        binary.monitor.check()?;
        let mut v = Mat::from_fn(size, block.len(), |j, _| centre.get(j).map_or(1.0, |&c| f64::from(-c)));
        for_each_row(&Subset::new(binary.rows, block), |k, x| {
            for (j, value) in x.entries() {
                v[(j, k)] += f64::from(value);
            }
            let root_of_weight = f64::from(binary.weights[block[k]]).sqrt();
            v.col_mut(k).iter_mut().for_each(|value| *value *= root_of_weight);
        });
        moment += &v * v.transpose();
    }
    Ok(moment)
}

/// The plane with `w` of unit length. Its objective is the ratio that it minimises.
fn fit_plane(positives: &Mat<f64>, negatives: &Mat<f64>, centre: &[f32], delta: f64) -> Result<Fitted> {
    let features = centre.len();
    let size = features + 1;
    // With penalised = LLᵀ, the answer is L⁻ᵀ times the leading eigenvector of L⁻¹·negatives·L⁻ᵀ.
    let penalised = positives + Mat::<f64>::identity(size, size) * delta;
    let too_large = |_| Error::Setting("C is too large for gepsvm here".into());
    let factor = penalised.llt(faer::Side::Lower).map_err(too_large)?;
    let mut whitened = negatives.clone();
    factor.L().solve_lower_triangular_in_place(&mut whitened);
    factor.L().solve_lower_triangular_in_place(whitened.transpose_mut());
    let flat: Vec<f64> = (0..size * size).map(|at| whitened[(at / size, at % size)]).collect();
    let leading = linalg::symmetric_eigen(&flat, size)?.swap_remove(0);
    let mut z = Mat::from_fn(size, 1, |j, _| leading.vector[j]);
    factor.L().transpose().solve_upper_triangular_in_place(&mut z);

    let length = z.subrows(0, features).norm_l2().max(1e-30);
    let weights = (0..features).map(|j| (z[(j, 0)] / length) as f32).collect();
    let bias = (z[(features, 0)] / length) as f32;
    let squared_distances = (z.transpose() * positives * &z)[(0, 0)].max(0.0);
    let total_weight = positives[(features, features)];
    let rms_distance = (squared_distances / total_weight).sqrt() / length;
    let slab = Slab::about_zero(SLAB_DEVIATIONS * rms_distance as f32);
    Ok(Fitted {
        scorer: Scorer::in_slab(AnyLift::Linear(Linear::centred(centre.to_vec())), weights, bias, slab),
        report: Report::new(1.0 / leading.value.max(1e-300), None, 1.0, true),
    })
}
