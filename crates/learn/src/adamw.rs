//! Adam with decoupled weight decay (Loshchilov and Hutter, 2019), on gradients that are clipped by their norm.

const MOMENTUM: f32 = 0.9;
const SQUARES_MOMENTUM: f32 = 0.99;
const EPSILON: f32 = 1e-8;
const MAX_NORM: f32 = 1.0;

/// The running means of each weight's gradient, and of its square.
pub struct AdamW {
    moments: Vec<[f32; 2]>,
    decay: f32,
    steps: i32,
}

impl AdamW {
    /// For so many weights. Each step shrinks them by the `decay` times its rate.
    pub fn new(count: usize, decay: f32) -> Self {
        Self { moments: vec![[0.0; 2]; count], decay, steps: 0 }
    }

    /// Moves the weights against the gradient, each by about the `rate`.
    pub fn step(&mut self, weights: &mut [f32], gradient: &[f32], rate: f32) {
        self.steps += 1;
        let norm = gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
        let clipping = MAX_NORM / norm.max(MAX_NORM);
        let [mean_factor, square_factor] = [MOMENTUM, SQUARES_MOMENTUM].map(|kept| 1.0 / (1.0 - kept.powi(self.steps)));
        for ((weight, slope), [mean, square]) in weights.iter_mut().zip(gradient).zip(&mut self.moments) {
            let slope = clipping * slope;
            // The tiny terms keep an idle weight's moments from becoming denormal, which is slow.
            *mean = MOMENTUM * *mean + (1.0 - MOMENTUM) * slope + EPSILON * EPSILON;
            *square = SQUARES_MOMENTUM * *square + (1.0 - SQUARES_MOMENTUM) * slope * slope + EPSILON.powi(3);
            *weight -=
                rate * (mean_factor * *mean / ((square_factor * *square).sqrt() + EPSILON) + self.decay * *weight);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_step_is_the_rate_and_many_reach_the_minimum() {
        let mut weights = [3.0, -2.0];
        let mut optimiser = AdamW::new(2, 0.0);
        let gradient = |[x, y]: [f32; 2]| [100.0 * (x - 1.0), y + 0.5];
        for step in 0..400 {
            let slopes = gradient(weights);
            optimiser.step(&mut weights, &slopes, 0.1 * (1.0 - step as f32 / 400.0));
            assert!(step > 0 || ((weights[0] - 2.9).abs() < 1e-5 && (weights[1] + 1.9).abs() < 1e-5));
        }
        assert!((weights[0] - 1.0).abs() < 0.01 && (weights[1] + 0.5).abs() < 0.01, "{weights:?}");
    }
}
