//! Multi-head self-attention (Vaswani and others, 2017).

use super::linear::Linear;
use crate::Result;
use crate::checkpoint::{Checkpoint, check_fit};
use crate::kernels::{HEAD_WIDTH, float_attention, int8_attention};
use crate::onnx::Attribute;
use crate::value::Value;

/// Attention among all tokens, in heads of [`HEAD_WIDTH`] channels.
pub struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    pub output: Linear,
    width: usize,
}

impl Attention {
    /// `names` are those of the query, key, value and output layers, for tokens of `width` channels.
    pub fn load(checkpoint: &Checkpoint, names: [String; 4], width: usize) -> Result<Self> {
        check_fit(width.is_multiple_of(HEAD_WIDTH), &names[0])?;
        let [query, key, value, output] = names.map(|name| Linear::load(checkpoint, &name, width)?.expecting(width));
        Ok(Self { query: query?, key: key?, value: value?, output: output?, width })
    }

    pub fn forward<'v>(&self, tokens: &Value<'v>) -> Value<'v> {
        let [queries, keys, values] = Linear::forward_each([&self.query, &self.key, &self.value], tokens);
        let heads = [self.width / HEAD_WIDTH, HEAD_WIDTH];
        self.output.forward(&queries.attending([&keys, &values], heads, self.query.is_int8()))
    }
}

impl Value<'_> {
    /// For each of these queries, the mean of the values by the softmax of its products with the keys. That is done in
    /// so many heads of so many channels, and in int8 if that is wanted and has a kernel.
    pub fn attending(&self, [keys, values]: [&Self; 2], [heads, head_width]: [usize; 2], wants_int8: bool) -> Self {
        let width = heads * head_width;
        match self {
            Self::Native(queries) => {
                let inputs = [self, keys, values].map(|input| &input.array().values[..]);
                let mut attended = queries.with_channels(width);
                // Only x86 has a kernel that multiplies bytes faster than floats.
                if wants_int8 && cfg!(target_arch = "x86_64") && head_width == HEAD_WIDTH {
                    int8_attention::attend(inputs, width, &mut attended.values);
                } else {
                    float_attention::attend(inputs, width, head_width, &mut attended.values);
                }
                Self::Native(attended)
            }
            Self::Graph(queries) => {
                let whole = queries.channels_last();
                // [batch, tokens, heads, channels]
                let shape = [0, -1, heads as i64, head_width as i64];
                let [keys, values] = [keys, values].map(|input| input.symbol().channels_last().reshape(&shape));
                let queries = (whole * (head_width as f32).sqrt().recip()).reshape(&shape);
                let scores = queries.transpose(&[0, 2, 1, 3]).matmul(keys.transpose(&[0, 2, 3, 1]));
                let weights = scores.apply("Softmax", &[], &[("axis", Attribute::Int(-1))]);
                let means = weights.matmul(values.transpose(&[0, 2, 1, 3])).transpose(&[0, 2, 1, 3]);
                Self::channels_last(means.reshape_to(whole.shape()))
            }
        }
    }
}
