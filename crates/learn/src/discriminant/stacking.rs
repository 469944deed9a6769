//! Weighing the logits of several models by how they did on held-out rows (Wolpert, "Stacked generalization", 1992).

use super::softmax::to_probabilities;
use crate::linalg::Cholesky;
use crate::stats;

/// The usual weights count for about as much as this many held-out rows.
const ROWS_FOR_USUAL: f64 = 10.0;
const NEWTON_STEPS: usize = 8;
/// Newton's method stops once a step would save less than this share of the loss.
const TOLERANCE: f64 = 1e-4;
const HALVINGS: i32 = 8;

/// The classes and weights of held-out rows.
pub(super) struct Truth {
    pub classes: usize,
    pub truth: Vec<usize>,
    pub weights: Vec<f32>,
}

/// One model's part in a stack.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub logits: &'a [f32],
    /// What its weight is drawn towards.
    pub usual: f64,
    /// With a lower weight than this, it is left out.
    pub least: f64,
}

/// Weights of the parts, and how well they do.
#[derive(Clone)]
pub(super) struct Stack {
    pub weights: Vec<f64>,
    /// The weighted mean log loss.
    pub loss: f64,
    /// The weighted sum of the parts' logits.
    pub logits: Vec<f32>,
    probabilities: Vec<f32>,
}

impl Truth {
    /// The weights that make the rows most likely, sought from `start`.
    pub fn stack(&self, parts: &[Part<'_>], start: &[f64]) -> Stack {
        let stack = self.by_newton(parts, start.to_vec());
        let Some(useless) = parts.iter().zip(&stack.weights).position(|(part, &weight)| weight < part.least) else {
            return stack;
        };
        let mut others = parts.to_vec();
        let mut weights = stack.weights;
        others.remove(useless);
        weights.remove(useless);
        let mut stack = self.stack(&others, &weights);
        stack.weights.insert(useless, 0.0);
        stack
    }

    fn by_newton(&self, parts: &[Part<'_>], start: Vec<f64>) -> Stack {
        let ridge = ROWS_FOR_USUAL / stats::total(&self.weights);
        let penalty =
            |weights: &[f64]| weights.iter().zip(parts).map(|(w, part)| (w - part.usual).powi(2)).sum::<f64>();
        let objective = |stack: &Stack| stack.loss + 0.5 * ridge * penalty(&stack.weights);
        let mut stack = self.at(parts, start);
        for _ in 0..NEWTON_STEPS {
            let (mut slopes, mut curvatures) = self.derivatives(parts, &stack.probabilities);
            for (k, part) in parts.iter().enumerate() {
                slopes[k] += ridge * (stack.weights[k] - part.usual);
                curvatures[k * parts.len() + k] += ridge;
            }
            let Some(factor) = Cholesky::new(curvatures, parts.len()) else { break };
            let mut step = slopes.clone();
            factor.solve(&mut step);
            if crate::linalg::dot(&step, &slopes) < TOLERANCE * stack.loss {
                break;
            }
            let moved = |halvings: i32| {
                let weights =
                    stack.weights.iter().zip(&step).map(|(weight, step)| weight - 0.5f64.powi(halvings) * step);
                self.at(parts, weights.collect())
            };
            let Some(better) = (0..HALVINGS).map(moved).find(|moved| objective(moved) < objective(&stack)) else {
                break;
            };
            stack = better;
        }
        stack
    }

    fn at(&self, parts: &[Part<'_>], weights: Vec<f64>) -> Stack {
        let mut logits = vec![0.0; self.truth.len() * self.classes];
        for (part, &weight) in parts.iter().zip(&weights) {
            crate::kernels::add(part.logits, weight as f32, &mut logits);
        }
        let mut probabilities = logits.clone();
        to_probabilities(&mut probabilities, self.classes);
        let rows = probabilities.chunks(self.classes).zip(&self.truth).zip(&self.weights);
        let losses = rows.map(|((row, &truth), weight)| -f64::from(weight * row[truth].ln()));
        Stack { weights, loss: losses.sum::<f64>() / stats::total(&self.weights), logits, probabilities }
    }

    /// The loss's gradient in the weights, and the upper triangle of its Hessian.
    fn derivatives(&self, parts: &[Part<'_>], probabilities: &[f32]) -> (Vec<f64>, Vec<f64>) {
        let count = parts.len();
        let total = stats::total(&self.weights);
        let mut slopes = vec![0.0; count];
        let mut curvatures = vec![0.0; count * count];
        let mut centred = vec![0.0; count * self.classes];
        for (i, row) in probabilities.chunks(self.classes).enumerate() {
            let weight = f64::from(self.weights[i]) / total;
            for ((part, centred), slope) in parts.iter().zip(centred.chunks_mut(self.classes)).zip(&mut slopes) {
                let logits = &part.logits[i * self.classes..][..self.classes];
                let expected: f32 = logits.iter().zip(row).map(|(logit, p)| logit * p).sum();
                centred.iter_mut().zip(logits).for_each(|(centred, logit)| *centred = logit - expected);
                *slope -= weight * f64::from(centred[self.truth[i]]);
            }
            for (a, first) in centred.chunks(self.classes).enumerate() {
                for (b, second) in centred.chunks(self.classes).enumerate().skip(a) {
                    let covariance: f32 = row.iter().zip(first).zip(second).map(|((p, a), b)| p * a * b).sum();
                    curvatures[a * count + b] += weight * f64::from(covariance);
                }
            }
        }
        (slopes, curvatures)
    }
}
