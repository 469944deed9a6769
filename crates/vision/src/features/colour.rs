//! A cell's mean colour, spread over channels so that a template can prefer a hue or a brightness.
//!
//! Ten channels measure how far the chroma, relative to the brightness, points towards each of ten hues. Six are
//! overlapping bands of brightness.

use super::UNIT;
use crate::image::View;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use polycone_learn::kernel;
use polycone_nn::onnx::{Attribute, Tensor};

pub const CHANNELS: usize = 16;
const HUES: usize = 10;
/// The largest value of a hue channel, and of a brightness channel.
const HUE_PEAK: f32 = 0.5;
const BRIGHTNESS_PEAK: f32 = 0.25;
/// The chroma at which a hue channel reaches half its peak is this share of the brightness, and this many levels more.
const HALF_CHROMA_SHARE: f32 = 0.3;
const HALF_CHROMA_FLOOR: f32 = 10.0;
/// The brightness bands run from black at 0 to white at this position.
const LAST_BAND: f32 = 5.0;
/// A band falls by this much for each band's distance, so that neighbours overlap.
const BAND_SLOPE: f32 = 0.67;
/// The position of the hue channels among the bands: too far off to respond.
const NO_BAND: f32 = -9.0;
const SIN_60: f32 = 0.866;

fn hue_angle(channel: usize) -> f32 {
    channel as f32 * std::f32::consts::TAU / HUES as f32
}

kernel! {
    /// Writes each cell's channels at the start of its `stride` bytes.
    pub fn compute(image: View<'_>, cell: usize, stride: usize, out: &mut [u8]) = |simd| {
        let [width, height] = image.size;
        let cols = image.size[0] / cell;
        let cosines = f32x16::from_fn(simd, |k| if k < HUES { hue_angle(k).cos() } else { 0.0 });
        let sines = f32x16::from_fn(simd, |k| if k < HUES { hue_angle(k).sin() } else { 0.0 });
        let bands = f32x16::from_fn(simd, |k| if k < HUES { NO_BAND } else { (k - HUES) as f32 });
        let mut columns = vec![0u16; 4 * width];
        for row in 0..height / cell {
            columns.fill(0);
            for y in row * cell..(row + 1) * cell {
                columns.iter_mut().zip(image.row(y).as_flattened()).for_each(|(sum, &value)| *sum += u16::from(value));
            }
            for (columns, out) in columns.chunks_exact(4 * cell).zip(out[row * cols * stride..].chunks_mut(stride)) {
                let mut sums = [0u32; 4];
                for column in columns.as_chunks::<4>().0 {
                    (0..4).for_each(|c| sums[c] += u32::from(column[c]));
                }
                let [r, g, b, _] = sums.map(|sum| sum as f32 / (cell * cell) as f32);
                let brightness = (r + g + b) / 3.0;
                let red = r - 0.5 * (g + b);
                let green = SIN_60 * (g - b);
                // Dividing by the chroma too compresses strong colours, and keeps the value below its peak.
                let chroma = (red * red + green * green).sqrt();
                let scale = HUE_PEAK * UNIT / (chroma + HALF_CHROMA_SHARE * brightness + HALF_CHROMA_FLOOR);
                let hue = (cosines * (red * scale) + sines * (green * scale)).max(0.0);
                let band = (1.0 - (bands - brightness * (LAST_BAND / 255.0)).abs() * BAND_SLOPE).max(0.0);
                let values: u32x16<S> = band.mul_add(BRIGHTNESS_PEAK * UNIT, hue + 0.5).to_int::<i32x16<S>>().bitcast();
                let (low, high) = values.split();
                let (low, high) = low.relaxed_narrow(high).split();
                low.relaxed_narrow(high).store_slice(&mut out[..CHANNELS]);
            }
        }
    }
}

/// The same in a graph, before it is scaled to bytes.
pub fn in_graph(image: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let square = [cell as i64; 2];
    let pooling = [("kernel_shape", Attribute::Ints(&square)), ("strides", Attribute::Ints(&square))];
    let means = image.apply("AveragePool", &[], &pooling);
    let [r, g, b] = [0, 1, 2].map(|k| means.slice(1, k..k + 1));
    let brightness = (r + g + b) / 3.0;
    let red = r - (g + b) * 0.5;
    let green = (g - b) * SIN_60;
    let chroma = (red * red + green * green).sqrt();
    let scale = HUE_PEAK / (chroma + brightness * HALF_CHROMA_SHARE + HALF_CHROMA_FLOOR);

    let by_channel = |count: usize, value: fn(usize) -> f32| {
        image.graph.array(&[count, 1, 1], &Vec::from_iter((0..count).map(value)))
    };
    let cosines = by_channel(HUES, |k| hue_angle(k).cos());
    let sines = by_channel(HUES, |k| hue_angle(k).sin());
    let hues = ((cosines * red + sines * green) * scale).relu();
    let bands = by_channel(CHANNELS - HUES, |k| k as f32);
    let distances = (bands - brightness * (LAST_BAND / f32::from(u8::MAX))).abs();
    Tensor::concat(1, &[hues, (1.0 - distances * BAND_SLOPE).relu() * BRIGHTNESS_PEAK])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn red_and_grey_light_the_right_channels() {
        let image =
            crate::Image::new(4, 2, 3, &[[200, 0, 0], [200, 0, 0], [255; 3], [255; 3]].repeat(2).concat()).unwrap();
        for level in crate::instruction_sets() {
            let mut cells = [0; 32];
            compute::at(level, image.view(), 2, 16, &mut cells);
            assert_eq!(cells[..16], [217, 176, 67, 0, 0, 0, 0, 0, 67, 176, 16, 99, 67, 0, 0, 0]);
            assert_eq!(cells[16..], [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 41, 125]);
        }
    }
}
