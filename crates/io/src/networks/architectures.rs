//! ResNets and DINOv2 as graphs, built from their publishers' safetensors files.
//!
//! Each graph takes `pixels`, and gives `cells` with the channels first, and `embedding`.

use crate::onnx::graph::{Attribute, DataType, Graph, Side};
use safetensors::{Dtype, SafeTensors};

type Built<T> = Result<T, String>;

/// A graph, and what running it takes.
pub struct Blueprint {
    pub onnx: Vec<u8>,
    /// The shorter side that a photo is resized to, before its middle 224 pixels are cut out.
    pub resize: usize,
    pub stride: usize,
    /// A transformer's position embeddings, which are an input because they depend on the image's size.
    pub positions: Option<Positions>,
}

struct Builder<'a> {
    tensors: SafeTensors<'a>,
    graph: Graph,
}

pub fn build(bytes: &[u8]) -> Built<Blueprint> {
    let tensors = SafeTensors::deserialize(bytes)
        .map_err(|cause| format!("it is not a safetensors file, or is damaged: {cause}"))?;
    let mut builder = Builder { tensors, graph: Graph::default() };
    let x = builder.graph.input("pixels", &[Side::Fixed(1), Side::Fixed(3), Side::Free("height"), Side::Free("width")]);
    let (resize, stride, positions, [cells, embedding]) = if builder.has("layer3.0.conv1.weight") {
        (235, 16, None, builder.resnet(&x)?)
    } else if builder.has("embeddings.cls_token") {
        let (positions, stride, outputs) = builder.dinov2(&x)?;
        (256, stride, Some(positions), outputs)
    } else {
        return Err("it holds neither a ResNet as timm and torchvision name it, nor DINOv2 as transformers does".into());
    };
    builder.graph.output(
        &cells,
        "cells",
        DataType::Float,
        &[Side::Fixed(1), Side::Free("channels"), Side::Free("rows"), Side::Free("cols")],
    );
    builder.graph.output(
        &embedding,
        "embedding",
        DataType::Float,
        &[Side::Fixed(1), Side::Free("length"), Side::Fixed(1), Side::Fixed(1)],
    );
    Ok(Blueprint { onnx: builder.graph.finish(&[]), resize, stride, positions })
}

