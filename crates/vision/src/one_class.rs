//! The distance from a one-class cone, which has a vertex `c` and some principal axes through it.
//!
//! With `p` the coordinates of `x − c` on the axes and `r` what is left over, the distance of `x` is
//! `‖r‖ + slope·‖p‖₁`. The class varies along the axes, so leaving them counts far more. Every direction counts, and so
//! any limit on the distance encloses a bounded region, as Cevikalp and Triggs (2017) ask.

use polycone_learn::pca::Axes;
use polycone_learn::{Row, kernels};
use polycone_nn::onnx::Tensor;

/// So many rows stay in the nearest cache while they are projected.
const BLOCK: usize = 4 * kernels::ROWS_TOGETHER;

/// Each row's distance from the cone.
pub fn distances<'a>(rows: impl Iterator<Item = &'a [f32]>, cone: &Axes, slope: f32) -> Vec<f32> {
    let stride = cone.stride();
    let mut distances = Vec::new();
    let mut scratch = Vec::new();
    let mut coordinates = vec![0.0; BLOCK * stride];
    let mut squared_norms = [0.0; BLOCK];
    for block in Vec::from_iter(rows.map(Row::Dense)).chunks(BLOCK) {
        cone.project_block(block, &mut scratch, &mut coordinates, &mut squared_norms);
        for (k, squared_norm) in squared_norms[..block.len()].iter().enumerate() {
            let own = &coordinates[k * stride..][..stride];
            let residual = (squared_norm - kernels::squared_norm(own)).max(0.0).sqrt();
            distances.push(residual + slope * own.iter().map(|coordinate| coordinate.abs()).sum::<f32>());
        }
    }
    distances
}

/// For each of the `rows`, its distance from each of some `cones`, and its squared distance from each one's vertex.
pub fn distances_in_graph<'g>(rows: Tensor<'g>, cones: &[Axes], slope: f32) -> [Tensor<'g>; 2] {
    let graph = rows.graph;
    let (count, width) = (cones.len(), cones[0].centre.len());
    let rank = cones.iter().map(|cone| cone.rank).max().unwrap_or(0).max(1);
    let mut directions = Vec::new();
    let mut origins = Vec::new();
    for (k, cone) in cones.iter().enumerate() {
        origins.extend(cone.directions().iter().map(|direction| kernels::dot(direction, &cone.centre)));
        origins.resize((k + 1) * rank, 0.0);
        directions.extend(cone.directions().concat());
        directions.resize((k + 1) * rank * width, 0.0);
    }
    let directions = graph.array(&[count * rank, width], &directions).flipped();
    let vertices = graph.array(&[count, width], &Vec::from_iter(cones.iter().flat_map(|cone| cone.centre.clone())));

    let products = rows.matmul(vertices.flipped());
    let to_vertices = rows.squared_norm(1) - products * 2.0 + vertices.squared_norm(1).reshape(&[-1]);
    let coordinates = (rows.matmul(directions) - graph.list(&origins)).reshape(&[-1, count as i64, rank as i64]);
    let [along, steps] = [coordinates.squared_norm(2), coordinates.abs().sum(2)].map(|sum| sum.reshape(&[0, -1]));
    [(to_vertices - along).relu().sqrt() + steps * slope, to_vertices]
}
