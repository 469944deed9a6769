//! Linear layers, and a transformer's MLP of two.

use super::projection::Projection;
use crate::Result;
use crate::checkpoint::{Checkpoint, check_fit};
use crate::kernels::gelu;
use crate::value::Value;
use std::f32::consts::SQRT_2;

/// PyTorch's `Linear`, on each cell.
pub struct Linear(Projection);

impl Linear {
    /// A layer for so many `inputs`, with any number of outputs.
    pub fn load(checkpoint: &Checkpoint, name: &str, inputs: usize) -> Result<Self> {
        let projection = Projection::load(checkpoint, name, 2, true, true)?;
        check_fit(projection.inputs() == inputs, name)?;
        Ok(Self(projection))
    }

    /// The same layer, if it has so many outputs.
    pub fn expecting(self, outputs: usize) -> Result<Self> {
        check_fit(self.0.outputs() == outputs, &self.0.name)?;
        Ok(self)
    }

    /// Folds in the vector of this name as a factor for each output: LayerScale (Touvron and others, 2021).
    pub fn scale_by(&mut self, checkpoint: &Checkpoint, name: &str) -> Result<()> {
        for (output, factor) in checkpoint.vector(name, self.0.outputs())?.into_iter().enumerate() {
            self.0.fold(output, factor, 0.0);
        }
        Ok(())
    }

    pub fn is_int8(&self) -> bool {
        self.0.is_int8()
    }

    pub fn forward<'v>(&self, x: &Value<'v>) -> Value<'v> {
        match x {
            Value::Native(x) => {
                let mut y = x.with_channels(self.0.outputs());
                self.0.apply(&x.values, &mut y.values);
                Value::Native(y)
            }
            Value::Graph(x) => {
                let x = x.channels_last();
                x.graph.in_scope(&self.0.name, || {
                    let [weights, biases] = self.0.constants(x.graph);
                    Value::channels_last(x.matmul(weights.flipped()) + biases)
                })
            }
        }
    }
}

/// Two linear layers with GELU (Hendrycks and Gimpel, 2016) between them.
pub struct Mlp {
    fc1: Linear,
    pub fc2: Linear,
}

impl Mlp {
    /// `names` are those of the two layers, for tokens of `width` channels.
    pub fn load(checkpoint: &Checkpoint, names: [String; 2], width: usize) -> Result<Self> {
        let fc1 = Linear::load(checkpoint, &names[0], width)?;
        let fc2 = Linear::load(checkpoint, &names[1], fc1.0.outputs())?.expecting(width)?;
        Ok(Self { fc1, fc2 })
    }

    pub fn forward<'v>(&self, x: &Value<'v>) -> Value<'v> {
        let mut hidden = self.fc1.forward(x);
        match &mut hidden {
            Value::Native(x) if self.fc2.is_int8() => gelu::approximate(&mut x.values),
            Value::Native(x) => gelu::exact(&mut x.values),
            Value::Graph(x) => *x = x.map(|x| x * ((x / SQRT_2).erf() + 1.0) * 0.5),
        }
        self.fc2.forward(&hidden)
    }
}
