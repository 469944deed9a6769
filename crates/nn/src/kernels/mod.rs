//! The arithmetic under the layers, on plain slices. Tokens are rows of floats, one after another.

pub mod float_attention;
pub mod float_matmul;
pub mod gelu;
pub mod int8;
pub mod int8_attention;
mod quads;
pub mod vectors;

/// The channels in a head of attention.
pub const HEAD_WIDTH: usize = 64;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attention_in_floats_and_in_int8_equals_the_formula() {
        let mut rng = fastrand::Rng::with_seed(0);
        let width = 2 * HEAD_WIDTH;
        for (count, size) in [(1, 1.0), (37, 6.0), (101, 2.0)] {
            let [queries, keys, values] =
                [size, size, 2.0].map(|size| Vec::from_iter((0..count * width).map(|_| size * (rng.f32() - 0.4))));
            let [mut floats, mut integers] = [(); 2].map(|()| vec![0.0; count * width]);
            float_attention::attend([&queries, &keys, &values], width, HEAD_WIDTH, &mut floats);
            int8_attention::attend([&queries, &keys, &values], width, &mut integers);
            let mut squares = 0.0;
            for first in (0..count * width).step_by(HEAD_WIDTH) {
                let weight = |other: usize| {
                    let product = |k: usize| queries[first + k] * keys[other * width + first % width + k];
                    ((0..HEAD_WIDTH).map(product).sum::<f32>() / 8.0).exp()
                };
                let weights = Vec::from_iter((0..count).map(weight));
                for at in first..first + HEAD_WIDTH {
                    let sum: f32 = (0..count).map(|other| weights[other] * values[other * width + at % width]).sum();
                    let plain = sum / weights.iter().sum::<f32>();
                    assert!(
                        (floats[at] - plain).abs() < 1e-4 && (integers[at] - plain).abs() < 0.06,
                        "{count} {} {plain}",
                        integers[at]
                    );
                    squares += (integers[at] - plain).powi(2);
                }
            }
            // Values have seven bits over a range of 2. Their rounding alone has a standard deviation of up to 0.005.
            let deviation = (squares / integers.len() as f32).sqrt();
            assert!(deviation < 0.01, "{deviation}");
        }
    }
}
