//! One sample's block of the dual: its cached constraints, their multipliers, and pairwise Frank–Wolfe steps among
//! them.

use super::cut::{Psi, Vector};

/// A constraint that has had no weight for this many visits is forgotten.
const PATIENCE: u32 = 40;

/// A visit takes at most this many steps for each constraint.
const STEPS_PER_CUT: usize = 8;
/// It stops once this share of the block's gap is left: the other blocks will move the weights anyway.
const SHARE_OF_GAP_LEFT: f64 = 0.02;
/// A curvature under this share of a cut's squared norm is rounding noise.
const ROUNDING: f64 = 1e-7;
/// Stands for a curvature of zero.
const MIN_CURVATURE: f64 = 1e-30;
/// What writing a cut to the weights costs besides its values, counted in values.
const WORK_PER_CUT: usize = 8;

/// The constraint `w·δψ ≥ loss − ξ`.
struct Cut {
    difference: Vector,
    loss: f64,
    alpha: f64,
    idle: u32,
    /// Its inner product with each cut of the block.
    products: Vec<f64>,
}

/// A constraint that is ready to join its block.
pub struct Candidate(Cut);

/// The first cut is the true output's: no loss and no difference. The multipliers sum to the sample's cost.
pub struct Block {
    cuts: Vec<Cut>,
    cost: f64,
}

impl Block {
    pub fn new() -> Self {
        Self {
            cuts: vec![Cut { difference: Vector::ZERO, loss: 0.0, alpha: 0.0, idle: 0, products: vec![0.0] }],
            cost: 0.0,
        }
    }

    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// A higher cost keeps the multipliers, and so the weights; a lower one shrinks them in proportion.
    pub fn set_cost(&mut self, cost: f64) {
        let share = if cost < self.cost { cost / self.cost } else { 1.0 };
        self.cuts.iter_mut().for_each(|cut| cut.alpha *= share);
        self.cuts[0].alpha += (cost - self.cost).max(0.0);
        self.cost = cost;
    }

    pub fn is_empty(&self) -> bool {
        self.cuts.len() == 1
    }

    /// The number of constraints that carry weight.
    pub fn held(&self) -> usize {
        self.cuts[1..].iter().filter(|cut| cut.alpha > 0.0).count()
    }

    /// `Σ α·loss`.
    pub fn gain(&self) -> f64 {
        self.cuts.iter().map(|cut| cut.alpha * cut.loss).sum()
    }

    /// `v += Σ α·δψ`.
    pub fn add_to(&self, v: &mut [f32]) {
        self.cuts.iter().filter(|cut| cut.alpha > 0.0).for_each(|cut| cut.difference.add_to(cut.alpha as f32, v));
    }

    /// The cost times the largest violation among the cached constraints.
    pub fn risk(&self, w: &[f32]) -> f64 {
        self.cost * self.cuts.iter().map(|cut| cut.loss - cut.difference.dot(w)).fold(0.0, f64::max)
    }

    /// The constraint with this loss and difference, unless the block already has it.
    pub fn prepare(&self, loss: f64, psi: &mut Psi) -> Option<Candidate> {
        let difference = psi.compact();
        let mut products: Vec<f64> = self.cuts.iter().map(|cut| cut.difference.dot(psi.values())).collect();
        let norm = difference.dot(psi.values());
        let same = |(k, cut): (usize, &Cut)| cut.loss >= loss && cut.products[k] == norm && products[k] == norm;
        if self.cuts.iter().enumerate().any(same) {
            return None;
        }
        products.push(norm);
        Some(Candidate(Cut { difference, loss, alpha: 0.0, idle: 0, products }))
    }

    /// Adds a candidate that was prepared from the block as it is now, keeping at most `room` constraints.
    pub fn insert(&mut self, Candidate(new): Candidate, room: usize, psi: &mut Psi) {
        self.cuts.iter_mut().zip(&new.products).for_each(|(cut, &product)| cut.products.push(product));
        self.cuts.push(new);
        if self.cuts.len() > room.max(2) + 1 {
            let mut order: Vec<usize> = (1..self.cuts.len() - 1).collect();
            let key = |k: &usize| (self.cuts[*k].alpha, std::cmp::Reverse(self.cuts[*k].idle));
            order.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
            if self.cuts[order[0]].alpha > 0.0 {
                self.merge(order[0], order[1], psi);
            }
            self.remove(order[0]);
        }
    }

