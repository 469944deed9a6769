//! Every class's lift side by side in one weight vector, for the problems that train the classes jointly.
//!
//! A *part* scores `w·(φ(x) − m) + B·b`. The mean `m` only improves the conditioning, and `B` makes the bias cheap. A
//! class has one part, or one for each of its oriented cones. Its score is their best, except that a row of the class
//! itself is tied to the cone that k-means gave it, which keeps the program convex.

use super::cut::Psi;
use crate::lift::Frame;
use crate::methods::{AnyLift, Binary, ClassifierParams, Data, JointPart, OrientedCone, Scorer};
use crate::rows::{Subset, for_each_row, thin};
use crate::{Matrix, MatrixBuilder, Monitor, Result, Row, Rows, kernels};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// Sparse rows that store at least one value in this many are faster dense.
const DENSE_FROM_ONE_IN: usize = 10;
/// This many rows are enough to set a part's `m` and `B`.
const ROWS_FOR_SCALE: usize = 500;
/// `B` as a share of the lifted rows' RMS distance from `m`. An oriented cone's lift has a fixed scale, and `B` = 1.
const BIAS_UNIT_SHARE: f32 = 0.5;
/// A squared distance under this share of the squared norm is rounding noise.
const ROUNDING: f32 = 1e-4;
/// Stands for a squared distance of zero.
const MIN_SPREAD: f32 = 1e-20;

/// An oriented cone's frame, and every row as it lifts them.
struct Oriented {
    frame: Arc<Frame>,
    rows: Matrix<'static>,
}

struct Part {
    class: usize,
    /// The position of its first weight.
    start: usize,
    /// For an oriented cone, this is linear in the rows that its frame has lifted.
    lift: AnyLift,
    oriented: Option<Oriented>,
    /// `m`; empty for sparse rows, which it would make dense.
    centre: Vec<f32>,
    /// `B`.
    bias_unit: f32,
    /// `w₀`, the bias last.
    prior: Vec<f32>,
    members: Vec<usize>,
}

/// A class's score for a row, and the part that gave it.
#[derive(Clone, Copy)]
pub struct Emission {
    pub score: f32,
    pub part: usize,
}

/// Whether a row's own class is scored by its home alone, as in training, or by its best part.
#[derive(Clone, Copy, PartialEq)]
pub enum OwnClass {
    TiedToHome,
    Free,
}

pub struct Emissions<'a> {
    given: &'a dyn Rows,
    /// The rows as the lifts read them, where that is not as given: dense, or through the method's map.
    prepared: Option<Matrix<'static>>,
    /// That map, which the scorers have to apply for themselves.
    map: Option<AnyLift>,
    parts: Vec<Part>,
    /// Each row's own part.
    homes: Vec<usize>,
    classes: usize,
    prior: Vec<f32>,
}

/// A dense copy of sparse rows that are narrow and full enough to be faster that way.
fn densified(rows: &dyn Rows) -> Result<Option<Matrix<'static>>> {
    let mut stored = 0;
    for_each_row(rows, |_, x| stored += x.values().len());
    if !rows.is_sparse() || DENSE_FROM_ONE_IN * stored < rows.len() * rows.width() {
        return Ok(None);
    }
    let mut copy = MatrixBuilder::default();
    for_each_row(rows, |_, x| copy.push(Row::Dense(&x.to_dense(rows.width()))));
    copy.finish(rows.width()).map(Some)
}

impl Part {
    fn new(class: usize, part: JointPart, rows: &dyn Rows) -> Self {
        let JointPart { lift, frame, mut prior, members, nearby } = part;
        let oriented = frame.map(|frame| Oriented { rows: frame.store(rows), frame: Arc::new(frame) });
        let rows = oriented.as_ref().map_or(rows, |oriented| &oriented.rows);

        let sample = Subset::new(rows, Vec::from_iter(thin(&nearby, ROWS_FOR_SCALE).copied()));
        let share = 1.0 / sample.len() as f32;
        let mut centre = if rows.is_sparse() { Vec::new() } else { vec![0.0; lift.get().dim()] };
        let mut squared_norm = 0.0;
        for_each_row(&sample, |_, x| {
            squared_norm += share * lift.get().squared_norm(x);
            if !centre.is_empty() {
                lift.get().add(x, share, &mut centre);
            }
        });
        let spread = (squared_norm - kernels::squared_norm(&centre)).max(ROUNDING * squared_norm).max(MIN_SPREAD);
        let bias_unit = if oriented.is_some() { 1.0 } else { BIAS_UNIT_SHARE * spread.sqrt() };

        prior.push(kernels::dot(&centre, &prior) / bias_unit);
        Self { class, start: 0, lift, oriented, centre, bias_unit, prior, members }
    }

    /// Its weights; the bias follows them.
    fn span(&self) -> Range<usize> {
        self.start..self.start + self.lift.get().dim()
    }

    fn constant(&self, w: &[f32]) -> f32 {
        self.bias_unit * w[self.span().end] - kernels::dot(&self.centre, &w[self.start..])
    }

    /// Row `i`, which is `x`, as its lift reads it.
    fn row<'a>(&'a self, i: usize, x: Row<'a>) -> Row<'a> {
        self.oriented.as_ref().map_or(x, |oriented| oriented.rows.get(i))
    }

