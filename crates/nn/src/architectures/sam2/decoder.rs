//! SAM's prompt encoder and mask decoder (Kirillov and others, 2023). A few tokens and the image's cells attend to each
//! other, and then each mask's token gives the weights of a linear layer on the upscaled cells.

use crate::checkpoint::{Checkpoint, check_fit};
use crate::layers::{LayerNorm, Linear};
use crate::value::Value;
use crate::{CellGrid, Result};
use std::f32::consts::TAU;

/// The masks for one prompt. The first is for one that leaves no doubt, and the others are for parts and wholes.
const MASKS: usize = 4;
const HEADS: usize = 8;
const LAYERS: usize = 2;
const NORM_EPSILON: f32 = 1e-5;
const UPSCALING_EPSILON: f32 = 1e-6;
/// The tokens start with one for whether there is an object at all, one for the IoUs, and one for each mask.
const IOU_TOKEN: usize = 1;
const FIRST_MASK_TOKEN: usize = 2;

/// What a point of a prompt says.
#[derive(Clone, Copy, Debug)]
pub enum PointKind {
    /// It lies outside the object.
    Outside,
    /// It lies on the object.
    Inside,
    /// It is the first corner of a box round the object.
    TopLeft,
    /// It is the other.
    BottomRight,
}
const POINT_KINDS: usize = PointKind::BottomRight as usize + 1;

struct Attention {
    /// For the queries, the keys and the values.
    inputs: [Linear; 3],
    output: Linear,
}

impl Attention {
    fn load(checkpoint: &Checkpoint, name: &str, width: usize) -> Result<Self> {
        let [query, key, value] =
            ["q", "k", "v"].map(|part| Linear::load(checkpoint, &format!("{name}.{part}_proj"), width));
        let query = query?;
        let inner = query.outputs();
        check_fit(inner.is_multiple_of(HEADS), name)?;
        let output = Linear::load(checkpoint, &format!("{name}.o_proj"), inner)?.expecting(width)?;
        Ok(Self { inputs: [query, key?.expecting(inner)?, value?.expecting(inner)?], output })
    }

    fn forward<'v>(&self, inputs: [&Value<'v>; 3]) -> Value<'v> {
        let [queries, keys, values] = [0, 1, 2].map(|k| self.inputs[k].forward(inputs[k]));
        self.output.forward(&queries.attending([&keys, &values], [HEADS, self.inputs[0].outputs() / HEADS], false))
    }
}

/// Linear layers with ReLU between them.
struct Perceptron(Vec<Linear>);

impl Perceptron {
    fn load(checkpoint: &Checkpoint, name: &str, parts: &[&str], [inputs, outputs]: [usize; 2]) -> Result<Self> {
        let mut layers = Vec::new();
        let mut width = inputs;
        for part in parts {
            let layer = Linear::load(checkpoint, &format!("{name}.{part}"), width)?;
            width = layer.outputs();
            layers.push(layer);
        }
        check_fit(width == outputs, name)?;
        Ok(Self(layers))
    }

    fn forward<'v>(&self, x: &Value<'v>) -> Value<'v> {
        self.0[1..].iter().fold(self.0[0].forward(x), |hidden, layer| layer.forward(&hidden.relu()))
    }
}

/// Tokens or cells, and the encodings of their positions, which are added to them as queries and as keys.
struct Placed<'v> {
    values: Value<'v>,
    positions: Value<'v>,
}

impl<'v> Placed<'v> {
    fn with_positions(&self) -> Value<'v> {
        self.values.clone().plus(&self.positions)
    }

    /// Its values after attending to the `others`.
    fn attending(&self, others: &Self, attention: &Attention, norm: &LayerNorm) -> Value<'v> {
        let attended = attention.forward([&self.with_positions(), &others.with_positions(), &others.values]);
        norm.forward(&attended.plus(&self.values))
    }
}

struct TwoWayLayer {
    among_tokens: Attention,
    to_cells: Attention,
    mlp: Perceptron,
    to_tokens: Attention,
    /// One after each of those.
    norms: [LayerNorm; 4],
}

impl TwoWayLayer {
    fn load(checkpoint: &Checkpoint, name: &str, width: usize) -> Result<Self> {
        let attention = |part: &str| Attention::load(checkpoint, &format!("{name}.{part}"), width);
        let norm =
            |number: usize| LayerNorm::load(checkpoint, &format!("{name}.layer_norm{number}"), width, NORM_EPSILON);
        Ok(Self {
            among_tokens: attention("self_attn")?,
            to_cells: attention("cross_attn_token_to_image")?,
            mlp: Perceptron::load(checkpoint, &format!("{name}.mlp"), &["proj_in", "proj_out"], [width; 2])?,
            to_tokens: attention("cross_attn_image_to_token")?,
            norms: [norm(1)?, norm(2)?, norm(3)?, norm(4)?],
        })
    }

    fn forward<'v>(&self, tokens: &mut Placed<'v>, cells: &mut Placed<'v>, is_first: bool) {
        tokens.values = if is_first {
            self.norms[0].forward(&self.among_tokens.forward([&tokens.values; 3]))
        } else {
            tokens.attending(tokens, &self.among_tokens, &self.norms[0])
        };
        tokens.values = tokens.attending(cells, &self.to_cells, &self.norms[1]);
        tokens.values = self.norms[2].forward(&self.mlp.forward(&tokens.values).plus(&tokens.values));
        cells.values = cells.attending(tokens, &self.to_tokens, &self.norms[3]);
    }
}

