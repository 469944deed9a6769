//! A soft mask round one box: logits on a grid, which are above 0 inside the object.

use super::{Mask, Point};
use crate::Rect;
use crate::features::CellGrid;
use crate::geometry::graph::Boxes;
use polycone_nn::onnx::Tensor;

/// An object is looked for within this many times its box's sides.
const REACH: f64 = 1.4;
/// The logits along a side of that region, once they are mixed and measured.
pub const SIDE: usize = 128;
/// Further than any edge in a patch, in logits.
const FAR: f32 = 1e6;

/// The whole pixels round a box, in a photo of `size`, in which its object is looked for. There is at least one.
pub fn region(rect: Rect, size: [usize; 2]) -> Rect {
    pixels_round(Rect::around(rect.centre(), REACH * rect.w, REACH * rect.h), size)
}

/// Those that hold a box, as far as a grid of `size` has them. There is at least one.
pub fn pixels_round(Rect { x, y, w, h }: Rect, size: [usize; 2]) -> Rect {
    let [[x, w], [y, h]] = [(x, w, size[0] as f64), (y, h, size[1] as f64)].map(|(start, length, limit)| {
        let low = start.floor().clamp(0.0, limit - 1.0);
        [low, (start + length).ceil().clamp(low + 1.0, limit) - low]
    });
    Rect { x, y, w, h }
}

pub fn region_in_graph<'g>(rect: Boxes<'g>, size: Tensor<'g>) -> Boxes<'g> {
    pixels_round_in_graph(Boxes::around(rect.low() + rect.size() / 2.0, rect.size() * REACH), size)
}

pub fn pixels_round_in_graph<'g>(rect: Boxes<'g>, size: Tensor<'g>) -> Boxes<'g> {
    let low = rect.low().floor().clamp(0.0, size - 1.0);
    Boxes::new(low, rect.high().ceil().clamp(low + 1.0, size) - low)
}

/// A box in the cells of a grid of `size` that lies on the `frame`.
pub fn in_frame(rect: Rect, frame: Rect, size: [usize; 2]) -> Rect {
    let [across, down] = [size[0] as f64 / frame.w, size[1] as f64 / frame.h];
    Rect { x: (rect.x - frame.x) * across, y: (rect.y - frame.y) * down, w: rect.w * across, h: rect.h * down }
}

/// The other way round.
pub fn out_of_frame(Rect { x, y, w, h }: Rect, frame: Rect, size: [usize; 2]) -> Rect {
    let [across, down] = [frame.w / size[0] as f64, frame.h / size[1] as f64];
    Rect { x: frame.x + x * across, y: frame.y + y * down, w: w * across, h: h * down }
}

pub fn in_frame_in_graph<'g>(rect: Boxes<'g>, frame: Boxes<'g>, size: Tensor<'g>) -> Boxes<'g> {
    Boxes::new((rect.low() - frame.low()) * size / frame.size(), rect.size() * size / frame.size())
}

/// For each of `count` equal parts of a stretch of so many `cells`: the two cells round its middle, and the second's share.
fn taps(start: f64, length: f64, count: usize, cells: usize) -> Vec<([usize; 2], f32)> {
    let tap = |k: usize| {
        let at = (start + (k as f64 + 0.5) * length / count as f64 - 0.5).clamp(0.0, (cells - 1) as f64);
        ([at as usize, (at as usize + 1).min(cells - 1)], at.fract() as f32)
    };
    (0..count).map(tap).collect()
}

fn blend(first: impl Into<f32>, second: impl Into<f32>, share: f32) -> f32 {
    let first = first.into();
    first + share * (second.into() - first)
}

