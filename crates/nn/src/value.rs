//! What flows between layers: a grid of cells, as numbers or as a symbol in an ONNX graph.
//!
//! A transformer's tokens are a grid of one row.

use crate::CellGrid;
use crate::onnx::Tensor;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// The buffers that one pass has finished with. Fresh ones would cost a page fault for every thousand values.
#[derive(Default)]
pub struct Pool(RefCell<Vec<Vec<f32>>>);

impl Pool {
    /// An array of this shape, whose values are arbitrary.
    pub fn array(&self, size: [usize; 2], channels: usize) -> Array<'_> {
        let length = size[0] * size[1] * channels;
        let mut spare = self.0.borrow_mut();
        let position = spare.iter().rposition(|buffer| buffer.len() == length);
        let values = position.map_or_else(|| vec![0.0; length], |position| spare.remove(position));
        self.adopt(CellGrid { size, channels, values })
    }

    /// The grid as an array.
    pub fn adopt(&self, grid: CellGrid) -> Array<'_> {
        Array { grid, pool: self }
    }
}

/// A grid whose buffer goes back to its pool when it is dropped.
pub struct Array<'p> {
    grid: CellGrid,
    pub pool: &'p Pool,
}

impl Array<'_> {
    /// An array of as many cells with so many channels, whose values are arbitrary.
    pub fn with_channels(&self, channels: usize) -> Self {
        self.pool.array(self.size, channels)
    }

    pub fn into_grid(mut self) -> CellGrid {
        CellGrid { values: std::mem::take(&mut self.values), ..self.grid }
    }
}

impl Clone for Array<'_> {
    fn clone(&self) -> Self {
        let mut copy = self.with_channels(self.channels);
        copy.values.copy_from_slice(&self.values);
        copy
    }
}

impl Deref for Array<'_> {
    type Target = CellGrid;

    fn deref(&self) -> &CellGrid {
        &self.grid
    }
}

impl DerefMut for Array<'_> {
    fn deref_mut(&mut self) -> &mut CellGrid {
        &mut self.grid
    }
}

impl Drop for Array<'_> {
    fn drop(&mut self) {
        self.pool.0.borrow_mut().push(std::mem::take(&mut self.grid.values));
    }
}

/// A grid in a graph, in the layout of the operator that made it. It is transposed only where the next needs the other.
#[derive(Clone, Copy)]
pub enum Symbol<'g> {
    /// `[1, channels, rows, columns]`, as convolutions have it.
    ChannelsFirst(Tensor<'g>),
    /// `[1, rows, columns, channels]`, as products have it.
    ChannelsLast(Tensor<'g>),
}

impl<'g> Symbol<'g> {
    pub fn channels_first(self) -> Tensor<'g> {
        match self {
            Self::ChannelsFirst(tensor) => tensor,
            Self::ChannelsLast(tensor) => tensor.transpose(&[0, 3, 1, 2]),
        }
    }

    pub fn channels_last(self) -> Tensor<'g> {
        match self {
            Self::ChannelsFirst(tensor) => tensor.transpose(&[0, 2, 3, 1]),
            Self::ChannelsLast(tensor) => tensor,
        }
    }

    /// The tensor in the layout of `other`.
    pub fn laid_out_like(self, other: Self) -> Tensor<'g> {
        match other {
            Self::ChannelsFirst(_) => self.channels_first(),
            Self::ChannelsLast(_) => self.channels_last(),
        }
    }

    /// The result of an operation that keeps the layout.
    pub fn map(self, operation: impl FnOnce(Tensor<'g>) -> Tensor<'g>) -> Self {
        match self {
            Self::ChannelsFirst(tensor) => Self::ChannelsFirst(operation(tensor)),
            Self::ChannelsLast(tensor) => Self::ChannelsLast(operation(tensor)),
        }
    }
}

/// A layer's input or output. All the values of one pass are of the same kind.
#[derive(Clone)]
pub enum Value<'v> {
    /// A layer computes its result.
    Native(Array<'v>),
    /// A layer adds its operators to the graph.
    Graph(Symbol<'v>),
}

impl<'v> Value<'v> {
    /// A graph's tensor shaped `[1, channels, rows, columns]`.
    pub fn channels_first(tensor: Tensor<'v>) -> Self {
        Self::Graph(Symbol::ChannelsFirst(tensor))
    }

    /// A graph's tensor shaped `[1, rows, columns, channels]`.
    pub fn channels_last(tensor: Tensor<'v>) -> Self {
        Self::Graph(Symbol::ChannelsLast(tensor))
    }

    /// Its numbers, in a native pass.
    pub fn array(&self) -> &Array<'v> {
        let Self::Native(array) = self else { unreachable!("a pass does not mix numbers and symbols") };
        array
    }

    /// The same, owned.
    pub fn into_array(self) -> Array<'v> {
        let Self::Native(array) = self else { unreachable!("a pass does not mix numbers and symbols") };
        array
    }

    /// Its symbol, in a pass that writes a graph.
    pub fn symbol(&self) -> Symbol<'v> {
        let Self::Graph(symbol) = self else { unreachable!("a pass does not mix numbers and symbols") };
        *symbol
    }
}
