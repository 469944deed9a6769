//! SAM 2.1 (Ravi and others, 2025) for single images, which outlines what a box or some points indicate. Its parts are
//! named as transformers names them.

mod decoder;
mod hiera;

pub use decoder::PointKind;

use crate::Result;
use crate::checkpoint::Checkpoint;
use crate::layers::{IMAGENET, Linear};
use crate::value::Value;
use decoder::Decoder;
use hiera::Hiera;

/// The cells of each grid of an embedding, along one cell of the first.
pub const FINENESS: [usize; 3] = [1, 2, 4];

pub struct Sam2 {
    backbone: Hiera,
    /// For each stage of the backbone, a lateral layer of a feature pyramid (Lin and others, 2017). The first two
    /// include the decoder's layer after them.
    neck: [Linear; 4],
    /// What stands for having neither an earlier frame nor a mask as a prompt.
    nothing_given: Vec<f32>,
    pub decoder: Decoder,
}

impl Sam2 {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let backbone = Hiera::load(checkpoint, "vision_encoder.backbone")?;
        let decoder = Decoder::load(checkpoint)?;
        let [width, middle, fine] = decoder.widths();
        let lateral = |stage: usize, after: Option<&str>, outputs: usize| {
            let name = format!("vision_encoder.neck.convs.{}", backbone.widths.len() - 1 - stage);
            let names = Vec::from_iter([name.as_str()].into_iter().chain(after));
            Linear::load_pointwise(checkpoint, &names, backbone.widths[stage])?.expecting(outputs)
        };
        let neck = [
            lateral(0, Some("mask_decoder.conv_s0"), fine)?,
            lateral(1, Some("mask_decoder.conv_s1"), middle)?,
            lateral(2, None, width)?,
            lateral(3, None, width)?,
        ];
        let no_memory = checkpoint.shaped("no_memory_embedding", &[1, 1, width])?;
        let no_mask = checkpoint.shaped("prompt_encoder.no_mask_embed.weight", &[1, width])?;
        let nothing_given = no_memory.iter().zip(no_mask).map(|(memory, mask)| memory + mask).collect();
        Ok(Self { backbone, neck, nothing_given, decoder })
    }

    /// The embedding of `pixels` from 0 to 255, whose sides are multiples of 32. Its first grid has a cell for each 16.
    pub fn encode<'v>(&self, pixels: Value<'v>) -> [Value<'v>; 3] {
        let stages = self.backbone.forward(pixels.standardized(IMAGENET));
        let [fine, middle, coarse, top] = std::array::from_fn(|stage| self.neck[stage].forward(&stages[stage]));
        let doubled = Value::concat(&[(); 4].map(|()| top.clone())).depth_to_space();
        [coarse.plus(&doubled).plus_tiled(&crate::CellGrid::of_cell(self.nothing_given.clone())), middle, fine]
    }
}

#[cfg(test)]
mod tests {
    use crate::segmenter::Segmenter;
    use crate::testing::{Shapes, assert_near, noise};
    use crate::{CellGrid, PointKind};

    const WIDTH: usize = 64;

    fn linear(shapes: &mut Shapes, name: &str, shape: &[usize]) {
        shapes.add(name, &["weight"], shape);
        shapes.add(name, &["bias"], &shape[..1]);
    }

    fn add_encoder(shapes: &mut Shapes) {
        let backbone = "vision_encoder.backbone";
        let mut width = 8;
        linear(shapes, &format!("{backbone}.patch_embed.projection"), &[width, 3, 7, 7]);
        shapes.add(backbone, &["pos_embed"], &[1, width, 7, 7]);
        shapes.add(backbone, &["pos_embed_window"], &[1, width, 8, 8]);
        for block in 0..12 {
            let name = format!("{backbone}.blocks.{block}");
            let inputs = width;
            if [1, 3, 10].contains(&block) {
                width *= 2;
                linear(shapes, &format!("{name}.proj"), &[width, inputs]);
            }
            linear(shapes, &format!("{name}.layer_norm1"), &[inputs]);
            linear(shapes, &format!("{name}.layer_norm2"), &[width]);
            linear(shapes, &format!("{name}.attn.qkv"), &[3 * width, inputs]);
            for layer in ["attn.proj", "mlp.proj_in", "mlp.proj_out"] {
                linear(shapes, &format!("{name}.{layer}"), &[width, width]);
            }
        }
        for level in 0..4 {
            linear(shapes, &format!("vision_encoder.neck.convs.{level}"), &[WIDTH, width >> level, 1, 1]);
        }
    }