    fn cone(&self, w: &[f32]) -> Option<OrientedCone> {
        let frame = Arc::clone(&self.oriented.as_ref()?.frame);
        Some(OrientedCone { frame, weights: w[self.span()].to_vec(), bias: self.constant(w) })
    }
}

impl<'a> Emissions<'a> {
    /// Lifts for `data.classes` by the method of `params`.
    pub fn new(data: Data<'a>, params: &ClassifierParams, monitor: Monitor<'_>) -> Result<Self> {
        let method = params.method().definition();
        let (prepared, map) = match method.map_rows(data.rows)? {
            Some(mapped) => (Some(mapped.rows), Some(mapped.lift)),
            None => (densified(data.rows)?, None),
        };
        let rows = prepared.as_ref().map_or(data.rows, |rows| rows);
        let features = data.rows.width();
        let spread = data.spread();
        let parts_of = |(class, &id): (usize, &usize)| {
            let positive = data.positives(id);
            let binary = Binary { rows, features, positive: &positive, weights: data.weights, params, spread, monitor };
            Ok(method.joint_parts(&binary)?.into_iter().map(|part| Part::new(class, part, rows)).collect())
        };
        let by_class: Vec<Vec<Part>> = data.classes.par_iter().enumerate().map(parts_of).collect::<Result<_>>()?;

        let mut parts: Vec<Part> = by_class.into_iter().flatten().collect();
        let mut homes = vec![0; rows.len()];
        let mut prior = Vec::new();
        for (position, part) in parts.iter_mut().enumerate() {
            for &i in &part.members {
                homes[i] = position;
            }
            part.start = prior.len();
            prior.extend(&part.prior);
        }
        Ok(Self { given: data.rows, prepared, map, parts, homes, classes: data.classes.len(), prior })
    }

    fn rows(&self) -> &dyn Rows {
        self.prepared.as_ref().map_or(self.given, |rows| rows)
    }

    pub fn classes(&self) -> usize {
        self.classes
    }

    /// `w₀`, whose length is the number of weights.
    pub fn prior(&self) -> &[f32] {
        &self.prior
    }

    /// Row `i`'s own part.
    pub fn home(&self, i: usize) -> usize {
        self.homes[i]
    }

    /// Row `i`'s class.
    pub fn class_of(&self, i: usize) -> usize {
        self.parts[self.homes[i]].class
    }

    /// An emission for each class, for each of these rows in turn.
    pub fn scores(&self, picks: impl Iterator<Item = usize>, w: &[f32], own_class: OwnClass) -> Vec<Emission> {
        let constants: Vec<f32> = self.parts.iter().map(|part| part.constant(w)).collect();
        let mut all = Vec::new();
        let mut scratch = Vec::new();
        for i in picks {
            let x = self.rows().row(i, &mut scratch);
            let first = all.len();
            all.resize(first + self.classes, Emission { score: f32::MIN, part: 0 });
            for (position, part) in self.parts.iter().enumerate() {
                if own_class == OwnClass::TiedToHome && part.class == self.class_of(i) && position != self.home(i) {
                    continue;
                }
                let score = part.lift.get().dot(part.row(i, x), &w[part.start..]) + constants[position];
                let best = &mut all[first + part.class];
                if score > best.score {
                    *best = Emission { score, part: position };
                }
            }
        }
        all
    }

    /// Adds `scale` times the features that `part` has for row `i`.
    pub fn add(&self, i: usize, part: usize, scale: f32, psi: &mut Psi) {
        let part = &self.parts[part];
        let span = part.span();
        let mut scratch = Vec::new();
        let x = part.row(i, self.rows().row(i, &mut scratch));
        let out = match x {
            Row::Dense(_) => psi.span(span.clone()),
            Row::Sparse(columns, _) => {
                // A lift has whole blocks of one weight per column, and then a few weights of its own.
                let width = self.rows().width();
                let blocks = span.len() / width;
                let in_blocks = (0..blocks).flat_map(|block| columns.iter().map(move |&j| block * width + j as usize));
                psi.scattered(span.start, in_blocks.chain(blocks * width..span.len()))
            }
        };
        part.lift.get().add(x, scale, out);
        kernels::add(&part.centre, -scale, out);
        psi.add(span.end, scale * part.bias_unit);
    }

    pub fn is_constrained(&self) -> bool {
        self.parts.iter().any(|part| part.lift.get().is_constrained())
    }

    pub fn project(&self, w: &mut [f32]) {
        for part in &self.parts {
            part.lift.get().project(&mut w[part.span()]);
        }
    }

    /// Each class's scorer under `w`.
    pub fn scorers(&self, w: &[f32]) -> Vec<Scorer> {
        self.parts.chunk_by(|a, b| a.class == b.class).map(|parts| self.scorer(parts, w)).collect()
    }

    fn scorer(&self, parts: &[Part], w: &[f32]) -> Scorer {
        if let Some(cones) = parts.iter().map(|part| part.cone(w)).collect() {
            return Scorer::Cones(cones);
        }
        let part = &parts[0];
        let weights = &w[part.span()];
        let omitted = if self.rows().is_sparse() { part.lift.get().sparse_shift(weights) } else { 0.0 };
        let lift = self.map.as_ref().unwrap_or(&part.lift);
        Scorer::lifted(lift.clone(), weights.to_vec(), part.constant(w) - omitted)
    }
}
