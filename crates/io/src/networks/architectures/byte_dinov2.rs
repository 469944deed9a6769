//! DINOv2 with the weights of its linear layers in bytes, as a model carries and runs it.
//!
//! Its file is the published one, in which each such `NAME.weight` has become `I8`, with `NAME.scales` beside it.

use super::builder::{Builder, Built};
use super::pixels::normalised_planes;
use super::positions::Positions;
use polycone_learn::kernels;
use polycone_vision::features::transformer::{ByteLinear, ByteWeights, HEAD_WIDTH, Layer, Norm, Workspace};
use polycone_vision::features::{CellGrid, unit_length};
use polycone_vision::image::View;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const PATCHES: &str = "embeddings.patch_embeddings.projection";
const PATCH_SIDES: std::ops::RangeInclusive<usize> = 4..=64;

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
    pub patch: usize,
    /// For each value of a patch, its weight in each channel.
    patch_weights: Vec<f32>,
    patch_biases: Vec<f32>,
    class_token: Vec<f32>,
    positions: Positions,
    layers: Vec<Layer>,
    final_norm: Norm,
}

/// Reads the parts of a network whose tokens have `width` channels.
struct Parts<'a> {
    builder: Builder<'a>,
    width: usize,
}

impl Parts<'_> {
    fn vector(&self, name: &str, length: usize) -> Built<Vec<f32>> {
        let (_, values) = self.builder.tensor::<1>(name)?;
        if values.len() == length { Ok(values) } else { Err(format!("the tensor {name} does not fit the others")) }
    }

    fn norm(&self, name: &str) -> Built<Norm> {
        let gains = self.vector(&format!("{name}.weight"), self.width)?;
        Ok(Norm { gains, biases: self.vector(&format!("{name}.bias"), self.width)? })
    }

    /// With the factors that are called `rescaled`, if any, folded in.
    fn linear(&self, name: &str, [inputs, outputs]: [usize; 2], rescaled: Option<&str>) -> Built<ByteLinear> {
        let steps = self.builder.signed_bytes(&format!("{name}.weight"))?;
        let mut scales = self.vector(&format!("{name}.scales"), outputs)?;
        let mut biases = self.vector(&format!("{name}.bias"), outputs)?;
        if let Some(factors) = rescaled {
            for ((scale, bias), factor) in scales.iter_mut().zip(&mut biases).zip(self.vector(factors, outputs)?) {
                *scale *= factor;
                *bias *= factor;
            }
        }
        ByteLinear::new(ByteWeights { steps, scales }, biases, inputs).ok_or(format!("{name} does not fit the others"))
    }

    fn layer(&self, name: &str) -> Built<Layer> {
        let square = [self.width; 2];
        let attention = |part: &str| self.linear(&format!("{name}.attention.attention.{part}"), square, None);
        let [first_factors, second_factors] = [1, 2].map(|k| format!("{name}.layer_scale{k}.lambda1"));
        let ([hidden], _) = self.builder.tensor(&format!("{name}.mlp.fc1.bias"))?;
        Ok(Layer {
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

impl ByteDinov2 {
    /// From what [`round_weights`] gave.
    pub fn new(bytes: &[u8]) -> Built<Self> {
        let builder = Builder::new(bytes)?;
        let ([width, colours, patch, patch_down], weights) = builder.tensor(&format!("{PATCHES}.weight"))?;
        let (_, table) = builder.tensor::<3>("embeddings.position_embeddings")?;
        let (_, class_token) = builder.tensor::<3>("embeddings.cls_token")?;
        let takes_squares = colours == 3 && patch == patch_down && PATCH_SIDES.contains(&patch);
        let is_whole = takes_squares && width.is_multiple_of(HEAD_WIDTH) && class_token.len() == width;
        let positions =
            Positions::new(table, width).filter(|_| is_whole).ok_or("its embeddings do not fit each other")?;

        let inputs = weights.len() / width;
        let parts = Parts { builder, width };
        let layers: Vec<Layer> =
            parts.builder.layer_names().iter().map(|name| parts.layer(name)).collect::<Built<_>>()?;
        if layers.is_empty() {
            return Err("it has no layers".into());
        }
        Ok(Self {
            patch,
            patch_weights: (0..weights.len()).map(|at| weights[at % width * inputs + at / width]).collect(),
            patch_biases: parts.vector(&format!("{PATCHES}.bias"), width)?,
            class_token,
            positions,
            layers,
            final_norm: parts.norm("layernorm")?,
        })
    }

    /// The class token and then each patch's, before the first layer.
    fn embed(&self, image: View<'_>, [cols, rows]: [usize; 2]) -> Vec<f32> {
        let planes = normalised_planes(image);
        let [image_width, image_height] = image.size();
        let mut patches = Vec::with_capacity(planes.len());
        for cell in 0..cols * rows {
            let corner = (cell / cols * image_width + cell % cols) * self.patch;
            for plane in planes.chunks(image_width * image_height) {
                for line in plane[corner..].chunks(image_width).take(self.patch) {
                    patches.extend_from_slice(&line[..self.patch]);
                }
            }
        }

        let width = self.positions.width;
        let mut tokens = self.class_token.clone();
        tokens.resize((1 + cols * rows) * width, 0.0);
        kernels::multiply(&patches, &self.patch_weights, self.patch_weights.len() / width, &mut tokens[width..]);
        tokens[width..].chunks_mut(width).for_each(|token| kernels::add(&self.patch_biases, 1.0, token));
        kernels::add(&self.positions.resized([cols, rows]), 1.0, &mut tokens);
        tokens
    }

    /// The normalised cells after each of the layers at these `depths`, which rise. No deeper layer is run.
    fn after(&self, image: View<'_>, depths: &[usize]) -> Vec<CellGrid> {
        let size = image.size().map(|side| side / self.patch);
        let channels = self.positions.width;
        let mut tokens = self.embed(image, size);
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

    pub fn layers(&self, image: View<'_>) -> Vec<CellGrid> {
        self.after(image, &Wanted::Layers.depths(self.layers.len()))
    }

    /// The mean of some layers' cells, each at unit length.
    pub fn textures(&self, image: View<'_>) -> CellGrid {
        let layers = self.after(image, &Wanted::Textures.depths(self.layers.len()));
        let share = 1.0 / layers.len() as f32;
        let mut mean = CellGrid::zeros(layers[0].size, self.positions.width);
        for mut layer in layers {
            layer.values.chunks_mut(layer.channels).for_each(unit_length);
            kernels::add(&layer.values, share, &mut mean.values);
        }
        mean
    }
}
