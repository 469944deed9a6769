//! How odd each part of a photo is.

use crate::detect::DetectOptions;
use crate::features::CellGrid;
use crate::image::blend;
use crate::masks::Mask;
use crate::{Detection, Rect};
use polycone_learn::SortByFloat;
use polycone_nn::onnx::Tensor;

/// What a defect's box is called.
pub const LABEL: &str = "defect";
/// The score of a cell at the usual distance, and of one that is not looked at.
pub(super) const ORDINARY_SCORE: f32 = -1.0;
/// One pass of smoothing, along each axis in turn. The grid's edges are continued outwards.
const SMOOTHING: [f32; 3] = [0.2, 0.6, 0.2];
/// Asking for all boxes gives those above this score, which is half way down to an ordinary cell's.
const ALL_THRESHOLD: f32 = -0.5;
/// A box covers the cells that rise at least this share of the way from the threshold to their region's peak.
const CORE_SHARE: f32 = 0.25;

/// The values on a grid after one pass of [`SMOOTHING`].
pub(super) fn smoothed(values: &[f32], [cols, rows]: [usize; 2]) -> Vec<f32> {
    let along = |values: &[f32], step: usize, side: usize| -> Vec<f32> {
        let blend_at = |at: usize| {
            let position = at / step % side;
            let before = if position > 0 { at - step } else { at };
            let after = if position + 1 < side { at + step } else { at };
            SMOOTHING[0] * values[before] + SMOOTHING[1] * values[at] + SMOOTHING[2] * values[after]
        };
        (0..values.len()).map(blend_at).collect()
    };
    along(&along(values, 1, cols), cols, rows)
}

/// The same for a matrix in a graph.
pub(super) fn smoothed_in_graph<'g>(values: Tensor<'g>, [cols, rows]: [usize; 2]) -> Tensor<'g> {
    let along = |values: Tensor<'g>, axis: i64, side: usize| {
        let before = values.gather(axis, values.graph.positions((0..side).map(|at| at.saturating_sub(1))));
        let after = values.gather(axis, values.graph.positions((0..side).map(|at| (at + 1).min(side - 1))));
        before * SMOOTHING[0] + values * SMOOTHING[1] + after * SMOOTHING[2]
    };
    along(along(values, 1, cols), 0, rows)
}

pub(super) fn peak(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
}

/// A score for each part of a photo. It is about −1 for an ordinary part of a good one, and above 0 for a defect.
#[derive(Clone, Debug)]
pub struct HeatMap {
    cells: CellGrid,
    /// The photo's.
    size: [usize; 2],
    /// The score of what belongs to no place, as a missing piece does where parts are not aligned.
    whole: f32,
}

impl HeatMap {
    pub(super) fn new(scores: Vec<f32>, grid: [usize; 2], size: [usize; 2]) -> Self {
        Self { cells: CellGrid { size: grid, channels: 1, values: scores }, size, whole: f32::MIN }
    }

    pub(super) fn with_whole(self, score: Option<f32>) -> Self {
        Self { whole: score.unwrap_or(f32::MIN), ..self }
    }

    /// The same, but each defect with less than the `min_area` of the `options` is lowered to their threshold.
    pub fn without_specks(mut self, options: &DetectOptions) -> Self {
        let Some(min_area) = options.min_area else { return self };
        let threshold = options.threshold as f32;
        for region in self.regions(threshold) {
            if self.defect(&region, threshold).mask.is_none_or(|mask| (mask.area() as f64) < min_area) {
                region.into_iter().for_each(|place| self.cells.at_mut(place)[0] = threshold);
            }
        }
        self
    }

    /// The photo's score, which is its highest cell's, unless a piece is missing or surplus.
    pub fn score(&self) -> f64 {
        peak(&self.cells.values).max(self.whole).into()
    }

