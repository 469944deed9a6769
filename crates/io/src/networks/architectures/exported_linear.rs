//! A linear layer in bytes, as a part of an exported graph. It rounds tokens as the processor that exports it does.

use super::byte_parts::Linear;
use super::pixels::LARGEST_BYTE;
use crate::onnx::graph::DataType;
use crate::onnx::tensor::Tensor;
use polycone_vision::features::transformer::recipe;

/// The byte that stands for zero in a run.
const RUN_ZERO: f32 = 128.0;
/// Of every so many inputs of a run, the first two go to one lane and the rest to the other.
const QUAD: i64 = 4;

/// Each token's outputs.
pub fn through<'g>(tokens: Tensor<'g>, Linear { weights, biases, inputs }: &Linear) -> Tensor<'g> {
    let rows = Vec::from_iter(weights.steps.chunks(*inputs));
    let sums = match recipe::run_lengths(weights, *inputs) {
        Some(lengths) => by_run(tokens, &rows, &lengths),
        None => by_token(tokens, &rows),
    };
    sums * tokens.graph.list(&weights.scales) + tokens.graph.list(biases)
}

fn by_token<'g>(tokens: Tensor<'g>, rows: &[&[i8]]) -> Tensor<'g> {
    let least = tokens.smallest(-1).min(0.0);
    let ranges = (tokens.largest(-1).relu() - least).max(f32::EPSILON);
    let factors = LARGEST_BYTE / ranges;
    let zeros = (least.abs() * factors).round();
    let totals = Vec::from_iter(rows.iter().map(|row| row.iter().copied().map(f32::from).sum()));
    let sums = products(tokens * factors + zeros, rows, None) - zeros * tokens.graph.list(&totals);
    sums * (ranges / LARGEST_BYTE)
}

fn by_run<'g>(tokens: Tensor<'g>, rows: &[&[i8]], lengths: &[f32]) -> Tensor<'g> {
    let graph = tokens.graph;
    let run = rows[0].len() / lengths.len();
    let sizes = longer_lanes(tokens.reshape(&[0, 0, -1, run as i64]), run);
    let factors = graph.list(lengths) / sizes;
    let scales = sizes / graph.list(lengths);
    let zero = graph.array(&[], &[RUN_ZERO]).cast(DataType::Byte);
    let of_run = |k: usize| {
        let own_rows = Vec::from_iter(rows.iter().map(|row| &row[k * run..][..run]));
        let values = tokens.slice(-1, (k * run) as i64..((k + 1) * run) as i64);
        products(values * factors.entry(k as i64) + RUN_ZERO, &own_rows, Some(zero)) * scales.entry(k as i64)
    };
    (1..lengths.len()).map(of_run).fold(of_run(0), |total, sums| total + sums)
}

/// The length of each run's longer lane. Every sum is of two terms, so that the runtime has no order to choose.
fn longer_lanes(runs: Tensor<'_>, run: usize) -> Tensor<'_> {
    let mut squares = runs * runs;
    let mut left = run as i64;
    while left > QUAD {
        left /= 2;
        squares = squares.slice(-1, 0..left) + squares.slice(-1, left..2 * left);
    }
    let [first, second] = [0, QUAD / 2].map(|start| squares.entry(start) + squares.entry(start + 1));
    first.max(second).double().sqrt().float().max(f32::EPSILON).reshape(&[0, 0, -1])
}

/// Rounds the `values` to bytes, and gives their products with each row of weights, counting from the byte `zero`.
fn products<'g>(values: Tensor<'g>, rows: &[&[i8]], zero: Option<Tensor<'g>>) -> Tensor<'g> {
    let graph = values.graph;
    let inputs = rows[0].len();
    let columns = Vec::from_iter((0..inputs).flat_map(|input| rows.iter().map(move |row| row[input])));
    let others = Vec::from_iter([graph.signed_bytes(&[inputs, rows.len()], &columns)].into_iter().chain(zero));
    let bytes = values.apply("QuantizeLinear", &[graph.array(&[], &[1.0])], &[]);
    bytes.apply("MatMulInteger", &others, &[]).float()
}
