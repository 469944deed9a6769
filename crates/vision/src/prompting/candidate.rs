//! One of SAM's masks, without its specks, and its polygons.

use crate::Rect;
use crate::features::CellGrid;
use crate::geometry::rounded_coordinate;
use crate::masks::patch::{self, Patch};
use crate::masks::{Mask, Point, has_area};

/// A piece under this share of the largest is a speck, unless it was clicked.
const MIN_PIECE: f64 = 0.1;
/// A hole under this share of its piece is filled.
const MIN_HOLE: f64 = 0.03;
/// What a speck's logits become.
const ERASED: f32 = -1.0;
/// Polygons are traced on so many cells along the object, or on so many for each pixel if that is fewer.
const TRACED_CELLS: f64 = 200.0;
const MAX_CELLS_PER_PIXEL: f64 = 3.0;
/// Stability compares the areas above minus and plus this logit (Kirillov and others, 2023).
const STABILITY_OFFSET: f32 = 1.0;

/// An outlined object.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Its box.
    pub rect: Rect,
    /// One for each of its pieces.
    pub polygons: Vec<Vec<Point>>,
}

pub struct Candidate {
    patch: Patch,
    /// The cells of the patch that it covers.
    cells: Mask,
    pub bounds: Rect,
    /// The IoU that the network expects of it.
    pub quality: f64,
    /// From 0 to 1: how little its area depends on the threshold.
    pub stability: f64,
}

fn cells_above_zero(logits: &CellGrid) -> Mask {
    Mask::from_fn(logits.size, [0; 2], logits.size, |place| logits.at(place)[0] > 0.0)
}

impl Candidate {
    /// What a patch shows within `limits`, with any piece that is under one of the `clicks`. `None` if that is nothing.
    pub fn new(patch: &Patch, quality: f32, limits: Rect, clicks: &[Point]) -> Option<Self> {
        let size = patch.logits.size;
        let kept = patch::pixels_round(patch::in_frame(limits, patch.region, size), size);
        let [corner, extent] = [[kept.x, kept.y], [kept.w, kept.h]].map(|pair| pair.map(|at| at as usize));
        let region = patch::out_of_frame(kept, patch.region, size);
        let mut patch = Patch { region, logits: patch.logits.cropped(corner, extent) };

        let pieces = cells_above_zero(&patch.logits).components();
        let largest = pieces.iter().map(Mask::area).max()?;
        let clicked = Vec::from_iter(clicks.iter().filter_map(|&click| patch.cell_at(click)));
        let is_speck = |piece: &&Mask| {
            (piece.area() as f64) < MIN_PIECE * largest as f64 && !clicked.iter().any(|&cell| piece.contains(cell))
        };
        pieces.iter().filter(is_speck).flat_map(Mask::pixels).for_each(|cell| patch.logits.at_mut(cell)[0] = ERASED);

        let above = |offset: f32| patch.logits.values.iter().filter(|&&logit| logit > offset).count() as f64;
        let stability = above(STABILITY_OFFSET) / above(-STABILITY_OFFSET);
        let (cells, bounds) = (cells_above_zero(&patch.logits), patch.bounds()?);
        Some(Self { patch, cells, bounds, quality: quality.into(), stability })
    }

    pub fn contains(&self, point: Point) -> bool {
        self.patch.cell_at(point).is_some_and(|cell| self.cells.contains(cell))
    }

