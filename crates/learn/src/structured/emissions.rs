//! Every class's lift side by side in one weight vector, for the problems that train the classes jointly.
//!
//! A *part* scores `w·(φ(x) − m) + B·b`. The mean `m` only improves the conditioning, and `B` makes the bias cheap. A class
//! has one part, or one for each of its oriented cones. Its score is their best, except that a row of the class itself is
//! tied to the cone that k-means gave it, which keeps the program convex.

use super::cut::Psi;
use crate::MatrixBuilder;
use crate::classifier::binary::{Binary, additive_map};
use crate::classifier::data::Data;
use crate::classifier::scorer::{OrientedCone, Scorer, StoredLift};
use crate::classifier::{ClassifierParams, Method, cones};
use crate::lift::Linear;
use crate::lift::oriented::Frame;
use crate::rows::{Subset, for_each_row};
use crate::{Matrix, Monitor, Result, Row, Rows, kernels};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// The methods whose scores are linear in their weights.
pub const LIFTS: [Method; 6] =
    [Method::Cone, Method::Epcc, Method::Pcc, Method::Ellipsoid, Method::Svm, Method::Additive];

/// The most oriented cones a class to try unasked. Each keeps every row's lift, and together they may take 512 MB.
pub fn affordable_cones(rows: usize, classes: usize) -> usize {
    (512 << 20) / (size_of::<[f32; 40]>() * rows * classes).max(1)
}

struct Part {
    class: usize,
    start: usize,
    lift: StoredLift,
    /// An oriented cone's frame and its lifted rows, on which `lift` is linear.
    oriented: Option<(Arc<Frame>, Matrix<'static>)>,
    /// `m`; empty for sparse rows, which it would make dense.
    centre: Vec<f32>,
    /// `B`.
    unit: f32,
}

pub struct Emissions<'a> {
    given: &'a dyn Rows,
    /// The rows as the lifts read them, where that is not as given: dense, or through the additive map.
    prepared: Option<Matrix<'static>>,
    additive: bool,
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
    if !rows.is_sparse() || 10 * stored < rows.len() * rows.width() {
        return Ok(None);
    }
    let mut copy = MatrixBuilder::default();
    for_each_row(rows, |_, x| copy.push(Row::Dense(&x.to_dense(rows.width()))));
    copy.finish(rows.width()).map(Some)
}

