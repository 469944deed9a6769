//! Learning a [`Space`] by AdamW on the loss of [`nca`].
//!
//! A curve starts as a straight line in its column's rank, so neither a unit nor skew matters. Each stretch of it is
//! `gate·(rank step·direction + bend)`. A penalty on the gates shuts out columns of noise, and the bends decay.

use super::nca::{self, Query};
use super::ranks::Ranks;
use super::sample::Sample;
use super::space::{DIM, Knots, Place, Point, Space, sum_of_points};
use crate::pca::Axes;
use crate::rows::{for_each_row, gather, thin};
use crate::{AdamW, Matrix, Monitor, Result, Rows, kernel, kernels, stats};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// More rows than this hardly change the principal axes.
const ROWS_FOR_AXES: usize = 1000;
/// The points' mean squared distance from their mean, at the start.
const FIRST_SPREAD: f32 = 24.0;
/// A gate starts at this power of its column's relevance, as a share of the highest and with a little added.
const RELEVANCE_POWER: f32 = 0.4;
const RELEVANCE_ADDED: f32 = 0.005;
/// Stands for a length of zero.
const MIN_LENGTH: f32 = 1e-6;

/// The rows in a batch, and those of them that pick a neighbour.
const BATCH: usize = 1024;
const QUERIES: usize = 192;
/// There are at least and at most so many steps, and in between one for each so many rows.
const MIN_STEPS: usize = 20;
const MAX_STEPS: usize = 300;
const ROWS_PER_STEP: usize = 8;
/// The first learning rates. They fall to zero in a straight line.
const GATE_RATE: f32 = 0.04;
const DIRECTION_RATE: f32 = 0.02;
const BEND_RATE: f32 = 0.01;
/// The gates' penalty is this over the root of the number of rows, and the bends' decay this over that number.
const GATE_PENALTY: f32 = 0.045;
const BEND_DECAY: f32 = 200.0;

/// Each row's places on the curves.
struct Placed {
    places: Vec<Place>,
    starts: Vec<usize>,
}

impl Placed {
    fn new(knots: &Knots, rows: &dyn Rows) -> Self {
        let mut placed = Self { places: Vec::new(), starts: vec![0] };
        for_each_row(rows, |_, x| {
            knots.place(&x.to_dense(rows.width()), &mut placed.places);
            placed.starts.push(placed.places.len());
        });
        placed
    }

    fn row(&self, i: usize) -> &[Place] {
        &self.places[self.starts[i]..self.starts[i + 1]]
    }
}

kernel! {
    /// The transpose of [`sum_of_points`].
    fn spread_over_points(gradient: &Point, places: &[Place], points: &mut [Point]) = |simd| {
        for &Place { knot, share } in places {
            for (end, share) in points[knot as usize..][..2].iter_mut().zip([1.0 - share, share]) {
                for (sums, gradient) in end.as_chunks_mut::<16>().0.iter_mut().zip(gradient.as_chunks().0) {
                    let before = f32x16::load_array_ref(simd, sums);
                    f32x16::load_array_ref(simd, gradient).mul_add(share, before).store_array(sums);
                }
            }
        }
    }
}

/// Values that AdamW moves.
struct Learned {
    values: Vec<f32>,
    gradient: Vec<f32>,
    optimiser: AdamW,
}

impl Learned {
    fn new(values: Vec<f32>, decay: f32) -> Self {
        Self { gradient: vec![0.0; values.len()], optimiser: AdamW::new(values.len(), decay), values }
    }

    fn step(&mut self, rate: f32) {
        self.optimiser.step(&mut self.values, &self.gradient, rate);
    }
}

/// What the curves are made of.
struct Curves<'a> {
    ranks: &'a Ranks,
    log_gates: Learned,
    directions: Learned,
    /// Of the stretch before each knot.
    bends: Learned,
}

impl Curves<'_> {
    fn points(&self) -> Vec<Point> {
        let ranks = &self.ranks.ranks;
        let mut points = vec![[0.0; DIM]; ranks.len()];
        let bends = self.bends.values.as_chunks::<DIM>().0;
        let columns = self.log_gates.values.iter().zip(self.directions.values.as_chunks::<DIM>().0);
        for (span, (log_gate, direction)) in self.ranks.knots.spans().zip(columns) {
            let gate = log_gate.exp();
            let mut bent = [0.0; DIM];
            for knot in span.skip(1) {
                bent = std::array::from_fn(|k| bent[k] + bends[knot][k]);
                points[knot] = std::array::from_fn(|k| gate * (ranks[knot] * direction[k] + bent[k]));
            }
        }
        points
    }

    /// Takes the gradient at the `points` back to what they are made of, and adds that of the gates' `penalty`.
    fn set_gradients(&mut self, points: &[Point], at_points: &[Point], penalty: f32) {
        let of_bends = self.bends.gradient.as_chunks_mut::<DIM>().0;
        for (column, span) in self.ranks.knots.spans().enumerate() {
            let gate = self.log_gates.values[column].exp();
            let direction = &self.directions.values.as_chunks::<DIM>().0[column];
            let length = kernels::norm(direction).max(MIN_LENGTH);
            let mut of_gate = penalty * gate * length;
            let mut of_direction = direction.map(|value| penalty * gate * value / length);
            let mut of_bend = [0.0; DIM];
            for knot in span.skip(1).rev() {
                of_gate += kernels::dot(&at_points[knot], &points[knot]);
                of_bend = std::array::from_fn(|k| of_bend[k] + gate * at_points[knot][k]);
                of_bends[knot] = of_bend;
                kernels::add(&at_points[knot], gate * self.ranks.ranks[knot], &mut of_direction);
            }
            self.log_gates.gradient[column] = of_gate;
            self.directions.gradient.as_chunks_mut::<DIM>().0[column] = of_direction;
        }
    }
}

