//! DINOv2 (Oquab and others, 2024): a vision transformer (Dosovitskiy and others, 2021) with LayerScale.

use super::{Architecture, CropRounding, Entry, Output, Spec};
use crate::Result;
use crate::checkpoint::{Checkpoint, check_fit};
use crate::layers::{Attention, COLOURS, Conv, IMAGENET, LayerNorm, Mlp, PositionEmbedding};
use crate::value::Value;
use std::ops::RangeInclusive;

pub(super) const ENTRY: Entry = Entry {
    description: "DINOv2 as transformers names it",
    marker: "embeddings.cls_token",
    load: |checkpoint| Ok(Box::new(Dinov2::load(checkpoint)?)),
};

const NORM_EPSILON: f32 = 1e-6;
const PATCH_SIDES: RangeInclusive<usize> = 4..=64;
/// Dense prediction takes a layer from each quarter of the depth (Ranftl and others, 2021).
const QUARTERS: usize = 4;

struct Block {
    norm1: LayerNorm,
    attention: Attention,
    norm2: LayerNorm,
    mlp: Mlp,
}

impl Block {
    fn load(checkpoint: &Checkpoint, name: &str, width: usize) -> Result<Self> {
        let [norm1, norm2] = ["norm1", "norm2"].map(|part| format!("{name}.{part}"));
        let parts = ["attention.query", "attention.key", "attention.value", "output.dense"];
        let attention_layers = parts.map(|part| format!("{name}.attention.{part}"));
        let mut attention = Attention::load(checkpoint, attention_layers.clone(), width)?;
        attention.output.scale_by(checkpoint, &format!("{name}.layer_scale1.lambda1"))?;
        checkpoint.note_norm_before(&norm1, &attention_layers[..3]);

        let mlp_layers = ["fc1", "fc2"].map(|part| format!("{name}.mlp.{part}"));
        let mut mlp = Mlp::load(checkpoint, mlp_layers.clone(), width)?;
        mlp.fc2.scale_by(checkpoint, &format!("{name}.layer_scale2.lambda1"))?;
        checkpoint.note_norm_before(&norm2, &mlp_layers[..1]);

        let [norm1, norm2] = [norm1, norm2].map(|norm| LayerNorm::load(checkpoint, &norm, width, NORM_EPSILON));
        Ok(Self { norm1: norm1?, attention, norm2: norm2?, mlp })
    }

    fn forward<'v>(&self, tokens: Value<'v>) -> Value<'v> {
        let attended = self.attention.forward(&self.norm1.forward(&tokens));
        tokens.plus(&attended).plus_per_token(|tokens| self.mlp.forward(&self.norm2.forward(tokens)))
    }
}

struct Dinov2 {
    patch_embeddings: Conv,
    position_embeddings: PositionEmbedding,
    blocks: Vec<Block>,
    layernorm: LayerNorm,
}

impl Dinov2 {
    fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let projection = "embeddings.patch_embeddings.projection";
        let patch_embeddings = Conv::load_patches(checkpoint, projection, COLOURS)?;
        check_fit(PATCH_SIDES.contains(&patch_embeddings.stride()), projection)?;
        let width = patch_embeddings.outputs();
        let embeddings = ["embeddings.cls_token", "embeddings.position_embeddings"];
        let position_embeddings = PositionEmbedding::load(checkpoint, embeddings, width)?;

        let name = |depth: usize| format!("encoder.layer.{depth}");
        let depth = 1 + (1..).take_while(|&depth| checkpoint.has(&format!("{}.norm1.weight", name(depth)))).count();
        let blocks = (0..depth).map(|depth| Block::load(checkpoint, &name(depth), width)).collect::<Result<_>>()?;
        let layernorm = LayerNorm::load(checkpoint, "layernorm", width, NORM_EPSILON)?;
        Ok(Self { patch_embeddings, position_embeddings, blocks, layernorm })
    }

    /// The blocks, counted from 1, whose tokens make an output. The last says what a thing is, and the one at two
    /// thirds of the depth knows better where its parts are. Those before that see surfaces, except the first few.
    fn depths(&self, output: Output) -> Vec<usize> {
        let last = self.blocks.len();
        let two_thirds = (last * 2 / 3).max(1);
        match output {
            Output::Embedding | Output::Cells => vec![last],
            Output::Objects => vec![two_thirds, last],
            Output::Shapes => (1..=QUARTERS).map(|quarter| (last * quarter).div_ceil(QUARTERS)).collect(),
            Output::Textures => ((last / 4).max(1)..=two_thirds).collect(),
            Output::Depths => ((last / 4).max(1)..=last).collect(),
        }
    }
}