pub struct Decoder {
    /// From a point to the angles of its Fourier features (Tancik and others, 2020).
    angles: Linear,
    /// A row for each [`PointKind`].
    kinds: Vec<f32>,
    first_tokens: Vec<f32>,
    last_token: Vec<f32>,
    layers: Vec<TwoWayLayer>,
    last_attention: Attention,
    last_norm: LayerNorm,
    upscaling: [Linear; 2],
    upscaling_norm: LayerNorm,
    hypernetworks: Vec<Perceptron>,
    iou_head: Perceptron,
}

/// From points whose coordinates run from 0 to 1. The `frequencies` are for those that run from −1 to 1.
fn angles(name: &str, frequencies: &[f32]) -> Linear {
    let (across, down) = frequencies.split_at(frequencies.len() / 2);
    let pairs = across.iter().zip(down);
    let weights = Vec::from_iter(pairs.clone().flat_map(|(x, y)| [2.0 * TAU * x, 2.0 * TAU * y]));
    Linear::new(name, &weights, pairs.map(|(x, y)| -TAU * (x + y)).collect())
}

impl Decoder {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let own = |part: &str| format!("mask_decoder.{part}");
        let width = checkpoint.floats(&own("iou_token.weight"), 2)?.len();
        check_fit(width.is_multiple_of(8), &own("iou_token"))?;
        let rows = |name: &str, count: usize| checkpoint.shaped(&format!("{name}.weight"), &[count, width]);
        let head = |name: &str, outputs| {
            Perceptron::load(checkpoint, &own(name), &["proj_in", "layers.0", "proj_out"], [width, outputs])
        };
        let upscaling = |name: &str, channels| Linear::load_doubling(checkpoint, &own(name), channels);
        let layer = |depth| TwoWayLayer::load(checkpoint, &own(&format!("transformer.layers.{depth}")), width);
        let hypernetwork = |mask| head(&format!("output_hypernetworks_mlps.{mask}"), width / 8);
        let frequencies = "prompt_encoder.shared_embedding.positional_embedding";
        let first_tokens =
            [rows(&own("obj_score_token"), 1)?, rows(&own("iou_token"), 1)?, rows(&own("mask_tokens"), MASKS)?];
        Ok(Self {
            angles: angles(frequencies, &checkpoint.shaped(frequencies, &[2, width / 2])?),
            kinds: rows("prompt_encoder.point_embed", POINT_KINDS)?,
            first_tokens: first_tokens.concat(),
            last_token: rows("prompt_encoder.not_a_point_embed", 1)?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            last_attention: Attention::load(checkpoint, &own("transformer.final_attn_token_to_image"), width)?,
            last_norm: LayerNorm::load(checkpoint, &own("transformer.layer_norm_final_attn"), width, NORM_EPSILON)?,
            upscaling: [
                upscaling("upscale_conv1", [width, width / 4])?,
                upscaling("upscale_conv2", [width / 4, width / 8])?,
            ],
            upscaling_norm: LayerNorm::load(checkpoint, &own("upscale_layer_norm"), width / 4, UPSCALING_EPSILON)?,
            hypernetworks: (0..MASKS).map(hypernetwork).collect::<Result<_>>()?,
            iou_head: head("iou_prediction_head", MASKS)?,
        })
    }

    /// The channels of each grid of an embedding.
    pub fn widths(&self) -> [usize; 3] {
        let width = self.last_token.len();
        [width, width / 4, width / 8]
    }

    /// The encodings of `points`, which are shares of the image's sides.
    pub fn positions<'v>(&self, points: &Value<'v>) -> Value<'v> {
        self.angles.forward(points).sines_and_cosines()
    }

    fn tokens<'v>(&self, points: &Value<'v>, kinds: &[PointKind]) -> Value<'v> {
        let [width, ..] = self.widths();
        let constant = |values: &[f32]| {
            points.constant(CellGrid { size: [values.len() / width, 1], channels: width, values: values.to_vec() })
        };
        let of_kinds = Vec::from_iter(kinds.iter().map(|&kind| &self.kinds[kind as usize * width..][..width])).concat();
        let prompt = self.positions(points).plus(&constant(&of_kinds));
        Value::in_a_row(&[constant(&self.first_tokens), prompt, constant(&self.last_token)])
    }

    /// The tokens of a prompt and the embedding's `coarse` cells, once they have attended to each other.
    pub fn attend<'v>(
        &self,
        coarse: Value<'v>,
        positions: Value<'v>,
        points: &Value<'v>,
        kinds: &[PointKind],
    ) -> [Value<'v>; 2] {
        let prompt = self.tokens(points, kinds);
        let mut tokens = Placed { values: prompt.clone(), positions: prompt };
        let mut cells = Placed { values: coarse, positions };
        for (depth, layer) in self.layers.iter().enumerate() {
            layer.forward(&mut tokens, &mut cells, depth == 0);
        }
        [tokens.attending(&cells, &self.last_attention, &self.last_norm), cells.values]
    }

    /// From those `tokens`, and any part of those cells and of the finer grids: each mask's logits on the finest, and
    /// the logits of the IoUs that it expects of them.
    pub fn masks<'v>(&self, tokens: &Value<'v>, [cells, middle, fine]: [Value<'v>; 3]) -> [Value<'v>; 2] {
        let doubled = self.upscaling[0].forward(&cells).depth_to_space().plus(&middle);
        let doubled = self.upscaling_norm.forward(&doubled).gelu();
        let upscaled = self.upscaling[1].forward(&doubled).depth_to_space().plus(&fine).gelu();
        let weights_of = |(mask, head): (usize, &Perceptron)| head.forward(&tokens.token(FIRST_MASK_TOKEN + mask));
        let weights = Value::in_a_row(&Vec::from_iter(self.hypernetworks.iter().enumerate().map(weights_of)));
        [upscaled.products_with(&weights), self.iou_head.forward(&tokens.token(IOU_TOKEN))]
    }
}
