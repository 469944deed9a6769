//! A linear layer's weights as bytes, each output's with a scale of its own.

/// Weights take seven bits. With eight, AVX2's sums of pairs of products would overflow.
const LARGEST_WEIGHT: f32 = 63.0;

/// A layer's weights, rounded.
pub struct ByteWeights {
    /// For each output, one for each input.
    pub steps: Vec<i8>,
    /// What a step is worth, for each output.
    pub scales: Vec<f32>,
}

impl ByteWeights {
    /// From each output's weights for so many `inputs`.
    pub fn round(weights: &[f32], inputs: usize) -> Self {
        let mut rounded = Self { steps: Vec::with_capacity(weights.len()), scales: Vec::new() };
        for row in weights.chunks(inputs) {
            let scale = row.iter().fold(f32::MIN_POSITIVE, |most, weight| most.max(weight.abs())) / LARGEST_WEIGHT;
            rounded.steps.extend(row.iter().map(|weight| (weight / scale).round() as i8));
            rounded.scales.push(scale);
        }
        rounded
    }
}
