//! Scanning one level in a graph, in two stages.
//!
//! A cone's `bend·max(x, vertex)` is no convolution, since each cell has a vertex of its own. It nearly is one, over the
//! maxima of `x` and a few knots that all cells share. That rough score picks the peaks, and the windows round those are
//! scored exactly.

use crate::boxes::regression::MIRROR_SIGNS;
use crate::template::{Shape, Weights};
use crate::windows::{ADDITIVE, ADDITIVE_TERMS};
use polycone_learn::baselines::Slab;
use polycone_learn::classifier::Method;
use polycone_learn::{kernels, stats};
use polycone_nn::onnx::{Attribute, Tensor};

/// A channel's knots lie at 0, and at these quantiles of its vertices.
const KNOTS: [f64; 2] = [0.5, 0.9];
/// The peaks that are looked at: those whose rough score is above the floor, so many more, and this share of all windows.
const SPARE_PEAKS: f32 = 6.0;
const PEAK_SHARE: f32 = 0.001;
/// A graph of fixed shapes cannot count the first kind, and takes so many.
const FIXED_PEAKS: f32 = 18.0;
/// The rough score of a window that is no peak is lowered by this.
const NO_PEAK: f32 = 1e3;

/// A template, or its mirror image.
pub struct Side {
    pub weights: Weights,
    /// The least score of a hit.
    pub floor: f32,
    /// The four functions that move a box, each followed by its constant; empty if there are none.
    pub moves: Vec<f32>,
}

/// One side's best windows on a level, with a row for each.
pub struct Peaks<'g> {
    /// The column and the row of its first cell.
    pub places: Tensor<'g>,
    pub scores: Tensor<'g>,
    pub moves: Option<Tensor<'g>>,
}

/// Each channel as the additive kernel's values.
fn expanded(cells: Tensor<'_>) -> Tensor<'_> {
    let table = Vec::from_iter(ADDITIVE.as_flattened().iter().copied().map(f32::from));
    let table = cells.graph.array(&[ADDITIVE.len(), ADDITIVE_TERMS], &table);
    table.gather(0, cells.to_rows().int()).reshape(&[0, -1]).to_grid(cells.grid_size())
}

/// For each of the [`KNOTS`], its value in each channel; none for linear templates.
fn knots(sides: &[Side], shape: &Shape) -> Vec<Vec<f32>> {
    let channels = sides[0].weights.vertex.len() / shape.area();
    let mut knots = vec![vec![0.0; channels]];
    for quantile in KNOTS.into_iter().filter(|_| channels > 0) {
        let knot = |channel: usize| {
            let vertices = sides.iter().flat_map(|side| side.weights.vertex[channel..].iter().step_by(channels));
            stats::plain_quantile(vertices.map(|&own| own.into()), quantile).max(knots[knots.len() - 1][channel] + 1.0)
        };
        knots.push((0..channels).map(knot).collect());
    }
    knots.split_off(1)
}

/// For each cell of a window, the weights of its values and then of their excess over each knot. Then the constant.
fn rough_form(weights: &Weights, shape: &Shape, knots: &[Vec<f32>]) -> (Vec<f32>, f32) {
    let (linear, bend, constant) = weights.scanning_form();
    let channels = linear.len() / shape.area();
    let mut constant = constant as f32;
    let mut form = vec![0.0; linear.len() * (1 + knots.len())];
    let at = |value: usize, knot: usize| (value / channels * (1 + knots.len()) + knot) * channels + value % channels;
    linear.iter().enumerate().for_each(|(value, &weight)| form[at(value, 0)] = weight);
    for (value, (&bend, &vertex)) in bend.iter().zip(&weights.vertex).enumerate() {
        let knot = |k: usize| if k == 0 { 0.0 } else { knots[k - 1][value % channels] };
        let after = (1..knots.len()).find(|&k| f32::from(vertex) <= knot(k)).unwrap_or(knots.len());
        let share = ((f32::from(vertex) - knot(after - 1)) / (knot(after) - knot(after - 1))).min(1.0);
        form[at(value, after - 1)] += bend * (1.0 - share);
        form[at(value, after)] += bend * share;
        constant += bend * f32::from(vertex);
    }
    (form, constant)
}

/// Each side's rough score of every window, as a channel.
///
/// Each line of each window is a filter of its own, since runtimes are quick only with many filters.
fn rough_scores<'g>(cells: Tensor<'g>, sides: &[Side], shape: &Shape) -> Tensor<'g> {
    let graph = cells.graph;
    let [cols, rows] = shape.window;
    let knots = knots(sides, shape);
    let excesses = knots.iter().map(|knot| (cells - graph.array(&[knot.len(), 1, 1], knot)).relu());
    let features = Tensor::concat(1, &Vec::from_iter([cells].into_iter().chain(excesses)));
    let (forms, constants): (Vec<_>, Vec<_>) =
        sides.iter().map(|side| rough_form(&side.weights, shape, &knots)).unzip();
    let line = forms[0].len() / rows;
    let filters = (0..rows).flat_map(|y| forms.iter().flat_map(move |form| &form[y * line..][..line]));
    let filters = graph.array(&[rows * sides.len(), 1, cols, line / cols], &Vec::from_iter(filters.copied()));
    let kernel = ("kernel_shape", Attribute::Ints(&[1, cols as i64]));
    let lines = features.apply("Conv", &[filters.transpose(&[0, 3, 1, 2])], &[kernel]);
    let of_line = |y: usize| {
        let from = graph.pair([y * sides.len(), y].map(|at| at as f64));
        lines.between(
            &[1, 2],
            from,
            from + Tensor::concat(0, &[graph.list(&[sides.len() as f32]), cells.length(2) - (rows - 1) as f32]),
        )
    };
    (0..rows).map(of_line).fold(graph.array(&[sides.len(), 1, 1], &constants), |sum, own| sum + own)
}

