//! From the fine map along a box's edges to how far each should move. The four edges share their weights.

use super::fine_map::{FINE_CHANNELS, FINENESS};
use super::{EdgeStep, Layer};
use crate::Rect;
use crate::detect::one_pass::edges::{edges, extents};
use crate::features::CellGrid;
use crate::geometry::graph::Boxes;
use polycone_learn::kernel;
use polycone_nn::onnx::Tensor;
use polycone_nn::trainable::{relu, relu_backward};

/// The strips across an edge, from inside its box outwards, and the points along each.
const STRIPS: usize = 12;
const POINTS: usize = 8;
/// The outermost strips lie this share of the box's side from the edge.
const REACH: f32 = 0.25;
/// The way outwards from each edge.
const OUTWARDS: [f32; 4] = [-1.0, -1.0, 1.0, 1.0];
/// A strip knows which edge it is at, and its offset.
const PLACE_CHANNELS: usize = 4 + 1;
/// A strip has the map's maxima and means, the share of it that lies in the image, and its place.
pub const STRIP_CHANNELS: usize = 2 * FINE_CHANNELS + 1 + PLACE_CHANNELS;

type Channels = [f32; FINE_CHANNELS];
/// The fine cells round each point of a strip, with their weights in bilinear interpolation. One outside has none.
type Taps = [[(usize, f32); 4]; POINTS];

/// From −1 for the innermost strip to 1 for the outermost.
fn offset(strip: usize) -> f32 {
    2.0 * strip as f32 / (STRIPS - 1) as f32 - 1.0
}

/// The move to a strip, as a share of the box's side.
fn move_to(edge: usize, strip: usize) -> f32 {
    OUTWARDS[edge] * REACH * offset(strip)
}

fn place_channels(edge: usize, strip: usize) -> [f32; PLACE_CHANNELS] {
    std::array::from_fn(|k| if k < 4 { f32::from(k == edge) } else { offset(strip) })
}

/// Where a point lies, in shares of the box's sides from its corner.
fn point_shares(edge: usize, strip: usize, point: usize) -> [f32; 2] {
    let across = (edge / 2) as f32 + move_to(edge, strip);
    let along = (point as f32 + 0.5) / POINTS as f32;
    if edge.is_multiple_of(2) { [across, along] } else { [along, across] }
}

fn taps(rect: Rect, edge: usize, strip: usize, size: [usize; 2]) -> Taps {
    std::array::from_fn(|point| {
        let shares = point_shares(edge, strip, point);
        let [columns, rows] = [0, 1].map(|axis| {
            let at = (edges(rect)[axis] as f32 + shares[axis] * extents(rect)[axis] as f32) * FINENESS as f32 + 0.5;
            let at = at.max(0.0);
            let after = at as usize;
            let past = at - after as f32;
            let weight = |cell: usize, weight: f32| if cell < size[axis] { (cell, weight) } else { (0, 0.0) };
            [weight(after.wrapping_sub(1), 1.0 - past), weight(after, past)]
        });
        std::array::from_fn(|k| (rows[k / 2].0 * size[0] + columns[k % 2].0, rows[k / 2].1 * columns[k % 2].1))
    })
}

kernel! {
    /// Each channel's maximum along a strip, its mean, and the point that has the maximum.
    fn pool(map: &[Channels], taps: &Taps) -> [Channels; 3] = |_simd| {
        let [mut maxima, mut means, mut best] = [[0.0; FINE_CHANNELS]; 3];
        for (point, taps) in taps.iter().enumerate() {
            let mut sample = [0.0; FINE_CHANNELS];
            for &(cell, weight) in taps {
                sample.iter_mut().zip(&map[cell]).for_each(|(sum, value)| *sum += weight * value);
            }
            for k in 0..FINE_CHANNELS {
                best[k] = if sample[k] > maxima[k] { point as f32 } else { best[k] };
                maxima[k] = if sample[k] > maxima[k] { sample[k] } else { maxima[k] };
                means[k] += sample[k] / POINTS as f32;
            }
        }
        [maxima, means, best]
    }
}

kernel! {
    /// Adds to the `sums` at the map the gradient at a strip's maxima and means.
    fn pool_backward(gradient: &[Channels], best: &Channels, taps: &Taps, sums: &mut [Channels]) = |_simd| {
        for (point, taps) in taps.iter().enumerate() {
            let mut slopes = [0.0; FINE_CHANNELS];
            for k in 0..FINE_CHANNELS {
                slopes[k] = gradient[1][k] / POINTS as f32 + if best[k] == point as f32 { gradient[0][k] } else { 0.0 };
            }
            for &(cell, weight) in taps {
                sums[cell].iter_mut().zip(&slopes).for_each(|(sum, slope)| *sum += weight * slope);
            }
        }
    }
}

/// What each layer gives for some boxes. The grids have a row for each edge, and a column for each strip.
pub struct Strips {
    map_size: [usize; 2],
    /// For each strip, what it read, and the point with each channel's maximum.
    sources: Vec<(Taps, Channels)>,
    pooled: CellGrid,
    first: CellGrid,
    second: CellGrid,
    /// How likely each edge is to lie on each of its strips.
    chances: Vec<[f32; STRIPS]>,
}

fn softmax(logits: &[f32; STRIPS]) -> [f32; STRIPS] {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let weights = logits.map(|logit| (logit - highest).exp());
    let total: f32 = weights.iter().sum();
    weights.map(|weight| weight / total)
}

