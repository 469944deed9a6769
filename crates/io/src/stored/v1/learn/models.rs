//! Rankers, taggers, and the weights of a user's own structured problem.

use super::params::{RankerParams, StructuredParams, TaggerParams};
use super::scorers::Scorer;
use super::shared::Report;
use polycone_learn::{ranking, structured, tensor};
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
        let ranking::Ranker { params, width, factors, scorer, report, held_out_swapped } = ranker;
        Self { params: params.into(), width, factors, scorer: scorer.into(), report: report.into(), held_out_swapped }
    }
}

impl From<Ranker> for ranking::Ranker {
    fn from(stored: Ranker) -> Self {
        let Ranker { params, width, factors, scorer, report, held_out_swapped } = stored;
        Self { params: params.into(), width, factors, scorer: scorer.into(), report: report.into(), held_out_swapped }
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
        let structured::Tagger { params, width, factors, tags, scorers, links, report, held_out_accuracy } = tagger;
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

impl From<Tagger> for structured::Tagger {
    fn from(stored: Tagger) -> Self {
        let Tagger { params, width, factors, tags, scorers, links, report, held_out_accuracy } = stored;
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
        let structured::StructuredModel { params, weights, report, exact, constraints } = model;
        Self { params: params.into(), weights, report: report.into(), exact, constraints }
    }
}

impl From<StructuredModel> for structured::StructuredModel {
    fn from(stored: StructuredModel) -> Self {
        let StructuredModel { params, weights, report, exact, constraints } = stored;
        Self { params: params.into(), weights, report: report.into(), exact, constraints }
    }
}
