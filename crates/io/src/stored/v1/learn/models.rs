//! Rankers, taggers, and the weights of a user's own structured problem.

use super::params::{RankerParams, StructuredParams, TaggerParams};
use super::scorers::Scorer;
use super::shared::Report;
use crate::stored::tensor;
use polycone_learn::{Error, Result, ranking, structured};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Ranker {
    params: RankerParams,
    width: usize,
    #[serde(with = "tensor")]
    factors: Vec<f32>,
    scorer: Scorer,
    report: Report,
    held_out_swapped: Option<f64>,
}

impl From<ranking::Ranker> for Ranker {
    fn from(ranker: ranking::Ranker) -> Self {
        let ranking::RankerParts { params, width, factors, scorer, report, held_out_swapped } = ranker.into();
        Self { params: params.into(), width, factors, scorer: scorer.into(), report: report.into(), held_out_swapped }
    }
}

impl TryFrom<Ranker> for ranking::Ranker {
    type Error = Error;

    fn try_from(stored: Ranker) -> Result<Self> {
        let Ranker { params, width, factors, scorer, report, held_out_swapped } = stored;
        Self::try_from(ranking::RankerParts {
            params: params.into(),
            width,
            factors,
            scorer: scorer.into(),
            report: report.into(),
            held_out_swapped,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Tagger {
    params: TaggerParams,
    width: usize,
    #[serde(with = "tensor")]
    factors: Vec<f32>,
    tags: Vec<String>,
    scorers: Vec<Scorer>,
    #[serde(with = "tensor")]
    links: Vec<f32>,
    report: Report,
    held_out_accuracy: Option<f64>,
}

impl From<structured::Tagger> for Tagger {
    fn from(tagger: structured::Tagger) -> Self {
        let structured::TaggerParts { params, width, factors, tags, scorers, links, report, held_out_accuracy } =
            tagger.into();
        Self {
            params: params.into(),
            width,
            factors,
            tags,
            scorers: scorers.into_iter().map(Into::into).collect(),
            links,
            report: report.into(),
            held_out_accuracy,
        }
    }
}

impl TryFrom<Tagger> for structured::Tagger {
    type Error = Error;

    fn try_from(stored: Tagger) -> Result<Self> {
        let Tagger { params, width, factors, tags, scorers, links, report, held_out_accuracy } = stored;
        Self::try_from(structured::TaggerParts {
            params: params.into(),
            width,
            factors,
            tags,
            scorers: scorers.into_iter().map(Into::into).collect(),
            links,
            report: report.into(),
            held_out_accuracy,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct StructuredModel {
    params: StructuredParams,
    #[serde(with = "tensor")]
    weights: Vec<f32>,
    report: Report,
    exact: bool,
    constraints: usize,
}

impl From<structured::StructuredModel> for StructuredModel {
    fn from(model: structured::StructuredModel) -> Self {
        let structured::StructuredModelParts { params, weights, report, exact, constraints } = model.into();
        Self { params: params.into(), weights, report: report.into(), exact, constraints }
    }
}

impl TryFrom<StructuredModel> for structured::StructuredModel {
    type Error = Error;

    fn try_from(stored: StructuredModel) -> Result<Self> {
        let StructuredModel { params, weights, report, exact, constraints } = stored;
        Self::try_from(structured::StructuredModelParts {
            params: params.into(),
            weights,
            report: report.into(),
            exact,
            constraints,
        })
    }
}
