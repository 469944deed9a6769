//! Operations that only move values: taking them apart, and putting them together.

use crate::CellGrid;
use crate::onnx::Tensor;
use crate::value::Value;
use std::ops::Range;

impl<'v> Value<'v> {
    /// A constant, for the pass that this value belongs to.
    pub fn constant(&self, grid: CellGrid) -> Self {
        match self {
            Self::Native(x) => Self::Native(x.pool.adopt(grid)),
            Self::Graph(x) => {
                let shape = [1, grid.size[1], grid.size[0], grid.channels];
                Self::channels_last(x.laid_out_like(*x).graph.array(&shape, &grid.values))
            }
        }
    }

    /// One token, as a grid of one cell.
    pub fn token(&self, position: usize) -> Self {
        match self {
            Self::Native(x) => self.constant(x.cropped([position, 0], [1, 1])),
            Self::Graph(x) => Self::channels_last(x.channels_last().slice(2, position as i64..position as i64 + 1)),
        }
    }

    /// The tokens of some `parts`, one after another.
    pub fn in_a_row(parts: &[Self]) -> Self {
        match &parts[0] {
            Self::Native(first) => {
                let values = Vec::from_iter(parts.iter().map(|part| &part.array().values[..])).concat();
                parts[0].constant(CellGrid {
                    size: [values.len() / first.channels, 1],
                    channels: first.channels,
                    values,
                })
            }
            Self::Graph(_) => {
                let parts = Vec::from_iter(parts.iter().map(|part| part.symbol().channels_last()));
                Self::channels_last(Tensor::concat(2, &parts))
            }
        }
    }

    /// The tokens after the first, on the grid of the `patches` that they came from.
    pub fn patch_tokens(&self, patches: &Self) -> Self {
        match self {
            Self::Native(x) => {
                let mut grid = patches.array().with_channels(x.channels);
                grid.values.copy_from_slice(&x.values[x.channels..]);
                Self::Native(grid)
            }
            Self::Graph(x) => {
                let shape = patches.symbol().channels_last().sides(0..4);
                Self::channels_last(x.channels_last().slice(2, 1..i64::MAX).reshape_to(shape))
            }
        }
    }

    /// These channels of each cell.
    pub fn channels(&self, range: Range<usize>) -> Self {
        match self {
            Self::Native(x) => {
                let mut y = x.with_channels(range.len());
                for (own, cell) in y.values.chunks_mut(range.len()).zip(x.values.chunks(x.channels)) {
                    own.copy_from_slice(&cell[range.clone()]);
                }
                Self::Native(y)
            }
            Self::Graph(x) => Self::channels_last(x.channels_last().slice(3, range.start as i64..range.end as i64)),
        }
    }

    /// The channels of some `layers` on one grid, one after another in each cell.
    pub fn concat(layers: &[Self]) -> Self {
        match &layers[0] {
            Self::Native(_) => {
                layers[0].constant(CellGrid::stacked(&Vec::from_iter(layers.iter().map(|layer| &**layer.array()))))
            }
            Self::Graph(_) => {
                let layers = Vec::from_iter(layers.iter().map(|layer| layer.symbol().channels_first()));
                Self::channels_first(Tensor::concat(1, &layers))
            }
        }
    }

    /// See [`CellGrid::depth_to_space`].
    pub fn depth_to_space(&self) -> Self {
        match self {
            Self::Native(x) => self.constant(x.depth_to_space()),
            Self::Graph(x) => Self::channels_first(x.channels_first().depth_to_space(2)),
        }
    }

    /// What `work` makes of each square of `side` cells, put together again. It gives one cell for each `stride`. The
    /// last squares are filled up with zeros.
    pub fn in_windows(&self, side: usize, stride: usize, work: impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::Native(x) => {
                let mut whole = None;
                for place in crate::grid::places(x.size.map(|cells| cells.div_ceil(side))) {
                    let corner = place.map(|at| at * side);
                    let mut window = x.pool.array([side; 2], x.channels);
                    if (0..2).any(|axis| corner[axis] + side > x.size[axis]) {
                        window.values.fill(0.0);
                    }
                    window.paste(x, corner, [0, 0]);
                    let part = work(&Self::Native(window)).into_array();
                    let whole =
                        whole.get_or_insert_with(|| x.pool.array(x.size.map(|cells| cells / stride), part.channels));
                    whole.paste(&part, [0, 0], corner.map(|at| at / stride));
                }
                Self::Native(whole.expect("a grid has cells"))
            }
            Self::Graph(x) => {
                let x = x.channels_last();
                let number = |value: i64| x.graph.list(&[value as f32]);
                let shape = |sides: &[Tensor<'v>]| Tensor::concat(0, sides).int();
                let [size, own, after] = [x.sides(1..3).float(), number(side as i64), number((side / stride) as i64)];
                let counts = (size / own).ceil();
                let [rows, columns, rest] = [counts.entry(0), counts.entry(1), number(-1)];
                let padding = shape(&[x.graph.list(&[0.0; 5]), counts * own - size, number(0)]);
                let squares = x.apply("Pad", &[padding], &[]).reshape_to(shape(&[rows, own, columns, own, rest]));
                let batch = squares.transpose(&[0, 2, 1, 3, 4]).reshape_to(shape(&[rows * columns, own, own, rest]));
                let parts = work(&Self::channels_last(batch)).symbol().channels_last();
                let lines = parts.reshape_to(shape(&[rows, columns, after, after, rest])).transpose(&[0, 2, 1, 3, 4]);
                let whole = lines.reshape_to(shape(&[number(1), counts * after, rest]));
                Self::channels_last(whole.between(&[1, 2], size * 0.0, size / stride as f32))
            }
        }
    }
}
