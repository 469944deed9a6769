//! The hand-made features in a graph. Images and cells are shaped (1, channels, rows, columns), and hold whole numbers.

use crate::onnx::graph::Attribute;
use crate::onnx::tensor::Tensor;
use polycone_vision::features::{Features, Handcrafted, UNIT, colour, hog, lbp};

/// The cells of an image whose sides are whole numbers of them.
pub fn cells(image: Tensor<'_>, features: Features, cell: usize) -> Tensor<'_> {
    let map = Handcrafted::new(features, cell);
    let mut parts = vec![normalised(histograms(image, cell), cell)];
    parts.extend(map.has_lbp().then(|| patterns(image, cell)));
    parts.extend(map.has_colour().then(|| colours(image, cell)));
    (Tensor::concat(1, &parts) * UNIT).round_half_up()
}

/// Each pixel's column, and each pixel's row, shaped to meet.
fn coordinates(image: Tensor<'_>) -> [Tensor<'_>; 2] {
    [image.length(3).range(), image.length(2).range().unsqueeze(&[1])]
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
    let borders_passed =
        hog::BORDERS.map(|[rise, run]| (down * f32::from(run)).above(across * f32::from(rise)).float());
    let bin = borders_passed[0].apply("Sum", &borders_passed[1..], &[]);
    let [x, _] = coordinates(image);
    let tie = 0.5 - x.remainder(2.0);
    let bin = dx.below(tie).select(hog::DIRECTIONS as f32 - bin, bin);
    let bin = dy.below(0.0).and(bin.above(0.0)).select(hog::BINS as f32 - bin, bin);
    (squares.sqrt(), bin)
}

/// Sums on a grid of `size`, with so many channels. Each vote has a channel, a column, a row and an amount.
fn tally<'g>(size: Tensor<'g>, channels: usize, votes: &[[Tensor<'g>; 4]]) -> Tensor<'g> {
    let graph = size.graph;
    let [cols, rows] = [0, 1].map(|axis| size.entry(axis).int());
    let depth = graph.positions([channels]);
    let mut sums = graph.list(&[0.0]).expand(rows * cols * depth);
    for &[channel, x, y, amount] in votes {
        let at = (y.int() * cols * depth + x.int() * depth + channel.int()).reshape(&[-1]);
        sums = sums.apply("ScatterElements", &[at, amount.reshape(&[-1])], &[("reduction", Attribute::Text("add"))]);
    }
    sums.reshape(&[-1, channels as i64]).to_grid(size)
}

fn histograms(image: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let (length, bin) = gradients(image);
    // Counted from the middle of a cell just outside the image.
    let [across, down] = coordinates(image).map(|pixels| {
        let position = (pixels + 0.5) / cell as f32 + 0.5;
        let before = position.floor();
        [(before, 1.0 - (position - before)), (before + 1.0, position - before)]
    });
    let corners = down.iter().flat_map(|&down| across.map(|across| (across, down)));
    let votes = Vec::from_iter(corners.map(|((x, x_share), (y, y_share))| [bin, x, y, length * x_share * y_share]));
    tally(image.grid_size() / cell as f32 + 2.0, hog::BINS, &votes).shifted(1, [0, 0])
}

fn normalised(signed: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let [directions, bins] = [hog::DIRECTIONS, hog::BINS].map(|count| count as i64);
    let unsigned = signed.slice(1, 0..directions) + signed.slice(1, directions..bins);
    let raw = Tensor::concat(1, &[signed, unsigned]);
    let energies = unsigned.squared_norm(1).with_edges_repeated();
    let by_block = |[x, y]: [i64; 2]| {
        let cells = [[0, 0], [x, 0], [0, y], [x, y]].map(|offset| energies.shifted(1, offset));
        (raw / (cells[0].apply("Sum", &cells[1..], &[]) + hog::floor(cell)).sqrt()).min(hog::CLIP)
    };
    let clipped = [[-1, -1], [1, -1], [-1, 1], [1, 1]].map(by_block);
    let mut channels = vec![clipped[0].apply("Sum", &clipped[1..], &[]) * 0.5];
    channels.extend(clipped.map(|block| block.slice(1, 0..bins).sum(1) * hog::ENERGY_WEIGHT));
    Tensor::concat(1, &channels).with_spare_channels(1)
}

fn patterns(image: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let graph = image.graph;
    let grey = (image * graph.array(&[3, 1, 1], &[0.25, 0.5, 0.25])).sum(1).floor();
    let padded = grey.with_edges_repeated();
    let least = grey + f32::from(lbp::NOISE);
    let bit = |(k, (x, y)): (usize, (usize, usize))| {
        padded.shifted(1, [x as i64 - 1, y as i64 - 1]).above(least).float() * (1 << k) as f32
    };
    let bits = Vec::from_iter(lbp::NEIGHBOURS.into_iter().enumerate().map(bit));
    let channel = graph.list(&lbp::BINS.map(f32::from)).gather(0, bits[0].apply("Sum", &bits[1..], &[]).int());
    let [x, y] = coordinates(image).map(|pixels| (pixels / cell as f32).floor());
    let ones = graph.list(&[1.0]).expand(grey.sides(0..4));
    tally(image.grid_size() / cell as f32, lbp::CHANNELS, &[[channel, x, y, ones]]).sqrt() * (lbp::NORM / cell as f32)
}

fn colours(image: Tensor<'_>, cell: usize) -> Tensor<'_> {
    let square = [cell as i64; 2];
    let pooling = [("kernel_shape", Attribute::Ints(&square)), ("strides", Attribute::Ints(&square))];
    let means = image.apply("AveragePool", &[], &pooling);
    let [r, g, b] = [0, 1, 2].map(|k| means.slice(1, k..k + 1));
    let brightness = (r + g + b) / 3.0;
    let red = r - (g + b) * 0.5;
    let green = (g - b) * colour::SIN_60;
    let chroma = (red * red + green * green).sqrt();
    let scale = colour::HUE_PEAK / (chroma + brightness * colour::HALF_CHROMA_SHARE + colour::HALF_CHROMA_FLOOR);

    let by_channel = |count: usize, value: fn(usize) -> f32| {
        image.graph.array(&[count, 1, 1], &Vec::from_iter((0..count).map(value)))
    };
    let cosines = by_channel(colour::HUES, |k| colour::hue_angle(k).cos());
    let sines = by_channel(colour::HUES, |k| colour::hue_angle(k).sin());
    let hues = ((cosines * red + sines * green) * scale).relu();
    let bands = by_channel(colour::CHANNELS - colour::HUES, |k| k as f32);
    let distances = (bands - brightness * (colour::LAST_BAND / f32::from(u8::MAX))).abs();
    Tensor::concat(1, &[hues, (1.0 - distances * colour::BAND_SLOPE).relu() * colour::BRIGHTNESS_PEAK])
}
