//! How the descent sees the lifted rows: from their middle, and with any outsize feature damped.

use super::certificate::wide_dot;
use super::damping::Damping;
use super::problem::{Bias, Problem};
use crate::Row;
use crate::rows::thin;

/// Means that only condition the problem are taken over this many rows.
const ROWS_PER_MEAN: usize = 500;
/// Rounding must not make a centred norm less than this share of the whole, or steps would overshoot.
const MIN_CENTRED_NORM: f32 = 1e-5;

/// The point `m` by which φ is shifted.
pub struct Centre {
    pub point: Vec<f32>,
    pub squared_norm: f64,
    pub damping: Option<Damping>,
}

/// How a lifted row lies to the centre.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// `m·φ(xᵢ)`.
    pub along_centre: f32,
    /// `‖φ(xᵢ) − m‖²`, less what is damped.
    pub centred_norm: f32,
    /// The damped feature of `φ(xᵢ) − m`.
    pub outsize: f32,
}

impl Centre {
    pub fn new(problem: &Problem<'_>) -> Self {
        let point = match (problem.bias, problem.omitted()) {
            (Bias::Free, _) => midpoint(problem),
            // Here a shift would change the problem, so the "centre" only restores what sparse rows leave out.
            (_, Some(omitted)) => omitted.iter().map(|value| -value).collect(),
            (_, None) => vec![0.0; problem.lift.dim()],
        };
        let damping = Damping::new(problem, &point);
        let mut centre = Self { squared_norm: wide_dot(&point, &point), point, damping };
        if centre.damping.is_some() {
            let sample = centre.sample(problem, 0..problem.rows.len());
            let own = sample.iter().map(|geometry| f64::from(geometry.outsize).powi(2)).sum();
            let all = sample.iter().map(|geometry| f64::from(geometry.centred_norm)).sum();
            centre.damping.iter_mut().for_each(|damping| damping.set_strength(own, all));
        }
        centre
    }

    pub fn measure(&self, problem: &Problem<'_>, x: Row<'_>) -> Geometry {
        let whole_norm = problem.lift.squared_norm(x);
        let along_centre = if self.squared_norm > 0.0 { problem.lift.dot(x, &self.point) } else { 0.0 };
        let outsize = self.damping.as_ref().map_or(0.0, |damping| damping.read(problem, x));
        let relief = self.damping.as_ref().map_or(0.0, |damping| damping.relief(outsize));
        let centred_norm = whole_norm - 2.0 * along_centre + self.squared_norm as f32 - relief;
        Geometry { along_centre, centred_norm: centred_norm.max(MIN_CENTRED_NORM * whole_norm), outsize }
    }

    /// Measures some of these rows.
    pub fn sample(&self, problem: &Problem<'_>, rows: impl Iterator<Item = usize>) -> Vec<Geometry> {
        let mut scratch = Vec::new();
        let rows = Vec::from_iter(rows);
        thin(&rows, ROWS_PER_MEAN).map(|&i| self.measure(problem, problem.rows.row(i, &mut scratch))).collect()
    }
}

/// Roughly the midpoint of the two sides' means.
fn midpoint(problem: &Problem<'_>) -> Vec<f32> {
    let mut point = vec![0.0; problem.lift.dim()];
    let mut scratch = Vec::new();
    for side in [false, true] {
        let is_member = |&i: &usize| problem.positive[i] == side && problem.costs[i] > 0.0;
        let members: Vec<usize> = (0..problem.rows.len()).filter(is_member).collect();
        let picks = thin(&members, ROWS_PER_MEAN);
        let share = 0.5 / picks.len() as f32;
        for &i in picks {
            problem.lift.add(problem.rows.row(i, &mut scratch), share, &mut point);
        }
    }
    point
}