impl Architecture for Dinov2 {
    fn spec(&self) -> Spec {
        Spec {
            stride: Some(self.patch_embeddings.stride()),
            resize: [256; 2],
            crop_rounding: CropRounding::Down,
            // Attention takes time quadratic in the cells.
            max_tile: 28,
            deepest_channels: Some(self.patch_embeddings.outputs()),
            is_kept_in_int8: true,
            ..Spec::DEFAULT
        }
    }

    fn forward<'v>(&self, pixels: Value<'v>, output: Output) -> Value<'v> {
        let patches = self.patch_embeddings.forward(&pixels.standardized(IMAGENET));
        let mut tokens = self.position_embeddings.forward(&patches);
        let depths = self.depths(output);
        let mut layers = Vec::new();
        for (depth, block) in (1..=depths[depths.len() - 1]).zip(&self.blocks) {
            tokens = block.forward(tokens);
            if output != Output::Embedding && depths.contains(&depth) {
                layers.push(self.layernorm.forward(&tokens.patch_tokens(&patches)).unit_length());
            }
        }
        match output {
            Output::Embedding => self.layernorm.forward(&tokens.token(0)),
            Output::Cells | Output::Objects | Output::Shapes => Value::concat(&layers),
            Output::Textures => Value::mean(&layers),
            Output::Depths => {
                // The last but one says little that the last does not.
                let (textures, deeper) = layers.split_at(self.depths(Output::Textures).len());
                let groups = [textures, &deeper[..deeper.len().saturating_sub(2)], &layers[layers.len() - 1..]];
                Value::concat(&Vec::from_iter(groups.into_iter().filter(|group| !group.is_empty()).map(Value::mean)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Shapes, check_architecture};

    #[test]
    fn floats_int8_and_the_graph_agree() {
        const WIDTH: usize = 128;
        const HIDDEN: usize = 80;
        let mut shapes = Shapes::default();
        shapes.add("embeddings", &["cls_token"], &[1, 1, WIDTH]);
        shapes.add("embeddings", &["position_embeddings"], &[1, 1 + 4 * 4, WIDTH]);
        shapes.add("embeddings.patch_embeddings.projection", &["weight"], &[WIDTH, 3, 4, 4]);
        shapes.add("embeddings.patch_embeddings.projection", &["bias"], &[WIDTH]);
        shapes.add("layernorm", &["weight", "bias"], &[WIDTH]);
        for name in (0..3).map(|depth| format!("encoder.layer.{depth}")) {
            shapes.add(&name, &["norm1.weight", "norm1.bias", "norm2.weight", "norm2.bias"], &[WIDTH]);
            shapes.add(&name, &["layer_scale1.lambda1", "layer_scale2.lambda1"], &[WIDTH]);
            let attention = ["attention.query", "attention.key", "attention.value", "output.dense"];
            let mut layers = attention.map(|part| (format!("attention.{part}"), [WIDTH, WIDTH])).to_vec();
            layers.extend([("mlp.fc1".into(), [HIDDEN, WIDTH]), ("mlp.fc2".into(), [WIDTH, HIDDEN])]);
            for (layer, shape) in layers {
                shapes.add(&format!("{name}.{layer}"), &["weight"], &shape);
                shapes.add(&format!("{name}.{layer}"), &["bias"], &shape[..1]);
            }
        }
        check_architecture(&shapes);
    }
}
