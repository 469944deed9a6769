//! DINOv2 with the weights of its linear layers in bytes, as a model carries and runs it.
//!
//! Its file is the published one, in which each such `NAME.weight` has become `I8`, with `NAME.scales` beside it.

use super::builder::{Builder, Built};
use super::byte_parts::{LayerParts, Linear, Parts};
use super::embeddings::Embeddings;
use polycone_learn::kernels;
use polycone_vision::features::transformer::{ByteLinear, ByteWeights, Layer, Norm, Workspace};
use polycone_vision::features::{CellGrid, unit_length};
use polycone_vision::image::View;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// What a model asks of its network: [`Layers::layers`] or [`Layers::textures`].
///
/// [`Layers::layers`]: polycone_vision::features::Layers::layers
/// [`Layers::textures`]: polycone_vision::features::Layers::textures
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Layers,
    Textures,
    /// The one layer that templates scan.
    Cells,
}

impl Wanted {
    /// Which of so many layers that takes, from 1. The last says what a thing is, and the one at two thirds of the
    /// depth knows better where its parts are. Those before that see surfaces, except the first, which see pixels.
    pub fn depths(self, layers: usize) -> Vec<usize> {
        let two_thirds = (layers * 2 / 3).max(1);
        match self {
            Wanted::Layers => (1..=layers).filter(|&depth| depth == two_thirds || depth == layers).collect(),
            Wanted::Cells => vec![layers],
            Wanted::Textures => ((layers / 4).max(1)..=two_thirds).collect(),
        }
    }
}

/// The file with its linear layers rounded to bytes.
pub fn round_weights(bytes: &[u8]) -> Built<Vec<u8>> {
    let builder = Builder::new(bytes)?;
    let mut tensors = Vec::new();
    for (name, tensor) in SafeTensors::deserialize(bytes).map_err(|cause| cause.to_string())?.iter() {
        let shape = tensor.shape().to_vec();
        match name.strip_suffix(".weight").filter(|_| name.starts_with("encoder.") && shape.len() == 2) {
            Some(layer) => {
                let ([outputs, inputs], weights) = builder.tensor(name)?;
                let ByteWeights { steps, scales } = ByteWeights::round(&weights, inputs);
                let scales = scales.iter().flat_map(|scale| scale.to_le_bytes()).collect();
                tensors.push((name.to_string(), Dtype::I8, shape, bytemuck::cast_slice(&steps).to_vec()));
                tensors.push((format!("{layer}.scales"), Dtype::F32, vec![outputs], scales));
            }
            None => tensors.push((name.to_string(), tensor.dtype(), shape, tensor.data().to_vec())),
        }
    }
    let views =
        tensors.iter().map(|(name, dtype, shape, data)| Ok((name, TensorView::new(*dtype, shape.clone(), data)?)));
    let file = views.collect::<Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None));
    file.map_err(|cause| cause.to_string())
}

pub struct ByteDinov2 {
    pub embeddings: Embeddings,
    layers: Vec<Layer>,
    final_norm: Norm,
}

fn ready_to_run(parts: LayerParts) -> Built<Layer> {
    let ready = |Linear { weights, biases, inputs }| {
        ByteLinear::new(weights, biases, inputs).ok_or("a linear layer does not fit the others")
    };
    Ok(Layer {
        attention_norm: parts.attention_norm,
        query: ready(parts.query)?,
        key: ready(parts.key)?,
        value: ready(parts.value)?,
        attention_output: ready(parts.attention_output)?,
        perceptron_norm: parts.perceptron_norm,
        widen: ready(parts.widen)?,
        narrow: ready(parts.narrow)?,
    })
}

impl ByteDinov2 {
    /// From what [`round_weights`] gave.
    pub fn new(bytes: &[u8]) -> Built<Self> {
        let (embeddings, parts) = Parts::open(bytes)?;
        let layers = parts.layer_names.iter().map(|name| ready_to_run(parts.layer(name)?)).collect::<Built<_>>()?;
        Ok(Self { embeddings, layers, final_norm: parts.final_norm()? })
    }

    /// The normalised cells after each of the layers at these `depths`, which rise. No deeper layer is run.
    fn after(&self, image: View<'_>, depths: &[usize]) -> Vec<CellGrid> {
        let size = image.size().map(|side| side / self.embeddings.patch);
        let channels = self.embeddings.width();
        let mut tokens = self.embeddings.tokens(image);
        let mut grids = Vec::new();
        let mut workspace = Workspace::default();
        for (depth, layer) in (1..=depths.last().copied().unwrap_or(0)).zip(&self.layers) {
            layer.apply(&mut tokens, &mut workspace);
            if depths.contains(&depth) {
                let mut values = Vec::new();
                self.final_norm.apply(&tokens[channels..], &mut values);
                grids.push(CellGrid { size, channels, values });
            }
        }
        grids
    }

    /// The normalised class token after the last layer.
    pub fn class_token(&self, image: View<'_>) -> Vec<f32> {
        let mut tokens = self.embeddings.tokens(image);
        let mut workspace = Workspace::default();
        self.layers.iter().for_each(|layer| layer.apply(&mut tokens, &mut workspace));
        let mut token = Vec::new();
        self.final_norm.apply(&tokens[..self.embeddings.width()], &mut token);
        token
    }

    pub fn layers(&self, image: View<'_>) -> Vec<CellGrid> {
        self.after(image, &Wanted::Layers.depths(self.layers.len()))
    }

    /// The mean of some layers' cells, each at unit length.
    pub fn textures(&self, image: View<'_>) -> CellGrid {
        let layers = self.after(image, &Wanted::Textures.depths(self.layers.len()));
        let share = 1.0 / layers.len() as f32;
        let mut mean = CellGrid::zeros(layers[0].size, self.embeddings.width());
        for mut layer in layers {
            layer.values.chunks_mut(layer.channels).for_each(unit_length);
            kernels::add(&layer.values, share, &mut mean.values);
        }
        mean
    }
}