    fn add_decoder(shapes: &mut Shapes) {
        let mut add = |name: &str, shape: &[usize]| linear(shapes, &format!("mask_decoder.{name}"), shape);
        let mut attentions = vec!["transformer.final_attn_token_to_image".to_string()];
        for layer in ["transformer.layers.0", "transformer.layers.1"] {
            let parts = ["self_attn", "cross_attn_token_to_image", "cross_attn_image_to_token"];
            attentions.extend(parts.map(|part| format!("{layer}.{part}")));
            (1..=4).for_each(|norm| add(&format!("{layer}.layer_norm{norm}"), &[WIDTH]));
            ["in", "out"].iter().for_each(|end| add(&format!("{layer}.mlp.proj_{end}"), &[WIDTH, WIDTH]));
        }
        for name in attentions {
            ["q", "k", "v"].iter().for_each(|input| add(&format!("{name}.{input}_proj"), &[WIDTH / 2, WIDTH]));
            add(&format!("{name}.o_proj"), &[WIDTH, WIDTH / 2]);
        }
        let heads = (0..4).map(|mask| (format!("output_hypernetworks_mlps.{mask}"), WIDTH / 8));
        for (name, outputs) in heads.chain([("iou_prediction_head".into(), 4)]) {
            ["proj_in", "layers.0"].iter().for_each(|layer| add(&format!("{name}.{layer}"), &[WIDTH, WIDTH]));
            add(&format!("{name}.proj_out"), &[outputs, WIDTH]);
        }
        add("transformer.layer_norm_final_attn", &[WIDTH]);
        add("upscale_layer_norm", &[WIDTH / 4]);
        add("conv_s0", &[WIDTH / 8, WIDTH, 1, 1]);
        add("conv_s1", &[WIDTH / 4, WIDTH, 1, 1]);
        for (name, inputs, outputs) in [("upscale_conv1", WIDTH, WIDTH / 4), ("upscale_conv2", WIDTH / 4, WIDTH / 8)] {
            shapes.add(&format!("mask_decoder.{name}"), &["weight"], &[inputs, outputs, 2, 2]);
            shapes.add(&format!("mask_decoder.{name}"), &["bias"], &[outputs]);
        }
        shapes.add("mask_decoder", &["obj_score_token.weight", "iou_token.weight"], &[1, WIDTH]);
        shapes.add("mask_decoder", &["mask_tokens.weight"], &[4, WIDTH]);
        shapes.add("prompt_encoder", &["no_mask_embed.weight", "not_a_point_embed.weight"], &[1, WIDTH]);
        shapes.add("prompt_encoder", &["point_embed.weight"], &[4, WIDTH]);
        shapes.add("prompt_encoder", &["shared_embedding.positional_embedding"], &[2, WIDTH / 2]);
        shapes.add("", &["no_memory_embedding"], &[1, 1, WIDTH]);
    }

    #[test]
    fn floats_int8_and_the_graph_agree() {
        let mut shapes = Shapes::default();
        add_encoder(&mut shapes);
        add_decoder(&mut shapes);
        let file = shapes.random_file();
        let [floats, int8] =
            [file.clone(), Segmenter::quantized(file).unwrap()].map(|file| Segmenter::new(file).unwrap());
        let pixels = noise([96, 64]);
        let points = CellGrid { size: [2, 1], channels: 2, values: vec![0.3, 0.2, 0.7, 0.6] };
        let (kinds, corners) = ([PointKind::TopLeft, PointKind::BottomRight], [[1, 0], [5, 3]]);
        let logits = |segmenter: &Segmenter| {
            let embedding = segmenter.encode(pixels.clone()).unwrap();
            segmenter.decode(&embedding, corners, points.clone(), &kinds).unwrap().logits
        };
        let expected = logits(&floats);
        assert_eq!((expected.size, expected.channels), ([16, 12], 4));
        assert_near(&logits(&int8), &expected, crate::testing::INT8_TOLERANCE);
        #[cfg(feature = "runtime")]
        {
            let planes = crate::onnx::evaluate(|graph| {
                let embedding = floats.encode_in_graph(graph.grid(&pixels));
                let corners = corners.map(|corner| graph.pair(corner.map(|cells| cells as f64)));
                floats.decode_in_graph(embedding, corners, graph.grid(&points), &kinds).logits
            });
            assert_near(&CellGrid::from_planes(&planes, expected.size), &expected, 1e-4);
        }
        shapes.check_refusals(|file| Segmenter::new(file).is_err());
    }
}