/// The leading principal axes of the gated ranks, which keep the rows' distances as well as any directions can.
fn first_directions(ranks: &Ranks, placed: &Placed, gates: &[f32], monitor: Monitor<'_>) -> Result<Vec<f32>> {
    let width = gates.len();
    let owners = Vec::from_iter(ranks.knots.spans().enumerate().flat_map(|(column, span)| span.map(move |_| column)));
    let picks = Vec::from_iter(thin(&Vec::from_iter(0..placed.starts.len() - 1), ROWS_FOR_AXES).copied());
    let mut values = vec![0.0; picks.len() * width];
    for (row, &i) in values.chunks_mut(width).zip(&picks) {
        for &Place { knot, share } in placed.row(i) {
            let knot = knot as usize;
            row[owners[knot]] =
                gates[owners[knot]] * ((1.0 - share) * ranks.ranks[knot] + share * ranks.ranks[knot + 1]);
        }
    }
    let rows = Matrix::computed(values, width);
    let axes = Axes::fit_plain(&rows, DIM.min(width), monitor)?;
    let scale = (FIRST_SPREAD / (stats::plain_spread(&rows, &axes.centre) as f32).max(MIN_LENGTH)).sqrt();
    // Spread over all dimensions, the axes leave none without a gradient.
    let mut directions = vec![0.0; width * DIM];
    for (number, axis) in axes.directions().iter().enumerate() {
        let hadamard: Point = std::array::from_fn(|k| if (number & k).count_ones() % 2 == 0 { 1.0 } else { -1.0 });
        for (direction, value) in directions.chunks_mut(DIM).zip(axis) {
            kernels::add(&hadamard, scale * value / (DIM as f32).sqrt(), direction);
        }
    }
    Ok(directions)
}

/// Draws a batch, in which each class's rows are together, and its queries.
fn draw_batch(sample: &Sample<'_>, order: &mut [usize], rng: &mut fastrand::Rng) -> (Vec<usize>, Vec<Query>) {
    let size = order.len().min(BATCH);
    for k in 0..size {
        order.swap(k, rng.usize(k..order.len()));
    }
    let mut starts = vec![0; sample.classes + 1];
    order[..size].iter().for_each(|&i| starts[sample.truth[i] + 1] += 1);
    (0..sample.classes).for_each(|class| starts[class + 1] += starts[class]);
    let mut next = starts.clone();
    let mut batch = vec![0; size];
    let mut queries = Vec::new();
    for &i in &order[..size] {
        let class = sample.truth[i];
        batch[next[class]] = i;
        if queries.len() < QUERIES {
            queries.push(Query { row: next[class], class: starts[class]..starts[class + 1] });
        }
        next[class] += 1;
    }
    (batch, queries)
}

/// `relevance` is a first guess at each column's share in telling the classes apart. Also gives how far each column
/// spreads the points in the end.
pub(super) fn learn(
    sample: &Sample<'_>,
    ranks: &Ranks,
    relevance: &[f32],
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<(Space, Vec<f32>)> {
    let placed = Placed::new(&ranks.knots, &sample.rows);
    let highest = relevance.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let gates = Vec::from_iter(relevance.iter().map(|share| (share / highest + RELEVANCE_ADDED).powf(RELEVANCE_POWER)));
    let rows = sample.len() as f32;
    let steps = (MIN_STEPS + sample.len() / ROWS_PER_STEP).min(MAX_STEPS);
    let penalty = GATE_PENALTY / rows.sqrt();
    let decay = BEND_DECAY / rows;
    let mut curves = Curves {
        ranks,
        directions: Learned::new(first_directions(ranks, &placed, &gates, monitor)?, 0.0),
        log_gates: Learned::new(gates.iter().map(|gate| gate.ln()).collect(), 0.0),
        bends: Learned::new(vec![0.0; ranks.ranks.len() * DIM], decay),
    };
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut order = Vec::from_iter(0..sample.len());
    for step in 0..steps {
        monitor.check()?;
        let (batch, queries) = draw_batch(sample, &mut order, &mut rng);
        let points = curves.points();
        let embedded = Vec::from_iter(batch.iter().map(|&i| sum_of_points(&points, placed.row(i))));
        let weights = gather(&sample.weights, &batch);
        let mut at_points = vec![[0.0; DIM]; points.len()];
        for (&i, gradient) in batch.iter().zip(nca::gradient(&embedded, &weights, &queries)) {
            spread_over_points(&gradient, placed.row(i), &mut at_points);
        }
        curves.set_gradients(&points, &at_points, penalty);
        let left = 1.0 - step as f32 / steps as f32;
        curves.log_gates.step(left * GATE_RATE);
        curves.directions.step(left * DIRECTION_RATE);
        curves.bends.step(left * BEND_RATE);
    }
    let points = curves.points();
    let variances = ranks.variances(&points);
    Ok((Space { knots: ranks.knots.clone(), points: points.into_flattened() }, variances))
}
