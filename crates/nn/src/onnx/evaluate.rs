//! Running a part of a graph, so that tests can hold it against the native code that it stands for.

use super::graph::{Graph, Side};
use super::proto::DataType;
use super::tensor::Tensor;

/// The values of the tensor that `build` adds to an empty graph, in row-major order.
///
/// # Panics
/// If rten cannot run the graph.
pub fn evaluate(build: impl for<'g> FnOnce(&'g Graph) -> Tensor<'g>) -> Vec<f32> {
    let graph = Graph::of_tensors();
    build(&graph).reshape(&[-1]).output("result", DataType::Float, &[Side::Free("length")]);
    let mut options = rten::ModelOptions::with_all_ops();
    let model = options.enable_optimization(false).load(graph.finish(&[])).expect("the graph loads");
    let [result] = model.run_n(Vec::new(), [model.output_ids()[0]], None).expect("the graph runs");
    result.into_shape_vec::<f32, 1>().expect("the result is floats").1
}

/// The largest difference between two lists of values. It is infinite if their lengths differ, if they are empty, or
/// if a value is not a number.
pub fn max_difference(first: &[f32], second: &[f32]) -> f32 {
    let differences = first.iter().zip(second).map(|(a, b)| (a - b).abs());
    let is_comparable = first.len() == second.len() && !first.is_empty() && !differences.clone().any(f32::is_nan);
    if is_comparable { differences.fold(0.0, f32::max) } else { f32::INFINITY }
}
