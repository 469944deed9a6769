//! Tensors that are shaped (1, channels, rows, columns). Sizes and corners are pairs of floats: across, and then down.

use super::graph::{Attribute, Graph};
use super::tensor::Tensor;
use crate::CellGrid;

/// The parameter of the Catmull–Rom kernel.
const CATMULL_ROM: f32 = -0.5;

/// How to resize.
#[derive(Clone, Copy)]
pub enum Filter {
    /// Between the four nearest values.
    Bilinear,
    /// Pillow's bilinear filter, which is antialiased.
    PillowBilinear,
    /// Pillow's bicubic filter, which is antialiased.
    PillowBicubic,
}

impl Filter {
    /// The weights with which one of Pillow's filters makes `count` pixels of those `from` one `to` another, out of `all`. It
    /// has a row for each new pixel.
    pub fn matrix(self, [from, to, all, count]: [Tensor<'_>; 4]) -> Tensor<'_> {
        let step = (to - from) / count;
        let (old, new) = (all.range() + 0.5, from + (count.range().unsqueeze(&[1]) + 0.5) * step);
        let distances = ((old - new) / step.max(1.0)).abs();
        let weights = match self {
            Self::Bilinear | Self::PillowBilinear => (1.0 - distances).relu(),
            Self::PillowBicubic => {
                // Keys' kernel, as truncated powers.
                let [near, far] = [1.0, 2.0].map(|reach: f32| (reach - distances).relu());
                near * near * (3.0 + 4.0 * CATMULL_ROM - near * 2.0) + far * far * (far - 1.0) * -CATMULL_ROM
            }
        };
        let weights = weights * old.above(from).and(old.below(to)).float();
        weights / weights.sum(1)
    }
}

impl Graph {
    /// A constant grid.
    pub fn grid(&self, grid: &CellGrid) -> Tensor<'_> {
        self.array(&[1, grid.channels, grid.size[1], grid.size[0]], &grid.to_planes())
    }
}

impl Tensor<'_> {
    /// A pair the other way round.
    pub fn reversed(self) -> Self {
        self.gather(0, self.graph.integers(&[1, 0]))
    }

    /// Its columns and its rows.
    pub fn grid_size(self) -> Self {
        self.sides(2..4).reversed().float()
    }

    /// For a size: a row for each place of such a grid, with its column and its row.
    pub fn places(self) -> Self {
        let shape = self.reversed().int();
        let columns = self.entry(0).range().expand(shape);
        let rows = self.entry(1).range().unsqueeze(&[1]).expand(shape);
        Self::concat(1, &[columns, rows].map(|values| values.reshape(&[-1, 1])))
    }

    /// A row for each cell.
    pub fn to_rows(self) -> Self {
        self.transpose(&[1, 0, 2, 3]).reshape(&[0, -1]).flipped()
    }

    /// The grid of `size` whose cells are its rows.
    pub fn to_grid(self, size: Self) -> Self {
        self.flipped().reshape_to(Self::concat(0, &[self.graph.integers(&[1, -1]), size.reversed().int()]))
    }

    /// The cells from one corner up to another.
    pub fn crop(self, from: Self, to: Self) -> Self {
        self.between(&[3, 2], from, to)
    }

    /// With so many more cells of zeros on each side, across and down.
    pub fn with_zeros_round(self, [across, down]: [i64; 2]) -> Self {
        self.apply("Pad", &[self.graph.integers(&[0, 0, down, across, 0, 0, down, across])], &[])
    }

    /// With so many more channels of zeros.
    pub fn with_spare_channels(self, count: usize) -> Self {
        self.apply("Pad", &[self.graph.positions([0, 0, 0, 0, 0, count, 0, 0])], &[])
    }

    /// With one more cell on each side, like its neighbour.
    pub fn with_edges_repeated(self) -> Self {
        self.apply("Pad", &[self.graph.integers(&[0, 0, 1, 1, 0, 0, 1, 1])], &[("mode", Attribute::Text("edge"))])
    }

    /// For each cell inside the `margin`, the one at this offset from it.
    pub fn shifted(self, margin: i64, [across, down]: [i64; 2]) -> Self {
        let range = |offset: i64| margin + offset..if offset < margin { offset - margin } else { i64::MAX };
        self.slice(3, range(across)).slice(2, range(down))
    }

    /// For each place in a square of `side` cells, the grid of those that every such square has there.
    pub fn tile_cells(self, side: usize) -> Vec<Self> {
        let side = side as i64;
        let cell = |k: i64| {
            let bounds = [[k / side, k % side], [i64::MAX; 2], [2, 3], [side; 2]];
            self.apply("Slice", &bounds.map(|pair| self.graph.integers(&pair)), &[])
        };
        (0..side * side).map(cell).collect()
    }

    /// With each square of `side` cells as the channels of one.
    pub fn space_to_depth(self, side: usize) -> Self {
        Self::concat(1, &self.tile_cells(side))
    }

    /// The inverse of [`Tensor::space_to_depth`].
    pub fn depth_to_space(self, side: usize) -> Self {
        self.apply("DepthToSpace", &[], &[("blocksize", Attribute::Int(side as i64))])
    }

    /// Its rows (along `axis` 2) or its columns (3), mixed by a `matrix` with a row of weights for each new one. A constant
    /// matrix is cut into bands, so that most of its zeros cost nothing.
    pub fn mixed_along(self, axis: i64, matrix: Self) -> Self {
        const BAND: usize = 48;
        let mix =
            |lines: Self, matrix: Self| if axis == 2 { matrix.matmul(lines) } else { lines.matmul(matrix.flipped()) };
        let Some((weights, width)) = matrix.known().zip(matrix.length(1).known()) else { return mix(self, matrix) };
        let width = width[0] as usize;
        let of_band = |band: &[f32]| {
            let is_used = |column: &usize| band[*column..].iter().step_by(width).any(|&weight| weight != 0.0);
            let used = (0..width).find(is_used).unwrap_or(0)..(0..width).rfind(is_used).unwrap_or(0) + 1;
            let own = Vec::from_iter(band.chunks(width).flat_map(|row| &row[used.clone()]).copied());
            mix(
                self.slice(axis, used.start as i64..used.end as i64),
                self.graph.array(&[band.len() / width, used.len()], &own),
            )
        };
        Self::concat(axis, &Vec::from_iter(weights.chunks(BAND * width).map(of_band)))
    }

    /// The same area in a grid of another size.
    pub fn resize_grid(self, size: Self, filter: Filter) -> Self {
        let mut attributes = match filter {
            Filter::Bilinear | Filter::PillowBilinear => vec![("mode", Attribute::Text("linear"))],
            Filter::PillowBicubic => {
                vec![("mode", Attribute::Text("cubic")), ("cubic_coeff_a", Attribute::Float(CATMULL_ROM))]
            }
        };
        if !matches!(filter, Filter::Bilinear) {
            attributes.extend([("antialias", Attribute::Int(1)), ("exclude_outside", Attribute::Int(1))]);
        }
        let shape = Self::concat(0, &[self.sides(0..2), size.reversed().int()]);
        self.graph.tensor(&self.graph.op_with("Resize", &[&self.name(), "", "", &shape.name()], &attributes))
    }
}
