//! A linear layer whose products are of bytes.

use super::by_token::ByToken;
use super::weights::ByteWeights;
#[cfg(target_arch = "x86_64")]
use super::{by_quad::ByQuad, by_run::ByRun};

enum Products {
    #[cfg(target_arch = "x86_64")]
    Quads(ByQuad),
    #[cfg(target_arch = "x86_64")]
    Runs(ByRun),
    Tokens(ByToken),
}

/// If this processor rounds a token for these `weights` in equal runs, each with a scale of its own, the length in
/// steps of each run's longer lane. One lane has the first two of every four inputs, and the other has the rest.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn run_lengths(weights: &ByteWeights, inputs: usize) -> Option<Vec<f32>> {
    match polycone_learn::simd::level() {
        #[cfg(target_arch = "x86_64")]
        fearless_simd::Level::Avx2(_) if ByRun::takes(inputs, weights.scales.len()) => {
            Some(super::by_run::lengths(&weights.steps, inputs))
        }
        _ => None,
    }
}

/// The layer, ready to run.
pub struct ByteLinear {
    products: Products,
    inputs: usize,
    outputs: usize,
}

impl ByteLinear {
    /// `None` unless the parts fit each other, and take so many `inputs`.
    pub fn new(weights: ByteWeights, biases: Vec<f32>, inputs: usize) -> Option<Self> {
        let outputs = biases.len();
        if weights.steps.is_empty() || weights.scales.len() != outputs || weights.steps.len() != outputs * inputs {
            return None;
        }
        let products = match polycone_learn::simd::level() {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512(avx512) if ByQuad::takes(inputs, outputs) => {
                Products::Quads(ByQuad::new(avx512, weights, biases))
            }
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2(avx2) if ByRun::takes(inputs, outputs) => {
                Products::Runs(ByRun::new(avx2, weights, biases))
            }
            _ => Products::Tokens(ByToken::new(weights, biases, inputs)),
        };
        Some(Self { products, inputs, outputs })
    }

    /// Makes `out` each token's outputs.
    pub fn apply(&self, tokens: &[f32], out: &mut Vec<f32>) {
        out.resize(tokens.len() / self.inputs * self.outputs, 0.0);
        match &self.products {
            #[cfg(target_arch = "x86_64")]
            Products::Quads(products) => products.apply(tokens, out),
            #[cfg(target_arch = "x86_64")]
            Products::Runs(products) => products.apply(tokens, out),
            Products::Tokens(products) => products.apply(tokens, out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_bytes_are_near_those_of_floats() {
        let mut rng = fastrand::Rng::with_seed(0);
        for [tokens, inputs, outputs] in [[1, 64, 5], [37, 1536, 70], [200, 100, 33]] {
            let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| rng.f32() - 0.3));
            let [x, weights, biases] = [tokens * inputs, outputs * inputs, outputs].map(&mut draw);
            let layer = ByteLinear::new(ByteWeights::round(&weights, inputs), biases.clone(), inputs).unwrap();
            let mut out = Vec::new();
            layer.apply(&x, &mut out);
            assert_eq!(out.len(), tokens * outputs);
            for (at, found) in out.into_iter().enumerate() {
                let pairs = x[at / outputs * inputs..].iter().zip(&weights[at % outputs * inputs..][..inputs]);
                let plain = pairs.map(|(x, weight)| x * weight).sum::<f32>() + biases[at % outputs];
                assert!((found - plain).abs() < 0.007 * (inputs as f32).sqrt(), "{found} and {plain}");
            }
        }
    }
}