/// A level's cells, from which windows are copied.
#[derive(Clone, Copy)]
struct Sheet<'g> {
    /// One for each cell.
    rows: Tensor<'g>,
    width: Tensor<'g>,
}

impl<'g> Sheet<'g> {
    fn new(cells: Tensor<'g>) -> Self {
        Self { rows: cells.to_rows(), width: cells.length(3) }
    }

    /// A row for the window at each of these `places`.
    fn windows(self, places: Tensor<'g>, shape: &Shape) -> Tensor<'g> {
        let position = |places: Tensor<'g>| places.entry(1) * self.width + places.entry(0);
        let offsets = position(self.rows.graph.pair(shape.window.map(|side| side as f64)).places()).flipped();
        self.rows.gather(0, (position(places) + offsets).int()).reshape(&[0, -1])
    }
}

/// A column of each row's product with the `weights`. Runtimes are far quicker with the weights on the left.
fn products<'g>(rows: Tensor<'g>, weights: &[f32]) -> Tensor<'g> {
    let weights = rows.graph.array(&[1, weights.len()], weights);
    weights.apply("Gemm", &[rows], &[("transB", Attribute::Int(1))]).reshape(&[-1, 1])
}

fn exact_values<'g>(windows: Tensor<'g>, weights: &Weights) -> Tensor<'g> {
    let (linear, bend, constant) = weights.scanning_form();
    let values = products(windows, &linear) + constant;
    if bend.is_empty() {
        return values;
    }
    let vertex = Vec::from_iter(weights.vertex.iter().copied().map(f32::from));
    values + products((windows - windows.graph.list(&vertex)).relu(), &bend) + kernels::dot(&bend, &vertex)
}

/// The peaks of each of some `sides`, whose windows have one `shape`, on `cells` that are padded for it.
pub fn peaks<'g>(cells: Tensor<'g>, sides: &[Side], shape: &Shape, method: Method) -> Vec<Peaks<'g>> {
    let graph = cells.graph;
    let Slab { low, high } = Slab::OF_POSITIVES;
    let score_of = |values: Tensor<'g>| if method == Method::Bfhc { (values - low).min(high - values) } else { values };
    let scanned = if method == Method::Additive { expanded(cells) } else { cells };
    let sheet = Sheet::new(cells);
    let scanned_sheet = if method == Method::Additive { Sheet::new(scanned) } else { sheet };

    let rough = score_of(rough_scores(scanned, sides, shape));
    let neighbourhood = [
        ("kernel_shape", Attribute::Ints(&[3; 2])),
        ("pads", Attribute::Ints(&[1; 4])),
        ("strides", Attribute::Ints(&[1; 2])),
    ];
    let rough = rough - rough.below(rough.apply("MaxPool", &[], &neighbourhood)).float() * NO_PEAK;
    let size = rough.grid_size();
    let (all_places, windows) = (size.places(), size.product(0));
    let of_side = |(position, Side { weights, floor, moves }): (i64, &Side)| {
        let rough = rough.slice(1, position..position + 1).reshape(&[-1]);
        let likely = if graph.is_fixed() { graph.list(&[FIXED_PEAKS]) } else { rough.above(*floor).float().sum(0) };
        let count = (likely + SPARE_PEAKS + (windows * PEAK_SHARE).floor()).min(windows);
        let best = rough.highest_first(count);
        let near =
            (all_places.gather(0, best).unsqueeze(&[1]) + graph.pair([3.0; 2]).places() - 1.0).clamp(0.0, size - 1.0);
        let scores =
            score_of(exact_values(scanned_sheet.windows(near.reshape(&[-1, 2]), shape), weights)).reshape(&[-1, 9]);
        let chosen = count.range() * 9.0 + scores.argmax(1).float().reshape(&[-1]);
        let places = near.reshape(&[-1, 2]).gather(0, chosen.int());
        let moves = (!moves.is_empty()).then(|| {
            let functions = graph.array(&[MIRROR_SIGNS.len(), moves.len() / MIRROR_SIGNS.len()], moves).flipped();
            let [weights, _] = functions.neighbours(0);
            sheet.windows(places, shape).matmul(weights) + functions.slice(0, -1..i64::MAX)
        });
        let is_filler = rough.gather(0, best).below(-NO_PEAK / 2.0).float().reshape(&[-1, 1]);
        Peaks { places, scores: scores.largest(1) - is_filler * NO_PEAK, moves }
    };
    (0..).zip(sides).map(of_side).collect()
}
