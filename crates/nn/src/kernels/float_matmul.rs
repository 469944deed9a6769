//! A linear layer's product in floats, by rten's GEMM.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

pub struct FloatMatmul {
    weights: PackedBMatrix<f32>,
    inputs: usize,
    biases: Vec<f32>,
}

impl FloatMatmul {
    /// `weights` has a row for each output.
    pub fn new(weights: &[f32], biases: Vec<f32>) -> Self {
        let inputs = weights.len() / biases.len();
        let matrix = NdTensorView::from_data([biases.len(), inputs], weights);
        Self { weights: GemmExecutor::<f32>::default().prepack_b(matrix.transposed()), inputs, biases }
    }

    /// Writes each token's outputs.
    pub fn apply(&self, tokens: &[f32], outputs: &mut [f32]) {
        let tokens = NdTensorView::from_data([tokens.len() / self.inputs, self.inputs], tokens);
        let options = GemmOptions { bias: Some(BiasVector::Row(&self.biases)), ..Default::default() };
        GemmExecutor::<f32>::default()
            .gemm(outputs, GemmInputA::Unpacked(tokens), GemmInputB::Packed(&self.weights), options)
            .expect("a layer is loaded for its tokens' width");
    }
}