impl Builder<'_> {
    fn has(&self, name: &str) -> bool {
        self.tensors.tensor(name).is_ok()
    }

    fn tensor<const RANK: usize>(&self, name: &str) -> Built<([usize; RANK], Vec<f32>)> {
        let tensor = self.tensors.tensor(name).map_err(|_| format!("the tensor {name} is missing"))?;
        let shape = tensor
            .shape()
            .try_into()
            .ok()
            .filter(|shape: &[usize; RANK]| tensor.dtype() == Dtype::F32 && !shape.contains(&0));
        let values = tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
        Ok((shape.ok_or(format!("the tensor {name} is not float32 in {RANK} dimensions"))?, values))
    }

    fn vector(&mut self, name: &str) -> Built<String> {
        self.tensor::<1>(name).map(|(shape, values)| self.graph.floats(&shape, &values))
    }

    /// A convolution with its batch normalisation folded in.
    fn convolve(&mut self, x: &str, name: &str, norm: &str, stride: i64) -> Built<String> {
        let (shape, mut weights) = self.tensor::<4>(&format!("{name}.weight"))?;
        let part = |part: &str| {
            Some(self.tensor::<1>(&format!("{norm}.{part}")).ok()?.1).filter(|values| values.len() == shape[0])
        };
        let [Some(gain), Some(mut bias), Some(mean), Some(variance)] =
            ["weight", "bias", "running_mean", "running_var"].map(part)
        else {
            return Err(format!("{norm} is missing, or does not fit {name}"));
        };
        for (k, filter) in weights.chunks_mut(shape[1] * shape[2] * shape[3]).enumerate() {
            let scale = gain[k] / (variance[k] + 1e-5).sqrt();
            filter.iter_mut().for_each(|weight| *weight *= scale);
            bias[k] -= scale * mean[k];
        }
        let weights = self.graph.floats(&shape, &weights);
        let bias = self.graph.floats(&shape[..1], &bias);
        let side = shape[2] as i64;
        let settings = [
            ("kernel_shape", Attribute::Ints(&[side; 2])),
            ("strides", Attribute::Ints(&[stride; 2])),
            ("pads", Attribute::Ints(&[side / 2; 4])),
        ];
        Ok(self.graph.op_with("Conv", &[x, &weights, &bias], &settings))
    }

    /// The cells are the third stage's.
    fn resnet(&mut self, x: &str) -> Built<[String; 2]> {
        let x = self.convolve(x, "conv1", "bn1", 2)?;
        let x = self.graph.op("Relu", &[&x]);
        let settings = [
            ("kernel_shape", Attribute::Ints(&[3; 2])),
            ("strides", Attribute::Ints(&[2; 2])),
            ("pads", Attribute::Ints(&[1; 4])),
        ];
        let mut x = self.graph.op_with("MaxPool", &[&x], &settings);
        let mut cells = String::new();
        for (stage, block) in (1..=4).flat_map(|stage| (0..64).map(move |block| (stage, block))) {
            let name = format!("layer{stage}.{block}");
            let depth = (1..=3).take_while(|k| self.has(&format!("{name}.conv{k}.weight"))).count();
            if depth == 0 {
                continue;
            }
            let stride = if stage > 1 && block == 0 { 2 } else { 1 };
            let mut y = x.clone();
            for k in 1..=depth {
                y = self.convolve(
                    &y,
                    &format!("{name}.conv{k}"),
                    &format!("{name}.bn{k}"),
                    if k + 1 == depth { stride } else { 1 },
                )?;
                if k < depth {
                    y = self.graph.op("Relu", &[&y]);
                }
            }
            if self.has(&format!("{name}.downsample.0.weight")) {
                x = self.convolve(&x, &format!("{name}.downsample.0"), &format!("{name}.downsample.1"), stride)?;
            }
            y = self.graph.op("Add", &[&y, &x]);
            x = self.graph.op("Relu", &[&y]);
            if stage == 3 {
                cells = x.clone();
            }
        }
        Ok([cells, self.graph.op("GlobalAveragePool", &[&x])])
    }

    fn linear(&mut self, x: &str, name: &str) -> Built<String> {
        let ([outputs, inputs], weights) = self.tensor(&format!("{name}.weight"))?;
        let bias = self.vector(&format!("{name}.bias"))?;
        let transposed: Vec<f32> = (0..weights.len()).map(|at| weights[at % outputs * inputs + at / outputs]).collect();
        let product = self.graph.op_by("MatMul", x, &[inputs, outputs], &transposed);
        Ok(self.graph.op("Add", &[&product, &bias]))
    }

    fn normalise(&mut self, x: &str, name: &str) -> Built<String> {
        let gain = self.vector(&format!("{name}.weight"))?;
        let bias = self.vector(&format!("{name}.bias"))?;
        Ok(self.graph.op_with("LayerNormalization", &[x, &gain, &bias], &[("epsilon", Attribute::Float(1e-6))]))
    }

    fn reshape(&mut self, x: &str, shape: &[i64]) -> String {
        let shape = self.graph.ints(shape);
        self.graph.op("Reshape", &[x, &shape])
    }

    fn transpose(&mut self, x: &str, order: &[i64]) -> String {
        self.graph.op_with("Transpose", &[x], &[("perm", Attribute::Ints(order))])
    }

    /// `x` plus `change`, scaled by the named factors.
    fn residual(&mut self, x: &str, change: &str, name: &str) -> Built<String> {
        let factors = self.vector(&format!("{name}.lambda1"))?;
        let scaled = self.graph.op("Mul", &[change, &factors]);
        Ok(self.graph.op("Add", &[x, &scaled]))
    }

    /// Every size of DINOv2 has heads of 64 channels.
    fn attend(&mut self, x: &str, name: &str, width: i64) -> Built<String> {
        let mut heads = |part: &str, order: &[i64]| -> Built<String> {
            let all = self.linear(x, &format!("{name}.attention.{part}"))?;
            let split = self.reshape(&all, &[1, -1, width / 64, 64]);
            Ok(self.transpose(&split, order))
        };
        let query = heads("query", &[0, 2, 1, 3])?;
        let key = heads("key", &[0, 2, 3, 1])?;
        let value = heads("value", &[0, 2, 1, 3])?;
        let y = self.graph.op("MatMul", &[&query, &key]);
        let y = self.graph.op_by("Mul", &y, &[], &[0.125]);
        let y = self.graph.op_with("Softmax", &[&y], &[("axis", Attribute::Int(-1))]);
        let y = self.graph.op("MatMul", &[&y, &value]);
        let y = self.transpose(&y, &[0, 2, 1, 3]);
        let y = self.reshape(&y, &[1, -1, width]);
        self.linear(&y, &format!("{name}.output.dense"))
    }

    fn gelu(&mut self, x: &str) -> String {
        let y = self.graph.op_by("Div", x, &[], &[std::f32::consts::SQRT_2]);
        let y = self.graph.op("Erf", &[&y]);
        let y = self.graph.op_by("Add", &y, &[], &[1.0]);
        let y = self.graph.op("Mul", &[x, &y]);
        self.graph.op_by("Mul", &y, &[], &[0.5])
    }

    /// The cells are the last layer's patch tokens, in one row, and the embedding is its class token.
    fn dinov2(&mut self, x: &str) -> Built<(Positions, usize, [String; 2])> {
        let (shape @ [width, _, patch, _], weights) = self.tensor("embeddings.patch_embeddings.projection.weight")?;
        let ([_, count, _], table) = self.tensor("embeddings.position_embeddings")?;
        let (_, token) = self.tensor::<3>("embeddings.cls_token")?;
        let side = (count - 1).isqrt();
        if side == 0 || table.len() != (side * side + 1) * width || token.len() != width {
            return Err("its embeddings do not fit each other".into());
        }
        let weights = self.graph.floats(&shape, &weights);
        let bias = self.vector("embeddings.patch_embeddings.projection.bias")?;
        let square = [patch as i64; 2];
        let x = self.graph.op_with(
            "Conv",
            &[x, &weights, &bias],
            &[("kernel_shape", Attribute::Ints(&square)), ("strides", Attribute::Ints(&square))],
        );
        let x = self.reshape(&x, &[1, width as i64, -1]);
        let x = self.transpose(&x, &[0, 2, 1]);
        let token = self.graph.floats(&[1, 1, width], &token);
        let x = self.graph.op_with("Concat", &[&token, &x], &[("axis", Attribute::Int(1))]);
        let places = self.graph.input("positions", &[Side::Fixed(1), Side::Free("tokens"), Side::Fixed(width)]);
        let mut x = self.graph.op("Add", &[&x, &places]);
        for name in (0..).map(|layer| format!("encoder.layer.{layer}")) {
            if !self.has(&format!("{name}.norm1.weight")) {
                break;
            }
            let y = self.normalise(&x, &format!("{name}.norm1"))?;
            let y = self.attend(&y, &format!("{name}.attention"), width as i64)?;
            x = self.residual(&x, &y, &format!("{name}.layer_scale1"))?;
            let y = self.normalise(&x, &format!("{name}.norm2"))?;
            let y = self.linear(&y, &format!("{name}.mlp.fc1"))?;
            let y = self.gelu(&y);
            let y = self.linear(&y, &format!("{name}.mlp.fc2"))?;
            x = self.residual(&x, &y, &format!("{name}.layer_scale2"))?;
        }
        let x = self.normalise(&x, "layernorm")?;
        let x = self.transpose(&x, &[0, 2, 1]);
        let outputs = [[1, i64::from(i32::MAX)], [0, 1]].map(|[from, to]| {
            let [from, to, axis] = [from, to, 2].map(|value| self.graph.ints(&[value]));
            let tokens = self.graph.op("Slice", &[&x, &from, &to, &axis]);
            self.reshape(&tokens, &[1, width as i64, 1, -1])
        });
        Ok((Positions { table, side, width }, patch, outputs))
    }
}

