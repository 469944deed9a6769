//! What training leaves for one class: a function from a row to a score.

use super::AnyLift;
use super::formula::{Direction, Formula, Union};
use crate::baselines::{Machine, Slab};
use crate::lift::oriented::{Frame, Scratch};
use crate::scaling::map_scaled_blocks;
use crate::{Monitor, Result, Row, Rows};
use std::sync::Arc;

/// `w·φ(x) + b`, or its distance inside a slab.
#[derive(Clone, Debug)]
pub struct Lifted {
    /// φ.
    pub lift: AnyLift,
    /// `w`.
    pub weights: Vec<f32>,
    /// `b`.
    pub bias: f32,
    /// What sparse rows add to the bias.
    pub sparse_shift: f32,
    /// The values that count as inside, where not all high ones do.
    pub slab: Option<Slab>,
}

impl Lifted {
    fn new(lift: AnyLift, weights: Vec<f32>, bias: f32, slab: Option<Slab>) -> Self {
        let sparse_shift = lift.get().sparse_shift(&weights);
        Self { lift, weights, bias, sparse_shift, slab }
    }

    fn score(&self, x: Row<'_>) -> f32 {
        let shift = if x.is_sparse() { self.sparse_shift } else { 0.0 };
        let value = self.lift.get().dot(x, &self.weights) + self.bias + shift;
        self.slab.map_or(value, |slab| slab.score(value))
    }

    pub(crate) fn formula(&self) -> Option<Formula> {
        if self.slab.is_some() {
            return None;
        }
        Some(Formula { bias: self.bias, ..self.lift.get().formula(&self.weights)? })
    }
}

/// One member of a union of oriented cones.
#[derive(Clone, Debug)]
pub struct OrientedCone {
    /// Shared by the cones along a path of C.
    pub frame: Arc<Frame>,
    /// The weights on the frame's lift.
    pub weights: Vec<f32>,
    /// The score at the vertex.
    pub bias: f32,
}

impl OrientedCone {
    fn halved(mut self) -> Self {
        self.weights.iter_mut().chain([&mut self.bias]).for_each(|value| *value /= 2.0);
        self
    }

    fn scores<'a>(&self, rows: &[Row<'_>], scratch: &'a mut Scratch) -> impl Iterator<Item = f32> + use<'a> {
        let bias = self.bias;
        self.frame.scores(rows, &self.weights, scratch).iter().map(move |score| score + bias)
    }

    fn is_bounded(&self) -> bool {
        self.weights.iter().all(|&weight| weight >= 0.0) && self.weights[self.frame.distance_at()] > 0.0
    }

    fn fits(&self, width: usize) -> bool {
        self.frame.fits(width) && self.weights.len() == self.frame.dim()
    }

    fn formula(&self, width: usize) -> Formula {
        let axes = self.frame.directions(width);
        let rank = axes.len();
        let weight = |k: usize| self.weights[k] / self.frame.radius;
        let direction = |(k, axis)| Direction { axis, slopes: [weight(k), weight(rank + k)] };
        Formula {
            vertex: self.frame.vertex(width),
            directions: axes.into_iter().enumerate().map(direction).collect(),
            residual: weight(self.frame.residual_at()),
            distance: weight(self.frame.distance_at()),
            bias: self.bias,
            ..Formula::default()
        }
    }
}

/// A function from a row to a score, which is higher for a better fit.
#[derive(Clone, Debug)]
pub enum Scorer {
    /// Linear in a lift of the row.
    Lifted(Lifted),
    /// The best score among the cones.
    Cones(Vec<OrientedCone>),
    /// The score of one cone round the whole class, plus the best among the others.
    Outlined(OrientedCone, Vec<OrientedCone>),
    /// The lesser of two scores.
    Lesser(Box<[Scorer; 2]>),
    /// A sum over support vectors.
    Kernel(Machine),
}

/// Raises each of `best` to its row's score. A row so far out that the sums overflow fits nothing.
fn raise(best: &mut [f32], scores: impl Iterator<Item = f32>) {
    for (best, score) in best.iter_mut().zip(scores) {
        if score.is_finite() {
            *best = best.max(score);
        }
    }
}

impl Scorer {
    pub(crate) fn lifted(lift: AnyLift, weights: Vec<f32>, bias: f32) -> Self {
        Scorer::Lifted(Lifted::new(lift, weights, bias, None))
    }

    pub(crate) fn in_slab(lift: AnyLift, weights: Vec<f32>, bias: f32, slab: Slab) -> Self {
        Scorer::Lifted(Lifted::new(lift, weights, bias, Some(slab)))
    }

    /// The mean of the `outline`'s score and the best of the `cones`'.
    pub(crate) fn mean_of(outline: OrientedCone, cones: Vec<OrientedCone>) -> Self {
        Scorer::Outlined(outline.halved(), cones.into_iter().map(OrientedCone::halved).collect())
    }

    fn outline(&self) -> Option<&OrientedCone> {
        match self {
            Scorer::Outlined(outline, _) => Some(outline),
            _ => None,
        }
    }

