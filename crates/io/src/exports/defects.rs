//! A defect model as ONNX. It follows `polycone_vision::defects` step by step.

use super::{bicubic, photo};
use crate::Result;
use crate::networks::Wanted;
use crate::onnx::graph::{DataType, Graph, Side};
use crate::onnx::grids::Filter;
use crate::onnx::tensor::Tensor;
use polycone_vision::defects::{Cones, DefectModel, Describer, Gauge, Places, SLOPE, SMOOTHING};
use polycone_vision::features::CellGrid;

/// The file. Its input is `image`, and its outputs are the photo's `score` and a `heat_map` of its size.
pub fn defects(model: &DefectModel) -> Result<Vec<u8>> {
    let graph = Graph::of_tensors();
    let image = photo::input(&graph);
    let cells = describe(&model.describer, image)?;

    let calibration = &model.calibration;
    let [cols, rows] = model.grid();
    let heat_of = |distances, gauge: Gauge| {
        let grid = Tensor::reshape(distances, &[rows as i64, cols as i64]);
        let smooth = (0..calibration.passes).fold(grid, |grid, _| smoothed(smoothed(grid, 1, cols), 0, rows));
        (smooth - gauge.usual) / gauge.unit
    };
    let mut heat = heat_of(from_cones(&model.cones, cells), calibration.cones);
    if let Some((places, gauge)) = model.places.as_ref().zip(calibration.places) {
        heat = heat.max(heat_of(from_places(places, cells), gauge));
    }
    let scores = heat / calibration.threshold - 1.0;

    scores.reshape(&[-1]).largest(0).output("score", DataType::Float, &[Side::Fixed(1)]);
    let heat_map =
        scores.unsqueeze(&[0, 1]).resize_grid(image.grid_size(), Filter::Bilinear).reshape_to(image.sides(2..4));
    heat_map.output("heat_map", DataType::Float, &[Side::Free("height"), Side::Free("width")]);
    Ok(graph.finish(&[("threshold", "0".into())]))
}

/// A row for each cell.
fn describe<'g>(describer: &Describer, image: Tensor<'g>) -> Result<Tensor<'g>> {
    let graph = image.graph;
    let stride = describer.encoder.network()?.stride()?;
    let resized = bicubic::resized(image, graph.pair(describer.grid.map(|side| (side * stride) as f64)));
    let tiling = describer.tiling();
    let cut = |corner: [usize; 2]| {
        let pixels = |axis: usize| (corner[axis] * stride) as i64..((corner[axis] + tiling.tile[axis]) * stride) as i64;
        resized.slice(2, pixels(1)).slice(3, pixels(0))
    };
    let tiles = Tensor::concat(0, &Vec::from_iter(tiling.corners().into_iter().map(cut)));
    let cells = photo::cells(&describer.encoder, tiles, Wanted::Textures)?;

    let [tile_cols, tile_rows] = tiling.tile;
    let source = |place: [usize; 2]| {
        let (tile, [x, y]) = tiling.source_of(place);
        (tile * tile_rows + y) * tile_cols + x
    };
    let sources = graph.positions(CellGrid::<u8>::zeros(describer.grid, 0).places().map(source));
    Ok(cells.to_rows().gather(0, sources))
}

/// Every cone's coordinates are computed, and the nearest one's are kept.
fn from_cones<'g>(cones: &Cones, cells: Tensor<'g>) -> Tensor<'g> {
    let graph = cells.graph;
    let channels = cones.channels();
    let count = cones.0.len();
    let rank = cones.0.iter().map(|axes| axes.rank).max().unwrap_or(0).max(1);
    let vertices =
        graph.array(&[count, channels], &Vec::from_iter(cones.0.iter().flat_map(|axes| axes.centre.clone())));
    let mut directions = Vec::new();
    for (k, axes) in cones.0.iter().enumerate() {
        directions.extend(axes.directions().concat());
        directions.resize((k + 1) * rank * channels, 0.0);
    }
    let directions = graph.array(&[count * rank, channels], &directions).flipped();

    let half_norms = vertices.squared_norm(1).reshape(&[-1]) / 2.0;
    let nearest = (half_norms - cells.matmul(vertices.flipped())).argmin(1);
    let offsets = cells - vertices.gather(0, nearest.reshape(&[-1]));
    let own_axes = nearest * graph.positions([rank]) + graph.positions(0..rank);
    let coordinates = offsets.matmul(directions).gather_each(1, own_axes);
    (offsets.squared_norm(1) - coordinates.squared_norm(1)).relu().sqrt() + coordinates.abs().sum(1) * SLOPE
}

fn from_places<'g>(places: &Places, cells: Tensor<'g>) -> Tensor<'g> {
    let count = places.spreads.len();
    let means = cells.graph.array(&[count, places.means.len() / count], &places.means);
    (cells - means).squared_norm(1).sqrt() / cells.graph.array(&[count, 1], &places.spreads)
}

fn smoothed(grid: Tensor<'_>, axis: i64, side: usize) -> Tensor<'_> {
    let before = grid.gather(axis, grid.graph.positions((0..side).map(|at| at.saturating_sub(1))));
    let after = grid.gather(axis, grid.graph.positions((0..side).map(|at| (at + 1).min(side - 1))));
    before * SMOOTHING[0] + grid * SMOOTHING[1] + after * SMOOTHING[2]
}