    /// The middle of each cell that it covers.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        let in_photo = |[x, y]: [usize; 2]| {
            patch::out_of_frame([x as f64, y as f64, 1.0, 1.0].into(), self.patch.region, self.patch.logits.size)
        };
        self.cells.pixels().map(move |cell| in_photo(cell).centre())
    }

    /// The one of those that is nearest to the middle of its bounds.
    pub fn middle(&self) -> Option<Point> {
        let [centre_x, centre_y] = self.bounds.centre();
        let distance = |[x, y]: &Point| (x - centre_x).hypot(y - centre_y);
        self.points().min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// In the photo's pixels.
    pub fn area(&self) -> f64 {
        self.cells.area() as f64 * self.patch.region.area() / self.patch.logits.count() as f64
    }

    /// Whether it reaches an edge of `frame` that is not one of the photo's, and so may go on beyond it.
    pub fn is_cut_by(&self, frame: Rect, size: [usize; 2]) -> bool {
        let cell = self.patch.region.w / self.patch.logits.size[0] as f64;
        let ([low, high], [start, end]) = (self.bounds.corners(), frame.corners());
        let is_cut = |axis: usize| {
            let at_start = start[axis] > 0.0 && low[axis] < start[axis] + cell;
            at_start || end[axis] < size[axis] as f64 && high[axis] > end[axis] - cell
        };
        is_cut(0) || is_cut(1)
    }

    /// Its polygons, and their bounds.
    pub fn shape(&self) -> Option<Shape> {
        self.shape_within(self.bounds)
    }

    /// With this box, as far as that lies in a photo of `size`, and with its polygons cut to it.
    pub fn shape_with_box(&self, rect: Rect, size: [usize; 2]) -> Option<Shape> {
        let rect = rect.clipped(size).rounded();
        Some(Shape { rect, ..self.shape_within(rect)? })
    }

    /// The polygons of what lies in a box, and their bounds.
    fn shape_within(&self, rect: Rect) -> Option<Shape> {
        let scale = (TRACED_CELLS / rect.w.max(rect.h)).min(MAX_CELLS_PER_PIXEL);
        let size = [rect.w, rect.h].map(|side| (side * scale).ceil().max(1.0) as usize);
        let in_patch = patch::in_frame(rect, self.patch.region, self.patch.logits.size);
        let mask = cells_above_zero(&patch::sampled(&self.patch.logits, in_patch, size));
        let in_photo = |[x, y]: Point| {
            [rect.x + x * rect.w / size[0] as f64, rect.y + y * rect.h / size[1] as f64].map(rounded_coordinate)
        };
        let mut polygons = mask.to_polygons(MIN_HOLE);
        polygons.iter_mut().flatten().for_each(|point| *point = in_photo(*point));
        polygons.retain(|polygon| has_area(polygon));
        let bounds = Rect::bounding(polygons.iter().flatten().copied())?.rounded();
        (bounds.shorter() >= 1.0).then_some(Shape { rect: bounds, polygons })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A disc with a radius of 40 pixels about (150, 100), and a speck at (22, 22).
    fn candidate(clicks: &[Point]) -> Candidate {
        let mut logits = CellGrid::zeros([64, 50], 1);
        for place in logits.places() {
            let [x, y] = place.map(|at| 4.0 * at as f32 + 2.0);
            logits.at_mut(place)[0] = (40.0 - (x - 150.0).hypot(y - 100.0)).max(5.0 - (x - 22.0).hypot(y - 22.0));
        }
        let region = [0.0, 0.0, 256.0, 200.0].into();
        Candidate::new(&Patch { region, logits }, 1.0, region, clicks).unwrap()
    }

    #[test]
    fn a_speck_is_dropped_unless_it_was_clicked() {
        let shape = candidate(&[]).shape().unwrap();
        assert!(shape.polygons.len() == 1 && shape.rect.iou([110.0, 60.0, 80.0, 80.0].into()) > 0.97, "{shape:?}");
        assert_eq!(candidate(&[[22.0, 22.0]]).shape().unwrap().polygons.len(), 2);
    }

    #[test]
    fn an_outline_is_cut_to_a_box_and_only_inner_edges_cut_an_object() {
        let disc = candidate(&[]);
        let half = Rect::from([100.0, 50.0, 50.0, 100.0]);
        assert!(disc.shape_within(half).unwrap().rect.iou([110.0, 60.0, 40.0, 80.0].into()) > 0.95);
        assert!(disc.is_cut_by(half, [256, 200]) && !disc.is_cut_by(half, [150, 200]));
    }
}
