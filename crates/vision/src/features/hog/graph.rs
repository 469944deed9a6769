//! HOG in a graph. Images and cells are shaped `[1, channels, rows, columns]`.

use super::gradients::BORDERS;
use super::{BINS, CLIP, DIRECTIONS, ENERGY_WEIGHT, floor};
use crate::features::votes_graph::{coordinates, tally};
use polycone_nn::onnx::Tensor;

/// The cells of an image whose sides are whole numbers of them, before they are scaled to bytes.
pub fn in_graph(image: Tensor<'_>, cell: usize) -> Tensor<'_> {
    normalised(histograms(image, cell), cell)
}

/// The length of the strongest colour's gradient, and which of the signed directions is nearest to it.
fn gradients(image: Tensor<'_>) -> (Tensor<'_>, Tensor<'_>) {
    let padded = image.with_edges_repeated();
    let dx = padded.shifted(1, [1, 0]) - padded.shifted(1, [-1, 0]);
    let dy = padded.shifted(1, [0, 1]) - padded.shifted(1, [0, -1]);
    let squares = dx * dx + dy * dy;
    let strongest = squares.min(f32::from(u16::MAX)).argmax(1);
    let [dx, dy, squares] = [dx, dy, squares].map(|by_colour| by_colour.gather_each(1, strongest));

    let [across, down] = [dx.abs(), dy.abs()];
    let borders_passed = BORDERS.map(|[rise, run]| (down * f32::from(run)).above(across * f32::from(rise)).float());
    let bin = borders_passed[0].apply("Sum", &borders_passed[1..], &[]);
    let [x, _] = coordinates(image);
    let tie = 0.5 - x.remainder(2.0);
    let bin = dx.below(tie).select(DIRECTIONS as f32 - bin, bin);
    let bin = dy.below(0.0).and(bin.above(0.0)).select(BINS as f32 - bin, bin);
    (squares.sqrt(), bin)
}

fn histograms(image: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let (length, bin) = gradients(image);
    // Counted from the middle of a cell just outside the image.
    let [across, down] = coordinates(image).map(|pixels| {
        let position = (pixels + 0.5) / cell as f32 + 0.5;
        let before = position.floor();
        [(before, 1.0 - (position - before)), (before + 1.0, position - before)]
    });
    tally(image.grid_size() / cell as f32 + 2.0, BINS, [bin, length], [&across, &down]).shifted(1, [0, 0])
}

fn normalised(signed: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let [directions, bins] = [DIRECTIONS, BINS].map(|count| count as i64);
    let unsigned = signed.slice(1, 0..directions) + signed.slice(1, directions..bins);
    let raw = Tensor::concat(1, &[signed, unsigned]);
    let energies = unsigned.squared_norm(1).with_edges_repeated();
    let by_block = |[x, y]: [i64; 2]| {
        let cells = [[0, 0], [x, 0], [0, y], [x, y]].map(|offset| energies.shifted(1, offset));
        (raw / (cells[0].apply("Sum", &cells[1..], &[]) + floor(cell)).sqrt()).min(CLIP)
    };
    let clipped = [[-1, -1], [1, -1], [-1, 1], [1, 1]].map(by_block);
    let mut channels = vec![clipped[0].apply("Sum", &clipped[1..], &[]) * 0.5];
    channels.extend(clipped.map(|block| block.slice(1, 0..bins).sum(1) * ENERGY_WEIGHT));
    Tensor::concat(1, &channels).with_spare_channels(1)
}
