//! Classifiers as ONNX, with their scaling and rejection inside.

mod columns;
mod discriminant;
mod scores;

use crate::Result;
use polycone_learn::classifier::Classifier;
use polycone_learn::columns::Schema;
use polycone_learn::require;
use polycone_nn::onnx::{Attribute, DataType, Graph, Side};
#[cfg(feature = "images")]
use polycone_vision::{embedder::Embedder, export::OnnxOptions};

/// ONNX takes dense rows, and wider ones than this would be nearly all waste.
const WIDEST_SPARSE: usize = 1 << 18;

/// A linear or cone classifier as an ONNX file.
pub fn classifier(classifier: &Classifier, schema: Option<&Schema>) -> Result<Vec<u8>> {
    let form = polycone_learn::classifier::Form::of(classifier)?;
    let used = schema.map_or(&[][..], |schema| &schema.used);
    let width = schema.filter(|_| !used.is_empty()).map_or(classifier.width(), Schema::width);
    let graph = Graph::default();
    let is_too_wide = !used.is_empty() && width > WIDEST_SPARSE;
    require!(!is_too_wide, Data, "it was trained on very wide sparse rows, which ONNX cannot take");
    let has_words = schema.and_then(|schema| schema.encoding.as_ref()).is_some_and(|own| own.has_words_of_sentences());
    require!(!has_words, Data, "it has a column of the kind `word`, which ONNX cannot take");
    let columns::Inputs { features: x, presence, numbers, words } =
        match schema.and_then(|schema| schema.encoding.as_ref()) {
            Some(encoding) => columns::encode(&graph, encoding),
            None => {
                let all = graph.input("X", &[Side::Free("rows"), Side::Fixed(width)]);
                let features = if used.is_empty() { all } else { keep_columns(&graph, &all, used, width) };
                columns::Inputs { features, presence: Vec::new(), numbers: (0..width).collect(), words: Vec::new() }
            }
        };
    let mut scores = scores::of_classes(&graph, &x, classifier, &form);
    if !presence.is_empty() && classifier.params().accept.is_some() {
        scores = scores::with_blanks_lowered(&graph, &columns::side_by_side(&graph, &presence), &scores);
    }
    let names = add_outputs(&graph, &scores, classifier);
    let all_names = schema.map_or(&[][..], Schema::names);
    let names_of = |positions: &[usize]| {
        positions
            .iter()
            .filter_map(|&position| all_names.get(position).cloned())
            .collect::<serde_json::Value>()
            .to_string()
    };
    let mut metadata = vec![("classes", names), ("columns", names_of(&numbers))];
    metadata.extend((!words.is_empty()).then(|| ("word_columns", names_of(&words))));
    let unit_of = |&position: &usize| schema.and_then(|schema| schema.coding(position)).map_or("", |own| own.unit());
    if numbers.iter().map(unit_of).any(|unit| !unit.is_empty()) {
        metadata.push(("units", numbers.iter().map(unit_of).collect::<serde_json::Value>().to_string()));
    }
    let bytes = graph.finish(&metadata);
    require!(bytes.len() < i32::MAX as usize, Data, "the graph would pass ONNX's limit of 2 GB");
    Ok(bytes)
}

/// A classifier of photos as an ONNX file whose input is an image of this `size`.
#[cfg(feature = "images")]
pub fn photo_classifier(classifier: &Classifier, embedder: &Embedder, size: [usize; 2]) -> Result<Vec<u8>> {
    let form = polycone_learn::classifier::Form::of(classifier)?;
    let options = OnnxOptions::at(size);
    let graph = options.graph()?;
    let features = embedder.embed_in_graph(options.input(&graph), size)?;
    let names = add_outputs(&graph, &scores::of_classes(&graph, &features.name(), classifier, &form), classifier);
    Ok(graph.finish(&[("classes", names)]))
}

/// Makes the `scores` an output, and the label too. Gives the classes' names, as JSON.
fn add_outputs(graph: &Graph, scores: &str, classifier: &Classifier) -> String {
    let mut label = graph.op_with("ArgMax", &[scores], &[("axis", Attribute::Int(1)), ("keepdims", Attribute::Int(0))]);
    if classifier.params().accept.is_some() {
        let is_accepted = graph.tensor(&graph.across("ReduceMax", scores)).reshape(&[-1]).at_least(0.0);
        label = graph.op("Where", &[&is_accepted.name(), &label, &graph.ints(&[-1])]);
    }
    graph.output(scores, "scores", DataType::Float, &[Side::Free("rows"), Side::Fixed(classifier.classes().len())]);
    graph.output(&label, "label", DataType::Int64, &[Side::Free("rows")]);
    classifier.classes().iter().map(|class| class.name()).collect::<serde_json::Value>().to_string()
}

/// The `used` columns of `x`, and after them the norm of all others.
fn keep_columns(graph: &Graph, x: &str, used: &[u32], width: usize) -> String {
    let positions = graph.ints(&Vec::from_iter(used.iter().map(|&column| i64::from(column))));
    let kept = graph.op_with("Gather", &[x, &positions], &[("axis", Attribute::Int(1))]);
    let mut is_other = vec![1.0; width];
    used.iter().for_each(|&column| is_other[column as usize] = 0.0);
    let others = graph.op_by("Mul", x, &[width], &is_other);
    let norm = graph.across("ReduceL2", &others);
    graph.op_with("Concat", &[&kept, &norm], &[("axis", Attribute::Int(1))])
}
