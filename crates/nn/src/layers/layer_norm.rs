//! Layer normalisation (Ba and others, 2016).

use crate::Result;
use crate::checkpoint::Checkpoint;
use crate::kernels::vectors::layer_norm;
use crate::onnx::Attribute;
use crate::value::Value;

/// PyTorch's `LayerNorm`, over each cell's channels.
pub struct LayerNorm {
    name: String,
    gains: Vec<f32>,
    biases: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    /// `epsilon` is added to each variance.
    pub fn load(checkpoint: &Checkpoint, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let gains = checkpoint.vector(&format!("{name}.weight"), width)?;
        let biases = checkpoint.vector(&format!("{name}.bias"), width)?;
        Ok(Self { name: name.into(), gains, biases, epsilon })
    }

    pub fn forward<'v>(&self, x: &Value<'v>) -> Value<'v> {
        match x {
            Value::Native(x) => {
                let mut y = x.with_channels(x.channels);
                layer_norm(&x.values, &self.gains, &self.biases, self.epsilon, &mut y.values);
                Value::Native(y)
            }
            Value::Graph(x) => {
                let x = x.channels_last();
                x.graph.in_scope(&self.name, || {
                    let constants = [x.graph.list(&self.gains), x.graph.list(&self.biases)];
                    let epsilon = ("epsilon", Attribute::Float(self.epsilon));
                    Value::channels_last(x.apply("LayerNormalization", &constants, &[epsilon]))
                })
            }
        }
    }
}
