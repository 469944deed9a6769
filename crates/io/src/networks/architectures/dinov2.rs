//! DINOv2, as transformers names its weights.

use super::builder::{Blueprint, Builder, Built};
use super::positions::Positions;
use crate::onnx::graph::{Attribute, Side};
use polycone_vision::features::transformer::HEAD_WIDTH;
use polycone_vision::features::transformer::recipe::NORM_EPSILON;

/// That of its published preprocessing.
pub const RESIZE: usize = 256;

/// The cells are the last layer's patch tokens, in one row, and the embedding is its class token.
pub fn build(mut builder: Builder<'_>) -> Built<Blueprint> {
    let (mut x, positions, patch) = builder.embed_patches()?;
    let width = positions.width as i64;
    for name in builder.layer_names() {
        x = builder.encode(&x, &name, width)?;
    }
    let x = builder.normalise(&x, "layernorm")?;
    let x = builder.transpose(&x, &[0, 2, 1]);
    let cells = builder.tokens(&x, 1..i32::MAX.into(), width);
    let embedding = builder.tokens(&x, 0..1, width);
    Ok(Blueprint {
        unread: builder.unread(),
        onnx: builder.finish(&cells, &embedding),
        resize: RESIZE,
        stride: patch,
        positions: Some(positions),
    })
}

impl Builder<'_> {
    /// The patches as a grid, with its channels and a patch's side.
    fn project_patches(&mut self, pixels: &str) -> Built<(String, [usize; 2])> {
        let (shape @ [width, _, patch, _], weights) = self.tensor("embeddings.patch_embeddings.projection.weight")?;
        let weights = self.graph.floats(&shape, &weights);
        let bias = self.vector("embeddings.patch_embeddings.projection.bias")?;
        let square = [patch as i64; 2];
        let settings = [("kernel_shape", Attribute::Ints(&square)), ("strides", Attribute::Ints(&square))];
        Ok((self.graph.op_with("Conv", &[pixels, &weights, &bias], &settings), [width, patch]))
    }

    /// The first layer's tokens, the table of position embeddings, and a patch's side.
    fn embed_patches(&mut self) -> Built<(String, Positions, usize)> {
        let pixels = self.pixels();
        let (x, [width, patch]) = self.project_patches(&pixels)?;
        let (_, table) = self.tensor::<3>("embeddings.position_embeddings")?;
        let (_, class_token) = self.tensor::<3>("embeddings.cls_token")?;
        let positions = Positions::new(table, width).filter(|_| class_token.len() == width);
        let positions = positions.ok_or("its embeddings do not fit each other")?;

        let x = self.reshape(&x, &[1, width as i64, -1]);
        let x = self.transpose(&x, &[0, 2, 1]);
        let class_token = self.graph.floats(&[1, 1, width], &class_token);
        let x = self.graph.op_with("Concat", &[&class_token, &x], &[("axis", Attribute::Int(1))]);
        let places = self.graph.input("positions", &[Side::Fixed(1), Side::Free("tokens"), Side::Fixed(width)]);
        Ok((self.graph.op("Add", &[&x, &places]), positions, patch))
    }

    /// One layer of the transformer.
    fn encode(&mut self, x: &str, name: &str, width: i64) -> Built<String> {
        let y = self.normalise(x, &format!("{name}.norm1"))?;
        let y = self.attend(&y, &format!("{name}.attention"), width)?;
        let x = self.residual(x, &y, &format!("{name}.layer_scale1"))?;
        let y = self.normalise(&x, &format!("{name}.norm2"))?;
        let y = self.linear(&y, &format!("{name}.mlp.fc1"))?;
        let y = self.gelu(&y);
        let y = self.linear(&y, &format!("{name}.mlp.fc2"))?;
        self.residual(&x, &y, &format!("{name}.layer_scale2"))
    }

    fn attend(&mut self, x: &str, name: &str, width: i64) -> Built<String> {
        let mut heads = |part: &str, order: &[i64]| -> Built<String> {
            let all = self.linear(x, &format!("{name}.attention.{part}"))?;
            let split = self.reshape(&all, &[0, -1, width / HEAD_WIDTH as i64, HEAD_WIDTH as i64]);
            Ok(self.transpose(&split, order))
        };
        let query = heads("query", &[0, 2, 1, 3])?;
        let key = heads("key", &[0, 2, 3, 1])?;
        let value = heads("value", &[0, 2, 1, 3])?;
        let y = self.graph.op("MatMul", &[&query, &key]);
        let y = self.graph.op_by("Mul", &y, &[], &[1.0 / (HEAD_WIDTH as f32).sqrt()]);
        let y = self.graph.op_with("Softmax", &[&y], &[("axis", Attribute::Int(-1))]);
        let y = self.graph.op("MatMul", &[&y, &value]);
        let y = self.transpose(&y, &[0, 2, 1, 3]);
        let y = self.reshape(&y, &[0, -1, width]);
        self.linear(&y, &format!("{name}.output.dense"))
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
        Ok(self.graph.op_with("LayerNormalization", &[x, &gain, &bias], &[("epsilon", Attribute::Float(NORM_EPSILON))]))
    }

    /// `x` plus `change`, scaled by the named factors.
    fn residual(&mut self, x: &str, change: &str, name: &str) -> Built<String> {
        let factors = self.vector(&format!("{name}.lambda1"))?;
        let scaled = self.graph.op("Mul", &[change, &factors]);
        Ok(self.graph.op("Add", &[x, &scaled]))
    }

    fn gelu(&mut self, x: &str) -> String {
        let y = self.graph.op_by("Div", x, &[], &[std::f32::consts::SQRT_2]);
        let y = self.graph.op("Erf", &[&y]);
        let y = self.graph.op_by("Add", &y, &[], &[1.0]);
        let y = self.graph.op("Mul", &[x, &y]);
        self.graph.op_by("Mul", &y, &[], &[0.5])
    }

    /// Some of the tokens, as one row of cells.
    fn tokens(&mut self, x: &str, range: std::ops::Range<i64>, width: i64) -> String {
        let from = self.graph.ints(&[range.start]);
        let to = self.graph.ints(&[range.end]);
        let axis = self.graph.ints(&[2]);
        let tokens = self.graph.op("Slice", &[x, &from, &to, &axis]);
        self.reshape(&tokens, &[1, width, 1, -1])
    }
}
