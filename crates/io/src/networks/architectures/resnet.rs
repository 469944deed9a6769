//! ResNets, as timm and torchvision name their weights.

use super::builder::{Blueprint, Builder, Built, OTHER_LAYERS};
use crate::onnx::graph::Attribute;

/// timm's crop of 224 pixels is 0.95 of this.
const RESIZE: usize = 235;
/// That of the third stage, whose output is the cells.
const STRIDE: usize = 16;
/// PyTorch's, in batch normalisation.
const EPSILON: f32 = 1e-5;

pub fn build(mut builder: Builder<'_>) -> Built<Blueprint> {
    let pixels = builder.pixels();
    let [_, finer, cells, x] = stages(&mut builder, &pixels)?;
    builder.offer(&finer, OTHER_LAYERS[0]);
    builder.offer(&x, OTHER_LAYERS[1]);
    let embedding = builder.graph.op("GlobalAveragePool", &[&x]);
    let unread = builder.unread();
    Ok(Blueprint { onnx: builder.finish(&cells, &embedding), unread, resize: RESIZE, stride: STRIDE, positions: None })
}

/// The output of each stage.
pub fn stages(builder: &mut Builder<'_>, pixels: &str) -> Built<[String; 4]> {
    let mut x = stem(builder, pixels)?;
    let mut outputs = <[String; 4]>::default();
    for (stage, output) in (1..).zip(&mut outputs) {
        for number in 0.. {
            let name = format!("layer{stage}.{number}");
            if !builder.has(&format!("{name}.conv1.weight")) {
                break;
            }
            let stride = if stage > 1 && number == 0 { 2 } else { 1 };
            x = block(builder, &x, &name, stride)?;
        }
        output.clone_from(&x);
    }
    Ok(outputs)
}

fn stem(builder: &mut Builder<'_>, pixels: &str) -> Built<String> {
    let x = convolve(builder, pixels, "conv1", "bn1", 2)?;
    let x = builder.graph.op("Relu", &[&x]);
    let settings = [
        ("kernel_shape", Attribute::Ints(&[3; 2])),
        ("strides", Attribute::Ints(&[2; 2])),
        ("pads", Attribute::Ints(&[1; 4])),
    ];
    Ok(builder.graph.op_with("MaxPool", &[&x], &settings))
}

/// A basic block has two convolutions, and a bottleneck three. In both, the last but one has the stride.
fn block(builder: &mut Builder<'_>, x: &str, name: &str, stride: i64) -> Built<String> {
    let depth = (1..=3).take_while(|k| builder.has(&format!("{name}.conv{k}.weight"))).count();
    let mut change = x.to_string();
    for k in 1..=depth {
        let own_stride = if k + 1 == depth { stride } else { 1 };
        change = convolve(builder, &change, &format!("{name}.conv{k}"), &format!("{name}.bn{k}"), own_stride)?;
        if k < depth {
            change = builder.graph.op("Relu", &[&change]);
        }
    }
    let shortcut = if builder.has(&format!("{name}.downsample.0.weight")) {
        convolve(builder, x, &format!("{name}.downsample.0"), &format!("{name}.downsample.1"), stride)?
    } else {
        x.into()
    };
    let sum = builder.graph.op("Add", &[&change, &shortcut]);
    Ok(builder.graph.op("Relu", &[&sum]))
}

/// A convolution with its batch normalisation folded in.
fn convolve(builder: &mut Builder<'_>, x: &str, name: &str, norm: &str, stride: i64) -> Built<String> {
    let (shape @ [filters, channels, side, _], mut weights) = builder.tensor(&format!("{name}.weight"))?;
    let statistic = |part: &str| match builder.tensor(&format!("{norm}.{part}")) {
        Ok(([length], values)) if length == filters => Ok(values),
        _ => Err(format!("{norm} is missing, or does not fit {name}")),
    };
    let gain = statistic("weight")?;
    let mean = statistic("running_mean")?;
    let variance = statistic("running_var")?;
    let mut bias = statistic("bias")?;
    for (k, filter) in weights.chunks_mut(channels * side * shape[3]).enumerate() {
        let scale = gain[k] / (variance[k] + EPSILON).sqrt();
        filter.iter_mut().for_each(|weight| *weight *= scale);
        bias[k] -= scale * mean[k];
    }
    let weights = builder.graph.floats(&shape, &weights);
    let bias = builder.graph.floats(&[filters], &bias);
    let side = side as i64;
    let settings = [
        ("kernel_shape", Attribute::Ints(&[side; 2])),
        ("strides", Attribute::Ints(&[stride; 2])),
        ("pads", Attribute::Ints(&[side / 2; 4])),
    ];
    Ok(builder.graph.op_with("Conv", &[x, &weights, &bias], &settings))
}
