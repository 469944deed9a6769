//! Program (3) over rows that are split among machines. Each shard sums its losses and their gradient at the weights that it
//! is sent; whoever adds those up can minimise with any smooth method, and bound the optimum from the same sums.
//!
//! The hinge is rounded over a `width`, which the caller shrinks. The slopes of the rounded loss are feasible multipliers of
//! the true one, so the bound always holds for the true objective.

use super::scorer::{Scorer, StoredLift};
use super::{Class, Classifier, ClassifierParams, Method, Scale};
use crate::lift::{ExtendedCone, Linear, Norm, NormCone};
use crate::rows::for_each_row;
use crate::solver::{Loss, Report};
use crate::{Error, Result, Rows, kernels, require};
use rayon::prelude::*;

/// A class's name, number of rows, objective and lower bound.
pub type Standing = (String, f64, f64, f64);

/// One class against the rest, for each of some classes.
pub struct Sharded {
    params: ClassifierParams,
    width: usize,
    lifts: Vec<StoredLift>,
}

impl Sharded {
    /// `means` holds each class's mean row of `width` values.
    pub fn new(params: &ClassifierParams, means: &[f32], width: usize) -> Result<Self> {
        params.check()?;
        params
            .method()
            .require_among(&[Method::Epcc, Method::Pcc, Method::Ellipsoid, Method::Svm], "training on shards")?;
        require!(
            width > 0 && means.len().is_multiple_of(width) && params.c.is_some(),
            Setting,
            "training on shards needs C, and a mean for each class"
        );
        let lift = |mean: &[f32]| match params.method() {
            Method::Epcc => StoredLift::ExtendedCone(ExtendedCone::new(mean.to_vec(), None)),
            Method::Pcc => StoredLift::NormCone(NormCone::new(Norm::L1, mean.to_vec(), None)),
            Method::Ellipsoid => StoredLift::NormCone(NormCone::new(Norm::L2, mean.to_vec(), None)),
            _ => StoredLift::Linear(Linear::centred(mean.to_vec())),
        };
        let params = ClassifierParams { scale: Scale::None, accept: None, ..params.clone() };
        Ok(Self { params, width, lifts: means.chunks(width).map(lift).collect() })
    }

    /// The number of weights a class, its bias last.
    pub fn dim(&self) -> usize {
        self.lifts.first().map_or(0, |lift| lift.get().dim() + 1)
    }

    fn check(&self, weights: &[f32]) -> Result<()> {
        Error::check_width(self.lifts.len() * self.dim(), weights.len())
    }

    /// For each class, and for its negatives and then its positives, these sums over the rows: `α·[φ, 1]`, the true loss, the
    /// rounded loss, and `α²`. Here `α` is the rounded loss's slope. All include C.
    pub fn sums(&self, rows: &dyn Rows, ids: &[usize], weights: &[f32], rounding: f64) -> Result<Vec<f64>> {
        self.check(weights).and(Error::check_width(self.width, rows.width()))?;
        require!(ids.len() == rows.len() && !rows.is_sparse(), Data, "a shard needs dense rows, and a class for each");
        let (c, dim) = (self.params.c.unwrap_or(1.0), self.dim() - 1);
        let class = |(class, (lift, w)): (usize, (&StoredLift, &[f32]))| {
            let (lift, mut sums, mut recent) = (lift.get(), vec![0.0; 2 * (dim + 4)], vec![0.0; 2 * (dim + 4)]);
            for_each_row(rows, |i, x| {
                let side = usize::from(ids[i] == class);
                let slack = 1.0 - (2.0 * side as f64 - 1.0) * f64::from(lift.dot(x, w) + w[dim]);
                if slack > 0.0 {
                    let (slope, rounded) = match self.params.loss() {
                        Loss::SquaredHinge => (2.0 * slack, slack * slack),
                        Loss::Hinge => {
                            let slope = (slack / rounding).min(1.0);
                            (slope, slope * (slack - 0.5 * rounding * slope))
                        }
                    };
                    lift.add(x, (c * slope) as f32, &mut recent[side * (dim + 4)..][..dim]);
                    let totals = [c * slope, c * self.params.loss().of(slack), c * rounded, (c * slope).powi(2)];
                    sums[side * (dim + 4) + dim..].iter_mut().zip(totals).for_each(|(sum, value)| *sum += value);
                }
                // Short runs are summed in single precision, which is fast, and added up in double precision.
                if i % 64 == 63 || i + 1 == rows.len() {
                    sums.iter_mut()
                        .zip(&mut recent)
                        .for_each(|(sum, recent)| *sum += f64::from(std::mem::take(recent)));
                }
            });
            sums
        };
        Ok(self.lifts.par_iter().zip(weights.par_chunks(dim + 1)).enumerate().flat_map_iter(class).collect())
    }

    /// The model with these weights.
    pub fn classifier(self, weights: &[f32], classes: Vec<Standing>, passes: f64) -> Result<Classifier> {
        self.check(weights)?;
        require!(
            classes.len() == self.lifts.len() && kernels::dot(weights, weights).is_finite(),
            Data,
            "each class needs a name and finite weights"
        );
        let dim = self.dim() - 1;
        let class = |((name, rows, objective, bound), (lift, w)): (Standing, (StoredLift, &[f32]))| {
            let gap = ((objective - bound) / objective.max(1e-30)).max(0.0);
            let report = Report { objective, gap: Some(gap), passes, converged: gap <= self.params.tolerance };
            Class { name, rows, threshold: 0.0, report, scorer: Scorer::lifted(lift, w[..dim].to_vec(), w[dim], None) }
        };
        let classes = classes.into_iter().zip(self.lifts.into_iter().zip(weights.chunks(dim + 1))).map(class).collect();
        Classifier::new(self.params, self.width, Vec::new(), classes)
    }
}
