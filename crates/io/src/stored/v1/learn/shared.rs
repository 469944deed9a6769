//! Parts that several kinds of model hold.

use crate::stored::tensor;
use polycone_learn::{pca, solver};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Report {
    objective: f64,
    gap: Option<f64>,
    passes: f64,
    converged: bool,
}

impl From<solver::Report> for Report {
    fn from(report: solver::Report) -> Self {
        let solver::Report { objective, gap, passes, converged, .. } = report;
        Self { objective, gap, passes, converged }
    }
}

impl From<Report> for solver::Report {
    fn from(stored: Report) -> Self {
        Self::new(stored.objective, stored.gap, stored.passes, stored.converged)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Axes {
    rank: usize,
    #[serde(with = "tensor")]
    centre: Vec<f32>,
    #[serde(with = "tensor")]
    table: Vec<f32>,
    #[serde(with = "tensor")]
    shift: Vec<f32>,
    centre_norm: f32,
}

impl From<pca::Axes> for Axes {
    fn from(axes: pca::Axes) -> Self {
        let pca::Axes { rank, centre, table, centre_coordinates: shift, centre_norm } = axes;
        Self { rank, centre, table, shift, centre_norm }
    }
}

impl From<Axes> for pca::Axes {
    fn from(stored: Axes) -> Self {
        let Axes { rank, centre, table, shift, centre_norm } = stored;
        Self { rank, centre, table, centre_coordinates: shift, centre_norm }
    }
}

#[cfg(feature = "images")]
#[derive(Serialize, Deserialize)]
pub struct Mixture {
    #[serde(with = "tensor")]
    weights: Vec<f32>,
    #[serde(with = "tensor")]
    means: Vec<f32>,
    #[serde(with = "tensor")]
    variances: Vec<f32>,
}

#[cfg(feature = "images")]
impl From<polycone_learn::gmm::Mixture> for Mixture {
    fn from(mixture: polycone_learn::gmm::Mixture) -> Self {
        Self { weights: mixture.weights, means: mixture.means, variances: mixture.variances }
    }
}

#[cfg(feature = "images")]
impl From<Mixture> for polycone_learn::gmm::Mixture {
    fn from(stored: Mixture) -> Self {
        Self { weights: stored.weights, means: stored.means, variances: stored.variances }
    }
}