/// What a grid has in `rect`, on one of another `size`, by bilinear interpolation. Its edges are continued outwards, and
/// a negative width mirrors it.
pub fn sampled<T: Copy + Default + Into<f32>>(grid: &CellGrid<T>, rect: Rect, size: [usize; 2]) -> CellGrid {
    let channels = grid.channels;
    let columns = taps(rect.x, rect.w, size[0], grid.size[0]);
    let ends = [columns[0].0, columns[size[0] - 1].0];
    let [first, last] = [ends[0][0].min(ends[1][0]), ends[0][1].max(ends[1][1])];
    let mut values = Vec::with_capacity(size[0] * size[1] * channels);
    let mut line = Vec::new();
    for (rows, share) in taps(rect.y, rect.h, size[1], grid.size[1]) {
        let [upper, lower] =
            rows.map(|row| &grid.values[(row * grid.size[0] + first) * channels..][..(last + 1 - first) * channels]);
        line.clear();
        line.extend(upper.iter().zip(lower).map(|(&upper, &lower)| blend(upper, lower, share)));
        if channels == 1 {
            values.extend(
                columns.iter().map(|&([left, right], share)| blend(line[left - first], line[right - first], share)),
            );
            continue;
        }
        for &(pair, share) in &columns {
            let [left, right] = pair.map(|column| &line[(column - first) * channels..][..channels]);
            values.extend(left.iter().zip(right).map(|(&left, &right)| blend(left, right, share)));
        }
    }
    CellGrid { size, channels, values }
}

/// The same for a box in one row, on a square of `side` cells.
pub fn sampled_in_graph<'g>(grid: Tensor<'g>, rect: Boxes<'g>, side: usize) -> Tensor<'g> {
    let middles = (grid.graph.list(&[side as f32]).range().unsqueeze(&[1]) + 0.5) / side as f32;
    let weights = |axis: i64| {
        let cells = grid.grid_size().entry(axis);
        let at = (rect.low().entry(axis) + middles * rect.size().entry(axis) - 0.5).clamp(0.0, cells - 1.0);
        (1.0 - (at - cells.range()).abs()).relu()
    };
    weights(1).matmul(grid).matmul(weights(0).flipped())
}

/// Logits on a region of a photo.
#[derive(Clone)]
pub struct Patch {
    pub region: Rect,
    pub logits: CellGrid,
}

/// Where the values of a profile first rise above 0, in cells.
fn rise(profile: impl Iterator<Item = f32>) -> Option<f64> {
    let mut before = None;
    for (position, value) in profile.enumerate() {
        if value > 0.0 {
            return Some(before.map_or(0.0, |before| position as f64 + 0.5 - f64::from(value / (value - before))));
        }
        before = Some(value);
    }
    None
}

impl Patch {
    /// On [`SIDE`] by [`SIDE`] cells of a region.
    pub fn on(&self, region: Rect) -> Self {
        Self { region, logits: sampled(&self.logits, in_frame(region, self.region, self.logits.size), [SIDE; 2]) }
    }

    /// The cell at a point of the photo, if it reaches there.
    pub fn cell_at(&self, [x, y]: Point) -> Option<[usize; 2]> {
        let Rect { x, y, .. } = in_frame([x, y, 0.0, 0.0].into(), self.region, self.logits.size);
        let [columns, rows] = self.logits.size.map(|cells| 0.0..cells as f64);
        (columns.contains(&x) && rows.contains(&y)).then_some([x as usize, y as usize])
    }

    /// Those of its object, between the cells; `None` if it shows none.
    pub fn bounds(&self) -> Option<Rect> {
        let [columns, rows] = self.logits.size;
        let [mut across, mut down] = [vec![f32::MIN; columns], Vec::new()];
        for row in self.logits.values.chunks(columns) {
            across.iter_mut().zip(row).for_each(|(best, value)| *best = best.max(*value));
            down.push(row.iter().copied().fold(f32::MIN, f32::max));
        }
        let [left, top] = [rise(across.iter().copied())? / columns as f64, rise(down.iter().copied())? / rows as f64];
        let right = 1.0 - rise(across.into_iter().rev())? / columns as f64;
        let bottom = 1.0 - rise(down.into_iter().rev())? / rows as f64;
        let Rect { x, y, w, h } = self.region;
        Some(Rect { x: x + left * w, y: y + top * h, w: (right - left) * w, h: (bottom - top) * h })
    }

    /// Its object's pixels that `rect` touches, in a photo of `size`. If there are none, it is all of those pixels.
    pub fn to_mask(&self, rect: Rect, size: [usize; 2]) -> Mask {
        let pixels = pixels_round(rect, size);
        let [corner, extent] = [[pixels.x, pixels.y], [pixels.w, pixels.h]].map(|pair| pair.map(|at| at as usize));
        let Rect { x, y, w, h } = in_frame(pixels, self.region, self.logits.size);
        let [columns, rows] = [taps(x, w, extent[0], self.logits.size[0]), taps(y, h, extent[1], self.logits.size[1])];
        let is_inside = |[x, y]: [usize; 2]| {
            let (([left, right], across), (pair, down)) = (columns[x], rows[y]);
            let [upper, lower] =
                pair.map(|row| blend(self.logits.at([left, row])[0], self.logits.at([right, row])[0], across));
            blend(upper, lower, down) > 0.0
        };
        let mask = Mask::from_fn(size, corner, extent, is_inside);
        if mask.area() > 0 { mask } else { Mask::from_fn(size, corner, extent, |_| true) }
    }
}