/// The class token's position embedding, and then a square grid of them.
pub struct Positions {
    table: Vec<f32>,
    side: usize,
    pub width: usize,
}

impl Positions {
    /// The embeddings for a grid of another size, by PyTorch's bicubic interpolation.
    pub fn resized(&self, [cols, rows]: [usize; 2]) -> Vec<f32> {
        let taps = |at: usize, count: usize| {
            let source = (at as f32 + 0.5) * self.side as f32 / count as f32 - 0.5;
            [-1.0, 0.0, 1.0, 2.0].map(|step| {
                let place = source.floor() + step;
                let a = -0.75;
                let d = (place - source).abs();
                (
                    (place.max(0.0) as usize).min(self.side - 1),
                    if d <= 1.0 {
                        ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0
                    } else {
                        a * (((d - 5.0) * d + 8.0) * d - 4.0)
                    },
                )
            })
        };
        let mut out = self.table[..self.width].to_vec();
        out.resize((1 + cols * rows) * self.width, 0.0);
        for (at, out) in out.chunks_mut(self.width).skip(1).enumerate() {
            for ((y, down), (x, across)) in
                taps(at / cols, rows).into_iter().flat_map(|y| taps(at % cols, cols).map(|x| (y, x)))
            {
                polycone_learn::kernels::add(
                    &self.table[(1 + y * self.side + x) * self.width..][..self.width],
                    down * across,
                    out,
                );
            }
        }
        out
    }
}
