//! Integral images.

use crate::exports::boxes::Boxes;
use crate::onnx::graph::Attribute;
use crate::onnx::tensor::Tensor;
use polycone_vision::detect::one_pass::integral::{Bins, padded};

#[derive(Clone, Copy)]
pub struct Integral<'g> {
    sums: Tensor<'g>,
    /// The grid's size in units of a box, and its own cells along one of those.
    size: Tensor<'g>,
    fineness: f32,
}

impl<'g> Integral<'g> {
    /// Of the first `channels` of a grid.
    pub fn new(grid: Tensor<'g>, channels: usize, fineness: usize) -> Self {
        let own = grid.slice(1, 0..channels as i64).with_spare_channels(padded(channels) - channels);
        let from_corner = own.apply("Pad", &[grid.graph.integers(&[0, 0, 1, 1, 0, 0, 0, 0])], &[]);
        let along = |sums: Tensor<'g>, axis| sums.apply("CumSum", &[grid.graph.integers(&[axis]).scalar()], &[]);
        Self {
            sums: along(along(from_corner, 3), 2),
            size: grid.grid_size() / fineness as f32,
            fineness: fineness as f32,
        }
    }

    /// A row for each box, with each bin's means.
    pub fn pool(self, boxes: Boxes<'g>, bins: Bins) -> Tensor<'g> {
        let graph = self.sums.graph;
        let corners = Vec::from_iter(bins.down.iter().flat_map(|&y| bins.across.iter().flat_map(move |&x| [x, y])));
        let shares = graph.array(&[corners.len() / 2, 2], &corners);
        let points = boxes.low().unsqueeze(&[1]) + shares * boxes.size().unsqueeze(&[1]);
        let sampling = [("align_corners", Attribute::Int(1)), ("padding_mode", Attribute::Text("border"))];
        let sums = self.sums.apply("GridSample", &[(points * 2.0 / self.size - 1.0).unsqueeze(&[0])], &sampling);
        let sums = sums.transpose(&[2, 3, 1, 0]).reshape(&[0, bins.down.len() as i64, bins.across.len() as i64, -1]);

        let differences = |sums: Tensor<'g>, axis| {
            let [before, after] = sums.neighbours(axis);
            after - before
        };
        let gaps = |lines: &'static [f32]| lines.windows(2).map(|pair| pair[1] - pair[0]);
        let areas =
            Vec::from_iter(gaps(bins.down).flat_map(|height| gaps(bins.across).map(move |width| width * height)));
        let areas = graph.array(&[bins.down.len() - 1, bins.across.len() - 1, 1], &areas);
        (differences(differences(sums, 1), 2) / areas).reshape(&[0, -1]) / (boxes.area() * self.fineness.powi(2))
    }
}