    /// The same scorer with no constant added, as a ranker has it.
    pub(crate) fn without_bias(mut self) -> Self {
        if let Scorer::Lifted(lifted) = &mut self {
            lifted.bias = 0.0;
        }
        self
    }

    /// A linear scorer with the opposite sign.
    pub(crate) fn negated(mut self) -> Self {
        if let Scorer::Lifted(Lifted { weights, bias, sparse_shift, .. }) = &mut self {
            for value in weights.iter_mut().chain([bias, sparse_shift]) {
                *value = -*value;
            }
        }
        self
    }

    fn score_block(&self, rows: &[Row<'_>], scratch: &mut Scratch) -> Vec<f32> {
        let mut best = vec![f32::MIN; rows.len()];
        match self {
            Scorer::Lifted(lifted) => raise(&mut best, rows.iter().map(|&x| lifted.score(x))),
            Scorer::Lesser(both) => {
                let [first, second] = both.each_ref().map(|scorer| scorer.score_block(rows, scratch));
                raise(&mut best, first.into_iter().zip(second).map(|(first, second)| first.min(second)));
            }
            Scorer::Kernel(machine) => raise(&mut best, rows.iter().map(|&x| machine.score(x))),
            Scorer::Cones(cones) | Scorer::Outlined(_, cones) => {
                cones.iter().for_each(|cone| raise(&mut best, cone.scores(rows, scratch)));
            }
        }
        if let Some(outline) = self.outline() {
            for (best, score) in best.iter_mut().zip(outline.scores(rows, scratch)) {
                *best = if score.is_finite() { (*best + score).max(f32::MIN) } else { f32::MIN };
            }
        }
        best
    }

    /// Whether the rows that score at least `threshold` provably lie in a bounded region.
    pub(crate) fn is_bounded(&self, threshold: f32) -> bool {
        match self {
            Scorer::Lifted(lifted) => lifted.lift.get().is_bounded_by(&lifted.weights),
            Scorer::Cones(cones) => cones.iter().all(OrientedCone::is_bounded),
            Scorer::Outlined(outline, cones) => cones.iter().chain([outline]).all(OrientedCone::is_bounded),
            Scorer::Lesser(both) => both.iter().any(|scorer| scorer.is_bounded(threshold)),
            Scorer::Kernel(machine) => machine.is_bounded(threshold),
        }
    }

    pub(crate) fn cones(&self) -> usize {
        match self {
            Scorer::Lifted(lifted) => usize::from(lifted.lift.get().is_cone()),
            Scorer::Cones(cones) | Scorer::Outlined(_, cones) => cones.len(),
            Scorer::Lesser(both) => both.iter().map(Scorer::cones).sum(),
            Scorer::Kernel(_) => 0,
        }
    }

    /// The unions whose least is the score, if it has any formula.
    pub(crate) fn unions(&self, width: usize) -> Option<Vec<Union>> {
        let formulas = match self {
            Scorer::Lifted(lifted) => vec![lifted.formula()?],
            Scorer::Cones(cones) | Scorer::Outlined(_, cones) => cones.iter().map(|cone| cone.formula(width)).collect(),
            Scorer::Lesser(both) => {
                return Some(both[0].unions(width)?.into_iter().chain(both[1].unions(width)?).collect());
            }
            Scorer::Kernel(_) => return None,
        };
        Some(vec![Union { formulas, outline: self.outline().map(|outline| outline.formula(width)) }])
    }

    /// Whether a stored scorer is whole and takes rows of this width.
    pub(crate) fn fits(&self, width: usize) -> bool {
        match self {
            Scorer::Lifted(Lifted { lift, weights, .. }) => {
                lift.get().takes(width) && weights.len() == lift.get().dim()
            }
            Scorer::Cones(cones) | Scorer::Outlined(_, cones) if cones.is_empty() => false,
            Scorer::Cones(cones) => cones.iter().all(|cone| cone.fits(width)),
            Scorer::Outlined(outline, cones) => cones.iter().chain([outline]).all(|cone| cone.fits(width)),
            Scorer::Lesser(both) => both.iter().all(|scorer| scorer.fits(width)),
            Scorer::Kernel(machine) => machine.fits(width),
        }
    }
}

/// Every scorer's score for every row, one row after another, with the columns multiplied by any `factors`.
pub(crate) fn score_rows<'a>(
    scorers: impl IntoIterator<Item = &'a Scorer>,
    rows: &dyn Rows,
    factors: &[f32],
    monitor: Monitor<'_>,
) -> Result<Vec<f32>> {
    let scorers = Vec::from_iter(scorers);
    map_scaled_blocks(rows, factors, scorers.len(), monitor, |block, scores| {
        let mut scratch = Scratch::default();
        for (column, scorer) in scorers.iter().enumerate() {
            for (row, score) in scores.chunks_mut(scorers.len()).zip(scorer.score_block(block, &mut scratch)) {
                row[column] = score;
            }
        }
    })
}
