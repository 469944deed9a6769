//! The dense head in a graph.

use super::{
    CENTERNESS, DIRECTIONS, DenseHead, MAPS, MIN_DISTANCE, NEIGHBOUR_CHANNELS, OBJECTNESS, PRESENT, QUARTERS, REACHES,
};
use crate::detect::one_pass::describe::{CELL_CHANNELS, HOG_CELLS_PER_CELL};
use crate::detect::one_pass::edges::within_in_graph;
use crate::detect::one_pass::regression_graph::{expanded, weighted};
use crate::geometry::graph::Boxes;
use polycone_nn::onnx::Tensor;

/// An [`DenseOutput`](super::DenseOutput) in a graph.
pub struct GraphDenseOutput<'g> {
    /// A grid of HOG's cells.
    pub maps: Tensor<'g>,
    /// A grid of the network's cells.
    pub classes: Tensor<'g>,
    /// Each cell's box.
    pub votes: Boxes<'g>,
    /// `[cells, 1]`
    pub objectness: Tensor<'g>,
    /// `[cells, 1]`
    pub centerness: Tensor<'g>,
}

fn rows(description: Tensor<'_>) -> Tensor<'_> {
    let cells = description.slice(1, 0..CELL_CHANNELS as i64);
    let mark = cells.slice(1, 0..1).filled_with(PRESENT);
    let neighbours = Tensor::concat(1, &[cells.slice(1, 0..NEIGHBOUR_CHANNELS as i64), mark]).with_zeros_round([1; 2]);
    let mut parts = vec![cells];
    parts.extend(DIRECTIONS.map(|direction| neighbours.shifted(1, direction.map(|step| step as i64))));

    let margin = REACHES[REACHES.len() - 1] as i64;
    let unit_cells = cells.unit_length(1);
    let others = unit_cells.with_zeros_round([margin; 2]);
    for reach in REACHES {
        let other = |direction: [isize; 2]| others.shifted(margin, direction.map(|step| (step * reach) as i64));
        parts.extend(DIRECTIONS.map(|direction| (unit_cells * other(direction)).sum(1)));
    }
    parts.push(description.slice(1, CELL_CHANNELS as i64..i64::MAX));
    Tensor::concat(1, &parts).to_rows()
}

impl DenseHead {
    pub(in crate::detect::one_pass) fn predict_in_graph<'g>(&self, description: Tensor<'g>) -> GraphDenseOutput<'g> {
        let graph = description.graph;
        let size = description.grid_size();
        let features = &self.maps.features;
        let expanded = expanded(rows(description), features);
        let outputs = weighted(expanded, features, &self.maps.weights);
        let distances = (weighted(expanded, features, &self.distances).exp() - 1.0).max(MIN_DISTANCE);

        let map_count = (QUARTERS * MAPS) as i64;
        let mean = |map: usize| {
            outputs.gather(1, graph.positions((0..QUARTERS).map(|k| k * MAPS + map))).sum(1) / QUARTERS as f32
        };
        let middles = Tensor::concat(1, &[size.places() + 0.5; 2]);
        GraphDenseOutput {
            maps: outputs.slice(1, 0..map_count).clamp(-1.0, 1.0).to_grid(size).depth_to_space(HOG_CELLS_PER_CELL),
            classes: outputs.slice(1, map_count..i64::MAX).to_grid(size),
            votes: within_in_graph(middles + distances * graph.list(&[-1.0, -1.0, 1.0, 1.0]), size),
            objectness: mean(OBJECTNESS).clamp(0.0, 1.0),
            centerness: mean(CENTERNESS),
        }
    }
}