/// [`Patch::bounds`] of `logits` with [`SIDE`] cells a side, or else `otherwise`.
pub fn bounds_in_graph<'g>(logits: Tensor<'g>, region: Boxes<'g>, otherwise: Boxes<'g>) -> Boxes<'g> {
    let graph = logits.graph;
    let profiles = Tensor::concat(0, &[2, 3].map(|axis| logits.largest(axis).reshape(&[1, -1])));
    let rise = |profiles: Tensor<'g>| {
        let [before, after] = profiles.neighbours(1);
        let positions = graph.list(&[(SIDE - 1) as f32]).range() + 1.5 - after / (after - before);
        let firsts =
            after.above(0.0).and(before.above(0.0).negated()).select(positions, graph.list(&[FAR])).smallest(1);
        profiles.entry(0).above(0.0).select(graph.list(&[0.0]), firsts).flipped() / SIDE as f32
    };
    let [low, high] = [rise(profiles), 1.0 - rise(profiles.gather(1, graph.positions((0..SIDE).rev())))];
    let bounds = Boxes::new(region.low() + low * region.size(), (high - low) * region.size());
    Boxes(profiles.largest(1).smallest(0).above(0.0).select(bounds.0, otherwise.bare()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGION: Rect = Rect { x: 10.0, y: 20.0, w: 64.0, h: 32.0 };

    /// The logits of an ellipse with radii of 20 and 8, about a `centre`.
    fn ellipse(centre: [f64; 2]) -> Patch {
        let mut logits = CellGrid::zeros([64, 32], 1);
        for place @ [x, y] in logits.places() {
            let distance = ((x as f64 + 10.5 - centre[0]) / 20.0).hypot((y as f64 + 20.5 - centre[1]) / 8.0);
            logits.at_mut(place)[0] = 1.0 - distance as f32;
        }
        Patch { region: REGION, logits }
    }

    #[test]
    fn an_ellipse_has_its_bounds_and_its_area() {
        let patch = ellipse([40.0, 35.0]).on(REGION);
        let bounds = patch.bounds().unwrap();
        assert!(bounds.iou([20.0, 27.0, 40.0, 16.0].into()) > 0.99, "{bounds:?}");
        let area = |rect: Rect| patch.to_mask(rect, [100; 2]).area() as f64 / (std::f64::consts::PI * 160.0);
        assert!((area(bounds) - 1.0).abs() < 0.02 && (area(Rect { w: 30.0, ..REGION }) - 0.5).abs() < 0.02);
        assert_eq!(ellipse([400.0, 35.0]).bounds(), None);
    }

    #[test]
    #[cfg(feature = "runtime")]
    fn the_graph_samples_and_bounds_alike() {
        for centre in [[40.0, 35.0], [12.0, 50.0], [400.0, 35.0]] {
            let (patch, rect) = (ellipse(centre), Rect::from([15.5, 24.0, 41.0, 22.0]));
            let own = region(rect, [60, 100]);
            let expected = patch.on(own);
            let found = polycone_nn::onnx::evaluate(|graph| {
                let [rect, frame] =
                    [rect, REGION].map(|rect| Boxes(graph.array(&[1, 4], &<[f64; 4]>::from(rect).map(|at| at as f32))));
                let (own, logits) = (region_in_graph(rect, graph.pair([60.0, 100.0])), graph.grid(&patch.logits));
                let logits = sampled_in_graph(logits, in_frame_in_graph(own, frame, logits.grid_size()), SIDE);
                Tensor::concat(1, &[logits.reshape(&[1, -1]), bounds_in_graph(logits, own, rect).0])
            });
            let bounds = <[f64; 4]>::from(expected.bounds().unwrap_or(rect)).map(|at| at as f32);
            let difference =
                polycone_nn::onnx::max_difference(&found, &[&expected.logits.values[..], &bounds].concat());
            assert!(difference < 1e-3, "{difference}");
        }
    }
}
