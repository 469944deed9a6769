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
        let inputs = [&self.query, &self.key, &self.value].map(|layer| layer.forward(tokens));
        let attended = match tokens {
            Value::Native(tokens) => {
                // Only x86 has a kernel that multiplies bytes faster than floats.
                let is_int8 = self.query.is_int8() && cfg!(target_arch = "x86_64");
                let attend = if is_int8 { int8_attention::attend } else { float_attention::attend };
                let mut attended = tokens.with_channels(tokens.channels);
                attend(inputs.each_ref().map(|input| &input.array().values[..]), tokens.channels, &mut attended.values);
                Value::Native(attended)
            }
            Value::Graph(_) => {
                // [1, tokens, heads, channels]
                let shape = [1, -1, (self.width / HEAD_WIDTH) as i64, HEAD_WIDTH as i64];
                let [queries, keys, values] = inputs.map(|input| input.symbol().channels_last().reshape(&shape));
                let products = queries.transpose(&[0, 2, 1, 3]).matmul(keys.transpose(&[0, 2, 3, 1]));
                let scores = products * (HEAD_WIDTH as f32).sqrt().recip();
                let weights = scores.apply("Softmax", &[], &[("axis", Attribute::Int(-1))]);
                let heads = weights.matmul(values.transpose(&[0, 2, 1, 3])).transpose(&[0, 2, 1, 3]);
                Value::channels_last(heads.reshape(&[1, 1, -1, self.width as i64]))
            }
        };
        self.output.forward(&attended)
    }
}
