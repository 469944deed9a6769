//! A linear layer's product in int8, two to three times as fast as in floats.
//!
//! Every processor uses the one scheme of quantisation in [`quantize`]. They differ only in the instructions that sum
//! the products.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
mod quantize;

pub use quantize::QuantizedWeights;

use fearless_simd::Level;
use quantize::{RUN, Run};
use std::borrow::Cow;

/// Outputs are padded to a multiple of this, which every kernel's panel divides.
const OUTPUT_MULTIPLE: usize = 64;

/// Packed weights, and the instructions that multiply by them.
trait Kernel: Send + Sync {
    /// Writes `scales · sums + biases` for each token. `runs` holds one group of tokens after another.
    fn multiply(&self, runs: &[Run], scales: &[f32], biases: &[f32], outputs: &mut [f32]);
}

/// A linear layer with int8 weights, packed for this processor.
pub struct Int8Matmul {
    kernel: Box<dyn Kernel>,
    inputs: usize,
    outputs: usize,
    /// See [`quantize::max_lengths`].
    max_lengths: Vec<f32>,
    /// One for each output, padding included.
    scales: Vec<f32>,
    biases: Vec<f32>,
}

/// Rows of `width` values, each cut or filled up with zeros to `new_width`.
fn with_width<T: Copy + Default>(rows: &[T], width: usize, new_width: usize) -> Cow<'_, [T]> {
    if width == new_width {
        return rows.into();
    }
    let kept = width.min(new_width);
    let mut result = vec![T::default(); rows.len() / width * new_width];
    for (row, new_row) in rows.chunks(width).zip(result.chunks_mut(new_width)) {
        new_row[..kept].copy_from_slice(&row[..kept]);
    }
    result.into()
}

impl Int8Matmul {
    /// The layer with these weights, and a bias for each output.
    pub fn new(weights: QuantizedWeights, biases: Vec<f32>) -> Self {
        Self::at(polycone_simd::level(), weights, biases)
    }

    fn at(level: Level, QuantizedWeights { values, mut scales }: QuantizedWeights, mut biases: Vec<f32>) -> Self {
        let outputs = biases.len();
        let inputs = values.len() / outputs;
        let padded_inputs = inputs.next_multiple_of(RUN);
        let padded_outputs = outputs.next_multiple_of(OUTPUT_MULTIPLE);
        let mut values = with_width(&values, inputs, padded_inputs).into_owned();
        values.resize(padded_outputs * padded_inputs, 0);
        scales.resize(padded_outputs, 0.0);
        biases.resize(padded_outputs, 0.0);

        let rows = Vec::from_iter(values.chunks(padded_inputs).map(|row| row.as_chunks::<RUN>().0));
        let kernel: Box<dyn Kernel> = match level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(avx512) => Box::new(avx512::Packed::new(avx512, &rows)),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(avx2) => Box::new(avx2::Packed::new(avx2, &rows)),
            _ => Box::new(portable::Packed::new(&rows)),
        };
        Self { kernel, inputs, outputs, max_lengths: quantize::max_lengths(&rows), scales, biases }
    }

    /// Writes each token's outputs.
    pub fn apply(&self, tokens: &[f32], outputs: &mut [f32]) {
        let tokens = with_width(tokens, self.inputs, self.max_lengths.len() * RUN);
        let runs = quantize::tokens(tokens.as_chunks().0, &self.max_lengths);
        if self.outputs == self.biases.len() {
            return self.kernel.multiply(&runs, &self.scales, &self.biases, outputs);
        }
        let mut padded = vec![0.0; outputs.len() / self.outputs * self.biases.len()];
        self.kernel.multiply(&runs, &self.scales, &self.biases, &mut padded);
        outputs.copy_from_slice(&with_width(&padded, self.biases.len(), self.outputs));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::instruction_sets;

    /// Each kernel's outputs, for every instruction set that this processor has.
    fn by_each_kernel(weights: &QuantizedWeights, biases: &[f32], tokens: &[f32]) -> [Vec<f32>; 4] {
        instruction_sets().map(|level| {
            let layer = Int8Matmul::at(level, weights.clone(), biases.to_vec());
            let mut outputs = vec![f32::NAN; tokens.len() / layer.inputs * biases.len()];
            layer.apply(tokens, &mut outputs);
            outputs
        })
    }

    #[test]
    fn every_kernel_gives_the_same_products_near_those_of_floats() {
        let mut rng = fastrand::Rng::with_seed(0);
        for [count, inputs, outputs] in [[1, 64, 5], [37, 1536, 70], [200, 100, 33], [13, 384, 192], [6, 128, 64]] {
            let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| rng.f32() - 0.3));
            let [tokens, weights, biases] = [count * inputs, outputs * inputs, outputs].map(&mut draw);
            let results = by_each_kernel(&QuantizedWeights::new(&weights, inputs), &biases, &tokens);
            // Rounding is uniform within half a step. For these values that gives a sum this standard deviation.
            let deviation = 0.003 * (inputs as f32).sqrt();
            for at in 0..count * outputs {
                let pairs = tokens[at / outputs * inputs..].iter().zip(&weights[at % outputs * inputs..][..inputs]);
                let plain = pairs.map(|(x, weight)| x * weight).sum::<f32>() + biases[at % outputs];
                let found = results.each_ref().map(|outputs| outputs[at]);
                assert!((found[0] - plain).abs() < 4.5 * deviation, "{found:?} and {plain}");
                assert!(found.iter().all(|other| (other - found[0]).abs() < 1e-4), "{found:?}");
            }
        }
    }

    #[test]
    fn tokens_that_match_the_weights_overflow_no_sum() {
        let mut rng = fastrand::Rng::with_seed(0);
        let [inputs, outputs] = [3 * RUN, OUTPUT_MULTIPLE];
        let mut values = Vec::from_iter((0..outputs * inputs).map(|_| rng.i8(-63..=63)));
        values[..inputs].fill(63);
        values[inputs..2 * inputs].fill(-63);
        let mut tokens = Vec::from_iter(values[..5 * inputs].iter().map(|&weight| f32::from(weight) / 63.0));
        tokens.extend((0..8 * inputs).map(|at| if at % 100 == 0 { 9.0 } else { rng.f32() - 0.5 }));
        tokens.extend(vec![0.0; inputs]);

        let weights = QuantizedWeights { values, scales: vec![0.5; outputs] };
        let norm = |values: &[f32]| values.iter().map(|value| value * value).sum::<f32>().sqrt();
        for result in by_each_kernel(&weights, &vec![3.0; outputs], &tokens) {
            for (token, found) in tokens.chunks(inputs).zip(result.chunks(outputs)) {
                for (row, &found) in weights.values.chunks(inputs).zip(found) {
                    let row = Vec::from_iter(row.iter().map(|&weight| 0.5 * f32::from(weight)));
                    let plain = 3.0 + token.iter().zip(&row).map(|(x, weight)| x * weight).sum::<f32>();
                    assert!((found - plain).abs() <= 0.05 * norm(token) * norm(&row), "{found} and {plain}");
                }
            }
        }
    }
}
