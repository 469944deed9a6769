//! Histograms of uniform local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002), square-rooted.
//!
//! A pixel's pattern has a bit for each of its eight neighbours that is clearly brighter. The 58 patterns with at most
//! one run of set bits each have a channel, and all others share one.

use super::UNIT;
use super::votes_graph::{coordinates, tally};
use crate::image::View;
use polycone_nn::onnx::Tensor;

pub const CHANNELS: usize = 64;
/// Differences up to this are taken for noise.
const NOISE: u8 = 2;
/// The norm of a cell's histogram, a little under that of its HOG channels.
const NORM: f32 = 0.5;
/// Where each bit's neighbour is in the 3×3 square, clockwise from the top.
const NEIGHBOURS: [(usize, usize); 8] = [(1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1), (0, 0)];

/// The channel of all patterns with more than one run.
const NOT_UNIFORM: u8 = 58;

/// Each pattern's channel.
const BINS: [u8; 256] = {
    let mut bins = [NOT_UNIFORM; 256];
    let mut next = 0;
    let mut pattern = 0;
    while pattern < 256 {
        if (pattern as u8 ^ (pattern as u8).rotate_left(1)).count_ones() <= 2 {
            bins[pattern] = next;
            next += 1;
        }
        pattern += 1;
    }
    bins
};

/// For each channel, the one that takes its value in the mirrored image.
pub fn mirror() -> [usize; CHANNELS] {
    let mut channels = std::array::from_fn(|channel| channel);
    for pattern in 0..=255u8 {
        channels[usize::from(BINS[usize::from(pattern)])] =
            BINS[usize::from(pattern.reverse_bits().rotate_left(1))].into();
    }
    channels
}

/// Writes each cell's channels at the start of its `stride` bytes.
pub fn compute(image: View<'_>, cell: usize, stride: usize, out: &mut [u8]) {
    let [width, height] = image.size;
    let cols = image.size[0] / cell;
    let mut grey = vec![0; (width + 2) * height];
    for (y, line) in grey.chunks_exact_mut(width + 2).enumerate() {
        for (grey, &[r, g, b, _]) in line[1..].iter_mut().zip(image.row(y)) {
            *grey = ((u16::from(r) + 2 * u16::from(g) + u16::from(b)) / 4) as u8;
        }
        line[0] = line[1];
        line[width + 1] = line[width];
    }
    let roots: Vec<u8> =
        (0..=cell * cell).map(|count| (NORM * UNIT * (count as f32).sqrt() / cell as f32).round() as u8).collect();
    let mut patterns = vec![0u8; width];
    let mut counts = vec![[0u16; CHANNELS]; cols];
    for y in 0..height {
        let lines = [y.saturating_sub(1), y, (y + 1).min(height - 1)].map(|y| &grey[y * (width + 2)..][..width + 2]);
        patterns.fill(0);
        for (bit, (dx, dy)) in NEIGHBOURS.into_iter().enumerate() {
            for (pattern, (neighbour, centre)) in patterns.iter_mut().zip(lines[dy][dx..].iter().zip(&lines[1][1..])) {
                *pattern |= if *neighbour > centre.saturating_add(NOISE) { 1 << bit } else { 0 };
            }
        }
        for (counts, patterns) in counts.iter_mut().zip(patterns.chunks_exact(cell)) {
            patterns.iter().for_each(|&pattern| counts[usize::from(BINS[usize::from(pattern)])] += 1);
        }
        if (y + 1) % cell == 0 {
            for (counts, out) in counts.iter_mut().zip(out[y / cell * cols * stride..].chunks_mut(stride)) {
                counts.iter_mut().zip(out).for_each(|(count, out)| *out = roots[usize::from(std::mem::take(count))]);
            }
        }
    }
}

/// The same in a graph, before it is scaled to bytes.
pub fn in_graph(image: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let graph = image.graph;
    let grey = (image * graph.array(&[3, 1, 1], &[0.25, 0.5, 0.25])).sum(1).floor();
    let padded = grey.with_edges_repeated();
    let least = grey + f32::from(NOISE);
    let bit = |(k, (x, y)): (usize, (usize, usize))| {
        padded.shifted(1, [x as i64 - 1, y as i64 - 1]).above(least).float() * (1 << k) as f32
    };
    let bits = Vec::from_iter(NEIGHBOURS.into_iter().enumerate().map(bit));
    let channel = graph.list(&BINS.map(f32::from)).gather(0, bits[0].apply("Sum", &bits[1..], &[]).int());
    let [across, down] = coordinates(image).map(|pixels| ((pixels / cell as f32).floor(), graph.list(&[1.0])));
    let ones = graph.list(&[1.0]).expand(grey.sides(0..4));
    tally(image.grid_size() / cell as f32, CHANNELS, [channel, ones], [&[across], &[down]]).sqrt()
        * (NORM / cell as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_gives_one_column_of_edge_patterns() {
        let image = crate::Image::new(4, 4, 1, &[10, 10, 90, 90].repeat(4)).unwrap();
        let mut found = [0; CHANNELS];
        let mut expected = [0; CHANNELS];
        compute(image.view(), 4, CHANNELS, &mut found);
        expected[0] = (250.0 * 0.75f32.sqrt()).round() as u8;
        expected[usize::from(BINS[0b1110])] = 125;
        assert_eq!(found, expected);
    }
}
