//! Where in a photo a defect model looks.

use crate::masks::Mask;
use crate::{Image, Result};
use polycone_learn::require;
use polycone_nn::onnx::Tensor;

/// A cell is looked at if this share of it is marked.
const MIN_SHARE: f64 = 0.5;
/// The network sees this grey outside, so that nothing there can change a cell inside.
const BLANK: u8 = 128;

/// Whether each cell of a grid is looked at, row by row. Empty for all.
#[derive(Clone, Debug, Default)]
pub struct Region(pub Vec<bool>);

impl Region {
    /// The cells that a `mask` marks, once it is stretched to the `grid`.
    pub(super) fn new(mask: &Mask, grid: [usize; 2]) -> Result<Self> {
        let size = mask.size();
        let is_marked = |place: [usize; 2]| {
            let [columns, rows] = [0, 1].map(|axis| {
                place[axis] * size[axis] / grid[axis]..((place[axis] + 1) * size[axis]).div_ceil(grid[axis])
            });
            let pixels = columns.len() * rows.len();
            let marked = columns.flat_map(|x| rows.clone().map(move |y| [x, y])).filter(|&pixel| mask.contains(pixel));
            marked.count() as f64 >= MIN_SHARE * pixels as f64
        };
        let cells = Vec::from_iter(polycone_nn::places(grid).map(is_marked));
        require!(
            cells.contains(&true),
            Data,
            "the region marks too little to look at: make it white where defects count"
        );
        Ok(Self(cells))
    }

    /// Whether it has the cell at this position.
    pub(super) fn has(&self, cell: usize) -> bool {
        self.0.get(cell).copied().unwrap_or(true)
    }

    /// Whether it has a point of the photo, which is given in shares of its sides.
    pub(super) fn has_point(&self, point: [f64; 2], grid: [usize; 2]) -> bool {
        let [x, y] = [0, 1].map(|axis| (point[axis] * grid[axis] as f64) as usize);
        point.iter().all(|share| (0.0..1.0).contains(share)) && self.has(y * grid[0] + x)
    }

    /// Those of some `cells` that it has.
    pub(super) fn among<T>(&self, cells: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        cells.enumerate().filter(|(cell, _)| self.has(*cell)).map(|(_, cell)| cell)
    }

    /// An image with `stride` pixels a cell, blank outside.
    pub(super) fn blanked(&self, image: Image, stride: usize) -> Result<Image> {
        if self.0.is_empty() {
            return Ok(image);
        }
        let [width, height] = image.size();
        let mut bytes = image.to_rgb();
        for ([x, y], pixel) in polycone_nn::places(image.size()).zip(bytes.chunks_mut(3)) {
            if !self.has(y / stride * (width / stride) + x / stride) {
                pixel.fill(BLANK);
            }
        }
        Image::new(width, height, 3, &bytes)
    }

    /// Gives each cell outside the `value`.
    pub(super) fn fill_outside(&self, cells: &mut [f32], value: f32) {
        cells.iter_mut().zip(&self.0).filter(|(_, is_inside)| !**is_inside).for_each(|(cell, _)| *cell = value);
    }

    /// Gives each cell outside the mean distance inside, so that smoothing treats the region's edge like any other place.
    pub(super) fn levelled(&self, mut distances: Vec<f32>) -> Vec<f32> {
        let mean = polycone_learn::stats::average(self.among(distances.iter()).map(|&distance| distance.into()));
        self.fill_outside(&mut distances, mean.unwrap_or(0.0) as f32);
        distances
    }

    fn in_graph<'g>(&self, like: Tensor<'g>, shape: &[usize]) -> Tensor<'g> {
        like.graph.array(shape, &Vec::from_iter(self.0.iter().map(|&is_inside| f32::from(is_inside)))).above(0.0)
    }

    /// [`Region::among`] for rows in a graph.
    pub(super) fn among_in_graph<'g>(&self, rows: Tensor<'g>) -> Tensor<'g> {
        if self.0.is_empty() { rows } else { rows.gather(0, rows.graph.positions(self.among(0..self.0.len()))) }
    }

    /// [`Region::fill_outside`] for a tensor of this `shape`.
    pub(super) fn filled_in_graph<'g>(
        &self,
        cells: Tensor<'g>,
        shape: &[usize],
        value: impl FnOnce() -> Tensor<'g>,
    ) -> Tensor<'g> {
        if self.0.is_empty() { cells } else { self.in_graph(cells, shape).select(cells, value()) }
    }

    /// [`Region::levelled`] for a column.
    pub(super) fn levelled_in_graph<'g>(&self, distances: Tensor<'g>) -> Tensor<'g> {
        let mean = || self.among_in_graph(distances).sum(0) / self.among(0..self.0.len()).count() as f32;
        self.filled_in_graph(distances, &[self.0.len(), 1], mean)
    }

    /// [`Region::blanked`] in a graph.
    pub(super) fn blanked_in_graph<'g>(
        &self,
        image: Tensor<'g>,
        [cols, rows]: [usize; 2],
        stride: usize,
    ) -> Tensor<'g> {
        if self.0.is_empty() {
            return image;
        }
        let graph = image.graph;
        let cell_of_pixel = |cells: usize| graph.positions((0..cells * stride).map(|pixel| pixel / stride));
        let pixels = self.in_graph(image, &[rows, cols]).gather(0, cell_of_pixel(rows)).gather(1, cell_of_pixel(cols));
        pixels.select(image, graph.list(&[BLANK.into()]))
    }
}