    /// Makes `into` the weighted mean of itself and `from`: a valid constraint that leaves the weights as they are.
    fn merge(&mut self, from: usize, into: usize, psi: &mut Psi) {
        let total = self.cuts[from].alpha + self.cuts[into].alpha;
        let mut loss = 0.0;
        for cut in [from, into].map(|k| &self.cuts[k]) {
            cut.difference.add_to_psi((cut.alpha / total) as f32, psi);
            loss += cut.alpha / total * cut.loss;
        }
        let merged = &mut self.cuts[into];
        merged.difference = psi.compact();
        merged.loss = loss;
        merged.alpha = total;
        for k in 0..self.cuts.len() {
            let product = self.cuts[k].difference.dot(psi.values());
            self.cuts[k].products[into] = product;
            self.cuts[into].products[k] = product;
        }
        psi.clear();
    }

    fn remove(&mut self, k: usize) {
        self.cuts.swap_remove(k);
        self.cuts.iter_mut().for_each(|cut| _ = cut.products.swap_remove(k));
    }

    /// Raises the dual over this block and moves `w` to match. Returns the block's gap beforehand, and the values
    /// written.
    pub fn improve(&mut self, w: &mut [f32]) -> (f64, usize) {
        let mut violations: Vec<f64> = self.cuts.iter().map(|cut| cut.loss - cut.difference.dot(w)).collect();
        let mut alphas: Vec<f64> = self.cuts.iter().map(|cut| cut.alpha).collect();
        let first_gap = gap(&violations, &alphas);
        for _ in 0..STEPS_PER_CUT * self.cuts.len() {
            if gap(&violations, &alphas) <= SHARE_OF_GAP_LEFT * first_gap {
                break;
            }
            let Some(Step { up, down, size, .. }) = self.best_step(&violations, &alphas) else {
                break;
            };
            alphas[up] += size;
            alphas[down] -= size;
            for (k, violation) in violations.iter_mut().enumerate() {
                *violation -= size * (self.cuts[up].products[k] - self.cuts[down].products[k]);
            }
        }

        let mut work = 0;
        for (cut, alpha) in self.cuts.iter_mut().zip(alphas) {
            if alpha != cut.alpha {
                cut.difference.add_to((alpha - cut.alpha) as f32, w);
                work += cut.difference.len() + WORK_PER_CUT;
            }
            cut.alpha = alpha;
            cut.idle = if alpha > 0.0 { 0 } else { cut.idle + 1 };
        }
        if let Some(stale) = (1..self.cuts.len()).find(|&k| self.cuts[k].idle > PATIENCE) {
            self.remove(stale);
        }
        (first_gap, work)
    }

    /// The move of weight to the most violated cut that raises the dual most.
    fn best_step(&self, violations: &[f64], alphas: &[f64]) -> Option<Step> {
        let up = most_violated(violations);
        let products = &self.cuts[up].products;
        let step_from = |down: usize| {
            let distance = products[up] + self.cuts[down].products[down] - 2.0 * products[down];
            let curvature = distance.max(ROUNDING * products[up]).max(MIN_CURVATURE);
            let slope = violations[up] - violations[down];
            let size = (slope / curvature).min(alphas[down]);
            Step { up, down, size, gain: size * (slope - 0.5 * size * curvature) }
        };
        let sources = (0..alphas.len()).filter(|&down| down != up && alphas[down] > 0.0);
        sources.map(step_from).max_by(|a, b| a.gain.total_cmp(&b.gain))
    }
}

/// A move of weight from one cut to another.
struct Step {
    up: usize,
    down: usize,
    size: f64,
    gain: f64,
}

fn most_violated(violations: &[f64]) -> usize {
    (0..violations.len()).fold(0, |best, k| if violations[k] > violations[best] { k } else { best })
}

/// A block's part of the duality gap.
fn gap(violations: &[f64], alphas: &[f64]) -> f64 {
    let largest = violations[most_violated(violations)];
    violations.iter().zip(alphas).map(|(violation, alpha)| alpha * (largest - violation)).sum()
}
