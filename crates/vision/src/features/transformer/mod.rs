//! A vision transformer's layers, with their weights in bytes. That makes them a quarter of the size, and about twice
//! as fast.
//!
//! Tokens are rows of floats, one after another.

mod attention;
mod linear;

pub use linear::{ByteLinear, ByteWeights};

use linear::ByteRows;
use polycone_learn::kernels;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

/// Every size of DINOv2 has attention heads of this many channels.
pub const HEAD_WIDTH: usize = 64;
/// In its layer normalisation.
const EPSILON: f32 = 1e-6;
/// Tokens go through the two wide layers this many at a time, which keeps what lies between them in the cache.
const TOKENS_TOGETHER: usize = 192;

/// Layer normalisation.
pub struct Norm {
    /// Each channel's factor,
    pub gains: Vec<f32>,
    /// and what is added to it.
    pub biases: Vec<f32>,
}

impl Norm {
    /// The normalised tokens.
    pub fn apply(&self, tokens: &[f32]) -> Vec<f32> {
        let width = self.gains.len();
        let ones = vec![1.0; width];
        let mut normalised = tokens.to_vec();
        for token in normalised.chunks_mut(width) {
            let mean = kernels::dot(token, &ones) / width as f32;
            kernels::add(&ones, -mean, token);
            let factor = 1.0 / (kernels::squared_norm(token) / width as f32 + EPSILON).sqrt();
            for ((value, gain), bias) in token.iter_mut().zip(&self.gains).zip(&self.biases) {
                *value = *value * factor * gain + bias;
            }
        }
        normalised
    }
}

/// One layer: attention, and then a perceptron, each added to the tokens.
#[allow(missing_docs, reason = "the parts have their usual names")]
pub struct Layer {
    pub attention_norm: Norm,
    pub query: ByteLinear,
    pub key: ByteLinear,
    pub value: ByteLinear,
    pub attention_output: ByteLinear,
    pub perceptron_norm: Norm,
    pub widen: ByteLinear,
    pub narrow: ByteLinear,
}

impl Layer {
    /// Changes the tokens.
    pub fn apply(&self, tokens: &mut [f32]) {
        let width = self.attention_norm.gains.len();
        let input = ByteRows::new(&self.attention_norm.apply(tokens), width);
        let [queries, keys, values] = [&self.query, &self.key, &self.value].map(|linear| linear.apply(&input));
        let attended = attention::attend(&queries, &keys, &values, width, HEAD_WIDTH);
        kernels::add(&self.attention_output.apply(&ByteRows::new(&attended, width)), 1.0, tokens);

        for tokens in tokens.chunks_mut(TOKENS_TOGETHER * width) {
            let mut hidden = self.widen.apply(&ByteRows::new(&self.perceptron_norm.apply(tokens), width));
            Gelu {}.map_mut(&mut hidden);
            kernels::add(&self.narrow.apply(&ByteRows::new(&hidden, self.widen.outputs())), 1.0, tokens);
        }
    }
}
