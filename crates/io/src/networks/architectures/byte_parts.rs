//! Reading the file of a DINOv2 whose linear layers are in bytes.

use super::builder::{Builder, Built};
use super::embeddings::Embeddings;
use polycone_vision::features::transformer::{ByteWeights, Norm};

pub struct Linear {
    pub weights: ByteWeights,
    pub biases: Vec<f32>,
    pub inputs: usize,
}

/// The weights of a [`Layer`](polycone_vision::features::transformer::Layer).
pub struct LayerParts {
    pub attention_norm: Norm,
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub attention_output: Linear,
    pub perceptron_norm: Norm,
    pub widen: Linear,
    pub narrow: Linear,
}

/// Reads the parts of a network whose tokens have `width` channels.
pub struct Parts<'a> {
    builder: Builder<'a>,
    width: usize,
    /// There is at least one.
    pub layer_names: Vec<String>,
}

impl<'a> Parts<'a> {
    /// The embeddings, and a reader of the rest.
    pub fn open(bytes: &'a [u8]) -> Built<(Embeddings, Self)> {
        let builder = Builder::new(bytes)?;
        let embeddings = Embeddings::read(&builder)?;
        let layer_names = builder.layer_names();
        if layer_names.is_empty() {
            return Err("it has no layers".into());
        }
        let parts = Self { builder, width: embeddings.width(), layer_names };
        Ok((embeddings, parts))
    }

    fn vector(&self, name: &str, length: usize) -> Built<Vec<f32>> {
        let (_, values) = self.builder.tensor::<1>(name)?;
        if values.len() == length { Ok(values) } else { Err(format!("the tensor {name} does not fit the others")) }
    }

    fn norm(&self, name: &str) -> Built<Norm> {
        let gains = self.vector(&format!("{name}.weight"), self.width)?;
        Ok(Norm { gains, biases: self.vector(&format!("{name}.bias"), self.width)? })
    }

    pub fn final_norm(&self) -> Built<Norm> {
        self.norm("layernorm")
    }

    /// With the factors that are called `rescaled`, if any, folded in.
    fn linear(&self, name: &str, [inputs, outputs]: [usize; 2], rescaled: Option<&str>) -> Built<Linear> {
        let steps = self.builder.signed_bytes(&format!("{name}.weight"))?;
        if steps.len() != inputs * outputs {
            return Err(format!("{name} does not fit the others"));
        }
        let mut scales = self.vector(&format!("{name}.scales"), outputs)?;
        let mut biases = self.vector(&format!("{name}.bias"), outputs)?;
        if let Some(factors) = rescaled {
            for ((scale, bias), factor) in scales.iter_mut().zip(&mut biases).zip(self.vector(factors, outputs)?) {
                *scale *= factor;
                *bias *= factor;
            }
        }
        Ok(Linear { weights: ByteWeights { steps, scales }, biases, inputs })
    }

    pub fn layer(&self, name: &str) -> Built<LayerParts> {
        let square = [self.width; 2];
        let attention = |part: &str| self.linear(&format!("{name}.attention.attention.{part}"), square, None);
        let [first_factors, second_factors] = [1, 2].map(|k| format!("{name}.layer_scale{k}.lambda1"));
        let ([hidden], _) = self.builder.tensor(&format!("{name}.mlp.fc1.bias"))?;
        Ok(LayerParts {
            attention_norm: self.norm(&format!("{name}.norm1"))?,
            query: attention("query")?,
            key: attention("key")?,
            value: attention("value")?,
            attention_output: self.linear(&format!("{name}.attention.output.dense"), square, Some(&first_factors))?,
            perceptron_norm: self.norm(&format!("{name}.norm2"))?,
            widen: self.linear(&format!("{name}.mlp.fc1"), [self.width, hidden], None)?,
            narrow: self.linear(&format!("{name}.mlp.fc2"), [hidden, self.width], Some(&second_factors))?,
        })
    }
}
