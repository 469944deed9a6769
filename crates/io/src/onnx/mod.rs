//! Classifiers as ONNX, with their scaling and rejection inside.

mod columns;
pub(crate) mod graph;
mod proto;
mod scores;

use crate::Result;
use crate::tables::Schema;
use graph::{Attribute, DataType, Graph, Side};
use polycone_learn::classifier::Classifier;
use polycone_learn::require;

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
    let columns::Inputs { features: x, numbers, words } = match schema.and_then(|schema| schema.encoding.as_ref()) {
        Some(encoding) => columns::encode(&mut graph, encoding),
        None => {
            let features = graph.input("X", &[Side::Free("rows"), Side::Fixed(width)]);
            columns::Inputs { features, numbers: (0..width).collect(), words: Vec::new() }
        }
    };
    let scores = scores::of_classes(&mut graph, &x, classifier, &form);
    let mut label =
        graph.op_with("ArgMax", &[&scores], &[("axis", Attribute::Int(1)), ("keepdims", Attribute::Int(0))]);
    if classifier.params().accept.is_some() {
        let best =
            graph.op_with("ReduceMax", &[&scores], &[("axes", Attribute::Ints(&[1])), ("keepdims", Attribute::Int(0))]);
        let accepted = graph.op_by("GreaterOrEqual", &best, &[], &[0.0]);
        let rejected = graph.ints(&[-1]);
        label = graph.op("Where", &[&accepted, &label, &rejected]);
    }
    graph.output(&scores, "scores", DataType::Float, &[Side::Free("rows"), Side::Fixed(form.classes.len())]);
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
