//! An image's cells at many scales.
//!
//! Each level resizes the image to a whole number of cells, so cells line up with all four edges. Large levels are made
//! in bands, which bounds the memory and spreads one frame over the cores. Padding is not stored: whoever reads past a
//! level's edge gets the feature map's outside cell.

use crate::features::FeatureMap;
use crate::image::Resizing;
use crate::{Image, Rect, Result};
use rayon::prelude::*;

/// About how many pixels a band has.
const BAND_PIXELS: usize = 1 << 18;
/// A band is at least this many times as high as the margin that is computed twice.
const MIN_BAND_REACHES: usize = 16;
/// An image with a shorter side is not halved.
pub const MIN_SIDE_TO_HALVE: usize = 64;
/// Added to a level's cells before they are rounded, so that a half goes up however exactly it was computed.
pub const NUDGE: f64 = 1e-3;

/// The geometry of one level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// Cells across and down the whole image.
    pub span: [usize; 2],
    /// Pixels, at this scale, by which the cells are moved right and down: the way to steps finer than a cell.
    pub shift: [usize; 2],
    /// The image's pixels in a cell, across and down.
    pub pitch: [f64; 2],
    /// The pitch before it was rounded to fit the image.
    pub nominal: f64,
    /// Where the first cell starts in the image.
    origin: [f64; 2],
}

impl Grid {
    /// The levels of an image of `size`, from cells of about `finest` image pixels up by the factor `step`, for as long
    /// as `fits` says that a level of that span is of use. Each comes at `shifts` positions a cell in both directions.
    pub fn levels(
        size: [usize; 2],
        cell: usize,
        finest: f64,
        step: f64,
        shifts: usize,
        fits: impl Fn([usize; 2]) -> bool,
    ) -> Vec<Grid> {
        // Scales are whole powers of the step, so that the image's own scale is among them.
        let first = ((finest / cell as f64).ln() / step.ln()).round() as i32;
        let nominals = (first..).map(|power| cell as f64 * step.powi(power));
        let spans =
            nominals.map(|nominal| (size.map(|side| (side as f64 / nominal + NUDGE).round() as usize), nominal));
        let mut spans: Vec<_> = spans.take_while(|(span, _)| span[0] * span[1] > 0 && fits(*span)).collect();
        spans.dedup_by_key(|(span, _)| *span);
        let grid = |(span, nominal): ([usize; 2], f64), phase: usize| {
            let shift = [phase % shifts, phase / shifts].map(|part| part * cell / shifts);
            let pitch = [0, 1].map(|axis| size[axis] as f64 / span[axis] as f64);
            Grid {
                span,
                shift,
                pitch,
                nominal,
                origin: [0, 1].map(|axis| pitch[axis] * shift[axis] as f64 / cell as f64),
            }
        };
        let grids = spans.into_iter().flat_map(|span| (0..shifts * shifts).map(move |phase| grid(span, phase)));
        grids.filter(|grid| !grid.cells().contains(&0)).collect()
    }

    /// A level that is measured in its own cells.
    pub fn plain(span: [usize; 2]) -> Grid {
        Grid { span, shift: [0; 2], pitch: [1.0; 2], nominal: 1.0, origin: [0.0; 2] }
    }

    /// The cells that it has, across and down.
    pub fn cells(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.span[axis] - usize::from(self.shift[axis] > 0))
    }

    /// The image's box for one measured in cells.
    #[inline]
    pub fn to_image(self, rect: Rect) -> Rect {
        let [across, down] = self.pitch;
        Rect {
            x: self.origin[0] + rect.x * across,
            y: self.origin[1] + rect.y * down,
            w: rect.w * across,
            h: rect.h * down,
        }
    }

    /// A point of the image, measured in cells.
    pub fn to_cells(self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| (point[axis] - self.origin[axis]) / self.pitch[axis])
    }
}

/// One level's cells, row by row.
pub struct Level {
    /// Its geometry.
    pub grid: Grid,
    /// Its cells.
    pub cells: Vec<u8>,
    /// The cell beyond the edges, whose length is the number of channels.
    pub outside: Vec<u8>,
}