impl Part {
    fn new(
        class: usize,
        lift: StoredLift,
        oriented: Option<(Arc<Frame>, Matrix<'static>)>,
        rows: &dyn Rows,
        near: &[usize],
    ) -> Self {
        let rows = oriented.as_ref().map_or(rows, |(_, lifted)| lifted);
        let some = Subset::new(rows, near.iter().copied().step_by(near.len().div_ceil(500)).collect::<Vec<_>>());
        let (mut centre, mut norm, share) =
            (vec![0.0; if rows.is_sparse() { 0 } else { lift.get().dim() }], 0.0, 1.0 / some.len() as f32);
        for_each_row(&some, |_, x| {
            norm += share * lift.get().squared_norm(x);
            if !centre.is_empty() {
                lift.get().add(x, share, &mut centre);
            }
        });
        let spread = (norm - kernels::dot(&centre, &centre)).max(1e-4 * norm).max(1e-20).sqrt();
        Self { class, start: 0, unit: if oriented.is_some() { 1.0 } else { 0.5 * spread }, lift, oriented, centre }
    }

    /// Its weights; the bias follows them.
    fn span(&self) -> Range<usize> {
        self.start..self.start + self.lift.get().dim()
    }

    fn constant(&self, w: &[f32]) -> f32 {
        self.unit * w[self.span().end] - kernels::dot(&self.centre, &w[self.start..])
    }

    fn row<'a>(&'a self, i: usize, x: Row<'a>) -> Row<'a> {
        self.oriented.as_ref().map_or(x, |(_, lifted)| lifted.get(i))
    }
}

impl<'a> Emissions<'a> {
    /// Lifts for `data.classes` by `params.method`, which must be one of [`LIFTS`].
    pub fn new(data: Data<'a>, params: &ClassifierParams, monitor: Monitor<'_>) -> Result<Self> {
        let additive = params.method() == Method::Additive;
        let prepared =
            if additive { Some(additive_map(data.rows.width()).store(data.rows)?) } else { densified(data.rows)? };
        let rows = prepared.as_ref().map_or(data.rows, |rows| rows);
        let (spread, all) = (data.spread(), (0..rows.len()).collect::<Vec<_>>());
        let parts_of = |(class, &id): (usize, &usize)| {
            let positive: Vec<bool> = data.ids.iter().map(|&other| other == id).collect();
            let binary = Binary { rows, positive: &positive, weights: data.weights, params, spread, monitor };
            if params.method() != Method::Cone {
                return Ok(vec![(Part::new(class, binary.lift(), None, rows, &all), binary.members())]);
            }
            let cone = |(own, widened): (Vec<usize>, Vec<usize>)| {
                let frame = binary.frame(&widened)?;
                let (lift, lifted) =
                    (StoredLift::Linear(Linear::bounded(cones::prior_and_floors(&frame).1)), frame.store(rows));
                Ok((Part::new(class, lift, Some((Arc::new(frame), lifted)), rows, &widened), own))
            };
            binary.groups()?.into_iter().map(cone).collect()
        };
        let found: Vec<Vec<(Part, Vec<usize>)>> =
            data.classes.par_iter().enumerate().map(parts_of).collect::<Result<_>>()?;
        let (mut parts, mut homes, mut prior) = (Vec::new(), vec![0; rows.len()], Vec::new());
        for (mut part, own) in found.into_iter().flatten() {
            own.into_iter().for_each(|i| homes[i] = parts.len());
            part.start = prior.len();
            prior.extend(
                part.oriented
                    .as_ref()
                    .map_or_else(|| vec![0.0; part.span().len()], |(frame, _)| cones::prior_and_floors(frame).0),
            );
            prior.push(kernels::dot(&part.centre, &prior[part.start..]) / part.unit);
            parts.push(part);
        }
        Ok(Self { given: data.rows, prepared, additive, parts, homes, classes: data.classes.len(), prior })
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

    /// Row `i`'s own part, and its class.
    pub fn home(&self, i: usize) -> (usize, usize) {
        (self.homes[i], self.parts[self.homes[i]].class)
    }

    /// For each of these rows and each class, its score and the part that gave it. Unless `tied`, rows belong to no class.
    pub fn scores(&self, picks: impl Iterator<Item = usize>, w: &[f32], tied: bool) -> Vec<(f32, usize)> {
        let constants: Vec<f32> = self.parts.iter().map(|part| part.constant(w)).collect();
        let (mut all, mut scratch) = (Vec::new(), Vec::new());
        for i in picks {
            let (x, (home, own), at) = (self.rows().row(i, &mut scratch), self.home(i), all.len());
            all.resize(at + self.classes, (f32::MIN, 0));
            for (k, part) in self.parts.iter().enumerate().filter(|(k, part)| !tied || part.class != own || *k == home)
            {
                let score = part.lift.get().dot(part.row(i, x), &w[part.start..]) + constants[k];
                if score > all[at + part.class].0 {
                    all[at + part.class] = (score, k);
                }
            }
        }
        all
    }

    /// Adds `scale` times the features that `part` has for row `i`.
    pub fn add(&self, i: usize, part: usize, scale: f32, psi: &mut Psi) {
        let (part, mut scratch) = (&self.parts[part], Vec::new());
        let (x, span, width) = (part.row(i, self.rows().row(i, &mut scratch)), part.span(), self.rows().width());
        let out = match x {
            Row::Dense(_) => psi.span(span.clone()),
            // After the tilt come either a slope a column or a single one.
            Row::Sparse(columns, _) => {
                let columns = || columns.iter().map(|&j| j as usize);
                let slopes = columns()
                    .map(|j| width + j)
                    .filter(|_| span.len() == 2 * width)
                    .chain((span.len() > width).then_some(width));
                psi.scattered(span.start, columns().chain(slopes))
            }
        };
        part.lift.get().add(x, scale, out);
        kernels::add(&part.centre, -scale, out);
        psi.add(span.end, scale * part.unit);
    }

    pub fn is_constrained(&self) -> bool {
        self.parts.iter().any(|part| part.lift.get().is_constrained())
    }

    pub fn project(&self, w: &mut [f32]) {
        self.parts.iter().for_each(|part| part.lift.get().project(&mut w[part.span()]));
    }

    /// Each class's scorer under `w`.
    pub fn scorers(&self, w: &[f32]) -> Vec<Scorer> {
        let scorer = |parts: &[Part]| {
            let cone = |part: &Part| {
                Some(OrientedCone {
                    frame: Arc::clone(&part.oriented.as_ref()?.0),
                    weights: w[part.span()].to_vec(),
                    bias: part.constant(w),
                })
            };
            parts.iter().map(cone).collect::<Option<_>>().map_or_else(
                || {
                    let (part, weights) = (&parts[0], &w[parts[0].span()]);
                    let omitted = if self.rows().is_sparse() { part.lift.get().sparse_shift(weights) } else { 0.0 };
                    let lift = if self.additive {
                        StoredLift::Additive(additive_map(self.given.width()))
                    } else {
                        part.lift.clone()
                    };
                    Scorer::lifted(lift, weights.to_vec(), part.constant(w) - omitted, None)
                },
                Scorer::Cones,
            )
        };
        self.parts.chunk_by(|a, b| a.class == b.class).map(scorer).collect()
    }
}
