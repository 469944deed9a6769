//! What every exported model of photos starts with: the photo, and a network's cells.

use super::boxes::area;
use crate::Result;
use crate::networks::{Wanted, cells_in_graph};
use crate::onnx::graph::{DataType, Graph, Side};
use crate::onnx::tensor::Tensor;
use polycone_learn::Error;
use polycone_learn::pca::Axes;
use polycone_vision::features::Encoder;

/// Declares the input `image`, and gives it as floats shaped (1, colours, rows, columns).
pub fn input(graph: &Graph) -> Tensor<'_> {
    let image = graph.input_of("image", DataType::Byte, &[Side::Free("height"), Side::Free("width"), Side::Fixed(3)]);
    graph.tensor(&image).transpose(&[2, 0, 1]).unsqueeze(&[0]).float()
}

/// See [`cells_in_graph`].
pub fn cells<'g>(encoder: &Encoder, images: Tensor<'g>, wanted: Wanted) -> Result<Tensor<'g>> {
    Ok(cells_in_graph(encoder.weights(), images, wanted).map_err(Error::Data)?)
}

/// Each cell's coordinates on the axes, times the `gains`. Past the axes' rank they are zero.
pub fn projected<'g>(cells: Tensor<'g>, axes: &Axes, gains: &[f32]) -> Tensor<'g> {
    let width = axes.centre.len();
    let mut weights = Vec::new();
    for (direction, gain) in axes.directions().iter().zip(gains) {
        weights.extend(direction.iter().map(|value| value * gain));
    }
    weights.resize(gains.len() * width, 0.0);
    let centred = cells - cells.graph.array(&[width, 1, 1], &axes.centre);
    centred.apply("Conv", &[cells.graph.array(&[gains.len(), width, 1, 1], &weights)], &[])
}

/// A grid of `size`, from tiles that own at most `most` cells a side and see `context` more round those. `describe`
/// gives the `channels` of the cells from one corner to another.
pub fn in_tiles<'g>(
    size: Tensor<'g>,
    [most, context]: [usize; 2],
    channels: usize,
    describe: impl FnOnce(Tensor<'g>, Tensor<'g>) -> Result<Tensor<'g>>,
) -> Result<Tensor<'g>> {
    let graph = size.graph;
    let counts = (size / most as f32).ceil();
    let blank = graph.array(&[1, channels, 1, 1], &vec![0.0; channels]).expand(size.reversed().int());
    graph.repeat(area(counts), blank, |k, whole| {
        let tile = Tensor::concat(0, &[k.remainder(counts.entry(0)), (k / counts.entry(0)).floor()]);
        let [start, end] = [tile, tile + 1.0].map(|tile| (tile * size / counts).floor());
        let from = (start - context as f32).relu();
        let own = describe(from, (end + context as f32).min(size))?.crop(start - from, end - from);
        let margins = Tensor::concat(0, &[start.reversed(), (size - end).reversed()]).int();
        Ok(whole + own.apply("Pad", &[margins, graph.array(&[], &[0.0]), graph.integers(&[2, 3])], &[]))
    })
}