    /// The photo's width and height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The scores, row by row, of the photo as it would be if resized to `size`.
    pub fn pixels(&self, size: [usize; 2]) -> impl Iterator<Item = f32> + '_ {
        polycone_nn::places(size).map(move |pixel| self.score_at(pixel, size))
    }

    fn score_at(&self, pixel: [usize; 2], size: [usize; 2]) -> f32 {
        let grid = self.cells.size;
        let point = [0, 1].map(|axis| (pixel[axis] as f64 + 0.5) * grid[axis] as f64 / size[axis] as f64);
        blend(grid, point, |at| [self.cells.values[at]])[0]
    }

    /// A box and a mask for each region that scores above the threshold, the oddest first. If only the photo as a whole
    /// is odd, one box without a mask holds all of it.
    pub fn boxes(&self, options: &DetectOptions) -> Vec<Detection> {
        let threshold = if options.all { ALL_THRESHOLD } else { options.threshold as f32 };
        let mut boxes: Vec<Detection> = self.regions(threshold).iter().map(|own| self.defect(own, threshold)).collect();
        boxes.retain(|found| options.min_size.is_none_or(|side| found.rect.shorter() >= side));
        boxes.sort_falling(|found| found.score);
        if boxes.is_empty() && self.whole > threshold {
            let [width, height] = self.size.map(|side| side as f64);
            boxes.push(Detection::new(LABEL, Rect::from([0.0, 0.0, width, height]), self.whole.into()));
        }
        boxes.iter_mut().take(1).for_each(|oddest| oddest.score = oddest.score.max(self.whole.into()));
        boxes
    }

    /// The sets of touching cells above the threshold.
    fn regions(&self, threshold: f32) -> Vec<Vec<[usize; 2]>> {
        let [cols, rows] = self.cells.size;
        let mut is_waiting = self.cells.map(|score| score > threshold);
        let mut take = |place: &[usize; 2]| std::mem::take(&mut is_waiting.at_mut(*place)[0]);
        let mut regions = Vec::new();
        for start in self.cells.places() {
            let mut region = Vec::from_iter(Some(start).filter(&mut take));
            let mut visited = 0;
            while let Some(&[x, y]) = region.get(visited) {
                for row in y.saturating_sub(1)..rows.min(y + 2) {
                    let neighbours = (x.saturating_sub(1)..cols.min(x + 2)).map(|col| [col, row]);
                    region.extend(neighbours.filter(&mut take));
                }
                visited += 1;
            }
            regions.extend((!region.is_empty()).then_some(region));
        }
        regions
    }

    fn defect(&self, region: &[[usize; 2]], threshold: f32) -> Detection {
        let score_of = |place: &[usize; 2]| self.cells.at(*place)[0];
        let highest = region.iter().map(score_of).fold(threshold, f32::max);
        let least = threshold + CORE_SHARE * (highest - threshold);
        let in_pixels = |corner: [usize; 2]| {
            [0, 1].map(|axis| (corner[axis] * self.size[axis]) as f64 / self.cells.size[axis] as f64)
        };
        let core = region.iter().filter(|place| score_of(place) >= least);
        let corners = core.flat_map(|&place| [place, place.map(|at| at + 1)]).map(in_pixels);
        let rect = Rect::bounding(corners).unwrap_or([0.0; 4].into());
        Detection { mask: Some(self.mask_in(rect, least)), ..Detection::new(LABEL, rect, highest.into()) }
    }

    /// The pixels in `rect` that score at least so much, or else its highest.
    fn mask_in(&self, rect: Rect, least: f32) -> Mask {
        let corner = [rect.x, rect.y].map(|at| at as usize);
        let end = [rect.x + rect.w, rect.y + rect.h].map(|at| at.ceil() as usize);
        let extent = [0, 1].map(|axis| end[axis].min(self.size[axis]) - corner[axis]);
        let score_at = |[x, y]: [usize; 2]| self.score_at([corner[0] + x, corner[1] + y], self.size);
        let least = least.min(polycone_nn::places(extent).map(score_at).fold(f32::MIN, f32::max));
        Mask::from_fn(self.size, corner, extent, |pixel| score_at(pixel) >= least)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smoothing_spreads_a_cell_over_its_neighbours_and_keeps_a_level() {
        let spread = smoothed(&[0.0, 0.0, 0.0, 0.0, 25.0, 0.0, 0.0, 0.0, 0.0], [3, 3]);
        assert_eq!(Vec::from_iter(spread.iter().map(|value| value.round() as i32)), [1, 3, 1, 3, 9, 3, 1, 3, 1]);
        assert!(smoothed(&[2.0; 6], [2, 3]).iter().all(|value| (value - 2.0).abs() < 1e-6));
    }

    #[test]
    fn each_region_gets_a_box_round_its_core() {
        let scores = [[0.5, -1.0, -1.0, 0.1, 4.0], [-1.0, 0.25, -1.0, -1.0, 2.0]];
        let map = HeatMap::new(scores.concat(), [5, 2], [50, 40]);
        let boxes = map.boxes(&DetectOptions::default());
        let found = Vec::from_iter(boxes.iter().map(|found| (<[f64; 4]>::from(found.rect), found.score)));
        assert_eq!(found, [([40.0, 0.0, 10.0, 40.0], 4.0), ([0.0, 0.0, 20.0, 40.0], 0.5)]);
        assert_eq!(map.score(), 4.0);
    }

    #[test]
    fn a_speck_is_dropped_and_an_odd_whole_gets_one_box() {
        let mut scores = vec![-1.0; 100];
        [11, 55, 56, 65, 66].into_iter().for_each(|at| scores[at] = if at == 11 { 3.0 } else { 1.0 });
        let map = HeatMap::new(scores, [10; 2], [100; 2]);
        let areas = |map: &HeatMap| {
            Vec::from_iter(map.boxes(&DetectOptions::default()).iter().map(|own| own.mask.as_ref().map(Mask::area)))
        };
        let [Some(speck), Some(stain)] = areas(&map)[..] else { panic!() };
        assert!((50..=100).contains(&speck) && (250..=400).contains(&stain), "{speck} {stain}");
        let without =
            |area| map.clone().without_specks(&DetectOptions { min_area: Some(area), ..DetectOptions::default() });
        assert_eq!((areas(&without(200.0)), without(200.0).score()), (vec![Some(stain)], 1.0));
        assert_eq!((areas(&without(500.0)), without(500.0).score()), (vec![], 0.0));
        assert_eq!(areas(&without(500.0).with_whole(Some(0.5))), [None]);
    }
}
