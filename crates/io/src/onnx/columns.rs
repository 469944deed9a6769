//! A table's encoding as the start of a graph.

use super::graph::{Attribute, DataType, Graph, Side};
use crate::tables::coding::{Coding, Meaning, Rare, Rule};
use crate::tables::encoding::Encoding;
use crate::tables::frame::MISSING;
use crate::tables::kinds::ANSWERS;
use std::collections::BTreeSet;

const BY_COLUMN: [(&str, Attribute<'_>); 1] = [("axis", Attribute::Int(1))];

/// The features, and the positions of the columns that the two inputs take.
pub struct Inputs {
    pub features: String,
    pub numbers: Vec<usize>,
    pub words: Vec<usize>,
}

fn filled(graph: &Graph, values: &str, fills: &[f32]) -> [String; 2] {
    let is_missing = graph.op("IsNaN", &[values]);
    let fills = graph.floats(&[fills.len()], fills);
    [graph.op("Where", &[&is_missing, &fills, values]), is_missing]
}

fn number_features(graph: &Graph, coding: &Coding, column: &str) -> Vec<String> {
    let fill = match coding.rule {
        Rule::Number { fill, .. } => fill,
        Rule::Date { fill, .. } => fill as f32,
        _ => 0.0,
    };
    let [value, is_missing] = filled(graph, column, &[fill]);
    let mut features = vec![value.clone()];
    if let Rule::Date { range: [first, last], cycles, .. } = &coding.rule {
        let [first, last] = [first, last].map(|&day| graph.floats(&[], &[day as f32]));
        let within = graph.op("Clip", &[&value, &first, &last]);
        features = vec![graph.op("Sub", &[&within, &first])];
        for &cycle in cycles {
            let length = graph.floats(&[], &[cycle as f32]);
            let phase = graph.op_with("Mod", &[&value, &length], &[("fmod", Attribute::Int(1))]);
            let angle = graph.op_by("Mul", &phase, &[], &[(std::f64::consts::TAU / cycle) as f32]);
            features.extend(["Cos", "Sin"].map(|operator| graph.op(operator, &[&angle])));
        }
    }
    if coding.marks_missing() {
        features.push(graph.op_with("Cast", &[&is_missing], &[("to", Attribute::Int(DataType::Float as i64))]));
    }
    features
}

/// ONNX compares text exactly, so each word is listed as it was written, in lower and upper case, and capitalised.
fn spellings(coding: &Coding, missing: &[String]) -> Vec<String> {
    let mut words: Vec<&str> =
        MISSING.into_iter().chain(missing.iter().map(String::as_str)).chain(["NaN", "NaT"]).collect();
    match &coding.rule {
        Rule::Category { levels, rare: Rare::Listed(rare) } => {
            words.extend(levels.iter().chain(rare).map(String::as_str))
        }
        Rule::Category { levels, .. } => words.extend(levels.iter().map(String::as_str)),
        _ => words.extend(ANSWERS.as_flattened()),
    }
    let cases = |word: &str| {
        let lower = word.to_lowercase();
        let mut letters = lower.chars();
        let capitalised = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        [word.to_string(), word.to_uppercase(), capitalised, lower]
    };
    words.into_iter().flat_map(cases).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Each word is looked up, and picks a row of a table of features.
fn word_features(graph: &Graph, coding: &Coding, encoding: &Encoding, column: &str) -> String {
    let meaning_of = coding.interpreter(&encoding.missing);
    let unlisted = match &coding.rule {
        Rule::Category { levels, rare: Rare::Countless } => Meaning::Level(levels.len()),
        _ => Meaning::New,
    };
    let keys = spellings(coding, &encoding.missing);
    let mut meanings = vec![unlisted];
    let mut row_of = |word: &String| {
        let meaning = meaning_of(word);
        let row = meanings.iter().position(|&known| known == meaning).unwrap_or(meanings.len());
        if row == meanings.len() {
            meanings.push(meaning);
        }
        row as i64
    };
    let rows: Vec<i64> = keys.iter().map(&mut row_of).collect();
    let mut table = vec![0.0; meanings.len() * coding.width()];
    for (features, &meaning) in table.chunks_mut(coding.width()).zip(&meanings) {
        coding.write_word(meaning, encoding.surprise(), features);
    }
    let row = graph.look_up(column, &keys, &rows);
    let table = graph.floats(&[meanings.len(), coding.width()], &table);
    let picked = graph.op("Gather", &[&table, &row]);
    graph.op_with("Flatten", &[&picked], &BY_COLUMN)
}

/// Declares `X` for the numbers and dates, and `words` for the other columns that are used.
pub fn encode(graph: &Graph, encoding: &Encoding) -> Inputs {
    let used = (0..encoding.codings.len()).filter(|&position| encoding.codings[position].is_used());
    let (words, numbers): (Vec<usize>, Vec<usize>) =
        used.partition(|&position| encoding.codings[position].is_of_words());
    for (name, data_type, columns) in [("X", DataType::Float, &numbers), ("words", DataType::String, &words)] {
        if !columns.is_empty() {
            graph.input_of(name, data_type, &[Side::Free("rows"), Side::Fixed(columns.len())]);
        }
    }
    if encoding.is_plain() {
        let fill = |coding: &Coding| if let Rule::Number { fill, .. } = coding.rule { fill } else { 0.0 };
        let [features, _] = filled(graph, "X", &Vec::from_iter(encoding.codings.iter().map(fill)));
        return Inputs { features, numbers, words };
    }

    let mut parts = Vec::new();
    for (position, coding) in encoding.codings.iter().enumerate().filter(|(_, coding)| coding.is_used()) {
        let (input, columns) = if coding.is_of_words() { ("words", &words) } else { ("X", &numbers) };
        let place = graph.ints(&[columns.partition_point(|&other| other < position) as i64]);
        let column = graph.op_with("Gather", &[input, &place], &BY_COLUMN);
        if coding.is_of_words() {
            parts.push(word_features(graph, coding, encoding, &column));
        } else {
            parts.extend(number_features(graph, coding, &column));
        }
    }
    let features = graph.op_with("Concat", &Vec::from_iter(parts.iter().map(String::as_str)), &BY_COLUMN);
    Inputs { features, numbers, words }
}
