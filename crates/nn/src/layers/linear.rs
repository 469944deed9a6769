//! Linear layers, and a transformer's MLP of two.

use super::projection::Projection;
use crate::Result;
use crate::checkpoint::{Checkpoint, check_fit};
use crate::kernels::{gelu, vectors};
use crate::value::Value;

/// PyTorch's `Linear`, on each cell.
pub struct Linear(Projection);

impl Linear {
    /// A layer for so many `inputs`, with any number of outputs.
    pub fn load(checkpoint: &Checkpoint, name: &str, inputs: usize) -> Result<Self> {
        let projection = Projection::load(checkpoint, name, 2, true, true)?;
        check_fit(projection.inputs() == inputs, name)?;
        Ok(Self(projection))
    }

    /// In floats, from a row of `weights` for each of the `biases`.
    pub fn new(name: &str, weights: &[f32], biases: Vec<f32>) -> Self {
        Self(Projection::new(name, weights, biases))
    }

    /// The one layer that does what some convolutions of one cell do in turn.
    pub fn load_pointwise(checkpoint: &Checkpoint, names: &[&str], inputs: usize) -> Result<Self> {
        // Each output's weights, and then its bias.
        let rows_of = |name: &str, inputs: usize| {
            let biases = checkpoint.floats(&format!("{name}.bias"), 1)?;
            let weights = checkpoint.shaped(&format!("{name}.weight"), &[biases.len(), inputs, 1, 1])?;
            Ok(Vec::from_iter(weights.chunks(inputs).zip(biases).map(|(row, bias)| [row, &[bias]].concat())))
        };
        let mut rows = rows_of(names[0], inputs)?;
        for name in &names[1..] {
            let composed = |own: &Vec<f32>| {
                let mut sums = [&vec![0.0; inputs], &own[rows.len()..]].concat();
                rows.iter().zip(own).for_each(|(row, &weight)| vectors::add(row, weight, &mut sums));
                sums
            };
            rows = rows_of(name, rows.len())?.iter().map(composed).collect();
        }
        let weights = Vec::from_iter(rows.iter().map(|row| &row[..inputs])).concat();
        Ok(Self::new(names[0], &weights, rows.iter().map(|row| row[inputs]).collect()))
    }

    /// PyTorch's `ConvTranspose2d` with a side and a stride of 2, once [`Value::depth_to_space`] follows it.
    pub fn load_doubling(checkpoint: &Checkpoint, name: &str, [inputs, outputs]: [usize; 2]) -> Result<Self> {
        const QUARTERS: usize = 4;
        let stored = checkpoint.shaped(&format!("{name}.weight"), &[inputs, outputs, 2, 2])?;
        let row = |k: usize| stored[k % outputs * QUARTERS + k / outputs..].iter().step_by(QUARTERS * outputs).copied();
        let biases = checkpoint.vector(&format!("{name}.bias"), outputs)?.repeat(QUARTERS);
        Ok(Self::new(name, &Vec::from_iter((0..biases.len()).flat_map(row)), biases))
    }

    pub fn outputs(&self) -> usize {
        self.0.outputs()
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
            Value::Graph(x) => Value::channels_last(Projection::apply_in_graph([&self.0], x.channels_last())[0]),
        }
    }

    /// What each of some `layers` makes of one input, which a graph then rounds only once.
    pub fn forward_each<'v, const N: usize>(layers: [&Self; N], x: &Value<'v>) -> [Value<'v>; N] {
        match x {
            Value::Native(_) => layers.map(|layer| layer.forward(x)),
            Value::Graph(x) => {
                Projection::apply_in_graph(layers.map(|layer| &layer.0), x.channels_last()).map(Value::channels_last)
            }
        }
    }
}

/// Two linear layers with GELU between them.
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
        let hidden = match self.fc1.forward(x) {
            Value::Native(mut x) if self.fc2.is_int8() => {
                gelu::approximate(&mut x.values);
                Value::Native(x)
            }
            sums => sums.gelu(),
        };
        self.fc2.forward(&hidden)
    }
}
