//! Cutting a large grid into tiles for a network, each of which also sees some cells of its neighbours.

use super::CellGrid;
use crate::Result;
use polycone_nn::onnx::Tensor;
use std::ops::Range;

/// The cells by which a tile reaches into its neighbours.
const CONTEXT: usize = 3;

/// A tile's cells along one axis.
#[derive(Clone)]
pub struct Span {
    own: Range<usize>,
    pub with_context: Range<usize>,
}

/// A tile's cells across and down.
pub struct Tile(pub [Span; 2]);

/// The tiles along so many cells, none of which owns more than `max_side`.
pub fn spans(cells: usize, max_side: usize) -> impl Iterator<Item = Span> {
    let tiles = cells.div_ceil(max_side);
    (0..tiles).map(move |tile| {
        let own = tile * cells / tiles..(tile + 1) * cells / tiles;
        Span { with_context: own.start.saturating_sub(CONTEXT)..(own.end + CONTEXT).min(cells), own }
    })
}

/// The tiles of a grid, row by row.
pub fn tiles([cols, rows]: [usize; 2], max_side: usize) -> Vec<Tile> {
    let row_of = |down: Span| spans(cols, max_side).map(move |across| Tile([across, down.clone()]));
    spans(rows, max_side).flat_map(row_of).collect()
}

impl Tile {
    /// The first cell that it sees.
    pub fn corner(&self) -> [usize; 2] {
        self.0.each_ref().map(|span| span.with_context.start)
    }

    /// The cells that it sees, across and down.
    pub fn size(&self) -> [usize; 2] {
        self.0.each_ref().map(|span| span.with_context.len())
    }

    /// Copies its own cells from a `part`, which covers what it sees in cells of any fineness, into the `whole`.
    pub fn paste<T: Copy + Default>(&self, part: &CellGrid<T>, whole: &mut CellGrid<T>) {
        let fineness = part.size[0] / self.size()[0];
        let [left, top] = self.corner().map(|start| start * fineness);
        let [across, down] = self.0.each_ref().map(|span| span.own.start * fineness..span.own.end * fineness);
        for y in down {
            across.clone().for_each(|x| whole.at_mut([x, y]).copy_from_slice(part.at([x - left, y - top])));
        }
    }
}

/// A grid of `size` in a graph, pasted from its tiles. `cells` gives the `channels` from one corner up to another.
pub fn in_graph<'g>(
    size: Tensor<'g>,
    max_side: usize,
    channels: usize,
    cells: impl Fn(Tensor<'g>, Tensor<'g>) -> Result<Tensor<'g>>,
) -> Result<Tensor<'g>> {
    let graph = size.graph;
    let counts = (size / max_side as f32).ceil();
    if counts.known() == Some(vec![1.0; 2]) {
        return cells(size * 0.0, size);
    }
    let blank = graph.array(&[1, channels, 1, 1], &vec![0.0; channels]).expand(size.reversed().int());
    graph.repeat(counts.product(0), blank, |k, whole| {
        let tile = Tensor::concat(0, &[k.remainder(counts.entry(0)), (k / counts.entry(0)).floor()]);
        let [start, end] = [tile, tile + 1.0].map(|tile| (tile * size / counts).floor());
        let from = (start - CONTEXT as f32).relu();
        let own = cells(from, (end + CONTEXT as f32).min(size))?.crop(start - from, end - from);
        let none = graph.list(&[0.0; 2]);
        let margins = Tensor::concat(0, &[none, start.reversed(), none, (size - end).reversed()]);
        Ok(whole + own.apply("Pad", &[margins.int()], &[]))
    })
}

#[cfg(test)]
#[cfg(feature = "runtime")]
mod tests {
    use super::*;
    use polycone_nn::onnx::evaluate;

    #[test]
    fn the_graph_pastes_the_same_tiles() {
        // Each cell holds its place in its tile, which shows where tiles start and what they own.
        let (size, max_side) = ([23, 9], 8);
        let mut whole = CellGrid::zeros(size, 2);
        for tile in tiles(size, max_side) {
            let mut part = CellGrid::zeros(tile.size(), 2);
            part.values = part.places().flatten().map(|at| at as f32).collect();
            tile.paste(&part, &mut whole);
        }
        let found = evaluate(|graph| {
            let places = |from, to| Ok(Tensor::places(to - from).to_grid(to - from));
            in_graph(graph.pair(size.map(|side| side as f64)), max_side, 2, places).unwrap()
        });
        assert_eq!(found, whole.to_planes());
        assert_eq!((whole.at([6, 3]), whole.at([7, 4])), (&[6.0, 3.0][..], &[3.0, 3.0][..]));
    }
}
