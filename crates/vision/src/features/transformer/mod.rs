//! A vision transformer's layers, with their weights in bytes. That makes them a quarter of the size, and two to three
//! times as fast.
//!
//! Tokens are rows of floats, one after another.
//!
//! A difference in a float's last bit changes a byte somewhere, and within a few layers it changes most of them. So
//! that an exported graph can come to the same bytes, no result depends on the order of a sum, and whatever fuses a
//! product with a sum can be had as a table. See [`recipe`].

mod attention;
#[cfg(target_arch = "x86_64")]
mod by_quad;
#[cfg(target_arch = "x86_64")]
mod by_run;
mod by_token;
mod byte_rows;
mod float_attention;
mod integer_attention;
mod linear;
mod pointwise;
mod weights;

pub use linear::ByteLinear;
pub use pointwise::Norm;
pub use weights::ByteWeights;

use polycone_learn::kernels;

/// What it takes to work out a layer elsewhere, to the last bit.
pub mod recipe {
    pub use super::integer_attention::{FULL, LARGEST_KEY, STEPS_PER_UNIT, weight_table};
    pub use super::linear::run_lengths;
    pub use super::pointwise::{GELU_REACH, GELU_STEPS, NORM_EPSILON, gelu_table};
}

/// Every size of DINOv2 has attention heads of this many channels.
pub const HEAD_WIDTH: usize = 64;
/// Tokens go through the two wide layers this many at a time, which keeps what lies between them in the cache.
const TOKENS_TOGETHER: usize = 108;

/// Room for what a layer works out on the way, which the next one uses again.
#[derive(Default)]
pub struct Workspace {
    narrow: [Vec<f32>; 4],
    /// For the perceptron, whose tokens are fewer.
    some: Vec<f32>,
    wide: Vec<f32>,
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
    pub fn apply(&self, tokens: &mut [f32], workspace: &mut Workspace) {
        let Workspace { narrow: [input, queries, keys, values], some, wide } = workspace;
        let width = self.attention_norm.gains.len();
        self.attention_norm.apply(tokens, input);
        self.query.apply(input, queries);
        self.key.apply(input, keys);
        self.value.apply(input, values);
        attention::attend([queries, keys, values], width, input);
        self.attention_output.apply(input, values);
        kernels::add(values, 1.0, tokens);

        for tokens in tokens.chunks_mut(TOKENS_TOGETHER * width) {
            self.perceptron_norm.apply(tokens, some);
            self.widen.apply(some, wide);
            pointwise::gelu(wide);
            self.narrow.apply(wide, some);
            kernels::add(some, 1.0, tokens);
        }
    }
}
