//! ResNets (He and others, 2016), with basic or bottleneck blocks.

use super::{Architecture, Entry, Output, Spec};
use crate::Result;
use crate::checkpoint::{Checkpoint, check_fit};
use crate::layers::{COLOURS, Conv, IMAGENET, Window};
use crate::value::Value;

pub(super) const ENTRY: Entry = Entry {
    description: "a ResNet as timm and torchvision name it",
    marker: "layer3.0.conv1.weight",
    load: |checkpoint| Ok(Box::new(ResNet::load(checkpoint)?)),
};

const STAGES: usize = 4;

struct Block {
    /// A basic block has two, and a bottleneck three.
    convs: Vec<Conv>,
    downsample: Option<Conv>,
    outputs: usize,
}

impl Block {
    fn load(checkpoint: &Checkpoint, name: &str, inputs: usize, stride: usize) -> Result<Self> {
        let conv = |[conv, norm]: [&str; 2], channels, stride| {
            let names = [format!("{name}.{conv}"), format!("{name}.{norm}")];
            Conv::load_with_batch_norm(checkpoint, [&names[0], &names[1]], channels, stride)
        };
        let depth = if checkpoint.has(&format!("{name}.conv3.weight")) { 3 } else { 2 };
        let mut convs = Vec::new();
        let mut outputs = inputs;
        for k in 1..=depth {
            // The last but one has the stride.
            let layer =
                conv([&format!("conv{k}"), &format!("bn{k}")], outputs, if k + 1 == depth { stride } else { 1 })?;
            outputs = layer.outputs();
            convs.push(layer);
        }

        let has_downsample = checkpoint.has(&format!("{name}.downsample.0.weight"));
        let downsample = has_downsample.then(|| conv(["downsample.0", "downsample.1"], inputs, stride)).transpose()?;
        let shortcut = downsample.as_ref().map_or((inputs, 1), |layer| (layer.outputs(), stride));
        check_fit(shortcut == (outputs, stride), name)?;
        Ok(Self { convs, downsample, outputs })
    }

    fn forward<'v>(&self, x: &Value<'v>) -> Value<'v> {
        let branch = self.convs[1..].iter().fold(self.convs[0].forward(x), |y, conv| conv.forward(&y.relu()));
        let downsampled = self.downsample.as_ref().map(|conv| conv.forward(x));
        branch.plus(downsampled.as_ref().unwrap_or(x)).relu()
    }
}

struct ResNet {
    conv1: Conv,
    /// Each has at least one block.
    stages: Vec<Vec<Block>>,
}

impl ResNet {
    fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let conv1 = Conv::load_with_batch_norm(checkpoint, ["conv1", "bn1"], COLOURS, 2)?;
        let mut channels = conv1.outputs();
        let mut stages = Vec::new();
        for stage in 1..=STAGES {
            let name = |number: usize| format!("layer{stage}.{number}");
            let count =
                1 + (1..).take_while(|&number| checkpoint.has(&format!("{}.conv1.weight", name(number)))).count();
            let mut blocks = Vec::new();
            for number in 0..count {
                let stride = if stage > 1 && number == 0 { 2 } else { 1 };
                blocks.push(Block::load(checkpoint, &name(number), channels, stride)?);
                channels = blocks[number].outputs;
            }
            stages.push(blocks);
        }
        Ok(Self { conv1, stages })
    }

    /// The output of a stage, counted from 1.
    fn stage<'v>(&self, stage: usize, x: &Value<'v>) -> Value<'v> {
        let blocks = &self.stages[stage - 1];
        blocks[1..].iter().fold(blocks[0].forward(x), |x, block| block.forward(&x))
    }
}

impl Architecture for ResNet {
    fn spec(&self) -> Spec {
        // The cells are the third stage's. timm's crop is 0.95 of the resized photo.
        let deepest_channels = self.stages[STAGES - 1].last().map(|block| block.outputs);
        Spec { stride: Some(16), resize: [235; 2], deepest_channels, ..Spec::DEFAULT }
    }

    fn forward<'v>(&self, pixels: Value<'v>, output: Output) -> Value<'v> {
        let stem = Window::centred(3, 2).max_pool(&self.conv1.forward(&pixels.standardized(IMAGENET)).relu());
        let finer = self.stage(2, &self.stage(1, &stem));
        let cells = self.stage(3, &finer);
        let others = match output {
            Output::Embedding => return self.stage(4, &cells).global_average(),
            Output::Cells => vec![],
            Output::Objects | Output::Shapes | Output::Depths => vec![finer, self.stage(4, &cells)],
            Output::Textures => vec![finer],
        };
        let mut layers = Vec::from_iter(others.into_iter().map(|layer| layer.resampled_like(&cells).unit_length()));
        layers.insert(0, cells.unit_length());
        Value::concat(&layers)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Shapes, check_architecture};

    #[test]
    fn floats_int8_and_the_graph_agree() {
        const WIDTH: usize = 20;
        let mut shapes = Shapes::default();
        let mut add = |conv: &str, norm: &str, inputs: usize, side: usize| {
            shapes.add(conv, &["weight"], &[WIDTH, inputs, side, side]);
            shapes.add(norm, &["weight", "bias", "running_mean", "running_var"], &[WIDTH]);
        };
        add("conv1", "bn1", 3, 7);
        let (basic, bottleneck) = (&[3, 3][..], &[1, 3, 1][..]);
        for (block, sides) in [("1.0", basic), ("2.0", basic), ("2.1", bottleneck), ("3.0", bottleneck), ("4.0", basic)]
        {
            for (k, &side) in (1..).zip(sides) {
                add(&format!("layer{block}.conv{k}"), &format!("layer{block}.bn{k}"), WIDTH, side);
            }
        }
        for stage in 2..=4 {
            add(&format!("layer{stage}.0.downsample.0"), &format!("layer{stage}.0.downsample.1"), WIDTH, 1);
        }
        check_architecture(&shapes);
    }
}