impl Level {
    /// Hands `write` the `size` cells whose top left is `corner`, in runs, row by row. They may lie beyond the edges.
    #[inline]
    pub fn read(&self, corner: [isize; 2], size: [usize; 2], mut write: impl FnMut(&[u8])) {
        let [cols, rows] = self.grid.cells().map(|count| count as isize);
        let channels = self.outside.len();
        let from = corner[0].clamp(0, cols);
        let to = (corner[0] + size[0] as isize).clamp(0, cols);
        let before = ((from - corner[0]).max(0) as usize).min(size[0]);
        for y in corner[1]..corner[1] + size[1] as isize {
            let inside = if (0..rows).contains(&y) { (to - from) as usize } else { 0 };
            (0..before).for_each(|_| write(&self.outside));
            if inside > 0 {
                write(&self.cells[(y * cols + from) as usize * channels..][..inside * channels]);
            }
            (before + inside..size[0]).for_each(|_| write(&self.outside));
        }
    }

    /// A copy of the `size` cells whose top left is `corner`.
    pub fn window(&self, corner: [isize; 2], size: [usize; 2]) -> Vec<u8> {
        let mut window = Vec::with_capacity(size[0] * size[1] * self.outside.len());
        self.read(corner, size, |run| window.extend_from_slice(run));
        window
    }
}

/// An image and its repeated halvings, from which any level is at most one halving away.
pub struct Octaves<'a> {
    image: &'a Image,
    halves: Vec<Image>,
    resizing: Resizing,
}

impl<'a> Octaves<'a> {
    /// Halves the image down to a few dozen pixels.
    pub fn new(image: &'a Image, resizing: Resizing) -> Self {
        let mut halves: Vec<Image> = Vec::new();
        loop {
            let last = halves.last().unwrap_or(image);
            if last.size().iter().any(|&side| side < MIN_SIDE_TO_HALVE) {
                break;
            }
            halves.push(last.halved(resizing));
        }
        Self { image, halves, resizing }
    }

    /// The cells of one level.
    pub fn level(&self, map: &dyn FeatureMap, grid: Grid) -> Result<Level> {
        let cell = map.cell();
        let [cols, rows] = grid.cells();
        let size = grid.span.map(|count| count * cell);
        let line = cols * map.channels();
        let large_enough = |half: &&Image| half.size()[0] >= size[0] && half.size()[1] >= size[1];
        let source = self.halves.iter().rfind(large_enough).unwrap_or(self.image);
        let highest_band = (BAND_PIXELS / (size[0] * cell)).max(MIN_BAND_REACHES * map.reach()).max(1);
        let band_count = rows.div_ceil(highest_band);
        let band = rows.div_ceil(band_count);
        let mut cells = vec![0; rows * line];
        cells.par_chunks_mut(band * line).enumerate().try_for_each(|(k, out)| {
            let top = (k * band).saturating_sub(map.reach());
            let bottom = ((k + 1) * band + map.reach()).min(rows);
            let first = top * cell + grid.shift[1];
            let extent = [cols * cell, (bottom - top) * cell];
            let resized =
                (source.size() != size).then(|| source.resized_rows(size, first..first + extent[1], self.resizing));
            let view = resized.as_ref().map_or_else(
                || source.crop([grid.shift[0], first], extent),
                |band| band.crop([grid.shift[0], 0], extent),
            );
            if band == rows {
                return map.compute(view, out);
            }
            let mut all = vec![0; (bottom - top) * line];
            map.compute(view, &mut all)?;
            out.copy_from_slice(&all[(k * band - top) * line..][..out.len()]);
            Ok(())
        })?;
        Ok(Level { grid, cells, outside: map.outside() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::{Features, Handcrafted, tests::noisy};

    #[test]
    fn bands_join_without_seams_and_reads_are_padded() {
        let image = noisy(800, 720, 1);
        let map = Handcrafted::new(Features::Hog, 8);
        let grid = Grid::levels(image.size(), 8, 8.0, 1.2, 2, |span| span[0] == 100)[3];
        assert_eq!((grid.cells(), grid.to_cells([12.0, 4.0])), ([99, 89], [1.0, 0.0]));
        let level = Octaves::new(&image, Resizing::Quick).level(&map, grid).unwrap();
        let mut whole = vec![0; 99 * 89 * 32];
        map.compute(image.crop([4, 4], [792, 712]), &mut whole).unwrap();
        assert!(level.cells == whole);
        assert_eq!(
            level.window([-1, -1], [2, 2]),
            [&map.outside()[..], &map.outside(), &map.outside(), &whole[..32]].concat()
        );
        assert_eq!(level.window([98, 88], [2, 1]), [&whole[whole.len() - 32..], &map.outside()].concat());
    }
}
