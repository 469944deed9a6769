//! Convolution, as a matrix product over windows (im2col), and max pooling.

use super::projection::Projection;
use crate::checkpoint::{Checkpoint, check_fit};
use crate::onnx::{Attribute, Tensor};
use crate::value::Value;
use crate::{CellGrid, Result};

/// Windows are copied out and multiplied this many at a time, which keeps them in the cache.
const WINDOWS_PER_CHUNK: usize = 192;
/// PyTorch's, in batch normalisation.
const BATCH_NORM_EPSILON: f32 = 1e-5;

/// A square window that slides over a grid.
#[derive(Clone, Copy)]
pub struct Window {
    pub side: usize,
    pub stride: usize,
    pub padding: usize,
}

impl Window {
    /// A window of an odd `side`, centred on every `stride`th cell.
    pub fn centred(side: usize, stride: usize) -> Self {
        Self { side, stride, padding: side / 2 }
    }

    fn positions(self, size: [usize; 2]) -> [usize; 2] {
        size.map(|cells| (cells + 2 * self.padding - self.side) / self.stride + 1)
    }

    /// Calls `visit` for each line of the window at this position that lies in the grid, with where the line's part
    /// inside the grid starts in the window, and that part's values.
    fn for_each_line(self, grid: &CellGrid, position: [usize; 2], mut visit: impl FnMut(usize, &[f32])) {
        let [left, top] = position.map(|at| at * self.stride);
        let inside =
            |start: usize, cells: usize| start.max(self.padding)..(start + self.side).min(cells + self.padding);
        let across = inside(left, grid.size[0]);
        for y in inside(top, grid.size[1]) {
            let first = (y - self.padding) * grid.size[0] + across.start - self.padding;
            let offset = (y - top) * self.side + across.start - left;
            visit(offset * grid.channels, &grid.values[first * grid.channels..][..across.len() * grid.channels]);
        }
    }

    fn in_graph<T>(self, build: impl FnOnce(&[(&str, Attribute<'_>)]) -> T) -> T {
        build(&[
            ("kernel_shape", Attribute::Ints(&[self.side as i64; 2])),
            ("strides", Attribute::Ints(&[self.stride as i64; 2])),
            ("pads", Attribute::Ints(&[self.padding as i64; 4])),
        ])
    }

    /// PyTorch's `MaxPool2d`.
    pub fn max_pool<'v>(self, x: &Value<'v>) -> Value<'v> {
        match x {
            Value::Native(x) => {
                let mut y = x.pool.array(self.positions(x.size), x.channels);
                y.values.fill(f32::MIN);
                for position in y.places() {
                    let maxima = y.at_mut(position);
                    self.for_each_line(x, position, |_, line| {
                        for cell in line.chunks(x.channels) {
                            maxima.iter_mut().zip(cell).for_each(|(maximum, value)| *maximum = maximum.max(*value));
                        }
                    });
                }
                Value::Native(y)
            }
            Value::Graph(x) => {
                let x = x.channels_first();
                // OpenCV takes a pooling near a quantised layer for one in int8, and fails.
                let is_tiling = x.graph.is_fixed() && self.side == self.stride && self.padding == 0;
                let of_tiles = is_tiling.then(|| x.tile_cells(self.side).into_iter().reduce(Tensor::max)).flatten();
                Value::channels_first(
                    of_tiles.unwrap_or_else(|| self.in_graph(|window| x.apply("MaxPool", &[], window))),
                )
            }
        }
    }
}

/// PyTorch's `Conv2d`.
pub struct Conv {
    projection: Projection,
    window: Window,
}

impl Conv {
    fn new(projection: Projection, channels: usize, window: Window) -> Result<Self> {
        check_fit(projection.shape()[1..] == [channels, window.side, window.side], &projection.name)?;
        Ok(Self { projection, window })
    }

    /// A vision transformer's patch embedding, whose windows do not overlap. It stays in floats.
    pub fn load_patches(checkpoint: &Checkpoint, name: &str, channels: usize) -> Result<Self> {
        let projection = Projection::load(checkpoint, name, 4, true, false)?;
        let side = projection.shape()[2];
        Self::new(projection, channels, Window { side, stride: side, padding: 0 })
    }

    /// One that stays in floats.
    pub fn load_in_floats(checkpoint: &Checkpoint, name: &str, channels: usize, window: Window) -> Result<Self> {
        Self::new(Projection::load(checkpoint, name, 4, true, false)?, channels, window)
    }

    /// A centred convolution without a bias, with the batch normalisation called `norm` folded in.
    pub fn load_with_batch_norm(
        checkpoint: &Checkpoint,
        [name, norm]: [&str; 2],
        channels: usize,
        stride: usize,
    ) -> Result<Self> {
        let mut projection = Projection::load(checkpoint, name, 4, false, true)?;
        let statistic = |part: &str| checkpoint.vector(&format!("{norm}.{part}"), projection.outputs());
        let (gains, biases) = (statistic("weight")?, statistic("bias")?);
        let (means, variances) = (statistic("running_mean")?, statistic("running_var")?);
        for output in 0..gains.len() {
            let factor = gains[output] / (variances[output] + BATCH_NORM_EPSILON).sqrt();
            projection.fold(output, factor, biases[output] - factor * means[output]);
        }
        let side = projection.shape()[2];
        check_fit(side % 2 == 1, name)?;
        Self::new(projection, channels, Window::centred(side, stride))
    }

    pub fn outputs(&self) -> usize {
        self.projection.outputs()
    }

    pub fn stride(&self) -> usize {
        self.window.stride
    }

    fn convolve(&self, x: &CellGrid, y: &mut CellGrid) {
        if self.window.side == 1 && self.window.stride == 1 {
            return self.projection.apply(&x.values, &mut y.values);
        }
        let inputs = self.projection.inputs();
        let mut positions = y.places();
        let mut windows = Vec::new();
        for outputs in y.values.chunks_mut(WINDOWS_PER_CHUNK * self.outputs()) {
            windows.clear();
            for position in positions.by_ref().take(WINDOWS_PER_CHUNK) {
                let start = windows.len();
                self.window.for_each_line(x, position, |offset, line| {
                    windows.resize(start + offset, 0.0);
                    windows.extend_from_slice(line);
                });
                windows.resize(start + inputs, 0.0);
            }
            self.projection.apply(&windows, outputs);
        }
    }

    pub fn forward<'v>(&self, x: &Value<'v>) -> Value<'v> {
        match x {
            Value::Native(x) => {
                let mut y = x.pool.array(self.window.positions(x.size), self.outputs());
                self.convolve(x, &mut y);
                Value::Native(y)
            }
            Value::Graph(x) => {
                let x = x.channels_first();
                x.graph.in_scope(&self.projection.name, || {
                    let constants = self.projection.constants(x.graph);
                    Value::channels_first(self.window.in_graph(|window| x.apply("Conv", &constants, window)))
                })
            }
        }
    }
}
