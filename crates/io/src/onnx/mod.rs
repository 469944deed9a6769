//! Classifiers as ONNX, with their scaling and rejection inside.

mod columns;
pub(crate) mod graph;
mod proto;

use crate::Result;
use crate::tables::Schema;
use graph::{Attribute, DataType, Graph, Side};
use polycone_learn::classifier::{Classifier, Formula};
use polycone_learn::require;

/// The squared length is shrunk by this share before the axes' part is taken from it, as the library does, so that
/// rounding leaves no residual for a row that lies along them.
const ROUNDING_ALLOWANCE: f32 = 1e-5;

fn sum_of_squares(graph: &mut Graph, rows: &str) -> String {
    graph.op_with("ReduceSumSquare", &[rows], &[("axes", Attribute::Ints(&[1]))])
}

/// A column of one formula's scores.
fn score(graph: &mut Graph, x: &str, width: usize, formula: &Formula) -> String {
    let u = if formula.vertex.is_empty() { x.into() } else { graph.op_by("Sub", x, &[width], &formula.vertex) };
    let squared = sum_of_squares(graph, &u);
    let rank = formula.directions.len();
    let mut terms: Vec<(String, Vec<f32>)> =
        vec![(u.clone(), formula.tilt.clone()), (graph.op("Abs", &[&u]), formula.slopes.clone())];
    let mut off_axes = graph.op_by("Mul", &squared, &[], &[1.0 - ROUNDING_ALLOWANCE]);
    if rank > 0 {
        let table: Vec<f32> = (0..width * rank).map(|at| formula.directions[at % rank].axis[at / rank]).collect();
        let ahead = graph.op_by("MatMul", &u, &[width, rank], &table);
        let behind = graph.op("Neg", &[&ahead]);
        let along = sum_of_squares(graph, &ahead);
        off_axes = graph.op("Sub", &[&off_axes, &along]);
        for (side, value) in [ahead, behind].iter().enumerate() {
            terms.push((
                graph.op("Relu", &[value]),
                formula.directions.iter().map(|direction| direction.slopes[side]).collect(),
            ));
        }
    }
    for (value, weight) in [(graph.op("Relu", &[&off_axes]), formula.residual), (squared, formula.distance)] {
        terms.extend((weight != 0.0).then(|| (graph.op("Sqrt", &[&value]), vec![weight])));
    }
    let mut total = graph.floats(&[], &[formula.bias]);
    for (value, weights) in terms.iter().filter(|(_, weights)| !weights.is_empty()) {
        let cost = graph.op_by("MatMul", value, &[weights.len(), 1], weights);
        total = graph.op("Sub", &[&total, &cost]);
    }
    total
}

/// A linear or cone classifier as an ONNX file.
pub fn classifier(classifier: &Classifier, schema: Option<&Schema>) -> Result<Vec<u8>> {
    let form = classifier.form()?;
    let width = classifier.width();
    let mut graph = Graph::default();
    require!(
        schema.is_none_or(|schema| schema.used.is_empty()),
        Data,
        "it was trained on very wide sparse rows, which ONNX cannot take"
    );
    let columns::Inputs { features: mut x, numbers, words } = match schema.and_then(|schema| schema.encoding.as_ref()) {
        Some(encoding) => columns::encode(&mut graph, encoding),
        None => {
            let features = graph.input("X", &[Side::Free("rows"), Side::Fixed(width)]);
            columns::Inputs { features, numbers: (0..width).collect(), words: Vec::new() }
        }
    };
    if !form.factors.is_empty() {
        x = graph.op_by("Mul", &x, &[width], form.factors);
    }
    let mut class = |formulas: &Vec<Formula>| {
        let scores: Vec<String> = formulas.iter().map(|formula| score(&mut graph, &x, width, formula)).collect();
        graph.op("Max", &scores.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let columns: Vec<String> = form.classes.iter().map(&mut class).collect();
    let scores = graph.op_with(
        "Concat",
        &columns.iter().map(String::as_str).collect::<Vec<_>>(),
        &[("axis", Attribute::Int(1))],
    );
    let mut label =
        graph.op_with("ArgMax", &[&scores], &[("axis", Attribute::Int(1)), ("keepdims", Attribute::Int(0))]);
    if classifier.params().accept.is_some() {
        let best =
            graph.op_with("ReduceMax", &[&scores], &[("axes", Attribute::Ints(&[1])), ("keepdims", Attribute::Int(0))]);
        let accepted = graph.op_by("GreaterOrEqual", &best, &[], &[0.0]);
        let rejected = graph.ints(&[-1]);
        label = graph.op("Where", &[&accepted, &label, &rejected]);
    }
    graph.output(&scores, "scores", DataType::Float, &[Side::Free("rows"), Side::Fixed(columns.len())]);
    graph.output(&label, "label", DataType::Int64, &[Side::Free("rows")]);
    let names: serde_json::Value = classifier.classes().iter().map(|class| class.name()).collect();
    let all_names = schema.map_or(&[][..], Schema::names);
    let names_of = |positions: &[usize]| {
        positions
            .iter()
            .filter_map(|&position| all_names.get(position).cloned())
            .collect::<serde_json::Value>()
            .to_string()
    };
    let mut metadata = vec![("classes", names.to_string()), ("columns", names_of(&numbers))];
    metadata.extend((!words.is_empty()).then(|| ("word_columns", names_of(&words))));
    let bytes = graph.finish(&metadata);
    require!(bytes.len() < i32::MAX as usize, Data, "the graph would pass ONNX's limit of 2 GB");
    Ok(bytes)
}