impl Strips {
    /// The `map` has no negative value.
    pub fn new(step: &EdgeStep, map: &CellGrid, rects: &[Rect]) -> Self {
        let mut pooled = CellGrid::zeros([STRIPS, 4 * rects.len()], STRIP_CHANNELS);
        let mut sources = Vec::with_capacity(pooled.count());
        for place @ [strip, row] in pooled.places() {
            let taps = taps(rects[row / 4], row % 4, strip, map.size);
            let [maxima, means, best] = pool(map.values.as_chunks().0, &taps);
            let inside = taps.as_flattened().iter().map(|(_, weight)| weight).sum::<f32>() / POINTS as f32;
            let (of_map, rest) = pooled.at_mut(place).split_at_mut(2 * FINE_CHANNELS);
            of_map.copy_from_slice([maxima, means].as_flattened());
            rest[0] = inside;
            rest[1..].copy_from_slice(&place_channels(row % 4, strip));
            sources.push((taps, best));
        }
        let first = relu(step.forward(Layer::Strips, &pooled));
        let second = relu(step.forward(Layer::StripsHidden, &first));
        let chances = step.forward(Layer::Logits, &second).values.as_chunks().0.iter().map(softmax).collect();
        Self { map_size: map.size, sources, pooled, first, second, chances }
    }

    /// Each edge's move, as a share of its box's side.
    pub fn moves(&self) -> Vec<f32> {
        let mean =
            |(row, chances): (usize, &[f32; STRIPS])| (0..STRIPS).map(|k| chances[k] * move_to(row % 4, k)).sum();
        self.chances.iter().enumerate().map(mean).collect()
    }

    /// For each box, the mean of its edges' standard deviations, in shares of its sides.
    pub fn deviations(&self) -> Vec<f32> {
        let moves = self.moves();
        let of_edge = |row: usize| {
            let square = |strip: usize| self.chances[row][strip] * (move_to(row % 4, strip) - moves[row]).powi(2);
            (0..STRIPS).map(square).sum::<f32>().sqrt()
        };
        (0..moves.len()).step_by(4).map(|first| (first..first + 4).map(of_edge).sum::<f32>() / 4.0).collect()
    }

    /// Adds its layers' parts to the `sums` of the gradient, and gives the gradient at the map, from that at the moves.
    pub fn backward(&self, step: &EdgeStep, gradient: &[f32], sums: &mut [f32]) -> CellGrid {
        let moves = self.moves();
        let slope = |[strip, row]: [usize; 2]| {
            gradient[row] * self.chances[row][strip] * (move_to(row % 4, strip) - moves[row])
        };
        let at_logits =
            CellGrid { size: self.pooled.size, channels: 1, values: self.pooled.places().map(slope).collect() };
        let at_second = relu_backward(&self.second, step.backward(Layer::Logits, &self.second, &at_logits, sums));
        let at_first = relu_backward(&self.first, step.backward(Layer::StripsHidden, &self.first, &at_second, sums));
        let at_pooled = step.backward(Layer::Strips, &self.pooled, &at_first, sums);

        let mut at_map = CellGrid::zeros(self.map_size, FINE_CHANNELS);
        for (slopes, (taps, best)) in at_pooled.values.chunks(STRIP_CHANNELS).zip(&self.sources) {
            pool_backward(slopes.as_chunks().0, best, taps, at_map.values.as_chunks_mut().0);
        }
        at_map
    }
}

/// [`Strips::moves`] and [`Strips::deviations`] in a graph, with a row for each box.
pub fn in_graph<'g>(step: &EdgeStep, map: Tensor<'g>, boxes: Boxes<'g>) -> [Tensor<'g>; 2] {
    let graph = map.graph;
    let strips = || (0..4).flat_map(|edge| (0..STRIPS).map(move |strip| (edge, strip)));
    let shares = strips().flat_map(|(edge, strip)| (0..POINTS).flat_map(move |point| point_shares(edge, strip, point)));
    let shares = graph.array(&[4 * STRIPS * POINTS, 2], &Vec::from_iter(shares));
    let points = boxes.low().unsqueeze(&[1]) + shares * boxes.size().unsqueeze(&[1]);
    let from_middle = (points * (2 * FINENESS) as f32 / map.grid_size() - 1.0).reshape(&[1, -1, POINTS as i64, 2]);

    let with_ones = Tensor::concat(1, &[map, map.slice(1, 0..1).filled_with(1.0)]);
    let samples = with_ones.apply("GridSample", &[from_middle], &[]);
    let pooled =
        Tensor::concat(1, &[samples.slice(1, 0..FINE_CHANNELS as i64).largest(3), samples.sum(3) / POINTS as f32]);
    let pooled = pooled.reshape(&[1, 0, -1, 4 * STRIPS as i64]);
    let places = Vec::from_iter(strips().flat_map(|(edge, strip)| place_channels(edge, strip)));
    let places = graph.array(&[4 * STRIPS, PLACE_CHANNELS], &places).flipped().unsqueeze(&[0, 2]);
    let places = places + pooled.slice(1, 0..1).filled_with(0.0);
    let rows = Tensor::concat(1, &[pooled, places]).reshape(&[1, 0, -1, STRIPS as i64]);

    let hidden = step.in_graph(Layer::StripsHidden, step.in_graph(Layer::Strips, rows).relu()).relu();
    let chances = step.in_graph(Layer::Logits, hidden).reshape(&[-1, 4, STRIPS as i64]).apply("Softmax", &[], &[]);
    let moves = graph.array(&[4, STRIPS], &Vec::from_iter(strips().map(|(edge, strip)| move_to(edge, strip))));
    let means = (chances * moves).sum(2);
    let deviations = (chances * (moves - means) * (moves - means)).sum(2).sqrt();
    [means.reshape(&[-1, 4]), deviations.reshape(&[-1, 4]).sum(1) / 4.0]
}
