//! The surroundings of a box at a fixed size, as HOG cells, and a part's score at each of their corners.

use super::tree::{self, Spot, Spring};
use crate::features::{FeatureMap, Features, HOG_CHANNELS, Handcrafted};
use crate::pyramid::{Grid, Level};
use crate::scan::{Care, Filter, Sheet};
use crate::template::Shape;
use crate::{Image, Rect, Result};

/// The side of a cell in pixels.
const CELL: usize = 4;
/// The box's mean side in cells, and how much wider the crop is.
const BOX: f64 = 16.0;
const MARGIN: f64 = 1.5;
/// A part's window, in cells a side.
const WINDOW: usize = 8;
pub const SHAPE: Shape = Shape { window: [WINDOW; 2], object: [WINDOW as f64; 2] };
/// The values in a part's window.
pub const VALUES: usize = WINDOW * WINDOW * HOG_CHANNELS;
/// The limits on a side of the crop, in cells, however thin the boxes are.
pub const MIN_SIDE: usize = 8;
pub const MAX_SIDE: usize = 64;

/// The cells of a crop of boxes with this ratio of width to height.
pub fn span(aspect: f64) -> [usize; 2] {
    [aspect, 1.0 / aspect].map(|ratio| ((BOX * MARGIN * ratio.sqrt()).round() as usize).clamp(MIN_SIDE, MAX_SIDE))
}

pub struct Crop {
    level: Level,
    region: Rect,
}

impl Crop {
    pub fn new(image: &Image, rect: Rect, span: [usize; 2]) -> Result<Self> {
        let region = Rect::around(rect.centre(), MARGIN * rect.w, MARGIN * rect.h);
        let map = Handcrafted::new(Features::Hog, CELL);
        let cells = map.cells_of(image.region(region, span.map(|count| count * CELL)).view())?;
        Ok(Self { level: Level { grid: Grid::plain(span), cells, outside: map.outside() }, region })
    }

    /// The spots across and down: the corners of the cells.
    pub fn size(&self) -> [usize; 2] {
        self.level.grid.span.map(|count| count + 1)
    }

    pub fn to_grid(&self, [x, y]: [f64; 2]) -> [f32; 2] {
        let [cols, rows] = self.level.grid.span.map(|count| count as f64);
        [
            ((x - self.region.x) / self.region.w * cols).clamp(0.0, cols) as f32,
            ((y - self.region.y) / self.region.h * rows).clamp(0.0, rows) as f32,
        ]
    }

    pub fn to_image(&self, [x, y]: [f32; 2]) -> [f64; 2] {
        let [cols, rows] = self.level.grid.span.map(|count| count as f64);
        [self.region.x + f64::from(x) / cols * self.region.w, self.region.y + f64::from(y) / rows * self.region.h]
    }

    /// The window centred on a spot.
    pub fn window(&self, spot: Spot) -> Vec<u8> {
        self.level.window(spot.map(|at| at as isize - WINDOW as isize / 2), SHAPE.window)
    }

    /// Each template's score at every spot.
    pub fn maps<'a>(&self, filters: impl Iterator<Item = &'a Filter>) -> Vec<Vec<f32>> {
        let [cols, rows] = self.size();
        let first = -(WINDOW as isize) / 2;
        let sheet = Sheet::new(&self.level, [first; 2], [cols + WINDOW, rows + WINDOW], None);
        let map = |filter| {
            let mut map = vec![0.0; cols * rows];
            sheet.score(filter, [first; 2], cols, Care::Exact, &mut map);
            map
        };
        filters.map(map).collect()
    }

    /// Each part's place on the grid.
    pub fn locate(&self, filters: &[Filter], springs: &[Spring]) -> Vec<[f32; 2]> {
        let maps = self.maps(filters.iter());
        let spots = tree::place(springs, maps.clone(), self.size());
        let parabolas: Vec<_> = spots.iter().zip(&maps).map(|(&spot, map)| self.parabolas(spot, map)).collect();
        tree::refine(springs, &spots, &parabolas)
    }

    /// Along each axis, the slope and the downward curvature of the parabola through a spot's score and its
    /// neighbours'.
    fn parabolas(&self, spot: Spot, map: &[f32]) -> [[f32; 2]; 2] {
        let size = self.size();
        let at = spot[1] * self.size()[0] + spot[0];
        [0, 1].map(|axis| {
            let step = if spot[axis] == 0 || spot[axis] + 1 == size[axis] { 0 } else { [1, size[0]][axis] };
            [0.5 * (map[at + step] - map[at - step]), (2.0 * map[at] - map[at + step] - map[at - step]).max(0.0)]
        })
    }
}
