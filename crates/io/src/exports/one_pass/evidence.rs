//! What each cell says about the object that it lies in.

use super::edges::within;
use super::regression::{expanded, weighted};
use crate::exports::boxes::Boxes;
use crate::onnx::graph::Attribute;
use crate::onnx::tensor::Tensor;
use polycone_vision::detect::one_pass::CellReader;
use polycone_vision::detect::one_pass::describe::{CELL_CHANNELS, FINENESS};
use polycone_vision::detect::one_pass::evidence::{
    CENTRAL, DIRECTIONS, INSIDE, MAPS, MIN_DISTANCE, NEIGHBOUR_CHANNELS, PRESENT, QUARTERS, REACHES,
};

pub struct Evidence<'g> {
    /// Grids: the first at the fineness of the detail.
    pub maps: Tensor<'g>,
    pub classes: Tensor<'g>,
    /// A row for each cell: its guess at the box, and how sure it is to be inside an object and near its middle.
    pub votes: Boxes<'g>,
    pub inside: Tensor<'g>,
    pub central: Tensor<'g>,
}

/// A grid whose cells hold their quarters, as the finer grid of those.
pub fn in_quarters(grid: Tensor<'_>) -> Tensor<'_> {
    grid.apply("DepthToSpace", &[], &[("blocksize", Attribute::Int(FINENESS as i64))])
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

impl<'g> Evidence<'g> {
    pub fn read(reader: &CellReader, description: Tensor<'g>) -> Self {
        let graph = description.graph;
        let size = description.grid_size();
        let expansion = &reader.maps.features;
        let expanded = expanded(rows(description), expansion);
        let outputs = weighted(expanded, expansion, &reader.maps.weights);
        let distances = (weighted(expanded, expansion, &reader.distances).exp() - 1.0).max(MIN_DISTANCE);

        let map_count = (QUARTERS * MAPS) as i64;
        let mean = |map: usize| {
            outputs.gather(1, graph.positions((0..QUARTERS).map(|k| k * MAPS + map))).sum(1) / QUARTERS as f32
        };
        let middles = Tensor::concat(1, &[size.places() + 0.5; 2]);
        Self {
            maps: in_quarters(outputs.slice(1, 0..map_count).clamp(-1.0, 1.0).to_grid(size)),
            classes: outputs.slice(1, map_count..i64::MAX).to_grid(size),
            votes: within(middles + distances * graph.list(&[-1.0, -1.0, 1.0, 1.0]), size),
            inside: mean(INSIDE).clamp(0.0, 1.0),
            central: mean(CENTRAL),
        }
    }
}
